#include "keeper/cgroup.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "keeper/scope.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#define CPU_PERIOD_US 100000

static const char *const controller_names[CONTROLLER_COUNT] = {"memory", "pids", "cpu"};

static bool is_filesystem(const char *path, long magic)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == magic;
}

static int write_in(const char *directory, const char *file, const char *text)
{
    AUTO_FREE char *path = text_format("%s/%s", directory, file);
    return write_setting_at(AT_FDCWD, path, text);
}

/* Gives -ENOENT if the host lacks the controller. */
static int open_controller(struct cgroup *cgroup, enum controller controller, const struct scope *scope,
                           const char *account)
{
    const char *name = controller_names[controller];
    AUTO_FREE char *top = text_format(CGROUP_ROOT "/%s", cgroup->unified ? "" : name);
    AUTO_FREE char *ours = text_format("%s%s", top, scope->path);
    AUTO_FREE char *own = text_format("%s/agent-%s", ours, account);
    AUTO_FREE char *enable = text_format("+%s", name);

    if (!cgroup->unified && !is_filesystem(top, CGROUP_SUPER_MAGIC))
        return -ENOENT;
    int r = scope->delegated ? 0 : make_directory(ours, 0755);
    if (r == 0 && cgroup->unified && !scope->delegated)
        r = write_in(top, "cgroup.subtree_control", enable);
    if (r == 0 && cgroup->unified)
        r = write_in(ours, "cgroup.subtree_control", enable);
    if (r < 0 || (r = make_directory(own, 0755)) < 0)
        return r == -EINVAL ? -ENOENT : r;

    if (!cgroup->unified || !cgroup->join_count) {
        /* v1's tasks moves one thread, as a login program has, without waiting for a machine-wide lock. */
        AUTO_FREE char *file = text_format("%s/%s", own, cgroup->unified ? "cgroup.procs" : "tasks");
        const int fd = open(file, O_WRONLY | O_CLOEXEC);
        if (fd < 0)
            return negative_errno();
        cgroup->joins[cgroup->join_count++] = fd;
    }
    cgroup->directories[controller] = TAKE_POINTER(own);
    return 0;
}

int cgroup_open(const char *account, struct cgroup *out, struct error *error)
{
    *out = (struct cgroup){.unified = is_filesystem(CGROUP_ROOT, CGROUP2_SUPER_MAGIC)};
    struct scope scope;
    int r = scope_enter(account, out->unified, &scope, error);

    for (enum controller controller = 0; controller < CONTROLLER_COUNT && r == 0; controller++) {
        r = open_controller(out, controller, &scope, account);
        r = r == -ENOENT ? 0 : r;
        if (r < 0)
            error_set(error, -r, "can't set up the %s cgroup in " CGROUP_ROOT, controller_names[controller]);
    }
    free(scope.path);
    return r;
}

static int set_memory(const char *directory, bool unified, uint64_t bytes)
{
    AUTO_FREE char *limit =
        bytes == UNLIMITED ? text_copy(unified ? "max" : "-1") : text_format("%" PRIu64, bytes);
    const char *swap_file = unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";

    /* v1 wants memory plus swap to be at least memory, at every step. The file is there only with swap
     * accounting. */
    int r = unified ? 0 : write_in(directory, swap_file, "-1");
    if ((r < 0 && r != -ENOENT) ||
        (r = write_in(directory, unified ? "memory.max" : "memory.limit_in_bytes", limit)) < 0)
        return r;
    r = write_in(directory, swap_file, unified && bytes != UNLIMITED ? "0" : limit);
    return r == -ENOENT ? 0 : r;
}

static int set_processes(const char *directory, bool unified, uint64_t count)
{
    (void)unified;
    AUTO_FREE char *limit = count == UNLIMITED ? text_copy("max") : text_format("%" PRIu64, count);
    return write_in(directory, "pids.max", limit);
}

static int set_cpu(const char *directory, bool unified, uint64_t percent)
{
    AUTO_FREE char *quota = percent == UNLIMITED ? text_copy(unified ? "max" : "-1")
                                                 : text_format("%" PRIu64, percent * CPU_PERIOD_US / 100);
    const int r = write_in(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    return r == -ENOENT && percent == UNLIMITED ? 0 : r;
}

int cgroup_set_limits(const struct cgroup *cgroup, const struct plan *plan, struct error *error)
{
    const struct {
        const char *key;
        uint64_t value;
        int (*set)(const char *directory, bool unified, uint64_t value);
    } limits[CONTROLLER_COUNT] = {{"memory", plan->limits.memory, set_memory},
                                  {"processes", plan->limits.processes, set_processes},
                                  {"cpu", plan->limits.cpu_percent, set_cpu}};

    for (size_t i = 0; i < CONTROLLER_COUNT; i++) {
        const char *origin = plan_origin(plan, "limits", limits[i].key, NULL);
        if (!cgroup->directories[i] && limits[i].value != UNLIMITED)
            return fail(error, ENOTSUP,
                        "%s: this host has no %s cgroup controller; enable it, or set %s = unlimited", origin,
                        controller_names[i], limits[i].key);
        const int r = cgroup->directories[i]
                          ? limits[i].set(cgroup->directories[i], cgroup->unified, limits[i].value)
                          : 0;
        if (r < 0)
            return fail_with(error, r, "%s: can't set the %s limit", origin, limits[i].key);
    }
    return 0;
}

/* The number after `label` in a file, or 0. These figures only inform. */
static uint64_t read_count(const char *directory, const char *file, const char *label)
{
    CLEANUP(bytes_free) struct bytes text = {0};
    AUTO_FREE char *path = text_format("%s/%s", directory ?: "", file);
    const char *found =
        directory && read_file_at(AT_FDCWD, path, 65536, &text) == 0 ? strstr(text.data, label) : NULL;
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

void cgroup_read_strikes(const struct cgroup *cgroup, struct cgroup_counts *out)
{
    out->oom_kills = read_count(cgroup->directories[CONTROL_MEMORY],
                                cgroup->unified ? "memory.events" : "memory.oom_control", "\noom_kill ");
    out->refused_forks = read_count(cgroup->directories[CONTROL_PIDS], "pids.events", "max ");
}

void cgroup_read_usage(const struct cgroup *cgroup, struct cgroup_counts *out)
{
    out->memory = read_count(cgroup->directories[CONTROL_MEMORY],
                             cgroup->unified ? "memory.current" : "memory.usage_in_bytes", "");
    out->processes = read_count(cgroup->directories[CONTROL_PIDS], "pids.current", "");
}

uint64_t cgroup_read_cache(const struct cgroup *cgroup)
{
    return read_count(cgroup->directories[CONTROL_MEMORY], "memory.stat", "\nactive_file ") +
           read_count(cgroup->directories[CONTROL_MEMORY], "memory.stat", "\ninactive_file ");
}

void cgroup_remove(struct cgroup *cgroup)
{
    FOR_EACH_IN (fd, cgroup->joins, cgroup->join_count)
        close_fd(fd);
    FOR_EACH (directory, cgroup->directories) {
        /* A process leaves its cgroup a moment after it is seen to end. */
        for (int tries = 0; *directory && rmdir(*directory) < 0 && errno == EBUSY && tries < 200; tries++)
            usleep(1000);
        free(*directory);
    }
    *cgroup = (struct cgroup){0};
}
