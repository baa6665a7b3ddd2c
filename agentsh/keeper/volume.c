/*
 * The keeper holds an open volume by one fd. The `volume` program does the opening, and alone sees the key.
 */
#include "base/deadline.h"
#include "base/process.h"
#include "keeper/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>

#define OPEN_MS 25000
#define CLOSE_MS 20000
#define WRONG_KEY_PAUSE_S 2

static void audit_volume(const char *event, const struct volume *volume)
{
    json_object *record = audit_record(event, NULL);
    json_put_text(record, "type", volume->ephemeral ? "ephemeral" : "luks");
    json_put_text(record, "backend", volume->ready.backend == BACKEND_FUSE ? "fuse" : "dm-crypt");
    audit_write(record, BUDGET_NONE);
}

static void resume_server(const struct volume *volume)
{
    if (volume && volume->server)
        pidfd_send_signal(event_get_fd(volume->server), SIGCONT, NULL, 0);
}

void volume_resume_servers(void)
{
    const struct sandbox *sandbox;
    resume_server(keeper.volume);
    LIST_FOREACH (sandbox, &keeper.sandboxes, link)
        if (sandbox->volume != keeper.volume)
            resume_server(sandbox->volume);
}

void volume_release(struct volume *volume)
{
    if (!volume || --volume->references)
        return;
    resume_server(volume);
    close_fd(&volume->mount);
    /* The server leaves, with the key, once the kernel has let go of the last mount. */
    if (volume->server)
        wait_readable(event_get_fd(volume->server), now_ms() + CLOSE_MS);
    event_drop(&volume->server);
    audit_volume("lock", volume);
    free(volume);
}

bool volume_is_sound(const struct volume *volume)
{
    return volume->ready.backend != BACKEND_FUSE ||
           (volume->server && wait_readable(event_get_fd(volume->server), 0) < 0);
}

void volume_forget(void)
{
    volume_release(TAKE_POINTER(keeper.volume));
}

/* Its mounts can only give errors now. Once they are gone, the next login opens the volume afresh. */
static void abandon(struct volume *volume)
{
    struct sandbox *sandbox;

    event_drop(&volume->server);
    LIST_FOREACH (sandbox, &keeper.sandboxes, link)
        if (sandbox->volume == volume)
            sandbox_end(sandbox, "the volume's server died");
    if (keeper.volume == volume)
        volume_forget();
}

static void on_server_exit(int fd, short what, void *data)
{
    (void)fd, (void)what;
    abandon(data);
    keeper_review();
}

static int open_volume(const struct setup *setup, int key, struct volume **out, struct error *error)
{
    struct volume_spec spec =
        plan_volume_spec(&setup->plan, keeper.name, setup->account.uid, setup->account.gid);
    union {
        struct volume_ready ready;
        char reason[sizeof(error->text) + 1];
    } body = {.reason = ""};
    CLEANUP(message_close_fds) struct message answer = {.body = &body, .size = sizeof(body) - 1};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return fail_errno(error, "socketpair");
    AUTO_CLOSE int channel = pair[0];
    const pid_t pid = spawn((const char *[]){VOLUME_PROGRAM, NULL}, (int[]){key, -1, -1, pair[1]}, 4, error);
    close(pair[1]);
    if (pid < 0)
        return pid;

    int r = message_send(channel, &(struct message){MESSAGE_VOLUME_OPEN, &spec, sizeof(spec)});
    if (r == 0)
        r = message_receive(channel, &answer, now_ms() + OPEN_MS);
    if (r < 0) {
        /* Stuck, it would hold the image's lock. It is our unreaped child, so its number is still its own. */
        kill_descendants(pid);
        kill(pid, SIGKILL);
        return fail_with(error, r, "no answer from " VOLUME_PROGRAM);
    }
    if (answer.type != MESSAGE_VOLUME_READY || !answer.fd_count)
        return fail(error, EIO, "%s", body.reason);

    struct volume *volume = must(malloc(sizeof(*volume)));
    *volume = (struct volume){1, take_fd(&answer.fds[0]), NULL, body.ready, spec.type == SCRATCH_EPHEMERAL};
    if (answer.fd_count > 1)
        volume->server = watch_fd(take_fd(&answer.fds[1]), on_server_exit, volume);
    audit_volume("unlock", volume);
    *out = volume;
    return 0;
}

int volume_acquire(const struct setup *setup, struct volume **out, struct error *error)
{
    const struct plan *plan = &setup->plan;
    if (plan->scratch.type == SCRATCH_EPHEMERAL)
        return open_volume(setup, -1, out, error);
    if (plan->scratch.type != SCRATCH_LUKS)
        return 0;

    if (keeper.volume && !volume_is_sound(keeper.volume))
        abandon(keeper.volume);
    const int r =
        keeper.volume || plan->scratch.key == KEY_CLIENT ? 0 : open_volume(setup, -1, &keeper.volume, error);
    if (keeper.volume)
        keeper.volume->references++;
    *out = keeper.volume;
    return r;
}

int volume_unlock(const struct setup *setup, int key, struct error *error)
{
    /* In a file, since a keeper doesn't outlive a failed attempt. */
    AUTO_FREE char *stamp = text_format(RUN_DIR "/%s.wrong-key", keeper.name);
    struct stat status;

    if (setup->plan.scratch.type != SCRATCH_LUKS || setup->plan.scratch.key != KEY_CLIENT)
        return fail(error, EINVAL, "this account's key isn't held by the client");
    if (keeper.volume)
        return 0;
    if (stat(stamp, &status) == 0 && labs(time(NULL) - status.st_mtime) <= WRONG_KEY_PAUSE_S)
        return fail(error, EAGAIN, "too soon after a wrong key; wait %d seconds", WRONG_KEY_PAUSE_S + 1);

    /* Written first, so that no attempt goes uncounted. */
    AUTO_CLOSE int attempt = open(stamp, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (attempt < 0)
        return fail_errno(error, "%s", stamp);
    const int r = open_volume(setup, key, &keeper.volume, error);
    if (r == 0)
        unlink(stamp);
    else
        futimens(attempt, NULL);
    return r;
}
