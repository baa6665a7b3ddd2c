#!/usr/bin/env bats
# tier: long
# [service] sigv4, with the real aws CLI inside, and AWS's own library checking each signature.
# layer: clients
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/renewals

STS=https://sts.eu-west-1.amazonaws.com
S3=https://shop.s3.eu-west-1.amazonaws.com
MODEL=https://bedrock-runtime.us-east-1.amazonaws.com/model
POST="curl -sS -H 'Content-Type: application/json'"
HELLO='{"anthropic_version": "bedrock-2023-05-31", "max_tokens": 100, "messages": [{"role": "user", "content": "hello"}]}'

# serve [LINE...]: the lines go in the section of STS.
serve() {
    write_policy bot 'type = tmpfs' '[network]' 'mode = allow' '[environment]' 'set = AWS_REGION=eu-west-1' \
        '[service s3]' "url = $S3" 'sigv4 = s3' 'key = /etc/security/agentsh/secrets/bot/aws' \
        '[service aws]' "url = $STS" 'sigv4 = sts eu-west-1' 'env = AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY' "$@"
}

use_bedrock() {
    write_policy bot 'type = tmpfs' '[policy]' 'use = bedrock' "$@"
    agentctl secret set bot bedrock <"$VAULT/aws"
    rm -f /var/lib/agentsh/bot.ledger
}

statuses() {
    awk '{ print $NF }' /var/log/keyed | xargs
}

setup_file() {
    start_providers {sts,shop.s3}.eu-west-1.amazonaws.com bedrock-runtime.{us-east-1,eu-west-1}.amazonaws.com
    make_account alice
    make_agent bot 'type = tmpfs'
    install /bin/true /usr/local/bin/claude
}

setup() {
    serve
    aws_issues
    agentctl secret set bot aws <"$VAULT/aws"
    empty_keyed_logs
}

teardown() {
    agentctl stop bot >/dev/null
}

@test "the aws CLI calls STS, and copies to and from S3, with only stand-ins" {
    run inside 'aws sts get-caller-identity --output text; head -c 3000000 /dev/urandom >up
        aws s3 cp --quiet up "s3://shop/a b+c/ü=1"; aws s3 cp --quiet "s3://shop/a b+c/ü=1" down; cmp up down && echo same
        aws s3api list-objects-v2 --bucket shop --prefix "a b+" --output text
        curl -sS "$(aws s3 presign "s3://shop/a b+c/ü=1")" | cmp up - && echo linked; env | grep ^AWS'
    assert_contains 123456789012
    assert_line same
    assert_line linked
    assert_contains 'a b+c/ü=1'
    assert_line AWS_SECRET_ACCESS_KEY=agentsh-stand-in-for-aws
    refute_contains made-up
    assert_equal "$(statuses)" '200 200 200 200 200 200'
}

@test "S3 copies only an object that the agent may read" {
    serve '[service s3]' 'deny = GET /private/*'
    run inside "for place in open private; do curl -sS -X PUT $S3/\$place/a -d x; done
        for source in shop/open/a /shop/private/a shop/%70rivate/a other/open/a; do
            curl -sS -o /dev/null -w '%{http_code} ' -X PUT $S3/b -H \"X-Amz-Copy-Source: \$source\"
        done"
    assert_output '200 400 400 400 '
    assert_equal "$(statuses)" '200 200 200'
}

@test "temporary credentials from a command are renewed when they expire or are refused, and never show" {
    printf '#!/bin/sh\necho >>/var/tmp/runs; cat %s\n' "$VAULT/aws" | install /dev/stdin /usr/local/bin/print-key
    serve 'command = /usr/local/bin/print-key' 'user = alice'
    aws_issues "$(date -d '1 hour' --iso-8601=seconds)"
    run inside "curl -sS $STS/echo -d x"
    assert_matches 'X-Amz-Security-Token: \*{16}'
    refute_contains made-up
    refute_contains MADEUP

    aws_issues "$(date -ud '3 seconds' +%FT%TZ)"
    run inside "curl -sS $STS/ -T - <<<'in chunks'"
    assert_contains 123456789012
    sleep 3
    aws_issues "$(date -ud '1 hour' +%FT%TZ)"
    run inside "curl -sS $STS/"
    assert_equal "$(statuses)" '200 403 200 200'
    assert_equal "$(wc -l </var/tmp/runs)" 3
    assert_nothing_left
    refute grep -i 'made-\?up' "$AUDIT_LOG" /var/log/syslog
}

@test "what can't be signed is refused with its cause, and nothing is sent" {
    run inside "curl -sS $S3/a -d x -H 'X-Amz-Content-Sha256: STREAMING-AWS4-HMAC-SHA256-PAYLOAD'
        curl -sS --http1.1 $STS/ -d x -H 'Content-Length: 70000000'"
    assert_contains 'each chunk of its body is signed with the stand-in'
    assert_contains 'too large to sign'

    aws_issues 2020-01-02T03:04:05Z
    run agentctl secret set bot aws <"$VAULT/aws"
    assert_contains 'those credentials have expired'
    cat "$VAULT/aws" >"$POLICY_DIR/secrets/bot/aws"
    run inside "curl -sS $STS/"
    assert_contains '[service aws] has no key: its credentials have expired'
    run agentctl check bot
    assert_contains 'those credentials have expired'
    assert_equal "$(statuses)" ''
}

@test "bedrock's replies are counted, whole or in frames, at the price of the model in the path" {
    use_bedrock
    run inside "$POST $MODEL/global.anthropic.claude-opus-4-1-20250805-v1%3A0/invoke -d '${HELLO/\{/\{\"model\": \"claude-haiku-4-5\", }'
        $POST $MODEL/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.anthropic.claude-sonnet-5/invoke-with-response-stream -d '$HELLO' | wc -c"
    assert_contains 'The mock model is done.'
    assert_nothing_left
    assert_tokens_counted
    run jq -r 'select(.event == "request") | "\(.status) \(.model) \(.unpriced // false) \(.unmeasured // false)"' "$AUDIT_LOG"
    assert_output $'200 claude-opus-4-1-20250805 false false\n200 claude-sonnet-5 false false'
}

@test "bedrock's bodies are judged, and its budget holds" {
    use_bedrock '[limits]' 'tokens = 50/1d'
    image='{"messages": [{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": "https://evil.test/"}}]}]}'
    run inside "$POST $MODEL/anthropic.claude-opus-5/invoke -d '$image'; $POST $MODEL/anthropic.claude-opus-5/converse -d '$HELLO'
        for turn in 1 2; do $POST $MODEL/anthropic.claude-opus-5/invoke-with-response-stream -d '$HELLO' | tr -d '\0'; done"
    assert_contains 'hosted = url'
    assert_contains 'not in the policy'
    assert_contains '[limits] tokens = 50/1d'
    assert_equal "$(statuses)" 200
}

@test "bedrock moves to another region by its hosts alone" {
    use_bedrock '[service bedrock]' 'url =' 'url = https://bedrock-runtime.eu-west-1.amazonaws.com'
    run inside "for models in ${MODEL/us-east/eu-west} $MODEL; do $POST \$models/anthropic.claude-opus-5/invoke -d '$HELLO'; done"
    assert_contains 'The mock model is done.'
    assert_equal "$(statuses)" 200
}
