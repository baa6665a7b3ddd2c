#include "confined/gateway/connection.h"

#include "confined/gateway/core/hidden_refusals.h"
#include "confined/gateway/core/questions.h"
#include "confined/gateway/http/front.h"
#include "confined/gateway/http/head.h"
#include "confined/gateway/names.h"
#include "confined/gateway/outward/dial.h"
#include "confined/gateway/proxy/inbox.h"
#include "confined/gateway/tunnel.h"
#include "lib/base/deadline.h"

enum dialect {
    DIALECT_HTTP,
    DIALECT_SOCKS,
    DIALECT_DIRECT, /* the client believes that it has reached the server */
};

struct connection {
    int client;
    struct seat seat;
    enum dialect dialect;
    bool hides_status_line;
    struct lease lease;
    struct waiter waiter;
    int64_t deadline;
    struct inbox inbox;
};

static void connection_close(struct connection *connection)
{
    close(connection->client);
    seat_leave(&connection->seat);
    free(connection);
}

/* A connection waits for one thing at a time, so nothing else can free it meanwhile. */
static void await_client(struct connection *connection, event_callback_fn next)
{
    const int64_t left = connection->deadline - now_ms();
    const struct timeval patience = {(time_t)(left / 1000), (suseconds_t)(left % 1000 * 1000)};

    if (left <= 0 ||
        event_base_once(gateway_loop, connection->client, EV_READ, next, connection, &patience) < 0)
        connection_close(connection);
}

/* Closing with unread bytes would reset the connection, and the client would lose our answer. */
static void on_farewell(int fd, short what, void *data)
{
    struct connection *connection = data;

    if ((what & EV_READ) && read(fd, connection->inbox.data, sizeof(connection->inbox.data)) > 0)
        await_client(connection, on_farewell);
    else
        connection_close(connection);
}

static void hang_up(struct connection *connection)
{
    shutdown(connection->client, SHUT_WR);
    connection->deadline = now_ms() + INT64_C(1000) * FAREWELL_SECONDS;
    await_client(connection, on_farewell);
}

static char socks_code(unsigned status)
{
    return (char)(status == 403 ? 2 : status == 502 ? 4 : status == 501 ? 7 : 1);
}

static void refuse(struct connection *connection, const struct refusal *refusal)
{
    if (connection->dialect != DIALECT_HTTP || connection->hides_status_line)
        tell_of_refused_host(&connection->lease.target, refusal);
    if (connection->dialect == DIALECT_DIRECT) {
        socket_break(connection->client);
        connection_close(connection);
        return;
    }
    if (connection->dialect == DIALECT_SOCKS) {
        const char reply[10] = {SOCKS_VERSION, socks_code(refusal->status), 0, 1};
        socket_say(connection->client, reply, sizeof(reply));
    } else {
        /* Of a refused CONNECT, most clients show only the status line. */
        AUTO_FREE char *phrase = refusal_phrase(refusal);
        AUTO_FREE char *body = text_format("agentsh: %s\n", refusal->why.text);
        AUTO_FREE char *reply = text_format("HTTP/1.1 %u %s\r\nContent-Type: text/plain\r\nContent-Length: "
                                            "%zu\r\nConnection: close\r\n\r\n%s",
                                            refusal->status, phrase, strlen(body), body);
        socket_say(connection->client, reply, strlen(reply));
    }
    hang_up(connection);
}

static void consent(const struct connection *connection)
{
    static const char socks[10] = {SOCKS_VERSION, 0, 0, 1},
                      http[] = "HTTP/1.1 200 Connection established\r\n\r\n";

    if (connection->dialect == DIALECT_SOCKS)
        socket_say(connection->client, socks, sizeof(socks));
    if (connection->dialect == DIALECT_HTTP)
        socket_say(connection->client, http, strlen(http));
}

static void on_dialled(void *owner, int server, const struct refusal *refusal)
{
    struct connection *connection = owner;

    if (server < 0) {
        refuse(connection, refusal);
        return;
    }
    consent(connection);
    tunnel_start(connection->client, connection->seat, server, &connection->lease);
    free(connection);
}

static void follow_rules(void *owner)
{
    struct connection *connection = owner;
    struct lease *lease = &connection->lease;
    struct refusal refusal;

    lease->reach = access_reach(&rulebook.access, &lease->target);
    if ((lease->reach == REACH_TUNNEL || lease->reach == REACH_SERVICE) &&
        !seat_assign(&connection->seat, &lease->target)) {
        report_connection(&lease->target, false, "too many connections", "");
        refusal_set(&refusal, 503, "%s:%u has its share of the sandbox's connections; close some",
                    lease->target.host, lease->target.port);
        refuse(connection, &refusal);
        return;
    }
    switch (lease->reach) {
    case REACH_TUNNEL:
        dial_start(lease, false, on_dialled, connection);
        return;
    case REACH_SERVICE:
        consent(connection);
        front_start_service(connection->client, connection->seat, &lease->target);
        free(connection);
        return;
    case REACH_DENIED:
    case REACH_NO_RULE:
        break;
    }
    report_unallowed(&connection->waiter, &lease->target, lease->reach, &refusal);
    refuse(connection, &refusal);
}

static void decide(struct connection *connection)
{
    if (!question_await(&connection->waiter, &connection->lease.target, follow_rules, connection))
        follow_rules(connection);
}

static void on_request(int fd, short what, void *data);

static void take_socks_greeting(struct connection *connection)
{
    const ssize_t size = socks_parse_greeting(connection->inbox.data, connection->inbox.size);

    if (size != 0)
        socket_say(connection->client, (const char[]){SOCKS_VERSION, size < 0 ? '\xff' : '\0'}, 2);
    if (size < 0) {
        report_connection(&connection->lease.target, false, "bad request", "");
        hang_up(connection);
        return;
    }
    connection->dialect = size ? DIALECT_SOCKS : DIALECT_HTTP;
    inbox_take(&connection->inbox, connection->client, (size_t)size);
    await_client(connection, on_request);
}

static void take_request(struct connection *connection)
{
    struct inbox *inbox = &connection->inbox;
    struct endpoint *target = &connection->lease.target;
    struct refusal refusal = {0};

    const ssize_t size = connection->dialect == DIALECT_SOCKS
                             ? socks_parse_request(inbox->data, inbox->size, target)
                             : connect_parse_request(inbox->data, inbox->size, target, &refusal.why);
    if (size == -ENOMSG) {
        front_start_proxy(connection->client, connection->seat, inbox->data, inbox->taken);
        free(connection);
    } else if (size < 0) {
        report_connection(target, false, "bad request", "");
        refusal.status = size == -EMSGSIZE ? 431 : size == -ENOTSUP ? 501 : 400;
        refuse(connection, &refusal);
    } else if (size == 0) {
        inbox_take(inbox, connection->client, 0);
        await_client(connection, on_request);
    } else {
        connection->hides_status_line = client_hides_status_line(inbox->data, (size_t)size);
        inbox_take(inbox, connection->client, (size_t)size);
        decide(connection);
    }
}

static void on_request(int fd, short what, void *data)
{
    struct connection *connection = data;

    if (!(what & EV_READ) || !inbox_peek(&connection->inbox, fd))
        connection_close(connection);
    else if (connection->dialect == DIALECT_HTTP && connection->inbox.data[0] == SOCKS_VERSION)
        take_socks_greeting(connection);
    else
        take_request(connection);
}

/* The address that the client dialled says what it wants. False if that is the proxy. */
static bool find_target(int client, struct endpoint *target)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } dialled = {.ipv6 = {0}};
    socklen_t size = sizeof(dialled);

    getsockname(client, &dialled.any, &size);
    const struct in6_addr address =
        dialled.any.sa_family == AF_INET ? address_from_ipv4(&dialled.ipv4.sin_addr) : dialled.ipv6.sin6_addr;
    const uint16_t port = ntohs(dialled.ipv4.sin_port); /* IPv6 has it in the same place */

    if (address_is_loopback(&address) && port == PROXY_PORT)
        return false;
    *target = (struct endpoint){"localhost", .port = port};
    if (!address_is_loopback(&address))
        names_find(&address, target);
    return true;
}

void connection_start(int client, struct seat seat)
{
    struct connection *connection = must(calloc(1, sizeof(*connection)));

    connection->client = client;
    connection->seat = seat;
    connection->dialect = find_target(client, &connection->lease.target) ? DIALECT_DIRECT : DIALECT_HTTP;
    connection->deadline = now_ms() + INT64_C(1000) * REQUEST_SECONDS;
    socket_tune(client);

    if (connection->dialect == DIALECT_DIRECT)
        decide(connection);
    else
        await_client(connection, on_request);
}
