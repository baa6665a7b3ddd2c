/* The second wall: Landlock rules that mirror the layout, and so also cover paths reached through an fd. */
#pragma once

#include "planner/layout.h"

/* The first version that lets a file move between directories, which ordinary work needs. */
#define LANDLOCK_ABI_NEEDED 2

/* The kernel's version, 0 if it has no Landlock, or a negative errno. */
int landlock_abi(void);

/* Sets *out to a ruleset's fd, or to -1 where the plan wants none or `auto` finds none. */
int landlock_ruleset(const struct plan *plan, const struct layout *layout, int root, int *out,
                     struct error *error);
