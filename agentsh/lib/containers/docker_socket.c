#include "lib/containers/docker_socket.h"

#include "lib/base/cleanup.h"
#include "lib/base/container_names.h"
#include "lib/base/text.h"
#include "lib/containers/background.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>

static int listen_anew(void)
{
    const struct sockaddr_un address = {AF_UNIX, DOCKER_SOCKET};

    unlink(DOCKER_SOCKET);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        return -1;
    return take_fd(&fd);
}

/* Whoever serves it locks this too, so that later logins leave no process waiting for its turn. */
static bool is_served(void)
{
    AUTO_CLOSE int mark = open(SERVED_MARK, O_RDONLY | O_CLOEXEC);
    return mark >= 0 && flock(mark, LOCK_SH | LOCK_NB) < 0;
}

/* Each login of a shared sandbox has one of these, and whichever holds the lock listens. */
static _Noreturn void await_client(int lock, int login, int listener)
{
    if (listener < 0 && flock(lock, LOCK_EX) == 0)
        listener = listen_anew();

    struct pollfd events[] = {{listener, POLLIN}, {login, POLLIN}};
    if (listener >= 0 && TEMP_FAILURE_RETRY(poll(events, ARRAY_SIZE(events), -1)) > 0 && events[0].revents) {
        fcntl(listener, F_SETFD, 0);
        fcntl(lock, F_SETFD, 0);
        execl(CONTAINERS_PROGRAM, "containers", SERVE_WORD, text_format("%d", listener),
              text_format("%d", lock), NULL);
    }
    _exit(EXIT_SUCCESS);
}

void docker_socket_offer(char **argv)
{
    if (is_served())
        return;

    AUTO_CLOSE int lock = open(DOCKER_SOCKET ".lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    AUTO_CLOSE int login = pidfd_open(getpid(), 0);
    AUTO_CLOSE int listener = flock(lock, LOCK_EX | LOCK_NB) == 0 ? listen_anew() : -1;
    const int keep[] = {lock, login, listener};

    const int forked =
        lock < 0 || login < 0 ? -1 : fork_background("agentsh-docker", argv, keep, listener < 0 ? 2 : 3);
    if (forked < 0)
        warn("there will be no Docker socket");
    if (forked == 0)
        await_client(lock, login, listener);
}
