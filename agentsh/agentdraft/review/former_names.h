/* What the changed files were called before the person moved them, between one run and the next. */
#pragma once

#include "lib/git/trees.h"

/* One for each run that has moved some of the files. */
struct renaming {
    struct changes changes; /* of those files, under the names that they had before it */
    struct strings names;   /* "THEN//NOW" for each, as moved_from() reads it */
};

struct renamings {
    struct renaming *items;
    size_t count;
};

#define AUTO_RENAMINGS CLEANUP(renamings_free) struct renamings

/* `steps` has "FROM TO" for each pair of trees, the latest first. */
int find_former_names(const struct repository *store, const struct strings *steps,
                      const struct changes *changes, struct renamings *out, struct error *error);
void renamings_free(struct renamings *renamings);
