#include "root/keeper/volume/volumes.h"

#include "lib/base/deadline.h"
#include "lib/base/resolve.h"
#include "lib/volume/places.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/core/plans.h"

#include <signal.h>
#include <sys/pidfd.h>

#define OPEN_MS 25000

static LIST_HEAD(, volume) volumes;
static struct volume *unasked; /* its opener has started, and waits to hear what to open */

static void log_volume(enum audit_event event, const struct volume *volume)
{
    struct log_entry entry = log_record(event, BUDGET_NONE, NULL);

    entry.volume.is_ephemeral = volume->ephemeral;
    entry.volume.backend = volume->facts.ready.backend;
    log_send(&entry, NULL);
}

static void resume_server(const struct volume *volume)
{
    if (volume->server)
        pidfd_send_signal(event_get_fd(volume->server), SIGCONT, NULL, 0);
}

/* The only place where a volume's state changes. */
static void change(struct volume *volume, enum volume_event event)
{
    const enum volume_state before = volume->state;
    volume->state = volume_next(before, event);
    if (volume->state == before)
        return;

    AUTO_FREE char *which = text_format("%u", volume->number);
    log_change("volume", which, volume_state_name(before), volume_state_name(volume->state));
    review_soon();
    if (volume->state == VOLUME_OPEN) {
        volume->was_opened = true;
        upkeep_begin(volume);
        log_volume(EVENT_UNLOCK, volume);
    } else if (volume->state == VOLUME_CLOSING) {
        /* The last close writes everything back. The server then leaves, with the key. */
        resume_server(volume);
        upkeep_end(volume);
        helper_close(&volume->mount, (struct job){0}, &volume->closer);
    } else if (volume->state == VOLUME_CLOSED && volume->was_opened) {
        log_volume(EVENT_LOCK, volume);
    }
}

static void break_volume(struct volume *volume, const char *why)
{
    if (volume->state != VOLUME_BROKEN)
        error_set(&volume->failure, 0, "%s", why);
    change(volume, ON_BROKEN);
}

/* Its mounts can only give errors now. The next login opens the volume afresh. */
static void on_server_exit(int fd, short what, void *data)
{
    struct volume *volume = data;
    (void)fd, (void)what;

    event_drop(&volume->server);
    break_volume(volume, "the volume's server died");
    review_soon();
}

static void on_opened(void *owner, struct message *answer)
{
    struct volume *volume = owner;
    volume->facts = *(const struct volume_facts *)answer->body;
    volume->mount = take_fd(&answer->fds[0]);
    if (answer->fd_count > 1)
        volume->server = watch_fd(take_fd(&answer->fds[1]), on_server_exit, volume);
    change(volume, ON_OPENED);
}

/* The opener may stay on, with a long check of the filesystem. */
static void on_refusal(void *owner, const char *text)
{
    struct volume *volume = owner;
    helper_set_patience(volume->opener, 0);
    break_volume(volume, text);
}

static void on_opener_end(void *owner, int result, const struct error *why)
{
    struct volume *volume = owner;
    (void)result;
    if (volume->state == VOLUME_OPENING)
        break_volume(volume, why->text);
}

static unsigned state_of(const void *volume)
{
    return ((const struct volume *)volume)->state;
}

static struct volume *start_opener(int key)
{
    static unsigned last_number;
    struct volume *volume = must(malloc(sizeof(*volume)));
    const struct job job = {.program = PROGRAM_VOLUME,
                            .arguments = (const char *[]){"open", NULL},
                            .input = &key,
                            .patience_ms = OPEN_MS,
                            .owner = volume,
                            .state_of = state_of,
                            .on_message = on_opened,
                            .on_refusal = on_refusal,
                            .on_end = on_opener_end};
    struct error error;

    *volume = (struct volume){.number = ++last_number, .users = 1, .mount = -1};
    LIST_INSERT_HEAD(&volumes, volume, link);
    if (helper_start(&job, &volume->opener, &error) < 0)
        break_volume(volume, error.text);
    return volume;
}

void volumes_anticipate(void)
{
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int image = open_in_root(root, image_path(account_name).text, O_PATH, RESOLVE_CACHED);

    if (image < 0)
        return;
    unasked = start_opener(-1);
    if (unasked->opener)
        helper_set_patience(unasked->opener, 0);
}

void volumes_drop_anticipated(void)
{
    if (!unasked)
        return;
    helper_kill(unasked->opener);
    break_volume(unasked, "no login needs it");
    volume_leave(&unasked);
}

struct volume *volume_open_for(const struct volume_spec *spec, int key)
{
    const bool was_anticipated = key < 0 && unasked && volume_is_sound(unasked);
    struct volume *volume = was_anticipated ? TAKE_POINTER(unasked) : start_opener(key);

    volume->ephemeral = spec->type == SCRATCH_EPHEMERAL;
    if (volume->opener)
        helper_set_patience(volume->opener, OPEN_MS);
    if (helper_send(volume->opener, &(struct message){MESSAGE_VOLUME_OPEN, (void *)spec, sizeof(*spec)}) < 0)
        helper_kill(volume->opener);
    return volume;
}

bool volume_is_sound(const struct volume *volume)
{
    return volume->state == VOLUME_OPENING ||
           (volume->state == VOLUME_OPEN &&
            (!volume->server || wait_readable(event_get_fd(volume->server), 0) < 0));
}

struct volume *volume_lasting(void)
{
    struct volume *volume;
    LIST_FOREACH (volume, &volumes, link)
        if (!volume->ephemeral && volume != unasked && volume_is_sound(volume))
            break;
    return volume;
}

struct volume *volume_use(struct volume *volume)
{
    volume->users++;
    return volume;
}

void volume_leave(struct volume **volume)
{
    if (*volume)
        TAKE_POINTER(*volume)->users--;
    review_soon();
}

void volumes_review(bool held, bool has_sessions)
{
    LIST_FOREACH_SAFELY (volume, &volumes) {
        const bool unwanted =
            !volume->users && (!held || volume->ephemeral || volume->state == VOLUME_BROKEN);
        if (!upkeep_review(volume, unwanted, has_sessions) && unwanted)
            change(volume, ON_UNWANTED);
        if (!volume->opener && !volume->closer && !volume->server && !volume->upkeep.helper)
            change(volume, ON_QUIET);
        if (volume->state == VOLUME_CLOSED) {
            LIST_REMOVE(volume, link);
            free(volume);
        }
    }
}

void volumes_interrupt(void)
{
    const struct volume *volume;
    LIST_FOREACH (volume, &volumes, link)
        if (volume->opener && !volume->was_opened)
            helper_set_patience(volume->opener, 1);
}

void volumes_resume_servers(void)
{
    const struct volume *volume;
    LIST_FOREACH (volume, &volumes, link)
        resume_server(volume);
}

bool volumes_are_closing_only(void)
{
    const struct volume *volume;
    LIST_FOREACH (volume, &volumes, link)
        if (volume->state != VOLUME_CLOSING || volume->opener)
            return false;
    return true;
}

bool volumes_are_gone(void)
{
    return LIST_EMPTY(&volumes);
}
