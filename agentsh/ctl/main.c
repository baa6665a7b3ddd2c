/* agentctl: picks the subcommand. */
#include "base/cleanup.h"
#include "base/text.h"
#include "ctl/common/cli.h"
#include "ctl/common/subcommands.h"

#include <sys/stat.h>

static const struct command {
    const char *name, *usage, *summary;
    int (*run)(int argc, char **argv);
    void (*print_help)(FILE *stream); /* optional */
} commands[] = {
    {"enable", "[--refresh [FILE]]", "Guard every PAM service, and prepare this machine for agents",
     command_enable},
    {"disable", "[--force]", "Take the guard out of every PAM service", command_disable},
    {"add", "NAME [--ssh-key FILE]", "Make a new agent account, or convert an existing account", command_add},
    {"remove", "NAME [--release] [--purge [--yes]]", "End an agent's sessions and bar it from logging in",
     command_remove},
    {"check", "[NAME|FILE]", "Check a policy, or all of them, against this machine", command_check},
    {"explain", "NAME [--json]", "Show an agent's sandbox, and the policy line behind each part",
     command_explain},
    {"doctor", "[NAME] [--json]", "Look for ways round the sandbox, and try a real login", command_doctor},
    {"status", "[NAME] [--json]", "Show the agents, their sessions, volumes and memory", command_status},
    {"log", "[NAME] [--json] [-n N] [--follow]", "Show the audit log", command_log},
    {"why", "NAME [--json] [--since TIME]",
     "Group recent refusals, with the policy line that would allow each", command_why},
    {"allow", "NAME HOST:PORT [--for TIME]", "Let an agent reach a host, at once", command_allow},
    {"revoke", "NAME HOST:PORT", "Take that back, and cut the open connections", command_revoke},
    {"reload", "NAME", "Bring edited network and service rules to running sessions", command_reload},
    {"secret", "ACTION NAME [SERVICE]", "Set, list or delete the keys that an agent uses and never holds",
     command_secret, print_secret_help},
    {"sudoers", "USER AGENT", "Print a sudo rule that lets a user run commands as an agent", command_sudoers},
    {"stop", "NAME", "End an agent's sessions and lock its volume", command_stop},
    {"volume", "ACTION NAME [ARGUMENT...]", "Look after an agent's encrypted volume", command_volume,
     print_volume_help},
};

static void print_overview(FILE *stream)
{
    fputs("Usage: agentctl COMMAND [ARGUMENT...]\n\n", stream);
    FOR_EACH (command, commands)
        fprintf(stream, "  %-9s %s\n", command->name, command->summary);
    fputs("\nSee agentctl COMMAND --help, and agentctl(8).\n", stream);
}

static bool is_help(const char *argument)
{
    return equal(argument, "--help") || equal(argument, "-h");
}

static int run_command(const struct command *command, int argc, char **argv)
{
    const char *const space = *command->usage ? " " : "";

    for (int i = 1; i < argc && !equal(argv[i], "--"); i++)
        if (is_help(argv[i])) {
            printf("Usage: agentctl %s%s%s\n\n%s. See agentctl(8).\n", command->name, space, command->usage,
                   command->summary);
            if (command->print_help)
                command->print_help(stdout);
            return EXIT_SUCCESS;
        }
    const int status = command->run(argc, argv);
    if (status == EXIT_USAGE)
        fprintf(stderr, "Usage: agentctl %s%s%s\n", command->name, space, command->usage);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (is_help(argv[1]) || equal(argv[1], "help")) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (equal(argv[1], "--version")) {
        puts("agentctl " VERSION);
        return EXIT_SUCCESS;
    }

    struct suggestion suggestion = {.word = argv[1]};
    FOR_EACH (command, commands) {
        if (equal(command->name, argv[1]))
            return run_command(command, argc - 1, argv + 1);
        suggestion_offer(&suggestion, command->name);
    }
    if (suggestion.best)
        return usage_error("unknown command \"%s\"; did you mean \"%s\"?", argv[1], suggestion.best);
    return usage_error("unknown command \"%s\"; see agentctl --help", argv[1]);
}

int main(int argc, char **argv)
{
    umask(022);
    setlinebuf(stdout);
    setlinebuf(stderr); /* one write for each message, so that concurrent runs don't tear lines */

    const int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("can't write to standard output");
    return EXIT_FAILURE;
}
