#include "ctl/sessions.h"

#include "base/cleanup.h"
#include "base/deadline.h"
#include "base/files.h"
#include "base/message.h"
#include "base/protocol.h"

#include <glob.h>

#define STOP_TIMEOUT_MS 120000  /* locking a volume first writes out all that is pending */
#define STATUS_TIMEOUT_MS 30000 /* the keeper may be opening a volume */
#define STATUS_MAX (16 << 20)

int sessions_stop(const char *account, struct error *error)
{
    const struct sockaddr_un address = keeper_address(account);
    const int64_t deadline = now_ms() + STOP_TIMEOUT_MS;

    AUTO_CLOSE int keeper = message_connect(&address);
    if (keeper == -ENOENT || keeper == -ECONNREFUSED)
        return 0;

    int r = keeper < 0 ? keeper : message_send(keeper, &(struct message){.type = MESSAGE_STOP});
    while (r >= 0) {
        char reason[sizeof(error->text)] = "";
        struct message answer = {.body = reason, .size = sizeof(reason) - 1};
        r = message_receive(keeper, &answer, deadline);
        message_close_fds(&answer);
        if (r >= 0 && answer.type == MESSAGE_REFUSED)
            return fail(error, EPERM, "can't stop %s's sessions: %s", account, reason);
    }
    /* The keeper answers by exiting. */
    return r == -ECONNRESET || r == -EPIPE ? 1 : fail_with(error, r, "can't stop %s's sessions", account);
}

int sessions_status(const char *account, json_object **out, struct error *error)
{
    const struct sockaddr_un address = keeper_address(account);
    char reason[sizeof(error->text)] = "";
    CLEANUP(message_close_fds) struct message answer = {.body = reason, .size = sizeof(reason) - 1};
    CLEANUP(bytes_free) struct bytes text = {0};

    *out = NULL;
    AUTO_CLOSE int keeper = message_connect(&address);
    int r = keeper < 0 ? keeper : message_send(keeper, &(struct message){.type = MESSAGE_STATUS});
    if (r >= 0)
        r = message_receive(keeper, &answer, now_ms() + STATUS_TIMEOUT_MS);
    /* There is none, or it was just leaving. */
    if (r == -ENOENT || r == -ECONNREFUSED || r == -ECONNRESET || r == -EPIPE)
        return 0;
    if (r < 0)
        return fail_with(error, r, "no answer from %s's keeper", account);

    if (answer.type == MESSAGE_STATUS && answer.fd_count == 1 &&
        read_fd(answer.fds[0], STATUS_MAX, &text) == 0)
        *out = json_tokener_parse(text.data);
    return *out ? 0 : fail(error, EPROTO, "%s's keeper gives no status: %s", account, reason);
}

void sessions_add_accounts(struct strings *names)
{
    CLEANUP(globfree) glob_t sockets = {0};

    if (glob(RUN_DIR "/*.sock", 0, NULL, &sockets) != 0)
        return;
    FOR_EACH_IN (path, sockets.gl_pathv, sockets.gl_pathc) {
        char *name = basename(*path);
        name[strlen(name) - strlen(".sock")] = '\0';
        const struct sockaddr_un address = keeper_address(name);
        AUTO_CLOSE int keeper = strings_contain(names, name) ? -1 : message_connect(&address);
        if (keeper >= 0)
            strings_add(names, name);
    }
}
