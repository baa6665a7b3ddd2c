#include "root/init/draft_mounts.h"

#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"
#include "lib/base/files.h"
#include "lib/base/resolve.h"
#include "root/init/draft_store.h"

#include <sys/mount.h>

/* Takes over `mount`. The path is in the sandbox's own tmpfs, or is root's. */
static int attach_at(const struct builder *builder, int mount, const char *path, unsigned flags)
{
    AUTO_CLOSE int owned = mount;
    if (owned < 0)
        return owned;

    AUTO_CLOSE int target = open_inside(builder, path, strlen(path), S_IFDIR);
    if (target < 0)
        return target;
    if (move_mount(owned, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
        return negative_errno();
    return file_rules_add(builder->landlock, owned, flags);
}

/* Not a bind mount, through which a draft could connect to a plain login's socket, or write to its FIFO. */
static int overlay_of(const struct builder *builder, int directory)
{
    static const char empty_path[] = SANDBOX_LOCAL "/.empty"; /* an overlay takes two layers */

    AUTO_CLOSE int empty = open_inside(builder, empty_path, strlen(empty_path), S_IFDIR);
    if (empty < 0)
        return empty;
    AUTO_FREE char *options = text_format("lowerdir=/proc/self/fd/%d:/proc/self/fd/%d", directory, empty);
    return new_filesystem("overlay", options, MAY_EXECUTE);
}

/* The agent chooses what this is, but no link is followed, and a draft gets it only for reading. */
static int open_agents_folder(int plain, const char *path)
{
    return open_in_root(plain, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

static int show_programs(const struct builder *builder, int plain)
{
    static const char *const folders[] = {"bin", "lib", "libexec", PROGRAM_FOLDERS};

    FOR_EACH (folder, folders) {
        AUTO_FREE char *source = text_format("/.local/%s", *folder);
        AUTO_FREE char *target = text_format(SANDBOX_LOCAL "/%s", *folder);
        AUTO_CLOSE int found = open_agents_folder(plain, source);
        if (found < 0)
            continue;
        const int r = attach_at(builder, overlay_of(builder, found), target, MAY_EXECUTE);
        if (r < 0 && r != -ENOENT) /* it has just been deleted */
            return r;
    }
    return 0;
}

/* The plain workspace's images. An overlay won't do here, as it would hide their layers' whiteouts.
 */
static int show_images(const struct builder *builder, int plain)
{
    static const char *const folders[] = {"overlay", "overlay-images", "overlay-layers"};

    if (!builder->plan->first_container_id)
        return 0;
    FOR_EACH (folder, folders) {
        AUTO_FREE char *source = text_format(CONTAINERS_HOME "/storage/%s", *folder);
        AUTO_FREE char *target = text_format(SHARED_IMAGES "/%s", *folder);
        AUTO_CLOSE int found = open_agents_folder(plain, source);
        if (found < 0)
            continue;
        const int r = attach_at(builder, clone_tree(found, MAY_EXECUTE), target, MAY_EXECUTE);
        if (r < 0 && r != -ENOENT)
            return r;
    }
    return 0;
}

static int add_file(const struct builder *builder, const char *path, const char *text)
{
    const char *name = strrchr(path, '/') + 1;

    AUTO_CLOSE int parent = open_inside(builder, path, (size_t)(name - 1 - path), S_IFDIR);
    if (parent < 0)
        return parent;
    return write_file(parent, name, text, 0);
}

/* Agents keep work in these too, such as a worktree, so they must outlast the sandbox. */
static int mount_temporary_folders(const struct builder *builder, int draft)
{
    static const struct {
        const char *name, *target;
    } folders[] = {{"tmp", "/tmp"}, {"var-tmp", "/var/tmp"}};
    const unsigned flags = MAY_WRITE | MAY_EXECUTE;

    FOR_EACH (folder, folders) {
        AUTO_CLOSE int source = store_open_part(draft, folder->name, &builder->plan->volume);
        if (source < 0)
            return source;
        if (fchmod(source, 01777) < 0)
            return negative_errno();
        const int r = attach_at(builder, clone_tree(source, flags), folder->target, flags);
        if (r < 0)
            return r;
    }
    return 0;
}

int mount_draft(const struct builder *builder, int plain, const struct sealed_step *step)
{
    const struct workspace_choice *choice = builder->choice;

    /* Only a part of an attached mount can be copied. This place is left behind with the host's root. */
    if (move_mount(plain, "", AT_FDCWD, IMAGES_DIR, MOVE_MOUNT_F_EMPTY_PATH) < 0)
        return negative_errno();

    AUTO_CLOSE int store = step->kind == STEP_VOLUME
                               ? store_open_on_volume(plain)
                               : store_open_beside(builder->host, sealed_text(builder->plan, step->source));
    if (store < 0)
        return store;

    AUTO_CLOSE int office = store_open_part(store, choice->owner, &builder->plan->volume);
    if (office < 0)
        return office;
    if (equal(choice->draft, DRAFT_OFFICE))
        return attach(builder, clone_tree(office, step->flags), step);

    /* It stays open, and so locked, for as long as the sandbox lasts. */
    const int draft = store_lock_draft(office, choice->draft, &builder->plan->volume);
    if (draft < 0)
        return draft;

    AUTO_CLOSE int workspace = store_open_part(draft, DRAFT_WORKSPACE, &builder->plan->volume);
    if (workspace < 0)
        return workspace;

    int r = attach(builder, clone_tree(workspace, step->flags), step);
    if (r < 0)
        return r;

    r = mount_temporary_folders(builder, draft);
    if (r < 0)
        return r;

    r = show_programs(builder, plain);
    if (r < 0)
        return r;

    r = show_images(builder, plain);
    if (r < 0)
        return r;

    /* A login shell's profile resets PATH. Where /etc is an image's, or is granted, that is left as it is. */
    add_file(builder, "/etc/profile.d/agentsh-draft.sh", "PATH=$PATH:" SANDBOX_LOCAL "/bin\n");
    return add_file(builder, SANDBOX_DRAFT, choice->draft);
}

void cover_drafts(int workspace)
{
    struct stat status;

    AUTO_CLOSE int drafts =
        openat(workspace, DRAFTS_DIRECTORY, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (drafts < 0 || fstat(drafts, &status) < 0 || status.st_uid != 0)
        return;
    AUTO_CLOSE int empty = new_filesystem("tmpfs", "size=4K,mode=555", 0);
    move_mount(empty, "", drafts, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}
