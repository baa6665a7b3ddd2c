#include "init/root.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "init/mount_points.h"
#include "planner/sources.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/syscall.h>

struct builder {
    int root, ledger;
    const struct layout *layout;
    const struct account *account;
    struct source_checker checker;
};

static unsigned mount_attributes(unsigned flags)
{
    return MOUNT_ATTR_NOSUID | (flags & HAS_DEVICES ? 0U : MOUNT_ATTR_NODEV) |
           (flags & MAY_EXECUTE ? 0U : MOUNT_ATTR_NOEXEC) |
           (flags & (MAY_WRITE | SEALED) ? 0U : MOUNT_ATTR_RDONLY);
}

/*
 * What is made in the account's own directory is made as the account, so root's rights aren't lent to a race.
 */
static int make_entry(const struct builder *builder, int parent, const char *name, mode_t type)
{
    struct stat status;
    if (fstat(parent, &status) < 0)
        return -1;

    const bool theirs = status.st_uid == builder->account->uid;
    if (theirs) {
        setfsgid(builder->account->gid);
        setfsuid(builder->account->uid);
    }
    /* setfsuid reports no failure, but the next call tells the present id. */
    if (theirs && (uid_t)setfsuid(builder->account->uid) != builder->account->uid)
        return -1;
    const int r = type == S_IFDIR ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0);
    if (theirs) {
        setfsuid(0);
        setfsgid(0);
    }
    return r;
}

/*
 * Opens the first `length` bytes of a path in the new root. Unless `type` is 0, it makes what is missing.
 * Parts of the path may be the agent's to change, so no link is followed.
 */
static int open_inside(const struct builder *builder, const char *path, size_t length, mode_t type)
{
    AUTO_FREE char *copy = must(strndup(path, length));
    AUTO_CLOSE int fd = fcntl(builder->root, F_DUPFD_CLOEXEC, 0);
    struct stat status;

    for (char *rest = length ? copy + 1 : NULL, *name; fd >= 0 && (name = strsep(&rest, "/"));) {
        AUTO_CLOSE int parent = take_fd(&fd);
        const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC | (rest ? O_DIRECTORY : 0);
        fd = openat(parent, name, flags);
        if (fd < 0 && errno == ENOENT && type &&
            (make_entry(builder, parent, name, rest ? S_IFDIR : type) == 0 || errno == EEXIST))
            fd = openat(parent, name, flags);
    }
    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    return S_ISLNK(status.st_mode) ? -ELOOP : take_fd(&fd);
}

/* Returns a detached mount. `options` are KEY=VALUE, between commas. */
static int new_filesystem(const char *type, const char *options, unsigned flags)
{
    AUTO_FREE char *copy = text_copy(options);
    AUTO_CLOSE int context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0)
        return negative_errno();

    for (char *rest = *copy ? copy : NULL, *value; (value = strsep(&rest, ","));) {
        const char *key = strsep(&value, "=");
        if (fsconfig(context, FSCONFIG_SET_STRING, key, value, 0) < 0)
            return negative_errno();
    }
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return negative_errno();
    const int mount = fsmount(context, FSMOUNT_CLOEXEC, mount_attributes(flags));
    return mount < 0 ? negative_errno() : mount;
}

/* Returns a detached copy of the mounts at `source`, every one of them restricted. */
static int clone_tree(int source, unsigned flags)
{
    struct mount_attr attributes = {.attr_set = mount_attributes(flags)};
    AUTO_CLOSE int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    if (tree < 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof(attributes)) < 0)
        return negative_errno();
    return take_fd(&tree);
}

/* The write grant in which the step's mount point lies, or NULL. */
static const struct step *host_directory_around(const struct layout *layout, const struct step *step)
{
    for (const struct step *outer = step; outer-- > layout->steps;)
        if (path_within(step->target, outer->target))
            return outer->kind == STEP_BIND && (outer->flags & MAY_WRITE) ? outer : NULL;
    return NULL;
}

/* Makes each missing part of the target's path below `outer`, and notes it for deleting later. */
static int claim_mount_point(const struct builder *builder, const struct step *outer, const char *target,
                             mode_t type)
{
    const char *below = target + strlen(outer->target);
    AUTO_FREE char *source = realpath(outer->source, NULL);
    int r = source ? 0 : negative_errno();

    for (const char *end = below; r == 0 && *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *host_path = text_format("%s%.*s", source, (int)(end - below), below);
        AUTO_CLOSE int present = open_inside(builder, target, (size_t)(end - target), 0);
        AUTO_CLOSE int point = open_inside(builder, target, (size_t)(end - target), *end ? S_IFDIR : type);
        r = point < 0 ? point : mount_point_claim(builder->ledger, point, host_path, present == -ENOENT);
    }
    return r;
}

/* Takes over `mount`, which may be a negative errno. */
static int attach(const struct builder *builder, int mount, const struct step *step)
{
    AUTO_CLOSE int owned = mount;
    struct stat status;
    if (owned < 0 || fstat(owned, &status) < 0)
        return owned < 0 ? owned : negative_errno();

    const mode_t type = step->kind == STEP_COVER ? 0 : S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG;
    const struct step *outer = host_directory_around(builder->layout, step);
    const int r = outer ? claim_mount_point(builder, outer, step->target, type) : 0;
    if (r < 0)
        return r;

    AUTO_CLOSE int target = open_inside(builder, step->target, strlen(step->target), type);
    if (target < 0)
        return target == -ENOENT && step->kind == STEP_COVER ? 0 : target;
    return move_mount(owned, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0
               ? negative_errno()
               : 0;
}

/* These steps make entries only in the sandbox's own tmpfs, before any agent has seen it. */
static int make_node(const struct builder *builder, const struct step *step)
{
    const char *name = strrchr(step->target, '/') + 1;
    AUTO_CLOSE int parent = open_inside(builder, step->target, (size_t)(name - 1 - step->target), S_IFDIR);
    if (parent < 0)
        return parent;

    if (step->kind == STEP_FILE) {
        AUTO_CLOSE int file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
        return file < 0 ? negative_errno() : write_all(file, step->text, strlen(step->text));
    }
    const int r = step->kind == STEP_SYMLINK  ? symlinkat(step->source, parent, name)
                  : step->kind == STEP_DEVICE ? mknodat(parent, name, S_IFCHR | 0666, step->device)
                                              : mkdirat(parent, name, 0700);
    return r < 0 ? negative_errno() : 0;
}

static int take_step(struct builder *builder, const struct step *step, struct error *error)
{
    AUTO_CLOSE int source = -1;
    int r;

    switch (step->kind) {
    case STEP_BIND:
        if ((source = source_open(&builder->checker, step, error)) < 0)
            return source;
        r = attach(builder, clone_tree(source, step->flags), step);
        break;
    case STEP_COVER:
        source = open_inside(builder, step->source, strlen(step->source), 0);
        r = source < 0 ? source : attach(builder, clone_tree(source, step->flags), step);
        break;
    case STEP_FILESYSTEM:
        r = attach(builder, new_filesystem(step->source, step->text, step->flags), step);
        break;
    default:
        r = make_node(builder, step);
    }
    if (r < 0)
        return fail_with(
            error, r, "%s%scan't set up %s in the sandbox%s", step->origin ?: "", step->origin ? ": " : "",
            step->target,
            r == -ELOOP || r == -ENOTDIR ? ", as a link or a file is in the way"
            : r == -EROFS ? ", as it lies in a read-only mount that has no such entry; make one on the host"
                          : "");
    return 0;
}

static int seal(const char *path, struct error *error)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    if (mount_setattr(AT_FDCWD, path, 0, &read_only, sizeof(read_only)) < 0)
        return fail_errno(error, "can't make %s read-only", path);
    return 0;
}

int root_enter(const struct layout *layout, const struct account *account, struct error *error)
{
    umask(0);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return fail_errno(error, "can't make the sandbox's mounts private");

    AUTO_CLOSE int root = new_filesystem("tmpfs", "mode=755", SEALED);
    if (root < 0)
        return fail_with(error, root, "can't make the sandbox's root");

    AUTO_CLOSE int ledger = mount_points_open();
    if (ledger < 0)
        return fail_with(error, ledger, "can't keep track of mount points in " RUN_DIR);

    /*
     * Only an attached mount can take others. This directory is there, and no grant can need what it holds.
     */
    if (move_mount(root, "", AT_FDCWD, RUN_DIR, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return fail_errno(error, "can't mount the sandbox's root");

    struct builder builder = {root, ledger, layout, account, {account}};
    int r = 0;
    for (size_t i = 0; i < layout->count && r == 0; i++)
        r = take_step(&builder, &layout->steps[i], error);
    source_checker_free(&builder.checker);
    if (r < 0)
        return r;

    if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
        chdir("/") < 0)
        return fail_errno(error, "can't pivot into the sandbox's root");
    r = seal("/", error);
    FOR_EACH_IN (step, layout->steps, layout->count)
        if (r == 0 && (step->flags & SEALED))
            r = seal(step->target, error);
    return r;
}
