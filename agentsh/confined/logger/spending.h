/* Holds the requests of all of the account's gateways against its budgets. */
#pragma once

#include "lib/audit/events/log_entry.h"

/* One run of one gateway. */
struct spender {
    uint64_t gateway;
    const char *session, *draft; /* either may be empty */
    int socket;
    struct run_budget run_budget;
    uint64_t told_of[MEASURE_COUNT]; /* the amount of the budget that it was last told is nearly spent */
};

void spending_take(struct spender *spender, const struct spending *spending);
/* What it has left open counts as it stands. */
void spending_end(const struct spender *spender);
/* Before that, for a reply that ended with its gateway: lowers the charge to what its time allowed. */
void spending_cut_short(const struct spender *spender, const struct pace *pace, struct charge *charge);
