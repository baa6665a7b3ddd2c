/*
 * The table of policy keys. A new key takes a field in struct policy, a row here, its default in
 * config/defaults.conf, and a paragraph in agentsh.conf(5).
 */
#include "lib/policy/keys.h"

#include "lib/base/cleanup.h"
#include "lib/policy/apis.h"
#include "lib/policy/budgets.h"
#include "lib/policy/checks.h"
#include "lib/policy/danger_names.h"
#include "lib/policy/key_sources.h"
#include "lib/policy/mutations.h"
#include "lib/policy/network.h"
#include "lib/policy/prices.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"
#include "lib/policy/services.h"
#include "lib/policy/values.h"

#define MIB (UINT64_C(1) << 20)
#define CLIENT_KEY_HOLD 600
#define DEFAULT_VOLUMES 16

#define FIELD(member) offsetof(struct policy, member), sizeof((struct policy){0}.member)
/* Begins the row of a key whose field is policy->SECTION.NAME. */
#define KEY(section, name, type) #section, #name, (type), FIELD(section.name) // NOLINT
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define GRANT(name, kind) "filesystem", #name, TYPE_GRANT, .grant = (kind), .expands_account = true
#define NEEDS(member, choice, text) .needs = {offsetof(struct policy, member), (choice), (text)}
#define FOR_GATEWAY .is_live = true, NEEDS(network.mode, NETWORK_ALLOW, "mode = allow")
#define SERVICE(name, type)                                                                                  \
    "service", #name, (type), offsetof(struct service, name), sizeof((struct service){0}.name),              \
        .of_service = true
#define MAY_BE_UNSET .optional = true, .may_be_emptied = true

static void derive_hold(struct policy *policy)
{
    policy->scratch.hold = policy->scratch.key == KEY_CLIENT ? CLIENT_KEY_HOLD : 0;
}

/* Its file tools would reach the host's files round a list of commands. */
static void derive_mcp(struct policy *policy)
{
    bool lends_files = policy->scratch.type == SCRATCH_DIRECTORY;

    FOR_EACH_IN (grant, policy->filesystem.grants, policy->filesystem.grant_count)
        lends_files |= grant->kind != GRANT_TMPFS;
    policy->shell.mcp = !policy_limits_commands(policy) || !lends_files;
}

static void derive_volumes(struct policy *policy)
{
    const struct setting *sessions = policy_setting(policy, "limits", "sessions", NULL);
    policy->limits.volumes = sessions->is_default ? DEFAULT_VOLUMES : policy->limits.sessions;
}

const struct policy_key policy_keys[] = {
    {KEY(policy, use, TYPE_NAMES), .check = check_preset_name, .is_live = true},
    {KEY(policy, accept, TYPE_NAMES), .check = check_danger_name, .is_live = true},

    {GRANT(read, GRANT_READ)},
    {GRANT(write, GRANT_WRITE)},
    {GRANT(tmpfs, GRANT_TMPFS)},
    {KEY(filesystem, etc, TYPE_NAMES), .check = check_etc_pattern},
    {KEY(filesystem, program, TYPE_NAMES), .check = check_program_name},
    {KEY(filesystem, device, TYPE_NAMES), .check = check_device_pattern},
    {KEY(filesystem, root, TYPE_TEXT), .expands_account = true, .check = check_root, MAY_BE_UNSET},
    {KEY(filesystem, landlock, TYPE_CHOICE), CHOICES("auto", "required", "off"), .yes = "required",
     .no = "off"},

    {KEY(scratch, type, TYPE_CHOICE), CHOICES("luks", "ephemeral", "tmpfs", "directory")},
    {KEY(scratch, size, TYPE_SIZE), .minimum = MIB},
    {KEY(scratch, key, TYPE_CHOICE), CHOICES("file", "command", "client")},
    {KEY(scratch, backend, TYPE_CHOICE), CHOICES("auto", "dm-crypt", "fuse")},
    {KEY(scratch, hold, TYPE_DURATION), .derive = derive_hold},
    {KEY(scratch, reclaim, TYPE_CHOICE), CHOICES("auto", "yes", "no"), .yes = "yes", .no = "no"},
    {KEY(scratch, command, TYPE_TEXT), .expands_account = true, .check = check_key_command, .optional = true,
     NEEDS(scratch.key, KEY_COMMAND, "key = command")},
    {KEY(scratch, path, TYPE_TEXT), .expands_account = true, .check = normalize_path, .optional = true,
     NEEDS(scratch.type, SCRATCH_DIRECTORY, "type = directory")},

    {KEY(network, mode, TYPE_CHOICE), CHOICES("none", "allow", "host")},
    {KEY(network, allow, TYPE_NAMES), .check = check_network_rule, FOR_GATEWAY},
    {KEY(network, deny, TYPE_NAMES), .check = check_denial, FOR_GATEWAY},
    {KEY(network, ask, TYPE_NAMES), .check = check_ask_rule, FOR_GATEWAY},
    {KEY(network, ask_except, TYPE_NAMES), .check = check_denial, .is_live = true},
    {KEY(network, ask_timeout, TYPE_DURATION), .minimum = 1, .maximum = 3600, .is_live = true},
    {"network", "private", TYPE_NAMES, FIELD(network.private_ranges), .check = check_address_range,
     FOR_GATEWAY},
    {KEY(network, upstream, TYPE_TEXT), .check = check_upstream, MAY_BE_UNSET, FOR_GATEWAY},
    {KEY(network, upstream_credentials, TYPE_TEXT), .expands_account = true, .check = check_key_path,
     MAY_BE_UNSET, FOR_GATEWAY},

    {SERVICE(url, TYPE_NAMES), .check = check_service_url, FOR_GATEWAY},
    {SERVICE(header, TYPE_TEXT), .check = check_key_header, MAY_BE_UNSET, .is_live = true},
    {SERVICE(basic, TYPE_TEXT), .check = check_basic_user, MAY_BE_UNSET, .is_live = true},
    {SERVICE(key, TYPE_TEXT), .expands_account = true, .check = check_key_path, MAY_BE_UNSET,
     .is_live = true},
    {SERVICE(command, TYPE_TEXT), .expands_account = true, .check = check_key_command, MAY_BE_UNSET,
     .is_live = true},
    {SERVICE(user, TYPE_TEXT), .check = check_command_user, MAY_BE_UNSET, .is_live = true},
    {SERVICE(lifetime, TYPE_DURATION), .minimum = 1, .maximum = LIFETIME_MAX, MAY_BE_UNSET, .is_live = true},
    {SERVICE(oauth, TYPE_TEXT), .check = check_oauth_url, MAY_BE_UNSET, .is_live = true},
    {SERVICE(oauth_client, TYPE_TEXT), .check = check_oauth_client, MAY_BE_UNSET, .is_live = true},
    {SERVICE(sigv4, TYPE_TEXT), .check = check_signing_scope, MAY_BE_UNSET, .is_live = true},
    {SERVICE(env, TYPE_NAMES), .check = check_stand_in_name},
    {SERVICE(allow, TYPE_PHRASES), .check = check_request_rule, .default_value = EVERY_REQUEST,
     .everything = EVERY_REQUEST, .is_live = true},
    {SERVICE(deny, TYPE_PHRASES), .check = check_request_rule, .is_live = true},
    {SERVICE(api, TYPE_CHOICE), CHOICES("auto", "none", "anthropic", "openai", "gemini", "graphql"),
     MAY_BE_UNSET, .is_live = true},
    {SERVICE(hosted, TYPE_NAMES), .check = check_hosted, .is_live = true},
    {SERVICE(price, TYPE_LIST), .check = check_price, .is_live = true},
    {SERVICE(push, TYPE_LIST), .check = check_push, .is_live = true},
    {SERVICE(push_option, TYPE_NAMES), .check = check_push_option, .is_live = true},
    {SERVICE(mutation, TYPE_PHRASES), .check = check_mutation, .is_live = true},

    {KEY(syscalls, profile, TYPE_TEXT), .expands_account = true, .check = check_profile},
    {KEY(syscalls, deny, TYPE_NAMES), .check = check_refused_syscall},
    {KEY(syscalls, kill, TYPE_NAMES), .check = check_refused_syscall},
    {KEY(syscalls, allow, TYPE_NAMES), .check = check_syscall},
    {KEY(syscalls, subprocesses, TYPE_BOOL)},
    {KEY(syscalls, nested, TYPE_BOOL)},
    {KEY(syscalls, containers, TYPE_BOOL)},

    {KEY(shell, program, TYPE_TEXT), .check = normalize_path},
    {KEY(shell, commands, TYPE_LIST), .expands_account = true, .check = check_command, .everything = "*"},
    {KEY(shell, mcp, TYPE_BOOL), .derive = derive_mcp},

    {KEY(environment, pass, TYPE_NAMES), .check = check_variable_pattern},
    {KEY(environment, set, TYPE_LIST), .check = check_assignment},
    {KEY(environment, secret, TYPE_LIST), .expands_account = true, .check = check_secret},
    {KEY(environment, path, TYPE_PHRASES), .expands_account = true, .check = check_path_directory},

    {KEY(limits, memory, TYPE_SIZE), .minimum = 16 * MIB, .may_be_unlimited = true},
    {KEY(limits, processes, TYPE_COUNT), .minimum = 4, .maximum = 4194304, .may_be_unlimited = true},
    {"limits", "cpu", TYPE_PERCENT, FIELD(limits.cpu_percent), .minimum = 1, .maximum = 1000000,
     .may_be_unlimited = true},
    {KEY(limits, time, TYPE_DURATION), .minimum = 1, .may_be_unlimited = true},
    {KEY(limits, sessions, TYPE_COUNT), .minimum = 1, .may_be_unlimited = true},
    {KEY(limits, volumes, TYPE_COUNT), .minimum = 1, .may_be_unlimited = true, .derive = derive_volumes},
    {KEY(limits, tmp, TYPE_SIZE), .minimum = MIB},
    {KEY(limits, spend, TYPE_TEXT), .check = check_spend, MAY_BE_UNSET, FOR_GATEWAY},
    {KEY(limits, tokens, TYPE_TEXT), .check = check_tokens, MAY_BE_UNSET, FOR_GATEWAY},

    {KEY(session, linger, TYPE_DURATION)},
    {KEY(session, ready, TYPE_DURATION)},
    {KEY(session, directory, TYPE_TEXT), .expands_account = true, .check = check_directory},

    {KEY(audit, programs, TYPE_BOOL)},
};
const size_t policy_key_count = ARRAY_SIZE(policy_keys);
