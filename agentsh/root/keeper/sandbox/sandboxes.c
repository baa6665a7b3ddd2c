#include "root/keeper/sandbox/sandboxes.h"

#include "lib/base/peek.h"
#include "root/keeper/core/cgroup.h"
#include "root/keeper/core/logging.h"
#include "root/keeper/sandbox/program_feed.h"

#define BUILD_MS 30000 /* longer than any login waits for it */
#define ABANDON_MS 5000

struct sandboxes sandboxes;
static bool spare_is_due;

static void on_linger_over(int fd, short what, void *sandbox)
{
    (void)fd, (void)what;
    sandbox_end(sandbox, "linger over");
}

/* The only place where a sandbox's state changes. `reason` counts if that ends it. */
static void change(struct sandbox *sandbox, enum sandbox_event event, const char *reason)
{
    const enum sandbox_state before = sandbox->state;
    sandbox->state = sandbox_next(before, event);
    if (sandbox->state == before)
        return;

    AUTO_FREE char *which = text_format("%u", sandbox->number);
    log_change("sandbox", which, sandbox_state_name(before), sandbox_state_name(sandbox->state));
    review_soon();
    event_drop(&sandbox->linger);
    if (sandbox->state == SANDBOX_LINGERING) {
        sandbox->linger = timer_new(on_linger_over, sandbox);
        timer_set(sandbox->linger, sandbox->plan->sealed->linger * 1000);
    }
    if (!sandbox_is_over(sandbox) || before == SANDBOX_ENDING)
        return;

    /* The kernel ends every process of a PID namespace with its init. Any of them may be stuck. */
    helper_kill(sandbox->init);
    if (sandbox->init)
        helper_set_patience(sandbox->init, ABANDON_MS);
    sandbox->end_reason = reason;
    event_drop(&sandbox->time_limit);
    close_fd(&sandbox->root);
    close_fd(&sandbox->ruleset);
    gateway_free(TAKE_POINTER(sandbox->gateway));
}

void sandbox_end(struct sandbox *sandbox, const char *reason)
{
    change(sandbox, ON_ENDED, reason);
}

static unsigned state_of(const void *sandbox)
{
    return ((const struct sandbox *)sandbox)->state;
}

static void on_init_message(void *owner, struct message *message)
{
    struct sandbox *sandbox = owner;

    if (message->type == MESSAGE_RULESET) {
        if (sandbox->ruleset < 0)
            sandbox->ruleset = take_fd(&message->fds[0]);
        return;
    }

    sandbox->root = take_fd(&message->fds[0]);
    gateway_listen(sandbox->gateway, message->fds + 1, message->fd_count - 1);
    sandbox->has_only_proxy = message->size > 0;
    if (sandbox->has_only_proxy)
        log_note(LOG_WARNING, BUDGET_NONE, "%s reaches the network only through the proxy: %s", account_name,
                 (const char *)message->body);
    helper_set_patience(sandbox->init, 0);
    change(sandbox, ON_BUILT, NULL);
}

/* The first cause is the one to tell. */
static void note_failure(struct sandbox *sandbox, const struct error *why)
{
    if (!sandbox->failure)
        sandbox->failure = text_copy(why->text);
}

static void on_init_end(void *owner, int result, const struct error *why)
{
    struct sandbox *sandbox = owner;

    if (sandbox->state == SANDBOX_BUILDING || result == -ETIMEDOUT)
        plans_doubt();
    note_failure(sandbox, why);
    change(sandbox, ON_INIT_GONE, "init died");
}

/* With key = client, only the client can open it. */
static struct volume *volume_for(const struct sealed_plan *plan)
{
    struct volume *lasting = plan->volume.type == SCRATCH_LUKS ? volume_lasting() : NULL;

    if (lasting && (plan->volume.key != KEY_CLIENT || lasting->state == VOLUME_OPEN))
        return volume_use(lasting);
    if (plan->volume.type == SCRATCH_EPHEMERAL || volume_has_host_key(&plan->volume))
        return volume_open_for(&plan->volume, -1);
    return NULL;
}

static bool is_locked(const struct sandbox *sandbox)
{
    return plan_has_volume(sandbox->plan->sealed) && !sandbox->volume;
}

static struct sandbox *build(struct kept_plan *plan, const struct draft_place *place)
{
    static unsigned last_number;
    struct sandbox *sandbox = must(malloc(sizeof(*sandbox)));
    struct error error;

    *sandbox = (struct sandbox){.number = ++last_number,
                                .plan = plan_keep(plan),
                                .place = *place,
                                .volume = volume_for(plan->sealed),
                                .root = -1,
                                .ruleset = -1,
                                .recorded = -1};
    sandbox->awaits_volume = sandbox->volume != NULL;
    sandbox->gateway = gateway_new(plan, place);
    gateway_apply(sandbox->gateway, plans_latest()); /* its login may have waited through a reload */
    LIST_INSERT_HEAD(&sandboxes, sandbox, link);

    const struct job job = {
        .program = PROGRAM_INIT,
        .arguments = (const char *[]){account_name, is_locked(sandbox) ? "locked" : "open", place->owner,
                                      place->draft, cgroup_directory(CONTROL_MEMORY),
                                      cgroup_directory(CONTROL_PIDS), cgroup_directory(CONTROL_CPU), NULL},
        .fds = &plan->fd,
        .fd_count = 1,
        .patience_ms = BUILD_MS,
        .owner = sandbox,
        .state_of = state_of,
        .on_message = on_init_message,
        .on_end = on_init_end};
    const int r = helper_start(&job, &sandbox->init, &error);
    if (r < 0)
        on_init_end(sandbox, r, &error);
    review_soon();
    return sandbox;
}

static bool is_unentered(const struct sandbox *sandbox)
{
    return sandbox->state == SANDBOX_BUILDING || sandbox->state == SANDBOX_FRESH;
}

static bool is_spare(const struct sandbox *sandbox)
{
    return is_unentered(sandbox) && !sandbox->logins;
}

static bool is_drafts(const struct sandbox *sandbox)
{
    return sandbox->place.draft[0];
}

static bool is_shareable(const struct sandbox *sandbox)
{
    return (sandbox->plan->sealed->linger || is_drafts(sandbox)) && !is_locked(sandbox) &&
           !sandbox_is_over(sandbox) && sandbox->state != SANDBOX_OCCUPIED;
}

/* A spare serves only if building one now would give the same. What lingers outlasts the host's small
 * changes. */
static bool would_serve(const struct sandbox *sandbox, const struct kept_plan *plan)
{
    const bool fits =
        is_spare(sandbox) ? sandbox->plan == plan : is_shareable(sandbox) && sandbox_agrees(sandbox, plan);

    return fits && !helper_has_exited(sandbox->init) &&
           (!sandbox->volume || volume_is_sound(sandbox->volume));
}

void sandboxes_retire_others(const struct kept_plan *plan)
{
    struct sandbox *sandbox;
    LIST_FOREACH (sandbox, &sandboxes, link)
        if ((is_spare(sandbox) || !is_unentered(sandbox)) && !would_serve(sandbox, plan))
            change(sandbox, ON_OUTDATED, "policy changed");
}

struct sandbox *sandbox_claim(struct kept_plan *plan, const struct draft_place *place)
{
    struct sandbox *sandbox;

    LIST_FOREACH (sandbox, &sandboxes, link)
        if (sandbox_is_at(sandbox, place) && would_serve(sandbox, plan))
            break;
    if (!sandbox)
        sandbox = build(plan, place);
    sandbox->logins++;
    if (sandbox->state == SANDBOX_LINGERING)
        change(sandbox, ON_JOINED, NULL);
    return sandbox;
}

int sandbox_check_alive(const struct sandbox *sandbox, struct error *error)
{
    if (!sandbox_is_over(sandbox))
        return 0;
    return fail(error, EIO, "%s",
                sandbox->failure ? sandbox->failure : "the sandbox has just ended; try again");
}

int sandbox_enter(struct sandbox *sandbox, int *ruleset, struct error *error)
{
    const bool needs_ruleset = sandbox->plan->sealed->landlock.filesystem;

    const int r = sandbox_check_alive(sandbox, error);
    if (r < 0)
        return r;
    if (sandbox->awaits_volume)
        return fail(error, -WAITING, "the volume to open");
    if (sandbox->state == SANDBOX_BUILDING || (needs_ruleset && sandbox->ruleset < 0))
        return helper_waits_for(sandbox->init, "the sandbox's init", error);

    *ruleset = take_fd(&sandbox->ruleset);
    change(sandbox, is_shareable(sandbox) ? ON_JOINED : ON_ENTERED, NULL);
    if (needs_ruleset && is_shareable(sandbox))
        helper_send(sandbox->init, &(struct message){MESSAGE_RULESET});
    return 0;
}

/* A draft counts as running while it has a sandbox, so that lingers only for the sake of a process. */
static bool has_reason_to_linger(const struct sandbox *sandbox)
{
    CLEANUP(bytes_free) struct bytes orphans = {0};

    if (!is_drafts(sandbox))
        return true;
    return sandbox->plan->sealed->linger && sandbox->init &&
           peek_children(helper_pid(sandbox->init), &orphans) == 0 && orphans.size;
}

void sandbox_release(struct sandbox **pointer)
{
    struct sandbox *sandbox = TAKE_POINTER(*pointer);

    if (sandbox && !--sandbox->logins)
        change(sandbox, has_reason_to_linger(sandbox) ? ON_EMPTIED : ON_ENDED, "logout");
    review_soon();
}

bool sandbox_outlasts_login(const struct sandbox *sandbox)
{
    return sandbox->plan->sealed->linger || sandbox->logins > 1;
}

struct sandbox *sandbox_shared(void)
{
    struct sandbox *sandbox, *found = NULL;

    LIST_FOREACH (sandbox, &sandboxes, link) {
        if (sandbox->state == SANDBOX_LINGERING)
            return sandbox;
        if (sandbox->state == SANDBOX_SHARED && sandbox->plan->sealed->linger)
            found = sandbox;
    }
    return found;
}

bool sandboxes_are_draining(void)
{
    const struct sandbox *sandbox;
    LIST_FOREACH (sandbox, &sandboxes, link)
        if (sandbox->state == SANDBOX_ENDING && sandbox->plan->sealed->linger)
            return true;
    return false;
}

static void build_spare(void)
{
    struct kept_plan *plan = plans_latest();
    const struct volume *lasting = volume_lasting();
    const struct sandbox *sandbox;

    LIST_FOREACH (sandbox, &sandboxes, link)
        if (is_spare(sandbox))
            return;
    /* A spare never opens a volume: that could take long, and would keep a key that nobody asked for. */
    if (!plans_are_sound() || plan->sealed->linger || plan->sealed->volume.type == SCRATCH_EPHEMERAL ||
        (plan->sealed->volume.type == SCRATCH_LUKS && (!lasting || lasting->state != VOLUME_OPEN)))
        return;
    build(plan, &(struct draft_place){0});
}

static void on_spare_due(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    spare_is_due = true;
    review_soon();
}

void spare_plan(uint64_t milliseconds)
{
    static struct event *timer;
    if (!timer)
        timer = timer_new(on_spare_due, NULL);
    timer_set(timer, milliseconds);
}

static void follow_volume(struct sandbox *sandbox)
{
    struct volume *volume = sandbox->volume;
    const struct message workspace = {MESSAGE_WORKSPACE, volume->facts.ready.device,
                                      sizeof(volume->facts.ready.device)};

    if (volume->state == VOLUME_BROKEN) {
        note_failure(sandbox, &volume->failure);
        sandbox_end(sandbox, "the volume's server died");
    } else if (volume->state == VOLUME_OPEN && sandbox->awaits_volume) {
        sandbox->awaits_volume = false;
        if (helper_send(sandbox->init, &workspace) < 0)
            helper_kill(sandbox->init);
    }
}

void sandboxes_review(bool wants_spare)
{
    if (wants_spare && spare_is_due)
        build_spare();
    spare_is_due = false;

    LIST_FOREACH_SAFELY (sandbox, &sandboxes) {
        if (sandbox->volume)
            follow_volume(sandbox);
        if (!wants_spare && is_spare(sandbox))
            sandbox_end(sandbox, "unused");
        if (sandbox->state == SANDBOX_LINGERING && !has_reason_to_linger(sandbox))
            sandbox_end(sandbox, "unused");
        /* A login program holds the mounts even after init has gone. */
        if (sandbox->state != SANDBOX_GONE || sandbox->logins)
            continue;
        LIST_REMOVE(sandbox, link);
        program_feed_remove_sandbox(&sandbox->recorded);
        volume_leave(&sandbox->volume);
        plan_drop(&sandbox->plan);
        free(sandbox->failure);
        free(sandbox);
    }
}
