/*
 * Answers what a session's filter passes on: refused calls, execs, and agentsh's own requests. A decision
 * rests on the call's registers and on what the kernel says of the caller, never on the caller's memory.
 */
#include "keeper/keeper.h"

#include <poll.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>

#define THROTTLE_MS 2
#define KILL_MS 100

struct call {
    struct session *session;
    int listener;
    struct seccomp_notif request;
    pid_t pid;
    uint32_t abi; /* libseccomp's token */
    char *name;   /* NULL if libseccomp doesn't know it */
};

static void answer(const struct call *call, int64_t value, int error, uint32_t flags)
{
    struct seccomp_notif_resp response = {call->request.id, value, -error, flags};
    /* Unless the caller has gone, it would wait for ever. Ending the keeper ends the sandbox. */
    if (TEMP_FAILURE_RETRY(ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 && errno != ENOENT)
        abort();
}

static void let_through(const struct call *call)
{
    answer(call, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
}

/* A pidfd of the caller. While its call is still waiting, its number can't have passed to another process. */
static int open_caller(const struct call *call)
{
    uint64_t process = 0;
    AUTO_CLOSE int pidfd = pidfd_open(call->pid, 0);
    if (pidfd < 0 && peek_status(call->pid, "Tgid", 0, 10, &process) == 0)
        pidfd = pidfd_open((pid_t)process, 0);
    return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request.id) == 0 ? take_fd(&pidfd) : -1;
}

static bool is_login_program(const struct call *call)
{
    struct executable program;
    return peek_executable(call->pid, &program) == 0 && same_executable(&program, &call->session->program);
}

static void on_throttle_over(int fd, short what, void *data)
{
    const struct session *session = data;
    (void)fd, (void)what;
    must(event_add(session->listener, NULL) < 0 ? NULL : data);
}

/* Past its budget, a flood slows only the session that makes it. */
static bool admitted(struct session *session, enum audit_budget budget)
{
    if (audit_admits(budget))
        return true;
    event_del(session->listener);
    session->throttle = session->throttle ?: timer_new(on_throttle_over, session);
    timer_set(session->throttle, THROTTLE_MS);
    return false;
}

static void audit_refusal(const struct call *call, const char *event, const char *action)
{
    if (!admitted(call->session, BUDGET_SYSCALLS))
        return;
    AUTO_FREE char *program = peek_program_path(call->pid);
    AUTO_FREE char *number = text_format("%d", call->request.data.nr);
    json_object *record = audit_record(event, call->session);
    json_put_text(record, "syscall", call->name ?: number);
    json_put_text(record, "program", program);
    json_put_text(record, "action", action);
    json_object *registers = json_put(record, "registers", json_object_new_array());
    FOR_EACH (value, call->request.data.args)
        json_push(registers, json_object_new_uint64(*value));
    if (call->abi != seccomp_arch_native())
        json_put_text(record, "abi",
                      call->abi == SCMP_ARCH_X86   ? "x86"
                      : call->abi == SCMP_ARCH_X32 ? "x32"
                                                   : "32-bit");
    audit_write(record, BUDGET_SYSCALLS);
}

static void on_kill_due(int fd, short what, void *data)
{
    (void)what, (void)data;
    pidfd_send_signal(fd, SIGKILL, NULL, 0);
    close(fd);
}

/* By SIGSYS, as the kernel's own kill action would, unless the process could survive that. */
static void kill_caller(const struct call *call)
{
    static const char *const masks[] = {"SigCgt", "SigIgn", "SigBlk"};
    const int pidfd = open_caller(call);
    bool survives = false;

    FOR_EACH (label, masks) {
        uint64_t mask = 0;
        survives |=
            peek_status(call->pid, *label, 0, 16, &mask) < 0 || (mask & (UINT64_C(1) << (SIGSYS - 1)));
    }
    if (pidfd < 0) {
        answer(call, 0, EPERM, 0);
        return;
    }
    pidfd_send_signal(pidfd, survives ? SIGKILL : SIGSYS, NULL, 0);
    if (event_base_once(keeper.events, pidfd, EV_READ, on_kill_due, NULL,
                        &(struct timeval){0, KILL_MS * 1000L}) < 0)
        on_kill_due(pidfd, 0, NULL);
}

/* Such a program can't even exit, so it would crash with no word of why. */
static bool is_foreign_program(const struct call *call)
{
    const struct seccomp_data leaving = {seccomp_syscall_resolve_name_arch(call->abi, "exit_group"),
                                         call->request.data.arch};
    struct executable program;

    return call->abi != seccomp_arch_native() &&
           filter_verdict(&call->session->sandbox->setup->filter, &leaving) == SCMP_ACT_ERRNO(ENOSYS) &&
           peek_executable(call->pid, &program) == 0 && program.stack <= UINT32_MAX;
}

static void explain_foreign_program(const struct call *call)
{
    AUTO_FREE char *program = peek_program_path(call->pid);
    AUTO_CLOSE int pidfd = open_caller(call);
    struct error notice;

    error_set(&notice, 0, "%s is a 32-bit program, and [syscalls] profile admits only 64-bit ones", program);
    notice_process(pidfd, notice.text);
}

static void refuse(const struct call *call, uint32_t verdict)
{
    const bool foreign = is_foreign_program(call);
    const bool kills = foreign || (verdict & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_ERRNO;

    if (call->name && is_login_program(call) && login_program_may(call->name, peek_is_root(call->pid))) {
        let_through(call);
        return;
    }
    audit_refusal(call, "syscall_refused", kills ? "kill" : "deny");
    if (foreign)
        explain_foreign_program(call);
    if (kills)
        kill_caller(call);
    else
        answer(call, 0, call->name ? (int)(verdict & SECCOMP_RET_DATA) : ENOSYS, 0);
}

/*
 * For subprocesses = no. The login program and agentsh start a request's one program, and root here is
 * another module's hook. Any other caller is that one program.
 */
static void judge_exec(const struct call *call)
{
    if (is_login_program(call) || peek_runs(call->pid, call->session->sandbox->root, SHELL_PROGRAM) ||
        peek_is_root(call->pid)) {
        let_through(call);
        return;
    }
    audit_refusal(call, "exec_refused", "deny");
    answer(call, 0, EPERM, 0);
}

/* What agentsh reports is the agent's word, and is logged as such. */
static void note_start(const struct call *call)
{
    CLEANUP(strings_free) struct strings arguments = {0};
    const bool logged = admitted(call->session, BUDGET_COMMANDS);
    const bool cut = logged && peek_strings(call->pid, "cmdline", COMMAND_REPORT_MAX, &arguments) == -EFBIG;
    const int pidfd = open_caller(call);

    if (pidfd >= 0)
        outlet_add(call->session, pidfd, stream_take_pipe(call->pid, pidfd, STDERR_FILENO));
    answer(call, KEEPER_AGREES, 0, 0);
    if (!logged)
        return;

    json_object *record = audit_record("command", call->session);
    json_object *list = json_put(record, "arguments", json_object_new_array());
    for (size_t i = 1; i < arguments.count; i++)
        json_push(list, json_text(arguments.items[i]));
    json_put(record, "truncated", json_object_new_boolean(cut));
    json_put_text(record, "source", "inside");
    audit_write(record, BUDGET_COMMANDS);
}

static void unlock(const struct call *call)
{
    AUTO_CLOSE int pidfd = open_caller(call);
    CLEANUP(stream_close) int key = stream_take_pipe(call->pid, pidfd, (int)call->request.data.args[2]);
    struct pollfd written = {key, 0};
    struct error error;

    /* Nothing may be left to wait for. */
    const int r = poll(&written, 1, 0) != 1 || written.revents != POLLHUP
                      ? fail(&error, EBADF, "the key must come in a pipe whose other end is closed")
                      : volume_unlock(keeper.setup, key, &error);
    if (r < 0 && admitted(call->session, BUDGET_SYSCALLS)) {
        json_object *record = audit_record("unlock_refused", call->session);
        json_put_text(record, "reason", error.text);
        audit_write(record, BUDGET_SYSCALLS);
        notice_process(pidfd, error.text);
    }
    answer(call, r < 0 ? 0 : KEEPER_AGREES, r < 0 ? EPERM : 0, 0);
}

void judge_on_call(int listener, short what, void *data)
{
    struct call call = {.session = data, .listener = listener};
    const struct seccomp_data *registers = &call.request.data;
    struct pollfd ready = {listener, POLLIN};
    (void)what;

    /* Receiving would block on a listener whose processes have all gone, or whose caller was just
     * interrupted. */
    if (poll(&ready, 1, 0) == 1 && ready.revents == POLLHUP) {
        event_drop(&call.session->throttle);
        event_drop(&call.session->listener);
        if (!call.session->exit)
            session_free(call.session);
    }
    if (!(ready.revents & POLLIN) || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call.request) < 0)
        return;

    call.abi =
        registers->arch == SCMP_ARCH_X86_64 && (registers->nr & X32_BIT) ? SCMP_ARCH_X32 : registers->arch;
    AUTO_FREE char *name = seccomp_syscall_resolve_num_arch(call.abi, registers->nr);
    const uint32_t verdict = filter_verdict(&call.session->sandbox->setup->filter, registers);
    const bool is_request = name && equal(name, "prctl") && (uint32_t)registers->args[0] == KEEPER_CALL;

    call.pid = (pid_t)call.request.pid;
    call.name = name;
    if (is_request && (uint32_t)registers->args[1] == CALL_STARTED)
        note_start(&call);
    else if (is_request && (uint32_t)registers->args[1] == CALL_UNLOCK)
        unlock(&call);
    else if (name && starts_with(name, "execve") &&
             (verdict == SECCOMP_RET_ALLOW || verdict == SECCOMP_RET_LOG))
        judge_exec(&call);
    else if (is_request)
        answer(&call, 0, EINVAL, 0);
    else
        refuse(&call, verdict);
}
