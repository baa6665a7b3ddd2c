#include "agentctl/check/check_services.h"

#include "agentctl/check/check_renewals.h"
#include "agentctl/check/check_writes.h"
#include "agentctl/common/pasted_key.h"
#include "agentctl/common/stored_logins.h"
#include "lib/base/cleanup.h"
#include "lib/network/key_files.h"
#include "lib/network/trust_places.h"
#include "lib/plan/blueprint/gateway_plan.h"
#include "lib/policy/apis.h"
#include "lib/policy/key_sources.h"

#include <fcntl.h>

static int read_clean_key(const char *path, struct bytes *key, struct error *error)
{
    int r = key_file_read(path, key, error);
    if (r < 0)
        return r;
    r = service_key_clean(key, error);
    return r < 0 ? fail(error, -r, "%s: %s", path, error->text) : 0;
}

int service_key_examine(const struct service *service, const char *account, char **path, struct error *error)
{
    CLEANUP(bytes_free) struct bytes key = {0};

    *path = service_key_path(service, account);
    if (is_login_stored(service))
        return login_examine(service, *path, error);
    return read_clean_key(*path, &key, error);
}

/* Version 0.2.0 took secrets/SERVICE for any account without a key of its own. */
static char *cure_for_key(const struct service *service, const char *account, bool is_missing)
{
    AUTO_FREE char *shared = text_format(SECRETS_DIR "/%s", service->name);
    struct stat status;

    if (service->key)
        return text_copy("put the key there, for root alone to read");
    if (is_missing && stat(shared, &status) == 0 && S_ISREG(status.st_mode))
        return text_format("run agentctl secret set %s %s, or to share the key that is there for others, add "
                           "\"key = %s\" to [service %s]",
                           account, service->name, shared, service->name);
    return text_format("run agentctl secret set %s %s", account, service->name);
}

/* The gateway sends a file as it is. */
static bool has_more_than_key(const struct service *service, const char *path)
{
    CLEANUP(bytes_free) struct bytes key = {0};
    struct error ignored;
    return read_clean_key(path, &key, &ignored) == 0 && pasted_key_unwrap(&key, service, &ignored) != 0;
}

static void check_key(struct checked_policy *checked, const struct service *service)
{
    AUTO_FREE char *path = NULL;
    struct error error;

    const int r = service_key_examine(service, checked->account.name, &path, &error);
    AUTO_FREE char *cure = cure_for_key(service, checked->account.name, r == -ENOENT);
    if (r == -ENOENT)
        findings_add(&checked->findings, CONCERN_WARNING, cure, "%s: [service %s] has no key at %s",
                     service->origin, service->name, path);
    else if (r < 0)
        findings_add(&checked->findings, CONCERN_WARNING, cure, "%s: [service %s] can't use its key: %s",
                     service->origin, service->name, error.text);
    else if (!is_login_stored(service) && has_more_than_key(service, path))
        findings_add(&checked->findings, CONCERN_WARNING, cure,
                     "%s: [service %s] sends all of %s, which has a name or quotes around the key",
                     service->origin, service->name, path);
}

static void check_stand_ins(struct checked_policy *checked, const struct service *service, const char *key,
                            const struct strings *assignments)
{
    FOR_EACH_IN (name, service->env.items, service->env.count)
        FOR_EACH_IN (assignment, assignments->items, assignments->count)
            if (starts_with(*assignment, *name) && (*assignment)[strlen(*name)] == '=')
                findings_add(&checked->findings, CONCERN_WARNING, "take that line out",
                             "%s: the agent gets this %s, and not the stand-in of [service %s]",
                             policy_origin(&checked->blueprint.policy, "environment", key, *assignment),
                             *name, service->name);
}

static void check_denials(struct checked_policy *checked, const struct access *access)
{
    FOR_EACH_IN (site, access->sites, access->site_count)
        if (access_reach(access, &site->url.at) == REACH_DENIED)
            findings_add(&checked->findings, CONCERN_WARNING,
                         "take out the denial, or switch the service off by \"url =\"",
                         "%s: [network] deny keeps [service %s] from %s", site->service->origin,
                         site->service->name, site->url.at.host);
}

static void check_unread_providers(struct checked_policy *checked, const struct access *access)
{
    const struct policy *policy = &checked->blueprint.policy;

    for (size_t i = 0; i < access->allow.count; i++) {
        const struct network_rule *rule = &access->allow.items[i];
        if (!rule->wildcard && service_api(&(struct service){0}, &rule->at) != API_NONE &&
            access_reach(access, &rule->at) == REACH_TUNNEL)
            findings_add(
                &checked->findings, CONCERN_WARNING,
                "use an agent's preset, or a [service] with that url, in place of this line",
                "%s: requests to %s pass unread, so through it the agent can reach any host, and nothing "
                "counts their cost",
                policy_origin(policy, "network", "allow", policy->network.allow.items[i]), rule->at.host);
    }
}

static void check_upstream_credentials(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;
    const char *origin = policy_origin(policy, "network", "upstream_credentials", NULL);
    CLEANUP(bytes_free) struct bytes credentials = {0};
    struct error error;

    if (!policy->network.upstream_credentials)
        return;
    if (!policy->network.upstream)
        findings_add(&checked->findings, CONCERN_WARNING, "add that, or take the line out",
                     "%s: upstream_credentials has no effect without upstream", origin);
    else if (read_clean_key(policy->network.upstream_credentials, &credentials, &error) < 0)
        findings_add(&checked->findings, CONCERN_WARNING, "put USER:PASSWORD there, for root alone to read",
                     "%s: %s", origin, error.text);
    else if (!strchr(credentials.data, ':'))
        findings_add(&checked->findings, CONCERN_WARNING, "write USER:PASSWORD", "%s: %s has no colon",
                     origin, policy->network.upstream_credentials);
}

void check_services(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;
    CLEANUP(access_free) struct access access = {0};
    struct error ignored; /* the policy has passed these */

    if (policy->network.mode != NETWORK_ALLOW || access_build(policy, "", &access, &ignored) < 0)
        return;
    FOR_EACH_IN (service, policy->services, policy->service_count) {
        if (!service_is_on(policy, service))
            continue;
        if (service_stores_key(service))
            check_key(checked, service);
        if (service_renews(service))
            check_renewal(checked, service);
        check_stand_ins(checked, service, "set", &policy->environment.set);
        check_stand_ins(checked, service, "secret", &policy->environment.secret);
    }
    if (services_need_trust(policy) && faccessat(AT_FDCWD, host_bundle(), F_OK, 0) < 0)
        findings_add(&checked->findings, CONCERN_WARNING, "install ca-certificates",
                     "%s is missing, so no service's certificate can be verified", host_bundle());
    check_denials(checked, &access);
    check_writes(policy, &access, &checked->findings);
    check_unread_providers(checked, &access);
    check_upstream_credentials(checked);
}
