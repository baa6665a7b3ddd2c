/* The rules of [network], and what they let through. Everything here is pure. */
#pragma once

#include "base/text.h"

#include <netinet/in.h>
#include <stdint.h>

#define HOST_SIZE 256
#define ANY_PORT 0
#define PROXY_PORT 3128 /* on the sandbox's loopback */
#define EXPOSED_PORTS_MAX 22

struct endpoint {
    /* The one spelling of the host: lower case, no trailing dot, an IPv6 address in brackets. */
    char host[HOST_SIZE];
    bool is_address;
    struct in6_addr address; /* IPv4 is mapped */
    uint16_t port;
};

struct network_rule {
    bool wildcard; /* stands for the names below `at.host`, or if that is empty for all */
    struct endpoint at;
};

struct network_rules {
    struct network_rule *items;
    size_t count;
};

/* These take any bytes. An IPv4 address is four plain decimals; its other spellings are errors, not names. */
int endpoint_set_host(struct endpoint *endpoint, const char *text, size_t size);
void endpoint_set_address(struct endpoint *endpoint, const struct in6_addr *address);
/* HOST[:PORT]. With a `default_port` of 0, the port is required. */
int endpoint_parse(const char *text, size_t size, uint16_t default_port, struct endpoint *out);
/* localhost, 127.0.0.1 or [::1]. */
bool endpoint_is_localhost(const struct endpoint *endpoint);
/* Those, or the rest of 127.0.0.0/8. */
bool endpoint_is_loopback(const struct endpoint *endpoint);

int network_rule_parse(const char *text, struct network_rule *out, struct error *error);
/* Appends to `out`, whose items the caller frees, also on failure. */
int network_rules_parse(const struct strings *texts, struct network_rules *out, struct error *error);
/* The host's ports that the rules put on the sandbox's loopback, each once. Returns how many. */
int network_exposed_ports(const struct strings *texts, uint16_t out[EXPOSED_PORTS_MAX], struct error *error);
int upstream_parse(const char *text, struct endpoint *out, struct error *error);

/* Whether the agent may ask for the target. For a name, that only earns it a look-up. */
bool network_allows(const struct network_rules *rules, const struct endpoint *target);
/* Whether an allowed name may lead to this address: it is public, or a rule names it. */
bool network_allows_resolved(const struct network_rules *rules, const struct in6_addr *address,
                             uint16_t port);

/* See `check` in struct policy_key. */
int check_network_rule(char *value, struct error *error);
int check_upstream(char *value, struct error *error);

/* network_address.c */
struct in6_addr address_from_ipv4(const void *four_bytes);
bool address_is_public(const struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);
