#include "confined/gateway/http/api_calls.h"

#include "confined/gateway/bodies/cloud_models.h"
#include "confined/gateway/bodies/picking.h"
#include "lib/policy/apis.h"
#include "lib/policy/requests.h"

#include <ctype.h>

static const struct api_reader *const readers[API_COUNT] = {
    [API_ANTHROPIC] = &anthropic_reader,
    [API_OPENAI] = &openai_reader,
    [API_GEMINI] = &gemini_reader,
};

const struct api_reader *api_reader_of(const struct service *service, const struct endpoint *host)
{
    return readers[service_api(service, host)];
}

const struct api_reader *api_reader_at(const struct service *service, const struct endpoint *host,
                                       const char *path)
{
    /* Vertex serves the models of both. */
    if (service->api == API_AUTO && service_api(service, host) == API_ANTHROPIC &&
        strstr(path, "/publishers/google/"))
        return &gemini_reader;
    return api_reader_of(service, host);
}

static const struct call *call_find(const struct api_reader *api, const char *method, const char *path)
{
    FOR_EACH_IN (call, api->calls, api->call_count)
        if (equal(call->method, equal(method, "HEAD") ? "GET" : method) && words_match(call->paths, path))
            return call;
    return NULL;
}

bool call_has_plain_form(const struct api_reader *api, const struct head *request, const char *path)
{
    return request->upgrades && equal(request->method, "GET") && call_find(api, "POST", path);
}

static const char *query_of(const struct head *request)
{
    const char *mark = strchr(request->target, '?');
    return mark ? mark + 1 : "";
}

/* Google's servers take fields of the request from the query too, and options for how to write the reply. */
static bool judge_query(const struct api_reader *api, const struct head *request, struct verdict *verdict)
{
    AUTO_FREE char *query = text_copy(query_of(request));

    for (char *rest = query, *pair; (pair = strsep(&rest, "&;"));)
        if (*pair && !words_match(api->parameters, pair))
            return verdict_unreadable(verdict, "its query has a parameter that this call doesn't need");
    return true;
}

static bool is_type(const char *type, const char *expected)
{
    AUTO_FREE char *plain = text_copy(type);
    char *end = plain;

    for (const char *c = type; *c; c++)
        if (!strchr(" \t\"", *c))
            *end++ = (char)tolower((unsigned char)*c);
    *end = '\0';
    const char *rest = starts_with(plain, expected) ? plain + strlen(expected) : NULL;
    return rest && (!*rest || equal(rest, ";charset=utf-8"));
}

bool body_is_plain(const struct head *request, const char *type, struct verdict *verdict)
{
    bool is_typed = false;

    FOR_EACH_IN (field, request->fields, request->field_count) {
        if ((field_names_match(field->name, "Content-Encoding") &&
             strcasecmp(field->value, "identity") != 0) ||
            field_names_match(field->name, "Content-Transfer-Encoding"))
            return verdict_unreadable(verdict, "its body is compressed or encoded; send it plain");
        if (!field_names_match(field->name, "Content-Type"))
            continue;
        is_typed = is_type(field->value, type) && !strchr(field->name, '_');
        if (!is_typed)
            break;
    }
    return is_typed || verdict_unreadable(verdict, "its Content-Type is not %s, in UTF-8", type);
}

static bool judge_host_parameter(const struct call *call, const struct head *request, struct verdict *verdict)
{
    AUTO_FREE char *start = text_format("%s=", call->host_parameter);
    const char *query = query_of(request);

    if (!starts_with(query, start))
        return verdict_unreadable(verdict, "its query is not %sNAME", start);
    return verdict_on_host(verdict, query + strlen(start));
}

static bool judge_model_in_path(const struct api_reader *api, const char *path, struct verdict *verdict,
                                struct order *order)
{
    if (!api->model_in_path || !strstr(path, api->model_in_path))
        return true;

    const char *start = strstr(path, api->model_in_path) + strlen(api->model_in_path);
    AUTO_FREE char *name = must(strndup(start, (size_t)(strrchr(start, ':') - start)));

    if (strpbrk(name, "/:"))
        return verdict_unreadable(verdict, "its path has more than a model's name and one method");
    return model_judge(api, name, verdict, order);
}

/* These buy speed, at prices of their own. */
static bool asks_bedrock_for_more(const struct head *request)
{
    FOR_EACH_IN (field, request->fields, request->field_count)
        if (name_matches("x?amzn?bedrock?service?tier x?amzn?bedrock?performanceconfig?latency",
                         field->name) &&
            !words_contain("default standard flex", field->value))
            return true;
    return false;
}

static bool judge_cloud_call(const struct api_reader *api, const struct call *call,
                             const struct head *request, const char *path, struct verdict *verdict,
                             struct order *order)
{
    AUTO_FREE char *name = cloud_model_name(call->cloud, path, &order->is_regional);

    order->is_model_in_path = true;
    if (asks_bedrock_for_more(request))
        order->tier = TIER_UNKNOWN;
    return model_judge(api, name, verdict, order);
}

static void drop_headers(const struct api_reader *api, struct head *request)
{
    const char *list = api->dropped_headers, *word = NULL;

    for (size_t length = 0; words_next(&list, &word, &length);) {
        AUTO_FREE char *name = must(strndup(word, length));
        head_remove_all(request, name);
    }
}

/* The provider may decode what we keep escaped, and so take it for a call whose body we haven't read. */
static bool could_be_another_call(const struct api_reader *api, const char *method, const char *path)
{
    CLEANUP(strings_free) struct strings readings = {0};
    const struct call *found = call_find(api, method, path);
    /* A model's ARN has an escaped slash, so there it is enough that all readings agree. */
    const struct call *expected = found && found->cloud == CLOUD_BEDROCK ? found : NULL;

    path_readings(path, &readings);
    for (size_t i = 1; i < readings.count; i++)
        if (call_find(api, method, readings.items[i]) != expected)
            return true;
    return false;
}

bool call_judge(const struct api_reader *api, struct head *request, const char *path, struct verdict *verdict,
                const struct call **call, struct order *order)
{
    const struct call *found = call_find(api, request->method, path);

    *call = NULL;
    if (could_be_another_call(api, request->method, path))
        return verdict_unreadable(verdict, "servers could read its path in two ways");
    if (found && found->host_parameter)
        return judge_host_parameter(found, request, verdict);
    if (!found) {
        const bool asks_nothing = !request->has_body && !request->upgrades &&
                                  words_contain("GET HEAD DELETE OPTIONS", request->method);
        return asks_nothing || verdict_on_hosted(verdict, path, path);
    }

    if (!judge_query(api, request, verdict) || !body_is_plain(request, "application/json", verdict) ||
        !judge_model_in_path(api, path, verdict, order))
        return false;
    if (found->cloud && !judge_cloud_call(api, found, request, path, verdict, order))
        return false;
    drop_headers(api, request);
    *call = found;
    return true;
}
