/* Starts a renewer when a gateway asks for one, and tells it when that has ended. The keeper sees no key. */
#pragma once

#include "root/keeper/core/helpers.h"
#include "root/keeper/core/plans.h"

/* *gateway is whichever of that sandbox's gateways is running. All that ask the same share one renewer. */
void renewal_start(struct helper *const *gateway, struct kept_plan *plan,
                   const struct renewal_request *request);
/* Call it before *gateway goes. */
void renewals_disown(struct helper *const *gateway);
