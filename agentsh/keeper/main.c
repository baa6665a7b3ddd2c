/* Starting, taking requests, and leaving. The module runs `keeper ACCOUNT`, with its connection as fd 3. */
#include "base/deadline.h"
#include "init/mount_points.h"
#include "keeper/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <syslog.h>

#define PREDECESSOR_MS 25000
#define REQUEST_MS 10000
#define TICK_MS 1000

struct keeper keeper;
static struct event *hold_timer, *tick_timer, *spare_timer;
static int lock = -1; /* also keeps the audit budgets from one keeper to the next */
static unsigned unread_requests;
static bool hold_is_over;

void keeper_review(void)
{
    if (keeper.session_count || keeper.shared) {
        evtimer_del(hold_timer);
        hold_is_over = false;
        return;
    }
    if (keeper.volume && keeper.setup->plan.scratch.hold && !keeper.stopping && !hold_is_over) {
        if (!evtimer_pending(hold_timer, NULL))
            timer_set(hold_timer, keeper.setup->plan.scratch.hold * 1000);
        return;
    }
    if (keeper.spare)
        sandbox_end(keeper.spare, "unused");
    if (LIST_EMPTY(&keeper.sandboxes) && !unread_requests)
        event_base_loopbreak(keeper.events);
}

static void on_spare_due(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    if (keeper.session_count || evtimer_pending(hold_timer, NULL))
        sandbox_build_spare();
}

void keeper_plan_spare(uint64_t milliseconds)
{
    timer_set(spare_timer, milliseconds);
}

void keeper_stop(void)
{
    struct sandbox *sandbox;
    keeper.stopping = true;
    evtimer_del(hold_timer);
    LIST_FOREACH (sandbox, &keeper.sandboxes, link)
        sandbox_end(sandbox, "stopped");
    keeper_review();
}

static void on_request(int fd, short what, void *data)
{
    struct login_request body;
    struct message request = {.body = &body, .size = sizeof(body)};
    AUTO_CLOSE int socket = fd;
    (void)what, (void)data;

    unread_requests--;
    watchdog_feed();
    if (message_receive(socket, &request, 0) < 0) {
        /* Someone only checked that we are here. */
    } else if (request.type == MESSAGE_LOGIN && request.size == sizeof(body) && request.fd_count == 1) {
        login_admit(take_fd(&socket), &request);
    } else if (request.type == MESSAGE_STOP) {
        take_fd(&socket); /* stays open until we exit, which is the answer */
        keeper_stop();
    } else if (request.type == MESSAGE_STATUS) {
        status_send(socket);
    } else {
        message_send_text(socket, MESSAGE_REFUSED,
                          "the running keeper is of another version; run agentctl stop");
    }
    message_close_fds(&request);
    keeper_review();
}

static void await_request(int socket)
{
    const struct timeval patience = {REQUEST_MS / 1000, 0};
    if (event_base_once(keeper.events, socket, EV_READ, on_request, NULL, &patience) < 0)
        abort();
    unread_requests++;
}

static void on_connection(int listener, short what, void *data)
{
    AUTO_CLOSE int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof(peer);
    (void)what, (void)data;

    if (socket < 0)
        usleep(10000); /* out of fds: don't spin */
    else if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0)
        await_request(take_fd(&socket));
}

static void reap_children(void)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        exec_on_child_event(pid, status);
        if (WIFSTOPPED(status))
            continue;
        streams_on_child_exit(pid);
        sandbox_on_child_exit(pid);
    }
    keeper_review();
}

static void on_signal(int number, short what, void *data)
{
    (void)what, (void)data;
    if (number != SIGCHLD)
        keeper_stop();
    reap_children();
}

static void on_hold_over(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    hold_is_over = true;
    keeper_review();
}

static void on_tick(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    watchdog_feed();
    reap_children(); /* libevent can lose a signal without saying so */
    volume_resume_servers();
    sessions_check_programs();
    limits_check();
    reserve_take_back();
    audit_report_dropped();
    timer_set(tick_timer, TICK_MS);
}

/* The lock, held until we exit, makes us the account's only keeper. Gives -EEXIST if another is serving. */
static int claim_account(const struct sockaddr_un *address, struct error *error)
{
    AUTO_FREE char *path = text_format(RUN_DIR "/%s.lock", keeper.name);
    lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return fail_errno(error, "%s", path);

    for (const int64_t deadline = now_ms() + PREDECESSOR_MS; flock(lock, LOCK_EX | LOCK_NB) < 0;
         usleep(1000)) {
        if (errno != EWOULDBLOCK)
            return fail_errno(error, "%s", path);
        AUTO_CLOSE int other = message_connect(address);
        if (other >= 0)
            return -EEXIST;
        if (now_ms() > deadline)
            return fail(error, EBUSY, "the last keeper of %s is still closing its volume; try again",
                        keeper.name);
    }

    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlink(address->sun_path);
    if (listener < 0 || bind(listener, (const struct sockaddr *)address, sizeof(*address)) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return fail_errno(error, "%s", address->sun_path);
    return take_fd(&listener);
}

static int serve(int listener, struct error *error)
{
    static const int signals[] = {SIGCHLD, SIGTERM, SIGINT};

    if (getrandom(&keeper.pass, sizeof(keeper.pass), 0) < 0 || !(keeper.events = event_base_new()))
        return fail_errno(error, "the keeper can't start");
    FOR_EACH (number, signals)
        if (event_add(must(evsignal_new(keeper.events, *number, on_signal, NULL)), NULL) < 0)
            return fail_errno(error, "the keeper can't watch signals");
    int r = watchdog_start(error);
    if (r < 0 || (r = cgroup_open(keeper.name, &keeper.cgroup, error)) < 0)
        return r;

    CLEANUP(event_drop) struct event *connections = watch_fd(listener, on_connection, NULL);
    hold_timer = timer_new(on_hold_over, NULL);
    tick_timer = timer_new(on_tick, NULL);
    spare_timer = timer_new(on_spare_due, NULL);
    await_request(FIRST_CONNECTION);
    on_tick(-1, 0, NULL);
    if (event_base_dispatch(keeper.events) < 0)
        abort(); /* which ends every sandbox */
    return 0;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 2 || !account_name_valid(argv[1]) || fcntl(FIRST_CONNECTION, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("keeper: only pam_agentsh.so starts this program\n", stderr);
        return 2;
    }
    keeper.name = argv[1];
    openlog("agentsh", LOG_PID, LOG_AUTHPRIV);

    const struct sockaddr_un address = keeper_address(keeper.name);
    int r = detach_from_login(&error);
    if (r == 0 && (r = claim_account(&address, &error)) >= 0) {
        audit_load_budgets(lock);
        r = serve(r, &error);
        audit_save_budgets(lock);
        unlink(address.sun_path);
    }
    if (r < 0 && r != -EEXIST)
        message_send_text(FIRST_CONNECTION, MESSAGE_REFUSED, error.text);

    volume_forget();
    cgroup_remove(&keeper.cgroup);
    mount_points_sweep();
    audit_report_dropped();
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
