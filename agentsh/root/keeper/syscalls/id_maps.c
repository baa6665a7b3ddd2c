#include "root/keeper/syscalls/id_maps.h"

#include "lib/base/container_names.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>

static int write_map(int file, uint32_t own, uint32_t first)
{
    AUTO_FREE char *map = text_format("0 %u 1\n1 %u %u\n", own, first, ID_RANGE_SIZE);
    return write_all(file, map, strlen(map));
}

/*
 * The agent gives only a number. It is looked up in the sandbox's own /proc, where no other process shows and
 * nothing waits for the agent. The kernel takes a map only once, and only for a child of our own namespace.
 */
int id_maps_write(const struct call *call)
{
    const struct sealed_plan *plan = call->session->plan->sealed;
    AUTO_FREE char *path = text_format("proc/%u", (unsigned)call->request.data.args[2]);
    uid_t owner = 0;

    if (!plan->first_container_id || call->session->sandbox->root < 0)
        return -EPERM;

    AUTO_CLOSE int process = openat(call->session->sandbox->root, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process < 0)
        return -ESRCH;
    AUTO_CLOSE int uid_map = openat(process, "uid_map", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int gid_map = openat(process, "gid_map", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int users = openat(process, "ns/user", O_RDONLY | O_CLOEXEC);
    if (uid_map < 0 || gid_map < 0 || users < 0 || ioctl(users, NS_GET_OWNER_UID, &owner) < 0)
        return negative_errno();
    if (owner != plan->volume.uid)
        return -EPERM;

    const int r = write_map(uid_map, plan->volume.uid, plan->first_container_id);
    if (r < 0)
        return r;
    return write_map(gid_map, plan->volume.gid, plan->first_container_id);
}
