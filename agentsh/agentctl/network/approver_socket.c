#include "agentctl/network/approver_socket.h"

#include "agentctl/common/keeper_client.h"
#include "lib/base/deadline.h"
#include "lib/base/files.h"
#include "lib/base/question_protocol.h"

#include <glob.h>

#define FORGETTING_MS 10000

int approver_socket_open(const char *account, struct error *error)
{
    const uint32_t number = (uint32_t)getpid();
    AUTO_FREE char *path = text_format(APPROVER_SOCKET, account, number);
    struct sockaddr_un unready = {.sun_family = AF_UNIX};

    /* Under another name at first, as the keeper removes a socket at which nobody listens. */
    snprintf(unready.sun_path, sizeof(unready.sun_path), RUN_DIR "/.approver.%u", number);
    unlink(unready.sun_path);
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || make_directory(RUN_DIR, 0700) < 0 ||
        bind(listener, (struct sockaddr *)&unready, sizeof(unready)) < 0 ||
        chmod(unready.sun_path, 0600) < 0 || listen(listener, SOMAXCONN) < 0 ||
        rename(unready.sun_path, path) < 0)
        return fail_errno(error, "can't listen at %s", path);

    const int r = sessions_introduce(account, number, error);
    if (r < 0) {
        unlink(path);
        return r;
    }
    return take_fd(&listener);
}

void approver_socket_remove(const char *account)
{
    AUTO_FREE char *path = text_format(APPROVER_SOCKET, account, (unsigned)getpid());
    unlink(path);
}

void approver_sockets_remove_all(const char *account)
{
    AUTO_FREE char *pattern = text_format(APPROVER_SOCKETS, account);
    CLEANUP(globfree) glob_t sockets = {0};

    glob(pattern, 0, NULL, &sockets);
    FOR_EACH_IN (path, sockets.gl_pathv, sockets.gl_pathc)
        unlink(*path);
}

/* Of all that the gateway sends, this looks at a type and one number. */
static int await_forgetting(int gateway, int64_t deadline)
{
    while (now_ms() < deadline) {
        struct question_message body = {0};
        CLEANUP(message_close_fds) struct message message = {.body = &body, .size = sizeof(body)};

        const int r = message_receive(gateway, &message, deadline);
        if (r < 0)
            return r == -ECONNRESET ? 0 : r;
        if (message.type == MESSAGE_FORGET)
            return body.answer == ANSWER_YES;
    }
    return -ETIMEDOUT;
}

int approvals_take_back(const char *account, const char *rule, struct error *error)
{
    struct question_message body = {0};
    int count = 0, failure = 0;

    _Static_assert(sizeof(struct introduction) <= sizeof(body), "it comes first");
    snprintf(body.target, sizeof(body.target), "%s", rule);
    AUTO_CLOSE int listener = approver_socket_open(account, error);
    if (listener < 0)
        return listener;
    approver_socket_remove(account);

    for (int gateway; (gateway = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(gateway)) {
        message_send(gateway, &(struct message){MESSAGE_FORGET, &body, sizeof(body)});
        const int r = await_forgetting(gateway, now_ms() + FORGETTING_MS);
        if (r < 0)
            failure = r;
        else
            count += r;
    }
    if (failure)
        return fail(error, -failure, "a gateway doesn't answer, and may keep a yes; run agentctl stop %s",
                    account);
    return count;
}
