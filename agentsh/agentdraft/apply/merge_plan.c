#include "agentdraft/apply/merge_plan.h"

#include "agentdraft/apply/obstacles.h"

void merge_plan_free(struct merge_plan *plan)
{
    changes_free(&plan->writes);
    strings_free(&plan->skipped);
    strings_free(&plan->marked);
}

/*
 * Reads the files that the change touches, lent or not, so that the merge sees all that it could overwrite.
 * Those that are already as wanted leave the change: in a half-done move, git would see a conflict.
 */
static int read_project(const struct draft *draft, const struct project *project,
                        struct merge_request *request, struct object_id *out, struct error *error)
{
    AUTO_CHANGES wanted = {0};
    AUTO_CHANGES to_do = {0};
    AUTO_STRINGS paths = {0};
    AUTO_STRINGS done = {0};

    int r = trees_compare(&draft->store, (struct comparison){request->from, request->to}, &wanted, error);
    changes_list_paths(&wanted, &paths);
    if (r < 0)
        return r;
    r = tree_refresh(&draft->store, project->root, request->project_files, &paths, out, error);
    if (r < 0)
        return r;
    r = trees_compare(&draft->store, (struct comparison){*out, request->to}, &to_do, error);
    FOR_EACH_IN (path, paths.items, paths.count)
        if (!changes_find(&to_do, *path))
            strings_add(&done, *path);
    if (r < 0)
        return r;
    return tree_take(&draft->store, request->from, request->to, &done, &request->from, error);
}

/* For a binary file or a link, git writes no markers and keeps one side. */
static bool has_markers(const struct conflict *conflict, const struct changes *writes)
{
    const struct change *const write = changes_find(writes, conflict->path);

    return S_ISREG(conflict->base.mode) && S_ISREG(conflict->mine.mode) && S_ISREG(conflict->theirs.mode) &&
           write && write->old.mode && !same_object(&write->new.id, &conflict->mine.id) &&
           !same_object(&write->new.id, &conflict->theirs.id);
}

static const char *cause_of(const struct conflict *conflict)
{
    if (conflict->mine.mode && conflict->theirs.mode)
        return conflict->base.mode ? "both changed it, and it is not text"
                                   : "you have a file of that name, which the draft didn't come from";
    if (!conflict->base.mode)
        return "a file on one side, and a folder on the other";
    if (conflict->mine.mode)
        return "you changed it, and it would be deleted";
    return conflict->theirs.mode ? "you deleted it or no longer lend it, and it would be changed"
                                 : "both moved it";
}

/* git moves a file out of a folder's way, by adding its side's name. */
static char *real_path_of(const struct conflict *conflict)
{
    const char *const tilde = strrchr(conflict->path, '~');
    const bool was_moved = tilde && (equal(tilde + 1, MY_SIDE) || equal(tilde + 1, THEIR_SIDE));
    return was_moved ? text_format("%.*s", (int)(tilde - conflict->path), conflict->path)
                     : text_copy(conflict->path);
}

static void meet_markers(const struct merge_request *request, const char *path, const char *cause,
                         struct merge_plan *plan, struct obstacles *obstacles)
{
    if (request->markers) {
        strings_add(&plan->marked, path);
    } else {
        obstacles_add(obstacles, path, cause);
        plan->needs_markers = true;
    }
}

/* The merge follows the person's moves, so a change may be written under another name than the draft's. */
static int meet_reverts(const struct repository *store, const struct merge_request *request,
                        const struct merge_plan *plan, struct obstacles *obstacles, struct error *error)
{
    AUTO_STRINGS moves = {0};

    if (!request->reverts || !request->reverts->count)
        return 0;
    const int r = trees_find_moves(store, request->from, plan->before, &moves, error);
    FOR_EACH_IN (write, plan->writes.items, plan->writes.count) {
        const char *const old_path = moved_from(&moves, write->path);
        const char *const path =
            old_path && sorted_names_contain(request->reverts, old_path) ? old_path : write->path;
        if (sorted_names_contain(request->reverts, path))
            obstacles_add(obstacles, path, "it takes back your own work, or writes over it");
    }
    return r;
}

static int try_merge(const struct draft *draft, const struct project *project,
                     const struct merge_request *request, struct merge_plan *plan,
                     struct obstacles *obstacles, struct error *error)
{
    AUTO_MERGE merge = {0};

    changes_free(&plan->writes);
    strings_free(&plan->marked);
    int r = trees_merge(&draft->store, request->from, plan->before, request->to, &merge, error);
    plan->after = merge.tree;
    if (r < 0)
        return r;
    r = trees_compare(&draft->store, (struct comparison){plan->before, plan->after, .count_lines = true},
                      &plan->writes, error);
    if (r < 0)
        return r;

    FOR_EACH_IN (conflict, merge.conflicts, merge.conflict_count) {
        AUTO_FREE char *path = real_path_of(conflict);
        if (has_markers(conflict, &plan->writes))
            meet_markers(request, path, "both changed the same lines", plan, obstacles);
        else
            obstacles_add(obstacles, path, cause_of(conflict));
    }
    FOR_EACH_IN (write, plan->writes.items, plan->writes.count)
        if (request->unsettled && sorted_names_contain(request->unsettled, write->path))
            meet_markers(request, write->path, "the agent's own merge has left conflict markers in it", plan,
                         obstacles);
    names_sort(&plan->marked);
    obstacles_find(project, &plan->writes, obstacles);

    plan->has_only_reverts = !obstacles->count;
    return meet_reverts(&draft->store, request, plan, obstacles, error);
}

static bool is_at_or_below(const struct strings *paths, const char *path)
{
    AUTO_FREE char *folder = parent_of(path);
    return sorted_names_contain(paths, path) || (!equal(folder, ".") && is_at_or_below(paths, folder));
}

/* Half of a move would delete the file. git sees none onto a path that was taken, so those are freed first.
 */
static int skip_whole_moves(const struct repository *store, const struct merge_request *request,
                            struct strings *skipped, struct error *error)
{
    AUTO_STRINGS moves = {0};
    struct object_id empty, without_skipped;

    names_sort(skipped);
    int r = tree_empty(store, &empty, error);
    if (r < 0)
        return r;
    r = tree_take(store, request->from, empty, skipped, &without_skipped, error);
    if (r < 0)
        return r;
    r = trees_find_moves(store, without_skipped, request->to, &moves, error);
    if (r < 0)
        return r;
    r = trees_find_moves(store, request->from, request->to, &moves, error);
    add_other_ends(&moves, skipped);
    return r;
}

/* Takes what the obstacles concern out of the change. Returns how many files that was. */
static ssize_t skip(const struct draft *draft, const struct obstacles *obstacles,
                    struct merge_request *request, struct merge_plan *plan, struct error *error)
{
    AUTO_CHANGES wanted = {0};
    AUTO_STRINGS blocked = {0};
    const size_t count_before = plan->skipped.count;

    FOR_EACH_IN (obstacle, obstacles->items, obstacles->count)
        strings_add(&blocked, obstacle->path);
    names_sort(&blocked);

    int r = trees_compare(&draft->store, (struct comparison){request->from, request->to}, &wanted, error);
    FOR_EACH_IN (change, wanted.items, wanted.count)
        if (is_at_or_below(&blocked, change->path))
            strings_add(&plan->skipped, change->path);
    if (r < 0)
        return r;
    r = skip_whole_moves(&draft->store, request, &plan->skipped, error);
    if (r < 0)
        return r;
    r = tree_take(&draft->store, request->to, request->from, &plan->skipped, &request->to, error);
    if (r < 0)
        return r;
    return (ssize_t)(plan->skipped.count - count_before);
}

int merge_plan_make(const struct draft *draft, const struct project *project, struct merge_request request,
                    struct merge_plan *out, struct error *error)
{
    int r = read_project(draft, project, &request, &out->before, error);

    while (r == 0) {
        AUTO_OBSTACLES obstacles = {0};
        r = try_merge(draft, project, &request, out, &obstacles, error);
        if (r < 0 || !obstacles.count)
            break;

        const ssize_t skipped = request.skip_conflicts ? skip(draft, &obstacles, &request, out, error) : 0;
        if (skipped < 0)
            return (int)skipped;
        say("%s", skipped ? "skipping these conflicts:" : "these files conflict:");
        obstacles_say(&obstacles);
        if (!skipped)
            return fail(error, EEXIST, "nothing was changed");
    }
    return r;
}
