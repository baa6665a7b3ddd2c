/* Brings a network namespace's TCP connections, to any address and port but its own, to one listener. */
#pragma once

#include "lib/base/error.h"
#include "lib/network/made_up_addresses.h"

int loopback_raise(struct error *error);
/* For a new namespace whose loopback is up. It lasts until the returned fd is closed. */
int steering_start(int listener, struct error *error);

/* It leads npm past the proxy, so the keeper leaves it out where connections can't be steered. */
#define STEERED_VARIABLE "npm_config_noproxy"
