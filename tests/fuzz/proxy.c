/* The input is read as an HTTP request, an upstream's answer, SOCKS, and a rule with a target below it. */
#include "gateway/request.h"

#include "fuzz.h"

#include <arpa/inet.h>

static void assert_same_endpoint(const struct endpoint *a, const struct endpoint *b)
{
    assert(equal(a->host, b->host) && a->port == b->port && a->is_address == b->is_address);
    assert(!a->is_address || IN6_ARE_ADDR_EQUAL(&a->address, &b->address));
}

/* A target has one spelling, and the resolver takes no name for an address. */
static void check_target(const struct endpoint *target)
{
    AUTO_FREE char *text = text_format("%s:%u", target->host, target->port);
    const char *letters =
        target->is_address ? "0123456789abcdef.:[]" : "0123456789abcdefghijklmnopqrstuvwxyz.-_";
    struct endpoint again;

    assert(!target->host[strspn(target->host, letters)]);
    assert(target->is_address || !inet_aton(target->host, &(struct in_addr){0}));
    assert(endpoint_parse(text, strlen(text), 0, &again) == 0);
    assert_same_endpoint(target, &again);
    assert(!network_allows(&(struct network_rules){0}, target));
}

/* A body ends in the same place however the stream is cut. */
static void check_body(struct body whole, const char *data, size_t size)
{
    struct body bytewise = whole;
    size_t used = 0;

    for (size_t i = 0; i < size; i++)
        used += body_scan(&bytewise, data + i, 1);
    assert(body_scan(&whole, data, size) == used);
    assert(whole.state == bytewise.state && whole.overrun == bytewise.overrun);
    assert(whole.overrun == (used < size));
}

static size_t count_fields(const char *head, const char *start)
{
    size_t count = 0;
    for (const char *at = head; (at = strcasestr(at, start)); at++)
        count++;
    return count;
}

/* What is sent on is one head, which nobody could take for a request to another host or of another length. */
static void check_head(const struct http_request *request)
{
    const char *head = request->head;
    const size_t size = strlen(head);
    struct http_request again;
    struct error error;

    assert(strstr(head, "\r\n\r\n") == head + size - 4);
    for (size_t i = 0; i < size; i++)
        assert((head[i] == '\r') == (head[i + 1] == '\n'));
    assert(count_fields(head, "\nHost:") == 1 && !count_fields(head, "\nProxy-Authorization:"));
    assert(count_fields(head, "\nContent-Length:") + count_fields(head, "\nTransfer-Encoding:") <= 1);
    assert(!strstr(head, "\n ") && !strstr(head, "\n\t"));
    if (!request->for_upstream || size > HEAD_MAX)
        return;

    assert(http_parse_request(head, size, true, &again, &error) == (ssize_t)size);
    assert_same_endpoint(&request->target, &again.target);
    assert(again.body.state == request->body.state && again.body.remaining == request->body.remaining);
    assert(equal(again.head, head));
    free(again.head);
}

static void check_http(const char *data, size_t size, bool has_upstream)
{
    struct http_request request, early;
    struct error error = {""};

    const ssize_t length = http_parse_request(data, size, has_upstream, &request, &error);
    if (length < 0)
        assert_one_line(&error);
    if (length <= 0)
        return;
    assert((size_t)length <= size && length <= HEAD_MAX);
    assert(http_parse_request(data, (size_t)length - 1, has_upstream, &early, &error) == 0);
    check_target(&request.target);
    check_body(request.body, data + length, size - (size_t)length);
    if (request.head)
        check_head(&request);
    free(request.head);
}

static void check_status(const char *data, size_t size)
{
    unsigned status = 0;
    const ssize_t length = http_parse_status(data, size, &status);
    assert(length <= (ssize_t)size && (length > 0 ? status <= 999 : status == 0));
}

static void check_socks(const char *data, size_t size)
{
    struct endpoint target;

    assert(socks_parse_greeting(data, size) <= (ssize_t)size);
    const ssize_t length = socks_parse_request(data, size, &target);
    if (length <= 0)
        return;
    assert((size_t)length <= size);
    check_target(&target);
    assert(socks_parse_request(data, (size_t)length - 1, &target) == 0);
}

static void check_match(const struct network_rule *rule, const struct endpoint *target)
{
    assert(rule->at.port == ANY_PORT || rule->at.port == target->port);
    if (!rule->wildcard) {
        assert(equal(rule->at.host, target->host) ||
               (endpoint_is_localhost(&rule->at) && endpoint_is_localhost(target)));
        return;
    }
    assert(!target->is_address && !endpoint_is_loopback(target));

    const char *parent = target->host;
    while (rule->at.host[0] && (parent = strchr(parent, '.')) && !equal(++parent, rule->at.host))
        continue;
    assert(parent);
}

static void check_rule(const char *text, const char *asked)
{
    struct network_rule rule;
    const struct network_rules rules = {&rule, 1};
    struct endpoint target;
    struct error error = {""};

    if (upstream_parse(text, &target, &error) == 0)
        check_target(&target);
    if (network_rule_parse(text, &rule, &error) < 0) {
        assert_one_line(&error);
        return;
    }
    if (!rule.wildcard && rule.at.port != ANY_PORT)
        assert(network_allows(&rules, &rule.at));
    if (endpoint_parse(asked, strlen(asked), 0, &target) < 0)
        return;
    check_target(&target);
    if (network_allows(&rules, &target))
        check_match(&rule, &target);
    /* No name, however wide its pattern, opens the host's own addresses. */
    if (rule.wildcard && target.is_address && address_is_loopback(&target.address))
        assert(!network_allows_resolved(&rules, &target.address, target.port));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *lines = text_of(data, size);
    char *rest = lines;

    check_http((const char *)data, size, false);
    check_http((const char *)data, size, true);
    check_status((const char *)data, size);
    check_socks((const char *)data, size);
    const char *rule = strsep(&rest, "\n");
    check_rule(rule, strsep(&rest, "\n") ?: "");
    return 0;
}
