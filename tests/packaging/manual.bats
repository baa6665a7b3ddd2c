#!/usr/bin/env bats
# The manual's links and quoted messages are real.
# shellcheck disable=SC2016 # the backquotes are Markdown's
load ../lib/assertions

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
    local page target heading
    cd /src
    run grep -Eo '\]\([^):]+\)' README.md SECURITY.md docs/*.md tests/*.md
    assert_contains glossary.md
    for link in "${lines[@]}"; do
        page=${link%%:*}
        IFS='#' read -r target heading < <(sed -E 's/.*\((.*)\)/\1/' <<<"$link")
        [[ -z $target ]] || page=$(dirname "$page")/$target
        [[ -e $page ]] || fail "no such file: $link"
        [[ -z $heading ]] || sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:]_ -]//g; s/ /-/g; p}' "$page" | grep -qixF "$heading" ||
            fail "no such heading: $link"
    done
}
