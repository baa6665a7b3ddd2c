#!/usr/bin/env bats
# api = graphql and agentctl allow-push, with the real gh.
# layer: github
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/github

POLICY=/etc/security/agentsh/accounts/bot.conf
REFUSED='that mutation is not in the policy; to allow it, add to [service github-api]: mutation ='
DELETE='deleteRef(input: {refId: "x"}) { clientMutationId }'

setup_file() {
    start_github
    make_people
    use_github
    agentctl secret set bot github </root/api.key >/dev/null
}

setup() {
    host_repository alice/shop
    host_repository alice/vault
    use_github
    empty_logs
    truncate -s 0 /var/log/github{,-changes}
}

teardown() {
    release_sessions
}

use_github() {
    write_policy bot '[policy]' 'use = github' "$@"
}

# post BODY [CURL_ARGUMENTS]
post() {
    inside "curl -sS -H 'Content-Type: application/json' --data-binary ${1@Q} ${2:-https://api.github.com/graphql}"
}

# request DOCUMENT [MORE_MEMBERS]
request() {
    jq -cn --arg query "$1" "{\$query} + {${2-}}"
}

id_of() {
    echo "R_$(printf %s "$1" | sha256sum | cut -c -12)"
}

@test "with the github preset gh reads, and changes nothing" {
    run inside 'gh repo view alice/shop --json description --jq .description; gh issue list -R alice/shop
        gh pr list -R alice/shop --json number; gh api user --jq .login; gh api graphql -f query="{ viewer { login } }"'
    assert_success
    assert_line 'The shop of alice'
    assert_contains 'The cart is empty'
    assert_line '[]'
    assert_contains '{"data": {"viewer": {"login": "alice"}}}'

    run inside 'gh issue create -R alice/shop -t Hello -b there'
    assert_contains "$REFUSED createIssue"
    assert_silent hosted_changes
    assert_nothing_left
    run agentctl why bot
    assert_contains $'[service github-api]\nmutation = createIssue'
}

@test "no disguise gets a mutation through, though each works where bodies aren't read" {
    local bodies=(
        "$(request "mutation { addStar: $DELETE }")"
        "$(request "mutation { addStar(input: {}) { a } ...Rest } fragment Rest on Mutation { ... { $DELETE } }")"
        "$(request "query A { viewer { login } } mutation B { $DELETE }" 'operationName: "B"')"
        "$(request "# query"$'\r'"mutation { $DELETE }")"
        "[$(request '{ viewer { login } }'), $(request "mutation { $DELETE }")]"
        "{\"query\": \"{ viewer { login } }\", \"qu\\u0065ry\": $(jq -n --arg text "mutation { $DELETE }" '$text')}"
    )
    send_all() {
        local body
        for body in "${bodies[@]}"; do
            post "$body"
        done
        inside "curl -sSG --data-urlencode 'query=mutation { $DELETE }' https://api.github.com/graphql"
    }
    use_github '[service github-api]' 'mutation = addStar'
    run send_all
    assert_equal "$(grep -c '^{"errors":.*agentsh: ' <<<"$output")" 7
    assert_silent cat /var/log/github
    post "$(request 'mutation { deleteRef: addStar(input: {}) { a } }')"
    assert_equal "$(hosted_changes)" addStar

    use_github '[service github-api]' 'api = none'
    send_all
    assert_equal "$(hosted_changes | grep -c deleteRef)" 7
}

@test "what could stand for another document is refused" {
    local query
    query=$(request '{ viewer { login } }')
    use_github '[service github-api]' 'allow = POST /*'
    run post "$(request '{ a }' 'extensions: {persistedQuery: {sha256Hash: "0"}}')"
    assert_contains 'may name a stored query'
    run post "$query" "'https://api.github.com/graphql?query=x'"
    assert_contains 'its URL has a query'
    run post "$query" "-H 'Content-Encoding: gzip' https://api.github.com/graphql"
    assert_contains 'compressed'
    run post "$(request "mutation { $DELETE }")" 'https://api.github.com/{GraphQL,graphql/,graphql.json}'
    assert_equal "$(grep -cF "$REFUSED deleteRef" <<<"$output")" 3
    run inside 'curl -sS --http1.1 -H "Connection: Upgrade" -H "Upgrade: websocket" https://api.github.com/-/cable'
    assert_contains 'a WebSocket could carry mutations'
    assert_silent cat /var/log/github

    run inside 'curl -sSG --data-urlencode "query={ viewer { login } }" https://api.github.com/graphql'
    assert_contains '"login": "alice"'
}

@test "api = graphql alone allows queries, and no other write" {
    allow '' '[service api]' 'url = https://gitlab.com' 'header = Authorization: Bearer %s' 'api = graphql' \
        'key = /etc/security/agentsh/secrets/bot/github'
    run post "$(request '{ viewer { login } }')" 'https://gitlab.com/api/{graphql,v4/projects/1/fork}'
    assert_contains '"login": "alice"'
    assert_contains 'allow = POST /api/v4/projects/1/fork'
}

@test "a mutation that is kept to a repository can't name another" {
    local shop vault open='mutation($input: X = {repositoryId: "VAULT", headRefName: "a", title: "Default"}) {
        createPullRequest(input: $input) { pullRequest { url } } }'
    shop=$(id_of alice/shop) vault=$(id_of alice/vault) open=${open/VAULT/$vault}
    use_github '[service github-api]' 'mutation = createPullRequest /Alice/Shop, addComment /alice/shop'

    run inside 'gh pr create -R alice/vault -H agent/a -t Leak -b text'
    assert_contains "$REFUSED createPullRequest /alice/vault"
    run post "$(request "$open" "variables: {Input: {repositoryId: \"$shop\"}}")"
    assert_contains 'the input of createPullRequest has no plain repositoryId'
    run post "$(request "mutation { a: addComment(input: {subjectId: \"$shop\"}) { a } b: addComment(input: {subjectId: \"$vault\"}) { a } }")"
    assert_contains "$REFUSED addComment /alice/vault"
    run inside 'gh issue create -R alice/shop -t Bug -b text'
    assert_contains "$REFUSED createIssue /alice/shop"
    run post "$(request 'mutation { addComment(input: {subjectId: "unknown"}) { a } }')"
    assert_contains "the server didn't say in which repository unknown is"
    assert_silent hosted_changes

    run inside 'gh pr create -R alice/shop -H agent/b -t Fine -b text && gh pr comment -R alice/shop agent/b -b more'
    assert_success
    assert_equal "$(hosted_changes)" $'pull request alice/shop agent/b: Fine\naddComment'
    assert_nothing_left
    assert_equal "$(jq -r 'select(.allowed and .needs) | .needs' "$AUDIT_LOG")" $'createPullRequest\naddComment'
}

@test "after one command a draft pushes and opens a pull request, without her credentials" {
    write_policy bot
    new_folder
    alice 'git clone -q https://alice:'"$API_KEY"'@github.com/alice/shop.git .
        git remote set-url origin https://alice:her-own-password@github.com/Alice/shop
        git remote add backup git@github.com:alice/vault.git'
    run bot 'git remote -v'
    refute_contains github.com

    run agentctl allow-push bot git@github.com:alice/shop.git
    assert_success
    refute_contains Warning
    run bot 'git switch -qc agent/cart; echo 3 >cart; git commit -qam "Fill the cart"; git push -q; gh pr create --fill
        gh api repos/alice/shop/pulls -f head=agent/rest -f title=Rest --silent
        git remote -v; ! grep -rs "her-own-password\|alice/vault" ~ && ! git push -q origin HEAD:main'
    assert_success
    assert_contains https://github.com/alice/shop/pull/
    assert_line $'origin\thttps://github.com/alice/shop.git (push)'
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/cart Fill the cart\nrefs/heads/main Cart 2'
    assert_equal "$(hosted_changes)" $'pull request alice/shop agent/cart: Fill the cart\npull request alice/shop agent/rest: Rest'
}

@test "allow-push can be repeated, and revoke-push takes it back from a running session" {
    local before
    agentctl allow-push bot https://github.com/alice/shop/
    agentctl allow-push bot github.com/alice/shop2 --branches 'bot/*'
    before=$(<"$POLICY")
    run agentctl allow-push bot github.com/alice/shop
    assert_output 'The policy allows that already.'
    assert_equal "$(<"$POLICY")" "$before"

    talk
    run say 'agentsh --info; cd /tmp; git clone -q https://github.com/alice/shop; cd shop; git push -q origin HEAD:refs/heads/agent/a'
    assert_success
    assert_contains 'git push   /alice/shop refs/heads/agent/*, /alice/shop2 refs/heads/bot/*'
    agentctl revoke-push bot github.com/alice/shop
    run say 'git push origin HEAD:refs/heads/agent/b; gh pr create -H agent/a -t No -b no'
    assert_contains 'nothing may be pushed to /alice/shop'
    assert_contains "$REFUSED createPullRequest /alice/shop"
    assert_equal "$(grep -c 'alice/shop\b' "$POLICY") $(grep -c alice/shop2 "$POLICY")" '0 3'
    run agentctl revoke-push bot github.com/alice/shop
    assert_contains "no push line of bot's names github.com/alice/shop"
    agentctl stop bot
}

@test "allow-push sets up another host, and refuses what isn't one repository" {
    local wrong
    write_policy bot
    run agentctl allow-push bot https://me:password@gitlab.com/alice/shop.git
    assert_line 'Next, store a token: agentctl secret set bot gitlab-com'
    agentctl secret set bot gitlab-com </root/api.key
    run inside 'cd /tmp; git clone -q https://gitlab.com/alice/shop.git; cd shop
        git push -qo merge_request.create origin HEAD:refs/heads/agent/a; git ls-remote https://gitlab.com/alice/vault.git'
    assert_contains 'not in the policy'
    assert_equal "$(hosted_refs alice/shop)" $'refs/heads/agent/a Cart 2\nrefs/heads/main Cart 2'

    for wrong in alice/shop github.com/alice github.com/alice/shop/pull/1 'github.com/alice/*' $'gitlab.com/a\nallow = b'; do
        run agentctl allow-push bot "$wrong"
        assert_status 2
    done
    agentctl revoke-push bot gitlab.com/alice/shop
    refute grep -q 'password\|github\|push' "$POLICY"
}
