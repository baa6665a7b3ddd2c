#include "gateway/names.h"

#include "gateway/reports.h"
#include "gateway/rulebook.h"
#include "sealed/steering.h"

#include <event2/dns.h>
#include <event2/dns_struct.h>

#define PLACES_TRIED 8
#define TTL_SECONDS 60
#define RECURSION_AVAILABLE 0x80

static int names_table = -1;

static void read_slot(uint32_t slot, char name[HOST_SIZE])
{
    if (names_table < 0 || pread(names_table, name, HOST_SIZE, (off_t)slot * HOST_SIZE) != HOST_SIZE)
        name[0] = '\0';
    name[HOST_SIZE - 1] = '\0';
}

/* Some programs take an address that ends in 0 or 255 for a network's, and 1 may be the sandbox's own. */
static uint32_t slot_for(uint32_t hash)
{
    return ((hash >> 8) % (MADE_UP_COUNT >> 8)) << 8 | (2 + (hash >> 17) % 253);
}

/* The address follows from the name, so it is the same in every sandbox, unless another name has it. */
static uint32_t assign(const char name[HOST_SIZE])
{
    uint32_t hash = 2166136261U, slot = 0;
    char present[HOST_SIZE];

    for (const char *c = name; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619U;
    for (int tried = 0; tried < PLACES_TRIED; tried++) {
        hash = hash * 2654435761U + 1;
        slot = slot_for(hash);
        read_slot(slot, present);
        if (!present[0] || equal(present, name))
            break;
    }
    if (!equal(present, name) && pwrite(names_table, name, HOST_SIZE, (off_t)slot * HOST_SIZE) != HOST_SIZE)
        return 0;
    return htonl(MADE_UP_ADDRESSES + slot);
}

static bool has_own_address(const struct endpoint *host)
{
    return host->is_address || endpoint_is_localhost(host);
}

void names_open(int table)
{
    names_table = table;
}

void names_assign_known(void)
{
    FOR_EACH_IN (site, rulebook.access.sites, rulebook.access.site_count)
        if (!has_own_address(&site->url.at))
            assign(site->url.at.host);
    FOR_EACH_IN (rule, rulebook.access.allow.items, rulebook.access.allow.count)
        if (!rule->wildcard && !has_own_address(&rule->at))
            assign(rule->at.host);
}

void names_find(const struct in6_addr *address, struct endpoint *out)
{
    const uint32_t slot = ntohl(address->s6_addr32[3]) - MADE_UP_ADDRESSES;
    char name[HOST_SIZE] = "";

    if (IN6_IS_ADDR_V4MAPPED(address) && slot < MADE_UP_COUNT)
        read_slot(slot, name);
    if (endpoint_set_host(out, name, strlen(name)) < 0)
        endpoint_set_address(out, address);
}

/* A client asks for both families at once, which is one refusal. */
static void report_refused(const struct endpoint *host, enum reach reach, int type)
{
    static struct endpoint last;
    static int last_type;
    struct refusal unsaid;

    const bool is_second = equal(last.host, host->host) && type != last_type;
    last = is_second ? (struct endpoint){0} : *host;
    last_type = type;
    if (!is_second)
        report_out_of_reach(host, reach, &unsaid);
}

static int answer(struct evdns_server_request *request, const struct evdns_server_question *question)
{
    struct endpoint host = {.port = ANY_PORT};

    if (question->type == EVDNS_TYPE_PTR ||
        endpoint_set_host(&host, question->name, strlen(question->name)) < 0 || has_own_address(&host))
        return DNS_ERR_NOTEXIST;

    const enum reach reach = access_reach(&rulebook.access, &host);
    if (reach != REACH_TUNNEL && reach != REACH_SERVICE) {
        report_refused(&host, reach, question->type);
        return DNS_ERR_NOTEXIST;
    }
    if (question->type != EVDNS_TYPE_A)
        return DNS_ERR_NONE;

    const uint32_t address = assign(host.host);
    if (!address || evdns_server_request_add_a_reply(request, question->name, 1, &address, TTL_SECONDS) < 0)
        return DNS_ERR_SERVERFAILED;
    return DNS_ERR_NONE;
}

static void on_query(struct evdns_server_request *request, void *data)
{
    (void)data;
    evdns_server_request_set_flags(request, EVDNS_FLAGS_AA | RECURSION_AVAILABLE);
    const int result = request->nquestions == 1 ? answer(request, request->questions[0]) : DNS_ERR_FORMAT;
    if (evdns_server_request_respond(request, result) < 0)
        evdns_server_request_drop(request);
}

int names_serve(int socket, struct error *error)
{
    if (!evdns_add_server_port_with_base(gateway_loop, socket, 0, on_query, NULL))
        return fail_errno(error, "can't serve names");
    return 0;
}
