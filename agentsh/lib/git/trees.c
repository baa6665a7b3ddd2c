#include "lib/git/trees.h"

#include "lib/git/folders.h"

#include <fcntl.h>

void changes_add(struct changes *changes, const char *path, struct version old, struct version new)
{
    *APPEND(changes->items, changes->count) = (struct change){text_copy(path), old, new};
}

static int compare_with_change(const void *path, const void *change)
{
    return strcmp(path, ((const struct change *)change)->path);
}

const struct change *changes_find(const struct changes *changes, const char *path)
{
    if (!changes->count)
        return NULL;
    return bsearch(path, changes->items, changes->count, sizeof(*changes->items), compare_with_change);
}

void changes_list_paths(const struct changes *changes, struct strings *paths)
{
    FOR_EACH_IN (change, changes->items, changes->count)
        strings_add(paths, change->path);
}

void changes_free(struct changes *changes)
{
    FOR_EACH_IN (change, changes->items, changes->count)
        free(change->path);
    free(changes->items);
    *changes = (struct changes){0};
}

static int append_to(const char *folder, const char *name, const char *text, struct error *error)
{
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (fd < 0 || write_all(fd, text, strlen(text)) < 0 || fsync(fd) < 0)
        return fail_errno(error, "can't write %s", path);
    return 0;
}

int store_create(const struct repository *store, const char *object_format, const char *settings,
                 struct error *error)
{
    static const char attributes[] =
        "* -text -filter -ident -working-tree-encoding !eol !diff !merge !conflict-marker-size\n";
    AUTO_FREE char *all_settings = text_format(
        "[core]\nbare = false\nfileMode = true\nsymlinks = true\nignoreCase = false\n"
        "quotePath = false\nbigFileThreshold = 32m\nlooseCompression = 1\nlogAllRefUpdates = false\n"
        "[pack]\ncompression = 1\n[merge]\ndirectoryRenames = false\n"
        "[user]\nname = agentdraft\nemail = agentdraft@localhost\n%s",
        settings);
    AUTO_FREE char *format = text_format("--object-format=%s", object_format);
    AUTO_FREE char *info = text_format("%s/info", store->git_directory);

    int r = make_directories(info, error);
    if (r < 0)
        return r;
    r = git_run(IN(&(struct repository){.is_store = true}, store->git_directory),
                ARGUMENTS("init", "-q", "--bare", "--template=", format, "."), NULL, error);
    if (r < 0)
        return r;
    r = append_to(store->git_directory, "config", all_settings, error);
    if (r < 0)
        return r;
    return append_to(info, "attributes", attributes, error);
}

static int unexpected(const char *command, struct error *error)
{
    return fail(error, EPROTO, "git %s printed something unexpected", command);
}

/* ":MODE MODE ID ID STATUS" */
static bool parse_raw(const char *record, struct version *old, struct version *new)
{
    char *rest = NULL;

    old->mode = (unsigned)strtoul(record + 1, &rest, 8);
    new->mode = (unsigned)strtoul(rest, &rest, 8);
    if (*rest != ' ' || !object_id_parse(rest + 1, &old->id))
        return false;
    rest += 1 + strlen(old->id.hex);
    return *rest == ' ' && object_id_parse(rest + 1, &new->id);
}

/* "INSERTIONS\tDELETIONS\tPATH", with dashes for a binary file */
static void parse_counts(const char *record, struct change *change)
{
    char *rest = NULL;

    change->binary = *record == '-';
    change->insertions = strtoull(record, &rest, 10);
    change->deletions = strtoull(rest, NULL, 10);
}

struct git_call comparison_call(const struct repository *store, const struct comparison *comparison)
{
    const bool has_paths = comparison->paths && comparison->paths->count;
    return IN(store, has_paths ? "." : NULL, .paths = has_paths ? comparison->paths : NULL);
}

/* diff-tree --stdin repeats each pair of trees, on a line before its changes. */
static const char *after_headings(const char *record)
{
    struct object_id tree;

    while (object_id_parse(record, &tree) && strchr(record, '\n'))
        record = strchr(record, '\n') + 1;
    return record;
}

int changes_parse(const struct bytes *printed, struct changes *out, struct error *error)
{
    struct version old = {0}, new = {0};
    bool path_is_next = false;
    size_t counted = 0;

    /* The counts follow all the changes, in the same order. */
    FOR_EACH_RECORD (whole, printed) {
        const char *const record = path_is_next ? whole : after_headings(whole);
        if (path_is_next) {
            changes_add(out, record, old, new);
            path_is_next = false;
        } else if (!*record) {
            continue; /* the last pair had no changes */
        } else if (*record == ':' && parse_raw(record, &old, &new)) {
            path_is_next = true;
        } else if (*record != ':' && counted < out->count) {
            parse_counts(record, &out->items[counted++]);
        } else {
            return unexpected("diff-tree", error);
        }
    }
    return 0;
}

int comparison_start(const struct repository *store, struct comparison comparison, struct git_job *job,
                     struct error *error)
{
    if (same_object(&comparison.from, &comparison.to) && !comparison.paths)
        return 0;
    return git_start(comparison_call(store, &comparison),
                     ARGUMENTS("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", "--raw",
                               comparison.count_lines ? "--numstat" : "--raw", comparison.from.hex,
                               comparison.to.hex),
                     job, error);
}

int comparison_finish(struct git_job *job, struct changes *out, struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r = job->name ? git_finish(job, &printed, error) : 0;
    return r < 0 ? r : changes_parse(&printed, out, error);
}

int trees_compare(const struct repository *store, struct comparison comparison, struct changes *out,
                  struct error *error)
{
    struct git_job job = {0};
    const int r = comparison_start(store, comparison, &job, error);
    return r < 0 ? r : comparison_finish(&job, out, error);
}

int trees_find_moves(const struct repository *store, struct object_id from, struct object_id to,
                     struct strings *out, struct error *error)
{
    AUTO_STRINGS records = {0};

    const int r = git_records(IN(store),
                              ARGUMENTS("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R",
                                        "--name-status", from.hex, to.hex),
                              &records, error);
    for (size_t i = 0; i + 2 < records.count; i += 3)
        strings_addf(out, "%s//%s", records.items[i + 2], records.items[i + 1]);
    names_sort(out);
    return r;
}

const char *moved_from(const struct strings *moves, const char *path)
{
    AUTO_FREE char *start = text_format("%s//", path);
    return sorted_names_after(moves, start);
}

void add_other_ends(const struct strings *moves, struct strings *paths)
{
    AUTO_STRINGS ends = {0};

    names_sort(paths);
    FOR_EACH_IN (move, moves->items, moves->count) {
        const char *const old = strstr(*move, "//") + 2;
        AUTO_FREE char *new = text_format("%.*s", (int)(old - 2 - *move), *move);
        if (sorted_names_contain(paths, old) || sorted_names_contain(paths, new))
            ADD_WORDS(&ends, old, new);
    }
    strings_add_all(paths, &ends);
    names_sort(paths);
}

int tree_empty(const struct repository *store, struct object_id *out, struct error *error)
{
    return git_object(IN(store), ARGUMENTS("mktree"), out, error);
}

static int load_scratch_index(const struct repository *store, const char *index, struct object_id tree,
                              struct error *error)
{
    unlink(index);
    return git_run(IN(store, .index = index), ARGUMENTS("read-tree", tree.hex), NULL, error);
}

int index_edit(const struct repository *in, const char *index, const struct changes *edits,
               struct error *error)
{
    AUTO_STRINGS lines = {0};

    /* A removal needs some id, and any will do. */
    FOR_EACH_IN (edit, edits->items, edits->count)
        strings_addf(&lines, "%o %s\t%s", edit->new.mode,
                     *edit->new.id.hex ? edit->new.id.hex : edit->old.id.hex, edit->path);
    if (!lines.count)
        return 0;
    return git_run(IN(in, .index = index, .input = &lines, .nul_input = true),
                   ARGUMENTS("update-index", "-z", "--index-info"), NULL, error);
}

int tree_edit(const struct repository *store, struct object_id tree, const struct changes *edits,
              struct object_id *out, struct error *error)
{
    const char *const index = store->scratch_index;

    if (!edits->count) {
        *out = tree;
        return 0;
    }
    int r = load_scratch_index(store, index, tree, error);
    if (r < 0)
        return r;
    r = index_edit(store, index, edits, error);
    /* A partial clone lacks the contents of some files. */
    if (r < 0)
        return r;
    return git_object(IN(store, .index = index), ARGUMENTS("write-tree", "--missing-ok"), out, error);
}

static int load_side(const struct repository *store, const struct changes *changes, bool is_new,
                     struct error *error)
{
    AUTO_CHANGES files = {0};

    FOR_EACH_IN (change, changes->items, changes->count) {
        const struct version version = is_new ? change->new : change->old;
        if (version.mode)
            changes_add(&files, change->path, version, version);
    }
    unlink(store->scratch_index);
    return index_edit(store, store->scratch_index, &files, error);
}

int tree_of_side(const struct repository *store, const struct changes *changes, bool is_new,
                 struct object_id *out, struct error *error)
{
    const int r = load_side(store, changes, is_new, error);
    return r < 0 ? r
                 : git_object(IN(store, .index = store->scratch_index), ARGUMENTS("write-tree"), out, error);
}

int tree_take(const struct repository *store, struct object_id tree, struct object_id source,
              const struct strings *paths, struct object_id *out, struct error *error)
{
    AUTO_CHANGES all = {0};
    AUTO_CHANGES taken = {0};

    const int r = paths->count ? trees_compare(store, (struct comparison){tree, source}, &all, error) : 0;
    FOR_EACH_IN (change, all.items, all.count)
        if (sorted_names_contain(paths, change->path))
            changes_add(&taken, change->path, change->old, change->new);
    return r < 0 ? r : tree_edit(store, tree, &taken, out, error);
}

int changes_export(const struct repository *store, const struct changes *changes, const char *folder,
                   struct error *error)
{
    AUTO_FREE char *prefix = text_format("--prefix=%s/", folder);

    const int r = load_side(store, changes, true, error);
    return r < 0 ? r
                 : git_run(IN(store, .index = store->scratch_index),
                           ARGUMENTS("checkout-index", prefix, "--all"), NULL, error);
}

int index_copy(const char *from, const char *to, struct error *error)
{
    AUTO_BYTES index = {0};
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    struct stat status;

    int r = source < 0 || fstat(source, &status) < 0 ? negative_errno() : read_fd(source, SIZE_MAX, &index);
    if (r < 0)
        return fail_with(error, r, "can't read %s", from);

    AUTO_CLOSE int copy = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    r = copy < 0 ? negative_errno() : write_all(copy, index.data, index.size);
    if (r == 0 && futimens(copy, (struct timespec[]){status.st_atim, status.st_mtim}) < 0)
        r = negative_errno();
    return r < 0 ? fail_with(error, r, "can't write %s", to) : 0;
}

int index_refresh(const struct repository *store, int root, const char *index, const struct strings *paths,
                  struct error *error)
{
    AUTO_STRINGS present = {0};
    AUTO_STRINGS absent = {0};
    struct stat status;
    int r = 0;

    FOR_EACH_IN (path, paths->items, paths->count) {
        const int found = look_beneath(root, *path, &status, error);
        if (found < 0)
            return found;
        strings_add(found && (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) ? &present : &absent,
                    *path);
    }
    if (absent.count)
        r = git_run(IN(store, .index = index, .input = &absent, .nul_input = true),
                    ARGUMENTS("update-index", "-z", "--force-remove", "--stdin"), NULL, error);
    if (r < 0)
        return r;
    if (present.count)
        r = git_run(IN(store, .index = index, .input = &present, .nul_input = true, .warns = true),
                    ARGUMENTS("update-index", "-z", "--add", "--remove", "--replace", "--stdin"), NULL,
                    error);
    return r;
}

int tree_refresh(const struct repository *store, int root, struct object_id tree, const struct strings *paths,
                 struct object_id *out, struct error *error)
{
    const char *const index = store->scratch_index;

    int r = load_scratch_index(store, index, tree, error);
    if (r < 0)
        return r;
    r = index_refresh(store, root, index, paths, error);
    if (r < 0)
        return r;
    return git_object(IN(store, .index = index), ARGUMENTS("write-tree"), out, error);
}

void merge_free(struct merge *merge)
{
    FOR_EACH_IN (conflict, merge->conflicts, merge->conflict_count)
        free(conflict->path);
    free(merge->conflicts);
    *merge = (struct merge){0};
}

/* "MODE ID STAGE\tPATH". A path's stages follow each other. */
static bool parse_stage(const char *record, struct merge *merge)
{
    const char *const tab = strchr(record, '\t');
    char *rest = NULL;
    struct version version = {(unsigned)strtoul(record, &rest, 8)};

    if (!tab || tab == record || *rest != ' ' || !object_id_parse(rest + 1, &version.id))
        return false;
    if (!merge->conflict_count || !equal(merge->conflicts[merge->conflict_count - 1].path, tab + 1))
        APPEND(merge->conflicts, merge->conflict_count)->path = text_copy(tab + 1);

    struct conflict *const conflict = &merge->conflicts[merge->conflict_count - 1];
    *(tab[-1] == '1' ? &conflict->base : tab[-1] == '2' ? &conflict->mine : &conflict->theirs) = version;
    return true;
}

/* git merges only commits, and labels conflict markers with the names of their branches. */
static int make_branch(const struct repository *store, const char *ref, struct object_id parent,
                       struct object_id tree, struct error *error)
{
    struct object_id commit;

    const int r = git_object(IN(store), ARGUMENTS("commit-tree", "-m", ref, "-p", parent.hex, tree.hex),
                             &commit, error);
    return r < 0 ? r : git_run(IN(store), ARGUMENTS("update-ref", ref, commit.hex), NULL, error);
}

int trees_merge(const struct repository *store, struct object_id base, struct object_id mine,
                struct object_id theirs, struct merge *out, struct error *error)
{
    AUTO_BYTES printed = {0};
    struct object_id root;

    if (same_object(&base, &mine) || same_object(&base, &theirs)) {
        out->tree = same_object(&base, &mine) ? theirs : mine;
        return 0;
    }
    int r = git_object(IN(store), ARGUMENTS("commit-tree", "-m", "base", base.hex), &root, error);
    if (r < 0)
        return r;
    r = make_branch(store, "refs/heads/" MY_SIDE, root, mine, error);
    if (r < 0)
        return r;
    r = make_branch(store, "refs/heads/" THEIR_SIDE, root, theirs, error);
    if (r < 0)
        return r;
    r = git_run(IN(store, .may_say_no = true),
                ARGUMENTS("merge-tree", "--write-tree", "-z", "--no-messages", MY_SIDE, THEIR_SIDE), &printed,
                error);
    if (r < 0)
        return r;

    FOR_EACH_RECORD (record, &printed)
        if (record == printed.data ? !object_id_parse(record, &out->tree) : !parse_stage(record, out))
            return unexpected("merge-tree", error);
    return !*out->tree.hex || (r > 0) != (out->conflict_count > 0) ? unexpected("merge-tree", error) : 0;
}

int tree_make_change(const struct repository *store, struct object_id tree, struct object_id from,
                     struct object_id to, struct object_id *out, struct error *error)
{
    AUTO_MERGE merge = {0};
    AUTO_STRINGS conflicts = {0};

    *out = tree;
    const int r = trees_merge(store, from, tree, to, &merge, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (conflict, merge.conflicts, merge.conflict_count) {
        if (strchr(conflict->path, '~'))
            return 0; /* git has moved a file out of a folder's way */
        strings_add(&conflicts, conflict->path);
    }
    names_sort(&conflicts);
    return tree_take(store, merge.tree, tree, &conflicts, out, error);
}

struct object_id tree_with_change(const struct repository *store, struct object_id tree,
                                  struct object_id from, struct object_id to)
{
    struct object_id changed;
    struct error ignored;

    return tree_make_change(store, tree, from, to, &changed, &ignored) < 0 ? tree : changed;
}
