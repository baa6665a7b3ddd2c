/* Ways to a model's provider that [limits] spend and tokens don't count. */
#pragma once

#include "lib/plan/dangers/dangers.h"
#include "lib/policy/access.h"

void find_ways_round_budget(const struct policy *policy, struct dangers *out);
/* Those through one rule that `access` has. The message begins with `origin`. */
void find_rule_round_budget(const struct policy *policy, const struct access *access,
                            const struct network_rule *rule, const char *origin, struct dangers *out);
/* Whether a budget would have such a way round it, which the policy doesn't accept. For one run's own. */
bool models_are_reached_uncounted(const struct policy *policy);
/* Whether it takes in any host of a provider, whatever else the policy says. */
bool rule_names_provider(const struct network_rule *rule);
