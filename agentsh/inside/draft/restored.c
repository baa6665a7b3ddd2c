#include "inside/draft/restored.h"

#include "inside/draft/own_history.h"
#include "inside/draft/put_back.h"

#define SKIPPED "S " /* how git ls-files -t marks what a sparse checkout leaves out */

/* As after git switch --orphan, where HEAD may have no commit yet. */
static bool has_left_lent_history(const struct side *side, const struct strings *lent)
{
    struct object_id commit;
    struct error ignored;

    if (!value_after(lent, "commit") || !object_id_parse(value_after(lent, "commit"), &commit))
        return false;
    return git_run(IN(&side->own, .may_say_no = true), ARGUMENTS("merge-base", "HEAD", commit.hex), NULL,
                   &ignored) != 0;
}

/* The files that are missing only because of what is checked out: an unrelated branch, or a sparse part. */
static int list_not_checked_out(const struct side *side, const struct strings *lent,
                                const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_STRINGS missing = {0};
    AUTO_STRINGS records = {0};

    FOR_EACH_IN (change, changes->items, changes->count)
        if (!change->new.mode)
            strings_add(&missing, change->path);
    if (!missing.count)
        return 0;
    if (has_left_lent_history(side, lent)) {
        strings_add_all(out, &missing);
        return 0;
    }

    const int r = git_records(IN(&side->own), ARGUMENTS("ls-files", "-z", "-t"), &records, error);
    FOR_EACH_IN (record, records.items, records.count)
        if (starts_with(*record, SKIPPED) && sorted_names_contain(&missing, *record + strlen(SKIPPED)))
            strings_add(out, *record + strlen(SKIPPED));
    return r;
}

/* git stash -u deletes the files that the person never committed. Its third parent has them. */
static int list_stashed_away(const struct side *side, const struct strings *stashes,
                             const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_STRINGS questions = {0};
    AUTO_STRINGS commits = {0};
    AUTO_BYTES printed = {0};
    AUTO_CHANGES stashed = {0};

    FOR_EACH_IN (stash, stashes->items, stashes->count)
        strings_addf(&questions, "%s^3", *stash);
    int r = git_present(&side->own, &questions, &commits, error);
    if (r < 0 || !commits.count)
        return r;
    r = git_run(IN(&side->own, .input = &commits),
                ARGUMENTS("diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-commit-id"), &printed,
                error);
    if (r < 0)
        return r;
    r = changes_parse(&printed, &stashed, error);
    FOR_EACH_IN (file, stashed.items, stashed.count) {
        const struct change *const change = changes_find(changes, file->path);
        if (change && same_version(&change->old, &file->new))
            strings_add(out, file->path);
    }
    return r;
}

int list_restored(const struct side *side, struct object_id base, struct object_id files,
                  const struct strings *stashes, struct strings *out, struct error *error)
{
    AUTO_STRINGS lent = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS put_back = {0};

    int r = history_load(side, &lent, error);
    if (r < 0)
        return r;
    r = trees_compare(&side->store, (struct comparison){base, files}, &changes, error);
    if (r < 0 || !changes.count)
        return r;
    r = list_put_back(side, &put_back, error);
    FOR_EACH_IN (path, put_back.items, put_back.count)
        if (changes_find(&changes, *path))
            strings_add(out, *path);
    if (r < 0)
        return r;
    r = list_stashed_away(side, stashes, &changes, out, error);
    if (r < 0)
        return r;
    return list_not_checked_out(side, &lent, &changes, out, error);
}
