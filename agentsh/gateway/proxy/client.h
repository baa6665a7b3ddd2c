/* ssh's ProxyCommand. It runs inside the sandbox, as the agent. */
#pragma once

#include "base/error.h"

/* Joins standard input and output to HOST:PORT, through the proxy. */
int client_run(const char *host, const char *port, struct error *error);
