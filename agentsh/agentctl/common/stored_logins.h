/* The stored keys that are more than one word: an OAuth login, and AWS's credentials. */
#pragma once

#include "lib/policy/policy.h"

static inline bool is_login_stored(const struct service *service)
{
    return service->oauth || service->sigv4;
}

/* Replaces what was given by the one line that is stored. With `is_raw`, a lone token isn't searched for
 * slips. */
int login_understand(const struct service *service, bool is_raw, struct bytes *given, struct error *error);
/* Fails as a request would. -ENOENT if there is no such file. */
int login_examine(const struct service *service, const char *path, struct error *error);
