#include "confined/gateway/bodies/held_body.h"

#include <sys/param.h>

static TAILQ_HEAD(, held_body) bodies = TAILQ_HEAD_INITIALIZER(bodies);
static size_t total;

static bool has_room(const struct held_body *body)
{
    return total < HELD_BODIES_MAX || body->host->bodies_size < HELD_FOR_ANY_HOST ||
           body == TAILQ_FIRST(&body->host->bodies);
}

static void wake_waiting(void)
{
    struct held_body *body;

    TAILQ_FOREACH (body, &bodies, link)
        if (body->is_waiting && has_room(body)) {
            body->is_waiting = false;
            event_active(body->wake, EV_READ, 0);
        }
}

static void count_as(struct held_body *body, size_t size)
{
    total = total - body->counted + size;
    body->host->bodies_size = body->host->bodies_size - body->counted + size;
    body->counted = size;
}

static void recount(struct held_body *body)
{
    count_as(body, evbuffer_get_length(body->bytes) + body->outline.size);
}

struct held_body *held_body_new(const struct endpoint *target, struct event *wake)
{
    struct held_body *body = must(calloc(1, sizeof(*body)));

    body->bytes = must(evbuffer_new());
    body->wake = wake;
    body->host = host_hold(target);
    TAILQ_INSERT_TAIL(&bodies, body, link);
    TAILQ_INSERT_TAIL(&body->host->bodies, body, host_link);
    return body;
}

void held_body_free(struct held_body *body)
{
    if (!body)
        return;
    TAILQ_REMOVE(&bodies, body, link);
    TAILQ_REMOVE(&body->host->bodies, body, host_link);
    count_as(body, 0);
    host_release(body->host);
    evbuffer_free(body->bytes);
    outline_free(&body->outline);
    free(body);
    wake_waiting();
}

void held_body_take(struct held_body *body, struct evbuffer *upload)
{
    body->is_waiting = !has_room(body);

    /* By copying, as the upload's pieces may be nearly empty. */
    while (!body->is_waiting && evbuffer_get_length(upload)) {
        const size_t size = MAX(evbuffer_get_contiguous_space(upload), 1);
        const char *data = (const char *)evbuffer_pullup(upload, (ssize_t)size);

        for (size_t taken = 0; taken < size && !body->is_unread;)
            taken += outline_feed(&body->outline, data + taken, size - taken);
        if (evbuffer_add(body->bytes, data, size) < 0)
            abort();
        evbuffer_drain(upload, size);
    }
    recount(body);
}

json_t *held_body_parse(struct held_body *body, struct error *error)
{
    json_t *parsed = outline_parse(&body->outline, error);

    outline_free(&body->outline);
    recount(body);
    wake_waiting();
    return parsed;
}

bool held_body_give(struct held_body *body, size_t size, struct evbuffer *out)
{
    evbuffer_remove_buffer(body->bytes, out, size);
    recount(body);
    wake_waiting();
    return !evbuffer_get_length(body->bytes);
}
