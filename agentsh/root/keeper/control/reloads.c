#include "root/keeper/control/reloads.h"

#include "lib/base/message.h"
#include "root/keeper/login/draft_runs.h"
#include "root/keeper/sandbox/sandboxes.h"

struct reload {
    LIST_ENTRY(reload) link;
    int socket;
    uint64_t ticket;
};

static LIST_HEAD(, reload) reloads;

/* The first fd is the new plan, which may be a sandbox's too. */
static void add_once(struct message *message, int fd)
{
    FOR_EACH_IN (known, message->fds + 1, message->fd_count - 1)
        if (*known == fd)
            return;
    if (message->fd_count < MESSAGE_FDS_MAX)
        message->fds[message->fd_count++] = fd;
}

static void apply(struct kept_plan *plan, int socket)
{
    struct message answer = {MESSAGE_RELOAD, .fds = {plan->fd}, 1};
    struct sandbox *sandbox;

    LIST_FOREACH (sandbox, &sandboxes, link) {
        gateway_apply(sandbox->gateway, plan);
        if (sandbox->logins || sandbox->state == SANDBOX_LINGERING)
            add_once(&answer, sandbox->plan->fd);
    }
    message_send(socket, &answer);
}

void reload_begin(int socket)
{
    struct reload *reload = must(malloc(sizeof(*reload)));
    *reload = (struct reload){.socket = socket};
    LIST_INSERT_HEAD(&reloads, reload, link);
    plans_doubt();
}

void reloads_review(void)
{
    LIST_FOREACH_SAFELY (reload, &reloads) {
        CLEANUP(plan_drop) struct kept_plan *plan = NULL;
        struct error error;

        int r = plans_get(&reload->ticket, &plan, &error);
        if (r == WAITING)
            continue;
        if (r >= 0)
            r = draft_runs_check_reload(plan, &error);
        if (r < 0)
            message_send_text(reload->socket, MESSAGE_REFUSED, error.text);
        else
            apply(plan, reload->socket);
        LIST_REMOVE(reload, link);
        close(reload->socket);
        free(reload);
    }
}
