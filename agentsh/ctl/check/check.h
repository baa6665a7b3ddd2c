/* Checking a policy against this host, as a login would. */
#pragma once

#include "base/account.h"
#include "ctl/check/findings.h"
#include "filter/filter.h"
#include "planner/layout.h"
#include "policy/plan.h"

struct checked_policy {
    struct account account;
    bool account_exists; /* if not, `account` stands in for it, with no rights of its own */
    struct plan plan;
    struct layout layout;
    struct filter *filter;
    struct findings findings;
};

/*
 * `file`, if not NULL, stands in for the account's own. The account need not exist yet. Fails for what would
 * refuse a login. Free `out` whatever the result; its `filter` is set if at least the policy's text is sound.
 */
int policy_check(const char *name, const char *file, struct checked_policy *out, struct error *error);
void checked_policy_free(struct checked_policy *checked);

/* Requires root, and that `name` has an account or a policy file, so that a typo doesn't pass as the
 * defaults. */
int require_policy_subject(const char *name, struct error *error);

/* The parts of policy_check(), each in the file of its name. Those that can't fail only add findings. */

/* Whether each mount has a place to go. */
int check_targets(struct checked_policy *checked, struct error *error);
/* Whether the filter lets a login finish. */
int check_login_calls(struct checked_policy *checked, struct error *error);
/* What each grant hands over, and whether the account can use it. */
void check_grants(struct checked_policy *checked);
void check_groups(struct checked_policy *checked);
/* Whether only root can change what the key command runs and reads. `words` is that command. */
void check_key_paths(struct checked_policy *checked, const struct strings *words);
