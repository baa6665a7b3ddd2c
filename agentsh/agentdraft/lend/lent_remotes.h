/* The project's remotes to which the agent's policy lets it push. */
#pragma once

#include "agentdraft/lend/history.h"

/* Has a history that was read set them up, at the policy's address. Nothing of the person's address is sent.
 */
int lent_remotes_add(struct conversation *conversation, const struct project *project,
                     struct history *history, struct error *error);
