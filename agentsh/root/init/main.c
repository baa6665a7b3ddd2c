/*
 * `init ACCOUNT locked|open OWNER DRAFT CGROUP...` is PID 1 of a sandbox. It carries out the sealed plan on
 * fd 4, gives up its capabilities, and then only reaps orphans and makes each login's Landlock ruleset. Each
 * CGROUP is the account's directory in one controller, or empty.
 */
#include "lib/base/cleanup.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/base/process.h"
#include "root/init/loopback.h"
#include "root/init/root.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#define PLAN_FD 4

static int build(const struct sealed_plan *plan, const struct workspace_choice *choice, char *const cgroups[],
                 struct file_rules *landlock, struct message *ready, struct error *error)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | (plan->own_network ? CLONE_NEWNET : 0)) < 0)
        return fail_errno(error, "can't create the sandbox's namespaces");
    if (sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) < 0 || setdomainname("", 0) < 0)
        return fail_errno(error, "can't set the sandbox's host name");

    ready->fd_count = 1;
    int r = plan->own_network ? loopback_prepare(plan, ready, error) : 0;
    if (r < 0)
        return r;

    r = root_enter(plan, choice, cgroups, landlock, error);
    if (r < 0)
        return r;

    /* Or Podman warns at each start. It has no peer, and nothing propagates back from a user namespace. */
    if (plan->first_container_id && mount(NULL, "/", NULL, MS_SHARED, NULL) < 0)
        return fail_errno(error, "can't mark the sandbox's root as shared");

    ready->fds[0] = open("/", O_PATH | O_CLOEXEC);
    if (ready->fds[0] < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail_errno(error, "can't finish the sandbox");
    return keep_capabilities(0, error);
}

static int send_ruleset(const struct file_rules *landlock, struct error *error)
{
    AUTO_CLOSE int ruleset = file_rules_make_ruleset(landlock);
    if (ruleset < 0)
        return fail_with(error, ruleset, "can't make the Landlock rules");
    const int r = message_send(HELPER_CHANNEL, &(struct message){MESSAGE_RULESET, .fds = {ruleset}, 1});
    if (r < 0)
        return fail_with(error, r, "can't hand the Landlock rules to the keeper");
    return 0;
}

static int start(const struct workspace_choice *choice, char *const cgroups[], struct file_rules *landlock,
                 struct error *error)
{
    CLEANUP(message_close_fds) struct message ready = {.type = MESSAGE_SANDBOX_READY, .fds = {-1}};
    const struct sealed_plan *plan = NULL;

    /* Ignoring SIGCHLD is what reaps. With no handlers, PID 1 is immune to signals from inside. */
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        prctl(PR_SET_DUMPABLE, 0) < 0)
        return fail_errno(error, "the sandbox's init can't start");

    int r = sealed_map(PLAN_FD, &plan, error);
    if (r < 0)
        return r;
    landlock->handled = plan->landlock;
    r = build(plan, choice, cgroups, landlock, &ready, error);
    sealed_unmap(plan);
    close(PLAN_FD);
    if (r < 0)
        return r;

    if (landlock->handled.filesystem) {
        r = send_ruleset(landlock, error);
        if (r < 0)
            return r;
    }

    r = message_send(HELPER_CHANNEL, &ready);
    if (r < 0)
        return fail_with(error, r, "can't tell the keeper");
    return 0;
}

/* Returns when the keeper hangs up, however that comes about. */
static int serve(const struct file_rules *landlock, struct error *error)
{
    for (;;) {
        struct message request = {0};
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){HELPER_CHANNEL, POLLIN}, 1, -1));
        if (message_receive(HELPER_CHANNEL, &request, 0) < 0 || request.type != MESSAGE_RULESET)
            return 0;
        const int r = send_ruleset(landlock, error);
        if (r < 0)
            return r;
    }
}

static int run(int argc, char **argv, struct error *error)
{
    static struct file_rules landlock;

    if (argc != 5 + CONTROLLER_COUNT || getpid() != 1)
        return fail(error, EINVAL, "only the keeper starts this program");
    if (*argv[4] && (!draft_name_valid(argv[4]) || !*argv[3] || *argv[3] == '.' || strchr(argv[3], '/')))
        return fail(error, EINVAL, "that is no draft");

    const struct workspace_choice choice = {equal(argv[2], "locked"), argv[3], argv[4]};
    const int r = start(&choice, argv + 5, &landlock, error);
    if (r < 0)
        return r;
    return serve(&landlock, error);
}

int main(int argc, char **argv)
{
    struct error error;

    (void)prctl(PR_SET_NAME, "agentsh-init");
    const int r = run(argc, argv, &error);
    if (r < 0)
        _exit(helper_refuse(r, &error));
    _exit(EXIT_SUCCESS);
}
