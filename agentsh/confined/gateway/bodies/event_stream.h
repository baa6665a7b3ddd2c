/*
 * Bedrock streams a reply in AWS's binary frames. Each holds a JSON object whose "bytes" are one of the
 * model's own events, in base64. Pure.
 */
#pragma once

#include "lib/base/files.h"

#define EVENT_FRAME_MAX (16 << 20)

/* It starts as zeros. */
struct event_stream {
    char *frame;
    size_t size, room;
};

enum framed {
    FRAMED_NOTHING,
    FRAMED_EVENT,
    FRAMED_FAILURE, /* AWS says that the reply ends here */
    FRAMED_NONSENSE,
};

/* Moves *data on, to the end of a frame at most. The caller frees *event, whatever the result. */
enum framed event_stream_feed(struct event_stream *stream, const char **data, const char *end,
                              struct bytes *event);
void event_stream_free(struct event_stream *stream);
