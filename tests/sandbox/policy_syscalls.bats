#!/usr/bin/env bats
# [syscalls]: the lists, imported profiles, and nested sandboxes.
load ../lib/helpers
load ../lib/policy

PODMAN=/usr/share/containers/seccomp.json
GUARDED=(mount umount2 pivot_root chroot fsopen open_tree move_mount setns {clone,unshare}-{user,mnt,pid,net}
    ioctl-{TIOCSTI,TIOCLINUX}{,-high})

setup_file() {
    make_account alice
    make_quick_agent bot
    echo hunter2 >/srv/secret
    echo '{"defaultAction": "SCMP_ACT_ALLOW", "architectures": ["SCMP_ARCH_X86", "SCMP_ARCH_X32"]}' >/srv/open.json
}

# assert_verdict WAY VERDICT CALL...
assert_verdict() {
    run launch "$1" bot syscall-probe "${@:3}"
    assert_output "$(printf "%s: $2\n" "${@:3}")"
}

@test "deny fails a call, kill ends its caller, and allow opens one, on every way in" {
    policy
    via su bot 'mkdir made && uname'
    assert_verdict su EPERM userfaultfd
    policy '[syscalls]' 'deny = mkdir, mkdirat' 'kill = sync' 'allow = userfaultfd'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot 'mkdir made; sync; echo "status $?"; syscall-probe userfaultfd'
        assert_contains 'Operation not permitted'
        assert_line 'status 159'
        assert_line 'userfaultfd: allowed'
    done
}

@test "kill beats deny, deny beats allow, and a SIGSYS handler doesn't save the caller" {
    policy '[syscalls]' 'allow = sync, memfd_create' 'kill = sync' 'deny = sync, memfd_create'
    assert_verdict su EPERM memfd_create
    run via su bot "python3 -c 'import os, signal; signal.signal(signal.SIGSYS, print); os.sync()'; echo status \$?"
    assert_line 'status 137'
}

@test "deny = setuid and deny = socket bind the agent, while every way still logs in" {
    policy
    assert_verdict su allowed setuid socket-{unix,inet}
    policy '[syscalls]' 'deny = setuid setreuid setresuid setgid setresgid setgroups' 'deny = socket'
    for way in "${WAYS_IN[@]}"; do
        assert_verdict "$way" EPERM setuid socket-{unix,inet}
    done
    for way in 'ssh -t bot@localhost' 'su -P bot -c' 'sudo -u bot sh -c'; do
        # shellcheck disable=SC2086 # several words
        run on_terminal -- $way 'id -un'
        assert_line bot
    done
}

@test "kill = setuid and kill = socket spare the login program" {
    policy '[syscalls]' 'kill = setuid setresuid socket'
    for way in "${WAYS_IN[@]}"; do
        run launch "$way" bot echo in
        assert_output in
    done
}

@test "the agent's own run of su gets none of the login program's exemptions" {
    policy '[syscalls]' 'deny = socket'
    run via su bot 'strace -qq -e trace=socket su -c true bot </dev/null'
    assert_matches 'socket\(.* EPERM'
    refute grep -E 'socket\(.* = [0-9]' <<<"$output"
}

@test "Podman's profile applies as to a container without capabilities" {
    policy '[syscalls]' "profile = $PODMAN" 'deny = memfd_create'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot 'git init -q repo && syscall-probe keyctl socket-inet bpf init_module memfd_create add_key'
        assert_output "$(printf '%s\n' {keyctl,socket-inet}': allowed' {bpf,init_module,memfd_create}': EPERM' \
            'add_key: ENOSYS')"
    done
    assert_verdict ssh EPERM "${GUARDED[@]}"
}

@test "a profile's argument rules and errnos reach the agent" {
    cat >/srv/own.json <<'JSON'
{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
  {"names": ["socket", "no_such_call"], "action": "SCMP_ACT_ERRNO", "errnoRet": 97,
   "args": [{"index": 0, "value": 10, "op": "SCMP_CMP_EQ"}]},
  {"names": ["bpf"], "action": "SCMP_ACT_KILL_PROCESS"}]}
JSON
    policy '[syscalls]' 'profile = /srv/own.json'
    run launch sudo bot syscall-probe socket-inet socket-inet6 bpf
    assert_output $'socket-inet: allowed\nsocket-inet6: EAFNOSUPPORT\nbpf: SIGSYS'
    sed -i 's/97/13/' /srv/own.json
    assert_verdict sudo EACCES socket-inet6
}

@test "the floor holds under a profile that allows everything" {
    policy '[syscalls]' 'profile = /srv/open.json' 'allow = ioctl clone unshare'
    for way in "${WAYS_IN[@]}"; do
        assert_verdict "$way" EPERM "${GUARDED[@]}"
    done
    assert_verdict su allowed bpf userfaultfd
    assert_verdict su ENOSYS clone3
}

@test "the floor and deny hold on the 32-bit ABIs that a profile admits" {
    [[ $(syscall-probe i386-getpid) == *allowed ]] || skip_because 'this kernel runs no i386 calls'
    for profile in /srv/open.json "$PODMAN"; do
        policy '[syscalls]' "profile = $profile" 'deny = setuid'
        assert_verdict su allowed i386-getpid
        assert_verdict su EPERM i386-{mount,umount,setuid32,ioctl-TIOCSTI,clone-user,unshare-user} x32-mount
    done
}

@test "a faulty or untrusted profile refuses the login" {
    policy '[syscalls]' 'profile = /srv/bad.json'
    assert_policy_refused 'bot.conf:5: .*/srv/bad.json: No such file'
    printf '{"defaultAction": "SCMP_ACT_ALLOW",\n"syscals": []}' >/srv/bad.json
    assert_policy_refused 'did you mean "syscalls"'
    : >/srv/bad.json
    assert_policy_refused 'not valid JSON'
    install -o alice /srv/open.json /srv/bad.json
    assert_policy_refused 'a user other than root can write'
}

@test "a profile on which libseccomp would hang is refused, by its rule" {
    jq -n '{defaultAction: "SCMP_ACT_ERRNO", syscalls: [2, 5] | map({name: "clone", action: "SCMP_ACT_ALLOW", args: [
        {index: ., value: 255, valueTwo: 17, op: "SCMP_CMP_MASKED_EQ"}, {index: 1, value: 9, op: "SCMP_CMP_LT"}]})}' >/srv/loop.json
    policy '[syscalls]' 'profile = /srv/loop.json'
    assert_policy_refused 'syscalls\[1\]: libseccomp hangs on this rule for clone'
}

@test "nested = yes lets bubblewrap run, and it still sees nothing of the host" {
    local bwrap='bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp'
    local look="sh -c 'echo inside; cat /srv/secret; cat /proc/[0-9]*/comm'"
    run via su alice "$bwrap $look"
    assert_line hunter2
    policy
    run via su bot "$bwrap $look"
    assert_failure
    refute_contains inside
    policy '[syscalls]' 'nested = yes'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot "$bwrap $look"
        assert_success
        assert_line inside
        assert_contains '/srv/secret: No such file'
        refute_contains sshd
    done
    assert_verdict ssh EPERM ioctl-{TIOCSTI,TIOCLINUX} bpf
}

@test "a nested sandbox can't make a read grant writable" {
    install -d -o bot /srv/lent
    policy '[syscalls]' 'nested = yes' '[filesystem]' 'read = /srv/lent:/input'
    run via su bot "unshare -rm sh -c 'mount -t tmpfs own /tmp && echo mounted
        mount -o remount,bind,rw /input; touch /input/new'"
    assert_line mounted
    assert_contains 'Read-only file system'
    assert_nothing_left
}
