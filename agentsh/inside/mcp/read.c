/* The read_file tool. */
#include "inside/mcp/tools.h"

#define READ_MAX 524288 /* so that a reply, at its most escaped, fits the 10 MiB that clients accept */

/*
 * Finds the offset that lies `lines` newlines after `from`, or the end of the file. Gives up beyond `stop`.
 */
static int64_t skip_lines(int fd, int64_t from, int64_t lines, int64_t stop)
{
    static char buffer[1 << 16];

    while (lines > 0 && from <= stop) {
        const ssize_t count = pread(fd, buffer, sizeof(buffer), from);
        if (count <= 0)
            return count < 0 ? negative_errno() : from;
        const char *at = buffer;
        for (; lines > 0 && at; lines -= at != NULL) {
            at = memchr(at, '\n', (size_t)(buffer + count - at));
            at = at ? at + 1 : NULL;
        }
        from += at ? at - buffer : count;
    }
    return from;
}

static ssize_t read_range(int fd, char *data, size_t size, int64_t offset)
{
    size_t done = 0;

    for (ssize_t count = 1; count && done < size; done += (size_t)count) {
        count = pread(fd, data + done, size - done, offset + (int64_t)done);
        if (count < 0)
            return negative_errno();
    }
    return (ssize_t)done;
}

/* `data` holds up to 3 bytes beyond the range, which show whether it ends within a character. */
static int put_content(const struct call *call, const char *path, int64_t offset, const char *data,
                       size_t got, size_t *size)
{
    const char *encoding = text_argument(call, "encoding");
    const size_t valid = utf8_valid_prefix(data, *size);
    const bool is_utf8 = valid == *size || (valid > 0 && utf8_valid_prefix(data, got) > *size);

    if (equal(encoding, "utf-8") && !is_utf8)
        return fail(call->error, EILSEQ,
                    "%.600s: invalid UTF-8 at offset %jd; read it with \"encoding\": \"base64\"", path,
                    (intmax_t)offset + (intmax_t)valid);
    const bool as_text =
        equal(encoding, "utf-8") || (equal(encoding, "auto") && is_utf8 && !memchr(data, '\0', *size));
    if (as_text)
        *size = valid;
    json_put_text(call->result, "encoding", as_text ? "utf-8" : "base64");
    json_put(call->result, "content", as_text ? json_lossy(data, *size) : json_base64(data, *size));
    return 0;
}

static int read_file(const struct call *call)
{
    const int64_t start_line = number_argument(call, "start_line");
    const int64_t line_count = number_argument(call, "line_count");
    int64_t length = number_argument(call, "length");
    struct place place;
    struct stat status;

    if (start_line && number_argument(call, "offset"))
        return fail(call->error, EINVAL, "give \"offset\" or \"start_line\", not both");
    int r = path_argument(call, "path", 0, &place);
    AUTO_CLOSE int fd = r < 0 ? r : place_open_file(&place, O_RDONLY, &status, call->error);
    if (fd < 0)
        return fd;

    const int64_t offset = skip_lines(fd, number_argument(call, "offset"), start_line - 1, INT64_MAX);
    const int64_t end = offset < 0   ? offset
                        : line_count ? skip_lines(fd, offset, line_count, offset + length)
                                     : offset + length;
    if (end < 0)
        return path_failure(call->error, place.path, (int)end);
    length = end - offset < length ? end - offset : length;

    AUTO_FREE char *data = must(malloc((size_t)length + 3));
    const ssize_t got = read_range(fd, data, (size_t)length + 3, offset);
    if (got < 0)
        return path_failure(call->error, place.path, (int)got);
    size_t size = (size_t)(got < length ? got : length);

    json_put_text(call->result, "path", place.path);
    r = put_content(call, place.path, offset, data, (size_t)got, &size);
    json_put_number(call->result, "size", status.st_size);
    json_put_number(call->result, "offset", offset);
    json_put_number(call->result, "length", (int64_t)size);
    if ((size_t)got > size)
        json_put_number(call->result, "next_offset", offset + (int64_t)size);
    return r;
}

const struct tool read_file_tool = {
    .name = "read_file",
    .title = "Read a file",
    .description =
        "Reads a file, or a range of its bytes or lines. Text comes as it is, and anything else as "
        "base64. If the result has next_offset, more of the file follows from there.",
    .input = FIELDS(PATH_FIELD("path"), {"offset", FIELD_INTEGER, "The first byte to read, counting from 0"},
                    {"length", FIELD_INTEGER, "The most bytes to read", .fallback = "65536", .minimum = 1,
                     .maximum = READ_MAX},
                    {"start_line", FIELD_INTEGER,
                     "The first line to read, counting from 1; instead of offset", .minimum = 1},
                    {"line_count", FIELD_INTEGER, "The most lines to read", .minimum = 1},
                    {"encoding", FIELD_TEXT, "auto gives base64 for a range with a NUL or invalid UTF-8",
                     .fallback = "\"auto\"", .choices = CHOICES("auto", "utf-8", "base64")}),
    .output = FIELDS(RESOLVED_FIELD("path"), {"content", FIELD_CONTENT, .required = true},
                     {"encoding", FIELD_TEXT, .required = true, .choices = CHOICES("utf-8", "base64")},
                     {"size", FIELD_INTEGER, "Of the whole file, in bytes", .required = true},
                     {"offset", FIELD_INTEGER, "Where the content begins", .required = true},
                     {"length", FIELD_INTEGER, "How many bytes were read", .required = true},
                     {"next_offset", FIELD_INTEGER, "Where to go on; absent at the end of the file"}),
    .run = read_file,
    .read_only = true,
    .idempotent = true,
};
