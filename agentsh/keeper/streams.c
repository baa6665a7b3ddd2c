/*
 * The fds that an agent shares with the keeper. A socket can linger, and a pipe wait for a splice, as long as
 * the agent likes. So whatever may block is left to a child, and those are counted.
 */
#include "base/deadline.h"
#include "base/process.h"
#include "keeper/keeper.h"

#include <fcntl.h>
#include <sys/pidfd.h>

/* They are outside the account's limits. Beyond this many, we take on no new stream and write no notice. */
#define HELPERS_MAX 256

struct helper {
    LIST_ENTRY(helper) link;
    pid_t pid;
};

static LIST_HEAD(, helper) helpers;
static unsigned helper_count;

static pid_t fork_helper(void)
{
    const pid_t pid = fork();
    if (pid > 0) {
        struct helper *helper = must(calloc(1, sizeof(*helper)));
        helper->pid = pid;
        LIST_INSERT_HEAD(&helpers, helper, link);
        helper_count++;
    }
    return pid;
}

void streams_on_child_exit(pid_t pid)
{
    struct helper *helper;
    LIST_FOREACH (helper, &helpers, link)
        if (helper->pid == pid) {
            LIST_REMOVE(helper, link);
            free(helper);
            helper_count--;
            return;
        }
}

int stream_take_pipe(pid_t pid, int pidfd, int number)
{
    AUTO_FREE char *path = text_format("/proc/%d/fd/%d", pid, number);
    struct stat status;

    if (helper_count >= HELPERS_MAX || stat(path, &status) < 0 || !S_ISFIFO(status.st_mode))
        return -1;
    CLEANUP(stream_close) int fd = pidfd_getfd(pidfd, number, 0);
    return fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? take_fd(&fd) : -1;
}

void stream_write_notice(int fd, int pidfd, const char *text)
{
    const pid_t child = helper_count < HELPERS_MAX ? fork_helper() : -1;
    if (child == 0) {
        struct error ignored;
        fd = fd >= 0 ? fd : pidfd_getfd(pidfd, STDERR_FILENO, 0);
        close_other_fds(&fd, 1);
        alarm(2);
        if (become_user(keeper.setup->account.uid, keeper.setup->account.gid, &ignored) == 0)
            dprintf(fd, "agentsh: %s%s", text, isatty(fd) ? "\r\n" : "\n");
        _exit(EXIT_SUCCESS);
    }
    AUTO_CLOSE int writer = child < 0 ? -1 : pidfd_open(child, 0);
    if (writer >= 0)
        wait_readable(writer, now_ms() + STREAM_WRITE_MS);
}

void stream_close(int *fd)
{
    struct stat status;
    int gate[2];

    if (*fd >= 0 && fstat(*fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
        pipe2(gate, O_CLOEXEC) == 0) {
        /* The child waits at the gate, so that its close is the last. */
        if (fork_helper() == 0) {
            close_other_fds((int[]){*fd, gate[0]}, 2);
            _exit(TEMP_FAILURE_RETRY(read(gate[0], &status, 1)) != 0);
        }
        close_fd(fd);
        close(gate[0]);
        close(gate[1]);
    }
    close_fd(fd);
}
