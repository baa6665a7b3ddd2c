#include "lib/volume/inheritance.h"

#include "lib/base/cleanup.h"
#include "lib/base/process.h"
#include "lib/base/text.h"
#include "lib/host/id_ranges.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#define MARK "trusted.agentsh.unclaimed"
#define NEEDED_CAPABILITIES                                                                                  \
    (1U << CAP_CHOWN | 1U << CAP_DAC_READ_SEARCH | 1U << CAP_FOWNER | 1U << CAP_FSETID)

struct heir {
    uint32_t uid, gid, first_container_id;
};

static int open_root(int mount)
{
    return openat(mount, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int inheritance_mark(int mount, struct error *error)
{
    AUTO_CLOSE int root = open_root(mount);
    if (root < 0 || fsetxattr(root, MARK, "", 0, 0) < 0)
        return fail_errno(error, "can't mark the clone");
    return 0;
}

/* An agent made this tree, so it is walked without root, and with nothing else in reach. */
static int enter(int root, const struct passwd *helper)
{
    struct error ignored; /* only the code gets to the parent */

    /* Our memory is a copy of one that holds keys. */
    if (mlockall(MCL_CURRENT | MCL_ONFAULT) < 0 || fchdir(root) < 0 || chroot(".") < 0 ||
        prctl(PR_SET_KEEPCAPS, 1) < 0)
        return negative_errno();
    close_other_fds(NULL, 0);

    const int r = become_user(helper->pw_uid, helper->pw_gid, &ignored);
    if (r < 0)
        return r;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return negative_errno();
    return keep_capabilities(NEEDED_CAPABILITIES, &ignored);
}

/* A container's user stays that user, if the heir has containers too. */
static uint32_t inherited_id(uint32_t id, uint32_t own, const struct heir *heir)
{
    if (heir->first_container_id && is_container_id(id))
        return heir->first_container_id + id % ID_RANGE_SIZE;
    return own;
}

static int give_file(const FTSENT *file, const struct heir *heir)
{
    const struct stat *status = file->fts_statp;

    if (file->fts_errno)
        return -file->fts_errno;

    const uid_t uid = inherited_id(status->st_uid, heir->uid, heir);
    const gid_t gid = inherited_id(status->st_gid, heir->gid, heir);
    if (file->fts_info == FTS_DP || (status->st_uid == uid && status->st_gid == gid))
        return 0;
    if (file->fts_level == 1 && status->st_uid == 0 && equal(file->fts_name, DRAFTS_DIRECTORY))
        return 0;
    if (lchown(file->fts_accpath, uid, gid) < 0)
        return negative_errno();
    /* A change of owner clears these. */
    if (S_ISREG(status->st_mode) && (status->st_mode & (S_ISUID | S_ISGID)) &&
        chmod(file->fts_accpath, status->st_mode & 07777) < 0)
        return negative_errno();
    return 0;
}

static int give_tree(const struct heir *heir)
{
    char top[] = "/";

    FTS *tree = fts_open((char *const[]){top, NULL}, FTS_PHYSICAL, NULL);
    if (!tree)
        return negative_errno();
    for (;;) {
        errno = 0;
        const FTSENT *file = fts_read(tree);
        if (!file)
            return -errno;
        const int r = give_file(file, heir);
        if (r < 0)
            return r;
    }
}

static int give_tree_in_child(int root, const struct passwd *helper, const struct heir *heir,
                              int64_t deadline)
{
    const pid_t pid = fork();
    if (pid < 0)
        return negative_errno();
    if (pid == 0) {
        const int r = enter(root, helper);
        if (r < 0)
            _exit(-r);
        _exit(-give_tree(heir));
    }

    const int status = wait_child(pid, deadline);
    if (status < 0)
        return status;
    if (!WIFEXITED(status))
        return -EINTR;
    return -WEXITSTATUS(status);
}

int inheritance_settle(int mount, const struct volume_spec *spec, int64_t deadline, struct error *error)
{
    AUTO_CLOSE int root = open_root(mount);
    if (root < 0)
        return fail_errno(error, "can't open %s's filesystem", spec->account);
    if (spec->uid == 0 || fgetxattr(root, MARK, NULL, 0) < 0)
        return 0;

    const struct passwd *helper = helper_account(error);
    if (!helper)
        return -ESRCH;

    struct heir heir = {spec->uid, spec->gid};
    int r = id_range_of(spec->account, &heir.first_container_id, error);
    if (r < 0)
        return r;

    r = give_tree_in_child(root, helper, &heir, deadline);
    if (r == -ETIMEDOUT)
        return fail(error, ETIMEDOUT,
                    "the cloned files aren't all %s's yet; log in again, or run agentctl volume check %s",
                    spec->account, spec->account);
    if (r < 0)
        return fail_with(error, r, "can't give the cloned files to %s", spec->account);
    /* The mark must not leave the disk before the last file has its owner there. */
    if (syncfs(root) < 0 || fremovexattr(root, MARK) < 0)
        return fail_errno(error, "can't record that the cloned files are %s's", spec->account);
    return 0;
}
