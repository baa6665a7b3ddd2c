#include "confined/gateway/bodies/cloud_models.h"

#include "lib/policy/request_paths.h"

#define MAKER "anthropic."

/* /model/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke, where an ARN may come before the name. */
static char *name_at_bedrock(const char *path, bool *is_regional)
{
    AUTO_FREE char *plain = text_copy(path);

    path_decode_slashes(plain);
    *strrchr(plain, '/') = '\0';
    char *name = strrchr(plain, '/') + 1;
    *is_regional = !starts_with(name, "global.");
    if (strstr(name, MAKER))
        name = strstr(name, MAKER) + strlen(MAKER);

    char *version = strrchr(name, '-');
    if (version && name_matches("-v[0-9] -v[0-9]:*", version))
        *version = '\0';
    return text_copy(name);
}

/* /v1/projects/shop/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict */
static char *name_at_vertex(const char *path, bool *is_regional)
{
    const char *start = strstr(path, "/models/") + strlen("/models/");
    char *name = must(strndup(start, (size_t)(strrchr(start, ':') - start)));

    *is_regional = !strstr(path, "/locations/global/publishers/");
    if (strchr(name, '@'))
        *strchr(name, '@') = '-';
    return name;
}

char *cloud_model_name(enum cloud cloud, const char *path, bool *is_regional)
{
    return cloud == CLOUD_BEDROCK ? name_at_bedrock(path, is_regional) : name_at_vertex(path, is_regional);
}
