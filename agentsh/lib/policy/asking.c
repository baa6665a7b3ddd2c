#include "lib/policy/asking.h"

#include "lib/base/cleanup.h"
#include "lib/policy/apis.h"

/* A provider, as a plain host, would go round every budget, and fetch whatever it is told to. */
bool access_may_ask(const struct access *access, const struct endpoint *target)
{
    /* A look-up has no port yet, and may be for another. */
    if (target->port != ANY_PORT && network_rules_match(&access->ask_except, target))
        return false;
    return network_rules_match(&access->ask, target) && access_reach(access, target) == REACH_NO_RULE &&
           !is_provider(target) && !endpoint_means_sandbox(target);
}

bool access_is_within_ask(const struct access *access, const struct network_rule *rule)
{
    FOR_EACH_IN (line, access->ask.items, access->ask.count)
        if (network_rule_covers(line, rule))
            return true;
    return false;
}
