#!/usr/bin/env bats
# The default seccomp filter. syscall-probe reports the filter's own verdict, apart from the kernel's.
# tier: first
load ../lib/helpers

setup_file() {
    make_account alice
    make_agent bot
}

# assert_verdict VERDICT CALL...: on every way in, the agent gets VERDICT for calls that alice may make.
assert_verdict() {
    local verdict=$1
    shift
    run via su alice "syscall-probe $*"
    assert_output "$(printf '%s: allowed\n' "$@")"
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot "syscall-probe $*"
        assert_output "$(printf "%s: $verdict\n" "$@")"
    done
}

@test "ordinary calls are allowed" {
    assert_verdict allowed getpid ptrace memfd_create clone-{process,thread} ioctl-TIOCGWINSZ \
        socket-{unix,inet,inet6,route}
}

@test "mounting and chroot are refused" {
    assert_verdict EPERM mount umount2 pivot_root chroot fsopen fsconfig fsmount fspick open_tree move_mount \
        mount_setattr
}

@test "making and joining namespaces is refused" {
    assert_verdict EPERM setns {clone,unshare}-{user,mnt,pid,net,ipc,uts,cgroup} unshare-time
    via ssh alice 'unshare --user true'
    run via ssh bot 'unshare --user true'
    assert_contains 'Operation not permitted'
}

@test "bpf, perf, modules and kexec are refused" {
    assert_verdict EPERM bpf perf_event_open {init,finit,delete}_module kexec_load kexec_file_load
}

@test "keyrings, userfaultfd, io_uring and file handles are refused" {
    assert_verdict EPERM keyctl add_key request_key userfaultfd io_uring_{setup,enter,register} open_by_handle_at
}

@test "terminal injection is refused, whatever is in the request's high bits" {
    assert_verdict EPERM ioctl-{TIOCSTI,TIOCLINUX}{,-high}
}

@test "unusual socket families are refused" {
    assert_verdict EPERM socket-{vsock,vsock-high,packet,alg}
}

@test "clone3 and calls newer than the filter give ENOSYS, so that libc falls back" {
    assert_verdict ENOSYS clone3 999
}

@test "the x32 ABI gives ENOSYS" {
    [[ $(uname -m) == x86_64 ]] || skip_because 'x32 exists only on x86-64'
    assert_verdict ENOSYS x32-{getpid,mount}
}

@test "the 32-bit ABI gives ENOSYS" {
    [[ $(syscall-probe i386-getpid) == *allowed ]] || skip_because 'this kernel runs no i386 calls'
    assert_verdict ENOSYS i386-{getpid,mount}
}

@test "changing to another uid or gid fails" {
    for option in --reuid=0 --euid="$(id -u alice)" '--regid=0 --keep-groups' --groups=0; do
        sh -c "setpriv $option true"
        for way in "${WAYS_IN[@]}"; do
            run -127 via "$way" bot "setpriv $option true"
            assert_contains 'Operation not permitted'
        done
    done
}
