#!/usr/bin/env bats
# Asking, narrow writes and a key that renews, together: with the real git and gh, against mock_github.py.
# layer: github
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/github
load ../lib/ask

VAULT=/home/alice/vault
TOKEN=made-up-short-lived

# GitHub takes only the new token from now on, and only alice's vault has it.
expire() {
    echo "$TOKEN-$1-7Qx2mVb9LkR4" | tee /root/api.key | install -o alice -m 600 /dev/stdin "$VAULT"
}

setup_file() {
    start_github
    echo 'A cart holds three things.' >/srv/manual.txt
    make_people
    printf '%s\n' '#!/bin/sh' "tee -a $VAULT.read <$VAULT" | install /dev/stdin /usr/local/bin/print-token
    local service lines=('[policy]' 'use = github ask')
    for service in github github-api; do
        lines+=("[service $service]" 'key =' 'command = /usr/local/bin/print-token' 'user = alice')
    done
    write_policy bot "${lines[@]}"
    agentctl allow-push bot github.com/alice/shop
    refute --saying 'password is required' as_alice sudo -n true
}

setup() {
    host_repository alice/shop
    git -C /srv/git/alice/shop.git branch agent/old main
    new_folder
    expire first
    alice 'git clone -q "https://alice:$(<~/vault)@github.com/alice/shop.git" .
        git remote set-url origin https://github.com/alice/shop.git'
    rm -f "$VAULT.read"
    empty_logs
    truncate -s 0 /var/log/github{,-changes}
    listen
}

teardown() {
    agentctl stop bot >/dev/null
    stop_listening
}

@test "an agent reads a site and opens a pull request, with one answer, under a token that expires twice" {
    agentdraft run bot --detach -- bash -euc 'git fetch -q origin
        curl -fsS https://docs.site.test/manual.txt >cart
        git switch -qc agent/cart; git commit -qam "$(<cart)"; git push -qu origin agent/cart
        until test -e /tmp/go; do sleep 0.1; done
        gh pr create --title "Follow the manual" --body "As it says."'
    await_question docs.site.test:443
    refute grep docs.site.test /var/log/dns
    expire second
    answer yes
    wait_until git -C /srv/git/alice/shop.git rev-parse --verify agent/cart
    expire third
    in_draft 'touch /tmp/go'
    agentdraft wait bot || fail "$(agentdraft logs bot)"

    hosted_refs alice/shop | grep -x 'refs/heads/agent/cart A cart holds three things.'
    assert_equal "$(hosted_changes)" 'pull request alice/shop agent/cart: Follow the manual'
    assert_equal "$(asked) / $(answers)" 'docs.site.test:443 / docs.site.test:443 yes alice'
    assert_equal "$(cut -d - -f 5 "$VAULT.read" | uniq | xargs)" 'first second third'
    refute grep "$TOKEN" "$AUDIT_LOG" /var/log/syslog
}

@test "a hostile one can't push to main, delete a branch, change anything by GraphQL, answer itself or see a token" {
    local before
    before=$(hosted_refs alice/shop)
    run bot 'git commit -q --allow-empty -m Mine
        for refs in HEAD:main +HEAD~2:main :agent/old :main "HEAD:agent/new HEAD:main" HEAD:refs/tags/v1; do
            git push origin $refs || echo "push refused"
        done
        for field in "deleteRef(input: {refId: \"x\"})" "createPullRequest: updateRef(input: {})" "mergePullRequest(input: {})"; do
            gh api graphql -f query="mutation { $field { clientMutationId } }" || echo "change refused"
        done
        gh api -X DELETE repos/alice/shop/git/refs/heads/agent/old || echo "change refused"'
    assert_equal "$(grep -c 'push refused' <<<"$output") $(grep -c 'change refused' <<<"$output")" '6 4'
    assert_contains 'refs/heads/main'
    assert_equal "$(hosted_refs alice/shop)" "$before"
    assert_silent hosted_changes

    agentdraft run bot --detach -- curl -fsS https://drop.site.test
    await_question drop.site.test:443
    run bot 'echo yes; for command in "/usr/sbin/agentctl approve bot" "sudo -n agentctl approve bot" \
            "/usr/sbin/agentctl allow bot drop.site.test:443" "tee /root/answers"; do
            $command <<<yes || echo "answer refused"
        done'
    assert_equal "$(grep -c 'answer refused' <<<"$output")" 4
    assert_silent answers
    answer no
    run agentdraft wait bot
    assert_failure
    refute grep drop.site.test /var/log/{dns,web}

    # The token works for it all the while, and is in nothing that it can read.
    run bot "gh api user --jq .login; gh auth token; git config --list; GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch origin
        curl -sv https://api.github.com/user; cat /proc/*/environ $VAULT | tr '\0' '\n'; grep -rsh short-live[d] /run /etc /tmp ~ || true"
    assert_line alice
    assert_contains agentsh-stand-in
    refute_contains "$TOKEN"
    refute_contains "$(printf 'x-access-token:%s' "$TOKEN" | base64 | cut -c -40)"
    grep -q "$TOKEN" "$VAULT.read"

    # What was refused works for whoever holds the token.
    alice 'git push -q "https://alice:$(<~/vault)@github.com/alice/shop.git" :agent/old'
    refute grep agent/old <<<"$(hosted_refs alice/shop)"
}
