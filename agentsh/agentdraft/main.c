/* agentdraft: lends a project to an agent, and brings back its work. It runs as the person. */
#include "agentdraft/commands/draft_commands.h"
#include "agentdraft/commands/help.h"
#include "agentdraft/common/choices.h"
#include "agentdraft/questions/question.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/cli/dispatch.h"

#include <fcntl.h>
#include <signal.h>

static const struct subcommand commands[] = {
    {"run",
     "AGENT [--name NAME] [--detach] [--publish PORT]... [--spend DOLLARS] [--time TIME] "
     "[--include PATH]... [--exclude PATTERN]... [--borrow PATH]... [--with PATH]... "
     "[--no-history] [--yes] [--summary] [-- "
     "COMMAND...]",
     "Lend this project to an agent as a draft, and run a command or a shell in it", command_run,
     print_run_help},
    {"attach", "AGENT [--name NAME] [--run NUMBER]", "Take up a detached run on this terminal",
     command_attach},
    {"logs", "AGENT [--name NAME] [--run NUMBER] [--follow]", "Print a detached run's output", command_logs},
    {"wait", "AGENT [--name NAME] [--all] [--run NUMBER]",
     "Wait for a detached run, and exit with its status", command_wait},
    {"stop", "AGENT [--name NAME] [--all]", "End all that runs in a draft", command_stop},
    {"diff", "AGENT [--name NAME] [--from WORK] [--stat] [--tool] [--copy FOLDER] [--limit SIZE] [PATH...]",
     "Show what the agent has changed", command_diff, print_diff_help},
    {"compare", "AGENT NAME OTHER [--stat] [--limit SIZE] [PATH...]",
     "Show how one draft differs from another", command_compare},
    {"apply",
     "AGENT [--name NAME] [--from WORK] [-p] [--yes] [--markers] [--skip-conflicts] [--accept-reverts] "
     "[--limit "
     "SIZE] "
     "[--branch BRANCH] [--undo] [--redo] [PATH...]",
     "Merge the agent's changes into your files", command_apply, print_apply_help},
    {"discard", "AGENT [--name NAME] [--all] [--yes] [--project FOLDER] [--forget]",
     "Delete a draft, or all of a project's", command_discard, print_discard_help},
    {"list", "[--json]", "Show all your drafts", command_list},
};

int main(int argc, char **argv)
{
    /* If we were started without one of them, a pipe would get its number. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    if (argc > 1 && equal(argv[1], POPUP_OPTION))
        return popup_main(argc, argv);
    cli_usual_operand = usual_operand;
    return dispatch(&(struct program){"agentdraft", "agentdraft(1)", commands, ARRAY_SIZE(commands)}, argc,
                    argv);
}
