/* Inside a sandbox: user namespaces in which the account is root, and has its range of ids. */
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

/* Has the keeper write both maps of that process's new user namespace. */
int own_ids_map(pid_t pid, struct error *error);
/* Moves into such a namespace, where the containers' files can be read and deleted. Does nothing without a
 * range. */
int own_ids_enter(struct error *error);
