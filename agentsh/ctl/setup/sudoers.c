/* agentctl sudoers. */
#include "base/cleanup.h"
#include "ctl/accounts/agents.h"
#include "ctl/common/cli.h"
#include "ctl/common/subcommands.h"

#include <grp.h>
#include <pwd.h>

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

    const int r = is_group ? equal(user + 1, AGENT_GROUP) : agent_listed(user, error);
    return r > 0 ? fail(error, EPERM, "an agent must have no sudo rights; name an ordinary account, not %s",
                        user)
                 : r;
}

static int print_rule(const char *user, const char *agent, struct error *error)
{
    int r = check_names(user, agent, error);
    if (r < 0)
        return r;

    r = require_agent(agent, error);
    if (r < 0)
        return r;

    AUTO_FREE char *invoker = sudoers_name(user);
    AUTO_FREE char *target = sudoers_name(agent);
    printf("# Lets %s run commands in %s's sandbox: sudo -u %s agentsh -c COMMAND\n", user, agent, agent);
    printf("Defaults>%s pam_session\n", target);
    printf("%s ALL = (%s) NOPASSWD: NOSETENV: " SHELL_PROGRAM "\n", invoker, target);
    return 0;
}

int command_sudoers(int argc, char **argv)
{
    const char *user = "", *agent = "";
    struct error error;

    if (!parse_arguments(argc, argv, NULL, (struct cli_operand[]){{"USER", &user}, {"AGENT", &agent}, {0}}))
        return EXIT_USAGE;
    return exit_status(print_rule(user, agent, &error), &error);
}
