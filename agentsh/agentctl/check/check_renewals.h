#pragma once

#include "agentctl/check/checked_policy.h"

/* For a service whose key renews. It runs nothing, and asks no server. */
void check_renewal(struct checked_policy *checked, const struct service *service);
