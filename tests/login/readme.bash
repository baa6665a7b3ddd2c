# shellcheck shell=bash
# What the tests of the README's example share.

# blocks LANGUAGE [PAGE]: prints the lines of the page's code blocks in that language.
blocks() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "/src/${2:-README.md}"
}

# The commands that install agentsh and add an agent.
first_commands() {
    blocks sh | sed '/ doctor$/q'
}

# assert_example_works SCRIPT: those commands of the README, run where bot.pub is, give a verified agent.
assert_example_works() {
    cp "$SSH_KEY.pub" bot.pub
    run bash -exc "$1"
    assert_success
    assert_contains 'Initialized empty Git repository in /workspace/x'
    assert_line workspace
}

# clone_source DIRECTORY: /src may be a work tree whose repository is out of sight, so its files are committed afresh.
clone_source() {
    git init --quiet --bare /tmp/origin
    git -C /src --git-dir /tmp/origin --work-tree /src add --all
    git -C /src --git-dir /tmp/origin --work-tree /src -c user.name=test -c user.email=test@example.org \
        commit --quiet --message 'The tree under test'
    git clone --quiet file:///tmp/origin "$1"
}
