#include "confined/gateway/http/bill.h"

#include "lib/base/deadline.h"
#include "lib/policy/budgets.h"

static void refuse(struct route *route, const char *reason, const char *needs)
{
    route->reason = reason;
    route->is_allowed = false;
    snprintf(route->needs, sizeof(route->needs), "%s", needs);
}

struct bill *bill_open(struct route *route, size_t request_size, struct event *wake)
{
    const struct service *service = route_service(route);
    struct budget budgets[MEASURE_COUNT];

    budgets_of(&rulebook.policy, budgets);
    if (budgets[MEASURE_SPEND].seconds && !service->price.count) {
        refusal_set(
            &route->refusal, 403,
            "[limits] spend can't hold without prices; add to [service %s]: price = MODEL input=DOLLARS "
            "output=DOLLARS",
            service->name);
        refuse(route, "no price", "");
        return NULL;
    }

    struct bill *bill = must(calloc(1, sizeof(*bill)));
    bill->meter = meter_new(route->api, route->call, &route->order, request_size, service);
    bill->charge = meter_ceiling(bill->meter);
    bill->hold = hold_ask(&bill->charge, route->order.costs & COSTS_OPEN_ENDED, wake);
    return bill;
}

static void refuse_as_exhausted(const struct hold *hold, struct route *route)
{
    const enum measure measure = hold->answer.measure == MEASURE_SPEND ? MEASURE_SPEND : MEASURE_TOKENS;
    AUTO_FREE char *used = amount_text(measure, hold->answer.used);
    AUTO_FREE char *budget = budget_text(measure, &hold->spending.budgets[measure]);

    refusal_set(
        &route->refusal, 403,
        "the account has used %s, and its budget is [limits] %s = %s; wait, or raise that and run agentctl "
        "reload %s",
        used, MEASURE_NAMES[measure], budget, rulebook.account);
    refuse(route, "budget", MEASURE_NAMES[measure]);
}

static void refuse_for_run(const struct hold *hold, struct route *route)
{
    AUTO_FREE char *used = amount_text(MEASURE_SPEND, hold->answer.used);

    if (hold->answer.outcome == SPENDING_RUN_UNPRICED) {
        refusal_set(&route->refusal, 403,
                    "agentdraft run --spend can't hold without prices; add to [service %s]: price = MODEL "
                    "input=DOLLARS output=DOLLARS",
                    route_service(route)->name);
        refuse(route, "no price", "");
    } else {
        refusal_set(&route->refusal, 403,
                    "this run has used %s, so its --spend is spent; once it has ended, another agentdraft "
                    "run goes on in the same draft",
                    used);
        refuse(route, "run budget", "");
    }
}

bool bill_is_decided(struct bill *bill, struct route *route)
{
    switch (bill->hold->answer.outcome) {
    case SPENDING_MUST_WAIT:
        return false;
    case SPENDING_GRANTED:
        bill->is_granted = true;
        bill->granted_ms = now_ms();
        return true;
    case SPENDING_EXHAUSTED:
        refuse_as_exhausted(bill->hold, route);
        return true;
    case SPENDING_RUN_EXHAUSTED:
    case SPENDING_RUN_UNPRICED:
        refuse_for_run(bill->hold, route);
        return true;
    case SPENDING_LEDGER_BROKEN:
        break;
    }
    refusal_set(&route->refusal, 403,
                "the account's ledger of spending is damaged or can't be written; see agentctl usage %s",
                rulebook.account);
    refuse(route, "no ledger", "");
    return true;
}

static void note_pace(struct bill *bill)
{
    if (!bill->streaming_host || !bill->hold)
        return;
    bill->pace = meter_pace(bill->meter, bill->streaming_host, &bill->charge);
    bill->pace.id = bill->hold->spending.id;
    bill->pace.began_ms = bill->granted_ms;
}

/* A reply that isn't streamed is finished, and charged for, whether anyone waits for it or not. */
void bill_read_head(struct bill *bill, const char *host, const struct head *response)
{
    const char *type = head_find(response, "Content-Type");

    bill->meter->status = response->status;
    if (response->status == 200 && type && starts_with(type, "text/event-stream"))
        bill->streaming_host = host;
    note_pace(bill);
}

bool bill_read_reply(struct bill *bill, struct evbuffer *body)
{
    const size_t size = evbuffer_get_length(body);

    if (!size || !bill->hold || !meter_feed(bill->meter, (const char *)evbuffer_pullup(body, -1), size))
        return false;

    bill->meter->elapsed_ms = (uint64_t)(now_ms() - bill->granted_ms);
    const struct charge charge = meter_ceiling(bill->meter);
    const struct pace pace = bill->pace;
    const bool has_changed = memcmp(&charge, &bill->charge, sizeof(charge)) != 0;

    bill->charge = charge;
    note_pace(bill);
    if (has_changed)
        hold_amend(bill->hold, &charge);
    return has_changed || memcmp(&pace, &bill->pace, sizeof(pace)) != 0;
}

void bill_close(struct bill *bill)
{
    if (!bill->hold)
        return;
    bill->charge = meter_charge(bill->meter);
    hold_close(TAKE_POINTER(bill->hold), &bill->charge);
}

void bill_free(struct bill *bill)
{
    if (!bill)
        return;
    bill_close(bill);
    meter_free(bill->meter);
    free(bill);
}
