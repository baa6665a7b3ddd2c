/* A connection to a server, in either version of HTTP. It carries one request at a time. */
#pragma once

#include "confined/gateway/core/hosts.h"
#include "confined/gateway/core/rulebook.h"
#include "confined/gateway/http/body_copy.h"
#include "confined/gateway/http/peer.h"
#include "confined/gateway/http/server_http2.h"

struct server {
    struct peer peer;
    struct host *host;
    bool wants_http2;
    struct parser parser;
    struct server_http2 *http2; /* NULL unless that is spoken */
    bool is_chunked;
    struct body_copy *copy; /* its present request's; gets all that is uploaded */

    /* See kept_servers.h. */
    LIST_ENTRY(server) link;
    struct lease lease;
    struct event *idle;
    int64_t kept_at_ms; /* 0 if it never was */
};

/* Takes over the socket. Gives NULL if TLS can't be set up. Without TLS, HTTP/2 is spoken if it is wanted. */
struct server *server_open(int socket, const struct endpoint *target, bool is_secure, bool wants_http2,
                           struct error *error);
/* Takes NULL too. */
void server_close(struct server *server);

/* Whether the handshake is over, so that it can be asked. */
bool server_is_ready(const struct server *server);
/* `head` is that request's text in HTTP/1. */
void server_ask(struct server *server, const struct bytes *head, const struct head *request);
bool server_has_room(const struct server *server);
/* Moves all of `data`. */
void server_upload(struct server *server, struct evbuffer *data, bool is_last);
/* As peer_flush(). */
bool server_flush(struct server *server);
bool server_has_sent_all(const struct server *server);

/* As parser_next(). */
enum parsed server_next(struct server *server, struct evbuffer *body);
/* After PARSED_HEAD, for the caller to take. */
struct head *server_head(struct server *server);
/* After PARSED_END. Those of HTTP/1 are dropped. */
struct head server_take_trailers(struct server *server);
bool server_has_begun_answer(const struct server *server);
