#include "inside/draft/put_back.h"

#include "inside/draft/put_back_log.h"
#include "lib/cli/cli.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>

#define WATCH_FOLDER ".git/agentdraft"
#define LOG_FILE WATCH_FOLDER "/written"
#define ATTRIBUTES_FILE WATCH_FOLDER "/attributes"
#define FILTER_NAME "agentdraft"

/* git starts the filter anew for each file, and holds that in memory. The rest are judged by content alone.
 */
#define LENT_FILES_MAX 1000
#define FILE_BYTES_MAX (32 << 20)
#define PATTERN_BYTES_MAX 2000 /* git warns of a longer line */

/* No git that runs here would start a hook, so none needs turning off. */
static struct repository repository_in(const char *checkout)
{
    struct repository own = {text_format("%s/.git", checkout), text_copy(checkout), true};

    strings_add(&own.variables, "GIT_OPTIONAL_LOCKS=0");
    return own;
}

static int append_to_log(int root, const struct strings *records, struct error *error)
{
    AUTO_BYTES packed = names_pack(records, '\0');

    AUTO_CLOSE int fd = openat(root, LOG_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (fd < 0 || write_all(fd, packed.data, packed.size) < 0)
        return fail_errno(error, "can't write " LOG_FILE);
    return 0;
}

static int read_log(const struct side *side, struct strings *out, struct error *error)
{
    AUTO_FREE char *path = text_format("%s/" LOG_FILE, side->checkout);
    return list_load(path, out, error);
}

static bool can_be_watched(const struct side *side, const char *path)
{
    struct stat status;

    return strlen(path) <= PATTERN_BYTES_MAX &&
           fstatat(side->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           status.st_size <= FILE_BYTES_MAX;
}

/* "1 XY SUBMODULE MODE MODE MODE HEAD_ID INDEX_ID PATH", where Y is a dot if the index has the file as it is.
 */
static void add_earlier_versions(const struct side *side, const char *status, struct strings *out)
{
    const char *const path = after_words(status, 8);
    struct object_id in_head, in_index;

    if (!starts_with(status, "1 ") || !object_id_parse(after_words(status, 6), &in_head) ||
        !object_id_parse(after_words(status, 7), &in_index) || !can_be_watched(side, path))
        return;
    if (status[2] == 'M')
        strings_addf(out, "earlier %s %s", in_head.hex, path);
    if (status[3] == 'M')
        strings_addf(out, "earlier %s %s", in_index.hex, path);
}

static int list_earlier_versions(const struct side *side, const struct repository *own, struct strings *out,
                                 struct error *error)
{
    AUTO_STRINGS paths = {0};
    AUTO_STRINGS statuses = {0};

    FOR_EACH_IN (path, side->lent_paths.items, side->lent_paths.count)
        strings_addf(&paths, ":(literal)%s", *path);
    const int r = git_records(IN(own, .paths = &paths),
                              ARGUMENTS("-c", "core.preloadIndex=false", "status", "--porcelain=v2",
                                        "--ignore-submodules", "-z", "--no-renames", "--untracked-files=no"),
                              &statuses, error);
    if (statuses.count <= LENT_FILES_MAX)
        FOR_EACH_IN (status, statuses.items, statuses.count)
            add_earlier_versions(side, *status, out);
    return r;
}

/* This file of attributes ranks lowest, so a filter of the project's own, such as LFS, stays in force. */
static int set_up_filter(const struct side *side, const struct repository *own, const char *attributes,
                         struct error *error)
{
    AUTO_FREE char *folder = parent_of(attributes);
    AUTO_FREE char *command = text_format("exec " DRAFT_PROGRAM " " PUT_BACK_WORD " %s %%f", side->folder);

    int r = make_directories(folder, error);
    if (r < 0)
        return r;
    r = git_run(IN(own), ARGUMENTS("config", "filter." FILTER_NAME ".smudge", command), NULL, error);
    if (r < 0)
        return r;
    return git_run(IN(own), ARGUMENTS("config", "core.attributesFile", attributes), NULL, error);
}

/* A ? stands for whatever would need quoting. To match another file too does no harm. */
static int write_attributes(const struct side *side, const char *attributes, struct error *error)
{
    AUTO_STRINGS log = {0};
    AUTO_STRINGS lines = {0};

    const int r = read_log(side, &log, error);
    FOR_EACH_IN (record, log.items, log.count) {
        if (!starts_with(*record, "earlier "))
            continue;
        AUTO_FREE char *pattern = text_copy(after_words(*record, 2));
        for (char *letter = pattern; *letter; letter++)
            if (!isalnum((unsigned char)*letter) && !strchr("/._-", *letter))
                *letter = '?';
        strings_addf(&lines, "/%s filter=" FILTER_NAME, pattern);
    }
    names_sort(&lines);
    return r < 0 ? r : list_save(attributes, &lines, '\n', error);
}

static int watch_lent_files(const struct side *side, struct error *error)
{
    CLEANUP(repository_free) struct repository own = repository_in(side->checkout);
    AUTO_FREE char *attributes = text_format("%s/" ATTRIBUTES_FILE, side->checkout);
    AUTO_STRINGS records = {0};

    int r = list_earlier_versions(side, &own, &records, error);
    if (r < 0 || !records.count)
        return r;
    if (access(attributes, F_OK) < 0)
        r = set_up_filter(side, &own, attributes, error);
    if (r < 0)
        return r;
    r = append_to_log(side->root, &records, error);
    return r < 0 ? r : write_attributes(side, attributes, error);
}

int request_watch(struct side *side, char *const words[], struct error *error)
{
    (void)words;
    const int r = read_list(&side->lent_paths, error);
    if (r < 0)
        return r;
    const bool has_lent =
        side->is_new || (side->lent_paths.count && side->lent_paths.count <= LENT_FILES_MAX);
    /* The agent may have broken its repository, and needs a run to mend that. */
    if (has_lent && faccessat(side->root, ".git", F_OK, 0) == 0 && watch_lent_files(side, error) < 0)
        complain("can't watch for git dropping your edits in the draft: %s", error->text);
    return reply(error, "ok");
}

/* The id is of the form that would be committed, whatever the line endings are on disk. */
static int log_version(const char *checkout, const char *path, const struct bytes *content,
                       struct error *error)
{
    CLEANUP(repository_free)
    struct repository own = repository_in(checkout);
    AUTO_STRINGS records = {0};
    struct object_id id;

    AUTO_CLOSE int copy = memfd_create("content", MFD_CLOEXEC);
    if (copy < 0 || write_all(copy, content->data, content->size) < 0 || lseek(copy, 0, SEEK_SET) < 0)
        return fail_errno(error, "can't run git");
    const int r = git_object(IN(&own, .input_fd = copy), ARGUMENTS("hash-object", "--stdin", "--path", path),
                             &id, error);
    if (r < 0)
        return r;
    strings_addf(&records, "wrote %s %s", id.hex, path);
    return append_to_log(AT_FDCWD, &records, error);
}

int pass_and_log(const char *folder, const char *path, struct error *error)
{
    AUTO_FREE char *checkout = text_format(CHECKOUTS "/%s", folder);
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_BYTES content = {0};
    struct stat status;

    int r = read_fd(STDIN_FILENO, SIZE_MAX, &content);
    if (r >= 0)
        r = write_all(STDOUT_FILENO, content.data, content.size);
    if (r < 0)
        return fail_with(error, r, "can't pass %s on", path);
    /* git deletes or empties a file first. Otherwise this version is for an archive, a diff or the like. */
    if (!here || !equal(here, checkout) || (lstat(path, &status) == 0 && status.st_size))
        return 0;
    return log_version(checkout, path, &content, error);
}

int list_put_back(const struct side *side, struct strings *out, struct error *error)
{
    AUTO_STRINGS log = {0};

    const int r = read_log(side, &log, error);
    find_put_back(&log, out);
    return r;
}

int forget_put_back(const struct side *side, struct object_id base, struct error *error)
{
    AUTO_STRINGS paths = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS records = {0};
    struct object_id files;

    int r = list_put_back(side, &paths, error);
    if (r < 0 || !paths.count)
        return r;
    r = tree_refresh(&side->store, side->root, base, &paths, &files, error);
    if (r < 0)
        return r;
    r = trees_compare(&side->store, (struct comparison){base, files}, &changes, error);
    FOR_EACH_IN (path, paths.items, paths.count)
        if (!changes_find(&changes, *path))
            strings_addf(&records, "settled " NO_VALUE " %s", *path);
    return r < 0 || !records.count ? r : append_to_log(side->root, &records, error);
}
