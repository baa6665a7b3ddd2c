#include "agentctl/common/keeper_client.h"

#include "agentctl/common/volume_figures.h"
#include "lib/audit/reading/draft_choice.h"
#include "lib/base/cleanup.h"
#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/base/message.h"
#include "lib/base/protocol.h"
#include "lib/volume/image.h"
#include "lib/volume/keeper_status.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#define STOP_TIMEOUT_MS 120000 /* locking a volume first writes out all that is pending */
#define STATUS_TIMEOUT_MS 10000
#define RETRY_US 10000

/* Returns 1 once the keeper has hung up, or 0 if none was listening, or it was at rest. */
static int ask_to_stop(const char *account, int64_t deadline, struct error *error)
{
    const struct sockaddr_un address = keeper_address(account);

    AUTO_CLOSE int keeper = message_connect(&address);
    if (keeper == -ENOENT || keeper == -ECONNREFUSED)
        return 0;

    bool was_at_rest = false;
    int r = keeper < 0 ? keeper : message_send(keeper, &(struct message){.type = MESSAGE_STOP});
    while (r >= 0) {
        char reason[sizeof(error->text)] = "";
        struct message answer = {.body = reason, .size = sizeof(reason) - 1};
        r = message_receive(keeper, &answer, deadline);
        message_close_fds(&answer);
        if (r >= 0 && answer.type == MESSAGE_REFUSED)
            return fail(error, EPERM, "can't stop %s's sessions: %s", account, reason);
        if (r >= 0 && answer.type == MESSAGE_DONE)
            was_at_rest = true;
    }
    /* The keeper answers by exiting. */
    if (r != -ECONNRESET && r != -EPIPE)
        return fail_with(error, r, "can't stop %s's sessions", account);
    return !was_at_rest;
}

static bool keeper_listens(const char *account)
{
    const struct sockaddr_un address = keeper_address(account);
    AUTO_CLOSE int keeper = message_connect(&address);
    return keeper >= 0;
}

static bool keeper_has_volume(const char *account)
{
    AUTO_JSON json_t *status = NULL;
    struct error ignored;
    return sessions_status(account, &status, &ignored) == 0 && member_value(status, "volume");
}

/*
 * Waits until the flock on `path` has been let go. A new login can take it between two of our tries, which
 * proves as much: `taken_anew` tells.
 */
static int await_release(const char *account, const char *path, bool (*taken_anew)(const char *account),
                         int64_t deadline, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT ? 0 : fail_errno(error, "%s", path);

    while (flock(fd, LOCK_SH | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK)
            return fail_errno(error, "can't lock %s", path);
        if (taken_anew(account))
            return 0;
        if (now_ms() >= deadline)
            return fail(error, EBUSY,
                        "%s is still in use, so %s's volume may be unlocked; end whatever on the host has "
                        "the volume or a file in it open, and try again",
                        path, account);
        image_sweep(account);
        usleep(RETRY_US);
    }
    return 0;
}

int sessions_stop(const char *account, struct error *error)
{
    AUTO_FREE char *keeper_lock = text_format(RUN_DIR "/%s.lock", account);
    const int64_t deadline = now_ms() + STOP_TIMEOUT_MS;

    const int stopped = ask_to_stop(account, deadline, error);
    if (stopped < 0)
        return stopped;

    /* A keeper that is leaving by itself stops listening first, and closes its volumes after. */
    int r = await_release(account, keeper_lock, keeper_listens, deadline, error);
    if (r < 0)
        return r;

    /* The volume outlasts a keeper that was killed, or grew tired of waiting. See scratch/image.h. */
    r = await_release(account, image_path(account).text, keeper_has_volume, deadline, error);
    return r < 0 ? r : stopped;
}

/* Returns 1 with the answer, or 0 if no keeper is running. */
static int ask(const char *account, const struct message *request, struct message *answer,
               struct error *error)
{
    const struct sockaddr_un address = keeper_address(account);

    AUTO_CLOSE int keeper = message_connect(&address);
    int r = keeper < 0 ? keeper : message_send(keeper, request);
    if (r >= 0)
        r = message_receive(keeper, answer, now_ms() + STATUS_TIMEOUT_MS);
    /* There is none, or it is at rest, or was just leaving. */
    if (r == -ENOENT || r == -ECONNREFUSED || r == -ECONNRESET || r == -EPIPE)
        return 0;
    return r < 0 ? fail_with(error, r, "no answer from %s's keeper", account) : 1;
}

int sessions_reload(const char *account, struct message *plans, struct error *error)
{
    char reason[sizeof(error->text)] = "";

    *plans = (struct message){.body = reason, .size = sizeof(reason) - 1};
    const int r = ask(account, &(struct message){MESSAGE_RELOAD}, plans, error);
    plans->body = NULL;
    if (r > 0 && (plans->type != MESSAGE_RELOAD || !plans->fd_count))
        return fail(error, EPERM,
                    "%s's running sessions keep their rules, until agentctl reload works or agentctl stop "
                    "ends them: %s",
                    account, reason);
    return r;
}

int sessions_introduce(const char *account, uint32_t approver, struct error *error)
{
    char reason[sizeof(error->text)] = "";
    CLEANUP(message_close_fds) struct message answer = {.body = reason, .size = sizeof(reason) - 1};

    const int r =
        ask(account, &(struct message){MESSAGE_APPROVER, &approver, sizeof(approver)}, &answer, error);
    if (r > 0 && answer.type != MESSAGE_DONE)
        return fail(error, EPERM, "can't reach %s's running sessions: %s", account, reason);
    return r;
}

static void add_session(json_t *sessions, const struct session_status *session)
{
    json_t *entry = json_push(sessions, json_object());

    json_put_text(entry, "session", session->id);
    json_put_text(entry, "service", session->request.service);
    json_put_text(entry, "user", session->request.remote_user);
    json_put_text(entry, "remote_host", session->request.remote_host);
    json_put_number(entry, "pid", session->pid);
    if (session->request.draft.name[0])
        json_put_text(entry, "draft", session->request.draft.name);
    json_put_number(entry, "seconds", session->seconds);
    if (session->knows_policy)
        json_put_flag(entry, "outdated", session->is_outdated);
}

/* NULL if the lists are cut short. */
static json_t *describe_status(const struct keeper_status *status, int lists)
{
    AUTO_JSON json_t *keeper = must(json_object());

    json_put_number(keeper, "keeper_pid", status->keeper_pid);
    json_put(keeper, "memory_bytes", json_unsigned(status->memory_bytes));
    json_put(keeper, "processes", json_unsigned(status->processes));
    json_put_flag(keeper, "lingering", status->is_lingering);
    if (status->has_volume) {
        json_t *volume = json_put(keeper, "volume", json_object());
        json_put_text(volume, "backend", status->backend == BACKEND_FUSE ? "fuse" : "dm-crypt");
        if (status->has_usage)
            usage_put(volume, &status->usage);
    }

    json_t *sessions = json_put(keeper, "sessions", json_array());
    for (uint32_t i = 0; i < status->session_count; i++) {
        struct session_status session;
        if (read(lists, &session, sizeof(session)) != sizeof(session))
            return NULL;
        add_session(sessions, &session);
    }

    json_t *inits = json_put(keeper, "init_pids", json_array());
    for (uint32_t i = 0; i < status->init_count; i++) {
        pid_t init = 0;
        if (read(lists, &init, sizeof(init)) != sizeof(init))
            return NULL;
        json_push(inits, json_integer(init));
    }
    return TAKE_POINTER(keeper);
}

int sessions_status(const char *account, json_t **out, struct error *error)
{
    union {
        struct keeper_status status;
        char reason[sizeof(error->text)];
    } body = {.reason = ""};
    CLEANUP(message_close_fds) struct message answer = {.body = &body, .size = sizeof(body) - 1};

    *out = NULL;
    const int r = ask(account, &(struct message){MESSAGE_STATUS}, &answer, error);
    if (r <= 0)
        return r;
    if (answer.type == MESSAGE_REFUSED)
        return fail(error, EPROTONOSUPPORT, "%s's keeper gives no status: %s", account, body.reason);

    if (answer.type == MESSAGE_STATUS && answer.size == sizeof(body.status) && answer.fd_count == 2)
        *out = describe_status(&body.status, answer.fds[0]);
    return *out ? 0 : fail(error, EPROTO, "%s's keeper can't list its sessions", account);
}

void sessions_add_accounts(struct strings *names)
{
    CLEANUP(globfree) glob_t sockets = {0};

    if (glob(RUN_DIR "/*.sock", 0, NULL, &sockets) != 0)
        return;
    FOR_EACH_IN (path, sockets.gl_pathv, sockets.gl_pathc) {
        char *name = basename(*path);
        name[strlen(name) - strlen(".sock")] = '\0';
        if (!strings_contain(names, name) && keeper_listens(name))
            strings_add(names, name);
    }
}

void sessions_keep_draft(json_t *sessions, const char *draft)
{
    for (size_t i = item_count(sessions); i-- > 0;)
        if (!draft_is_picked(member_text(json_array_get(sessions, i), "draft"), draft))
            json_array_remove(sessions, i);
}
