#include "init/init.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/process.h"
#include "init/root.h"
#include "planner/network.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int drop_capabilities(struct error *error)
{
    cap_t none = cap_init();
    const bool dropped = none && cap_set_proc(none) == 0;
    cap_free(none);
    if (!dropped || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return fail_errno(error, "can't drop init's capabilities");
    return 0;
}

static int build(const struct plan *plan, const struct account *account, const struct layout *layout,
                 struct message *ready, struct error *error)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fail_errno(error, "can't tie init to its keeper");
    int r = root_enter(layout, account, error);
    if (r < 0)
        return r;
    if (sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) < 0 || setdomainname("", 0) < 0)
        return fail_errno(error, "can't set the sandbox's host name");
    if ((ready->fds[ready->fd_count++] = open("/", O_PATH | O_CLOEXEC)) < 0)
        return fail_errno(error, "can't open the sandbox's root");
    if ((r = network_prepare(plan, ready, error)) < 0)
        return r;
    return drop_capabilities(error);
}

__attribute__((noreturn)) static void run(const struct plan *plan, const struct account *account,
                                          const struct layout *layout, int channel)
{
    struct message ready = {.type = MESSAGE_SANDBOX_READY};
    struct error error;

    /* Nothing of the keeper's stays. With no handlers, PID 1 is immune to signals from inside. */
    close_other_fds(&channel, 1);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, number == SIGCHLD ? SIG_IGN : SIG_DFL); /* ignoring SIGCHLD is what reaps */
    (void)prctl(PR_SET_NAME, "agentsh-init");

    if (build(plan, account, layout, &ready, &error) < 0) {
        message_send_text(channel, MESSAGE_REFUSED, error.text);
        _exit(EXIT_FAILURE);
    }
    if (message_send(channel, &ready) < 0)
        _exit(EXIT_FAILURE);
    message_close_fds(&ready);

    /* The keeper never writes here, so this returns when it hangs up, however that comes about. */
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, -1));
    _exit(EXIT_SUCCESS);
}

int init_start(const struct plan *plan, const struct account *account, const struct layout *layout,
               struct init *out, struct error *error)
{
    const unsigned long flags = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_PIDFD |
                                SIGCHLD | (plan->network.mode == NETWORK_HOST ? 0 : CLONE_NEWNET);
    int pair[2], pidfd = -1;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];

    const pid_t pid = (pid_t)syscall(SYS_clone, flags, NULL, &pidfd, NULL, NULL);
    if (pid < 0)
        return fail_errno(error, "can't create the sandbox's namespaces");
    if (pid == 0)
        run(plan, account, layout, theirs);
    *out = (struct init){pid, pidfd, take_fd(&ours)};
    return 0;
}
