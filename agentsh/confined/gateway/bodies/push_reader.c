#include "confined/gateway/bodies/push_reader.h"

#include "lib/base/cleanup.h"
#include "lib/policy/pushes.h"

#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#define HEX "0123456789abcdef"
#define SHA1_LENGTH 40
#define SHA256_LENGTH 64
#define GZIP_ONLY (16 + MAX_WBITS)
#define TOO_LARGE "its list of refs is larger than 1 MiB; push fewer at a time"

static void give_up(struct push_reader *reader, const char *fault)
{
    reader->stage = PUSH_UNREADABLE;
    reader->fault = fault;
}

/* Returns what follows it, or NULL. With two lengths in one push, a server could find the ref elsewhere. */
static const char *skip_id(struct push_reader *reader, const char *text)
{
    const size_t length = strspn(text, HEX);

    if (!reader->id_length && (length == SHA1_LENGTH || length == SHA256_LENGTH))
        reader->id_length = length;
    return length && length == reader->id_length ? text + length : NULL;
}

/* OLD NEW REF */
static void take_command(struct push_reader *reader, const char *line)
{
    const char *after_old = skip_id(reader, line);
    const char *after_new = after_old && *after_old == ' ' ? skip_id(reader, after_old + 1) : NULL;

    if (!after_new || *after_new != ' ') {
        give_up(reader, "it has a line that is no command of git's");
        return;
    }
    if (!is_ref_name(after_new + 1)) {
        give_up(reader, "it has a name that no ref can have");
        return;
    }
    strings_add(&reader->refs, after_new + 1);
    if (!reader->deleted && strspn(after_old + 1, "0") == reader->id_length)
        reader->deleted = reader->refs.items[reader->refs.count - 1];
}

static void take_capabilities(struct push_reader *reader, const char *list)
{
    reader->wants_report = strstr(list, "report-status");
    reader->wants_side_band = strstr(list, "side-band-64k");
    reader->has_options = strstr(list, "push-options");
}

static void take_in_commands(struct push_reader *reader, const char *line, const char *capabilities)
{
    if (starts_with(line, "shallow ") && !capabilities) {
        const char *end = skip_id(reader, line + strlen("shallow "));
        if (!end || *end)
            give_up(reader, "a shallow line has no object's id");
        return;
    }
    if (capabilities)
        take_capabilities(reader, capabilities);
    if (equal(line, "push-cert") && !reader->refs.count)
        reader->stage = PUSH_CERTIFICATE_HEADER;
    else
        take_command(reader, line);
}

static void take_in_certificate_header(struct push_reader *reader, const char *line)
{
    if (!*line)
        reader->stage = PUSH_CERTIFICATE_COMMANDS;
    else if (starts_with(line, "push-option "))
        strings_add(&reader->options, line + strlen("push-option "));
    else if (!name_matches("certificate?version?* pusher?* pushee?* nonce?*", line))
        give_up(reader, "its certificate has an unknown header");
}

/* git takes all before the last line that begins a signature for commands, so none may look like one. */
static void take_in_signature(struct push_reader *reader, const char *line)
{
    if (equal(line, "push-cert-end"))
        reader->stage = PUSH_AFTER_CERTIFICATE;
    else if (strchr(line, ' ') && !name_matches("-----* Version:* Comment:*", line))
        give_up(reader, "its certificate has more than a signature after its commands");
}

/* A server joins a certificate's packets before it parts the lines, so each must be one whole line. */
static bool is_in_certificate(const struct push_reader *reader)
{
    return reader->stage >= PUSH_CERTIFICATE_HEADER && reader->stage <= PUSH_SIGNATURE;
}

static void take_line(struct push_reader *reader, char *line, size_t size)
{
    const bool has_newline = line[size - 1] == '\n';

    size -= has_newline;
    line[size] = '\0';
    const char *capabilities = strlen(line) < size ? line + strlen(line) + 1 : NULL;
    const bool is_first = reader->stage == PUSH_COMMANDS && !reader->refs.count;
    if (memchr(line, '\n', size) || (is_in_certificate(reader) && !has_newline) ||
        (capabilities && (!is_first || capabilities + strlen(capabilities) != line + size))) {
        give_up(reader, "it has a packet that is not one line");
        return;
    }

    if (reader->stage == PUSH_COMMANDS)
        take_in_commands(reader, line, capabilities);
    else if (reader->stage == PUSH_CERTIFICATE_HEADER)
        take_in_certificate_header(reader, line);
    else if (reader->stage == PUSH_CERTIFICATE_COMMANDS && starts_with(line, "-----BEGIN "))
        reader->stage = PUSH_SIGNATURE;
    else if (reader->stage == PUSH_CERTIFICATE_COMMANDS)
        take_command(reader, line);
    else if (reader->stage == PUSH_SIGNATURE)
        take_in_signature(reader, line);
    else if (reader->stage == PUSH_OPTIONS)
        strings_add(&reader->options, line);
    else
        give_up(reader, "it has commands beside its certificate");
}

static void take_flush(struct push_reader *reader)
{
    if (is_in_certificate(reader))
        give_up(reader, "its certificate has no end");
    else if (reader->has_options && reader->stage != PUSH_OPTIONS)
        reader->stage = PUSH_OPTIONS;
    else
        reader->stage = PUSH_BEFORE_PACK;
}

/* The four bytes that give a packet's length, or that begin the pack. */
static void take_header(struct push_reader *reader)
{
    const size_t length = strtoul(reader->packet, NULL, 16);

    if (reader->stage == PUSH_BEFORE_PACK && reader->refs.count && equal(reader->packet, "PACK")) {
        reader->stage = PUSH_READ;
    } else if (reader->stage == PUSH_BEFORE_PACK) {
        give_up(reader, "something other than a pack follows its commands");
    } else if (strspn(reader->packet, HEX) != PACKET_HEADER || (length && length <= PACKET_HEADER) ||
               length > PACKET_MAX) {
        give_up(reader, "it is not made of git's packets");
    } else if (length) {
        reader->wanted = length;
        reader->packet = must(realloc(reader->packet, length + 1));
    } else {
        reader->filled = 0;
        take_flush(reader);
    }
}

static void take_plain(struct push_reader *reader, const char *data, size_t size)
{
    while (size && !push_reader_is_done(reader)) {
        const size_t taken = MIN(size, reader->wanted - reader->filled);

        memcpy(reader->packet + reader->filled, data, taken);
        data += taken;
        size -= taken;
        reader->filled += taken;
        reader->unzipped += taken;
        reader->packet[reader->filled] = '\0';
        if (reader->filled < reader->wanted)
            return;

        if (reader->unzipped > PUSH_START_MAX) {
            give_up(reader, TOO_LARGE);
        } else if (reader->wanted == PACKET_HEADER) {
            take_header(reader);
        } else {
            take_line(reader, reader->packet + PACKET_HEADER, reader->wanted - PACKET_HEADER);
            reader->filled = 0;
            reader->wanted = PACKET_HEADER;
        }
    }
}

static void take_zipped(struct push_reader *reader, const void *data, size_t size)
{
    z_stream *stream = reader->unzipper;
    unsigned char plain[4096];
    int result = Z_OK;

    stream->next_in = data;
    stream->avail_in = (unsigned)size;
    while (result == Z_OK && !push_reader_is_done(reader)) {
        stream->next_out = plain;
        stream->avail_out = sizeof(plain);
        result = inflate(stream, Z_SYNC_FLUSH);
        take_plain(reader, (const char *)plain, sizeof(plain) - stream->avail_out);
    }
    /* Servers differ on a second member. */
    const bool is_sound = result == Z_BUF_ERROR || (result == Z_STREAM_END && !stream->avail_in);
    if (!is_sound && !push_reader_is_done(reader))
        give_up(reader, "it is not one stream of gzip");
}

void push_reader_feed(struct push_reader *reader, const void *data, size_t size)
{
    const size_t taken = MIN(size, PUSH_START_MAX - reader->sent);

    reader->sent += taken;
    if (reader->unzipper)
        take_zipped(reader, data, taken);
    else
        take_plain(reader, data, taken);
    if (taken < size && !push_reader_is_done(reader))
        give_up(reader, TOO_LARGE);
}

void push_reader_finish(struct push_reader *reader)
{
    if (push_reader_is_done(reader))
        return;
    if (reader->stage != PUSH_BEFORE_PACK || reader->filled)
        give_up(reader, "it ends too early");
    else
        reader->stage = reader->refs.count ? PUSH_READ : PUSH_PROBE;
}

struct push_reader *push_reader_new(bool is_zipped)
{
    struct push_reader *reader = must(calloc(1, sizeof(*reader)));

    reader->packet = must(malloc(PACKET_HEADER + 1));
    reader->wanted = PACKET_HEADER;
    if (!is_zipped)
        return reader;
    reader->unzipper = must(calloc(1, sizeof(*reader->unzipper)));
    if (inflateInit2(reader->unzipper, GZIP_ONLY) != Z_OK)
        abort();
    return reader;
}

void push_reader_free(struct push_reader *reader)
{
    if (!reader)
        return;
    if (reader->unzipper)
        inflateEnd(reader->unzipper);
    free(reader->unzipper);
    free(reader->packet);
    strings_free(&reader->refs);
    strings_free(&reader->options);
    free(reader);
}
