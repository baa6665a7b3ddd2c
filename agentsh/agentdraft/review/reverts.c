#include "agentdraft/review/reverts.h"

#include "agentdraft/review/former_names.h"
#include "agentdraft/review/lent_past.h"
#include "agentdraft/review/suspects.h"

#include <sys/param.h>

#define RECENT_APPLIES 20 /* to take back an older one is a conflict */

/* The draft has gone from `lent` to `result`. */
struct question {
    const struct draft *draft;
    const struct project *project;
    const struct collection *collection;
    struct object_id lent, result;
    bool was_rewound; /* since all of its changes were last applied */
};

/* Adds "ID//PATH" for each new file, and sorts the list. */
static void list_new_files(const struct changes *changes, struct strings *out)
{
    FOR_EACH_IN (change, changes->items, changes->count)
        if (!change->old.mode)
            strings_addf(out, "%s//%s", change->new.id.hex, change->path);
    names_sort(out);
}

/* git sees no move where the person's work was most of the file. NULL if no new file is the version before
 * it. */
static const char *moved_without(const struct change *own, const struct strings *new_files)
{
    AUTO_FREE char *start = text_format("%s//", own->old.id.hex);
    return own->old.mode ? sorted_names_after(new_files, start) : NULL;
}

static bool takes_back_mode(const struct change *own, const struct change *change)
{
    return own->old.mode && change->old.mode && own->old.mode != change->old.mode &&
           change->new.mode == own->old.mode;
}

/* Adds each path that has gone back to one of the versions, and notes those that need a closer look. */
static void compare_with_versions(const struct changes *versions, enum era era, enum suspicion suspicion,
                                  const struct strings *restored, struct suspects *suspects,
                                  struct strings *out)
{
    AUTO_STRINGS new_files = {0};

    list_new_files(suspects->changes, &new_files);
    FOR_EACH_IN (own, versions->items, versions->count) {
        const struct change *const change = changes_find(suspects->changes, own->path);
        if (!change || same_version(&own->old, &change->old))
            continue;
        const char *const new_path = change->new.mode ? NULL : moved_without(own, &new_files);
        if (same_version(&change->new, &own->old) || takes_back_mode(own, change))
            strings_add(out, own->path);
        else if (new_path)
            ADD_WORDS(out, own->path, new_path);
        else
            suspect_add(suspect_of(suspects, change),
                        (struct earlier_version){
                            own->old, era, sorted_names_contain(restored, own->path) ? ANY_LINE : suspicion});
    }
}

/* As after git checkout COMMIT -- FILE. The first time, only each file's last commit gets a closer look. */
static void compare_with_history(const struct changes *history, bool is_first_time, struct suspects *suspects,
                                 struct strings *out)
{
    AUTO_FREE bool *was_seen = must(calloc(suspects->changes->count + 1, sizeof(*was_seen)));

    FOR_EACH_IN (commit, history->items, history->count) {
        const struct change *const change = changes_find(suspects->changes, commit->path);
        if (!change || !change->new.mode || !commit->old.mode || same_version(&commit->old, &change->old))
            continue;
        struct suspect *const suspect = suspect_of(suspects, change);
        bool *const seen = &was_seen[suspect - suspects->items];
        if (same_version(&change->new, &commit->old))
            strings_add(out, change->path);
        else if (change->old.mode && (is_first_time ? !*seen : suspect->needs_all_history))
            suspect_add(suspect, (struct earlier_version){commit->old, ERA_HISTORY, EXACT_REVERSAL});
        *seen = true;
    }
}

/* Runs may have brought more since git put a file back, so that not all that came after a version is gone. */
static void add_edits(const struct changes *steps, struct suspects *suspects)
{
    FOR_EACH_IN (step, steps->items, steps->count) {
        const struct change *const change = changes_find(suspects->changes, step->path);
        if (change && step->old.mode && step->new.mode && !same_version(&step->new, &change->old))
            suspect_add_edit(suspect_of(suspects, change), step);
    }
}

static int add_applied(const struct draft *draft, const struct lent_past *past, struct suspects *suspects,
                       struct error *error)
{
    AUTO_CHANGES applied = {0};
    bool is_needed = false;

    FOR_EACH_IN (suspect, suspects->items, suspects->changes->count)
        is_needed = is_needed || suspect->count;
    const int r = is_needed ? read_steps(&draft->store, &past->apply_steps, &applied, error) : 0;
    FOR_EACH_IN (step, applied.items, applied.count) {
        const struct change *const change = changes_find(suspects->changes, step->path);
        if (change)
            changes_add(&suspect_of(suspects, change)->applied, step->path, step->old, step->new);
    }
    return r;
}

static int compare_with_past(const struct question *question, const struct lent_past *past,
                             const struct changes *changes, struct strings *out, struct error *error)
{
    const struct draft *const draft = question->draft;
    const struct strings *const restored = &question->collection->restored;
    const enum suspicion suspicion =
        question->was_rewound && question->collection->is_behind ? MOST_OF_A_HUNK : EXACT_REVERSAL;
    const bool is_partial = project_is_partial(question->project);
    AUTO_SUSPECTS suspects = suspects_make(changes);
    AUTO_CHANGES older = {0};

    suspects.was_rewound = question->was_rewound;

    /* What was never committed has no copy in git, so each hunk is guarded whatever has written over it. */
    compare_with_versions(&past->uncommitted, ERA_DRAFT, MAX(suspicion, WRITTEN_OVER), restored, &suspects,
                          out);
    compare_with_versions(&past->in_draft, ERA_DRAFT, suspicion, restored, &suspects, out);
    compare_with_versions(&past->elsewhere, ERA_ELSEWHERE, suspicion, restored, &suspects, out);
    compare_with_history(&past->history, true, &suspects, out);
    add_edits(&past->in_draft, &suspects);
    int r = add_applied(draft, past, &suspects, error);
    if (r < 0)
        return r;
    r = suspects_judge(&draft->store, is_partial, &suspects, out, error);
    if (r < 0)
        return r;

    r = read_older_history(draft, question->project, past, changes, &older, error);
    if (r < 0)
        return r;
    compare_with_history(&past->history, false, &suspects, out);
    compare_with_history(&older, false, &suspects, out);
    return suspects_judge(&draft->store, is_partial, &suspects, out, error);
}

/* A run carries the draft's change along with the person's move, away from the name that their work had. */
static int compare_under_former_names(const struct question *question, const struct lent_past *past,
                                      const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_RENAMINGS renamings = {0};

    int r = find_former_names(&question->draft->store, &past->base_steps, changes, &renamings, error);
    for (size_t i = 0; r == 0 && i < renamings.count; i++) {
        AUTO_STRINGS found = {0};
        r = compare_with_past(question, past, &renamings.items[i].changes, &found, error);
        FOR_EACH_IN (name, found.items, found.count)
            strings_add(out, moved_from(&renamings.items[i].names, *name));
    }
    return r;
}

static bool adds_and_deletes(const struct changes *changes)
{
    bool adds = false, deletes = false;

    FOR_EACH_IN (change, changes->items, changes->count) {
        adds = adds || !change->old.mode;
        deletes = deletes || !change->new.mode;
    }
    return adds && deletes;
}

/* A file that has moved isn't gone. It counts as changed in its old place, where the person's work was. */
static void follow_moves(const struct changes *changes, const struct strings *moves, struct changes *out)
{
    AUTO_FREE struct version *results = must(calloc(changes->count, sizeof(*results)));

    for (size_t i = 0; i < changes->count; i++)
        results[i] = changes->items[i].new;
    FOR_EACH_IN (change, changes->items, changes->count) {
        const char *const old_path = moved_from(moves, change->path);
        const struct change *const source = old_path ? changes_find(changes, old_path) : NULL;
        if (source)
            results[source - changes->items] = change->new;
    }
    for (size_t i = 0; i < changes->count; i++)
        if (!same_version(&changes->items[i].old, &results[i]))
            changes_add(out, changes->items[i].path, changes->items[i].old, results[i]);
}

static int answer(const struct question *question, struct strings *out, struct error *error)
{
    const struct repository *const store = &question->draft->store;
    AUTO_CHANGES by_path = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS moves = {0};
    AUTO_LENT_PAST past = {0};

    int r = trees_compare(store, (struct comparison){question->lent, question->result}, &by_path, error);
    if (r < 0 || !by_path.count)
        return r;
    if (adds_and_deletes(&by_path))
        r = trees_find_moves(store, question->lent, question->result, &moves, error);
    if (r < 0)
        return r;
    follow_moves(&by_path, &moves, &changes);

    r = lent_past_read(question->draft, question->project, question->collection, question->lent, &past,
                       error);
    if (r < 0)
        return r;
    r = compare_with_past(question, &past, &changes, out, error);
    if (r < 0)
        return r;
    r = compare_under_former_names(question, &past, &changes, out, error);
    FOR_EACH_IN (change, changes.items, changes.count)
        if (!change->new.mode && sorted_names_contain(&question->collection->restored, change->path))
            strings_add(out, change->path);
    add_other_ends(&moves, out);
    return r;
}

/* The base as if the recent applies in that state had gone the other way. */
static struct object_id base_against(const struct draft *draft, enum journal_state state)
{
    struct object_id base = draft->base;

    for (size_t age = 1; age <= draft->apply_count && age <= RECENT_APPLIES; age++) {
        const struct journal *const journal = &draft->applies[draft->apply_count - age];
        if (journal->state == state && state == JOURNAL_APPLIED)
            base = tree_with_change(&draft->store, base, journal->base_after, journal->base_before);
        else if (journal->state == state)
            base = tree_with_change(&draft->store, base, journal->base_before, journal->base_after);
    }
    return base;
}

/* Keeps the paths that are in the sorted list, or those that aren't. */
static void keep_paths(struct strings *paths, const struct strings *list, bool in_list)
{
    AUTO_STRINGS all = *paths;

    *paths = (struct strings){0};
    FOR_EACH_IN (path, all.items, all.count)
        if (sorted_names_contain(list, *path) == in_list)
            strings_add(paths, *path);
}

/* Adds each file that an apply has moved, and that is now gone without being back, as after git clean. */
static int add_lost_moves(const struct draft *draft, const struct question *question, struct strings *out,
                          struct error *error)
{
    AUTO_STRINGS moves = {0};
    AUTO_CHANGES changes = {0};
    AUTO_CHANGES since_applies = {0};

    int r = trees_find_moves(&draft->store, question->lent, draft->base, &moves, error);
    if (r < 0 || !moves.count)
        return r;
    r = trees_compare(&draft->store, (struct comparison){question->lent, question->result}, &changes, error);
    if (r < 0)
        return r;
    r = trees_compare(&draft->store, (struct comparison){draft->base, question->result}, &since_applies,
                      error);
    FOR_EACH_IN (change, since_applies.items, since_applies.count) {
        const char *const old_path = moved_from(&moves, change->path);
        if (!change->new.mode && old_path &&changes_find(&changes, old_path))
            strings_add(out, change->path);
    }
    names_sort(out);
    return r;
}

/* Keeps only the paths that would be found too if the base were so. But an undo withdraws the acceptance of a
 * revert, and what git has dropped is no second thought of the agent's. */
static int ask_again(struct question question, enum journal_state state, struct strings *paths,
                     struct error *error)
{
    const struct draft *const draft = question.draft;
    AUTO_STRINGS found = {0};

    if (!paths->count)
        return 0;
    question.lent = base_against(draft, state);
    if (same_object(&question.lent, &draft->base))
        return 0;
    int r = answer(&question, &found, error);
    if (r < 0)
        return r;
    r = add_lost_moves(draft, &question, &found, error);
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        if (journal->state == JOURNAL_UNDONE)
            strings_add_all(&found, &journal->reverts);
    if (state == JOURNAL_APPLIED)
        strings_add_all(&found, &question.collection->restored);
    names_sort(&found);
    keep_paths(paths, &found, true);
    return r;
}

static bool was_rewound(const struct draft *draft, const struct collection *collection)
{
    if (!collection->rewinds)
        return false;
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        if (journal->state == JOURNAL_APPLIED && strings_contain(&journal->rewinds, collection->rewinds))
            return false;
    return true;
}

static int ask(struct question question, struct strings *out, struct error *error)
{
    int r = answer(&question, out, error);
    if (r < 0)
        return r;
    /* What an undo took was the agent's work. And the agent may think better of what was applied. */
    r = ask_again(question, JOURNAL_UNDONE, out, error);
    if (r < 0 || question.was_rewound)
        return r;
    return ask_again(question, JOURNAL_APPLIED, out, error);
}

int find_reverts(const struct draft *draft, const struct project *project,
                 const struct collection *collection, struct strings *out, struct error *error)
{
    const int r = ask((struct question){draft, project, collection, collection->from, collection->to,
                                        was_rewound(draft, collection)},
                      out, error);
    return r < 0 ? fail(error, -r, "can't tell whether the changes take back your own work: %s", error->text)
                 : 0;
}

int find_reverts_in_work(const struct draft *draft, const struct project *project,
                         const struct collection *collection, struct strings *out, struct error *error)
{
    struct collection on_base = {draft->base, .lost = collection->lost};

    const int r =
        tree_make_change(&draft->store, draft->base, collection->from, collection->to, &on_base.to, error);
    return r < 0 ? r : find_reverts(draft, project, &on_base, out, error);
}

/* A file that lacks something of the base's didn't begin there. */
static int list_not_on_base(const struct draft *draft, struct object_id before, struct object_id after,
                            struct strings *out, struct error *error)
{
    AUTO_CHANGES changes = {0};
    AUTO_CHANGES versions = {0};

    int r = trees_compare(&draft->store, (struct comparison){draft->base, after}, &changes, error);
    if (r < 0)
        return r;
    r = trees_compare(&draft->store, (struct comparison){before, draft->base}, &versions, error);
    if (r < 0)
        return r;

    AUTO_SUSPECTS suspects = suspects_make(&changes);
    compare_with_versions(&versions, ERA_ELSEWHERE, ANY_LINE, &(struct strings){0}, &suspects, out);
    r = suspects_judge(&draft->store, false, &suspects, out, error);
    names_sort(out);
    return r;
}

int set_work_on_base(const struct draft *draft, struct collection *collection, struct error *error)
{
    const struct repository *const store = &draft->store;
    AUTO_CHANGES work = {0};
    AUTO_CHANGES reversal = {0};
    AUTO_STRINGS not_on_base = {0};
    struct object_id before;

    int r = trees_compare(store, (struct comparison){collection->from, collection->to}, &work, error);
    FOR_EACH_IN (change, work.items, work.count)
        changes_add(&reversal, change->path, change->new, change->old);
    if (r < 0)
        return r;
    r = tree_edit(store, draft->base, &reversal, &before, error);
    if (r < 0)
        return r;
    r = tree_edit(store, draft->base, &work, &collection->to, error);
    if (r < 0)
        return r;
    r = list_not_on_base(draft, before, collection->to, &not_on_base, error);
    if (r < 0)
        return r;
    return tree_take(store, draft->base, before, &not_on_base, &collection->from, error);
}
