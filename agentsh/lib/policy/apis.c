#include "lib/policy/apis.h"

#include "lib/base/cleanup.h"

#include <fnmatch.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./:"

struct api_host {
    const char *host;
    enum api api;
};

static const struct api_host known_hosts[] = {
    {"api.anthropic.com", API_ANTHROPIC},
    {"api.openai.com", API_OPENAI},
    {"*.api.openai.com", API_OPENAI},
    {"chatgpt.com", API_OPENAI},
    {"generativelanguage.googleapis.com", API_GEMINI},
    {"generativelanguage.mtls.googleapis.com", API_GEMINI},
};

/* These take no fixed key, and so count only for a service that has another kind. */
static const struct api_host cloud_hosts[] = {
    {"bedrock-runtime*.amazonaws.com", API_ANTHROPIC},
    {"*aiplatform*.googleapis.com", API_ANTHROPIC},
    {"cloudcode-pa.googleapis.com", API_GEMINI},
};

static enum api api_among(const struct api_host hosts[], size_t count, const struct endpoint *host)
{
    FOR_EACH_IN (known, hosts, count)
        if (fnmatch(known->host, host->host, 0) == 0)
            return known->api;
    return API_NONE;
}

enum api service_api(const struct service *service, const struct endpoint *host)
{
    if (service->api != API_AUTO)
        return service->api;

    const enum api api = api_among(known_hosts, ARRAY_SIZE(known_hosts), host);
    if (api == API_NONE && (service->command || service->oauth || service->sigv4))
        return api_among(cloud_hosts, ARRAY_SIZE(cloud_hosts), host);
    return api;
}

bool is_provider(const struct endpoint *host)
{
    return api_among(known_hosts, ARRAY_SIZE(known_hosts), host) != API_NONE ||
           api_among(cloud_hosts, ARRAY_SIZE(cloud_hosts), host) != API_NONE;
}

const char *provider_host(size_t index)
{
    if (index < ARRAY_SIZE(known_hosts))
        return known_hosts[index].host;
    index -= ARRAY_SIZE(known_hosts);
    return index < ARRAY_SIZE(cloud_hosts) ? cloud_hosts[index].host : NULL;
}

bool service_hosts(const struct service *service, const char *name)
{
    FOR_EACH_IN (pattern, service->hosted.items, service->hosted.count)
        if (fnmatch(*pattern, name, 0) == 0)
            return true;
    return false;
}

bool hosted_name_is_plain(const char *name)
{
    return *name && strlen(name) <= HOSTED_NAME_MAX && !name[strspn(name, NAME_CHARACTERS)];
}

int check_hosted(char *value, struct error *error)
{
    /* Other names are the providers' own, in which case matters. */
    static const char *const ours[] = {"web_search", "url", "mcp", "web_fetch", "code_execution", "stored"};

    FOR_EACH (name, ours)
        if (strcasecmp(value, *name) == 0)
            memcpy(value, *name, strlen(value));
    if (value[strspn(value, NAME_CHARACTERS "*")])
        return fail(error, EINVAL, "\"%s\" is neither a name such as web_search nor a path such as /v1/files",
                    value);
    if (strstr(value, "://"))
        return fail(error, EINVAL, "\"%s\": write hosted = url here, and allow the host in [network]", value);
    return 0;
}
