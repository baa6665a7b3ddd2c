#!/usr/bin/env bats
# Reviewing a draft by hunk, in a difftool, and in a copy.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts

setup_file() {
    make_people
}

setup() {
    new_project
}

# pick 'ANSWER...' [ARGUMENT...]
pick() {
    tr ' ' '\n' <<<"$1" | agentdraft apply bot -p --yes "${@:2}"
}

@test "apply -p takes single hunks, and what she leaves stays in the draft" {
    bot 'sed -i "s/^2$/two/; s/^4$/four/; /^19$/d" src/cart; printf end >>src/cart; echo new >added; rm notes'
    alice 'sed -i s/^10$/ten/ src/cart'
    run pick 'n n y what n y n'
    assert_success
    assert_contains 'n - leave it in the draft'
    assert_equal "$(xargs <src/cart)" "1 two $(seq -s ' ' 3 9) ten $(seq -s ' ' 11 18) 20"
    assert_equal "$(ls)" $'notes\nsrc'

    run bot 'xargs <src/cart'
    assert_output "1 two 3 four $(seq -s ' ' 5 9) ten $(seq -s ' ' 11 18) 20 end"
    run agentdraft diff bot
    assert_line +four
    refute_contains +two
    pick a src/cart
    assert_equal "$(cksum <src/cart)" "$(in_draft 'cksum <src/cart')"
    agentdraft apply bot --undo --yes
    refute grep four src/cart
    agentdraft apply bot --yes
    assert_equal "$(ls)" $'added\nsrc'
    grep -q four src/cart
}

@test "apply -p on a terminal shows the agent's text as text, and asks of modes, links and binary files" {
    bot 'printf "\033]52;c;eA==\a\n" >>notes; chmod +x notes; printf "\0\1" >blob; ln -s /etc/passwd link'
    run on_terminal expect 'binary file' send y expect 'this link' send n expect 'Make it executable' send n \
        expect 'this hunk' send y expect 'Apply these' send y expect Applied -- runuser -u alice -- agentdraft apply bot -p
    assert_success
    assert_contains '\u001b]52'
    refute_contains $'\e]52'
    assert_equal "$(ls; stat -c %a notes; wc -l <notes)" $'blob\nnotes\nsrc\n644\n2'
}

@test "apply -p changes nothing if the answers end, or would lose a file that she kept" {
    bot 'rm notes; mkdir notes; echo a >notes/a'
    before=$(files)
    refute --saying 'answers ended early' pick y
    refute --saying 'needs the place of notes' pick 'n y'
    run pick q
    assert_contains 'You took nothing'
    assert_equal "$(files)" "$before"
}

@test "a hunk that takes back her own work is a conflict only if she picks it" {
    alice 'sed -i s/^2$/mine/ src/cart'
    bot 'git stash -q; sed -i s/^18$/theirs/ src/cart'
    refute --saying 'takes back your own work' pick 'y y'
    pick 'n y'
    assert_equal "$(grep '[a-z]' src/cart | xargs)" 'mine theirs'
}

@test "apply -p with no terminal and no --yes refuses before it asks" {
    bot 'echo new >notes'
    run agentdraft apply bot -p <<<y
    assert_failure
    assert_contains 'there is no terminal'
    refute_contains '[y,n'
    assert_equal "$(<notes)" old
}

@test "apply -p takes a hunk of other work" {
    bot 'git switch -qc fix; sed -i "s/^2$/two/; s/^18$/eighteen/" src/cart; git commit -qam fix; git switch -q main'
    pick 'n y' --from branch:fix
    assert_equal "$(grep '[a-z]' src/cart)" eighteen
}

@test "diff --tool shows both versions in her difftool" {
    alice 'git config diff.tool own; git config difftool.prompt false
        git config difftool.own.cmd "echo saw \$(cat \$LOCAL) then \$(cat \$REMOTE)"'
    bot 'echo new >notes; ln -s /home/alice/.ssh/config link'
    run agentdraft diff bot --tool
    assert_success
    assert_line 'saw old then new'
    assert_line 'saw then /home/alice/.ssh/config'
    assert_silent find /home/alice/.local/state/agentdraft -name 'diff-*'
}

@test "diff --copy gives the draft's files, committed or not, and none that an editor would run" {
    alice 'echo mine >Makefile'
    bot 'echo committed >notes; git commit -qam x; echo loose >added; rm src/price; ln -s /etc/passwd link; echo theirs >Makefile
        mkdir -p .vscode bare/{objects,refs}; echo {} >.vscode/tasks.json; touch bare/{HEAD,objects/x,refs/x}'
    before=$(fingerprint)
    agentdraft diff bot --copy ../copy
    assert_equal "$(fingerprint)" "$before"
    refute --saying 'new or empty' agentdraft diff bot --copy ../copy
    refute --saying 'in the project' agentdraft diff bot --copy here
    cd ../copy
    assert_equal "$(cat notes added Makefile Makefile.from-draft link | xargs)" 'committed loose mine theirs /etc/passwd'
    assert_equal "$(echo .[a-z]* bare/H* src/*)" '.gitignore .vscode.from-draft bare/HEAD.from-draft src/cart'
}

@test "--help says what each option of run, diff, apply and discard does" {
    for command in run diff apply discard; do
        run agentdraft "$command" --help
        assert_success
        assert_equal "$(tail -n +2 <<<"$output" | grep -oP '^  \K-\w*-?[a-z-]+' | sort | xargs)" \
            "$(grep -oP '\[\K--?[a-z][a-z-]*' <<<"${lines[0]}" | sort | xargs)"
    done
}
