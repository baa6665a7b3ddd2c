/* The Docker API, once its socket has had a client. */
#pragma once

#include "lib/base/error.h"

/* Returns only if it fails. `lock` is the one that the listener is held under. */
int service_run(char **argv, int listener, int lock, struct error *error);
