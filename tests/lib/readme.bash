# shellcheck shell=bash
# What the tests of the manual's examples share.

# blocks LANGUAGE PAGE: prints the lines of the page's code blocks in that language.
blocks() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "/src/$2"
}

# assert_links_lead PAGE...: each link in them leads to a file, and to its heading.
# shellcheck disable=SC2154 # bats' run sets lines
assert_links_lead() {
    local link page target heading
    run grep -Eo '\]\([^):]+\)' "$@"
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

# play_from_clone PAGE: in alice's own clone, on a host that has the packages and no agentsh.
play_from_clone() {
    set_the_stage
    clone_source /home/alice/agentsh
    make --directory /home/alice/agentsh --silent --jobs 2
    # So that root has something left to build.
    rm -r /home/alice/agentsh/build/{man,bin/agentdraft}
    chown -R alice: /home/alice/agentsh
    cd /home/alice/agentsh || return
    play "$1"
}

# clone_source DIRECTORY: /src may be a work tree whose repository is out of sight, so its files are committed afresh.
clone_source() {
    git init --quiet --bare /tmp/origin
    git -C /src --git-dir /tmp/origin --work-tree /src add --all
    git -C /src --git-dir /tmp/origin --work-tree /src -c user.name=test -c user.email=test@example.org \
        commit --quiet --message 'The tree under test'
    git clone --quiet file:///tmp/origin "$1"
}
