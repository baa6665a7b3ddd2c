#include "lib/plan/blueprint/containers.h"

#include "lib/base/cleanup.h"
#include "lib/host/id_ranges.h"
#include "lib/plan/blueprint/offer.h"

#include <linux/major.h>
#include <sys/sysmacros.h>

#define TUN_DEVICE makedev(MISC_MAJOR, 200)
#define SUDO "/usr/bin/sudo"
#define NO_SUDO_PROGRAM LIBEXEC_DIR "/no-sudo"

void containers_lend(struct policy *policy)
{
    if (!policy->syscalls.containers || strings_contain(&policy->environment.path, CONTAINER_COMMANDS))
        return;
    strings_add(&policy->environment.path, CONTAINER_COMMANDS);
    strings_add(&policy->filesystem.etc, "containers/policy.json");
}

static void add_ids(struct layout *layout, const struct policy *policy, const struct account *account,
                    uint32_t first)
{
    static const char *const files[] = {SANDBOX_IDS, "/etc/subuid", "/etc/subgid"};

    FOR_EACH (path, files) {
        struct step *step = layout_offer(layout, policy, STEP_FILE, *path, NULL, 0);
        if (step)
            step->text = text_format("%s:%u:%u\n", account->name, first, ID_RANGE_SIZE);
    }
}

/* For slirp4netns. Only in a network namespace of its own has the agent the right to make an interface. */
static void add_tun(struct layout *layout)
{
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (equal(step->target, "/dev/net/tun"))
            return;
    layout_add(layout, STEP_DEVICE, "/dev/net/tun", NULL, 0)->device = TUN_DEVICE;
}

int containers_add(struct layout *layout, const struct policy *policy, const struct account *account,
                   uint32_t *first_id, struct error *error)
{
    static const char *const links[][2] = {
        {"/etc/containers/containers.conf", CONTAINER_SETTINGS "/containers.conf"},
        {"/etc/containers/registries.conf", CONTAINER_SETTINGS "/registries.conf"},
        {"/run/docker.sock", DOCKER_SOCKET}};

    *first_id = 0;
    if (!policy->syscalls.containers)
        return 0;

    id_ranges_list_consulted(&layout->consulted);
    const int r = id_range_of(account->name, first_id, error);
    if (r < 0)
        return r;
    if (*first_id)
        add_ids(layout, policy, account, *first_id);

    layout_add(layout, STEP_FILESYSTEM, CONTAINERS_RUN, "tmpfs", MAY_WRITE | MAY_EXECUTE)->text =
        text_format("size=64M,mode=700,uid=%u,gid=%u", account->uid, account->gid);
    layout_add(layout, STEP_DIRECTORY, "/dev/mqueue", NULL, 0); /* --ipc host wants it */
    FOR_EACH (link, links)
        layout_offer(layout, policy, STEP_SYMLINK, (*link)[0], (*link)[1], 0);
    add_tun(layout);
    return 0;
}

void sudo_replace(struct layout *layout, const struct policy *policy)
{
    if (policy->filesystem.root)
        return;

    AUTO_FREE char *real = realpath(SUDO, NULL);
    strings_add(&layout->consulted, SUDO);
    if (real && path_within(real, "/usr") && grants_leave_free(policy, real))
        layout_add(layout, STEP_COVER, real, NO_SUDO_PROGRAM, MAY_EXECUTE);
}
