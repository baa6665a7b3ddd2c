/* Finds and reads the policy files. */
#pragma once

#include "policy/plan.h"

/* Reads the defaults, the site's policy and the account's, which need not exist yet. */
int policy_load(const char *account, struct plan *plan, struct error *error);
/* The same with `path`, whoever owns it, in place of the account's file. */
int policy_load_file(const char *account, const char *path, struct plan *plan, struct error *error);
