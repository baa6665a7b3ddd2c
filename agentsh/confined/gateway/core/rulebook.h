/* The rules in force, which can change at any time, and whatever is open on the strength of them. */
#pragma once

#include "confined/gateway/core/runtime.h"
#include "lib/policy/access.h"

/* Nothing may keep a pointer into this from one event to the next. */
extern struct rulebook {
    const char *account;
    unsigned edition; /* changes with the rules */
    struct policy policy;
    struct access access;
    struct endpoint upstream; /* if plan.network.upstream is set */
} rulebook;

/* Takes over the plan and the key reader's socket, which may be -1. Cuts whatever the new rules forbid. */
int rulebook_replace(struct policy *policy, const char *timed, int key_reader, struct error *error);

/* Allows what the owner has said yes to: while `ask` has it, or unless it `lasts`, until the next rules. */
void rulebook_grant(const struct endpoint *target, bool lasts);
/* Ends the lasting ones that the rule covers, and cuts their connections. Returns whether there were any. */
bool rulebook_take_back(const struct network_rule *rule);

/* Reads a key's file as it is now. The error is fit for the agent to see. */
int rulebook_read_key(const char *name, struct bytes *out, struct error *error);

struct lease {
    LIST_ENTRY(lease) link;
    struct endpoint target;
    enum reach reach;          /* with REACH_NO_RULE, any change of the rules cuts it */
    const char *method, *path; /* of a request to a service */
    bool has_address;
    struct in6_addr address;
    void (*cut)(void *owner); /* the lease has ended by then */
    void *owner;
};

void lease_begin(struct lease *lease, void (*cut)(void *owner), void *owner);
/* Harmless if it never began, or has ended. */
void lease_end(struct lease *lease);
bool lease_holds(const struct lease *lease);
