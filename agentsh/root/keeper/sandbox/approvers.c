#include "root/keeper/sandbox/approvers.h"

#include <glob.h>

static void introduce(const struct helper *gateway, struct introduction *introduction, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    AUTO_CLOSE int approver = message_connect(&address);
    if (approver == -ECONNREFUSED)
        unlink(path); /* it was killed */
    if (approver < 0)
        return;
    if (message_send(approver, &(struct message){MESSAGE_APPROVER, introduction, sizeof(*introduction)}) == 0)
        helper_send(gateway, &(struct message){MESSAGE_APPROVER, .fds = {approver}, 1});
}

void approvers_introduce(const struct helper *gateway, struct introduction *introduction, uint32_t number)
{
    AUTO_FREE char *pattern = number ? text_format(APPROVER_SOCKET, account_name, number)
                                     : text_format(APPROVER_SOCKETS, account_name);
    CLEANUP(globfree) glob_t sockets = {0};

    if (glob(pattern, GLOB_NOSORT, NULL, &sockets) != 0)
        return;
    FOR_EACH_IN (path, sockets.gl_pathv, sockets.gl_pathc)
        introduce(gateway, introduction, *path);
}
