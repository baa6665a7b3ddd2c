#include "planner/stamp.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

/* Goes up when the mount table has changed, and whenever that can't be told. */
static unsigned mount_generation(void)
{
    static unsigned generation;
    static int table = -1;

    if (table < 0)
        table = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    if (table < 0 || poll(&(struct pollfd){table, POLLPRI}, 1, 0) != 0)
        generation++;
    return generation;
}

static void add_path(struct strings *parts, const char *path, bool with_contents)
{
    struct stat status = {0};
    const int cause = stat(path, &status) < 0 ? errno : 0;
    const struct timespec changed = with_contents ? status.st_ctim : (struct timespec){0};
    strings_addf(parts, "%d:%jx:%jx:%o:%u:%jx.%lx", cause, (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                 status.st_mode, status.st_uid, (uintmax_t)changed.tv_sec, (unsigned long)changed.tv_nsec);
}

char *host_stamp(const struct layout *layout)
{
    /* What the generated files are copied or globbed from. */
    static const char *const copied[] = {"/etc", "/etc/group", "/etc/hosts", "/etc/resolv.conf"};
    CLEANUP(strings_free) struct strings parts = {0};

    strings_addf(&parts, "%u", mount_generation());
    FOR_EACH (path, copied)
        add_path(&parts, *path, true);
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (step->kind == STEP_BIND)
            add_path(&parts, step->source, false);
    return strings_join(&parts, " ");
}
