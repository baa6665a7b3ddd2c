/* Names become addresses by the host's /etc/hosts and /etc/resolv.conf, without blocking. */
#include "gateway/proxy.h"

#include <event2/dns.h>
#include <netdb.h>
#include <resolv.h>
#include <sys/stat.h>

#define RETIRE_SECONDS 10

/* One reading of the two files. A sandbox may outlive many, on a laptop or with a VPN. */
struct resolver {
    struct evdns_base *dns;
    struct event *retirement;
    char *stamp;
    size_t pending;
    bool was_idle;
};

struct lookup {
    struct resolver *resolver;
    lookup_callback *done;
    void *data;
};

static char *files_stamp(void)
{
    struct stat servers = {0}, hosts = {0};
    stat(_PATH_RESCONF, &servers);
    stat(_PATH_HOSTS, &hosts);
    return text_format("%jd.%ld %jd.%ld", (intmax_t)servers.st_ctim.tv_sec, servers.st_ctim.tv_nsec,
                       (intmax_t)hosts.st_ctim.tv_sec, hosts.st_ctim.tv_nsec);
}

/* libevent still tidies up after its last answer, so this waits one round more. */
static void on_retirement_due(int fd, short what, void *data)
{
    struct resolver *resolver = data;
    (void)fd, (void)what;

    if (!resolver->was_idle) {
        resolver->was_idle = !resolver->pending;
        return;
    }
    evdns_base_free(resolver->dns, 0);
    event_free(resolver->retirement);
    free(resolver->stamp);
    free(resolver);
}

static struct resolver *current_resolver(struct event_base *events)
{
    static struct resolver *current;
    AUTO_FREE char *stamp = files_stamp();

    if (current && equal(current->stamp, stamp))
        return current;
    if (current)
        event_add(current->retirement, &(struct timeval){RETIRE_SECONDS, 0});

    current = must(calloc(1, sizeof(*current)));
    current->stamp = TAKE_POINTER(stamp);
    current->retirement = must(event_new(events, -1, EV_PERSIST, on_retirement_due, current));
    current->dns = must(evdns_base_new(events, 0));
    /* Without the file it asks 127.0.0.1, as libc does. */
    evdns_base_resolv_conf_parse(current->dns, DNS_OPTIONS_ALL, _PATH_RESCONF);
    evdns_base_set_option(current->dns, "randomize-case", "0"); /* some servers don't echo it */
    evdns_base_set_option(current->dns, "max-inflight", "512"); /* two for each connection */
    return current;
}

static void add_family(struct addresses *found, const struct addrinfo *list, int family)
{
    for (; list && found->count < ADDRESSES_MAX; list = list->ai_next) {
        const void *address = list->ai_addr;
        if (list->ai_family == family)
            found->items[found->count++] =
                family == AF_INET ? address_from_ipv4(&((const struct sockaddr_in *)address)->sin_addr)
                                  : ((const struct sockaddr_in6 *)address)->sin6_addr;
    }
}

static void on_answer(int result, struct addrinfo *list, void *data)
{
    AUTO_FREE struct lookup *lookup = data;
    struct addresses found = {0};
    (void)result;

    /* IPv4 first: where one family is broken, it is seldom that one. */
    add_family(&found, list, AF_INET);
    add_family(&found, list, AF_INET6);
    if (list)
        evutil_freeaddrinfo(list);
    lookup->resolver->pending--;
    lookup->done(&found, lookup->data);
}

void lookup_start(struct event_base *events, const struct endpoint *host, lookup_callback *done, void *data)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};

    if (host->is_address) {
        done(&(struct addresses){{host->address}, 1}, data);
    } else if (endpoint_is_localhost(host)) {
        done(&(struct addresses){{address_from_ipv4((uint8_t[]){127, 0, 0, 1}), in6addr_loopback}, 2}, data);
    } else {
        struct lookup *lookup = must(malloc(sizeof(*lookup)));
        *lookup = (struct lookup){current_resolver(events), done, data};
        lookup->resolver->pending++;
        evdns_getaddrinfo(lookup->resolver->dns, host->host, NULL, &hints, on_answer, lookup);
    }
}
