/*
 * Telling the agent's changes from what git stash, reset, restore or checkout have done in the draft: those
 * take the files back to an earlier state, and so would undo the person's own work.
 */
#pragma once

#include "agentdraft/agent/collect.h"

/* Adds each path, sorted, where the collected change undoes some of what the person lent. It must have been
 * collected with `past_of`. */
int find_reverts(const struct draft *draft, const struct project *project,
                 const struct collection *collection, struct strings *out, struct error *error);

/*
 * Turns the two trees of a piece of other work into whole ones. A stash or a commit also holds the
 * uncommitted edits that the person lent. Those are none of the agent's, so they leave the change.
 */
int set_work_on_base(const struct draft *draft, struct collection *collection, struct error *error);
/* After that, as find_reverts() does. A stash, for one, still holds the edits that the person has dropped. */
int find_reverts_in_work(const struct draft *draft, const struct project *project,
                         const struct collection *collection, struct strings *out, struct error *error);
