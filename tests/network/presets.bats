#!/usr/bin/env bats
# [policy] use, and agentctl presets.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
# tier: first
load ../lib/helpers
load ../lib/network

PRESETS=$POLICY_DIR/presets

setup_file() {
    start_servers
    make_account alice
    make_agent bot 'type = tmpfs'
}

setup() {
    rm -rf "$PRESETS" /opt/*
    mkdir "$PRESETS"
    write_policy bot 'type = tmpfs'
    empty_logs
}

teardown() {
    release_sessions
}

use() {
    write_policy bot 'type = tmpfs' '[policy]' "use = $1" "${@:2}"
}

@test "each shipped preset has its line, is sound, and all but nvidia go together" {
    run agentctl presets --json
    assert_equal "$(jq -r '.presets[] | select(.summary | length > 20) | .name' <<<"$output" | xargs)" \
        'ask bedrock cargo claude-code codex codex-subscription containers gemini-cli gemini-subscription github go maven nvidia pypi vertex'
    use 'bedrock cargo claude-code codex codex-subscription gemini-cli gemini-subscription github go maven pypi vertex'
    run inside 'agentsh --info'
    assert_contains 'anthropic at https://api.anthropic.com'
    use nvidia
    run agentctl check bot
    assert_matches 'nvidia.conf:[0-9]+: device: /dev/nvidiactl: No such file or directory; is its driver loaded'
}

@test "a preset turns the network on, unless the policy has chosen a mode, before it or after" {
    printf '\xef\xbb\xbf# Reach the shop.\r\n[Network]\r\nAllow = www.site.test:80\r\n' >"$PRESETS/shop.conf"
    use Shop
    run inside 'curl -sS http://www.site.test'
    assert_output 'served by 192.0.2.10'
    run agentctl explain bot
    assert_matches "mode = allow +; $PRESETS/shop.conf:3"
    run agentctl presets
    assert_matches $'shop \\(site\\) +Reach the shop.(\n|$)'

    use shop '[network]' 'mode = none'
    run inside 'curl -sS http://www.site.test'
    assert_failure
    write_policy bot 'type = tmpfs' '[network]' 'mode = none' '[policy]' 'use = shop'
    run inside 'curl -sS http://www.site.test'
    assert_failure
}

@test "a site's preset takes precedence, and its coming or change binds the next login" {
    use pypi
    hold_session su bot
    sleep 1.1 # a plan that is as new as its files isn't kept
    inside true
    printf '[environment]\nset = MARK=one\n' >"$PRESETS/pypi.conf"
    run inside 'echo "$MARK ${https_proxy-offline}"'
    assert_output 'one offline'
    sleep 1.1
    inside true
    printf '[environment]\nset = MARK=two\n' >"$PRESETS/pypi.conf"
    run inside 'echo "$MARK"'
    assert_output two
}

@test "a preset that is missing, in a loop, broken or not root's refuses the login with the cause" {
    use claude-cod
    run inside true
    assert_login_refused 'bot.conf:5: use: there is no preset "claude-cod"; did you mean "claude-code"'
    use npm
    run inside true
    assert_login_refused 'agentctl presets add npm "\$\(npm config get registry\)"'
    use conda
    run inside true
    assert_login_refused 'agentctl presets add conda '
    use ../accounts/bot
    run inside true
    assert_login_refused "can't name a preset"

    printf '[policy]\nuse = b\n' >"$PRESETS/a.conf"
    printf '[policy]\nuse = pypi, a\n' >"$PRESETS/b.conf"
    use a
    run inside true
    assert_login_refused 'loop: a uses b uses a'
    printf '[limits]\nmemroy = 1G\n' >"$PRESETS/b.conf"
    run inside true
    assert_login_refused 'b.conf:2: unknown key "memroy"'
    : >"$PRESETS/b.conf"
    chown alice "$PRESETS/b.conf"
    run inside true
    assert_login_refused 'b.conf.*root'
}

@test "add --use writes one line above the policy's own, and says what is left to do" {
    printf '\xef\xbb\xbf; mine\r\n[scratch]\r\ntype = tmpfs\r\n' >"$POLICY_DIR/accounts/fresh.conf"
    run agentctl add fresh --use claude-code,pypi --for alice
    assert_success
    assert_contains 'run agentctl secret set fresh anthropic'
    assert_contains "claude isn't installed outside the workspace; install it in /usr/local or /opt/NAME"
    agentctl add fresh --use PyPI --use go
    cmp "$POLICY_DIR/accounts/fresh.conf" \
        <(printf '\xef\xbb\xbf[policy]\r\nuse = claude-code, pypi\r\nuse = go\r\n\r\n; mine\r\n[scratch]\r\ntype = tmpfs\r\n')

    run agentctl add never --use pypi,nonesuch
    assert_status 1
    assert_contains 'there is no preset "nonesuch"'
    refute id never
    refute test -e "$POLICY_DIR/accounts/never.conf"
}

@test "presets add writes a preset that downloads from each URL's own path, and nothing else" {
    mkdir -p /srv/channel /srv/other
    echo package | tee /srv/channel/file >/srv/other/file
    agentctl presets add conda $'https://mirror.site.test/channel/\r' https://files.site.test/other
    agentctl add bot --use conda
    run inside 'curl -sS https://mirror.site.test/channel/file https://files.site.test/other/file https://mirror.site.test/other/file
        curl -sS -T /etc/hostname https://mirror.site.test/channel/file'
    assert_output 'package
package
agentsh: not in the policy; to allow it, add to [service conda]: allow = GET /other/file
agentsh: not in the policy; to allow it, add to [service conda]: allow = PUT /channel/file'
}

@test "presets add refuses what isn't a plain URL, and replaces no preset" {
    local url
    for url in https://me:hunter2@a.test $'https://a.test/\n[filesystem]' 'https://a.test/a,PUT' 'https://a.test/*' \
        a.test undefined http://a.test https://a.test/../x ''; do
        run agentctl presets add npm "$url"
        assert_status 1
        refute_contains hunter2
    done
    assert_silent ls "$PRESETS"
    agentctl presets add npm https://a.test
    agentctl presets add npm https://a.test/
    run agentctl presets add npm https://b.test
    assert_contains 'says something else'
    run agentctl presets add ../npm https://a.test
    assert_status 2
}

@test "a preset's program is found in /usr/local, in /opt or in the workspace, and nothing else of /opt comes" {
    use claude-code
    install -D /dev/stdin /opt/other/bin/other <<<$'#!/bin/sh\necho other'
    install -D /dev/stdin /opt/alices/bin/claude <<<$'#!/bin/sh\necho from alice'
    chown alice /opt/alices
    install -D /dev/stdin /opt/tools/bin/claude <<<$'#!/bin/sh\necho from opt'
    run inside 'claude; bash -lc claude; ls /opt'
    assert_output $'from opt\nfrom opt\ntools'

    install -D /dev/stdin /opt/linked/claude <<<$'#!/bin/sh\necho by a link'
    ln -s /opt/linked/claude /usr/local/bin
    run inside 'claude; ls /opt'
    rm /usr/local/bin/claude
    assert_output $'by a link\nlinked'

    rm -r /opt/tools
    run inside 'install -D /bin/true ~/.local/bin/claude; claude'
    assert_success
}

@test "check says when Node.js is too old for a preset's program" {
    use gemini-cli
    local package=/usr/local/lib/node_modules/@google/gemini-cli
    install -D /dev/stdin "$package/bundle/gemini.js" <<<'#!/usr/bin/env node'
    echo '{"engines": {"node": ">=20.0.0"}}' >"$package/package.json"
    ln -sf "$package/bundle/gemini.js" /usr/local/bin/gemini
    install /dev/stdin /usr/local/bin/node <<<$'#!/bin/sh\necho v18.19.0'
    run agentctl check bot
    assert_contains 'gemini needs Node.js 20 or later, and /usr/local/bin/node is version 18'

    install /dev/stdin /usr/local/bin/node <<<$'#!/bin/sh\necho v20.0.0'
    run agentctl check bot
    rm /usr/local/bin/{gemini,node}
    refute_contains 'needs Node.js'
}

@test "the clouds' presets have the prices of claude-code" {
    cd /usr/share/agentsh/presets
    assert_equal "$(grep ^price bedrock.conf)" "$(grep ^price claude-code.conf)"
    assert_equal "$(grep ^price vertex.conf)" "$(grep ^price claude-code.conf)"
}
