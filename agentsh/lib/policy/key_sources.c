#include "lib/policy/key_sources.h"

#include "lib/base/account.h"

static int lacks(const struct policy *policy, const struct service *service, const char *key,
                 const char *what, struct error *error)
{
    return fail(error, EINVAL, "%s: [service %s] has %s, and so needs %s",
                service_origin(policy, service, key, NULL), service->name, key, what);
}

int renewal_check(const struct policy *policy, const struct service *service, struct error *error)
{
    if (service->command && !service->user)
        return lacks(policy, service, "command", "user, to say who runs it", error);
    if (service->command && !service->header && !service->basic)
        return lacks(policy, service, "command", "header or basic, to say how its key is sent", error);
    if (service->user && !service->command)
        return lacks(policy, service, "user", "command; for a user name that is sent, say basic", error);
    if (service->lifetime && !service_renews(service))
        return lacks(policy, service, "lifetime", "command", error);
    return 0;
}

int check_command_user(char *value, struct error *error)
{
    if (!account_name_valid(value))
        return fail(error, EINVAL, "\"%s\" is not an account's name", value);
    return 0;
}
