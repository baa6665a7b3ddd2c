#include "root/keeper/login/lifetime.h"

#include "lib/base/deadline.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/login/draft_runs.h"
#include "root/keeper/session/limits.h"
#include "root/keeper/syscalls/exec_rules.h"
#include "root/keeper/syscalls/judge.h"
#include "root/keeper/syscalls/tracees.h"

#include <signal.h>
#include <sys/pidfd.h>

#define START_UP_MS 100 /* for a login to get going before a spare competes with it */

/* Those that are over, while their processes linger and need their filter served. */
static struct sessions remnants;

static void on_module_report(int socket, short what, void *data)
{
    struct session *session = data;
    struct error reason = {"the login program gave up"};
    CLEANUP(message_close_fds) struct message report = {.body = reason.text, .size = sizeof(reason.text) - 1};
    (void)what;

    const int r = message_receive(socket, &report, 0);
    event_drop(&session->channel);
    if (r == 0 && request_is_allowed(MODULE, &report, session->state)) {
        session->listener = watch_fd(take_fd(&report.fds[0]), judge_on_call, session);
        session_change(session, ON_CONFINED);
        return;
    }

    struct log_entry entry = log_record(EVENT_LOGIN_REFUSED, BUDGET_NONE, session->id);
    entry.login.request = session->request;
    entry.login.reason = reason;
    log_send(&entry, NULL);
    /* Unless the module has refused it itself, the login would go on with nobody to answer its filter. */
    if (report.type == MESSAGE_REFUSED)
        session_change(session, ON_MODULE_REFUSED);
    else
        session_end(session, "refused");
}

void session_free(struct session *session)
{
    tracees_forget_session(session);
    streams_close(&session->streams);
    event_drop(&session->listener);
    event_drop(&session->throttle);
    plan_drop(&session->plan);
    free(session);
}

void session_log_end(struct session *session, const char *reason)
{
    struct log_entry entry = log_record(EVENT_SESSION_END, BUDGET_NONE, session->id);

    entry.end = session->outcome.facts;
    entry.end.milliseconds = now_ms() - session->started_ms;
    SET_TEXT(entry.end.reason, reason);
    log_send(&entry, NULL);
}

static const char *reason_for_end(const struct session *session)
{
    if (session->end_reason)
        return session->end_reason;
    if (session->sandbox->end_reason)
        return session->sandbox->end_reason;
    return session->state == SESSION_REFUSED ? "refused" : "logout";
}

static void on_exit_of_login(int fd, short what, void *data)
{
    struct session *session = data;
    struct sandbox *sandbox = session->sandbox;
    (void)fd, (void)what;

    if (session->channel)
        on_module_report(event_get_fd(session->channel), 0, session);
    /* Whoever killed the login program took it for the command, and a shared sandbox would let that live. */
    if (session->successor >= 0)
        pidfd_send_signal(session->successor, SIGKILL, NULL, 0);
    close_fd(&session->successor);
    limits_check();
    streams_close(&session->streams);
    event_drop(&session->exit);
    event_drop(&session->timer);

    exec_catch_up(session);
    session_log_end(session, reason_for_end(session));
    session_change(session, ON_LOGIN_GONE);

    LIST_REMOVE(session, link);
    LIST_INSERT_HEAD(&remnants, session, link);
    sandbox_release(&sandbox);
    spare_plan(0);
}

void session_start(struct session *session, int socket, int pidfd)
{
    static int64_t last_start_ms;

    LIST_INSERT_HEAD(&sessions, session, link);
    session_change(session, ON_RECORDED);
    streams_add_login(&session->streams, session->pid, pidfd);
    session->channel = watch_fd(socket, on_module_report, session);
    session->exit = watch_fd(pidfd, on_exit_of_login, session);
    session_set_timer(session);

    /* When logins follow each other closely, the next one would wait for the spare. */
    spare_plan(session->started_ms < last_start_ms + START_UP_MS ? 0 : START_UP_MS);
    last_start_ms = session->started_ms;
}

void sessions_review(void)
{
    draft_runs_review();
    LIST_FOREACH_SAFELY (session, &sessions)
        if (sandbox_is_over(session->sandbox))
            session_end(session, session->sandbox->end_reason);
    LIST_FOREACH_SAFELY (session, &remnants)
        if (!session->listener || sandbox_is_over(session->sandbox)) {
            LIST_REMOVE(session, link);
            session_free(session);
        }
}
