#include "lib/policy/network.h"

#include "lib/base/cleanup.h"
#include "lib/base/paths.h"

#include <arpa/inet.h>
#include <ctype.h>

#define DIGITS "0123456789"
#define NAME_LENGTH_MAX 253
#define LABEL_LENGTH_MAX 63

void endpoint_set_address(struct endpoint *endpoint, const struct in6_addr *address)
{
    char text[INET6_ADDRSTRLEN] = "";

    endpoint->is_address = true;
    endpoint->address = *address;
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + 12, endpoint->host, sizeof(endpoint->host));
    else if (inet_ntop(AF_INET6, address, text, sizeof(text)))
        snprintf(endpoint->host, sizeof(endpoint->host), "[%s]", text);
}

static bool is_name(const char *name)
{
    for (const char *label = name;;) {
        const size_t length = strspn(label, "abcdefghijklmnopqrstuvwxyz-_" DIGITS);
        if (!length || length > LABEL_LENGTH_MAX || (label[length] && label[length] != '.'))
            return false;
        /* Resolvers read 127.1, 2130706433 and 0x7f000001 as addresses, and libevent 192.0.2.-0 too. */
        if (!label[length])
            return strlen(name) <= NAME_LENGTH_MAX && label[strspn(label, DIGITS "-")] &&
                   !(starts_with(label, "0x") && !label[2 + strspn(label + 2, DIGITS "abcdef")]);
        label += length + 1;
    }
}

int endpoint_set_host(struct endpoint *endpoint, const char *text, size_t size)
{
    char host[HOST_SIZE] = "";
    struct in6_addr address;
    struct in_addr ipv4;

    if (!size || size >= sizeof(host) || memchr(text, '\0', size))
        return -EINVAL;
    const bool bracketed = text[0] == '[' && text[size - 1] == ']';
    for (size_t i = 0; i < (bracketed ? size - 2 : size); i++)
        host[i] = (char)tolower((unsigned char)text[i + bracketed]);

    if (inet_pton(AF_INET6, host, &address) == 1) {
        endpoint_set_address(endpoint, &address);
    } else if (bracketed) {
        return -EINVAL;
    } else if (inet_pton(AF_INET, host, &ipv4) == 1) {
        address = address_from_ipv4(&ipv4);
        endpoint_set_address(endpoint, &address);
    } else {
        if (host[size - 1] == '.')
            host[size - 1] = '\0';
        if (!is_name(host))
            return -EINVAL;
        endpoint->is_address = false;
        memcpy(endpoint->host, host, sizeof(host));
    }
    return 0;
}

static int parse_port(const char *text, size_t size, uint16_t *out)
{
    unsigned port = 0;
    for (size_t i = 0; i < size; i++) {
        if (!isdigit((unsigned char)text[i]))
            return -EINVAL;
        port = port * 10 + (unsigned)(text[i] - '0');
        if (port > UINT16_MAX)
            return -EINVAL;
    }
    *out = (uint16_t)port;
    return port ? 0 : -EINVAL;
}

/* How much of HOST[:PORT] is the host. */
static size_t host_length(const char *text, size_t size)
{
    const char *from = size && text[0] == '[' ? memchr(text, ']', size) : text;
    const char *colon = from ? memchr(from, ':', size - (size_t)(from - text)) : NULL;
    return colon ? (size_t)(colon - text) : size;
}

int endpoint_parse(const char *text, size_t size, uint16_t default_port, struct endpoint *out)
{
    struct endpoint endpoint = {.port = default_port};
    const size_t length = host_length(text, size);

    if (endpoint_set_host(&endpoint, text, length) < 0 ||
        (length < size && parse_port(text + length + 1, size - length - 1, &endpoint.port) < 0) ||
        !endpoint.port)
        return -EINVAL;
    *out = endpoint;
    return 0;
}

bool endpoint_is_localhost(const struct endpoint *endpoint)
{
    return equal(endpoint->host, "localhost") || equal(endpoint->host, "127.0.0.1") ||
           equal(endpoint->host, "[::1]");
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    return endpoint->is_address ? address_is_loopback(&endpoint->address) : endpoint_is_localhost(endpoint);
}

bool endpoint_is_below_localhost(const struct endpoint *endpoint)
{
    const char *last = strrchr(endpoint->host, '.');
    return last && equal(last, ".localhost");
}

bool endpoint_means_sandbox(const struct endpoint *endpoint)
{
    return equal(endpoint->host, "0.0.0.0") || equal(endpoint->host, "[::]") ||
           equal(endpoint->host, SANDBOX_ADDRESS_TEXT) || equal(endpoint->host, SANDBOX_HOSTNAME) ||
           endpoint_is_below_localhost(endpoint);
}

/* A rule opens a whole port, so reading a URL as one would allow more than it says. */
static int refuse_url(const char *text, struct error *error)
{
    static const struct {
        const char *scheme;
        uint16_t port;
    } schemes[] = {{"https://", 443}, {"http://", 80}, {"ssh://", 22}, {"wss://", 443}, {"ws://", 80}};
    const char *host = strstr(text, "://") + 3;
    struct endpoint meant;

    FOR_EACH (known, schemes)
        if (starts_with(text, known->scheme) &&
            endpoint_parse(host, strcspn(host, "/?#"), known->port, &meant) == 0)
            return fail(error, EINVAL, "a rule is not a URL; for that whole host, write %s:%u", meant.host,
                        meant.port);
    return fail(error, EINVAL, "a rule is not a URL; write HOST:PORT");
}

static int parse_rule_host(const char *text, size_t length, struct network_rule *rule)
{
    rule->wildcard = text[0] == '*';
    if (!rule->wildcard)
        return endpoint_set_host(&rule->at, text, length);
    if (length == 1)
        return 0;
    if (text[1] != '.' || endpoint_set_host(&rule->at, text + 2, length - 2) < 0 || rule->at.is_address)
        return -EINVAL;
    return 0;
}

/* As other programs write "every name below": .a.test, *a.test, **.a.test, {x}.a.test or .*\.a\.test. */
static char *suffix_meant(const char *host, size_t length)
{
    AUTO_FREE char *plain = must(calloc(length + 1, 1));
    struct endpoint suffix;

    for (size_t i = 0, kept = 0; i < length; i++)
        if (!strchr("\\^$", host[i]))
            plain[kept++] = host[i];
    const char *rest = plain;
    if (strchr("{<", plain[0]))
        rest += strcspn(rest, "}>");
    rest += strspn(rest, "}>.*+");

    if (rest == plain || endpoint_set_host(&suffix, rest, strlen(rest)) < 0 || suffix.is_address)
        return NULL;
    return text_copy(suffix.host);
}

static int refuse_host(const char *text, size_t length, const char *port, struct error *error)
{
    AUTO_FREE char *suffix = suffix_meant(text, length);

    if (suffix)
        return fail(error, EINVAL, "\"%s\": write *.%s:%s for the names below, and %s:%s for that one", text,
                    suffix, port, suffix, port);
    if (strcspn(text, "*?{}()|\\") < length)
        return fail(error, EINVAL,
                    "\"%s\" is not NAME:PORT, and the only wildcard is *.SUFFIX; write a rule for each name",
                    text);
    return fail(error, EINVAL,
                "\"%s\" is not NAME:PORT, *.SUFFIX:PORT or ADDRESS:PORT; names are ASCII (xn--), and an "
                "IPv4 address is four plain numbers",
                text);
}

int network_denial_parse(const char *text, struct network_rule *out, struct error *error)
{
    struct network_rule rule = {0};
    const size_t length = host_length(text, strlen(text));
    const char *port = text[length] ? text + length + 1 : NULL;

    if (strstr(text, "://"))
        return refuse_url(text, error);
    /* Not quoted back, as it may hold a password. */
    if (strchr(text, '@'))
        return fail(error, EINVAL, "a rule has no user name; write HOST:PORT");
    if (strchr(text, '/'))
        return fail(error, EINVAL, "\"%s\": a rule has no path or address range; write HOST:PORT", text);
    if (port && strchr(port, ':'))
        return fail(error, EINVAL, "\"%s\" has too many colons; write an IPv6 address as [ADDRESS]:PORT",
                    text);
    if (parse_rule_host(text, length, &rule) < 0)
        return refuse_host(text, length, port ? port : "443", error);
    if (!port)
        return fail(error, EINVAL, "\"%s\" has no port; for HTTPS, write %s:443", text, text);
    if (!equal(port, "*") && parse_port(port, strlen(port), &rule.at.port) < 0)
        return fail(error, EINVAL, "\"%s\": the port must be * or a number from 1 to 65535", text);
    *out = rule;
    return 0;
}

int network_rule_parse(const char *text, struct network_rule *out, struct error *error)
{
    struct network_rule rule = {0};

    const int r = network_denial_parse(text, &rule, error);
    if (r < 0)
        return r;
    if (endpoint_is_localhost(&rule.at) && (rule.wildcard || rule.at.port == ANY_PORT))
        return fail(error, EINVAL, "\"%s\": name each of the host's own ports, as localhost:PORT", text);
    if (endpoint_is_localhost(&rule.at) && rule.at.port == PROXY_PORT)
        return fail(error, EINVAL,
                    "\"%s\": the sandbox's own proxy has that port; for a proxy of the host's, set upstream",
                    text);
    *out = rule;
    return 0;
}

int upstream_parse(const char *text, struct endpoint *out, struct error *error)
{
    static const char scheme[] = "http://";

    /* The value is never quoted back, as it may hold a password. */
    if (strchr(text, '@'))
        return fail(
            error, EINVAL,
            "a user name and password don't belong here; put USER:PASSWORD in a file that only root reads, "
            "and name that in upstream_credentials");
    if (strncasecmp(text, scheme, strlen(scheme)) == 0) {
        const char *host = text + strlen(scheme);
        const size_t length = strcspn(host, "/");
        if (strlen(host + length) <= 1 && endpoint_parse(host, length, 0, out) == 0)
            return 0;
    }
    return fail(error, EINVAL, "expected http://HOST:PORT");
}

static bool is_below(const char *name, const char *suffix)
{
    const size_t length = strlen(name), suffix_length = strlen(suffix);
    return length > suffix_length && name[length - suffix_length - 1] == '.' &&
           equal(name + length - suffix_length, suffix);
}

static bool host_matches(const struct network_rule *rule, const struct endpoint *target)
{
    if (rule->wildcard)
        return !target->is_address && !equal(target->host, "localhost") &&
               !is_below(target->host, "localhost") &&
               (!rule->at.host[0] || is_below(target->host, rule->at.host));
    /* The name localhost stands for both of its addresses, and either of them for the name. */
    if (equal(rule->at.host, "localhost") || equal(target->host, "localhost"))
        return endpoint_is_localhost(&rule->at) && endpoint_is_localhost(target);
    return equal(rule->at.host, target->host);
}

bool network_rule_matches(const struct network_rule *rule, const struct endpoint *target)
{
    return (rule->at.port == ANY_PORT || target->port == ANY_PORT || rule->at.port == target->port) &&
           host_matches(rule, target);
}

bool network_rules_match(const struct network_rules *rules, const struct endpoint *target)
{
    FOR_EACH_IN (rule, rules->items, rules->count)
        if (network_rule_matches(rule, target))
            return true;
    return false;
}

static bool host_covers(const struct network_rule *wide, const struct network_rule *narrow)
{
    if (!narrow->wildcard)
        return host_matches(wide, &narrow->at);
    return wide->wildcard && (!wide->at.host[0] || equal(wide->at.host, narrow->at.host) ||
                              is_below(narrow->at.host, wide->at.host));
}

bool network_rule_covers(const struct network_rule *wide, const struct network_rule *narrow)
{
    return (wide->at.port == ANY_PORT || wide->at.port == narrow->at.port) && host_covers(wide, narrow);
}

bool network_rules_overlap(const struct network_rule *a, const struct network_rule *b)
{
    return (a->at.port == ANY_PORT || b->at.port == ANY_PORT || a->at.port == b->at.port) &&
           (host_covers(a, b) || host_covers(b, a));
}

char *network_rule_text(const struct network_rule *rule)
{
    const char *star = !rule->wildcard ? "" : rule->at.host[0] ? "*." : "*";
    return rule->at.port == ANY_PORT ? text_format("%s%s:*", star, rule->at.host)
                                     : text_format("%s%s:%u", star, rule->at.host, rule->at.port);
}

int check_network_rule(char *value, struct error *error)
{
    struct network_rule rule;
    return network_rule_parse(value, &rule, error);
}

int check_ask_rule(char *value, struct error *error)
{
    struct network_rule rule;

    const int r = network_rule_parse(value, &rule, error);
    if (r < 0)
        return r;
    if (endpoint_is_localhost(&rule.at) || (rule.at.is_address && !address_is_public(&rule.at.address)))
        return fail(error, EINVAL, "\"%s\" is a private address, which no answer opens; name it in allow",
                    value);
    return 0;
}

int check_denial(char *value, struct error *error)
{
    struct network_rule rule;
    if (!strchr(value, ':') && !strpbrk(value, "/@"))
        return fail(error, EINVAL, "\"%s\" has no port; for all of them, write %s:*", value, value);
    return network_denial_parse(value, &rule, error);
}

int address_range_parse(const char *text, struct address_range *out, struct error *error)
{
    const size_t length = strcspn(text, "/");
    const char *digits = text + length + (text[length] == '/');
    const unsigned width = memchr(text, ':', length) ? 128 : 32;
    const unsigned long bits = text[length] ? strtoul(digits, NULL, 10) : width;
    struct endpoint first = {0};

    if (endpoint_set_host(&first, text, length) < 0 || !first.is_address || bits > width ||
        (text[length] && (!*digits || digits[strspn(digits, "0123456789")])))
        return fail(error, EINVAL, "\"%s\" is not a range of addresses, such as 10.0.0.0/8 or fd00::/8",
                    text);

    out->bits = (unsigned)bits + 128 - width;
    memcpy(out->prefix, &first.address, sizeof(out->prefix));
    /* 10.1.2.3/8 is most likely a slip, and would open far more than it seems to. */
    for (unsigned bit = out->bits; bit < 128; bit++)
        if (out->prefix[bit / 8] & (0x80 >> bit % 8))
            return fail(error, EINVAL, "\"%s\" doesn't begin with its range's first address", text);
    return 0;
}

int check_address_range(char *value, struct error *error)
{
    struct address_range range;
    return address_range_parse(value, &range, error);
}

int check_upstream(char *value, struct error *error)
{
    struct endpoint upstream;
    return upstream_parse(value, &upstream, error);
}
