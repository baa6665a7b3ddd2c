/* Setting up the checkout's own repository, so that git answers there as it does in the person's project. */
#pragma once

#include "inside/draft/side.h"

#define MOVED_BY_A_RUN "agentdraft" /* in the reflog */

#define FILTER_PAIRS_FILE "filtered" /* in the mirror: "clean RAW COMMITTED" and "smudge COMMITTED RAW" */

/* What agentdraft called the last set-up that was finished, or NO_VALUE. For the caller to free. */
char *history_digest(const struct side *side);
/* The list that it was made from. */
int history_load(const struct side *side, struct strings *out, struct error *error);
