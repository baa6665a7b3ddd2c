#include "root/keeper/session/sessions.h"

#include "root/keeper/core/logging.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/pidfd.h>

#define NOTICE_MS 200 /* for a last notice to reach the user */
#define GRACE_MS 2000 /* for the login program to tidy up */

struct sessions sessions;

struct log_entry session_record(const struct session *session, enum audit_event event,
                                enum audit_budget budget)
{
    struct log_entry entry = log_record(event, budget, session->id);

    if (session->sandbox)
        entry.place = session->sandbox->place;
    return entry;
}

void session_change(struct session *session, enum session_event event)
{
    const enum session_state before = session->state;

    session->state = session_next(before, event);
    if (session->state != before)
        log_change("session", session->id, session_state_name(before), session_state_name(session->state));
}

void session_signal(const struct session *session, int signal)
{
    pidfd_send_signal(event_get_fd(session->exit), signal, NULL, 0);
}

static void end_for_time(struct session *session)
{
    AUTO_FREE char *text =
        text_format("the session has reached its time limit of %" PRIu64 " s ([limits] time)",
                    session->plan->sealed->time);
    struct log_entry entry = log_record(EVENT_LIMIT, BUDGET_NONE, session->id);

    SET_TEXT(entry.limit.key, "time");
    log_send(&entry, NULL);
    streams_notify(&session->streams, text);
    session_end(session, "time limit");
}

static void kill_processes(struct session *session)
{
    session_change(session, ON_NOTICE_GIVEN);
    /* In a shared sandbox, what the login has detached is meant to stay. */
    if (sandbox_outlasts_login(session->sandbox))
        kill_descendants(session->pid);
    else
        sandbox_end(session->sandbox, session->end_reason);
    session_signal(session, SIGCONT); /* su stops itself when its child stops */
    timer_set(session->timer, GRACE_MS);
}

static void on_timer(int fd, short what, void *data)
{
    struct session *session = data;
    (void)fd, (void)what;

    if (session->state == SESSION_KILLED)
        session_signal(session, SIGKILL);
    else if (session->state == SESSION_ENDING)
        kill_processes(session);
    else
        end_for_time(session);
}

void session_set_timer(struct session *session)
{
    session->timer = timer_new(on_timer, session);
    if (session->plan->sealed->time != UNLIMITED)
        timer_set(session->timer, session->plan->sealed->time * 1000);
}

void session_end(struct session *session, const char *reason)
{
    const enum session_state before = session->state;

    session_change(session, ON_TOLD_TO_END);
    if (session->state == before)
        return;
    session->end_reason = reason;
    timer_set(session->timer, NOTICE_MS);
}

void sessions_check_programs(void)
{
    struct session *session;
    struct executable program;

    LIST_FOREACH (session, &sessions, link)
        if (peek_executable(session->pid, &program) == 0 && !same_executable(&program, &session->program)) {
            session_end(session, "the login program didn't fork");
            session_signal(session, SIGKILL);
        }
}

/* The gateway keeps its client waiting until the notice is written, or the session might end first. */
struct delivery {
    struct notice_id notice;
    size_t ended, writers; /* SIZE_MAX while they are being started */
};

static void confirm_if_written(struct delivery *delivery)
{
    if (delivery->ended < delivery->writers)
        return;
    if (delivery->notice.number)
        log_send(&(struct log_entry){.kind = ENTRY_NOTICE_GIVEN, .notice = delivery->notice}, NULL);
    free(delivery);
}

static void on_writer_end(void *owner, int result, const struct error *why)
{
    struct delivery *delivery = owner;
    (void)result, (void)why;

    delivery->ended++;
    confirm_if_written(delivery);
}

void sessions_pass_on(const struct notice *notice)
{
    AUTO_FREE char *text = must(strndup(notice->text, sizeof(notice->text)));
    struct delivery *delivery = must(malloc(sizeof(*delivery)));
    const struct job job = {.owner = delivery, .on_end = on_writer_end};
    const struct session *session;
    size_t writers = 0;

    *delivery = (struct delivery){notice->id, .writers = SIZE_MAX};
    LIST_FOREACH (session, &sessions, link)
        if (gateway_has_run(session->sandbox->gateway, notice->id.gateway))
            writers += streams_notify_then(&session->streams, text, job);
    delivery->writers = writers;
    confirm_if_written(delivery);
}
