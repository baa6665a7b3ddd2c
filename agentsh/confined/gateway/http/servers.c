#include "confined/gateway/http/servers.h"

#include "confined/gateway/tls/contexts.h"

struct server *server_open(int socket, const struct endpoint *target, bool is_secure, bool wants_http2,
                           struct error *error)
{
    SSL *tls = is_secure ? tls_towards_server(target, wants_http2, error) : NULL;
    if (is_secure && !tls) {
        close(socket);
        return NULL;
    }

    struct server *server = must(calloc(1, sizeof(*server)));
    peer_open(&server->peer, socket, tls, NULL, NULL);
    server->peer.tally = tally_of(target);
    server->peer.may_have_more = is_secure; /* the first read begins the handshake */
    server->host = host_hold(target);
    server->wants_http2 = wants_http2;
    parser_open(&server->parser, HTTP_RESPONSE);
    return server;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    peer_close(&server->peer);
    parser_close(&server->parser);
    server_http2_free(server->http2);
    host_release(server->host);
    if (server->idle)
        event_free(server->idle);
    free(server);
}

bool server_is_ready(const struct server *server)
{
    return !server->peer.tls || server->kept_at_ms || SSL_is_init_finished(server->peer.tls);
}

void server_ask(struct server *server, const struct bytes *head, const struct head *request)
{
    const SSL *tls = server->peer.tls;

    if (server->wants_http2 && !server->http2 && (!tls || tls_chose_http2(tls)))
        server->http2 = server_http2_new();
    if (server->http2) {
        server_http2_ask(server->http2, head, tls, request->has_body);
        return;
    }
    server->parser.answers_head = equal(request->method, "HEAD");
    server->is_chunked = request->length == LENGTH_UNKNOWN;
    evbuffer_add(server->peer.out, head->data, head->size);
}

bool server_has_room(const struct server *server)
{
    return !buffer_is_full(server->http2 ? server->http2->upload : server->peer.out);
}

void server_upload(struct server *server, struct evbuffer *data, bool is_last)
{
    body_copy_add(server->copy, data);
    if (server->http2)
        server_http2_upload(server->http2, data, is_last);
    else
        body_write(data, server->is_chunked, is_last, server->peer.out);
}

bool server_flush(struct server *server)
{
    if (server->http2)
        server_http2_write(server->http2, server->peer.out);
    return peer_flush(&server->peer);
}

bool server_has_sent_all(const struct server *server)
{
    return !server->peer.is_deaf && !evbuffer_get_length(server->peer.out) &&
           (!server->http2 || !evbuffer_get_length(server->http2->upload));
}

enum parsed server_next(struct server *server, struct evbuffer *body)
{
    if (!server->http2)
        return parser_next(&server->parser, server->peer.in, body);

    const enum parsed parsed = server_http2_next(server->http2, server->peer.in, body);
    server_http2_write(server->http2, server->peer.out);
    return parsed;
}

struct head *server_head(struct server *server)
{
    return server->http2 ? &server->http2->head : &server->parser.head;
}

struct head server_take_trailers(struct server *server)
{
    return server->http2 ? head_take(&server->http2->trailers) : HEAD_EMPTY;
}

bool server_has_begun_answer(const struct server *server)
{
    return server->http2 ? server->http2->call.has_begun : parser_is_busy(&server->parser);
}
