/* agentctl: picks the subcommand. */
#include "agentctl/common/subcommands.h"
#include "lib/audit/reading/log_query.h"
#include "lib/base/cleanup.h"
#include "lib/cli/dispatch.h"

#include <sys/stat.h>

static const struct subcommand commands[] = {
    {"enable", "[--force] [--refresh [FILE]]", "Guard every PAM service, and prepare this machine for agents",
     command_enable},
    {"disable", "[--force]", "Take the guard out of every PAM service", command_disable},
    {"add", "NAME [--ssh-key FILE] [--use PRESETS] [--for USER] [--inherit]",
     "Make a new agent account, or convert an existing account", command_add},
    {"remove", "NAME [--release] [--purge [--yes]]", "End an agent's sessions and bar it from logging in",
     command_remove},
    {"presets", "[--json] | add NAME URL...", "List the presets, or write one that downloads from a registry",
     command_presets},
    {"check", "[NAME|FILE]", "Check a policy, or all of them, against this machine", command_check},
    {"explain", "NAME [--json]", "Show an agent's sandbox, and the policy line behind each part",
     command_explain},
    {"doctor", "[NAME] [--json]", "Look for ways round the sandbox, and try a real login", command_doctor},
    {"status", "[NAME] [--json] [--draft DRAFT]", "Show the agents, their sessions, volumes and memory",
     command_status},
    {"ps", "NAME [--json] [--draft DRAFT]", "Show an agent's processes, by session", command_ps},
    {"watch", "NAME [--json] [--draft DRAFT] [--since TIME] [--session ID] [--event EVENTS]",
     "Show what an agent does, as it happens", command_watch, print_log_help},
    {"summary", "NAME [--json] [--draft DRAFT] [--brief] [--since TIME] [--session ID] [--pid PID]",
     "Sum up an agent's last session, another one, or a period", command_summary},
    {"usage", "NAME [--json] [--draft DRAFT] [--since TIME]",
     "Show the tokens and cost of an agent's models, and what is left", command_usage},
    {"log",
     "[NAME] [--json] [--draft DRAFT] [-n N] [--follow] [--since TIME] [--session ID] [--event EVENTS]",
     "Show the audit log", command_log, print_log_help},
    {"why", "NAME [--json] [--since TIME]",
     "Group recent refusals, with the policy line that would allow each", command_why},
    {"approve", "NAME [--json] [--draft DRAFT]", "Answer an agent's questions about hosts, while it waits",
     command_approve},
    {"allow", "NAME HOST:PORT [--for TIME]", "Let an agent reach a host, at once", command_allow},
    {"revoke", "NAME HOST:PORT", "Take that back, and cut the open connections", command_revoke},
    {"allow-push", "NAME REPOSITORY [--branches PATTERN]",
     "Let an agent push agent/* to a repository, and open pull requests", command_allow_push},
    {"revoke-push", "NAME REPOSITORY", "Take back the pushes and the pull requests", command_revoke_push},
    {"reload", "NAME", "Bring edited network and service rules to running sessions", command_reload},
    {"secret", "ACTION NAME [SERVICE]", "Set, list or delete the keys that an agent uses and never holds",
     command_secret, print_secret_help},
    {"sudoers", "USER AGENT [--owner]", "Print a sudo rule that lets a user run commands as an agent",
     command_sudoers},
    {"unit", "NAME -- COMMAND...", "Print a systemd service that runs a command as an agent", command_unit},
    {"stop", "NAME", "End an agent's sessions and lock its volume", command_stop},
    {"finish-upgrade", "", "End the idle keepers of the last release, and name the busy ones",
     command_finish_upgrade},
    {"debug", "NAME on|off", "Send each change of state in an agent's keeper to syslog", command_debug},
    {"volume", "ACTION NAME [ARGUMENT...]", "Look after an agent's encrypted volume", command_volume,
     print_volume_help},
};

int main(int argc, char **argv)
{
    umask(022);
    return dispatch(&(struct program){"agentctl", "agentctl(8)", commands, ARRAY_SIZE(commands)}, argc, argv);
}
