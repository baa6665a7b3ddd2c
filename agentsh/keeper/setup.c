/* The policy is read at every login, so an edit needs no reload. */
#include "keeper/keeper.h"

void setup_release(struct setup *setup)
{
    if (!setup || --setup->references)
        return;
    account_free(&setup->account);
    plan_free(&setup->plan);
    free(setup->fingerprint);
    free(setup);
}

static void release_pointer(struct setup **setup)
{
    setup_release(*setup);
}

/* Everything that a sandbox is made from, the host's files aside. */
static char *fingerprint(const struct setup *setup, const struct bytes *profile)
{
    CLEANUP(strings_free) struct strings parts = {0};
    AUTO_FREE char *settings = plan_fingerprint(&setup->plan);
    const struct account *account = &setup->account;

    strings_addf(&parts, "%u:%u:%s:%s", account->uid, account->gid, account->gecos, account->home);
    FOR_EACH_IN (group, account->groups, account->group_count)
        strings_addf(&parts, "%u", *group);
    strings_addf(&parts, "%s\n%zu:%s", settings, profile->size, profile->data ?: "");
    return strings_join(&parts, "\n");
}

static int check_not_removed(struct error *error)
{
    AUTO_FREE char *marker = text_format(ACCOUNTS_DIR "/%s.removed", keeper.name);
    if (access(marker, F_OK) == 0)
        return fail(error, EPERM, "the agent %s has been removed; agentctl add %s brings it back",
                    keeper.name, keeper.name);
    return errno == ENOENT ? 0 : fail_errno(error, "%s", marker);
}

int setup_refresh(struct error *error)
{
    /* Not calloc: most logins never touch the filter's pages. */
    CLEANUP(release_pointer) struct setup *setup = must(malloc(sizeof(*setup)));
    CLEANUP(bytes_free) struct bytes profile = {0};
    int r;

    memset(setup, 0, offsetof(struct setup, filter));
    setup->references = 1;
    if ((r = check_not_removed(error)) < 0 || (r = account_load(keeper.name, &setup->account, error)) < 0 ||
        (r = policy_load(keeper.name, &setup->plan, error)) < 0 ||
        (r = profile_read(&setup->plan, &profile, error)) < 0)
        return r;

    setup->fingerprint = fingerprint(setup, &profile);
    if (keeper.setup && equal(keeper.setup->fingerprint, setup->fingerprint))
        return 0;

    AUTO_FREE char *cache = text_format(RUN_DIR "/%s.bpf", keeper.name);
    if ((r = filter_compile_cached(cache, setup->fingerprint, &setup->plan, &profile, &setup->filter,
                                   error)) < 0)
        return r;
    if ((r = cgroup_set_limits(&keeper.cgroup, &setup->plan, error)) < 0) {
        /* Some limits may have changed, so the next login must set them again whatever its policy. */
        if (keeper.setup)
            keeper.setup->fingerprint[0] = '\0';
        return r;
    }
    setup_release(keeper.setup);
    keeper.setup = TAKE_POINTER(setup);
    return 0;
}
