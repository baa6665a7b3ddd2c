/* Hosts, ports and ranges, as a policy and a client write them. Everything here is pure. */
#pragma once

#include "lib/base/text.h"

#include <netinet/in.h>
#include <stdint.h>

#define HOST_SIZE 256
#define ANY_PORT 0
#define HTTP_PORT 80
#define HTTPS_PORT 443
#define PROXY_PORT 3128 /* on the sandbox's loopback */
#define EXPOSED_PORTS_MAX 22
#define SANDBOX_ADDRESS_TEXT "198.18.0.1" /* see lib/network/made_up_addresses.h */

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
/* Such as shop.localhost, which stands for the loopback of whoever asks. */
bool endpoint_is_below_localhost(const struct endpoint *endpoint);
/* What can only mean the sandbox when the agent says it: those names, 0.0.0.0, and its own name and address.
 */
bool endpoint_means_sandbox(const struct endpoint *endpoint);

int network_rule_parse(const char *text, struct network_rule *out, struct error *error);
/* The same, for a rule that refuses, and so may name every port of localhost. */
int network_denial_parse(const char *text, struct network_rule *out, struct error *error);
int upstream_parse(const char *text, struct endpoint *out, struct error *error);

/* A target whose port is ANY_PORT is a name being looked up, and matches a rule for any port. */
bool network_rule_matches(const struct network_rule *rule, const struct endpoint *target);
bool network_rules_match(const struct network_rules *rules, const struct endpoint *target);
/* Whether `wide` matches all that `narrow` does. */
bool network_rule_covers(const struct network_rule *wide, const struct network_rule *narrow);
/* Whether anything matches both. */
bool network_rules_overlap(const struct network_rule *a, const struct network_rule *b);
/* Its one spelling, for the caller to free. */
char *network_rule_text(const struct network_rule *rule);

/* See `check` in struct policy_key. */
int check_network_rule(char *value, struct error *error);
int check_ask_rule(char *value, struct error *error);
int check_denial(char *value, struct error *error);
int check_address_range(char *value, struct error *error);
int check_upstream(char *value, struct error *error);

struct address_range {
    uint8_t prefix[16];
    unsigned bits;
};

/* ADDRESS/BITS, or one address. IPv4 is mapped. */
int address_range_parse(const char *text, struct address_range *out, struct error *error);

/* network_address.c */
bool address_within(const struct in6_addr *address, const struct address_range *range);
struct in6_addr address_from_ipv4(const void *four_bytes);
bool address_is_public(const struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);
