#include "confined/gateway/http/lfs.h"

#include "confined/gateway/http/api_calls.h"
#include "lib/policy/pushes.h"
#include "lib/policy/requests.h"

#define BATCH "/info/lfs/objects/batch"

/* As a denial would fit it: a server that took another spelling for this path must not get it unread. */
bool is_lfs_batch(const char *method, const char *path)
{
    CLEANUP(strings_free) struct strings rules = {0};
    CLEANUP(strings_free) struct strings readings = {0};

    if (!equal(method, "POST"))
        return false;
    strings_add(&rules, "POST *" BATCH);
    strings_add(&rules, "POST *" BATCH ".*");
    path_readings(path, &readings);
    return request_denial_find(&rules, method, &readings);
}

/* For the caller to free. NULL unless the path is spelt as git-lfs spells it. */
static char *repository_of(const char *path)
{
    const char *batch = strstr(path, BATCH);
    return batch && equal(batch, BATCH) ? must(strndup(path, (size_t)(batch - path))) : NULL;
}

static bool may_push(const struct access *access, const struct endpoint *host, const char *repository)
{
    AUTO_FREE char *path = text_format("%s" PUSH_PATH, repository);
    return access_rule_on(access, host, "POST", path).is_allowed;
}

bool lfs_may_upload(const struct access *access, const struct endpoint *host, const char *path)
{
    AUTO_FREE char *repository = repository_of(path);

    if (!repository)
        return false;
    if (may_push(access, host, repository))
        return true;

    /* git-lfs adds .git to a remote's name where git doesn't. A line that denies either name holds for both.
     */
    AUTO_FREE char *push = text_format("%s" PUSH_PATH, repository);
    char *ending = strrchr(repository, '.');
    if (!ending || !equal(ending, ".git") || access_rule_on(access, host, "POST", push).denial)
        return false;
    *ending = '\0';
    return may_push(access, host, repository);
}

bool lfs_judge_head(const struct head *request, struct verdict *verdict)
{
    if (strchr(request->target, '?'))
        return verdict_unreadable(verdict, "it has a query, which could stand for its body");
    return body_is_plain(request, LFS_TYPE, verdict);
}

bool lfs_judge_objects(json_t *body, struct verdict *verdict)
{
    FOR_EACH_MEMBER (part, objects, body) {
        if (strcasecmp(part, "objects") != 0)
            continue;
        FOR_EACH_ITEM (object, objects)
            FOR_EACH_MEMBER (name, value, object)
                if (strcasecmp(name, "actions") == 0)
                    return verdict_unreadable(verdict, "it has actions, which only the server may name");
    }
    return true;
}

bool lfs_judge_body(json_t *body, const char *path, struct verdict *verdict)
{
    /* Go takes a name in any case. */
    FOR_EACH_MEMBER (name, value, body)
        if (strcasecmp(name, "operation") == 0 && !equal(name, "operation"))
            return verdict_unreadable(verdict, "it spells \"operation\" in another case");

    const char *operation = json_member_text(body, "operation");
    if (operation && equal(operation, "download"))
        return true;

    AUTO_FREE char *repository = repository_before(path, BATCH);
    if (!repository)
        return verdict_unreadable(verdict, "its path is not a plain REPOSITORY" BATCH);

    verdict->reason = "lfs upload";
    snprintf(verdict->needs, sizeof(verdict->needs), "%s " USUAL_REFS, repository);
    refusal_set(&verdict->refusal, 403,
                "LFS may only download where git may not push; to allow both, add to [service %s]: push = %s",
                verdict->service->name, verdict->needs);
    return false;
}

bool lfs_judge_unlock(json_t *body, struct verdict *verdict)
{
    if (!json_is_object(body))
        return verdict_unreadable(verdict, "its body is not one JSON object");
    FOR_EACH_MEMBER (name, value, body)
        if (!equal(name, "ref") && !(equal(name, "force") && json_is_false(value))) {
            verdict->reason = "lfs force";
            refusal_set(&verdict->refusal, 403, "a push line doesn't allow breaking a lock by force");
            return false;
        }
    return true;
}

void lfs_write_error(const struct refusal *refusal, struct evbuffer *out)
{
    AUTO_JSON json_t *body = must(json_object());
    AUTO_FREE char *message = text_format("agentsh: %s", refusal->why.text);

    json_put_text(body, "message", message);
    AUTO_FREE char *line = json_line(body);
    evbuffer_add(out, line, strlen(line));
}
