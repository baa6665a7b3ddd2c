#include "lib/policy/access.h"

#include "lib/base/cleanup.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"

static int add_rules(const struct strings *texts, struct network_rules *out, struct error *error)
{
    int r = 0;
    for (size_t i = 0; i < texts->count && r == 0; i++)
        r = network_denial_parse(texts->items[i], APPEND(out->items, out->count), error);
    return r;
}

static int add_timed(const char *lines, struct access *out, struct error *error)
{
    AUTO_FREE char *copy = text_copy(lines);
    int r = 0;

    for (char *rest = copy, *line; r == 0 && (line = strsep(&rest, "\n")) && *line;) {
        struct timed_rule *timed = APPEND(out->timed, out->timed_count);
        timed->until = (time_t)strtoll(strsep(&line, " "), NULL, 10);
        r = network_rule_parse(line ?: "", &timed->rule, error);
    }
    return r;
}

int access_build(const struct policy *policy, const char *timed, struct access *out, struct error *error)
{
    *out = (struct access){0};

    int r = add_rules(&policy->network.allow, &out->allow, error);
    if (r == 0)
        r = add_rules(&policy->network.deny, &out->deny, error);
    if (r == 0)
        r = add_rules(&policy->network.ask, &out->ask, error);
    if (r == 0)
        r = add_rules(&policy->network.ask_except, &out->ask_except, error);
    FOR_EACH_IN (text, policy->network.private_ranges.items, policy->network.private_ranges.count)
        if (r == 0)
            r = address_range_parse(*text, APPEND(out->ranges, out->range_count), error);
    FOR_EACH_IN (service, policy->services, policy->service_count)
        for (size_t i = 0; i < service->url.count && r == 0; i++) {
            struct site *site = APPEND(out->sites, out->site_count);
            site->service = service;
            r = service_url_parse(service->url.items[i], &site->url, error);
        }
    return r < 0 ? r : add_timed(timed, out, error);
}

void access_free(struct access *access)
{
    free(access->allow.items);
    free(access->deny.items);
    free(access->ask.items);
    free(access->ask_except.items);
    free(access->ranges);
    free(access->sites);
    free(access->timed);
    *access = (struct access){0};
}

bool access_expire(struct access *access, time_t now)
{
    const size_t before = access->timed_count;

    access->timed_count = 0;
    FOR_EACH_IN (timed, access->timed, before)
        if (timed->until > now)
            access->timed[access->timed_count++] = *timed;
    return access->timed_count != before;
}

static bool site_matches(const struct site *site, const struct endpoint *target)
{
    return network_rule_matches(&(struct network_rule){.at = site->url.at}, target);
}

const struct site *access_site(const struct access *access, const struct endpoint *target)
{
    FOR_EACH_IN (site, access->sites, access->site_count)
        if (site_matches(site, target))
            return site;
    return NULL;
}

/* A name is looked up before its port is known, so only a denial of every port hides it. */
static bool is_denied(const struct access *access, const struct endpoint *target)
{
    FOR_EACH_IN (rule, access->deny.items, access->deny.count)
        if (network_rule_matches(rule, target) && (target->port != ANY_PORT || rule->at.port == ANY_PORT))
            return true;
    return false;
}

static bool is_allowed(const struct access *access, const struct endpoint *target)
{
    FOR_EACH_IN (timed, access->timed, access->timed_count)
        if (network_rule_matches(&timed->rule, target))
            return true;
    return network_rules_match(&access->allow, target);
}

enum reach access_reach(const struct access *access, const struct endpoint *target)
{
    if (is_denied(access, target))
        return REACH_DENIED;
    if (access_site(access, target))
        return REACH_SERVICE;
    return is_allowed(access, target) ? REACH_TUNNEL : REACH_NO_RULE;
}

enum reach access_reach_address(const struct access *access, const struct endpoint *target,
                                const struct in6_addr *address)
{
    const struct site *site = access_site(access, target);
    struct endpoint resolved = {.port = target->port};

    endpoint_set_address(&resolved, address);
    /* Another name for a service's address would be a way round that service's rules. */
    if (is_denied(access, &resolved) || (!site && access_site(access, &resolved)))
        return REACH_DENIED;
    if (address_is_public(address))
        return site && !site->url.is_secure ? REACH_DENIED : REACH_TUNNEL;
    if (target->is_address || endpoint_is_localhost(target) || is_allowed(access, &resolved))
        return REACH_TUNNEL;
    FOR_EACH_IN (range, access->ranges, access->range_count)
        if (address_within(address, range))
            return REACH_TUNNEL;
    return REACH_NO_RULE;
}

/* Once a service has push lines, they alone allow its pushes. */
static bool service_allows(const struct service *service, const char *method, const struct strings *readings)
{
    if (push_lines_need(service, method, readings->items[0]))
        return true;
    if (service->push.count && request_is_push(method, readings))
        return false;
    return !request_reading_unallowed(&service->allow, method, readings);
}

struct ruling access_rule_on(const struct access *access, const struct endpoint *target, const char *method,
                             const char *path)
{
    CLEANUP(strings_free) struct strings readings = {0};
    const bool is_readable = path_readings(path, &readings);
    struct ruling ruling = {0};

    FOR_EACH_IN (site, access->sites, access->site_count) {
        if (!site_matches(site, target))
            continue;
        const char *denial = request_denial_find(&site->service->deny, method, &readings);
        if (denial)
            return (struct ruling){site->service, denial};
        if (!ruling.is_allowed && is_readable && service_allows(site->service, method, &readings))
            ruling = (struct ruling){site->service, .is_allowed = true};
        ruling.service = ruling.service ?: site->service;
    }
    return ruling;
}

/* Counts on past the end of `ports`. */
static void expose(const struct endpoint *at, uint16_t ports[EXPOSED_PORTS_MAX], int *count)
{
    bool is_new = endpoint_is_localhost(at);

    for (int i = 0; i < *count && i < EXPOSED_PORTS_MAX; i++)
        is_new &= ports[i] != at->port;
    if (is_new && *count < EXPOSED_PORTS_MAX)
        ports[*count] = at->port;
    *count += is_new;
}

int access_exposed_ports(const struct access *access, uint16_t out[EXPOSED_PORTS_MAX], struct error *error)
{
    int count = 0;

    FOR_EACH_IN (rule, access->allow.items, access->allow.count)
        expose(&rule->at, out, &count);
    FOR_EACH_IN (site, access->sites, access->site_count)
        expose(&site->url.at, out, &count);
    FOR_EACH_IN (timed, access->timed, access->timed_count)
        expose(&timed->rule.at, out, &count);
    if (count > EXPOSED_PORTS_MAX)
        return fail(error, E2BIG, "the policy names more than %d localhost ports; drop some",
                    EXPOSED_PORTS_MAX);
    return count;
}
