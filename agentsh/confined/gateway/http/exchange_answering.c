#include "confined/gateway/http/exchange_answering.h"

#include "confined/gateway/core/alterations.h"
#include "confined/gateway/http/exchange_asking.h"
#include "confined/gateway/http/exchange_outcome.h"
#include "confined/gateway/http/kept_servers.h"

#define ISSUING_ANSWER_MAX (1 << 20)

static void mask_fields(struct mask *mask, struct head *head)
{
    FOR_EACH_IN (field, head->fields, head->field_count)
        mask_apply(mask, field->value, strlen(field->value));
}

static void take_response(struct exchange *exchange)
{
    struct head *head = server_head(exchange->server);
    struct mask *mask = &exchange->route.mask;

    if (head->status == 101 ? !head->upgrades || !exchange->request.upgrades : head->status < 100) {
        break_off(exchange, "it switched protocols unasked");
        return;
    }
    if (head->status < 200 && !head->upgrades)
        return;
    if (keying_note_refusal(&exchange->keying, head)) {
        exchange->keying.wait = KEYING_AFTER_REFUSAL;
        if (exchange->bill)
            exchange->bill->meter->status = head->status;
        return;
    }
    body_copy_drop(&exchange->keying.copy);

    head->phrase = head->phrase ?: text_copy("");
    mask_apply(mask, head->phrase, strlen(head->phrase));
    mask_fields(mask, head);
    token_net_see_head(&exchange->route.net, head);
    if (head->status == 401 && exchange->route.service)
        note_challenge(&exchange->route.lease.target, head);
    if (head->status != 200 || !head->has_body)
        exchange->route.issuing = ISSUES_NOTHING;
    if (exchange->route.issuing)
        head->length = LENGTH_UNKNOWN;
    exchange->response = head_take(head);
    exchange->state = EXCHANGE_ANSWERING;
    if (exchange->bill) {
        bill_read_head(exchange->bill, exchange->route.lease.target.host, &exchange->response);
        note_bill(exchange);
    } else {
        report_once(exchange, exchange->route.reason);
    }
}

/* Returns false while it needs more of the answer, and if it has broken the exchange off. */
static bool swap_tokens(struct exchange *exchange, bool is_last)
{
    struct route *route = &exchange->route;
    const bool is_oversized = evbuffer_get_length(exchange->unmasked) > ISSUING_ANSWER_MAX;

    if (!is_last && !is_oversized)
        return false;

    const struct place issuer = {&route->lease.target, route->path, route_service(route)};
    enum swap swap = SWAP_UNREAD;
    if (!is_oversized)
        swap = swap_issued_tokens(route->issuing, &issuer, &rulebook.access, exchange->unmasked);

    /* What only looked like an issuer may be any page, and is left to the net. */
    const bool is_issuer = route->issuing == ISSUES_LFS_LINKS || is_realm(&issuer);
    if (swap == SWAP_UNREAD && is_issuer && service_has_key(issuer.service)) {
        report_alteration(
            issuer.at, "withheld an answer: it may hold a token, and isn't a JSON object of at most 1 MiB");
        settle_exchange(exchange, EXCHANGE_BROKEN);
        return false;
    }
    if (swap == SWAP_DONE)
        route->net.mesh = MESH_NONE;
    route->issuing = ISSUES_NOTHING;
    return true;
}

/* The ledger hears of the cost before the client, which may end the sandbox as soon as it has the last event.
 */
static void pass_reply(struct exchange *exchange, bool is_last)
{
    if (exchange->route.issuing && !swap_tokens(exchange, is_last))
        return;
    token_net_pass(&exchange->route.net, exchange->unmasked, is_last);
    if (exchange->bill && bill_read_reply(exchange->bill, exchange->unmasked))
        note_bill(exchange);
    /* No key spans two messages, and the next may not come until the client has answered this one. */
    const bool is_whole = exchange->route.is_grpc && grpc_follow(&exchange->framing, exchange->unmasked);
    mask_pass(&exchange->route.mask, exchange->unmasked, is_last || is_whole, exchange->download);
}

/* A server that turned a body down may not have read it, and would take it for the start of the next request.
 */
static bool leaves_server_clean(const struct exchange *exchange)
{
    if (!exchange->request.keeps_alive || !exchange->response.keeps_alive || exchange->request.upgrades)
        return false;
    return exchange->route.edition == rulebook.edition && server_has_sent_all(exchange->server) &&
           (!exchange->request.has_body || (exchange->upload_is_sent && exchange->response.status < 300));
}

static void complete(struct exchange *exchange)
{
    pass_reply(exchange, true);
    if (exchange->state == EXCHANGE_BROKEN)
        return;
    exchange->trailers = server_take_trailers(exchange->server);
    mask_fields(&exchange->route.mask, &exchange->trailers);
    if (exchange->bill)
        exchange->bill->meter->has_ended = true;
    report_once(exchange, exchange->route.reason);
    if (leaves_server_clean(exchange))
        server_keep(TAKE_POINTER(exchange->server), &exchange->route.lease);
    settle_exchange(exchange, EXCHANGE_COMPLETE);
}

static void on_server_end(struct exchange *exchange)
{
    const struct server *server = exchange->server;

    /* It closed an idle connection just as we took that up. */
    const bool was_closing = server->kept_at_ms && !server_has_begun_answer(server);

    if (exchange->state == EXCHANGE_ANSWERING && !server->peer.failure &&
        (exchange_is_upgraded(exchange) || parser_ends_at_close(&server->parser))) {
        complete(exchange);
    } else if (was_closing && request_is_repeatable(&exchange->request)) {
        server_close(TAKE_POINTER(exchange->server));
        dial_server(exchange);
    } else {
        break_off(exchange, server->peer.failure ?: "it hung up");
    }
}

/* The agent chooses how many, and their tokens must not pass unread. */
static bool has_too_many_links(const struct exchange *exchange)
{
    return exchange->route.issuing == ISSUES_LFS_LINKS &&
           evbuffer_get_length(exchange->unmasked) > ISSUING_ANSWER_MAX;
}

/* A server that refuses a key has done nothing of what was asked, so even a POST can go again. */
static bool try_another_key(struct exchange *exchange)
{
    if (exchange->keying.renewal.wake)
        return false;
    if (send_with_key(exchange) == KEYED_NO_OTHER)
        take_response(exchange);
    else if (exchange->state == EXCHANGE_ASKING && !exchange->keying.wait)
        on_server_change(exchange);
    return !exchange->keying.wait;
}

bool pass_download(struct exchange *exchange)
{
    struct server *server = exchange->server;
    enum parsed parsed = PARSED_NOTHING;

    if (exchange->keying.wait == KEYING_AFTER_REFUSAL)
        return try_another_key(exchange);
    if (buffer_is_full(exchange->download))
        return false;
    if (exchange_is_upgraded(exchange))
        evbuffer_add_buffer(exchange->download, server->peer.in);
    else if (exchange->head_is_sent)
        parsed = server_next(server, exchange->unmasked);
    if (has_too_many_links(exchange)) {
        break_off(exchange, "its list of LFS objects is over 1 MiB; lower lfs.transfer.batchSize");
        return true;
    }

    switch (parsed) {
    case PARSED_NOTHING:
        if (evbuffer_get_length(exchange->unmasked))
            pass_reply(exchange, false);
        if (exchange->server && server->peer.has_ended)
            on_server_end(exchange);
        return false;
    case PARSED_HEAD:
        take_response(exchange);
        break;
    case PARSED_END:
        if (exchange->state == EXCHANGE_ANSWERING)
            complete(exchange);
        break;
    case PARSED_OVERSIZED:
        break_off(exchange, "its headers are too large");
        break;
    case PARSED_MALFORMED:
        break_off(exchange, server->http2 ? "it broke off the stream" : "what it sent is not HTTP/1");
        break;
    }
    return true;
}
