#!/usr/bin/env bats
# [network] ask, agentctl approve, and the owner's allow and revoke.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/ask

POLICY=$POLICY_DIR/accounts/bot.conf
SERVED='served by 192.0.2.10'
FETCH='curl -sS https://new.site.test'
# The last is steered, and the first is a request to the proxy rather than a tunnel.
WAYS=('http://a.site.test' 'https://b.site.test' '-x socks5h://127.0.0.1:3128 https://c.site.test' '--noproxy "*" https://d.site.test')

setup_file() {
    start_servers api.anthropic.com
    make_account alice
    make_account mallory
    make_agent bot 'type = tmpfs'
    make_agent other 'type = tmpfs' '[policy]' 'use = ask'
    agentctl add bot --for alice
}

setup() {
    asking
    rm -f /run/agentsh/bot.timed
    empty_logs
}

teardown() {
    rm -f /etc/sudoers.d/admin
    agentctl stop bot >/dev/null
    stop_listening
}

asking() {
    allow www.site.test:443 'ask = *:443 *.site.test:80' 'deny = bad.site.test:*' "$@"
}

# begin SCRIPT: starts it in the shell of `talk`. `finish` prints what it printed.
begin() {
    say "($1) &>/tmp/result &"
}

finish() {
    say 'wait; cat /tmp/result'
}

@test "a connection waits for a yes and then goes on, by every way out, with nothing looked up or sent before" {
    talk
    listen
    for way in "${WAYS[@]}"; do
        host=${way##*/}
        begin "curl -sS $way"
        await_question "$host:[0-9]*"
        assert_silent cat /var/log/{dns,web}
        answer yes
        assert_equal "$(finish)" "$SERVED"
        assert_equal "$(say "curl -sS $way")" "$SERVED"
        truncate -s 0 /var/log/{dns,web}
    done
    assert_equal "$(asked)" 'a.site.test:80 b.site.test:443 c.site.test:443 d.site.test:443'
    logged answers 'd.site.test:443 yes alice'
    agentctl log bot | grep 'answer .*host=a.site.test.*answer=yes.*by=alice'
}

@test "a yes is for one sandbox, and always is one line of the policy, for all" {
    cp "$POLICY" /root/before
    listen
    answer yes
    assert_equal "$(inside "$FETCH")" "$SERVED"
    cmp "$POLICY" /root/before

    talk
    begin "$FETCH"
    answer no
    finish
    answer $'\xef\xbb\xbf Always\r'
    assert_equal "$(inside "$FETCH")" "$SERVED"
    wait_until grep -q Added "$HEARD"
    assert_equal "$(say "$FETCH")" "$SERVED"
    assert_equal "$(diff /root/before "$POLICY" | tail -n +2)" '> allow = new.site.test:443'
    logged answers 'new.site.test:443 always alice'
    stop_listening
    assert_equal "$(inside "$FETCH")" "$SERVED"
}

@test "with nobody listening the refusal is at once, also for what was waiting when she left" {
    talk
    run say "$FETCH"
    assert_contains 'allow = new.site.test:443'
    assert_contains 'nobody runs agentctl approve'
    run say "$FETCH --noproxy '*'"
    assert_status 6
    logged decisions 'new.site.test:443 false no rule'
    agentctl why bot | grep 'is asked about this while agentctl approve'

    listen
    begin "$FETCH"
    await_question new.site.test:443
    stop_listening
    run finish
    assert_contains 403
    assert_silent answers
    assert_silent find /run/agentsh -name '*approver*'
}

@test "many connections are one question, a no is remembered, and only a whole word answers" {
    talk
    listen
    begin 'for _ in {1..20}; do curl -s http://new.site.test & done; wait'
    await_question new.site.test:80
    answer $'\ny\nyes please\n99 yes\nno'
    run finish
    assert_equal "$(grep -c "owner has said no to new.site.test:80" <<<"$output")" 20
    run say 'curl -sS --noproxy "*" http://new.site.test'
    assert_failure
    assert_equal "$(asked) $(answers)" 'new.site.test:80 new.site.test:80 no alice'
    assert_silent cat /var/log/{dns,web}
    agentctl why bot | grep 'its owner said no'
}

@test "an unanswered question times out, and a flood is cut short" {
    asking 'ask_timeout = 1s'
    talk
    listen --json
    for round in 1 2 3; do
        say "for n in {1..8}; do curl -s http://$round-\$n.site.test & done >/tmp/$round; wait"
    done
    run say 'for n in 1 2 3; do grep -c "answer in time" /tmp/$n; grep -c "too many questions" /tmp/$n; done | xargs'
    assert_output '5 3 5 3 0 8'
    assert_equal "$(answers | grep -c ' none null')" 10
    assert_equal "$(say 'curl -sS https://www.site.test')" "$SERVED"
    agentctl why bot | grep "after too many other questions"
}

@test "deny, services, models' providers and what ask leaves out are never asked about, and a private address stays shut" {
    asking 'ask_except = quiet.site.test:443' '[service api]' 'url = https://api.site.test' 'allow = GET /nothing'
    talk
    listen
    for url in https://{bad,api,quiet}.site.test https://api.anthropic.com https://new.site.test:8443 http://new.test \
        https://10.9.9.9 https://localhost https://bedrock-runtime.eu-west-1.amazonaws.com \
        https://{us-east5-aiplatform,cloudcode-pa}.googleapis.com; do
        run say "curl -fsS -m 10 --noproxy '' $url"
        assert_contains 403
    done
    assert_silent asked
    answer yes
    run say 'curl -sS http://inside.site.test'
    assert_contains 'leads to a private address'
    assert_silent cat /var/log/web

    asking 'ask = 10.9.9.9:80'
    refute --saying 'private address, which no answer opens' agentctl check bot
}

@test "her allow settles a question, and her revoke takes back a yes and cuts its connection" {
    talk
    listen
    begin "$FETCH"
    await_question new.site.test:443
    as_alice /usr/sbin/agentctl allow bot new.site.test:443 --for 10m
    assert_equal "$(finish)" "$SERVED"
    wait_until grep -q 'question is over' "$HEARD"

    answer yes
    say 'exec 5<>/dev/tcp/new.site.test/80; printf "GET /socket HTTP/1.1\r\nConnection: Upgrade\r\n\r\n" >&5; read -r <&5'
    agentctl reload bot
    stop_listening
    assert_equal "$(say 'curl -sS http://new.site.test')" "$SERVED"
    run as_alice sudo -n agentctl revoke bot new.site.test:80
    assert_output 'Took back a yes in 1 sandbox.'
    say 'timeout 10 cat <&5 &>/dev/null; (($? != 124))'
    run say 'curl -sS http://new.site.test'
    assert_contains 'not in the policy'
}

@test "a yes ends when ask no longer has it" {
    talk
    listen
    answer yes
    say "$FETCH"
    allow www.site.test:443
    agentctl reload bot
    run say "$FETCH"
    assert_contains 403
    stop_listening
    asking
    agentctl reload bot
    run say "$FETCH"
    assert_contains 403
}

@test "the owner changes nothing beyond ask, and root and an administrator still do" {
    asking 'allow = old.site.test:22 *.wide.site.test:443' 'deny = shut.site.test:443'
    cp "$POLICY" /root/before
    ln -s /usr/sbin/agentctl /home/alice/agentctl
    while IFS='|' read -r words reason; do
        # shellcheck disable=SC2086 # several arguments
        refute --saying "$reason" as_alice sudo -n $words
    done <<'LINES'
agentctl allow bot new.site.test:22|not within
/home/alice/agentctl allow bot new.site.test:22|not within|password is
agentctl allow bot --for 1h localhost:443|not within
agentctl allow bot -- 10.9.9.9:443|not within
agentctl allow bot shut.site.test:443|beats any allow
agentctl allow bot api.anthropic.com:443|provider
agentctl allow bot *:443|provider
agentctl allow bot aiplatform.googleapis.com:443|provider
agentctl allow bot *.amazonaws.com:443|provider
agentctl allow bot *.eu-west-1.amazonaws.com:443|provider
agentctl allow -- bot new.site.test:22|password
agentctl allow other new.site.test:443|password
agentctl approve other|password
agentctl revoke bot old.site.test:22|not within
agentctl revoke bot a.wide.site.test:443|as the rule ..wide.site.test:443 allows it
SUDO_COMMAND=x agentctl allow bot new.site.test:22|not allowed
LINES
    refute --saying 'not within' as_alice env SUDO_COMMAND=x SUDO_USER=root sudo -n agentctl allow bot new.site.test:22
    refute --saying 'only root' runuser -u mallory -- /usr/sbin/agentctl approve bot
    cmp "$POLICY" /root/before

    as_alice sudo -n agentctl allow bot '*.docs.site.test:443'
    as_alice sudo -n agentctl revoke bot '*.docs.site.test:443'
    cmp "$POLICY" /root/before
    echo 'mallory ALL = NOPASSWD: ALL' >/etc/sudoers.d/admin
    runuser -u mallory -- sudo -n agentctl allow bot new.site.test:22
    rm /etc/sudoers.d/admin
}

@test "an owner who is also an administrator needs her password beyond ask" {
    printf '%s:secret\n' alice mallory | chpasswd
    printf '%s ALL = (ALL) ALL\n' alice mallory >/etc/sudoers.d/admin
    cp "$POLICY" /root/before
    refute --saying password as_alice setsid -w sudo -n agentctl allow bot new.site.test:22
    refute --saying password as_alice setsid -w sudo -n agentctl revoke bot www.site.test:22
    as_alice sudo -n agentctl allow bot new.site.test:443
    as_alice sudo -n agentctl revoke bot new.site.test:443
    cmp "$POLICY" /root/before

    on_terminal expect 'password for alice' send secret expect 'may reach new.site.test:22 for 1m' \
        -- runuser -u alice -- sudo agentctl allow bot new.site.test:22 --for 1m
    # One who isn't the owner has given it already.
    runuser -u mallory -- setsid -w sudo -S agentctl allow bot new.site.test:23 <<<secret
    echo 'alice ALL = (ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
    as_alice sudo -n agentctl allow bot new.site.test:24
    grep -q new.site.test:24 "$POLICY"
}

@test "allow and then revoke leave no empty section behind" {
    write_policy bot 'type = tmpfs' '[policy]' 'use = ask'
    cp "$POLICY" /root/before
    as_alice sudo -n agentctl allow bot new.site.test:443
    as_alice sudo -n agentctl revoke bot new.site.test:443
    cmp "$POLICY" /root/before

    as_alice sudo -n agentctl allow bot '*.site.test:443' --for 1h
    refute --saying 'revoke that rule' as_alice sudo -n agentctl revoke bot new.site.test:443
}

@test "an owner who doesn't read her command's output holds up nobody" {
    mkfifo /root/unread
    exec {unread}<>/root/unread
    head -c 65536 /dev/zero >&"$unread"
    detached setsid --fork sh -c 'exec runuser -u alice -- sudo -n agentctl allow bot new.site.test:443 >/root/unread'
    wait_until grep -q new.site.test:443 "$POLICY"
    timeout 20 agentctl allow bot next.site.test:443
    head -c 65536 <&"$unread" >/dev/null
}

@test "the agent can't answer, and what listens to its gateway has no privilege" {
    talk
    listen
    begin "$FETCH"
    await_question new.site.test:443
    for attempt in '/usr/sbin/agentctl approve bot <<<yes' 'sudo -n agentctl approve bot <<<yes' \
        '/usr/sbin/agentctl allow bot new.site.test:443' 'ls /run/agentsh/*approver*'; do
        run say "$attempt"
        assert_failure
    done
    ls /run/agentsh/*approver*
    refute --saying 'Permission denied' as_alice ls /run/agentsh
    assert_equal "$(ps -o user= -C agentsh-approve)" _agentsh
    run cat "/proc/$(pgrep -x agentsh-approve)/status"
    assert_matches $'CapEff:\t0+\n.*Seccomp:\t2'
    assert_silent answers
}

@test "on a terminal, what was typed before a question doesn't answer it" {
    detached setsid --fork sh -c "sleep 2; su bot -c '$FETCH'"
    run on_terminal expect waiting send yes keys always expect 'always or no\? ' send '' expect 'always or no\? ' \
        send no expect Refused keys '\x04' -- runuser -u alice -- sudo -n agentctl approve bot
    assert_success
    logged answers 'new.site.test:443 no alice'
    assert_equal "$(answers | wc -l)" 1
}

@test "Claude Code's check before a fetch waits for the answer too" {
    asking '[policy]' 'use = claude-code'
    agentctl secret set bot anthropic </root/api.key
    talk
    listen
    begin 'curl -sS https://api.anthropic.com/api/web/domain_info?domain=new.site.test'
    await_question new.site.test:443
    assert_silent served
    answer yes
    finish
    served | grep new.site.test
    answer no
    run say 'curl -sS https://api.anthropic.com/api/web/domain_info?domain=next.site.test'
    assert_contains 'next.site.test:443'
    refute grep next.site.test /var/log/api
}

@test "the preset ask gives a network, and explain and --info show it" {
    agentctl explain other | grep 'waits up to 120 s'
    assert_equal "$(su other -c 'agentsh --info --json' | jq -c .network.ask)" '["*:443"]'
    allow www.site.test:443
    refute --saying 'never asks.*--use ask' agentctl approve bot
}

@test "the presets switch off calls home, beside what the host's own settings say" {
    asking '[policy]' 'use = codex gemini-cli'
    mkdir /etc/{codex,gemini-cli}
    printf '\xef\xbb\xbf%s\r\n' 'check_for_update_on_startup = true' >/etc/codex/config.toml
    printf '%s\r\n' '[features]' 'apps = true' >>/etc/codex/config.toml
    echo '{"general": {"vimMode": true}} // ours' >/etc/gemini-cli/system-defaults.json
    run inside 'python3 -c "import json, tomllib; print(json.dumps(tomllib.load(open(\"/etc/codex/config.toml\", \"rb\"))))"
        cat /etc/gemini-cli/system-defaults.json'
    rm -r /etc/{codex,gemini-cli}
    assert_equal "$(jq -scS '(.[0] | [.check_for_update_on_startup, .analytics, .features]), .[1]' <<<"$output")" \
        '[true,{"enabled":false},{"apps":true,"plugins":false}]
{"general":{"enableAutoUpdateNotification":false,"vimMode":true},"privacy":{"usageStatisticsEnabled":false}}'
}

@test "an owner who is still listening when her agent is removed hears nothing of its successor" {
    listen
    agentctl remove bot
    agentctl add bot --inherit
    run inside "$FETCH -m 10"
    assert_contains 'allow = new.site.test:443'
    assert_silent asked
}
