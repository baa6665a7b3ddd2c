/* Talking to an account's keeper. */
#pragma once

#include "base/error.h"

/* Ends every session, and waits until the volume is locked. Returns 1, or 0 if nothing was running. */
int sessions_stop(const char *account, struct error *error);
