#include "agentdraft/review/suspects.h"

#include <sys/param.h>

struct suspects suspects_make(const struct changes *changes)
{
    return (struct suspects){changes, must(calloc(changes->count + 1, sizeof(struct suspect)))};
}

void suspects_free(struct suspects *suspects)
{
    FOR_EACH_IN (suspect, suspects->items, suspects->changes->count) {
        free(suspect->versions);
        changes_free(&suspect->edits);
        changes_free(&suspect->applied);
    }
    free(suspects->items);
}

struct suspect *suspect_of(const struct suspects *suspects, const struct change *change)
{
    return &suspects->items[change - suspects->changes->items];
}

void suspect_add(struct suspect *suspect, struct earlier_version earlier)
{
    FOR_EACH_IN (known, suspect->versions, suspect->count) {
        if (!same_version(&known->version, &earlier.version))
            continue;
        known->era = MAX(known->era, earlier.era);
        known->suspicion = MAX(known->suspicion, earlier.suspicion);
        return;
    }
    *APPEND(suspect->versions, suspect->count) = earlier;
}

void suspect_add_edit(struct suspect *suspect, const struct change *edit)
{
    FOR_EACH_IN (known, suspect->edits.items, suspect->edits.count)
        if (same_version(&known->old, &edit->old) && same_version(&known->new, &edit->new))
            return;
    changes_add(&suspect->edits, edit->path, edit->old, edit->new);
}

/* The draft's change, each apply, the way from each version to the base, and then each edit. */
static void add_pairs(const struct suspect *suspect, const struct change *change, struct changes *pairs)
{
    changes_add(pairs, change->path, change->old, change->new);
    FOR_EACH_IN (applied, suspect->applied.items, suspect->applied.count)
        changes_add(pairs, change->path, applied->old, applied->new);
    FOR_EACH_IN (earlier, suspect->versions, suspect->count)
        changes_add(pairs, change->path, earlier->version, change->old);
    FOR_EACH_IN (edit, suspect->edits.items, suspect->edits.count)
        changes_add(pairs, change->path, edit->old, edit->new);
}

/* `hunks` are those of its pairs. */
static bool undoes_work(struct suspect *suspect, struct hunks hunks[], bool was_rewound)
{
    CLEANUP(hunk_index_free) struct hunk_index later = hunk_index_make(hunks, 1);
    CLEANUP(hunk_index_free) struct hunk_index applied = hunk_index_make(hunks + 1, suspect->applied.count);
    struct hunks *work = hunks + 1 + suspect->applied.count;

    for (const struct earlier_version *earlier = suspect->versions;
         earlier < suspect->versions + suspect->count; earlier++, work++) {
        /* The agent may think better of what it wrote, unless that is git's doing. */
        if (earlier->suspicion < MOST_OF_A_HUNK && !(was_rewound && hunks_are_gone(&later, work)))
            hunks_drop_those_in(work, &applied);
        if (earlier->era == ERA_HISTORY && !hunks_are_gone(&later, work))
            continue;
        if (hunks_undo(&later, work, earlier->suspicion))
            return true;
        if (earlier->era == ERA_HISTORY && hunks_are_undone_by_words(&later, work))
            return true;
        if (earlier->era == ERA_DRAFT && hunks_are_written_over(&later, work))
            return true;
        suspect->needs_all_history |= earlier->era == ERA_HISTORY;
    }
    FOR_EACH_IN (edit, work, suspect->edits.count) {
        if (!was_rewound)
            hunks_drop_those_in(edit, &applied);
        if (hunks_are_written_over(&later, edit) ||
            (was_rewound && hunks_are_gone(&later, edit) && hunks_undo(&later, edit, EXACT_REVERSAL)))
            return true;
    }
    return false;
}

int suspects_judge(const struct repository *store, bool is_partial, struct suspects *suspects,
                   struct strings *out, struct error *error)
{
    const struct changes *const changes = suspects->changes;
    AUTO_CHANGES pairs = {0};

    FOR_EACH_IN (change, changes->items, changes->count)
        if (suspect_of(suspects, change)->count)
            add_pairs(suspect_of(suspects, change), change, &pairs);
    if (!pairs.count)
        return 0;

    AUTO_FREE struct hunks *hunks = must(calloc(pairs.count, sizeof(*hunks)));
    const int r = hunks_read(store, is_partial, &pairs, hunks, error);
    struct hunks *next = hunks;
    FOR_EACH_IN (change, changes->items, changes->count) {
        struct suspect *const suspect = suspect_of(suspects, change);
        if (!suspect->count)
            continue;
        if (r == 0 && undoes_work(suspect, next, suspects->was_rewound))
            strings_add(out, change->path);
        next += 1 + suspect->applied.count + suspect->count + suspect->edits.count;
        suspect->count = 0;
        changes_free(&suspect->edits);
    }
    FOR_EACH_IN (of_pair, hunks, pairs.count)
        hunks_free(of_pair);
    return r;
}
