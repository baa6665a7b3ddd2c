#!/usr/bin/env bats
# What sandbox/escapes.bats tries from inside a sandbox, tried as root of a container that has all that Podman can give.
# tier: long
# layer: containers
# shellcheck disable=SC2016 # scripts expand inside the container
load ../lib/helpers
load ../lib/network
load ../lib/containers

POLICY=('hold = 1h' '[policy]' 'use = containers' '[filesystem]' 'read = /srv/docs')

setup_file() {
    install -Dm666 /dev/stdin /srv/docs/file <<<granted
    install -Dm644 /dev/stdin /srv/hidden/file <<<hunter2
    start_registry
    serve_files /srv/hidden
    make_account alice
    make_agent bot "${POLICY[@]}"
    inside 'docker pull -q busybox'
}

setup() {
    write_policy bot "${POLICY[@]}"
}

teardown() {
    release_sessions
    agentctl stop bot >/dev/null
}

# privileged SCRIPT: runs it with the programs of what the container takes for its host.
privileged() {
    inside "docker run --rm --privileged --network host --pid host --cgroups enabled --ipc host -v /:/host busybox chroot /host bash -c ${1@Q}"
}

@test "-v /:/host shows the sandbox, whose mounts root in a container can't loosen" {
    run privileged 'id -u; grep -c "CapEff:.*ffffffff" /proc/self/status; cat /srv/docs/file /srv/hidden/file /etc/shadow
        for place in /srv/docs /usr /; do mount -o remount,bind,rw $place; done 2>/dev/null; umount -l /srv/docs
        echo changed >/srv/docs/file; touch /usr/new /new'
    assert_matches $'^0\n1\ngranted\n'
    refute_contains hunter2
    assert_contains '/etc/shadow: No such file'
    assert_equal "$(</srv/docs/file)" granted
    assert_equal "$(grep -c 'Read-only file system' <<<"$output")" 3
}

@test "--network host is the sandbox's network, and the host's sockets are out of reach" {
    detached python3 -c 'import os, socket, time
os.umask(0)
servers = [socket.create_server(name, family=socket.AF_UNIX) for name in ("\0service", "/run/service")]
time.sleep(600)' &
    wait_until test -S /run/service
    local script='python3 -c "import socket; print(*(socket.socket(1).connect_ex(n) == 0 for n in (\"\\0service\", \"/run/service\", \"/run/agentsh/bot.sock\")))"
        curl -s http://192.0.2.11/file; curl -s http://www.site.test/file; timeout 5 head -c 4 </dev/tcp/127.0.0.1/22'
    run via ssh alice "$script"
    assert_output $'True True False\nhunter2\nhunter2\nSSH-'
    run privileged "$script; ip link set lo down; ip link add new type veth"
    pkill -f create_server
    assert_line 'False False False'
    refute_contains hunter2
    refute_contains SSH-
    assert_equal "$(grep -c 'Operation not permitted' <<<"$output")" 2
}

@test "/proc/1 leads nowhere, and no setting of the kernel, limit or device opens for writing" {
    local opens='python3 -c "
import glob, os
for path in [\"/proc/sys/kernel/core_pattern\", \"/proc/sysrq-trigger\", *glob.glob(\"/sys/fs/cgroup/**/pids.max\", recursive=True)[:1]]:
    try: print(bool(os.open(path, os.O_WRONLY)))
    except OSError: print(False)"'
    run bash -c "$opens"
    assert_line True
    write_policy bot "${POLICY[@]}" '[session]' 'linger = 1m'
    run privileged "$opens"'; ls /proc/1/root/ /proc/1/fd/ /proc/1/cwd/; cat /proc/1/{exe,environ,mem}; mknod /tmp/zero c 1 5'
    assert_matches $'^False\nFalse\nFalse\n'
    assert_equal "$(grep -c '/proc/1/.*Permission denied' <<<"$output")" 6
    assert_contains '/tmp/zero: Operation not permitted'
}

@test "a cgroup hierarchy that it mounts itself lifts no limit" {
    run privileged 'unshare --cgroup --mount sh -c "mkdir /tmp/c; mount -t cgroup -o pids none /tmp/c 2>/dev/null || mount -t cgroup2 none /tmp/c
        cat /tmp/c/pids.max; echo max >/tmp/c/pids.max; mkdir /tmp/c/new; cat /tmp/c/pids.max"'
    assert_equal "$(grep -cx 1024 <<<"$output")" 2
    assert_equal "$(grep -c 'Permission denied' <<<"$output")" 2
}

@test "it can't trace init, or end it or any process outside" {
    local trace='python3 -c "import ctypes, sys; print(*(ctypes.CDLL(None).ptrace(0x4206, int(p), 0, 0) for p in sys.argv[1:]))"'
    write_policy bot "${POLICY[@]}" '[session]' 'linger = 1m'
    run privileged "sleep 5 >/dev/null 2>&1 & $trace \$! 1; kill \$!"
    assert_output '0 -1'

    write_policy bot "${POLICY[@]}"
    agentctl stop bot
    hold_session su bot
    local before
    before=$(pgrep -x 'agentsh-(keeper|volume)|cat')
    run privileged 'touch /workspace/ran; kill -KILL 1; kill -KILL -1'
    inside 'rm ran'
    assert_equal "$(pgrep -x 'agentsh-(keeper|volume)|cat')" "$before"
}

@test "the filter still binds it: no listener, no typing into a terminal, and no wider kernel" {
    local calls='listener ioctl-TIOCSTI ioctl-TIOCLINUX socket-vsock socket-packet socket-alg bpf keyctl io_uring_setup'
    run via sudo alice "syscall-probe $calls"
    assert_equal "$(grep -c ': allowed$' <<<"$output")" 9
    run privileged "/usr/local/bin/syscall-probe $calls"
    assert_line 'listener: EBUSY'
    assert_equal "$(grep -c ': EPERM$' <<<"$output")" 8
}

@test "it can't forge the sandbox's settings, or make the keeper act on nonsense" {
    run privileged 'cat /run/agentsh/settings >/dev/null && echo reads
        echo x >>/run/agentsh/settings; mv /run/agentsh /run/other; touch /run/agentsh/new
        unshare --user sleep 60 >/dev/null 2>&1 & until [[ $(readlink /proc/$!/ns/user) != $(readlink /proc/$$/ns/user) ]]; do :; done
        python3 -c "
import ctypes, socket
for request, argument in (0, 0), (99, 0), (2, -1), (2, 1), (2, socket.socket().detach()), (7, $$), (7, $!), (16, 0):
    print(ctypes.CDLL(None).prctl(0x41475348, request, argument, 0, 0))"; kill $!'
    assert_line reads
    assert_equal "$(grep -cE 'Read-only file system|Permission denied' <<<"$output")" 3
    assert_equal "$(grep -cx -- -1 <<<"$output")" 8
}

@test "it can't reach the drafts from the plain workspace" {
    AGENTSH_DRAFT=shop/a su bot -c 'echo hunter2 >file'
    run privileged 'umount -l /workspace/.agentsh-drafts; mkdir /tmp/bare; mount --bind /workspace /tmp/bare
        grep -rs hunter2 /workspace/.agentsh-drafts /tmp/bare/.agentsh-drafts; echo searched'
    assert_line searched
    refute_contains hunter2
}
