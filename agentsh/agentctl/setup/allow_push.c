/* agentctl allow-push and revoke-push: the right to push some branches of one repository, and to propose
 * them. */
#include "agentctl/accounts/agents.h"
#include "agentctl/check/check_services.h"
#include "agentctl/check/check_writes.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/network/policy_lines.h"
#include "agentctl/network/reload.h"
#include "agentctl/setup/use_line.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/git/remote_address.h"
#include "lib/policy/keys.h"
#include "lib/policy/mutations.h"
#include "lib/policy/pushes.h"

#define GITHUB "github.com"
#define OPEN_PULL_REQUEST "createPullRequest"
/* Neither merges. A description could, by a quick action. */
#define MERGE_REQUEST_OPTIONS                                                                                \
    "merge_request.create, merge_request.draft, merge_request.target, merge_request.title"

struct push_grant {
    struct remote_address address;
    struct endpoint host, api;
    char *line; /* the value of its push line */
    struct own_rules own;
    struct strings report; /* printed once all is saved */
};

static void push_grant_free(struct push_grant *grant)
{
    remote_address_free(&grant->address);
    free(grant->line);
    own_rules_free(&grant->own);
    strings_free(&grant->report);
}

static const struct service *service_at(const struct push_grant *grant, const struct endpoint *host,
                                        const char *method, const char *path)
{
    return access_rule_on(&grant->own.access, host, method, path).service;
}

static const struct service *git_service(const struct push_grant *grant)
{
    AUTO_FREE char *path = text_format("%s.git/info/refs", grant->address.path);
    return service_at(grant, &grant->host, "GET", path);
}

/* At the end of the file, where no later line can empty the list again. */
static int add(struct push_grant *grant, const char *service, const char *key, const char *value,
               struct error *error)
{
    AUTO_FREE char *section = text_format("service %s", service);
    AUTO_FREE char *line = text_format("%s =%s%s", key, *value ? " " : "", value);
    AUTO_FREE char *heading = text_format("\n[%s]", section);
    const char *text = grant->own.text, *last_heading = strrchr(text, '[');
    const bool is_last =
        last_heading > text && starts_with(last_heading - 1, heading) && name_matches("*\n", text);

    strings_addf(&grant->report, "Added \"%s\" to [%s] in %s.", line, section, grant->own.path);
    if (!is_last)
        return own_rules_replace(&grant->own, policy_append(text, section, line), error);
    return own_rules_replace(&grant->own,
                             text_format("%s%s%s", text, line, strchr(text, '\r') ? "\r\n" : "\n"), error);
}

static int use_github(struct push_grant *grant, struct error *error)
{
    CLEANUP(strings_free) struct strings presets = {0};

    if (strings_contain(&grant->own.policy.policy.use, "github"))
        return 0;
    strings_add(&presets, "github");
    strings_addf(&grant->report, "Added \"use = github\" to %s.", grant->own.path);
    return use_line_add(&grant->own, &presets, error);
}

/* It reaches only the repositories of its push lines. */
static int add_service(struct push_grant *grant, struct error *error)
{
    const char *port = grant->address.port;
    AUTO_FREE char *url = text_format("https://%s%s%s", grant->host.host, port ? ":" : "", port ? port : "");
    AUTO_FREE char *name = must(strndup(grant->host.host, SERVICE_NAME_MAX));

    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '-';
    if (policy_service(&grant->own.policy, name))
        return fail(error, EEXIST, "[service %s] is for another url; write one for %s first", name, url);
    int r = add(grant, name, "url", url, error);
    if (r < 0)
        return r;
    r = add(grant, name, "basic", "oauth2", error);
    return r < 0 ? r : add(grant, name, "allow", "", error);
}

static int turn_network_on(struct push_grant *grant, struct error *error)
{
    const struct policy *policy = &grant->own.policy;
    const struct setting *mode = policy_setting(policy, "network", "mode", NULL);

    if (policy->network.mode == NETWORK_ALLOW)
        return 0;
    if (!mode->is_default || policy->network.allow.count || policy->service_count)
        return fail(error, EPERM, "%s: under mode = %s no rule applies; set mode = allow", mode->origin,
                    mode->value);
    strings_addf(&grant->report, "Added \"mode = allow\" to %s.", grant->own.path);
    return own_rules_add(&grant->own, "mode", "allow", error);
}

static int find_or_add_service(struct push_grant *grant, struct error *error)
{
    if (git_service(grant))
        return turn_network_on(grant, error);

    const bool is_github = equal(grant->host.host, GITHUB) && grant->host.port == HTTPS_PORT;
    int r = is_github ? use_github(grant, error) : 0;
    if (r < 0)
        return r;
    r = turn_network_on(grant, error);
    if (r < 0 || git_service(grant))
        return r;
    return add_service(grant, error);
}

static int allow_push(struct push_grant *grant, struct error *error)
{
    AUTO_FREE char *path = text_format("%s.git" PUSH_PATH, grant->address.path);
    const struct ruling ruling = access_rule_on(&grant->own.access, &grant->host, "POST", path);
    const struct service *service = git_service(grant);

    if (access_reach(&grant->own.access, &grant->host) == REACH_DENIED)
        return fail(error, EPERM, "[network] deny keeps %s from %s; remove that line first",
                    grant->own.account, grant->host.host);
    if (ruling.denial)
        return fail(error, EPERM, "%s: \"deny = %s\" beats any push line; remove it first",
                    service_origin(&grant->own.policy, ruling.service, "deny", ruling.denial), ruling.denial);
    if (strings_contain(&service->push, grant->line))
        return 0;
    if (!service->push.count && (ruling.is_allowed || strings_contain(&service->allow, "* /*")))
        strings_addf(&grant->report, "[service %s] allowed more before; see agentctl explain %s.",
                     service->name, grant->own.account);
    return add(grant, service->name, "push", grant->line, error);
}

/* GitHub's own, or that of a GitHub Enterprise Server. */
static const struct service *graphql_service(const struct push_grant *grant)
{
    const struct service *service = service_at(grant, &grant->api, "POST", "/graphql");

    if (!service)
        service = service_at(grant, &grant->host, "POST", "/api/graphql");
    return service && service->api == API_GRAPHQL ? service : NULL;
}

static int allow_pull_requests(struct push_grant *grant, struct error *error)
{
    const char *repository = grant->address.path;
    AUTO_FREE char *mutation = text_format(OPEN_PULL_REQUEST " %s", repository);
    AUTO_FREE char *path = text_format("/repos%s/pulls", repository);
    AUTO_FREE char *rule = text_format("POST %s", path);

    if (!service_may_mutate(graphql_service(grant), OPEN_PULL_REQUEST, repository)) {
        const int r = add(grant, graphql_service(grant)->name, "mutation", mutation, error);
        if (r < 0)
            return r;
    }
    /* Other clients than gh use REST. Under a default list, a line would take the place of that. */
    const struct ruling ruling = access_rule_on(&grant->own.access, &grant->api, "POST", path);
    if (!ruling.service || ruling.is_allowed || strings_contain(&ruling.service->allow, "POST /*graphql"))
        return 0;
    return add(grant, ruling.service->name, "allow", rule, error);
}

static int allow_proposals(struct push_grant *grant, struct error *error)
{
    const struct service *service = git_service(grant);

    if (strstr(grant->host.host, "gitlab")) {
        if (service_takes_push_option(service, "merge_request.create"))
            return 0;
        return add(grant, service->name, "push_option", MERGE_REQUEST_OPTIONS, error);
    }
    if (graphql_service(grant))
        return allow_pull_requests(grant, error);
    strings_addf(&grant->report, "No pull requests: no service has api = graphql for %s.", grant->host.host);
    return 0;
}

static void tell_what_is_left(struct push_grant *grant)
{
    const struct service *service = git_service(grant);
    CLEANUP(findings_free) struct findings findings = {0};
    AUTO_FREE char *path = NULL;
    struct error ignored;

    check_writes(&grant->own.policy, &grant->own.access, &findings);
    FOR_EACH_IN (finding, findings.items, findings.count)
        strings_addf(&grant->report, "Warning: %s; %s.", finding->message, finding->cure);
    if (service_has_key(service) &&
        service_key_examine(service, grant->own.account, &path, &ignored) == -ENOENT)
        strings_addf(&grant->report, "Next, store a token: agentctl secret set %s %s", grant->own.account,
                     service->name);
}

static int allow(struct push_grant *grant, struct error *error)
{
    int r = find_or_add_service(grant, error);
    if (r < 0)
        return r;
    r = allow_push(grant, error);
    if (r < 0)
        return r;
    r = allow_proposals(grant, error);
    if (r < 0)
        return r;
    if (!grant->report.count)
        strings_add(&grant->report, "The policy allows that already.");
    tell_what_is_left(grant);
    return 0;
}

static bool is_served_by(const struct push_grant *grant, const char *service)
{
    FOR_EACH_IN (site, grant->own.access.sites, grant->own.access.site_count) {
        const struct network_rule at = {.at = site->url.at};
        if (equal(site->service->name, service) &&
            (network_rule_matches(&at, &grant->host) || network_rule_matches(&at, &grant->api)))
            return true;
    }
    return false;
}

/* The first setting that allow() could have made for the repository, or NULL. */
static const struct setting *find_granted(const struct push_grant *grant)
{
    const char *repository = grant->address.path;
    AUTO_FREE char *patterns =
        text_format("push=%s[[:blank:]]* mutation=" OPEN_PULL_REQUEST "?%s allow=POST?/repos%s/pulls",
                    repository, repository, repository);

    FOR_EACH_IN (setting, grant->own.policy.settings, grant->own.policy.setting_count) {
        AUTO_FREE char *line = text_format("%s=%s", setting->key->name, setting->value);
        if (!setting->service || !is_served_by(grant, setting->service))
            continue;
        const bool has_pushes = policy_service(&grant->own.policy, setting->service)->push.count;
        const bool is_left_over = grant->report.count && !has_pushes && own_rules_line(&grant->own, setting);
        if (name_matches(patterns, line) || (is_left_over && starts_with(line, "push_option=merge_request.")))
            return setting;
    }
    return NULL;
}

/* Without its last push line, a service's allow lines, or their default, could allow every push. */
static int check_pushes_end(const struct push_grant *grant, struct error *error)
{
    AUTO_FREE char *path = text_format("%s.git" PUSH_PATH, grant->address.path);
    const struct ruling ruling = access_rule_on(&grant->own.access, &grant->host, "POST", path);

    if (!ruling.is_allowed)
        return 0;
    return fail(error, EPERM,
                "[service %s] would then allow every push there; give it narrower allow lines first",
                ruling.service->name);
}

static int withdraw(struct push_grant *grant, struct error *error)
{
    for (const struct setting *setting; (setting = find_granted(grant));) {
        if (!own_rules_line(&grant->own, setting))
            return fail(error, EPERM,
                        "%s: other agents may share that file; take \"%s = %s\" out of it yourself",
                        setting->origin, setting->key->name, setting->value);
        strings_addf(&grant->report, "Removed \"%s = %s\" from %s.", setting->key->name, setting->value,
                     grant->own.path);
        const int r = own_rules_drop(&grant->own, setting, error);
        if (r < 0)
            return r;
    }
    if (!grant->report.count)
        return fail(error, ENOENT, "no push line of %s's names %s%s; see agentctl explain %s",
                    grant->own.account, grant->host.host, grant->address.path, grant->own.account);
    return check_pushes_end(grant, error);
}

static int carry_out(const char *name, struct push_grant *grant,
                     int (*edit)(struct push_grant *, struct error *), struct error *error)
{
    AUTO_CLOSE int lock = lock_setup(error);
    if (lock < 0)
        return lock;

    int r = require_agent(name, error);
    if (r < 0)
        return r;
    r = own_rules_load(name, &grant->own, error);
    if (r < 0)
        return r;
    r = edit(grant, error);
    if (r < 0)
        return r;
    r = own_rules_save(&grant->own, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (line, grant->report.items, grant->report.count)
        puts(*line);
    return reload_sandboxes(name, error);
}

/* The URL is never quoted back, as it may hold a password. */
static int read_operands(const char *url, const char *branches, struct push_grant *grant, struct error *error)
{
    const struct remote_address *address = &grant->address;

    if (!remote_address_parse(url, &grant->address) || (!strchr(address->host, '.') && !strstr(url, "://")))
        return fail(error, EINVAL, "expected a repository with its host, as in " GITHUB "/alice/shop");
    AUTO_FREE char *authority = text_format("%s:%s", address->host, address->port ? address->port : "443");
    AUTO_FREE char *api = text_format("api.%s", authority);
    if (endpoint_parse(authority, strlen(authority), HTTPS_PORT, &grant->host) < 0)
        return fail(error, EINVAL, "the repository's host or port is not valid");
    if (endpoint_parse(api, strlen(api), HTTPS_PORT, &grant->api) < 0)
        grant->api = (struct endpoint){0};
    if (equal(address->host, GITHUB) &&
        (!name_matches("/*/*", address->path) || name_matches("/*/*/*", address->path)))
        return fail(error, EINVAL, "a repository there is " GITHUB "/OWNER/NAME, with nothing after it");

    AUTO_FREE char *repository = repository_before(address->path, "");
    if (!repository)
        return fail(error, EINVAL, "the path must name one repository, without a wildcard or a query");
    grant->line =
        text_format("%s %s%s", repository, starts_with(branches, "refs/") ? "" : "refs/heads/", branches);
    if (strpbrk(branches, ";#%"))
        return fail(error, EINVAL, "--branches: expected a name or a pattern, such as 'agent/*'");
    return check_push(grant->line, error);
}

int command_allow_push(int argc, char **argv)
{
    CLEANUP(push_grant_free) struct push_grant grant = {0};
    const char *name = "", *url = "", *branches = NULL;
    struct error error;

    if (!parse_arguments(argc, argv, (struct cli_option[]){{"--branches", NULL, &branches}, {0}},
                         (struct cli_operand[]){{"NAME", &name}, {"REPOSITORY", &url}, {0}}))
        return EXIT_USAGE;
    if (read_operands(url, branches ? branches : USUAL_REFS, &grant, &error) < 0)
        return usage_error("%s", error.text);
    return exit_status(carry_out(name, &grant, allow, &error), &error);
}

int command_revoke_push(int argc, char **argv)
{
    CLEANUP(push_grant_free) struct push_grant grant = {0};
    const char *name = "", *url = "";
    struct error error;

    if (!parse_arguments(argc, argv, NULL,
                         (struct cli_operand[]){{"NAME", &name}, {"REPOSITORY", &url}, {0}}))
        return EXIT_USAGE;
    if (read_operands(url, USUAL_REFS, &grant, &error) < 0)
        return usage_error("%s", error.text);
    return exit_status(carry_out(name, &grant, withdraw, &error), &error);
}
