#!/usr/bin/env bats
# Everyday git commands give the same answers in a draft as in a copy of the person's checkout.
# layer: servers
# shellcheck disable=SC2016 # scripts for alice and bot
load ../lib/drafts

setup_file() {
    make_people
}

# A project on a feature branch that main has moved away from.
setup() {
    new_project
    alice 'git tag -am one v1; git switch -qc feature; echo feature >feature; git add .; git commit -qm feature
        git switch -q main; echo later >>src/price; git commit -qam later; git switch -q feature'
}

# Edits of each kind: unstaged, staged, partly staged, and untracked.
leave_work() {
    alice 'echo unstaged >>src/cart; echo staged >staged; echo half >>notes; git add staged notes; echo other half >>notes
        echo idea >untracked'
}

# The draft is made first, so the checkout itself can serve as the copy.
assert_same_answers() {
    local script=/src/tests/drafts/everyday_git
    agentdraft run bot -- bash -c "$(<"$script")" >"$BATS_TEST_TMPDIR/draft"
    alice "$script" >"$BATS_TEST_TMPDIR/project"
    grep -q ' work$' "$BATS_TEST_TMPDIR/project"
    diff -U4 "$BATS_TEST_TMPDIR"/{project,draft}
}

# clone OPTION...
clone() {
    alice "git config uploadpack.allowFilter true; git symbolic-ref HEAD refs/heads/main
        git clone -q --no-single-branch $* file://$PWD ../clone; cd ../clone; git switch -q feature; git commit -q --allow-empty -m ahead"
    cd ../clone || return
}

@test "on a feature branch, with work of each kind" {
    leave_work
    assert_same_answers
}

@test "in a clone, with a branch that follows another" {
    clone
    leave_work
    assert_same_answers
}

@test "with Git LFS" {
    alice 'git lfs install --local >/dev/null; git switch -q main; git lfs track "*.bin" >/dev/null; head -c 100K /dev/urandom >a.bin
        echo other >b.bin; git add .; git commit -qm large; git switch -q feature; git rebase -q main'
    leave_work
    assert_same_answers

    bot 'rm a.bin; git restore .' --name restored
    bot 'git restore --source=HEAD --staged --worktree -- a.bin; test "$(stat -c %s a.bin)" = 102400' --name restored
    agentdraft diff bot --name restored --stat a.bin 2>&1 | grep 'no changes'
    alice 'echo edited >b.bin'
    bot 'git restore b.bin' --name restored
    refute --saying 'b.bin: it takes back' agentdraft apply bot --name restored --yes b.bin
}

@test "with converted line endings" {
    alice 'git config core.autocrlf true; git rm -qr --cached .; git reset -q --hard; grep -q $(printf "\r") notes'
    leave_work
    assert_same_answers
}

@test "in a shallow clone" {
    clone --depth 2
    assert_same_answers
}

@test "in a partial clone, for what it has fetched" {
    clone --filter=blob:none
    alice 'git log -p --all >/dev/null'
    assert_same_answers
}

@test "in a sparse checkout" {
    alice 'git switch -q main; mkdir docs; echo guide >docs/guide; git add .; git commit -qm docs; git switch -q feature
        git rebase -q main; git sparse-checkout set src'
    leave_work
    assert_same_answers
}

@test "in a linked worktree, and on a detached HEAD" {
    alice 'git worktree add -q --detach ../linked'
    cd ../linked
    leave_work
    assert_same_answers
}

@test "with SHA-256" {
    alice 'git init -q --object-format=sha256 ../long; git fast-export --all | git -C ../long fast-import --quiet
        git -C ../long checkout -qf feature'
    cd ../long
    leave_work
    assert_same_answers
}

@test "before the first commit" {
    rm -r .git
    alice 'git init -q'
    leave_work
    assert_same_answers
}

@test "with a submodule" {
    alice 'git init -q ../library; echo code >../library/code; git -C ../library add .; git -C ../library commit -qm code
        git switch -q main; git submodule -q add ../library lib; git commit -qm lib; git switch -q feature 2>/dev/null; git rebase -q main'
    leave_work
    assert_same_answers
}

@test "in a later run, after the person has committed, staged and changed branches" {
    bot true
    alice 'echo more >>notes; git commit -qam more; git tag v2'
    bot true
    alice 'git switch -q main; echo latest >>src/price; git commit -qam latest'
    bot true
    alice 'git switch -q feature'
    leave_work
    assert_same_answers
}
