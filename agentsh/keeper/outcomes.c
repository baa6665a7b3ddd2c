#include "keeper/outcomes.h"

#include "keeper/exec_rules.h"
#include "keeper/sessions.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum telling {
    TELLS_NOTHING,
    TELLS_BY_OWN_EXIT,    /* the login program exits as its command did */
    TELLS_AS_PARENT,      /* it is the command's parent */
    TELLS_AS_GRANDPARENT, /* a fork of it is the parent of each command, and that is always agentsh */
};

static enum telling telling_of(const struct session *session)
{
    static const struct {
        const char *service;
        enum telling telling;
    } ways[] = {
        {"su", TELLS_BY_OWN_EXIT},     {"su-l", TELLS_BY_OWN_EXIT},    {"sudo", TELLS_BY_OWN_EXIT},
        {"sudo-i", TELLS_BY_OWN_EXIT}, {"runuser", TELLS_BY_OWN_EXIT}, {"runuser-l", TELLS_BY_OWN_EXIT},
        {"cron", TELLS_AS_PARENT},     {"login", TELLS_AS_PARENT},     {"sshd", TELLS_AS_GRANDPARENT},
    };

    FOR_EACH (way, ways)
        if (equal(way->service, session->request.service))
            return way->telling;
    return TELLS_NOTHING;
}

static void follow(struct session *session, pid_t witness)
{
    session->outcome.witness = witness;
    exec_follow(session, witness);
}

void outcome_note_admission(struct session *session)
{
    if (telling_of(session) == TELLS_AS_PARENT)
        follow(session, session->pid);
}

void outcome_note_shell(struct session *session, pid_t shell)
{
    if (telling_of(session) != TELLS_AS_GRANDPARENT || session->outcome.witness)
        return;
    const pid_t parent = (pid_t)peek_stat(shell, STAT_PARENT);
    if ((pid_t)peek_stat(parent, STAT_PARENT) == session->pid)
        follow(session, parent);
}

/* Of the processes that this one has waited for. */
static uint64_t children_cpu_ms(pid_t pid)
{
    return (peek_stat(pid, STAT_CHILDREN_USER_TIME) + peek_stat(pid, STAT_CHILDREN_SYSTEM_TIME)) * 1000 /
           (uint64_t)sysconf(_SC_CLK_TCK);
}

void outcome_note_closing(struct session *session, uint64_t peak_kib)
{
    struct outcome *outcome = &session->outcome;
    CLEANUP(bytes_free) struct bytes children = {0};

    outcome->has_usage = peek_children(session->pid, &children) == 0;
    outcome->cpu_ms = children_cpu_ms(session->pid);
    /* sshd doesn't wait for its fork. The kernel shows us the time of what that ran, but not the memory. */
    pid_t child;
    for (char *rest = children.data; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
        outcome->cpu_ms += children_cpu_ms(child);
    outcome->peak_bytes = telling_of(session) == TELLS_AS_GRANDPARENT ? 0 : peak_kib * 1024;

    if (telling_of(session) == TELLS_BY_OWN_EXIT)
        follow(session, session->pid);
}

static void note_end(struct outcome *outcome, bool exited, int number)
{
    outcome->exit_status = exited ? number : 128 + number;
    outcome->has_status = true;
}

void outcome_on_child_signal(struct session *session, pid_t pid)
{
    const enum telling telling = telling_of(session);
    siginfo_t child = {0};

    /* An ssh connection may run many commands, and the last counts. cron starts a mailer after its one. */
    if (pid != session->outcome.witness || telling == TELLS_BY_OWN_EXIT ||
        (telling == TELLS_AS_PARENT && session->outcome.has_status) ||
        ptrace(PTRACE_GETSIGINFO, pid, 0, &child) < 0)
        return;
    /* Only the kernel can send these codes. A child of root's is another module's hook. */
    if (child.si_uid &&
        (child.si_code == CLD_EXITED || child.si_code == CLD_KILLED || child.si_code == CLD_DUMPED))
        note_end(&session->outcome, child.si_code == CLD_EXITED, child.si_status);
}

void outcome_on_exit(struct session *session, pid_t pid, int wait_status)
{
    if (pid != session->outcome.witness || telling_of(session) != TELLS_BY_OWN_EXIT)
        return;
    note_end(&session->outcome, WIFEXITED(wait_status),
             WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status));
}

void outcome_put(struct session *session, json_object *record)
{
    const struct outcome *outcome = &session->outcome;
    int status = 0;

    /* Its pidfd may have told us of its end before SIGCHLD did. */
    if (outcome->witness == session->pid && waitpid(session->pid, &status, WNOHANG | __WALL) > 0)
        exec_on_child_event(session->pid, status);

    if (outcome->has_status)
        json_put(record, "exit_status", json_object_new_int(outcome->exit_status));
    if (outcome->has_usage)
        json_put(record, "cpu_milliseconds", json_object_new_uint64(outcome->cpu_ms));
    if (outcome->peak_bytes)
        json_put(record, "peak_memory_bytes", json_object_new_uint64(outcome->peak_bytes));
}
