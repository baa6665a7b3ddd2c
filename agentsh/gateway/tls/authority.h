/* An account's CA, on behalf of the planner: see blueprint/trust.h. */
#pragma once

#include "base/error.h"

/* If the file on fd 3 is empty, gives it a new CA and then its key, as PEM. Rewrites fd 4 as Java's store. */
int authority_write_files(const char *account, struct error *error);
