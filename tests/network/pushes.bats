#!/usr/bin/env bats
# push lines, with the real git and git-lfs against git http-backend.
# layer: github
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/github

SHOP=https://github.com/alice/shop.git
ONLY='only refs/heads/agent/* may be pushed to /alice/shop; to allow this, add to [service github]: push = /alice/shop'
UNTOUCHED='refs/heads/main Cart 2'

setup_file() {
    start_github
    git lfs install --system >/dev/null
    git config --system user.name Bot
    git config --system user.email bot@test
    make_agent bot 'type = tmpfs'
    use_push
    agentctl secret set bot github </root/api.key >/dev/null
}

setup() {
    host_repository alice/shop
    use_push
    empty_logs
    : >/var/log/github
}

teardown() {
    release_sessions
}

use_push() {
    write_policy bot 'type = tmpfs' 'size = 512M' '[policy]' 'use = github' \
        '[service github]' 'push = /alice/shop refs/heads/agent/*' "$@"
}

# in_clone SCRIPT [CLONE_ARGUMENTS]: runs it in a clone that has one new commit.
in_clone() {
    inside "cd; git clone -q ${2:-$SHOP} shop && cd shop && git commit -q --allow-empty -m Work && { $1; }"
}

pushes_served() {
    grep -ci 'POST .*receive-pack' /var/log/github || true
}

# ask_lfs OPERATION MEMBERS: prints a command that asks for one object.
ask_lfs() {
    local body="{\"operation\":\"$1\",\"objects\":[{\"size\":1,$2}]}"
    echo "curl -sS -H 'Content-Type: application/vnd.git-lfs+json' -d ${body@Q} $SHOP/info/lfs/objects/batch"
}

# post_push SCRIPT [CURL_ARGUMENTS]: sends what the script prints. There, $old and $new are commits that the server has.
post_push() {
    inside 'cd; line() { printf "%04x%b" $(($(printf %b "$1" | wc -c) + 4)) "$1"; }
        pack() { printf 0000; git init -q; git pack-objects -q --stdout </dev/null; }
        '"$(git -C /srv/git/alice/shop.git log -1 --format='old=%H new=%P') none=$(printf %040d 0)
        { $1; } | curl -sS --data-binary @- -H 'Content-Type: application/x-git-receive-pack-request' \
            ${2:-$SHOP/git-receive-pack} | tr -d '\\0-\\11'"
}

@test "git pushes the named refs, with or without .git, and may rewrite them" {
    run in_clone 'git push -q origin HEAD:refs/heads/agent/a HEAD:refs/heads/agent/deep/größe &&
        git commit -q --amend --allow-empty -m Again && git push -qf https://github.com/alice/shop HEAD:agent/a'
    assert_success
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/a Again\nrefs/heads/agent/deep/größe Work\n'"$UNTOUCHED"
    assert_nothing_left
    run agentctl log bot --event request
    assert_contains 'refs/heads/agent/a refs/heads/agent/deep/'
}

@test "a push to another ref or repository never reaches the server, and git prints why" {
    host_repository alice/shop2
    run in_clone 'git push origin main'
    assert_failure
    assert_contains "remote: agentsh: $ONLY refs/heads/main"
    assert_contains '! [remote rejected] main -> main (agentsh: nothing was pushed)'

    run in_clone 'git tag agent/v1; git push origin HEAD:refs/heads/agent/fine agent/v1
        git push origin HEAD:refs/heads/agents; git push https://github.com/alice/shop2 +HEAD:refs/heads/agent/a'
    assert_contains "$ONLY refs/tags/agent/v1"
    assert_contains "$ONLY refs/heads/agents"
    assert_contains 'nothing may be pushed to /alice/shop2'
    assert_equal "$(pushes_served) $(hosted_refs alice/shop) $(hosted_refs alice/shop2)" "0 $UNTOUCHED $UNTOUCHED"

    assert_nothing_left
    run agentctl why bot
    assert_contains $'[service github]\npush = /alice/shop refs/heads/main'
    use_push 'push = /alice/shop refs/heads/main'
    in_clone 'git push -q origin main'
    assert_equal "$(hosted_refs alice/shop)" 'refs/heads/main Work'
}

@test "no ref is deleted, not even the agent's own" {
    run in_clone 'git push -q origin HEAD:refs/heads/agent/a; git push origin :agent/a'
    assert_contains 'remote: agentsh: a push may not delete refs/heads/agent/a'
    assert_equal "$(pushes_served) $(hosted_refs alice/shop)" $'1 refs/heads/agent/a Work\n'"$UNTOUCHED"

    write_policy bot 'type = tmpfs' '[policy]' 'use = github' '[service github]' 'allow = POST /*/git-receive-pack'
    in_clone 'git push -q origin :agent/a'
    assert_equal "$(hosted_refs alice/shop)" "$UNTOUCHED"
}

@test "a large pack passes, and a refused one is explained, in either HTTP" {
    local version
    for version in HTTP/1.1 HTTP/2; do
        : >/var/log/github
        run in_clone "git config http.version $version; git config core.compression 0
            head -c 3M /dev/urandom >large; git add large; git commit -qm Large
            git push origin main; git push -q origin HEAD:refs/heads/agent/$version"
        assert_success
        assert_contains "remote: agentsh: $ONLY refs/heads/main"
        assert_equal "$(pushes_served) $(git -C /srv/git/alice/shop.git cat-file -s "agent/$version:large")" '1 3145728'
    done
    assert_equal "$(requests | grep -c 'git-receive-pack 200 probe')" 4
}

# bats test_tags=unsanitized
@test "the gateway holds no pack" {
    hold_session su bot "cd; git clone -q $SHOP; cd shop; git config core.compression 0; head -c 32M /dev/urandom >large
        git add large; git commit -qm Large; git push -q origin HEAD:refs/heads/agent/a"
    wait_until git -C /srv/git/alice/shop.git cat-file -e agent/a:large
    (($(awk '/VmHWM/ {print $2}' "/proc/$(pgrep -x agentsh-gateway)/status") < 25000))
}

@test "shallow, signed and SHA-256 pushes are judged like any other" {
    local both='git push -q $flag origin HEAD:refs/heads/agent/$name; git push $flag origin main'
    run in_clone "name=shallow; $both" "--depth 1 $SHOP"
    assert_contains "$ONLY refs/heads/main"
    run in_clone "ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key
        name=signed flag=--signed; $both"
    assert_contains "$ONLY refs/heads/main"
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/shallow Work\nrefs/heads/agent/signed Work\n'"$UNTOUCHED"

    host_repository alice/shop --object-format=sha256
    run in_clone "name=long; $both; git push origin :agent/long"
    assert_contains "$ONLY refs/heads/main"
    assert_contains 'may not delete'
    assert_equal "$(pushes_served) $(hosted_refs alice/shop)" $'3 refs/heads/agent/long Work\n'"$UNTOUCHED"
}

@test "a push option goes only where it is named" {
    use_push 'push_option = merge_request.title, merge_request.target=main'
    run in_clone 'for option in merge_request.{auto_merge,target=release,target=main,"title=A b"}; do
        git push -qo "$option" origin "HEAD:refs/heads/agent/$((++number))"; done'
    assert_contains 'add to [service github]: push_option = merge_request.auto_merge'
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/3 Work\nrefs/heads/agent/4 Work\n'"$UNTOUCHED"
    assert_nothing_left
    run agentctl why bot
    assert_line 'push_option = merge_request.auto_merge'
}

@test "a push in gzip or in chunks is read too" {
    local to_main='line "$old $new refs/heads/main\0report-status"; pack'
    local to_own='line "$none $new refs/heads/agent/$RANDOM\0report-status"; pack'
    run post_push "{ $to_main; } | gzip" "-H 'Content-Encoding: gzip' $SHOP/git-receive-pack"
    assert_contains "ng refs/heads/main agentsh: $ONLY"
    run post_push "{ $to_own; } | gzip" "-H 'Content-Encoding: gzip' $SHOP/git-receive-pack"
    assert_contains 'ok refs/heads/agent/'
    run post_push "$to_own" "--http1.1 -H 'Transfer-Encoding: chunked' $SHOP/git-receive-pack"
    assert_contains 'ok refs/heads/agent/'
}

@test "no spelling of a push moves main, though the service allows every POST" {
    local own='line "$none $new refs/heads/agent/a\0report-status"' main='$old $new refs/heads/main' body path
    local certificate='line "push-cert\0report-status"; line "certificate version 0.1\n"; line "\n"'
    use_push 'allow = POST /*'
    for body in "$own; line \"$main\"" "$own; line \"$main\\0x\"" \
        "$certificate; line \"\$none \$new refs/heads/agent/a\\n$main\\n\"; line 'push-cert-end\\n'" \
        'line "$old $new refs/heads/agent/../main"'; do
        run post_push "$body; pack"
        assert_contains 'agentsh: '
    done
    for path in Alice/shop.git/git-receive-pack alice/shop.git/git-receive-pack{/,'?x',%3Fx} alice//shop.git/git-receive-pack \
        alice%2Fshop.git/git-receive-pack alice/shop.git/git-receive-pac%6b alice/shop.git/.git/git-receive-pack; do
        run post_push "line \"$main\"; pack" "'https://github.com/$path'"
        assert_contains 'agentsh: '
    done
    assert_equal "$(pushes_served) $(hosted_refs alice/shop)" "0 $UNTOUCHED"

    use_push 'allow = POST /*' 'push ='
    post_push "$certificate; line \"\$none \$new refs/heads/agent/a\\n$main\\n\"; line 'push-cert-end\\n'; pack"
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/a Cart 1\nrefs/heads/main Cart 1'
}

@test "LFS uploads to that repository alone, and the agent sees no link's token" {
    local add='git lfs track -- "*.bin"; echo "$RANDOM$RANDOM" >a.bin; git add .; git commit -qm Picture'
    host_repository alice/shop2
    run in_clone "$add; GIT_TRACE=1 GIT_CURL_VERBOSE=1 git push origin HEAD:refs/heads/agent/a"
    assert_success
    assert_contains agentsh-stand-in-for-
    refute_contains made-up-token-for-one-link
    assert_equal "$(grep -c '^PUT github-cloud.s3.amazonaws.com/\|^POST lfs.github.com/alice/shop/' /var/log/github)" 2

    run in_clone "$add; git push origin HEAD:refs/heads/agent/a" https://github.com/alice/shop2.git
    assert_contains 'add to [service github]: push = /alice/shop2 refs/heads/agent/*'
    run inside "curl -sS -X PUT -d x https://github-cloud.s3.amazonaws.com/alambic/media/2/$(printf %064d 0)"
    assert_contains 'not in the policy'
    assert_equal "$(grep -c ^PUT /var/log/github)" 1
}

@test "the agent can't have LFS offer it a link of its own making" {
    local merge=https://github.com/alice/shop/merges
    run inside "$(ask_lfs upload '"oid":"1","actions":{"verify":{"href":"'$merge'"}}'); curl -sS -d x $merge"
    assert_contains 'it has actions, which only the server may name'
    assert_contains 'not in the policy'
    refute grep merges /var/log/github
}

@test "an LFS link opens neither a push nor a service that has another key" {
    local push=https://github.com/alice/Shop.git/git-receive-pack merge=https://api.github.com/repos/alice/shop/merges
    run inside "$(ask_lfs upload '"oid":"1","href":"'$push'"'); curl -sS -d x $push
        $(ask_lfs upload '"oid":"1","href":"'$merge'"'); curl -sS -d x $merge"
    assert_equal "$(grep -c agentsh-stand-in-for- <<<"$output")" 2
    assert_contains 'it needs one Content-Type'
    assert_contains 'not in the policy'
    refute grep 'receive-pack\|merges' /var/log/github
}

@test "the token of an LFS link that can't be followed doesn't reach the agent" {
    run inside "$(ask_lfs upload '"oid":"a b"'); $(ask_lfs download '"oid":"1","href":"https://www.site.test/1"')"
    assert_equal "$(grep -o '"header": *{}' <<<"$output" | wc -l)" 3
    refute_contains made-up-token-for-one-link
    wait_until grep -q "removed the token of an LFS link that can't be followed" "$AUDIT_LOG"
}

@test "LFS's locks are taken and released, but not broken" {
    run in_clone 'git lfs lock cart && git lfs unlock --force cart; git lfs unlock cart'
    assert_line 'Locked cart'
    assert_contains "a push line doesn't allow breaking a lock by force"
    assert_line 'Unlocked cart'
    assert_equal "$(grep -c unlock /var/log/github)" 1
}

@test "a push line alone serves a GitLab subgroup with LFS, and opens no other write" {
    host_repository team/web/shop
    allow '' '[service lab]' 'url = https://gitlab.com' 'basic = oauth2' 'push = /team/web/shop.git refs/heads/agent/*' \
        'key = /etc/security/agentsh/secrets/bot/github'
    run in_clone 'git lfs track -- "*.bin"; echo lab >a.bin; git add .; git commit -qm Picture
        git push -q origin HEAD:refs/heads/agent/a; git clone -qb agent/a "$(git remote get-url origin)" ../back
        cat ../back/a.bin; curl -sS -X DELETE https://gitlab.com/api/v4/projects/1/repository/branches/main' \
        https://gitlab.com/team/web/shop.git
    assert_line lab
    assert_contains 'agentsh: not in the policy; to allow it, add to [service lab]: allow = DELETE'
    run agentctl explain bot
    assert_matches 'allow = GET /\* +[;#]? *built in'
}

@test "check names the lines that lead round a push line, or do nothing" {
    run agentctl check bot
    refute_contains 'other branches'
    use_push 'allow = POST /bob/tools.git/git-receive-pack' 'mutation = addComment' '[service github-api]' 'allow = PUT /repos/*'
    run agentctl check bot
    assert_contains 'the agent can change other branches of /alice/shop, as [service github-api] allows PUT /repos/alice/shop/'
    assert_contains '"allow = POST /bob/tools.git/git-receive-pack" has no effect'
    assert_contains 'mutation has no effect without api = graphql'
    use_push '[service github-api]' 'mutation = *'
    run agentctl check bot
    assert_contains 'as [service github-api] allows POST /graphql'
}
