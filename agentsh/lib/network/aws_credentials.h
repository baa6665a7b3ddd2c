/* AWS's credentials, in the forms in which its tools give them. Pure. No error quotes them. */
#pragma once

#include "lib/base/files.h"

#include <time.h>

struct aws_credentials {
    struct bytes id, secret;
    struct bytes token; /* its data is NULL unless they are temporary */
    time_t expiry;      /* 0 if none is given */
};

/*
 * Takes the JSON of credential_process or of sts assume-role, a credentials file, variables as a shell sets
 * them, the console's CSV, or ID:SECRET[:TOKEN]. Free `out` whatever the result.
 */
int aws_credentials_parse(const char *text, struct aws_credentials *out, struct error *error);
/* One line of JSON, as credential_process prints it. */
struct bytes aws_credentials_text(const struct aws_credentials *credentials);
void aws_credentials_free(struct aws_credentials *credentials);
