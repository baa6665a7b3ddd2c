#include "agentctl/accounts/account_checks.h"

#include "agentctl/accounts/strays.h"
#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/host/host_tools.h"
#include "lib/policy/values.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>

static bool shares_uid(const struct passwd *entry, const struct account *account)
{
    return entry && entry->pw_uid == account->uid && !equal(entry->pw_name, account->name);
}

void check_uid_unshared(const struct account *account, struct findings *findings)
{
    /* A directory service may answer for a uid though it lists nobody. */
    const struct passwd *entry = getpwuid(account->uid);

    if (!shares_uid(entry, account)) {
        setpwent();
        do
            entry = getpwent();
        while (entry && !shares_uid(entry, account));
    }
    if (entry)
        findings_add(findings, CONCERN_DANGER, "give it a uid of its own",
                     "%s shares uid %u with %s, who would not be confined", account->name, account->uid,
                     entry->pw_name);
    endpwent();
}

int check_not_invoker(const struct account *account, struct error *error)
{
    AUTO_FREE char *uid = text_format("%u", account->uid);
    CLEANUP(bytes_free) struct bytes login = {0};
    const bool audited = read_file_at(AT_FDCWD, "/proc/self/loginuid", 32, &login) == 0;
    const char *const invokers[][2] = {
        {getenv("SUDO_UID"), uid},
        {getenv("SUDO_USER"), account->name},
        {getenv("DOAS_USER"), account->name},
        {getenv("PKEXEC_UID"), uid},
        {audited ? login.data : NULL, uid},
    };

    FOR_EACH (pair, invokers)
        if ((*pair)[0] && equal((*pair)[0], (*pair)[1]))
            return fail(
                error, EPERM,
                "%s is the account that you are using, and you would lock yourself in; give the agent "
                "an account of its own",
                account->name);
    return 0;
}

static int ask_sudo(const char *program, const struct account *account, struct findings *findings,
                    struct error *error)
{
    if (!tool_installed(program))
        return 0;

    CLEANUP(bytes_free) struct bytes answer = {0};
    const int r =
        capture_tool((const char *[]){program, "-n", "-l", "-U", account->name, NULL}, &answer, error);
    if (r < 0)
        return r;
    /* The exit status is the same either way. */
    if (strstr(answer.data, " may run the following commands")) {
        AUTO_FREE char *cure =
            text_format("take out of sudoers what %s -l -U %s lists", program, account->name);
        AUTO_FREE char *fault = text_format("%s has sudo rights", account->name);
        findings_add_once(findings, CONCERN_DANGER, cure, fault);
        return 0;
    }
    /* This was its way to say "none". In later versions it means that root may not ask. */
    if (strstr(answer.data, " is not allowed to execute 'list' as ") && sudo_is_rs_before("0.2.6"))
        return 0;
    if (!strstr(answer.data, " is not allowed to run sudo"))
        return fail(error, EIO, "can't tell whether %s has sudo rights: %s -l -U %s says \"%.*s\"",
                    account->name, program, account->name, (int)strcspn(answer.data, "\n"), answer.data);
    return 0;
}

int check_no_sudo_rights(const struct account *account, struct findings *findings, struct error *error)
{
    /* These would give rights as soon as sudo was installed. */
    static const char *const admin_groups[] = {"sudo", "wheel"};
    FOR_EACH (name, admin_groups) {
        const struct group *const group = getgrnam(*name);
        if (group && account_in_group(account, group->gr_gid)) {
            AUTO_FREE char *cure = text_format("run gpasswd -d %s %s", account->name, *name);
            findings_add(findings, CONCERN_DANGER, cure, "%s has sudo rights through the group %s",
                         account->name, *name);
            return 0;
        }
    }

    /* Where sudo is sudo-rs, the original obeys rules that sudo-rs skips. */
    const int r = ask_sudo("sudo", account, findings, error);
    return r == 0 ? ask_sudo("sudo.ws", account, findings, error) : r;
}

void check_home(const struct account *account, struct findings *findings)
{
    static const char *const taken[] = {"/usr", "/bin",  "/sbin", "/lib", "/lib64", "/etc",
                                        "/run", "/proc", "/sys",  "/dev", "/tmp",   WORKSPACE};
    AUTO_FREE char *home = text_copy(account->home);
    struct error ignored;
    bool usable = normalize_path(home, &ignored) == 0 && !equal(home, "/");

    FOR_EACH (directory, taken)
        usable = usable && !path_within(home, *directory);
    if (usable)
        return;

    AUTO_FREE char *cure = text_format("run usermod -d /home/%s %s", account->name, account->name);
    findings_add(findings, CONCERN_DANGER, cure, "%s's home is \"%s\", where no sandbox can put it",
                 account->name, account->home);
}

int check_home_unshared(const struct account *account, struct error *error)
{
    AUTO_FREE char *home = realpath(account->home, NULL);
    const struct passwd *other;
    struct stat status;
    int r = 0;

    if (home && stat(home, &status) == 0 && status.st_uid != 0 && status.st_uid != account->uid)
        return fail(error, EPERM, "%s belongs to uid %u, not to %s or root; give the agent a home of its own",
                    home, status.st_uid, account->name);
    for (setpwent(); r == 0 && (other = getpwent());)
        if (other->pw_uid != account->uid &&
            (equal(other->pw_dir, account->home) || (home && equal(other->pw_dir, home))))
            r = fail(error, EPERM,
                     "%s is also the home of %s, whom the key would let in unconfined; give the agent a home "
                     "of its own",
                     account->home, other->pw_name);
    endpwent();
    return r;
}

int check_no_processes(const struct account *account, struct error *error)
{
    CLEANUP(processes_free) struct processes found = {0};
    const int r = processes_of(account->uid, &found, error);

    if (r < 0 || found.count == 0)
        return r;
    return fail(error, EBUSY,
                "%s has running processes (%zu, such as pid %d), which would stay unconfined; end them first",
                account->name, found.count, found.pids[0]);
}

int check_no_host_processes(const struct account *account, struct error *error)
{
    CLEANUP(processes_free) struct processes found = {0};
    CLEANUP(process_owners_free) struct process_owners owners = {0};
    const int r = strays_of(account, &owners, &found, error);

    if (r < 0 || found.count == 0)
        return r;
    return fail(error, EBUSY, "%s's process %d runs outside any sandbox, and must be ended", account->name,
                found.pids[0]);
}
