/* A request's body, kept until it has been judged and sent. Together they take a bounded amount of memory. */
#pragma once

#include "confined/gateway/bodies/outline.h"
#include "confined/gateway/core/hosts.h"
#include "confined/gateway/core/runtime.h"

#include <event2/buffer.h>

/*
 * Once the bodies in hand come to the first, a host has only the second, and past that only its oldest may
 * grow. So one of each host's can always finish, whatever another host's do.
 */
#define HELD_BODIES_MAX (32 << 20)
#define HELD_FOR_ANY_HOST (4 << 20)

struct held_body {
    TAILQ_ENTRY(held_body) link, host_link;
    struct host *host;
    struct evbuffer *bytes;
    struct outline outline;
    size_t counted; /* its share of the memory */
    bool is_waiting;
    bool is_unread; /* it is only held, and gets no outline */
    struct event *wake;
};

/* `wake` is made active when there is room again. */
struct held_body *held_body_new(const struct endpoint *target, struct event *wake);
/* Takes NULL too. */
void held_body_free(struct held_body *body);

/* Moves all of `upload`, or nothing if there is no room. */
void held_body_take(struct held_body *body, struct evbuffer *upload);
/* As outline_parse(), which it can do once. */
json_t *held_body_parse(struct held_body *body, struct error *error);
/* Moves up to `size` bytes. Returns whether those were the last. */
bool held_body_give(struct held_body *body, size_t size, struct evbuffer *out);
