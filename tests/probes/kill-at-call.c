/*
 * Usage: kill-at-call CALL N COMMAND..., as root.
 * Runs COMMAND, and kills whichever of its processes makes the Nth system call of that name. It returns
 * COMMAND's status. strace can stop at one call alone only under no_new_privs, where sudo fails.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FAILURE 125

static long number_of(const char *name)
{
    static const struct {
        const char *name;
        long number;
    } calls[] = {
#ifdef SYS_rename
        {"rename", SYS_rename},
#endif
        {"renameat", SYS_renameat}, {"renameat2", SYS_renameat2}, {"fsync", SYS_fsync},
        {"unlinkat", SYS_unlinkat}, {"wait4", SYS_wait4},         {"syncfs", SYS_syncfs},
    };

    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
        if (strcmp(calls[i].name, name) == 0)
            return calls[i].number;
    return -1;
}

static int run_filtered(long call, char *const command[])
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    raise(SIGSTOP);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){sizeof(code) / sizeof(*code), code}) == 0)
        execvp(command[0], command);
    return OWN_FAILURE;
}

int main(int argc, char **argv)
{
    const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
    int status = 0, result = OWN_FAILURE;

    if (argc < 4 || number_of(argv[1]) < 0)
        return OWN_FAILURE;
    long calls_left = strtol(argv[2], NULL, 10);

    const pid_t command = fork();
    if (command == 0)
        _exit(run_filtered(number_of(argv[1]), argv + 3));
    if (waitpid(command, &status, WUNTRACED) < 0 || ptrace(PTRACE_SEIZE, command, 0, options) < 0)
        return OWN_FAILURE;
    kill(command, SIGCONT);

    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        const int event = status >> 16;
        if (WIFSTOPPED(status) && event == PTRACE_EVENT_SECCOMP && --calls_left == 0)
            kill(pid, SIGKILL);
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, pid, 0, event ? 0 : WSTOPSIG(status));
        else if (pid == command)
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return result;
}
