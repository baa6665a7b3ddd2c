/* The shell of an account with `commands` or `subprocesses = no`. */
#pragma once

#include "inside/shell/settings.h"

#define EXIT_REFUSED 126
#define EXIT_NOT_FOUND 127

/* Becomes the program that `argv` names, if the policy allows it. Otherwise returns the exit status. */
int restricted_exec(const struct settings *settings, char *const argv[]);

/* Runs each line of standard input as `agentsh -c` would, and returns the last one's status. */
int restricted_prompt(void);
