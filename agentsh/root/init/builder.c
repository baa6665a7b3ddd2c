#include "root/init/builder.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/mounts.h"
#include "lib/base/resolve.h"
#include "lib/host/mount_points.h"

#include <sys/fsuid.h>
#include <sys/mount.h>

static unsigned mount_attributes(unsigned flags)
{
    unsigned attributes = MOUNT_ATTR_NOSUID;

    if (!(flags & HAS_DEVICES))
        attributes |= MOUNT_ATTR_NODEV;
    if (!(flags & MAY_EXECUTE))
        attributes |= MOUNT_ATTR_NOEXEC;
    if (!(flags & (MAY_WRITE | READ_ONLY_ONCE_BUILT)))
        attributes |= MOUNT_ATTR_RDONLY;
    return attributes;
}

/*
 * What is made in the account's own directory is made as the account, so root's rights aren't lent to a race.
 */
static int make_entry(const struct builder *builder, int parent, const char *name, mode_t type)
{
    struct stat status;
    if (fstat(parent, &status) < 0)
        return -1;

    const bool theirs = status.st_uid == builder->plan->volume.uid;
    if (theirs) {
        setfsgid(builder->plan->volume.gid);
        setfsuid(builder->plan->volume.uid);
        /* setfsuid reports no failure, but the next call tells the present id. */
        if ((uid_t)setfsuid(builder->plan->volume.uid) != builder->plan->volume.uid)
            return -1;
    }
    const int r = type == S_IFDIR ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0);
    if (theirs) {
        setfsuid(0);
        setfsgid(0);
    }
    return r;
}

int open_inside(const struct builder *builder, const char *path, size_t length, mode_t type)
{
    AUTO_FREE char *copy = must(strndup(path, length));
    const int whole = open_in_root(builder->root, copy, O_PATH, RESOLVE_NO_SYMLINKS);
    if (whole >= 0)
        return whole;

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
    if (S_ISLNK(status.st_mode))
        return -ELOOP;
    return take_fd(&fd);
}

int new_filesystem(const char *type, const char *options, unsigned flags)
{
    return mount_new(type, options, mount_attributes(flags));
}

int clone_tree(int source, unsigned flags)
{
    struct mount_attr attributes = {.attr_set = mount_attributes(flags)};
    AUTO_CLOSE int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    if (tree < 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof(attributes)) < 0)
        return negative_errno();
    return take_fd(&tree);
}

bool is_workspace(const struct sealed_plan *plan, const struct sealed_step *step)
{
    return equal(sealed_text(plan, step->target), WORKSPACE);
}

/* The write grant in which the step's mount point lies, or NULL. */
static const struct sealed_step *host_directory_around(const struct sealed_plan *plan,
                                                       const struct sealed_step *step)
{
    const struct sealed_step *around = NULL;

    FOR_EACH_SEALED (const struct sealed_step, outer, plan, plan->steps)
        if (outer < step && path_within(sealed_text(plan, step->target), sealed_text(plan, outer->target)))
            around = outer;
    if (!around || around->kind != STEP_BIND || !(around->flags & MAY_WRITE))
        return NULL;
    return around;
}

/* Makes each missing part of the target's path below `outer`, and notes it for deleting later. */
static int claim_mount_point(const struct builder *builder, const struct sealed_step *outer,
                             const char *target, mode_t type)
{
    const char *source = sealed_text(builder->plan, outer->source);
    const char *below = target + strlen(sealed_text(builder->plan, outer->target));

    for (const char *end = below; *end;) {
        end = strchrnul(end + 1, '/');
        AUTO_FREE char *host_path = text_format("%s%.*s", source, (int)(end - below), below);
        AUTO_CLOSE int present = open_inside(builder, target, (size_t)(end - target), 0);
        AUTO_CLOSE int point = open_inside(builder, target, (size_t)(end - target), *end ? S_IFDIR : type);
        if (point < 0)
            return point;
        const int r = mount_point_claim(builder->ledger, point, host_path, present == -ENOENT);
        if (r < 0)
            return r;
    }
    return 0;
}

int attach(const struct builder *builder, int mount, const struct sealed_step *step)
{
    const char *path = sealed_text(builder->plan, step->target);
    AUTO_CLOSE int owned = mount;
    struct stat status;
    if (owned < 0)
        return owned;
    if (fstat(owned, &status) < 0)
        return negative_errno();

    mode_t type = S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG;
    if (step->kind == STEP_COVER)
        type = 0; /* so no mount point is made */
    const struct sealed_step *outer =
        builder->plan->mounts_on_host ? host_directory_around(builder->plan, step) : NULL;
    /* A draft's workspace isn't the directory that the plan names, and goes with all that is in it. */
    if (outer && !(*builder->choice->draft && is_workspace(builder->plan, outer))) {
        const int r = claim_mount_point(builder, outer, path, type);
        if (r < 0)
            return r;
    }

    AUTO_CLOSE int target = open_inside(builder, path, strlen(path), type);
    if (target == -ENOENT && step->kind == STEP_COVER)
        return 0;
    if (target < 0)
        return target;
    if (move_mount(owned, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
        return negative_errno();

    /* Landlock's rights are inherited, so a grant in the workspace needs no rule. */
    const bool needs_rule = (step->flags & (MAY_WRITE | MAY_EXECUTE)) && !starts_with(path, WORKSPACE "/");
    return needs_rule ? file_rules_add(builder->landlock, owned, step->flags) : 0;
}

int write_file(int parent, const char *name, const char *text, size_t binary_size)
{
    AUTO_CLOSE int file = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0)
        return negative_errno();
    if (write_all(file, text, binary_size ? binary_size : strlen(text)) < 0)
        return negative_errno();
    return 0;
}
