#include "agentctl/accounts/leftovers.h"

#include "agentctl/accounts/agents.h"
#include "agentctl/accounts/withdrawn_keys.h"
#include "lib/audit/events/logger_state.h"
#include "lib/audit/reading/history_start.h"
#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/cli/cli.h"
#include "lib/host/host_files.h"
#include "lib/host/host_tools.h"
#include "lib/network/renewed_keys.h"
#include "lib/volume/places.h"
#include "lib/volume/volume.h"

#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <time.h>

/* Formats, for an account's name. */
#define POLICY_FILE ACCOUNTS_DIR "/%s.conf"
#define KEYS_OF SECRETS_DIR "/%s"
#define CRONTAB "/var/spool/cron/crontabs/%s"
#define FATE_FILE FORMER_DIR "/%s.%s"
#define OWNERS_FILE FORMER_DIR "/%s.owners"

#define SEARCHED_FILE_MAX (1 << 20)

static const char *const fate_names[] = {[FATE_RELEASED] = "released", [FATE_PURGED] = "purged"};

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static int make_former_directory(struct error *error)
{
    AUTO_CLOSE int directory = open_directory(FORMER_DIR, &(struct ownership){0, 0, 0755}, error);
    return directory < 0 ? directory : 0;
}

enum fate fate_of(const char *name)
{
    for (enum fate fate = FATE_PURGED; fate != FATE_UNKNOWN; fate--) {
        AUTO_FREE char *path = text_format(FATE_FILE, name, fate_names[fate]);
        if (exists(path))
            return fate;
    }
    return FATE_UNKNOWN;
}

int fate_note(const char *name, enum fate fate, struct error *error)
{
    if (fate != FATE_UNKNOWN) {
        AUTO_FREE char *path = text_format(FATE_FILE, name, fate_names[fate]);
        const int r = make_former_directory(error);
        return r < 0 ? r : replace_file(path, "", 0644, error);
    }
    for (enum fate noted = FATE_RELEASED; noted <= FATE_PURGED; noted++) {
        AUTO_FREE char *path = text_format(FATE_FILE, name, fate_names[noted]);
        const int r = remove_if_present(path, error);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *owners = text_format(OWNERS_FILE, name);
    return remove_if_present(owners, error);
}

int owners_note(const char *name, const struct strings *owners, struct error *error)
{
    AUTO_FREE char *path = text_format(OWNERS_FILE, name);
    AUTO_FREE char *lines = strings_join(owners, "\n");

    /* A second remove finds no rules. */
    if (!owners->count)
        return 0;
    const int r = make_former_directory(error);
    return r < 0 ? r : replace_file(path, lines, 0644, error);
}

bool was_owner(const char *name, const char *user)
{
    AUTO_FREE char *path = text_format(OWNERS_FILE, name);
    CLEANUP(bytes_free) struct bytes file = {0};

    if (read_file_at(AT_FDCWD, path, SEARCHED_FILE_MAX, &file) < 0)
        return false;
    for (char *rest = file.data, *line; (line = strsep(&rest, "\n"));)
        if (equal(line, user))
            return true;
    return false;
}

/* A file of that name is some policy's own secret. */
bool has_service_keys(const char *name)
{
    AUTO_FREE char *path = text_format(KEYS_OF, name);
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool name_was_used(const char *name)
{
    return agent_has_records(name) || fate_of(name) != FATE_UNKNOWN || has_service_keys(name);
}

static void add_if_present(const char *path, struct strings *out)
{
    if (exists(path))
        strings_add(out, path);
}

static void add_files_that_hold(const char *pattern, const char *text, struct strings *out)
{
    CLEANUP(globfree) glob_t found = {0};

    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
        CLEANUP(bytes_free) struct bytes file = {0};
        if (read_file_at(AT_FDCWD, *path, SEARCHED_FILE_MAX, &file) == 0 && strstr(file.data, text) &&
            !strings_contain(out, *path))
            strings_add(out, *path);
    }
}

/* What agentctl sudoers and agentctl unit printed, wherever the administrator has put it. */
static void find_rules_and_units(const char *name, struct strings *out)
{
    AUTO_FREE char *rule = text_format("'s sandbox: sudo -u %s agentsh", name);
    AUTO_FREE char *bare_rule = text_format("(%s) NOPASSWD", name);
    AUTO_FREE char *user = text_format("\nUser=%s\n", name);

    add_files_that_hold("/etc/{sudoers,sudoers.d/*}", rule, out);
    add_files_that_hold("/etc/{sudoers,sudoers.d/*}", bare_rule, out);
    add_files_that_hold("/etc/systemd/system/*.service", user, out);
}

static void find_ssh_keys(const char *name, struct strings *out)
{
    AUTO_FREE char *home = agent_recorded_home(name);
    struct stat status;

    /* A home that isn't root's is a later account's own. */
    if (!home || stat(home, &status) < 0 || status.st_uid != 0)
        return;
    AUTO_FREE char *keys = keys_in_force(home);
    if (keys)
        strings_add(out, keys);
}

static bool has_entries(const char *directory)
{
    AUTO_FREE char *pattern = text_format("%s/{*,.[!.]*}", directory);
    CLEANUP(globfree) glob_t found = {0};
    return glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
}

void find_workspace_directories(const struct policy *policy, struct strings *out)
{
    if (policy->scratch.type != SCRATCH_DIRECTORY)
        return;
    /* See root/init/draft_store.h. */
    AUTO_FREE char *drafts_by_owner = text_format("%s.drafts/by/*", policy->scratch.path);

    if (has_entries(policy->scratch.path))
        strings_add(out, policy->scratch.path);
    if (has_entries(drafts_by_owner))
        strings_addf(out, "%s.drafts", policy->scratch.path);
}

void leftovers_find(const char *name, const struct policy *policy, struct strings *out)
{
    AUTO_FREE char *own_policy = text_format(POLICY_FILE, name);
    AUTO_FREE char *keys = text_format(KEYS_OF, name);
    AUTO_FREE char *crontab = text_format(CRONTAB, name);

    if (!name_was_used(name))
        return;
    /* Whatever of these is there after a purge was put there for the new agent. */
    if (fate_of(name) != FATE_PURGED) {
        if (has_service_keys(name))
            strings_add(out, keys);
        add_if_present(own_policy, out);
        add_if_present(image_path(name).text, out);
        add_if_present(snapshots_path(name).text, out);
        add_if_present(key_path(name).text, out);
    }
    if (!getpwnam(name))
        add_if_present(crontab, out);
    find_workspace_directories(policy, out);
    find_ssh_keys(name, out);
    find_rules_and_units(name, out);
}

/* Someone wrote it by hand, so it is moved where nothing reads it. */
static int set_aside(const char *path, const char *name, const char *kind, struct error *error)
{
    if (!exists(path))
        return 0;
    int r = make_former_directory(error);
    if (r < 0)
        return r;

    for (unsigned number = 1;; number++) {
        AUTO_FREE char *aside = text_format(FORMER_DIR "/%s.%s.%u", name, kind, number);
        if (exists(aside))
            continue;
        /* A crontab may be on another filesystem. */
        r = RUN_TOOL(error, "mv", "--no-target-directory", "--", path, aside);
        if (r < 0)
            return r;
        /* The next account may get its owner's uid. */
        if (lchown(aside, 0, 0) < 0)
            return fail_errno(error, "can't give %s to root", aside);
        printf("Moved %s to %s.\n", path, aside);
        return 0;
    }
}

static int delete_service_keys(const char *name, struct error *error)
{
    AUTO_FREE char *keys = text_format(KEYS_OF, name);

    if (!has_service_keys(name))
        return 0;
    const int r = RUN_TOOL(error, "rm", "--recursive", "--force", "--one-file-system", "--", keys);
    if (r == 0)
        printf("Deleted the keys in %s.\n", keys);
    return r;
}

static int delete_running_state(const char *name, struct error *error)
{
    CLEANUP(strings_free) struct strings paths = {0};

    strings_addf(&paths, AUTHORITY_FILE, name);
    strings_addf(&paths, TIMED_RULES_FILE, name);
    strings_addf(&paths, LOGGER_STATE_FILE, name);
    strings_addf(&paths, DEBUG_MARK_FILE, name);
    strings_addf(&paths, IMAGES_DIR "/%s.ledger", name);
    FOR_EACH_IN (path, paths.items, paths.count) {
        const int r = remove_if_present(*path, error);
        if (r < 0)
            return r;
    }
    return renewed_keys_forget(name, error);
}

int leftovers_purge(const char *name, bool with_crontab, struct error *error)
{
    AUTO_FREE char *own_policy = text_format(POLICY_FILE, name);
    AUTO_FREE char *crontab = text_format(CRONTAB, name);
    CLEANUP(strings_free) struct strings foreign = {0};

    int r = delete_service_keys(name, error);
    if (r < 0)
        return r;

    r = delete_running_state(name, error);
    if (r < 0)
        return r;

    r = set_aside(own_policy, name, "conf", error);
    if (r < 0)
        return r;

    r = with_crontab ? set_aside(crontab, name, "crontab", error) : 0;
    if (r < 0)
        return r;

    find_rules_and_units(name, &foreign);
    FOR_EACH_IN (path, foreign.items, foreign.count)
        complain("warning: %s still names %s; take that out, or add will refuse the name", *path, name);
    return fate_note(name, FATE_PURGED, error);
}

int name_start_afresh(const char *name, struct error *error)
{
    AUTO_FREE char *path = text_format(HISTORY_START_FILE, name);
    struct timespec now;
    struct tm parts;
    char second[sizeof("2026-03-02T09:14:07")];

    int r = delete_running_state(name, error);
    if (r < 0)
        return r;

    r = make_former_directory(error);
    if (r < 0)
        return r;

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(second, sizeof(second), "%FT%T", gmtime_r(&now.tv_sec, &parts));
    AUTO_FREE char *line = text_format("%s.%03ldZ\n", second, now.tv_nsec / 1000000);
    return replace_file(path, line, 0644, error);
}
