/* The sandbox's side of [network]. */
#pragma once

#include "base/message.h"
#include "policy/plan.h"

/* In the new network namespace: brings up its loopback. */
int network_prepare(const struct plan *plan, struct message *ready, struct error *error);
