/* A service's key command. Its process is made while the renewer is root, and waits to be told to run. */
#pragma once

#include "lib/base/files.h"

#include <sys/types.h>

#define COMMAND_SECONDS 30

struct key_command {
    pid_t pid;
    int pidfd, gate, output;
};

/* The errors of both are fit for the agent to see. If it is never run, the process ends with the renewer. */
int key_command_prepare(const char *line, const char *user, struct key_command *out, struct error *error);
/* Gives all that it printed. */
int key_command_run(const struct key_command *command, struct bytes *out, struct error *error);
