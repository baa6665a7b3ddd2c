#!/usr/bin/env bats
# Runs the README's own blocks, in order, on a host without agentsh. CI runs `make test`, and host/demo.bats the demo.
# layer: source
# product: none
load helpers
load readme

@test "the README's commands install agentsh and give a verified agent" {
    clone_source /root/agentsh
    cd /root/agentsh
    make --silent --jobs 2
    assert_example_works "$(first_commands)"
}

@test "the README's policy grants what it says" {
    mkdir /srv/docs
    echo granted >/srv/docs/file
    blocks ini >"$POLICY_DIR/accounts/bot.conf"
    run ssh bot@localhost 'cat /input/file; curl -s http://other.example/'
    assert_line granted
    assert_contains 'allow = other.example:80'
    run bash -e <(blocks sh | sed '1,/ doctor$/d') <<<'a-made-up-key'
    assert_success
    assert_contains 'allow = other.example:80'
}

@test "the README's MCP line starts a server" {
    local command
    mapfile -t command < <(blocks json | jq -r '.command, .args[]')
    run "${command[@]}" <<<'{"jsonrpc": "2.0", "id": 7, "method": "ping"}'
    assert_equal "$(jq -c '[.id, .result]' <<<"$output")" '[7,{}]'
}

@test "the policy that stands for a docker run is accepted, and logs in" {
    install -d -o bot /srv/{in,out}
    install -Dm644 /usr/share/containers/seccomp.json /etc/agents/profile.json
    blocks ini docs/docker.md >"$POLICY_DIR/accounts/bot.conf"
    run ssh bot@localhost 'touch /cache/a /output/b && printenv EDITOR; touch /input/c'
    assert_line vi
    assert_contains 'Read-only file system'
    assert_nothing_left
}
