# shellcheck shell=bash
# What the tests of keys that renew share, beside network.bash. The servers are mocks/mock_renewals.py.

VAULT=/var/tmp/vault

# start_keyed_servers PORT
start_keyed_servers() {
    mkdir -p "$VAULT"
    detached setsid --fork /src/tests/mocks/mock_renewals.py "$1"
    wait_until test -e /var/log/keyed
}

# start_providers NAME...: in place of start_servers. These names alone lead to the keyed servers, at port 443.
start_providers() {
    ip address add 192.0.2.10 dev lo
    echo "192.0.2.10 $*" >>/etc/hosts
    make_certificates "$@"
    start_keyed_servers 443
}

empty_keyed_logs() {
    mkdir -p "${AUDIT_LOG%/*}"
    truncate -s 0 /var/log/{keyed,oauth,model,billed} "$AUDIT_LOG"
}

# From now on the servers refuse the token that they have taken so far.
expire() {
    echo "made-up-token-$RANDOM-$RANDOM-$RANDOM" >"$VAULT/good"
}

# aws_issues [EXPIRATION]: AWS takes new credentials alone, which with an expiration are temporary.
aws_issues() {
    jq -n --arg n "$RANDOM$RANDOM$RANDOM" --arg ends "${1-}" \
        '{Version: 1, AccessKeyId: "MADEUPACCESSKEY\($n)", SecretAccessKey: "made-up-secret/+\($n)"} +
        if $ends == "" then {} else {SessionToken: "made-up-session/+\($n)==", Expiration: $ends} end' >"$VAULT/aws"
}

# What the ledger has for bot is what the mock has billed.
assert_tokens_counted() {
    assert_equal "$(agentctl usage bot --json | jq '[.total | to_entries[] | select(.key | endswith("tokens")).value] | add')" \
        "$(jq -s 'map(.input + .output + .cache_read + .cache_write + .cache_write_1h) | add' /var/log/billed)"
}
