#include "root/keeper/login/admission.h"

#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/network/steering.h"
#include "root/keeper/core/cgroup.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/login/draft_places.h"
#include "root/keeper/login/draft_runs.h"
#include "root/keeper/login/lifetime.h"
#include "root/keeper/login/start_directory.h"
#include "root/keeper/sandbox/program_feed.h"
#include "root/keeper/session/limits.h"
#include "root/keeper/session/sessions.h"
#include "root/keeper/syscalls/outcomes.h"
#include "root/keeper/syscalls/tracees.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/pidfd.h>
#include <sys/random.h>

#define LOGIN_MS 13000 /* noticed within a second more */
#define DRAIN_MS 2000

struct waiter {
    TAILQ_ENTRY(waiter) link;
    struct session *session;
    int socket, pidfd, ruleset;
    uint64_t ticket;
    bool has_made_room;
    const char *limit; /* the key of the one that refuses it */
    int recorded;      /* WAITING until the logger has answered for its session_start */
    struct error why_unrecorded;
};

static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);
static bool last_succeeded;

/* An immunity to the OOM killer would turn the memory limit into a hang. */
static int undo_oom_immunity(int process)
{
    CLEANUP(bytes_free) struct bytes score = {0};

    const int r = read_file_at(process, "oom_score_adj", 16, &score);
    if (r < 0 || score.data[0] != '-')
        return r;
    return write_setting_at(process, "oom_score_adj", "0");
}

/* A crash handler would store the process's memory on the host, unencrypted. */
static int empty_piped_core_dumps(int process)
{
    CLEANUP(bytes_free) struct bytes pattern = {0};

    const int r = read_file_at(AT_FDCWD, "/proc/sys/kernel/core_pattern", 4096, &pattern);
    if (r < 0 || !strchr("|@", pattern.data[0]))
        return r;
    return write_setting_at(process, "coredump_filter", "0");
}

static int undo_inheritance(pid_t pid, struct error *error)
{
    AUTO_FREE char *directory = text_format("/proc/%d", pid);
    AUTO_CLOSE int process = open(directory, O_PATH | O_CLOEXEC);

    int r = undo_oom_immunity(process);
    if (r < 0)
        return fail_with(error, r, "can't take away the login's immunity to the OOM killer");

    r = empty_piped_core_dumps(process);
    if (r < 0 && r != -ENOENT)
        return fail_with(error, r, "can't keep the agent's memory out of core dumps");
    return 0;
}

static int identify(int socket, struct session *session, struct error *error)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    uint64_t id;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || getrandom(&id, sizeof(id), 0) < 0 ||
        peek_executable(peer.pid, &session->program) < 0)
        return fail_errno(error, "can't identify the login program");
    snprintf(session->id, sizeof(session->id), "%016" PRIx64, id);
    session->pid = peer.pid;
    session->started_ms = now_ms();
    return undo_inheritance(peer.pid, error);
}

static struct log_entry login_record(enum audit_event event, const struct session *session)
{
    struct log_entry entry = session_record(session, event, BUDGET_NONE);

    entry.login.request = session->request;
    entry.login.pid = session->pid;
    /* draft-login has no person's name to give, and gives this in its place. */
    if (equal(session->request.service, SSH_DRAFT_SERVICE)) {
        memcpy(entry.login.entered_from, session->request.remote_user, SESSION_ID_SIZE - 1);
        entry.login.request.remote_user[0] = '\0';
    }
    return entry;
}

static int check_room(struct waiter *waiter, struct error *error)
{
    const struct sealed_plan *plan = waiter->session->plan->sealed;
    const struct sealed_limit *struck = NULL;
    const struct session *session;
    const struct waiter *other;
    uint64_t logins = 0, ended = 0;

    TAILQ_FOREACH (other, &waiters, link)
        logins += other->session->sandbox != NULL;
    LIST_FOREACH (session, &sessions, link)
        logins++;
    /* The end of a login may be waiting in the event queue, behind this one. */
    if (logins >= plan->logins.value)
        LIST_FOREACH (session, &sessions, link)
            ended += wait_readable(event_get_fd(session->exit), 0) == 0;

    if (logins - ended >= plan->logins.value)
        struck = &plan->logins;
    else if ((logins || sandbox_shared()) && !limits_let_fork())
        struck = &plan->limits[CONTROL_PIDS]; /* the login program would only say that it can't fork */
    else
        return 0;
    waiter->limit = sealed_text(plan, struck->key);
    return fail(error, EAGAIN, "%s has reached its limit of %" PRIu64 " %s ([limits] %s)", account_name,
                struck->value, waiter->limit, waiter->limit);
}

static int find_sandbox(struct waiter *waiter, struct error *error)
{
    struct session *session = waiter->session;

    struct draft_place place;

    int r = place_of_login(session, &place, error);
    if (r < 0)
        return r;

    if (!waiter->has_made_room) {
        draft_run_clear_way(session, &place);
        sandboxes_retire_others(session->plan);
        limits_make_room();
        waiter->has_made_room = true;
    }
    /* What lingered may not fit into the limits beside this login. */
    if (sandboxes_are_draining() && now_ms() < session->started_ms + DRAIN_MS)
        return fail(error, -WAITING, "the last sandbox to end");

    r = limits_apply(session->plan, error);
    if (r < 0)
        return r;

    r = check_room(waiter, error);
    if (r < 0)
        return r;

    session->sandbox = sandbox_claim(session->plan, &place);
    return 0;
}

/* Each entry ends with a NUL. Returns their new size. */
static size_t remove_entries(char *entries, size_t size, const char *start)
{
    size_t kept = 0;

    for (size_t at = 0, length; at < size; at += length) {
        length = strlen(entries + at) + 1;
        if (starts_with(entries + at, start))
            continue;
        memmove(entries + kept, entries + at, length);
        kept += length;
    }
    explicit_bzero(entries + kept, size - kept);
    return kept;
}

/* Returns its size. */
static int fill_environment(const struct session *session, char out[ENVIRONMENT_MAX], struct error *error)
{
    AUTO_FREE char *directory = start_directory(session);
    int first = 0;

    if (directory)
        first = snprintf(out, ENVIRONMENT_MAX, DIRECTORY_VARIABLE "=%s", directory) + 1;
    if (first < 0 || first > ENVIRONMENT_MAX)
        return fail(error, E2BIG, "the name of the starting directory is too long");

    const ssize_t rest = pread(session->plan->environment, out + first, ENVIRONMENT_MAX - (size_t)first, 0);
    if (rest < 0)
        return fail_errno(error, "can't read the login's environment");
    if (rest == 0 || first + rest > ENVIRONMENT_MAX - 2) {
        explicit_bzero(out, ENVIRONMENT_MAX);
        return fail_with(error, -E2BIG, "can't read the login's environment");
    }
    if (session->sandbox->has_only_proxy)
        return first + (int)remove_entries(out + first, (size_t)rest, STEERED_VARIABLE "=");
    return first + (int)rest;
}

static int send_admission(const struct waiter *waiter, struct error *error)
{
    static struct admission admission;
    struct session *session = waiter->session;
    AUTO_CLOSE int init = pidfd_open(helper_pid(session->sandbox->init), 0);
    struct message message = {MESSAGE_ADMISSION, &admission, .fds = {init}, 1};

    if (init < 0 || (!admission.pass && getrandom(&admission.pass, sizeof(admission.pass), 0) < 0))
        return fail_errno(error, "can't answer the login program");
    admission.has_ruleset = waiter->ruleset >= 0;
    if (admission.has_ruleset)
        message.fds[message.fd_count++] = waiter->ruleset;
    message.fd_count += cgroup_joins(message.fds + message.fd_count);
    admission.filter_length =
        filter_for_kernel(&session->plan->sealed->compiled.filter, admission.pass, admission.filter);

    if (session->plan->sealed->limits_commands) {
        const int r = trace_with_forks(session);
        if (r < 0)
            return fail_with(error, r, "[shell] commands needs to trace the login program");
    }
    outcome_note_admission(session);

    const int size = fill_environment(session, admission.environment, error);
    if (size < 0)
        return size;
    message.size = offsetof(struct admission, environment) + (size_t)size;
    const int r = message_send(waiter->socket, &message);
    explicit_bzero(admission.environment, (size_t)size);
    return r < 0 ? fail_with(error, r, "can't answer the login program") : 0;
}

static int record_programs(const struct waiter *waiter, struct error *error)
{
    struct session *session = waiter->session;
    struct sandbox *sandbox = session->sandbox;

    int r = program_feed_load(session->started_ms, error);
    if (r < 0)
        return r;
    if (!sandbox->init)
        return 0; /* it admits nobody */

    r = program_feed_add_sandbox(helper_pid(sandbox->init), &sandbox->recorded, error);
    if (r < 0)
        return r;

    return program_feed_add_session(session->id, waiter->pidfd, error);
}

static void on_start_recorded(void *owner, int result, const struct error *why)
{
    struct waiter *waiter = owner;

    waiter->recorded = result == WAITING ? -EIO : result;
    waiter->why_unrecorded = *why;
}

static void record_start(struct waiter *waiter)
{
    const struct session *session = waiter->session;
    const int secrets[] = {
        [PLAN_SEALED] = session->plan->fd, [PLAN_ENVIRONMENT] = session->plan->environment};
    struct log_entry entry = login_record(EVENT_SESSION_START, session);
    struct log_options options = {.on_done = on_start_recorded, .owner = waiter, .is_patient = true};

    entry.login.records_programs = session->plan->sealed->records_programs;
    if (session->plan->sealed->secrets.count) {
        options.fds = secrets;
        options.fd_count = ARRAY_SIZE(secrets);
    }
    waiter->recorded = WAITING;
    log_send(&entry, &options);
}

static int reach_sandbox(struct waiter *waiter, struct error *error)
{
    struct session *session = waiter->session;

    int r = tracing_check(waiter->pidfd, error);
    if (r < 0)
        return r;

    if (!session->plan) {
        r = plans_get(&waiter->ticket, &session->plan, error);
        if (r < 0)
            return r;
    }
    if (session->plan->sealed->danger)
        return fail(error, EPERM, "%s", sealed_text(session->plan->sealed, session->plan->sealed->danger));
    if (!session->sandbox) {
        r = find_sandbox(waiter, error);
        if (r < 0)
            return r;
    }
    if (session->plan->sealed->records_programs) {
        r = record_programs(waiter, error);
        if (r < 0)
            return r;
    }
    return sandbox_enter(session->sandbox, &waiter->ruleset, error);
}

/* The story of a login. Each review takes it up where the last had to wait. */
static int advance(struct waiter *waiter, struct error *error)
{
    struct session *session = waiter->session;

    /* Its pid may be another process's by now. */
    if (wait_readable(waiter->pidfd, 0) == 0)
        return fail(error, ESRCH, "the login program gave up");

    if (session->state == SESSION_WAITING) {
        const int r = reach_sandbox(waiter, error);
        if (r < 0)
            return r;
        session_change(session, ON_SANDBOX_READY);
        record_start(waiter);
    }

    /* No session without its record. */
    if (waiter->recorded == WAITING)
        return fail(error, -WAITING, "the logger to write " AUDIT_LOG);
    if (waiter->recorded < 0)
        return fail(error, -waiter->recorded, "%s", waiter->why_unrecorded.text);

    int r = sandbox_check_alive(session->sandbox, error);
    if (r < 0)
        return r;

    r = draft_run_begin(session, error);
    if (r < 0)
        return r;

    return send_admission(waiter, error);
}

static void waiter_free(struct waiter *waiter)
{
    TAILQ_REMOVE(&waiters, waiter, link);
    log_forget(waiter);
    close_fd(&waiter->socket);
    close_fd(&waiter->pidfd);
    close_fd(&waiter->ruleset);
    free(waiter);
}

static void admit(struct waiter *waiter)
{
    struct session *session = waiter->session;

    gateway_name_session(session->sandbox->gateway, session->id);
    /* Only sshd is sure to start agentsh, which tells us when it runs anything. */
    session->has_run_agent = !equal(session->request.service, "sshd") || !session->request.has_agent_shell;
    session->sandbox->has_run_agent |= session->has_run_agent;
    last_succeeded = true;
    session_start(session, take_fd(&waiter->socket), take_fd(&waiter->pidfd));
    waiter_free(waiter);
}

static void refuse(struct waiter *waiter, int result, const struct error *error)
{
    struct session *session = waiter->session;
    struct log_entry entry = login_record(EVENT_LOGIN_REFUSED, session);

    last_succeeded = false;
    entry.login.reason = *error;
    entry.login.cause = -result;
    if (waiter->limit)
        SET_TEXT(entry.login.limit, waiter->limit);
    log_send(&entry, NULL);
    /* Its session_start is in the log, or may yet be. */
    if (session->state == SESSION_RECORDING)
        session_log_end(session, "refused");
    session_change(session, ON_LOGIN_GONE);
    message_send_text(waiter->socket, MESSAGE_REFUSED, error->text);

    sandbox_release(&session->sandbox);
    session_free(session);
    waiter_free(waiter);
}

void admission_begin(int socket, int pidfd, const struct login_request *request)
{
    struct waiter *waiter = must(malloc(sizeof(*waiter)));
    struct session *session = must(calloc(1, sizeof(*session)));
    struct error error;

    *waiter = (struct waiter){.session = session, .socket = socket, .pidfd = pidfd, .ruleset = -1};
    session->successor = -1;
    TAILQ_INSERT_TAIL(&waiters, waiter, link);
    session->request = *request;
    session->request.service[sizeof(request->service) - 1] = '\0';
    session->request.remote_user[sizeof(request->remote_user) - 1] = '\0';
    session->request.remote_host[sizeof(request->remote_host) - 1] = '\0';
    session->request.draft.name[sizeof(request->draft.name) - 1] = '\0';
    session->request.draft.is_chore |= equal(session->request.draft.name, DRAFT_OFFICE);

    const int r = identify(socket, session, &error);
    if (r < 0)
        refuse(waiter, r, &error);
    else if (!plans_latest() && volumes_are_gone())
        volumes_anticipate();
}

void admissions_review(bool stopping)
{
    for (struct waiter *next = TAILQ_FIRST(&waiters), *waiter; (waiter = next);) {
        struct error error;
        int r;

        if (stopping)
            r = fail(&error, ECANCELED, "%s is being stopped; try again", account_name);
        else
            r = advance(waiter, &error);
        next = TAILQ_NEXT(waiter, link);
        if (r == WAITING && now_ms() > waiter->session->started_ms + LOGIN_MS)
            r = fail(&error, ETIMEDOUT, "gave up waiting for %s", error.text);
        if (r == 0)
            admit(waiter);
        else if (r != WAITING)
            refuse(waiter, r, &error);
    }
}

bool admissions_are_waiting(void)
{
    return !TAILQ_EMPTY(&waiters);
}

bool admissions_last_succeeded(void)
{
    return last_succeeded;
}
