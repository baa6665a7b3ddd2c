#include "sandbox/network.h"

#include "base/cleanup.h"

#include <net/if.h>
#include <sys/ioctl.h>

int network_prepare(const struct plan *plan, struct message *ready, struct error *error)
{
    (void)ready;
    if (plan->network.mode == NETWORK_HOST)
        return 0;

    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    AUTO_CLOSE int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &loopback) < 0)
        return fail_errno(error, "can't bring up the sandbox's loopback");
    if (plan->network.mode == NETWORK_ALLOW)
        return fail(error, ENOTSUP, "this build has no proxy for mode = allow");
    return 0;
}
