#include "lib/audit/remedies/network_remedies.h"

#include "lib/audit/remedies/remedy_parts.h"
#include "lib/audit/remedies/write_remedies.h"
#include "lib/cli/display.h"
#include "lib/policy/apis.h"
#include "lib/policy/asking.h"
#include "lib/policy/budgets.h"
#include "lib/policy/requests.h"

#include <inttypes.h>

static bool was_allowed(json_t *record)
{
    return member_flag(record, "allowed");
}

/* What passes is plain: the parser admits only letters, digits and _ - . : [ ] */
static bool read_target(json_t *record, const char *member, struct endpoint *out)
{
    const char *host = member_text(record, member);

    *out = (struct endpoint){.port = (uint16_t)member_number(record, "port")};
    return endpoint_set_host(out, host, strlen(host)) == 0;
}

static json_t *with_denials(json_t *remedy, const struct current_policy *current,
                            const struct endpoint *target)
{
    const struct strings *texts = &current->policy.network.deny;

    for (size_t i = 0; i < texts->count; i++)
        if (network_rule_matches(&current->access.deny.items[i], target))
            with_removal(remedy, policy_origin(&current->policy, "network", "deny", texts->items[i]), "deny",
                         texts->items[i]);
    return remedy;
}

static json_t *with_rule(json_t *remedy, const struct current_policy *current, struct endpoint target)
{
    struct network_rule rule;
    struct error ignored;

    if (target.port == ANY_PORT) {
        target.port = HTTPS_PORT;
        with_note(remedy, "only the name was looked up, so the port is a guess");
    }
    AUTO_FREE char *text = text_format("%s:%u", target.host, target.port);
    if (network_rule_parse(text, &rule, &ignored) < 0)
        return with_note(remedy, "no rule can name that host and port");
    if (current->policy.network.mode == NETWORK_NONE)
        with_note(remedy, "this also takes mode = allow");

    /* In brackets it would be a pattern to the shell. */
    const char *quote = text[0] == '[' ? "'" : "";
    AUTO_FREE char *command = text_format("agentctl allow %s %s%s%s", current->account, quote, text, quote);
    json_put_text(remedy, "command", command);
    return with_line(remedy, "network", "allow", text);
}

static json_t *for_address(json_t *remedy, const struct current_policy *current,
                           const struct endpoint *target, const struct endpoint *address)
{
    const enum reach reach = access_reach_address(&current->access, target, &address->address);

    if (reach == REACH_TUNNEL)
        return with_note(remedy, NOW_ALLOWED);
    if (reach == REACH_NO_RULE)
        return with_rule(with_note(remedy, "the name is allowed, but leads to this private address"), current,
                         *address);
    if (network_rules_match(&current->access.deny, address))
        return with_denials(with_note(remedy, "the name leads to a denied address"), current, address);
    return with_note(remedy,
                     "the name leads to a service's address, or is http:// and leads to a public one");
}

/* NULL unless the reason is what came of a question. */
static const char *hearing_of(const char *reason)
{
    if (equal(reason, "owner said no"))
        return "its owner said no, which holds until that sandbox ends";
    if (equal(reason, "no answer"))
        return "its owner was asked, and didn't answer in time";
    if (equal(reason, "too many questions"))
        return "its owner wasn't asked, after too many other questions";
    return NULL;
}

static bool is_about_rules(const char *reason)
{
    return hearing_of(reason) || equal(reason, "no rule") || equal(reason, "no exact rule") ||
           equal(reason, "denied") || equal(reason, "only the host listens");
}

static bool has_exact_rule(const struct access *access, const struct endpoint *target)
{
    FOR_EACH_IN (rule, access->allow.items, access->allow.count)
        if (!rule->wildcard && network_rule_matches(rule, target))
            return true;
    return false;
}

static const char *warning_for(const struct endpoint *target, const char *reason)
{
    if (equal(reason, "only the host listens"))
        return "localhost is the sandbox's own, and only the host listens there; this opens the host's port "
               "to new logins";
    if (endpoint_is_loopback(target))
        return "this is the host itself; for the agent's own server, have the client use no proxy instead";
    if (target->is_address && !address_is_public(&target->address))
        return "this is the host itself, or a private address";
    return NULL;
}

json_t *remedy_for_connection(json_t *record, struct current_policy *current)
{
    const char *reason = member_text(record, "reason"), *host = member_text(record, "host");
    const uint64_t port = member_number(record, "port");
    AUTO_FREE char *asked = port ? text_format("%s:%" PRIu64, host, port) : text_copy(host);
    struct endpoint target, address;

    if (was_allowed(record))
        return NULL;
    if (!*member_text(record, "address") && !is_about_rules(reason))
        return *host ? with_note(remedy_new("network", reason), asked) : remedy_new("network", reason);

    json_t *remedy = remedy_new("network", asked);
    if (!read_target(record, "host", &target))
        return with_note(remedy, "no rule can name that host and port");
    if (current->policy.network.mode == NETWORK_HOST)
        return with_note(remedy, NOW_ALLOWED);
    if (endpoint_means_sandbox(&target))
        return with_note(remedy,
                         "this is the sandbox itself, so it needs no rule: dial localhost, with no proxy");

    const enum reach reach = access_reach(&current->access, &target);
    if (reach == REACH_DENIED)
        return with_denials(remedy, current, &target);
    if (read_target(record, "address", &address) && address.is_address)
        return for_address(remedy, current, &target, &address);
    if (equal(reason, "no exact rule") && !has_exact_rule(&current->access, &target))
        return with_rule(with_note(remedy, "its SRV and TXT records need a rule without a wildcard"), current,
                         target);
    if (reach != REACH_NO_RULE && current->policy.network.mode == NETWORK_ALLOW)
        return with_note(remedy, NOW_ALLOWED);
    if (warning_for(&target, reason))
        with_note(remedy, warning_for(&target, reason));
    else if (hearing_of(reason))
        with_note(remedy, hearing_of(reason));
    else if (current->policy.network.mode == NETWORK_ALLOW && access_may_ask(&current->access, &target))
        with_note(remedy, "its owner is asked about this while agentctl approve is running");
    return with_rule(remedy, current, target);
}

static json_t *with_ruling(json_t *remedy, const struct current_policy *current,
                           const struct endpoint *target, const char *method, const char *path)
{
    const struct ruling ruling = access_rule_on(&current->access, target, method, path);
    AUTO_FREE char *rule = request_rule_suggest(method, path);

    if (!ruling.service)
        return with_note(remedy, "the policy has no service there now");
    if (ruling.is_allowed)
        return with_note(remedy, NOW_ALLOWED);
    if (ruling.denial)
        return with_removal(remedy, service_origin(&current->policy, ruling.service, "deny", ruling.denial),
                            "deny", ruling.denial);
    if (!rule)
        return with_note(remedy, "no line is suggested for a path that isn't plain");

    AUTO_FREE char *section = text_format("service %s", ruling.service->name);
    AUTO_FREE char *note = text_format("after adding it, run agentctl reload %s", current->account);
    return with_line(with_note(remedy, note), section, "allow", rule);
}

static json_t *with_hosted(json_t *remedy, const struct current_policy *current, const char *service_name,
                           const char *name)
{
    const struct service *service = policy_service(&current->policy, service_name);

    if (!service)
        return with_note(remedy, "the policy has no such service now");
    if (!hosted_name_is_plain(name))
        return remedy;
    if (service_hosts(service, name))
        return with_note(remedy, NOW_ALLOWED);

    AUTO_FREE char *section = text_format("service %s", service->name);
    with_note(remedy, name[0] == '/'
                          ? "the gateway can't read that call, so it would pass unread and uncounted"
                          : "the provider would do this for the agent, and may follow a redirect");
    return with_line(remedy, section, "hosted", name);
}

static json_t *with_fetch(json_t *remedy, const struct current_policy *current, const char *text)
{
    struct network_rule rule;
    struct error ignored;

    if (network_rule_parse(text, &rule, &ignored) < 0)
        return with_note(remedy, "no rule can name the host that the provider would reach");
    FOR_EACH_IN (allowed, current->access.allow.items, current->access.allow.count)
        if (network_rule_covers(allowed, &rule))
            return with_note(remedy, NOW_ALLOWED);

    with_note(remedy, "the provider reaches only what the agent may reach");
    if (!rule.wildcard)
        return with_rule(remedy, current, rule.at);
    AUTO_FREE char *plain = network_rule_text(&rule);
    return with_line(remedy, "network", "allow", plain);
}

static json_t *remedy_for_budget(const struct current_policy *current, const char *key)
{
    const enum measure measure = equal(key, MEASURE_NAMES[MEASURE_SPEND]) ? MEASURE_SPEND : MEASURE_TOKENS;
    json_t *remedy = remedy_new("limit", MEASURE_NAMES[measure]);
    struct budget budgets[MEASURE_COUNT];

    budgets_of(&current->policy, budgets);
    if (!budgets[measure].seconds)
        return with_note(remedy, "the policy sets no such limit now");
    if (!budgets[measure].amount)
        return with_note(remedy, "the policy allows none");
    AUTO_FREE char *note =
        text_format("agentctl usage %s shows what is left now; wait, or raise it and run agentctl reload %s",
                    current->account, current->account);
    return with_note(remedy, note);
}

/* Only an API's that the gateway knows: other servers answer 401 in the course of things, as a registry does
 * to send for a token. */
static json_t *remedy_for_answer(json_t *record, const struct current_policy *current)
{
    const struct service *service = policy_service(&current->policy, member_text(record, "service"));
    struct endpoint host;

    if (member_number(record, "status") != 401 || !service || !service_has_key(service) ||
        !read_target(record, "host", &host) || service_api(service, &host) == API_NONE)
        return NULL;
    AUTO_FREE char *note = text_format("its server turned the key down; see agentctl secret set %s %s",
                                       current->account, service->name);
    return with_note(remedy_new("service", service->name), note);
}

static const char *explanation_of(const char *reason)
{
    static const char *const notes[][2] = {
        {"ambiguous", "servers could read it in two ways, so no line allows it"},
        {"unreadable",
         "the gateway couldn't tell what it asks, so no line allows it; its client was told why"},
        {"fetch denied",
         "the provider would reach what a deny line or a service's rules keep from the agent"},
        {"push deletes", "no push line allows a ref to be deleted"},
        {"lfs force", "no push line allows an LFS lock to be broken by force"},
        {"no price", "a limit on spending needs a price line in that service"},
        {"run budget", "the run has spent what agentdraft run --spend gave it; stop it, and the next run in "
                       "that draft counts from zero"},
        {"no ledger", "the account's ledger is damaged or can't be written; see agentctl usage"},
    };

    FOR_EACH (note, notes)
        if (equal((*note)[0], reason))
            return (*note)[1];
    return reason;
}

json_t *remedy_for_request(json_t *record, struct current_policy *current)
{
    const char *reason = member_text(record, "reason"), *service = member_text(record, "service");
    const char *method = member_text(record, "method"), *path = member_text(record, "path");
    struct endpoint target;

    if (equal(reason, "no key")) {
        AUTO_FREE char *note =
            text_format("it had no usable key; see agentctl secret list %s", current->account);
        return with_note(remedy_new("service", service), note);
    }
    if (equal(reason, "not renewed")) {
        AUTO_FREE char *note =
            text_format("its key couldn't be renewed; see agentctl check %s", current->account);
        return with_note(remedy_new("service", service), note);
    }
    if (was_allowed(record))
        return remedy_for_answer(record, current);
    if (equal(reason, "budget"))
        return remedy_for_budget(current, member_text(record, "needs"));

    AUTO_FREE char *subject = text_format("%s %s%s", method, member_text(record, "host"), path);
    json_t *remedy = remedy_new("request", subject);
    if ((equal(reason, "no rule") || equal(reason, "denied")) && read_target(record, "host", &target))
        return with_ruling(remedy, current, &target, method, path);
    if (add_write_remedy(remedy, record, current))
        return remedy;
    if (equal(reason, "hosted"))
        return with_hosted(remedy, current, service, member_text(record, "needs"));
    if (equal(reason, "fetch"))
        return with_fetch(remedy, current, member_text(record, "needs"));
    return with_note(remedy, explanation_of(reason));
}

json_t *remedy_for_alteration(json_t *record, struct current_policy *current)
{
    AUTO_FREE char *subject = text_format("%s:%" PRIu64 " (%s)", member_text(record, "host"),
                                          member_number(record, "port"), member_text(record, "what"));
    (void)current;
    return remedy_new("altered", subject);
}
