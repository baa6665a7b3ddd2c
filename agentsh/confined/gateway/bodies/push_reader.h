/*
 * Reads what a git push asks, from the start of its body, as that arrives. It stops where the pack begins.
 * It takes only what every server reads alike: see gitprotocol-pack(5). Pure.
 */
#pragma once

#include "lib/base/text.h"

#define PUSH_START_MAX (1 << 20) /* of all before the pack, as sent and as unzipped */
#define PACKET_MAX 65520
#define PACKET_HEADER 4

enum push_stage {
    PUSH_COMMANDS,
    PUSH_CERTIFICATE_HEADER,
    PUSH_CERTIFICATE_COMMANDS,
    PUSH_SIGNATURE,
    PUSH_AFTER_CERTIFICATE,
    PUSH_OPTIONS,
    PUSH_BEFORE_PACK,
    /* Nothing more is read after these. */
    PUSH_READ,
    PUSH_PROBE, /* the empty request by which git tests its login before a large push */
    PUSH_UNREADABLE,
};

struct push_reader {
    enum push_stage stage;
    const char *fault; /* why it is unreadable */
    struct strings refs, options;
    const char *deleted; /* the first of the refs that is to go, or NULL */
    bool wants_report, wants_side_band, has_options;

    struct z_stream_s *unzipper;
    size_t sent, unzipped, id_length;
    char *packet; /* as much as has come, with its header */
    size_t filled, wanted;
};

struct push_reader *push_reader_new(bool is_zipped);
/* Takes NULL too. */
void push_reader_free(struct push_reader *reader);
void push_reader_feed(struct push_reader *reader, const void *data, size_t size);
/* The body has ended. */
void push_reader_finish(struct push_reader *reader);

static inline bool push_reader_is_done(const struct push_reader *reader)
{
    return reader->stage >= PUSH_READ;
}
