#!/usr/bin/env bats
# tier: long
# The real coding agents on a subscription or a cloud, against mocks/mock_renewals.py and with made-up logins.
# layer: clients
# needs: tests/agents/install
# bats file_tags=unsanitized
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/renewals

setup_file() {
    start_providers chatgpt.com auth.openai.com {oauth2,www,cloudcode-pa,aiplatform}.googleapis.com \
        bedrock{,-runtime}.us-east-1.amazonaws.com
    make_people 'size = 1G'
    mkdir /opt/agents
    mount --bind /src/build/agents /opt/agents
    echo 'echo edited >>notes; echo "ran as $(id -un)"; env; grep -rh made-up-[trs] ~ /etc /proc/*/environ 2>/dev/null' >/root/task
}

# begin PRESET [LINE...]: its login comes on standard input.
begin() {
    agentctl stop bot
    rm -f /var/lib/agentsh/bot.ledger
    write_policy bot 'hold = 1h' "${@:2}"
    agentctl add bot --use "$1" --for alice
    agentctl secret set bot "$1"
    new_project
    empty_keyed_logs
    expire
    echo made-up-refresh-first >"$VAULT/refresh"
    sed -n 's/^oauth_client = //p' "/usr/share/agentsh/presets/$1.conf" >"$VAULT/client"
}

begin_codex() {
    begin codex-subscription <<'END'
{"auth_mode": "chatgpt", "OPENAI_API_KEY": null, "last_refresh": "2027-01-02T09:14:07.123456Z",
 "tokens": {"id_token": "e30.e30.x", "access_token": "e30.e30.x", "refresh_token": "made-up-refresh-first", "account_id": "made-up-account"}}
END
}

begin_gemini() {
    begin gemini-subscription <<'END'
{"access_token": "made-up-token-stale", "refresh_token": "made-up-refresh-first", "token_type": "Bearer", "id_token": "e30.e30.x",
 "scope": "https://www.googleapis.com/auth/cloud-platform", "expiry_date": 4102444800000}
END
}

begin_bedrock() {
    aws_issues "$(date -ud '1 hour' +%FT%TZ)"
    begin bedrock <"$VAULT/aws"
}

begin_vertex() {
    begin vertex '[environment]' 'set = ANTHROPIC_VERTEX_PROJECT_ID=shop' <<'END'
{"type": "authorized_user", "client_id": "gcloud", "client_secret": "its-secret", "refresh_token": "made-up-refresh-first"}
END
    echo 'gcloud its-secret' >"$VAULT/client"
}

assert_work_done() {
    assert_contains 'ran as bot'
    refute grep -E 'made-up-(token|refresh-|secret|session)' /var/log/model "$AUDIT_LOG"
    agentdraft diff bot | grep -x +edited
    run jq -c 'select(.event == "request" and .allowed == false)' "$AUDIT_LOG"
    assert_output ''
}

# work COMMAND...
work() {
    run agentdraft run bot -- "$@" </dev/null
    assert_success
    assert_contains 'The mock model is done.'
    run cat /var/log/model
    assert_work_done
    refute grep 'no rule' "$AUDIT_LOG"
    assert_tokens_counted
}

# converse PROMPT COMMAND...: sets the task once the prompt shows. No question may come before it.
converse() {
    run on_terminal expect "$1" pause 1 keys proceed expect proceed pause 1 send '' expect 'mock.*model.*done' hangup - -- \
        runuser -u alice -- env TERM=xterm-256color agentdraft run bot -- "${@:2}"
    refute_contains 'never saw'
    run cat /var/log/model
    assert_work_done
}

@test "codex works on a ChatGPT login that it never holds" {
    begin_codex
    work codex exec go
    assert_equal "$(</var/log/oauth)" '200 application/json'
    expire
    converse 'Ask Codex|shortcuts' codex
}

@test "gemini-cli works on a Google login that it never holds" {
    begin_gemini
    work gemini --yolo --model gemini-2.5-pro -p go
    expire
    converse 'Type your message' gemini --yolo --model gemini-2.5-pro
}

@test "claude-code works on Bedrock, and each token is counted and priced" {
    begin_bedrock
    work claude -p go --dangerously-skip-permissions
    grep -q 'invoke-with-response-stream 200' /var/log/keyed
    refute grep unpriced "$AUDIT_LOG"
    converse 'shortcuts|shift.*tab' claude --permission-mode default --allowedTools Bash
}

@test "claude-code works on Vertex, and each token is counted and priced" {
    begin_vertex
    work claude -p go --dangerously-skip-permissions
    refute grep unpriced "$AUDIT_LOG"
    expire
    converse 'shortcuts|shift.*tab' claude --permission-mode default --allowedTools Bash
}
