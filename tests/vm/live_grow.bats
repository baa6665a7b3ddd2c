#!/usr/bin/env bats
# Growing a volume that is in use takes CAP_SYS_RESOURCE, which only the VM is sure to have.
# tier: long
load ../lib/helpers
load ../lib/volume

setup_file() {
    make_agent bot 'size = 32M'
}

teardown() {
    release_sessions
}

grow_while_full() {
    fresh_volume 'size = 32M' "backend = $1"
    hold_session runuser bot 'seq 100000 >first; cksum first >sums; ! fallocate -l 40M big'
    refute --saying 'can only grow' agentctl volume grow bot 16M
    run agentctl volume grow bot 128M
    assert_output "Grew $IMAGE from 32M to 128M."
    agentctl volume grow bot 128M
    as_bot 'rm big; fallocate -l 80M big; mkdir more; seq 500000 >more/second; cksum more/second >>sums'
    assert_equal "$(agentctl status bot --json | jq '.accounts[0].sessions | length')" 1

    release_sessions
    wait_locked
    assert_nothing_left
    agentctl volume check bot
    as_bot 'cksum first more/second | cmp - sums'
}

@test "a full volume grows while a session has it, on dm-crypt" {
    grow_while_full dm-crypt
}

@test "a full volume grows while a session has it, on the user-space server" {
    grow_while_full fuse
}
