/* The input is read as a reply in AWS's frames, and as a request to sign: a target, and then headers, a line
 * each. */
#include "confined/gateway/bodies/event_stream.h"
#include "confined/gateway/http/signing.h"

#include "fuzz.h"

#include <sys/param.h>

#define SECRET "a-secret-that-is-never-sent"

/* A digest of all that it finds, when it comes in pieces of that size. */
static uint64_t read_frames(const char *data, size_t size, size_t piece)
{
    CLEANUP(event_stream_free) struct event_stream stream = {0};
    uint64_t digest = DIGEST_START;

    for (const char *end = data + size; data < end;) {
        CLEANUP(bytes_free) struct bytes event = {0};
        const enum framed framed =
            event_stream_feed(&stream, &data, data + MIN(piece, (size_t)(end - data)), &event);
        if (framed == FRAMED_NONSENSE)
            return digest_add(digest, "nonsense");
        if (framed != FRAMED_NOTHING)
            digest = digest_add(digest, framed == FRAMED_EVENT ? event.data : "failure");
    }
    assert(stream.room <= 2 * size);
    return digest;
}

static void sign(const char *text, const char *scope)
{
    const struct service service = {.sigv4 = scope};
    CLEANUP(head_free) struct head request = HEAD_EMPTY;
    CLEANUP(mask_close) struct mask mask = {0};
    CLEANUP(bytes_free) struct bytes lines = {0};
    AUTO_FREE char *copy = text_copy(text);
    struct signing signing = {0};
    struct error error;
    char *rest = copy;

    request.method = text_copy("GET");
    request.target = text_format("/%s", strsep(&rest, "\n"));
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, ":");
        /* The parser of HTTP takes no other. */
        if (line && *name &&
            !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")])
            head_add(&request, name, line);
    }
    if (!signing_begin(&signing, &service, &(struct endpoint){"shop.s3.test", .port = 443}, &request,
                       &(struct verdict){&(struct access){0}, &service}))
        return;
    assert(!head_find(&request, "X-Amz-Date"));
    assert(signing_finish(&signing, &service, "host", &request, "ID:" SECRET, &mask, &lines, &error) == 0);
    assert(!strstr(lines.data, SECRET) && !strstr(lines.data, "\r\n\r\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = text_of(data, size);

    assert(read_frames((const char *)data, size, 1) == read_frames((const char *)data, size, size));
    sign(text, "s3");
    sign(text, "bedrock us-east-1");
    return 0;
}
