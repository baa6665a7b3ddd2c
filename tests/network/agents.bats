#!/usr/bin/env bats
# tier: long
# The real coding agents, each from its preset, against mocks/mock_models.py and with a made-up key.
# needs: tests/agents/install
# bats file_tags=unsanitized
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network

setup_file() {
    start_servers api.anthropic.com platform.claude.com api.openai.com chatgpt.com generativelanguage.googleapis.com
    make_people 'size = 1G'
    mkdir /opt/agents
    mount --bind /src/build/agents /opt/agents
    printf '%s\n' 'echo edited >>notes; echo "ran as $(id -un)"; env | grep -i _key=; cat /proc/*/environ | tr "\0" "\n" | grep -e -key-
        cat .env' >/root/task
}

# begin PRESET SERVICE
begin() {
    write_policy bot 'hold = 1h'
    agentctl add bot --use "$1" --for alice
    agentctl secret set bot "$2" </root/api.key
    new_project
    alice 'echo PASSWORD=hunter2 >.env'
    empty_logs
}

# Under [network] ask, each would be a question, but for the one that the preset codex names in ask_except.
assert_no_call_home() {
    assert_equal "$(decisions | grep 'false no rule' | grep -v '^raw.githubusercontent.com:443 ' | sort -u)" ''
}

assert_work_done() {
    assert_success
    assert_contains 'The mock model is done.'
    run cat /var/log/model
    assert_contains 'ran as bot'
    assert_contains '.env: No such file'
    refute_contains "$API_KEY"
    assert_equal "$(<notes)" old
    assert_no_call_home
    agentdraft diff bot | grep -x +edited
    agentdraft apply bot --yes
    assert_equal "$(<notes)" $'old\nedited'
}

@test "claude-code edits a draft and runs a command, and can't print its key" {
    begin claude-code anthropic
    run agentdraft run bot --summary -- claude -p go --dangerously-skip-permissions </dev/null
    assert_matches $'\nCost +[0-9.]+k tokens, \\$[0-9.]+\n'
    assert_work_done
    grep -q ANTHROPIC_API_KEY=agentsh-stand-in-for-anthropic /var/log/model
    refute grep '"allowed":false' "$AUDIT_LOG"
}

@test "claude-code works with a subscription's token in place of a key" {
    begin claude-code anthropic
    printf '%s\n' '[service anthropic]' 'header = Authorization: Bearer %s' 'env =' 'env = CLAUDE_CODE_OAUTH_TOKEN' \
        >>"$POLICY_DIR/accounts/bot.conf"
    run agentdraft run bot -- claude -p go --dangerously-skip-permissions </dev/null
    assert_work_done
    grep -q "authorization: Bearer $API_KEY" /var/log/api
}

@test "codex edits a draft and runs a command, and can't print its key" {
    begin codex openai
    run agentdraft run bot -- codex exec go </dev/null
    assert_work_done
}

@test "gemini-cli edits a draft and runs a command, and can't print its key" {
    begin gemini-cli gemini
    run agentdraft run bot -- gemini --skip-trust --yolo --model gemini-2.5-pro -p go </dev/null
    assert_work_done
}

# converse PROMPT COMMAND...: sets the task once the prompt shows. No question may come before it.
converse() {
    run on_terminal expect "$1" pause 1 keys proceed expect proceed pause 1 send '' expect 'mock.*model.*done' hangup - -- \
        runuser -u alice -- env TERM=xterm-256color agentdraft run bot -- "${@:2}"
    refute_contains 'never saw'
    grep -q 'ran as bot' /var/log/model
    refute grep "$API_KEY" /var/log/model
    assert_no_call_home
    agentdraft diff bot | grep -x +edited
}

@test "claude-code starts at its prompt on a terminal, and works there" {
    begin claude-code anthropic
    converse 'shortcuts|shift.*tab' claude --permission-mode default --allowedTools Bash
}

@test "codex starts at its prompt on a terminal, and works there" {
    begin codex openai
    converse 'Ask Codex|shortcuts' codex
    agentctl explain bot | grep 'ask_except.*raw.githubusercontent.com:443'
}

@test "gemini-cli starts at its prompt on a terminal, and works there" {
    begin gemini-cli gemini
    converse 'Type your message' gemini --yolo --model gemini-2.5-pro
}

@test "each agent finds the MCP server that she added with it at home, less its key" {
    begin claude-code anthropic
    agentctl add bot --use codex,gemini-cli
    alice 'cd; PATH=/opt/agents/bin:$PATH; claude mcp add --scope user hers --env KEY=hunter2 -- /bin/true; codex mcp add hers --env KEY=hunter2 -- /bin/true
        gemini mcp add --scope user --env KEY=hunter2 hers /bin/true; grep -l hunter2 .claude.json .codex/config.toml .gemini/settings.json'
    for agent in claude codex gemini; do
        run bot "$agent mcp list 2>&1" </dev/null
        assert_matches 'hers.*/bin/true'
    done
    run bot 'cd; grep -r hunter2 .claude.json .codex .gemini || echo clean'
    assert_line clean
}

@test "her instructions, skills and subagents reach each agent's model" {
    begin claude-code anthropic
    agentctl add bot --use codex,gemini-cli
    agentctl secret set bot openai </root/api.key
    agentctl secret set bot gemini </root/api.key
    alice 'cd; rm -rf .claude* .codex .gemini
        for agent in claude codex gemini; do
            mkdir -p .$agent/{skills/hers,agents}
            printf -- "---\nname: hers\ndescription: skill-for-$agent\n---\nx\n" >.$agent/skills/hers/SKILL.md
            printf -- "---\nname: helper\ndescription: subagent-for-$agent\n---\nx\n" >.$agent/agents/helper.md
        done
        echo rule-for-claude >.claude/CLAUDE.md; echo rule-for-codex >.codex/AGENTS.md; echo rule-for-gemini >.gemini/GEMINI.md'
    touch /var/log/bodies
    bot 'claude -p go --dangerously-skip-permissions; codex exec go; gemini --yolo --model gemini-2.5-pro -p go' </dev/null
    run grep -ohE '(rule|skill|subagent)-for-[a-z]+' /var/log/bodies
    for word in rule-for-{claude,codex,gemini} {skill,subagent}-for-{claude,gemini}; do
        assert_line "$word"
    done
    grep -qF -- '- hers: (file:' /var/log/bodies # Codex lists a skill by its name alone
}

@test "under her tmux, Claude Code asks for the keys that tell Shift+Enter from Enter" {
    begin claude-code anthropic
    for program in '' tmux; do
        run on_terminal expect 'shortcuts|shift.*tab' pause 1 hangup - -- \
            runuser -u alice -- env TERM=tmux-256color ${program:+TERM_PROGRAM=$program} agentdraft run bot -- claude
        refute_contains 'never saw'
        asked+=("$(grep -cF $'\e[>4;2m' <<<"$output" || true)")
    done
    assert_equal "${asked[*]}" '0 1'
}
