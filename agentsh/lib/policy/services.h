/* What a [service] may say. Everything here is pure. */
#pragma once

#include "lib/base/files.h"
#include "lib/policy/network.h"
#include "lib/policy/policy.h"

#define SERVICES_MAX 64
/* With the service's name after it, this is what the agent gets in place of a key. */
#define STAND_IN "agentsh-stand-in-for-"
#define KEY_MARK "%s"

struct service_url {
    struct endpoint at;
    bool is_secure;
};

int service_url_parse(const char *text, struct service_url *out, struct error *error);
/* What can only be judged once every file has been read. */
int services_check(const struct policy *policy, struct error *error);

static inline bool service_is_on(const struct policy *policy, const struct service *service)
{
    return policy->network.mode == NETWORK_ALLOW && service->url.count;
}

static inline bool service_has_key(const struct service *service)
{
    return service->header || service->basic || service->sigv4;
}

/* Whether the gateway ends TLS for any, so that the sandbox must trust the account's CA. */
bool services_need_trust(const struct policy *policy);

/* Trims a key file's bytes to the key, in place, or fails if no header could carry it. Never quotes them. */
int service_key_clean(struct bytes *key, struct error *error);

/* See `check` in struct policy_key. */
int check_service_name(char *value, struct error *error);
int check_service_url(char *value, struct error *error);
int check_key_header(char *value, struct error *error);
int check_basic_user(char *value, struct error *error);
int check_key_path(char *value, struct error *error);
int check_stand_in_name(char *value, struct error *error);
