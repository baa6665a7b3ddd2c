/* One request and its response, between a client and a server, each of either version. */
#pragma once

#include "confined/gateway/bodies/held_body.h"
#include "confined/gateway/core/questions.h"
#include "confined/gateway/core/turns.h"
#include "confined/gateway/http/bill.h"
#include "confined/gateway/http/grpc.h"
#include "confined/gateway/http/keying.h"
#include "confined/gateway/http/servers.h"

enum exchange_state {
    EXCHANGE_ASKING,
    EXCHANGE_ANSWERING, /* `response` is there, and its body is coming */
    EXCHANGE_COMPLETE,  /* all of that is in `download` */
    EXCHANGE_BROKEN,
};

/* The client's side fills `upload` and drains `download`. After a 101, those carry the other protocol. */
struct exchange {
    enum exchange_state state;
    struct head request, response, trailers;
    struct evbuffer *upload, *download;
    bool upload_is_over;
    bool expects_continue; /* the client's side owes it a 100 */

    struct event *wake;
    struct route route;
    struct waiter waiter;
    struct turn turn;
    struct keying keying;
    struct dial *dial;
    struct server *server;
    struct evbuffer *unmasked;
    struct grpc_framing framing;
    struct held_body *body;   /* only where it is read, and until it is sent */
    struct bill *bill;        /* only for a call that costs */
    struct exchange *inquiry; /* our own, for the repositories that its mutations would change */
    size_t ticket;            /* from report_pending() */
    bool is_held;             /* nothing may be sent yet */
    bool has_begun, head_is_sent, upload_is_sent, is_reported;
};

/* Takes over the head. See route_find() for `site`. `wake` is made active whenever there may be news. */
struct exchange *exchange_start(const struct endpoint *site, struct head request, struct event *wake);
/* One that only answers, for a request that couldn't be read. */
struct exchange *exchange_refuse(const struct endpoint *site, unsigned status, const char *fault);
/* Call it after any use of the buffers. Returns whether anything moved. */
bool exchange_advance(struct exchange *exchange);
/* Passes a large plain body from socket to socket, once all before it is sent. Returns whether to advance. */
bool exchange_splice(struct exchange *exchange, struct peer *client);
/* Takes NULL too. One that the provider will charge for lives on by itself, until its reply has told how
 * much. */
void exchange_free(struct exchange *exchange);
