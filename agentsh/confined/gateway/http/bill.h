/* Sees to it that a request to a model is in the ledger before it is sent, and ends there with what it cost.
 */
#pragma once

#include "confined/gateway/bodies/meter.h"
#include "confined/gateway/core/holds.h"
#include "confined/gateway/http/routing.h"

struct bill {
    struct meter *meter;
    struct hold *hold;    /* NULL once it is closed */
    struct charge charge; /* as the ledger has it */
    struct pace pace;
    int64_t granted_ms;
    const char *streaming_host; /* NULL unless the reply is a stream of events */
    bool is_granted;
};

/* For a route whose body has passed. NULL, with a refusal in the route, if its cost couldn't be told. */
struct bill *bill_open(struct route *route, size_t request_size, struct event *wake);
/* Returns true once the ledger has answered: the request may go, unless the route then has a refusal. */
bool bill_is_decided(struct bill *bill, struct route *route);
/* `host` must last as long as the bill. */
void bill_read_head(struct bill *bill, const char *host, const struct head *response);
/* Reads more of the reply's body, and leaves it where it is. Returns whether the charge has changed. */
bool bill_read_reply(struct bill *bill, struct evbuffer *body);
/* The charge is final after this. It may be called again. */
void bill_close(struct bill *bill);
/* Takes NULL too. */
void bill_free(struct bill *bill);
