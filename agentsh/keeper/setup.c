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

static void add_source(struct strings *parts, const char *path)
{
    struct stat source = {0};
    if (path && stat(path, &source) == 0)
        strings_addf(parts, "%jx:%jx", (uintmax_t)source.st_dev, (uintmax_t)source.st_ino);
}

/* Everything that a sandbox is made from, the host's system files aside. */
static char *fingerprint(const struct setup *setup, const struct bytes *profile)
{
    CLEANUP(strings_free) struct strings parts = {0};
    AUTO_FREE char *settings = plan_fingerprint(&setup->plan);
    const struct account *account = &setup->account;

    strings_addf(&parts, "%u:%u:%s:%s", account->uid, account->gid, account->gecos, account->home);
    FOR_EACH_IN (group, account->groups, account->group_count)
        strings_addf(&parts, "%u", *group);
    FOR_EACH_IN (grant, setup->plan.filesystem.grants, setup->plan.filesystem.grant_count)
        add_source(&parts, grant->source);
    add_source(&parts, setup->plan.scratch.path);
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

/* All but the filter. */
static int read_setup(struct setup **out, struct bytes *profile, struct error *error)
{
    /* Not calloc: most logins never touch the filter's pages. */
    struct setup *setup = *out = must(malloc(sizeof(*setup)));
    memset(setup, 0, offsetof(struct setup, filter));
    setup->references = 1;

    int r = check_not_removed(error);
    if (r == 0)
        r = account_load(keeper.name, &setup->account, error);
    if (r == 0)
        r = policy_load(keeper.name, &setup->plan, error);
    if (r == 0)
        r = profile_read(&setup->plan, profile, error);
    if (r == 0)
        setup->fingerprint = fingerprint(setup, profile);
    return r;
}

char *setup_present_fingerprint(void)
{
    CLEANUP(release_pointer) struct setup *setup = NULL;
    CLEANUP(bytes_free) struct bytes profile = {0};
    struct error ignored;

    return read_setup(&setup, &profile, &ignored) < 0 ? NULL : TAKE_POINTER(setup->fingerprint);
}

int setup_refresh(struct error *error)
{
    CLEANUP(release_pointer) struct setup *setup = NULL;
    CLEANUP(bytes_free) struct bytes profile = {0};

    int r = read_setup(&setup, &profile, error);
    if (r < 0)
        return r;
    if (keeper.setup && equal(keeper.setup->fingerprint, setup->fingerprint))
        return 0;

    AUTO_FREE char *cache = text_format(RUN_DIR "/%s.bpf", keeper.name);
    if ((r = filter_compile_cached(cache, setup->fingerprint, &setup->plan, &profile, &setup->filter,
                                   error)) < 0)
        return r;
    /* Its files may not fit into the new limits. */
    if (keeper.shared && !keeper.shared->logins)
        sandbox_end_and_wait(keeper.shared, "policy changed");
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
