/*
 * A key that renews or signs is put on a request last, once all else has let it pass. The request may have to
 * wait for it, and again if the server refuses it.
 */
#pragma once

#include "confined/gateway/core/renewal_waits.h"
#include "confined/gateway/http/body_copy.h"
#include "confined/gateway/http/routing.h"

struct keying {
    enum {
        KEYING_IDLE,
        KEYING_BEFORE_SENDING,
        KEYING_AFTER_REFUSAL, /* the server's answer is held back */
    } wait;
    struct renewal renewal;
    unsigned waits;
    uint64_t serial;   /* of the renewal that was last seen */
    struct bytes sent; /* the key */
    bool was_refused;
    struct body_copy copy;
};

enum keyed {
    KEYED_WAITING,  /* call it again once the renewal isn't awaited */
    KEYED_READY,    /* the route's head has a key that has yet to be tried */
    KEYED_NO_OTHER, /* the server's refusal stands */
    KEYED_FAILED,   /* see the route's refusal */
};

enum keyed keying_find(struct keying *keying, struct route *route, struct head *request, struct event *wake);
/* Whether that answer is the first to refuse the request's key. The next keying_find() looks for another. */
bool keying_note_refusal(struct keying *keying, const struct head *response);
void keying_end(struct keying *keying);
