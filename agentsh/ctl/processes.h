/* Finding an account's processes. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

struct processes {
    pid_t *pids;
    size_t count;
};

/* The live processes whose real, effective, saved or filesystem uid is `uid`. Free `out` whatever the result.
 */
int processes_of(uid_t uid, struct processes *out, struct error *error);
void processes_free(struct processes *processes);
