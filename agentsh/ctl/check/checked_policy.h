/* A policy as this host resolves it, and what the checks have found in it. */
#pragma once

#include "base/account.h"
#include "blueprint/blueprint.h"
#include "ctl/common/findings.h"
#include "filter/filter.h"
#include "policy/plan.h"

struct checked_policy {
    struct account account;
    bool account_exists; /* if not, `account` stands in for it, with no rights of its own */
    struct blueprint blueprint;
    struct filter *filter;
    struct findings findings;
};
