#!/usr/bin/env bats
# Each list of system calls, on a processor without the older ones. make test-arm64 runs this.
load ../lib/helpers
load ../lib/confinement
load ../lib/policy

setup_file() {
    install_whereami
    make_account alice
    make_quick_agent bot
    install -d -m 777 /srv/out
    # The smallest 32-bit ARM program, which exits with 7.
    python3 - <<'PYTHON'
import struct
code = struct.pack("<3I", 0xe3a00007, 0xe3a07001, 0xef000000)
header = b"\x7fELF\1\1\1" + bytes(9) + struct.pack("<HHIIIIIHHHHHH", 2, 40, 1, 0x10054, 52, 0, 0x5000000, 52, 32, 1, 0, 0, 0)
open("/usr/local/bin/old-program", "wb").write(header + struct.pack("<8I", 1, 0, 0x10000, 0x10000, 96, 96, 5, 4096) + code)
PYTHON
    chmod 755 /usr/local/bin/old-program
}

@test "this is arm64, and the doctor finds it sound" {
    assert_equal "$(uname -m)" aarch64
    run agentctl doctor bot
    assert_line '0 faults, 0 warnings.'
}

@test "ssh, su and sudo confine the agent, and no ordinary account" {
    for way in ssh su sudo; do
        run via "$way" bot whereami
        assert_confined bot
    done
    run via su alice whereami
    assert_unconfined alice
}

@test "the login program sets up a terminal where the agent may not chown, chmod or dup3" {
    policy '[syscalls]' 'deny = fchown fchownat fchmod fchmodat dup3'
    for way in 'ssh -t bot@localhost' 'su -P bot -c' 'sudo -u bot agentsh -c'; do
        # shellcheck disable=SC2086 # several words
        run on_terminal -- $way 'chmod 700 /workspace; id -un; stat -Lc %U /proc/self/fd/0'
        assert_contains 'Operation not permitted'
        assert_equal "${lines[*]: -2}" 'bot bot'
    done
}

@test "check warns of refusing a call that arm64 lacks, and the cure refuses it" {
    policy '[syscalls]' 'deny = mkdir'
    via su bot 'mkdir made'
    run agentctl check bot
    assert_matches 'bot.conf:5: refusing mkdir has no effect.*name mkdirat too'
    policy '[syscalls]' 'deny = mkdir mkdirat'
    refute --saying 'not permitted' via su bot 'mkdir made'
    run agentctl check bot
    assert_success
    refute_contains 'no effect'
}

@test "check knows the calls that a login needs by arm64's names" {
    policy '[syscalls]' 'kill = faccessat'
    run via su bot 'echo in'
    assert_failure
    refute --saying 'no login can finish without these calls: faccessat' agentctl check bot
}

@test "no call leaves a setuid file in a write grant" {
    local calls=(fchmod fchmodat mknodat openat tmpfile)
    via su alice "cd /srv/out && make-with-mode 4755 ${calls[*]}"
    assert_equal "$(find /srv/out -perm 4755 -print -delete | wc -l)" "${#calls[@]}"
    policy '[filesystem]' 'write = /srv/out'
    run via su bot "cd /srv/out && make-with-mode 4755 ${calls[*]}"
    assert_output "$(printf '%s: EPERM\n' "${calls[@]}")"
}

@test "a 32-bit program is told why it can't run, and runs under a profile that admits it" {
    run via su alice old-program
    assert_status 7
    policy
    run via su bot old-program
    assert_contains 'old-program is a 32-bit program'
    policy '[syscalls]' 'profile = /usr/share/containers/seccomp.json'
    run via su bot old-program
    assert_status 7
}

@test "the volume server works under its filter, on what dm-crypt wrote" {
    make_agent keeper-of-files 'backend = dm-crypt'
    via su keeper-of-files 'echo kept >file'
    assert_nothing_left
    write_policy keeper-of-files 'backend = fuse'
    run via su keeper-of-files 'cat file; echo more >>file; sync file'
    assert_success
    assert_output kept
    assert_nothing_left
}

@test "the gateway and its resolver work under their filters" {
    mkdir /srv/www
    echo served >/srv/www/index.html
    detached busybox httpd -p 127.0.0.1:7000 -h /srv/www
    echo '127.0.0.1 allowed.test other.test' >>/etc/hosts
    policy '[network]' 'mode = allow' 'allow = allowed.test:7000' 'private = 127.0.0.0/8' \
        '[policy]' 'accept = local-addresses'
    run via su bot 'curl -sS allowed.test:7000; curl -sS --noproxy "*" allowed.test:7000; curl -sS other.test:7000'
    assert_equal "${lines[*]::2}" 'served served'
    assert_contains 'allow = other.test:7000'
}
