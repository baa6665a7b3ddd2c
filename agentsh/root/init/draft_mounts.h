/* What a draft's sandbox has in place of the plain workspace, and what the plain one sees of drafts. */
#pragma once

#include "root/init/builder.h"

/* `plain` is the account's workspace, as a mount that isn't attached. */
int mount_draft(const struct builder *builder, int plain, const struct sealed_step *step);
/* Only so that find and du have nothing to complain of: the agent can't enter it anyway. */
void cover_drafts(int workspace);
