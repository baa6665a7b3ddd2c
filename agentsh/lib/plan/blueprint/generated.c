#include "lib/plan/blueprint/generated.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/network/steering.h"
#include "lib/plan/blueprint/proxy_settings.h"
#include "lib/plan/blueprint/runtime_directories.h"
#include "lib/plan/blueprint/search_path.h"

#include <fcntl.h>
#include <grp.h>

/* What programs inside should start as "the user's shell". */
static const char *inner_shell(const struct policy *policy)
{
    return policy_limits_exec(policy) ? SHELL_PROGRAM : policy->shell.program;
}

char *generate_passwd(const struct policy *policy, const struct account *account)
{
    /* git refuses to commit for an account without a name. */
    const int length = (int)strcspn(account->gecos, ",:\n");
    return text_format("root:x:0:0:root:/nonexistent:/usr/sbin/nologin\n"
                       "%s:x:%u:%u:%.*s:" WORKSPACE ":%s\n"
                       "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n",
                       account->name, account->uid, account->gid, length ?: ACCOUNT_NAME_MAX,
                       length ? account->gecos : account->name, inner_shell(policy));
}

char *generate_group(const struct account *account)
{
    CLEANUP(strings_free) struct strings lines = {0};

    /* The login program reads this file for the account's groups. */
    FOR_EACH_IN (gid, account->groups, account->group_count) {
        const struct group *group = getgrgid(*gid);
        if (group)
            strings_addf(&lines, "%s:x:%u:%s\n", group->gr_name, *gid, account->name);
    }
    strings_addf(&lines, "tty:x:%d:\nroot:x:0:\nnogroup:x:65534:\n", TTY_GID);
    return strings_join(&lines, "");
}

char *copy_of_host_file(const char *path)
{
    struct bytes file = {0};
    return read_file_at(AT_FDCWD, path, 16 << 20, &file) == 0 ? file.data : text_copy("");
}

char *generate_hosts(const struct policy *policy)
{
    AUTO_FREE char *hosts =
        policy->network.mode == NETWORK_HOST ? copy_of_host_file("/etc/hosts") : text_copy("");
    return text_format("127.0.0.1 localhost " SANDBOX_HOSTNAME "\n::1 localhost ip6-localhost\n%s", hosts);
}

void session_variables(const struct policy *policy, const struct account *account, struct strings *out)
{
    AUTO_FREE char *runtime = runtime_directory(policy, account);

    strings_add(out, "AGENTSH=1");
    strings_add(out, "HOME=" WORKSPACE);
    strings_add(out, "PATH=" SYSTEM_PATH);
    strings_addf(out, "USER=%s", account->name);
    strings_addf(out, "LOGNAME=%s", account->name);
    strings_addf(out, "SHELL=%s", inner_shell(policy));
    if (runtime)
        strings_addf(out, "XDG_RUNTIME_DIR=%s", runtime);
    network_variables(policy, out);
    FOR_EACH_IN (assignment, policy->environment.set.items, policy->environment.set.count)
        strings_add(out, *assignment);
    search_path_variable(policy, out);
}

char *generate_shell_settings(const struct policy *policy, const struct account *account, bool locked)
{
    CLEANUP(strings_free) struct strings lines = {0};
    CLEANUP(strings_free) struct strings variables = {0};
    const struct {
        const char *key;
        const struct strings *values;
    } lists[] = {
        {"command", &policy->shell.commands}, {"pass", &policy->environment.pass}, {"set", &variables}};

    session_variables(policy, account, &variables);
    strings_addf(&lines, "program=%s\nsubprocesses=%d\nmcp=%d\nclient_key=%d\nlocked=%d\n",
                 policy->shell.program, policy->syscalls.subprocesses, policy->shell.mcp,
                 policy->scratch.type == SCRATCH_LUKS && policy->scratch.key == KEY_CLIENT, locked);
    if (policy->syscalls.containers)
        strings_add(&lines, "containers=1\n");
    FOR_EACH (list, lists)
        FOR_EACH_IN (value, list->values->items, list->values->count)
            if (starts_with(*value, STEERED_VARIABLE "="))
                strings_add(&lines, "pass=" STEERED_VARIABLE "\n");
            else
                strings_addf(&lines, "%s=%s\n", list->key, *value);
    FOR_EACH_IN (secret, policy->environment.secret.items, policy->environment.secret.count)
        strings_addf(&lines, "secret=%.*s\n", (int)strcspn(*secret, "="), *secret);
    return strings_join(&lines, "");
}
