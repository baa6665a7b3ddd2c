#include "root/init/draft_store.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/helper.h"
#include "lib/base/resolve.h"
#include "lib/host/id_ranges.h"

#include <libgen.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#define BY_OWNER "by"
#define ATTEMPTS 3

/* One name, and never a link. Makes it, as root's, if it is missing. */
static int open_directory(int parent, const char *name)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

    int fd = openat(parent, name, flags);
    if (fd < 0 && errno == ENOENT && (mkdirat(parent, name, 0700) == 0 || errno == EEXIST))
        fd = openat(parent, name, flags);
    return fd < 0 ? negative_errno() : fd;
}

static bool is_roots_alone(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && status->st_uid == 0 && !(status->st_mode & 077);
}

static int open_roots_directory(int parent, const char *name)
{
    struct stat status;

    AUTO_CLOSE int fd = open_directory(parent, name);
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return negative_errno();
    return is_roots_alone(&status) ? take_fd(&fd) : -EPERM;
}

/* The agent owns the top of its volume, and may have taken the name first. */
static int move_squatter(int top)
{
    struct stat status;
    uint32_t number = 0;

    if (fstatat(top, DRAFTS_DIRECTORY, &status, AT_SYMLINK_NOFOLLOW) < 0 || is_roots_alone(&status))
        return 0;
    if (getrandom(&number, sizeof(number), 0) < 0)
        return negative_errno();
    AUTO_FREE char *aside = text_format(DRAFTS_DIRECTORY ".moved-%08x", number);
    return renameat2(top, DRAFTS_DIRECTORY, top, aside, RENAME_NOREPLACE) < 0 ? negative_errno() : 0;
}

/* Or the agent could rename it, and every draft would be gone. */
static int pin(int top, int directory)
{
    struct stat named, opened;
    int flags = 0;

    if (ioctl(directory, FS_IOC_GETFLAGS, &flags) < 0)
        return negative_errno();
    if (!(flags & FS_IMMUTABLE_FL) && ioctl(directory, FS_IOC_SETFLAGS, &(int){flags | FS_IMMUTABLE_FL}) < 0)
        return negative_errno();
    if (fstatat(top, DRAFTS_DIRECTORY, &named, AT_SYMLINK_NOFOLLOW) < 0 || fstat(directory, &opened) < 0)
        return negative_errno();
    return same_inode(&named, &opened) ? 0 : -ESTALE;
}

int store_open_on_volume(int top)
{
    int r = move_squatter(top);
    if (r < 0)
        return r;

    AUTO_CLOSE int directory = open_roots_directory(top, DRAFTS_DIRECTORY);
    if (directory < 0)
        return directory;

    AUTO_CLOSE int store = open_directory(directory, BY_OWNER);
    if (store < 0)
        return store;

    r = pin(top, directory);
    return r < 0 ? r : take_fd(&store);
}

/* The planner has seen that the agent can't write the workspace's parent. */
int store_open_beside(int host, const char *workspace)
{
    AUTO_FREE char *above = text_copy(workspace);
    AUTO_FREE char *name = text_format("%s.drafts", strrchr(workspace, '/') + 1);

    AUTO_CLOSE int parent = open_in_root(host, dirname(above), O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (parent < 0)
        return negative_errno();

    AUTO_CLOSE int directory = open_roots_directory(parent, name);
    if (directory < 0)
        return directory;
    return open_directory(directory, BY_OWNER);
}

int store_open_part(int parent, const char *name, const struct volume_spec *account)
{
    struct stat status;

    AUTO_CLOSE int fd = open_directory(parent, name);
    if (fd < 0)
        return fd;
    if (fstat(fd, &status) < 0)
        return negative_errno();

    /* Once a container's user has taken a draft's home, Podman won't start there to give it back. */
    const bool needs_owner = status.st_uid == 0 || is_container_id(status.st_uid);
    if (needs_owner && fchown(fd, account->uid, account->gid) < 0)
        return negative_errno();
    return take_fd(&fd);
}

/* -ENOENT if the office has deleted it meanwhile, under that same lock. */
static int open_locked(int office, const char *project, const char *draft, const struct volume_spec *account)
{
    AUTO_CLOSE int drafts = store_open_part(office, project, account);
    if (drafts < 0)
        return drafts;

    AUTO_CLOSE int folder = store_open_part(drafts, draft, account);
    if (folder < 0)
        return folder;

    helper_announce("the draft %s/%s, which is being discarded", project, draft);
    if (flock(folder, LOCK_SH) < 0)
        return negative_errno();

    AUTO_CLOSE int workspace = store_open_part(folder, DRAFT_WORKSPACE, account);
    return workspace < 0 ? workspace : take_fd(&folder);
}

int store_lock_draft(int office, const char *draft, const struct volume_spec *account)
{
    const size_t length = draft_part_length(draft);
    AUTO_FREE char *project = must(strndup(draft, length));
    int folder = -ENOENT;

    for (int attempt = 0; attempt < ATTEMPTS && folder == -ENOENT; attempt++)
        folder = open_locked(office, project, draft + length + 1, account);
    return folder;
}
