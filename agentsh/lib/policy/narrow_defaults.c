#include "lib/policy/narrow_defaults.h"

#include "lib/base/cleanup.h"
#include "lib/policy/keys.h"
#include "lib/policy/requests.h"

#define EVERY_GET "GET /*"
#define GRAPHQL_POSTS "POST /*graphql"

static struct setting *default_of(const struct policy *policy, const struct service *service)
{
    FOR_EACH_IN (setting, policy->settings, policy->setting_count)
        if (setting->service == service->name && setting->is_default && equal(setting->key->name, "allow") &&
            equal(setting->value, EVERY_REQUEST))
            return setting;
    return NULL;
}

void narrow_default_requests(struct policy *policy)
{
    FOR_EACH_IN (service, policy->services, policy->service_count) {
        struct setting *setting = default_of(policy, service);
        if (!setting || (!service->push.count && service->api != API_GRAPHQL))
            continue;

        free(setting->value);
        setting->value = text_copy(EVERY_GET);
        strings_free(&service->allow);
        strings_add(&service->allow, EVERY_GET);
        if (service->api != API_GRAPHQL)
            continue;

        const struct setting posts = {setting->key, text_copy(GRAPHQL_POSTS), text_copy(setting->origin),
                                      true, service->name};
        *APPEND(policy->settings, policy->setting_count) = posts;
        strings_add(&service->allow, GRAPHQL_POSTS);
    }
}
