#include "root/keeper/session/notices.h"

#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/base/mount_table.h"
#include "lib/base/peek.h"
#include "lib/base/process.h"
#include "root/keeper/core/plans.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>

#define STREAMS_MAX 16
#define WRITE_MS 2000
#define KILL_MS 100
/* They are outside the account's limits. Beyond this many, we take on no new stream and write no notice. */
#define HELPERS_MAX 256

struct stream {
    LIST_ENTRY(stream) link;
    int fd; /* -1 if it is of a kind that we don't hold */
    int pidfd;
    struct event *exit; /* owns `pidfd`; NULL for the login program's own */
    void (*last_call)(void);
};

static mode_t type_of(int fd, ino_t *inode)
{
    struct statx status = {0};
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
        return 0;
    if (inode)
        *inode = status.stx_ino ^ (ino_t)status.stx_dev_minor << 40;
    return status.stx_mode & S_IFMT;
}

int stream_take_pipe(pid_t pid, int pidfd, int number)
{
    AUTO_FREE char *name = text_format("fd/%d", number);
    struct statx status;

    if (helpers_running(KEEPERS_COPY) >= HELPERS_MAX || peek_file(pid, name, &status) < 0 ||
        !S_ISFIFO(status.stx_mode))
        return -1;
    CLEANUP(stream_close) int fd = pidfd_getfd(pidfd, number, 0);
    return type_of(fd, NULL) == S_IFIFO ? take_fd(&fd) : -1;
}

void stream_close(int *fd)
{
    const mode_t type = type_of(*fd, NULL);
    if (type == S_IFIFO || type == S_IFSOCK)
        helper_close(fd, (struct job){0}, NULL);
    close_fd(fd);
}

/* What the next helper is to write, and where: to `fd`, or with -1 to the process's standard error. */
static struct {
    int fd, pidfd;
    const char *text;
} next;

static int write_notice(void *unused)
{
    const struct volume_spec *account = &plans_latest()->sealed->volume;
    const int fd = next.fd >= 0 ? next.fd : pidfd_getfd(next.pidfd, STDERR_FILENO, 0);
    struct error ignored;
    (void)unused;

    alarm(WRITE_MS / 1000 + 1); /* in case the keeper leaves first */
    if (become_user(account->uid, account->gid, &ignored) == 0)
        dprintf(fd, "agentsh: %s%s", next.text, isatty(fd) ? "\r\n" : "\n");
    return EXIT_SUCCESS;
}

static void notify(int fd, int pidfd, const char *text, struct job job)
{
    struct error why = {"too many helpers"};

    next.fd = fd;
    next.pidfd = pidfd;
    next.text = text;
    job.run = write_notice;
    job.fds = fd >= 0 ? &fd : &pidfd;
    job.fd_count = 1;
    job.patience_ms = WRITE_MS;
    const bool is_started =
        text && helpers_running(KEEPERS_COPY) < HELPERS_MAX && helper_start(&job, NULL, &why) == 0;
    if (!is_started && job.on_end)
        job.on_end(job.owner, -EAGAIN, &why);
}

void notice_process(int pidfd, const char *text, struct job job)
{
    notify(-1, pidfd, text, job);
}

static void on_kill_due(int fd, short what, void *data)
{
    (void)what, (void)data;
    pidfd_send_signal(fd, SIGKILL, NULL, 0);
    close(fd);
}

struct victim {
    int pidfd, signal;
};

static void on_victim_told(void *owner, int result, const struct error *why)
{
    AUTO_FREE struct victim *victim = owner;
    (void)result, (void)why;

    pidfd_send_signal(victim->pidfd, victim->signal, NULL, 0);
    if (event_base_once(events, victim->pidfd, EV_READ, on_kill_due, NULL,
                        &(struct timeval){0, KILL_MS * 1000L}) < 0)
        on_kill_due(victim->pidfd, 0, NULL);
}

void notice_and_kill(int pidfd, const char *text, int signal)
{
    struct victim *victim = must(malloc(sizeof(*victim)));
    *victim = (struct victim){pidfd, signal};
    notice_process(pidfd, text, (struct job){.owner = victim, .on_end = on_victim_told});
}

size_t streams_notify_then(const struct streams *streams, const char *text, struct job job)
{
    const struct stream *stream;
    ino_t told[STREAMS_MAX + 1] = {0};
    size_t count = 0;

    LIST_FOREACH (stream, streams, link) {
        /* The login program's own comes last, and may be the same terminal by another way. */
        bool repeated = !stream->exit && count;
        if (stream->fd < 0 && wait_readable(stream->pidfd, 0) == 0)
            continue;
        const bool known = type_of(stream->fd, &told[count]);
        for (size_t i = 0; i < count && known; i++)
            repeated |= told[i] == told[count];
        if (repeated)
            continue;
        notify(stream->fd, stream->pidfd, text, job);
        count++;
    }
    return count;
}

void streams_notify(const struct streams *streams, const char *text)
{
    streams_notify_then(streams, text, (struct job){0});
}

static void stream_free(struct stream *stream)
{
    LIST_REMOVE(stream, link);
    event_drop(&stream->exit);
    stream_close(&stream->fd);
    free(stream);
}

static void on_process_exit(int fd, short what, void *data)
{
    struct stream *stream = data;
    (void)fd, (void)what;

    stream->last_call();
    stream_free(stream);
}

static struct stream *streams_add(struct streams *streams, int fd, int pidfd)
{
    struct stream *stream = must(malloc(sizeof(*stream)));
    *stream = (struct stream){.fd = fd, .pidfd = pidfd};
    LIST_INSERT_HEAD(streams, stream, link);
    return stream;
}

/* Closing a file on one of these waits for its server, and each helper would close its copy. */
static bool is_served(uint64_t mount)
{
    static const char *const types[] = {"nfs", "fuse", "cifs", "smb", "ceph", "9p", "virtiofs"};
    CLEANUP(mount_table_free) struct mount_table table = {0};

    if (mount_table_read(&table) < 0)
        return true;
    FOR_EACH_IN (entry, table.entries, table.count) {
        if (entry->id != mount)
            continue;
        FOR_EACH (type, types)
            if (starts_with(entry->type, *type))
                return true;
        return false;
    }
    return true;
}

void streams_add_login(struct streams *streams, pid_t pid, int pidfd)
{
    struct statx stream;
    const bool may_hold =
        peek_file(pid, "fd/2", &stream) == 0 && (!S_ISREG(stream.stx_mode) || !is_served(stream.stx_mnt_id));
    streams_add(streams, may_hold ? pidfd_getfd(pidfd, STDERR_FILENO, 0) : -1, pidfd);
}

void streams_add_shell(struct streams *streams, pid_t pid, int pidfd, void (*last_call)(void))
{
    const struct stream *other;
    size_t count = 0;

    LIST_FOREACH (other, streams, link)
        count++;
    if (count >= STREAMS_MAX) {
        close(pidfd);
        return;
    }
    struct stream *stream = streams_add(streams, stream_take_pipe(pid, pidfd, STDERR_FILENO), pidfd);
    stream->last_call = last_call;
    stream->exit = watch_fd(pidfd, on_process_exit, stream);
}

void streams_close(struct streams *streams)
{
    while (!LIST_EMPTY(streams))
        stream_free(LIST_FIRST(streams));
}
