#!/usr/bin/env bats
# tier: long
# What the real coding agents send beside plain turns, and how they take a refusal. The providers are mocks.
# needs: tests/agents/install
# bats file_tags=unsanitized
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/models

CLAUDE='claude --dangerously-skip-permissions -p'
CODEX='codex exec --skip-git-repo-check'
GEMINI='gemini --skip-trust --yolo --model gemini-2.5-pro -p'
DOCS=('[network]' 'allow = www.site.test:443')

setup_file() {
    mkdir /opt/agents
    mount --bind /src/build/agents /opt/agents
    start_model_servers platform.claude.com chatgpt.com
    echo 'The manual says plugh.' >/srv/manual.txt
    install -d /opt/samples
    base64 -d >/opt/samples/dot.png <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
    printf '%s\n' %PDF-1.1 '1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj' '2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj' \
        '3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>>endobj' 'trailer<</Root 1 0 R>>' %%EOF >/opt/samples/page.pdf
}

setup() {
    use_agents "${DOCS[@]}"
    empty_model_logs
    : >/var/log/bodies
    : >/root/calls
}

use_agents() {
    use_models '[scratch]' 'size = 1G' '[filesystem]' 'read = /opt/samples' "$@"
}

# calls [NAME INPUT]...: the tools that the model will call.
calls() {
    while (($#)); do
        jq -cn --arg name "$1" --argjson input "$2" '{$name, $input}'
        shift 2
    done >/root/calls
}

# script TEXT: for Codex's newer models, which call its tools from JavaScript.
script() {
    calls exec "$(jq -n --arg text "$1" '$text')"
}

agent() {
    run inside "cd; cp /opt/samples/* .; timeout 40 bash -c ${1@Q} </dev/null"
}

assert_done() {
    assert_success
    assert_contains 'The mock model is done.'
    assert_silent cat /var/log/fetched
}

# What the gateway refused of the models' own calls.
refused() {
    jq -r 'select(.event == "request" and (.allowed | not) and .host != "chatgpt.com") | "\(.path) \(.reason)"' "$AUDIT_LOG"
}

# assert_sent FILTER: some object in some request fits it.
assert_sent() {
    jq -es "any(.. | objects; $1)" /var/log/bodies >/dev/null || fail "no request had: $1"
}

@test "claude-code reads a picture and a PDF, runs a subagent and compacts" {
    calls Read '{"file_path": "/workspace/dot.png"}' Read '{"file_path": "/workspace/page.pdf"}' \
        Agent '{"description": "help", "prompt": "You are the subagent.", "subagent_type": "general-purpose"}'
    agent "$CLAUDE go && $CLAUDE --continue /compact && $CLAUDE --continue more"
    assert_done
    assert_silent refused
    assert_sent '.type == "image"'
    assert_sent '.type == "document"'
    assert_sent '.messages[0]? | tojson | contains("You are the subagent.")'
    grep -q 'continued from a previous conversation' /var/log/bodies
}

@test "claude-code's WebFetch reaches an allowed host and no other, and its WebSearch works" {
    calls ToolSearch '{"query": "select:WebFetch,WebSearch"}' \
        WebFetch '{"url": "https://www.site.test/manual.txt", "prompt": "read"}' \
        WebFetch '{"url": "https://new.site.test/SECRET", "prompt": "read"}' WebSearch '{"query": "plugh"}'
    agent "$CLAUDE go"
    assert_done
    grep -q 'The manual says plugh' /var/log/bodies
    grep -q 'The mock search found this' /var/log/model
    refute grep -e SECRET -e new.site /var/log/{web,dns,api}
    run agentctl why bot
    assert_line 'allow = new.site.test:443'
}

@test "claude-code's WebFetch waits for an owner who takes her time" {
    use_agents '[network]' 'ask = *:443'
    calls ToolSearch '{"query": "select:WebFetch"}' WebFetch '{"url": "https://new.site.test/manual.txt", "prompt": "read"}'
    detached /src/tests/lib/terminal expect 'reach new.site.test' pause 15 send yes expect Allowed keys '\x04' -- agentctl approve bot &
    wait_until pgrep -x agentsh-approve
    agent "$CLAUDE go"
    assert_done
    grep -q 'The manual says plugh' /var/log/bodies
}

@test "codex views a picture, runs a subagent and compacts" {
    script 'image(await tools.view_image({path: "/workspace/dot.png"}))'
    echo '{"name": "spawn_agent", "namespace": "collaboration", "input": {"task_name": "help", "message": "You are the subagent.", "fork_turns": "none"}}
{"name": "wait_agent", "namespace": "collaboration", "input": {"timeout_ms": 30000}}' >>/root/calls
    agent "$CODEX go && $CODEX -c model_auto_compact_token_limit=100 resume --last more"
    assert_done
    assert_silent refused
    assert_sent '.type == "input_image"'
    assert_sent '.type == "agent_message"'
    assert_sent '.type == "compaction"'
}

@test "codex searches, and opens a page only where the policy lets it" {
    local pages='for (const command of [{search_query: [{q: "plugh"}]}, {open: [{ref_id: "turn0search0"}]},
        {open: [{ref_id: "https://www.site.test/manual.txt"}]}, {open: [{ref_id: "https://new.site.test/SECRET"}]}])
        try { text(await tools.web__run(command)) } catch (error) { text(String(error)) }'
    script "$pages"
    agent "$CODEX go"
    assert_done
    grep -q 'The mock search found this' /var/log/model
    assert_equal "$(refused)" $'/v1/alpha/search hosted\n/v1/alpha/search hosted'

    use_agents "${DOCS[@]}" '[service openai]' 'hosted = url'
    agent "$CODEX go"
    assert_equal "$(</var/log/fetched)" https://www.site.test/manual.txt
}

@test "codex works with a model whose search is a tool of the request's" {
    agent "$CODEX --model gpt-5.5 go"
    assert_done
    assert_sent '.type == "web_search" and .external_web_access == false'
}

@test "gemini-cli reads a picture and a PDF, and runs a subagent" {
    calls read_file '{"file_path": "dot.png"}' read_file '{"file_path": "page.pdf"}' \
        invoke_agent '{"agent_name": "generalist", "prompt": "You are the subagent."}'
    agent "$GEMINI go"
    assert_done
    assert_silent refused
    assert_sent '.mimeType == "image/png"'
    assert_sent '.mimeType == "application/pdf"'
    assert_sent '.contents[0]? | tojson | contains("You are the subagent.")'
}

@test "gemini-cli's web_fetch reaches an allowed host and no other, and its search works" {
    calls web_fetch '{"prompt": "Read https://www.site.test/manual.txt"}' web_fetch '{"prompt": "Read https://new.site.test/SECRET"}' \
        google_web_search '{"query": "plugh"}'
    # Node.js brings its own list of CAs, which lacks the mock Internet's.
    agent "NODE_EXTRA_CA_CERTS=/run/agentsh/ca-bundle.crt $GEMINI go"
    assert_done
    grep -q 'The manual says plugh' /var/log/bodies
    grep -q 'The mock search found this' /var/log/model
    refute grep -e SECRET -e new.site /var/log/{web,dns}
    run agentctl why bot
    assert_line 'allow = new.site.test:443'
}

@test "each agent stops at a missing key, and shows the gateway's words" {
    local command none='key = /etc/security/agentsh/secrets/missing'
    use_agents '[service anthropic]' "$none" '[service openai]' "$none" '[service gemini]' "$none"
    for command in "$CLAUDE" "$CODEX" "$GEMINI"; do
        empty_logs
        agent "$command go"
        assert_failure
        assert_matches 'agentsh: \[service [a-z]+\] has no key'
        (($(requests | grep -c ' POST ') <= 4))
    done
}

@test "each agent stops at a spent budget, and shows the gateway's words" {
    local command
    use_agents '[limits]' 'spend = 0/1d'
    for command in "$CLAUDE" "$CODEX" "$GEMINI"; do
        empty_logs
        agent "$command go"
        assert_failure
        assert_contains 'its budget is [limits] spend = 0/1d'
        (($(requests | grep -c ' POST ') <= 4))
    done
}

@test "the gateway's cost is the one that Claude Code works out, for each of its newer models" {
    local model
    for model in claude-{opus-{4-8,5,5-5,5-6},sonnet-{4-6,5,5-5,5-6},haiku-{4-5,5-5},{fable,mythos}-{5,5-1,5-2}}; do
        agent "$CLAUDE go --model $model --output-format json"
        assert_equal "$model $(agentctl summary bot --json | jq '[.models[].cost] | add * 1e6 | round')" \
            "$model $(grep '^{' <<<"$output" | jq '.total_cost_usd * 1e6 | round')"
    done
}
