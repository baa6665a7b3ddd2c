#include "ctl/sessions.h"

#include "base/cleanup.h"
#include "base/deadline.h"
#include "base/message.h"
#include "base/protocol.h"

#define STOP_TIMEOUT_MS 120000 /* locking a volume first writes out all that is pending */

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
