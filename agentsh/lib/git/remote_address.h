/* Where a git remote is, without its scheme, user or password. Pure. */
#pragma once

#include "lib/base/text.h"

struct remote_address {
    char *host; /* in lower case */
    char *port; /* NULL unless an http:// or https:// address gives one */
    char *path; /* with a slash in front, and without .git */
};

/* Takes SCHEME://[USER@]HOST[:PORT]/PATH, [USER@]HOST:PATH and HOST/PATH. Free `out` whatever the result. */
bool remote_address_parse(const char *text, struct remote_address *out);
void remote_address_free(struct remote_address *address);
