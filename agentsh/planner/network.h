/* The sandbox's side of [network]. */
#pragma once

#include "base/message.h"
#include "policy/plan.h"

#define NODE_PRELOAD RUN_DIR "/node-proxy.cjs"

/* In the new network namespace: brings up its loopback, and adds the proxy's listening sockets to `ready`. */
int network_prepare(const struct plan *plan, struct message *ready, struct error *error);

/* What leads programs to the proxy under mode = allow: NAME=VALUE assignments, and two files' contents. */
void network_variables(const struct plan *plan, struct strings *out);
extern const char network_ssh_config[], network_node_preload[];
