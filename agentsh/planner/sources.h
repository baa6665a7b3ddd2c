/* Opens what a sandbox borrows from the host, and refuses what no policy may hand over. */
#pragma once

#include "planner/layout.h"

/* What the checks have looked up so far. Start it as {.account = ...}. */
struct source_checker {
    const struct account *account;
    struct account *agents;
    size_t agent_count;
    bool agents_loaded;
    struct guarded *guarded;
    size_t guarded_count;
    bool guards_writes;
    struct strings mounts, proc_mounts; /* where the host has them */
};

void source_checker_free(struct source_checker *checker);

/*
 * Returns an O_PATH fd of a STEP_BIND's source. The path is walked once, and each step is checked on its fd.
 */
int source_open(struct source_checker *checker, const struct step *step, struct error *error);
