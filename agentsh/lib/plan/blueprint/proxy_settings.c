#include "lib/plan/blueprint/proxy_settings.h"

#include "lib/base/cleanup.h"
#include "lib/network/steering.h"
#include "lib/network/trust_places.h"
#include "lib/policy/access.h"

/* Not [::1], with which httpx won't start. To most clients, localhost covers the names below it too. */
#define OWN_HOSTS "localhost,127.0.0.1,::1,0.0.0.0,::," SANDBOX_ADDRESS_TEXT "," SANDBOX_HOSTNAME

const char network_ssh_config[] =
    "Host * !localhost !*.localhost !127.0.0.1 !::1 !0.0.0.0 !:: !" SANDBOX_ADDRESS_TEXT " !" SANDBOX_HOSTNAME
    "\n"
    "    ProxyCommand " CONNECT_PROGRAM " '%h' %p\n";

static bool is_other_loopback(const struct endpoint *at)
{
    return endpoint_is_loopback(at) && !endpoint_is_localhost(at);
}

/* Only the proxy leads to an address of the host's such as 127.0.1.1. */
static bool names_other_loopback(const struct policy *policy)
{
    CLEANUP(access_free) struct access access = {0};
    struct error ignored; /* the plan has judged the rules */

    access_build(policy, "", &access, &ignored);
    FOR_EACH_IN (rule, access.allow.items, access.allow.count)
        if (is_other_loopback(&rule->at))
            return true;
    FOR_EACH_IN (site, access.sites, access.site_count)
        if (is_other_loopback(&site->url.at))
            return true;
    return false;
}

/* These clients bring their own list of CAs, or may. */
static void service_variables(const struct policy *policy, struct strings *out)
{
    FOR_EACH_IN (service, policy->services, policy->service_count)
        FOR_EACH_IN (name, service->env.items, service->env.count)
            if (service_is_on(policy, service))
                strings_addf(out, "%s=" STAND_IN "%s", *name, service->name);
    if (!services_need_trust(policy))
        return;
    FOR_EACH (name, bundle_variables)
        strings_addf(out, "%s=" SANDBOX_BUNDLE, *name);
    strings_add(out, "NODE_EXTRA_CA_CERTS=" SANDBOX_AUTHORITY);
}

static void add_top_domain(struct strings *domains, const struct endpoint *at)
{
    const char *dot = strrchr(at->host, '.');
    const char *top = dot ? dot + 1 : at->host;

    if (!at->is_address && *top && !strings_contain(domains, top))
        strings_add(domains, top);
}

/*
 * Through a proxy, npm 9 opens a connection for each package, so it is left to be steered. Its list takes no
 * "*", but covers the names below each entry. A nested sandbox would inherit this, and has only its proxy.
 */
static void npm_variable(const struct policy *policy, const char *own, struct strings *out)
{
    CLEANUP(access_free) struct access access = {0};
    CLEANUP(strings_free) struct strings domains = {0};
    struct error ignored; /* the plan has judged the rules */

    if (policy->syscalls.nested)
        return;
    access_build(policy, "", &access, &ignored);
    strings_add(&domains, own);
    FOR_EACH_IN (rule, access.allow.items, access.allow.count)
        add_top_domain(&domains, &rule->at);
    FOR_EACH_IN (site, access.sites, access.site_count)
        add_top_domain(&domains, &site->url.at);

    AUTO_FREE char *list = strings_join(&domains, ",");
    strings_addf(out, STEERED_VARIABLE "=%s", list);
}

void network_variables(const struct policy *policy, struct strings *out)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};

    if (policy->network.mode != NETWORK_ALLOW)
        return;
    FOR_EACH (name, names)
        strings_addf(out, "%s=http://127.0.0.1:%d", *name, PROXY_PORT);

    const char *own = names_other_loopback(policy) ? OWN_HOSTS : OWN_HOSTS ",127.0.0.0/8";
    strings_addf(out, "no_proxy=%s", own);
    strings_addf(out, "NO_PROXY=%s", own);
    npm_variable(policy, own, out);
    service_variables(policy, out);
}
