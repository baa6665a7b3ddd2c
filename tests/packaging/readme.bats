#!/usr/bin/env bats
# The manual's own blocks, as printed, on a host without agentsh. host/demo.bats plays the demo.
# layer: source
# product: none
load ../lib/helpers
load ../lib/network
load ../lib/readme
load ../manual/stage

@test "the walk-through installs agentsh from a clone, and each command prints what the page shows" {
    refute command -v agentctl
    play_from_clone docs/walkthrough.md
    assert_equal "$(grep class= /home/alice/src/shop/index.html)" '<h1 class=dark>Shop</h1>'
    assert_silent find /home/alice/agentsh -user root
}

@test "so do the README's commands" {
    runuser -u alice -- git -C /home/alice/src/shop checkout index.html
    cd /home/alice/agentsh
    play README.md
    grep item.count /home/alice/src/shop/cart.py
}

@test "a page that shows other output fails" {
    sed 's/^Stored bot/Lost bot/' /src/README.md >/tmp/page
    cd /home/alice
    run /src/tests/manual/play /tmp/page '^(?!sudo agentctl secret)'
    assert_failure
    assert_matches '-Lost bot.*\+Stored bot'
}

@test "each MCP line starts a server" {
    local line command
    agentctl add bot --ssh-key "$SSH_KEY.pub"
    blocks json docs/mcp.md | sed s/@host/@localhost/ >/tmp/lines
    assert_equal "$(wc -l </tmp/lines)" 2
    while read -r line; do
        mapfile -t command < <(jq -r '.command, .args[]' <<<"$line")
        run "${command[@]}" <<<'{"jsonrpc": "2.0", "id": 7, "method": "ping"}'
        assert_equal "$(jq -c '[.id, .result]' <<<"$output")" '[7,{}]'
    done </tmp/lines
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
