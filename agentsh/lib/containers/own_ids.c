#include "lib/containers/own_ids.h"

#include "lib/base/container_names.h"
#include "lib/base/protocol.h"

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

int own_ids_map(pid_t pid, struct error *error)
{
    if (TEMP_FAILURE_RETRY(prctl(KEEPER_CALL, CALL_MAP_IDS, pid, 0, 0)) != KEEPER_AGREES)
        return fail_errno(error, "can't give the account's ids to process %d", pid);
    return 0;
}

int own_ids_enter(struct error *error)
{
    /* Where the host allows no user namespace, no container makes such files. */
    if (access(SANDBOX_IDS, F_OK) < 0 || unshare(CLONE_NEWUSER) < 0)
        return 0;
    return own_ids_map(getpid(), error);
}
