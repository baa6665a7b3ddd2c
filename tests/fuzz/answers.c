/*
 * The input is what a server sends the gateway: as HTTP/2's frames, as gRPC's messages, as a registry's
 * challenge, and as an answer that issues tokens. Then it is the body of a request to LFS.
 */
#include "confined/gateway/bodies/outline.h"
#include "confined/gateway/http/credentials.h"
#include "confined/gateway/http/grpc.h"
#include "confined/gateway/http/issued_tokens.h"
#include "confined/gateway/http/lfs.h"
#include "confined/gateway/http/server_http2.h"
#include "confined/gateway/http/token_net.h"
#include "lib/policy/requests.h"

#include "fuzz.h"

#define REQUEST "POST /a HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n\r\n"
#define SETTINGS "\0\0\0\4\0\0\0\0\0"

static const struct endpoint host = {"api.test", .port = HTTPS_PORT},
                             other = {"other.test", .port = HTTPS_PORT};
static const struct service service = {.name = (char[]){"api"}, .basic = (char[]){"bot"}};

/* The linker puts this in place of telling the logger. */
int __wrap_message_send(int socket, const void *message);

int __wrap_message_send(int socket, const void *message)
{
    (void)socket, (void)message;
    return 0;
}

/* Whatever is passed on must be one field to a client of HTTP/1 too. */
static void check_fields(const struct head *head)
{
    FOR_EACH_IN (field, head->fields, head->field_count)
        assert(is_token(field->name) && !strpbrk(field->value, "\r\n"));
}

static void check_frames(const uint8_t *data, size_t size)
{
    struct evbuffer *in = evbuffer_new(), *out = evbuffer_new(), *body = evbuffer_new();
    struct server_http2 *link = server_http2_new();
    CLEANUP(bytes_free) struct bytes request = {text_copy(REQUEST), strlen(REQUEST)};

    server_http2_ask(link, &request, true, true);
    server_http2_write(link, out);
    evbuffer_add(in, SETTINGS, sizeof(SETTINGS) - 1);
    evbuffer_add(in, data, size);
    if (server_http2_next(link, in, body) == PARSED_HEAD) {
        assert(link->head.status >= 200 && link->head.status <= 999);
        check_fields(&link->head);
        if (server_http2_next(link, in, body) == PARSED_END && link->head.has_body && link->head.length >= 0)
            assert(evbuffer_get_length(body) == (size_t)link->head.length);
        check_fields(&link->trailers);
    } else {
        assert(!evbuffer_get_length(body));
    }
    server_http2_write(link, out);
    server_http2_free(link);
    evbuffer_free(in);
    evbuffer_free(out);
    evbuffer_free(body);
}

/* In two pieces, against a plain walk over the whole. */
static void check_messages(const uint8_t *data, size_t size)
{
    struct evbuffer *body = evbuffer_new();
    struct grpc_framing framing = {0};
    size_t at = 0;

    while (at + 5 <= size)
        at += 5 + ((size_t)data[at + 1] << 24 | (size_t)data[at + 2] << 16 | (size_t)data[at + 3] << 8 |
                   data[at + 4]);
    evbuffer_add(body, data, size / 2);
    grpc_follow(&framing, body);
    evbuffer_drain(body, size / 2);
    evbuffer_add(body, data + size / 2, size - size / 2);
    assert(grpc_follow(&framing, body) == (at == size));
    evbuffer_free(body);
}

/* No answer makes a token that may go to a host which has named no issuer, or that could end its header. */
static void check_tokens(enum issuing issuing, const char *text)
{
    struct site site = {{host, true}, &service};
    const struct access access = {.sites = &site, .site_count = 1};
    const struct place issuer = {&host, "/token", &service};
    struct evbuffer *answer = evbuffer_new();

    evbuffer_add(answer, text, strlen(text));
    swap_issued_tokens(issuing, &issuer, &access, answer);
    evbuffer_add(answer, "", 1);
    const char *stand_in = strstr((const char *)evbuffer_pullup(answer, -1), TOKEN_STAND_IN);
    if (stand_in) {
        CLEANUP(head_free) struct head request = {.method = text_copy("GET")};
        AUTO_FREE char *value = strndup(stand_in, strcspn(stand_in, "\""));
        head_add(&request, "Authorization", value);
        const char *issued = issued_authorization(&request, &issuer);
        assert(!issued || !strpbrk(issued, "\r\n"));
        assert(!issued_authorization(&request, &(struct place){&other, "/token", &service}));
    }
    evbuffer_free(answer);
}

static char *through_net(const char *text, size_t piece)
{
    struct token_net net = {MESH_FINE};
    struct evbuffer *body = evbuffer_new();
    const size_t size = strlen(text);
    char *passed = calloc(1, size + 1);
    size_t count = 0;

    for (size_t at = 0; at < size; at += piece) {
        evbuffer_add(body, text + at, strnlen(text + at, piece));
        token_net_pass(&net, body, at + piece >= size);
        count += (size_t)evbuffer_remove(body, passed + count, size - count);
    }
    assert(count == size && !evbuffer_get_length(body));
    evbuffer_free(body);
    return passed;
}

/* However the answer is cut up, the same comes out. It is still JSON, and Jansson finds no token in it. */
static void check_net(const char *text)
{
    AUTO_FREE char *whole = through_net(text, strlen(text));
    AUTO_FREE char *pieces = through_net(text, 1 + strlen(text) % 7);
    AUTO_JSON json_t *before = json_parse(text);
    AUTO_JSON json_t *after = json_parse(whole);

    assert(equal(whole, pieces));
    assert(!before || after);
    const char *token = json_member_text(after, "token");
    if (token && strlen(token) >= TOKEN_SIZE_MIN && !strpbrk(token, " \"") && !strstr(text, "\\u"))
        assert(!token[strspn(token, "*")]);
}

static void check_batch(const char *text)
{
    struct verdict verdict = {.service = &service};
    struct outline outline = {0};
    struct error error;

    for (size_t taken = 0, size = strlen(text); taken < size;)
        taken += outline_feed(&outline, text + taken, size - taken);
    AUTO_JSON json_t *body = outline_parse(&outline, &error);
    if (body && lfs_judge_body(body, "/a.git/info/lfs/objects/batch", &verdict)) {
        AUTO_JSON json_t *whole = json_parse(text);
        assert(!whole || equal(member_text(whole, "operation"), "download"));
    }
    outline_free(&outline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(head_free) struct head response = HEAD_EMPTY;
    AUTO_FREE char *text = strndup((const char *)data, size);

    check_frames(data, size);
    check_messages(data, size);
    head_add(&response, "WWW-Authenticate", text);
    note_challenge(&host, &response);
    check_tokens(ISSUES_REGISTRY_TOKEN, text);
    check_tokens(ISSUES_LFS_LINKS, text);
    check_net(text);
    check_batch(text);
    return 0;
}
