/* The proxy: one unprivileged process for a sandbox, on the host's network. It has one thread. */
#pragma once

#include "base/cleanup.h"
#include "gateway/request.h"

#include <event2/event.h>

#define KEEPER_CHANNEL 3
#define CONNECTIONS_MAX 256
#define ADDRESSES_MAX 16

struct service {
    struct event_base *events;
    struct network_rules rules;
    bool has_upstream;
    struct endpoint upstream;
};

/* confine.c: gives up root, and all that serving doesn't need. */
int proxy_confine(struct error *error);

/* client.c: joins standard input and output to HOST:PORT through the proxy, from inside a sandbox. */
int client_run(const char *host, const char *port, struct error *error);

/* connection.c: serves a client that came to `port` of the sandbox's loopback. Takes over the socket. */
void connection_start(const struct service *service, int client, uint16_t port);

/* lookup.c */
struct addresses {
    struct in6_addr items[ADDRESSES_MAX];
    size_t count;
};

/* `done` is called once, perhaps before this returns. It gets no addresses if the name has none. */
typedef void lookup_callback(const struct addresses *found, void *data);
void lookup_start(struct event_base *events, const struct endpoint *host, lookup_callback *done, void *data);

/* tunnel.c */
struct tunnel_end {
    int socket;
    const char *greeting; /* sent to this end first */
    size_t greeting_size;
};

/* Call as root, which may have larger pipes. */
int tunnels_prepare(struct error *error);
/* Takes over both sockets, and copies the greetings. The client may send as much as `body` has left. */
void tunnel_start(struct event_base *events, struct tunnel_end client, struct tunnel_end server,
                  struct body body);
size_t tunnel_count(void);
