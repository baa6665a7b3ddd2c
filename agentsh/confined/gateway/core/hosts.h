/* What the gateway keeps for each host and port that is in use, or lately was. */
#pragma once

#include "lib/policy/network.h"

#include <sys/queue.h>

struct host {
    TAILQ_ENTRY(host) link;
    struct endpoint at;
    size_t holders;

    size_t seats;                /* see seats.h */
    size_t turns, waiting_count; /* see turns.h */
    TAILQ_HEAD(, turn) waiting;
    TAILQ_ENTRY(host) queue_link;

    TAILQ_HEAD(, held_body) bodies; /* see held_body.h */
    size_t bodies_size;

    LIST_HEAD(, server) kept; /* see kept_servers.h */
    size_t kept_count;
    /* Of its idle connections: the longest that one has lasted, and the soonest that it has closed one. */
    int64_t longest_idle_ms, soonest_close_ms, close_forgotten_at_ms;
    bool needs_http2; /* it has turned down HTTP/1.1 */
};

/* It lasts at least until it is released. */
struct host *host_hold(const struct endpoint *at);
/* Takes NULL too. */
void host_release(struct host *host);

/*
 * Whether a host that has so many of something may have one more. Alone it gets three quarters, and each
 * further host three quarters of the rest, so there is room for a new one beside several that are stuck.
 */
static inline bool is_within_share(size_t held, size_t left)
{
    return held < 3 * left;
}
