#include "lib/policy/services.h"

#include "lib/base/cleanup.h"
#include "lib/policy/checks.h"
#include "lib/policy/requests.h"
#include "lib/policy/values.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int service_url_parse(const char *text, struct service_url *out, struct error *error)
{
    const bool is_secure = strncasecmp(text, "https://", strlen("https://")) == 0;

    /* Not quoted back, as it may hold a password. */
    if (strpbrk(text, "@?"))
        return fail(error, EINVAL, "a url has no user name, password or query; say header or basic");
    if (!is_secure && strncasecmp(text, "http://", strlen("http://")) != 0)
        return fail(error, EINVAL, "\"%s\" must begin with https:// or http://", text);

    const char *host = strstr(text, "://") + strlen("://");
    const size_t length = strcspn(host, "/");
    if (endpoint_parse(host, length, is_secure ? HTTPS_PORT : HTTP_PORT, &out->at) < 0)
        return fail(error, EINVAL, "\"%s\" must name one host, in ASCII and without a wildcard", text);
    if (strlen(host + length) > 1)
        return fail(error, EINVAL,
                    "a url has no path; write url = %.*s and, on a line of its own, allow = * %s*",
                    (int)(host + length - text), text, host + length);
    if (endpoint_is_localhost(&out->at) && out->at.port == PROXY_PORT)
        return fail(error, EINVAL, "\"%s\": the sandbox's own proxy has that port", text);
    out->is_secure = is_secure;
    return 0;
}

/* A name may turn out to be public, which the gateway then refuses. */
static bool may_be_private(const struct policy *policy, const struct endpoint *host)
{
    if (host->is_address)
        return !address_is_public(&host->address);
    return endpoint_is_localhost(host) || policy->network.private_ranges.count;
}

/* The gateway must know from the port alone whether TLS is coming. */
static bool is_also_secure(const struct policy *policy, const struct endpoint *at)
{
    struct service_url other;
    struct error ignored;

    FOR_EACH_IN (service, policy->services, policy->service_count)
        FOR_EACH_IN (text, service->url.items, service->url.count)
            if (service_url_parse(*text, &other, &ignored) == 0 && other.is_secure &&
                network_rule_matches(&(struct network_rule){.at = other.at}, at))
                return true;
    return false;
}

static int check_plain_urls(const struct policy *policy, const struct service *service, struct error *error)
{
    FOR_EACH_IN (text, service->url.items, service->url.count) {
        struct service_url url = {0};
        if (service_url_parse(*text, &url, error) < 0 || url.is_secure)
            continue;
        if (!may_be_private(policy, &url.at))
            return fail(
                error, EINVAL,
                "%s: %s would cross the Internet unencrypted; write https://, or if that host is your "
                "site's own, name its range in [network] private",
                service_origin(policy, service, "url", *text), *text);
        if (is_also_secure(policy, &url.at))
            return fail(error, EINVAL, "%s: another url has https:// for the host and port of %s",
                        service_origin(policy, service, "url", *text), *text);
    }
    return 0;
}

int services_check(const struct policy *policy, struct error *error)
{
    FOR_EACH_IN (service, policy->services, policy->service_count) {
        /* Or a mistyped name would leave its deny lines without effect. */
        if (!service->url.count && !service->switched_off)
            return fail(error, EINVAL, "%s: [service %s] needs url = https://HOST; is its name mistyped?",
                        service->origin, service->name);
        if (service->header && service->basic)
            return fail(error, EINVAL,
                        "%s: [service %s] has both header and basic; empty one, as in \"header =\"",
                        service_origin(policy, service, "basic", NULL), service->name);
        if (service->key && !service_has_key(service))
            return fail(error, EINVAL, "%s: [service %s] needs header or basic, to say how its key is sent",
                        service_origin(policy, service, "key", NULL), service->name);

        const int r = check_plain_urls(policy, service, error);
        if (r < 0)
            return r;
    }
    return 0;
}

bool services_need_trust(const struct policy *policy)
{
    FOR_EACH_IN (service, policy->services, policy->service_count)
        FOR_EACH_IN (url, service->url.items, service->url.count)
            if (service_is_on(policy, service) && strncasecmp(*url, "https:", strlen("https:")) == 0)
                return true;
    return false;
}

int service_key_clean(struct bytes *key, struct error *error)
{
    const char *start = key->data + (starts_with(key->data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    const char *end = key->data + key->size;

    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start == end)
        return fail(error, ENODATA, "the key is empty");
    for (const char *c = start; c < end; c++)
        if (*c < ' ' || *c > '~')
            return fail(error, EILSEQ,
                        "the key has %s, which could break out of a header; save it alone, as plain text",
                        *c == '\n' || *c == '\r' ? "a second line"
                                                 : "a character that isn't printable ASCII");

    const size_t size = (size_t)(end - start);
    memmove(key->data, start, size);
    explicit_bzero(key->data + size, key->size - size);
    key->size = size;
    return 0;
}

int check_service_name(char *value, struct error *error)
{
    lowercase(value);
    const size_t length = strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (!length || length > SERVICE_NAME_MAX || value[length] || value[0] == '-')
        return fail(error, EINVAL, "\"%s\" can't name a service: use up to %d letters, digits, _ and -",
                    value, SERVICE_NAME_MAX);
    return 0;
}

int check_service_url(char *value, struct error *error)
{
    struct service_url url;
    return service_url_parse(value, &url, error);
}

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* The value isn't quoted back, in case someone pasted the key. */
int check_key_header(char *value, struct error *error)
{
    AUTO_FREE char *name = must(strndup(value, strcspn(value, ":")));
    const char *mark = strstr(value + strlen(name), KEY_MARK);

    if (!is_token(name) || !mark || strstr(mark + 1, KEY_MARK) || !is_printable(value))
        return fail(error, EINVAL,
                    "expected NAME: VALUE, with one %s where the key goes, as in x-api-key: %s", KEY_MARK,
                    KEY_MARK);
    if (field_is_gateways(name))
        return fail(error, EINVAL, "%s can't carry a key", name);
    return 0;
}

int check_basic_user(char *value, struct error *error)
{
    if (strchr(value, ':') || !is_printable(value))
        return fail(error, EINVAL, "expected a user name alone, in ASCII; its password is the service's key");
    return 0;
}

int check_key_path(char *value, struct error *error)
{
    if (value[0] != '/')
        return fail(error, EINVAL,
                    "expected the absolute path of a file that only root reads, not the secret itself");
    return normalize_path(value, error);
}

int check_stand_in_name(char *value, struct error *error)
{
    AUTO_FREE char *assignment = text_format("%s=", value);

    if (strchr(value, '=') || check_assignment(assignment, error) < 0)
        return fail(error, EINVAL, "expected the names of variables, without values");
    if (variable_loads_code(assignment))
        return fail(error, EINVAL, "%s selects programs or libraries, and can't take a stand-in", value);
    return 0;
}
