#include "inside/containers/engine.h"

#include "inside/containers/health.h"
#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"
#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/base/text.h"
#include "lib/containers/background.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#define LOGOUT_MS 2000 /* a sandbox outlives its last login by a moment */

static void set_environment(void)
{
    /* A container's loopback is its own. It reaches the gateway as any program does that knows no proxy. */
    static const char *const proxies[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};

    FOR_EACH (name, proxies) {
        const char *value = getenv(*name);
        if (value && starts_with(value, "http://127.0.0.1:"))
            unsetenv(*name);
    }

    AUTO_FREE char *path =
        text_format(CONTAINER_COMMANDS ":%s", getenv("PATH") ? getenv("PATH") : SYSTEM_PATH);
    setenv("PATH", path, 1);
    setenv("XDG_RUNTIME_DIR", CONTAINERS_RUN, 1);
    setenv("STORAGE_DRIVER", "overlay", 0);            /* the default, vfs, copies every layer */
    setenv("PODMAN_IGNORE_CGROUPSV1_WARNING", "1", 1); /* it uses no cgroup here */
    setenv("DISABLE_HC_SYSTEMD", "true", 1);           /* see health.h */
    if (access(SHARED_IMAGES "/overlay-images/images.lock", F_OK) == 0 &&
        access(SHARED_IMAGES "/overlay-layers/layers.lock", F_OK) == 0)
        setenv("STORAGE_OPTS", "overlay.imagestore=" SHARED_IMAGES, 0);
}

static bool is_store_ours(void)
{
    AUTO_CLOSE int reports = open(STARTS_FIFO, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return reports >= 0;
}

static int lock_store(struct error *error)
{
    /* Podman 5 wants the last for its downloads, and doesn't make it. */
    static const char *const folders[] = {WORKSPACE "/.local", WORKSPACE "/.local/share",
                                          WORKSPACE CONTAINERS_HOME, WORKSPACE CONTAINERS_HOME "/storage",
                                          WORKSPACE CONTAINERS_HOME "/storage/tmp"};
    const int64_t deadline = now_ms() + LOGOUT_MS;

    FOR_EACH (folder, folders)
        make_directory(*folder, 0700);
    AUTO_CLOSE int lock = open(WORKSPACE CONTAINERS_HOME, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return fail_errno(error, "can't make " WORKSPACE CONTAINERS_HOME);

    while (flock(lock, LOCK_EX | LOCK_NB) < 0) {
        if (now_ms() >= deadline)
            return fail(
                error, EBUSY,
                "another login is using this workspace's containers; end it, work in a draft, or have "
                "logins share a sandbox with [session] linger");
        poll(NULL, 0, 20);
    }
    return take_fd(&lock);
}

/*
 * Podman takes a new sandbox for a reboot, and would mark another sandbox's running containers as ended. So
 * one at a time has the store, and a process that stays holds its lock.
 */
static int take_store(char **argv, struct error *error)
{
    AUTO_CLOSE int turn = open(CONTAINERS_RUN "/store.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (turn < 0 || flock(turn, LOCK_EX) < 0)
        return fail_errno(error, "can't lock " CONTAINERS_RUN "/store.lock");
    if (is_store_ours())
        return 0;

    AUTO_CLOSE int lock = lock_store(error);
    if (lock < 0)
        return lock;

    mkfifo(STARTS_FIFO, 0600);
    AUTO_CLOSE int starts = open(STARTS_FIFO, O_RDWR | O_CLOEXEC);
    const int forked = starts < 0 ? -1 : fork_background("agentsh-health", argv, (int[]){lock, starts}, 2);
    if (forked < 0)
        return fail_errno(error, "can't start the process that runs health checks");
    if (forked == 0)
        health_serve(starts);
    return 0;
}

int engine_prepare(char **argv, struct error *error)
{
    if (access(SANDBOX_IDS, F_OK) < 0)
        return fail(
            error, EPERM,
            "this account has no ids for containers; on the host, run agentctl add NAME --use containers");
    set_environment();
    return is_store_ours() ? 0 : take_store(argv, error);
}
