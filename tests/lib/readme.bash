# shellcheck shell=bash
# What the tests of the manual's examples share.

# blocks LANGUAGE PAGE: prints the lines of the page's code blocks in that language.
blocks() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "/src/$2"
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
