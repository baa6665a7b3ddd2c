/* Carries bytes both ways as they come. A side isn't read while the other has yet to take the last lot. */
#include "gateway/proxy.h"

#include <fcntl.h>
#include <sys/socket.h>

#define PIPE_COUNT 4
#define PIPE_SIZE (1 << 20)
#define COPY_SIZE 65536
#define HALF_CLOSED_SECONDS 600

/*
 * splice() needs a pipe, and the kernel rations those by user, across all accounts' proxies. So a few are
 * lent out for as long as they hold data, and a flow that finds none free copies instead.
 */
static struct conduit {
    int fds[2];
    size_t held;
} conduits[PIPE_COUNT];

struct flow {
    struct tunnel *tunnel;
    struct flow *opposite;
    int from, to;
    struct event *readable, *writable;
    struct body body;
    struct conduit *conduit; /* what is waiting to be sent is either here, */
    char *backlog;           /* or here */
    size_t backlog_size, backlog_sent;
    bool ended;
};

struct tunnel {
    struct flow up, down;
};

static size_t open_tunnels;
static char scratch[COPY_SIZE];

int tunnels_prepare(struct error *error)
{
    FOR_EACH (conduit, conduits) {
        if (pipe2(conduit->fds, O_CLOEXEC | O_NONBLOCK) < 0)
            return fail_errno(error, "pipe");
        fcntl(conduit->fds[0], F_SETPIPE_SZ, PIPE_SIZE); /* a smaller one is only slower */
    }
    return 0;
}

size_t tunnel_count(void)
{
    return open_tunnels;
}

static void discard_waiting(struct flow *flow)
{
    if (flow->conduit) {
        /* The pipe's next user must get none of these bytes. */
        while (read(flow->conduit->fds[0], scratch, sizeof(scratch)) > 0)
            continue;
        TAKE_POINTER(flow->conduit)->held = 0;
    }
    free(TAKE_POINTER(flow->backlog));
}

/* A reset lets each side tell a broken stream from a complete one. */
static void tunnel_close(struct tunnel *tunnel, bool reset)
{
    struct flow *const flows[] = {&tunnel->up, &tunnel->down};
    const struct linger at_once = {.l_onoff = 1};

    FOR_EACH (flow, flows) {
        discard_waiting(*flow);
        event_free((*flow)->readable);
        event_free((*flow)->writable);
    }
    FOR_EACH (flow, flows) {
        if (reset)
            setsockopt((*flow)->from, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
        close((*flow)->from);
    }
    free(tunnel);
    open_tunnels--;
}

static void await(struct flow *flow)
{
    const struct timeval patience = {HALF_CLOSED_SECONDS, 0};
    const bool waiting = flow->conduit || flow->backlog;

    event_del(waiting ? flow->readable : flow->writable);
    if (event_add(waiting ? flow->writable : flow->readable, flow->opposite->ended ? &patience : NULL) < 0)
        abort();
}

static void flow_end(struct flow *flow)
{
    if (flow->opposite->ended) {
        tunnel_close(flow->tunnel, false);
        return;
    }
    flow->ended = true;
    discard_waiting(flow);
    event_del(flow->readable);
    event_del(flow->writable);
    shutdown(flow->to, SHUT_WR);
    await(flow->opposite);
}

static void set_backlog(struct flow *flow, const char *data, size_t size)
{
    flow->backlog = size ? memcpy(must(malloc(size)), data, size) : NULL;
    flow->backlog_size = size;
    flow->backlog_sent = 0;
}

static void send_waiting(struct flow *flow)
{
    ssize_t sent = 0;

    if (flow->conduit) {
        sent = splice(flow->conduit->fds[0], NULL, flow->to, NULL, flow->conduit->held, SPLICE_F_NONBLOCK);
        if (sent > 0 && (flow->conduit->held -= (size_t)sent) == 0)
            flow->conduit = NULL;
    } else if (flow->backlog) {
        sent = write(flow->to, flow->backlog + flow->backlog_sent, flow->backlog_size - flow->backlog_sent);
        if (sent > 0 && (flow->backlog_sent += (size_t)sent) == flow->backlog_size)
            free(TAKE_POINTER(flow->backlog));
    }

    /* A server that hung up may have answered first. One that is told of the end closes, and the client then
     * sends its next request on a new connection. */
    const bool broken = sent < 0 && errno != EAGAIN;
    if (broken ? flow == &flow->tunnel->up : flow->body.overrun && !flow->backlog)
        flow_end(flow);
    else if (!broken)
        await(flow);
    else
        tunnel_close(flow->tunnel, true);
}

/* Like read(). Whatever follows the body counts as the end. */
static ssize_t receive(struct flow *flow)
{
    if (flow->body.state == BODY_ENDLESS)
        FOR_EACH (conduit, conduits)
            if (!conduit->held) {
                const ssize_t size =
                    splice(flow->from, NULL, conduit->fds[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);
                if (size > 0) {
                    conduit->held = (size_t)size;
                    flow->conduit = conduit;
                }
                /* splice() stops short at urgent data, which read() steps over. */
                if (size > 0 || (size < 0 && errno != EAGAIN))
                    return size;
                break;
            }

    const ssize_t size = read(flow->from, scratch, sizeof(scratch));
    if (size <= 0)
        return size;
    set_backlog(flow, scratch, body_scan(&flow->body, scratch, (size_t)size));
    return (ssize_t)flow->backlog_size;
}

static void on_ready(int fd, short what, void *data)
{
    struct flow *flow = data;
    const ssize_t size = what & EV_READ ? receive(flow) : 1;
    (void)fd;

    if ((what & EV_TIMEOUT) || (size < 0 && errno != EAGAIN))
        tunnel_close(flow->tunnel, true);
    else if (size == 0)
        flow_end(flow);
    else
        send_waiting(flow);
}

static void flow_prepare(struct event_base *events, struct flow *flow, const struct tunnel_end *to)
{
    flow->to = to->socket;
    flow->readable = must(event_new(events, flow->from, EV_READ | EV_PERSIST, on_ready, flow));
    flow->writable = must(event_new(events, flow->to, EV_WRITE | EV_PERSIST, on_ready, flow));
    set_backlog(flow, to->greeting, to->greeting_size);
    await(flow);
}

void tunnel_start(struct event_base *events, struct tunnel_end client, struct tunnel_end server,
                  struct body body)
{
    struct tunnel *tunnel = must(malloc(sizeof(*tunnel)));

    tunnel->up = (struct flow){tunnel, &tunnel->down, client.socket, .body = body};
    tunnel->down = (struct flow){tunnel, &tunnel->up, server.socket, .body = {BODY_ENDLESS}};
    flow_prepare(events, &tunnel->up, &server);
    flow_prepare(events, &tunnel->down, &client);
    open_tunnels++;
}
