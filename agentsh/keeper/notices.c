/* Tells the user, on their standard error, what the keeper has seen or done. */
#include "base/deadline.h"
#include "keeper/keeper.h"
#include "policy/values.h"

#include <inttypes.h>

#define OUTLETS_MAX 16

/* Held open until its process ends, so that a last notice arrives before the end of the stream. */
struct outlet {
    LIST_ENTRY(outlet) link;
    int fd;             /* -1 if it is of a kind that we don't hold */
    struct event *exit; /* NULL for the login program's own */
};

void notice_process(int pidfd, const char *text)
{
    stream_write_notice(-1, pidfd, text);
}

void notice_session(const struct session *session, const char *text)
{
    const int64_t deadline = now_ms() + 2L * STREAM_WRITE_MS;
    const struct outlet *outlet;
    struct stat told[OUTLETS_MAX + 1] = {{0}};
    size_t count = 0;

    LIST_FOREACH (outlet, &session->outlets, link) {
        /* The login program's own comes last, and may be the same terminal by another way. */
        bool repeated = !outlet->exit && count;
        if (outlet->fd < 0 && outlet->exit && wait_readable(event_get_fd(outlet->exit), 0) == 0)
            continue;
        for (size_t i = 0; i < count && fstat(outlet->fd, &told[count]) == 0; i++)
            repeated |= same_inode(&told[i], &told[count]);
        if (repeated || now_ms() > deadline)
            continue;
        stream_write_notice(outlet->fd, outlet->exit ? event_get_fd(outlet->exit) : -1, text);
        fstat(outlet->fd, &told[count++]);
    }
}

static void outlet_free(struct outlet *outlet)
{
    LIST_REMOVE(outlet, link);
    event_drop(&outlet->exit);
    stream_close(&outlet->fd);
    free(outlet);
}

static void on_process_exit(int fd, short what, void *data)
{
    (void)fd, (void)what;
    limits_check();
    outlet_free(data);
}

void outlet_add(struct session *session, int pidfd, int fd)
{
    AUTO_CLOSE int process = pidfd;
    CLEANUP(stream_close) int stream = fd;
    const struct outlet *other;
    size_t count = 0;

    LIST_FOREACH (other, &session->outlets, link)
        count++;
    if (count >= OUTLETS_MAX)
        return;

    struct outlet *outlet = must(calloc(1, sizeof(*outlet)));
    outlet->fd = take_fd(&stream);
    if (process >= 0)
        outlet->exit = watch_fd(take_fd(&process), on_process_exit, outlet);
    LIST_INSERT_HEAD(&session->outlets, outlet, link);
}

void outlets_close(struct session *session)
{
    while (!LIST_EMPTY(&session->outlets))
        outlet_free(LIST_FIRST(&session->outlets));
}

static void announce(const char *limit, uint64_t count, const char *text)
{
    const struct session *session;
    if (audit_admits(BUDGET_LIMITS)) {
        json_object *record = audit_record("limit", NULL);
        json_put_text(record, "limit", limit);
        json_put(record, "count", json_object_new_uint64(count));
        audit_write(record, BUDGET_LIMITS);
    }
    /* The limits are the account's, so every session hears, unless that takes too long. */
    const int64_t deadline = now_ms() + 1000;
    LIST_FOREACH (session, &keeper.sessions, link)
        if (now_ms() < deadline)
            notice_session(session, text);
}

void limits_check(void)
{
    static struct cgroup_counts known;
    struct cgroup_counts now;

    cgroup_read_strikes(&keeper.cgroup, &now);
    if (keeper.setup && now.oom_kills > known.oom_kills) {
        AUTO_FREE char *size = format_size(keeper.setup->plan.limits.memory);
        AUTO_FREE char *text =
            text_format("out of memory: a process was killed (the account's limit is %s, [limits] memory)",
                        keeper.setup->plan.limits.memory == UNLIMITED ? "unlimited" : size);
        announce("memory", now.oom_kills - known.oom_kills, text);
    }
    if (keeper.setup && now.refused_forks > known.refused_forks) {
        AUTO_FREE char *text = text_format(
            "a process or thread couldn't start (the account's limit is %" PRIu64 ", [limits] processes)",
            keeper.setup->plan.limits.processes);
        announce("processes", now.refused_forks - known.refused_forks, text);
    }
    known = now;
}
