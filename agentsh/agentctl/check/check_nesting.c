#include "agentctl/check/check_nesting.h"

#include "lib/base/cleanup.h"
#include "lib/host/host_security.h"

#include <unistd.h>

#define UBUNTU_LIMIT "apparmor_restrict_unprivileged_userns"

static void warn(struct checked_policy *checked, const char *cause, const char *cure)
{
    const struct policy *policy = &checked->blueprint.policy;

    if (policy->syscalls.containers)
        findings_add(&checked->findings, CONCERN_WARNING, cure, "%s: no container will start: %s",
                     policy_origin(policy, "syscalls", "containers", NULL), cause);
    else
        findings_add(&checked->findings, CONCERN_WARNING, cure,
                     "%s: despite nested = yes, a sandbox inside, such as Codex's, will fail: %s",
                     policy_origin(policy, "syscalls", "nested", NULL), cause);
}

void check_nesting(struct checked_policy *checked)
{
    const struct strings *overruled = &checked->blueprint.layout.overruled;

    FOR_EACH_IN (message, overruled->items, overruled->count)
        findings_add(&checked->findings, CONCERN_WARNING,
                     "if it must have its own, set [syscalls] nested = yes, which gives up Landlock", "%s",
                     *message);
    if (!checked->blueprint.policy.syscalls.nested)
        return;

    if (kernel_setting("user/max_user_namespaces") <= 0)
        warn(checked, "this host allows no user namespaces", "raise the sysctl user.max_user_namespaces");
    if (kernel_setting("kernel/unprivileged_userns_clone") == 0)
        warn(checked, "this host allows user namespaces only to root",
             "set the sysctl kernel.unprivileged_userns_clone to 1");
    if (kernel_setting("kernel/" UBUNTU_LIMIT) != 1)
        return;
    /* Profiles for Podman, and for the bubblewrap that Codex uses, are the exceptions that Ubuntu provides.
     */
    if (checked->blueprint.policy.syscalls.containers && !apparmor_has_profile("podman", NULL))
        warn(checked, "AppArmor takes all capabilities from a user namespace",
             "load AppArmor's profile podman, or set the sysctl kernel." UBUNTU_LIMIT " to 0");
    if (!checked->blueprint.policy.syscalls.containers &&
        (!apparmor_has_profile("bwrap", NULL) || access("/usr/bin/bwrap", X_OK) < 0))
        warn(checked, "AppArmor takes all capabilities from a user namespace",
             "install bubblewrap and load its AppArmor profile, bwrap-userns-restrict, or set the sysctl "
             "kernel." UBUNTU_LIMIT " to 0");
}
