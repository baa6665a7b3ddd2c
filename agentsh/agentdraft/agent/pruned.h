/* The store borrows objects from the project. If git has pruned some there, these get the agent's copies. */
#pragma once

#include "agentdraft/agent/conversation.h"

bool store_has_all_of(const struct draft *draft, struct object_id tree);
/* Restores the base. */
int restore_pruned(struct conversation *conversation, struct draft *draft, uint64_t byte_limit,
                   struct error *error);

/* Whether it has the base, and the files of each earlier base, commit and index that was lent. */
bool store_has_past(const struct draft *draft);
/* Restores those. `lost` gets each that the draft lacks too, and so can't have gone back to; sorted. */
int restore_past(struct conversation *conversation, const struct project *project, uint64_t byte_limit,
                 struct strings *lost, struct error *error);
