#include "ctl/remedies.h"

#include "base/commands.h"
#include "base/words.h"
#include "ctl/display.h"
#include "policy/network.h"
#include "policy/values.h"

#include <inttypes.h>
#include <seccomp.h>

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define WORD_CHARACTERS LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-+./@"
#define WORD_MAX 253
#define NOW_ALLOWED "the policy allows this now"

int current_policy_load(const char *account, struct current_policy *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes profile = {0};

    *out = (struct current_policy){.unlisted = must(malloc(sizeof(struct filter)))};
    int r = policy_load(account, &out->plan, error);
    if (r < 0 || (r = profile_read(&out->plan, &profile, error)) < 0)
        return r;

    struct plan unlisted = out->plan;
    unlisted.syscalls.deny = unlisted.syscalls.kill = (struct strings){0};
    return filter_compile(&unlisted, &profile, out->unlisted, error);
}

void current_policy_free(struct current_policy *policy)
{
    plan_free(&policy->plan);
    free(policy->unlisted);
}

/* Nothing that would begin a comment, a second value, a wildcard, a quotation or %u. */
static bool is_plain(const char *word, const char *characters)
{
    const size_t length = strspn(word, characters);
    return length && length <= WORD_MAX && !word[length];
}

static json_object *remedy_new(const char *kind, const char *subject)
{
    json_object *remedy = must(json_object_new_object());
    json_put_text(remedy, "kind", kind);
    json_put_text(remedy, "subject", subject);
    return remedy;
}

static json_object *with_note(json_object *remedy, const char *note)
{
    json_put_text(remedy, "note", note);
    return remedy;
}

static json_object *with_line(json_object *remedy, const char *section, const char *key, const char *value)
{
    json_object *add = json_put(remedy, "add", json_object_new_object());
    AUTO_FREE char *line = text_format("%s = %s", key, value);
    json_put_text(add, "section", section);
    json_put_text(add, "line", line);
    return remedy;
}

static void remove_listing(json_object *remedy, const struct plan *plan, const char *key, const char *name)
{
    const char *origin = plan_origin(plan, "syscalls", key, name);
    if (!origin)
        return;

    json_object *list =
        json_object_object_get(remedy, "remove") ?: json_put(remedy, "remove", json_object_new_array());
    json_object *item = json_push(list, json_object_new_object());
    AUTO_FREE char *line = text_format("%s = %s", key, name);
    json_put_text(item, "line", line);
    json_put_text(item, "origin", origin);
}

/* The record has no arguments, so a call counts as allowed only if these make no difference. */
static bool allows_any_arguments(const struct filter *filter, int number)
{
    static const uint64_t values[] = {0, UINT32_MAX - 1};

    FOR_EACH (value, values) {
        const struct seccomp_data call = {
            number, seccomp_arch_native(), 0, {*value, *value, *value, *value, *value, *value}};
        const uint32_t verdict = filter_verdict(filter, &call);
        if (verdict != SECCOMP_RET_ALLOW && verdict != SECCOMP_RET_LOG)
            return false;
    }
    return true;
}

static json_object *for_syscall(json_object *record, const struct current_policy *policy)
{
    const char *name = member_text(record, "syscall");
    const int number = seccomp_syscall_resolve_name(name);
    json_object *remedy = remedy_new("syscall", name);

    if (number < 0)
        return with_note(remedy, "no line can allow it: libseccomp knows no such call on the native ABI");
    remove_listing(remedy, &policy->plan, "kill", name);
    remove_listing(remedy, &policy->plan, "deny", name);
    const bool listed = json_object_object_get(remedy, "remove");

    if (equal(name, "clone3"))
        return with_note(remedy, "no line can allow it; programs fall back to clone");
    if (equal(name, "ioctl") && !listed && allows_any_arguments(policy->unlisted, number))
        return with_note(remedy, "no line can allow TIOCSTI or TIOCLINUX, which type into a terminal");
    if (listed && equal(name, "clone"))
        return remedy;
    if (!allows_any_arguments(policy->unlisted, number))
        return syscall_needs_nested(name) || equal(name, "clone")
                   ? with_note(with_line(remedy, "syscalls", "nested", "yes"),
                               "this gives up Landlock; see agentsh.conf(5)")
                   : with_line(remedy, "syscalls", "allow", name);
    if (listed)
        return remedy;
    return with_note(remedy, equal(member_text(record, "action"), "kill") ? NOW_ALLOWED
                                 ", unless a 32-bit program makes the call"
                                                                          : NOW_ALLOWED);
}

static bool commands_allow(const struct plan *plan, const struct strings *argv)
{
    FOR_EACH_IN (text, plan->shell.commands.items, plan->shell.commands.count) {
        CLEANUP(strings_free) struct strings rule = {0};
        struct error ignored;
        if (equal(*text, "*") ||
            (words_split(*text, &rule, &ignored) == 0 && command_fits(&rule, argv->items)))
            return true;
    }
    return false;
}

/* Where the list fixes a program's arguments, a suggestion fixes as many, rather than open all of it. */
static size_t words_to_fix(const struct plan *plan, const struct strings *argv)
{
    size_t count = 1;

    FOR_EACH_IN (text, plan->shell.commands.items, plan->shell.commands.count) {
        CLEANUP(strings_free) struct strings rule = {0};
        struct error ignored;
        if (words_split(*text, &rule, &ignored) == 0 && rule.count > count &&
            equal(basename(rule.items[0]), basename(argv->items[0])))
            count = rule.count;
    }
    return count < argv->count ? count : argv->count;
}

static json_object *for_words(const struct plan *plan, const struct strings *argv)
{
    CLEANUP(strings_free) struct strings fixed = {0};
    const char *program = argv->items[0];
    bool plain = true;

    for (size_t i = 0; i < words_to_fix(plan, argv); i++) {
        strings_add(&fixed, argv->items[i]);
        plain = plain && is_plain(argv->items[i], WORD_CHARACTERS);
    }
    AUTO_FREE char *rule = strings_join(&fixed, " ");
    json_object *remedy = remedy_new("command", rule);

    if (commands_allow(plan, argv))
        return with_note(remedy, NOW_ALLOWED);
    if (!plain)
        return with_note(remedy, "no line is suggested for words that aren't plain");
    if (strchr(program, '/') &&
        (strstr(program, "/.") ||
         !(path_within(program, "/usr") || path_within(program, "/bin") || path_within(program, "/sbin"))))
        return with_note(remedy, "no line is suggested for a file that the agent may be able to replace");
    return with_line(remedy, "shell", "commands", rule);
}

/* agentsh logs no refusal of its own, so the command is held against the list as it is now. */
static json_object *for_command(json_object *record, const struct current_policy *policy)
{
    CLEANUP(strings_free) struct strings argv = {0};
    const struct plan *plan = &policy->plan;
    const char *line = NULL;
    bool has_command = false;
    struct error error;

    FOR_EACH_ITEM (argument, json_object_object_get(record, "arguments")) {
        const char *word = json_object_get_string(argument);
        if (word[0] == '-')
            has_command |= word[1] != '-' && strchr(word, 'c');
        else if (has_command && !line)
            line = word;
    }
    if (!line || !plan_limits_exec(plan) || (plan->scratch.key == KEY_CLIENT && equal(line, "unlock")))
        return NULL;

    /* The log may have cut the line inside a quotation. */
    if (words_split(line, &argv, &error) < 0 &&
        !json_object_get_boolean(json_object_object_get(record, "truncated")))
        return with_note(remedy_new("command", "shell syntax"),
                         "that takes a full shell: commands = * and subprocesses = yes");
    if (!argv.count || equal(argv.items[0], "agentsh") || equal(argv.items[0], SHELL_PROGRAM) ||
        commands_allow(plan, &argv))
        return NULL;
    return for_words(plan, &argv);
}

static json_object *for_exec(json_object *record, const struct current_policy *policy)
{
    if (equal(member_text(record, "action"), "kill")) {
        CLEANUP(strings_free) struct strings argv = {0};
        strings_add(&argv, member_text(record, "program"));
        return for_words(&policy->plan, &argv);
    }
    json_object *remedy = remedy_new("exec", "subprocess");
    return policy->plan.syscalls.subprocesses ? with_note(remedy, NOW_ALLOWED)
                                              : with_line(remedy, "syscalls", "subprocesses", "yes");
}

static json_object *for_limit_named(const char *name, const struct plan *plan)
{
    const struct {
        const char *name, *unit;
        uint64_t value;
    } limits[] = {{"memory", NULL, plan->limits.memory},
                  {"processes", "", plan->limits.processes},
                  {"sessions", "", plan->limits.sessions},
                  {"time", "s", plan->limits.time}};
    json_object *remedy = remedy_new("limit", name);

    FOR_EACH (limit, limits) {
        if (!equal(limit->name, name))
            continue;
        if (limit->value == UNLIMITED)
            return with_note(remedy, "the policy sets no such limit now");
        AUTO_FREE char *twice = limit->unit ? text_format("%" PRIu64 "%s", limit->value * 2, limit->unit)
                                            : format_size(limit->value * 2);
        return with_note(with_line(remedy, "limits", name, twice), "that is twice the present limit");
    }
    return remedy;
}

static json_object *for_limit(json_object *record, const struct current_policy *policy)
{
    return for_limit_named(member_text(record, "limit"), &policy->plan);
}

/* Any reason but a limit already names its cure. */
static json_object *for_login(json_object *record, const struct current_policy *policy)
{
    const char *reason = member_text(record, "reason");
    const char *limit = strstr(reason, "([limits] ");

    if (!limit)
        return remedy_new("login", reason);
    limit += strlen("([limits] ");
    AUTO_FREE char *name = must(strndup(limit, strcspn(limit, ")")));
    return for_limit_named(name, &policy->plan);
}

static json_object *for_unlock(json_object *record, const struct current_policy *policy)
{
    (void)policy;
    return remedy_new("unlock", member_text(record, "reason"));
}

static json_object *for_dropped(json_object *record, const struct current_policy *policy)
{
    (void)policy;
    return with_note(remedy_new("dropped", member_text(record, "kind")),
                     "these records were over the log's budget, and were only counted");
}

static bool network_lets(const struct plan *plan, const struct endpoint *target)
{
    struct network_rules rules = {0};
    struct error ignored; /* the policy has passed these */
    const bool allowed =
        network_rules_parse(&plan->network.allow, &rules, &ignored) == 0 && network_allows(&rules, target);
    free(rules.items);
    return allowed;
}

static json_object *for_network(json_object *record, const struct current_policy *policy)
{
    const char *reason = member_text(record, "reason"), *address = member_text(record, "address");
    const uint64_t port = member_number(record, "port");
    AUTO_FREE char *asked = text_format("%s:%" PRIu64, member_text(record, "host"), port);
    AUTO_FREE char *text = *address ? text_format("%s:%" PRIu64, address, port) : text_copy(asked);
    struct network_rule rule;
    struct error error;

    if (json_object_get_boolean(json_object_object_get(record, "allowed")))
        return NULL;
    if (!*address && !equal(reason, "no rule"))
        return remedy_new("network", reason);

    json_object *remedy = remedy_new("network", asked);
    if (!is_plain(text, LOWER_AND_DIGITS "_-.:[]") || network_rule_parse(text, &rule, &error) < 0)
        return with_note(remedy, "no rule can name that host and port");
    if (policy->plan.network.mode == NETWORK_NONE)
        with_note(remedy, "this also takes mode = allow");
    else if (policy->plan.network.mode == NETWORK_HOST || network_lets(&policy->plan, &rule.at))
        return with_note(remedy, NOW_ALLOWED);
    else if (*address)
        with_note(remedy, "the name is allowed, but leads to this private address");
    else if (rule.at.is_address ? !address_is_public(&rule.at.address) : endpoint_is_localhost(&rule.at))
        with_note(remedy, "this is the host itself, or a private address");
    return with_line(remedy, "network", "allow", text);
}

json_object *remedy_for(json_object *record, const struct current_policy *policy)
{
    static const struct {
        const char *event;
        json_object *(*remedy)(json_object *record, const struct current_policy *policy);
    } kinds[] = {
        {"syscall_refused", for_syscall}, {"exec_refused", for_exec},
        {"command", for_command},         {"limit", for_limit},
        {"login_refused", for_login},     {"unlock_refused", for_unlock},
        {"network", for_network},         {"dropped", for_dropped},
    };

    FOR_EACH (kind, kinds)
        if (equal(kind->event, member_text(record, "event")))
            return kind->remedy(record, policy);
    return NULL;
}
