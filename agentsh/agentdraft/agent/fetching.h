/* Getting a pack from the agent's side, and admitting it to the store. */
#pragma once

#include "agentdraft/agent/conversation.h"

/* The list has "want ID" and "known ID". `pack` gets its name, and stays empty if it held nothing new. */
int fetch_objects(struct conversation *conversation, const struct strings *list, uint64_t byte_limit,
                  struct object_id *pack, struct error *error);
void drop_fetched(const struct draft *draft, struct object_id pack);
