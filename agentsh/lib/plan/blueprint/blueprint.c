#include "lib/plan/blueprint/blueprint.h"

#include "lib/base/cleanup.h"
#include "lib/plan/blueprint/containers.h"
#include "lib/plan/blueprint/devices.h"
#include "lib/plan/blueprint/gateway_plan.h"
#include "lib/plan/blueprint/generated.h"
#include "lib/plan/blueprint/landlock_choice.h"
#include "lib/plan/blueprint/load.h"
#include "lib/plan/blueprint/other_root.h"
#include "lib/plan/blueprint/presets.h"
#include "lib/plan/blueprint/programs.h"
#include "lib/policy/checks.h"
#include "lib/policy/danger_names.h"
#include "lib/policy/values.h"
#include "lib/seccomp/filter.h"

#include <inttypes.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

int blueprint_read(const struct account *account, const char *file, struct blueprint *out,
                   struct error *error)
{
    *out = (struct blueprint){0};

    const int r = policy_load_file(account->name, file, &out->policy, error);
    return r < 0 ? r : blueprint_draw(account, out, error);
}

int blueprint_draw(const struct account *account, struct blueprint *out, struct error *error)
{
    int r = programs_lend(&out->policy, error);
    if (r < 0)
        return r;

    r = profile_read(&out->policy, &out->profile, error);
    if (r < 0)
        return r;

    r = other_root_check(&out->policy, error);
    if (r < 0)
        return r;

    containers_lend(&out->policy);
    layout_plan(&out->policy, account, &out->layout);
    sudo_replace(&out->layout, &out->policy);
    r = devices_lend(&out->policy, &out->layout, error);
    if (r < 0)
        return r;
    return containers_add(&out->layout, &out->policy, account, &out->first_container_id, error);
}

void blueprint_free(struct blueprint *blueprint)
{
    layout_free(&blueprint->layout);
    bytes_free(&blueprint->profile);
    policy_free(&blueprint->policy);
}

/* Some of the gateway's rules leave a mark on the sandbox itself. */
static char *fixed_settings(const struct policy *policy, const struct sealed_plan *sealed)
{
    CLEANUP(strings_free) struct strings lines = {0};
    AUTO_FREE char *fixed = policy_fingerprint(policy, false);

    strings_add(&lines, fixed);
    FOR_EACH_SEALED (const uint16_t, port, sealed, sealed->ports)
        if (*port != PROXY_PORT)
            strings_addf(&lines, "network.localhost:%u, other than through the proxy=\n", *port);
    if (services_need_trust(policy))
        strings_add(&lines, "service.url, as the sandbox must first trust the account's CA=\n");
    return strings_join(&lines, "");
}

static void seal_identity(const struct blueprint *blueprint, const struct account *account,
                          struct sealed_plan *out)
{
    CLEANUP(strings_free) struct strings parts = {0};
    AUTO_FREE char *settings = fixed_settings(&blueprint->policy, out);

    out->settings = sealed_add_text(out, settings);
    strings_addf(&parts, "%u:%u:%s:%s", account->uid, account->gid, account->gecos, account->home);
    FOR_EACH_IN (group, account->groups, account->group_count)
        strings_addf(&parts, "%u", *group);
    if (blueprint->first_container_id)
        strings_addf(&parts, "ids %u", blueprint->first_container_id);
    strings_addf(&parts, "%s\n%zu:%s", settings, blueprint->profile.size, blueprint->profile.data ?: "");
    AUTO_FREE char *identity = strings_join(&parts, "\n");
    out->identity = sealed_add_text(out, identity);
}

static struct sealed_limit seal_limit(const struct policy *policy, const char *key, uint64_t value,
                                      struct sealed_plan *out)
{
    AUTO_FREE char *shown = value == UNLIMITED     ? text_copy("unlimited")
                            : equal(key, "memory") ? format_size(value)
                                                   : text_format("%" PRIu64, value);
    struct sealed_limit limit;

    memset(&limit, 0, sizeof(limit)); /* its padding too, since plans are compared as bytes */
    limit.value = value;
    limit.key = sealed_add_text(out, key);
    limit.shown = sealed_add_text(out, shown);
    limit.origin = sealed_add_text(out, policy_origin(policy, "limits", key, NULL));
    return limit;
}

static void seal_limits(const struct policy *policy, struct sealed_plan *out)
{
    /* Each such login takes a server, and its part of the host's disk. */
    const bool by_volumes = policy->scratch.type == SCRATCH_EPHEMERAL && !policy->session.linger &&
                            policy->limits.volumes < policy->limits.sessions;

    out->limits[CONTROL_MEMORY] = seal_limit(policy, "memory", policy->limits.memory, out);
    out->limits[CONTROL_PIDS] = seal_limit(policy, "processes", policy->limits.processes, out);
    out->limits[CONTROL_CPU] = seal_limit(policy, "cpu", policy->limits.cpu_percent, out);
    out->logins = by_volumes ? seal_limit(policy, "volumes", policy->limits.volumes, out)
                             : seal_limit(policy, "sessions", policy->limits.sessions, out);
    out->hold = policy->scratch.hold;
    out->reclaim = policy->scratch.reclaim;
    out->linger = policy->session.linger;
    out->ready = policy->session.ready;
    out->time = policy->limits.time;
}

static void seal_steps(const struct layout *layout, struct sealed_plan *out)
{
    const struct step *step = layout->steps;

    out->steps = sealed_add(out, NULL, layout->count, sizeof(struct sealed_step));
    FOR_EACH_SEALED (struct sealed_step, sealed, out, out->steps) {
        sealed->kind = step->kind;
        sealed->flags = step->flags;
        sealed->device = step->device;
        sealed->target = sealed_add_text(out, step->target);
        sealed->source = sealed_add_text(out, step->source);
        sealed->binary_size = (uint32_t)step->binary_size;
        sealed->text = step->binary_size ? sealed_add(out, step->text, step->binary_size, 1).at
                                         : sealed_add_text(out, step->text);
        sealed->locked_text = sealed_add_text(out, step->locked_text);
        sealed->origin = sealed_add_text(out, step->origin);
        step++;
    }
}

static void seal_environment(const struct policy *policy, const struct account *account,
                             struct sealed_plan *out)
{
    CLEANUP(strings_free) struct strings all = {0};
    CLEANUP(strings_free) struct strings harmless = {0};
    char *const *secret = policy->environment.secret.items;

    FOR_EACH_IN (pattern, policy->environment.pass.items, policy->environment.pass.count)
        strings_add(&all, *pattern);
    session_variables(policy, account, &all);
    /* The login program is still root, so what chooses code is left for agentsh to set. */
    FOR_EACH_IN (entry, all.items, all.count)
        if (!variable_loads_code(*entry))
            strings_add(&harmless, *entry);
    out->variables = sealed_add_texts(out, &harmless);

    out->secrets = sealed_add(out, NULL, policy->environment.secret.count, sizeof(struct sealed_secret));
    FOR_EACH_SEALED (struct sealed_secret, sealed, out, out->secrets) {
        AUTO_FREE char *name = must(strndup(*secret, strcspn(*secret, "=")));
        sealed->name = sealed_add_text(out, name);
        sealed->path = sealed_add_text(out, *secret + strlen(name) + 1);
        sealed->origin = sealed_add_text(out, policy_origin(policy, "environment", "secret", *secret));
        secret++;
    }
}

/* The keeper makes a new plan when any of these changes. */
static void seal_consulted(const struct blueprint *blueprint, const struct account *account,
                           struct sealed_plan *out)
{
    static const char *const always[] = {DEFAULT_POLICY, SITE_POLICY, "/etc/passwd", "/etc/group",
                                         "/etc/nsswitch.conf"};
    CLEANUP(strings_free) struct strings paths = {0};

    FOR_EACH (path, always)
        strings_add(&paths, *path);
    strings_addf(&paths, ACCOUNTS_DIR "/%s.conf", account->name);
    strings_addf(&paths, ACCOUNTS_DIR "/%s.removed", account->name);
    if (blueprint->profile.data)
        strings_add(&paths, blueprint->policy.syscalls.profile);
    FOR_EACH_SEALED (const struct sealed_secret, secret, out, out->secrets)
        strings_add(&paths, sealed_text(out, secret->path));
    devices_list_consulted(&blueprint->policy, &paths);
    presets_list_consulted(&blueprint->policy.policy.use, &paths);
    programs_list_consulted(&blueprint->policy, &paths);
    layout_list_consulted(&blueprint->policy, &blueprint->layout, &paths);
    out->consulted = sealed_add_texts(out, &paths);
}

static void seal_seen(const struct layout *layout, struct sealed_plan *out)
{
    const struct seen_file *seen = layout->seen;

    out->inputs = sealed_add(out, NULL, layout->seen_count, sizeof(struct sealed_input));
    FOR_EACH_SEALED (struct sealed_input, input, out, out->inputs) {
        *input = sealed_input_of(sealed_add_text(out, seen->path), &seen->status, true);
        seen++;
    }
}

int blueprint_seal(const struct blueprint *blueprint, const struct account *account, struct sealed_plan *out,
                   struct error *error)
{
    const struct policy *policy = &blueprint->policy;

    if (policy->audit.programs && access(KERNEL_TYPES, F_OK) < 0)
        return fail(error, ENOTSUP,
                    "%s: programs = yes needs a kernel with BTF, and " KERNEL_TYPES " is missing",
                    policy_origin(policy, "audit", "programs", NULL));

    const int r = gateway_plan_seal(policy, account->name, out, error);
    if (r < 0)
        return r;

    out->volume = policy_volume_spec(policy, account->name, account->uid, account->gid);
    out->accepted_dangers = danger_bits(&policy->policy.accept);
    out->mounts_on_host = policy_writes_host(policy);
    out->first_container_id = blueprint->first_container_id;
    out->limits_commands = policy_limits_commands(policy);
    out->records_programs = policy->audit.programs;
    out->commands = sealed_add_texts(out, &policy->shell.commands);
    out->directory =
        sealed_add_text(out, equal(policy->session.directory, "home") ? NULL : policy->session.directory);
    seal_identity(blueprint, account, out);
    seal_limits(policy, out);
    seal_steps(&blueprint->layout, out);
    seal_environment(policy, account, out);
    seal_consulted(blueprint, account, out);
    seal_seen(&blueprint->layout, out);
    return landlock_choose(policy, out, error);
}
