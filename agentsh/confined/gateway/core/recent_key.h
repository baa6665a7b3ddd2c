/* Asking the key reader takes as long as all the rest of a small request, so a run of those shares an answer.
 */
#pragma once

#include "lib/base/files.h"

/* As rulebook_read_key(), but it may be what was read under these rules in the last 5 milliseconds. */
int recent_key_read(const char *name, struct bytes *out, struct error *error);
