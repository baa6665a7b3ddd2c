/* Gets an access token for a stored OAuth login. The errors are fit for the agent to see. */
#pragma once

#include "lib/network/renewed_keys.h"
#include "lib/plan/sealed/sealed.h"

struct refresh {
    int store;
    struct bytes proxy_credentials;
};

/* As root. It reads nothing of the login. */
int refresh_prepare(const struct sealed_plan *plan, const char *store, struct refresh *out,
                    struct error *error);
/* Fills in the key and its end, or the failure. `useless` is the last key, or NULL. */
int refresh_run(const struct refresh *refresh, const struct policy *policy, const struct service *service,
                const char *useless, struct renewed_key *next);
