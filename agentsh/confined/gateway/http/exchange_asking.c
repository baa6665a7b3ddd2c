#include "confined/gateway/http/exchange_asking.h"

#include "confined/gateway/http/exchange_outcome.h"
#include "confined/gateway/http/inspection.h"
#include "confined/gateway/http/kept_servers.h"
#include "confined/gateway/outward/dial.h"

void on_server_change(void *owner)
{
    struct exchange *exchange = owner;
    event_active(exchange->wake, EV_READ, 0);
}

bool request_is_repeatable(const struct head *request)
{
    return !request->has_body && (equal(request->method, "GET") || equal(request->method, "HEAD"));
}

/* HTTP/1.1 costs less, and so is spoken wherever it will do. A model's API always gets it. */
static bool wants_http2(const struct exchange *exchange)
{
    const struct route *route = &exchange->route;
    return route->is_grpc || (exchange->turn.host->needs_http2 && !route->api && !exchange->request.upgrades);
}

static void take_server(struct exchange *exchange, struct server *server)
{
    exchange->server = server;
    server->peer.on_change = on_server_change;
    server->peer.owner = exchange;
    server->copy = &exchange->keying.copy;
    exchange->head_is_sent = false;
}

static void on_dialled(void *owner, int socket, const struct refusal *refusal)
{
    struct exchange *exchange = owner;
    const struct route *route = &exchange->route;
    struct error error;

    exchange->dial = NULL;
    struct server *server = socket < 0 ? NULL
                                       : server_open(socket, &route->lease.target, route->is_secure,
                                                     wants_http2(exchange), &error);
    if (server)
        take_server(exchange, server);
    else if (socket < 0)
        answer_for_server(exchange, refusal, refusal->why.text);
    else
        break_off(exchange, error.text);
    on_server_change(exchange);
}

void dial_server(struct exchange *exchange)
{
    exchange->dial =
        dial_start(&exchange->route.lease, exchange->route.stops_at_upstream, on_dialled, exchange);
}

static void find_server(struct exchange *exchange)
{
    struct route *route = &exchange->route;
    struct server *kept = NULL;

    if (!exchange->request.upgrades)
        kept = server_reuse(&route->lease, wants_http2(exchange), request_is_repeatable(&exchange->request));
    if (kept && !route->service)
        report_connection(&route->lease.target, true, "rule", "");
    if (kept)
        take_server(exchange, kept);
    else
        dial_server(exchange);
}

enum keyed send_with_key(struct exchange *exchange)
{
    struct route *route = &exchange->route;

    const enum keyed keyed = keying_find(&exchange->keying, route, &exchange->request, exchange->wake);
    if (keyed != KEYED_WAITING)
        exchange->keying.wait = KEYING_IDLE;
    if (keyed == KEYED_FAILED)
        answer_for_server(exchange, &route->refusal, route->reason);
    if (keyed != KEYED_READY)
        return keyed;

    /* If it has been sent before, the server refused it, and charges nothing for that. */
    server_close(TAKE_POINTER(exchange->server));
    if (exchange->bill) {
        exchange->bill->meter->was_sent = false;
        exchange->bill->meter->status = 0;
    }
    find_server(exchange);
    return keyed;
}

static void send_on(struct exchange *exchange)
{
    if (exchange->route.signing.needs_body && exchange->body)
        signing_take_body(&exchange->route.signing, &exchange->request, exchange->body->bytes);
    if (exchange->route.is_keyed_last) {
        exchange->keying.wait = KEYING_BEFORE_SENDING;
        send_with_key(exchange);
    } else {
        find_server(exchange);
    }
}

bool request_is_decided(struct exchange *exchange)
{
    struct route *route = &exchange->route;
    const bool is_whole = exchange->upload_is_over || !exchange->request.has_body;

    if (exchange->body->is_unread)
        return inspection_only_hold(exchange->body, exchange->upload, is_whole, route);
    if (!exchange->bill) {
        if (!inspection_advance(exchange->body, exchange->upload, is_whole, route))
            return false;
        if (!route->refusal.status && route->call && route->call->billing != BILLED_NOT)
            exchange->bill = bill_open(route, evbuffer_get_length(exchange->body->bytes), exchange->wake);
    }
    return !exchange->bill || bill_is_decided(exchange->bill, route);
}

void release_request(struct exchange *exchange)
{
    exchange->is_held = false;
    if (exchange->route.refusal.status) {
        answer_for_server(exchange, &exchange->route.refusal, exchange->route.reason);
        return;
    }
    if (exchange->bill)
        note_bill(exchange);
    send_on(exchange);
}

static void pass_held_body(struct exchange *exchange)
{
    struct evbuffer *piece = must(evbuffer_new());
    const bool is_given = held_body_give(exchange->body, BUFFER_MAX, piece);

    /* Of a push, only the start is held. */
    exchange->upload_is_sent = is_given && !evbuffer_get_length(exchange->upload) &&
                               (exchange->upload_is_over || !exchange->request.has_body);
    server_upload(exchange->server, piece, exchange->upload_is_sent);
    evbuffer_free(piece);
    if (is_given)
        held_body_free(TAKE_POINTER(exchange->body));
}

static void upload_again(struct exchange *exchange)
{
    struct evbuffer *sent_before = must(evbuffer_new());

    body_copy_give(&exchange->keying.copy, sent_before);
    server_upload(exchange->server, sent_before, exchange->upload_is_sent);
    evbuffer_free(sent_before);
}

bool exchange_is_upgraded(const struct exchange *exchange)
{
    return exchange->state == EXCHANGE_ANSWERING && exchange->response.upgrades;
}

void pass_upload(struct exchange *exchange)
{
    struct peer *server = &exchange->server->peer;
    const struct head *request = &exchange->request;

    if (!exchange->head_is_sent && server_is_ready(exchange->server)) {
        server_ask(exchange->server, &exchange->route.head, request);
        exchange->head_is_sent = true;
        if (exchange->keying.was_refused && request->has_body)
            upload_again(exchange);
    }
    if (!exchange->head_is_sent || !server_has_room(exchange->server))
        return;
    if (exchange_is_upgraded(exchange)) {
        evbuffer_add_buffer(server->out, exchange->upload);
        peer_flush(server);
        if (exchange->upload_is_over && !server->is_deaf && !evbuffer_get_length(server->out))
            peer_finish(server);
    } else if (exchange->body) {
        pass_held_body(exchange);
    } else if (request->has_body && !exchange->upload_is_sent) {
        server_upload(exchange->server, exchange->upload, exchange->upload_is_over);
        exchange->upload_is_sent = exchange->upload_is_over;
    }
}

bool flush_to_server(struct exchange *exchange)
{
    const bool sent = server_flush(exchange->server);

    if (exchange->bill && exchange->upload_is_sent && server_has_sent_all(exchange->server))
        exchange->bill->meter->was_sent = true;
    return sent;
}

void offer_http2_if_needed(struct exchange *exchange)
{
    const struct server *server = exchange->server;

    if (server->wants_http2 || !server->peer.refused_protocol)
        return;
    server->host->needs_http2 = true;
    if (wants_http2(exchange)) {
        server_close(TAKE_POINTER(exchange->server));
        dial_server(exchange);
    }
}

void begin_request(struct exchange *exchange)
{
    struct route *route = &exchange->route;

    exchange->has_begun = true;
    if (route->service) {
        const struct request_report report = report_of(exchange, "abandoned");
        exchange->ticket = report_pending(&route->lease.target, &report);
    }
    if (route->service && !exchange->ticket) {
        route->is_allowed = false;
        refusal_set(&route->refusal, 503, "the request can't be noted for the audit log");
        answer_for_server(exchange, &route->refusal, "not noted");
    } else if (route->call || route->is_lfs || route->write.needs_body) {
        exchange->is_held = true;
        exchange->body = held_body_new(&route->lease.target, exchange->wake);
    } else if (route->signing.needs_body) {
        exchange->is_held = true;
        exchange->body = held_body_new(&route->lease.target, exchange->wake);
        exchange->body->is_unread = true;
    } else {
        send_on(exchange);
    }
}
