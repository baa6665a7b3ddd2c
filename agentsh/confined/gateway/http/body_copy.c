#include "confined/gateway/http/body_copy.h"

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

#define ALL_COPIES_MAX (32 << 20)

static size_t total;

void body_copy_begin(struct body_copy *copy)
{
    body_copy_drop(copy);
    copy->bytes = must(evbuffer_new());
}

void body_copy_add(struct body_copy *copy, struct evbuffer *data)
{
    const size_t size = evbuffer_get_length(data);

    if (!copy->bytes || !size)
        return;
    if (evbuffer_get_length(copy->bytes) + size > BODY_COPY_MAX || total + size > ALL_COPIES_MAX) {
        body_copy_drop(copy);
        return;
    }
    if (evbuffer_add(copy->bytes, must(evbuffer_pullup(data, -1)), size) < 0)
        abort();
    total += size;
}

void body_copy_give(struct body_copy *copy, struct evbuffer *out)
{
    total -= evbuffer_get_length(copy->bytes);
    evbuffer_add_buffer(out, copy->bytes);
    body_copy_drop(copy);
}

void body_copy_drop(struct body_copy *copy)
{
    if (!copy->bytes)
        return;
    total -= evbuffer_get_length(copy->bytes);
    evbuffer_free(TAKE_POINTER(copy->bytes));
}
