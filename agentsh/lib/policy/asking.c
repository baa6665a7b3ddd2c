#include "lib/policy/asking.h"

#include "lib/base/cleanup.h"
#include "lib/policy/apis.h"

#include <fnmatch.h>

/* As a plain host it would go round every budget, a single run's too, and fetch whatever it is told to. */
static bool is_provider(const struct endpoint *target)
{
    for (size_t i = 0; provider_host(i); i++)
        if (fnmatch(provider_host(i), target->host, 0) == 0)
            return true;
    return false;
}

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
