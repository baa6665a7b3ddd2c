/*
 * Where drafts are kept: by/OWNER/PROJECT/DRAFT, below a directory that only root can enter. On a
 * volume that is DRAFTS_DIRECTORY, and for `type = directory` it is PATH.drafts, beside the workspace.
 *
 * The account can write OWNER and below only from that owner's office, where nothing of the agent's runs.
 */
#pragma once

#include "lib/plan/sealed/sealed.h"

#define DRAFT_WORKSPACE "workspace"

/* Each returns an fd of `by`, which it makes if need be. */
int store_open_on_volume(int top);
int store_open_beside(int host, const char *workspace);

/* Returns an fd of that folder, which it makes as the account's if need be. It follows no link. */
int store_open_part(int parent, const char *name, const struct volume_spec *account);
/* Returns an fd of the draft's folder, which holds a shared lock on it. */
int store_lock_draft(int office, const char *draft, const struct volume_spec *account);
