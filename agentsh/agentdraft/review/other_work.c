#include "agentdraft/review/other_work.h"

#include "lib/base/words.h"
#include "lib/cli/display.h"
#include "lib/git/trees.h"

#define SHOWN_OF_A_KIND_MAX 20
#define GONE_WORKTREE "gone-worktree:"

static const struct work_kind {
    const char *name, *meaning;
    bool can_be_taken_whole; /* by the kind's name alone */
} kinds[] = {
    {"branch", "commits on another branch"},
    {"tag", "commits that only a tag leads to"},
    {"commit", "commits that were left on no branch"},
    {"stash", "stashed changes"},
    {"worktree", "changes in another worktree"},
    {"staged", "versions that were staged, and then changed"},
    {"ignored", "new, and ignored by git", true},
    {"home", "in the draft's home, outside the project", true},
};

static void tell_of_kind(const struct work_kind *kind, const struct strings *work)
{
    AUTO_FREE char *start = text_format("%s:", kind->name);
    size_t count = 0;

    FOR_EACH_IN (name, work->items, work->count) {
        if (!starts_with(*name, start) || (++count > SHOWN_OF_A_KIND_MAX && kind->can_be_taken_whole))
            continue;
        AUTO_FREE char *word = shell_word(*name);
        AUTO_FREE char *shown = printable(word);
        fprintf(stderr, "  %s (%s)\n", shown, kind->meaning);
    }
    if (count > SHOWN_OF_A_KIND_MAX && kind->can_be_taken_whole)
        fprintf(stderr, "  %s (all of those, and %zu more)\n", kind->name, count - SHOWN_OF_A_KIND_MAX);
}

/* Returns how many there are. They have nothing to take. */
static size_t tell_of_gone_worktrees(const struct strings *work)
{
    AUTO_STRINGS paths = {0};

    FOR_EACH_IN (name, work->items, work->count)
        if (starts_with(*name, GONE_WORKTREE))
            strings_add(&paths, *name + strlen(GONE_WORKTREE));
    if (paths.count)
        say("these worktrees are gone, with whatever wasn't committed in them:");
    say_names(&paths);
    return paths.count;
}

void tell_of_other_work(const struct draft *draft, const struct collection *collection)
{
    AUTO_FREE char *arguments = draft_arguments(draft);

    if (collection->trouble)
        say("the draft's own repository may hold other work, but can't be read: %s", collection->trouble);
    if (tell_of_gone_worktrees(&collection->work) == collection->work.count)
        return;
    say("the draft also holds these (agentdraft diff %s --from NAME shows one, and apply takes it likewise):",
        arguments);
    FOR_EACH (kind, kinds)
        tell_of_kind(kind, &collection->work);
}

static const char *seen_of_work(const struct draft *draft, const char *work)
{
    FOR_EACH_IN (entry, draft->seen_work.items, draft->seen_work.count)
        if (strchr(*entry, ' ') && equal(strchr(*entry, ' ') + 1, work))
            return *entry;
    return NULL;
}

void note_as_seen(struct draft *draft, const char *work, const struct collection *collection)
{
    if (!work) {
        draft->seen_base = collection->from;
        draft->seen = collection->to;
        return;
    }
    if (seen_of_work(draft, work))
        names_remove(&draft->seen_work, seen_of_work(draft, work));
    strings_addf(&draft->seen_work, "%s %s", collection->to.hex, work);
}

/* What an earlier diff showed, on today's base. It fails if the project has pruned that. */
static int seen_on_base(const struct draft *draft, struct merge *out, struct error *error)
{
    return trees_merge(&draft->store, draft->seen_base, draft->base, draft->seen, out, error);
}

int note_paths_as_seen(struct draft *draft, const struct strings *paths, struct error *error)
{
    AUTO_MERGE earlier = {0};
    AUTO_CHANGES shown = {0};
    struct object_id seen = draft->result;

    if (*draft->seen.hex) {
        if (seen_on_base(draft, &earlier, error) < 0)
            return 0;
        int r = trees_compare(&draft->store, (struct comparison){earlier.tree, draft->result, paths}, &shown,
                              error);
        if (r < 0)
            return r;
        r = tree_edit(&draft->store, earlier.tree, &shown, &seen, error);
        if (r < 0)
            return r;
    }
    draft->seen_base = draft->base;
    draft->seen = seen;
    return 0;
}

int has_changed_since_seen(const struct draft *draft, const char *work, const struct collection *collection,
                           struct error *error)
{
    AUTO_MERGE merge = {0};

    if (work)
        return seen_of_work(draft, work) && !starts_with(seen_of_work(draft, work), collection->to.hex);
    if (!*draft->seen.hex || same_object(&draft->seen, &draft->result))
        return 0;
    if (seen_on_base(draft, &merge, error) < 0)
        return 1;
    return merge.conflict_count || !same_object(&merge.tree, &draft->result);
}
