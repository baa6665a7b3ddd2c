#include "agentdraft/review/reverts.h"

#include "agentdraft/review/former_names.h"
#include "agentdraft/review/hunks.h"

#include <sys/param.h>

#define RECENT_STATES 4 /* of the earlier bases and commits; the first counts too */
#define OLDER_BASES_MAX 200
#define CLAIMED_ORIGINS_MAX 20
#define RECENT_COMMITS "300" /* in which a file's older versions are looked for */
#define RECENT_APPLIES 20

/* The draft has gone from `lent` to `result`. Before `lent` came each of the origins. */
struct question {
    const struct repository *store;
    struct object_id lent, result;
    const struct strings *origins;
    enum suspicion suspicion;
    const struct strings *restored; /* paths that git has put back or taken away; may be NULL */
    const struct strings *starts;   /* the origins since which nothing was committed; may be NULL */
    const struct strings *bases;    /* all that were lent, the latest last; may be NULL */
};

/* What was never committed has no copy in git, so it is guarded whatever has written over it. */
static enum suspicion suspicion_since(const struct question *question, const char *origin)
{
    if (question->starts && strings_contain(question->starts, origin))
        return MAX(question->suspicion, WRITTEN_OVER);
    return question->suspicion;
}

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

/* For each suspicion there are two changes to one file: the person's, and then the draft's. */
struct suspects {
    struct changes pairs;
    enum suspicion *suspicions;
    size_t count;
};

static void suspects_free(struct suspects *suspects)
{
    changes_free(&suspects->pairs);
    free(suspects->suspicions);
}

/* Adds each path that has gone back to before `own_work`, and to `suspects` each that needs a closer look. */
static void compare_with_work(const struct question *question, const struct changes *own_work,
                              enum suspicion suspicion, const struct changes *changes,
                              struct suspects *suspects, struct strings *out)
{
    AUTO_STRINGS new_files = {0};

    list_new_files(changes, &new_files);
    FOR_EACH_IN (own, own_work->items, own_work->count) {
        const struct change *const change = changes_find(changes, own->path);
        if (!change || same_version(&own->old, &change->old))
            continue;
        const char *const new_path = change->new.mode ? NULL : moved_without(own, &new_files);
        if (same_version(&change->new, &own->old)) {
            strings_add(out, own->path);
        } else if (new_path) {
            ADD_WORDS(out, own->path, new_path);
        } else if (change->new.mode || suspicion != EXACT_REVERSAL) {
            const bool is_restored =
                question->restored && sorted_names_contain(question->restored, own->path);
            *APPEND(suspects->suspicions, suspects->count) = is_restored ? MOST_OF_A_HUNK : suspicion;
            changes_add(&suspects->pairs, own->path, own->old, change->old);
            changes_add(&suspects->pairs, own->path, change->old, change->new);
        }
    }
}

static int compare_with_origin(const struct question *question, const char *origin,
                               const struct changes *changes, struct suspects *suspects, struct strings *out,
                               struct error *error)
{
    struct comparison comparison = {.to = question->lent, .may_be_pruned = true};
    AUTO_CHANGES own_work = {0};

    if (!object_id_parse(origin, &comparison.from))
        return 0;
    const int r = trees_compare(question->store, comparison, &own_work, error);
    if (r < 0)
        return r;
    compare_with_work(question, &own_work, suspicion_since(question, origin), changes, suspects, out);
    return 0;
}

/* Of each commit or pair of trees in turn, as far as the project hasn't pruned them. */
static int read_steps(const struct repository *store, const struct strings *steps, struct changes *out,
                      struct error *error)
{
    AUTO_BYTES printed = {0};

    const int r =
        git_run(IN(store, .input = steps, .may_give_up = true),
                ARGUMENTS("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"),
                &printed, error);
    return r < 0 ? r : changes_parse(&printed, out, error);
}

/* Adds "FROM TO" for each of the first `count` bases and the one before it, the latest first. */
static void list_steps(const struct strings *bases, size_t count, struct strings *out)
{
    for (size_t i = count; i > 1 && out->count < OLDER_BASES_MAX; i--)
        strings_addf(out, "%s %s", bases->items[i - 2], bases->items[i - 1]);
}

/* The agent may have staged or committed a file as any run lent it, so git can put each of those back. */
static int compare_with_bases(const struct question *question, const struct changes *changes,
                              struct suspects *suspects, struct strings *out, struct error *error)
{
    const struct strings *const bases = question->bases;
    AUTO_STRINGS steps = {0};
    AUTO_CHANGES own_work = {0};

    if (!bases || bases->count <= RECENT_STATES + 1)
        return 0;
    list_steps(bases, bases->count - RECENT_STATES + 1, &steps);
    const int r = read_steps(question->store, &steps, &own_work, error);
    if (r < 0)
        return r;
    compare_with_work(question, &own_work, question->suspicion, changes, suspects, out);
    return 0;
}

static int compare_with_origins(const struct question *question, const struct changes *changes,
                                struct strings *out, struct error *error)
{
    CLEANUP(suspects_free) struct suspects suspects = {0};
    const struct changes *const pairs = &suspects.pairs;

    FOR_EACH_IN (origin, question->origins->items, question->origins->count) {
        const int r = compare_with_origin(question, *origin, changes, &suspects, out, error);
        if (r < 0)
            return r;
    }
    int r = compare_with_bases(question, changes, &suspects, out, error);
    if (r < 0 || !suspects.count)
        return r;

    AUTO_FREE struct hunks *hunks = must(calloc(pairs->count, sizeof(*hunks)));
    r = hunks_read(question->store, pairs, hunks, error);
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (r == 0 && hunks_undo(&hunks[i + 1], &hunks[i], suspects.suspicions[i / 2]))
            strings_add(out, pairs->items[i].path);
        hunks_free(&hunks[i]);
        hunks_free(&hunks[i + 1]);
    }
    return r;
}

/* As after git checkout COMMIT -- FILE. */
static int compare_with_history(const struct draft *draft, const struct changes *changes, struct strings *out,
                                struct error *error)
{
    AUTO_STRINGS commits = {0};
    AUTO_CHANGES history = {0};

    if (!draft->commits.count)
        return 0;
    int r = git_lines(IN(&draft->store, .may_give_up = true),
                      ARGUMENTS("rev-list", "--max-count", RECENT_COMMITS,
                                draft->commits.items[draft->commits.count - 1], "--"),
                      &commits, error);
    if (r < 0)
        return r;
    r = read_steps(&draft->store, &commits, &history, error);
    FOR_EACH_IN (past, history.items, history.count) {
        const struct change *const change = changes_find(changes, past->path);
        if (change && change->new.mode &&same_version(&change->new, &past->old))
            strings_add(out, past->path);
    }
    return r;
}

static int compare_with_past(const struct draft *draft, const struct question *question,
                             const struct changes *changes, struct strings *out, struct error *error)
{
    const int r = compare_with_origins(question, changes, out, error);
    return r < 0 ? r : compare_with_history(draft, changes, out, error);
}

/* A run carries the draft's change along with the person's move, away from the name that their work had. */
static int compare_under_former_names(const struct draft *draft, const struct question *question,
                                      const struct changes *changes, struct strings *out, struct error *error)
{
    AUTO_STRINGS steps = {0};
    AUTO_RENAMINGS renamings = {0};

    list_steps(&draft->bases, draft->bases.count, &steps);
    int r = find_former_names(question->store, &steps, changes, &renamings, error);
    for (size_t i = 0; r == 0 && i < renamings.count; i++) {
        AUTO_STRINGS found = {0};
        r = compare_with_past(draft, question, &renamings.items[i].changes, &found, error);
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

static int answer(const struct draft *draft, const struct question *question, struct strings *out,
                  struct error *error)
{
    AUTO_CHANGES by_path = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS moves = {0};

    int r = trees_compare(question->store, (struct comparison){question->lent, question->result}, &by_path,
                          error);
    if (r < 0 || !by_path.count)
        return r;
    if (adds_and_deletes(&by_path))
        r = trees_find_moves(question->store, question->lent, question->result, &moves, error);
    if (r < 0)
        return r;
    follow_moves(&by_path, &moves, &changes);

    r = compare_with_past(draft, question, &changes, out, error);
    if (r < 0)
        return r;
    r = compare_under_former_names(draft, question, &changes, out, error);
    FOR_EACH_IN (change, changes.items, changes.count)
        if (!change->new.mode && sorted_names_contain(question->restored, change->path))
            strings_add(out, change->path);
    add_other_ends(&moves, out);
    return r;
}

static void add_first_and_recent(struct strings *origins, const struct strings *states)
{
    for (size_t i = 0; i < states->count; i++)
        if (i == 0 || i + RECENT_STATES >= states->count)
            strings_add(origins, states->items[i]);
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

    int r = trees_find_moves(question->store, question->lent, draft->base, &moves, error);
    if (r < 0 || !moves.count)
        return r;
    r = trees_compare(question->store, (struct comparison){question->lent, question->result}, &changes,
                      error);
    if (r < 0)
        return r;
    r = trees_compare(question->store, (struct comparison){draft->base, question->result}, &since_applies,
                      error);
    FOR_EACH_IN (change, since_applies.items, since_applies.count) {
        const char *const old_path = moved_from(&moves, change->path);
        if (!change->new.mode && old_path &&changes_find(&changes, old_path))
            strings_add(out, change->path);
    }
    names_sort(out);
    return r;
}

/* Keeps only the paths that would be found too if the base were so. */
static int ask_again(const struct draft *draft, struct question question, enum journal_state state,
                     struct strings *paths, struct error *error)
{
    AUTO_STRINGS found = {0};

    if (!paths->count)
        return 0;
    question.lent = base_against(draft, state);
    if (same_object(&question.lent, &draft->base))
        return 0;
    int r = answer(draft, &question, &found, error);
    if (r < 0)
        return r;
    r = add_lost_moves(draft, &question, &found, error);
    keep_paths(paths, &found, true);
    return r;
}

/* Anything else that the agent names could be a tree of its own, forged to keep git busy for ever. */
static int add_if_in_lent_history(const struct draft *draft, const char *origin, struct strings *origins,
                                  struct error *error)
{
    AUTO_STRINGS common = {0};
    struct object_id id;

    if (!draft->commits.count || !object_id_parse(origin, &id))
        return 0;
    const int r = git_lines(IN(&draft->store, .may_say_no = true, .may_give_up = true),
                            ARGUMENTS("merge-base", id.hex, draft->commits.items[draft->commits.count - 1]),
                            &common, error);
    if (strings_contain(&common, id.hex))
        strings_add(origins, origin);
    return r;
}

int find_reverts(const struct draft *draft, const struct collection *collection, struct strings *out,
                 struct error *error)
{
    AUTO_STRINGS origins = {0};
    AUTO_STRINGS starts = {0};
    const struct question question = {&draft->store,
                                      collection->from,
                                      collection->to,
                                      &origins,
                                      collection->was_rewound ? MOST_OF_A_HUNK : EXACT_REVERSAL,
                                      &collection->restored,
                                      &starts,
                                      &draft->bases};

    if (draft->commits.count)
        strings_add(&starts, draft->commits.items[draft->commits.count - 1]);
    if (*draft->staged.hex)
        strings_add(&starts, draft->staged.hex);
    strings_add_all(&origins, &starts);
    add_first_and_recent(&origins, &draft->commits);
    add_first_and_recent(&origins, &draft->bases);
    for (size_t i = 0; i < collection->origins.count && i < CLAIMED_ORIGINS_MAX; i++) {
        const int r = add_if_in_lent_history(draft, collection->origins.items[i], &origins, error);
        if (r < 0)
            return r;
    }
    names_sort(&origins);

    int r = answer(draft, &question, out, error);
    if (r < 0)
        return r;
    /* What an undo took was the agent's work. And the agent may think better of what was applied. */
    r = ask_again(draft, question, JOURNAL_UNDONE, out, error);
    if (r < 0)
        return r;
    if (!collection->was_rewound)
        r = ask_again(draft, question, JOURNAL_APPLIED, out, error);
    return r;
}

int find_reverts_in_work(const struct draft *draft, const struct collection *collection, struct strings *out,
                         struct error *error)
{
    struct collection on_base = {draft->base};

    const int r =
        tree_make_change(&draft->store, draft->base, collection->from, collection->to, &on_base.to, error);
    return r < 0 ? r : find_reverts(draft, &on_base, out, error);
}

int set_work_on_base(const struct draft *draft, struct collection *collection, struct error *error)
{
    const struct repository *const store = &draft->store;
    AUTO_CHANGES work = {0};
    AUTO_CHANGES reversal = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS origins = {0};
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
    r = trees_compare(store, (struct comparison){draft->base, collection->to}, &changes, error);
    if (r < 0)
        return r;

    /* A file that lacks something of the base's didn't begin there. */
    strings_add(&origins, before.hex);
    r = compare_with_origins(&(struct question){store, draft->base, collection->to, &origins, ANY_LINE},
                             &changes, &not_on_base, error);
    names_sort(&not_on_base);
    if (r < 0)
        return r;
    return tree_take(store, draft->base, before, &not_on_base, &collection->from, error);
}
