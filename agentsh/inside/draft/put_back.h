/*
 * Noticing when git drops an edit that the person lent. git restore leaves no trace, and once the agent has
 * written in the same spot, the file looks merely edited. So each file that has such an edit gets a smudge
 * filter, which changes nothing, and logs the version that git writes. A hook wouldn't do: husky and its like
 * move core.hooksPath, and git lfs install fails on a hook that it doesn't know.
 */
#pragma once

#include "inside/draft/side.h"

#define PUT_BACK_WORD "put-back" /* starts this program as that filter */

/* watch, and a list of the files that were applied: looks after those, and the ones that this conversation
 * has lent. It comes once HEAD and the index are set. */
request_handler request_watch;

/* Copies standard input to standard output. git starts it at the top of a working tree. */
int pass_and_log(const char *folder, const char *path, struct error *error);

/* Adds, sorted, each file that git has put back to a version from before an edit that was lent. */
int list_put_back(const struct side *side, struct strings *out, struct error *error);
/* Forgets those of them that are as the base has them. */
int forget_put_back(const struct side *side, struct object_id base, struct error *error);
