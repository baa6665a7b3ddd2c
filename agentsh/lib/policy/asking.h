/* What [network] ask leaves to an agent's owner. The gateway, agentctl and why all go by this. Pure. */
#pragma once

#include "lib/policy/access.h"

/* Whether no rule speaks of the target, and the owner is to be asked. With ANY_PORT: some port of it. */
bool access_may_ask(const struct access *access, const struct endpoint *target);
/* Whether one line of `ask` covers all of the rule. */
bool access_is_within_ask(const struct access *access, const struct network_rule *rule);
