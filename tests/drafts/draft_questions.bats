#!/usr/bin/env bats
# The questions of agentdraft run, in the real tmux, and on the real D-Bus with probes/mock-desktop.c.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/ask

SCREEN=/tmp/screen
BUS=unix:path=/home/alice/bus
DESKTOP=/home/alice/desktop
NOTIFICATIONS=(org.freedesktop.Notifications /org/freedesktop/Notifications org.freedesktop.Notifications)

setup_file() {
    start_servers
    make_people '[policy]' 'use = ask'
    # Her rule as an older sudo-rs reads it, which takes a * literally.
    sed -i 's/ \*/ never/g' /etc/sudoers.d/agentsh-bot+alice
    detached setsid --fork runuser -u alice -- dbus-daemon --session --address "$BUS"
    wait_until test -S /home/alice/bus
    detached setsid --fork runuser -u alice -- env "DBUS_SESSION_BUS_ADDRESS=$BUS" mock-desktop "$DESKTOP"
    wait_until grep -qs ready "$DESKTOP"
}

setup() {
    new_project
    empty_logs
    truncate -s 0 "$DESKTOP"
}

teardown() {
    agentctl stop bot >/dev/null
    as_alice tmux kill-server 2>/dev/null || true
    tmux kill-server 2>/dev/null || true
    wait_until refute pgrep -x agentsh-approve
    wait_until refute pgrep -x agentdraft
}

# in_tmux LINE: runs it in her tmux. Root's tmux is her terminal, so that a test can see a popup and type.
in_tmux() {
    detached env LANG=C.UTF-8 tmux new-session -d -x 100 -y 30 runuser -u alice -- env -u TMUX tmux new-session "$1; sleep 100"
}

shows() {
    tmux capture-pane -p >"$SCREEN" && grep -q "$1" "$SCREEN"
}

code_for() {
    grep -oP "\d{3}(?=  $1)" "$SCREEN"
}

on_desktop() {
    runuser -u alice -- env DISPLAY=:0 "DBUS_SESSION_BUS_ADDRESS=$BUS" "$@"
}

press() {
    on_desktop busctl --user call "${NOTIFICATIONS[@]}" Press s "$1"
}

@test "in tmux the question is a popup, which neither the agent's output nor her ordinary typing answers" {
    in_tmux 'agentdraft run bot -- bash -c "(sleep 1; seq 100 999; echo yes) & curl -sS https://new.site.test >/tmp/got; wait; cat /tmp/got"'
    wait_until shows 'Type a number'
    grep -q new.site.test:443 "$SCREEN"
    tmux send-keys yes Enter y Enter always Enter no Enter 1 Enter Enter Escape Enter
    wait_until refute pgrep -u bot -x sleep
    wait_until shows 'Type a number'
    assert_silent answers
    as_alice tmux capture-pane -p -S - >/tmp/pane
    refute grep -q 'Type a number' /tmp/pane

    tmux send-keys "$(code_for yes)" Enter
    wait_until shows 'served by'
    logged answers 'new.site.test:443 yes alice'
    assert_equal "$(jq -r 'select(.event == "answer").draft' "$AUDIT_LOG")" "$(draft_name default)"
}

@test "a popup closes once its question is settled elsewhere, and the next one comes" {
    in_tmux 'agentdraft run bot -- curl -sS https://one.site.test https://two.site.test'
    wait_until shows one.site.test:443
    agentctl allow bot one.site.test:443 --for 1m
    wait_until shows 'two.site.test:443'
    wait_until shows 'Type a number'
    tmux send-keys "$(code_for no)" Enter
    wait_until shows 'said no'
}

@test "a detached run's popup comes after its pane has gone, and on a small terminal" {
    in_tmux 'agentdraft run bot --detach -- sh -c "until test -e /tmp/go; do sleep 0.1; done; curl https://five.site.test"'
    wait_until shows started
    as_alice tmux new-window \; kill-window -t 0
    tmux resize-window -x 60 -y 14
    in_draft 'touch /tmp/go'
    wait_until shows 'Type a number'
    tmux send-keys "$(code_for yes)" Enter
    agentdraft wait bot
}

@test "on a desktop it is a notification with buttons, for a detached run too, and only for that draft" {
    on_desktop agentdraft run bot --detach -- curl -sS https://three.site.test https://four.site.test
    wait_until grep -q 'shown.*three.site.test:443.*|no|No|yes|For this sandbox|always|Always$' "$DESKTOP"
    run inside 'curl -sS -m 10 https://plain.site.test'
    assert_contains 'allow = plain.site.test:443'

    on_desktop busctl --user emit "${NOTIFICATIONS[@]:1}" ActionInvoked us "$(grep -oP 'shown \K\d+' "$DESKTOP")" yes
    press default
    press always
    wait_until grep -q four.site.test "$DESKTOP"
    agentctl allow bot four.site.test:443 --for 1m
    agentdraft wait bot
    assert_equal "$(answers)" 'three.site.test:443 always alice'
    grep -x 'allow = three.site.test:443' "$POLICY_DIR/accounts/bot.conf"
    wait_until refute pgrep -x agentsh-approve
    assert_equal "$(grep -c closed "$DESKTOP")" 2
}

@test "with neither, the refusal is at once" {
    run bot 'curl -sS -m 10 https://new.site.test'
    assert_contains 'allow = new.site.test:443'
}
