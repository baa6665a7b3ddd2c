#pragma once

#include "agentctl/check/checked_policy.h"

#define CONTAINERS_GIVE_UP                                                                                   \
    "Containers cost the sandbox its second wall, Landlock, and open the kernel's code for user "            \
    "namespaces, "                                                                                           \
    "mounts, virtual networks and netfilter to the agent."

/* With containers = yes, warns of what the host or the account lacks for them. */
void check_containers(struct checked_policy *checked);
