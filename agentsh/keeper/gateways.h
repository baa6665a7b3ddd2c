/* A sandbox's proxy. The keeper holds its listening sockets, but never reads what the agent sends there. */
#pragma once

#include "sealed/sealed.h"

struct gateway;

/* Takes over the sockets, and gives NULL if there are none. The first client starts the program. */
struct gateway *gateway_new(const struct sealed_plan *plan, int listeners[], size_t count);
/* Its records name this session, unless the sandbox is shared. */
void gateway_name_session(struct gateway *gateway, const char *id);
void gateway_free(struct gateway *gateway);
