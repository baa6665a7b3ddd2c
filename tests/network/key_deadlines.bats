#!/usr/bin/env bats
# tier: long
# A renewal that never ends.
load ../lib/helpers
load ../lib/network
load ../lib/renewals

@test "a key command that hangs is killed with its children, and a silent OAuth server is given up" {
    start_servers
    start_keyed_servers 9443
    make_account alice
    make_agent bot 'type = tmpfs'
    printf '#!/bin/sh\nsleep 601 &\nsleep 602\n' | install /dev/stdin /usr/local/bin/print-key
    allow '' '[service api]' 'url = https://api.site.test:9443' 'header = Authorization: Bearer %s' \
        'command = /usr/local/bin/print-key' 'user = alice' \
        '[service login]' 'url = https://login.site.test:9443' 'header = Authorization: Bearer %s' \
        'oauth = https://auth.site.test:9443/token'
    agentctl secret set bot login <<<made-up-refresh-first
    touch "$VAULT/hold"

    run inside 'curl -sS https://api.site.test:9443/ & curl -sS https://login.site.test:9443/; wait'
    assert_contains 'its command did not finish within 30 seconds'
    assert_contains 'its OAuth server gave no whole answer within 30 seconds'
    wait_until refute pgrep -u alice
    assert_equal "$(jq -r .refresh_token "$POLICY_DIR/secrets/bot/login")" made-up-refresh-first
    assert_nothing_left
}
