/*
 * agentctl approve. A child without privilege hears the gateways and the person. All that it can have root do
 * is what the owner's own agentctl allow does.
 */
#include "agentctl/accounts/agents.h"
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/network/allow.h"
#include "agentctl/network/approver.h"
#include "agentctl/network/approver_socket.h"
#include "agentctl/network/owner.h"
#include "lib/base/process.h"
#include "lib/base/question_protocol.h"
#include "lib/base/wait_status.h"
#include "lib/cli/cli.h"
#include "lib/confine/confinement.h"
#include "lib/plan/blueprint/load.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static int check_policy(const char *account, struct error *error)
{
    CLEANUP(policy_free) struct policy policy = {0};

    int r = require_root_and_agent(account, error);
    if (r < 0)
        return r;

    r = policy_load(account, &policy, error);
    if (r < 0)
        return r;
    if (policy.network.mode != NETWORK_ALLOW || !policy.network.ask.count)
        return fail(error, EINVAL,
                    "%s never asks, which takes [network] ask and mode = allow; for HTTPS, have root run: "
                    "agentctl add %s --use ask",
                    account, account);
    return 0;
}

static int run_child(const struct approver *approver, struct error *error)
{
    const struct confinement confinement = {
        .calls = (const char *const[]){"poll", "ppoll", "accept4", "sendmsg", "recvmsg", "fstat",
                                       "newfstatat", "getrandom", "getpid", NULL},
        .narrow_calls = MAY_MAP_MEMORY | MAY_CONTROL_TERMINAL,
    };

    (void)prctl(PR_SET_NAME, "agentsh-approve");
    close_other_fds((const int[]){approver->listener, approver->root}, 2);
    json_object_seed(0);
    const int r = confine(&confinement, error);
    return r < 0 ? r : approver_run(approver, error);
}

static int reload(const char *account, struct error *error)
{
    CLEANUP(message_close_fds) struct message plans = {0};
    return sessions_reload(account, &plans, error);
}

/* Until it has gone. */
static void serve_child(const char *account, int child)
{
    for (;;) {
        char target[TARGET_TEXT_SIZE] = "";
        CLEANUP(message_close_fds) struct message request = {.body = target, .size = sizeof(target) - 1};
        struct error error;

        TEMP_FAILURE_RETRY(poll(&(struct pollfd){child, POLLIN}, 1, -1));
        if (message_receive(child, &request, 0) < 0)
            return;
        const int r = request.type == MESSAGE_ANSWER ? allow_as_owner(account, target, &error)
                                                     : reload(account, &error);
        if (r < 0)
            message_send_text(child, MESSAGE_REFUSED, error.text);
        else
            message_send(child, &(struct message){MESSAGE_DONE});
    }
}

/* Returns the exit status. */
static int converse(struct approver *approver, struct error *error)
{
    int pair[2], status = 0;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int to_child = pair[0];
    approver->root = pair[1];

    const pid_t child = fork();
    if (child == 0)
        _exit(exit_status(run_child(approver, error), error));
    close_fd(&approver->root);
    close_fd(&approver->listener);
    if (child < 0)
        return fail_errno(error, "can't start listening");

    /* A key that ends the child leaves us to finish what we are writing, and to tidy up. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    serve_child(approver->account, to_child);
    close_fd(&to_child);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return shell_status(status);
}

static int approve(struct approver *approver, struct error *error)
{
    int r = check_policy(approver->account, error);
    if (r < 0)
        return r;

    approver->listener = approver_socket_open(approver->account, error);
    if (approver->listener < 0)
        return approver->listener;
    r = converse(approver, error);
    approver_socket_remove(approver->account);
    return r;
}

int command_approve(int argc, char **argv)
{
    struct approver approver = {.account = "", .person = invoker_name()};
    const struct cli_option options[] = {{"--json", &approver.json}, {"--draft", NULL, &approver.draft}, {0}};
    struct error error;

    owner_use_sudo(argc, argv);
    if (!parse_arguments(argc, argv, options, (struct cli_operand[]){{"NAME", &approver.account}, {0}}))
        return EXIT_USAGE;
    const int r = approve(&approver, &error);
    return r < 0 ? exit_status(r, &error) : r;
}
