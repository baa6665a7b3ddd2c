#include "inside/mcp/wire.h"

#include <ctype.h>

static void outline_add(struct frame *frame, char c)
{
    const size_t before = frame->depth;

    if (frame->escaped)
        frame->escaped = false;
    else if (frame->in_string && c == '\\')
        frame->escaped = true;
    else if (c == '"')
        frame->in_string = !frame->in_string;
    else if (!frame->in_string && (c == '{' || c == '['))
        frame->depth++;
    else if (!frame->in_string && (c == '}' || c == ']') && frame->depth)
        frame->depth--;

    if ((before <= 1 || frame->depth <= 1) && frame->outline_size < sizeof(frame->outline) - 1)
        frame->outline[frame->outline_size++] = c;
}

size_t frame_feed(struct frame *frame, const char *data, size_t size)
{
    const char *newline = memchr(data, '\n', size);
    const size_t length = newline ? (size_t)(newline - data) : size;

    for (size_t i = 0; i < length; i++)
        outline_add(frame, data[i]);
    frame->oversized |= length > LINE_BYTES_MAX - frame->size;
    if (!frame->oversized) {
        if (frame->size + length >= frame->capacity) {
            frame->capacity = 2 * (frame->size + length) + 1;
            frame->data = must(realloc(frame->data, frame->capacity));
        }
        memcpy(frame->data + frame->size, data, length);
        frame->size += length;
        frame->data[frame->size] = '\0';
    }
    frame->complete = newline != NULL;
    return length + frame->complete;
}

bool frame_is_blank(const struct frame *frame)
{
    return !frame->oversized && (!frame->size || strspn(frame->data, " \t\r") == frame->size);
}

void frame_reset(struct frame *frame)
{
    free(frame->data);
    *frame = (struct frame){0};
}

/* The value of the \uXXXX at `at`, or -1. */
static long escaped_unit(const char *at)
{
    char digits[5] = "";

    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)at[2 + i]))
            return -1;
        digits[i] = at[2 + i];
    }
    return strtol(digits, NULL, 16);
}

/* These move *at past one token and return NULL, or leave it at the fault and name that. */
static const char *skip_string(const char **at)
{
    bool has_nul = false;

    for (++*at; **at != '"';) {
        const long unit = escaped_unit(*at);
        if ((unsigned char)**at < ' ')
            return "a string is unfinished, or holds a raw control character";
        if (unit >= 0xd800 && unit <= 0xdfff) {
            const long low = escaped_unit(*at + 6);
            if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
                return "half of a surrogate pair is not Unicode text";
            *at += 6;
        }
        has_nul |= unit == 0;
        *at += **at == '\\' && (*at)[1] ? 2 : 1;
    }
    ++*at;
    return has_nul && (*at)[strspn(*at, " \t\r")] == ':' ? "a key holds a NUL" : NULL;
}

static bool skip_digits(const char **at)
{
    const size_t count = strspn(*at, "0123456789");
    *at += count;
    return count > 0;
}

static const char *skip_number(const char **at)
{
    *at += **at == '-';
    bool valid = !(**at == '0' && isdigit((unsigned char)(*at)[1])) && skip_digits(at);
    if (valid && **at == '.') {
        ++*at;
        valid = skip_digits(at);
    }
    if (valid && (**at == 'e' || **at == 'E')) {
        *at += (*at)[1] == '+' || (*at)[1] == '-' ? 2 : 1;
        valid = skip_digits(at);
    }
    return valid ? NULL : "a number is malformed";
}

static const char *skip_token(const char **at)
{
    static const char *const fixed[] = {"{", "}", "[", "]", ",", ":", "true", "false", "null"};

    if (**at == '"')
        return skip_string(at);
    if (**at == '-' || isdigit((unsigned char)**at))
        return skip_number(at);
    FOR_EACH (token, fixed) {
        if (starts_with(*at, *token)) {
            *at += strlen(*token);
            return NULL;
        }
    }
    return "unexpected character";
}

/* Even when strict, json-c takes NaN and '...', and silently changes lone surrogates and keys with a NUL. */
static int check_tokens(const char *text, size_t size, struct error *error)
{
    const char *at = text;

    for (size_t count = 0; (at += strspn(at, " \t\r")) < text + size; count++) {
        const char *fault = skip_token(&at);
        if (fault)
            return fail(error, -RPC_PARSE_ERROR, "invalid JSON at byte %td: %s", at - text, fault);
        if (count == TOKENS_MAX)
            return fail(error, -RPC_INVALID_REQUEST, "a message may have at most %d JSON tokens", TOKENS_MAX);
    }
    return 0;
}

/* `text` has a NUL after its `size` bytes. */
static int parse(const char *text, size_t size, json_object **out, struct error *error)
{
    const size_t valid = utf8_valid_prefix(text, size);
    if (valid < size)
        return fail(error, -RPC_PARSE_ERROR, "invalid UTF-8 at byte %zu; send binary content as base64",
                    valid);
    const int r = check_tokens(text, size, error);
    if (r < 0)
        return r;

    json_tokener *tokener = must(json_tokener_new_ex(NESTING_MAX));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    AUTO_JSON json_object *value = json_tokener_parse_ex(tokener, text, (int)size + 1);
    const enum json_tokener_error fault = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);

    if (fault == json_tokener_error_depth)
        return fail(error, -RPC_INVALID_REQUEST, "a message may nest at most %d levels deep", NESTING_MAX);
    if (fault != json_tokener_success)
        return fail(error, -RPC_PARSE_ERROR, "invalid JSON at byte %zu: %s", end,
                    json_tokener_error_desc(fault));
    *out = TAKE_POINTER(value);
    return 0;
}

int frame_parse(const struct frame *frame, json_object **out, struct error *error)
{
    if (frame->oversized)
        return fail(error, -RPC_INVALID_REQUEST, "a message may have at most %zu bytes (%zu MiB)",
                    LINE_BYTES_MAX, LINE_BYTES_MAX >> 20);
    return parse(frame->data ?: "", frame->size, out, error);
}

json_object *frame_salvage_id(const struct frame *frame)
{
    AUTO_JSON json_object *outline = NULL;
    struct error ignored;

    if (parse(frame->outline, frame->outline_size, &outline, &ignored) < 0)
        return NULL;
    return json_object_get(request_id(outline, "id"));
}

json_object *request_id(json_object *object, const char *key)
{
    json_object *number = json_member(object, key, json_type_int);

    /* json-c clamps what doesn't fit in 64 bits, and the answer would then carry another id. */
    if (number && json_object_get_int64(number) != INT64_MIN && json_object_get_uint64(number) != UINT64_MAX)
        return number;
    return json_member(object, key, json_type_string);
}
