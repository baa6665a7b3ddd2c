/* The doctor's checks of what is still kept under the name of an agent that was deleted or renamed. */
#include "ctl/agents.h"
#include "ctl/doctor.h"
#include "ctl/withdrawn_keys.h"

#include <fcntl.h>
#include <glob.h>

static const struct kind {
    const char *directory, *suffix;
    bool proves_agent; /* only agentctl makes it, and only for an agent */
} kinds[] = {
    {ACCOUNTS_DIR, "conf", false},
    {IMAGES_DIR, "luks", true},
    {IMAGES_DIR, "snapshots", true},
    {IMAGES_DIR, "new", true},
    {KEYS_DIR, "key", false},
    {ACCOUNTS_DIR, "volume", true},
    {ACCOUNTS_DIR, RECORD_REMOVED, true},
    {ACCOUNTS_DIR, RECORD_SHELL, true},
    {ACCOUNTS_DIR, RECORD_HOME, true},
};

/* The names that have such files, but are no agent's. */
static void find_idle_names(const struct doctor *doctor, struct strings *names)
{
    FOR_EACH (kind, kinds) {
        AUTO_FREE char *pattern = text_format("%s/*.%s", kind->directory, kind->suffix);
        CLEANUP(globfree) glob_t found = {0};

        if (glob(pattern, 0, NULL, &found) != 0)
            continue;
        FOR_EACH_IN (path, found.gl_pathv, found.gl_pathc) {
            char *name = basename(*path);
            *strrchr(name, '.') = '\0';
            if (account_name_valid(name) && !strings_contain(&doctor->names, name) &&
                !strings_contain(names, name))
                strings_add(names, name);
        }
    }
}

/* Adds the paths of the name's files. Returns whether they show that it was once an agent's. */
static bool find_files(const char *name, struct strings *paths)
{
    bool proven = false;

    FOR_EACH (kind, kinds) {
        AUTO_FREE char *path = text_format("%s/%s.%s", kind->directory, name, kind->suffix);
        if (access(path, F_OK) == 0) {
            strings_add(paths, path);
            proven |= kind->proves_agent;
        }
    }
    return proven;
}

/* Whether it is older than its record, and so the very directory that agentctl made. */
static bool is_recorded_directory(const char *home, const char *record)
{
    struct statx directory;
    struct stat written;

    if (statx(AT_FDCWD, home, 0, STATX_BTIME, &directory) < 0 || !(directory.stx_mask & STATX_BTIME) ||
        stat(record, &written) < 0)
        return false;
    return directory.stx_btime.tv_sec == written.st_mtim.tv_sec
               ? directory.stx_btime.tv_nsec <= written.st_mtim.tv_nsec
               : directory.stx_btime.tv_sec < written.st_mtim.tv_sec;
}

static bool is_an_agents_home(const struct doctor *doctor, const char *home)
{
    FOR_EACH_IN (agent, doctor->agents, doctor->agent_count)
        if (equal(agent->policy.account.home, home))
            return true;
    return false;
}

static void check_leftover_keys(struct doctor *doctor, const char *name)
{
    AUTO_FREE char *record = text_format(ACCOUNTS_DIR "/%s." RECORD_HOME, name);
    AUTO_FREE char *removed = text_format(ACCOUNTS_DIR "/%s." RECORD_REMOVED, name);
    AUTO_FREE char *recorded = agent_recorded_home(name);
    AUTO_FREE char *home = recorded ? text_copy(recorded) : text_format("/home/%s", name);
    CLEANUP(strings_free) struct strings files = {0};
    const struct passwd *entry = getpwnam(name);
    struct stat status;

    /* --release deletes the records, and leaves the keys on purpose. */
    const bool was_deleted = entry ? recorded || agent_removed(name) : find_files(name, &files);
    if (!was_deleted || has_agent_shell(entry) || is_an_agents_home(doctor, home) ||
        stat(home, &status) < 0 || (status.st_uid != 0 && !is_recorded_directory(home, record)))
        return;

    AUTO_FREE char *keys = keys_in_force(home);
    if (keys && entry)
        report(
            doctor, LEVEL_FAULT,
            "%s was left by a deleted agent, whose keys may open the ordinary account %s; take them out of "
            "that file, then run rm -f %s %s",
            keys, name, record, removed);
    else if (keys)
        report(doctor, LEVEL_FAULT,
               "%s was left by a deleted agent, and would open the next account called %s; delete that file",
               keys, name);
}

void examine_leftovers(struct doctor *doctor)
{
    CLEANUP(strings_free) struct strings names = {0};

    find_idle_names(doctor, &names);
    FOR_EACH_IN (name, names.items, names.count)
        check_leftover_keys(doctor, *name);
    report_sound(doctor, "no deleted agent has left an ssh key behind");
}
