/* The person's other drafts: for --all, and for a name that she has got wrong. */
#pragma once

#include "agentdraft/store/draft.h"

/* Adds the names of the agent's drafts of the project at `top`, which for a plain folder may lie above it.
 * Fails if there are none. */
int siblings_list(const char *top, bool is_plain, const char *agent, struct strings *names,
                  struct error *error);
/* Fails with -ENOENT, and names the drafts that she may have meant. */
int siblings_suggest(const char *top, const char *agent, const char *name, struct error *error);
