#!/usr/bin/env bats
# Logins that open a session with logind, at native speed.
load ../lib/helpers

@test "an agent's runtime directory is made once, with no user manager, and goes when the agent is removed" {
    # shellcheck disable=SC2016 # for the inner shell
    detached /src/tests/host/under-systemd bash -euc '
        exec >/tmp/said
        agentctl enable >/dev/null
        agentctl add bot >/dev/null
        uid=$(id -u bot)
        for _ in 1 2; do
            su bot -c true
            while loginctl list-sessions | grep -qw bot; do sleep 0.05; done
            systemctl show --value --property InvocationID "user-runtime-dir@$uid.service"
        done
        systemctl is-active "user@$uid.service" || true
        agentctl remove bot --purge --yes >/dev/null
        timeout 60 sh -c "while test -e /run/user/$uid; do sleep 0.05; done"
        find /etc/systemd/system -name "*@$uid.*"'
    run cat /tmp/said
    assert_matches '^[0-9a-f]{32}'
    assert_output "${lines[0]}"$'\n'"${lines[0]}"$'\ninactive'
}
