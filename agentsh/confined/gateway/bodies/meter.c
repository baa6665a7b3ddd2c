#include "confined/gateway/bodies/meter.h"

#include "confined/gateway/bodies/picking.h"

#include <sys/param.h>

#define IMAGE_TOKENS_MAX 40000
#define PREAMBLE_TOKENS_MAX 8000 /* what a provider adds, to explain the tools */
#define ANSWERS_MAX 128
#define REGIONAL_PERCENT 10

struct meter *meter_new(const struct api_reader *api, const struct call *call, const struct order *order,
                        size_t request_size, const struct service *service)
{
    struct meter *meter = must(malloc(sizeof(*meter)));

    *meter = (struct meter){api, call, *order, request_size, prices_read(&service->price)};
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    prices_free(&meter->prices);
    outline_free(&meter->event);
    event_stream_free(&meter->frames);
    free(meter->usage.parts);
    free(meter);
}

static bool may_hold_usage(const struct meter *meter)
{
    const char *list = meter->api->usage_words, *word = NULL;

    for (size_t length = 0; words_next(&list, &word, &length);)
        if (memmem(meter->event.text, meter->event.size, word, length))
            return true;
    return false;
}

static bool read_event(struct meter *meter)
{
    struct error ignored;

    if (!may_hold_usage(meter))
        return false;
    AUTO_JSON json_t *event = outline_parse(&meter->event, &ignored);
    const uint64_t written = meter->usage.written_bytes;
    if (event)
        meter->api->read_usage(event, &meter->usage);
    else
        meter->is_lost = true;
    /* The outline has cut long strings short. */
    if (meter->usage.written_bytes > written && meter->event_size > meter->event.size)
        meter->usage.written_bytes += meter->event_size - meter->event.size;
    return true;
}

/* A whole reply, a list of them and a stream of events all have their objects at the top, between other text.
 */
static bool feed_json(struct meter *meter, const char *data, size_t size)
{
    const char *const end = data + size;
    bool has_news = false;

    while (data < end && !meter->is_lost) {
        if (meter->event.depth == 0)
            data = memchr(data, '{', (size_t)(end - data));
        if (!data)
            break;
        const size_t taken = outline_feed(&meter->event, data, (size_t)(end - data));
        data += taken;
        meter->event_size += taken;
        if (meter->event.fault) {
            meter->is_lost = true;
            has_news = true;
        } else if (meter->event.depth == 0) {
            has_news |= read_event(meter);
            outline_free(&meter->event);
            meter->event_size = 0;
        }
    }
    return has_news;
}

static bool feed_frames(struct meter *meter, const char *data, const char *end)
{
    bool has_news = false;

    while (data < end && !meter->is_lost) {
        CLEANUP(bytes_free) struct bytes event = {0};
        const enum framed framed = event_stream_feed(&meter->frames, &data, end, &event);

        if (framed == FRAMED_EVENT)
            has_news |= feed_json(meter, event.data, event.size);
        meter->usage.has_failed |= framed == FRAMED_FAILURE;
        meter->is_lost |= framed == FRAMED_NONSENSE;
        has_news |= framed == FRAMED_FAILURE || framed == FRAMED_NONSENSE;
    }
    return has_news;
}

bool meter_feed(struct meter *meter, const char *data, size_t size)
{
    if (meter->call->is_framed && meter->status < 300)
        return feed_frames(meter, data, data + size);
    return feed_json(meter, data, size);
}

static uint64_t cost_of(const struct meter *meter, const char *model, const struct units *units,
                        struct charge *charge)
{
    bool is_unpriced = false;
    const uint64_t cost = prices_apply(&meter->prices, model, meter->order.tier, units, &is_unpriced);

    charge->is_unpriced |= is_unpriced;
    return meter->order.is_regional ? cost + cost * REGIONAL_PERCENT / 100 : cost;
}

static struct charge charge_for(const struct meter *meter, const struct units *units)
{
    struct charge charge = {.units = *units};

    memcpy(charge.model, meter->order.model, sizeof(charge.model));
    charge.cost = cost_of(meter, charge.model, units, &charge);
    return charge;
}

static struct charge as_reported(const struct meter *meter)
{
    const struct usage *usage = &meter->usage;
    const struct charge totals = charge_for(meter, &usage->units);
    struct charge parts = charge_for(meter, &(struct units){.of[UNIT_SEARCH] = usage->units.of[UNIT_SEARCH]});

    FOR_EACH_IN (part, usage->parts, usage->part_count) {
        parts.cost += cost_of(meter, part->model[0] ? part->model : parts.model, &part->units, &parts);
        units_add(&parts.units, &part->units);
    }
    return units_tokens(&parts.units) >= units_tokens(&totals.units) && usage->part_count ? parts : totals;
}

/* No token stands for less than a byte. */
static uint64_t most_input(const struct meter *meter)
{
    if (meter->order.costs & (COSTS_CONTEXT | COSTS_OPEN_ENDED))
        return CONTEXT_TOKENS_MAX;
    return MIN(meter->request_size + PREAMBLE_TOKENS_MAX + meter->order.images * IMAGE_TOKENS_MAX,
               CONTEXT_TOKENS_MAX);
}

static uint64_t answers_of(const struct order *order)
{
    return MIN(MAX(order->answers, 1), ANSWERS_MAX);
}

/* A stream that has finished shows what was written, and its time bounds the reasoning that it hid. */
static uint64_t most_output(const struct meter *meter)
{
    const struct order *order = &meter->order;
    const uint64_t answers = answers_of(order);
    const uint64_t asked =
        MIN(order->maximum ? order->maximum : ANSWER_TOKENS_MAX, CONTEXT_TOKENS_MAX) * answers;

    if (!meter->usage.has_finished_answer || (answers > 1 && !meter->has_ended) || meter->is_lost ||
        (order->costs & COSTS_OPEN_ENDED))
        return asked;
    const uint64_t timed = meter->elapsed_ms * meter->api->tokens_per_second / 1000 * answers;
    return MIN(asked, MAX(timed, meter->usage.written_bytes));
}

static struct charge at_most(const struct meter *meter)
{
    const struct order *order = &meter->order;
    const bool knows_input = meter->usage.has_input && !(order->costs & COSTS_OPEN_ENDED);
    struct units units = knows_input ? meter->usage.units : (struct units){0};

    units.of[UNIT_OUTPUT] = most_output(meter);
    if (!knows_input)
        units.of[meter->api->dearest_input] = most_input(meter);

    struct charge charge = charge_for(meter, &units);
    const struct charge reported = as_reported(meter);
    if (reported.cost > charge.cost || units_tokens(&reported.units) > units_tokens(&charge.units))
        charge = reported;
    charge.is_unmeasured = true;
    return charge;
}

static bool is_measured(const struct meter *meter)
{
    const struct usage *usage = &meter->usage;
    /* Where there are several answers, one may end before the others. */
    const bool is_over = meter->has_ended || (usage->is_final && meter->order.answers <= 1);

    return !meter->is_lost && (usage->has_failed || (usage->has_input && usage->has_output && is_over));
}

struct charge meter_ceiling(const struct meter *meter)
{
    if (meter->status >= 300)
        return as_reported(meter);
    if (meter->call->billing == BILLED_BY_SEARCH)
        return charge_for(meter, &(struct units){.of[UNIT_SEARCH] = MAX(meter->order.searches, 1)});
    return is_measured(meter) ? as_reported(meter) : at_most(meter);
}

struct charge meter_charge(const struct meter *meter)
{
    if (!meter->was_sent && !meter->status)
        return charge_for(meter, &(struct units){0});
    return meter_ceiling(meter);
}

struct pace meter_pace(const struct meter *meter, const char *host, const struct charge *ceiling)
{
    const struct api_reader *api = meter->api;
    struct units input = ceiling->units;

    if (!ceiling->is_unmeasured || meter->is_lost || meter->usage.part_count ||
        meter->usage.has_finished_answer || (meter->order.costs & (COSTS_OPEN_ENDED | COSTS_UNSTOPPED)) ||
        !api->stopping_hosts || !words_match(api->stopping_hosts, host))
        return (struct pace){0};
    input.of[UNIT_OUTPUT] = 0;
    return (struct pace){.tokens_per_second = api->tokens_per_second * answers_of(&meter->order),
                         .reported_output = meter->usage.units.of[UNIT_OUTPUT],
                         .cost_without_output = charge_for(meter, &input).cost};
}
