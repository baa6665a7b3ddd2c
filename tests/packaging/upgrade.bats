#!/usr/bin/env bats
# From each release to this tree, by make install and by the package. The tests assert only what users see.
# on: upgrade
# tier: long in upgrade-make-0.1.0 upgrade-deb-0.2.0
# layer: source
# shellcheck disable=SC2016 # the scripts are for the far side
load ../lib/upgrade

setup_file() {
    live_with_release_and_upgrade
}

assert_old_keepers() {
    for name in "${OPEN_ACROSS[@]}"; do
        assert_equal "$name: $(ps -o comm= -p "$(<"$OLD/$name.keeper")")" "$name: agentsh-keeper"
    done
}

assert_logins_work() {
    for way in "${WAYS_IN[@]}"; do
        for name in "${OPEN_ACROSS[@]}"; do
            assert_confined "$way" "$name"
        done
    done
    for login in 'ssh vault@localhost' 'su - vault' 'sudo -i -u vault' 'runuser -l vault'; do
        # shellcheck disable=SC2086 # the login is several words
        run on_terminal expect '\$ $' send 'echo "on $(uname -n) $(tty)"; exit 3' -- $login
        assert_status 3
        assert_contains 'on agentsh /dev/'
    done
    assert_alice_logs_in
}

assert_gone_stays_out() {
    for way in "${WAYS_IN[@]}"; do
        run via "$way" gone 'echo ran'
        assert_failure
        # sshd hangs up on an expired account without a word.
        [[ $way == ssh ]] || assert_matches 'removed|expired'
        refute grep -x ran <<<"$output"
    done
}

# What full's policy promises, and what shows that it holds.
POLICY_SCRIPT='cat /input/file /etc/lent.conf; touch /output/made /cache/made && echo "$COLOUR $TOKEN"
    curl -sS http://www.site.test http://localhost:8000; curl -so /dev/null -w "%{http_code}\n" http://other.test
    python3 -c "import os; os.chroot(\"/\")" 2>&1 | grep -o "not permitted"; agentsh -c "uname -n"'
POLICY_OUTPUT=$'granted\nlent\ngreen hunter2\nby upstream\nserved by 127.0.0.1\n403\nnot permitted\nagentsh'

chroot_refusals() {
    agentctl log full --json | jq -s 'map(select(.syscall == "chroot")) | length'
}

has_more_chroot_refusals_than() {
    (($(chroot_refusals) > $1))
}

# lost FACTS: prints the release's facts that aren't among those.
lost() {
    LC_ALL=C comm -23 "$OLD/interface" "$1"
}

@test "the upgrade replaces the release with this tree, and warns of nothing" {
    assert_equal "$(<"$OLD/version")" "agentctl $RELEASE"
    assert_equal "$(agentctl --version)" "agentctl $(sed -n 's/^VERSION := //p' /src/Makefile)"
    refute grep -i warning "$OLD/upgrade-output"
}

@test "a session that is open across the upgrade keeps its files, its filter, its network and agentsh" {
    for name in full vault brief; do
        run in_session "$name" 'echo after >&5; cat /tmp/mark /workspace/journal; agentsh -c "uname -n"'
        assert_output $'open\nbefore\nafter\nagentsh'
    done
    refusals=$(chroot_refusals)
    run in_session full "$POLICY_SCRIPT"
    assert_output "$POLICY_OUTPUT"
    wait_until has_more_chroot_refusals_than "$refusals"
    assert_equal "$(in_session full 'agentsh --info --json' | jq -r .account)" full
}

@test "so do an open terminal, an MCP server, a restricted shell and a lingering sandbox" {
    on_old_terminal 'echo "still $mark on $(agentsh -c "uname -n")"' '^still 42 on agentsh'
    assert_equal "$(call_run_command 'uname -n')" agentsh
    tell strict 'uname -n' '^agentsh$'
    tell strict "bash -c 'id -un; true'" '^strict$'
    tell strict id 'not allowed'
    pgrep -u client -x 'tmux: server'
}

@test "the upgrade ends a keeper that only held a volume open, so that account logs in at once" {
    flock -n /var/lib/agentsh/idle.luks true
    assert_confined ssh idle
    assert_whole idle
    (($(keeper_of idle) != $(<"$OLD/idle.keeper")))
    agentctl stop idle
}

@test "a login that meets a busy keeper of the release is refused in one line, with the cure" {
    for way in "${WAYS_IN[@]}"; do
        for name in "${OPEN_ACROSS[@]}"; do
            run via "$way" "$name" 'echo ran'
            assert_login_refused 'agentctl stop'
            refute grep -x ran <<<"$output"
        done
    done
    assert_alice_logs_in
    assert_equal "$(in_session vault 'cat /tmp/mark')" open
    assert_old_keepers
}

@test "status says which accounts have such a keeper, and that their volumes are open" {
    run agentctl status
    assert_matches 'vault: .*agentctl stop'
    assert_matches 'vault +unknown .* unlocked'
    refute_contains 'idle: '
}

@test "log and why read the release's records, rotated ones too" {
    grep -q rotated.test "$OLD/log"
    agentctl log --json >now 2>complaints
    head -n "$(wc -l <"$OLD/log")" now | diff "$OLD/log" -
    assert_silent cat complaints
    run agentctl log full
    assert_matches 'rotated.test.*current.test'
    run agentctl why full
    assert_line 'allow = rotated.test:80'
    assert_line 'allow = current.test:80'
    assert_contains 'remove "deny = sched_rr_get_interval"'
}

@test "stop ends the release's sessions and locks their volumes" {
    assert_old_keepers
    for name in "${OPEN_ACROSS[@]}"; do
        agentctl stop "$name"
        refute pgrep -u "$name"
    done
    for name in full vault client; do
        flock -n "/var/lib/agentsh/$name.luks" true
    done
    assert_nothing_left
}

@test "the release's volumes open again under each kind of key, with every file whole" {
    run ssh client@localhost true
    assert_contains locked
    unlock_client
    for name in full vault client; do
        assert_whole "$name"
    done
    for name in full vault; do
        assert_equal "$(ssh "$name@localhost" cat journal)" $'before\nafter'
    done
}

@test "after stop, logins work on every way in, and the release's policies hold" {
    assert_logins_work
    for way in "${WAYS_IN[@]}"; do
        run via "$way" full "$POLICY_SCRIPT"
        assert_output "$POLICY_OUTPUT"
    done
    run ssh strict@localhost id
    assert_status 126
    run runuser -u strict -- id
    assert_status 137
    if [[ -d /srv/image ]]; then
        assert_equal "$(ssh boxed@localhost 'echo /bin/*')" /bin/sh
    fi
}

@test "the release's PAM block confines until enable --refresh has rewritten it, and then all is sound" {
    cp -a "$OLD"/pam.d/. /etc/pam.d
    assert_confined sudo brief
    assert_gone_stays_out
    agentctl enable --refresh
    agentctl check
    agentctl doctor
}

@test "the release's recovery passphrase replaces a lost key, and its snapshot rolls back" {
    agentctl stop full
    rm "$POLICY_DIR/keys/full.key"
    printf %s "$PASSPHRASE" | agentctl volume rotate-key full --key -
    assert_whole full
    agentctl stop full
    agentctl volume rollback full first --yes
    assert_whole full snapshot
}

@test "an agent that the release removed stays out, until add lets it back to its files" {
    assert_gone_stays_out
    agentctl add gone
    assert_confined ssh gone
    assert_whole gone
}

@test "an account that the release converted gets its shell back" {
    agentctl remove convert --release
    assert_equal "$(ssh convert@localhost 'echo "$SHELL on $(uname -n)"')" '/bin/bash on testhost'
}

@test "every flag, exit status, JSON field, policy key and MCP tool of the release is still there" {
    refute grep '^unexpected' "$OLD/interface"
    assert_equal "$(sed -n 's/^policy key: //p' "$OLD/interface")" "$(jq -r '.keys | keys[]' "$OLD/discovered")"
    assert_equal "$(grep -c '^flag: ' "$OLD/interface")" "$(jq '.flags | length' "$OLD/discovered")"
    /src/tests/upgrade/interface observe "$OLD/discovered" >facts
    run lost facts
    assert_success
    [[ -z $output ]] || fail "lost since $RELEASE:"$'\n'"$output"$'\n'"$(grep '^unexpected' facts)"
}

@test "that comparison notices a loss of each kind" {
    mkdir lossy
    install /dev/stdin lossy/agentctl <<'END'
#!/bin/bash
[[ $* != *--since* ]] || exit 2
[[ $* != *--follow* && $* != *' -f' ]] || exec /usr/sbin/agentctl "$@"
[[ $1 != check ]] || ! grep -qs 'type = ephemeral' "${2-}" || exit 1
[[ $1 != remove ]] || { renamed=$(sed 's/"milliseconds"/"millisecondz"/' "$LOG") && echo "$renamed" >"$LOG"; }
/usr/sbin/agentctl "$@" | sed 's/"memory_bytes"/"memory"/; s/"upstream"/"proxy"/'
status=${PIPESTATUS[0]}
[[ $* != 'add root' ]] || status=3
exit "$status"
END
    install /dev/stdin lossy/runuser <<'END'
#!/bin/bash
set -o pipefail
/usr/sbin/runuser "$@" | sed -u 's/"replace_all"/"all"/; s/"linger_seconds"/"linger"/; s/"name":"move"/"name":"rename"/'
END
    LOG=/var/log/agentsh/audit.jsonl PATH=$PWD/lossy:$PATH /src/tests/upgrade/interface observe "$OLD/discovered" >facts
    run lost facts
    refute_contains 'mcp tool read_file'
    assert_line 'flag: agentctl why --since 1'
    assert_contains "'agentctl add root': status 1"
    assert_line 'status of a session: .accounts[].memory_bytes is int'
    assert_contains "'inside agentsh --info --json': .linger_seconds is int"
    assert_line 'audit session_end: .milliseconds is int'
    assert_line 'policy key: network.upstream'
    assert_line 'policy value: scratch.type = ephemeral'
    assert_line 'mcp tool move: .name is str'
    assert_line 'mcp tool edit_file: .inputSchema.properties.replace_all is dict'
}
