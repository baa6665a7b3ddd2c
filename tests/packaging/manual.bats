#!/usr/bin/env bats
# The manual's links and quoted messages are real.
# shellcheck disable=SC2016 # the backquotes are Markdown's
load ../lib/assertions
load ../lib/readme

@test "each message that Troubleshooting quotes is one of ours" {
    local piece
    run bash -c 'sed -n "/^## A login/,/^## Messages of other/s/^| \`\([^\`]*\)\` |.*/\1/p" /src/docs/troubleshooting.md |
        sed -E "s/[A-Z]{3,}/\n/g"'
    assert_line 'the project is gone'
    for piece in "${lines[@]}"; do
        grep -rqF -- "$piece" /usr/libexec/agentsh /usr/bin/agent{sh,draft} /usr/sbin/agentctl ||
            fail "no program says \"$piece\""
    done
}

@test "each link in the manual leads to a file, and to its heading" {
    cd /src
    assert_links_lead README.md SECURITY.md docs/*.md tests/*.md
}
