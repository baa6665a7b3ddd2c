#include "confined/gateway/record_rules.h"

#include "confined/gateway/core/rulebook.h"

/* agentsh-gateway(7) lists these. */
static const char *const service_labels[] = {
    "_mongodb._tcp.",     "_couchbase._tcp.",   "_couchbases._tcp.",      "_mysql._tcp.", "_mysqlx._tcp.",
    "_postgresql._tcp.",  "_etcd-client._tcp.", "_etcd-client-ssl._tcp.", "_ldap._tcp.",  "_kerberos._tcp.",
    "_xmpp-client._tcp.", "_imaps._tcp.",       "_submission._tcp.",      "_http._tcp.",  "_https._tcp.",
    "_grpclb._tcp.",      "_grpc_config.",
};

struct endpoint records_owner(const struct endpoint *name)
{
    struct endpoint owner = *name;

    FOR_EACH (labels, service_labels)
        if (starts_with(name->host, *labels))
            snprintf(owner.host, sizeof(owner.host), "%s", name->host + strlen(*labels));
    return owner;
}

/* An upstream proxy may refuse a name that a wildcard lets by, and then nobody would look it up. */
static bool rule_has_it_looked_up(const struct network_rule *rule, struct endpoint name)
{
    if (!network_rule_matches(rule, &name) || (rule->wildcard && rulebook.policy.network.upstream))
        return false;
    name.port = rule->at.port;
    return access_reach(&rulebook.access, &name) != REACH_DENIED;
}

static bool may_be_looked_up(const struct endpoint *name)
{
    const struct access *access = &rulebook.access;

    FOR_EACH_IN (rule, access->allow.items, access->allow.count)
        if (rule_has_it_looked_up(rule, *name))
            return true;
    FOR_EACH_IN (timed, access->timed, access->timed_count)
        if (rule_has_it_looked_up(&timed->rule, *name))
            return true;
    FOR_EACH_IN (site, access->sites, access->site_count)
        if (rule_has_it_looked_up(&(struct network_rule){.at = site->url.at}, *name))
            return true;
    return false;
}

bool records_may_be_asked(const struct endpoint *name)
{
    const struct endpoint owner = records_owner(name);
    return may_be_looked_up(name) || may_be_looked_up(&owner);
}
