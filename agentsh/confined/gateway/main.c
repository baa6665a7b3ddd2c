/*
 * The keeper runs `gateway ACCOUNT JOINS LISTENERS`. fd 3 is its channel, which brings the rules. After enum
 * gateway_fd come that many cgroup files to join, and that many sockets.
 */
#include "confined/gateway/closed_ports.h"
#include "confined/gateway/connection.h"
#include "confined/gateway/core/holds.h"
#include "confined/gateway/core/questions.h"
#include "confined/gateway/core/renewal_waits.h"
#include "confined/gateway/core/reports.h"
#include "confined/gateway/core/tallies.h"
#include "confined/gateway/names.h"
#include "confined/gateway/outward/lookup.h"
#include "confined/gateway/own_listeners.h"
#include "confined/gateway/tls/contexts.h"
#include "confined/gateway/tunnel.h"
#include "lib/base/helper.h"
#include "lib/base/message.h"
#include "lib/confine/confinement.h"
#include "lib/network/trust_places.h"
#include "lib/plan/sealed/sealed.h"

#include <libgen.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#define SPARE_MEMORY (2 << 20)

enum gateway_fd {
    FIRST_LOGGER_FILE = HELPER_CHANNEL + 1, /* enum gateway_file */
    NAMES_TABLE = FIRST_LOGGER_FILE + GATEWAY_FILE_COUNT,
    RESOLVER_SOCKET,
    FIRST_JOIN,
};

static int watch_listener(int listener, struct error *error)
{
    int type = 0, family = 0;

    if (getsockopt(listener, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) < 0 ||
        getsockopt(listener, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof(family)}) < 0)
        return fail_errno(error, "fd %d is not a socket", listener);
    if (family == AF_NETLINK)
        own_listeners_use(listener);
    else if (type == SOCK_DGRAM)
        names_serve(listener);
    else if (type == SOCK_RAW)
        closed_ports_watch(listener);
    else
        seats_listen(listener, connection_start);
    return 0;
}

static int take_rules(struct message *message, struct error *error)
{
    CLEANUP(policy_free) struct policy policy = {0};
    const struct sealed_plan *sealed = NULL;

    int r = sealed_map(message->fds[0], &sealed, error);
    if (r < 0)
        return r;
    r = policy_restore(sealed_text(sealed, sealed->rules), &policy, error);
    if (r == 0)
        r = rulebook_replace(&policy, sealed_text(sealed, sealed->timed_rules),
                             message->fd_count > 1 ? take_fd(&message->fds[1]) : -1, error);
    sealed_unmap(sealed);
    names_assign_known();
    if (r == 0)
        questions_review();
    return r;
}

static int hear_keeper(struct error *error)
{
    struct renewal_request renewed;
    CLEANUP(message_close_fds) struct message message = {.body = &renewed, .size = sizeof(renewed)};

    TEMP_FAILURE_RETRY(poll(&(struct pollfd){HELPER_CHANNEL, POLLIN}, 1, -1));
    const int r = message_receive(HELPER_CHANNEL, &message, 0);
    if (r == 0 && message.type == MESSAGE_RULES && message.fd_count)
        return take_rules(&message, error);
    if (r == 0 && message.type == MESSAGE_APPROVER && message.fd_count) {
        questions_add_approver(take_fd(&message.fds[0]));
        return 0;
    }
    if (r < 0 || message.type != MESSAGE_RENEW || message.size != sizeof(renewed))
        return fail(error, EPROTO, "the keeper sent no rules");
    renewals_end(&renewed);
    return 0;
}

/* Also when the keeper has gone. */
static void on_keeper_message(int fd, short what, void *data)
{
    struct error error;
    (void)fd, (void)what, (void)data;

    const int r = hear_keeper(&error);
    if (r < 0)
        _exit(helper_refuse(r, &error));
}

static int confine_gateway(struct error *error)
{
    /* The directory, not the file: that file is replaced, not rewritten. */
    AUTO_FREE char *bundle = realpath(host_bundle(), NULL);
    const struct confinement confinement = {
        .readable = (const char *const[]){bundle ? dirname(bundle) : NULL, NULL},
        .calls = (const char *const[]){"splice",      "poll",       "ppoll",     "epoll_ctl",  "epoll_wait",
                                       "epoll_pwait", "accept4",    "connect",   "shutdown",   "getsockname",
                                       "getsockopt",  "setsockopt", "sendto",    "sendmsg",    "recvfrom",
                                       "recvmsg",     "stat",       "fstat",     "newfstatat", "statx",
                                       "access",      "faccessat",  "getrandom", "getpid",     NULL},
        .narrow_calls = MAY_MAP_MEMORY | MAY_OPEN_FOR_READING | MAY_USE_INTERNET,
    };
    return confine(&confinement, error);
}

static int prepare(int joins, struct error *error)
{
    int r = helper_join_cgroups(FIRST_JOIN, joins, error);
    if (r < 0)
        return r;

    r = runtime_open(error);
    if (r < 0)
        return r;

    r = seats_prepare(error);
    if (r < 0)
        return r;

    r = tunnels_prepare(error);
    if (r < 0)
        return r;

    r = tls_prepare(error);
    if (r < 0)
        return r;

    r = tallies_open(FIRST_LOGGER_FILE + GATEWAY_TALLIES, error);
    if (r < 0)
        return r;

    reports_open(FIRST_LOGGER_FILE + GATEWAY_REPORTS, FIRST_LOGGER_FILE + GATEWAY_UNANSWERED);
    holds_open(FIRST_LOGGER_FILE + GATEWAY_REPORTS);
    names_open(NAMES_TABLE);
    lookups_open(RESOLVER_SOCKET);
    return confine_gateway(error);
}

static int serve(int joins, int listeners, struct error *error)
{
    int r = prepare(joins, error);
    if (r < 0)
        return r;

    while (!rulebook.edition) {
        r = hear_keeper(error);
        if (r < 0)
            return r;
    }

    event_await(event_for(HELPER_CHANNEL, EV_READ | EV_PERSIST, on_keeper_message, NULL), 0);
    for (int i = 0; i < listeners; i++) {
        r = watch_listener(FIRST_JOIN + joins + i, error);
        if (r < 0)
            return r;
    }
    event_base_dispatch(gateway_loop);
    return fail_errno(error, "its event loop failed");
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc != 4) {
        fputs("gateway: only the keeper starts this program\n", stderr);
        return 2;
    }
    (void)prctl(PR_SET_NAME, "agentsh-gateway");
    signal(SIGPIPE, SIG_IGN);
    /* Or each buffer of a fast stream would be fresh pages from the kernel. */
    mallopt(M_MMAP_THRESHOLD, SPARE_MEMORY);
    mallopt(M_TRIM_THRESHOLD, SPARE_MEMORY);

    rulebook.account = argv[1];
    return helper_refuse(serve((int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10), &error),
                         &error);
}
