#!/usr/bin/env bats
# shellcheck disable=SC2016 # scripts for alice and bot
# tier: first
load ../lib/drafts

setup_file() {
    make_people
}

setup() {
    new_project
}

@test "a real project goes through run, diff and apply, by sudo and by ssh, with an edit on each side" {
    alice 'cp -r /src/agentsh /src/Makefile /src/README.md .; git add .; git commit -qm second; git tag -am one v1'
    for agent in bot bot@buildbox; do
        alice "echo 'uncommitted for $agent' >>notes; echo idea >'un tracked'"
        run agentdraft run "$agent" -- sh -ec 'hostname; git describe; git log --format=%s; git status --short; tail -1 notes
            sed -i "1s/.*/$0 was here/" README.md; git commit -qm title README.md
            echo "$0" >"made by $0"; git rm -qr "agentsh/$(ls agentsh | head -1)"' "$agent"
        assert_success
        assert_matches $'^agentsh\nv1\nsecond\nfirst\n'
        assert_line ' M notes'
        assert_line '?? "un tracked"'
        assert_line "uncommitted for $agent"

        doomed=$(printf '%s\n' agentsh/* | head -1)
        alice "echo 'alice, beside $agent' >>README.md"
        run agentdraft diff "$agent"
        assert_line "+$agent was here"
        assert_matches "new +\"made by $agent\""
        assert_matches "deleted +$doomed/"
        refute_contains 'alice, beside '"$agent"$'\n'
        refute grep -E '^  (new|modified) +notes ' <<<"$output"

        before=$(cd .git && fingerprint)
        agentdraft apply "$agent" --yes
        assert_equal "$(sed -n '1p;$p' README.md)" "$agent was here"$'\n'"alice, beside $agent"
        assert_equal "$(stat -c %U "made by $agent")" alice
        refute test -e "$doomed"
        assert_equal "$(cd .git && fingerprint)" "$before"
        run agentdraft diff "$agent"
        assert_output 'agentdraft: the draft has no changes'
    done
}

@test "run and diff leave the person's files, index, branches, stash and config untouched" {
    alice 'echo stashed >>notes; git stash -q; git branch other; echo staged >>notes; git add notes; echo more >>notes'
    before=$(fingerprint)
    bot 'git commit -qam mine; git branch -m theirs; echo new >new'
    agentdraft diff bot | grep -q '^+new'
    bot true
    assert_equal "$(fingerprint)" "$before"
}

@test "ignored files, secrets, credentials, hooks, other branches and the stash stay behind" {
    alice 'git switch -qc private; echo HIDDEN >plan; git add plan; git commit -qm plan; git tag plan; git switch -q main
        echo HIDDEN stashed >>notes; git stash -q; git remote add origin https://alice:HIDDEN@example.org/shop
        echo HIDDEN >.git/hooks/pre-commit; git config alias.x HIDDEN; echo HIDDEN >db.local; echo HIDDEN >.env
        echo scratch >>.git/info/exclude; echo HIDDEN >scratch; ssh-keygen -qt ed25519 -N "" -f src/deploy
        git init -q --bare backup; git -C backup config alias.x HIDDEN; echo VISIBLE >.env.example'
    search='{ git cat-file --batch-all-objects --batch; find /workspace -type f -exec cat {} +; } |
        grep -aoE "HIDDEN|VISIBLE|OPENSSH PRIVATE" | sort -u'
    run --separate-stderr bot "$search"
    assert_output VISIBLE
    # shellcheck disable=SC2154 # run sets it
    assert_equal "$stderr" "$(printf '%s\n' 'agentdraft: left behind, as they look like secrets (--include PATH lends one):' \
        '  .env' '  backup' '  src/deploy' \
        'agentdraft: left behind, as git ignores them (--borrow PATH lends one that never comes back):' '  db.local' '  scratch')"

    run --separate-stderr bot "$search; cat db.local" --include db.local --include src/deploy
    assert_output $'HIDDEN\nOPENSSH PRIVATE\nVISIBLE\nHIDDEN'
    agentdraft discard bot --yes
}

@test "--exclude leaves out a tracked file and says what the history holds, and --no-history holds nothing" {
    alice 'echo HIDDEN >src/customers.csv; git add .; git commit -qm customers'
    run bot 'ls src; git status --short; git show HEAD:src/customers.csv' --exclude '*.csv'
    assert_contains 'the history still holds'
    assert_contains $'\ncart\nprice\nHIDDEN'
    run agentdraft diff bot
    assert_contains 'no changes'
    refute --saying 'already has the history' bot true --no-history

    run bot 'git log --format=%s; git cat-file --batch-all-objects --batch' --name bare --no-history --exclude src/customers.csv
    assert_line 'The project, as it was lent'
    refute_contains HIDDEN
    refute --saying 'matches no file' bot true --name typo --exclude customer.csv
    refute --saying 'no such draft' agentdraft diff bot --name typo
    refute --saying 'never lent' bot true --include .git/config
    refute --saying 'not inside the project' bot true --include ../../.ssh
}

@test "the command has the arguments, input, terminal, signals and status of a login" {
    for agent in bot bot@buildbox; do
        run agentdraft run "$agent" -- sh -c 'printf "[%s]" "$@"; cat; exit 7' sh "it's" '$HOME *' '' $'a\nb' <<<typed
        assert_status 7
        assert_output $'[it\'s][$HOME *][][a\nb]typed'
        run on_terminal expect ready keys '\x03' -- setpriv --reuid alice --regid alice --init-groups --reset-env \
            agentdraft run "$agent" -- sh -c 'trap "exit 9" INT; test -t 0 && echo ready; while sleep 0.1; do :; done'
        assert_status 9
    done
    cd src
    run on_terminal expect '\$ $' send 'echo "in $PWD"; exit 3' -- runuser -u alice -- agentdraft run bot
    assert_status 3
    assert_matches 'in /workspace/drafts/shop-[0-9a-f]+/src'
}

@test "on a terminal, or with --summary, a run ends with a short summary" {
    run on_terminal -- runuser -u alice -- agentdraft run bot -- sh -c 'keyctl show; exit 3'
    assert_status 3
    assert_matches 'Ended     exit status 3 after'
    assert_line 'Refused   syscall keyctl'
    assert_matches 'More      sudo agentctl summary bot --session [0-9a-f]{8}'

    run --separate-stderr agentdraft run bot@buildbox --summary -- sh -c 'echo out; exit 4'
    assert_status 4
    assert_equal "${lines[0]}" out
    [[ $stderr == *'exit status 4 after '*'run on buildbox: sudo agentctl summary bot' ]]

    mv /etc/sudoers.d/agentsh-bot+alice /root/rule
    agentctl sudoers alice bot >/etc/sudoers.d/agentsh-bot+alice
    run agentdraft run bot --summary -- true
    mv /root/rule /etc/sudoers.d/agentsh-bot+alice
    assert_success
    assert_contains 'to see what it did, run: sudo agentctl summary bot'
}

@test "while it waits to sum up, a run passes on a signal and leaves the draft free" {
    setpriv --reuid alice --regid alice --init-groups --reset-env agentdraft run bot@buildbox --summary -- \
        sh -c 'echo work >made; echo ready; exec sleep 1000' >"$BATS_TEST_TMPDIR/said" 2>&1 3>&- &
    wait_until grep -q ready "$BATS_TEST_TMPDIR/said"
    agentdraft diff bot@buildbox | grep made
    kill -TERM $!
    wait $! || true
    grep 'to see what it did' "$BATS_TEST_TMPDIR/said"
}

@test "a second run keeps the agent's work and build outputs, and brings in the person's edits and commits" {
    bot 'mkdir build; echo cached >build/out; sed -i s/^1$/agent/ src/cart'
    alice 'sed -i s/^20$/person/ src/cart; git rm -q notes; git commit -qam second; echo fresh >fresh'
    run bot 'cat build/out fresh; sed -n "1p;\$p" src/cart; git log -1 --format=%s; git status --short'
    assert_output $'cached\nfresh\nagent\nperson\nsecond\n M src/cart\n?? fresh'
    run --separate-stderr agentdraft diff bot --stat
    assert_output $'  modified  src/cart  +1 -1\nChanges: 1 file (0 new, 0 deleted), +1 -1'

    bot 'git add -f build/out'
    alice 'git commit -qm empty --allow-empty; head -c 2M /dev/zero >large'
    bot 'git commit -qam own'
    agentdraft diff bot --limit 1M | grep -x +cached
    alice 'echo third >fresh; git add fresh; git commit -qm third'
    run bot 'cat fresh; git log -1 --format=%s; git log -1 --format=%s lent'
    assert_matches $'commits that you lack.*\nthird\nown\nthird$'
}

@test "a second run holds back only the edits that conflict, and apply then meets them" {
    bot 'sed -i s/^1$/agent/ src/cart; rm notes'
    alice 'echo edited >>notes'
    run bot 'ls'
    assert_matches $'conflict.*\n  notes\nsrc$'
    alice 'sed -i s/^1$/person/ src/cart; echo new >src/price'
    run bot 'head -qn1 src/cart src/price'
    assert_matches $'\n  notes\n  src/cart\nagent\nnew$'
    run agentdraft apply bot --yes
    assert_status 1
    assert_line '  src/cart: both changed the same lines'
    assert_line '  notes: you changed it, and it would be deleted'
}

@test "named drafts are independent and run at once, list counts their changes, and discard frees them" {
    rm -rf /home/alice/.local/state/agentdraft
    # Each ends once its input does.
    mkfifo "$BATS_TEST_TMPDIR/input"
    agentdraft run bot --name one -- sh -c 'seq 1 >one; echo ready; cat' <"$BATS_TEST_TMPDIR/input" >../said 3>&- &
    exec 5>"$BATS_TEST_TMPDIR/input"
    wait_until grep -q ready ../said
    agentdraft run bot --name two -- sh -c 'seq 2 >two'
    exec 5>&-
    wait $!
    run jq -c '.drafts | map([.name, .agent, .changes.new, .changes.insertions, .project == env.PWD]) | sort' \
        <(agentdraft list --json)
    assert_output '[["one","bot",1,1,true],["two","bot",1,2,true]]'
    run agentdraft list
    assert_matches "$PWD +bot +two +[0-9]+[sm] +exited 0 .* 1 file \(1 new, 0 deleted\), \+2 -0"

    run on_terminal expect 'not applied: 1 file' expect 'y/N' send n -- runuser -u alice -- agentdraft discard bot --name two
    assert_status 1
    two=$(draft_name two)
    in_office "test -d $two"
    agentdraft discard bot --yes --name two
    in_office "test ! -e $two"

    project=$PWD
    cd /
    rm -r "$project"
    agentdraft list | grep "^$project .*the project is gone"
    agentdraft discard bot --yes --name one --project "$project"
    assert_silent ls -A /home/alice/.local/state/agentdraft
}

@test "diff takes paths, is a patch, pages on a terminal, and points out what will run" {
    alice 'git config core.hooksPath tools/hooks'
    bot 'mkdir -p .github/workflows .vscode tools/hooks; seq 300 | xargs touch; rm notes; echo more >>src/cart; ln -s /etc link
        install -m 755 /dev/null tool; touch .github/workflows/ci.yml .vscode/tasks.json Makefile .gitattributes .gitmodules
        touch .envrc src/package.json tools/hooks/pre-push; echo forced >x.local; git add -f x.local; echo not >y.local'
    run agentdraft diff bot --stat
    assert_equal "$(sed -n '/^These may run/,/^Changes/s/^  \([^:]*\): .*/\1/p' <<<"$output" | xargs)" \
        '.envrc .gitattributes .github/workflows/ci.yml .gitmodules .vscode/tasks.json Makefile link src/package.json tool tools/hooks/pre-push'
    assert_matches 'deleted +notes'
    assert_line 'Changes: 313 files (311 new, 1 deleted), +3 -1'
    assert_line '  ignored:y.local (new, and ignored by git)'

    (cd src && agentdraft diff bot cart) >../patch
    alice 'git apply ../patch; git config core.pager "sed s/^/paged:/"'
    assert_equal "$(alice 'git status --short')" ' M src/cart'
    run on_terminal -- runuser -u alice -- env TERM=xterm agentdraft diff bot src/cart
    assert_line $'paged:\e[32m+more\e[m'
    refute --saying 'No space left' agentdraft diff bot >/dev/full
}

@test "apply asks on a terminal, and writes the state that it showed" {
    bot 'echo shown >notes'
    agentdraft diff bot >/dev/null
    bot 'echo seen >seen'
    before=$(files)
    run on_terminal expect 'modified +notes' expect 'y/N' send n -- runuser -u alice -- agentdraft apply bot
    assert_status 1
    assert_equal "$(files)" "$before"

    # answer_after SCRIPT: says yes, once that has run while the question is open.
    answer_after() {
        rm -f ../screen
        { wait_until grep -qs y/N ../screen; eval "$1"; echo y; } | script -qefc 'runuser -u alice -- agentdraft apply bot' ../screen
    }
    run answer_after 'echo meanwhile >notes'
    assert_contains 'notes has changed in the last moments'
    assert_equal "$(<notes)" meanwhile

    alice 'git checkout -q notes'
    agentdraft diff bot >/dev/null
    in_draft 'echo after the diff >seen'
    run answer_after 'in_draft "echo swapped >notes"'
    assert_contains 'has changed since your last diff'
    assert_equal "$(<notes)" shown
    agentdraft diff bot | grep -x +swapped
}

@test "apply takes paths, follows a move, keeps permissions, and can be undone after later edits and runs" {
    alice 'chmod 600 notes; chmod 640 src/cart'
    bot 'rm notes; sed -i s/^1$/agent/ src/cart; chmod +x src/cart; echo agent >>src/price; mkdir -p a/b; echo new >a/b/c'
    refute --saying 'no change at nots' agentdraft apply bot --yes src/price nots
    alice 'git mv src/price src/cost'
    agentdraft apply bot --yes src/price
    assert_equal "$(tail -1 src/cost) $(head -1 src/cart)" 'agent 1'

    before=$(files)
    agentdraft apply bot --yes
    assert_equal "$(stat -c %a src/cart) $(<a/b/c)" '750 new'
    alice 'sed -i s/^20$/later/ src/cart'
    bot true
    agentdraft apply bot --yes --undo
    alice 'grep -qx later src/cart; sed -i s/^later$/20/ src/cart'
    assert_equal "$(files)" "$before"
    bot true
    run agentdraft diff bot --stat
    assert_line 'Changes: 3 files (1 new, 1 deleted), +2 -2'
}

@test "on a conflict apply changes nothing, and --skip-conflicts and --markers lead on" {
    alice 'printf "\0a" >logo'
    bot 'sed -i s/^1$/agent/ src/cart; printf "\0b" >logo; echo agent >notes'
    alice 'sed -i s/^1$/person/ src/cart; printf "\0c" >logo'
    before=$(files)
    run agentdraft apply bot --yes
    assert_status 1
    assert_matches 'logo: both changed it.*src/cart: both changed.*--markers.*--skip-conflicts'
    refute --saying 'logo: both' agentdraft apply bot --yes --markers
    assert_equal "$(files)" "$before"

    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(<notes) $(head -1 src/cart)" 'agent person'
    agentdraft apply bot --yes --markers --skip-conflicts
    assert_equal "$(head -5 src/cart | xargs)" '<<<<<<< yours person ======= agent >>>>>>> draft'
    run agentdraft diff bot --stat
    assert_matches $'^  modified  logo  binary\nChanges: 1 file'
}

@test "apply never overwrites or deletes a file that the draft didn't come from" {
    alice 'echo mine >.env; echo mine >db.local; echo mine >src/db.local; echo mine >out.local; mkfifo pipe'
    bot 'echo theirs >.env; echo theirs >db.local; rm -r src; echo theirs >src; mkdir out.local; echo x >out.local/x
        echo theirs >pipe; echo theirs >later; git add -f db.local out.local'
    alice 'echo mine >later'
    before=$(files)
    run agentdraft apply bot --yes --markers
    assert_status 1
    for name in .env db.local src out.local/x pipe later; do
        assert_contains $'\n  '"$name: "
    done
    agentdraft apply bot --yes --markers --skip-conflicts
    assert_equal "$(files)" "$before"
}

@test "--branch keeps the agent's commits, names what it left uncommitted, and can be undone" {
    bot true
    refute --saying 'has made no commits' agentdraft apply bot --yes --branch work
    bot 'echo a >a; git add a; git commit -qm "Add a"; git rm -q notes; git commit -qm "Drop notes"; echo b >loose'
    before=$(files)
    refute --saying 'already have a branch main' agentdraft apply bot --yes --branch main
    run agentdraft apply bot --yes --branch work
    assert_matches $'Add a\n.*Drop notes\n.*deleted +notes.*no commit holds[^\n]*\n  loose\nMade'
    assert_equal "$(files)" "$before"
    agentdraft apply bot --yes --undo
    assert_equal "$(alice 'git branch')" '* main'

    agentdraft apply bot --yes --branch work
    agentdraft discard bot --yes
    assert_equal "$(alice 'git fsck --strict; git log --format=%s work')" $'Drop notes\nAdd a\nfirst'
}

# The leak check fails under strace.
# bats test_tags=unsanitized
@test "an apply that is killed at any step can be finished, or undone" {
    bot 'mv src/price moved; rm notes; mkdir notes; echo inner >notes/inner; sed -i s/^1$/agent/ src/cart'
    alice 'sed -i s/^20$/person/ src/cart'
    before=$(files)
    agentdraft apply bot --yes
    after=$(files)
    agentdraft apply bot --yes --undo

    halfway=0
    for call in renameat unlinkat; do
        for ((nth = 1; ; nth++)); do
            run strace -o /dev/null -u alice -E HOME=/home/alice -e "inject=$call:signal=KILL:when=$nth" agentdraft apply bot --yes
            ((status != 0)) || break
            assert_status 137
            if ! grep -qs '"applying"' /home/alice/.local/state/agentdraft/*/draft.json; then
                assert_equal "$(fingerprint '(' -name .git -o -name .agentdraft-staging ')' -prune -o)" "$before"
                continue
            fi
            halfway=$((halfway + 1))
            refute --saying 'cut short' bot true
            if ((halfway % 2)); then
                agentdraft apply bot --yes
                assert_equal "$(files)" "$after"
            fi
            agentdraft apply bot --yes --undo
            assert_equal "$(files)" "$before"
        done
        assert_equal "$(files)" "$after"
        agentdraft apply bot --yes --undo
    done
    ((halfway >= 5))
}

@test "on a full disk apply changes nothing, and works once there is room" {
    mkdir ../small
    mount -t tmpfs -o size=2M,uid=alice none ../small
    cd ../small
    alice 'echo old >a; echo old >z; head -c 1500K /dev/zero >filler.key'
    bot 'echo new >a; head -c 1M /dev/urandom >m; rm z'
    before=$(files)
    refute --saying 'nothing was changed' agentdraft apply bot --yes
    assert_equal "$(files)" "$before"
    rm filler.key
    agentdraft apply bot --yes
    assert_equal "$(echo *) $(<a)" 'a m new'
    cd /
    umount "$OLDPWD"
}

@test "each thing that is not set up is named, with its cure" {
    refute --saying 'no account "nobot".*agentctl add nobot --for alice' agentdraft run nobot -- true
    refute --saying 'is not an agent' agentdraft run -- bot@-oProxyCommand=x true
    make_agent other 'type = tmpfs'
    refute --saying "sudo doesn't let alice.*agentctl add other --for alice" agentdraft run other -- true
    agentctl add other --for alice
    refute --saying 'erased after each login.*type = luks' agentdraft run other -- true
    write_policy other 'key = client'
    agentctl add other
    refute --saying 'locked.*sudo -u other agentsh -c unlock' agentdraft run other -- true
    refute --saying 'locked.*ssh other@.* unlock' agentdraft run other@buildbox -- true
    make_account plain
    refute --saying 'not in a sandbox' agentdraft run plain@buildbox -- true
    refute grep -rq "$PWD" /home/alice/.local/state/agentdraft
}

@test "a list of commands needs only git, and still binds the command" {
    make_agent strict '[shell]' 'commands = ls'
    agentctl add strict --for alice
    refute --saying 'forbids git.*commands = git.*strict.conf' agentdraft run strict -- ls
    write_policy strict '[shell]' 'commands = git' 'commands = rm'
    for agent in strict strict@buildbox; do
        agentdraft run "$agent" -- rm notes
        agentdraft diff "$agent" | grep -x -- -old
        run agentdraft run "$agent" -- ls
        assert_status 126
    done
    agentctl remove strict
    refute --saying --forget agentdraft discard strict --yes
    agentdraft discard strict --yes --forget
}

@test "a full volume is named, and its draft can still be collected and discarded" {
    make_agent small 'size = 64M'
    agentctl add small --for alice
    alice 'head -c 70M <(yes) >big'
    refute --saying 'workspace is full.*volume grow small' agentdraft run small -- true
    rm big
    run agentdraft run small -- sh -c 'echo saved >notes; mkdir build
        cat /dev/zero >build/filler; sync -f .; cat /dev/zero >>build/filler' # ext4 frees deleted blocks late
    assert_contains 'No space left'
    alice 'head -c 5M /dev/urandom >src/cart'
    refute --saying 'workspace is full' agentdraft run small -- true
    agentdraft apply small --yes
    assert_equal "$(<notes) $(stat -c %s src/cart)" "saved $((5 << 20))"
    agentdraft discard small --yes
    agentdraft run small -- true
}

@test "a draft whose workspace is rolled back goes on from there, and loses none of the person's edits" {
    bot 'echo kept >notes'
    agentctl volume snapshot bot early
    alice 'echo mine >added; git add added; git commit -qm second'
    bot 'echo regretted >src/cart'

    agentctl volume rollback bot early --stop --yes
    run agentdraft diff bot --stat
    assert_success
    assert_contains 'rolled back'
    assert_contains 'Changes: 1 file (0 new, 0 deleted)'
    run bot 'cat added notes; git log -1 --format=%s'
    assert_output $'mine\nkept\nsecond'

    agentctl volume rollback bot early --stop --yes
    bot 'grep mine added'
    agentdraft apply bot --yes
    assert_equal "$(cat added notes) $(wc -l <src/cart)" $'mine\nkept 20'
}

@test "a slow transfer shows progress" {
    printf '#!/bin/sh\ncase "$*" in *pack-objects*) sleep 1.5 ;; esac\nexec /usr/bin/git "$@"\n' | install -D /dev/stdin ../slow/git
    run on_terminal -- runuser -u alice -- env PATH="$PWD/../slow:$PATH" agentdraft run bot -- true
    assert_success
    assert_matches 'agentdraft: sending: [0-9]+ s'
}

@test "bash completes commands, options, agents and names" {
    offers() {
        runuser -u alice -- bash -c 'source /usr/share/bash-completion/completions/agentdraft
            COMP_WORDS=(agentdraft "$@") COMP_CWORD=$#; _agentdraft agentdraft "${!#}"; echo "${COMPREPLY[*]}"' bash "$@"
    }
    bot true --name zebra
    assert_equal "$(offers di)" 'diff discard'
    assert_equal "$(offers apply bot --u)" --undo
    agents=$(offers run --name x b)
    assert_equal "${agents%% *}" bot
    assert_equal "$(offers diff bot --name z)" zebra
    assert_equal "$(offers diff bot no)" notes
}
