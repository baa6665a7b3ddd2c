#!/usr/bin/env bats
# What requests to models cost, and the budgets. The mock providers log their own counts to /var/log/billed.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/models

LEDGER=/var/lib/agentsh/bot.ledger
# With these prices only an answer costs, and $DOLLAR is a request for one of 1,000 tokens.
FLAT=('[service anthropic]' 'price =' 'price = m input=0 output=1000 search=0')
BODY='{"model": "m", "max_tokens": 1000, "stream": true, "messages": []}'
DOLLAR="post anthropic /v1/messages '$BODY' -H 'X-Mock: output=1000'"
HELD_DOLLAR=${DOLLAR/output=/wait output=}

setup_file() {
    start_model_servers
    make_account alice
}

setup() {
    use_models
    empty_model_logs
}

teardown() {
    touch /root/go
    agentctl stop bot >/dev/null
    rm -rf "$LEDGER"
}

limit() {
    use_models "${FLAT[@]}" '[limits]' "$@"
}

usage() {
    agentctl usage bot --json | jq -c "$1"
}

usage_is() {
    [[ $(usage "$1") == "$2" ]]
}

has_logged() {
    (($(requests | wc -l) == $1))
}

billed_is() {
    (($(wc -l </var/log/billed) == $1))
}

# has_heard REGEX: in what the shell of `talk` has written.
has_heard() {
    say true >>"$BATS_TEST_TMPDIR/heard-so-far"
    grep -q "$1" "$BATS_TEST_TMPDIR/heard-so-far"
}

@test "each request's record, the ledger and the summary have the providers' own counts, at the presets' prices" {
    run calling 'claude="\"model\": \"claude-opus-5-5\", \"max_tokens\": 99, \"messages\": [], \"system\": \"$(printf "%9000s")\""
        gpt="\"model\": \"gpt-5.5-2026-04-23\", \"instructions\": \"$(printf "%5000s")\""
        post anthropic /v1/messages "{$claude}"
        post anthropic /v1/messages "{$claude, \"stream\": true, \"tools\": [{\"type\": \"web_search_20250305\"}]}" --http1.1
        post anthropic /v1/messages/count_tokens "{$claude}"
        post openai /v1/responses "{$gpt, \"input\": []}"
        post openai /v1/responses "{$gpt, \"input\": [], \"stream\": true}"
        post openai /v1/responses/compact "{$gpt, \"input\": []}"
        post openai /v1/chat/completions "{$gpt, \"messages\": []}"
        post openai /v1/chat/completions "{$gpt, \"messages\": [], \"stream\": true, \"stream_options\": {\"include_usage\": true}}"
        post openai /v1/alpha/search "{$gpt, \"commands\": {\"search_query\": [{\"q\": \"a\"}]}}"
        for method in generateContent streamGenerateContent "streamGenerateContent?alt=sse"; do
            post gemini "/v1beta/models/gemini-2.5-pro:$method" "{\"contents\": [], \"tools\": [{\"googleSearch\": {}}]}" \
                -H "X-Goog-FieldMask: candidates"
        done'
    refute grep -v '^200$' <<<"$output"

    # In millionths of a dollar.
    local priced
    priced=$(jq -c '({"claude-opus-5-5": [4, 20, 0.2, 5, 8, 10000], "gpt-5.5-2026-04-23": [5, 30, 0.5, 0, 0, 10000],
        "gemini-2.5-pro": [1.25, 10, 0.125, 0, 0, 35000]}[.model]) as $price |
        [.input, .output, .cache_read, .cache_write, .cache_write_1h, .search | . // 0] as $counts |
        [.model, $counts, ([range(6) | $counts[.] * $price[.]] | add * 1000 | round / 1000)]' /var/log/billed)
    assert_equal "$(jq -c 'select(.cost) | [.model, [.["input", "output", "cache_read", "cache_write", "cache_write_1h" | . + "_tokens"], .searches],
        (.cost * 1e9 | round / 1000)]' "$AUDIT_LOG")" "$priced"
    assert_equal "$(usage '.total | [.requests, (.cost * 1e6 | round), .unpriced, .unmeasured]')" \
        "$(jq -sc '[length, (map(.[2]) | add | round), 0, 0]' <<<"$priced")"
    assert_equal "$(agentctl summary bot --json | jq -c '.models | sort_by(.model) | map({model, requests, input_tokens, output_tokens, cost})')" \
        "$(usage '.rows | map({model, requests, input_tokens, output_tokens, cost})')"
}

@test "usage shows the owner each day and model and what is left, and the summary gives a run's cost" {
    limit 'spend = 20/1d' 'tokens = 5M/8h'
    agentctl add bot --for alice
    calling "$DOLLAR; $DOLLAR; ${DOLLAR/\"m\"/\"new\"}"
    run runuser -u alice -- sudo -n agentctl usage bot
    assert_matches "^DAY +MODEL +REQUESTS +INPUT +CACHE READ +CACHE WRITE +OUTPUT +COST
$(date +%F) +m +2 +8 +16 +8 +2.0k +\\\$2.00
$(date +%F) +new +1 +5 +8 +4 +1.0k +\\\$1.00 \\*
total +- +3 +13 +24 +12 +3.0k +\\\$3.00 \\*
\\* 1 had no price, and count at the dearest that their service has.
spend = 20/1d: \\\$3.00 used, \\\$17.00 left
tokens = 5M/8h: 3.0k tokens used, 5.0M tokens left\$"
    run agentctl summary bot --brief
    assert_line 'Cost      3.0k tokens, $3.00 (unpriced)'
    run agentctl summary bot
    assert_line 'Models    m: 2.0k tokens, $2.00'
    run timeout 1 agentctl watch bot --since 1h --event request
    assert_contains '/v1/messages, m, 1.0k tokens, $1.00'
}

@test "a draft's requests are entered under its name, and are no part of the cost of another run beside it" {
    local name jobs=()
    limit '[scratch]' 'type = luks'
    agentctl volume create bot
    for name in shop/fix shop/other ''; do
        env ${name:+"AGENTSH_DRAFT=$name"} sudo -n -u bot -- agentsh -c "$CALLS; $HELD_DOLLAR; $DOLLAR" 3>&- &
        jobs+=($!)
    done
    wait_until billed_is 3
    touch /root/go
    wait "${jobs[@]}"
    assert_equal "$(usage '.rows | map([.draft, .cost])')" '[["",2],["shop/fix",2],["shop/other",2]]'
    assert_equal "$(agentctl usage bot --json --draft fix | jq -c '[.rows[].draft, .total.cost]')" '["shop/fix",2]'
    for name in "${jobs[@]}"; do
        assert_equal "$(agentctl summary bot --json --pid "$name" | jq '.models[0].cost')" 2
    done
}

@test "a spent budget refuses in every sandbox and after a restart, and reload raises it while the agent runs" {
    limit 'spend = 2.5/1d'
    run calling "$DOLLAR; $DOLLAR"
    agentctl stop bot
    rm /run/agentsh/bot.logger
    talk
    run say "$CALLS; $DOLLAR; $DOLLAR"
    assert_line 200
    assert_line '400 agentsh: the account has used $3.00, and its budget is [limits] spend = 2.5/1d; wait, or raise that and run agentctl reload bot'
    run calling "$DOLLAR"
    assert_contains 'the account has used $3.00'
    billed_is 3
    run agentctl why bot
    assert_contains 'agentctl usage bot shows what is left now'

    limit 'spend = 5/1d'
    agentctl reload bot
    run say "$DOLLAR"
    assert_line 200
}

@test "tokens are limited too, and what is older than the period no longer counts" {
    limit 'tokens = 1k/3s'
    run calling "$DOLLAR; $DOLLAR"
    assert_matches '400 agentsh: the account has used 1.0k tokens, and its budget is \[limits\] tokens = 1k/3s'
    wait_until usage_is .limits.tokens.used 0
    sleep 1
    run calling "$DOLLAR"
    assert_line 200
}

@test "the session is told once, at 80%" {
    limit 'spend = 5/1d'
    talk
    say "$CALLS; $DOLLAR; $DOLLAR; $DOLLAR; $DOLLAR" >"$BATS_TEST_TMPDIR/heard-so-far"
    wait_until has_heard budget
    say "$DOLLAR; $DOLLAR" >>"$BATS_TEST_TMPDIR/heard-so-far"
    has_heard 'has used \$5.00'
    assert_equal "$(grep % "$BATS_TEST_TMPDIR/heard-so-far")" 'agentsh: the account has used 80% of its budget for models ([limits] spend)'
}

@test "many requests at once, from several sandboxes, overshoot by less than one" {
    local i jobs=()
    limit 'spend = 4.5/1d'
    for i in 1 2 3; do
        calling "for i in {1..10}; do $HELD_DOLLAR & done; wait" >"$BATS_TEST_TMPDIR/$i" 2>/dev/null 3>&- &
        jobs+=($!)
    done
    wait_until grep -q . /var/log/billed
    sleep 2
    touch /root/go
    wait "${jobs[@]}"
    billed_is 5
    assert_equal "$(cut -c -3 "$BATS_TEST_TMPDIR"/[123] | sort | uniq -c | xargs)" '5 200 25 400'
    assert_equal "$(usage .total.cost)" 5
}

@test "requests that wait for room go on when the others turn out cheap" {
    limit 'spend = 1/1d'
    run calling "for i in {1..6}; do ${DOLLAR/output=1000/output=10} & done; wait"
    assert_equal "$(xargs <<<"$output")" '200 200 200 200 200 200'
    assert_equal "$(usage .total.cost)" 0.06
}

@test "under a budget, only four requests in which the provider runs tools are under way at once" {
    limit 'spend = 1000/1d'
    talk
    say "$CALLS; for i in {1..6}; do ${HELD_DOLLAR/\"stream\"/\"tools\": [\{\"type\": \"web_search_20250305\"\}], \"stream\"} & done >/dev/null"
    wait_until billed_is 4
    run say "$DOLLAR"
    assert_output 200
    billed_is 5
    touch /root/go
    wait_until billed_is 7
}

@test "hanging up early dodges nothing: the gateway reads on, and counts what the provider does" {
    limit
    talk
    say "$CALLS; ${HELD_DOLLAR/output=1000/output=700} --max-time 1 || true
        ${HELD_DOLLAR/\"stream\": true/\"stream\": false} --http1.1 --max-time 1 || true"
    wait_until billed_is 2
    touch /root/go
    wait_until has_logged 2
    assert_equal "$(requests | grep -c ' 200 abandoned')" 2
    usage_is '.total | [.cost, .unmeasured]' '[1.7,0]'
}

@test "a reply without usage counts as the most that it could cost, and a failure as no more than it says" {
    limit
    calling "${DOLLAR/output=1000/output=1 silent}"
    assert_equal "$(usage '.total | [.cost, .unmeasured]')" '[1,1]'
    run agentctl summary bot --brief
    assert_matches 'Cost +at most .* tokens, \$1.00'

    calling "for i in {1..20}; do ${DOLLAR/output=1000/status=529}; done; ${DOLLAR/output=1000/fail}"
    assert_equal "$(usage '.total | [.requests, .cost]')" '[2,1.001]'
    assert_equal "$(stat -c %s "$LEDGER")" $((3 * 512))
}

# cut_off SCRIPT: logs out while that call waits for the rest of its reply. Prints the tokens of output that it counts as.
cut_off() {
    : >"$AUDIT_LOG"
    calling "$1 --max-time 2 >/dev/null 2>&1 || true"
    PATIENCE=20 assert_nothing_left
    jq 'select(.unmeasured) | .output_tokens' "$AUDIT_LOG"
}

@test "a stream that a logout cuts off counts as what its time allowed, unless the provider would go on" {
    local long=${HELD_DOLLAR/1000,/128000,} began=$SECONDS tokens
    limit
    tokens=$(cut_off "$long")
    ((tokens >= 1000 && tokens <= (SECONDS - began + 3) * 500)) || fail "counted $tokens"
    assert_equal "$(usage '.total | [.output_tokens, (.cost * 1000 | round), .unmeasured]')" "[$tokens,$tokens,1]"

    assert_equal "$(cut_off "${long/true/false}")" 128000
    use_models '[service openai]' 'hosted = background'
    local body='{"model": "m", "stream": true, "input": []}'
    (($(cut_off "post openai /v1/responses '$body' -H 'X-Mock: wait'") < 128000))
    assert_equal "$(cut_off "post openai /v1/responses '${body/\"input/\"background\": true, \"input}' -H 'X-Mock: wait'")" 128000
}

@test "a chat stream without include_usage counts as what it wrote or its time allowed, and not as its maximum" {
    local began=$SECONDS tokens
    calling "post openai /v1/chat/completions '{\"model\": \"m\", \"stream\": true, \"messages\": []}'"
    tokens=$(usage '.total | select(.unmeasured == 1) | .output_tokens')
    ((tokens > 0 && tokens <= (SECONDS - began + 1) * 1000)) || fail "counted $tokens"
}

@test "killing the gateway, the logger or the keeper dodges nothing" {
    local victim count=0
    limit 'spend = 3/1d'
    for victim in gateway logger keeper; do
        calling "$HELD_DOLLAR" >/dev/null 2>&1 3>&- &
        wait_until billed_is $((++count))
        pkill -KILL -x "agentsh-$victim"
        [[ $victim != logger ]] || touch /root/go
        wait $! || true
        rm -f /root/go
    done
    assert_equal "$(usage '.total | [.cost, .unmeasured]')" '[3,2]'
    assert_equal "$(jq -sc 'map(select(.cost) | [.cost, .reason])' "$AUDIT_LOG" | cut -c -27)" '[[1,"abandoned"],[1,"rule"]'
    run calling "$DOLLAR"
    assert_contains 'the account has used $3.00'
}

@test "a broken ledger refuses, and doesn't start from zero" {
    local damage
    limit 'spend = 20/1d'
    calling "$DOLLAR"
    cp "$LEDGER" "$BATS_TEST_TMPDIR/sound"
    talk
    say "$CALLS"
    for damage in 'truncate -s 0' 'truncate -s 1000' 'sed -i s/ledger1/ledger9/' 'damage_cost' 'replace_by_folder'; do
        $damage "$LEDGER"
        run say "$DOLLAR"
        assert_output "400 agentsh: the account's ledger of spending is damaged or can't be written; see agentctl usage bot"
        refute --saying "^agentctl: $LEDGER: " agentctl usage bot
        rm -r "$LEDGER"
        cp "$BATS_TEST_TMPDIR/sound" "$LEDGER"
    done
    billed_is 1
    sleep 1.1
    run say "$DOLLAR"
    assert_output 200
    assert_equal "$(usage .total.cost)" 2
}

damage_cost() {
    head -c 8 /dev/zero | dd of="$1" bs=1 seek=$((512 + 184)) conv=notrunc status=none
}

replace_by_folder() {
    rm "$1"
    mkdir "$1"
}

@test "the request that starts a ledger leaves no gap in the log" {
    limit
    calling "$DOLLAR"
    run agentctl summary bot
    assert_line 'Models    m: 1.0k tokens, $1.00'
    refute_contains lost
}

# uncounted REGEX LINE...: a policy with these lines fails check and the login, until it accepts the danger.
uncounted() {
    write_policy bot 'type = tmpfs' "${@:2}"
    run agentctl check bot
    assert_failure
    assert_matches "bot.conf:[0-9]+: \[limits\] $1"
    run via runuser bot 'echo ran'
    assert_login_refused "$1.*accept = uncounted-models"
    counted "${@:2}" '[policy]' 'accept = uncounted-models'
}

counted() {
    write_policy bot 'type = tmpfs' "$@"
    via runuser bot true
}

@test "a budget that a way to a provider goes round refuses the login" {
    local spend=('[limits]' 'spend = 5/1d') open=('[network]' 'mode = allow') claude=('[policy]' 'use = claude-code')
    uncounted "spend can't count any request" "${spend[@]}" '[network]' 'mode = host'
    uncounted "spend can't count requests to eu.api.openai.com:443" "${spend[@]}" "${open[@]}" 'allow = EU.api.openai.com:443'
    uncounted "tokens can't count requests to generativelanguage" '[limits]' 'tokens = 5M/1d' "${open[@]}" 'allow = *.googleapis.com:443'
    uncounted "spend can't count requests to api.openai.com:443 " "${claude[@]}" "${spend[@]}" "${open[@]}" 'allow = *:443'
    uncounted "spend can't count requests to api.anthropic.com" "${claude[@]}" "${spend[@]}" '[service anthropic]' 'api = none'
    uncounted "spend can't count requests to bedrock-runtime" "${spend[@]}" "${open[@]}" 'allow = *.amazonaws.com:443'
    uncounted "spend can't count requests to aiplatform" "${spend[@]}" "${open[@]}" '[service own]' \
        'url = https://aiplatform.googleapis.com' 'allow = POST /*'

    counted "${claude[@]}" "${spend[@]}" "${open[@]}" 'allow = *:443' \
        'deny = api.openai.com:443 *.api.openai.com:443 chatgpt.com:443' \
        'deny = *.googleapis.com:443 *.amazonaws.com:443'
    counted "${spend[@]}" "${open[@]}" 'allow = *.example.org:443 *.s3.eu-west-1.amazonaws.com:443'
    counted "${spend[@]}"
    counted '[limits]' 'spend = unlimited' '[network]' 'mode = host'
}

@test "agentctl allow opens no way round a budget, for good or for a time" {
    local saying="spend can't count requests to api.openai.com:443"
    write_policy bot 'type = tmpfs' '[policy]' 'use = claude-code' '[limits]' 'spend = 5/1d'
    refute --saying "$saying" agentctl allow bot api.openai.com:443
    refute --saying "$saying" agentctl allow bot '*:443' --for 1h
    agentctl check bot
    run agentctl explain bot
    refute_contains '*:443'
    agentctl allow bot example.org:443
}

@test "why names a key that the provider turns down" {
    echo made-up-wrong-key-0123456789 | agentctl secret set bot anthropic
    calling "$DOLLAR" || true
    agentctl secret set bot anthropic </root/api.key
    wait_until has_logged 1
    run agentctl why bot
    assert_matches 'turned the key down; see agentctl secret set bot anthropic'
}

@test "hosted takes its own names in any case" {
    local body='{"model": "m", "messages": [], "container": "c"}'
    run calling "post anthropic /v1/messages '$body'"
    assert_contains 'hosted = stored'
    use_models '[service anthropic]' 'hosted = Stored'
    run calling "post anthropic /v1/messages '$body'"
    assert_output 200
}

@test "spend refuses a service that has no price at all" {
    use_models '[service anthropic]' 'price ='
    calling "$DOLLAR"
    run agentctl summary bot --brief
    assert_line 'Cost      1.0k tokens, no price'
    use_models '[service anthropic]' 'price =' '[limits]' 'spend = 20/1d'
    run calling "$DOLLAR"
    assert_contains "400 agentsh: [limits] spend can't hold without prices; add to [service anthropic]: price = "
}
