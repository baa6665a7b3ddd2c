/* A plan's [syscalls] as one BPF program. */
#pragma once

#include "base/files.h"
#include "policy/plan.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#define PROFILE_FILE_MAX 1048576
#define X32_BIT 0x40000000 /* in a call's number, on x86-64 */

/*
 * The policy, exactly. The kernel gets a variant that hands every refusal to the keeper, which runs this one.
 */
struct filter {
    uint32_t length;
    uint32_t
        policy_start; /* what comes before is the keeper's own business: execs, agentsh's calls, listeners */
    struct sock_filter code[BPF_MAXINSNS];
};

/* Reads the plan's JSON profile. For the default profile, `out` stays empty. */
int profile_read(const struct plan *plan, struct bytes *out, struct error *error);

int filter_compile(const struct plan *plan, const struct bytes *profile, struct filter *out,
                   struct error *error);

/* filter_compile(), through a root-only file. `key` must cover the plan and the profile. */
int filter_compile_cached(const char *path, const char *key, const struct plan *plan,
                          const struct bytes *profile, struct filter *out, struct error *error);

/* The SECCOMP_RET_* value that the policy gives this call. */
uint32_t filter_verdict(const struct filter *filter, const struct seccomp_data *call);

/*
 * Writes the program to load, and returns its length. A sendmsg whose unused sixth argument is `pass` is
 * always allowed: the module hands over the listener with it, and until then nobody could answer for the
 * call.
 */
uint32_t filter_for_kernel(const struct filter *filter, uint64_t pass, struct sock_filter out[BPF_MAXINSNS]);

/* Whether sshd, su or sudo itself may make this call although the policy refuses it. */
bool login_program_may(const char *syscall, bool still_root);
/* Whether only `nested = yes` can allow this call. */
bool syscall_needs_nested(const char *syscall);
