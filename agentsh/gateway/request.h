/* What a client asks of the proxy. These are pure functions over any bytes. */
#pragma once

#include "policy/network.h"

#include <sys/types.h>

#define HEAD_MAX 32768

/* Where a request's body ends. What follows would be another request, which nobody has checked. */
struct body {
    enum body_state {
        BODY_ENDLESS, /* a tunnel */
        BODY_COUNTED,
        BODY_CHUNK_START,
        BODY_CHUNK_SIZE,
        BODY_CHUNK_EXTENSION,
        BODY_CHUNK_SIZE_LF,
        BODY_CHUNK_DATA,
        BODY_CHUNK_CR,
        BODY_CHUNK_LF,
        BODY_TRAILER_START,
        BODY_TRAILER,
        BODY_TRAILER_LF,
        BODY_LAST_LF,
        BODY_OVER, /* complete, or malformed */
    } state;
    uint64_t remaining;
    bool overrun; /* the client has sent more */
};

/* Advances over the next bytes of the stream, and returns how many of them belong to the body. */
size_t body_scan(struct body *body, const char *data, size_t size);

struct http_request {
    struct endpoint target;
    struct body body;
    /* What to send on, for the caller to free. NULL for CONNECT. */
    char *head;
    bool for_upstream; /* the head is for a proxy, not for the server */
};

/*
 * Each parser returns the size of the message at the start of `data`, 0 if that is incomplete, or a negative
 * errno. It writes `out` only on success.
 */

/* Up to and with the first empty line. -EMSGSIZE beyond HEAD_MAX. */
ssize_t http_head_size(const char *data, size_t size);
/* The error's text never holds the client's bytes. */
ssize_t http_parse_request(const char *data, size_t size, bool has_upstream, struct http_request *out,
                           struct error *error);
ssize_t http_parse_status(const char *data, size_t size, unsigned *out);

#define SOCKS_VERSION 5
/* -EACCES if the client insists on authenticating. */
ssize_t socks_parse_greeting(const char *data, size_t size);
/* -ENOTSUP for anything but CONNECT. */
ssize_t socks_parse_request(const char *data, size_t size, struct endpoint *out);
