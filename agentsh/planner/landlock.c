#include "planner/landlock.h"

#include "base/cleanup.h"
#include "base/landlock_rules.h"
#include "base/resolve.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>

#define READING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ON_FILES                                                                                             \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |             \
     LANDLOCK_ACCESS_FS_TRUNCATE)
#define SCOPE_ABSTRACT_SOCKETS 1
#define SCOPES_ABI 6

int landlock_abi(void)
{
    const int abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return abi >= 0 ? abi : errno == ENOSYS || errno == EOPNOTSUPP ? 0 : negative_errno();
}

static int allow_step(int ruleset, int root, const struct step *step, uint64_t handled)
{
    const uint64_t changing = handled & ~(READING | LANDLOCK_ACCESS_FS_EXECUTE |
                                          LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK);
    uint64_t rights = (step->flags & MAY_WRITE ? changing : 0) |
                      (step->flags & MAY_EXECUTE ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
    struct stat status;

    /* Rights are inherited, so a grant in the workspace needs none, and its path is the agent's to change. */
    if (!rights || starts_with(step->target, WORKSPACE "/"))
        return 0;
    AUTO_CLOSE int fd = open_in_root(root, step->target, O_PATH, RESOLVE_NO_SYMLINKS);
    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    rights |= READING; /* so that a check can stop here, short of the root */
    return landlock_allow(ruleset, fd, S_ISDIR(status.st_mode) ? rights : rights & ON_FILES);
}

int landlock_ruleset(const struct plan *plan, const struct layout *layout, int root, int *out,
                     struct error *error)
{
    const int abi = plan->filesystem.landlock == LANDLOCK_OFF ? 0 : landlock_abi();
    *out = -1;
    if (abi < 0)
        return fail_with(error, abi, "can't ask for Landlock's version");
    if (abi < LANDLOCK_ABI_NEEDED && plan->filesystem.landlock == LANDLOCK_REQUIRED)
        return fail(error, ENOTSUP, "%s: landlock = required, but this kernel lacks Landlock ABI %d",
                    plan_origin(plan, "filesystem", "landlock", NULL), LANDLOCK_ABI_NEEDED);
    if (abi < LANDLOCK_ABI_NEEDED)
        return 0;

    /* The kernel's struct, which is newer than Debian 12's header. */
    const struct {
        uint64_t filesystem, network, scoped;
    } handled = {.filesystem = (abi > 2 ? LANDLOCK_ACCESS_FS_TRUNCATE : LANDLOCK_ACCESS_FS_REFER) * 2 - 1,
                 .scoped =
                     abi >= SCOPES_ABI && plan->network.mode == NETWORK_HOST ? SCOPE_ABSTRACT_SOCKETS : 0};
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

    int r = ruleset < 0 ? negative_errno() : landlock_allow(ruleset, root, READING);
    for (size_t i = 0; i < layout->count && r == 0; i++)
        r = allow_step(ruleset, root, &layout->steps[i], handled.filesystem);
    if (r < 0)
        return fail_with(error, r, "can't make the Landlock rules");
    *out = take_fd(&ruleset);
    return 0;
}
