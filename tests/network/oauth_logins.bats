#!/usr/bin/env bats
# [service] oauth: an access token from a stored refresh token, which is good only once.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/renewals

API=https://api.site.test:9443
CALL="curl -sS -o /dev/null -w '%{http_code}\n' $API/a"
LOGIN=/etc/security/agentsh/secrets/bot/api

# serve [LINE...]
serve() {
    allow www.site.test:443 '[service api]' "url = $API" 'header = Authorization: Bearer %s' 'env = API_KEY' \
        'oauth = https://auth.site.test:9443/oauth/token' 'oauth_client = app' "$@"
}

renewals() {
    cut -d ' ' -f 1 /var/log/oauth | xargs
}

assert_next_token_stored() {
    assert_equal "$(jq -r .refresh_token "${1-$LOGIN}")" "$(<"$VAULT/refresh")"
}

setup_file() {
    start_servers
    start_keyed_servers 9443
    make_agent bot 'type = tmpfs'
}

setup() {
    serve
    rm -f "$VAULT"/*
    expire
    echo app >"$VAULT/client"
    echo made-up-refresh-first >"$VAULT/refresh"
    agentctl secret set bot api <"$VAULT/refresh"
    empty_keyed_logs
}

teardown() {
    rm -f "$VAULT/hold"
    agentctl stop bot >/dev/null
}

@test "a login is renewed once for many sandboxes, again when it is refused or expires, and shows nowhere" {
    local login logins=()
    for login in 1 2 3; do
        inside "$CALL & $CALL & wait" >"$BATS_TEST_TMPDIR/$login" &
        logins+=($!)
    done
    wait "${logins[@]}"
    assert_equal "$(cat "$BATS_TEST_TMPDIR"/[123] | xargs)" '200 200 200 200 200 200'
    assert_equal "$(</var/log/oauth)" '200 application/x-www-form-urlencoded'
    assert_next_token_stored
    assert_equal "$(stat -c '%U %a' "$LOGIN")" 'root 600'

    expire
    echo 1 >"$VAULT/lasts"
    run inside "$CALL -d x; sleep 1.1; $CALL; curl -s $API/echo; env; agentsh --info"
    assert_matches $'^200\n200\n.*Bearer \*{8}'
    refute_contains made-up
    assert_equal "$(grep -c 401 /var/log/keyed)" 1
    assert_next_token_stored
    assert_nothing_left
    refute grep made-up "$AUDIT_LOG" /var/log/syslog
    refute grep made-up-refresh /run/agentsh/bot.renewed:*
    run inside 'curl -s https://auth.site.test:9443/oauth/token'
    assert_failure
}

@test "the next refresh token is stored although the sandbox is stopped, or its keeper killed, meanwhile" {
    local ending
    for ending in 'agentctl stop bot' 'pkill -KILL -x agentsh-keeper; pkill -TERM -x agentsh-renewer'; do
        touch "$VAULT/hold"
        expire
        : >/var/log/oauth
        inside "$CALL" &>/dev/null &
        login=$!
        wait_until test -s /var/log/oauth
        run grep -E '^(Uid|CapEff|Seccomp):' "/proc/$(pgrep -x agentsh-renewer)/status"
        assert_matches "Uid:.$(id -u _agentsh).*CapEff:.0{16}.*Seccomp:.2"
        eval "$ending"
        wait "$login" || true
        rm "$VAULT/hold"
        wait_until refute pgrep -x agentsh-renewer
        assert_next_token_stored
        run inside "$CALL"
        assert_output 200
        assert_equal "$(renewals)" 200
    done
}

@test "a refresh token isn't spent where its successor couldn't be stored" {
    mkdir -p /srv/keys
    mount -t tmpfs -o size=8k,mode=700 keys /srv/keys
    install -m 600 "$VAULT/refresh" /srv/keys/login
    serve 'key = /srv/keys/login'
    run inside "curl -sS $API/a"
    assert_contains "its login isn't renewed, as it can't be written: No space left on device"
    mount -o remount,size=1m,ro /srv/keys
    run inside "curl -sS $API/a"
    assert_contains "its login's file can't be written: Read-only file system"
    assert_equal "$(renewals)" ''

    mount -o remount,rw /srv/keys
    run inside "$CALL"
    assert_output 200
    assert_next_token_stored /srv/keys/login
}

@test "two accounts that share a login don't spend each other's token" {
    make_agent other 'type = tmpfs'
    serve "key = $LOGIN"
    cp "$POLICY_DIR"/accounts/{bot,other}.conf
    run inside "$CALL"
    assert_output 200
    run via su other "$CALL"
    assert_output 200
    assert_equal "$(renewals)" 200
    agentctl stop other
}

@test "a login that has ended or is missing is named, and one that is set applies to the next request" {
    talk
    echo other >"$VAULT/refresh"
    run say "curl -sS $API/a"
    assert_output 'agentsh: [service api] has no key: its login has ended (invalid_grant), so a new one must be stored; see agentctl check bot'
    run agentctl check bot
    assert_matches 'its login has ended.*agentctl secret set bot api'
    refute_contains made-up

    run agentctl secret set bot api <<<other
    assert_contains "Don't use another copy of that login"
    run say "$CALL"
    assert_output 200
    agentctl secret delete bot api
    run say "curl -sS $API/a"
    assert_contains 'its login is missing'
    run agentctl doctor
    assert_contains '[service api] has no key'
}

@test "the token goes only to a server with a trusted certificate for its name, by way of the upstream proxy" {
    serve 'oauth = https://auth.site.test:8443/token'
    run inside "curl -sS $API/a"
    assert_contains 'the certificate of auth.site.test is refused'
    serve 'oauth = https://auth.other.test:9443/token'
    run inside "curl -sS $API/a"
    assert_contains 'hostname mismatch'
    assert_equal "$(renewals)" ''
    serve 'oauth = http://auth.site.test/token'
    run agentctl check bot
    assert_contains 'the refresh token would travel unencrypted'

    install -m 600 <(echo user:password) /root/proxy
    serve '[network]' 'upstream = http://10.9.9.9:8080' 'upstream_credentials = /root/proxy'
    run inside "$CALL"
    assert_output 200
    grep -q '^CONNECT auth.site.test:9443 ' /var/log/upstream
    assert_equal "$(uniq -c /var/log/upstream-users | xargs)" "2 Proxy-Authorization: Basic $(printf user:password | base64)"
}

@test "secret set takes the files of Codex, Gemini CLI and gcloud, and uses a live token in them first" {
    claims=$(jq -nc '{exp: (now + 3000 | floor)}' | basenc --base64url | tr -d =)
    echo "eyJhbGciOiJub25lIn0.$claims.made-up" >"$VAULT/good"
    printf '\xef\xbb\xbf{\r\n "OPENAI_API_KEY": null,\r\n "tokens": {"id_token": "x.y.z", "access_token": "%s", "refresh_token": "%s", "account_id": "hers"},\r\n "last_refresh": "2027-01-02T09:14:07Z"\r\n}' \
        "$(<"$VAULT/good")" "$(<"$VAULT/refresh")" | agentctl secret set bot api
    run inside "curl -s -H 'chatgpt-account-id: another' $API/echo"
    assert_line 'ChatGPT-Account-Id: hers'
    refute_contains another
    assert_equal "$(renewals)" ''

    jq -n --arg token "$(<"$VAULT/refresh")" '{access_token: "stale", refresh_token: $token, expiry_date: (now * 1000 - 5000)}' |
        agentctl secret set bot api
    run inside "$CALL"
    assert_output 200
    echo 'gcloud its/secret' >"$VAULT/client"
    jq -n --arg token "$(<"$VAULT/refresh")" '{type: "authorized_user", client_id: "gcloud", client_secret: "its/secret", refresh_token: $token}' |
        agentctl secret set bot api
    run inside "$CALL"
    assert_output 200
    assert_equal "$(renewals)" '200 200'
    refute grep 401 /var/log/keyed
}

@test "secret set names what is wrong with a login, and keeps the last" {
    local given said
    while IFS='|' read -r given said; do
        run agentctl secret set bot api <<<"$given"
        assert_failure
        assert_contains "$said"
        refute_contains made-up
    done <<'END'
{"OPENAI_API_KEY": "made-up-key"}|it has an API key, and no ChatGPT login
{"access_token": "made-up-token"}|it has no refresh_token
{"refresh_token": "made-up|isn't whole
{"type": "service_account", "private_key": "made-up"}|a service account's key
~/.codex/auth.json|a file's name
END
    assert_next_token_stored
}
