#include "confined/gateway/names.h"

#include "confined/gateway/core/hidden_refusals.h"
#include "confined/gateway/core/questions.h"
#include "confined/gateway/core/rulebook.h"
#include "confined/gateway/outward/lookup.h"
#include "confined/gateway/record_rules.h"
#include "lib/network/steering.h"

#include <resolv.h>

#define PLACES_TRIED 8
#define TTL_SECONDS 60
#define PASSED_ON_MAX 64 /* at once */

/* A query, and then its answer. */
struct dialogue {
    int socket;
    struct sockaddr_storage asker;
    socklen_t asker_size;
    union {
        HEADER header;
        uint8_t question[NS_PACKETSZ];
    };
    size_t question_size; /* with the header */
    struct records answer;
    struct lookup lookup;
};

static int names_table = -1;
static size_t passed_on;

static void read_slot(uint32_t slot, char name[HOST_SIZE])
{
    if (pread(names_table, name, HOST_SIZE, (off_t)slot * HOST_SIZE) != HOST_SIZE)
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
    struct refusal refusal;

    const bool is_second = equal(last.host, host->host) && type != last_type;
    last = is_second ? (struct endpoint){0} : *host;
    last_type = type;
    if (is_second)
        return;
    report_out_of_reach(host, reach, &refusal);
    tell_of_refused_host(host, &refusal);
}

static void answer_with_address(struct records *answer, uint32_t address)
{
    /* The question's name, by a pointer; type A; class IN; the time to live; and the address's length. */
    static const uint8_t record[] = {NS_CMPRSFLGS, NS_HFIXEDSZ, 0,          ns_t_a, 0, ns_c_in, 0, 0, 0,
                                     TTL_SECONDS,  0,           NS_INADDRSZ};

    memcpy(mempcpy(answer->bytes, record, sizeof(record)), &address, sizeof(address));
    answer->size = sizeof(record) + sizeof(address);
    answer->count = 1;
    answer->result = address ? ns_r_noerror : ns_r_servfail;
}

/* Frees the dialogue. An answer of any size goes in one datagram, which the loopback can carry. */
static void reply(struct dialogue *dialogue)
{
    const struct records *answer = &dialogue->answer;
    const bool has_records = answer->result == ns_r_noerror;
    struct iovec parts[] = {{dialogue->question, dialogue->question_size},
                            {dialogue->answer.bytes, has_records ? answer->size : 0}};

    dialogue->header = (HEADER){.id = dialogue->header.id,
                                .rd = dialogue->header.rd,
                                .qr = 1,
                                .aa = 1,
                                .ra = 1,
                                .rcode = answer->result & 15U,
                                .qdcount = htons(dialogue->question_size > NS_HFIXEDSZ),
                                .ancount = htons(has_records ? answer->count : 0)};
    sendmsg(dialogue->socket,
            &(struct msghdr){&dialogue->asker, dialogue->asker_size, parts, ARRAY_SIZE(parts)}, 0);
    free(dialogue);
}

static void on_records(int fd, short what, void *data)
{
    struct dialogue *dialogue = data;
    (void)fd, (void)what;

    event_free(dialogue->lookup.done);
    passed_on--;
    reply(dialogue);
}

/* Only the name, in its one spelling, and the type go out: nothing else of the agent's datagram. */
static void pass_on(struct dialogue *dialogue, const struct endpoint *host, int type)
{
    struct name_query query = {.kind = QUERY_RECORDS, .number = (uint16_t)type};

    dialogue->answer.result = ns_r_servfail;
    if (passed_on == PASSED_ON_MAX) {
        report_connection(host, false, "too many look-ups", "");
        reply(dialogue);
        return;
    }
    report_connection(host, true, type == ns_t_srv ? "SRV look-up" : "TXT look-up", "");
    snprintf(query.name, sizeof(query.name), "%s", host->host);
    passed_on++;
    lookup_ask(&dialogue->lookup, &query, &dialogue->answer, event_for(-1, 0, on_records, dialogue));
}

/* Returns false if the answer is for the host's DNS to give. */
static bool make_up_answer(const struct endpoint *host, int type, struct records *answer)
{
    if (endpoint_is_below_localhost(host)) {
        if (type == ns_t_a)
            answer_with_address(answer, htonl(INADDR_LOOPBACK));
        return true;
    }

    const bool wants_records = type == ns_t_srv || type == ns_t_txt;
    if (wants_records && records_may_be_asked(host))
        return false;

    const struct endpoint owner = wants_records ? records_owner(host) : *host;
    const enum reach reach = access_reach(&rulebook.access, &owner);
    /* An address is only made up. The question comes with the connection, which has the port. */
    const bool may_be_asked = !wants_records && question_would_be_heard(host);
    if (reach != REACH_TUNNEL && reach != REACH_SERVICE && !may_be_asked) {
        report_refused(&owner, reach, type);
        answer->result = ns_r_nxdomain;
    } else if (wants_records) {
        report_connection(&owner, false, "no exact rule", "");
    } else if (type == ns_t_a) {
        answer_with_address(answer, assign(host->host));
    }
    return true;
}

/* Returns the query's type, or 0 if it isn't sound. Not by evdns, which a short query crashes. */
static int read_question(struct dialogue *dialogue, size_t size, char name[NS_MAXDNAME])
{
    const uint8_t *bytes = dialogue->question;
    const int length = dn_expand(bytes, bytes + size, bytes + NS_HFIXEDSZ, name, NS_MAXDNAME);
    const size_t end = NS_HFIXEDSZ + (size_t)length + NS_QFIXEDSZ;

    dialogue->question_size = NS_HFIXEDSZ;
    if (length <= 0 || end > size || dialogue->header.opcode != ns_o_query ||
        dialogue->header.qdcount != htons(1))
        return 0;
    dialogue->question_size = end;
    return (int)ns_get16(bytes + end - NS_QFIXEDSZ);
}

static void on_query(int socket, short what, void *data)
{
    struct dialogue *dialogue = must(calloc(1, sizeof(*dialogue)));
    struct endpoint host = {.port = ANY_PORT};
    char name[NS_MAXDNAME];
    (void)what, (void)data;

    dialogue->socket = socket;
    dialogue->asker_size = sizeof(dialogue->asker);
    const ssize_t size = recvfrom(socket, dialogue->question, sizeof(dialogue->question), 0,
                                  (struct sockaddr *)&dialogue->asker, &dialogue->asker_size);
    if (size < NS_HFIXEDSZ || dialogue->header.qr) {
        free(dialogue);
        return;
    }

    const int type = read_question(dialogue, (size_t)size, name);
    if (!type) {
        dialogue->answer.result = ns_r_formerr;
    } else if (type == ns_t_ptr || endpoint_set_host(&host, name, strlen(name)) < 0 ||
               has_own_address(&host)) {
        dialogue->answer.result = ns_r_nxdomain;
    } else if (!make_up_answer(&host, type, &dialogue->answer)) {
        pass_on(dialogue, &host, type);
        return;
    }
    reply(dialogue);
}

void names_serve(int socket)
{
    event_await(event_for(socket, EV_READ | EV_PERSIST, on_query, NULL), 0);
}
