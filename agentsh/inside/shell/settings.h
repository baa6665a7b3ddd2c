/* What the keeper has left for agentsh in the sandbox. */
#pragma once

#include "lib/base/text.h"

struct settings {
    char *program;
    bool subprocesses, containers, mcp, client_key, locked;
    struct strings commands, pass, set, secrets;
};

/* Fails outside a sandbox: it takes both a file that root wrote and an answer from the keeper. */
int settings_load(struct settings *out, struct error *error);

/* Replaces the environment with what the policy lets through. */
void environment_rebuild(const struct settings *settings);
/*
 * The policy's LD_* come last, for the agent's program only: code loaded into agentsh could start anything.
 */
void environment_add_loader(const struct settings *settings);

static inline bool is_restricted(const struct settings *settings)
{
    return !settings->subprocesses || !strings_contain(&settings->commands, "*");
}
