#include "agentctl/check/check_writes.h"

#include "lib/base/cleanup.h"
#include "lib/policy/mutations.h"
#include "lib/policy/pushes.h"

/* A sample of the other requests that move a branch, at GitHub, GitLab, Gitea and a WebDAV server. */
static const struct {
    const char *method, *before, *after; /* the repository's path goes between them, if there is an `after` */
} ways_round[] = {
    {"POST", "", PUSH_PATH},
    {"POST", "", ".git" PUSH_PATH},
    {"PATCH", "/repos", "/git/refs/heads/main"},
    {"DELETE", "/repos", "/git/refs/heads/main"},
    {"PUT", "/repos", "/contents/README.md"},
    {"PUT", "/repos", "/pulls/1/merge"},
    {"POST", "/repos", "/merges"},
    {"PUT", "/api/v3/repos", "/contents/README.md"},
    {"PUT", "/api/v1/repos", "/contents/README.md"},
    {"POST", "/api/v4/projects/1/repository/commits"},
    {"PUT", "", ".git/refs/heads/main"},
    {"POST", "/graphql"},
    {"POST", "/api/graphql"},
};

static bool may_move_branches(const struct service *service)
{
    static const char *const mutations[] = {
        "updateRef",         "updateRefs",       "deleteRef",    "createCommitOnBranch",
        "mergeBranch",       "mergePullRequest", "commitCreate", "enablePullRequestAutoMerge",
        "mergeRequestAccept"};

    FOR_EACH (mutation, mutations)
        if (service_may_mutate(service, *mutation, NULL))
            return true;
    return false;
}

static bool is_kept_narrow(const struct service *service, const char *method, const char *path)
{
    if (strstr(path, PUSH_PATH))
        return service->push.count;
    return request_is_graphql(service, method, path) && !may_move_branches(service);
}

static void check_host(const struct access *access, const struct endpoint *host, const char *repository,
                       const char *origin, struct findings *findings)
{
    FOR_EACH (way, ways_round) {
        AUTO_FREE char *path =
            way->after ? text_format("%s%s%s", way->before, repository, way->after) : text_copy(way->before);
        const struct ruling ruling = access_rule_on(access, host, way->method, path);
        if (!ruling.is_allowed || !service_has_key(ruling.service) ||
            is_kept_narrow(ruling.service, way->method, path))
            continue;
        findings_add(findings, CONCERN_WARNING, "narrow that service's allow and mutation lines",
                     "%s: the agent can change other branches of %s, as [service %s] allows %s %s", origin,
                     repository, ruling.service->name, way->method, path);
        return;
    }
}

static void check_ways_round(const struct policy *policy, const struct access *access,
                             const struct site *site, struct findings *findings)
{
    AUTO_FREE char *api_name = text_format("api.%s", site->url.at.host);
    struct endpoint api = site->url.at;
    const bool has_api = endpoint_set_host(&api, api_name, strlen(api_name)) == 0;

    FOR_EACH_IN (line, site->service->push.items, site->service->push.count) {
        AUTO_FREE char *repository = push_line_repository(*line);
        const char *origin = service_origin(policy, site->service, "push", *line);
        check_host(access, &site->url.at, repository, origin, findings);
        if (has_api)
            check_host(access, &api, repository, origin, findings);
    }
}

static void check_idle_lines(const struct policy *policy, const struct service *service,
                             struct findings *findings)
{
    if (service->mutation.count && service->api != API_GRAPHQL)
        findings_add(findings, CONCERN_WARNING, "add that, or take the line out",
                     "%s: mutation has no effect without api = graphql",
                     service_origin(policy, service, "mutation", NULL));
    if (service->push_option.count && !service->push.count)
        findings_add(findings, CONCERN_WARNING, "add that, or take the line out",
                     "%s: push_option has no effect without push",
                     service_origin(policy, service, "push_option", NULL));
    FOR_EACH_IN (rule, service->allow.items, service->push.count ? service->allow.count : 0)
        if (strstr(*rule, PUSH_PATH))
            findings_add(findings, CONCERN_WARNING, "give that repository a push line instead",
                         "%s: \"allow = %s\" has no effect, as [service %s] has push lines",
                         service_origin(policy, service, "allow", *rule), *rule, service->name);
}

void check_writes(const struct policy *policy, const struct access *access, struct findings *findings)
{
    FOR_EACH_IN (service, policy->services, policy->service_count)
        check_idle_lines(policy, service, findings);
    FOR_EACH_IN (site, access->sites, access->site_count)
        check_ways_round(policy, access, site, findings);
}
