/* Tells the agent what it may touch and reach. Host paths are none of its business. */
#include "lib/base/cleanup.h"
#include "lib/base/json.h"
#include "lib/plan/blueprint/generated.h"
#include "lib/policy/services.h"
#include "lib/policy/values.h"

#include <inttypes.h>

static const char *const scratch_names[] = {"luks", "ephemeral", "tmpfs", "directory"};
static const char *const network_names[] = {"none", "allow", "host"};

static void add_row(struct strings *lines, const char *label, const struct strings *items,
                    const char *if_empty)
{
    AUTO_FREE char *joined = strings_join(items, ", ");
    strings_addf(lines, "  %-10s %s\n", label, items->count ? joined : if_empty);
}

static void list_limits(const struct policy *policy, struct strings *out)
{
    AUTO_FREE char *memory = format_size(policy->limits.memory);
    if (policy->limits.memory != UNLIMITED)
        strings_addf(out, "%s memory", memory);
    if (policy->limits.processes != UNLIMITED)
        strings_addf(out, "%" PRIu64 " processes", policy->limits.processes);
    if (policy->limits.cpu_percent != UNLIMITED)
        strings_addf(out, "%" PRIu64 "%% CPU", policy->limits.cpu_percent);
    if (policy->limits.time != UNLIMITED)
        strings_addf(out, "%" PRIu64 " s a login", policy->limits.time);
}

static void add_service_rows(struct strings *lines, const struct service *service)
{
    AUTO_FREE char *urls = strings_join(&service->url, ", ");
    AUTO_FREE char *allowed = strings_join(&service->allow, ", ");
    AUTO_FREE char *denied = strings_join(&service->deny, ", ");

    strings_addf(lines, "  %-10s %s at %s%s: %s%s%s\n", "service", service->name, urls,
                 service_has_key(service) ? ", whose key is added for you" : "",
                 *allowed ? allowed : "nothing", *denied ? ", but not " : "", denied);
    if (service->push.count)
        add_row(lines, "git push", &service->push, "");
    if (service->push_option.count)
        add_row(lines, "  with -o", &service->push_option, "");
    if (service->api == API_GRAPHQL)
        add_row(lines, "mutations", &service->mutation, "none: GraphQL may only query");
}

static void add_network_rows(struct strings *lines, const struct policy *policy)
{
    static const char *const reach[] = {"none beyond the sandbox's own loopback",
                                        "none: the allow list is empty", "the host's"};
    const bool has_gateway = policy->network.mode == NETWORK_ALLOW;

    add_row(lines, "network", has_gateway ? &policy->network.allow : &(struct strings){0},
            has_gateway && policy->service_count ? "only its services" : reach[policy->network.mode]);
    if (has_gateway && policy->network.ask.count)
        add_row(lines, "on asking", &policy->network.ask, "");
    if (has_gateway && policy->network.deny.count)
        add_row(lines, "denied", &policy->network.deny, "");
    FOR_EACH_IN (service, policy->services, policy->service_count)
        if (service_is_on(policy, service))
            add_service_rows(lines, service);
}

char *describe_for_people(const struct policy *policy, const struct account *account, bool locked)
{
    static const char *const kept[] = {"encrypted, kept", "encrypted, erased with the sandbox",
                                       "in memory, erased with the sandbox", "kept"};
    CLEANUP(strings_free) struct strings lines = {0};
    CLEANUP(strings_free) struct strings readable = {0};
    CLEANUP(strings_free) struct strings writable = {0};
    CLEANUP(strings_free) struct strings limits = {0};
    const struct strings none = {0};

    strings_add(&readable, "/usr");
    strings_addf(&writable, WORKSPACE " (%s)", locked ? "locked" : kept[policy->scratch.type]);
    strings_add(&writable, "/tmp");
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        strings_add(grant->kind == GRANT_READ ? &readable : &writable, grant->target);
    list_limits(policy, &limits);

    strings_addf(&lines, "agentsh: %s is in a sandbox.\n", account->name);
    add_row(&lines, "writable", &writable, "");
    add_row(&lines, "read-only", &readable, "");
    add_network_rows(&lines, policy);
    if (policy_limits_commands(policy))
        add_row(&lines, "commands", &policy->shell.commands, "none");
    if (!policy->syscalls.subprocesses)
        add_row(&lines, "programs", &none, "can't start other programs");
    if (policy->syscalls.containers)
        add_row(&lines, "containers", &none, "docker, docker compose and podman; you are root in those");
    add_row(&lines, "limits", &limits, "none");
    return strings_join(&lines, "");
}

static void put_limit(json_t *object, const char *key, uint64_t value)
{
    if (value == UNLIMITED)
        json_put(object, key, json_null());
    else
        json_put(object, key, json_unsigned(value));
}

static void put_network(json_t *info, const struct policy *policy)
{
    const bool has_gateway = policy->network.mode == NETWORK_ALLOW;
    json_t *network = json_put(info, "network", json_object());

    json_put_text(network, "mode", network_names[policy->network.mode]);
    json_put_list(network, "allow", has_gateway ? &policy->network.allow : &(struct strings){0});
    json_put_list(network, "ask", has_gateway ? &policy->network.ask : &(struct strings){0});
    json_put_list(network, "deny", has_gateway ? &policy->network.deny : &(struct strings){0});

    json_t *services = json_put(network, "services", json_array());
    FOR_EACH_IN (service, policy->services, policy->service_count) {
        if (!service_is_on(policy, service))
            continue;
        json_t *entry = json_push(services, json_object());
        json_put_text(entry, "name", service->name);
        json_put_list(entry, "url", &service->url);
        json_put_flag(entry, "has_key", service_has_key(service));
        json_put_list(entry, "allow", &service->allow);
        json_put_list(entry, "deny", &service->deny);
        json_put_list(entry, "push", &service->push);
        json_put_list(entry, "push_option", &service->push_option);
        json_put_list(entry, "mutation", &service->mutation);
    }
}

char *describe_as_json(const struct policy *policy, const struct account *account, bool locked)
{
    AUTO_JSON json_t *info = must(json_object());
    json_put_text(info, "account", account->name);

    json_t *workspace = json_put(info, "workspace", json_object());
    json_put_text(workspace, "path", WORKSPACE);
    json_put_text(workspace, "type", scratch_names[policy->scratch.type]);
    json_put_flag(workspace, "locked", locked);

    json_t *grants = json_put(info, "grants", json_array());
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count) {
        json_t *entry = json_object();
        json_push(grants, entry);
        json_put_text(entry, "path", grant->target);
        json_put_flag(entry, "writable", grant->kind != GRANT_READ);
        json_put_flag(entry, "executable", !grant->noexec);
    }

    put_network(info, policy);
    json_put_list(info, "commands", &policy->shell.commands);
    json_put_flag(info, "subprocesses", policy->syscalls.subprocesses);
    json_put_flag(info, "nested", policy->syscalls.nested);
    json_put_flag(info, "containers", policy->syscalls.containers);
    json_put(info, "linger_seconds", json_unsigned(policy->session.linger));

    json_t *limits = json_put(info, "limits", json_object());
    put_limit(limits, "memory_bytes", policy->limits.memory);
    put_limit(limits, "processes", policy->limits.processes);
    put_limit(limits, "cpu_percent", policy->limits.cpu_percent);
    put_limit(limits, "time_seconds", policy->limits.time);
    put_limit(limits, "sessions", policy->limits.sessions);
    put_limit(limits, "tmp_bytes", policy->limits.tmp);

    return json_line(info);
}
