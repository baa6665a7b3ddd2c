/* agentctl allow and revoke. */
#include "agentctl/network/allow.h"

#include "agentctl/accounts/agents.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/network/approver_socket.h"
#include "agentctl/network/own_rules.h"
#include "agentctl/network/owner.h"
#include "agentctl/network/reload.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/plan/dangers/budget_dangers.h"
#include "lib/policy/keys.h"
#include "lib/policy/values.h"

struct rule_change {
    struct network_rule rule;
    char *text;         /* of the rule */
    const char *period; /* of --for */
    uint64_t seconds;
    struct own_rules own;
    struct strings report; /* printed once all is saved */
    bool is_owners;        /* and so must stay within [network] ask, and leave deny alone */
};

static void rule_change_free(struct rule_change *change)
{
    free(change->text);
    own_rules_free(&change->own);
    strings_free(&change->report);
}

typedef bool relation(const struct network_rule *written, const struct network_rule *given);

static bool is_covered_by(const struct network_rule *written, const struct network_rule *given)
{
    return network_rule_covers(given, written);
}

static bool is_same(const struct network_rule *written, const struct network_rule *given)
{
    return network_rule_covers(given, written) && network_rule_covers(written, given);
}

/* The first `key` of [network] that stands in that relation to the rule, or NULL. */
static const struct setting *find(const struct rule_change *change, const char *key, relation *holds,
                                  bool only_own)
{
    struct network_rule written;
    struct error ignored; /* the policy has passed these */

    FOR_EACH_IN (setting, change->own.policy.settings, change->own.policy.setting_count)
        if (equal(setting->key->section, "network") && equal(setting->key->name, key) &&
            (!only_own || own_rules_line(&change->own, setting)) &&
            network_denial_parse(setting->value, &written, &ignored) == 0 && holds(&written, &change->rule))
            return setting;
    return NULL;
}

static int add(struct rule_change *change, const char *key, const char *value, struct error *error)
{
    strings_addf(&change->report, "Added \"%s = %s\" to %s.", key, value, change->own.path);
    return own_rules_add(&change->own, key, value, error);
}

static int drop_all(struct rule_change *change, const char *key, relation *holds, struct error *error)
{
    for (const struct setting *setting; (setting = find(change, key, holds, true));) {
        strings_addf(&change->report, "Removed \"%s = %s\" from %s.", key, setting->value, change->own.path);
        const int r = own_rules_drop(&change->own, setting, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int check_nothing_beats(const struct rule_change *change, struct error *error)
{
    const struct setting *denial = find(change, "deny", network_rule_covers, false);
    if (denial)
        return fail(error, EPERM, "%s: \"deny = %s\" beats any allow; remove it first", denial->origin,
                    denial->value);

    FOR_EACH_IN (site, change->own.access.sites, change->own.access.site_count)
        if (network_rule_covers(&(struct network_rule){.at = site->url.at}, &change->rule))
            return fail(
                error, EPERM,
                "%s: %s is [service %s], whose own rules decide; add \"allow = METHOD /PATH\" there, and "
                "run agentctl reload",
                site->service->origin, change->text, site->service->name);
    return 0;
}

static int allow_for_a_time(struct rule_change *change, struct error *error)
{
    if (change->own.policy.network.mode != NETWORK_ALLOW)
        return fail(error, EINVAL, "%s has no network; set [network] mode = allow, or leave out --for",
                    change->own.account);

    const int r = check_nothing_beats(change, error);
    if (r < 0)
        return r;
    strings_addf(&change->report, "%s may reach %s for %s.", change->own.account, change->text,
                 change->period);
    return own_rules_set_timed(&change->own, &change->rule, time(NULL) + (time_t)change->seconds, error);
}

static int allow_for_good(struct rule_change *change, struct error *error)
{
    const struct policy *policy = &change->own.policy;

    int r = change->is_owners ? 0 : drop_all(change, "deny", is_same, error);
    if (r < 0)
        return r;

    r = check_nothing_beats(change, error);
    if (r < 0)
        return r;

    if (policy->network.mode == NETWORK_NONE) {
        /* Whoever switched the network off may not want all of those back. */
        if (policy->network.allow.count || policy->service_count)
            return fail(error, EPERM, "%s: mode = none holds back other rules too; set mode = allow yourself",
                        policy_origin(policy, "network", "mode", NULL));
        r = add(change, "mode", "allow", error);
        if (r < 0)
            return r;
    }

    const struct setting *wider = find(change, "allow", network_rule_covers, false);
    if (!wider)
        return add(change, "allow", change->text, error);
    strings_addf(&change->report, "\"allow = %s\" at %s allows it.", wider->value, wider->origin);
    return 0;
}

static int allow(struct rule_change *change, struct error *error)
{
    const int r = change->period ? allow_for_a_time(change, error) : allow_for_good(change, error);
    if (r < 0)
        return r;

    const struct own_rules *own = &change->own;
    CLEANUP(dangers_free) struct dangers dangers = {.accepted = danger_bits(&own->policy.policy.accept)};
    find_rule_round_budget(&own->policy, &own->access, &change->rule, change->text, &dangers);
    return dangers_refuse(&dangers, error);
}

static bool is_partly_allowed(const struct rule_change *change)
{
    const struct access *access = &change->own.access;

    FOR_EACH_IN (site, access->sites, access->site_count)
        if (network_rules_overlap(&(struct network_rule){.at = site->url.at}, &change->rule))
            return true;
    FOR_EACH_IN (timed, access->timed, access->timed_count)
        if (network_rules_overlap(&timed->rule, &change->rule))
            return true;
    return find(change, "allow", network_rules_overlap, false);
}

/* The text of a timed rule, or one in the account's own file, that covers the rule; or NULL. */
static char *find_wider_own_rule(const struct rule_change *change)
{
    const struct setting *written = find(change, "allow", network_rule_covers, true);

    if (written)
        return text_copy(written->value);
    FOR_EACH_IN (timed, change->own.access.timed, change->own.access.timed_count)
        if (network_rule_covers(&timed->rule, &change->rule))
            return network_rule_text(&timed->rule);
    return NULL;
}

static int refuse_denial(const struct rule_change *change, struct error *error)
{
    AUTO_FREE char *wider = find_wider_own_rule(change);

    if (wider)
        return fail(error, EPERM, "only root can revoke %s alone, as the rule %s allows it; revoke that rule",
                    change->text, wider);
    return fail(error, EPERM, "a wider rule, a service or another file allows %s, so only root can revoke it",
                change->text);
}

static int withdraw(struct rule_change *change, struct error *error)
{
    int r = own_rules_set_timed(&change->own, &change->rule, 0, error);
    if (r < 0)
        return r;
    if (r)
        strings_addf(&change->report, "Ended %d timed rule%s.", r, r == 1 ? "" : "s");

    r = drop_all(change, "allow", is_covered_by, error);
    if (r < 0)
        return r;

    /* What a wider rule, a service or another file allows, only a denial takes back. */
    if (!is_partly_allowed(change) || find(change, "deny", network_rule_covers, false))
        return 0;
    if (change->is_owners)
        return refuse_denial(change, error);
    return add(change, "deny", change->text, error);
}

static int withdraw_approvals(const char *name, struct rule_change *change, struct error *error)
{
    const int r = change->own.access.ask.count ? approvals_take_back(name, change->text, error) : 0;

    if (r > 0)
        printf("Took back a yes in %d sandbox%s.\n", r, r == 1 ? "" : "es");
    if (r == 0 && !change->report.count)
        return fail(error, ENOENT, "no rule lets %s reach %s; see agentctl explain %s", name, change->text,
                    name);
    return r;
}

typedef int rule_edit(struct rule_change *change, struct error *error);

/* It prints nothing, as a full pipe of the owner's would keep the lock from root. */
static int save_change(const char *name, struct rule_change *change, rule_edit *edit, struct error *error)
{
    const struct policy *policy = &change->own.policy;

    AUTO_CLOSE int lock = lock_setup(error);
    if (lock < 0)
        return lock;

    int r = require_agent(name, error);
    if (r < 0)
        return r;

    r = own_rules_load(name, &change->own, error);
    if (r < 0)
        return r;
    if (policy->network.mode == NETWORK_HOST)
        return fail(error, EINVAL, "%s: under mode = host no rule applies; set mode = allow",
                    policy_origin(policy, "network", "mode", NULL));
    if (change->is_owners && policy->network.mode == NETWORK_NONE)
        return fail(error, EPERM, "%s has no network, and only root can change that", name);

    r = change->is_owners ? owner_check_rule(name, &change->own.access, &change->rule, error) : 0;
    if (r < 0)
        return r;

    change->text = network_rule_text(&change->rule);
    r = edit(change, error);
    if (r < 0)
        return r;
    return own_rules_save(&change->own, error);
}

static int carry_out(const char *command, const char *name, struct rule_change *change, rule_edit *edit,
                     struct error *error)
{
    int r = require_root(error);
    if (r < 0)
        return r;

    const int standing = invoker_standing(command, name, error);
    if (standing < 0)
        return standing;
    change->is_owners = standing != STANDING_ROOT;

    r = save_change(name, change, edit, error);
    if (r == -EPERM && standing == STANDING_BOTH) {
        AUTO_FREE char *rule = network_rule_text(&change->rule);
        return invoker_repeat_as_administrator(command, name, rule, change->period, error);
    }
    if (r < 0)
        return r;
    FOR_EACH_IN (line, change->report.items, change->report.count)
        puts(*line);

    /* Even with nothing changed: a running sandbox may still have a rule that was edited out. */
    return reload_sandboxes(name, error);
}

int allow_as_owner(const char *account, const char *target, struct error *error)
{
    CLEANUP(rule_change_free) struct rule_change change = {.is_owners = true};

    if (endpoint_parse(target, strlen(target), 0, &change.rule.at) < 0)
        return fail(error, EINVAL, "that is not HOST:PORT");
    return save_change(account, &change, allow, error);
}

int command_allow(int argc, char **argv)
{
    CLEANUP(rule_change_free) struct rule_change change = {0};
    const char *name = "", *rule = "";
    struct error error;

    owner_use_sudo(argc, argv);
    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--for", NULL, &change.period}, {0}},
                         (struct cli_operand[]){{"NAME", &name}, {"HOST:PORT", &rule}, {0}}))
        return EXIT_USAGE;
    if (network_rule_parse(rule, &change.rule, &error) < 0)
        return usage_error("%s", error.text);
    if (change.period && parse_duration(change.period, &change.seconds, &error) < 0)
        return usage_error("--for: %s", error.text);
    if (change.period && !change.seconds)
        return usage_error("--for: expected a time above 0, such as 10m");
    return exit_status(carry_out("allow", name, &change, allow, &error), &error);
}

int command_revoke(int argc, char **argv)
{
    CLEANUP(rule_change_free) struct rule_change change = {0};
    const char *name = "", *rule = "";
    struct error error;

    owner_use_sudo(argc, argv);
    if (!parse_arguments(argc, argv, NULL,
                         (struct cli_operand[]){{"NAME", &name}, {"HOST:PORT", &rule}, {0}}))
        return EXIT_USAGE;
    if (network_denial_parse(rule, &change.rule, &error) < 0)
        return usage_error("%s", error.text);

    const int r = carry_out("revoke", name, &change, withdraw, &error);
    return exit_status(r < 0 ? r : withdraw_approvals(name, &change, &error), &error);
}
