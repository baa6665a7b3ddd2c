#!/usr/bin/env bats
# What git has dropped in the draft is told from what the agent has edited, however little the files show of it.
# shellcheck disable=SC2016 # scripts for alice and bot
load ../lib/drafts

setup_file() {
    make_people
}

setup() {
    new_project
}

# is_kept PATH [OPTION...]: apply counts that file as a revert, and changes nothing.
is_kept() {
    local before
    before=$(files)
    run agentdraft apply bot --yes "${@:2}" </dev/null
    assert_contains "$1: it takes back"
    assert_equal "$(files)" "$before"
}

# Two such tests share most of their lines and words.
A_TEST='a_test() { printf "%s\n" "def test_$1():" "    cart = Cart()" "    cart.add(Item())" "    assert cart.total > 0"; }'
PRUNE='git reflog expire --expire=now --all; git gc -q --prune=now'

@test "an edit that git has dropped stays, though the agent commits nearly the same lines in that spot" {
    alice "$A_TEST; a_test mine >>notes"
    number=0
    while read -r dropping; do
        bot "$A_TEST; $dropping; a_test agent >>notes; git commit -qam own" --name $((++number)) </dev/null
        is_kept notes --name $number
    done <<'END'
git restore notes
git restore --source HEAD notes
git config core.hooksPath .husky; git checkout -q HEAD -- .
git reset -q --hard
git stash -q -- notes; git stash drop -q
git diff | git apply -R
git restore notes; echo more >>notes; git stash -q; git stash pop -q
END
}

@test "so does one that a later run has lent, with odd names and CRLF, whoever has committed since" {
    alice 'git config core.autocrlf true; printf "old\r\n" >"a [b] é"; git add .; git commit -qm odd 2>/dev/null'
    bot 'git commit -q --allow-empty -m own'
    alice "$A_TEST"'; a_test mine | sed "s/$/\r/" >>"a [b] é"'
    bot true
    alice 'git commit -qam mine'
    bot "$A_TEST"'; git restore .; a_test agent >>"a [b] é"; git commit -qam own'
    bot true
    run agentdraft apply bot --yes
    assert_matches 'a \[b\] é"?: it takes back'
}

@test "the agent may edit such lines after git has put them back, or has written them elsewhere" {
    alice "$A_TEST; a_test mine >>notes"
    number=0
    while read -r script; do
        bot "$script; sed -i s/mine/agent/ notes; git commit -qam own" --name $((++number)) </dev/null
        run agentdraft diff bot --stat --name $number </dev/null
        assert_contains 'modified  notes  +1 -1'
        refute grep 'take back' <<<"$output"
    done <<'END'
true
git stash -q; git stash pop -q
git diff >~/patch; git checkout -q -- .; git apply ~/patch
git archive HEAD | tar -tf - >/dev/null; git worktree add -q --detach ~/other
git add notes; echo slip >>notes; git restore notes
END
}

@test "a file is under no suspicion once its revert is accepted" {
    alice "$A_TEST; a_test mine >>notes"
    bot "$A_TEST; git restore notes; a_test agent >>notes"
    agentdraft apply bot --yes --accept-reverts
    bot 'sed -i s/agent/better/ notes'
    agentdraft apply bot --yes
    grep test_better notes
}

@test "an undo withdraws the acceptance, of that file alone" {
    alice "$A_TEST; a_test mine >>notes"
    bot "$A_TEST; git restore notes; a_test agent >>notes; echo agent >>src/cart"
    agentdraft apply bot --yes --accept-reverts
    bot true
    agentdraft apply bot --yes --undo
    is_kept notes
    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(grep -ho 'mine\|agent' notes src/cart | xargs)" 'mine agent'
}

@test "a stash that is popped, or a switch there and back, makes no edit a conflict" {
    alice 'echo "total = round(net * rate, 2)" >>notes'
    digits=2
    while read -r detour; do
        bot "$detour; sed -i 's/, $digits)/, $((++digits)))/' notes; echo 'print(step, $digits)' >>src/cart" </dev/null
        agentdraft apply bot --yes </dev/null
    done <<'END'
git stash -q; git stash pop -q
git stash -q; git stash pop -q; sed -i s/step/stage/ src/cart
git switch -qc side; git commit -qam own; git switch -q main; git switch -q side
sed -i /print/d src/cart
END
    assert_equal "$(tail -qn1 notes src/cart)" $'total = round(net * rate, 6)\nprint(step, 6)'
}

@test "a stash doesn't take back what was applied, nor an untracked file, whatever is written in their place" {
    bot 'echo "print(step)" >>src/cart'
    agentdraft apply bot --yes
    alice "$A_TEST; a_test mine >tests"
    bot "$A_TEST; git stash -qu; echo other >>src/cart; a_test agent >tests"
    is_kept src/cart
    is_kept tests
}

@test "nor does git restore take back what was applied, nor a stash once a run has brought more" {
    bot 'echo "print(step)" | tee -a src/cart >>src/price'
    agentdraft apply bot --yes
    in_draft 'git stash -q -- src/price; sed -i s/^110$/agent/ src/price'
    alice 'sed -i s/^101$/mine/ src/price'
    bot 'git restore src/cart; sed -i s/^5$/agent/ src/cart'
    is_kept src/cart
    is_kept src/price
}

@test "a file that a reset has deleted isn't replaced by a new one, once a run has moved HEAD on" {
    alice 'seq 5 >added; git add .; git commit -qm second; git commit -q --allow-empty -m third'
    bot 'git reset -q --hard HEAD~2; echo agent >added'
    alice 'git commit -q --allow-empty -m fourth'
    bot true
    is_kept added
}

@test "a deleted line, a mode and a committed fix stay, though the agent edits what git has brought back" {
    alice 'printf "%s\n" "logging.debug(name, item)" "total = net * rate" "if a != b: stop()" >code; git add .; git commit -qm code'
    first=$(alice 'git rev-parse HEAD')
    number=0
    while IFS='|' read -r work script; do
        alice "git reset -q --hard $first; $work"
        bot "$script; git commit -qam own" --name $((++number)) </dev/null
        is_kept code --name $number
    done <<'END'
sed -i 1d code|git restore code; sed -i s/logging/log/ code
chmod +x code|git restore code; echo agent >>code
sed -i 's/= \(net.*\)/= round(\1)/' code; git commit -qam fix|git checkout -q HEAD~ -- code; sed -i '2s/$/ + post/' code
sed -i 's/!=/is not/' code; git commit -qam fix|git restore -s HEAD~ code; sed -i s/stop/halt/ code
sed -i 's/!=/==/' code; git commit -qam fix|git reset -q --hard HEAD~; sed -i s/stop/halt/ code
END
}

@test "the watch changes no file, and gives way to a filter of the project's" {
    alice 'head -c 300K /dev/urandom >data; cp data ../committed; git add .; git commit -qm data; echo more | tee -a data >>notes'
    run bot 'git restore data; cksum <data
        echo "notes filter=upper" >.gitattributes; git config filter.upper.smudge "tr a-z A-Z"; git restore notes; cat notes'
    assert_output "$(cksum <../committed)"$'\nOLD'
}

@test "where git has left no trace, a shared brace hides nothing that is written over" {
    alice 'printf "%s\n" "int tax(int price)" "{" "    return price * rate;" "}" >>notes'
    bot 'git show HEAD:notes >notes; printf "%s\n" "void greet(char *name)" "{" "    puts(name);" "}" >>notes'
    is_kept notes
}

@test "what the person has committed since the draft began may be edited, but not written over" {
    bot true
    alice 'echo first >>src/cart; git commit -qam first; echo "tax = total * rate" >>src/cart; git commit -qam second'
    bot 'git checkout -q HEAD~ -- src/cart; echo agent >>src/cart; git commit -qam own'
    is_kept src/cart
    bot 'sed -i "s/agent/tax = total * high_rate/" src/cart'
    agentdraft apply bot --yes
    alice 'echo "timeout = 60" >>notes; git commit -qam third'
    bot 'sed -i s/60/90/ notes'
    agentdraft apply bot --yes
}

@test "an older commit's file is a revert though the agent edits it, while a committed line is its to rewrite" {
    alice 'echo one >>src/cart; git commit -qam one; echo two >>src/cart; git commit -qam two'
    for steps in 1 2; do
        bot "git checkout -q HEAD~$steps -- src/cart; sed -i s/^5$/agent/ src/cart; git commit -qam own" --name $steps
        is_kept src/cart --name $steps
    done
    bot 'sed -i s/^two$/agent/ src/cart'
    agentdraft apply bot --yes
}

@test "so is a file as it was before any number of commits" {
    alice 'git tag v1; echo mine >>notes; git commit -qam mine
        for n in {1..310}; do
            printf "commit refs/heads/main\ncommitter A <a@b> $(date +%s) +0000\ndata 0\n"
            ((n > 1)) || echo "from $(git rev-parse HEAD)"
        done | git fast-import --quiet'
    bot 'git checkout -q v1 -- notes'
    is_kept notes
}

@test "the agent may take back one of its applied changes, though the person has committed them" {
    bot 'sed -i "3a debug" src/cart; echo agent >>src/cart'
    agentdraft apply bot --yes
    alice 'git commit -qam applied'
    bot 'sed -i /debug/d src/cart'
    agentdraft apply bot --yes
    assert_equal "$(grep '[a-z]' src/cart)" agent
}

@test "a revert is seen after the project has pruned the commit that it goes back to" {
    alice 'echo draft >>src/cart; git commit -qam second; echo mine >>src/cart'
    bot 'git show HEAD:src/cart >src/cart; sed -i s/^5$/agent/ src/cart'
    alice "git commit -q --amend -am second; $PRUNE"
    bot true
    is_kept src/cart
}

@test "a damaged object stops apply, which names it, and diff still shows the changes" {
    alice 'echo mine >>src/cart; git commit -qam mine'
    bot 'git checkout -q HEAD~ -- src/cart; echo agent >>src/price; sed -i s/^5$/agent/ src/cart'
    before=$(files)
    for object in $(alice 'git rev-parse HEAD~ HEAD~:src HEAD~:src/cart'); do
        file=.git/objects/${object:0:2}/${object:2}
        cp "$file" ../intact
        for damage in 'truncate -s 0' 'truncate -s 20' rm; do
            $damage "$file"
            run agentdraft apply bot --yes
            assert_status 1
            assert_matches "can't tell whether.*$object.*--accept-reverts"
            assert_equal "$(files)" "$before"
            install -o alice ../intact "$file"
        done
    done
    truncate -s 0 "$file"
    run agentdraft diff bot
    assert_status 1
    assert_matches "\+agent.*can't tell whether"
    agentdraft apply bot --yes --accept-reverts
}

@test "a clone that lacks older trees or files is searched as far as it goes" {
    alice 'git config uploadpack.allowFilter true
        for word in one two; do echo $word >>src/cart; git commit -qam $word; done'
    for filter in tree:0 blob:none; do
        alice "git clone -q --filter=$filter file://\$PWD ../${filter%:*}; cd ../${filter%:*}; echo mine >>notes"
        pushd "../${filter%:*}"
        bot 'git restore notes; sed -i s/^5$/agent/ src/cart'
        is_kept notes
        agentdraft apply bot --yes --skip-conflicts
        grep agent src/cart
        popd
    done
}
