#include "lib/policy/policy.h"

#include "lib/base/cleanup.h"
#include "lib/policy/grants.h"
#include "lib/policy/key_sources.h"
#include "lib/policy/narrow_defaults.h"
#include "lib/policy/reader.h"
#include "lib/policy/schema.h"
#include "lib/policy/services.h"

#define VOLUME_SIZE_MIN (UINT64_C(32) << 20)

static int fill_fields(struct policy *policy, const char *defaults, struct error *error)
{
    FOR_EACH_IN (setting, policy->settings, policy->setting_count) {
        const int r = setting_store(setting, policy, error);
        if (r < 0)
            return r;
    }
    FOR_EACH_IN (key, policy_keys, policy_key_count) {
        if (key_is_list(key) || key->optional || policy_setting(policy, key->section, key->name, NULL))
            continue;
        /* A damaged defaults file must not leave a field at zero, which could mean anything. */
        if (!key->derive)
            return fail(error, EINVAL, "%s: [%s] %s is missing; reinstall agentsh", defaults, key->section,
                        key->name);
        key->derive(policy);
    }
    return 0;
}

static int check_combinations(const struct policy *policy, struct error *error)
{
    const enum scratch_type type = policy->scratch.type;
    const bool luks = type == SCRATCH_LUKS;
    const struct {
        bool broken;
        const char *section, *key, *why;
    } rules[] = {
        {type == SCRATCH_DIRECTORY && !policy->scratch.path, "scratch", "type",
         "type = directory needs path = /DIRECTORY"},
        {luks && policy->scratch.key == KEY_COMMAND && !policy->scratch.command, "scratch", "key",
         "key = command needs command = /PROGRAM"},
        {luks && policy->scratch.key == KEY_CLIENT && !policy->scratch.hold, "scratch", "hold",
         "with key = client and hold = 0 the volume would lock as soon as it was unlocked; set a time"},
        {(luks || type == SCRATCH_EPHEMERAL) && policy->scratch.size < VOLUME_SIZE_MIN, "scratch", "size",
         "an encrypted volume needs a size of at least 32M"},
        {policy->syscalls.containers && policy->filesystem.landlock == LANDLOCK_REQUIRED, "syscalls",
         "containers", "containers need mounting, which Landlock forbids; drop them or landlock = required"},
        {policy->syscalls.containers && !policy->syscalls.subprocesses, "syscalls", "containers",
         "containers can't start under subprocesses = no; drop one of them"},
        {policy->syscalls.containers && policy->filesystem.root, "syscalls", "containers",
         "containers need the host's Podman, which [filesystem] root hides; drop one of them"},
        /* Images have setuid files, which an overlay copies with no call that a filter could refuse. */
        {policy->syscalls.containers && policy_writes_host(policy), "syscalls", "containers",
         "a container could leave setuid files, and files of its ids, in a write grant or with type = "
         "directory; "
         "grant that with read, or lend the project with agentdraft(1)"},
        {policy->syscalls.nested && policy->filesystem.landlock == LANDLOCK_REQUIRED, "syscalls", "nested",
         "nested = yes needs mounting, which Landlock forbids; drop it or landlock = required"},
        {policy->syscalls.nested && !policy->syscalls.subprocesses, "syscalls", "nested",
         "nested = yes would let a program hide from subprocesses = no; drop one of them"},
        {policy->syscalls.nested && policy_mapped_write(policy), "syscalls", "nested",
         "nested = yes could leave a setuid file of another user's in a :mapped write grant; drop one of "
         "them"},
    };

    FOR_EACH (rule, rules)
        if (rule->broken)
            return fail(error, EINVAL, "%s: %s", policy_origin(policy, rule->section, rule->key, NULL),
                        rule->why);
    return 0;
}

int policy_build(const struct policy_text texts[], size_t count, const char *account, struct policy *policy,
                 struct error *error)
{
    *policy = (struct policy){0};

    int r = settings_read(texts, count, account, policy, error);
    if (r < 0)
        return r;

    r = fill_fields(policy, texts[0].name, error);
    if (r < 0)
        return r;

    narrow_default_requests(policy);
    r = check_combinations(policy, error);
    if (r < 0)
        return r;

    r = key_sources_check(policy, error);
    if (r < 0)
        return r;

    r = services_check(policy, error);
    if (r < 0)
        return r;

    policy->syscalls.inner_sandboxes = policy->syscalls.nested;
    if (policy->syscalls.containers)
        policy->syscalls.nested = true;
    if (policy->syscalls.nested)
        policy->filesystem.landlock = LANDLOCK_OFF;
    return grants_arrange(policy, error);
}

static void list_settings(const struct policy *policy, const char *service, bool live, struct strings *lines)
{
    FOR_EACH_IN (key, policy_keys, policy_key_count)
        FOR_EACH_IN (setting, policy->settings, key->is_live == live ? policy->setting_count : 0)
            if (setting->key == key && setting->service == service)
                strings_addf(lines, "%s%s%s.%s=%s\n", key->section, service ? " " : "", service ?: "",
                             key->name, setting->value);
}

char *policy_fingerprint(const struct policy *policy, bool live)
{
    CLEANUP(strings_free) struct strings lines = {0};

    list_settings(policy, NULL, live, &lines);
    FOR_EACH_IN (service, policy->services, policy->service_count)
        list_settings(policy, service->name, live, &lines);
    return strings_join(&lines, "");
}

int policy_restore(const char *fingerprint, struct policy *policy, struct error *error)
{
    AUTO_FREE char *copy = text_copy(fingerprint);

    *policy = (struct policy){0};
    for (char *rest = copy, *value; (value = strsep(&rest, "\n")) && *value;) {
        char *service = strsep(&value, ".");
        const char *section = strsep(&service, " "), *name = strsep(&value, "=");
        const struct policy_key *key = NULL;

        int r = value ? key_find(section, name, &key, error) : fail(error, EINVAL, "a damaged policy");
        if (r < 0)
            return r;
        const char *kept = key->of_service ? service_open(policy, service ?: "", NULL)->name : NULL;
        struct setting *setting = APPEND(policy->settings, policy->setting_count);
        *setting = (struct setting){key, text_copy(value), .service = kept};
        r = setting_store(setting, policy, error);
        if (r < 0)
            return r;
    }
    return 0;
}

bool policy_writes_host(const struct policy *policy)
{
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        if (grant->kind == GRANT_WRITE)
            return true;
    return policy->scratch.type == SCRATCH_DIRECTORY;
}

const struct grant *policy_mapped_write(const struct policy *policy)
{
    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        if (grant->kind == GRANT_WRITE && grant->mapped)
            return grant;
    return NULL;
}

struct volume_spec policy_volume_spec(const struct policy *policy, const char *account, uint32_t uid,
                                      uint32_t gid)
{
    struct volume_spec spec = {.uid = uid,
                               .gid = gid,
                               .type = policy->scratch.type,
                               .key = policy->scratch.key,
                               .backend = policy->scratch.backend,
                               .size = policy->scratch.size};
    snprintf(spec.account, sizeof(spec.account), "%s", account);
    snprintf(spec.key_command, sizeof(spec.key_command), "%s", policy->scratch.command ?: "");
    return spec;
}
