#include "lib/plan/blueprint/gateway_plan.h"

#include "lib/base/cleanup.h"
#include "lib/base/message.h"
#include "lib/network/renewed_keys.h"
#include "lib/plan/blueprint/load.h"
#include "lib/policy/key_sources.h"

int timed_rules_read(const char *account, char **out, struct error *error)
{
    AUTO_FREE char *path = text_format(TIMED_RULES_FILE, account);
    struct bytes lines = {0};

    const int r = policy_file_read(path, &lines, error);
    *out = lines.data;
    return r;
}

char *service_key_path(const struct service *service, const char *account)
{
    return service->key ? text_copy(service->key) : text_format(SECRETS_DIR "/%s/%s", account, service->name);
}

static struct sealed_key seal_key(struct sealed_plan *out, const char *name, const char *path)
{
    struct sealed_key key = {0};
    key.name = sealed_add_text(out, name);
    key.path = sealed_add_text(out, path);
    return key;
}

static struct sealed_key seal_service_key(struct sealed_plan *out, const struct service *service,
                                          const char *account)
{
    AUTO_FREE char *path =
        service_renews(service) ? renewed_key_path(service, account) : service_key_path(service, account);
    struct sealed_key key = seal_key(out, service->name, path);

    if (service->command) {
        key.command = sealed_add_text(out, service->command);
        key.user = sealed_add_text(out, service->user);
    } else if (service->oauth) {
        AUTO_FREE char *login = service_key_path(service, account);
        key.login = sealed_add_text(out, login);
    }
    return key;
}

static void seal_keys(const struct policy *policy, const char *account, struct sealed_plan *out)
{
    AUTO_FREE char *authority = text_format(AUTHORITY_FILE, account);
    struct sealed_key keys[SERVICES_MAX + 2];
    size_t count = 0;

    if (services_need_trust(policy))
        keys[count++] = seal_key(out, AUTHORITY_KEY, authority);
    if (policy->network.upstream && policy->network.upstream_credentials)
        keys[count++] = seal_key(out, UPSTREAM_KEY, policy->network.upstream_credentials);
    FOR_EACH_IN (service, policy->services, policy->service_count)
        if (service_is_on(policy, service) && service_has_key(service))
            keys[count++] = seal_service_key(out, service, account);
    out->keys = sealed_add(out, keys, count, sizeof(*keys));
}

static int seal_ports(const struct policy *policy, const char *timed, struct sealed_plan *out,
                      struct error *error)
{
    CLEANUP(access_free) struct access access = {0};
    uint16_t ports[1 + EXPOSED_PORTS_MAX] = {PROXY_PORT};

    const int r = access_build(policy, timed, &access, error);
    if (r < 0)
        return r;
    access_expire(&access, time(NULL));

    _Static_assert(EXPOSED_PORTS_MAX + 6 <= MESSAGE_FDS_MAX,
                   "they go with the root, the proxy, the name server and three for closed ports");
    const int count = access_exposed_ports(&access, ports + 1, error);
    if (count < 0)
        return fail(error, -count, "%s: %s",
                    policy_origin(policy, "network", "allow", NULL)
                        ?: policy_origin(policy, "network", "mode", NULL),
                    error->text);
    out->ports = sealed_add(out, ports, 1 + (size_t)count, sizeof(*ports));
    return 0;
}

int gateway_plan_seal(const struct policy *policy, const char *account, struct sealed_plan *out,
                      struct error *error)
{
    const bool has_gateway = policy->network.mode == NETWORK_ALLOW;
    AUTO_FREE char *rules = has_gateway ? policy_fingerprint(policy, true) : text_copy("");
    AUTO_FREE char *timed = NULL;

    const int r = has_gateway ? timed_rules_read(account, &timed, error) : 0;
    if (r < 0)
        return r;

    out->own_network = policy->network.mode != NETWORK_HOST;
    out->rules = sealed_add_text(out, rules);
    out->timed_rules = sealed_add_text(out, timed ?: "");
    if (!has_gateway)
        return 0;
    seal_keys(policy, account, out);
    return seal_ports(policy, timed, out, error);
}
