/*
 * The input is the body of a git push. It must read the same in any pieces and through gzip, and what passes
 * must name no other ref to a reader as lax as any server.
 */
#include "confined/gateway/http/git_push.h"

#include "fuzz.h"

#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#define OWN_REFS "refs/heads/agent/"

static struct push_reader *read_in_pieces(const uint8_t *data, size_t size, size_t piece, bool is_zipped)
{
    struct push_reader *reader = push_reader_new(is_zipped);

    for (size_t at = 0; at < size; at += piece)
        push_reader_feed(reader, data + at, MIN(piece, size - at));
    push_reader_finish(reader);
    assert(push_reader_is_done(reader) && (reader->stage == PUSH_UNREADABLE) == (reader->fault != NULL));
    return reader;
}

static struct push_reader *read_zipped(const uint8_t *data, size_t size)
{
    const size_t room = 2 * size + 100;
    AUTO_FREE uint8_t *zipped = must(malloc(room));
    z_stream stream = {
        .next_in = data, .avail_in = (unsigned)size, .next_out = zipped, .avail_out = (unsigned)room};

    assert(deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    assert(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    deflateEnd(&stream);
    return read_in_pieces(zipped, stream.total_out, 1 + size % 97, true);
}

/* Takes over the second. */
static void assert_same_push(const struct push_reader *a, struct push_reader *b)
{
    assert(a->stage == b->stage && !a->deleted == !b->deleted);
    assert_same_list(&a->refs, &b->refs);
    assert_same_list(&a->options, &b->options);
    push_reader_free(b);
}

/* Joins the packets before the first flush as git does a certificate's, and takes any line for a command. */
static void assert_only_own_refs(const uint8_t *data, size_t size)
{
    CLEANUP(strings_free) struct strings packets = {0};
    size_t length = 0;

    for (size_t at = 0; at < size; at += length) {
        AUTO_FREE char *header = text_of(data + at, PACKET_HEADER);
        length = strtoul(header, NULL, 16);
        if (!length)
            break;
        assert(length > PACKET_HEADER && at + length <= size);
        AUTO_FREE char *packet = text_of(data + at + PACKET_HEADER, length - PACKET_HEADER);
        strings_add(&packets, packet);
    }
    AUTO_FREE char *text = strings_join(&packets, "\n");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char new[65], ref[sizeof(OWN_REFS)];
        if (strspn(line, "0123456789abcdefABCDEF") >= 40 && sscanf(line, "%*s %64s %17s", new, ref) == 2)
            assert(equal(ref, OWN_REFS) && new[strspn(new, "0")]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char name[] = "git", line[] = "/shop " OWN_REFS "*";
    const struct service service = {name, .push = {(char *[]){line, NULL}, 1}};
    struct verdict verdict = {NULL, &service};
    struct push_reader *push = read_in_pieces(data, size, size, false);

    assert_same_push(push, read_in_pieces(data, size, 1 + size % 13, false));
    assert_same_push(push, read_zipped(data, size));
    push_reader_free(read_in_pieces(data, size, 64, true));

    if (push->stage != PUSH_PROBE && push_judge(push, "/shop.git/git-receive-pack", &verdict)) {
        assert(!push->options.count);
        assert_only_own_refs(data, size);
    } else if (push->stage == PUSH_READ) {
        struct evbuffer *report = must(evbuffer_new());
        assert_one_line(&verdict.refusal.why);
        push_write_report(push, &verdict.refusal, report);
        evbuffer_free(report);
    }
    push_reader_free(push);
    return 0;
}
