/* A session lasts exactly as long as its login program. */
#include "base/deadline.h"
#include "keeper/keeper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/pidfd.h>

#define NOTICE_MS 200   /* for a last notice to reach the user */
#define START_UP_MS 100 /* for a login to get going before a spare competes with it */
#define GRACE_MS 2000   /* for the login program to tidy up */

void kill_descendants(pid_t parent)
{
    CLEANUP(bytes_free) struct bytes children = {0};
    AUTO_FREE char *path = text_format("/proc/%d/task/%d/children", parent, parent);
    if (read_file_at(AT_FDCWD, path, 1 << 24, &children) < 0)
        return;

    pid_t child;
    for (char *rest = children.data; (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
        AUTO_CLOSE int pidfd = pidfd_open(child, 0);
        uint64_t its_parent = 0;
        /* Checked with the pidfd in hand, in case the number has passed to another process. */
        if (pidfd < 0 || peek_status(child, "PPid", 0, 10, &its_parent) < 0 || (pid_t)its_parent != parent)
            continue;
        pidfd_send_signal(pidfd, SIGSTOP, NULL, 0);
        kill_descendants(child);
        pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
    }
}

static void on_timer(int fd, short what, void *data)
{
    struct session *session = data;
    (void)fd, (void)what;

    if (!session->end_reason) {
        AUTO_FREE char *text =
            text_format("the session has reached its time limit of %" PRIu64 " s ([limits] time)",
                        session->sandbox->setup->plan.limits.time);
        json_object *record = audit_record("limit", session);
        json_put_text(record, "limit", "time");
        audit_write(record, BUDGET_NONE);
        notice_session(session, text);
        session_end(session, "time limit");
    } else if (!session->processes_killed) {
        session->processes_killed = true;
        /* In a shared sandbox, what the login has detached is meant to stay. */
        if (session->sandbox->setup->plan.session.linger)
            kill_descendants(session->pid);
        else
            sandbox_end(session->sandbox, session->end_reason);
        /* su stops itself when its child stops. */
        pidfd_send_signal(event_get_fd(session->exit), SIGCONT, NULL, 0);
        timer_set(session->timer, GRACE_MS);
    } else {
        pidfd_send_signal(event_get_fd(session->exit), SIGKILL, NULL, 0);
    }
}

void session_end(struct session *session, const char *reason)
{
    if (session->end_reason)
        return;
    session->end_reason = reason;
    timer_set(session->timer, NOTICE_MS);
}

/* The net under check_forks(), for a login program that it doesn't know. */
void sessions_check_programs(void)
{
    struct session *session;
    struct executable program;

    LIST_FOREACH (session, &keeper.sessions, link)
        if (peek_executable(session->pid, &program) == 0 && !same_executable(&program, &session->program)) {
            session_end(session, "the login program didn't fork");
            pidfd_send_signal(event_get_fd(session->exit), SIGKILL, NULL, 0);
        }
}

static void on_module_report(int socket, short what, void *data)
{
    struct session *session = data;
    struct error reason = {"the login program gave up"};
    CLEANUP(message_close_fds) struct message report = {.body = reason.text, .size = sizeof(reason.text) - 1};
    (void)what;

    if (message_receive(socket, &report, 0) == 0 && report.type == MESSAGE_CONFINED && report.fd_count == 1) {
        session->listener = watch_fd(take_fd(&report.fds[0]), judge_on_call, session);
    } else {
        json_object *record = audit_record("login_refused", session);
        json_put_text(record, "service", session->request.service);
        json_put_text(record, "reason", reason.text);
        audit_write(record, BUDGET_NONE);
        /* Unless the module has refused it itself, the login would go on with nobody to answer its filter. */
        if (report.type != MESSAGE_REFUSED)
            session_end(session, "refused");
        session->refused = true;
    }
    event_drop(&session->channel);
}

void session_free(struct session *session)
{
    LIST_REMOVE(session, link);
    exec_forget(session);
    outlets_close(session);
    event_drop(&session->listener);
    event_drop(&session->throttle);
    free(session);
}

static void on_exit_of_login(int fd, short what, void *data)
{
    struct session *session = data;
    (void)fd, (void)what;

    if (session->channel)
        on_module_report(event_get_fd(session->channel), 0, session);
    limits_check();
    outlets_close(session);
    LIST_REMOVE(session, link);
    keeper.session_count--;

    json_object *record = audit_record("session_end", session);
    json_put_text(record, "reason", session->end_reason ?: session->refused ? "refused" : "logout");
    json_put(record, "milliseconds", json_object_new_int64(now_ms() - session->started_ms));
    audit_write(record, BUDGET_NONE);

    struct sandbox *sandbox = session->sandbox;
    event_drop(&session->exit);
    event_drop(&session->timer);
    LIST_INSERT_HEAD(&sandbox->remnants, session, link);
    if (!session->listener || sandbox->ending)
        session_free(session);
    sandbox_release(sandbox);
    keeper_plan_spare(0);
    keeper_review();
}

void session_start(struct session *session, int socket, int pidfd)
{
    const uint64_t limit = session->sandbox->setup->plan.limits.time;

    LIST_INSERT_HEAD(&keeper.sessions, session, link);
    keeper.session_count++;
    keeper_plan_spare(START_UP_MS);
    session->channel = watch_fd(socket, on_module_report, session);
    session->exit = watch_fd(pidfd, on_exit_of_login, session);
    session->timer = timer_new(on_timer, session);
    if (limit != UNLIMITED)
        timer_set(session->timer, limit * 1000);
}
