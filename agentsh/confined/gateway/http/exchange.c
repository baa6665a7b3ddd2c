#include "confined/gateway/http/exchange.h"

#include "confined/gateway/core/alterations.h"
#include "confined/gateway/http/exchange_answering.h"
#include "confined/gateway/http/exchange_asking.h"
#include "confined/gateway/http/exchange_outcome.h"

#define UNHEARD_SECONDS 600

// NOLINTBEGIN(misc-no-recursion): an inquiry is a query, and so makes none of its own
static void start_inquiry(struct exchange *exchange)
{
    struct evbuffer *body = must(evbuffer_new());
    const struct head head = subjects_ask(&exchange->route.write.subjects, &exchange->request, body);

    exchange->inquiry = exchange_start(&exchange->route.lease.target, head, exchange->wake);
    evbuffer_add_buffer(exchange->inquiry->upload, body);
    exchange->inquiry->upload_is_over = true;
    evbuffer_free(body);
}

/* An id says nothing of its repository, so the server is asked first. Returns true once that is judged. */
static bool subjects_are_decided(struct exchange *exchange)
{
    struct route *route = &exchange->route;

    if (route->refusal.status || !route->write.subjects.ids.count)
        return true;
    if (!exchange->inquiry)
        start_inquiry(exchange);
    struct exchange *inquiry = exchange->inquiry;
    while (exchange_advance(inquiry))
        continue;
    if (inquiry->state < EXCHANGE_COMPLETE && !buffer_is_full(inquiry->download))
        return false;

    struct verdict verdict = {&rulebook.access, route_service(route)};
    if (!subjects_judge(&route->write.subjects, inquiry->response.status, inquiry->download, &verdict))
        route_refuse(route, &verdict);
    exchange_free(TAKE_POINTER(exchange->inquiry));
    return true;
}

bool exchange_advance(struct exchange *exchange)
{
    const enum exchange_state state = exchange->state;
    const size_t upload = evbuffer_get_length(exchange->upload),
                 download = evbuffer_get_length(exchange->download);
    bool sent = false;

    if (exchange->turn.has_come && !exchange->has_begun)
        begin_request(exchange);
    if (exchange->is_held && request_is_decided(exchange) && subjects_are_decided(exchange))
        release_request(exchange);
    if (exchange->keying.wait == KEYING_BEFORE_SENDING && !exchange->keying.renewal.wake)
        send_with_key(exchange);
    if (exchange->server && !exchange->head_is_sent)
        offer_http2_if_needed(exchange);
    if (exchange->server) {
        pass_upload(exchange);
        sent = flush_to_server(exchange);
    }
    while (exchange->server && pass_download(exchange))
        continue;
    if (exchange->server)
        sent |= flush_to_server(exchange);
    if (exchange->state == EXCHANGE_COMPLETE || exchange->state == EXCHANGE_BROKEN)
        buffer_discard(exchange->upload);
    return sent || state != exchange->state || upload != evbuffer_get_length(exchange->upload) ||
           download != evbuffer_get_length(exchange->download);
}

bool exchange_splice(struct exchange *exchange, struct peer *client)
{
    struct server *server = exchange->server;

    if (!server || exchange->state != EXCHANGE_ANSWERING || client->tls || server->peer.tls ||
        server->http2 || exchange->route.mask.held || exchange->route.net.mesh || exchange->bill ||
        exchange->route.issuing)
        return false;
    /* The last of it goes through the parser, which then ends the message. */
    const uint64_t left = parser_body_left(&server->parser);
    const bool is_next = !evbuffer_get_length(server->peer.in) && !evbuffer_get_length(exchange->download);
    const bool is_waiting = evbuffer_get_length(client->out);

    server->peer.reading = left <= BUFFER_MAX       ? READING_ON
                           : is_waiting || !is_next ? READING_PAUSED
                                                    : READING_BYPASSED;
    const bool is_bypassed = server->peer.reading == READING_BYPASSED;
    if (is_bypassed) {
        parser_skip_body(&server->parser, peer_splice(&server->peer, client, left - 1));
        peer_flush(client);
    }
    peer_flush(&server->peer);
    return is_bypassed && (evbuffer_get_length(server->peer.in) || server->peer.has_ended);
}

static void on_cut(void *owner)
{
    struct exchange *exchange = owner;

    report_once(exchange, "revoked");
    settle_exchange(exchange, EXCHANGE_BROKEN);
    on_server_change(exchange);
}

static struct exchange *exchange_new(struct head request)
{
    struct exchange *exchange = must(malloc(sizeof(*exchange)));

    *exchange = (struct exchange){.request = request,
                                  .response = HEAD_EMPTY,
                                  .trailers = HEAD_EMPTY,
                                  .upload = must(evbuffer_new()),
                                  .download = must(evbuffer_new()),
                                  .unmasked = must(evbuffer_new())};
    return exchange;
}

static void follow_route(struct exchange *exchange)
{
    struct route *route = &exchange->route;

    if (route->wanted.port && !route->refusal.status)
        report_unallowed(&exchange->waiter, &route->wanted, REACH_NO_RULE, &route->refusal);
    if (!route->refusal.status && !turn_await(&exchange->turn, &route->lease.target, exchange->wake)) {
        route->reason = "too many requests";
        route->is_allowed = false;
        refusal_set(&route->refusal, 503, "too many requests are waiting for %s:%u", route->lease.target.host,
                    route->lease.target.port);
        if (!route->service)
            report_connection(&route->lease.target, false, route->reason, "");
    }
    if (route->refusal.status) {
        answer_for_server(exchange, &route->refusal, route->reason);
        return;
    }

    lease_begin(&route->lease, on_cut, exchange);
}

static void on_question_over(void *owner)
{
    struct exchange *exchange = owner;
    struct route *route = &exchange->route;

    route_find_again(route->service, &exchange->request, route);
    follow_route(exchange);
    on_server_change(exchange);
}

struct exchange *exchange_start(const struct endpoint *site, struct head request, struct event *wake)
{
    struct exchange *exchange = exchange_new(request);
    struct route *route = &exchange->route;

    exchange->wake = wake;
    exchange->expects_continue = request.has_body && !request.is_http_1_0 && head_find(&request, "Expect");
    route_find(site, &exchange->request, route);
    if (!route->wanted.port || !question_await(&exchange->waiter, &route->wanted, on_question_over, exchange))
        follow_route(exchange);
    return exchange;
}

struct exchange *exchange_refuse(const struct endpoint *site, unsigned status, const char *fault)
{
    struct exchange *exchange = exchange_new(HEAD_EMPTY);
    struct refusal refusal;

    report_connection(site ?: &(struct endpoint){0}, false, "bad request", "");
    refusal_set(&refusal, status, "the request can't be read: %s", fault);
    answer_for_server(exchange, &refusal, NULL);
    return exchange;
}

static void destroy(struct exchange *exchange)
{
    question_leave(&exchange->waiter);
    report_once(exchange, "abandoned");
    settle_exchange(exchange, EXCHANGE_BROKEN);
    if (exchange->route.mask.has_blotted)
        report_alteration(&exchange->route.lease.target, "blotted a key out of an answer");
    if (exchange->route.net.has_blotted)
        report_alteration(&exchange->route.lease.target, "blotted a token out of an answer");
    exchange_free(exchange->inquiry);
    bill_free(exchange->bill);
    route_free(&exchange->route);
    head_free(&exchange->request);
    head_free(&exchange->response);
    head_free(&exchange->trailers);
    evbuffer_free(exchange->upload);
    evbuffer_free(exchange->download);
    evbuffer_free(exchange->unmasked);
    free(exchange);
}

static void on_unheard_reply(int fd, short what, void *data)
{
    struct exchange *exchange = data;
    (void)fd;

    do
        buffer_discard(exchange->download);
    while (exchange_advance(exchange));

    if (exchange->server && (what & EV_READ)) {
        event_await(exchange->wake, UNHEARD_SECONDS);
        return;
    }
    event_free(exchange->wake);
    destroy(exchange);
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    if (!exchange->server || !exchange->bill || !exchange->bill->meter->was_sent || exchange->keying.wait) {
        destroy(exchange);
        return;
    }
    if (exchange->bill->charge.is_unmeasured)
        exchange->route.reason = "abandoned";
    exchange->wake = event_for(-1, 0, on_unheard_reply, exchange);
    event_active(exchange->wake, EV_READ, 0);
}
// NOLINTEND(misc-no-recursion)
