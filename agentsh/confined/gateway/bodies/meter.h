/* What one request to a model costs: at most, and then as its reply tells. Pure. */
#pragma once

#include "confined/gateway/bodies/event_stream.h"
#include "confined/gateway/bodies/fields.h"
#include "confined/gateway/bodies/outline.h"

/* The largest that any model has, and the longest answer where the request sets no maximum. */
#define CONTEXT_TOKENS_MAX 1050000
#define ANSWER_TOKENS_MAX 128000

struct meter {
    const struct api_reader *api;
    const struct call *call;
    struct order order;
    size_t request_size;
    struct prices prices;

    /* The caller sets these as it learns them. */
    bool was_sent;       /* all of the request */
    unsigned status;     /* the provider's */
    bool has_ended;      /* the reply came whole */
    uint64_t elapsed_ms; /* since before it was sent */

    struct event_stream frames;
    struct outline event;
    size_t event_size; /* as it came */
    bool is_lost;      /* some of the reply couldn't be read */
    struct usage usage;
};

struct meter *meter_new(const struct api_reader *api, const struct call *call, const struct order *order,
                        size_t request_size, const struct service *service);
/* Takes NULL too. */
void meter_free(struct meter *meter);

/* Takes more of the reply's body. Returns whether that may have changed the charge. */
bool meter_feed(struct meter *meter, const char *data, size_t size);
/* The most that it can come to, by what is known so far. */
struct charge meter_ceiling(const struct meter *meter);
/* What it comes to if nothing more happens. */
struct charge meter_charge(const struct meter *meter);
/* For a stream from that host, whose ceiling that is. The caller adds the id and the time. */
struct pace meter_pace(const struct meter *meter, const char *host, const struct charge *ceiling);
