#include "root/init/loopback.h"

#include "lib/base/cleanup.h"
#include "lib/base/files.h"
#include "lib/network/steering.h"

#include <arpa/nameser.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

/* Loopback is the only interface here, so "any address" means 127.0.0.1 and ::1 with one socket. */
static int listen_on(uint16_t port, struct message *ready, struct error *error)
{
    const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    const struct sockaddr_in6 both = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    int r = -1;

    AUTO_CLOSE int fd = socket(AF_INET6, type, 0);
    if (fd >= 0)
        r = bind(fd, (const struct sockaddr *)&both, sizeof(both));
    else if (errno == EAFNOSUPPORT && (fd = socket(AF_INET, type, 0)) >= 0)
        r = bind(fd, (const struct sockaddr *)&ipv4, sizeof(ipv4));
    if (r < 0 || listen(fd, SOMAXCONN) < 0)
        return fail_errno(error, "can't listen on the sandbox's port %u", port);
    ready->fds[ready->fd_count++] = take_fd(&fd);
    return 0;
}

static int listen_for_names(struct message *ready, struct error *error)
{
    const struct sockaddr_in address = {AF_INET, htons(NS_DEFAULTPORT), {htonl(INADDR_LOOPBACK)}};

    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return fail_errno(error, "can't open the sandbox's name server");
    ready->fds[ready->fd_count++] = take_fd(&fd);
    return 0;
}

/*
 * Lets the gateway see the resets that answer a connection to a closed port, so that `why` can name the
 * host's. Such a socket sees and sends nothing outside this network. Failure only loses that advice, as with
 * IPv6 off.
 */
static void watch_closed_ports(int family, struct message *ready)
{
    const uint32_t tcp = family == AF_INET ? sizeof(struct ip) : 0;
    struct sock_filter only_refusals[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, tcp + offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, tcp + offsetof(struct tcphdr, th_seq)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, tcp + sizeof(struct tcphdr)),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    const struct sock_fprog filter = {ARRAY_SIZE(only_refusals), only_refusals};

    AUTO_CLOSE int fd = socket(family, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0)
        ready->fds[ready->fd_count++] = take_fd(&fd);
}

/* With it the gateway sees that the agent's own server has such a port, in the other family. */
static void show_listeners(struct message *ready)
{
    const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (fd >= 0)
        ready->fds[ready->fd_count++] = fd;
}

/* Failure only loses ping, as in a container whose /proc/sys is read-only. */
static void allow_ping(gid_t group)
{
    AUTO_FREE char *range = text_format("%u %u", group, group);
    (void)write_setting_in("/proc/sys/net/ipv4", "ping_group_range", range);
}

/* For `docker run -p 80:80`. 53 stays the gateway's. Failure only loses those ports, and Podman says so. */
static void allow_low_ports(void)
{
    (void)write_setting_in("/proc/sys/net/ipv4", "ip_unprivileged_port_start", "54");
}

int loopback_prepare(const struct sealed_plan *plan, struct message *ready, struct error *error)
{
    /* With a gateway every address is local, and would seem to answer. */
    if (!plan->ports.count)
        allow_ping(plan->volume.gid);
    if (plan->first_container_id)
        allow_low_ports();

    int r = loopback_raise(error);
    if (r < 0 || !plan->ports.count)
        return r;
    FOR_EACH_SEALED (const uint16_t, port, plan, plan->ports) {
        r = listen_on(*port, ready, error);
        if (r < 0)
            return r;
    }

    /* Its fd stays open for good. Without it less can be reached, not more, and the proxy still works. */
    static struct error warning;
    if (steering_start(ready->fds[1], &warning) < 0) {
        ready->body = warning.text;
        ready->size = strlen(warning.text);
    }
    watch_closed_ports(AF_INET, ready);
    watch_closed_ports(AF_INET6, ready);
    show_listeners(ready);
    return listen_for_names(ready, error);
}
