#!/usr/bin/env bats
# The cgroup tree is systemd's: agentsh works in a scope that it was delegated.
load ../lib/helpers

setup_file() {
    make_agent bot 'type = tmpfs'
}

teardown() {
    release_sessions
}

@test "keeper and login are in a delegated scope, which goes with the keeper" {
    local unit
    hold_session ssh bot
    unit=$(ps -o unit= -p "$(pgrep -x agentsh-keeper)" | xargs)
    assert_equal "$(systemctl show --value -p Delegate "$unit")" yes
    assert_equal "$(<"/proc/$(pgrep -u bot -x cat)/cgroup")" "0::/agentsh.slice/$unit/agent-bot"
    [[ ! -e /sys/fs/cgroup/agentsh ]]

    systemctl daemon-reload
    assert_equal "$(<"/sys/fs/cgroup/agentsh.slice/$unit/agent-bot/pids.max")" 1024
    release_sessions
    assert_nothing_left
    wait_until refute systemctl -q is-active "$unit"
}

@test "systemd clears up after a killed keeper" {
    hold_session runuser bot
    pkill -KILL -x agentsh-keeper
    assert_nothing_left
}
