/* Processes that stay behind in a sandbox, for its containers. */
#pragma once

#include <stddef.h>

/*
 * As fork(), but the parent gets 1 and has no new child. The child has no terminal, and no fds but `keep` and
 * /dev/null. ps shows it as `name`, which takes the place of `argv`.
 */
int fork_background(const char *name, char **argv, const int keep[], size_t count);
