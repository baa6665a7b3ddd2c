/* Talking to an account's keeper. */
#pragma once

#include "lib/base/json.h"
#include "lib/base/message.h"

/* Ends every session, and waits until the volume is locked. Returns 1, or 0 if no keeper was serving. */
int sessions_stop(const char *account, struct error *error);

/* Sets *out to what the keeper says of itself (see root/keeper/control/status.c), or to NULL if none is
 * running. -EPROTONOSUPPORT if it is of another release. */
int sessions_status(const char *account, json_t **out, struct error *error);

/* Brings the policy's network rules to running sandboxes. Returns 1 with MESSAGE_RELOAD's answer, or 0 if no
 * keeper is running. */
int sessions_reload(const char *account, struct message *plans, struct error *error);

/* Has the keeper, if one is running, connect its gateways to the approver of that number. */
int sessions_introduce(const char *account, uint32_t approver, struct error *error);

/* Adds each account that has a keeper, unless it is on the list. */
void sessions_add_accounts(struct strings *names);

/* Leaves in that list only the sessions of the draft, unless it is NULL. */
void sessions_keep_draft(json_t *sessions, const char *draft);
