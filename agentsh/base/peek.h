/* Facts about a process, from /proc. None but peek_runs() asks a filesystem's server. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* What the kernel already knows of a link in the process's directory, such as exe or fd/2. */
int peek_file(pid_t pid, const char *name, struct statx *out);
/* Whether it runs `program` of the sandbox whose root that is. This can block, unless the program is in /usr.
 */
bool peek_runs(pid_t pid, int root, const char *program);
/* The number after `label` in its status file, in that base. `column` counts from 0. */
int peek_status(pid_t pid, const char *label, int column, int base, uint64_t *out);
bool peek_is_root(pid_t pid);
/* Its cmdline or environ. Gives -EFBIG, with what fits, at `limit` bytes. */
int peek_strings(pid_t pid, const char *file, size_t limit, struct strings *out);
char *peek_program_path(pid_t pid);
