#include "confined/gateway/bodies/event_stream.h"

#include "lib/base/json.h"
#include "lib/network/base64.h"

#include <arpa/inet.h>
#include <sys/param.h>

/* The frame's size, its headers' size and a checksum. Another checksum ends it. TLS has done their job. */
#define PRELUDE_SIZE 12
#define CHECKSUM_SIZE 4

static size_t number_at(const char *bytes)
{
    uint32_t number;

    memcpy(&number, bytes, sizeof(number));
    return ntohl(number);
}

/* A header is its name's length, its name, 7 for a string, the string's length in two bytes, and the string.
 */
static bool tells_of_failure(const char *headers, size_t size)
{
    static const char exception[] = "\15:message-type\7\0\11exception",
                      fault[] = "\15:message-type\7\0\5error";

    return memmem(headers, size, exception, sizeof(exception) - 1) ||
           memmem(headers, size, fault, sizeof(fault) - 1);
}

static enum framed read_frame(const char *frame, size_t size, struct bytes *event)
{
    const size_t headers = number_at(frame + sizeof(uint32_t));
    const size_t inside = size - PRELUDE_SIZE - CHECKSUM_SIZE;

    if (headers > inside)
        return FRAMED_NONSENSE;
    if (tells_of_failure(frame + PRELUDE_SIZE, headers))
        return FRAMED_FAILURE;

    AUTO_JSON json_t *payload = json_parse_bytes(frame + PRELUDE_SIZE + headers, inside - headers, NULL);
    const char *encoded = json_member_text(payload, "bytes");
    return encoded && base64_decode_any(encoded, strlen(encoded), event) ? FRAMED_EVENT : FRAMED_NONSENSE;
}

static void take_up_to(struct event_stream *stream, size_t wanted, const char **data, const char *end)
{
    const size_t count = MIN(wanted - MIN(wanted, stream->size), (size_t)(end - *data));

    if (!count)
        return;
    if (stream->size + count > stream->room) {
        stream->room = 2 * (stream->size + count);
        stream->frame = must(realloc(stream->frame, stream->room));
    }
    memcpy(stream->frame + stream->size, *data, count);
    stream->size += count;
    *data += count;
}

enum framed event_stream_feed(struct event_stream *stream, const char **data, const char *end,
                              struct bytes *event)
{
    take_up_to(stream, PRELUDE_SIZE, data, end);
    if (stream->size < PRELUDE_SIZE)
        return FRAMED_NOTHING;

    const size_t size = number_at(stream->frame);
    if (size < PRELUDE_SIZE + CHECKSUM_SIZE || size > EVENT_FRAME_MAX)
        return FRAMED_NONSENSE;
    take_up_to(stream, size, data, end);
    if (stream->size < size)
        return FRAMED_NOTHING;

    stream->size = 0;
    return read_frame(stream->frame, size, event);
}

void event_stream_free(struct event_stream *stream)
{
    free(stream->frame);
    *stream = (struct event_stream){0};
}
