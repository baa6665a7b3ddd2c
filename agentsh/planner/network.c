#include "planner/network.h"

#include "base/cleanup.h"
#include "policy/network.h"

#include <net/if.h>
#include <sys/ioctl.h>

#define SYSTEM_UNDICI "/usr/share/nodejs/undici"
#define OWN_HOSTS "localhost,127.0.0.1,::1," SANDBOX_HOSTNAME

const char network_ssh_config[] = "Host * !localhost !127.0.0.1 !::1 !" SANDBOX_HOSTNAME "\n"
                                  "    ProxyCommand " PROXY_PROGRAM " --connect '%h' %p\n";

/* Loading undici takes longer than starting node, so that waits for the first request. */
const char network_node_preload[] =
    "// Sends fetch() through the proxy, on a Node.js too old for NODE_USE_ENV_PROXY.\n"
    "if (parseInt(process.versions.node) < 24 && !process.allowedNodeEnvironmentFlags.has('use-env-proxy')) "
    "{\n"
    "  let direct, proxied;\n"
    "  globalThis[Symbol.for('undici.globalDispatcher.1')] = {\n"
    "    dispatch(options, handler) {\n"
    "      const { Agent, ProxyAgent } = require('" SYSTEM_UNDICI "');\n"
    "      const { https_proxy: proxy, no_proxy: own = '' } = process.env;\n"
    "      const host = new URL(options.origin).hostname.replace(/^\\[|]$/g, '');\n"
    "      if (!proxy || own.split(',').includes(host))\n"
    "        return (direct = direct || new Agent()).dispatch(options, handler);\n"
    "      return (proxied = proxied || new ProxyAgent(proxy)).dispatch(options, handler);\n"
    "    },\n"
    "  };\n"
    "}\n";

void network_variables(const struct plan *plan, struct strings *out)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "all_proxy",
                                        "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"};
    if (plan->network.mode != NETWORK_ALLOW)
        return;
    FOR_EACH (name, names)
        strings_addf(out, "%s=http://127.0.0.1:%d", *name, PROXY_PORT);
    strings_add(out, "no_proxy=" OWN_HOSTS);
    strings_add(out, "NO_PROXY=" OWN_HOSTS);
    strings_add(out, "NODE_USE_ENV_PROXY=1");
    if (access(SYSTEM_UNDICI "/index.js", F_OK) == 0)
        strings_add(out, "NODE_OPTIONS=--require=" NODE_PRELOAD);
}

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

int network_prepare(const struct plan *plan, struct message *ready, struct error *error)
{
    if (plan->network.mode == NETWORK_HOST)
        return 0;

    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &loopback) < 0)
        return fail_errno(error, "can't bring up the sandbox's loopback");
    if (plan->network.mode != NETWORK_ALLOW)
        return 0;

    _Static_assert(EXPOSED_PORTS_MAX + 2 <= MESSAGE_FDS_MAX, "they go with the root and the proxy's port");
    uint16_t ports[EXPOSED_PORTS_MAX];
    const int count = network_exposed_ports(&plan->network.allow, ports, error);
    int r = count < 0 ? count : listen_on(PROXY_PORT, ready, error);
    for (int i = 0; i < count && r == 0; i++)
        r = listen_on(ports[i], ready, error);
    return r;
}
