/* The versions that the person's files had before the base, and that git could put back in the draft. */
#pragma once

#include "agentdraft/agent/collect.h"
#include "lib/git/trees.h"

/* In each list of changes, the old side is such a version. They are in no order, and a path may come often.
 */
struct lent_past {
    struct changes uncommitted; /* as HEAD and the index have them */
    struct changes in_draft;    /* as any run lent them, or a commit since the first had them */
    struct changes elsewhere;   /* as on the other branches that were lent, or where the agent has gone */
    struct changes history;     /* as before each of the recent commits, the latest first */
    bool has_older_history;
    struct object_id head; /* where that history begins; empty if there is none */

    struct strings base_steps;  /* "FROM TO" for each base and the one before it, the latest first */
    struct strings apply_steps; /* the same for each apply that stands */
};

#define AUTO_LENT_PAST CLEANUP(lent_past_free) struct lent_past

/* `lent` takes the base's place. It fails if git can't read something that the draft has. */
int lent_past_read(const struct draft *draft, const struct project *project,
                   const struct collection *collection, struct object_id lent, struct lent_past *out,
                   struct error *error);
void lent_past_free(struct lent_past *past);

/* Adds the changes of each pair of trees, or of each commit, in turn. */
int read_steps(const struct repository *store, const struct strings *steps, struct changes *out,
               struct error *error);
/* Adds the rest of the history, for each of the changed files that may be back to a version from there. */
int read_older_history(const struct draft *draft, const struct project *project, const struct lent_past *past,
                       const struct changes *changes, struct changes *out, struct error *error);
