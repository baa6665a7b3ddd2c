/* The second wall: Landlock rules that mirror the mounts, and so also cover paths reached through an fd. */
#pragma once

#include "sealed/sealed.h"

struct wall {
    struct landlock_handled handled;
    struct wall_rule {
        int fd;
        uint64_t rights;
    } * rules;
    size_t count;
};

/* Allows reading below `mount`, and what the step's `flags` add to that. Keeps a copy of the fd. */
int wall_add(struct wall *wall, int mount, unsigned flags);

/* Returns its fd. Each login needs one of its own, to which the module adds its standard streams. */
int wall_make_ruleset(const struct wall *wall);
