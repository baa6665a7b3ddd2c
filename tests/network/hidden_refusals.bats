#!/usr/bin/env bats
# Where a client hides the gateway's words, the session is told them.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network

CURE='not in the policy; to allow it, add to'

setup_file() {
    start_servers
    make_agent bot 'type = tmpfs'
    install -m 600 /root/api.key /root/git.key
}

setup() {
    allow www.site.test:443 'deny = ads.site.test:*' '[service git]' 'url = https://code.site.test' 'basic = x-access-token' \
        'key = /root/git.key' 'allow = GET /shop.git/info/refs'
}

teardown() {
    release_sessions
}

# told WAY SCRIPT: what the session gets from agentsh on its standard error.
told() {
    { via "$1" bot "$2" >/dev/null; } 2>&1 | grep '^agentsh: ' || true
}

@test "a refused git fetch is told in one line, with the cure, by every way in" {
    git init -q --bare /srv/git/shop.git
    for way in "${WAYS_IN[@]}"; do
        run told "$way" 'git ls-remote https://code.site.test/shop.git'
        assert_output "agentsh: code.site.test: $CURE [service git]: allow = POST /shop.git/git-upload-pack"
    done
}

@test "a refused host is told, whether the client uses the proxy, a name or an address" {
    run told su 'curl -s https://new.site.test; python3 -c "import urllib.request as web; web.urlopen(\"https://py.site.test\")"
        getent hosts db.site.test; head -n 1 </dev/tcp/www.site.test/22'
    assert_equal "$(sort <<<"$output")" "$(printf '%s\n' \
        "agentsh: db.site.test: $CURE [network]: allow = db.site.test:443, or the port that is meant" \
        "agentsh: new.site.test: $CURE [network]: allow = new.site.test:443" \
        "agentsh: py.site.test: $CURE [network]: allow = py.site.test:443" \
        "agentsh: www.site.test: $CURE [network]: allow = www.site.test:22")"
}

@test "the line is written before the client hears of the refusal, so a session that ends at once has it" {
    for way in "${WAYS_IN[@]}"; do
        run told "$way" 'for port in 1 2 3 4 5; do
            { read -r </dev/tcp/www.site.test/$port; } 2>/dev/null; echo "agentsh: after $port" >&2; done'
        assert_equal "$(grep -o '[0-9]$' <<<"$output" | xargs)" '1 1 2 2 3 3 4 4 5 5'
        assert_equal "$(cut -d ' ' -f 2 <<<"$output" | paste - - | uniq)" $'www.site.test:\tafter'
    done
}

@test "nothing is told of what the client shows, a browser fetches or a deny line names" {
    run told su 'curl -s https://code.site.test/other; curl -s http://new.site.test; curl -s https://ads.site.test
        getent hosts ads.site.test; curl -s -A Mozilla/5.0 https://new.site.test; curl -s https://last.site.test'
    assert_output "agentsh: last.site.test: $CURE [network]: allow = last.site.test:443"
}

@test "a repetition is told once, and a flood in five lines" {
    run told su 'for try in 1 2 3; do curl -s https://new.site.test; done'
    assert_equal "${#lines[@]}" 1
    run told su 'curl -s "https://new[1-50].site.test"'
    assert_equal "${#lines[@]}" 5
}

@test "another sandbox of the account is told nothing" {
    talk
    say 'getent hosts www.site.test' >/dev/null
    run told su 'curl -s https://new.site.test'
    assert_contains new.site.test
    run say 'echo quiet'
    assert_output quiet
}
