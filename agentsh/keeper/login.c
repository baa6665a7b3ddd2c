/* Answers the module: a sandbox and all that it needs to enter, or the reason why not. */
#include "base/deadline.h"
#include "keeper/keeper.h"
#include "planner/environment.h"
#include "planner/landlock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/pidfd.h>
#include <sys/random.h>

static int send_grant(int socket, struct session *session, struct error *error)
{
    static struct login_grant grant;
    const struct sandbox *sandbox = session->sandbox;
    const struct setup *setup = sandbox->setup;
    struct message message = {MESSAGE_GRANT, &grant, .fds = {sandbox->init.pidfd}, 1};
    AUTO_CLOSE int ruleset = -1;

    int r = landlock_ruleset(&setup->plan, &sandbox->layout, sandbox->root, &ruleset, error);
    if (r < 0 || (r = environment_pack(&setup->plan, &setup->account, grant.environment, error)) < 0)
        return r;
    const size_t environment_size = (size_t)r;

    grant.pass = keeper.pass;
    grant.has_ruleset = ruleset >= 0;
    grant.filter_length = filter_for_kernel(&setup->filter, keeper.pass, grant.filter);
    message.size = offsetof(struct login_grant, environment) + environment_size;
    if (ruleset >= 0)
        message.fds[message.fd_count++] = ruleset;
    FOR_EACH_IN (join, keeper.cgroup.joins, keeper.cgroup.join_count)
        message.fds[message.fd_count++] = *join;

    r = plan_limits_commands(&setup->plan) ? exec_watch(session) : 0;
    if (r < 0)
        error_set(error, -r, "[shell] commands needs to trace the login program");
    else if ((r = message_send(socket, &message)) < 0)
        error_set(error, -r, "can't answer the login program");
    explicit_bzero(grant.environment, environment_size);
    return r;
}

/* These become the command without forking, and would so stay outside the PID namespace. */
static int check_forks(pid_t pid, struct error *error)
{
    static const char *const programs[] = {"pkexec", "systemd", "systemd-executor"};
    AUTO_FREE char *path = peek_program_path(pid);

    path[strcspn(path, " ")] = '\0'; /* " (deleted)" */
    FOR_EACH (program, programs)
        if (equal(basename(path), *program))
            return fail(error, ENOTSUP, "%s can't put a command in a sandbox; have it run runuser -u %s",
                        *program, keeper.name);
    return 0;
}

static int undo_inheritance(pid_t pid, struct error *error)
{
    AUTO_FREE char *directory = text_format("/proc/%d", pid);
    AUTO_CLOSE int process = open(directory, O_PATH | O_CLOEXEC);
    CLEANUP(bytes_free) struct bytes score = {0};
    CLEANUP(bytes_free) struct bytes pattern = {0};

    /* An immunity to the OOM killer would turn the memory limit into a hang. */
    int r = read_file_at(process, "oom_score_adj", 16, &score);
    if (r == 0 && score.data[0] == '-')
        r = write_setting_at(process, "oom_score_adj", "0");
    if (r < 0)
        return fail_with(error, r, "can't take away the login's immunity to the OOM killer");

    /* A crash handler would store the process's memory on the host, unencrypted. */
    r = read_file_at(AT_FDCWD, "/proc/sys/kernel/core_pattern", 4096, &pattern);
    if (r == 0 && strchr("|@", pattern.data[0]))
        r = write_setting_at(process, "coredump_filter", "0");
    return r < 0 && r != -ENOENT ? fail_with(error, r, "can't keep the agent's memory out of core dumps") : 0;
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
    const int r = check_forks(peer.pid, error);
    return r < 0 ? r : undo_inheritance(peer.pid, error);
}

static int check_room(struct error *error)
{
    const struct plan *plan = &keeper.setup->plan;
    struct cgroup_counts counts;
    const struct session *session;
    uint64_t live = keeper.session_count;
    /* Each of these logins takes a server, and its part of the host's disk. */
    const bool by_volumes = plan->scratch.type == SCRATCH_EPHEMERAL && !plan->session.linger &&
                            plan->limits.volumes < plan->limits.sessions;
    const uint64_t limit = by_volumes ? plan->limits.volumes : plan->limits.sessions;
    const char *key = by_volumes ? "volumes" : "sessions";

    /* The end of a login may be waiting in the event queue, behind this one. */
    if (live >= limit)
        LIST_FOREACH (session, &keeper.sessions, link)
            live -= wait_readable(event_get_fd(session->exit), 0) == 0;
    if (live >= limit)
        return fail(error, EAGAIN, "%s has reached its limit of %" PRIu64 " %s ([limits] %s)", keeper.name,
                    limit, key, key);

    /* The login program would only say that it can't fork. */
    const uint64_t lent = reserve_make_room();
    if (keeper.session_count || keeper.shared) {
        cgroup_read_usage(&keeper.cgroup, &counts);
        if (counts.processes + 2 > plan->limits.processes + lent)
            return fail(error, EAGAIN,
                        "%s has reached its limit of %" PRIu64 " processes ([limits] processes)", keeper.name,
                        plan->limits.processes);
    }
    return 0;
}

static json_object *login_record(const char *event, const struct session *session)
{
    json_object *record = audit_record(event, session);
    json_put_text(record, "service", session->request.service);
    if (session->request.remote_user[0])
        json_put_text(record, "user", session->request.remote_user);
    if (session->request.remote_host[0])
        json_put_text(record, "remote_host", session->request.remote_host);
    json_put(record, "pid", json_object_new_int(session->pid));
    return record;
}

static int admit(int socket, struct session *session, struct error *error)
{
    int r = identify(socket, session, error);
    if (r < 0)
        return r;
    if (keeper.stopping)
        return fail(error, ECANCELED, "%s is being stopped; try again", keeper.name);
    if ((r = setup_refresh(error)) < 0 || (r = check_room(error)) < 0 ||
        (r = sandbox_acquire(&session->sandbox, error)) < 0)
        return r;

    /* No session without its record. */
    if ((r = audit_write(login_record("session_start", session), BUDGET_NONE)) < 0)
        return fail_with(error, r, "can't write " AUDIT_LOG);
    return send_grant(socket, session, error);
}

void login_admit(int socket, struct message *message)
{
    struct session *session = must(calloc(1, sizeof(*session)));
    struct error error;

    session->request = *(const struct login_request *)message->body;
    session->request.service[sizeof(session->request.service) - 1] = '\0';
    session->request.remote_user[sizeof(session->request.remote_user) - 1] = '\0';
    session->request.remote_host[sizeof(session->request.remote_host) - 1] = '\0';
    if (admit(socket, session, &error) == 0) {
        outlet_add(session, -1, pidfd_getfd(message->fds[0], STDERR_FILENO, 0));
        session_start(session, socket, take_fd(&message->fds[0]));
        return;
    }

    json_object *record = login_record("login_refused", session);
    json_put_text(record, "reason", error.text);
    audit_write(record, BUDGET_NONE);
    message_send_text(socket, MESSAGE_REFUSED, error.text);
    close(socket);
    exec_forget(session);
    if (session->sandbox)
        sandbox_release(session->sandbox);
    free(session);
}
