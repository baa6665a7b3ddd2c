/* Having the draft notice when its git drops the person's edits: see inside/draft/put_back.h. */
#pragma once

#include "agentdraft/agent/conversation.h"

/* Adds the files that applies have changed since the draft last heard of its base. They are the person's now.
 */
void list_newly_applied(const struct conversation *conversation, struct strings *out);
/* Those, and all that the conversation has lent. */
int watch_files(struct conversation *conversation, const struct strings *applied, struct error *error);
