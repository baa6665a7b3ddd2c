/*
 * The keeper runs `proxy --serve JOINS LISTENERS UPSTREAM RULE...`. fd 3 is its channel; then come that many
 * cgroup files to join, and that many listening sockets. ssh runs `proxy --connect HOST PORT`.
 */
#include "base/message.h"
#include "base/protocol.h"
#include "gateway/proxy.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

enum argument {
    ARGUMENT_JOINS = 2,
    ARGUMENT_LISTENERS,
    ARGUMENT_UPSTREAM,
    ARGUMENT_RULES
};

static struct service service;

static void on_client(int listener, short what, void *data)
{
    const int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    (void)what;

    if (client >= 0)
        connection_start(&service, client, (uint16_t)(uintptr_t)data);
    else if (errno != EAGAIN && errno != ECONNABORTED)
        poll(NULL, 0, 10); /* out of fds or memory: don't spin */
}

static void on_keeper_gone(int fd, short what, void *data)
{
    (void)fd, (void)what, (void)data;
    _exit(EXIT_SUCCESS);
}

static int watch(int fd, event_callback_fn callback, void *data, struct error *error)
{
    struct event *event = must(event_new(service.events, fd, EV_READ | EV_PERSIST, callback, data));
    return event_add(event, NULL) < 0 ? fail_errno(error, "can't watch a socket") : 0;
}

static int watch_listener(int listener, struct error *error)
{
    struct sockaddr_in6 address = {0}; /* an IPv4 address has its port in the same place */
    socklen_t size = sizeof(address);

    if (getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        return fail_errno(error, "fd %d is not a listening socket", listener);
    return watch(listener, on_client, (void *)(uintptr_t)ntohs(address.sin6_port), error);
}

static int serve(int argc, char **argv, struct error *error)
{
    const struct strings rules = {argv + ARGUMENT_RULES, (size_t)(argc - ARGUMENT_RULES)};
    int fd = KEEPER_CHANNEL + 1;

    (void)prctl(PR_SET_NAME, "agentsh-proxy");
    signal(SIGPIPE, SIG_IGN);
    for (long left = strtol(argv[ARGUMENT_JOINS], NULL, 10); left > 0; left--, fd++)
        if (write(fd, "0", 1) != 1 || close(fd) < 0)
            return fail_errno(error, "can't join the account's cgroup");
    if (!(service.events = event_base_new()))
        return fail_errno(error, "can't make an event loop");

    int r = tunnels_prepare(error);
    if (r == 0)
        r = proxy_confine(error);
    if (r == 0)
        r = network_rules_parse(&rules, &service.rules, error);
    if (r < 0)
        return r;
    service.has_upstream = argv[ARGUMENT_UPSTREAM][0];
    if (service.has_upstream && (r = upstream_parse(argv[ARGUMENT_UPSTREAM], &service.upstream, error)) < 0)
        return r;

    r = watch(KEEPER_CHANNEL, on_keeper_gone, NULL, error);
    for (long left = strtol(argv[ARGUMENT_LISTENERS], NULL, 10); left > 0 && r == 0; left--, fd++)
        r = watch_listener(fd, error);
    if (r == 0 && event_base_dispatch(service.events) < 0)
        return fail_errno(error, "its event loop failed");
    return r;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc >= ARGUMENT_RULES && equal(argv[1], "--serve")) {
        if (serve(argc, argv, &error) < 0)
            message_send_text(KEEPER_CHANNEL, MESSAGE_REFUSED, error.text);
        return EXIT_FAILURE;
    }
    if (argc != 4 || !equal(argv[1], "--connect")) {
        fputs("usage, inside a sandbox: " PROXY_PROGRAM " --connect HOST PORT\n", stderr);
        return 2;
    }
    if (client_run(argv[2], argv[3], &error) < 0) {
        fprintf(stderr, "agentsh: %s\n", error.text);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
