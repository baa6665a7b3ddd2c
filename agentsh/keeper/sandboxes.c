/* The account's sandboxes: one a login, or with `linger` one for all. */
#include "base/deadline.h"
#include "keeper/keeper.h"
#include "planner/stamp.h"

#include <signal.h>
#include <sys/pidfd.h>

#define BUILD_MS 15000

void sandbox_end(struct sandbox *sandbox, const char *reason)
{
    struct session *session;

    if (keeper.shared == sandbox)
        keeper.shared = NULL;
    if (keeper.spare == sandbox)
        keeper.spare = NULL;
    if (sandbox->ending)
        return;
    sandbox->ending = true;
    event_drop(&sandbox->linger);

    /* The kernel ends every process of a PID namespace with its init. */
    pidfd_send_signal(sandbox->init.pidfd, SIGKILL, NULL, 0);
    close_fd(&sandbox->init.channel);
    close_fd(&sandbox->root);
    proxy_free(TAKE_POINTER(sandbox->proxy));
    while (!LIST_EMPTY(&sandbox->remnants))
        session_free(LIST_FIRST(&sandbox->remnants));
    LIST_FOREACH (session, &keeper.sessions, link)
        if (session->sandbox == sandbox)
            session_end(session, reason);
}

void sandbox_end_and_wait(struct sandbox *sandbox, const char *reason)
{
    sandbox_end(sandbox, reason);
    wait_readable(sandbox->init.pidfd, now_ms() + BUILD_MS);
}

/* A login program holds the mounts even after init has gone. */
static void free_if_unused(struct sandbox *sandbox)
{
    if (sandbox->init.pid || sandbox->logins)
        return;
    LIST_REMOVE(sandbox, link);
    close_fd(&sandbox->init.pidfd);
    layout_free(&sandbox->layout);
    volume_release(sandbox->volume);
    setup_release(sandbox->setup);
    free(sandbox->host_stamp);
    free(sandbox);
}

void sandbox_on_child_exit(pid_t pid)
{
    struct sandbox *sandbox;
    LIST_FOREACH (sandbox, &keeper.sandboxes, link)
        if (sandbox->init.pid == pid) {
            sandbox->init.pid = 0;
            sandbox_end(sandbox, "init died");
            free_if_unused(sandbox);
            return;
        }
}

static int start(bool spare, struct sandbox **out, struct error *error)
{
    struct sandbox *sandbox = must(malloc(sizeof(*sandbox)));
    struct setup *setup = keeper.setup;

    *sandbox = (struct sandbox){.setup = setup, .init = {0, -1, -1}, .root = -1};
    setup->references++;
    int r = volume_acquire(setup, &sandbox->volume, error);
    LIST_INSERT_HEAD(&keeper.sandboxes, sandbox, link);
    if (r == 0) {
        layout_plan(&setup->plan, &setup->account, sandbox->volume ? sandbox->volume->ready.device : NULL,
                    &sandbox->layout);
        sandbox->host_stamp = spare ? host_stamp(&sandbox->layout) : NULL;
        r = init_start(&setup->plan, &setup->account, &sandbox->layout, &sandbox->init, error);
    }
    if (r < 0)
        free_if_unused(sandbox);
    else
        *out = sandbox;
    return r;
}

static int await_init(struct sandbox *sandbox, struct error *error)
{
    char reason[sizeof(error->text) + 1] = "";
    CLEANUP(message_close_fds) struct message report = {.body = reason, .size = sizeof(reason) - 1};

    const int r = message_receive(sandbox->init.channel, &report, now_ms() + BUILD_MS);
    if (r < 0)
        return fail_with(error, r, "no answer from the sandbox's init");
    if (report.type != MESSAGE_SANDBOX_READY || !report.fd_count)
        return fail(error, EIO, "%s", reason);
    sandbox->root = take_fd(&report.fds[SANDBOX_ROOT]);
    sandbox->proxy = proxy_new(sandbox, &report);
    return 0;
}

static bool is_locked(const struct sandbox *sandbox)
{
    return plan_needs_volume(&sandbox->setup->plan) && !sandbox->volume;
}

/* No login joins a sandbox of an older policy. Those in it stay until they log out. */
static void retire_outdated(void)
{
    struct sandbox *shared = keeper.shared;
    if (!shared || (shared->setup == keeper.setup && wait_readable(shared->init.pidfd, 0) < 0 &&
                    (!shared->volume || volume_is_sound(shared->volume))))
        return;
    keeper.shared = NULL;
    if (!shared->logins)
        sandbox_end(shared, "policy changed");
}

void sandbox_build_spare(void)
{
    const struct plan *plan = &keeper.setup->plan;
    struct error ignored; /* the next login will meet the same fault, and report it */

    /* A spare never opens a volume: that could take long, and would keep a key that nobody asked for. */
    if (keeper.spare || keeper.stopping || plan->session.linger || plan->scratch.type == SCRATCH_EPHEMERAL ||
        (plan->scratch.type == SCRATCH_LUKS && !keeper.volume))
        return;
    start(true, &keeper.spare, &ignored);
}

/* A spare has never been entered. It serves only if building one now would give the same. */
static struct sandbox *take_spare(void)
{
    struct sandbox *spare = TAKE_POINTER(keeper.spare);
    struct error ignored;
    if (!spare)
        return NULL;

    AUTO_FREE char *stamp = host_stamp(&spare->layout);
    if (spare->setup == keeper.setup && equal(stamp, spare->host_stamp) && await_init(spare, &ignored) == 0 &&
        wait_readable(spare->init.pidfd, 0) < 0 && (!spare->volume || volume_is_sound(spare->volume)))
        return spare;
    sandbox_end(spare, "outdated");
    return NULL;
}

int sandbox_acquire(struct sandbox **out, struct error *error)
{
    retire_outdated();

    struct sandbox *sandbox = keeper.shared;
    if (sandbox) {
        event_drop(&sandbox->linger);
    } else if (!(sandbox = take_spare())) {
        int r = start(false, &sandbox, error);
        if (r < 0)
            return r;
        if ((r = await_init(sandbox, error)) < 0) {
            sandbox_end(sandbox, "failed");
            return r;
        }
        if (sandbox->setup->plan.session.linger && !is_locked(sandbox))
            keeper.shared = sandbox;
    }
    sandbox->logins++;
    *out = sandbox;
    return 0;
}

static void on_linger_over(int fd, short what, void *data)
{
    (void)fd, (void)what;
    sandbox_end(data, "linger over");
    keeper_review();
}

void sandbox_release(struct sandbox *sandbox)
{
    if (--sandbox->logins)
        return;
    if (sandbox == keeper.shared) {
        sandbox->linger = timer_new(on_linger_over, sandbox);
        timer_set(sandbox->linger, sandbox->setup->plan.session.linger * 1000);
        return;
    }
    sandbox_end(sandbox, "logout");
    free_if_unused(sandbox);
}
