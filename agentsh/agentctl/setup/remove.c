/* agentctl remove and stop. */
#include "agentctl/accounts/agents.h"
#include "agentctl/accounts/leftovers.h"
#include "agentctl/accounts/withdrawn_keys.h"
#include "agentctl/common/keeper_client.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/network/approver_socket.h"
#include "agentctl/setup/sudoers.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/network/renewed_keys.h"
#include "lib/plan/blueprint/load.h"
#include "lib/volume/volume.h"

#include <pwd.h>

struct removal {
    const char *name;
    bool release, purge, yes;
};

static int dispose_of_volume(const struct removal *removal, struct error *error)
{
    if (!(removal->purge ? volume_has_files(removal->name) : volume_exists(removal->name)))
        return 0;

    const int r = removal->purge ? volume_destroy(removal->name, error) : 0;
    if (r == 0)
        printf("%s " IMAGES_DIR "/%s.luks and its key.\n", removal->purge ? "Deleted" : "Kept",
               removal->name);
    return r;
}

/* It is the administrator's directory, and may hold more than the agent's work, so no purge deletes it. */
static void say_directories_stay(const struct removal *removal)
{
    CLEANUP(policy_free) struct policy policy = {0};
    CLEANUP(strings_free) struct strings paths = {0};
    struct error error;

    if (policy_load(removal->name, &policy, &error) < 0) {
        if (removal->purge)
            complain("warning: can't tell whether a workspace directory stays: %s", error.text);
        return;
    }
    find_workspace_directories(&policy, &paths);
    FOR_EACH_IN (path, paths.items, paths.count)
        printf("Kept %s%s.\n", *path, removal->purge ? "; delete or move it before a new agent uses it" : "");
}

/*
 * Only --release takes it out of the group: a directory service that is down would bring it back unconfined.
 */
static int remove_gone(const struct removal *removal, struct error *error)
{
    const char *const name = removal->name;
    const int r = removal->release ? agent_forget(name, error) : 0;

    if (r == 0 && removal->release)
        printf("%s has no account, and is no longer in the group " AGENT_GROUP ".\n", name);
    else if (r == 0)
        printf("%s has no account, and is barred should it return; --release takes it out of the group.\n",
               name);
    return r;
}

static int release(const struct account *account, struct error *error)
{
    const int r = agent_release(account, error);
    if (r < 0)
        return r;

    if (!account_is_local(account->name) && has_agent_shell(getpwnam(account->name)))
        printf("%s has left the group " AGENT_GROUP
               ", but stays an agent until its directory service gives it another shell.\n",
               account->name);
    else
        printf("%s is an ordinary account: its logins are no longer confined.\n", account->name);
    return 0;
}

static int keep_out(const struct removal *removal, struct error *error)
{
    const char *const name = removal->name;

    /* If only its shell made it an agent, a new shell would lift the bar. */
    const int r = agent_join_group(name, error);
    if (r == 0)
        printf("%s can no longer log in; agentctl add %s lets it back%s.\n", name, name,
               removal->purge ? ", as a new agent" : "");
    return r;
}

/* A directory service's account may have its home, and so its keys, in common with other machines. */
static int dispose_of_keys(const struct removal *removal, const struct account *account, struct error *error)
{
    const bool deleting = removal->purge && agent_home_made(account);

    if (deleting || account_is_local(account->name))
        keys_withdraw(account);
    return deleting ? keys_delete_with_home(account, error) : 0;
}

/* Of an account that is gone, only the record tells where its home was. */
static int dispose_of_leftover_keys(const struct removal *removal, struct error *error)
{
    CLEANUP(account_free)
    struct account gone = {
        .name = text_copy(removal->name), .home = agent_recorded_home(removal->name), .uid = (uid_t)-1};

    if (!gone.home || !(removal->purge || removal->release))
        return 0;
    keys_withdraw(&gone);
    return removal->purge ? keys_delete_with_home(&gone, error) : 0;
}

/* These outlive an account that was released or deleted. */
static bool has_leftovers(const char *name)
{
    return volume_has_files(name) || name_was_used(name);
}

static int confirm_purge(const struct removal *removal, struct error *error)
{
    const char *const name = removal->name;

    if (volume_has_files(name))
        return confirm(removal->yes, name,
                       has_service_keys(name) ? DESTROY_DEED ", and delete the services' keys" : DESTROY_DEED,
                       error);
    return has_service_keys(name) ? confirm(removal->yes, name, "delete the services' keys", error) : 0;
}

/* Ends every way in, before anything is deleted. */
static int shut_out(const char *name, bool listed, struct error *error)
{
    CLEANUP(strings_free) struct strings owners = {0};

    int r = listed ? agent_bar(name, error) : 0;
    if (r < 0)
        return r;

    r = sessions_stop(name, error);
    if (r < 0)
        return r;

    approver_sockets_remove_all(name);
    sudo_rules_list_users(name, &owners);
    r = owners_note(name, &owners, error);
    return r < 0 ? r : sudo_rules_remove(name, error);
}

/* `account` is NULL unless it exists and is an agent. */
static int dispose(const struct removal *removal, const struct account *account, struct error *error)
{
    const bool gone = !getpwnam(removal->name);
    const bool stays_barred = account && !removal->release;

    int r = dispose_of_volume(removal, error);
    if (r < 0)
        return r;

    say_directories_stay(removal);

    /* The crontab of an account that goes on, or that was a person's before, is its own. */
    if (removal->purge)
        r = leftovers_purge(removal->name, gone || (stays_barred && agent_home_made(account)), error);
    else if (removal->release)
        r = fate_note(removal->name, FATE_RELEASED, error);
    if (r < 0)
        return r;

    if (gone)
        return dispose_of_leftover_keys(removal, error);
    return stays_barred ? dispose_of_keys(removal, account, error) : 0;
}

static int remove_agent(const struct removal *removal, struct error *error)
{
    CLEANUP(account_free) struct account account = {0};
    const char *const name = removal->name;
    const int listed = account_name_valid(name) ? agent_listed(name, error) : not_an_agent(name, error);
    if (listed < 0)
        return listed;
    if (!listed && !(removal->purge && has_leftovers(name)))
        return not_an_agent(name, error);

    const bool gone = !getpwnam(name);
    int r = listed && !gone ? account_load(name, &account, error) : 0;
    if (r < 0)
        return r;

    r = removal->purge ? confirm_purge(removal, error) : 0;
    if (r < 0)
        return r;

    r = shut_out(name, listed, error);
    if (r < 0)
        return r;

    r = dispose(removal, listed && !gone ? &account : NULL, error);
    if (r < 0 || !listed)
        return r;
    if (gone)
        return remove_gone(removal, error);
    return removal->release ? release(&account, error) : keep_out(removal, error);
}

int command_remove(int argc, char **argv)
{
    struct removal removal = {.name = ""};
    const struct cli_option options[] = {
        {"--release", &removal.release}, {"--purge", &removal.purge}, {"--yes", &removal.yes}, {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, (struct cli_operand[]){{"NAME", &removal.name}, {0}}))
        return EXIT_USAGE;
    AUTO_CLOSE int lock = lock_setup(&error);
    return exit_status(lock < 0 ? lock : remove_agent(&removal, &error), &error);
}

static int stop(const char *name, struct error *error)
{
    int r = require_root(error);
    if (r < 0)
        return r;
    if (!account_name_valid(name))
        return not_an_agent(name, error);

    /* Sessions can outlive the account's place in the group, so the keeper is asked first. */
    r = sessions_stop(name, error);
    if (r > 0)
        printf("Stopped %s's sessions.\n", name);
    if (renewed_keys_forget(name, error) < 0)
        return -EIO;
    if (r != 0)
        return r;

    r = agent_listed(name, error);
    if (r > 0)
        printf("%s has no sessions.\n", name);
    return r == 0 ? not_an_agent(name, error) : r;
}

int command_stop(int argc, char **argv)
{
    const char *name = "";
    struct error error;

    if (!parse_arguments(argc, argv, NULL, (struct cli_operand[]){{"NAME", &name}, {0}}))
        return EXIT_USAGE;
    return exit_status(stop(name, &error), &error);
}
