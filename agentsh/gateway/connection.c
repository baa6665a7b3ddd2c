/* A client's way from its request, through the rules, to a tunnel or a refusal. */
#include "base/deadline.h"
#include "base/message.h"
#include "base/protocol.h"
#include "gateway/proxy.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/param.h>

#define REQUEST_MS 30000
#define CONNECT_MS 30000
#define CONNECT_WITH_ALTERNATIVE_MS 4000
#define FAREWELL_MS 2000
#define REFUSALS_MAX 32

enum dialect {
    DIALECT_HTTP,
    DIALECT_SOCKS,
    DIALECT_RAW /* an exposed port */
};

struct inbox {
    char data[HEAD_MAX];
    size_t size;
};

struct connection {
    const struct service *service;
    int client, server;
    enum dialect dialect;
    struct http_request request;
    bool through_upstream;
    struct addresses addresses;
    size_t tried;
    int connect_error;
    int64_t deadline;
    struct inbox from_client, from_upstream;
};

struct refusal {
    const char *status;
    char socks_code;
};

static const struct refusal malformed = {"400 Bad Request", 1};
static const struct refusal forbidden = {"403 Forbidden", 2};
static const struct refusal oversized = {"431 Request Header Fields Too Large", 1};
static const struct refusal unreachable = {"502 Bad Gateway", 4};
static const struct refusal overloaded = {"503 Service Unavailable", 1};
static const struct refusal unsupported = {"501 Not Implemented", 7};

static size_t pending_count;

static void connection_free(struct connection *connection)
{
    close_fd(&connection->client);
    close_fd(&connection->server);
    free(connection->request.head);
    free(connection);
    pending_count--;
}

/* A connection waits for one thing at a time, so nothing else can free it meanwhile. */
static void await(struct connection *connection, int fd, short what, event_callback_fn next)
{
    const int64_t left = MAX(0, connection->deadline - now_ms());
    const struct timeval patience = {(time_t)(left / 1000), (suseconds_t)(left % 1000 * 1000)};

    if (!left)
        fd = -1, what = EV_TIMEOUT;
    if (event_base_once(connection->service->events, fd, what, next, connection, &patience) < 0)
        abort();
}

/* False once the peer has gone or is out of time. */
static bool inbox_fill(struct inbox *inbox, int fd, short what)
{
    if (!(what & EV_READ))
        return false;
    const ssize_t size = read(fd, inbox->data + inbox->size, sizeof(inbox->data) - inbox->size);
    inbox->size += (size_t)MAX(0, size);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static void inbox_drop(struct inbox *inbox, size_t size)
{
    inbox->size -= size;
    memmove(inbox->data, inbox->data + size, inbox->size);
}

/* For the first few bytes on a socket, which always fit. A peer that has gone shows at the next read. */
static void say(int socket, const char *data, size_t size)
{
    send(socket, data, size, MSG_NOSIGNAL);
}

/* Waits for the keeper if need be: a flood must not hide a decision from it. */
static void report(const struct connection *connection, bool allowed, const char *reason, const char *address)
{
    struct network_decision decision = {.port = connection->request.target.port, .allowed = allowed};
    const struct message message = {MESSAGE_NETWORK_DECISION, &decision, sizeof(decision)};
    int r;

    memccpy(decision.host, connection->request.target.host, '\0', sizeof(decision.host));
    memccpy(decision.reason, reason, '\0', sizeof(decision.reason));
    memccpy(decision.address, address, '\0', sizeof(decision.address));
    while ((r = message_send(KEEPER_CHANNEL, &message)) == -EAGAIN)
        poll(&(struct pollfd){.fd = KEEPER_CHANNEL, .events = POLLOUT}, 1, -1);
    if (r < 0)
        _exit(EXIT_FAILURE);
}

/* Closing with unread bytes would reset the connection, and the client would lose our answer. */
static void on_farewell(int fd, short what, void *data)
{
    struct connection *connection = data;

    connection->from_client.size = 0;
    if (inbox_fill(&connection->from_client, fd, what))
        await(connection, fd, EV_READ, on_farewell);
    else
        connection_free(connection);
}

static void hang_up(struct connection *connection)
{
    close_fd(&connection->server);
    shutdown(connection->client, SHUT_WR);
    connection->deadline = now_ms() + FAREWELL_MS;
    await(connection, connection->client, EV_READ, on_farewell);
}

PRINTF_LIKE(3, 4)
static void refuse(struct connection *connection, const struct refusal *refusal, const char *format, ...)
{
    char why[sizeof(struct error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why, sizeof(why), format, arguments);
    va_end(arguments);

    if (connection->dialect == DIALECT_SOCKS) {
        const char reply[10] = {SOCKS_VERSION, refusal->socks_code, 0, 1};
        say(connection->client, reply, sizeof(reply));
    } else if (connection->dialect == DIALECT_HTTP) {
        /* Of a refused CONNECT, most clients show only the status line. */
        AUTO_FREE char *body = text_format("agentsh: %s\n", why);
        AUTO_FREE char *reply = text_format("HTTP/1.1 %s (agentsh: %s)\r\nContent-Type: text/plain\r\n"
                                            "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                                            refusal->status, why, strlen(body), body);
        say(connection->client, reply, strlen(reply));
    }
    hang_up(connection);
}

/* Small writes pass at once, and a peer that has vanished is noticed. */
static void tune(int socket)
{
    static const int on = 1, idle_seconds = 120;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof(idle_seconds));
}

static char *concatenate(const char *first, size_t first_size, const char *second, size_t second_size)
{
    char *both = must(malloc(first_size + second_size + 1));
    memcpy(mempcpy(both, first, first_size), second, second_size);
    return both;
}

static void open_tunnel(struct connection *connection)
{
    static const char socks_reply[10] = {SOCKS_VERSION, 0, 0, 1};
    struct http_request *request = &connection->request;
    const struct inbox *early = &connection->from_client, *banner = &connection->from_upstream;

    const bool socks = connection->dialect == DIALECT_SOCKS;
    const char *reply = socks ? socks_reply
                        : connection->dialect == DIALECT_HTTP && !request->head
                            ? "HTTP/1.1 200 Connection established\r\n\r\n"
                            : "";
    const size_t reply_size = socks ? sizeof(socks_reply) : strlen(reply);
    const char *head = request->head ?: "";
    const size_t early_size = body_scan(&request->body, early->data, early->size);

    AUTO_FREE char *to_client = concatenate(reply, reply_size, banner->data, banner->size);
    AUTO_FREE char *to_server = concatenate(head, strlen(head), early->data, early_size);
    tune(connection->client);
    tune(connection->server);
    tunnel_start(connection->service->events,
                 (struct tunnel_end){take_fd(&connection->client), to_client, reply_size + banner->size},
                 (struct tunnel_end){take_fd(&connection->server), to_server, strlen(head) + early_size},
                 request->body);
    connection_free(connection);
}

static void on_upstream_answer(int fd, short what, void *data)
{
    struct connection *connection = data;
    struct inbox *inbox = &connection->from_upstream;
    unsigned status = 0;

    const ssize_t size =
        inbox_fill(inbox, fd, what) ? http_parse_status(inbox->data, inbox->size, &status) : -1;
    if (size == 0) {
        await(connection, fd, EV_READ, on_upstream_answer);
    } else if (size < 0) {
        refuse(connection, &unreachable, "the upstream proxy gave no HTTP answer");
    } else if (status / 100 != 2) {
        refuse(connection, &unreachable, "the upstream proxy answered %u", status);
    } else {
        inbox_drop(inbox, (size_t)size);
        open_tunnel(connection);
    }
}

static void ask_upstream(struct connection *connection)
{
    const struct endpoint *target = &connection->request.target;
    AUTO_FREE char *request = text_format("CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n\r\n", target->host,
                                          target->port, target->host, target->port);

    say(connection->server, request, strlen(request));
    connection->deadline = now_ms() + CONNECT_MS;
    await(connection, connection->server, EV_READ, on_upstream_answer);
}

static const struct endpoint *next_hop(const struct connection *connection)
{
    return connection->through_upstream ? &connection->service->upstream : &connection->request.target;
}

static int start_connecting(const struct in6_addr *address, uint16_t port)
{
    const struct sockaddr_in6 ipv6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = *address};
    const struct sockaddr_in ipv4 = {AF_INET, htons(port), {address->s6_addr32[3]}};
    const bool mapped = IN6_IS_ADDR_V4MAPPED(address);

    AUTO_CLOSE int fd = socket(mapped ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return negative_errno();
    const int r = mapped ? connect(fd, (const struct sockaddr *)&ipv4, sizeof(ipv4))
                         : connect(fd, (const struct sockaddr *)&ipv6, sizeof(ipv6));
    return r < 0 && errno != EINPROGRESS ? negative_errno() : take_fd(&fd);
}

static void on_connected(int fd, short what, void *data);

static void try_next_address(struct connection *connection)
{
    const struct addresses *addresses = &connection->addresses;
    const struct endpoint *hop = next_hop(connection);

    close_fd(&connection->server);
    while (connection->tried < addresses->count) {
        connection->server = start_connecting(&addresses->items[connection->tried++], hop->port);
        if (connection->server >= 0) {
            connection->deadline =
                now_ms() + (connection->tried < addresses->count ? CONNECT_WITH_ALTERNATIVE_MS : CONNECT_MS);
            await(connection, connection->server, EV_WRITE, on_connected);
            return;
        }
        connection->connect_error = connection->connect_error ?: -connection->server;
    }
    refuse(connection, &unreachable, "can't reach %s%s:%u: %s",
           connection->through_upstream ? "the upstream proxy " : "", hop->host, hop->port,
           addresses->count ? strerror(connection->connect_error) : "the name did not resolve");
}

static void on_connected(int fd, short what, void *data)
{
    struct connection *connection = data;
    int failure = ETIMEDOUT;
    socklen_t size = sizeof(failure);

    if (what & EV_WRITE)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    if (failure) {
        connection->connect_error = connection->connect_error ?: failure;
        try_next_address(connection);
    } else if (connection->through_upstream && !connection->request.for_upstream) {
        ask_upstream(connection);
    } else {
        open_tunnel(connection);
    }
}

/* Only the addresses that pass here are ever dialled, and the name is never looked up again. */
static void on_resolved(const struct addresses *found, void *data)
{
    struct connection *connection = data;
    const struct endpoint *target = &connection->request.target;

    FOR_EACH_IN (address, found->items, found->count)
        if (connection->through_upstream ||
            network_allows_resolved(&connection->service->rules, address, target->port))
            connection->addresses.items[connection->addresses.count++] = *address;

    if (found->count && !connection->addresses.count) {
        struct endpoint private;
        endpoint_set_address(&private, &found->items[0]);
        report(connection, false, "private address", private.host);
        refuse(connection, &forbidden,
               "%s leads to a private address; to allow that, add to [network]: allow = %s:%u", target->host,
               private.host, target->port);
        return;
    }
    report(connection, true, found->count ? "rule" : "not resolved", "");
    try_next_address(connection);
}

static void decide(struct connection *connection)
{
    const struct service *service = connection->service;
    const struct endpoint *target = &connection->request.target;

    if (!network_allows(&service->rules, target)) {
        report(connection, false, "no rule", "");
        refuse(connection, &forbidden, "not in the policy; to allow it, add to [network]: allow = %s:%u",
               target->host, target->port);
        return;
    }
    connection->through_upstream = service->has_upstream && !endpoint_is_loopback(target);
    lookup_start(service->events, next_hop(connection), on_resolved, connection);
}

static ssize_t parse_request(struct connection *connection, struct error *error)
{
    struct inbox *inbox = &connection->from_client;

    if (connection->dialect == DIALECT_HTTP) {
        if (!inbox->size || inbox->data[0] != SOCKS_VERSION)
            return http_parse_request(inbox->data, inbox->size, connection->service->has_upstream,
                                      &connection->request, error);
        const ssize_t size = socks_parse_greeting(inbox->data, inbox->size);
        if (size == 0)
            return 0;
        say(connection->client, (const char[]){SOCKS_VERSION, size < 0 ? '\xff' : '\0'}, 2);
        connection->dialect = size < 0 ? DIALECT_RAW : DIALECT_SOCKS; /* that was the whole refusal */
        if (size < 0)
            return size;
        inbox_drop(inbox, (size_t)size);
    }
    return socks_parse_request(inbox->data, inbox->size, &connection->request.target);
}

static void on_request(int fd, short what, void *data)
{
    struct connection *connection = data;
    struct error error = {""};

    if (!inbox_fill(&connection->from_client, fd, what)) {
        connection_free(connection);
        return;
    }
    const ssize_t size = parse_request(connection, &error);
    if (size == 0) {
        await(connection, fd, EV_READ, on_request);
    } else if (size < 0) {
        report(connection, false, "bad request", "");
        refuse(connection,
               size == -EMSGSIZE  ? &oversized
               : size == -ENOTSUP ? &unsupported
                                  : &malformed,
               "%s", error.text);
    } else {
        inbox_drop(&connection->from_client, (size_t)size);
        decide(connection);
    }
}

void connection_start(const struct service *service, int client, uint16_t port)
{
    struct connection *connection = must(calloc(1, sizeof(*connection)));
    const size_t count = ++pending_count + tunnel_count();

    connection->service = service;
    connection->client = client;
    connection->server = -1;
    connection->deadline = now_ms() + REQUEST_MS;
    if (port != PROXY_PORT) {
        connection->dialect = DIALECT_RAW;
        connection->request.target = (struct endpoint){"localhost", .port = port};
    }

    if (count > CONNECTIONS_MAX)
        report(connection, false, "too many connections", "");
    if (count > CONNECTIONS_MAX + REFUSALS_MAX)
        connection_free(connection);
    else if (count > CONNECTIONS_MAX)
        refuse(connection, &overloaded, "a sandbox may have %d connections; close some", CONNECTIONS_MAX);
    else if (connection->dialect == DIALECT_RAW)
        decide(connection);
    else
        await(connection, client, EV_READ, on_request);
}
