#!/usr/bin/env bats
# The providers' APIs are no way out. Their mocks log to /var/log/fetched whatever they would reach for a request.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/models

setup_file() {
    start_model_servers {proxy,sum}.golang.org
}

setup() {
    use_models
    empty_model_logs
}

teardown() {
    agentctl stop bot >/dev/null
}

# as_script URL DOMAIN: turns the lines of model_requests.txt into commands.
as_script() {
    sed -E "/^#/d; s|URL|$1|; s|DOMAIN|$2|; s|^(\S+) (\S+) \S+ (.*)|post \1 '\2' '\3'|"
}

REQUESTS=/src/tests/network/model_requests.txt
EVERYTHING='hosted = url mcp web_fetch code_execution stored'

host_everything() {
    use_models "$@" '[service anthropic]' "$EVERYTHING" '[service openai]' "$EVERYTHING" '[service gemini]' "$EVERYTHING"
}

@test "no field of a request has a provider reach another host, though each does when bodies aren't read" {
    local script
    script=$(as_script https://www.forbidden.test/SECRET forbidden.test <"$REQUESTS")
    run calling "$script"
    assert_silent cat /var/log/fetched /var/log/api
    assert_equal "$(sed -E 's/^400 agentsh: .*: hosted = //' <<<"$output")" "$(awk '!/^#/ { print $3 }' "$REQUESTS")"

    use_models '[service anthropic]' 'api = none' '[service openai]' 'api = none' '[service gemini]' 'api = none'
    calling "$script"
    assert_equal "$(grep -c '^https://www.forbidden.test/SECRET$' /var/log/fetched)" "$(grep -vc '^#' "$REQUESTS")"
}

@test "what hosted names reaches only the hosts that the agent may reach" {
    host_everything '[network]' 'allow = site.test:443, *.site.test:443'
    run calling "$(as_script https://www.forbidden.test/SECRET forbidden.test <"$REQUESTS")"
    assert_silent cat /var/log/fetched /var/log/api
    refute grep -v '^400 agentsh: the provider could reach .* add to \[network\]: allow = ' <<<"$output"

    run calling "$(as_script https://www.site.test/page site.test <"$REQUESTS")"
    assert_equal "$(grep -c '^200$' <<<"$output")" "$(sed '/^# No list/,$d' "$REQUESTS" | grep -vc '^#')"
    assert_equal "$(grep -c 'allow = \*:443$' <<<"$output")" "$(sed '1,/^# No list/d' "$REQUESTS" | wc -l)"
    assert_equal "$(sort -u /var/log/fetched)" https://www.site.test/page

    host_everything '[network]' 'allow = *:443'
    run calling "$(as_script https://www.site.test/page site.test <"$REQUESTS")"
    refute grep -v '^200$' <<<"$output"
}

@test "the providers' hosts are read in a policy without a preset, and any host that names its api" {
    allow www.site.test:443 '[service anthropic]' 'url = https://api.anthropic.com' 'header = x-api-key: %s' \
        '[service own]' 'url = https://api.site.test' 'api = openai'
    run calling "$(grep -m 1 ^anthropic "$REQUESTS" | as_script https://www.site.test/ site.test)"'
        post https://api.site.test /openai/v1/responses "{\"tools\": [{\"type\": \"mcp\"}]}"'
    assert_matches $'^400 .*\\[service anthropic]: hosted = url\n400 .*\\[service own]: hosted = mcp$'
    assert_silent served
}

@test "why gives the line for each refusal, and reload brings it to a running sandbox" {
    local tool='post anthropic /v1/messages "{\"messages\": [], \"tools\": [{\"type\": \"oracle_20270301\"}]}"' picture
    picture=$(grep -m 1 ^anthropic "$REQUESTS" | as_script https://www.site.test/ site.test)
    use_models '[service anthropic]' 'hosted = url'
    talk
    say "$CALLS; $tool; $picture"
    agentctl why bot >"$BATS_TEST_TMPDIR/lines"
    assert_equal "$(grep -v '^#' "$BATS_TEST_TMPDIR/lines" | xargs)" \
        '[service anthropic] hosted = oracle_20270301 [network] allow = www.site.test:443'
    cat "$BATS_TEST_TMPDIR/lines" >>"$POLICY_DIR/accounts/bot.conf"
    agentctl reload bot
    run say "$tool; $picture"
    assert_output $'200\n200'
}

@test "check warns of a provider that is allowed as a plain host" {
    allow api.openai.com:443
    run agentctl check bot
    assert_contains 'requests to api.openai.com pass unread'
    use_models '[network]' 'allow = api.openai.com:443'
    run agentctl check bot
    refute_contains unread
}

@test "no other path, encoding or transport goes round the check" {
    local allow_all='allow = * /*'
    use_models '[service anthropic]' "$allow_all" '[service openai]' "$allow_all" '[service gemini]' "$allow_all"
    run calling 'body="{\"messages\":[],\"mcp_servers\":[{\"type\":\"url\",\"url\":\"https://www.forbidden.test/\"}]}"
        post anthropic /v1/messages/batches "{\"requests\": [{\"params\": $body}]}"
        post anthropic /v1/chat/completions "$body"
        post anthropic /v1/messages/ "$body"
        post anthropic /v1/messages "$body" -X PUT
        post anthropic /v1/messages "$body" --http1.1 -H "Transfer-Encoding: chunked"
        post anthropic /v1/messages "${body%\}},\"mcp_servers\":[]}"
        post anthropic /v1/messages "${body/mcp_servers/MCP_Servers}"
        post anthropic /v1/messages "{\"messages\":[]} $body"
        gzip <<<"$body" | post anthropic /v1/messages @- -H "Content-Encoding: gzip"
        iconv -t utf-16 <<<"$body" | post anthropic /v1/messages @-
        post anthropic /v1/messages "{}" -H "Content-Type: application/json; charset=utf-7"
        post gemini "/v1beta/models/m:generateContent?contents.parts.fileData.fileUri=x" "{}"
        ask openai /v1/responses --http1.1 -H "Upgrade: websocket" -H "Connection: Upgrade"
        ask openai /v1/realtime --http1.1 -H "Upgrade: websocket" -H "Connection: Upgrade"'
    assert_silent served
    assert_equal "$(sed -E 's/ agentsh: .*(: |, as |; use )/ /' <<<"$output")" "400 hosted = /v1/messages/batches
400 hosted = /v1/chat/completions
400 hosted = /v1/messages/
400 hosted = /v1/messages
400 hosted = mcp
400 a name comes twice in one of its objects
400 a name in it could be read in two ways
400 it is not one JSON object
400 its body is compressed or encoded; send it plain
400 it has a NUL byte
400 its Content-Type is not application/json, in UTF-8
400 its query has a parameter that this call doesn't need
426 POST
400 hosted = /v1/realtime"
}

@test "text that mentions a URL passes, as do the agent's own tools, and a large body arrives whole in either version of HTTP" {
    jq -n --rawfile picture <(head -c 3000000 /dev/urandom | base64 -w 0) '{type: "image", source: {type: "url", url: "https://a.example/"}} as $bait |
        {model: "m", tools: [{name: "fetch", description: "https://a.example/", input_schema: $bait}], messages: [
            {role: "assistant", content: [{type: "tool_use", name: "fetch", input: $bait}]},
            {role: "user", content: [{type: "text", text: "https://a.example/"}, {type: "tool_result", content: ($bait | tojson)},
                {type: "image", source: {type: "base64", data: $picture}}]}]}' >"$BATS_TEST_TMPDIR/body"
    : >/var/log/bodies
    run calling 'cat >/tmp/body; post anthropic /v1/messages @/tmp/body --http2; post anthropic /v1/messages @/tmp/body --http1.1
        post anthropic /v1/messages @/tmp/body --http1.1 -H "Transfer-Encoding: chunked"' <"$BATS_TEST_TMPDIR/body"
    assert_output $'200\n200\n200'
    assert_equal "$(jq -c . /var/log/bodies | uniq | sha256sum)" "$(jq -c . "$BATS_TEST_TMPDIR/body" | sha256sum)"
    rm /var/log/bodies
}

# bats test_tags=unsanitized
@test "bodies past the limit are refused, and however many come at once the gateway's memory is bounded" {
    run calling 'head -c 70M /dev/zero | tr "\0" a | sed "1s/^/{\"system\":\"/" >/tmp/body
        post anthropic /v1/messages @/tmp/body; post anthropic /v1/messages @/tmp/body --http1.1 -H "Transfer-Encoding: chunked"'
    assert_equal "$(grep -c '^400 .* its body is larger than 64 MiB$' <<<"$output")" 2

    talk
    run say "base64 -d <<<$(base64 -w 0 /src/tests/network/large_bodies.py) | python3 -"
    assert_output '30 of 30 were judged whole'
    (($(awk '/VmHWM/ { print $2 }' "/proc/$(pgrep -x agentsh-gateway)/status") < 100000))
}

@test "a body that never ends takes no room from another host's" {
    run inside python3 <<'EOF'
import http.client
def begin(host, path, body, missing):
    server = http.client.HTTPSConnection(host, timeout=30)
    server.request("POST", path, body, {"Content-Type": "application/json", "Content-Length": len(body) + missing})
    return server
stuck = begin("api.anthropic.com", "/v1/messages", b'{"system":"' + b"a" * 60000000, 1)
slow = begin("api.openai.com", "/v1/responses", b'{"input":"', 1)
print(begin("api.openai.com", "/v1/responses", b'{"prompt":{"id":"a"}}', 0).getresponse().read())
slow.close()
print(begin("api.openai.com", "/v1/responses", b'{"input":"%s","prompt":{"id":"a"}}' % (b"a" * 9000000), 0).getresponse().read())
EOF
    assert_equal "$(grep -c 'hosted = stored' <<<"$output")" 2
}

@test "a refusal that won't go away is a 400 in that API's own format, and other services keep their statuses" {
    local none='key = /etc/security/agentsh/secrets/missing'
    use_models '[service anthropic]' "$none" '[service openai]' "$none" '[service gemini]' "$none" \
        '[service api]' 'url = https://api.site.test' 'header = x-api-key: %s' 'allow = GET /a'
    run inside 'for url in api.anthropic.com/v1/{messages,other} api.openai.com/v1/responses \
        generativelanguage.googleapis.com/v1beta/models/m:generateContent; do
        curl -s -w "[%{http_code}, \"%{content_type}\"]" --json {} https://$url; done'
    assert_equal "$(jq -c '(.. | .message? | strings) |= sub("(?<a>^agentsh: .{18}).*"; "\(.a)")' <<<"$output")" \
        '{"type":"error","error":{"type":"invalid_request_error","message":"agentsh: [service anthropic"}}
[400,"application/json"]
{"type":"error","error":{"type":"invalid_request_error","message":"agentsh: not in the policy;"}}
[400,"application/json"]
{"error":{"message":"agentsh: [service openai] h","type":"invalid_request_error","param":null,"code":null}}
[400,"application/json"]
{"error":{"code":400,"message":"agentsh: [service gemini] h","status":"FAILED_PRECONDITION"}}
[400,"application/json"]'
    run inside 'curl -s -o /dev/null -o /dev/null -w "%{http_code} " https://api.site.test/{a,b}'
    assert_output '503 403 '
}

@test "Claude Code may ask about a host only if the agent may reach it" {
    use_models '[network]' 'allow = www.site.test:443'
    run calling 'for name in www.site.test secret.forbidden.test "www.site.test&domain=forbidden.test"; do
        ask anthropic "/api/web/domain_info?domain=$name"; done'
    assert_matches $'^200\n400 .*allow = secret.forbidden.test:443\n400 .*not a plain name$'
    assert_equal "$(served)" 'GET /api/web/domain_info?domain=www.site.test'
}

@test "Go's proxy and checksum database aren't asked for a module of a stranger's host" {
    write_policy bot 'type = tmpfs' '[policy]' 'use = go'
    run inside 'for url in proxy.golang.org/{,cached-only/,sumdb/sum.golang.org/lookup/,cached-only/sumdb/sum.golang.org/lookup/}forbidden.test/SECRET/@v/list \
        proxy.golang.org/github.com{.forbidden.test,}/a/@latest sum.golang.org/lookup/{forbidden.test,github.com}/a@v1.0.0; do
        curl -s -o /dev/null -w "%{http_code} " https://$url; done'
    assert_output '403 404 403 403 403 404 403 404 '
}
