#include "confined/gateway/http/graphql.h"

#include "confined/gateway/bodies/graphql_document.h"
#include "confined/gateway/bodies/picking.h"
#include "confined/gateway/http/api_calls.h"
#include "lib/policy/mutations.h"
#include "lib/policy/pushes.h"

#include <event2/http.h>

#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/="
#define ID_MAX 200
#define PARTS "query variables operationName"
#define WHERE_ARE_THEY                                                                                       \
    "query SubjectRepositories($ids: [ID!]!) { nodes(ids: $ids) { ... on Repository { nameWithOwner } "      \
    "... on Issue { repository { nameWithOwner } } ... on PullRequest { repository { nameWithOwner } } } }"

void subjects_free(struct subjects *subjects)
{
    strings_free(&subjects->ids);
    strings_free(&subjects->mutations);
}

/* `repository` may be NULL. */
static bool refuse_mutation(const char *name, const char *repository, struct verdict *verdict)
{
    if (!push_word_is_plain(name))
        return verdict_unreadable(verdict, "it has a mutation whose name is too long");
    verdict->reason = "mutation";
    snprintf(verdict->needs, sizeof(verdict->needs), "%s%s%s", name, repository ? " " : "",
             repository ? repository : "");
    refusal_set(&verdict->refusal, 403,
                "that mutation is not in the policy; to allow it, add to [service %s]: mutation = %s",
                verdict->service->name, verdict->needs);
    return false;
}

static bool judge_mutation(const json_t *field, struct subjects *subjects, struct verdict *verdict)
{
    const char *name = member_text(field, "name");
    const size_t noted = strlen(verdict->needs);

    /* For the log, should they all pass. */
    snprintf(verdict->needs + noted, sizeof(verdict->needs) - noted, "%s%s", noted ? " " : "", name);
    if (service_may_mutate(verdict->service, name, NULL))
        return true;
    if (!service_ties_mutation(verdict->service, name))
        return refuse_mutation(name, NULL, verdict);

    const char *id = json_member_text(value_at(field, "arguments/input"), mutation_subject(name));
    if (!id || !*id || id[strspn(id, ID_CHARACTERS)] || strlen(id) > ID_MAX)
        return verdict_unreadable(verdict, "the input of %s has no plain %s", name, mutation_subject(name));
    if (subjects->ids.count == GRAPHQL_SUBJECTS_MAX)
        return verdict_unreadable(verdict, "it has more than %d mutations that are kept to a repository",
                                  GRAPHQL_SUBJECTS_MAX);
    strings_add(&subjects->ids, id);
    strings_add(&subjects->mutations, name);
    return true;
}

/* Apollo's clients give their version there. */
static bool is_harmless_extension(const char *name, const json_t *value)
{
    return equal(name, "extensions") && json_is_object(value) &&
           json_object_size(value) == (json_object_get(value, "clientLibrary") ? 1 : 0);
}

/* Every operation in it is judged, so it doesn't matter which one the server picks. */
static bool judge_request(json_t *request, struct subjects *subjects, struct verdict *verdict)
{
    const char *document = json_member_text(request, "query");
    struct error error;

    FOR_EACH_MEMBER (name, value, request)
        if (!words_contain(PARTS, name) && !is_harmless_extension(name, value))
            return verdict_unreadable(verdict, "it has more than query, variables and operationName, and "
                                               "so may name a stored query");
    if (!document)
        return verdict_unreadable(verdict, "it has no GraphQL document as its query");

    AUTO_JSON json_t *mutations = graphql_mutations(document, json_object_get(request, "variables"), &error);
    if (!mutations)
        return verdict_unreadable(verdict, "%s", error.text);
    if (!subjects && item_count(mutations))
        return verdict_unreadable(verdict, "it has a mutation in its URL; use POST");
    FOR_EACH_ITEM (field, mutations)
        if (!judge_mutation(field, subjects, verdict))
            return false;
    return true;
}

bool graphql_judge_body(json_t *body, struct subjects *subjects, struct verdict *verdict)
{
    if (!item_count(body))
        return judge_request(body, subjects, verdict);
    FOR_EACH_ITEM (request, body)
        if (!judge_request(request, subjects, verdict))
            return false;
    return true;
}

static bool judge_parameters(const char *query, struct verdict *verdict)
{
    AUTO_JSON json_t *request = must(json_object());
    AUTO_FREE char *pairs = text_copy(query);

    for (char *rest = pairs, *value; (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        size_t size = 0;
        if (!value || strchr(value, ';') || json_object_get(request, name))
            return verdict_unreadable(verdict, "its URL has more than one NAME=VALUE for each name");
        AUTO_FREE char *text = must(evhttp_uridecode(value, true, &size));
        if (utf8_valid_prefix(text, size) != size)
            return verdict_unreadable(verdict, "its URL is not UTF-8");
        json_put(request, name, json_lossy(text, size));
    }
    return judge_request(request, NULL, verdict);
}

bool graphql_judge_head(const struct head *request, struct verdict *verdict)
{
    const char *mark = strchr(request->target, '?');

    if (words_contain("GET HEAD OPTIONS", request->method) && !request->has_body)
        return !mark || judge_parameters(mark + 1, verdict);
    if (!equal(request->method, "POST"))
        return verdict_unreadable(verdict, "GraphQL goes by GET or POST");
    if (mark)
        return verdict_unreadable(verdict, "its URL has a query, which could stand for its body");
    return body_is_plain(request, "application/json", verdict);
}

struct head subjects_ask(const struct subjects *subjects, const struct head *request, struct evbuffer *body)
{
    AUTO_JSON json_t *question = must(json_object());

    json_put_text(question, "query", WHERE_ARE_THEY);
    json_put_list(json_put(question, "variables", json_object()), "ids", &subjects->ids);
    AUTO_FREE char *text = json_compact(question);
    evbuffer_add(body, text, strlen(text));

    struct head head = {text_copy("POST"), text_copy(request->target), .has_body = true,
                        .length = (int64_t)strlen(text)};
    head_add(&head, "Content-Type", "application/json");
    head_add(&head, "User-Agent", "agentsh");
    return head;
}

bool subjects_judge(const struct subjects *subjects, unsigned status, struct evbuffer *body,
                    struct verdict *verdict)
{
    const size_t size = evbuffer_get_length(body);
    AUTO_JSON json_t *answer =
        size ? json_parse_bytes((const char *)evbuffer_pullup(body, -1), size, NULL) : NULL;
    const json_t *nodes = value_at(answer, "data/nodes");

    for (size_t i = 0; i < subjects->ids.count; i++) {
        const json_t *node = json_array_get(nodes, i), *parent = member_value(node, "repository");
        AUTO_FREE char *repository = text_format("/%s", member_text(parent ? parent : node, "nameWithOwner"));

        if (item_count(nodes) != subjects->ids.count || !repository[1] || !push_word_is_plain(repository))
            return verdict_unreadable(verdict, "the server didn't say in which repository %s is (status %u)",
                                      subjects->ids.items[i], status);
        if (!service_may_mutate(verdict->service, subjects->mutations.items[i], repository))
            return refuse_mutation(subjects->mutations.items[i], repository, verdict);
    }
    return true;
}

void graphql_write_error(const struct refusal *refusal, struct evbuffer *out)
{
    AUTO_JSON json_t *body = must(json_object());
    AUTO_FREE char *message = text_format("agentsh: %s", refusal->why.text);

    json_put_text(json_push(json_put(body, "errors", json_array()), json_object()), "message", message);
    AUTO_FREE char *line = json_line(body);
    evbuffer_add(out, line, strlen(line));
}
