#!/usr/bin/env bats
# Logins on dm-crypt, cgroup version 2 and systemd, and one image shared by both back ends and cryptsetup.
load ../login/helpers
load ../login/confinement

IMAGE=/var/lib/agentsh/bot.luks

setup_file() {
    install_whereami
    make_agent bot
}

teardown() {
    release_sessions
    write_policy bot
    assert_nothing_left
}

use_backend() {
    assert_nothing_left
    write_policy bot "backend = $1"
}

# write_files DIRECTORY and check_files DIRECTORY print scripts. Odd sizes cross sector boundaries.
write_files() {
    echo "mkdir -p $1 && cd $1 && for size in 1 4097 3000001; do head -c \$size /dev/urandom >data\$size; done &&
        md5sum data* >sums"
}

check_files() {
    echo "cd $1 && md5sum --check --strict sums"
}

# with_cryptsetup SCRIPT: checks the filesystem, then runs SCRIPT in it.
with_cryptsetup() {
    assert_nothing_left
    cryptsetup open --key-file "$POLICY_DIR/keys/bot.key" "$IMAGE" stock
    local status=0
    e2fsck -fn /dev/mapper/stock && unshare --mount sh -ec "mount /dev/mapper/stock /mnt; cd /mnt; $1" || status=$?
    cryptsetup close stock
    return "$status"
}

@test "a login is confined, on dm-crypt, which is never mounted on the host" {
    hold_session ssh bot 'git init -q x'
    run dmsetup table
    assert_matches ' crypt aes-xts-plain64 '
    refute pgrep -x agentsh-volume
    refute grep -E '/dev/(dm-|mapper)' /proc/1/mountinfo
    run leftovers
    assert_contains /dm/name
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot 'ls /workspace/x/.git/HEAD && whereami'
        assert_success
        assert_confined bot
    done
}

@test "what either back end writes opens, whole, with the other and with stock cryptsetup" {
    use_backend dm-crypt
    via su bot "$(write_files by-kernel)"
    with_cryptsetup "$(check_files "\$(find . -name by-kernel)")"

    use_backend fuse
    hold_session su bot "($(check_files by-kernel)) && $(write_files by-server)"
    pgrep -x agentsh-volume
    assert_equal "$(dmsetup ls)" 'No devices found'
    release_sessions
    with_cryptsetup "$(check_files "\$(find . -name by-server)") && $(write_files ../by-cryptsetup)"
    via su bot "$(check_files by-cryptsetup)"

    use_backend dm-crypt
    via su bot "($(check_files by-server)) && $(check_files by-cryptsetup)"
}
