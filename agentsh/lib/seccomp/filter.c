/* Chains the layers. The first to decide wins: kill, deny, the floor, allow, the profile. */
#include "lib/base/cleanup.h"
#include "lib/seccomp/layer.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define FCHMODAT2 452 /* on every ABI */

#define MOUNT_CALLS                                                                                          \
    "mount umount umount2 pivot_root chroot setns fsopen fsconfig fsmount fspick open_tree move_mount "      \
    "mount_setattr open_tree_attr"

static bool listed(const char *names, const char *name)
{
    AUTO_FREE char *padded = text_format(" %s ", names);
    AUTO_FREE char *word = text_format(" %s ", name);
    return strstr(padded, word);
}

bool login_program_may(const char *syscall, bool still_root)
{
    /* internal-sftp is sshd too, and does as the agent says: nothing here may change a file for it. */
    static const char always[] =
        "setuid setreuid setresuid setgid setregid setresgid setgroups keyctl prctl prlimit64 "
        "clone fork vfork wait4 kill setsid setpgid chdir umask pipe2 dup2 dup3 socket socketpair "
        "getppid bind listen accept connect sendto sendmsg recvfrom recvmsg";
    static const char as_root[] = "chown fchown fchownat chmod fchmod fchmodat ioctl setpriority getrusage";
    return listed(always, syscall) || (still_root && listed(as_root, syscall));
}

bool syscall_needs_nested(const char *syscall)
{
    return listed(MOUNT_CALLS " unshare", syscall);
}

/* A 32-bit ABI, which a profile may admit, has second names for many calls. */
static void refuse(struct layer *layer, uint32_t action, const char *name)
{
    static const char *const twins[] = {
        "mmap mmap2",
        "umount2 umount",
        "lseek _llseek",
        "select _newselect",
        "wait4 waitpid",
        "getrlimit ugetrlimit",
        "newfstatat fstatat64",
        "fadvise64 fadvise64_64",
        "setpriority nice",
        "settimeofday stime",
        "sendto send",
        "recvfrom recv",
        "fadvise64 arm_fadvise64_64",
        "sync_file_range arm_sync_file_range sync_file_range2",
    };
    AUTO_FREE char *names = text_format("%s %s32 %s64 %s_time64", name, name, name, name);

    layer_add(layer, action, name, NULL, 0);
    for (char *rest = names, *twin; (twin = strsep(&rest, " "));)
        if (seccomp_syscall_resolve_name(twin) < 0)
            layer_add(layer, action, twin, NULL, 0);
    FOR_EACH (pair, twins)
        if (starts_with(*pair, name) && (*pair)[strlen(name)] == ' ')
            layer_add_all(layer, action, *pair);
}

static void add_refusals(struct layer *layer, const struct policy *policy)
{
    FOR_EACH_IN (name, policy->syscalls.kill.items, policy->syscalls.kill.count)
        refuse(layer, SCMP_ACT_KILL_PROCESS, *name);
    FOR_EACH_IN (name, policy->syscalls.deny.items, policy->syscalls.deny.count)
        if (!strings_contain(&policy->syscalls.kill, *name) && !equal(*name, "clone3"))
            refuse(layer, SCMP_ACT_ERRNO(EPERM), *name);
}

/* Our mounts are nosuid, but the host's own mount of a write grant may not be. */
static void forbid_setid_modes(struct layer *layer)
{
    static const struct {
        const char *name;
        unsigned mode_at, flags_at; /* the mode of open and openat counts only when they make a file */
    } calls[] = {{"chmod", 1}, {"fchmod", 1},  {"fchmodat", 2}, {"fchmodat2", 2}, {"creat", 1},
                 {"mknod", 1}, {"mknodat", 2}, {"open", 2, 1},  {"openat", 3, 2}};
    static const unsigned bits[] = {S_ISUID, S_ISGID}, making[] = {O_CREAT, O_TMPFILE & ~O_DIRECTORY};

    FOR_EACH (call, calls)
        FOR_EACH (bit, bits)
            FOR_EACH_IN (flag, making, call->flags_at ? ARRAY_SIZE(making) : 1) {
                const struct scmp_arg_cmp tests[] = {LOW_BITS(call->mode_at, *bit, *bit),
                                                     LOW_BITS(call->flags_at, *flag, *flag)};
                layer_add(layer, SCMP_ACT_ERRNO(EPERM), call->name, tests, call->flags_at ? 2 : 1);
            }
    /* Its mode is in memory, where no filter can read it. */
    layer_add(layer, ACTION_QUIET(ENOSYS), "openat2", NULL, 0);
}

/* What keeps the sandbox shut, under any profile. */
static void add_floor(struct layer *layer, const struct policy *policy)
{
    static const unsigned namespaces[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,    CLONE_NEWNET,
                                          CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP, CLONE_NEWTIME};
    const uint32_t refused = SCMP_ACT_ERRNO(EPERM);
#if defined(__s390__)
#error "s390 passes clone's flags second"
#endif

    layer_add(layer, refused, "ioctl", &LOW_EQUAL(1, TIOCSTI), 1);
    layer_add(layer, refused, "ioctl", &LOW_EQUAL(1, TIOCLINUX), 1);
    /* Its flags are in memory, where no filter can read them. On ENOSYS, and only then, libc falls back to
     * clone. */
    layer_add(layer, ACTION_QUIET(ENOSYS), "clone3", NULL, 0);
    if (policy_writes_host(policy))
        forbid_setid_modes(layer);
    /* No filter sees the modes that it is given. */
    if (policy_mapped_write(policy))
        layer_add(layer, refused, "io_uring_setup", NULL, 0);
    if (policy->syscalls.nested)
        return;

    layer_add_all(layer, refused, MOUNT_CALLS);
    FOR_EACH (flag, namespaces) {
        layer_add(layer, refused, "clone", &LOW_BITS(0, *flag, *flag), 1);
        layer_add(layer, refused, "unshare", &LOW_BITS(0, *flag, *flag), 1);
    }
}

static void add_allowances(struct layer *layer, const struct policy *policy)
{
    FOR_EACH_IN (name, policy->syscalls.allow.items, policy->syscalls.allow.count)
        layer_add(layer, SCMP_ACT_ALLOW, *name, NULL, 0);
    if (policy->syscalls.nested)
        layer_add_all(layer, SCMP_ACT_ALLOW, MOUNT_CALLS " clone unshare sethostname");
    if (policy->syscalls.containers) {
        /* For the rules of a named network. The kernel lets the agent change only its own namespaces'. */
        const struct scmp_arg_cmp netfilter[] = {LOW_EQUAL(0, AF_NETLINK), LOW_EQUAL(2, NETLINK_NETFILTER)};
        layer_add(layer, SCMP_ACT_ALLOW, "socket", netfilter, ARRAY_SIZE(netfilter));
    }
}

static int check_allowances(const struct policy *policy, struct error *error)
{
    FOR_EACH_IN (name, policy->syscalls.allow.items, policy->syscalls.allow.count) {
        const char *origin = policy_origin(policy, "syscalls", "allow", *name);
        if (equal(*name, "clone3"))
            return fail(error, EINVAL, "%s: clone3 can't be allowed; programs fall back to clone", origin);
        if (!policy->syscalls.nested && listed(MOUNT_CALLS, *name))
            return fail(error, EINVAL, "%s: allow can't open %s; that takes nested = yes", origin, *name);
    }
    return 0;
}

/* Makes an ABI's calls seem not to exist, from the one after `above` to the one before `below`. */
static int emit_missing_calls(struct filter *filter, uint32_t abi, int above, int below)
{
    const struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, abi == SCMP_ARCH_X32 ? SCMP_ARCH_X86_64 : abi, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)below, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)above, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, ACTION_QUIET(ENOSYS)),
    };
    if (filter->length + ARRAY_SIZE(code) > BPF_MAXINSNS - PASS_CHECK_LENGTH)
        return -E2BIG;
    memcpy(filter->code + filter->length, code, sizeof(code));
    filter->length += ARRAY_SIZE(code);
    return 0;
}

/* As in runc. Programs try a new call first, and use the old way only if it seems not to exist. */
static int emit_newer_calls(struct filter *filter, const struct chain *profile)
{
    int r = 0;
    for (size_t i = 0; i <= profile->architecture_count && r == 0; i++) {
        const uint32_t abi = chain_architecture(profile, i);
        r = emit_missing_calls(filter, abi, profile->newest[i], numbering_end(abi));
    }
    return r;
}

/* For a libseccomp that is too old to make a rule about its mode. */
static int emit_no_fchmodat2(struct filter *filter, const struct chain *chain)
{
    int r = 0;
    for (size_t i = 0; i <= chain->architecture_count && r == 0; i++) {
        const uint32_t abi = chain_architecture(chain, i);
        const int number = FCHMODAT2 | (abi == SCMP_ARCH_X32 ? X32_BIT : 0);
        r = emit_missing_calls(filter, abi, number - 1, number + 1);
    }
    return r;
}

int filter_compile(const struct policy *policy, const struct bytes *profile, struct filter *out,
                   struct error *error)
{
    CLEANUP(layer_free) struct layer questions = {0};
    CLEANUP(layer_free) struct layer refusals = {0};
    CLEANUP(layer_free) struct layer floor = {0};
    CLEANUP(layer_free) struct layer allowances = {0};
    CLEANUP(layer_free) struct layer base = {0};
    struct chain chain = {0};

    int r = check_allowances(policy, error);
    if (r < 0)
        return r;
    if (!profile->data)
        default_profile(&base, &chain);
    else if ((r = import_profile(profile, &base, &chain, error)) < 0)
        return fail(error, -r, "%s: %s", policy->syscalls.profile, error->text);
    const bool allows_the_unknown = base.fallback == SCMP_ACT_ALLOW || base.fallback == SCMP_ACT_LOG;
    /* The newest of the login program's exemptions, which the keeper must get to see. */
    chain_note_call(&chain, "prlimit64");
    /* The profile's own: a new call that the floor or the policy names says nothing about its neighbours. */
    const struct chain profile_chain = chain;

    layer_open(&questions, &chain, ACTION_NEXT);
    /* Once ours is closed, as at logout, the kernel would hand every refused call to a listener of the
     * agent's. */
    layer_add(&questions, ACTION_QUIET(EBUSY), "seccomp",
              &LOW_BITS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_FILTER_FLAG_NEW_LISTENER), 1);
    layer_add(&questions, SCMP_ACT_NOTIFY, "prctl", &LOW_EQUAL(0, KEEPER_CALL), 1);
    /* agentsh won't go on without shielding itself from what it starts. */
    const struct scmp_arg_cmp shield[] = {LOW_EQUAL(0, PR_SET_DUMPABLE), LOW_EQUAL(1, 0)};
    layer_add(&questions, SCMP_ACT_ALLOW, "prctl", shield, ARRAY_SIZE(shield));
    /* A login program that changes its own real ids is about to become the command, and must fork first. */
    static const char *const set_id[] = {"setuid", "setreuid", "setresuid",
                                         "setgid", "setregid", "setresgid"};
    FOR_EACH (name, set_id)
        layer_add(&questions, SCMP_ACT_NOTIFY, *name, &SCMP_A0_64(SCMP_CMP_LT, UINT32_MAX), 1);
    if (!policy->syscalls.subprocesses)
        layer_add_all(&questions, SCMP_ACT_NOTIFY, "execve execveat");
    layer_open(&refusals, &chain, ACTION_NEXT);
    add_refusals(&refusals, policy);
    layer_open(&floor, &chain, ACTION_NEXT);
    add_floor(&floor, policy);
    layer_open(&allowances, &chain, ACTION_NEXT);
    add_allowances(&allowances, policy);

    out->length = 0;
    r = layer_emit(&questions, out);
    out->policy_start = out->length;
    r = r ?: layer_emit(&refusals, out);
    r = r ?: layer_emit(&floor, out);
    if (policy_writes_host(policy) && seccomp_syscall_resolve_name("fchmodat2") < 0)
        r = r ?: emit_no_fchmodat2(out, &chain);
    r = r ?: layer_emit(&allowances, out);
    if (!allows_the_unknown)
        r = r ?: emit_newer_calls(out, &profile_chain);
    r = r ?: layer_emit(&base, out);
    if (r == -E2BIG)
        return fail(error, E2BIG,
                    "%s: the seccomp filter exceeds the kernel's %d instructions; use fewer rules",
                    policy->syscalls.profile, BPF_MAXINSNS);
    return r < 0 ? fail_with(error, r, "can't compile the seccomp filter") : 0;
}
