#include "lib/policy/mutations.h"

#include "lib/base/cleanup.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"

#include <fnmatch.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define EXAMPLE "createPullRequest /alice/shop"

/* Each changes only the repository of that one repository, issue or pull request. */
static const struct {
    const char *mutation, *subject;
} subjects[] = {
    {"addComment", "subjectId"},
    {"addLabelsToLabelable", "labelableId"},
    {"closeIssue", "issueId"},
    {"closePullRequest", "pullRequestId"},
    {"convertPullRequestToDraft", "pullRequestId"},
    {"createIssue", "repositoryId"},
    {"createPullRequest", "repositoryId"},
    {"markPullRequestReadyForReview", "pullRequestId"},
    {"removeLabelsFromLabelable", "labelableId"},
    {"reopenIssue", "issueId"},
    {"reopenPullRequest", "pullRequestId"},
    {"requestReviews", "pullRequestId"},
    {"updateIssue", "id"},
    {"updatePullRequest", "pullRequestId"},
};

/* As denials, which also fit the other spellings that a server may take for them. */
static void list_endpoints(const struct service *service, struct strings *out)
{
    FOR_EACH_IN (rule, service->allow.items, service->allow.count) {
        const char *path = strchr(*rule, ' ') + 1;
        if (!name_matches("*graphql *graphql/ *graphql.json", path))
            continue;
        strings_addf(out, "* %s", path);
        strings_addf(out, "* %s.*", path);
        strings_addf(out, "POST %s/*", path);
    }
}

bool request_is_graphql(const struct service *service, const char *method, const char *path)
{
    CLEANUP(strings_free) struct strings endpoints = {0};
    CLEANUP(strings_free) struct strings readings = {0};

    if (service->api != API_GRAPHQL)
        return false;
    list_endpoints(service, &endpoints);
    path_readings(path, &readings);
    if (endpoints.count)
        return request_denial_find(&endpoints, method, &readings);

    /* No line says where it is, so it may be wherever the agent can write. */
    const bool only_reads = equal(method, "GET") || equal(method, "HEAD");
    return !only_reads || request_denial_find(&service->allow, "POST", &readings);
}

bool service_may_mutate(const struct service *service, const char *mutation, const char *repository)
{
    FOR_EACH_IN (line, service->mutation.items, service->mutation.count) {
        AUTO_FREE char *words = text_copy(*line);
        char *place = words;
        if (fnmatch(strsep(&place, " "), mutation, 0) != 0)
            continue;
        if (!place || (repository && strcasecmp(place, repository) == 0))
            return true;
    }
    return false;
}

bool service_ties_mutation(const struct service *service, const char *mutation)
{
    FOR_EACH_IN (line, service->mutation.items, service->mutation.count)
        if (strchr(*line, ' '))
            return mutation_subject(mutation) != NULL;
    return false;
}

const char *mutation_subject(const char *mutation)
{
    FOR_EACH (row, subjects)
        if (equal(row->mutation, mutation))
            return row->subject;
    return NULL;
}

static int refuse_tie(const char *name, struct error *error)
{
    struct suggestion suggestion = {name};

    FOR_EACH (row, subjects)
        suggestion_offer(&suggestion, row->mutation);
    if (suggestion.best)
        return fail(error, EINVAL, "\"%s\" can't be kept to a repository; did you mean \"%s\"?", name,
                    suggestion.best);
    return fail(error, EINVAL, "\"%s\" can't be kept to a repository; agentsh.conf(5) lists those that can",
                name);
}

int check_mutation(char *value, struct error *error)
{
    AUTO_FREE char *name = must(strndup(value, strcspn(value, " \t")));
    const char *place = value + strlen(name) + strspn(value + strlen(name), " \t");

    if (name[strspn(name, NAME_CHARACTERS "*")])
        return fail(error, EINVAL, "\"%s\" is not a mutation's name, as in " EXAMPLE, name);
    if (!*place)
        return 0;

    AUTO_FREE char *repository = repository_before(place, place[strlen(place) - 1] == '/' ? "/" : "");
    if (!repository || fnmatch("/*/*", repository, FNM_PATHNAME) != 0)
        return fail(error, EINVAL,
                    "only /OWNER/REPOSITORY may follow the name, as in " EXAMPLE
                    "; put a comma between two mutations");
    if (!mutation_subject(name))
        return refuse_tie(name, error);
    snprintf(value, strlen(value) + 1, "%s %s", name, repository);
    return 0;
}
