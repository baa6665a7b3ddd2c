/* The commands that concern running keepers, and no policy. */
#include "agentctl/accounts/agents.h"
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/processes.h"
#include "agentctl/common/subcommands.h"
#include "lib/base/files.h"
#include "lib/base/paths.h"
#include "lib/cli/cli.h"

#include <fcntl.h>
#include <pwd.h>

/* Only this release's keepers can be asked, so the processes must tell. */
static int is_in_use(const char *account, struct error *error)
{
    CLEANUP(processes_free) struct processes processes = {0};
    const struct passwd *entry = getpwnam(account);

    if (!entry)
        return true;
    const int r = processes_of(entry->pw_uid, &processes, error);
    return r < 0 ? r : processes.count > 0;
}

static int retire_if_idle(const char *account, struct error *error)
{
    AUTO_JSON json_t *status = NULL;

    int r = sessions_status(account, &status, error);
    /* One at rest has the programs from before the upgrade, and leaves when it is told to reload. */
    if (r == 0 && !status) {
        CLEANUP(message_close_fds) struct message plans = {0};
        return sessions_reload(account, &plans, error);
    }
    if (r != -EPROTONOSUPPORT)
        return r;

    r = is_in_use(account, error);
    if (r < 0)
        return r;
    if (r == 0)
        return sessions_stop(account, error);

    printf("%s has sessions from before the upgrade. They go on, but its new logins are refused until they "
           "have ended, or until: agentctl stop %s\n",
           account, account);
    return 0;
}

int command_finish_upgrade(int argc, char **argv)
{
    CLEANUP(strings_free) struct strings accounts = {0};
    struct error error;

    if (!parse_arguments(argc, argv, NULL, (struct cli_operand[]){{0}}))
        return EXIT_USAGE;
    int status = exit_status(require_root(&error), &error);
    if (status != EXIT_SUCCESS)
        return status;

    sessions_add_accounts(&accounts);
    FOR_EACH_IN (account, accounts.items, accounts.count)
        if (retire_if_idle(*account, &error) < 0) {
            complain("%s", error.text);
            status = EXIT_FAILURE;
        }
    return status;
}

static int set_debug(const char *account, bool on, struct error *error)
{
    const int r = require_root_and_agent(account, error);
    if (r < 0)
        return r;

    AUTO_FREE char *mark = text_format(DEBUG_MARK_FILE, account);
    if (!on) {
        if (unlink(mark) < 0 && errno != ENOENT)
            return fail_errno(error, "%s", mark);
        printf("The changes of state of %s's sessions, sandboxes and volumes no longer go to syslog.\n",
               account);
        return 0;
    }

    AUTO_CLOSE int file =
        make_directory(RUN_DIR, 0700) < 0 ? -1 : open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "%s", mark);
    printf("Each change of state of %s's sessions, sandboxes and volumes now goes to syslog, until the next "
           "boot.\n",
           account);
    return 0;
}

int command_debug(int argc, char **argv)
{
    const char *name = "", *setting = "";
    struct error error;

    if (!parse_arguments(argc, argv, NULL,
                         (struct cli_operand[]){{"NAME", &name}, {"on|off", &setting}, {0}}))
        return EXIT_USAGE;
    if (!equal(setting, "on") && !equal(setting, "off"))
        return usage_error("\"%s\" is neither on nor off", setting);
    return exit_status(set_debug(name, equal(setting, "on"), &error), &error);
}
