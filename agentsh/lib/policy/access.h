/* Where an agent may connect, by all of its rules together. The gateway and agentctl both ask here. Pure. */
#pragma once

#include "lib/policy/services.h"

#include <time.h>

struct site {
    struct service_url url;
    const struct service *service;
};

/* A rule from agentctl allow --for. Written down, it is the line "UNTIL RULE". */
struct timed_rule {
    time_t until;
    struct network_rule rule;
};

struct access {
    struct network_rules allow, deny, ask, ask_except;
    struct address_range *ranges;
    size_t range_count;
    struct site *sites;
    size_t site_count;
    struct timed_rule *timed;
    size_t timed_count;
};

enum reach {
    REACH_NO_RULE,
    REACH_DENIED,
    REACH_TUNNEL,  /* bytes pass unopened */
    REACH_SERVICE, /* each request is judged */
};

/* `timed` is lines of timed rules. `out` points into `policy`. Free it whatever the result. */
int access_build(const struct policy *policy, const char *timed, struct access *out, struct error *error);
void access_free(struct access *access);
/* Returns whether any timed rule was over by `now`. */
bool access_expire(struct access *access, time_t now);

/* For a name, this only earns it a look-up. With ANY_PORT: whether some port of it may be reached. */
enum reach access_reach(const struct access *access, const struct endpoint *target);
/* The first service's site at that host and port, or NULL. */
const struct site *access_site(const struct access *access, const struct endpoint *target);
/* Whether a target that may be reached may lead to this address: REACH_TUNNEL if so. */
enum reach access_reach_address(const struct access *access, const struct endpoint *target,
                                const struct in6_addr *address);

struct ruling {
    const struct service *service; /* the one that serves it, denies it, or comes nearest */
    const char *denial;
    bool is_allowed;
};

/* Of the services at one site, the first that allows a request serves it, unless any denies it. */
struct ruling access_rule_on(const struct access *access, const struct endpoint *target, const char *method,
                             const char *path);

/* The host's ports that appear on the sandbox's loopback, each once. Returns how many. */
int access_exposed_ports(const struct access *access, uint16_t out[EXPOSED_PORTS_MAX], struct error *error);
