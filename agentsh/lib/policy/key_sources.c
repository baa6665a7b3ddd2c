#include "lib/policy/key_sources.h"

#include "lib/base/account.h"
#include "lib/base/cleanup.h"
#include "lib/policy/checks.h"

#define BLANKS " \t"
#define GLOBAL_REGION "us-east-1"

static bool has_only_visible_ascii(const char *text, const char *others)
{
    while (*text && ((*text > ' ' && *text <= '~') || strchr(others, *text)))
        text++;
    return !*text;
}

int oauth_url_parse(const char *text, struct service_url *server, const char **path, struct error *error)
{
    const char *host = strstr(text, "://");
    const char *slash = strchrnul(host ? host + strlen("://") : text, '/');
    AUTO_FREE char *origin = must(strndup(text, (size_t)(slash - text)));

    const int r = service_url_parse(origin, server, error);
    if (r < 0)
        return r;
    if (!server->is_secure && !endpoint_is_loopback(&server->at))
        return fail(error, EINVAL, "the refresh token would travel unencrypted; write https://");
    if (!has_only_visible_ascii(slash, "") || strchr(slash, '#'))
        return fail(error, EINVAL, "the URL's path has a character that must be escaped");
    *path = *slash ? slash : "/";
    return 0;
}

/* Such as eu-west-1 and us-gov-east-1. A bucket's name may look like one, but comes before "s3". */
static void find_region(const char *host, struct signing_scope *scope)
{
    AUTO_FREE char *labels = text_copy(host);

    snprintf(scope->region, sizeof(scope->region), GLOBAL_REGION);
    for (char *rest = labels, *label; (label = strsep(&rest, "."));)
        if (name_matches("[a-z][a-z]-[a-z]*-[0-9] eusc-*-[0-9]", label))
            snprintf(scope->region, sizeof(scope->region), "%s", label);
        else if (equal(label, "s3"))
            snprintf(scope->region, sizeof(scope->region), GLOBAL_REGION);
}

struct signing_scope signing_scope_of(const char *sigv4, const char *host)
{
    struct signing_scope scope = {0};

    _Static_assert(SIGNING_NAME_SIZE == 40, "the format has the size");
    if (sscanf(sigv4, "%39s %39s", scope.service, scope.region) < 2)
        find_region(host, &scope);
    return scope;
}

static int check_service(const struct policy *policy, const struct service *service, struct error *error)
{
    const bool is_sent = service->header || service->basic;
    const struct {
        bool applies;
        const char *key, *remark;
    } faults[] = {
        {service->command && !service->user, "command", "needs user, to say who runs it"},
        {service->command && !service_has_key(service), "command",
         "needs header, basic or sigv4, to say how its key is sent"},
        {service->user && !service->command, "user",
         "needs command; for a user name that is sent, say basic"},
        {service->lifetime && !service_renews(service), "lifetime", "needs command or oauth"},
        {service->oauth && service->sigv4, "oauth", "can't have sigv4; empty one, as in \"oauth =\""},
        {service->oauth && !is_sent, "oauth",
         "needs header = Authorization: Bearer %s, or another way to send the token"},
        {service->oauth_client && !service->oauth, "oauth_client", "needs oauth"},
        {service->sigv4 && is_sent, "sigv4", "can't have header or basic; empty one, as in \"header =\""},
    };

    FOR_EACH (fault, faults)
        if (fault->applies)
            return fail(error, EINVAL, "%s: [service %s] has %s, and so %s",
                        service_origin(policy, service, fault->key, NULL), service->name, fault->key,
                        fault->remark);
    return 0;
}

int key_sources_check(const struct policy *policy, struct error *error)
{
    FOR_EACH_IN (service, policy->services, policy->service_count) {
        const int r = check_service(policy, service, error);
        if (r < 0)
            return r;
    }
    return 0;
}

int check_command_user(char *value, struct error *error)
{
    if (!account_name_valid(value))
        return fail(error, EINVAL, "\"%s\" is not an account's name", value);
    return 0;
}

int check_oauth_url(char *value, struct error *error)
{
    struct service_url server;
    const char *path = NULL;

    return oauth_url_parse(value, &server, &path, error);
}

static bool is_one_or_two_words(const char *text, size_t longest)
{
    size_t count = 0;

    for (size_t length; (length = strcspn(text, BLANKS)); count++) {
        if (length > longest)
            return false;
        text += length + strspn(text + length, BLANKS);
    }
    return count == 1 || count == 2;
}

int check_oauth_client(char *value, struct error *error)
{
    if (!is_one_or_two_words(value, POLICY_LINE_MAX) || !has_only_visible_ascii(value, BLANKS))
        return fail(error, EINVAL,
                    "expected a client's id, and after it any secret that the client publishes");
    return 0;
}

int check_signing_scope(char *value, struct error *error)
{
    lowercase(value);
    if (!is_one_or_two_words(value, SIGNING_NAME_SIZE - 1) ||
        value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789-." BLANKS)])
        return fail(error, EINVAL,
                    "expected AWS's name for the service, and perhaps a region, as in bedrock us-east-1");
    if (name_matches("[a-z][a-z]-[a-z]*-[0-9]*", value))
        return fail(error, EINVAL, "the service comes before the region, as in bedrock us-east-1");
    return 0;
}
