/*
 * Taking requests, and leaving. keeper-start runs `keeper ACCOUNT v1|v2 MEMORY PIDS CPU`, with the fds of
 * enum keeper_fd. The last three are the cgroups that the account's own goes into, or "".
 */
#include "lib/base/account.h"
#include "lib/base/deadline.h"
#include "lib/host/mount_points.h"
#include "root/keeper/control/reloads.h"
#include "root/keeper/control/status.h"
#include "root/keeper/core/cgroup.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/login/admission.h"
#include "root/keeper/login/idleness.h"
#include "root/keeper/login/lifetime.h"
#include "root/keeper/session/limits.h"
#include "root/keeper/syscalls/exec_rules.h"
#include "root/keeper/syscalls/unlock.h"
#include "root/keeper/volume/pauses.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define REQUEST_MS 10000
#define LEAVING_MS 20000
#define DYING_MS 10000 /* less than the next login waits */
#define SWEEP_MS 2000
#define REAPED_AT_ONCE 64
#define TICK_MS 1000

static struct event *connections, *tick_timer, *reaper;
static struct helper *sweeper;
static unsigned unread_requests;
static int64_t leaving_since; /* 0 while it isn't */
static bool stopping;

static int sweep(void *unused)
{
    (void)unused;
    mount_points_sweep();
    return EXIT_SUCCESS;
}

/* From here on a new login starts the next keeper, which waits for our lock. */
static void begin_leaving(void)
{
    struct error ignored; /* the next keeper sweeps too */

    leaving_since = now_ms();
    idleness_forbid_rest();
    event_drop(&connections);
    unlink(keeper_address(account_name).sun_path);
    if (mount_points_exist())
        helper_start(&(struct job){.run = sweep, .patience_ms = SWEEP_MS}, &sweeper, &ignored);
}

static bool may_exit(void)
{
    const int64_t leaving_ms = now_ms() - leaving_since;

    if (leaving_ms > LEAVING_MS)
        return true;
    if (!volumes_are_gone() || sweeper)
        return false;
    /* These keep the cgroup in use, and a killed gateway is slow to close thousands of sockets. */
    if (leaving_ms < DYING_MS && (helpers_running(PROGRAM_GATEWAY) || helpers_running(PROGRAM_RESOLVER)))
        return false;
    /* The next keeper waits for us, and may have a logger that works. */
    return log_is_drained() || log_has_failed();
}

static void review(void)
{
    admissions_review(stopping);
    unlocks_review();
    status_review();
    reloads_review();
    sessions_review();

    const enum idleness idleness = stopping ? KEEPER_LEAVES : idleness_review();
    const bool staying = idleness == KEEPER_STAYS;
    sandboxes_review(staying);
    if (idleness == KEEPER_LEAVES || (staying && !plans_are_being_made()))
        volumes_drop_anticipated();
    volumes_review(staying, !LIST_EMPTY(&sessions));
    if (idleness == KEEPER_RESTS && volumes_are_closing_only() &&
        volume_has_host_key(&plans_latest()->sealed->volume))
        volumes_anticipate();
    if (idleness == KEEPER_LEAVES && !leaving_since && LIST_EMPTY(&sandboxes) && volumes_are_closing_only() &&
        !unread_requests)
        begin_leaving();
    if (leaving_since && may_exit())
        event_base_loopbreak(events);
}

static void stop(void)
{
    struct sandbox *sandbox;

    stopping = true;
    LIST_FOREACH (sandbox, &sandboxes, link)
        sandbox_end(sandbox, "stopped");
    volumes_interrupt();
    pauses_interrupt();
}

static void introduce(uint32_t approver)
{
    struct sandbox *sandbox;

    LIST_FOREACH (sandbox, &sandboxes, link)
        gateway_introduce(sandbox->gateway, approver);
}

/* To agentctl, a keeper at rest is none: it hangs up. It makes way for a change, and for another release. */
static void answer_at_rest(int socket, const struct message *request)
{
    if (request->type == MESSAGE_RELOAD || !request_is_allowed(ROOT_AT_SOCKET, request, 0))
        idleness_forbid_rest();
    if (request->type == MESSAGE_STOP)
        message_send(socket, &(struct message){MESSAGE_DONE});
}

static void on_request(int fd, short what, void *data)
{
    union {
        struct login_request login;
        uint32_t approver;
        char of_any_release[4096];
    } body;
    CLEANUP(message_close_fds) struct message request = {.body = &body, .size = sizeof(body)};
    AUTO_CLOSE int socket = fd;
    (void)what, (void)data;

    unread_requests--;
    review_soon();
    if (message_receive(socket, &request, 0) < 0)
        return; /* someone only checked that we are here */
    if (request.type != MESSAGE_LOGIN && idleness_review() == KEEPER_RESTS) {
        answer_at_rest(socket, &request);
        if (request.type != MESSAGE_STOP)
            return;
    }
    if (!request_is_allowed(ROOT_AT_SOCKET, &request, 0)) {
        AUTO_FREE char *text =
            text_format("the running keeper is of another version; run agentctl stop %s", account_name);
        message_send_text(socket, MESSAGE_REFUSED, text);
        return;
    }

    switch (request.type) {
    case MESSAGE_LOGIN:
        admission_begin(take_fd(&socket), take_fd(&request.fds[0]), &body.login);
        break;
    case MESSAGE_STOP:
        take_fd(&socket); /* stays open until we exit, which is the answer */
        stop();
        break;
    case MESSAGE_STATUS:
        status_begin(take_fd(&socket));
        break;
    case MESSAGE_RELOAD:
        reload_begin(take_fd(&socket));
        break;
    case MESSAGE_APPROVER:
        introduce(body.approver);
        message_send(socket, &(struct message){MESSAGE_DONE});
        break;
    case MESSAGE_VOLUME_HOLD:
        pause_serve(take_fd(&socket), stopping);
        break;
    }
}

static void await_request(int socket)
{
    const struct timeval patience = {REQUEST_MS / 1000, 0};
    if (event_base_once(events, socket, EV_READ, on_request, NULL, &patience) < 0)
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
        event_del(connections); /* out of fds: until the next tick */
    else if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0)
        await_request(take_fd(&socket));
}

/* A traced process can stop as often as the agent signals it, so the loop gets a turn in between. */
static void reap_children(int fd, short what, void *data)
{
    struct rusage used;
    int status = 0;
    (void)fd, (void)what, (void)data;

    review_soon();
    for (int turn = 0; turn < REAPED_AT_ONCE; turn++) {
        const pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &used);
        if (pid <= 0)
            return;
        if (WIFSTOPPED(status) || !helpers_on_exit(pid, status))
            exec_on_child_event(pid, status, &used);
    }
    timer_set(reaper, 1);
}

static void on_signal(int number, short what, void *data)
{
    (void)what, (void)data;
    if (number != SIGCHLD)
        stop();
    event_active(reaper, EV_TIMEOUT, 0);
}

static void on_tick(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    watchdog_feed();
    reap_children(-1, 0, NULL); /* libevent can lose a signal without saying so */
    if (connections)
        event_resume(connections);
    volumes_resume_servers();
    sessions_check_programs();
    limits_check();
    limits_take_back();
    log_tick();
    review_soon();
    timer_set(tick_timer, TICK_MS);
}

static int serve(bool unified, char *const cgroups[CONTROLLER_COUNT], struct error *error)
{
    static const int signals[] = {SIGCHLD, SIGTERM, SIGINT};

    int r = cgroup_open(unified, cgroups, error);
    if (r < 0)
        return r;

    r = loop_open(review, error);
    if (r < 0)
        return r;
    FOR_EACH (number, signals)
        if (event_add(must(evsignal_new(events, *number, on_signal, NULL)), NULL) < 0)
            return fail_errno(error, "the keeper can't watch signals");

    helpers_prepare();
    r = log_open(sessions_pass_on, error);
    if (r < 0)
        return r;

    connections = watch_fd(KEEPER_LISTENER, on_connection, NULL);
    reaper = timer_new(reap_children, NULL);
    tick_timer = timer_new(on_tick, NULL);
    await_request(KEEPER_FIRST_CONNECTION);
    on_tick(-1, 0, NULL);
    if (event_base_dispatch(events) < 0)
        abort(); /* which ends every sandbox */
    log_close();

    return 0;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 3 + CONTROLLER_COUNT || !account_name_valid(argv[1]) || prctl(PR_SET_DUMPABLE, 0) < 0) {
        fputs("keeper: only keeper-start starts this program\n", stderr);
        return 2;
    }
    account_name = argv[1];
    (void)prctl(PR_SET_NAME, "agentsh-keeper");

    const int r = serve(equal(argv[2], "v2"), argv + 3, &error);
    if (r < 0)
        message_send_text(KEEPER_FIRST_CONNECTION, MESSAGE_REFUSED, error.text);
    cgroup_remove();
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
