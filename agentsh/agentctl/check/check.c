#include "agentctl/check/check.h"

#include "agentctl/accounts/agents.h"
#include "agentctl/check/check_containers.h"
#include "agentctl/check/check_grants.h"
#include "agentctl/check/check_login_calls.h"
#include "agentctl/check/check_nesting.h"
#include "agentctl/check/check_node.h"
#include "agentctl/check/check_services.h"
#include "agentctl/check/check_targets.h"
#include "agentctl/check/older_calls.h"
#include "lib/base/cleanup.h"
#include "lib/base/commands.h"
#include "lib/base/process.h"
#include "lib/base/words.h"
#include "lib/cli/cli.h"
#include "lib/plan/blueprint/landlock_choice.h"
#include "lib/plan/blueprint/load.h"
#include "lib/plan/blueprint/programs.h"
#include "lib/plan/dangers/policy_dangers.h"
#include "lib/plan/dangers/searcher.h"
#include "lib/plan/dangers/unread_policies.h"
#include "lib/plan/verify/verify.h"
#include "lib/policy/keys.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

static int load_account(const char *name, struct checked_policy *checked, struct error *error)
{
    const int r = account_load(name, &checked->account, error);
    checked->account_exists = r == 0;
    if (r != -ESRCH)
        return r;
    checked->account =
        (struct account){text_copy(name), text_copy(""), text_format("/home/%s", name), 65534, 65534};
    return 0;
}

/* agentctl add makes it, so its absence is a fault only once the policy is in force. */
static int report_missing_workspace(struct checked_policy *checked, bool is_draft, struct error *error)
{
    const char *name = checked->account.name, *path = checked->blueprint.policy.scratch.path;
    const char *origin = policy_origin(&checked->blueprint.policy, "scratch", "path", NULL);
    const int in_force = is_draft ? 0 : agent_listed(name, error);
    if (in_force < 0)
        return in_force;

    AUTO_FREE char *cure = text_format("agentctl add %s makes it", name);
    if (in_force)
        return fail(error, ENOENT, "%s: %s doesn't exist; %s", origin, path, cure);
    findings_add(&checked->findings, CONCERN_WARNING, cure, "%s: %s doesn't exist", origin, path);
    return 0;
}

/* What the planner does at a login, with the plan thrown away. */
/* Each message of the search begins with its grant's FILE:LINE and a blank. */
static bool has_its_like(const struct dangers *dangers, const struct danger *danger)
{
    FOR_EACH_IN (other, dangers->items, dangers->count)
        if (other->kind == danger->kind &&
            strncmp(other->message, danger->message, strcspn(danger->message, " ") + 1) == 0)
            return true;
    return false;
}

/* Then searches as a login would, to tell which of the dangers keep the agent out. */
static int search_both_ways(struct sealed_plan *plan, struct checked_policy *checked, struct error *error)
{
    struct search_order order = {&checked->account, checked->account_exists};
    struct dangers *dangers = &checked->dangers;
    CLEANUP(dangers_free) struct dangers at_login = {dangers->accepted};
    const size_t first = dangers->count;

    int r = search_grants(plan, &order, dangers, error);
    if (r < 0 || dangers->count == first || helper_account_is_absent())
        return r;

    r = search_grants(plan, &order, &at_login, error);
    if (r < 0)
        return r;
    for (size_t i = first; i < dangers->count; i++)
        dangers->items[i].logins_miss_it = !has_its_like(&at_login, &dangers->items[i]);
    return 0;
}

static int seal_and_verify(struct checked_policy *checked, bool is_draft, struct error *error)
{
    static struct verification verification;
    struct sealed_plan *plan = NULL;

    AUTO_CLOSE int fd = sealed_begin(&plan, error);
    if (fd < 0)
        return fd;

    verification = (struct verification){.workspace_may_be_missing = true};
    int r = blueprint_seal(&checked->blueprint, &checked->account, plan, error);
    if (r == 0)
        r = plan_verify(plan, &checked->account, &verification, error);
    explicit_bzero(verification.environment, sizeof(verification.environment));
    if (r == 0)
        r = search_both_ways(plan, checked, error);
    munmap(plan, SEALED_SIZE_MAX);
    return r == 0 && verification.workspace_is_missing ? report_missing_workspace(checked, is_draft, error)
                                                       : r;
}

/* Only the system's directories are the same inside, so a program elsewhere can't be looked for from here. */
static bool is_missing(const struct policy *policy, const char *program)
{
    AUTO_CLOSE int root = open(policy->filesystem.root ?: "/", O_PATH | O_CLOEXEC);
    struct stat status;
    AUTO_FREE char *path = command_locate(root, program, &status);
    return !path && (program[0] != '/' || path_within(program, "/usr") || path_within(program, "/bin"));
}

static int check_programs(struct checked_policy *checked, struct error *error)
{
    const struct policy *policy = &checked->blueprint.policy;

    if (!policy_limits_exec(policy) && is_missing(policy, policy->shell.program))
        return fail(error, ENOENT, "%s: the shell %s isn't installed",
                    policy_origin(policy, "shell", "program", NULL), policy->shell.program);
    FOR_EACH_IN (text, policy->shell.commands.items, policy->shell.commands.count) {
        CLEANUP(strings_free) struct strings rule = {0};
        if (!equal(*text, "*") && words_split(*text, &rule, error) == 0 && is_missing(policy, rule.items[0]))
            findings_add(&checked->findings, CONCERN_WARNING, "install it, or mend the name",
                         "%s: %s isn't installed in " SYSTEM_PATH,
                         policy_origin(policy, "shell", "commands", *text), rule.items[0]);
    }
    FOR_EACH_IN (name, policy->filesystem.program.items, policy->filesystem.program.count) {
        AUTO_FREE char *in_opt = policy->filesystem.root ? NULL : program_find_in_opt(*name);
        struct error distrust;
        if (in_opt || !is_missing(policy, *name))
            continue;
        if (!policy->filesystem.root && program_check_opt(*name, &distrust) < 0)
            findings_add(&checked->findings, CONCERN_WARNING, "or install it in /usr/local",
                         "%s: %s is passed over: %s", policy_origin(policy, "filesystem", "program", *name),
                         *name, distrust.text);
        else
            findings_add(
                &checked->findings, CONCERN_WARNING,
                "install it in /usr/local or /opt/NAME, owned by root, unless the agent has it in " WORKSPACE
                "/.local/bin",
                "%s: %s isn't installed outside the workspace",
                policy_origin(policy, "filesystem", "program", *name), *name);
    }
    return 0;
}

static int check_command_for_key(struct checked_policy *checked, struct error *error)
{
    const struct policy *policy = &checked->blueprint.policy;
    CLEANUP(strings_free) struct strings words = {0};

    if (policy->scratch.type != SCRATCH_LUKS || policy->scratch.key != KEY_COMMAND)
        return 0;

    const int r = words_split(policy->scratch.command, &words, error);
    AUTO_CLOSE int program = r < 0 ? r : open_trusted(words.items[0], ROOT_WRITES, error);
    if (program < 0)
        return fail(error, -program, "%s: %s", policy_origin(policy, "scratch", "command", NULL),
                    error->text);
    return 0;
}

static void warn_of_landlock(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;

    if (policy->filesystem.landlock == LANDLOCK_AUTO && landlock_abi() < LANDLOCK_ABI_NEEDED)
        findings_add(&checked->findings, CONCERN_WARNING,
                     "use Linux 5.19 or later with landlock in lsm=, or set landlock = off",
                     "%s: this kernel lacks Landlock ABI %d, so the sandbox goes without",
                     policy_origin(policy, "filesystem", "landlock", NULL), LANDLOCK_ABI_NEEDED);
}

/* Each is harmless to the parser, and most likely not what the writer meant. */
static void warn_of_idle_keys(struct checked_policy *checked)
{
    FOR_EACH_IN (key, policy_keys, policy_key_count) {
        const struct setting *setting =
            policy_setting(&checked->blueprint.policy, key->section, key->name, NULL);
        if (setting && !setting->is_default && key_is_idle(key, &checked->blueprint.policy))
            findings_add(&checked->findings, CONCERN_WARNING, "add that, or take the line out",
                         "%s: %s has no effect without %s", setting->origin, key->name, key->needs.text);
    }
}

static void warn_of_devices(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;

    FOR_EACH_IN (pattern, policy->filesystem.device.items, policy->filesystem.device.count) {
        CLEANUP(globfree) glob_t found = {0};
        if (glob(*pattern, 0, NULL, &found) != 0)
            findings_add(&checked->findings, CONCERN_WARNING, "load its driver, or take the line out",
                         "%s: no device fits %s", policy_origin(policy, "filesystem", "device", *pattern),
                         *pattern);
    }
}

static void warn_of_mcp(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;

    if (policy_limits_commands(policy) && policy->shell.mcp && !policy_setting(policy, "shell", "mcp", NULL))
        findings_add(&checked->findings, CONCERN_WARNING, "say [shell] mcp = no, or yes",
                     "%s: commands doesn't stop agentsh --mcp from writing files", checked->account.name);
}

static void warn_of_withheld_settings(struct checked_policy *checked)
{
    const struct strings *withheld = &checked->blueprint.layout.withheld;

    FOR_EACH_IN (message, withheld->items, withheld->count)
        findings_add(&checked->findings, CONCERN_WARNING,
                     "grant a file for the agent in its place, or lend it as it is with [filesystem] etc",
                     "%s", *message);
}

static int compile_filter(struct checked_policy *checked, struct error *error)
{
    AUTO_FREE struct filter *filter = must(malloc(sizeof(*filter)));

    const int r = filter_compile(&checked->blueprint.policy, &checked->blueprint.profile, filter, error);
    if (r < 0)
        return r;
    checked->filter = TAKE_POINTER(filter);
    return 0;
}

static void add_dangers_to_findings(struct checked_policy *checked)
{
    FOR_EACH_IN (danger, checked->dangers.items, checked->dangers.count) {
        if (danger->kind == MERE_WARNING) {
            findings_add(&checked->findings, CONCERN_WARNING, danger->cure, "%s", danger->message);
        } else if (danger_is_refused(&checked->dangers, danger->kind)) {
            AUTO_FREE char *advice = danger_advice(danger);
            findings_add(&checked->findings, CONCERN_DANGER, advice, "%s%s", danger->message,
                         danger->logins_miss_it ? " (logins still get in, as their search is shorter)" : "");
        }
    }
}

/* A draft is a policy that isn't in force. */
static int check_blueprint(struct checked_policy *out, bool is_draft, struct error *error)
{
    static int (*const checks[])(struct checked_policy *, struct error *) = {
        check_targets, check_programs, check_node, check_command_for_key, check_login_calls};

    int r = compile_filter(out, error);
    if (r < 0)
        return r;

    if (!is_draft)
        find_unread_policies(out->account.name, &out->dangers);
    find_policy_dangers(&out->account, &out->blueprint, out->filter, &out->dangers);
    check_nesting(out);
    check_containers(out);
    warn_of_absent_calls(out);
    warn_of_idle_keys(out);
    warn_of_devices(out);
    warn_of_mcp(out);
    warn_of_landlock(out);
    warn_of_withheld_settings(out);

    r = seal_and_verify(out, is_draft, error);
    add_dangers_to_findings(out);
    if (r < 0)
        return r;
    check_grants(out);
    check_services(out);

    for (size_t i = 0; i < ARRAY_SIZE(checks) && r == 0; i++)
        r = checks[i](out, error);
    return r;
}

int policy_check(const char *name, const char *file, struct checked_policy *out, struct error *error)
{
    *out = (struct checked_policy){.dangers.thorough = true};
    int r = load_account(name, out, error);
    if (r < 0)
        return r;

    r = blueprint_read(&out->account, file, &out->blueprint, error);
    return r < 0 ? r : check_blueprint(out, file != NULL, error);
}

int refuse_dangers_of(const char *name, const struct policy_text *own, struct error *error)
{
    CLEANUP(checked_policy_free) struct checked_policy checked = {.dangers.thorough = true};
    struct error other_fault; /* it refuses each login, and may be mended later */

    int r = load_account(name, &checked, error);
    if (r < 0)
        return r;

    r = policy_load_text(name, own, &checked.blueprint.policy, error);
    if (r < 0)
        return r;

    if (!own->size)
        find_unread_policies(name, &checked.dangers);
    if (blueprint_draw(&checked.account, &checked.blueprint, &other_fault) == 0)
        (void)check_blueprint(&checked, true, &other_fault);
    return dangers_refuse(&checked.dangers, error);
}

void checked_policy_free(struct checked_policy *checked)
{
    account_free(&checked->account);
    blueprint_free(&checked->blueprint);
    free(checked->filter);
    dangers_free(&checked->dangers);
    findings_free(&checked->findings);
}

int require_policy_subject(const char *name, struct error *error)
{
    CLEANUP(account_free) struct account account = {0};
    AUTO_FREE char *file = text_format(ACCOUNTS_DIR "/%s.conf", name);

    int r = require_root(error);
    if (r < 0)
        return r;

    r = account_load(name, &account, error);
    return r == -ESRCH && access(file, F_OK) == 0 ? 0 : r;
}
