/* Follows a request's body. Strict, since an upstream proxy must see the same end as we do. */
#include "gateway/request.h"

#include <ctype.h>
#include <sys/param.h>

static enum body_state expect(unsigned char c, char wanted, enum body_state next)
{
    return c == (unsigned char)wanted ? next : BODY_OVER;
}

static enum body_state within_line(unsigned char c, enum body_state same, enum body_state after)
{
    return c == '\r' ? after : iscntrl(c) && c != '\t' ? BODY_OVER : same;
}

static enum body_state size_digit(struct body *body, unsigned char c)
{
    if (!isxdigit(c) || body->remaining >> 56)
        return BODY_OVER;
    body->remaining = body->remaining * 16 + (unsigned)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
    return BODY_CHUNK_SIZE;
}

/* BODY_OVER if the byte doesn't belong there. */
static enum body_state after_framing_byte(struct body *body, unsigned char c)
{
    switch (body->state) {
    case BODY_CHUNK_START:
        return size_digit(body, c);
    case BODY_CHUNK_SIZE:
        return c == '\r' ? BODY_CHUNK_SIZE_LF : c == ';' ? BODY_CHUNK_EXTENSION : size_digit(body, c);
    case BODY_CHUNK_EXTENSION:
        return within_line(c, BODY_CHUNK_EXTENSION, BODY_CHUNK_SIZE_LF);
    case BODY_CHUNK_SIZE_LF:
        return expect(c, '\n', body->remaining ? BODY_CHUNK_DATA : BODY_TRAILER_START);
    case BODY_CHUNK_CR:
        return expect(c, '\r', BODY_CHUNK_LF);
    case BODY_CHUNK_LF:
        return expect(c, '\n', BODY_CHUNK_START);
    case BODY_TRAILER_START:
        return within_line(c, BODY_TRAILER, BODY_LAST_LF);
    case BODY_TRAILER:
        return within_line(c, BODY_TRAILER, BODY_TRAILER_LF);
    case BODY_TRAILER_LF:
        return expect(c, '\n', BODY_TRAILER_START);
    case BODY_LAST_LF:
        return expect(c, '\n', BODY_COUNTED); /* of nothing more */
    default:
        return BODY_OVER;
    }
}

size_t body_scan(struct body *body, const char *data, size_t size)
{
    size_t used = 0;

    if (body->state == BODY_ENDLESS)
        return size;
    while (used < size && body->state != BODY_OVER) {
        if (body->state == BODY_COUNTED || body->state == BODY_CHUNK_DATA) {
            const size_t taken = (size_t)MIN(body->remaining, size - used);
            used += taken;
            body->remaining -= taken;
            if (!body->remaining)
                body->state = body->state == BODY_COUNTED ? BODY_OVER : BODY_CHUNK_CR;
        } else {
            body->state = after_framing_byte(body, (unsigned char)data[used]);
            used += body->state != BODY_OVER;
        }
    }
    body->overrun |= used < size;
    return used;
}
