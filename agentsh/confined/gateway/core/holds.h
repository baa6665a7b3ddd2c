/* A request's entry in the account's ledger, which the logger keeps. */
#pragma once

#include "confined/gateway/core/runtime.h"
#include "lib/base/charges.h"

struct hold {
    LIST_ENTRY(hold) link;
    struct spending spending;
    struct spending_answer answer; /* SPENDING_MUST_WAIT until there is another */
    struct event *wake, *again;
};

/* Listens for the answers on the socket of reports. */
void holds_open(int socket);
/* Stops the gateway until that notice has been written, or for a second. Its receipt comes by that socket. */
void notice_await(uint64_t number);

/* `wake` is made active once the outcome is known. */
struct hold *hold_ask(const struct charge *most, bool is_open_ended, struct event *wake);
void hold_amend(struct hold *hold, const struct charge *charge);
/* Frees it. */
void hold_close(struct hold *hold, const struct charge *charge);
