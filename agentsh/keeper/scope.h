/* Where the keeper may make cgroups. It leaves the login's own, whose end would take it along. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

struct scope {
    char *path;     /* below each hierarchy's top; the caller frees it */
    bool delegated; /* by systemd, which has then handed down the controllers, and will remove it */
};

/*
 * Moves the caller there: under systemd into a new scope unit, and otherwise beside the host's own cgroups.
 */
int scope_enter(const char *account, bool unified, struct scope *out, struct error *error);
