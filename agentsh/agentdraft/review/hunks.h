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
    struct digests added_with_words; /* a line such as } is in anyone's code */
    bool adds_marker;                /* of a conflict */
};

struct hunks {
    struct hunk *items;
    size_t count;
    bool is_text; /* false also where a partial clone lacks a version */
};

/* `out` has room for the hunks of each change, and is zeroed. The caller frees each. */
int hunks_read(const struct repository *store, bool is_partial, const struct changes *changes,
               struct hunks out[], struct error *error);
void hunks_free(struct hunks *hunks);

/* How readily a change is taken to undo another. */
enum suspicion {
    EXACT_REVERSAL, /* a hunk is undone, and nothing is written in its place */
    WRITTEN_OVER,   /* or most of its lines are gone, and most of its words */
    MOST_OF_A_HUNK, /* or most of its lines are gone, whatever stands there now */
    ANY_LINE,
};

/* All that some hunks have, sorted for looking up. */
struct hunk_index {
    struct hunk all;
    struct digests signatures;
    bool is_text;
};

struct hunk_index hunk_index_make(const struct hunks hunks[], size_t count);
void hunk_index_free(struct hunk_index *index);
/* Drops each hunk that adds and removes only lines that the index does. */
void hunks_drop_those_in(struct hunks *hunks, const struct hunk_index *index);

/* `later` follows `earlier` in one file. To move lines undoes nothing. */
bool hunks_undo(const struct hunk_index *later, const struct hunks *earlier, enum suspicion suspicion);
/* Whether each of the hunks has lost most of the lines that it added. */
bool hunks_are_gone(const struct hunk_index *later, const struct hunks *earlier);
/* And together, most of their words, or else they are undone word by word. */
bool hunks_are_written_over(const struct hunk_index *later, const struct hunks *earlier);
/* Whether they are undone word by word: each that they dropped is back, and most that they brought are gone.
 */
bool hunks_are_undone_by_words(const struct hunk_index *later, const struct hunks *earlier);
