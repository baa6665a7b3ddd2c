/* Who may run a service's key command, and which. The renewer and agentctl check judge that alike. */
#pragma once

#include "lib/base/error.h"

#include <pwd.h>

/* *out lasts until the next look-up of an account. */
int key_runner_find(const char *command, const char *user, const struct passwd **out, struct error *error);
