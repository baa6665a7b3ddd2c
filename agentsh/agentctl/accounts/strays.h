/* Whether an agent's processes are all in its sandboxes, judged by the ancestry of their PID namespaces. */
#pragma once

#include "agentctl/common/processes.h"
#include "lib/base/account.h"
#include "lib/base/json.h"

/* `keeper` is what sessions_status() gave, after the process was seen. */
bool process_in_sandbox(pid_t pid, json_t *keeper);

/*
 * Takes a moment if there is a suspect. It reads `owners` if that is empty, so that one list serves for many
 * accounts. Free both that and `out` whatever the result.
 */
int strays_of(const struct account *account, struct process_owners *owners, struct processes *out,
              struct error *error);
