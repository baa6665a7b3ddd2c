/* agentctl check. */
#include "ctl/check.h"

#include "base/cleanup.h"
#include "base/commands.h"
#include "base/words.h"
#include "ctl/agents.h"
#include "ctl/cli.h"
#include "ctl/commands.h"
#include "policy/network.h"
#include "sandbox/environment.h"
#include "sandbox/landlock.h"
#include "sandbox/sources.h"

#include <fcntl.h>
#include <fts.h>
#include <glob.h>

#define ENTRIES_SEARCHED 200000
#define STAND_IN_NAME "agent"

static int load_account(const char *name, struct account *out, struct error *error)
{
    const int r = account_load(name, out, error);
    if (r != -ESRCH)
        return r;
    *out = (struct account){text_copy(name), text_copy(""), text_format("/home/%s", name), 65534, 65534};
    return 0;
}

static void warn_of_sockets(const struct step *step, struct strings *warnings)
{
    FTS *tree =
        must(fts_open((char *[]){step->source, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL));
    const FTSENT *entry;
    size_t count = 0;

    while ((entry = fts_read(tree)) && ++count < ENTRIES_SEARCHED &&
           !(entry->fts_info == FTS_DEFAULT && S_ISSOCK(entry->fts_statp->st_mode)))
        continue;
    if (entry && count < ENTRIES_SEARCHED)
        strings_addf(warnings, "%s: %s is a socket, which the agent can connect to even if it is read-only",
                     step->origin, entry->fts_path);
    else if (entry)
        strings_addf(warnings, "%s: only the first %d entries of %s were searched for sockets", step->origin,
                     ENTRIES_SEARCHED, step->source);
    fts_close(tree);
}

/* agentctl add makes it, so its absence is a fault only once the policy is in force. */
static int report_missing_workspace(struct checked_policy *checked, const struct step *step, bool is_draft,
                                    struct error *error)
{
    const char *name = checked->account.name;
    const int in_force = is_draft ? 0 : agent_listed(name, error);
    if (in_force < 0)
        return in_force;

    const int r = fail(error, ENOENT, "%s: %s doesn't exist; agentctl add %s makes it", step->origin,
                       step->source, name);
    if (in_force)
        return r;
    strings_add(&checked->warnings, error->text);
    return 0;
}

static int check_sources(struct checked_policy *checked, bool is_draft, struct error *error)
{
    CLEANUP(source_checker_free) struct source_checker checker = {&checked->account};
    CLEANUP(layout_free) struct layout layout;

    layout_plan(&checked->plan, &checked->account, NULL, &layout);
    FOR_EACH_IN (step, layout.steps, layout.count) {
        if (step->kind != STEP_BIND)
            continue;
        AUTO_CLOSE int source = source_open(&checker, step, error);
        const bool is_workspace = equal(step->target, WORKSPACE);
        const int r = source == -ENOENT && is_workspace
                          ? report_missing_workspace(checked, step, is_draft, error)
                          : source;
        if (r < 0)
            return r;
        if (step->origin && !is_workspace)
            warn_of_sockets(step, &checked->warnings);
    }
    return 0;
}

/* Only the system's directories are the same inside, so a program elsewhere can't be looked for from here. */
static bool is_missing(const char *program)
{
    struct stat status;
    AUTO_FREE char *path = command_locate(AT_FDCWD, program, &status);
    return !path && (program[0] != '/' || path_within(program, "/usr") || path_within(program, "/bin"));
}

static int check_programs(struct checked_policy *checked, struct error *error)
{
    const struct plan *plan = &checked->plan;

    if (!plan_limits_exec(plan) && is_missing(plan->shell.program))
        return fail(error, ENOENT, "%s: the shell %s isn't installed",
                    plan_origin(plan, "shell", "program", NULL), plan->shell.program);
    FOR_EACH_IN (text, plan->shell.commands.items, plan->shell.commands.count) {
        CLEANUP(strings_free) struct strings rule = {0};
        if (!equal(*text, "*") && words_split(*text, &rule, error) == 0 && is_missing(rule.items[0]))
            strings_addf(&checked->warnings, "%s: %s isn't installed in " SYSTEM_PATH,
                         plan_origin(plan, "shell", "commands", *text), rule.items[0]);
    }

    if (plan->scratch.type != SCRATCH_LUKS || plan->scratch.key != KEY_COMMAND)
        return 0;
    CLEANUP(strings_free) struct strings words = {0};
    AUTO_CLOSE int program =
        words_split(plan->scratch.command, &words, error) ?: open_trusted(words.items[0], ROOT_WRITES, error);
    return program < 0
               ? fail(error, -program, "%s: %s", plan_origin(plan, "scratch", "command", NULL), error->text)
               : 0;
}

static int check_landlock(struct checked_policy *checked, struct error *error)
{
    const struct plan *plan = &checked->plan;
    const char *origin = plan_origin(plan, "filesystem", "landlock", NULL);

    if (plan->filesystem.landlock == LANDLOCK_OFF || landlock_abi() >= LANDLOCK_ABI_NEEDED)
        return 0;
    if (plan->filesystem.landlock == LANDLOCK_REQUIRED)
        return fail(error, ENOTSUP, "%s: landlock = required, but this kernel lacks Landlock ABI %d", origin,
                    LANDLOCK_ABI_NEEDED);
    strings_addf(&checked->warnings, "%s: this kernel lacks Landlock ABI %d, so the sandbox goes without",
                 origin, LANDLOCK_ABI_NEEDED);
    return 0;
}

static int check_ports(const struct plan *plan, struct error *error)
{
    uint16_t ports[EXPOSED_PORTS_MAX];

    const int r =
        plan->network.mode == NETWORK_ALLOW ? network_exposed_ports(&plan->network.allow, ports, error) : 0;
    return r < 0 ? fail(error, -r, "%s: %s", plan_origin(plan, "network", "allow", NULL), error->text) : 0;
}

/* Each is harmless to the parser, and most likely not what the writer meant. */
static void warn_of_idle_keys(struct checked_policy *checked)
{
    const struct plan *plan = &checked->plan;
    const struct {
        bool idle;
        const char *section, *key, *needs;
    } keys[] = {
        {plan->network.mode != NETWORK_ALLOW, "network", "allow", "mode = allow"},
        {plan->network.mode != NETWORK_ALLOW, "network", "upstream", "mode = allow"},
        {plan->scratch.type != SCRATCH_DIRECTORY, "scratch", "path", "type = directory"},
        {plan->scratch.key != KEY_COMMAND, "scratch", "command", "key = command"},
    };

    FOR_EACH (key, keys) {
        const char *origin = plan_origin(plan, key->section, key->key, NULL);
        if (key->idle && origin)
            strings_addf(&checked->warnings, "%s: %s has no effect without %s", origin, key->key, key->needs);
    }
}

int policy_check(const char *name, const char *file, struct checked_policy *out, struct error *error)
{
    static char environment[GRANT_ENVIRONMENT_MAX];
    CLEANUP(bytes_free) struct bytes profile = {0};
    AUTO_FREE struct filter *filter = must(malloc(sizeof(*filter)));
    int r;

    *out = (struct checked_policy){0};
    if ((r = load_account(name, &out->account, error)) < 0 ||
        (r = policy_load_file(name, file, &out->plan, error)) < 0 ||
        (r = profile_read(&out->plan, &profile, error)) < 0 ||
        (r = filter_compile(&out->plan, &profile, filter, error)) < 0)
        return r;
    out->filter = TAKE_POINTER(filter);

    warn_of_idle_keys(out);
    if (plan_limits_commands(&out->plan) &&
        starts_with(plan_origin(&out->plan, "shell", "mcp", NULL), DEFAULT_POLICY))
        strings_addf(
            &out->warnings,
            "%s: commands doesn't stop agentsh --mcp from writing files; say [shell] mcp = no, or yes", name);
    if ((r = check_sources(out, file != NULL, error)) < 0 || (r = check_programs(out, error)) < 0 ||
        (r = check_landlock(out, error)) < 0 || (r = check_ports(&out->plan, error)) < 0)
        return r;
    r = environment_pack(&out->plan, &out->account, environment, error);
    explicit_bzero(environment, sizeof(environment));
    return r < 0 ? r : 0;
}

void checked_policy_free(struct checked_policy *checked)
{
    account_free(&checked->account);
    plan_free(&checked->plan);
    free(checked->filter);
    strings_free(&checked->warnings);
}

static bool report(const char *label, const char *name, const char *file)
{
    CLEANUP(checked_policy_free) struct checked_policy checked;
    struct error error;
    const int r = policy_check(name, file, &checked, &error);

    FOR_EACH_IN (warning, checked.warnings.items, checked.warnings.count) {
        struct error printable; /* an agent may have named the socket */
        error_set(&printable, 0, "%s", *warning);
        complain("warning: %s", printable.text);
    }
    if (r < 0)
        complain("%s", error.text);
    else
        printf("%s: ok\n", label);
    return r == 0;
}

/* NAME of .../NAME.conf, where that can name an account. */
static char *name_of_file(const char *file)
{
    char *name = text_copy(basename(file));
    char *suffix = strrchr(name, '.');
    if (suffix)
        *suffix = '\0';
    if (account_name_valid(name) && !equal(name, "root"))
        return name;
    free(name);
    return text_copy(STAND_IN_NAME);
}

static int check_all(void)
{
    CLEANUP(strings_free) struct strings names = {0};
    CLEANUP(globfree) glob_t files = {0};
    struct error error;

    const int r = agent_names(&names, &error);
    if (r < 0)
        return exit_status(r, &error);
    if (glob(ACCOUNTS_DIR "/*.conf", 0, NULL, &files) == 0)
        FOR_EACH_IN (file, files.gl_pathv, files.gl_pathc) {
            AUTO_FREE char *name = name_of_file(*file);
            if (!strings_contain(&names, name))
                strings_add(&names, name);
        }

    bool sound = names.count || report(SITE_POLICY, STAND_IN_NAME, "/dev/null");
    FOR_EACH_IN (name, names.items, names.count)
        sound &= report(*name, *name, NULL);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}

int require_policy_subject(const char *name, struct error *error)
{
    CLEANUP(account_free) struct account account = {0};
    AUTO_FREE char *file = text_format(ACCOUNTS_DIR "/%s.conf", name);

    int r = require_root(error);
    if (r == 0 && (r = account_load(name, &account, error)) == -ESRCH && access(file, F_OK) == 0)
        return 0;
    return r;
}

int command_check(int argc, char **argv)
{
    const char *subject = NULL;
    struct error error;

    if (!parse_arguments(argc, argv, NULL, (struct cli_operand[]){{"NAME|FILE", &subject, true}, {NULL}}))
        return EXIT_USAGE;

    const bool is_file =
        subject && (strchr(subject, '/') || (strchr(subject, '.') && access(subject, F_OK) == 0));
    const int r = is_file ? 0 : subject ? require_policy_subject(subject, &error) : require_root(&error);
    if (r < 0)
        return exit_status(r, &error);
    if (!subject)
        return check_all();

    AUTO_FREE char *name = is_file ? name_of_file(subject) : text_copy(subject);
    return report(subject, name, is_file ? subject : NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
