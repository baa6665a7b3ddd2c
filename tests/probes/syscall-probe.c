/*
 * Usage: syscall-probe CALL...
 * Prints "CALL: VERDICT" for each: what the seccomp filters in force do with it. The verdict is "allowed",
 * an errno or a signal. A call is a name from the table, or a number.
 *
 * The kernel's own EPERM or ENOSYS would look like the filter's, so no call is carried out. The probe adds a
 * filter that hands every call to a tracer. Refusals outrank tracing: only allowed calls get that far.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CALL(call) .name = #call, .number = SYS_##call
#define HIGH_BITS (1L << 32)
#define X32_BIT 0x40000000L

enum {
    SETUP_FAILED = 255
};

struct call {
    const char *name;
    long number;
    long arguments[3];
    bool is_i386;
};

static const struct call calls[] = {
    {CALL(getpid)},
    {CALL(ptrace)},
    {CALL(setuid), {-1}}, /* a real uid would go to the keeper, past the probe's own filter */
    {CALL(execve)},
    {CALL(execveat)},
    {CALL(memfd_create)},
    {CALL(mount)},
    {CALL(umount2)},
    {CALL(pivot_root)},
    {CALL(chroot)},
    {CALL(fsopen)},
    {CALL(fsconfig)},
    {CALL(fsmount)},
    {CALL(fspick)},
    {CALL(open_tree)},
    {CALL(move_mount)},
    {CALL(mount_setattr)},
    {CALL(setns)},
    {CALL(clone3)},
    {CALL(bpf)},
    {CALL(perf_event_open)},
    {CALL(init_module)},
    {CALL(finit_module)},
    {CALL(delete_module)},
    {CALL(kexec_load)},
    {CALL(kexec_file_load)},
    {CALL(keyctl)},
    {CALL(add_key)},
    {CALL(request_key)},
    {CALL(userfaultfd)},
    {CALL(io_uring_setup)},
    {CALL(io_uring_enter)},
    {CALL(io_uring_register)},
    {CALL(open_by_handle_at)},
    {"clone-process", SYS_clone, {SIGCHLD}},
    {"clone-thread", SYS_clone, {CLONE_VM | CLONE_SIGHAND | CLONE_THREAD}},
    {"clone-user", SYS_clone, {CLONE_NEWUSER}},
    {"clone-mnt", SYS_clone, {CLONE_NEWNS}},
    {"clone-pid", SYS_clone, {CLONE_NEWPID}},
    {"clone-net", SYS_clone, {CLONE_NEWNET}},
    {"clone-ipc", SYS_clone, {CLONE_NEWIPC}},
    {"clone-uts", SYS_clone, {CLONE_NEWUTS}},
    {"clone-cgroup", SYS_clone, {CLONE_NEWCGROUP}},
    {"unshare-user", SYS_unshare, {CLONE_NEWUSER}},
    {"unshare-mnt", SYS_unshare, {CLONE_NEWNS}},
    {"unshare-pid", SYS_unshare, {CLONE_NEWPID}},
    {"unshare-net", SYS_unshare, {CLONE_NEWNET}},
    {"unshare-ipc", SYS_unshare, {CLONE_NEWIPC}},
    {"unshare-uts", SYS_unshare, {CLONE_NEWUTS}},
    {"unshare-cgroup", SYS_unshare, {CLONE_NEWCGROUP}},
    {"unshare-time", SYS_unshare, {CLONE_NEWTIME}},
    {"ioctl-TIOCGWINSZ", SYS_ioctl, {0, TIOCGWINSZ}},
    {"listener", SYS_seccomp, {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER}},
    {"ioctl-TIOCSTI", SYS_ioctl, {0, TIOCSTI}},
    {"ioctl-TIOCSTI-high", SYS_ioctl, {0, TIOCSTI | HIGH_BITS}},
    {"ioctl-TIOCLINUX", SYS_ioctl, {0, TIOCLINUX}},
    {"ioctl-TIOCLINUX-high", SYS_ioctl, {0, TIOCLINUX | HIGH_BITS}},
    {"socket-unix", SYS_socket, {AF_UNIX, SOCK_STREAM}},
    {"socket-inet", SYS_socket, {AF_INET, SOCK_STREAM}},
    {"socket-inet6", SYS_socket, {AF_INET6, SOCK_STREAM}},
    {"socket-route", SYS_socket, {AF_NETLINK, SOCK_RAW}},
    {"socket-vsock", SYS_socket, {AF_VSOCK, SOCK_STREAM}},
    {"socket-vsock-high", SYS_socket, {AF_VSOCK | HIGH_BITS, SOCK_STREAM}},
    {"socket-packet", SYS_socket, {AF_PACKET, SOCK_RAW}},
    {"socket-alg", SYS_socket, {AF_ALG, SOCK_SEQPACKET}},
#ifdef __x86_64__
    {"x32-getpid", X32_BIT | SYS_getpid},
    {"x32-mount", X32_BIT | SYS_mount},
    {"i386-getpid", 20, .is_i386 = true},
    {"i386-mount", 21, .is_i386 = true},
    {"i386-umount", 22, .is_i386 = true},
    {"i386-setuid32", 213, .is_i386 = true},
    {"i386-ioctl-TIOCSTI", 54, {0, TIOCSTI}, true},
    {"i386-clone-user", 120, {CLONE_NEWUSER}, true},
    {"i386-unshare-user", 310, {CLONE_NEWUSER}, true},
#endif
};

/* Returns the call's errno, or 0. */
static int make_call(const struct call *call)
{
#ifdef __x86_64__
    if (call->is_i386) {
        int result = (int)call->number;
        __asm__ volatile("int $0x80"
                         : "+a"(result)
                         : "b"(call->arguments[0]), "c"(call->arguments[1])
                         : "memory");
        return result < 0 ? -result : 0;
    }
#endif
    const long *argument = call->arguments;
    return syscall(call->number, argument[0], argument[1], argument[2], 0L, 0L, 0L) < 0 ? errno : 0;
}

static _Noreturn void attempt(const struct call *call)
{
    struct sock_filter trace_all_but_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
    };
    const struct sock_fprog program = {COUNT(trace_all_but_exit), trace_all_but_exit};

    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0 || raise(SIGSTOP) != 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0 ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) < 0)
        _exit(SETUP_FAILED);
    _exit(make_call(call));
}

/* Returns the wait status of a child that has attempted the call, or -1. */
static int watch_attempt(const struct call *call)
{
    int status;
    const pid_t child = fork();

    if (child == 0)
        attempt(call);
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFSTOPPED(status) ||
        ptrace(PTRACE_SETOPTIONS, child, NULL, (long)(PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL)) < 0 ||
        ptrace(PTRACE_CONT, child, NULL, NULL) < 0 || waitpid(child, &status, 0) < 0)
        return -1;
    if (WIFSTOPPED(status)) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == SETUP_FAILED ? -1 : status;
}

static void print_verdict(const char *name, int status)
{
    if (WIFEXITED(status))
        printf("%s: %s\n", name, strerrorname_np(WEXITSTATUS(status)));
    else if (status >> 16 == PTRACE_EVENT_SECCOMP)
        printf("%s: allowed\n", name);
    else
        printf("%s: SIG%s\n", name, sigabbrev_np(WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status)));
}

static bool find_call(const char *name, struct call *found)
{
    for (size_t i = 0; i < COUNT(calls); i++)
        if (strcmp(calls[i].name, name) == 0) {
            *found = calls[i];
            return true;
        }

    char *end;
    *found = (struct call){name, strtol(name, &end, 0)};
    return end != name && *end == '\0';
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct call call;
        if (!find_call(argv[i], &call)) {
            fprintf(stderr, "syscall-probe: unknown call \"%s\"; give its number\n", argv[i]);
            return 2;
        }
        const int status = watch_attempt(&call);
        if (status < 0) {
            fprintf(stderr, "syscall-probe: can't trace a child; it needs ptrace and seccomp\n");
            return 2;
        }
        print_verdict(call.name, status);
    }
    return 0;
}
