#!/usr/bin/env bats
# agentdraft run --spend, against the mock provider.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/models

# With these prices only an answer costs, and `dollar` is a request for one of 1,000 tokens.
FLAT=('[service anthropic]' 'price =' 'price = m input=0 output=1000 search=0')
DOLLAR="$CALLS"'; dollar() {
    post anthropic /v1/messages "{\"model\": \"m\", \"max_tokens\": 1000, \"stream\": true, \"messages\": []}" -H "X-Mock: output=1000"
}'

setup_file() {
    start_servers api.anthropic.com
    make_people '[policy]' 'use = claude-code'
    agentctl secret set bot anthropic </root/api.key
}

setup() {
    new_project
}

teardown() {
    agentctl stop bot >/dev/null
    rm -rf /var/lib/agentsh/bot.ledger /home/alice/.local/state/agentdraft
}

with_lines() {
    write_policy bot 'hold = 1h' '[policy]' 'use = claude-code' "$@"
}

# spend AGENT SCRIPT [OPTION...]: prints the status of each request.
spend() {
    agentdraft run "$1" "${@:3}" -- bash -c "$DOLLAR; $2" 2>/dev/null | cut -c 1-3 | sort | xargs
}

@test "--spend caps one run and what joins it, but neither the next run nor another draft" {
    with_lines "${FLAT[@]}"
    for agent in bot bot@buildbox; do
        agentdraft run "$agent" --detach --spend 3 -- sleep 600
        assert_equal "$(spend "$agent" dollar)" 200
        assert_equal "$(spend "$agent" dollar --name other --spend 1)" 200
        # Neither of them keeps the count in memory alone.
        pkill -u _agentsh 'logger|gateway'
        assert_equal "$(spend "$agent" 'sleep 1; for _ in 1 2 3 4 5; do dollar & done; wait')" '200 200 400 400 400'
        run agentdraft run "$agent" -- bash -c "$DOLLAR; dollar"
        assert_contains 'this run has used $3.00'
        agentdraft stop "$agent"
        assert_equal "$(spend "$agent" 'dollar; dollar' --spend 0.50)" '200 400'
    done
    assert_equal "$(agentdraft list --json | jq -c '[.drafts[].cost]')" '[4,1,null,null]'
}

@test "a run that joins after a change of policy shares the limits all the same" {
    with_lines "${FLAT[@]}"
    agentdraft run bot --detach --spend 3 -- sh -c 'echo working; sleep 600'
    assert_equal "$(spend bot dollar)" 200
    with_lines "${FLAT[@]}" '[limits]' 'memory = 3G'
    assert_equal "$(spend bot 'dollar; dollar; dollar')" '200 200 400'
    refute --saying 'shares its limits' agentdraft run bot --spend 5 -- true

    with_lines '[network]' 'mode = host'
    refute --saying 'running with --spend' agentdraft run bot -- true
    agentdraft logs bot
    run runuser -u alice -- /src/tests/lib/terminal expect working keys '\x1c' -- agentdraft attach bot
    assert_success
    agentdraft stop bot

    with_lines "${FLAT[@]}"
    agentdraft run bot --detach -- sleep 600
    with_lines "${FLAT[@]}" '[limits]' 'memory = 3G'
    refute --saying 'shares its limits' agentdraft run bot --spend 5 -- true
    agentdraft stop bot

    with_lines "${FLAT[@]}"
    agentdraft run bot --detach --time 8s -- sleep 600
    with_lines "${FLAT[@]}" '[limits]' 'memory = 3G'
    agentdraft run bot --detach -- sleep 601
    wait_until refute pgrep -fx 'sleep 60[01]'
}

@test "no new rule opens an uncounted way for a run that has a budget" {
    with_lines "${FLAT[@]}"
    agentdraft run bot --detach --spend 3 -- sleep 600
    refute --saying 'running with --spend' agentctl allow bot api.openai.com:443
    with_lines "${FLAT[@]}" 'api = none'
    refute --saying 'running with --spend' agentctl reload bot
    refute --saying 'running with --spend' agentdraft run bot -- true
    agentdraft stop bot
    agentctl reload bot
}

@test "usage says when sessions may still have another budget, and when no draft has that name" {
    with_lines "${FLAT[@]}" '[limits]' 'spend = 9/1d'
    agentdraft run bot --detach -- sleep 600
    spend bot dollar
    run agentctl usage bot --draft typo
    assert_contains 'no draft called typo'
    refute_contains reload
    with_lines "${FLAT[@]}" '[limits]' 'spend = 1/1d'
    run agentctl usage bot
    assert_contains 'agentctl reload bot'
    agentctl reload bot
    assert_equal "$(spend bot dollar)" 400
}

@test "--spend can't raise the account's budget, and refuses a service without prices" {
    with_lines "${FLAT[@]}" '[limits]' 'spend = 1/1d'
    assert_equal "$(spend bot 'dollar; dollar' --spend 100)" '200 400'

    with_lines '[service anthropic]' 'price ='
    assert_equal "$(spend bot dollar)" 200
    run agentdraft run bot --spend 5 -- bash -c "$DOLLAR; dollar"
    assert_contains "--spend can't hold without prices"
}

@test "--spend refuses the host's network, where nothing is counted" {
    write_policy bot 'hold = 1h' '[network]' 'mode = host'
    run agentdraft run bot --spend 5 -- echo ran
    assert_failure
    assert_contains "--spend can't count any request with [network] mode = host"
    refute grep -qx ran <<<"$output"
    run agentdraft run bot --time 1m -- echo ran
    assert_line ran

    write_policy bot 'hold = 1h' '[network]' 'mode = allow' 'allow = api.anthropic.com:443'
    run agentdraft run bot --spend 5 -- echo ran
    assert_failure
    assert_contains "--spend can't count requests to a model's provider"
    refute grep -qx ran <<<"$output"
}
