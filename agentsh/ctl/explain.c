/*
 * agentctl explain: the plan, the layout and the filter that the keeper would use, from the same functions.
 */
#include "base/json.h"
#include "ctl/check.h"
#include "ctl/cli.h"
#include "ctl/commands.h"
#include "ctl/display.h"
#include "policy/keys.h"
#include "sandbox/layout.h"

#include <seccomp.h>

#define WIDTH 100
#define VOLUME_STAND_IN "VOLUME"

/* The calls that the filter refuses whatever their arguments. */
struct refusals {
    struct strings denied, killed, exempt;
};

/* Follows every path that the call could take through the filter, as its arguments may be anything. */
static bool may_allow(const struct filter *filter, int number)
{
    enum {
        UNREACHED,
        KNOWN,
        ANYTHING
    };
    struct state {
        int kind;
        uint32_t value;
    };
    AUTO_FREE struct state *states = must(calloc(filter->length + 1, sizeof(*states)));
    states[filter->policy_start].kind = ANYTHING;

    for (uint32_t at = filter->policy_start; at < filter->length; at++) {
        const struct sock_filter *step = &filter->code[at];
        struct state now = states[at];
        uint32_t next[2] = {0, 0};

        if (now.kind == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (step->k == SECCOMP_RET_ALLOW || step->k == SECCOMP_RET_LOG)
                return true;
            continue;
        }
        if (BPF_CLASS(step->code) == BPF_LD)
            now = step->k == offsetof(struct seccomp_data, nr) ? (struct state){KNOWN, (uint32_t)number}
                  : step->k == offsetof(struct seccomp_data, arch)
                      ? (struct state){KNOWN, seccomp_arch_native()}
                      : (struct state){ANYTHING};
        else if (BPF_CLASS(step->code) == BPF_ALU)
            now.value &= step->k;
        else if (BPF_OP(step->code) == BPF_JA)
            next[0] = next[1] = step->k;
        else {
            const bool taken = BPF_OP(step->code) == BPF_JEQ   ? now.value == step->k
                               : BPF_OP(step->code) == BPF_JGT ? now.value > step->k
                                                               : now.value >= step->k;
            next[0] = now.kind == ANYTHING || taken ? step->jt : step->jf;
            next[1] = now.kind == ANYTHING ? step->jf : next[0];
        }
        FOR_EACH (skip, next) {
            struct state *later = &states[at + 1 + *skip];
            const bool agrees =
                later->kind == UNREACHED || (later->kind == now.kind && later->value == now.value);
            *later = agrees ? now : (struct state){ANYTHING};
        }
    }
    return false;
}

static void list_refusals(const struct filter *filter, struct refusals *out)
{
    for (int number = 0; number < 1024; number++) {
        AUTO_FREE char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        if (!name || may_allow(filter, number))
            continue;
        const uint32_t action = filter_verdict(filter, &(struct seccomp_data){number, seccomp_arch_native()});
        strings_add((action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO ? &out->denied : &out->killed,
                    name);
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
        return text_format("host %s", step->source);
    case STEP_FILESYSTEM:
        return text_format("%s%s%s", step->source, *step->text ? " " : "", step->text);
    case STEP_COVER:
        return text_format("covered by %s", step->source);
    case STEP_SYMLINK:
        return text_format("link to %s", step->source);
    default:
        return text_copy(step->kind == STEP_FILE     ? "generated"
                         : step->kind == STEP_DEVICE ? "device"
                                                     : "root only");
    }
}

static const char *step_access(const struct step *step)
{
    const bool writable = (step->flags & MAY_WRITE) && !(step->flags & SEALED);
    if (step->kind != STEP_BIND && step->kind != STEP_FILESYSTEM && step->kind != STEP_COVER)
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

static void print_settings(const struct plan *plan)
{
    const char *section = "";
    FOR_EACH_IN (key, policy_keys, policy_key_count)
        FOR_EACH_IN (setting, plan->settings, plan->setting_count) {
            if (setting->key != key)
                continue;
            if (!equal(section, key->section))
                printf("%s[%s]\n", *section ? "\n" : "", key->section);
            section = key->section;
            AUTO_FREE char *line = text_format("%s = %s", key->name, setting->value);
            printf("%-44s ; %s\n", line, setting->origin);
        }
}

static void print_for_people(const struct plan *plan, const struct layout *layout,
                             const struct refusals *refusals)
{
    print_settings(plan);

    puts("\nIn effect");
    if (plan->syscalls.nested)
        puts("  Landlock is off, because of nested = yes.");
    if (!plan->shell.commands.count)
        puts("  The list of commands is empty, so none is allowed.");
    if (plan->network.mode == NETWORK_ALLOW && !plan->network.allow.count)
        puts("  The network's allow list is empty, so nothing can be reached.");
    if (plan->scratch.type == SCRATCH_LUKS)
        printf("  The volume locks %ju s after the last sandbox ends.\n", (uintmax_t)plan->scratch.hold);
    puts(plan_limits_exec(plan) ? "  agentsh splits commands itself, and the keeper rules on every exec."
                                : "  Any command may run, through the account's shell.");

    puts("\nThe root, in the order it is built (all nosuid)");
    FOR_EACH_IN (step, layout->steps, layout->count) {
        AUTO_FREE char *source = step_source(step);
        printf("  %-26s %-10s %s%s%s\n", step->target, step_access(step), source, step->origin ? "  ; " : "",
               step->origin ?: "");
    }

    puts("\nSystem calls, on every way in");
    print_names("killed", &refusals->killed);
    print_names("refused", &refusals->denied);
    print_names("refused, except to the login program's own code (sshd, internal-sftp, su, sudo)",
                &refusals->exempt);
    printf("  refused under any profile: ioctl TIOCSTI and TIOCLINUX%s\n",
           plan->syscalls.nested ? "" : "; new namespaces");
}

static void print_for_programs(const char *name, const struct plan *plan, const struct layout *layout,
                               const struct refusals *refusals)
{
    AUTO_JSON json_object *top = must(json_object_new_object());
    json_put_text(top, "account", name);

    json_object *settings = json_put(top, "settings", json_object_new_array());
    FOR_EACH_IN (setting, plan->settings, plan->setting_count) {
        json_object *entry = json_push(settings, json_object_new_object());
        json_put_text(entry, "section", setting->key->section);
        json_put_text(entry, "key", setting->key->name);
        json_put_text(entry, "value", setting->value);
        json_put_text(entry, "origin", setting->origin);
    }

    json_object *root = json_put(top, "root", json_object_new_array());
    FOR_EACH_IN (step, layout->steps, layout->count) {
        json_object *entry = json_push(root, json_object_new_object());
        AUTO_FREE char *source = step_source(step);
        json_put_text(entry, "path", step->target);
        json_put_text(entry, "access", step_access(step));
        json_put_text(entry, "source", source);
        if (step->origin)
            json_put_text(entry, "origin", step->origin);
    }

    json_object *syscalls = json_put(top, "syscalls", json_object_new_object());
    json_put_list(syscalls, "killed", &refusals->killed);
    json_put_list(syscalls, "refused", &refusals->denied);
    json_put_list(syscalls, "login_program_exempt", &refusals->exempt);

    print_json(top);
}

int command_explain(int argc, char **argv)
{
    CLEANUP(checked_policy_free) struct checked_policy checked = {0};
    CLEANUP(layout_free) struct layout layout = {0};
    CLEANUP(refusals_free) struct refusals refusals = {0};
    const char *name = NULL;
    bool json = false;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--json", &json}, {NULL}},
                         (struct cli_operand[]){{"NAME", &name}, {NULL}}))
        return EXIT_USAGE;
    int r = require_policy_subject(name, &error);
    if (r == 0)
        r = policy_check(name, NULL, &checked, &error);
    if (!checked.filter)
        return exit_status(r, &error);

    layout_plan(&checked.plan, &checked.account, VOLUME_STAND_IN, &layout);
    list_refusals(checked.filter, &refusals);
    if (json)
        print_for_programs(name, &checked.plan, &layout, &refusals);
    else
        print_for_people(&checked.plan, &layout, &refusals);
    return exit_status(r, &error);
}
