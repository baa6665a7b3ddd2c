#include "keeper/scope.h"

#include "base/cleanup.h"
#include "base/deadline.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/socket.h>

#define SYSTEMD_MS 20000

/* systemd makes a scope only around a process. This one holds it open until we hang up on `channel`. */
static pid_t start_placeholder(const char *account, int *channel, struct error *error)
{
    AUTO_FREE char *unit = text_format("--unit=agentsh-%d", getpid());
    AUTO_FREE char *description = text_format("--description=agentsh sandboxes of %s", account);
    /* At shutdown the scope is stopped, and so the volume locked, while the image's filesystem is still
     * there. */
    const char *const argv[] = {"/usr/bin/systemd-run",
                                "--quiet",
                                "--collect",
                                "--scope",
                                "--slice=agentsh",
                                unit,
                                description,
                                "--property=Delegate=yes",
                                "--property=TasksMax=infinity",
                                "--property=After=local-fs.target remote-fs.target",
                                "/bin/cat",
                                NULL};
    char answer[256] = "";
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    *channel = pair[0];
    const int r = write_all(*channel, "\n", 1);
    const pid_t pid = r < 0 ? fail_with(error, r, "can't write to systemd-run")
                            : spawn(argv, (int[]){pair[1], pair[1], pair[1]}, 3, error);
    close(pair[1]);
    if (pid < 0)
        return pid;

    if (wait_readable(*channel, now_ms() + SYSTEMD_MS) == 0 &&
        read(*channel, answer, sizeof(answer) - 1) == 1)
        return pid;
    wait_child(pid, 0);
    return fail(error, EIO, "systemd gives the sandbox no cgroup: %.*s", (int)strcspn(answer, "\n"), answer);
}

/* A `pid` of 0 is the caller. */
static int move_to(const char *hierarchy, const char *path, const char *file, pid_t pid)
{
    AUTO_FREE char *members = text_format(CGROUP_ROOT "/%s%s/%s", hierarchy, path, file);
    AUTO_FREE char *number = text_format("%d", pid);
    return write_setting_at(AT_FDCWD, members, number);
}

/* A cgroup can't hand down controllers while it has a process of its own, even one that is exiting. */
static int move_to_leaf(const struct scope *scope, pid_t model)
{
    AUTO_FREE char *top = text_format(CGROUP_ROOT "%s", scope->path);
    AUTO_FREE char *leaf = text_format("%s/keeper", top);

    int r = make_directory(top, 0755);
    if (r < 0 || (r = make_directory(leaf, 0755)) < 0 ||
        (r = move_to("", scope->path, "keeper/cgroup.procs", 0)) < 0)
        return r;
    return scope->delegated ? move_to("", scope->path, "keeper/cgroup.procs", model) : 0;
}

/* `table` is a /proc/PID/cgroup: the placeholder's, to follow, or else our own, to leave. */
static int move(char *table, pid_t model, bool unified, struct scope *scope)
{
    int r = 0;
    for (char *path; r == 0 && (path = strsep(&table, "\n"));) {
        strsep(&path, ":");
        const char *names = strsep(&path, ":");
        if (!path || (unified && *names) || (!unified && !scope->delegated && equal(path, "/")))
            continue;
        if (scope->delegated && (unified || equal(names, "name=systemd")))
            scope->path = text_copy(path);

        if (unified) {
            r = move_to_leaf(scope, model);
        } else {
            r = move_to(!*names                       ? "unified"
                        : starts_with(names, "name=") ? names + 5
                                                      : names,
                        scope->delegated ? path : "", *names ? "tasks" : "cgroup.procs", 0);
            r = r == -ENOENT ? 0 : r; /* a hierarchy that isn't mounted here */
        }
    }
    return r == 0 && !scope->path ? -ENOENT : r;
}

int scope_enter(const char *account, bool unified, struct scope *out, struct error *error)
{
    CLEANUP(bytes_free) struct bytes table = {0};
    AUTO_CLOSE int channel = -1;

    *out = (struct scope){.delegated = access("/run/systemd/system", F_OK) == 0};
    if (!out->delegated && errno != ENOENT)
        return fail_errno(error, "/run/systemd/system");
    out->path = out->delegated ? NULL : text_copy("/agentsh");
    const pid_t model = out->delegated ? start_placeholder(account, &channel, error) : getpid();
    if (model < 0)
        return model;

    AUTO_FREE char *file = text_format("/proc/%d/cgroup", model);
    int r = read_file_at(AT_FDCWD, file, 65536, &table);
    if (r == 0)
        r = move(table.data, model, unified, out);
    close_fd(&channel);
    if (out->delegated)
        wait_child(model, now_ms() + SYSTEMD_MS);
    return r < 0 ? fail_with(error, r, "the keeper can't leave the login's cgroup") : 0;
}
