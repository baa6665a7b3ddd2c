/* What a [service] may say of a key that renews. Everything here is pure. */
#pragma once

#include "lib/policy/policy.h"

#define DEFAULT_LIFETIME 300  /* seconds, of a command's answer */
#define LIFETIME_MAX 31536000 /* a year */

static inline bool service_renews(const struct service *service)
{
    return service->command;
}

/* What can only be judged once every file has been read. */
int renewal_check(const struct policy *policy, const struct service *service, struct error *error);

/* See `check` in struct policy_key. */
int check_command_user(char *value, struct error *error);
