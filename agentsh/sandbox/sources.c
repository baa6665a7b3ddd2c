#include "sandbox/sources.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "policy/grants.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define SYMLINKS_MAX 16

/* A path as the inodes along it. Comparing these, not names, also sees through bind mounts. */
struct trail {
    struct stat *inodes;
    size_t count;
};

enum guard_kind {
    NEVER,       /* no grant may hold it or lie in it */
    NOT_MOUNTED, /* no grant may hold it */
    NOT_WRITABLE,
};

struct guarded {
    char *path;
    const char *what;
    enum guard_kind kind;
    struct trail above;
    struct stat self; /* zero if it doesn't exist */
};

static void trail_free(struct trail *trail)
{
    free(trail->inodes);
}

static bool trail_has(const struct trail *trail, const struct stat *inode)
{
    FOR_EACH_IN (entry, trail->inodes, trail->count)
        if (same_inode(entry, inode))
            return true;
    return false;
}

static int guard(struct source_checker *checker, const char *path, enum guard_kind kind, const char *what,
                 struct error *error)
{
    struct guarded *guarded = APPEND(checker->guarded, checker->guarded_count);
    AUTO_FREE char *rest = realpath(path, NULL) ?: text_copy(path);

    *guarded = (struct guarded){text_copy(path), what, kind};
    for (struct stat *inode = &guarded->self;; inode = APPEND(guarded->above.inodes, guarded->above.count)) {
        if (stat(*rest ? rest : "/", inode) < 0 && errno != ENOENT && errno != ENOTDIR)
            return fail_errno(error, "%s", rest);
        char *slash = strrchr(rest, '/');
        if (!slash)
            return 0;
        *slash = '\0';
    }
}

static int load_agents(struct source_checker *checker, struct error *error)
{
    CLEANUP(strings_free) struct strings names = {0};
    if (checker->agents_loaded)
        return 0;

    int r = agent_names(&names, error);
    if (!strings_contain(&names, checker->account->name))
        strings_add(&names, checker->account->name);
    for (size_t i = 0; i < names.count && r == 0; i++) {
        struct account agent = {0};
        r = account_load(names.items[i], &agent, error);
        if (r == 0)
            *APPEND(checker->agents, checker->agent_count) = agent;
        /* An account that isn't there can't log in, but one whose lookup failed may be back in a moment. */
        r = r == -EIO ? r : 0;
    }
    checker->agents_loaded = r == 0;
    return r;
}

static int load_guards(struct source_checker *checker, bool writable, struct error *error)
{
    static const char *const never[][2] = {{KEYS_DIR, "the volume keys"},
                                           {SECRETS_DIR, "the secrets"},
                                           {IMAGES_DIR, "the volume images"},
                                           {LOG_DIR, "the audit log"},
                                           {RUN_DIR, "the keepers' sockets"}};
    static const char *const trusted[] = {CONFIG_DIR, "/etc", "/usr",  "/run",           "/boot",
                                          "/lib",     "/bin", "/sbin", "/var/spool/cron"};
    int r = 0;

    if (!checker->guarded) {
        r = guard(checker, checker->account->home, NOT_MOUNTED, "the account's home on the host", error);
        for (size_t i = 0; i < ARRAY_SIZE(never) && r == 0; i++)
            r = guard(checker, never[i][0], NEVER, never[i][1], error);
    }
    if (r < 0 || !writable || checker->guards_writes)
        return r;

    r = load_agents(checker, error);
    for (size_t i = 0; i < ARRAY_SIZE(trusted) && r == 0; i++)
        r = guard(checker, trusted[i], NOT_WRITABLE, "files that the host trusts", error);
    for (size_t i = 0; i < checker->agent_count && r == 0; i++)
        r = guard(checker, checker->agents[i].home, NOT_WRITABLE, "an agent's home on the host", error);
    checker->guards_writes = true;
    return r;
}

static bool has_acl(int fd)
{
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", fd);
    return getxattr(path, "system.posix_acl_access", NULL, 0) >= 0 || (errno != ENODATA && errno != ENOTSUP);
}

/* Returns 1 if an agent could put something else in place of an entry of this directory. */
static int agent_controls(struct source_checker *checker, int fd, const struct stat *directory,
                          struct error *error)
{
    /* In a sticky directory an agent could swap only its own entries, for others of its own. */
    const mode_t writers = directory->st_mode & S_ISVTX ? 0 : directory->st_mode & (S_IWGRP | S_IWOTH);

    if (directory->st_uid == 0 && !writers)
        return 0;
    if ((writers & S_IWOTH) || (writers && has_acl(fd)))
        return 1;

    const int r = load_agents(checker, error);
    FOR_EACH_IN (agent, checker->agents, checker->agent_count)
        if (agent->uid == directory->st_uid || (writers && account_in_group(agent, directory->st_gid)))
            return 1;
    return r;
}

static int step_into(int *fd, const char *name, struct trail *trail)
{
    struct stat status;
    const int next = openat(*fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (next < 0)
        return negative_errno();
    close_fd(fd);
    *fd = next;
    if (fstat(next, &status) < 0)
        return negative_errno();

    if (equal(name, "/") || equal(name, ".."))
        trail->count = name[0] == '.' && trail->count > 2 ? trail->count - 2 : 0;
    *APPEND(trail->inodes, trail->count) = status;
    return 0;
}

/* Opens `path` from the directory *fd, one name at a time, and leaves the result in *fd. */
static int walk(struct source_checker *checker, int *fd, const char *path, struct trail *trail, int *links,
                struct error *error)
{
    AUTO_FREE char *copy = text_copy(path);
    int r = path[0] == '/' || !trail->count ? step_into(fd, "/", trail) : 0;

    for (char *rest = copy, *name; r == 0 && (name = strsep(&rest, "/"));) {
        if (!*name || equal(name, "."))
            continue;
        if ((r = agent_controls(checker, *fd, &trail->inodes[trail->count - 1], error)) != 0)
            return r < 0 ? r
                         : fail(error, EPERM,
                                "an agent can write the directory that holds \"%s\", and could swap it; "
                                "grant that directory instead, or take away the agent's right to write it",
                                name);

        AUTO_CLOSE int parent = fcntl(*fd, F_DUPFD_CLOEXEC, 0);
        if (parent < 0 || (r = step_into(fd, name, trail)) < 0)
            return fail_errno(error, "\"%s\"", name);
        if (!S_ISLNK(trail->inodes[trail->count - 1].st_mode))
            continue;

        char link[PATH_MAX] = "";
        if (trail->inodes[--trail->count].st_uid != 0)
            return fail(error, EPERM, "\"%s\" is a symbolic link that root doesn't own; grant the real path",
                        name);
        if (++*links > SYMLINKS_MAX)
            return fail(error, ELOOP, "too many symbolic links");
        if (readlinkat(*fd, "", link, sizeof(link) - 1) < 0)
            return fail_errno(error, "\"%s\"", name);
        close_fd(fd);
        *fd = take_fd(&parent);
        if ((r = walk(checker, fd, link, trail, links, error)) < 0)
            return r;
    }
    return r < 0 ? fail_with(error, r, "/") : 0;
}

static int check_overlaps(const struct source_checker *checker, const struct trail *trail, bool writable,
                          struct error *error)
{
    const struct stat *source = &trail->inodes[trail->count - 1];

    FOR_EACH_IN (guarded, checker->guarded, checker->guarded_count) {
        const bool holds = same_inode(source, &guarded->self) || trail_has(&guarded->above, source);
        const bool within = guarded->kind != NOT_MOUNTED && trail_has(trail, &guarded->self);
        if (guarded->kind != NOT_WRITABLE && (holds || within))
            return fail(error, EPERM, "it would expose %s (%s); grant a narrower path", guarded->what,
                        guarded->path);
        if (writable && (holds || within))
            return fail(error, EPERM,
                        "writing it would reach %s (%s); grant another path, or grant it with read",
                        guarded->what, guarded->path);
    }
    return 0;
}

static int load_mount_points(struct source_checker *checker, struct error *error)
{
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table)
        return fail_errno(error, "/proc/self/mounts");
    for (const struct mntent *mount; (mount = getmntent(table));)
        strings_add(equal(mount->mnt_type, "proc") ? &checker->proc_mounts : &checker->mounts,
                    mount->mnt_dir);
    endmntent(table);
    return 0;
}

/* A grant brings the mounts below it, and one of those may be a second name for something guarded. */
static int check_submounts(struct source_checker *checker, int fd, bool writable, struct error *error)
{
    AUTO_FREE char *handle = text_format("/proc/self/fd/%d", fd);
    AUTO_FREE char *source = realpath(handle, NULL);
    if (!source)
        return fail_errno(error, "can't find its real path");
    int r = checker->mounts.count ? 0 : load_mount_points(checker, error);
    if (r < 0)
        return r;

    FOR_EACH_IN (path, checker->proc_mounts.items, checker->proc_mounts.count)
        if (path_within(*path, source))
            return fail(error, EPERM, "through the mount at %s, the host's /proc would show its processes",
                        *path);
    FOR_EACH_IN (path, checker->mounts.items, checker->mounts.count) {
        struct stat top; /* what root can't inspect is covered, or is another user's FUSE mount */
        if (path_within(*path, source) && stat(*path, &top) == 0 &&
            (r = check_overlaps(checker, &(struct trail){&top, 1}, writable, error)) < 0)
            return fail(error, -r, "through the mount at %s, %s", *path, error->text);
    }
    return 0;
}

static int check_kind(int fd, const struct stat *source, const struct step *step, struct error *error)
{
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) < 0)
        return fail_errno(error, "statfs");

    if (S_ISCHR(source->st_mode) || S_ISBLK(source->st_mode))
        return fail(error, EPERM, "it is a device, and grants are mounted nodev");
    if (filesystem.f_type == PROC_SUPER_MAGIC)
        return fail(error, EPERM, "the host's /proc would show its processes");
    if (path_is_system(step->target) && (source->st_uid != 0 || (source->st_mode & (S_IWGRP | S_IWOTH))) &&
        !S_ISSOCK(source->st_mode))
        return fail(error, EPERM, "only root's files can appear at %s, which the login program uses as root",
                    step->target);
    return 0;
}

int source_open(struct source_checker *checker, const struct step *step, struct error *error)
{
    CLEANUP(trail_free) struct trail trail = {0};
    const bool writable = step->flags & MAY_WRITE;
    /* Every login lends these, and mustn't pay for reading the mount table. */
    const bool is_host_system =
        !step->origin || (path_within(step->source, "/etc") && equal(step->source, step->target));
    AUTO_CLOSE int fd = -1;
    int links = 0, r;

    if ((r = load_guards(checker, writable, error)) >= 0 &&
        (r = walk(checker, &fd, step->source, &trail, &links, error)) == -ENOENT) {
        /* -ENOENT invites making it, so a forbidden place is named as such. */
        *APPEND(trail.inodes, trail.count) = (struct stat){.st_ino = (ino_t)-1};
        r = check_overlaps(checker, &trail, writable, error) ?: r;
    }
    if (r < 0 || (r = check_overlaps(checker, &trail, writable, error)) < 0 ||
        (r = check_kind(fd, &trail.inodes[trail.count - 1], step, error)) < 0 ||
        (!is_host_system && (r = check_submounts(checker, fd, writable, error)) < 0))
        return fail(error, -r, "%s%scan't grant %s: %s", step->origin ?: "", step->origin ? ": " : "",
                    step->source, error->text);
    return take_fd(&fd);
}

void source_checker_free(struct source_checker *checker)
{
    FOR_EACH_IN (agent, checker->agents, checker->agent_count)
        account_free(agent);
    FOR_EACH_IN (guarded, checker->guarded, checker->guarded_count) {
        free(guarded->path);
        trail_free(&guarded->above);
    }
    strings_free(&checker->mounts);
    strings_free(&checker->proc_mounts);
    free(checker->agents);
    free(checker->guarded);
}
