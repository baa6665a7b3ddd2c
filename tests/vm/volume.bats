#!/usr/bin/env bats
# memory: 192
# tier: long
# Volumes with little memory, and what only dm-crypt does.
# shellcheck disable=SC2016 # scripts are for the agent's shell
load ../lib/helpers
load ../lib/volume

setup_file() {
    make_agent bot 'size = 512M'
}

teardown() {
    release_sessions
    write_policy bot
    assert_nothing_left
}

# More than the VM's memory, so that writeback has to run while none is free.
write_heavily() {
    write_policy bot "backend = $1"
    timeout 200 runuser -u bot -- sh -ec '
        while sync; do sleep 0.5; done &
        dd if=/dev/zero of=/workspace/big bs=1M count=200 conv=fsync
        rm /workspace/big'
}

@test "heavy writes with a sync loop don't deadlock on dm-crypt" {
    write_heavily dm-crypt
}

@test "heavy writes with a sync loop don't deadlock on the user-space server" {
    write_heavily fuse
}

@test "the mapping doesn't show its key, and cryptsetup's own mapping keeps logins out" {
    hold_session runuser bot
    run dmsetup table --showkeys
    assert_contains ' :64:logon:cryptsetup:'
    release_sessions
    wait_locked

    cryptsetup open --key-file "$KEY" "$IMAGE" stock
    run as_bot true
    cryptsetup close stock
    assert_login_refused 'in use as /dev/loop.*cryptsetup close'
}

@test "a mapping left by a kill just after its activation is cleared by the next login" {
    # The device is first looked at between making the mapping and arranging for its removal.
    node=/dev/mapper/agentsh-bot+$(basename "$(losetup --find)")
    run strace -o /dev/null -P "/dev/dm-0" -e inject=access:signal=KILL agentctl volume check bot
    assert_status 137
    dmsetup info "${node##*/}"
    refute flock -n "$IMAGE" true
    as_bot true
}

@test "grow and an ephemeral volume work on dm-crypt" {
    fresh_volume 'size = 32M'
    agentctl volume grow bot 128M
    as_bot 'fallocate -l 80M big'
    wait_locked
    write_policy bot 'type = ephemeral'
    hold_session runuser bot 'touch file'
    dmsetup ls --target crypt | grep agentsh-bot
    grep -x '/var/lib/agentsh/.* (deleted)' /sys/block/loop*/loop/backing_file
}
