#include "agentctl/accounts/strays.h"

#include "agentctl/common/keeper_client.h"
#include "lib/base/files.h"
#include "lib/cli/display.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>

/* sshd and sudo borrow the account's uid while a login is in flight, so a suspect must be seen each time. */
#define LOOKS 5
#define BETWEEN_LOOKS_US 100000

/* The PID namespaces of a keeper's sandboxes. */
struct sandboxes {
    struct stat *namespaces;
    size_t count;
};

static void sandboxes_free(struct sandboxes *sandboxes)
{
    free(sandboxes->namespaces);
}

static struct sandboxes sandboxes_of(json_t *keeper)
{
    struct sandboxes found = {0};
    struct stat namespace;

    FOR_EACH_ITEM (init, member_value(keeper, "init_pids")) {
        AUTO_FREE char *path = text_format("/proc/%d/ns/pid", (int)json_integer_value(init));
        if (stat(path, &namespace) == 0)
            *APPEND(found.namespaces, found.count) = namespace;
    }
    return found;
}

static bool is_sandbox(int namespace, const struct sandboxes *sandboxes)
{
    struct stat theirs;

    if (fstat(namespace, &theirs) < 0)
        return false;
    FOR_EACH_IN (sandbox, sandboxes->namespaces, sandboxes->count)
        if (same_inode(&theirs, sandbox))
            return true;
    return false;
}

static bool is_in_any(pid_t pid, const struct sandboxes *sandboxes)
{
    AUTO_FREE char *path = text_format("/proc/%d/ns/pid", pid);
    AUTO_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);

    while (namespace >= 0 && !is_sandbox(namespace, sandboxes)) {
        AUTO_CLOSE int child = namespace;
        namespace = ioctl(child, NS_GET_PARENT);
    }
    return namespace >= 0;
}

bool process_in_sandbox(pid_t pid, json_t *keeper)
{
    CLEANUP(sandboxes_free) struct sandboxes sandboxes = sandboxes_of(keeper);
    return is_in_any(pid, &sandboxes);
}

/* The keeper writes its notices from a child that has become the account. */
static bool is_keepers_child(pid_t pid, json_t *keeper)
{
    AUTO_FREE char *parent = process_status(pid, "PPid");
    return keeper && strtoull(parent, NULL, 10) == member_number(keeper, "keeper_pid");
}

/* The keeper is asked last, so that it knows the sandbox of every process on the list. */
static int look(const struct account *account, const struct process_owners *owners,
                const struct processes *suspects, struct processes *out, struct error *error)
{
    CLEANUP(processes_free) struct processes all = {0};
    AUTO_JSON json_t *keeper = NULL;

    process_owners_pick(owners, account->uid, &all);
    if (!all.count)
        return 0;

    const int r = sessions_status(account->name, &keeper, error);
    if (r < 0)
        return r;

    CLEANUP(sandboxes_free) struct sandboxes sandboxes = sandboxes_of(keeper);
    FOR_EACH_IN (pid, all.pids, all.count) {
        bool suspected = !suspects;
        for (size_t i = 0; !suspected && i < suspects->count; i++)
            suspected = suspects->pids[i] == *pid;
        if (suspected && !is_in_any(*pid, &sandboxes) && !is_keepers_child(*pid, keeper))
            *APPEND(out->pids, out->count) = *pid;
    }
    return 0;
}

static int look_again(const struct account *account, struct processes *strays, struct error *error)
{
    CLEANUP(processes_free) struct processes suspects = *strays;
    CLEANUP(process_owners_free) struct process_owners owners = {0};

    *strays = (struct processes){0};
    usleep(BETWEEN_LOOKS_US);
    const int r = process_owners_read(&owners, error);
    if (r < 0)
        return r;
    return look(account, &owners, &suspects, strays, error);
}

int strays_of(const struct account *account, struct process_owners *owners, struct processes *out,
              struct error *error)
{
    *out = (struct processes){0};
    int r = owners->count ? 0 : process_owners_read(owners, error);
    if (r < 0)
        return r;

    r = look(account, owners, NULL, out, error);
    for (int i = 1; i < LOOKS && r == 0 && out->count; i++)
        r = look_again(account, out, error);
    return r;
}
