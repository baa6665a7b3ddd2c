/* Which pieces of other work the person's files or branches have already. */
#pragma once

#include "agentdraft/store/draft.h"

/* Takes them off the list of names. Where it can't tell, a name stays. */
void drop_applied_work(struct draft *draft, const struct project *project, struct strings *work);
