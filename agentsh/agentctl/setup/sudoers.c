/* agentctl sudoers, and the rule of its --owner as add --for installs it. */
#include "agentctl/setup/sudoers.h"

#include "agentctl/accounts/agents.h"
#include "agentctl/common/subcommands.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/host/host_files.h"
#include "lib/host/host_tools.h"

#include <glob.h>
#include <grp.h>
#include <pwd.h>

#define RULES_DIR "/etc/sudoers.d"
#define UNCHECKED_RULE RULES_DIR "/.agentsh" /* sudo skips a name with a dot */

/* Unquoted, sudoers would take a name in capitals for an alias. */
static char *sudoers_name(const char *name)
{
    const bool plain = !name[strspn(name, "%abcdefghijklmnopqrstuvwxyz0123456789_-")];
    return text_format(plain ? "%s" : "\"%s\"", name);
}

static int check_names(const char *user, const char *agent, struct error *error)
{
    const bool is_group = user[0] == '%';

    if (!account_name_valid(user + is_group))
        return fail(error, EINVAL, "\"%s\" is neither an account's name nor %%GROUP", user);
    if (equal(user, "ALL") || equal(agent, "ALL"))
        return fail(error, EINVAL, "to sudo, ALL means everyone; name one account");
    if (is_group ? !getgrnam(user + 1) : !getpwnam(user))
        return fail(error, ESRCH, "there is no %s \"%s\"", is_group ? "group" : "account", user + is_group);

    const int is_agent = is_group ? equal(user + 1, AGENT_GROUP) : agent_listed(user, error);
    if (is_agent < 0)
        return is_agent;
    if (is_agent || equal(user, agent))
        return fail(error, EPERM, "an agent must have no sudo rights; name an ordinary account, not %s",
                    user);
    return 0;
}

/*
 * Each of these only reads, takes one account, and starts no pager. The name comes first, so a * can add only
 * options: a second name is an error.
 */
static char *reports_rule(const char *user, const char *invoker, const char *agent)
{
    static const char *const reports[] = {"status", "ps",  "watch", "summary",
                                          "usage",  "log", "why",   "explain"};
    CLEANUP(strings_free) struct strings commands = {0};

    FOR_EACH (report, reports)
        strings_addf(&commands, "    " CTL_PROGRAM " %s %s, " CTL_PROGRAM " %s %s *", *report, agent, *report,
                     agent);
    AUTO_FREE char *list = strings_join(&commands, ", \\\n");
    return text_format("# Lets %s see what %s does: sudo agentctl watch %s\n"
                       "Defaults!" CTL_PROGRAM " env_keep += NO_COLOR\n"
                       "%s ALL = (root) NOPASSWD: NOSETENV: \\\n%s\n",
                       user, agent, agent, invoker, list);
}

/*
 * agentctl holds her to [network] ask, and knows this rule by its form: see invoker_standing(). agentdraft's
 * line is there in full, since sudo-rs before 0.2.13 takes a * literally.
 */
static char *answers_rule(const char *user, const char *invoker, const char *agent)
{
    return text_format("# Lets %s decide what %s's [network] ask leaves open: sudo agentctl approve %s\n"
                       "%s ALL = (root) NOPASSWD: NOSETENV: \\\n"
                       "    " CTL_PROGRAM " approve %s, " CTL_PROGRAM " approve %s *, \\\n"
                       "    " CTL_PROGRAM " approve %s --json --draft -, \\\n"
                       "    " CTL_PROGRAM " allow %s *, " CTL_PROGRAM " revoke %s *\n",
                       user, agent, agent, invoker, agent, agent, agent, agent, agent);
}

static char *rule_text(const char *user, const char *agent, bool is_owner)
{
    AUTO_FREE char *invoker = sudoers_name(user);
    AUTO_FREE char *target = sudoers_name(agent);
    AUTO_FREE char *reports = is_owner ? reports_rule(user, invoker, agent) : text_copy("");
    AUTO_FREE char *answers = is_owner ? answers_rule(user, invoker, agent) : text_copy("");
    /* sudo-rs always opens a session, and takes this setting for an error. */
    AUTO_FREE char *session = sudo_is_rs() ? text_copy("") : text_format("Defaults>%s pam_session\n", target);

    return text_format("# Lets %s run commands in %s's sandbox: sudo -u %s agentsh -c COMMAND\n"
                       "%s%s ALL = (%s) NOPASSWD: NOSETENV: " SHELL_PROGRAM "\n%s%s",
                       user, agent, agent, session, invoker, target, reports, answers);
}

/* No account's name has a plus or a comma, so two rules never share a file. */
static char *rule_path(const char *user, const char *agent)
{
    char *const path = text_format(RULES_DIR "/agentsh-%s+%s", agent, user);

    for (char *dot = basename(path); (dot = strchr(dot, '.'));)
        *dot = ',';
    return path;
}

int sudo_rule_check(const char *user, const char *agent, struct error *error)
{
    if (!tool_installed("visudo") || access(RULES_DIR, F_OK) < 0)
        return fail(error, ENOENT, "--for needs visudo and " RULES_DIR "; install sudo");
    return check_names(user, agent, error);
}

static int check_and_install(const char *rule, const char *path, struct error *error)
{
    int r = replace_file(UNCHECKED_RULE, rule, 0440, error);
    if (r < 0)
        return r;

    r = RUN_TOOL(error, "visudo", "--check", "--strict", "--file", (UNCHECKED_RULE));
    if (r < 0)
        return r;
    return rename(UNCHECKED_RULE, path) < 0 ? fail_errno(error, "can't write %s", path) : 0;
}

int sudo_rule_install(const char *user, const char *agent, struct error *error)
{
    AUTO_FREE char *rule = rule_text(user, agent, true);
    AUTO_FREE char *path = rule_path(user, agent);

    const int r = check_and_install(rule, path, error);
    unlink(UNCHECKED_RULE);
    if (r < 0)
        return r;

    if (*user != '%' && RUN_TOOL(error, "sudo", "-l", "-U", user, "-u", agent, (SHELL_PROGRAM)) < 0)
        return fail(error, EPERM,
                    "sudo doesn't obey %s; see that /etc/sudoers has \"@includedir " RULES_DIR "\"", path);
    printf("%s may work as %s through sudo, by the rule in %s.\n", user, agent, path);
    printf("%s may also see what it does, as with: sudo agentctl watch %s\n", user, agent);
    return 0;
}

void sudo_rules_list_users(const char *agent, struct strings *out)
{
    AUTO_FREE char *pattern = rule_path("*", agent);
    CLEANUP(globfree) glob_t rules = {0};

    glob(pattern, 0, NULL, &rules);
    FOR_EACH_IN (path, rules.gl_pathv, rules.gl_pathc) {
        char *user = strrchr(*path, '+') + 1;
        for (char *comma = user; (comma = strchr(comma, ','));)
            *comma = '.';
        strings_add(out, user);
    }
}

int sudo_rules_remove(const char *agent, struct error *error)
{
    AUTO_FREE char *pattern = rule_path("*", agent);
    CLEANUP(globfree) glob_t rules = {0};

    glob(pattern, 0, NULL, &rules);
    FOR_EACH_IN (path, rules.gl_pathv, rules.gl_pathc) {
        if (unlink(*path) < 0)
            return fail_errno(error, "can't delete %s", *path);
        printf("Deleted the sudo rule %s.\n", *path);
    }
    return 0;
}

static int print_rule(const char *user, const char *agent, bool is_owner, struct error *error)
{
    int r = check_names(user, agent, error);
    if (r < 0)
        return r;

    r = require_agent(agent, error);
    if (r < 0)
        return r;

    AUTO_FREE char *rule = rule_text(user, agent, is_owner);
    fputs(rule, stdout);
    return 0;
}

int command_sudoers(int argc, char **argv)
{
    const char *user = "", *agent = "";
    bool is_owner = false;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--owner", &is_owner}, {0}},
                         (struct cli_operand[]){{"USER", &user}, {"AGENT", &agent}, {0}}))
        return EXIT_USAGE;
    return exit_status(print_rule(user, agent, is_owner, &error), &error);
}
