#include "confined/renewer/token_post.h"

#include "lib/base/cleanup.h"
#include "lib/network/trust_places.h"

#include <llhttp.h>
#include <netdb.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#define CONNECT_SECONDS 5
#define ANSWER_SECONDS 30

static void release_chain(BIO **chain)
{
    BIO_free_all(*chain);
}

/* An IPv6 address loses its brackets. */
static char *bare_host(const struct endpoint *at)
{
    const char *start = at->host + (at->host[0] == '[');
    return must(strndup(start, strcspn(start, "]")));
}

static int connect_to_address(const struct addrinfo *address)
{
    const struct timeval to_connect = {CONNECT_SECONDS}, to_answer = {ANSWER_SECONDS};

    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &to_connect, sizeof(to_connect)) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &to_answer, sizeof(to_answer)) < 0 ||
        connect(fd, address->ai_addr, address->ai_addrlen) < 0)
        return errno == EINPROGRESS ? -ETIMEDOUT : negative_errno();
    return take_fd(&fd);
}

static int connect_to(const struct endpoint *at, struct error *error)
{
    AUTO_FREE char *host = bare_host(at);
    AUTO_FREE char *port = text_format("%u", at->port);
    struct addrinfo *found = NULL;
    int fd = -EHOSTUNREACH;

    if (getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return fail(error, EHOSTUNREACH, "the name %s did not resolve", at->host);
    for (const struct addrinfo *address = found; address && fd < 0; address = address->ai_next)
        fd = connect_to_address(address);
    freeaddrinfo(found);
    return fd < 0 ? fail_with(error, fd, "can't reach %s:%u", at->host, at->port) : fd;
}

static int pass_proxy(const struct token_post *post, BIO *stream, struct error *error)
{
    const char *credentials = post->proxy_credentials;
    AUTO_FREE char *port = text_format("%u", post->server.at.port);
    AUTO_FREE char *user = credentials ? must(strndup(credentials, strcspn(credentials, ":"))) : NULL;
    const char *password = user && credentials[strlen(user)] ? credentials + strlen(user) + 1 : NULL;

    if (!OSSL_HTTP_proxy_connect(stream, post->server.at.host, port, user, password, ANSWER_SECONDS, NULL,
                                 NULL))
        return fail(error, ECONNREFUSED, "the upstream proxy gave no way to %s", post->server.at.host);
    return 0;
}

static bool expect_host(SSL *tls, const struct endpoint *server)
{
    AUTO_FREE char *host = bare_host(server);

    if (server->is_address)
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host);
    return SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host);
}

static int start_tls(const struct endpoint *server, BIO **stream, struct error *error)
{
    SSL_CTX *context = must(SSL_CTX_new(TLS_client_method()));
    SSL *tls = NULL;

    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    const bool has_roots = SSL_CTX_load_verify_file(context, host_bundle());
    *stream = BIO_push(must(BIO_new_ssl(context, true)), *stream);
    SSL_CTX_free(context);
    BIO_get_ssl(*stream, &tls);

    if (!has_roots || !expect_host(tls, server))
        return fail(error, EIO, "no certificate can be verified; install ca-certificates");
    if (BIO_do_handshake(*stream) > 0)
        return 0;
    if (SSL_get_verify_result(tls) != X509_V_OK)
        return fail(error, EKEYREJECTED, "the certificate of %s is refused: %s", server->host,
                    X509_verify_cert_error_string(SSL_get_verify_result(tls)));
    return fail(error, EPROTO, "TLS with %s failed", server->host);
}

static int send_request(const struct token_post *post, BIO *stream, struct error *error)
{
    const struct endpoint *at = &post->server.at;
    AUTO_FREE char *authority =
        at->port == HTTPS_PORT ? text_copy(at->host) : text_format("%s:%u", at->host, at->port);
    CLEANUP(bytes_free) struct bytes request = {0};

    request.data = text_format("POST %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: agentsh/" VERSION "\r\n"
                               "Accept: application/json\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
                               "Connection: close\r\n\r\n%s",
                               post->path, authority, post->type, post->body.size, post->body.data);
    request.size = strlen(request.data);
    if (BIO_write(stream, request.data, (int)request.size) != (int)request.size)
        return fail(error, EPIPE, "%s hung up", at->host);
    return 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t size)
{
    struct bytes *answer = parser->data;

    if (size > TOKEN_ANSWER_MAX - answer->size)
        return HPE_USER;
    memcpy(answer->data + answer->size, data, size);
    answer->size += size;
    return 0;
}

static int on_end(llhttp_t *parser)
{
    return parser->status_code < 200 ? 0 : HPE_PAUSED;
}

static int read_answer(BIO *stream, unsigned *status, struct bytes *answer, struct error *error)
{
    const llhttp_settings_t settings = {.on_body = on_body, .on_message_complete = on_end};
    llhttp_errno_t outcome = HPE_OK;
    llhttp_t parser;
    char piece[4096];
    int size = 1;

    llhttp_init(&parser, HTTP_RESPONSE, &settings);
    parser.data = answer;
    while (outcome == HPE_OK && size > 0) {
        size = BIO_read(stream, piece, sizeof(piece));
        outcome = size > 0 ? llhttp_execute(&parser, piece, (size_t)size) : llhttp_finish(&parser);
    }
    *status = parser.status_code;
    if (outcome != HPE_PAUSED)
        return fail(error, EPROTO, "its OAuth server gave no whole answer within %d seconds", ANSWER_SECONDS);
    return 0;
}

int token_post_send(const struct token_post *post, unsigned *status, struct bytes *answer,
                    struct error *error)
{
    *answer = (struct bytes){must(calloc(1, TOKEN_ANSWER_MAX + 1))};

    const int fd = connect_to(post->proxy ? post->proxy : &post->server.at, error);
    if (fd < 0)
        return fd;
    CLEANUP(release_chain) BIO *stream = must(BIO_new_socket(fd, BIO_CLOSE));

    int r = post->proxy ? pass_proxy(post, stream, error) : 0;
    if (r < 0)
        return r;

    r = post->server.is_secure ? start_tls(&post->server.at, &stream, error) : 0;
    if (r < 0)
        return r;

    r = send_request(post, stream, error);
    if (r < 0)
        return r;
    return read_answer(stream, status, answer, error);
}
