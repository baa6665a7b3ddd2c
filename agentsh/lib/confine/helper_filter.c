/* The seccomp part of confinement.h. */
#include "lib/confine/confinement.h"

#include "lib/base/cleanup.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#define REFUSE SCMP_ACT_ERRNO(EPERM)

static const char *const always_allowed[] = {"read",          "write",           "writev",
                                             "pread64",       "pwrite64",        "close",
                                             "brk",           "munmap",          "mremap",
                                             "madvise",       "futex",           "futex_time64",
                                             "clock_gettime", "clock_gettime64", "gettimeofday",
                                             "time",          "restart_syscall", "rt_sigreturn",
                                             "exit",          "exit_group",      NULL};

/* Every account's helpers are one user, and these would reach the others. */
static const char *const always_refused[] = {"ptrace",
                                             "process_vm_readv",
                                             "process_vm_writev",
                                             "pidfd_getfd",
                                             "kill",
                                             "tkill",
                                             "tgkill",
                                             "pidfd_send_signal",
                                             "rt_sigqueueinfo",
                                             "rt_tgsigqueueinfo",
                                             "unshare",
                                             "io_uring_setup",
                                             "open_by_handle_at",
                                             NULL};

static const struct {
    enum narrow_call name;
    const char *call;
    struct scmp_arg_cmp condition;
} narrow_calls[] = {
    {MAY_MAP_MEMORY, "mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {MAY_MAP_MEMORY, "mmap2", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {MAY_OPEN_FOR_READING, "openat", {2, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}},
    {MAY_USE_INTERNET, "socket", {0, SCMP_CMP_EQ, AF_INET}},
    {MAY_USE_INTERNET, "socket", {0, SCMP_CMP_EQ, AF_INET6}},
    {MAY_READ_BPF_MAPS, "bpf", {0, SCMP_CMP_EQ, BPF_MAP_LOOKUP_ELEM}},
    {MAY_READ_BPF_MAPS, "bpf", {0, SCMP_CMP_EQ, BPF_OBJ_GET_INFO_BY_FD}},
    {MAY_CONTROL_TERMINAL, "fcntl", {1, SCMP_CMP_EQ, F_SETFL}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TCGETS}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TCSETS}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TCSETSW}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TCFLSH}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TIOCGWINSZ}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TIOCSWINSZ}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TIOCGPGRP}},
    {MAY_CONTROL_TERMINAL, "ioctl", {1, SCMP_CMP_EQ, TIOCSIG}},
};

/* So would these: an fd's owner gets its signals. The kernel reads only the low half of each argument. */
static const struct {
    const char *call;
    struct scmp_arg_cmp condition;
} refused_uses[] = {
    {"fcntl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, F_SETOWN}},
    {"fcntl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, F_SETOWN_EX}},
    {"ioctl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, FIOSETOWN}},
    {"ioctl", {1, SCMP_CMP_MASKED_EQ, UINT32_MAX, SIOCSPGRP}},
    {"prlimit64", {0, SCMP_CMP_NE, 0}},
};

static int add_calls(scmp_filter_ctx filter, uint32_t action, const char *const *names)
{
    for (; names && *names; names++) {
        const int r = seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(*names), 0);
        if (r < 0)
            return r;
    }
    return 0;
}

static int add_allowed(scmp_filter_ctx filter, const struct confinement *confinement)
{
    FOR_EACH (narrow, narrow_calls) {
        if (!(confinement->narrow_calls & narrow->name))
            continue;
        const int r = seccomp_rule_add_array(
            filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(narrow->call), 1, &narrow->condition);
        if (r < 0)
            return r;
    }

    const int r = add_calls(filter, SCMP_ACT_ALLOW, always_allowed);
    if (r < 0)
        return r;
    return add_calls(filter, SCMP_ACT_ALLOW, confinement->calls);
}

static int add_refused(scmp_filter_ctx filter, const struct confinement *confinement)
{
    FOR_EACH (use, refused_uses) {
        const int r = seccomp_rule_add_array(filter, REFUSE, seccomp_syscall_resolve_name(use->call), 1,
                                             &use->condition);
        if (r < 0)
            return r;
    }

    const int r = add_calls(filter, REFUSE, always_refused);
    if (r < 0)
        return r;
    return add_calls(filter, REFUSE, confinement->refused_calls);
}

static int load(scmp_filter_ctx filter, const struct confinement *confinement)
{
    int r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (r < 0)
        return r;

    r = confinement->refused_calls ? add_refused(filter, confinement) : add_allowed(filter, confinement);
    if (r < 0)
        return r;

    return seccomp_load(filter);
}

int confine_calls(const struct confinement *confinement, struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(confinement->refused_calls ? SCMP_ACT_ALLOW : REFUSE);
    const int r = filter ? load(filter, confinement) : -ENOMEM;

    seccomp_release(filter);
    return r < 0 ? fail_with(error, r, "can't load its seccomp filter") : 0;
}
