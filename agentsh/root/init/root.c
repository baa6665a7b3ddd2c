#include "root/init/root.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/base/resolve.h"
#include "lib/host/mount_points.h"
#include "root/init/draft_mounts.h"
#include "root/init/mapping.h"

#include <poll.h>
#include <sys/mount.h>

/* The planner has judged this real path. -ESTALE if it no longer leads to what it judged. */
static int clone_source(const struct builder *builder, const struct sealed_step *step)
{
    const char *path = sealed_text(builder->plan, step->source);
    struct stat status;

    if (step->inode)
        helper_announce("%s, whose filesystem doesn't answer", path);
    AUTO_CLOSE int source = open_in_root(builder->host, path, O_PATH, RESOLVE_NO_SYMLINKS);
    if (source < 0 || fstat(source, &status) < 0)
        return errno == ELOOP ? -ESTALE : negative_errno();
    if (step->inode && (status.st_dev != step->device || status.st_ino != step->inode))
        return -ESTALE;

    AUTO_CLOSE int tree = clone_tree(source, step->flags);
    if (tree < 0)
        return tree;
    if (step->flags & MAPPED) {
        const int r = map_tree(tree, &status, builder->plan->volume.uid, builder->plan->volume.gid);
        if (r < 0)
            return r;
    }
    return take_fd(&tree);
}

static int clone_inside(const struct builder *builder, const struct sealed_step *step)
{
    const char *path = sealed_text(builder->plan, step->source);
    AUTO_CLOSE int source = open_inside(builder, path, strlen(path), 0);
    if (source < 0)
        return source;
    return clone_tree(source, step->flags);
}

/* Read-only whatever the plan says: through these the kernel is controlled. */
static int show_kernel(const struct builder *builder, const char *path, const struct sealed_step *step)
{
    AUTO_CLOSE int source = open_in_root(builder->host, path, O_PATH | O_DIRECTORY, 0);
    if (source < 0)
        return negative_errno();
    return attach(builder, clone_tree(source, 0), step);
}

static int show_cgroup(const struct builder *builder, const struct sealed_step *step)
{
    if (step->device >= CONTROLLER_COUNT)
        return -EINVAL;
    const char *directory = builder->cgroups[step->device];
    return *directory ? show_kernel(builder, directory, step) : 0;
}

/* The volume has been opening while the steps so far were taken. */
static int mount_volume(const struct builder *builder, const struct sealed_step *step)
{
    char device[sizeof(struct volume_ready) + 1] = "";
    struct message answer = {.body = device, .size = sizeof(device) - 1};

    if (builder->choice->locked)
        return new_filesystem("tmpfs", "size=64K,mode=755", READ_ONLY_ONCE_BUILT);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){HELPER_CHANNEL, POLLIN}, 1, -1));
    const int r = message_receive(HELPER_CHANNEL, &answer, 0);
    if (r < 0)
        return r;
    if (answer.type != MESSAGE_WORKSPACE)
        return -EBADMSG;
    AUTO_FREE char *options = text_format("source=%s", device);
    return new_filesystem("ext4", options, step->flags);
}

/* These steps make entries only in the sandbox's own tmpfs, before any agent has seen it. */
static int make_node(const struct builder *builder, const struct sealed_step *step)
{
    const struct sealed_plan *plan = builder->plan;
    const char *target = sealed_text(plan, step->target);
    const char *name = strrchr(target, '/') + 1;
    const text_at text = builder->choice->locked && step->locked_text ? step->locked_text : step->text;

    AUTO_CLOSE int parent = open_inside(builder, target, (size_t)(name - 1 - target), S_IFDIR);
    if (parent < 0)
        return parent;

    if (step->kind == STEP_FILE)
        return write_file(parent, name, sealed_text(plan, text), step->binary_size);

    int r;
    if (step->kind == STEP_SYMLINK)
        r = symlinkat(sealed_text(plan, step->source), parent, name);
    else if (step->kind == STEP_DEVICE)
        r = mknodat(parent, name, S_IFCHR | 0666, step->device);
    else if (step->kind == STEP_DIRECTORY)
        r = mkdirat(parent, name, 0755);
    else
        r = mkdirat(parent, name, 0700);
    if (r < 0)
        return negative_errno();
    return 0;
}

/* An earlier step may have made it, on the way to something below. */
static int make_empty_directory(const struct builder *builder, const struct sealed_step *step)
{
    const int r = make_node(builder, step);
    return r == -EEXIST ? 0 : r;
}

/* For a volume or a directory. Takes over `mount`, which may be a negative errno. */
static int mount_workspace(const struct builder *builder, int mount, const struct sealed_step *step)
{
    AUTO_CLOSE int plain = mount;
    if (plain < 0)
        return plain;
    if (*builder->choice->draft && !builder->choice->locked)
        return mount_draft(builder, plain, step);

    const int copy = fcntl(plain, F_DUPFD_CLOEXEC, 0);
    const int r = attach(builder, copy < 0 ? negative_errno() : copy, step);
    if (r == 0)
        cover_drafts(plain);
    return r;
}

static int take_step(const struct builder *builder, const struct sealed_step *step)
{
    const struct sealed_plan *plan = builder->plan;

    switch (step->kind) {
    case STEP_BIND:
        if (is_workspace(plan, step))
            return mount_workspace(builder, clone_source(builder, step), step);
        return attach(builder, clone_source(builder, step), step);
    case STEP_COVER:
        return attach(builder, clone_inside(builder, step), step);
    case STEP_VOLUME:
        return mount_workspace(builder, mount_volume(builder, step), step);
    case STEP_FILESYSTEM:
        return attach(
            builder,
            new_filesystem(sealed_text(plan, step->source), sealed_text(plan, step->text), step->flags),
            step);
    case STEP_KERNEL:
        return show_kernel(builder, sealed_text(plan, step->source), step);
    case STEP_CGROUP:
        return show_cgroup(builder, step);
    case STEP_DIRECTORY:
        return make_empty_directory(builder, step);
    case STEP_SYMLINK:
    case STEP_FILE:
    case STEP_DEVICE:
    case STEP_PRIVATE:
        return make_node(builder, step);
    }
    return -ENOTSUP;
}

static const char *likely_cause(const struct sealed_step *step, int result)
{
    if (result == -ELOOP || result == -ENOTDIR)
        return ", as a link or a file is in the way";
    if (result == -EOPNOTSUPP && (step->flags & MAPPED))
        return ", as its filesystem, or one below it, can't map owners; drop :mapped, and use an ACL";
    if (result == -ESTALE)
        return ", as its source has just changed; try again";
    if (result == -EROFS)
        return ", as it lies in a read-only mount that has no such entry; make one on the host";
    return "";
}

static int explain_step(const struct sealed_plan *plan, const struct sealed_step *step, int result,
                        struct error *error)
{
    error_set(error, -result, "can't set up %s in the sandbox%s", sealed_text(plan, step->target),
              likely_cause(step, result));
    if (step->origin)
        error_set(error, 0, "%s: %s", sealed_text(plan, step->origin), error->text);
    return result;
}

static int make_read_only(const char *path, struct error *error)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    if (mount_setattr(AT_FDCWD, path, 0, &read_only, sizeof(read_only)) < 0)
        return fail_errno(error, "can't make %s read-only", path);
    return 0;
}

int root_enter(const struct sealed_plan *plan, const struct workspace_choice *choice,
               char *const cgroups[CONTROLLER_COUNT], struct file_rules *landlock, struct error *error)
{
    umask(0);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return fail_errno(error, "can't make the sandbox's mounts private");

    AUTO_CLOSE int host = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int ledger = plan->mounts_on_host ? mount_points_open() : -1;
    AUTO_CLOSE int root = new_filesystem("tmpfs", "mode=755", READ_ONLY_ONCE_BUILT);
    if (root < 0)
        return fail_with(error, root, "can't make the sandbox's root");
    int r = file_rules_add(landlock, root, 0);
    if (r < 0)
        return fail_with(error, r, "can't keep the sandbox's root for Landlock");

    /* Only an attached mount can take others. This directory is there, and no grant can need what it holds.
     */
    if (move_mount(root, "", AT_FDCWD, RUN_DIR, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return fail_errno(error, "can't mount the sandbox's root");

    const struct builder builder = {plan, choice, landlock, host, root, ledger, cgroups};
    FOR_EACH_SEALED (const struct sealed_step, step, plan, plan->steps) {
        r = take_step(&builder, step);
        if (r < 0)
            return explain_step(plan, step, r, error);
    }

    if (fchdir(root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 ||
        chdir("/") < 0)
        return fail_errno(error, "can't pivot into the sandbox's root");
    r = make_read_only("/", error);
    if (r < 0)
        return r;
    FOR_EACH_SEALED (const struct sealed_step, step, plan, plan->steps) {
        const bool is_locked_volume = step->kind == STEP_VOLUME && choice->locked;
        if (!(step->flags & READ_ONLY_ONCE_BUILT) && !is_locked_volume)
            continue;
        r = make_read_only(sealed_text(plan, step->target), error);
        if (r < 0)
            return r;
    }
    return 0;
}
