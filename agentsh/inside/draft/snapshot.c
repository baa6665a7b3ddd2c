/* The mirror's index stays as the last snapshot left it, so a file that hasn't changed is not read again. */
#include "inside/draft/snapshot.h"

#include "lib/base/words.h"

#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>

#define PLACEHOLDER ".agentdraft-placeholder"

struct limits limits_parse(char *const words[])
{
    return (struct limits){strtoull(words[0], NULL, 10), strtoull(words[1], NULL, 10)};
}

/* -1 unless it is a file or a link. */
static int64_t size_of(int root, const char *path)
{
    struct stat status;
    struct error ignored; /* git will say so */

    if (look_beneath(root, path, &status, &ignored) <= 0 ||
        !(S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)))
        return -1;
    return status.st_size;
}

/* It passes over a file that `usual`, a sorted list of "PATH//SIZE", has with the same size. */
static uint64_t total_size(int root, const struct strings *paths, const struct strings *usual)
{
    uint64_t total = 0;

    FOR_EACH_IN (path, paths->items, paths->count) {
        const int64_t size = size_of(root, *path);
        AUTO_FREE char *entry = text_format("%s//%" PRId64, *path, size);
        if (size > 0 && !sorted_names_contain(usual, entry))
            total += (uint64_t)size;
    }
    return total;
}

static int refuse_as_huge(const char *measure, struct error *error)
{
    const int r = reply(error, "huge %s", measure);
    return r < 0 ? r : 1;
}

static int fail_for_mode(const char *path, struct error *error)
{
    AUTO_FREE char *word = shell_word(path);
    return fail(error, EACCES,
                "the mode of %s forbids reading it; in the draft, as with agentdraft run, do: chmod u+rX %s",
                basename(path), word);
}

/* git only warns of a folder that it can't read, and takes all that is in it for unchanged. */
static int refuse_shut_folders(const struct side *side, struct error *error)
{
    AUTO_FREE char *top = text_copy(side->checkout);
    FTS *const walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    int r = 0;

    if (!walk)
        return fail_errno(error, "can't read %s", top);
    for (const FTSENT *entry; r == 0 && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D && access(entry->fts_path, R_OK | X_OK) < 0 && errno == EACCES)
            r = fail_for_mode(entry->fts_path, error);
    fts_close(walk);
    return r;
}

/* Where a mode is why reading the paths has failed, it says so in place of git. Returns the failure. */
static int explain_unreadable(const char *folder, const struct strings *paths, int failure,
                              struct error *error)
{
    FOR_EACH_IN (path, paths->items, paths->count) {
        AUTO_FREE char *whole = text_format("%s/%s", folder, *path);
        if (faccessat(AT_FDCWD, whole, R_OK, AT_SYMLINK_NOFOLLOW) == 0 || errno != EACCES)
            continue;
        /* It may be a folder above that can't be entered. */
        while (faccessat(AT_FDCWD, whole, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && strrchr(whole, '/'))
            *strrchr(whole, '/') = '\0';
        return fail_for_mode(whole, error);
    }
    return failure;
}

int record_files(const struct side *side, const char *folder, const struct strings *paths,
                 struct limits limits, struct object_id *out, struct error *error)
{
    AUTO_FREE char *work_tree = text_copy(folder);
    AUTO_CLOSE int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct repository there = side->store;

    if (root < 0)
        return fail_errno(error, "can't open %s", folder);
    if (paths->count > limits.files)
        return refuse_as_huge("files", error);
    if (total_size(root, paths, &(struct strings){0}) > limits.bytes)
        return refuse_as_huge("bytes", error);

    there.work_tree = work_tree;
    unlink(there.scratch_index);
    const int r = index_refresh(&there, root, there.scratch_index, paths, error);
    if (r < 0)
        return explain_unreadable(folder, paths, r, error);
    return git_object(IN(&there, .index = there.scratch_index), ARGUMENTS("write-tree"), out, error);
}

/* For each, git prints "worktree PATH" and then "HEAD ID". The first is the checkout. */
static int read_worktrees(struct side *side, struct strings *present, struct strings *gone,
                          struct error *error)
{
    AUTO_STRINGS records = {0};

    if (faccessat(side->root, ".git/worktrees", F_OK, 0) < 0 || !open_own_repository(side))
        return 0;
    const int r =
        git_records(IN(&side->own), ARGUMENTS("worktree", "list", "--porcelain", "-z"), &records, error);
    for (size_t i = 1; i + 1 < records.count; i++) {
        if (!starts_with(records.items[i], "worktree "))
            continue;
        const char *const path = records.items[i] + strlen("worktree ");
        AUTO_FREE char *link = text_format("%s/.git", path);
        if (access(link, F_OK) == 0)
            strings_add(present, path);
        else if (starts_with(records.items[i + 1], "HEAD "))
            strings_addf(gone, "%s %s", records.items[i + 1] + strlen("HEAD "), path);
    }
    return r;
}

int list_worktrees(struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS gone = {0};
    return read_worktrees(side, out, &gone, error);
}

int list_gone_worktrees(struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS present = {0};
    return read_worktrees(side, &present, out, error);
}

static int drop_from_index(const struct side *side, const struct strings *paths, struct error *error)
{
    if (!paths->count)
        return 0;
    return git_run(IN(&side->store, .input = paths, .nul_input = true),
                   ARGUMENTS("update-index", "-z", "--force-remove", "--stdin"), NULL, error);
}

/* What is gone leaves the index at once, as git lists nothing below a folder that has a file's name there. */
static int list_touched(const struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS touched = {0};
    AUTO_STRINGS gone = {0};
    struct stat status;
    bool has_warned = false;

    /* It says no if any file has changed, but names them in no form that can be read. */
    int r =
        git_run(IN(&side->store, .may_say_no = true), ARGUMENTS("update-index", "--refresh"), NULL, error);
    if (r <= 0)
        return r;
    r = git_records(IN(&side->store, .has_warned = &has_warned), ARGUMENTS("diff-files", "-z", "--name-only"),
                    &touched, error);
    if (r >= 0 && has_warned)
        r = refuse_shut_folders(side, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (path, touched.items, touched.count) {
        const int found = look_beneath(side->root, *path, &status, error);
        if (found < 0)
            return found;
        strings_add(found && !S_ISDIR(status.st_mode) ? out : &gone, *path);
    }
    return drop_from_index(side, &gone, error);
}

/* git stops at a repository inside the checkout, unless the index has an entry below it. So it gets one. */
static int list_untracked(const struct side *side, const struct strings *worktrees, struct object_id any,
                          struct strings *placeholders, struct strings *out, struct error *error)
{
    for (;;) {
        AUTO_STRINGS listed = {0};
        AUTO_CHANGES entries = {0};
        bool has_warned = false;

        strings_free(out);
        int r = git_records(IN(&side->store, .warns = true, .has_warned = &has_warned),
                            ARGUMENTS("ls-files", "-z", "--others", "--exclude-standard"), &listed, error);
        if (r >= 0 && has_warned)
            r = refuse_shut_folders(side, error);
        if (r < 0)
            return r;
        FOR_EACH_IN (path, listed.items, listed.count) {
            const int length = (int)strlen(*path);
            if ((*path)[length - 1] != '/') {
                strings_add(out, *path);
                continue;
            }
            AUTO_FREE char *whole = text_format("%s/%.*s", side->checkout, length - 1, *path);
            AUTO_FREE char *placeholder = text_format("%s" PLACEHOLDER, *path);
            if (strings_contain(worktrees, whole))
                continue;
            if (strings_contain(placeholders, placeholder))
                return fail(error, EIO, "git can't enter %s", *path);
            strings_add(placeholders, placeholder);
            changes_add(&entries, placeholder, (struct version){0}, (struct version){MODE_FILE, any});
        }
        if (!entries.count)
            return 0;
        r = index_edit(&side->store, NULL, &entries, error);
        if (r < 0)
            return r;
    }
}

/* What the agent has added to its own index counts, even if it is ignored. */
static void list_forced(struct side *side, struct strings *out)
{
    struct error ignored; /* the survey tells of a repository that can't be read */

    if (open_own_repository(side))
        git_records(IN(&side->own),
                    ARGUMENTS("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"), out,
                    &ignored);
    names_sort(out);
}

/* The base's files count though they are ignored. A new one stops counting once it is. */
static int align_with_base(const struct side *side, struct object_id base, const struct strings *forced,
                           struct strings *lacking, struct error *error)
{
    AUTO_BYTES printed = {0};
    AUTO_CHANGES differences = {0};
    AUTO_STRINGS ignored = {0};
    AUTO_STRINGS unwanted = {0};

    int r = git_run(IN(&side->store),
                    ARGUMENTS("diff-index", "--cached", "-z", "--raw", "--no-renames", base.hex), &printed,
                    error);
    if (r < 0)
        return r;
    r = changes_parse(&printed, &differences, error);
    if (r < 0)
        return r;
    if (differences.count)
        r = git_records(IN(&side->store),
                        ARGUMENTS("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"), &ignored,
                        error);
    if (r < 0)
        return r;
    FOR_EACH_IN (change, differences.items, differences.count) {
        if (!change->new.mode)
            strings_add(lacking, change->path);
        else if (!change->old.mode && sorted_names_contain(&ignored, change->path) &&
                 !sorted_names_contain(forced, change->path))
            strings_add(&unwanted, change->path);
    }
    return drop_from_index(side, &unwanted, error);
}

/* 1 if so. A file that was only touched, or that the person has just lent, has the size that the base gives.
 */
static int is_too_large(const struct side *side, struct object_id base, const struct strings *paths,
                        uint64_t limit, struct error *error)
{
    AUTO_STRINGS records = {0};
    AUTO_STRINGS usual = {0};

    if (total_size(side->root, paths, &usual) <= limit)
        return 0;
    const int r =
        git_records(IN(&side->store), ARGUMENTS("ls-tree", "-r", "-l", "-z", base.hex), &records, error);
    FOR_EACH_IN (record, records.items, records.count) {
        char *const tab = strchr(*record, '\t');
        *tab = '\0';
        strings_addf(&usual, "%s//%s", tab + 1, strrchr(*record, ' ') + 1);
    }
    names_sort(&usual);
    return r < 0 ? r : total_size(side->root, paths, &usual) > limit;
}

/* Returns 1 if it has replied that there are too many. */
static int list_to_read(struct side *side, struct object_id base, uint64_t file_limit, struct strings *out,
                        struct error *error)
{
    AUTO_STRINGS forced = {0};
    AUTO_STRINGS worktrees = {0};
    AUTO_STRINGS placeholders = {0};
    AUTO_STRINGS untracked = {0};
    struct error ignored;

    list_forced(side, &forced);
    list_worktrees(side, &worktrees, &ignored);
    int r = align_with_base(side, base, &forced, out, error);
    if (r < 0)
        return r;
    r = list_touched(side, out, error);
    if (r < 0)
        return r;
    r = list_untracked(side, &worktrees, base, &placeholders, &untracked, error);
    if (r < 0)
        return r;
    r = drop_from_index(side, &placeholders, error);
    if (r < 0)
        return r;
    if (untracked.count > file_limit)
        return refuse_as_huge("files", error);
    strings_add_all(out, &untracked);
    strings_add_all(out, &forced);
    names_sort(out);
    return 0;
}

/* snapshot BASE BYTES FILES: "ok TREE", or "huge bytes" or "huge files". */
int request_snapshot(struct side *side, char *const words[], struct error *error)
{
    const struct limits limits = limits_parse(words + 1);
    AUTO_STRINGS to_read = {0};
    struct object_id base, tree;

    int r = parse_id(words[0], &base, error);
    if (r < 0)
        return r;
    r = list_to_read(side, base, limits.files, &to_read, error);
    if (r != 0)
        return r < 0 ? r : 0;

    r = is_too_large(side, base, &to_read, limits.bytes, error);
    if (r != 0)
        return r < 0 ? r : reply(error, "huge bytes");
    r = index_refresh(&side->store, side->root, NULL, &to_read, error);
    if (r < 0)
        return explain_unreadable(side->checkout, &to_read, r, error);
    r = git_object(IN(&side->store), ARGUMENTS("write-tree"), &tree, error);
    if (r < 0)
        return r;
    return reply(error, "ok %s", tree.hex);
}
