#include "agentdraft/agent/pruned.h"

#include "agentdraft/agent/fetching.h"

#define SHARED_COMMITS                                                                                       \
    "1000" /* of the project's, among which the draft's history is likely to branch off                      \
            */

bool store_has_all_of(const struct draft *draft, struct object_id tree)
{
    struct error ignored;
    return git_run(IN(&draft->store), ARGUMENTS("rev-list", "--objects", "--quiet", tree.hex), NULL,
                   &ignored) == 0;
}

int restore_pruned(struct conversation *conversation, struct draft *draft, uint64_t byte_limit,
                   struct error *error)
{
    AUTO_STRINGS trees = {0};
    AUTO_STRINGS present = {0};
    AUTO_STRINGS list = {0};
    struct object_id pack;

    if (store_has_all_of(draft, draft->base))
        return 0;
    draft->result = (struct object_id){""};

    /* After an apply, the base is made of the one that the draft has, and of what the store has fetched. */
    ADD_WORDS(&trees, draft->base.hex, conversation->own_base.hex, draft->sent.hex);
    const int r = agent_has(conversation, &trees, &present, error);
    FOR_EACH_IN (tree, present.items, present.count)
        strings_addf(&list, "want %s", *tree);
    return r < 0 ? r : fetch_objects(conversation, &list, byte_limit, &pack, error);
}

static void list_past(const struct draft *draft, struct strings *out)
{
    ADD_WORDS(out, draft->base.hex, *draft->staged.hex ? draft->staged.hex : NULL);
    strings_add_all(out, &draft->bases);
    strings_add_all(out, &draft->commits);
    strings_add_all(out, &draft->starts);
    names_sort(out);
}

bool store_has_past(const struct draft *draft)
{
    AUTO_STRINGS past = {0};
    struct error ignored;

    list_past(draft, &past);
    return git_run(IN(&draft->store, .input = &past),
                   ARGUMENTS("rev-list", "--objects", "--quiet", "--no-walk", "--stdin"), NULL,
                   &ignored) == 0;
}

/* Adds what is missing below those trees and commits. A damaged object makes it fail. */
static int list_missing_parts(const struct draft *draft, const struct strings *states, bool only_trees,
                              struct strings *out, struct error *error)
{
    AUTO_STRINGS lines = {0};

    const int r =
        git_lines(IN(&draft->store, .input = states),
                  ARGUMENTS("rev-list", "--objects", "--quiet", "--no-walk", "--ignore-missing",
                            "--missing=print", only_trees ? "--filter=blob:none" : "--no-filter", "--stdin"),
                  &lines, error);
    FOR_EACH_IN (line, lines.items, lines.count)
        if (**line == '?')
            strings_add(out, *line + 1);
    return r;
}

/* A partial clone never had the contents of every committed file. */
static int list_missing(const struct draft *draft, const struct project *project, const struct strings *past,
                        struct strings *out, struct error *error)
{
    const bool is_partial = project_is_partial(project);
    AUTO_STRINGS present = {0};

    int r = git_present(&draft->store, past, &present, error);
    FOR_EACH_IN (state, past->items, past->count)
        if (!sorted_names_contain(&present, *state))
            strings_add(out, *state);
    if (r < 0)
        return r;
    r = list_missing_parts(draft, &present, is_partial, out, error);
    return r < 0 || !is_partial ? r : list_missing_parts(draft, &draft->bases, false, out, error);
}

/* So that a commit comes without the history that the project still has. */
static int add_known(const struct draft *draft, const struct project *project, struct strings *list,
                     struct error *error)
{
    AUTO_STRINGS commits = {0};

    strings_addf(list, "known %s", draft->base.hex);
    if (!draft->has_history || !*project->head.hex)
        return 0;
    const int r = git_lines(IN(&project->repository),
                            ARGUMENTS("rev-list", "--max-count", SHARED_COMMITS, project->head.hex, "--"),
                            &commits, error);
    FOR_EACH_IN (commit, commits.items, commits.count)
        strings_addf(list, "known %s", *commit);
    return r;
}

int restore_past(struct conversation *conversation, const struct project *project, uint64_t byte_limit,
                 struct strings *lost, struct error *error)
{
    const struct draft *const draft = conversation->draft;
    AUTO_STRINGS past = {0};
    AUTO_STRINGS missing = {0};
    AUTO_STRINGS in_draft = {0};
    AUTO_STRINGS wanted = {0};
    AUTO_STRINGS list = {0};
    struct object_id pack;

    list_past(draft, &past);
    /* Damage is for the search to tell of, if it needs that object. */
    if (list_missing(draft, project, &past, &missing, error) < 0 || !missing.count)
        return 0;
    int r = agent_has(conversation, &past, &in_draft, error);
    FOR_EACH_IN (state, past.items, past.count)
        if (!sorted_names_contain(&in_draft, *state) && !equal(*state, draft->base.hex))
            strings_add(lost, *state);
    if (r < 0)
        return r;
    r = agent_has(conversation, &missing, &wanted, error);
    if (r < 0 || !wanted.count)
        return r;

    FOR_EACH_IN (id, wanted.items, wanted.count)
        strings_addf(&list, "want %s", *id);
    r = add_known(draft, project, &list, error);
    if (r < 0)
        return r;
    r = fetch_objects(conversation, &list, byte_limit, &pack, error);
    if (r == -EFBIG)
        return fail(
            error, EFBIG,
            "your project has pruned history that you lent, and the draft's copy of it is over the limit; "
            "raise --limit, or apply with --accept-reverts, which doesn't need it");
    return r;
}
