/* What a [service] may say of a key that renews, or that signs. Everything here is pure. */
#pragma once

#include "lib/policy/services.h"

#define LIFETIME_MAX 31536000 /* a year, in seconds */
#define SIGNING_NAME_SIZE 40

/* A command takes the place of all that is stored, an OAuth login too. */
static inline bool service_renews(const struct service *service)
{
    return service->command || service->oauth;
}

static inline bool service_stores_key(const struct service *service)
{
    return service_has_key(service) && !service->command;
}

/* *path points into the text, or is "/". */
int oauth_url_parse(const char *text, struct service_url *server, const char **path, struct error *error);

struct signing_scope {
    char service[SIGNING_NAME_SIZE], region[SIGNING_NAME_SIZE];
};

/* Where the line names no region, it is the one in the host's name, or else that of AWS's global services. */
struct signing_scope signing_scope_of(const char *sigv4, const char *host);

/* What can only be judged once every file has been read. */
int key_sources_check(const struct policy *policy, struct error *error);

/* See `check` in struct policy_key. */
int check_command_user(char *value, struct error *error);
int check_oauth_url(char *value, struct error *error);
int check_oauth_client(char *value, struct error *error);
int check_signing_scope(char *value, struct error *error);
