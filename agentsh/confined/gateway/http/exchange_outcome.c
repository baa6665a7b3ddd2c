#include "confined/gateway/http/exchange_outcome.h"

#include "confined/gateway/core/alterations.h"
#include "confined/gateway/core/hidden_refusals.h"
#include "confined/gateway/http/inspection.h"
#include "confined/gateway/http/lfs.h"
#include "confined/gateway/outward/dial.h"

struct request_report report_of(const struct exchange *exchange, const char *reason)
{
    const struct route *route = &exchange->route;
    const struct bill *bill = exchange->bill;

    return (struct request_report){route->service,
                                   exchange->request.method,
                                   route->path,
                                   reason,
                                   exchange->response.status,
                                   route->is_allowed,
                                   route->needs,
                                   bill && bill->is_granted ? &bill->charge : NULL};
}

void report_once(struct exchange *exchange, const char *reason)
{
    if (!exchange->route.service || exchange->is_reported)
        return;
    if (exchange->bill)
        bill_close(exchange->bill);
    const struct request_report report = report_of(exchange, reason);
    report_request(&exchange->route.lease.target, &report);
    report_settled(exchange->ticket);
    exchange->is_reported = true;
}

void note_bill(const struct exchange *exchange)
{
    const bool is_answered = exchange->response.status && !exchange->bill->charge.is_unmeasured;
    const struct request_report report =
        report_of(exchange, is_answered ? exchange->route.reason : "abandoned");

    report_amend(exchange->ticket, &exchange->route.lease.target, &report, &exchange->bill->pace);
}

void settle_exchange(struct exchange *exchange, enum exchange_state state)
{
    exchange->state = state;
    dial_cancel(TAKE_POINTER(exchange->dial));
    server_close(TAKE_POINTER(exchange->server));
    held_body_free(TAKE_POINTER(exchange->body));
    exchange->is_held = false;
    keying_end(&exchange->keying);
    lease_end(&exchange->route.lease);
    turn_end(&exchange->turn);
}

void answer_for_server(struct exchange *exchange, const struct refusal *refusal, const char *reason)
{
    struct head *response = &exchange->response;
    struct refusal said = *refusal;

    head_free(response);
    const char *type = "text/plain";
    if (exchange->route.api) {
        type = "application/json";
        said.status = inspection_write_error(&exchange->route, refusal, exchange->download);
    } else if (exchange->route.write.kind) {
        type = write_refusal(&exchange->route.write, refusal, &said.status, exchange->download);
    } else if (exchange->route.is_lfs) {
        type = LFS_TYPE;
        lfs_write_error(refusal, exchange->download);
    } else {
        evbuffer_add_printf(exchange->download, "agentsh: %s\n", refusal->why.text);
    }
    response->status = said.status;
    response->phrase = refusal_phrase(&said);
    response->length = (int64_t)evbuffer_get_length(exchange->download);
    response->has_body = !exchange->request.method || !equal(exchange->request.method, "HEAD");
    if (!response->has_body)
        buffer_discard(exchange->download);
    head_add(response, "Content-Type", type);
    exchange->expects_continue = false;
    report_once(exchange, reason);
    if (said.status != 200 &&
        client_hides_answer(head_find(&exchange->request, "User-Agent"), exchange->request.method))
        tell_of_refused_request(&exchange->route.lease.target, refusal);
    if (exchange->route.is_grpc) {
        head_free(response);
        buffer_discard(exchange->download);
        grpc_write_refusal(refusal, response);
    }
    settle_exchange(exchange, EXCHANGE_COMPLETE);
}

void break_off(struct exchange *exchange, const char *why)
{
    const struct endpoint *target = &exchange->route.lease.target;
    struct refusal refusal;

    /* That a server hung up is its own doing, and would be the same without us. */
    if (!exchange->server || !exchange->head_is_sent || !exchange->server->peer.has_ended)
        report_alteration(target, "gave up on the server: %s", why);
    refusal_set(&refusal, 502, "no answer from %s:%u: %s", target->host, target->port, why);
    if (exchange->state == EXCHANGE_ASKING) {
        answer_for_server(exchange, &refusal, why);
    } else {
        report_once(exchange, why);
        settle_exchange(exchange, EXCHANGE_BROKEN);
    }
}
