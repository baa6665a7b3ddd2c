/* How one version of a file differs from another, as digests of lines. Blank lines and line endings don't
 * count. */
#pragma once

#include "lib/git/trees.h"

struct digests {
    uint64_t *items;
    size_t count;
};

struct hunk {
    struct digests removed, added;
    struct digests removed_words, added_words;
    bool adds_marker; /* of a conflict */
};

struct hunks {
    struct hunk *items;
    size_t count;
    bool is_text; /* false also where the store lacks a version */
};

/* `out` has room for the hunks of each change, and is zeroed. The caller frees each. */
int hunks_read(const struct repository *store, const struct changes *changes, struct hunks out[],
               struct error *error);
void hunks_free(struct hunks *hunks);

/* How readily a change is taken to undo another. */
enum suspicion {
    EXACT_REVERSAL, /* a hunk is undone, and nothing is written in its place */
    WRITTEN_OVER,   /* or all of its lines are gone, and most of the words that it brought */
    MOST_OF_A_HUNK, /* or most of its lines are gone, whatever stands there now */
    ANY_LINE,
};

/* Whether `later`, which follows `earlier` in one file, undoes some of it. To move lines doesn't. */
bool hunks_undo(const struct hunks *later, const struct hunks *earlier, enum suspicion suspicion);
