/* Reads a request's head and writes a new one from what it understood, so no one can read it another way. */
#include "base/cleanup.h"
#include "gateway/request.h"

#include <ctype.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&'*+-.^_`|~" DIGITS
#define SCHEME "http://"
#define HTTP_PORT 80
#define LENGTH_DIGITS_MAX 18

struct fields {
    struct strings kept;
    struct body body;
    bool framed, upgrade;
};

ssize_t http_head_size(const char *data, size_t size)
{
    const char *end = data + MIN(size, HEAD_MAX);

    for (const char *next = data; (next = memchr(next, '\n', (size_t)(end - next)));) {
        next++;
        next += next < end && *next == '\r';
        if (next < end && *next == '\n')
            return next + 1 - data;
    }
    return size >= HEAD_MAX ? -EMSGSIZE : 0;
}

static bool is_token(const char *text)
{
    return *text && !text[strspn(text, TOKEN_CHARACTERS)];
}

static bool has_control_character(const char *head, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (iscntrl((unsigned char)head[i]) && head[i] != '\t' && head[i] != '\n' &&
            !(head[i] == '\r' && i + 1 < size && head[i + 1] == '\n'))
            return true;
    return false;
}

static char *next_line(char **rest)
{
    char *line = strsep(rest, "\n");
    for (size_t end = strlen(line); end && strchr("\r\t ", line[end - 1]);)
        line[--end] = '\0';
    return line;
}

static int read_framing(const char *name, const char *value, struct fields *fields, struct error *error)
{
    const bool counted = strcasecmp(name, "Content-Length") == 0;

    if (!counted && strcasecmp(name, "Transfer-Encoding") != 0)
        return 0;
    if (fields->framed)
        return fail(error, EINVAL, "the request gives its body's length twice");
    fields->framed = true;
    if (counted && *value && !value[strspn(value, DIGITS)] && strlen(value) <= LENGTH_DIGITS_MAX)
        fields->body.remaining = strtoull(value, NULL, 10);
    else if (!counted && strcasecmp(value, "chunked") == 0)
        fields->body.state = BODY_CHUNK_START;
    else
        return fail(error, EINVAL, "the body's length is neither a number nor chunked");
    return 0;
}

static bool is_forwarded(const char *name)
{
    static const char *const ours[] = {"Host", "Connection", "Keep-Alive", "Proxy-Connection",
                                       "Proxy-Authorization"};
    FOR_EACH (own, ours)
        if (strcasecmp(name, *own) == 0)
            return false;
    return true;
}

static int read_fields(char *rest, struct fields *fields, struct error *error)
{
    for (char *value; *(value = next_line(&rest));) {
        const char *name = strsep(&value, ":");
        if (!value || !is_token(name))
            return fail(error, EINVAL, "a header is not NAME: VALUE");
        value += strspn(value, " \t");

        const int r = read_framing(name, value, fields, error);
        if (r < 0)
            return r;
        /* The offer of HTTP/2 is optional, and would make a tunnel of an ordinary request. */
        if (strcasecmp(name, "Upgrade") == 0 && strcasecmp(value, "h2c") == 0)
            continue;
        fields->upgrade |= strcasecmp(name, "Upgrade") == 0;
        if (is_forwarded(name))
            strings_addf(&fields->kept, "%s: %s\r\n", name, value);
    }
    return 0;
}

static int rewrite(const char *method, const char *url, const char *version, char *rest, bool has_upstream,
                   struct http_request *request, struct error *error)
{
    if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
        return fail(error, EINVAL, "this is a proxy; ask for an http:// URL, or use CONNECT");
    const char *host = url + strlen(SCHEME);
    const char *path = host + strcspn(host, "/?");
    if (endpoint_parse(host, (size_t)(path - host), HTTP_PORT, &request->target) < 0)
        return fail(error, EINVAL, "the URL's host is not a plain name or address");

    struct fields fields = {.body = {BODY_COUNTED}};
    int r = read_fields(rest, &fields, error);
    AUTO_FREE char *kept = strings_join(&fields.kept, "");
    strings_free(&fields.kept);
    if (r == 0 && fields.body.state == BODY_CHUNK_START && equal(version, "HTTP/1.0"))
        r = fail(error, EINVAL, "HTTP/1.0 has no chunks");
    if (r < 0)
        return r;

    /* After an upgrade anything may follow, so that goes through a tunnel to the checked server. */
    request->body = fields.upgrade ? (struct body){BODY_ENDLESS} : fields.body;
    request->for_upstream = has_upstream && !fields.upgrade && !endpoint_is_loopback(&request->target);

    const struct endpoint *target = &request->target;
    AUTO_FREE char *authority = target->port == HTTP_PORT ? text_copy(target->host)
                                                          : text_format("%s:%u", target->host, target->port);
    request->head = text_format("%s %s%s%s%s %s\r\nHost: %s\r\n%sConnection: %s\r\n\r\n", method,
                                request->for_upstream ? SCHEME : "", request->for_upstream ? authority : "",
                                *path == '/' ? "" : "/", path, version, authority, kept,
                                fields.upgrade ? "Upgrade" : "close");
    return 0;
}

ssize_t http_parse_request(const char *data, size_t size, bool has_upstream, struct http_request *out,
                           struct error *error)
{
    struct http_request request = {.body = {BODY_ENDLESS}};

    /* A client that speaks TLS or SOCKS4 here would never send an empty line. */
    if (size && !isalpha((unsigned char)data[0]))
        return fail(error, EINVAL, "this proxy speaks plain HTTP and SOCKS5");
    const ssize_t length = http_head_size(data, size);
    if (length <= 0)
        return length ? fail(error, EMSGSIZE, "the request's headers exceed %d bytes", HEAD_MAX) : 0;
    if (has_control_character(data, (size_t)length))
        return fail(error, EINVAL, "the request holds a control character");

    AUTO_FREE char *copy = must(strndup(data, (size_t)length));
    char *rest = copy;
    char *version = next_line(&rest);
    const char *method = strsep(&version, " ");
    const char *url = strsep(&version, " ");
    if (!version || !is_token(method) || strchr(url, '\t') ||
        (!equal(version, "HTTP/1.1") && !equal(version, "HTTP/1.0")))
        return fail(error, EINVAL, "expected METHOD TARGET HTTP/1.1");

    if (strcasecmp(method, "CONNECT") != 0) {
        const int r = rewrite(method, url, version, rest, has_upstream, &request, error);
        if (r < 0)
            return r;
    } else if (endpoint_parse(url, strlen(url), 0, &request.target) < 0) {
        return fail(error, EINVAL, "CONNECT takes HOST:PORT, with a plain name or address");
    }
    *out = request;
    return length;
}

ssize_t http_parse_status(const char *data, size_t size, unsigned *out)
{
    char start[sizeof("HTTP/1.1 200 ")] = "";
    const char *code = start + strlen("HTTP/1.1 ");

    const ssize_t length = http_head_size(data, size);
    if (length <= 0)
        return length;
    memcpy(start, data, MIN((size_t)length, sizeof(start) - 1));
    if (!starts_with(start, "HTTP/1.") || code[-1] != ' ' || strspn(code, DIGITS) != 3)
        return -EINVAL;
    *out = (unsigned)strtoul(code, NULL, 10);
    return length;
}
