/*
 * agentctl explain: the plan, the layout and the filter that the keeper would use, from the same functions.
 */
#include "agentctl/check/check.h"
#include "agentctl/check/check_containers.h"
#include "agentctl/common/subcommands.h"
#include "lib/base/container_names.h"
#include "lib/base/json.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/plan/blueprint/current_access.h"
#include "lib/plan/blueprint/layout.h"
#include "lib/policy/keys.h"
#include "lib/policy/values.h"
#include "lib/seccomp/filter_query.h"

#include <seccomp.h>
#include <sys/param.h>

#define WIDTH 100

/* The calls that the filter refuses whatever their arguments. */
struct refusals {
    struct strings denied, killed, exempt;
};

static void list_refusals(const struct filter *filter, struct refusals *out)
{
    for (int number = 0; number < 1024; number++) {
        AUTO_FREE char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        if (!name || filter_may_allow(filter, name))
            continue;
        strings_add(filter_kills(filter, name) ? &out->killed : &out->denied, name);
        if (login_program_may(name, true))
            strings_add(&out->exempt, name);
    }
}

static void refusals_free(struct refusals *refusals)
{
    strings_free(&refusals->denied);
    strings_free(&refusals->killed);
    strings_free(&refusals->exempt);
}

static char *step_source(const struct step *step)
{
    switch (step->kind) {
    case STEP_BIND:
    case STEP_KERNEL:
        return text_format("host %s%s", step->source, step->flags & MAPPED ? ", mapped" : "");
    case STEP_FILESYSTEM:
        return text_format("%s%s%s", step->source, *step->text ? " " : "", step->text);
    case STEP_COVER:
        return text_format("covered by %s", step->source);
    case STEP_SYMLINK:
        return text_format("link to %s", step->source);
    case STEP_VOLUME:
        return text_copy("ext4 source=VOLUME");
    case STEP_FILE:
        return step->source ? text_format("copy of %s", step->source) : text_copy("generated");
    case STEP_CGROUP:
        return text_copy("the account's cgroup");
    case STEP_DEVICE:
        return text_copy("device");
    case STEP_DIRECTORY:
        return text_copy("empty");
    case STEP_PRIVATE:
        return text_copy("root only");
    }
    abort();
}

static const char *step_access(const struct step *step)
{
    const bool writable = (step->flags & MAY_WRITE) && !(step->flags & READ_ONLY_ONCE_BUILT);
    if (step->kind != STEP_BIND && step->kind != STEP_FILESYSTEM && step->kind != STEP_VOLUME &&
        step->kind != STEP_COVER && step->kind != STEP_KERNEL && step->kind != STEP_CGROUP)
        return "";
    if (step->flags & MAY_EXECUTE)
        return writable ? "rw" : "ro";
    return writable ? "rw,noexec" : "ro,noexec";
}

static void print_names(const char *label, const struct strings *names)
{
    if (!names->count)
        return;
    int column = printf("  %s:", label);
    FOR_EACH_IN (name, names->items, names->count)
        column = (size_t)column + strlen(*name) < WIDTH ? column + printf(" %s", *name)
                                                        : printf("\n    %s", *name);
    putchar('\n');
}

/* Those of one service, or with NULL all the others. */
static void print_sections(const struct policy *policy, const char *service)
{
    const char *section = "";
    FOR_EACH_IN (key, policy_keys, policy_key_count)
        FOR_EACH_IN (setting, policy->settings, policy->setting_count) {
            if (setting->key != key || setting->service != service)
                continue;
            if (service && !*section)
                printf("\n[service %s]\n", service);
            else if (!equal(section, key->section))
                printf("%s[%s]\n", *section ? "\n" : "", key->section);
            section = key->section;
            AUTO_FREE char *line = text_format("%s = %s", key->name, setting->value);
            AUTO_FREE char *cell = padded(line, 44);
            printf("%s ; %s\n", cell, setting->origin);
        }
}

static void print_timed_rules(const char *account, const struct access *access)
{
    FOR_EACH_IN (timed, access->timed, access->timed_count) {
        AUTO_FREE char *rule = network_rule_text(&timed->rule);
        printf("  %s is allowed for %jd s more, by agentctl allow %s --for.\n", rule,
               (intmax_t)(timed->until - time(NULL)), account);
    }
}

/* Each sandbox has a volume of its own, and with linger all logins share one. May be UNLIMITED. */
static uint64_t ephemeral_volumes(const struct policy *policy)
{
    return policy->session.linger ? 1 : MIN(policy->limits.volumes, policy->limits.sessions);
}

static uint64_t ephemeral_bytes(const struct policy *policy)
{
    uint64_t total;
    return __builtin_mul_overflow(ephemeral_volumes(policy), policy->scratch.size, &total) ? UNLIMITED
                                                                                           : total;
}

static void print_ephemeral_total(const struct policy *policy)
{
    AUTO_FREE char *size = format_size(policy->scratch.size);
    AUTO_FREE char *total = format_size(ephemeral_bytes(policy));
    const uint64_t count = ephemeral_volumes(policy);

    if (ephemeral_bytes(policy) == UNLIMITED)
        printf("  Any number of volumes of %s may exist at once, and fill the host's disk.\n", size);
    else
        printf("  Up to %ju volume%s of %s may exist at once, so at most %s of the host's disk.\n",
               (uintmax_t)count, count == 1 ? "" : "s", size, total);
}

/* What has no bound is null. */
static void put_bound(json_t *object, const char *key, uint64_t bound)
{
    json_put(object, key, bound == UNLIMITED ? json_null() : json_unsigned(bound));
}

static void print_for_people(const char *name, const struct blueprint *blueprint, const struct access *access,
                             const struct refusals *refusals)
{
    const struct policy *policy = &blueprint->policy;
    const struct layout *layout = &blueprint->layout;

    print_sections(policy, NULL);
    FOR_EACH_IN (service, policy->services, policy->service_count)
        print_sections(policy, service->name);

    puts("\nIn effect");
    if (blueprint->first_container_id)
        printf("  Its containers' users are the ids %u to %u.\n", blueprint->first_container_id,
               blueprint->first_container_id + ID_RANGE_SIZE - 1);
    if (policy->syscalls.containers)
        puts("  " CONTAINERS_GIVE_UP);
    else if (policy->syscalls.nested)
        puts("  Landlock is off, because of nested = yes.");
    if (!policy->shell.commands.count)
        puts("  The list of commands is empty, so none is allowed.");
    if (policy->network.mode == NETWORK_ALLOW && !policy->network.allow.count && !access->timed_count)
        printf("  The network's allow list is empty, so %s can be reached%s.\n",
               access->site_count ? "only the services" : "nothing", access->ask.count ? " unasked" : "");
    if (policy->network.mode == NETWORK_ALLOW && access->ask.count)
        printf(
            "  While agentctl approve %s listens, a connection within ask waits up to %ju s for an answer.\n",
            name, (uintmax_t)policy->network.ask_timeout);
    print_timed_rules(name, access);
    if (policy->scratch.type == SCRATCH_LUKS)
        printf("  The volume locks %ju s after the last sandbox ends.\n", (uintmax_t)policy->scratch.hold);
    if (policy->scratch.type == SCRATCH_EPHEMERAL)
        print_ephemeral_total(policy);
    puts(policy_limits_exec(policy) ? "  agentsh splits commands itself, and the keeper rules on what starts."
                                    : "  Any command may run, through the account's shell.");

    puts("\nThe root, in the order it is built (all nosuid)");
    FOR_EACH_IN (step, layout->steps, layout->count) {
        AUTO_FREE char *source = step_source(step);
        AUTO_FREE char *target = padded(step->target, 26);
        printf("  %s %-10s %s%s%s\n", target, step_access(step), source, step->origin ? "  ; " : "",
               step->origin ?: "");
    }

    puts("\nSystem calls, on every way in");
    print_names("killed", &refusals->killed);
    print_names("refused", &refusals->denied);
    print_names("refused, except to the login program's own code (sshd, internal-sftp, su, sudo)",
                &refusals->exempt);
    printf("  refused under any profile: ioctl TIOCSTI and TIOCLINUX%s\n",
           policy->syscalls.nested ? "" : "; new namespaces");
    if (policy_writes_host(policy))
        puts("  refused, since the account writes to the host: setuid and setgid modes");
}

static void print_for_programs(const char *name, const struct blueprint *blueprint,
                               const struct access *access, const struct refusals *refusals)
{
    const struct policy *policy = &blueprint->policy;
    const struct layout *layout = &blueprint->layout;
    AUTO_JSON json_t *top = must(json_object());
    json_put_text(top, "account", name);

    json_t *settings = json_put(top, "settings", json_array());
    FOR_EACH_IN (setting, policy->settings, policy->setting_count) {
        json_t *entry = json_push(settings, json_object());
        json_put_text(entry, "section", setting->key->section);
        json_put_text(entry, "key", setting->key->name);
        json_put_text(entry, "value", setting->value);
        json_put_text(entry, "origin", setting->origin);
        if (setting->service)
            json_put_text(entry, "service", setting->service);
    }

    json_t *timed_rules = json_put(top, "timed_rules", json_array());
    FOR_EACH_IN (timed, access->timed, access->timed_count) {
        json_t *entry = json_push(timed_rules, json_object());
        AUTO_FREE char *rule = network_rule_text(&timed->rule);
        json_put_text(entry, "rule", rule);
        json_put(entry, "seconds_left", json_integer(timed->until - time(NULL)));
    }

    json_t *root = json_put(top, "root", json_array());
    FOR_EACH_IN (step, layout->steps, layout->count) {
        json_t *entry = json_push(root, json_object());
        AUTO_FREE char *source = step_source(step);
        json_put_text(entry, "path", step->target);
        json_put_text(entry, "access", step_access(step));
        json_put_text(entry, "source", source);
        if (step->origin)
            json_put_text(entry, "origin", step->origin);
    }

    json_t *syscalls = json_put(top, "syscalls", json_object());
    json_put_list(syscalls, "killed", &refusals->killed);
    json_put_list(syscalls, "refused", &refusals->denied);
    json_put_list(syscalls, "login_program_exempt", &refusals->exempt);

    if (policy->scratch.type == SCRATCH_EPHEMERAL) {
        json_t *ephemeral = json_put(top, "ephemeral", json_object());
        put_bound(ephemeral, "volumes", ephemeral_volumes(policy));
        put_bound(ephemeral, "size", policy->scratch.size);
        put_bound(ephemeral, "total", ephemeral_bytes(policy));
    }

    print_json(top);
}

int command_explain(int argc, char **argv)
{
    CLEANUP(checked_policy_free) struct checked_policy checked = {0};
    CLEANUP(refusals_free) struct refusals refusals = {0};
    CLEANUP(access_free) struct access access = {0};
    const char *name = NULL;
    bool json = false;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--json", &json}, {NULL}},
                         (struct cli_operand[]){{"NAME", &name}, {NULL}}))
        return EXIT_USAGE;
    int r = require_policy_subject(name, &error);
    if (r == 0)
        r = policy_check(name, NULL, &checked, &error);
    if (r == 0)
        r = dangers_refuse(&checked.dangers, &error);
    if (!checked.filter)
        return exit_status(r, &error);

    /* The same fault, if any, is in `error` already. */
    if (checked.blueprint.policy.network.mode == NETWORK_ALLOW)
        (void)access_load(&checked.blueprint.policy, name, &access, &(struct error){0});
    list_refusals(checked.filter, &refusals);
    (json ? print_for_programs : print_for_people)(name, &checked.blueprint, &access, &refusals);
    return exit_status(r, &error);
}
