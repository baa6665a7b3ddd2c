/* What has been sent of a request's body, in case it must be sent again. The copies' memory is bounded. */
#pragma once

#include <event2/buffer.h>
#include <stdbool.h>

#define BODY_COPY_MAX (16 << 20)

struct body_copy {
    struct evbuffer *bytes; /* NULL unless it has all that was sent */
};

void body_copy_begin(struct body_copy *copy);
/* Leaves `data` as it is. Drops the whole copy if there is no room. */
void body_copy_add(struct body_copy *copy, struct evbuffer *data);
/* Moves it all to `out`, and keeps no more. */
void body_copy_give(struct body_copy *copy, struct evbuffer *out);
void body_copy_drop(struct body_copy *copy);
