/* Which services the gateway reads the bodies of, and what their provider may do for the agent. Pure. */
#pragma once

#include "lib/policy/network.h"
#include "lib/policy/policy.h"

#define HOSTED_NAME_MAX 100

/* The one that the service names, or else the one that the host is known for. Never API_AUTO. */
enum api service_api(const struct service *service, const struct endpoint *host);
/* Whether the host is known to serve models, a cloud's included. */
bool is_provider(const struct endpoint *host);
/* Each of those hosts in turn, with a * for any text, and then NULL. */
const char *provider_host(size_t index);
/* Whether a `hosted` line of the service fits that name. */
bool service_hosts(const struct service *service, const char *name);
/* Whether a name that the agent chose can be printed as a `hosted` line, and mean only itself. */
bool hosted_name_is_plain(const char *name);

/* See `check` in struct policy_key. */
int check_hosted(char *value, struct error *error);
