#!/usr/bin/env bats
# agentctl stop, while a volume is slow to close. It can't close while the test holds its device open.
load ../lib/helpers

setup_file() {
    make_agent bot '[session]' 'ready = 0'
}

teardown() {
    let_go
    release_sessions
    assert_nothing_left
}

# Logs in, and opens the device of the session's volume.
hold_volume() {
    hold_session runuser bot 'findmnt -no SOURCE /workspace'
    local device
    device=$(grep -h ^/dev/ "$BATS_FILE_TMPDIR"/session.*/output)
    exec {HELD}<"$device"
}

let_go() {
    [[ -z ${HELD-} ]] || exec {HELD}<&-
    HELD=
}

log_out_until_closing() {
    release_sessions
    wait_until test ! -e /run/agentsh/bot.sock
}

has_ended() {
    [[ ! -e /proc/$1/fd/1 ]]
}

# It pauses only between two looks at a lock.
pauses_or_has_ended() {
    has_ended "$1" || grep -q nanosleep "/proc/$1/wchan"
}

# start_waiting COMMAND: starts agentctl COMMAND bot as $WAITER, which must not return while the volume is held.
start_waiting() {
    agentctl "$1" bot 3>&- {HELD}<&- &
    WAITER=$!
    wait_until pauses_or_has_ended "$WAITER"
    ! has_ended "$WAITER" || fail "$1 returned while the volume was unlocked"
}

assert_locked_on_return() {
    let_go
    wait "$WAITER"
    flock --nonblock /var/lib/agentsh/bot.luks true
}

@test "stop and remove wait for a volume that is already closing" {
    for command in stop remove; do
        hold_volume
        log_out_until_closing
        start_waiting "$command"
        assert_locked_on_return
    done
    agentctl add bot
}

@test "stop waits for the volume of a keeper that was killed" {
    hold_volume
    kill -KILL "$(pgrep -x agentsh-keeper)"
    wait_until flock --nonblock /run/agentsh/bot.lock true
    start_waiting stop
    assert_locked_on_return
    via runuser bot true # whose keeper clears the dead one's cgroup
}

@test "a login that unlocks the volume again does not keep stop waiting" {
    hold_volume
    log_out_until_closing
    start_waiting stop
    kill -STOP "$WAITER"
    let_go
    hold_session runuser bot
    kill -CONT "$WAITER"
    wait_until has_ended "$WAITER"
    wait "$WAITER"
    pgrep -u bot -x cat
}
