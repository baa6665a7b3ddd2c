#include "agentctl/accounts/agents.h"

#include "agentctl/accounts/user_units.h"
#include "agentctl/accounts/withdrawn_keys.h"
#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/cli/cli.h"
#include "lib/host/host_files.h"
#include "lib/host/host_tools.h"
#include "lib/volume/places.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <shadow.h>

#define ORDINARY_SHELL "/bin/bash"
#define NEVER "-1"
#define LONG_AGO "1" /* in days since 1970; some programs read 0 as never */

static const char agent_shell[] = SHELL_PROGRAM;
static const char *const record_kinds[] = {RECORD_SHELL, RECORD_HOME, RECORD_REMOVED};

static char *record_path(const char *name, const char *kind)
{
    return text_format(ACCOUNTS_DIR "/%s.%s", name, kind);
}

/* NULL if there is none. */
static char *record_read(const char *name, const char *kind)
{
    AUTO_FREE char *path = record_path(name, kind);
    CLEANUP(bytes_free) struct bytes record = {0};

    if (read_file_at(AT_FDCWD, path, PATH_MAX, &record) < 0)
        return NULL;
    return must(strndup(record.data, strcspn(record.data, "\n")));
}

static int record_write(const char *name, const char *kind, const char *value, struct error *error)
{
    AUTO_FREE char *path = record_path(name, kind);
    AUTO_FREE char *line = text_format("%s\n", value);
    return replace_file(path, line, 0644, error);
}

static int record_delete(const char *name, const char *kind, struct error *error)
{
    AUTO_FREE char *path = record_path(name, kind);
    return remove_if_present(path, error);
}

static int forget_records(const char *name, struct error *error)
{
    FOR_EACH (kind, record_kinds) {
        const int r = record_delete(name, *kind, error);
        if (r < 0)
            return r;
    }
    return 0;
}

bool agent_has_records(const char *name)
{
    FOR_EACH (kind, record_kinds) {
        AUTO_FREE char *path = record_path(name, *kind);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static int in_agent_group(const char *name, struct error *error)
{
    CLEANUP(strings_free) struct strings members = {0};
    const int r = agent_group_members(&members, error);
    return r < 0 ? r : strings_contain(&members, name);
}

int agent_listed(const char *name, struct error *error)
{
    const int r = in_agent_group(name, error);
    return r != 0 ? r : has_agent_shell(getpwnam(name));
}

int not_an_agent(const char *name, struct error *error)
{
    CLEANUP(strings_free) struct strings agents = {0};
    struct suggestion suggestion = {.word = name};

    const int r = agent_names(&agents, error);
    if (r < 0)
        return r;
    FOR_EACH_IN (agent, agents.items, agents.count)
        suggestion_offer(&suggestion, *agent);
    if (suggestion.best)
        return fail(error, ESRCH, "\"%s\" is not an agent; did you mean \"%s\"?", name, suggestion.best);
    return fail(error, ESRCH, "\"%s\" is not an agent; agentctl status lists them", name);
}

int require_agent(const char *name, struct error *error)
{
    const int r = account_name_valid(name) ? agent_listed(name, error) : 0;
    return r > 0 ? 0 : r < 0 ? r : not_an_agent(name, error);
}

int require_root_and_agent(const char *name, struct error *error)
{
    const int r = require_root(error);
    if (r < 0)
        return r;
    return require_agent(name, error);
}

/* NULL for an account that isn't local. */
static char *local_shell(const char *name)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");

    for (const struct passwd *entry = NULL; file && (entry = fgetpwent(file));)
        if (equal(entry->pw_name, name))
            return text_copy(entry->pw_shell);
    return NULL;
}

bool account_is_local(const char *name)
{
    AUTO_FREE char *shell = local_shell(name);
    return shell != NULL;
}

bool agent_removed(const char *name)
{
    AUTO_FREE char *path = record_path(name, RECORD_REMOVED);
    return access(path, F_OK) == 0;
}

char *agent_recorded_home(const char *name)
{
    return record_read(name, RECORD_HOME);
}

bool agent_home_made(const struct account *account)
{
    AUTO_FREE char *path = agent_recorded_home(account->name);
    return path && equal(path, account->home);
}

int agent_create(const char *name, struct error *error)
{
    /* An earlier agent's home may still be there, and is then still ours to delete or hand over. */
    int r = record_delete(name, RECORD_SHELL, error);
    if (r == 0)
        r = record_delete(name, RECORD_REMOVED, error);
    if (r < 0)
        return r;
    /* Its password stays locked, which also makes an sshd that doesn't use PAM turn it away. */
    return RUN_TOOL(error, "useradd", "--no-create-home", "--user-group", "--groups", AGENT_GROUP, "--shell",
                    agent_shell, "--comment", name, "--key", "SUB_UID_COUNT=0", "--key", "SUB_GID_COUNT=0",
                    "--", name);
}

int agent_join_group(const char *name, struct error *error)
{
    int r = in_agent_group(name, error);
    if (r != 0)
        return r < 0 ? r : 0;

    r = RUN_TOOL(error, "gpasswd", "--add", name, AGENT_GROUP);
    if (r == 0 && has_agent_shell(getpwnam(name)))
        printf("Put %s back in the group " AGENT_GROUP ".\n", name);
    return r;
}

int agent_confine(const struct account *account, struct error *error)
{
    AUTO_FREE char *shell = local_shell(account->name);
    AUTO_FREE char *former = record_read(account->name, RECORD_SHELL);

    int r = agent_join_group(account->name, error);
    if (r == 0)
        r = user_units_restrain(account->uid, error);
    if (r < 0 || !shell)
        return r;
    /* doctor takes a local agent that has no record for one that was renamed. */
    if (equal(shell, agent_shell))
        return former ? 0 : record_write(account->name, RECORD_SHELL, ORDINARY_SHELL, error);

    r = record_write(account->name, RECORD_SHELL, shell, error);
    return r < 0 ? r : RUN_TOOL(error, "usermod", "--shell", agent_shell, account->name);
}

int agent_make_home(const struct account *account, struct error *error)
{
    AUTO_CLOSE int home = open_directory(account->home, NULL, error);
    if (home != -ENOENT)
        return home < 0 ? home : 0;

    home = open_directory(account->home, &(struct ownership){0, 0, 0755}, error);
    return home < 0 ? home : record_write(account->name, RECORD_HOME, account->home, error);
}

int agent_forget_foreign_home(const struct account *account, struct error *error)
{
    struct stat status;
    const bool foreign = stat(account->home, &status) == 0 && status.st_uid != 0;
    return foreign ? record_delete(account->name, RECORD_HOME, error) : 0;
}

int agent_bar(const char *name, struct error *error)
{
    const struct spwd *const shadow = getspnam(name);
    AUTO_FREE char *expiry = text_format("%ld", shadow ? shadow->sp_expire : -1);

    int r = agent_removed(name) ? 0 : record_write(name, RECORD_REMOVED, expiry, error);
    if (r < 0 || !account_is_local(name))
        return r;

    r = RUN_TOOL(error, "usermod", "--expiredate", LONG_AGO, name);
    if (r < 0)
        return r;

    /* After userdel the uid goes to the next account, whose desktop needs a user manager. */
    const struct passwd *const entry = getpwnam(name);
    return entry ? user_units_restore(entry->pw_uid, error) : 0;
}

static int restore_expiry(const char *name, struct error *error)
{
    AUTO_FREE char *expiry = record_read(name, RECORD_REMOVED);
    if (!expiry || !account_is_local(name))
        return 0;
    return RUN_TOOL(error, "usermod", "--expiredate", *expiry ? expiry : NEVER, name);
}

int agent_unbar(const char *name, struct error *error)
{
    const int r = restore_expiry(name, error);
    return r < 0 ? r : record_delete(name, RECORD_REMOVED, error);
}

static int restore_shell(const char *name, struct error *error)
{
    AUTO_FREE char *shell = local_shell(name);
    AUTO_FREE char *former = record_read(name, RECORD_SHELL);

    if (!shell || !equal(shell, agent_shell))
        return 0;
    return RUN_TOOL(error, "usermod", "--shell", former ? former : ORDINARY_SHELL, name);
}

/* From the inside out, so that the account never owns a directory that root has yet to walk. */
static int hand_over_home(const struct account *account, struct error *error)
{
    static const char *const made[] = {".ssh/authorized_keys", ".ssh", "."};
    const char *const path = account->home;
    struct stat status;

    if (!agent_home_made(account))
        return 0;
    /* It is made anew after a purge. */
    AUTO_CLOSE int home = open_directory(path, &(struct ownership){0, 0, 0755}, error);
    if (home < 0)
        return home;
    if (fstat(home, &status) < 0)
        return fail_errno(error, "%s", path);
    FOR_EACH (name, made)
        if (status.st_uid == 0 &&
            fchownat(home, *name, account->uid, account->gid, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
            return fail_errno(error, "can't give %s/%s to %s", path, *name, account->name);
    return 0;
}

int agent_release(const struct account *account, struct error *error)
{
    int r = keys_restore(account, error);
    if (r == 0)
        r = hand_over_home(account, error);
    if (r == 0)
        r = user_units_restore(account->uid, error);
    if (r == 0)
        r = restore_expiry(account->name, error);
    if (r == 0)
        r = restore_shell(account->name, error);
    return r < 0 ? r : agent_forget(account->name, error);
}

int agent_forget(const char *name, struct error *error)
{
    int r = in_agent_group(name, error);
    if (r > 0)
        r = RUN_TOOL(error, "gpasswd", "--delete", name, AGENT_GROUP);
    return r < 0 ? r : forget_records(name, error);
}
