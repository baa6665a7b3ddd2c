/* agentctl add. Whatever lets an account in comes after whatever confines it. */
#include "agentctl/accounts/account_checks.h"
#include "agentctl/accounts/agents.h"
#include "agentctl/accounts/leftovers.h"
#include "agentctl/accounts/ssh_keys.h"
#include "agentctl/accounts/withdrawn_keys.h"
#include "agentctl/check/check.h"
#include "agentctl/check/check_containers.h"
#include "agentctl/common/subcommands.h"
#include "agentctl/pam/pam_services.h"
#include "agentctl/setup/sudoers.h"
#include "agentctl/setup/use_line.h"
#include "lib/base/cleanup.h"
#include "lib/cli/cli.h"
#include "lib/cli/display.h"
#include "lib/host/host_files.h"
#include "lib/host/host_tools.h"
#include "lib/host/id_ranges.h"
#include "lib/plan/verify/sources.h"
#include "lib/policy/policy.h"
#include "lib/volume/places.h"
#include "lib/volume/volume.h"

#include <grp.h>
#include <pwd.h>

struct request {
    const char *name;
    bool inherit;
    bool starts_afresh; /* an earlier agent had the name, and this one takes nothing from it */
    struct strings keys;
    struct own_rules own;
    struct account account;
};

static void request_free(struct request *request)
{
    strings_free(&request->keys);
    own_rules_free(&request->own);
    account_free(&request->account);
}

static int check_enabled(struct error *error)
{
    CLEANUP(pam_services_free) struct pam_services services = {0};
    CLEANUP(findings_free) struct findings faults = {0};

    if (!getgrnam(AGENT_GROUP) || !getpwnam(HELPER_ACCOUNT) || access(ACCOUNTS_DIR, F_OK) < 0)
        return fail(error, ENOENT, "this machine is not set up for agents; run agentctl enable");
    const int r = pam_services_load(&services, error);
    if (r < 0)
        return r;
    pam_services_check(&services, &faults);
    return faults.count ? finding_fail(&faults.items[0], error) : 0;
}

static int check_confinable(const struct account *account, struct error *error)
{
    CLEANUP(findings_free) struct findings faults = {0};

    check_uid_unshared(account, &faults);
    check_home(account, &faults);
    const int r = faults.count ? 0 : check_no_sudo_rights(account, &faults, error);
    return faults.count ? finding_fail(&faults.items[0], error) : r;
}

static int check_account(const struct account *account, struct error *error)
{
    if (equal(account->name, HELPER_ACCOUNT))
        return fail(error, EPERM, HELPER_ACCOUNT " runs agentsh's own helpers; choose another name");

    int r = check_not_invoker(account, error);
    if (r == 0)
        r = check_confinable(account, error);
    if (r == 0)
        r = agent_listed(account->name, error);
    /* An agent's processes are its sessions. */
    return r == 0 ? check_no_processes(account, error) : r < 0 ? r : 0;
}

static bool names_a_new_owner(const char *name, const struct strings *users)
{
    FOR_EACH_IN (user, users->items, users->count)
        if (!was_owner(name, *user))
            return true;
    return false;
}

/* What an earlier agent left passes to another account, or to another person, only with --inherit. */
static int check_inheritance(struct request *request, const struct strings *users, bool created,
                             struct error *error)
{
    CLEANUP(strings_free) struct strings leftovers = {0};
    const char *const name = request->name;
    const enum fate fate = fate_of(name);

    const int listed = agent_listed(name, error);
    if (listed < 0)
        return listed;
    if (listed && fate != FATE_PURGED && !agent_removed(name))
        return 0;

    leftovers_find(name, &request->own.policy, &leftovers);
    AUTO_FREE char *list = strings_join(&leftovers, ", ");
    const bool is_same_account = listed ? fate != FATE_PURGED : !created && fate == FATE_RELEASED;
    if (request->inherit || (is_same_account && !names_a_new_owner(name, users))) {
        if (leftovers.count)
            printf("%s takes over %s.\n", name, list);
        return 0;
    }
    request->starts_afresh = name_was_used(name);
    FOR_EACH_IN (path, leftovers.items, leftovers.count)
        complain("%s is there from an earlier %s", *path, name);
    if (!leftovers.count)
        return 0;
    if (fate == FATE_PURGED)
        return fail(error, EEXIST, "nothing was changed; take that out, or add --inherit to take it over");
    return fail(
        error, EEXIST,
        "nothing was changed; run agentctl remove %s --purge first, or add --inherit to take that over",
        name);
}

/* What an earlier account of that name left behind may hold keys, so it is never taken over in silence. */
static int check_leftover_home(const struct account *account, struct error *error)
{
    struct stat status;

    if (lstat(account->home, &status) < 0)
        return 0;
    if (status.st_uid != 0)
        return fail(error, EEXIST, "%s already exists and is not root's; move it away", account->home);
    printf("Kept the existing %s, and any ssh keys in it.\n", account->home);
    return 0;
}

/* Only where a login would accept it. */
static int make_workspace_directory(const struct policy *policy, const struct account *account,
                                    struct error *error)
{
    CLEANUP(source_checker_free) struct source_checker checker = {account};
    const char *path = policy->scratch.path;
    const struct source source = {path, WORKSPACE, policy_origin(policy, "scratch", "path", NULL),
                                  .writable = true};

    AUTO_CLOSE int directory = source_open(&checker, &source, error);
    if (directory == -ENOENT)
        directory = open_directory(path, &(struct ownership){account->uid, account->gid, 0700}, error);
    return directory < 0 ? directory : 0;
}

static int make_scratch(const struct request *request, bool created, struct error *error)
{
    const struct account *const account = &request->account;

    if (request->own.policy.scratch.type == SCRATCH_DIRECTORY)
        return make_workspace_directory(&request->own.policy, account, error);
    if (request->own.policy.scratch.type != SCRATCH_LUKS)
        return 0;

    const struct volume_spec spec =
        policy_volume_spec(&request->own.policy, account->name, account->uid, account->gid);
    /* A new, empty volume would hide that the old one is gone, or that its disk isn't mounted. */
    if (volume_is_missing(account->name))
        return fail(error, ENOENT, "%s is missing; restore it, or start afresh with agentctl volume %s %s",
                    image_path(account->name).text, created ? "destroy" : "create", account->name);
    const int r = volume_create(&spec, error);
    if (r < 0 && r != -EEXIST)
        return r;
    if (r == 0 && spec.key == KEY_CLIENT)
        puts("The first unlock will make the encrypted volume.");
    else
        printf("%s volume " IMAGES_DIR "/%s.luks.\n", r < 0 ? "Kept the existing" : "Made the encrypted",
               account->name);
    return r < 0 ? volume_remember(account->name, error) : 0;
}

/* Everything that may be refused. It changes nothing about how the account logs in. */
static int prepare(struct request *request, bool created, struct error *error)
{
    int r = account_load(request->name, &request->account, error);
    if (r == 0)
        r = check_account(&request->account, error);
    if (r == 0 && created)
        r = check_leftover_home(&request->account, error);
    if (r == 0 && request->keys.count)
        r = ssh_keys_check(&request->account, error);
    if (r < 0)
        return r;

    /* Before the volume, for which root runs the key command. */
    const struct policy_text own = {request->own.path, request->own.text, strlen(request->own.text)};
    r = refuse_dangers_of(request->name, &own, error);
    if (r < 0)
        return r;

    r = request->own.policy.syscalls.containers ? id_range_grant(request->name, error) : 0;
    return r < 0 ? r : make_scratch(request, created, error);
}

/* An agent of the same name may have been deleted before this account was made. */
static int disown_namesake(const struct request *request, bool created, struct error *error)
{
    int r = created ? 0 : agent_listed(request->name, error);
    if (r != 0)
        return r < 0 ? r : 0;

    r = agent_forget_foreign_home(&request->account, error);
    return r < 0 ? r : keys_disown(&request->account, error);
}

static int admit(const struct request *request, bool created, struct error *error)
{
    int r = fate_note(request->name, FATE_UNKNOWN, error);
    if (r == 0)
        r = disown_namesake(request, created, error);
    if (r == 0)
        r = agent_confine(&request->account, error);
    /* A login may have begun between the checks and joining the group. */
    if (r == 0)
        r = check_no_host_processes(&request->account, error);
    if (r == 0 && (created || request->keys.count || agent_home_made(&request->account)))
        r = agent_make_home(&request->account, error);
    if (r == 0)
        r = keys_restore(&request->account, error);
    if (r == 0 && request->keys.count)
        r = ssh_keys_authorize(&request->account, &request->keys, error);
    return r < 0 ? r : agent_unbar(request->name, error);
}

/* 1 if the account has yet to be made. A local namesake would take over an agent's volume and group entry. */
static int is_new(const char *name, struct error *error)
{
    CLEANUP(account_free) struct account account = {0};

    int r = account_load(name, &account, error);
    if (r != -ESRCH)
        return r;
    r = agent_listed(name, error);
    if (r > 0)
        return fail(
            error, ESRCH,
            "%s is an agent whose account can't be looked up; wait for its directory service, or if it "
            "is gone for good, run agentctl remove %s --release",
            name, name);
    return r < 0 ? r : 1;
}

/* Such as a key to set, or a program to install. */
static void say_what_is_left(const char *name)
{
    CLEANUP(checked_policy_free) struct checked_policy checked = {0};
    struct error error;

    if (policy_check(name, NULL, &checked, &error) < 0)
        complain("warning: %s", error.text);
    FOR_EACH_IN (finding, checked.findings.items, checked.findings.count) {
        finding_fail(finding, &error);
        AUTO_FREE char *shown = printable(error.text);
        complain("warning: %s", shown);
    }
}

static int add(const char *name, const char *key_file, const struct strings *users,
               const struct strings *presets, bool inherit, struct error *error)
{
    CLEANUP(request_free) struct request request = {.name = name, .inherit = inherit};
    struct error undoing;

    int r = is_new(name, error);
    const bool created = r > 0;
    if (r >= 0)
        r = check_enabled(error);
    if (r == 0 && key_file)
        r = ssh_keys_read(key_file, &request.keys, error);
    FOR_EACH_IN (user, users->items, users->count)
        if (r == 0)
            r = sudo_rule_check(*user, name, error);
    if (r == 0)
        r = own_rules_load(name, &request.own, error);
    if (r == 0)
        r = check_inheritance(&request, users, created, error);
    if (r == 0)
        r = use_line_add(&request.own, presets, error);
    if (r == 0 && request.starts_afresh)
        r = name_start_afresh(name, error);
    if (r == 0 && created)
        r = agent_create(name, error);
    if (r < 0)
        return r;

    r = prepare(&request, created, error);
    if (r < 0 && created && RUN_TOOL(&undoing, "userdel", name) < 0)
        complain("the unfinished agent %s is still there: %s", name, undoing.text);
    if (r < 0)
        return r;

    r = presets->count ? own_rules_save(&request.own, error) : 0;
    if (r == 0)
        r = admit(&request, created, error);
    FOR_EACH_IN (user, users->items, users->count)
        if (r == 0)
            r = sudo_rule_install(*user, name, error);
    if (r < 0)
        return fail(error, -r, "%s; once that is mended, run agentctl add again", error->text);
    printf("%s is an agent: every login lands in its sandbox.\n", name);
    if (!account_is_local(name))
        printf("%s comes from a directory service; set its shell to " SHELL_PROGRAM " there.\n", name);
    if (request.own.policy.syscalls.containers)
        puts(CONTAINERS_GIVE_UP);
    if (presets->count || request.own.policy.syscalls.containers)
        say_what_is_left(name);
    return 0;
}

int command_add(int argc, char **argv)
{
    const char *name = "", *key_file = NULL;
    bool inherit = false;
    CLEANUP(strings_free) struct strings users = {0};
    CLEANUP(strings_free) struct strings presets = {0};
    const struct cli_option options[] = {{"--ssh-key", .value = &key_file},
                                         {"--use", .values = &presets},
                                         {"--for", .values = &users},
                                         {"--inherit", &inherit},
                                         {0}};
    struct error error;

    if (!parse_arguments(argc, argv, options, (struct cli_operand[]){{"NAME", &name}, {0}}))
        return EXIT_USAGE;
    AUTO_CLOSE int lock = lock_setup(&error);
    return exit_status(lock < 0 ? lock : add(name, key_file, &users, &presets, inherit, &error), &error);
}
