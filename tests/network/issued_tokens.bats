#!/usr/bin/env bats
# Signed links, a registry's tokens and LFS: with skopeo and docker-registry, and with git-lfs.
# layer: servers
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/real_servers

REGISTRY=('[service registry]' 'url = https://registry.site.test, https://auth.site.test')
COPY='skopeo --insecure-policy copy -q'
IMAGES=docker://registry.site.test
BATCH=https://github.com/alice/shop.git/info/lfs/objects/batch

start_registry() {
    local name
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=issuer -keyout /root/issuer.key -out /root/issuer.crt 2>/dev/null
    printf '%s\n' 'version: 0.1' 'storage: {filesystem: {rootdirectory: /var/tmp/registry}}' 'http: {addr: "127.0.0.1:5000"}' \
        'auth: {token: {realm: "https://auth.site.test/token", service: registry, issuer: issuer, rootcertbundle: /root/issuer.crt}}' \
        >/root/registry.yml
    detached setsid --fork docker-registry serve /root/registry.yml
    wait_until listens 5000
    tar -czf /root/layer.tgz -C /etc hosts
    for name in public bot; do
        $COPY --dest-creds "bot:$API_KEY" tarball:/root/layer.tgz "$IMAGES/$name/app"
    done
}

# nginx serves it as files. Its two sizes get the two kinds of link.
make_repository() {
    local size
    git lfs install --system >/dev/null
    git init -q -b main /root/shop
    mkdir /srv/lfs
    echo '*.bin filter=lfs' >/root/shop/.gitattributes
    for size in 300000 300001; do
        head -c $size /dev/urandom >/root/shop/$size.bin
        cp /root/shop/$size.bin "/srv/lfs/$(sha256sum </root/shop/$size.bin | cut -c -64)"
    done
    git -C /root/shop add .
    git -C /root/shop -c user.email=alice@test commit -qm pictures
    git clone -q --bare /root/shop /srv/alice/shop.git
    git -C /srv/alice/shop.git update-server-info
}

setup_file() {
    start_nginx
    start_registry
    make_repository
    make_agent bot 'type = tmpfs'
}

setup() {
    empty_logs
}

use_github() {
    write_policy bot 'type = tmpfs' '[policy]' 'use = github' "$@"
    agentctl secret set bot github </root/api.key >/dev/null
}

use_registry_key() {
    allow '' "$@"
    agentctl secret set bot registry </root/api.key >/dev/null
}

@test "a service with no key passes a signed link, and why names each credential that it removes" {
    allow '' '[service files]' 'url = https://www.site.test'
    run inside 'curl -sS "https://www.site.test/take?sig=5e1f&token=1"
        curl -sS -d x "https://www.site.test/take?sig=5e1f&token=mine"
        curl -sS -u me:mine -b a=mine -H "X-Forwarded-Host: a" "https://www.site.test/take?access_token=mine"'
    assert_equal "$(cut -d ' ' -f 2,3,7- /var/log/web | xargs)" 'GET /take?sig=5e1f&token=1 POST /take?sig=5e1f GET /take'
    why_says 'www.site.test:443 (removed the parameter token)'
    for what in 'parameter access_token' 'header authorization' 'header cookie' 'header x-forwarded-host'; do
        assert_contains "removed the $what"
    done
    refute grep '"event":"\(altered\|request\)".*mine' "$AUDIT_LOG"
}

@test "an image is pulled with no key, and none is pushed under the agent's own" {
    allow '' "${REGISTRY[@]}"
    run inside "cd; $COPY $IMAGES/public/app dir:app && echo pulled
        $COPY --dest-creds mallory:her-own dir:app $IMAGES/mallory/loot || echo refused"
    assert_line pulled
    assert_line refused

    local token upload=https://registry.site.test/v2/mallory/loot/blobs/uploads/
    token=$(curl -sS -u mallory:her-own 'https://auth.site.test/token?scope=repository:mallory/loot:push' | jq -r .token)
    local push="curl -so /dev/null -w %{http_code} -X POST -H 'Authorization: Bearer $token' $upload"
    run inside "$push"
    assert_output 401
    run bash -c "$push"
    assert_output 202
}

@test "a stored key pulls and pushes, and the agent never holds a token that it earned" {
    use_registry_key "${REGISTRY[@]}" 'basic = bot'
    run inside "cd; curl -sS -r 0- 'https://auth.site.test/token?scope=repository:bot/app:push'
        $COPY $IMAGES/bot/app dir:app && $COPY dir:app $IMAGES/bot/copy && echo copied"
    assert_line copied
    assert_matches '"token": ?"agentsh-stand-in-for-'
    refute_contains eyJ
    refute_contains refresh
    assert_nothing_left
    refute grep '"what":"removed' "$AUDIT_LOG"
}

@test "a token goes only to the registry that named its issuer, so a file can't pass for one" {
    local ask='curl -so /dev/null https://registry.site.test/v2/; token=$(curl -sS "$0" | cut -d \" -f 4); echo "$token"
        for url in registry.site.test/v2/ www.site.test/take; do curl -so /dev/null -H "Authorization: Bearer $token" https://$url; done'
    echo '{"token":"the-agents-own-key"}' >/srv/token
    use_registry_key "${REGISTRY[@]}" 'url = https://www.site.test' 'basic = bot'
    run inside "bash -c ${ask@Q} https://www.site.test/token; bash -c ${ask@Q} https://auth.site.test/token"
    assert_equal "$(grep -c '^agentsh-stand-in-for-' <<<"$output")" 2
    assert_equal "$(grep Bearer /var/log/web | cut -d ' ' -f 1,4)" 'registry.site.test 200'
    why_says 'www.site.test:443 (removed the header authorization)'
    assert_contains 'www.site.test:443 (put a stand-in for the token in an answer)'
}

@test "a token that is too long for the gateway to keep doesn't reach the agent either" {
    printf '{"token":"%020000d","refresh_token":"lasting","expires_in":60}' 0 >/srv/token
    use_registry_key "${REGISTRY[@]}" 'url = https://www.site.test' 'basic = bot'
    run inside 'curl -sS https://www.site.test/token'
    assert_equal "$(jq -c . <<<"$output")" '{"expires_in":60}'
    why_says "www.site.test:443 (removed a token that doesn't fit in a header"
}

@test "an issuer's answer that is too large or can't be read doesn't reach the agent" {
    use_registry_key "${REGISTRY[@]}" 'basic = bot'
    run inside 'curl -so /dev/null https://registry.site.test/v2/
        for form in large trailing text; do curl -s "https://auth.site.test/token?form=$form" | wc -c; done'
    assert_output $'0\n0\n0'
    why_says "withheld an answer: it may hold a token, and isn't a JSON object of at most 1 MiB"
    for form in large trailing text; do
        curl -sS -u "bot:$API_KEY" "https://auth.site.test/token?form=$form" | grep -c eyJ
    done
}

@test "an issuer that no registry has named yet gives the agent no token, whatever its path or the answer's size" {
    local key
    for key in 'basic = bot' 'header = Authorization: Bearer %s'; do
        use_registry_key "${REGISTRY[@]}" "$key"
        run inside 'for path in "issue?scope=%72epository:bot/app:push" "issue?form="{large,trailing} "token?form=large"; do
            curl -sS "https://auth.site.test/$path" | tr -s "* "; echo; done'
        assert_equal "$(grep -c '"token": "\*", "access_token": "\*", "expires_in": 900' <<<"$output")" 4
        refute_contains eyJ
        refute_contains made-up-refresh-token
    done
    why_says 'auth.site.test:443 (blotted a token out of an answer)'
}

@test "a password earns no token of any form, and with another key a stored file stays as it is" {
    local file='{"token":"0123456789abcdef\/","a":{"token":"0123456789abcdef"},"id_token":"short"}'
    echo "$file" >/srv/fixture.json
    use_registry_key "${REGISTRY[@]}" 'url = https://www.site.test' 'basic = bot'
    run inside 'curl -sS https://www.site.test/fixture.json'
    assert_output '{"token":"******************","a":{"token":"0123456789abcdef"},"id_token":"short"}'

    echo "${file/short/eyJ0123456789abcdef}" >/srv/fixture.json
    use_registry_key "${REGISTRY[@]}" 'url = https://www.site.test' 'header = Authorization: Bearer %s'
    run inside 'curl -sS https://www.site.test/fixture.json'
    assert_output "$(</srv/fixture.json)"
}

@test "the github preset clones a repository that uses LFS" {
    use_github
    run inside 'cd; git clone -q https://github.com/alice/shop.git && cat shop/*.bin | sha256sum'
    assert_output "$(cat /root/shop/*.bin | sha256sum)"
}

@test "LFS uploads only where git may push, and git-lfs shows the line" {
    local push='cd; git clone -q https://github.com/alice/shop.git; cd shop; git lfs push --all origin main'
    use_github
    run inside "$push"
    assert_failure
    assert_contains 'add to [service github]: push = /alice/shop refs/heads/agent/*'
    why_says $'[service github]\npush = /alice/shop refs/heads/agent/*'

    use_github '[service github]' 'allow = POST /alice/shop/git-receive-pack'
    run inside "$push"
    assert_success
}

@test "asking LFS for very many objects doesn't get the agent their tokens" {
    use_github
    run inside "batch=$BATCH; "'for count in 1 10000; do
            objects=$(seq $count | sed "s/.*/{\"oid\":\"&\",\"size\":300000},{\"oid\":\"&\",\"size\":300001}/" | paste -sd ,)
            echo "{\"operation\":\"download\",\"objects\":[$objects]}" |
                curl -s -H "Content-Type: application/vnd.git-lfs+json" -d @- $batch | grep -o Authorization | wc -l
        done'
    assert_output $'1\n0'
    why_says 'its list of LFS objects is over 1 MiB'
}

@test "an upload that is dressed as a download reaches no server" {
    use_github
    run inside "post() { curl -so /dev/null -w '%{http_code} ' -H \"Content-Type: \${3-application/vnd.git-lfs+json}\" -d \"\$1\" \"$BATCH\$2\"; }"'
        down=\"operation\":\"download\"
        post "{$down,\"operation\":\"upload\"}"; post "{$down,\"Operation\":\"upload\"}"; post "{$down}{}"; post {}
        post "{$down,\"\\u006fperation\":\"upload\"}"; post "{$down}" ?operation=upload
        post "{$down,\"a\":\"&operation=upload&\"}" "" application/x-www-form-urlencoded
        post "{\"operation\":\"upload\"}" %3F/info/lfs/objects/batch
        post "{$down}"'
    assert_output '400 400 400 403 400 400 400 400 200 '
    assert_equal "$(wc -l </var/log/web)" 1
}
