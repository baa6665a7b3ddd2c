#!/usr/bin/env bats
# After the last logout the keeper stays ready for a while, without the volume.
load ../lib/helpers

IMAGE=/var/lib/agentsh/bot.luks

setup_file() {
    make_agent bot
}

teardown() {
    release_sessions
    write_policy bot
    assert_nothing_left
}

our_processes() {
    ps -e -o comm= | awk '/^agentsh|^volume$/' | sort | xargs
}

is_at_rest() {
    [[ $(our_processes) == 'agentsh-keeper agentsh-logger volume' ]]
}

has_left() {
    [[ -z $(our_processes) ]]
}

log_in_and_rest() {
    via runuser bot "${1-true}"
    wait_until is_at_rest
}

@test "the volume locks at the last logout, and the same keeper and its waiting opener serve the next login" {
    log_in_and_rest 'echo kept >~/file'
    flock --nonblock "$IMAGE" true
    assert_silent /src/tests/host/loops
    keeper=$(pgrep -x agentsh-keeper) opener=$(pgrep -x volume)
    assert_equal "$(readlink "/proc/$opener/fd"/* | grep -c luks)" 0

    hold_session ssh bot 'grep kept ~/file'
    assert_equal "$(pgrep -x agentsh-keeper)" "$keeper"
    refute test -e "/proc/$opener"
}

@test "a keeper at rest leaves by itself" {
    write_policy bot '[session]' 'ready = 2s'
    log_in_and_rest
    PATIENCE=30 wait_until has_left
}

@test "it stands in the way of no command, and holds no filesystem of the host" {
    mkdir -p /srv/lent
    mount -t tmpfs none /srv/lent
    write_policy bot '[filesystem]' 'read = /srv/lent'
    log_in_and_rest
    umount /srv/lent
    refute grep -s /srv/lent /proc/[0-9]*/mountinfo

    assert_equal "$(agentctl status bot --json | grep -c keeper_pid)" 0
    agentctl volume rotate-key bot
    agentctl volume check bot
    is_at_rest
    log_in_and_rest
    run agentctl stop bot
    assert_output 'bot has no sessions.'
    has_left
}

@test "a change of policy, a lost key and a dead opener are all noticed" {
    log_in_and_rest
    write_policy bot '[environment]' 'set = COLOUR=green'
    assert_equal "$(via runuser bot 'printenv COLOUR')" green

    wait_until is_at_rest
    kill -KILL "$(pgrep -x volume)"
    log_in_and_rest

    key=$(find /etc/security/agentsh -name bot.key)
    mv "$key" /root/key
    run via runuser bot true
    mv /root/key "$key"
    assert_login_refused bot.key
    PATIENCE=30 wait_until has_left
}

@test "it doesn't rest if its programs were upgraded during a session" {
    local init=/usr/libexec/agentsh/init
    hold_session ssh bot
    cp -p $init $init.new
    mv $init.new $init
    release_sessions
    PATIENCE=30 wait_until has_left
}

@test "it makes way for a request of another release" {
    log_in_and_rest
    python3 -c 'import socket, struct
keeper = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
keeper.connect("/run/agentsh/bot.sock")
keeper.send(struct.pack("I", 200 << 8))
assert keeper.recv(1000) == b""'
    PATIENCE=30 wait_until has_left
}
