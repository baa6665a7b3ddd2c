#include "inside/containers/service.h"

#include "inside/containers/engine.h"
#include "lib/base/container_names.h"
#include "lib/base/files.h"
#include "lib/base/json.h"
#include "lib/git/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#define SERVICE_LOG CONTAINERS_RUN "/docker.log"
#define ACTIVATION_FD 3
#define REQUEST_MS 1000

/* As systemd would start it. */
static _Noreturn void become_service(int listener)
{
    const int log = open(SERVICE_LOG, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (dup2(log, STDERR_FILENO) < 0 || dup2(listener, ACTIVATION_FD) < 0)
        _exit(EXIT_FAILURE);
    fcntl(ACTIVATION_FD, F_SETFD, 0);
    setenv("LISTEN_FDS", "1", 1);
    setenv("LISTEN_PID", text_format("%d", getpid()), 1);
    execl(PODMAN, PODMAN, "system", "service", "--time=0", NULL);
    perror(PODMAN);
    _exit(EXIT_FAILURE);
}

static int serve(char **argv, int listener, struct error *error)
{
    const int r = engine_prepare(argv, error);
    if (r < 0)
        return r;

    const pid_t pid = fork();
    if (pid < 0)
        return fail_errno(error, "can't start Podman's service");
    if (pid == 0)
        become_service(listener);
    if (child_wait(pid) != 0)
        return fail(error, EIO, "Podman's service has failed; see " SERVICE_LOG);
    return 0;
}

/* Or the client would wait for ever. */
static void refuse_client(int listener, const struct error *why)
{
    AUTO_JSON json_t *answer = must(json_object());
    AUTO_FREE char *message = text_format("agentsh: %s", why->text);
    char request[16384];

    if (poll(&(struct pollfd){listener, POLLIN}, 1, 0) != 1)
        return;
    AUTO_CLOSE int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (poll(&(struct pollfd){client, POLLIN}, 1, REQUEST_MS) != 1 ||
        read(client, request, sizeof(request)) <= 0)
        return;

    json_put_text(answer, "message", message);
    AUTO_FREE char *body = json_line(answer);
    AUTO_FREE char *whole =
        text_format("HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\n"
                    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                    strlen(body), body);
    send(client, whole, strlen(whole), MSG_NOSIGNAL);
}

int service_run(char **argv, int listener, int lock, struct error *error)
{
    fcntl(listener, F_SETFD, FD_CLOEXEC);
    fcntl(lock, F_SETFD, FD_CLOEXEC);
    while (TEMP_FAILURE_RETRY(poll(&(struct pollfd){listener, POLLIN}, 1, -1)) == 1)
        if (serve(argv, listener, error) < 0)
            refuse_client(listener, error);
    return fail_errno(error, "can't wait at " DOCKER_SOCKET);
}
