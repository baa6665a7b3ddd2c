#include "policy/keys.h"

#include "base/cleanup.h"
#include "policy/checks.h"
#include "policy/grants.h"
#include "policy/network.h"
#include "policy/values.h"

#include <inttypes.h>

#define MIB (UINT64_C(1) << 20)
#define KEY(section, name, type) #section, #name, (type), offsetof(struct plan, section.name) // NOLINT
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

const struct policy_key policy_keys[] = {
    {"filesystem", "read", TYPE_GRANT, .expands_account = true},
    {"filesystem", "write", TYPE_GRANT, .expands_account = true},
    {"filesystem", "tmpfs", TYPE_GRANT, .expands_account = true},
    {KEY(filesystem, etc, TYPE_NAMES), .check = check_etc_pattern},
    {KEY(filesystem, landlock, TYPE_CHOICE), CHOICES("auto", "required", "off")},

    {KEY(scratch, type, TYPE_CHOICE), CHOICES("luks", "ephemeral", "tmpfs", "directory")},
    {KEY(scratch, size, TYPE_SIZE), .minimum = MIB},
    {KEY(scratch, key, TYPE_CHOICE), CHOICES("file", "command", "client")},
    {KEY(scratch, backend, TYPE_CHOICE), CHOICES("auto", "dm-crypt", "fuse")},
    {KEY(scratch, hold, TYPE_DURATION)},
    {KEY(scratch, command, TYPE_TEXT), .expands_account = true, .check = check_key_command},
    {KEY(scratch, path, TYPE_TEXT), .expands_account = true, .check = normalize_path},

    {KEY(network, mode, TYPE_CHOICE), CHOICES("none", "allow", "host")},
    {KEY(network, allow, TYPE_NAMES), .check = check_network_rule},
    {KEY(network, upstream, TYPE_TEXT), .check = check_upstream},

    {KEY(syscalls, profile, TYPE_TEXT), .expands_account = true, .check = check_profile},
    {KEY(syscalls, deny, TYPE_NAMES), .check = check_refused_syscall},
    {KEY(syscalls, kill, TYPE_NAMES), .check = check_refused_syscall},
    {KEY(syscalls, allow, TYPE_NAMES), .check = check_syscall},
    {KEY(syscalls, subprocesses, TYPE_BOOL)},
    {KEY(syscalls, nested, TYPE_BOOL)},

    {KEY(shell, program, TYPE_TEXT), .check = normalize_path},
    {KEY(shell, commands, TYPE_LIST), .expands_account = true, .check = check_command},
    {KEY(shell, mcp, TYPE_BOOL)},

    {KEY(environment, pass, TYPE_NAMES), .check = check_variable_pattern},
    {KEY(environment, set, TYPE_LIST), .check = check_assignment},
    {KEY(environment, secret, TYPE_LIST), .expands_account = true, .check = check_secret},

    {KEY(limits, memory, TYPE_SIZE), .minimum = 16 * MIB, .may_be_unlimited = true},
    {KEY(limits, processes, TYPE_COUNT), .minimum = 4, .maximum = 4194304, .may_be_unlimited = true},
    {"limits", "cpu", TYPE_PERCENT, offsetof(struct plan, limits.cpu_percent), .minimum = 1,
     .maximum = 1000000, .may_be_unlimited = true},
    {KEY(limits, time, TYPE_DURATION), .minimum = 1, .may_be_unlimited = true},
    {KEY(limits, sessions, TYPE_COUNT), .minimum = 1, .may_be_unlimited = true},
    {KEY(limits, volumes, TYPE_COUNT), .minimum = 1, .may_be_unlimited = true},
    {KEY(limits, tmp, TYPE_SIZE), .minimum = MIB},

    {KEY(session, linger, TYPE_DURATION)},
};
const size_t policy_key_count = ARRAY_SIZE(policy_keys);

int section_find(const char *section, const char **out, struct error *error)
{
    struct suggestion suggestion = {section};
    FOR_EACH (key, policy_keys) {
        if (strcasecmp(key->section, section) == 0) {
            *out = key->section;
            return 0;
        }
        suggestion_offer(&suggestion, key->section);
    }
    if (suggestion.best)
        return fail(error, EINVAL, "unknown section [%s]; did you mean [%s]?", section, suggestion.best);
    return fail(error, EINVAL, "unknown section [%s]; agentsh.conf(5) lists the sections", section);
}

int key_find(const char *section, const char *name, const struct policy_key **out, struct error *error)
{
    CLEANUP(strings_free) struct strings known = {0};
    struct suggestion suggestion = {name};
    const char *home = NULL;

    FOR_EACH (key, policy_keys) {
        const bool here = strcasecmp(key->section, section) == 0;
        if (strcasecmp(key->name, name) == 0) {
            if (here) {
                *out = key;
                return 0;
            }
            home = key->section;
        } else if (here) {
            suggestion_offer(&suggestion, key->name);
            strings_add(&known, key->name);
        }
    }
    if (!*section)
        return fail(error, EINVAL, "\"%s\" comes before any section; put [%s] above it", name,
                    home ?: "SECTION");
    if (home)
        return fail(error, EINVAL, "unknown key \"%s\" in [%s]; it belongs in [%s]", name, section, home);
    if (suggestion.best)
        return fail(error, EINVAL, "unknown key \"%s\" in [%s]; did you mean \"%s\"?", name, section,
                    suggestion.best);
    AUTO_FREE char *names = strings_join(&known, ", ");
    return fail(error, EINVAL, "unknown key \"%s\" in [%s], which takes %s", name, section, names);
}

static int store_choice(const struct policy_key *key, const char *value, unsigned *field, struct error *error)
{
    CLEANUP(strings_free) struct strings known = {0};
    struct suggestion suggestion = {value};
    bool on = true;

    if (equal(key->name, "landlock") && parse_bool(value, &on, error) == 0)
        value = on ? "required" : "off";
    for (unsigned i = 0; key->choices[i]; i++) {
        if (strcasecmp(key->choices[i], value) == 0) {
            *field = i;
            return 0;
        }
        suggestion_offer(&suggestion, key->choices[i]);
        strings_add(&known, key->choices[i]);
    }
    if (suggestion.best)
        return fail(error, EINVAL, "unknown value \"%s\"; did you mean \"%s\"?", value, suggestion.best);
    AUTO_FREE char *names = strings_join(&known, ", ");
    return fail(error, EINVAL, "unknown value \"%s\"; use one of %s", value, names);
}

static int store_number(const struct policy_key *key, const char *value, uint64_t *field, struct error *error)
{
    static int (*const parsers[])(const char *, uint64_t *, struct error *) = {
        [TYPE_COUNT] = parse_count,
        [TYPE_SIZE] = parse_size,
        [TYPE_DURATION] = parse_duration,
        [TYPE_PERCENT] = parse_percent,
    };
    if (key->may_be_unlimited && strcasecmp(value, "unlimited") == 0) {
        *field = UNLIMITED;
        return 0;
    }

    const int r = parsers[key->type](value, field, error);
    if (r < 0)
        return r;
    if (*field < key->minimum) {
        AUTO_FREE char *least =
            key->type == TYPE_SIZE ? format_size(key->minimum) : text_format("%" PRIu64, key->minimum);
        return fail(error, ERANGE, "\"%s\" is below the minimum of %s%s", value, least,
                    key->may_be_unlimited ? "; for no limit, write unlimited" : "");
    }
    if (key->maximum && *field > key->maximum)
        return fail(error, ERANGE, "\"%s\" is above the maximum of %" PRIu64, value, key->maximum);
    return 0;
}

int key_store(const struct policy_key *key, const char *value, struct plan *plan, struct error *error)
{
    void *field = (char *)plan + key->offset;

    switch (key->type) {
    case TYPE_BOOL:
        return parse_bool(value, field, error);
    case TYPE_CHOICE:
        return store_choice(key, value, field, error);
    case TYPE_TEXT:
        *(const char **)field = value;
        return 0;
    case TYPE_LIST:
    case TYPE_NAMES:
        strings_add(field, value);
        return 0;
    case TYPE_GRANT:
        return grant_add(key->name, value, plan, error);
    default:
        return store_number(key, value, field, error);
    }
}
