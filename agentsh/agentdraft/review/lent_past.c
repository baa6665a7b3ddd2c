#include "agentdraft/review/lent_past.h"

#define RECENT_COMMITS 300
#define CLAIMED_ORIGINS_MAX 1000

void lent_past_free(struct lent_past *past)
{
    changes_free(&past->uncommitted);
    changes_free(&past->in_draft);
    changes_free(&past->elsewhere);
    changes_free(&past->history);
    strings_free(&past->base_steps);
    strings_free(&past->apply_steps);
}

int read_steps(const struct repository *store, const struct strings *steps, struct changes *out,
               struct error *error)
{
    AUTO_BYTES printed = {0};

    if (!steps->count)
        return 0;
    const int r =
        git_run(IN(store, .input = steps),
                ARGUMENTS("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"),
                &printed, error);
    return r < 0 ? r : changes_parse(&printed, out, error);
}

/* Adds "ID TREE" for each whose tree the store has, and sorts the list. A partial clone may lack any. */
static int find_trees(const struct repository *store, const struct strings *ids, struct strings *out,
                      struct error *error)
{
    AUTO_STRINGS questions = {0};
    AUTO_STRINGS answers = {0};

    if (!ids->count)
        return 0;
    FOR_EACH_IN (id, ids->items, ids->count)
        strings_addf(&questions, "%s^{tree} %s", *id, *id);
    const int r =
        git_lines(IN(store, .input = &questions),
                  ARGUMENTS("cat-file", "--buffer", "--batch-check=%(rest) %(objectname)"), &answers, error);
    FOR_EACH_IN (answer, answers.items, answers.count)
        if (!strchr(*answer, '^'))
            strings_add(out, *answer);
    names_sort(out);
    return r;
}

static const char *tree_of(const struct strings *trees, const char *id)
{
    AUTO_FREE char *start = text_format("%s ", id);
    return sorted_names_after(trees, start);
}

/* Each line is a commit and its parent. Those stay whose trees are there. */
static int drop_treeless(const struct repository *store, struct strings *commits, struct error *error)
{
    AUTO_STRINGS all = *commits;
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS trees = {0};

    *commits = (struct strings){0};
    FOR_EACH_IN (line, all.items, all.count) {
        const char *const blank = strchrnul(*line, ' ');
        strings_addf(&ids, "%.*s", (int)(blank - *line), *line);
        strings_add(&ids, *blank ? blank + 1 : *line);
    }
    const int r = find_trees(store, &ids, &trees, error);
    for (size_t i = 0; i + 1 < ids.count; i += 2)
        if (tree_of(&trees, ids.items[i]) && tree_of(&trees, ids.items[i + 1]))
            strings_add(commits, all.items[i / 2]);
    return r;
}

struct reading {
    const struct draft *draft;
    const struct project *project;
    struct object_id lent;
    struct strings bases, starts, commits; /* as the draft's record has them, but for the lost ones */
    struct strings current;                /* HEAD and the index */
    struct strings trees;                  /* of all those, as find_trees() lists them */
};

static void reading_free(struct reading *reading)
{
    strings_free(&reading->bases);
    strings_free(&reading->starts);
    strings_free(&reading->commits);
    strings_free(&reading->current);
    strings_free(&reading->trees);
}

/* The recent commits that lead to HEAD, but not to `since`, which may be NULL. Returns 1 if there are more.
 */
static int list_commits(const struct reading *reading, struct object_id head, const char *since,
                        struct strings *out, struct error *error)
{
    const struct repository *const store = &reading->draft->store;
    AUTO_FREE char *limit = text_format("--max-count=%d", RECENT_COMMITS);

    int r = git_lines(IN(store),
                      ARGUMENTS("rev-list", "--parents", "--no-merges", limit, head.hex,
                                since ? "--not" : "--", since, "--"),
                      out, error);
    const size_t count = out->count;
    if (r == 0 && project_is_partial(reading->project))
        r = drop_treeless(store, out, error);
    return r < 0 ? r : count == RECENT_COMMITS && out->count == count;
}

/* Anything else that the agent names could be a tree of its own, forged to keep git busy for ever. */
static int add_claimed_origins(const struct draft *draft, const struct strings *claimed,
                               struct object_id head, struct strings *out, struct error *error)
{
    AUTO_STRINGS questions = {0};
    AUTO_STRINGS commits = {0};
    AUTO_STRINGS not_lent = {0};
    struct object_id id;

    if (claimed->count > CLAIMED_ORIGINS_MAX)
        return fail(error, EFBIG, "the draft has gone back to more than %d commits", CLAIMED_ORIGINS_MAX);
    FOR_EACH_IN (origin, claimed->items, claimed->count)
        if (object_id_parse(*origin, &id))
            strings_addf(&questions, "%s^{commit}", id.hex);
    int r = git_present(&draft->store, &questions, &commits, error);
    if (r < 0 || !commits.count)
        return r;
    r = git_lines(IN(&draft->store, .input = &commits),
                  ARGUMENTS("rev-list", "--stdin", "--not", head.hex, "--"), &not_lent, error);
    names_sort(&not_lent);
    FOR_EACH_IN (commit, commits.items, commits.count)
        if (!sorted_names_contain(&not_lent, *commit))
            strings_add(out, *commit);
    return r;
}

/* Steps from what is lent back through all the states. Between them they have each version that differs. */
static void add_chain(const struct reading *reading, const struct strings *states, struct strings *steps)
{
    const char *later = reading->lent.hex;

    for (size_t i = states->count; i > 0; i--) {
        const char *const tree = tree_of(&reading->trees, states->items[i - 1]);
        if (!tree || equal(tree, later))
            continue;
        strings_addf(steps, "%s %s", tree, later);
        later = tree;
    }
}

static int read_chain(const struct reading *reading, const struct strings *states, struct changes *out,
                      struct error *error)
{
    AUTO_STRINGS steps = {0};

    add_chain(reading, states, &steps);
    return read_steps(&reading->draft->store, &steps, out, error);
}

/* A commit between two runs was never lent as such, but the draft has it. */
static int read_since_first_run(const struct reading *reading, struct lent_past *out, struct error *error)
{
    const char *const first = reading->starts.count ? reading->starts.items[0] : NULL;
    AUTO_STRINGS steps = {0};

    if (*out->head.hex && first && !equal(first, out->head.hex)) {
        const int r = list_commits(reading, out->head, first, &steps, error);
        if (r < 0)
            return r;
    }
    add_chain(reading, &reading->bases, &steps);
    add_chain(reading, &reading->starts, &steps);
    return read_steps(&reading->draft->store, &steps, &out->in_draft, error);
}

static int read_history(const struct reading *reading, struct lent_past *out, struct error *error)
{
    AUTO_STRINGS commits = {0};

    const int r = *out->head.hex ? list_commits(reading, out->head, NULL, &commits, error) : 0;
    out->has_older_history = r > 0;
    return r < 0 ? r : read_steps(&reading->draft->store, &commits, &out->history, error);
}

static void add_unless_lost(struct strings *list, const struct strings *states, const struct strings *lost)
{
    FOR_EACH_IN (state, states->items, states->count)
        if (!sorted_names_contain(lost, *state))
            strings_add(list, *state);
}

static void list_steps(const struct reading *reading, struct lent_past *out)
{
    const struct strings *const bases = &reading->bases;

    for (size_t i = bases->count; i > 1; i--)
        strings_addf(&out->base_steps, "%s %s", bases->items[i - 2], bases->items[i - 1]);
    FOR_EACH_IN (journal, reading->draft->applies, reading->draft->apply_count)
        if (journal->state == JOURNAL_APPLIED && strings_contain(bases, journal->base_before.hex) &&
            strings_contain(bases, journal->base_after.hex))
            strings_addf(&out->apply_steps, "%s %s", journal->base_before.hex, journal->base_after.hex);
}

/* A draft without history has commits of our own making, each of a base. */
static void choose_states(struct reading *reading, const struct strings *lost, struct lent_past *out)
{
    const struct draft *const draft = reading->draft;

    add_unless_lost(&reading->bases, &draft->bases, lost);
    add_unless_lost(&reading->starts, &draft->starts, lost);
    add_unless_lost(&reading->commits, &draft->commits, lost);
    if (reading->commits.count)
        strings_add(&reading->current, reading->commits.items[reading->commits.count - 1]);
    if (reading->commits.count && draft->has_history && project_has_git(reading->project))
        object_id_parse(reading->current.items[0], &out->head);
    if (*draft->staged.hex && !sorted_names_contain(lost, draft->staged.hex))
        strings_add(&reading->current, draft->staged.hex);
}

static int find_all_trees(struct reading *reading, struct error *error)
{
    AUTO_STRINGS ids = {0};

    strings_add_all(&ids, &reading->bases);
    strings_add_all(&ids, &reading->starts);
    strings_add_all(&ids, &reading->commits);
    strings_add_all(&ids, &reading->current);
    names_sort(&ids);
    const int r = find_trees(&reading->draft->store, &ids, &reading->trees, error);
    if (r < 0 || project_is_partial(reading->project))
        return r;
    FOR_EACH_IN (id, ids.items, ids.count)
        if (!tree_of(&reading->trees, *id))
            return fail(error, EIO, "git can't read %s, which was lent", *id);
    return 0;
}

int lent_past_read(const struct draft *draft, const struct project *project,
                   const struct collection *collection, struct object_id lent, struct lent_past *out,
                   struct error *error)
{
    CLEANUP(reading_free) struct reading reading = {draft, project, lent};
    AUTO_STRINGS others = {0};

    choose_states(&reading, &collection->lost, out);
    list_steps(&reading, out);
    int r = *out->head.hex
                ? add_claimed_origins(draft, &collection->origins, out->head, &reading.commits, error)
                : 0;
    if (r < 0)
        return r;
    r = find_all_trees(&reading, error);
    if (r < 0)
        return r;
    r = read_chain(&reading, &reading.current, &out->uncommitted, error);
    if (r < 0)
        return r;
    r = read_since_first_run(&reading, out, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (commit, reading.commits.items, reading.commits.count)
        if (!strings_contain(&reading.starts, *commit))
            strings_add(&others, *commit);
    r = read_chain(&reading, &others, &out->elsewhere, error);
    return r < 0 ? r : read_history(&reading, out, error);
}

/* Only the project's own objects count. Its own git would fetch what a partial clone lacks. */
static int list_known_to_project(const struct draft *draft, const struct project *project,
                                 const struct changes *changes, struct strings *paths, struct error *error)
{
    struct repository borrowing = draft->store;
    AUTO_STRINGS variables = {0};
    AUTO_STRINGS ids = {0};
    AUTO_STRINGS known = {0};

    strings_addf(&variables, "GIT_OBJECT_DIRECTORY=%s/objects", project->common_directory);
    borrowing.variables = variables;
    FOR_EACH_IN (change, changes->items, changes->count)
        if (change->old.mode && change->new.mode && !same_object(&change->old.id, &change->new.id))
            strings_add(&ids, change->new.id.hex);
    const int r = git_present(&borrowing, &ids, &known, error);
    names_sort(&known);
    FOR_EACH_IN (change, changes->items, changes->count)
        if (change->old.mode && change->new.mode &&sorted_names_contain(&known, change->new.id.hex))
            strings_add(paths, change->path);
    return r;
}

int read_older_history(const struct draft *draft, const struct project *project, const struct lent_past *past,
                       const struct changes *changes, struct changes *out, struct error *error)
{
    AUTO_STRINGS paths = {0};
    AUTO_STRINGS question = {0};
    AUTO_STRINGS commits = {0};

    int r = past->has_older_history ? list_known_to_project(draft, project, changes, &paths, error) : 0;
    if (r < 0 || !paths.count)
        return r;
    /* Each path is a line, and a pattern, so a * stands for all from its first odd character on. */
    ADD_WORDS(&question, past->head.hex, "--");
    FOR_EACH_IN (path, paths.items, paths.count) {
        const int length = (int)strcspn(*path, "\r\n\\*?[");
        strings_addf(&question, ":(top)%.*s%s", length, *path, (*path)[length] ? "*" : "");
    }
    r = git_lines(IN(&draft->store, .input = &question), ARGUMENTS("rev-list", "--no-merges", "--stdin"),
                  &commits, error);
    return r < 0 ? r : read_steps(&draft->store, &commits, out, error);
}
