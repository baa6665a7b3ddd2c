#include "agentctl/check/check_containers.h"

#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"

static const struct {
    const char *package, *file;
} needed[] = {
    {"podman", PODMAN},
    {"crun", CRUN},
    {"slirp4netns", "/usr/bin/slirp4netns"},
    {"netavark", "/usr/lib/podman/netavark"},
    {"aardvark-dns", "/usr/lib/podman/aardvark-dns"},
    {"iptables", "/usr/sbin/iptables"},
    {"catatonit", "/usr/bin/catatonit"},
    {"docker-compose", COMPOSE},
};

static void warn_of_packages(struct checked_policy *checked, const char *origin)
{
    CLEANUP(strings_free) struct strings missing = {0};

    FOR_EACH (row, needed)
        if (access(row->file, X_OK) < 0)
            strings_add(&missing, row->package);
    if (!missing.count)
        return;

    /* With what it recommends, docker-compose would bring Docker's daemon. */
    AUTO_FREE char *list = strings_join(&missing, " ");
    AUTO_FREE char *cure = text_format("run apt install --no-install-recommends %s", list);
    findings_add(&checked->findings, CONCERN_WARNING, cure,
                 "%s: this host lacks packages that containers need", origin);
}

void check_containers(struct checked_policy *checked)
{
    const struct policy *policy = &checked->blueprint.policy;

    if (!policy->syscalls.containers)
        return;

    const char *origin = policy_origin(policy, "syscalls", "containers", NULL);
    AUTO_FREE char *cure = text_format("run agentctl add %s", checked->account.name);
    warn_of_packages(checked, origin);
    if (checked->account_exists && !checked->blueprint.first_container_id)
        findings_add(&checked->findings, CONCERN_WARNING, cure, "%s: %s has no ids for its containers yet",
                     origin, checked->account.name);
}
