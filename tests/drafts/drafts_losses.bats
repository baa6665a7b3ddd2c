#!/usr/bin/env bats
# Nobody's work is lost, and nothing passes for the agent's that isn't.
# shellcheck disable=SC2016 # scripts for alice and bot
load ../lib/drafts

setup_file() {
    make_people '[environment]' 'set = PATH=/workspace/.bin:/usr/bin'
}

setup() {
    new_project
}

# as_alice_under STRACE_OPTION... -- ARGUMENT...: agentdraft, with faults put into its system calls.
as_alice_under() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    strace -o /dev/null -u alice -E HOME=/home/alice "${options[@]}" agentdraft "${@:2}"
}

@test "git stash -u in the draft takes back none of the person's work, unless they accept that" {
    alice 'echo edit >>notes; echo idea >untracked'
    bot 'git stash -uq; echo agent >>src/cart'
    before=$(files)
    run agentdraft diff bot --stat
    assert_contains $'take back your own work or write over it, so apply counts them as conflicts:\n  notes\n  untracked'
    run agentdraft apply bot --yes --markers
    assert_status 1
    assert_matches 'notes: it takes back your own work.*untracked: it takes back.*--accept-reverts'
    assert_equal "$(files)" "$before"

    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(tail -qn1 notes untracked src/cart | xargs)" 'edit idea agent'
    agentdraft apply bot --yes --accept-reverts
    assert_equal "$(echo *) $(<notes)" 'notes src old'
}

@test "nor when a git that looks for such changes is killed" {
    alice 'echo edit >>notes'
    bot 'git stash -q'
    before=$(files)
    for victim in 'cat-file*rest*' 'diff-tree --stdin*--no-commit-id' 'rev-list --parents*'; do
        printf '#!/bin/sh\ncase "$*" in *%s) kill -KILL $$ ;; esac\nexec /usr/bin/git "$@"\n' "${victim// /\\ }" |
            install /dev/stdin /usr/local/bin/git
        run agentdraft apply bot --yes
        rm /usr/local/bin/git
        assert_failure
        assert_contains "git ${victim%%[ *]*} failed with status 137"
        assert_equal "$(files)" "$before"
    done
}

@test "nor does any other git command that puts files back, though the agent then edits them" {
    alice 'git switch -qc feature; sed -i s/^5$/committed/ src/cart; echo new >added; git add .; git commit -qm second
        sed -i s/^110$/uncommitted/ src/price; echo last >>notes; echo idea >untracked'
    before=$(files)
    number=0
    while IFS='|' read -r script expected; do
        bot "$script" --name $((++number)) </dev/null
        run agentdraft apply bot --yes --name $number </dev/null
        assert_equal "$script: $(sed -n 's/^  \(.*\): it takes back.*/\1/p' <<<"$output" | xargs)" "$script: $expected"
        assert_equal "$(files)" "$before"
    done <<'END'
git restore .|notes src/price
git clean -qfd|untracked
git reset -q --hard HEAD~|added notes src/cart src/price
git checkout -qf main|added notes src/cart src/price
git checkout -q HEAD~ -- src/cart|src/cart
git revert --no-edit HEAD >/dev/null|added src/cart
git restore src/price; sed -i s/^100$/agent/ src/price|src/price
git restore src/price; sed -i s/^111$/agent/ src/price|src/price
git restore notes; echo agent >>notes|notes
git restore notes; echo agent >>notes; git commit -qam own|notes
git clean -qfd; echo agent >untracked|untracked
git show HEAD:src/price >src/price; sed -i 's/^/  /' src/price|src/price
git stash -q; echo agent >>notes; git stash drop -q|notes src/price
git reset -q --hard HEAD~; sed -i s/^20$/agent/ src/cart; git commit -qam own|added notes src/cart src/price
END
}

@test "the agent may edit and reformat what the person never committed, but not write over what follows a staged line" {
    alice 'echo "total = price * count" >>notes; git add notes; echo "tax = total * rate" >>notes; printf "def new():\n  pass\n" >stub'
    bot 'git restore notes; echo agent >>notes; git add notes' --name over
    refute --saying 'notes: it takes back' agentdraft apply bot --yes --name over
    bot 'sed -i "s/ [*] /*/; s/rate/high_rate/" notes; sed -i s/pass/return/ stub'
    agentdraft apply bot --yes
    assert_equal "$(tail -qn1 notes stub)" $'tax = total*high_rate\n  return'
}

@test "nor does a move of a file that git has put back, a sparse checkout, or an unrelated branch" {
    alice 'sed -i s/^5$/mine/ src/cart; echo last >>notes'
    before=$(files)
    number=0
    while IFS='|' read -r script expected; do
        bot "$script" --name $((++number)) </dev/null
        run agentdraft apply bot --yes --name $number </dev/null
        assert_equal "$script: $(sed -n 's/^  \(.*\): it takes back.*/\1/p' <<<"$output" | xargs)" "$script: $expected"
        assert_equal "$(files)" "$before"
    done <<'END'
git restore src; git mv src/cart basket; git commit -qam move|basket src/cart
git stash -q -- src; git mv src lib; echo agent >>lib/cart|lib/cart src/cart
git restore notes; git mv notes later; git commit -qm move|later notes
git commit -qam own; git sparse-checkout set docs|src/cart src/price
git commit -qam own; git switch -q --orphan pages|.gitignore notes src/cart src/price
git checkout -q --orphan pages; git rm -qrf src; git commit -qm pages|src/cart src/price
END
    agentdraft apply bot --yes --name 2 --skip-conflicts
    assert_equal "$(echo lib/* src/*) $(grep mine src/cart)" 'lib/price src/cart mine'

    bot 'git stash -q; git stash pop -q; git mv src/cart basket; echo agent >>basket'
    agentdraft apply bot --yes
    assert_equal "$(grep '[a-z]' basket | xargs)" 'mine agent'
}

@test "nor does a reset, once a later run has moved the draft's HEAD on" {
    alice 'echo new >added; git add .; git commit -qm second; git commit -q --allow-empty -m third'
    bot 'git reset -q --hard HEAD~2'
    alice 'git commit -q --allow-empty -m fourth'
    bot true
    refute --saying 'added: it takes back' agentdraft apply bot --yes
}

@test "nor does git clean, of a file that the agent had moved, though it may move that back" {
    bot 'mv src/cart basket; mv src/price cost'
    agentdraft apply bot --yes
    alice 'sed -i s/^5$/mine/ basket'
    bot 'mv cost src/price; git clean -qfd'
    run agentdraft apply bot --yes --skip-conflicts
    assert_contains 'basket: it takes back'
    assert_equal "$(echo * src/*) $(grep mine basket)" 'basket notes src src/price mine'
}

@test "nor does git restore, to what the agent committed many runs ago" {
    bot true
    alice 'seq 30 >later'
    bot 'git add .; git commit -qm own'
    alice 'echo mine >>later'
    for number in {1..5}; do
        alice "echo $number >notes"
        bot true
    done
    bot 'git restore later'
    refute --saying 'later: it takes back' agentdraft apply bot --yes
}

@test "nor does git restore and a line in the same spot, once the person has committed the edit" {
    bot true
    alice 'seq 4 >later'
    bot 'git add .; git commit -qm own'
    alice 'sed -i "1a mine" later'
    bot true
    alice 'git add .; git commit -qm mine'
    bot 'git restore later; sed -i "1a agent" later'
    refute --saying 'later: it takes back' agentdraft apply bot --yes
}

@test "the agent may rewrite its own applied lines, whatever version it has committed" {
    for word in first second third; do
        bot "sed -i '5c $word' src/cart; [ $word != first ] || git commit -qam own"
        agentdraft apply bot --yes
    done
    assert_equal "$(sed -n 5p src/cart)" third
}

@test "the agent may settle the conflict that apply --markers has left" {
    bot 'sed -i s/^5$/agent/ src/cart'
    alice 'sed -i s/^5$/mine/ src/cart'
    agentdraft apply bot --yes --markers || true
    grep '^<<<<<<< ' src/cart
    bot 'sed -i "/^[<=>]/d" src/cart'
    agentdraft apply bot --yes
    assert_equal "$(grep '[^0-9]' src/cart | xargs)" 'mine agent'
}

@test "a new file of the person's is kept where the agent has moved another, which the person has edited" {
    bot 'mv src/cart basket'
    alice 'echo mine >basket; sed -i s/^5$/edited/ src/cart'
    bot true
    refute --saying 'basket: ' agentdraft apply bot --yes
    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(<basket) $(grep edited src/cart)" 'mine edited'
}

@test "nor does it take back work in a file that the person has moved since" {
    alice 'sed -i s/^5$/mine/ src/cart'
    bot 'git restore .'
    alice 'mv src/cart basket'
    refute --saying 'src/cart: it takes back' agentdraft apply bot --yes
    agentdraft apply bot --yes --skip-conflicts
    grep mine basket
}

@test "nor once a run has carried the change along with that move" {
    first=$(alice 'git rev-parse HEAD')
    number=0
    while IFS='|' read -r work undoing moves name; do
        alice "git reset -q --hard $first; git clean -qfd; $work"
        bot "$undoing" --name $((++number)) </dev/null
        IFS=, read -ra scripts <<<"$moves"
        for script in "${scripts[@]}"; do
            alice "$script"
            bot true --name $number </dev/null
        done
        before=$(files)
        run agentdraft apply bot --yes --name $number </dev/null
        assert_contains "$name: it takes back"
        assert_equal "$(files)" "$before"
    done <<'END'
sed -i s/^5$/mine/ src/cart|git stash -q|mv src/cart basket|basket
sed -i s/^5$/mine/ src/cart|git restore .; echo agent >>src/cart|git mv src lib; git commit -qam move|lib/cart
sed -i s/^5$/mine/ src/cart|git restore .|mv src/cart basket,echo other >src/cart,mv basket bag|bag
seq 900 990 >>src/cart|git stash -q|mv src/cart basket|basket
sed -i s/^5$/mine/ src/cart; git commit -qam mine|git checkout -q HEAD~ -- .|git mv src/cart basket; git commit -qm move|basket
END
}

@test "the agent's own edit is applied to a file that the person has edited and moved" {
    alice 'sed -i s/^5$/mine/ src/cart'
    bot 'sed -i s/^15$/agent/ src/cart'
    alice 'mv src/cart basket'
    bot true
    agentdraft apply bot --yes
    assert_equal "$(grep '[a-z]' basket | xargs)" 'mine agent'
}

@test "no half is applied of a move over another file" {
    bot 'mv src/cart notes'
    alice 'echo mine >notes'
    before=$(files)
    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(files)" "$before"
}

@test "no half of a move is applied" {
    alice 'git mv src/cart basket; git commit -qm move'
    bot 'git checkout -q HEAD~ -- .; git rm -q basket; mv src/price later'
    alice 'echo mine >later'
    before=$(files)
    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(files)" "$before"
}

@test "the agent may still rewrite, move and delete what the person lent, and think better of its own work" {
    alice 'sed -i "s/^110$/is unfinished/" src/price; seq 50 >untracked; seq 200 250 >sketch'
    bot 'git stash -uq; git stash pop -q; sed -i /^7$/d untracked; mv sketch final; rm notes; echo one >own'
    agentdraft apply bot --yes
    bot 'sed -i s/unfinished/finished/ src/price; echo one >own; echo two >>src/cart' --name calm
    agentdraft apply bot --yes --name calm
    bot 'sed -i /^two$/d src/cart' --name calm
    agentdraft apply bot --yes --name calm
    bot 'echo three >>src/cart' --name calm
    agentdraft apply bot --yes --name calm
    bot true --name calm
    agentdraft apply bot --yes --name calm --undo
    agentdraft apply bot --yes --name calm
    assert_equal "$(echo *) $(grep fini src/price) $(tail -1 src/cart)" 'final own src untracked is finished three'
}

@test "a draft goes on after a run that followed an apply, and that ended before it had noted its merge" {
    bot 'echo agent >made'
    agentdraft apply bot --yes
    in_draft 'echo agent >src/cart'
    alice 'echo mine | tee -a notes >src/cart'
    # The run saves its record before the merge, and again once it knows what was held back.
    run as_alice_under -e trace=renameat -e inject=renameat:signal=KILL:when=2 -- run bot -- true
    assert_status 137
    assert_equal "$(in_draft 'tail -1 notes')" mine
    assert_equal "$(bot 'cat made src/cart' | xargs)" 'agent agent'
}

@test "after a rollback, apply keeps what the person has committed or applied since the snapshot" {
    bot 'echo early >early'
    agentctl volume snapshot bot before
    alice 'echo mine >>notes; git commit -qam second'
    bot 'echo late >late'
    agentdraft apply bot --yes late
    agentctl volume rollback bot before --stop --yes
    agentdraft apply bot --yes
    assert_equal "$(cat notes early late | xargs)" 'old mine early late'

    # The same with no run between the snapshot and the apply.
    agentctl volume snapshot bot again
    in_draft 'echo x >newest'
    agentdraft apply bot --yes
    agentctl volume rollback bot again --stop --yes
    agentdraft apply bot --yes
    assert_equal "$(<newest)" x
}

# bats test_tags=unsanitized
@test "a file that the person saves while apply replaces it keeps the save, and gets the change too" {
    bot 'sed -i 1s/.*/agent/ src/cart src/price; rm notes'
    # The first exchange waits, after its file was last looked at.
    as_alice_under -e inject=renameat2:delay_enter=2s:when=1 -- apply bot --yes src >../said 2>&1 3>&- &
    wait_until grep -qs '"applying"' /home/alice/.local/state/agentdraft/*/draft.json
    sleep 0.5
    echo 'in place' >>src/cart
    alice 'sed -i "\$a by rename" src/price'
    wait $!
    grep -F "your version was kept" ../said
    assert_equal "$(sed -sn '1p;$p' src/*)" $'agent\nin place\nagent\nby rename'

    exec 5>>notes
    refute --saying 'open for writing.*notes' agentdraft apply bot --yes 5>&-
    echo 'late write' >&5
    exec 5>&-
    refute --saying 'notes: you changed it' agentdraft apply bot --yes
    assert_equal "$(tail -1 notes)" 'late write'
    agentdraft apply bot --yes --skip-conflicts
}

@test "no save is lost while apply writes 3,000 other files" {
    alice 'mkdir many; seq 3000 | (cd many && xargs touch); git add .; git commit -qm many'
    bot 'sed -i 1s/^1$/agent/ src/cart; for file in many/*; do echo x >$file; done'
    alice 'for ((n = 1; ; n++)); do echo "save $n" >>src/cart; echo $n >../count; [[ ! -e ../stop ]] || break; sleep 0.2; done' 3>&- &
    for _ in 1 2 3; do
        agentdraft apply bot --yes >/dev/null && break
    done
    touch ../stop
    wait $!
    agentdraft apply bot --yes >/dev/null
    assert_equal "$(grep -c ^save src/cart) $(head -1 src/cart) $(cat many/* | wc -l)" "$(<../count) agent 3000"
}

# bats test_tags=unsanitized
@test "a run that is killed at any step, on either side, loses no file and passes none of the person's for the agent's" {
    alice 'mkdir many; for n in 1 2 3; do seq 9 >many/$n; done; git add .; git commit -qm many'
    bot 'sed -i s/^1$/agent/ many/1'
    kills=0
    for call in renameat2 renameat fsync; do
        for ((nth = 1; ; nth++)); do
            alice 'echo experiment | tee -a many/* >new; rm notes'
            run strace -f -o /dev/null -u alice -E HOME=/home/alice -e "inject=$call:signal=KILL:when=$nth" -e "trace=$call" \
                agentdraft run bot -- true
            finished=$status
            alice 'git checkout -q .; rm new'
            run agentdraft diff bot
            assert_equal "$(grep '^[-+][^-+]' <<<"$output" | xargs)" '-1 +agent'
            assert_equal "$(bot 'ls . many | xargs; cat many/* | wc -l' 2>&1)" $'.: many notes src many: 1 2 3\n27'
            ((finished != 0)) || break
            kills=$((kills + 1))
        done
    done
    ((kills >= 8))
}

@test "apply and its undo keep modes, groups and ACLs, of files and folders, also across a move" {
    usermod -aG users alice
    alice 'mkdir private shared; seq 50 >private/only; seq 60 >shared/file; git add .; git commit -qm more
        chmod 600 src/price; chmod 700 private; chgrp users notes; setfacl -m u:nobody:r notes; setfacl -m u:nobody:rw src/cart
        setfacl -dm u:nobody:rw shared; python3 -c "import os; os.setxattr(\"notes\", \"user.colour\", b\"red\")"'
    permissions() { getfacl --omit-header "$@"; stat -c '%a %G' "$@"; }
    before=$(permissions private private/only src/price notes src/cart)
    bot 'mv private hidden; mv src/price cost; echo more >>notes; rm src/cart; echo new >shared/new'
    agentdraft apply bot --yes
    alice 'touch shared/control'
    assert_equal "$(permissions shared/new)" "$(permissions shared/control)"
    assert_equal "$(stat -c %a hidden cost | xargs) $(stat -c %G notes)" '700 600 users'
    getfacl notes | grep -x user:nobody:r--
    python3 -c 'import os; assert os.getxattr("notes", "user.colour") == b"red"'

    agentdraft apply bot --yes --undo
    assert_equal "$(permissions private private/only src/price notes src/cart)" "$before"
}

@test "work on a branch, in a stash, a worktree, an ignored file or the home is named, and can be taken" {
    alice 'echo mine >>notes; echo idea >untracked'
    bot 'echo stashed >>notes; echo loose >loose; git stash -uq
        git switch -qc side; echo side >side; git add side; git commit -qm side; git switch -q --detach main
        echo left >left; git add left; git commit -qm left; git switch -q main 2>/dev/null
        git worktree add -q .claude/worktrees/fix; (cd .claude/worktrees/fix; echo a >a; git add a; git commit -qm a; echo b >b)
        git worktree add -q --detach ~/far; echo far >~/far/far
        echo staged >staged; git add staged; rm staged
        mkdir build; echo built >build/out; echo report >~/report.md; echo mine >>notes; echo idea >untracked'
    run agentdraft diff bot
    assert_line "agentdraft: the files of the draft's checkout are as you lent them"
    names=$(sed -n 's/^  \([^ ]*\) (.*/\1/p' <<<"$output")
    assert_equal "$(xargs <<<"${names/commit:????????????/commit}")" "branch:fix branch:side commit stash:0 \
worktree:.claude/worktrees/fix worktree:/workspace/far staged:index ignored:build/ home:report.md"
    assert_equal "$(agentdraft list --json | jq '.drafts[] | select(.project == env.PWD) | .other_work | length')" 9
    run agentdraft discard bot
    assert_matches 'only what follows.*branch:side.*add --yes'

    run agentdraft diff bot --from stash:0
    assert_equal "$(grep '^[-+][^-+]' <<<"$output" | xargs)" '+loose +stashed'
    agentdraft apply bot --yes --from branch:side --branch kept
    assert_equal "$(alice 'git show kept:side')" side
    for name in $names; do
        agentdraft apply bot --yes --from "$name"
    done
    assert_equal "$(cat notes loose side left a b far staged build/out report.md | xargs)" \
        'old mine stashed loose side left a b far staged built report'
    refute --saying 'has no "stash:7"' agentdraft diff bot --from stash:7

    in_draft 'echo more >>build/out'
    agentdraft diff bot --from ignored >/dev/null
    in_draft 'echo unseen >>build/out'
    refute --saying 'changed since your last diff' agentdraft apply bot --yes --from ignored
}

@test "discard doesn't call other work unapplied once the person's files have it" {
    bot 'git worktree add -q ~/fix; cd ~/fix; echo a >a; git add a; git commit -qm a; echo agent >>notes'
    agentdraft apply bot --yes --from worktree:/workspace/fix
    alice 'sed -i "1i mine" notes'
    run agentdraft discard bot
    assert_line 'Changes that you have not applied: none'
    bot 'echo more >~/fix/more'
    run agentdraft discard bot
    assert_matches $'likewise\\):\n  worktree:/workspace/fix '
}

@test "nor while a branch of theirs has it" {
    bot 'git switch -qc fix; echo agent >>notes; git commit -qam fix; git switch -q main'
    agentdraft apply bot --yes --from branch:fix --branch got
    run agentdraft discard bot
    assert_line 'Changes that you have not applied: none'
    alice 'git branch -qD got'
    refute --saying branch:fix agentdraft discard bot
}

@test "other work brings back no edit that the person has dropped, and undoes no commit of theirs" {
    alice 'sed -i s/^110$/mine/ src/price; git commit -qam mine; sed -i s/^5$/experiment/ src/cart; echo try >sketch'
    bot 'echo agent >>notes; git stash -uq
        git switch -qc older; git checkout -q HEAD~ -- .; git commit -qm older; git switch -q main'
    alice 'git restore .; rm sketch'
    bot true
    run agentdraft diff bot --from stash:0 --stat
    assert_contains $'counts them as conflicts:\n  sketch\n  src/cart'
    refute --saying 'src/price: it takes back' agentdraft apply bot --yes --from branch:older
    agentdraft apply bot --yes --from stash:0 --skip-conflicts
    assert_equal "$(alice 'git status --short')" ' M notes'
    agentdraft apply bot --yes --from stash:0 --accept-reverts
    assert_equal "$(<sketch)" try
}

@test "without a terminal apply, its undo and discard need --yes, whatever is piped in" {
    bot 'echo agent >notes'
    for answer in n y; do
        refute --saying 'add --yes' agentdraft apply bot <<<$answer
        refute --saying 'add --yes' agentdraft discard bot <<<$answer
    done
    assert_equal "$(<notes)" old
    agentdraft apply bot --yes
    refute --saying 'add --yes' agentdraft apply bot --undo <<<y
    assert_equal "$(<notes)" agent
}

@test "apply --yes stops if the agent has changed the draft since a diff, but not if only the person has" {
    bot 'echo seen >notes'
    agentdraft diff bot >/dev/null
    bot 'echo unseen >more'
    refute --saying 'changed since your last diff' agentdraft apply bot --yes
    refute test -e more

    agentdraft diff bot >/dev/null
    alice 'echo mine >>src/cart'
    bot true
    agentdraft apply bot --yes notes
    agentdraft apply bot --yes
    bot 'echo next >more'
    agentdraft apply bot --yes
}

@test "a diff of some paths doesn't pass for a review of what has changed elsewhere" {
    bot 'echo first >>notes'
    agentdraft diff bot
    bot 'echo second >>notes; echo unseen >>src/cart'
    agentdraft diff bot notes
    refute --saying 'changed since your last diff' agentdraft apply bot --yes
    agentdraft diff bot src
    agentdraft apply bot --yes
    assert_equal "$(tail -qn1 notes src/cart | xargs)" 'second unseen'
}

@test "the markers of a rebase that stopped in the draft are applied only with --markers" {
    alice 'git switch -qc feature; echo feature >notes; git commit -qam feature
        git switch -q main; echo main >notes; git commit -qam main; git switch -q feature'
    bot 'git rebase main || true'
    run agentdraft apply bot --yes
    assert_status 1
    assert_matches 'notes: .*conflict markers in it.*add --markers'
    assert_equal "$(<notes)" feature
    run agentdraft apply bot --yes --markers
    assert_contains 'now hold conflict markers'
    agentdraft apply bot --yes --undo

    in_draft 'echo both >notes'
    agentdraft apply bot --yes
    assert_equal "$(<notes)" both
}

@test "--markers is advised only where it would help" {
    bot 'echo agent >>notes'
    alice 'rm notes'
    run agentdraft apply bot --yes
    assert_contains 'nothing was changed; add --skip-conflicts'
}

@test "another project that takes the path doesn't get the draft unasked, though a new clone does" {
    bot 'echo first client >~/.transcript'
    alice 'cd ..; mv shop first; git clone -q first shop'
    cd ../shop
    bot 'test -e ~/.transcript'

    alice 'cd ..; mv shop second; git init -q shop; cd shop; echo other >README; git add .; git commit -qm other'
    cd ../shop
    run bot 'cat ~/.transcript'
    assert_status 1
    assert_matches 'came from another folder.*add --yes'
    bot 'test ! -e ~/.transcript' --name fresh
    bot true --yes
    assert_silent bot true
}

@test "a second run drops no line that the agent is appending, by name or through an open file" {
    bot true
    bot 'exec 7>>src/price; touch ~/.started
        for ((n = 1; ; n++)); do
            echo "line $n" >>src/cart; echo "line $n" >&7
            [[ ! -e ~/.stop ]] && ((SECONDS < 100)) || break
            ((n % 50)) || sleep 0.05
        done
        echo $n' >../count 3>&- &
    wait_until in_draft 'test -e ~/.started'
    for round in 1 2 3 4 5; do
        alice "sed -i '${round}s/\$/ mine/' src/cart src/price"
        bot true
    done
    refute --saying 'is running' agentdraft discard bot --yes
    in_draft 'touch ~/.stop'
    wait $!
    assert_equal "$(bot 'cat src/cart* | grep -c ^line; grep -c ^line src/price; grep -c mine src/price' | xargs)" \
        "$(<../count) $(<../count) 5"
}

@test "run leaves an ignored file of the agent's alone once the person tracks that path" {
    bot 'echo agent >db.local'
    alice 'echo person >db.local; git add -f db.local; git commit -qm db'
    run bot 'cat db.local'
    assert_matches $'lacks your edits.*\n  db.local\nagent$'
}

@test "a file that the person moves takes the agent's edit along" {
    bot 'sed -i s/^1$/agent/ src/cart'
    alice 'git mv src/cart basket'
    assert_equal "$(bot 'head -1 basket; ls src' 2>&1)" $'agent\nprice'
}

@test "every apply can be undone in turn, and redone, though the draft and the history have lost it" {
    alice 'echo doomed >>notes; git commit -qam doomed'
    for word in one two three; do
        bot "echo $word >notes"
        agentdraft apply bot --yes
    done
    bot 'echo gone >notes'
    alice 'git reset -q HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now'
    for word in two one doomed; do
        run agentdraft apply bot --yes --undo
        assert_line 'Undone. To bring it back: agentdraft apply bot --redo'
        assert_equal "$(tail -1 notes)" $word
    done
    refute --saying 'no apply to undo' agentdraft apply bot --yes --undo
    refute --saying '--redo can bring back' agentdraft discard bot
    for word in one two three; do
        agentdraft apply bot --yes --redo
        assert_equal "$(<notes)" $word
    done
}

@test "diff reads no file again that hasn't changed, and runs no git of the agent's" {
    bot 'mkdir ~/.bin; printf "#!/bin/sh\ntouch ~/.ran; exec /usr/bin/git \"\$@\"\n" | install /dev/stdin ~/.bin/git
        head -c 1M /dev/urandom >large; touch -d "1 minute ago" large notes'
    agentdraft diff bot --stat
    run strace -f -e trace=openat,execve -u alice -E HOME=/home/alice agentdraft diff bot --stat
    assert_matches 'execve\("/usr/libexec/agentsh/draft".*new +large'
    assert_equal "$(grep -E 'openat.*"(large|notes)"' <<<"$output" | grep -cv O_PATH)" 0
    bot 'test ! -e ~/.ran; git status >/dev/null; test -e ~/.ran'
}

@test "an undo that finds none of the changes, as on another branch, says so and is kept" {
    bot 'echo first >>src/cart'
    agentdraft apply bot --yes
    alice 'git commit -qam first'
    bot 'echo agent >notes'
    agentdraft apply bot --yes
    alice 'git switch -qc feature; git commit -qam applied; git switch -q main'
    refute --saying 'nothing was undone.*another branch' agentdraft apply bot --yes --undo
    alice 'echo other >notes'
    refute --saying 'the undo is kept' agentdraft apply bot --yes --undo --skip-conflicts
    alice 'git restore .; git switch -q feature'
    agentdraft apply bot --yes --undo
    assert_equal "$(<notes) $(tail -1 src/cart)" 'old first'

    # One that the person took back by hand doesn't bar the way to the one before.
    agentdraft apply bot --yes --redo
    alice 'echo old >notes'
    run agentdraft apply bot --yes --undo --skip-conflicts
    assert_contains 'Passed over'
    agentdraft apply bot --yes --undo
    assert_equal "$(tail -1 src/cart)" 20
}

@test "work in a worktree in /tmp outlasts the sandbox, and is named" {
    bot 'for place in /tmp /var/tmp; do git worktree add -q --detach $place/try; echo $place >$place/try/${place//[^a-z]}; done'
    agentctl stop bot
    run agentdraft diff bot
    assert_contains 'worktree:/tmp/try (changes in another worktree)'
    agentdraft apply bot --yes --from worktree:/tmp/try
    agentdraft apply bot --yes --from worktree:/var/tmp/try
    assert_equal "$(cat tmp vartmp | xargs)" '/tmp /var/tmp'
}

@test "a worktree that the agent has deleted is named as gone, and its commits can be taken" {
    bot 'git worktree add -q /tmp/named; git worktree add -q --detach /tmp/loose; git worktree add -q /tmp/idle
        for name in named loose; do (cd /tmp/$name; echo $name >$name; git add .; git commit -qm $name); done
        rm -r /tmp/{named,loose,idle}'
    run agentdraft diff bot
    assert_contains $'in them:\n  /tmp/idle\n  /tmp/loose\n  /tmp/named\n'
    names=$(sed -n 's/^  \([^ ]*\) (.*/\1/p' <<<"$output")
    assert_equal "$(xargs <<<"${names/commit:????????????/commit}")" 'branch:named commit'
    run agentdraft list --json
    assert_contains gone-worktree:/tmp/idle
    for name in $names; do
        agentdraft apply bot --yes --from "$name"
    done
    assert_equal "$(cat named loose | xargs)" 'named loose'
}

@test "--from with --branch stops too if that work has changed since a diff" {
    bot 'git switch -qc side; echo seen >notes; git commit -qam seen; git switch -q main'
    agentdraft diff bot --from branch:side
    in_draft 'git switch -q side; echo unseen >notes; git commit -qam unseen; git switch -q main'
    refute --saying 'changed since your last diff' agentdraft apply bot --yes --from branch:side --branch kept
    agentdraft diff bot --from branch:side
    agentdraft apply bot --yes --from branch:side --branch kept
    assert_equal "$(alice 'git show kept:notes')" unseen
}

@test "a file or folder that nobody may read is named, with a cure that works" {
    bot 'echo agent >"locked up"; chmod 000 "locked up"'
    refute --saying "chmod u.rX '/workspace/drafts/[^ ]*/locked up'" agentdraft diff bot
    refute --saying 'mode of locked up forbids reading it' agentdraft apply bot --yes
    alice 'echo mine >>notes'
    bot 'chmod u+rX "locked up"; mkdir shut; echo in >shut/in; chmod 600 shut'
    refute --saying 'chmod u.rX /workspace/drafts/[^ ]*/shut$' agentdraft diff bot
    bot 'chmod u+rX shut'
    agentdraft apply bot --yes
    assert_equal "$(cat 'locked up' shut/in | xargs)" 'agent in'
}

@test "a folder that nobody may read doesn't hide the edits in it, unless it is ignored" {
    local mode
    for mode in 000 600; do
        bot "echo $mode >src/cart; chmod $mode src"
        refute --saying 'chmod u.rX /workspace/drafts/[^ ]*/src$' agentdraft diff bot
        refute --saying "can.t tell what the draft holds" agentdraft discard bot </dev/null
        alice 'echo mine >>notes'
        bot 'chmod u+rX src'
    done
    bot 'mkdir build fresh; echo new >fresh/file; chmod 000 fresh'
    refute --saying 'mode of fresh forbids reading it' agentdraft apply bot --yes
    bot 'chmod u+rX fresh; chmod 000 build'
    agentdraft apply bot --yes
    assert_equal "$(cat src/cart fresh/file | xargs)" '600 new'
}

@test "--from the branch that is checked out takes its commits, and not what is uncommitted" {
    bot 'git switch -qc side; echo committed >notes; git commit -qam side; echo loose >loose'
    run agentdraft diff bot --from branch:side
    assert_line +committed
    agentdraft apply bot --yes --from branch:side
    assert_equal "$(alice 'git status --short')" ' M notes'
    agentdraft apply bot --yes
    assert_equal "$(cat notes loose | xargs)" 'committed loose'

    bot 'git switch -qc side; echo new >new; git add new; git commit -qm new' --name bare --no-history
    run agentdraft diff bot --name bare --from branch:side
    assert_line 'Changes: 1 file (1 new, 0 deleted), +1 -0'
}

@test "discard --project takes a relative path to a project that has moved" {
    for name in one two three; do
        bot true --name $name
    done
    cd ..
    mv shop moved
    ln -s . link
    refute --saying "$PWD/other has no such draft" agentdraft discard bot --yes --project other
    agentdraft discard bot --yes --name one --project shop
    agentdraft discard bot --yes --name two --project ./link/shop/
    cd moved
    agentdraft discard bot --yes --name three --project ../shop
}
