/* A sandbox's gateway. The keeper holds its sockets, but never reads what the agent sends there. */
#pragma once

#include "root/keeper/core/plans.h"

struct gateway;

/* Gives NULL if the plan has none. The other functions take that too. */
struct gateway *gateway_new(struct kept_plan *plan, const struct draft_place *place);
/* Takes over the sockets. The first client starts the program. */
void gateway_listen(struct gateway *gateway, int listeners[], size_t count);
/* Its records name this session, unless the sandbox is shared. */
void gateway_name_session(struct gateway *gateway, const char *id);
/* From now on it goes by that plan's rules. */
void gateway_apply(struct gateway *gateway, struct kept_plan *plan);
bool gateway_agrees(const struct gateway *gateway, const struct kept_plan *plan);
/* See approvers_introduce(). One that isn't running meets them all as it starts. */
void gateway_introduce(const struct gateway *gateway, uint32_t approver);
/* Whether the logger knows it by that number. */
bool gateway_has_run(const struct gateway *gateway, uint64_t run);
void gateway_free(struct gateway *gateway);
void gateway_limit_spending(struct gateway *gateway, const struct run_budget *budget);
