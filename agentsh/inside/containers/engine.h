/* What Podman needs before it runs in a sandbox. */
#pragma once

#include "lib/base/error.h"

/* Sets our environment, and at the first use in this sandbox takes the store for it. `argv` is main's. */
int engine_prepare(char **argv, struct error *error);
