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
#include <sys/stat.h>
#include <sys/un.h>

/*
 * Each login of a shared sandbox has a process for the socket, and whichever has locked this listens. It is a
 * FIFO, so that the others can poll for its hang-up.
 */
#define TURN DOCKER_SOCKET ".turn"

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

/* Returns the lock, or -1 if another has it. */
static int take_turn(void)
{
    AUTO_CLOSE int lock = open(TURN, O_RDWR | O_CLOEXEC);
    return flock(lock, LOCK_EX | LOCK_NB) == 0 ? take_fd(&lock) : -1;
}

/* Exits if the login ends first. */
static void await_event(int fd, short events, int login)
{
    struct pollfd both[] = {{fd, events}, {login, POLLIN}};

    if (fd < 0 || TEMP_FAILURE_RETRY(poll(both, ARRAY_SIZE(both), -1)) < 0 || !both[0].revents)
        _exit(EXIT_SUCCESS);
}

static _Noreturn void await_client(int lock, int listener, int login)
{
    while (lock < 0) {
        AUTO_CLOSE int hangup = open(TURN, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        lock = take_turn();
        if (lock < 0)
            await_event(hangup, 0, login);
        else
            listener = listen_anew();
    }
    await_event(listener, POLLIN, login);

    fcntl(listener, F_SETFD, 0);
    fcntl(lock, F_SETFD, 0);
    execl(CONTAINERS_PROGRAM, "containers", SERVE_WORD, text_format("%d", listener), text_format("%d", lock),
          NULL);
    _exit(EXIT_FAILURE);
}

void docker_socket_offer(char **argv)
{
    mkfifo(TURN, 0600);
    AUTO_CLOSE int lock = take_turn();
    AUTO_CLOSE int listener = lock < 0 ? -1 : listen_anew();
    AUTO_CLOSE int login = pidfd_open(getpid(), 0);
    const int keep[] = {lock, listener, login};

    const int forked = login < 0 ? -1 : fork_background("agentsh-docker", argv, keep, ARRAY_SIZE(keep));
    if (forked < 0)
        warn("there will be no Docker socket");
    if (forked == 0)
        await_client(lock, listener, login);
}
