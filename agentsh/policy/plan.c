#include "policy/plan.h"

#include "base/cleanup.h"
#include "policy/grants.h"
#include "policy/reader.h"
#include "policy/schema.h"

#define VOLUME_SIZE_MIN (UINT64_C(32) << 20)

const struct setting *plan_setting(const struct plan *plan, const char *section, const char *key,
                                   const char *value)
{
    const struct setting *last = NULL;
    FOR_EACH_IN (setting, plan->settings, plan->setting_count)
        if (equal(setting->key->section, section) && equal(setting->key->name, key) &&
            (!value || equal(setting->value, value)))
            last = setting;
    return last;
}

const char *plan_origin(const struct plan *plan, const char *section, const char *key, const char *value)
{
    const struct setting *setting = plan_setting(plan, section, key, value);
    return setting ? setting->origin : NULL;
}

static int fill_fields(struct plan *plan, const char *defaults, struct error *error)
{
    FOR_EACH_IN (setting, plan->settings, plan->setting_count) {
        const int r = setting_store(setting, plan, error);
        if (r < 0)
            return r;
    }
    FOR_EACH_IN (key, policy_keys, policy_key_count) {
        if (key_is_list(key) || key->optional || plan_setting(plan, key->section, key->name, NULL))
            continue;
        /* A damaged defaults file must not leave a field at zero, which could mean anything. */
        if (!key->derive)
            return fail(error, EINVAL, "%s: [%s] %s is missing; reinstall agentsh", defaults, key->section,
                        key->name);
        key->derive(plan);
    }
    return 0;
}

static int check_combinations(const struct plan *plan, struct error *error)
{
    const enum scratch_type type = plan->scratch.type;
    const bool luks = type == SCRATCH_LUKS;
    const struct {
        bool broken;
        const char *section, *key, *why;
    } rules[] = {
        {type == SCRATCH_DIRECTORY && !plan->scratch.path, "scratch", "type",
         "type = directory needs path = /DIRECTORY"},
        {luks && plan->scratch.key == KEY_COMMAND && !plan->scratch.command, "scratch", "key",
         "key = command needs command = /PROGRAM"},
        {luks && plan->scratch.key == KEY_CLIENT && !plan->scratch.hold, "scratch", "hold",
         "with key = client and hold = 0 the volume would lock as soon as it was unlocked; set a time"},
        {(luks || type == SCRATCH_EPHEMERAL) && plan->scratch.size < VOLUME_SIZE_MIN, "scratch", "size",
         "an encrypted volume needs a size of at least 32M"},
        {plan->syscalls.nested && plan->filesystem.landlock == LANDLOCK_REQUIRED, "syscalls", "nested",
         "nested = yes needs mounting, which Landlock forbids; drop it or landlock = required"},
        {plan->syscalls.nested && !plan->syscalls.subprocesses, "syscalls", "nested",
         "nested = yes would let a program hide from subprocesses = no; drop one of them"},
    };

    FOR_EACH (rule, rules)
        if (rule->broken)
            return fail(error, EINVAL, "%s: %s", plan_origin(plan, rule->section, rule->key, NULL),
                        rule->why);
    return 0;
}

int plan_build(const struct policy_text texts[], size_t count, const char *account, struct plan *plan,
               struct error *error)
{
    *plan = (struct plan){0};

    int r = settings_read(texts, count, account, plan, error);
    if (r < 0)
        return r;

    r = fill_fields(plan, texts[0].name, error);
    if (r < 0)
        return r;

    r = check_combinations(plan, error);
    if (r < 0)
        return r;

    if (plan->syscalls.nested)
        plan->filesystem.landlock = LANDLOCK_OFF;
    return grants_arrange(plan, error);
}

void plan_free(struct plan *plan)
{
    FOR_EACH_IN (key, policy_keys, policy_key_count)
        if (key->type == TYPE_LIST || key->type == TYPE_NAMES)
            strings_free((void *)((char *)plan + key->offset));
    FOR_EACH_IN (grant, plan->filesystem.grants, plan->filesystem.grant_count) {
        free(grant->source);
        free(grant->target);
    }
    FOR_EACH_IN (setting, plan->settings, plan->setting_count) {
        free(setting->value);
        free(setting->origin);
    }
    free(plan->filesystem.grants);
    free(plan->settings);
    *plan = (struct plan){0};
}

char *plan_fingerprint(const struct plan *plan)
{
    CLEANUP(strings_free) struct strings lines = {0};
    FOR_EACH_IN (key, policy_keys, policy_key_count)
        FOR_EACH_IN (setting, plan->settings, plan->setting_count)
            if (setting->key == key)
                strings_addf(&lines, "%s.%s=%s", key->section, key->name, setting->value);
    return strings_join(&lines, "\n");
}

bool plan_writes_host(const struct plan *plan)
{
    FOR_EACH_IN (grant, plan->filesystem.grants, plan->filesystem.grant_count)
        if (grant->kind == GRANT_WRITE)
            return true;
    return plan->scratch.type == SCRATCH_DIRECTORY;
}

struct volume_spec plan_volume_spec(const struct plan *plan, const char *account, uint32_t uid, uint32_t gid)
{
    struct volume_spec spec = {.uid = uid,
                               .gid = gid,
                               .type = plan->scratch.type,
                               .key = plan->scratch.key,
                               .backend = plan->scratch.backend,
                               .size = plan->scratch.size};
    snprintf(spec.account, sizeof(spec.account), "%s", account);
    snprintf(spec.key_command, sizeof(spec.key_command), "%s", plan->scratch.command ?: "");
    return spec;
}
