/* Making and opening the mirror, and moving objects in and out of it. */
#include "inside/draft/base_state.h"
#include "inside/draft/own_history.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#define SPARE_BYTES (8 << 20)
#define SPARE_INODES 16

static char passing[1 << 18];

bool is_volume_full(const struct side *side)
{
    struct statvfs volume;

    if (statvfs(WORKSPACE, &volume) < 0)
        return false;
    /* A filesystem that doesn't count inodes says that it has none. */
    return (uint64_t)volume.f_bavail * volume.f_frsize < side->bytes_wanted + SPARE_BYTES ||
           (volume.f_files && volume.f_favail < SPARE_INODES);
}

/* The program of an agentdraft that was killed may still be at work. The lock lasts until we end. */
static int lock_and_tidy(const struct side *side, struct error *error)
{
    static const char *const left_by_a_kill[] = {"index.lock", "refs/heads/*.lock", "objects/pack/tmp_*"};

    const int fd = open(side->mirror, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        return fail_errno(error, "can't lock %s", side->mirror);
    FOR_EACH (name, left_by_a_kill) {
        AUTO_FREE char *pattern = mirror_file(side, *name);
        CLEANUP(globfree) glob_t found = {0};
        if (glob(pattern, 0, NULL, &found) == 0)
            FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc)
                unlink(*path);
    }
    return 0;
}

/* open FOLDER: "no" if it is missing, or else "ok MARK TREE FALLBACK DIGEST" and the paths that are held. */
int request_open(struct side *side, char *const words[], struct error *error)
{
    CLEANUP(base_state_free) struct base_state state = {0, {NO_VALUE}, {NO_VALUE}};
    char scratch[] = "/dev/shm/draft-XXXXXX";

    if (!mkdtemp(scratch))
        return fail_errno(error, "can't make a folder in /dev/shm");
    side->scratch = text_copy(scratch);
    side->folder = text_copy(words[0]);
    side->checkout = text_format(CHECKOUTS "/%s", words[0]);
    side->mirror = text_format(MIRRORS "/%s", words[0]);
    side->store = (struct repository){text_copy(side->mirror), text_copy(side->checkout), true,
                                      text_format("%s/scratch-index", scratch)};
    side->root = open(side->checkout, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (side->root < 0 && errno != ENOENT && errno != ENOTDIR)
        return fail_errno(error, "can't open %s", side->checkout);
    if (side->root < 0)
        return reply(error, "no");
    /* A checkout that is empty, and so can be removed, is of a draft that was never finished. */
    if (access(side->mirror, F_OK) < 0)
        return reply(error, "no %s", rmdir(side->checkout) == 0 ? NO_VALUE : ONLY_THE_CHECKOUT);

    int r = lock_and_tidy(side, error);
    if (r < 0)
        return r;
    r = base_state_read(side, &state, error);
    if (r < 0)
        return r;
    AUTO_FREE char *digest = history_digest(side);
    r = reply(error, "ok %" PRIu64 " %s %s %s", state.mark, state.tree.hex, state.fallback.hex, digest);
    if (r < 0)
        return r;
    return reply_list(&state.held, error);
}

/* create OBJECT_FORMAT */
int request_create(struct side *side, char *const words[], struct error *error)
{
    int r = remove_draft(side->folder, error);
    if (r < 0)
        return r;
    side->is_new = true;
    if (make_directory(CHECKOUTS, ACCESSPERMS) < 0 || make_directory(side->checkout, ACCESSPERMS) < 0)
        return fail_errno(error, "can't make %s", side->checkout);
    close_fd(&side->root);
    side->root = open(side->checkout, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (side->root < 0)
        return fail_errno(error, "can't open %s", side->checkout);

    r = store_create(&side->store, words[0], MIRROR_SETTINGS, error);
    if (r < 0)
        return r;
    r = lock_and_tidy(side, error);
    if (r < 0)
        return r;
    return reply(error, "ok");
}

/* has, and a list of ids: replies with those that the mirror has. */
int request_has(struct side *side, char *const words[], struct error *error)
{
    AUTO_STRINGS asked = {0};
    AUTO_STRINGS present = {0};

    (void)words;
    int r = read_list(&asked, error);
    if (r < 0)
        return r;
    r = git_present(&side->store, &asked, &present, error);
    if (r < 0)
        return r;
    r = reply(error, "ok");
    if (r < 0)
        return r;
    return reply_list(&present, error);
}

/* receive, and then a pack */
int request_receive(struct side *side, char *const words[], struct error *error)
{
    AUTO_CLOSE int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);

    (void)words;
    const int r =
        git_run(IN(&side->store, .input_fd = input), ARGUMENTS("index-pack", "--stdin"), NULL, error);
    return r < 0 ? r : reply(error, "ok");
}

static int copy_input(int to, uint64_t size)
{
    while (size) {
        const ssize_t count = read(STDIN_FILENO, passing, MIN(size, sizeof(passing)));
        if (count <= 0)
            return count < 0 ? negative_errno() : -EPIPE;
        const int r = write_all(to, passing, (size_t)count);
        if (r < 0)
            return r;
        size -= (uint64_t)count;
    }
    return 0;
}

/* put NAME SIZE, and then the bytes of a pack, or of its index. Only for a new draft, which is synced whole.
 */
int request_put(struct side *side, char *const words[], struct error *error)
{
    AUTO_FREE char *path = text_format("%s/objects/pack/%s", side->mirror, basename(words[0]));

    if (!side->is_new)
        return fail(error, EPROTO, "only a new draft takes a pack with its index");
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    const int r = fd < 0 ? negative_errno() : copy_input(fd, strtoull(words[1], NULL, 10));
    if (r < 0)
        return fail_with(error, r, "can't write %s", path);
    return reply(error, "ok");
}

/* A full volume is when a draft most needs collecting. So if it is, git writes only to memory from here on.
 */
int request_spare_volume(struct side *side, char *const words[], struct error *error)
{
    AUTO_FREE char *index = mirror_file(side, "index");
    AUTO_FREE char *spare_index = text_format("%s/index", side->scratch);
    AUTO_FREE char *packs = text_format("%s/objects/pack", side->scratch);
    AUTO_FREE char *alternates = text_format("%s/objects/info/alternates", side->scratch);
    AUTO_STRINGS borrowed = {0};

    (void)words;
    if (!is_volume_full(side))
        return reply(error, "ok");
    strings_addf(&borrowed, "%s/objects", side->mirror);
    strings_addf(&side->store.variables, "GIT_INDEX_FILE=%s", spare_index);
    strings_addf(&side->store.variables, "GIT_OBJECT_DIRECTORY=%s/objects", side->scratch);

    int r = make_directories(packs, error);
    if (r < 0)
        return r;
    r = list_save(alternates, &borrowed, '\n', error);
    if (r < 0)
        return r;
    if (access(index, F_OK) == 0)
        r = index_copy(index, spare_index, error);
    if (r < 0)
        return r;
    return reply(error, "ok");
}

static int pass_on(int from, struct error *error)
{
    for (;;) {
        const ssize_t size = read(from, passing, sizeof(passing));
        if (size == 0)
            return 0;
        if (size < 0 || write_all(STDOUT_FILENO, passing, (size_t)size) < 0)
            return fail_errno(error, "can't send the pack");
    }
}

/* pack, and a list of "want ID" and "known ID": the reply is followed by a pack. */
int request_pack(struct side *side, char *const words[], struct error *error)
{
    /* Only here, so that the mirror never relies on an object that the agent's git may prune. */
    AUTO_FREE char *borrowed =
        text_format("GIT_ALTERNATE_OBJECT_DIRECTORIES=%s/.git/objects", side->checkout);
    AUTO_STRINGS list = {0};
    AUTO_STRINGS revisions = {0};
    AUTO_STRINGS known = {0};
    AUTO_STRINGS present = {0};
    AUTO_GIT_JOB packer = {0};

    (void)words;
    int r = read_list(&list, error);
    names_add_values(&revisions, &list, "want");
    names_add_values(&known, &list, "known");
    if (r < 0)
        return r;
    r = git_present(&side->store, &known, &present, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (id, present.items, present.count)
        strings_addf(&revisions, "^%s", *id);

    if (faccessat(side->root, ".git/objects", F_OK, 0) == 0)
        strings_add(&side->store.variables, borrowed);
    /* The new versions of different files seldom make deltas, and looking for those takes longest. */
    r = git_start(IN(&side->store, .input = &revisions),
                  ARGUMENTS("pack-objects", "-q", "--revs", "--stdout", "--window=0", "--delta-base-offset"),
                  &packer, error);
    names_remove(&side->store.variables, borrowed);
    if (r < 0)
        return r;
    r = reply(error, "ok");
    if (r < 0)
        return r;
    r = pass_on(packer.output, error);
    if (r < 0)
        return r;
    return git_finish(&packer, NULL, error);
}
