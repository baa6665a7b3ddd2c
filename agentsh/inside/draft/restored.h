/* The files whose change is git's doing, and none of the agent's own writing. */
#pragma once

#include "inside/draft/side.h"

/*
 * Adds each file that differs between `base` and `files`, and that git has put back since it was lent, or has
 * taken away for a stash, a sparse checkout or an unrelated branch.
 */
int list_restored(const struct side *side, struct object_id base, struct object_id files,
                  const struct strings *stashes, struct strings *out, struct error *error);
