/*
 * Coding agents look for updates and report their use. Behind a gateway that is refused, or put to their
 * owner. So their defaults in the sandbox's /etc switch it off, unless the host's own file says otherwise.
 */
#pragma once

#include "lib/plan/blueprint/layout.h"

void calls_home_switch_off(struct layout *layout, const struct policy *policy);
