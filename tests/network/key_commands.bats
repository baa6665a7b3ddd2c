#!/usr/bin/env bats
# [service] command: a key that a program prints.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/renewals

API=https://api.site.test:9443
CALL="curl -sS -o /dev/null -w '%{http_code}\n' $API"

# printer LINE...: what the key command does, once it has noted its run.
printer() {
    printf '%s\n' '#!/bin/sh' "echo \"\$(id -un) \$(id -Gn) \$HOME\" >>$VAULT/runs" "$@" >/usr/local/bin/print-key
    chmod 755 /usr/local/bin/print-key
}

# serve [LINE...]
serve() {
    allow www.site.test:443 '[service api]' "url = $API" 'header = Authorization: Bearer %s' 'env = API_KEY' \
        'deny = * /secret' 'command = /usr/local/bin/print-key' 'user = alice' "$@"
}

runs() {
    wc -l <"$VAULT/runs"
}

setup_file() {
    start_servers
    start_keyed_servers 9443
    make_account alice
    groupadd vault
    usermod -aG vault alice
    install -d -g vault -m 770 "$VAULT"
    make_agent bot 'type = tmpfs'
}

setup() {
    serve
    printer "cat $VAULT/good"
    expire
    install -o alice /dev/null "$VAULT/runs"
    rm -f "$VAULT/go"
    empty_logs
    : >/var/log/keyed
}

teardown() {
    agentctl stop bot >/dev/null
}

@test "the command runs as its user, only for an allowed request, and its key is kept across logins" {
    run inside "$CALL/secret"
    assert_output 403
    assert_equal "$(runs)" 0
    run inside "$CALL/a; $CALL/b"
    assert_output $'200\n200'
    assert_nothing_left
    run inside "$CALL/c"
    assert_output 200
    assert_equal "$(<"$VAULT/runs")" 'alice alice vault /home/alice'
    assert_equal "$(stat -c '%U %a' /run/agentsh/bot.renewed:*)" 'root 600'

    agentctl stop bot
    inside "$CALL/d"
    assert_equal "$(runs)" 2
}

@test "it runs once for many requests in several sandboxes, and other requests go on meanwhile" {
    local login logins=()
    printer "until [ -e $VAULT/go ]; do sleep 0.05; done" "cat $VAULT/good"
    for login in 1 2 3; do
        inside "for i in 1 2 3 4; do $CALL/a & done; curl -s https://www.site.test/; wait" >"$BATS_TEST_TMPDIR/$login" &
        logins+=($!)
    done
    for login in 1 2 3; do
        wait_until grep -q 'served by' "$BATS_TEST_TMPDIR/$login"
    done
    wait_until test -s "$VAULT/runs"
    run grep -E '^(Uid|CapEff|Seccomp):' "/proc/$(pgrep -o -x agentsh-renewer)/status"
    assert_matches "Uid:.$(id -u _agentsh).*CapEff:.0{16}.*Seccomp:.2"
    touch "$VAULT/go"
    wait "${logins[@]}"
    assert_equal "$(cat "$BATS_TEST_TMPDIR"/[123] | grep -c '^200$')" 12
    assert_equal "$(runs)" 1
}

@test "it runs again after its lifetime, or when the line changes" {
    serve 'lifetime = 1s'
    run inside "$CALL/a; sleep 1.1; $CALL/a"
    assert_output $'200\n200'
    assert_equal "$(runs)" 2
    serve
    inside "$CALL/a"
    serve 'command = /usr/local/bin/print-key other'
    inside "$CALL/a"
    assert_equal "$(runs)" 4
}

@test "a key that the server refuses is renewed, and the request goes again, body and all" {
    local way
    talk
    digest=$(say 'head -c 3000000 /dev/urandom >body; sha256sum <body')
    say "$CALL/a"
    for way in "--data-binary @body $API/a" "--http1.1 -T - $API/a" "--data-binary @body $API/hasty"; do
        expire
        run say "curl -sS $way <body"
        assert_output "${digest%% *}"
    done
    assert_equal "$(cut -d ' ' -f 3 /var/log/keyed | xargs)" '200 401 200 401 200 401 200'
    assert_equal "$(runs)" 4
    wait_until test "$(requests | wc -l)" = 4
    run requests
    refute_contains 401
}

@test "a POST goes once after any other failure, with the same key, or if it was too large to keep" {
    talk
    run say "$CALL/broken -d x; $CALL/never -d x"
    assert_output $'500\n401'
    expire
    run say "head -c 17000000 /dev/zero >body; $CALL/large --data-binary @body; $CALL/next"
    assert_output $'401\n200'
    assert_equal "$(</var/log/keyed)" $'POST /broken 200\nPOST /never 401\nPOST /large 401\nGET /next 200'
}

@test "an agent can't have the command run without end" {
    printer 'echo "made-up-token-number-$$"'
    began=$SECONDS
    run inside "for i in \$(seq 30); do $CALL/never; done | uniq"
    assert_output 401
    (($(runs) >= 7 && $(runs) <= 8 + (SECONDS - began) / 10)) || fail "it ran $(runs) times"
}

@test "the key shows in no answer, variable, log or report" {
    run inside "curl -s $API/echo $API/never; env; agentsh --info; agentsh --why"
    assert_contains 'refused: Bearer ****'
    refute_contains made-up-token
    assert_nothing_left
    run agentctl explain bot
    assert_matches 'command = /usr/local/bin/print-key'
    refute grep made-up-token "$AUDIT_LOG" /var/log/syslog
}

@test "a command that fails is named by the refusal, check, doctor and why, and what it printed is not" {
    printer "cat $VAULT/good" "cat $VAULT/good >&2" 'exit 3'
    run inside "curl -sS $API/a"
    assert_output 'agentsh: [service api] has no key: its command failed with status 3; see agentctl check bot'
    assert_nothing_left
    run agentctl check bot
    assert_contains 'got no key the last time: its command failed with status 3'
    assert_contains "bot.conf:$(grep -n '^command' "$POLICY_DIR/accounts/bot.conf" | cut -d : -f 1): [service api]"
    assert_contains 'sudo -H -u alice /usr/local/bin/print-key'
    run agentctl doctor
    assert_contains 'its command failed with status 3'
    run agentctl why bot
    assert_contains "its key couldn't be renewed"
    refute grep -r made-up-token "$AUDIT_LOG" /var/log/syslog /run/agentsh

    printer 'printf "made-up-token\r\nX-Other: header\n"'
    run inside "curl -sS $API/a"
    assert_contains 'printed no key: the key has a second line'
    printer yes
    run inside "curl -sS $API/a"
    assert_contains 'printed more than 8192 bytes'
    assert_silent cat /var/log/keyed
    printer "cat $VAULT/good >/dev/stdout" 'sleep 3 &'
    run inside "$CALL/a"
    assert_output 200
}

@test "a program or a script that others can change is not run, and nor is any as an agent" {
    chown alice /usr/local/bin/print-key
    run inside "curl -sS $API/a"
    assert_contains 'its command or its user is unfit'
    run agentctl check bot
    assert_contains '/usr/local/bin/print-key: a user other than root can write it'
    serve 'command = /bin/sh /usr/local/bin/print-key'
    run inside true
    assert_login_refused 'alice runs the key command, which uses /usr/local/bin/print-key'
    chown root /usr/local/bin/print-key

    for user in bot _agentsh nobody-at-all; do
        serve "user = $user"
        run inside "curl -sS $API/a"
        assert_contains 'its command or its user is unfit'
    done
    assert_equal "$(runs)" 0
}

@test "a command needs its user, and secret says that it has the place of a stored key" {
    run agentctl secret set bot api <<<made-up-key-of-some-length
    assert_contains '[service api] gets its key from that command'
    run agentctl secret list bot
    assert_matches 'api +command +/usr/local/bin/print-key'
    serve 'user ='
    run agentctl check bot
    assert_failure
    assert_contains '[service api] has command, and so needs user'
}
