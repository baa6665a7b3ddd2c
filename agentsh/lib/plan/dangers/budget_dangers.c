#include "lib/plan/dangers/budget_dangers.h"

#include "lib/base/cleanup.h"
#include "lib/policy/apis.h"
#include "lib/policy/budgets.h"

static bool tunnels_to_provider(const struct access *access, const struct endpoint *target)
{
    return is_provider(target) && access_reach(access, target) == REACH_TUNNEL;
}

/* The providers' hosts that this rule lets the agent reach unread. */
static void list_tunnels(const struct access *access, const struct network_rule *rule, struct strings *out)
{
    if (!rule->wildcard) {
        if (tunnels_to_provider(access, &rule->at))
            strings_addf(out, "%s:%u", rule->at.host, rule->at.port ? rule->at.port : HTTPS_PORT);
        return;
    }
    for (size_t i = 0; provider_host(i); i++) {
        const char *hosts = provider_host(i);
        struct endpoint target = {.port = HTTPS_PORT};

        /* Where it stands for many, one that no rule names speaks for them. */
        snprintf(target.host, sizeof(target.host), "%s", hosts);
        for (char *star; (star = strchr(target.host, '*'));)
            *star = 'x';
        if (network_rule_matches(rule, &target) && tunnels_to_provider(access, &target))
            strings_addf(out, "%s:%u", hosts, HTTPS_PORT);
    }

    /* Of Bedrock's hosts, the names below a region of AWS take in just one. */
    AUTO_FREE char *bedrock = text_format("bedrock-runtime.%s:%u", rule->at.host, HTTPS_PORT);
    struct endpoint regional;
    if (name_matches("[a-z][a-z]-*-[0-9].amazonaws.com", rule->at.host) &&
        endpoint_parse(bedrock, strlen(bedrock), 0, &regional) == 0 &&
        network_rule_matches(rule, &regional) && tunnels_to_provider(access, &regional))
        strings_add(out, bedrock);
}

/* The key of a budget that is set, or NULL. */
static const char *budget_name(const struct policy *policy)
{
    struct budget budgets[MEASURE_COUNT];

    budgets_of(policy, budgets);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (budgets[measure].seconds)
            return MEASURE_NAMES[measure];
    return NULL;
}

static void find_tunnels(const char *budget, const struct access *access, const struct network_rule *rule,
                         const char *origin, struct dangers *out)
{
    CLEANUP(strings_free) struct strings hosts = {0};

    list_tunnels(access, rule, &hosts);
    if (!budget || !hosts.count)
        return;
    AUTO_FREE char *list = strings_join(&hosts, " ");
    dangers_add(out, DANGER_UNCOUNTED_MODELS,
                "use an agent's preset or a [service] for each provider that it needs, and name the rest in "
                "[network] deny",
                "%s: [limits] %s can't count requests to %s", origin, budget, list);
}

void find_rule_round_budget(const struct policy *policy, const struct access *access,
                            const struct network_rule *rule, const char *origin, struct dangers *out)
{
    find_tunnels(budget_name(policy), access, rule, origin, out);
}

static const char *cure_for_unread(const struct service *service)
{
    if (service->api == API_AUTO)
        return "name the host's protocol in that service, as in api = anthropic";
    return service->api == API_NONE ? "take out api = none" : "take out api = graphql";
}

static void find_unread_services(const struct policy *policy, const struct access *access, const char *budget,
                                 struct dangers *out)
{
    FOR_EACH_IN (site, access->sites, access->site_count) {
        const enum api api = service_api(site->service, &site->url.at);
        if ((api == API_NONE || api == API_GRAPHQL) && is_provider(&site->url.at) &&
            access_reach(access, &site->url.at) == REACH_SERVICE)
            dangers_add(out, DANGER_UNCOUNTED_MODELS, cure_for_unread(site->service),
                        "%s: [limits] %s can't count requests to %s",
                        service_origin(policy, site->service, "api", NULL), budget, site->url.at.host);
    }
}

static void find_ways_round(const char *budget, const struct policy *policy, struct dangers *out)
{
    CLEANUP(access_free) struct access access = {0};
    struct error ignored; /* the policy has passed these */

    if (!budget)
        return;
    if (policy->network.mode == NETWORK_HOST)
        dangers_add(out, DANGER_UNCOUNTED_MODELS, "use mode = allow, with an agent's preset",
                    "%s: [limits] %s can't count any request with mode = host",
                    policy_origin(policy, "network", "mode", NULL), budget);
    if (policy->network.mode != NETWORK_ALLOW || access_build(policy, "", &access, &ignored) < 0)
        return;
    for (size_t i = 0; i < access.allow.count; i++)
        find_tunnels(budget, &access, &access.allow.items[i],
                     policy_origin(policy, "network", "allow", policy->network.allow.items[i]), out);
    find_unread_services(policy, &access, budget, out);
}

void find_ways_round_budget(const struct policy *policy, struct dangers *out)
{
    find_ways_round(budget_name(policy), policy, out);
}

bool models_are_reached_uncounted(const struct policy *policy)
{
    CLEANUP(dangers_free) struct dangers found = {danger_bits(&policy->policy.accept)};

    find_ways_round(MEASURE_NAMES[MEASURE_SPEND], policy, &found);
    return found.count > 0;
}

bool rule_names_provider(const struct network_rule *rule)
{
    struct network_rule alone = *rule;
    CLEANUP(strings_free) struct strings hosts = {0};

    list_tunnels(&(struct access){.allow = {&alone, 1}}, rule, &hosts);
    return hosts.count > 0;
}
