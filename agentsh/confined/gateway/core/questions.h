/* [network] ask: connections that wait for the owner's word, and what she has said. */
#pragma once

#include "confined/gateway/core/reports.h"
#include "confined/gateway/core/runtime.h"

enum hearing {
    HEARING_NONE, /* nobody was asked, or the rules have settled it */
    HEARING_SAID_NO,
    HEARING_TIMED_OUT,
    HEARING_FLOODED,
};

/* It starts as zeros. */
struct waiter {
    LIST_ENTRY(waiter) link;
    enum hearing hearing;
    bool is_waiting;
    void (*done)(void *owner);
    void *owner;
};

/* Takes over the socket of an approver. */
void questions_add_approver(int socket);
/* Ends those that the rules, which have just changed, no longer leave open. */
void questions_review(void);

/* Whether a connection to that name could be asked about now. */
bool question_would_be_heard(const struct endpoint *name);
/* False if there is nothing to wait for. Otherwise `done` is called later, and the rules then tell. */
bool question_await(struct waiter *waiter, const struct endpoint *target, void (*done)(void *owner),
                    void *owner);
/* Harmless if it isn't waiting. The question stays, for the client's next try. */
void question_leave(struct waiter *waiter);
/* report_out_of_reach(), with what came of asking. */
void report_unallowed(const struct waiter *waiter, const struct endpoint *target, enum reach reach,
                      struct refusal *out);
