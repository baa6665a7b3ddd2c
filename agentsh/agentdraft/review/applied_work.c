#include "agentdraft/review/applied_work.h"

#include "agentdraft/review/reverts.h"
#include "lib/git/trees.h"

#define PIECES_MAX 20 /* each takes a login */

/* Only an apply of other work leaves the base as it was. */
static bool has_applied_any(const struct draft *draft)
{
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        if (journal->state == JOURNAL_APPLIED && same_object(&journal->base_before, &journal->base_after))
            return true;
    return false;
}

static bool is_applied(struct draft *draft, const struct project *project, const char *name)
{
    AUTO_COLLECTION piece = {0};
    AUTO_CHANGES changes = {0};
    AUTO_STRINGS paths = {0};
    AUTO_MERGE merge = {0};
    struct object_id files;
    struct error ignored;

    if (collect(draft, &(struct collect_request){DEFAULT_BYTE_LIMIT, .work = name}, &piece, &ignored) < 0 ||
        same_object(&piece.from, &piece.to) || set_work_on_base(draft, &piece, &ignored) < 0 ||
        trees_compare(&draft->store, (struct comparison){piece.from, piece.to}, &changes, &ignored) < 0)
        return false;
    changes_list_paths(&changes, &paths);
    return tree_refresh(&draft->store, project->root, piece.from, &paths, &files, &ignored) == 0 &&
           trees_merge(&draft->store, piece.from, files, piece.to, &merge, &ignored) == 0 &&
           !merge.conflict_count && same_object(&merge.tree, &files);
}

static bool has_made_branch(const struct draft *draft, const struct object_id *tip)
{
    FOR_EACH_IN (journal, draft->applies, draft->apply_count)
        if (journal->state == JOURNAL_BRANCHED && (!tip || same_object(&journal->after, tip)))
            return true;
    return false;
}

/* The person may have deleted the branch since. */
static bool is_on_a_branch(struct draft *draft, const struct project *project, const char *name)
{
    const struct collect_request request = {DEFAULT_BYTE_LIMIT, .work = name, .wants_commits = true};
    AUTO_COLLECTION piece = {0};
    AUTO_STRINGS branches = {0};
    struct error ignored;

    return name_matches("branch:* tag:* commit:*", name) && collect(draft, &request, &piece, &ignored) == 0 &&
           has_made_branch(draft, &piece.tip) &&
           git_lines(IN(&project->repository),
                     ARGUMENTS("for-each-ref", "--contains", piece.tip.hex, "refs/heads"), &branches,
                     &ignored) == 0 &&
           branches.count && *branches.items[0];
}

void drop_applied_work(struct draft *draft, const struct project *project, struct strings *work)
{
    AUTO_STRINGS names = {0};

    /* A folder such as node_modules/ is too large to fetch for this. */
    FOR_EACH_IN (name, work->items, work->count)
        if (names.count < PIECES_MAX && !name_matches("*/", *name))
            strings_add(&names, *name);
    FOR_EACH_IN (name, names.items, names.count)
        if ((has_made_branch(draft, NULL) && is_on_a_branch(draft, project, *name)) ||
            (has_applied_any(draft) && is_applied(draft, project, *name)))
            names_remove(work, *name);
}
