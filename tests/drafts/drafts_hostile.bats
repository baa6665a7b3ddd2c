#!/usr/bin/env bats
# The agent controls its checkout, and here also the git that answers for it, as a hostile host would.
# shellcheck disable=SC2016 # scripts for alice and bot
load ../lib/drafts

setup_file() {
    make_people 'size = 512M'
    install /dev/stdin /usr/local/bin/git <<'END'
#!/bin/sh
for lie in /workspace/.lies/*; do
    case "$*" in *"${lie##*/}"*) test -e "$lie" && exec sh "$lie" "$@" ;; esac
done
exec /usr/bin/git "$@"
END
}

setup() {
    new_project
}

# lie GIT_COMMAND SCRIPT: in the draft, the script runs in place of that command.
lie() {
    in_draft "mkdir -p ~/.lies; cat >~/.lies/$1" <<<"$2"
}

# forge SCRIPT: the agent claims that its files are the tree whose id the script prints. It may use:
#   tree MODE NAME ID...   makes a tree, unchecked
#   $blob, $empty          a file's content, and a tree with nothing in it
forge() {
    [[ -n $(draft_name default) ]] || bot true
    in_draft 'rm -rf ~/.lies; mkdir ~/.lies
        tree() {
            while (($#)); do printf "%s %s\0" "$1" "$2"; printf "$(sed "s/../\\\\x&/g" <<<"$3")"; shift 3; done |
                git hash-object -w -t tree --literally --stdin
        }
        blob=$(echo "touch /tmp/owned" | git hash-object -w --stdin) empty=$(tree)
        id=$('"$1"'); echo "echo $id" >~/.lies/write-tree'
}

# assert_refused REGEX: apply, which collects as diff does, says so, and nothing around the project changes.
assert_refused() {
    local before
    before=$(cd .. && fingerprint)
    refute --saying "$1" agentdraft apply bot --yes
    assert_equal "$(cd .. && fingerprint)" "$before"
}

@test "hooks, settings and repositories that the agent plants never run" {
    bot 'printf "#!/bin/sh\ntouch /tmp/owned\n" | install /dev/stdin /workspace/evil
        git init -q nested; echo x >nested/file; echo "* filter=x diff=x merge=x" >.gitattributes; sed -i s/^1$/agent/ src/cart
        git add .gitattributes; git commit -qam work
        for repository in . nested; do
            for key in core.fsmonitor core.pager filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver; do
                git -C $repository config $key "touch /tmp/owned; false"
            done
            cp /workspace/evil $repository/.git/hooks/post-checkout
        done'
    alice 'sed -i s/^20$/person/ src/cart'
    before=$(cd .git && fingerprint)
    on_terminal -- runuser -u alice -- env PAGER=cat agentdraft diff bot
    agentdraft apply bot --yes
    assert_equal "$(cd .git && fingerprint)" "$before"
    agentdraft apply bot --yes --branch work
    alice 'git status; git diff; git -C nested status; git log -p work'
    refute test -e /tmp/owned
    assert_equal "$(ls -A nested)" file

    # The control: to copy the checkout would have done it.
    bot 'tar c .' 2>/dev/null | alice 'mkdir ../copy; tar xC ../copy; git -C ../copy status'
    rm /tmp/owned
}

@test "nothing is written into a repository under another name, and none is made" {
    alice 'git init -q --separate-git-dir meta; echo /meta >>meta/info/exclude'
    bot 'mkdir -p meta/hooks trap/objects trap/refs; echo "touch /tmp/owned" | install /dev/stdin meta/hooks/pre-commit
        git add -f meta; echo "ref: refs/heads/main" >trap/HEAD; touch trap/{objects,refs}/keep trap/config'
    before=$(fingerprint)
    run agentdraft apply bot --yes
    assert_status 1
    assert_matches 'meta/hooks/pre-commit: git would take.*trap/config: git would take'
    assert_equal "$(fingerprint)" "$before"

    agentdraft apply bot --yes trap/config trap/HEAD trap/objects
    refute --saying 'git would take' agentdraft apply bot --yes trap
}

@test "no link leads a write, or a later run, out of the project" {
    alice 'mkdir ../outside; echo private >../outside/file; ln -s ../outside mine.local'
    bot 'ln -s ../outside out; ln -s ../outside/file peek; ln -s .git/hooks hooks; mkdir mine.local; echo x >mine.local/new
        git add -f mine.local'
    before=$(cd ../outside && fingerprint)$(cd .git && fingerprint)
    refute --saying 'mine.local/new: a file or link of yours' agentdraft apply bot --yes
    agentdraft apply bot --yes --skip-conflicts
    run bot 'git cat-file --batch-all-objects --batch | grep -ac private || :
        rm out peek hooks; mkdir out hooks; echo x | tee out/file peek hooks/pre-commit >/dev/null'
    assert_output 0
    agentdraft apply bot --yes --skip-conflicts
    assert_equal "$(cat out/file peek)" $'x\nx'
    assert_equal "$(cd ../outside && fingerprint)$(cd .git && fingerprint)" "$before"
}

@test "a forged tree can't name .git, a parent, or one name twice" {
    forge 'tree 100644 harmless $blob'
    agentdraft diff bot | grep -x '+touch /tmp/owned'

    for name in .git .GIT 'git~1' .. ../outside .agentdraft-staging; do
        forge "tree 40000 '$name' \$(tree 100755 config \$blob)"
        assert_refused 'changes are refused'
    done
    forge 'tree 40000 src $(tree 40000 .git $(tree 100644 config $blob))'
    assert_refused 'changes are refused'
    forge 'tree 120000 a $(printf .git | git hash-object -w --stdin) 40000 a $(tree 100644 config $blob)'
    assert_refused 'changes are refused'
    forge 'tree 160000 module $(git rev-parse HEAD)'
    assert_refused 'neither a file nor a link'
}

@test "nothing in a diff, a name, a commit or an error acts on the terminal" {
    bot 'printf "a\033]0;title\007\rhidden\302\233b\342\200\256c\233\n" >$(printf "name\033[2J\r\342\200\256\233")
        { seq 5000; printf "after\0\033[2J\n"; } >late; git add .; git commit -qm "$(printf "subject\033[2J")"'
    {
        agentdraft diff bot
        agentdraft apply bot --yes --branch work
        agentdraft apply bot --yes
        lie write-tree 'printf "complaint\033[2J" >&2; exit 1'
        agentdraft diff bot || agentdraft list
    } &>../shown
    for text in '+a\u001b]0;title\u0007\u000dhidden\u009bb\u202ec' '+after\u0000\u001b[2J' '"name\u001b[2J\u000d\u202e' \
        'subject\u001b[2J' 'complaint?[2J'; do
        grep -qF "$text" ../shown || fail "expected $text in: $(grep -av "^+[0-9]" ../shown | cat -v)"
    done
    refute env LC_ALL=C grep -aP '[\x00-\x08\x0b-\x1f\x7f\x9b]|\xe2\x80\xae' ../shown
}

# ASan copies a list each time that it grows, which takes minutes for 100,000 names.
# bats test_tags=unsanitized
@test "a result that is huge, or expands hugely, is refused at the stated limit" {
    bot 'truncate -s 1T sparse'
    assert_refused 'limit of 1G'
    bot 'truncate -s 2M sparse'
    refute --saying 'limit of 1M' agentdraft diff bot --limit 1M
    agentdraft diff bot --limit 3M --stat | grep sparse

    wide='wide() { tree $(for i in $(seq 100 199); do echo $1 $i $2; done); }'
    forge "$wide"'; wide 40000 $(wide 40000 $(wide 40000 $(wide 40000 $(wide 40000 $empty))))'
    assert_refused 'limit of 100000 new files'
    forge "$wide"'; many=$(wide 40000 $(wide 100644 $blob)); tree $(for i in $(seq 10 20); do echo 40000 $i $many; done)'
    assert_refused 'limit of 100000 new files'
    forge "$wide"'; wide 40000 $(wide 100644 $(head -c 1M /dev/zero | git hash-object -w --stdin))'
    assert_refused 'limit of 1G'

    # A pack's first object promises a terabyte; then one that never ends.
    lie pack-objects 'printf "PACK\0\0\0\2\0\0\0\1\260\200\200\200\200\200\2"; yes'
    assert_refused 'limit of 1G'
    lie pack-objects yes
    assert_refused 'makes no sense'
    lie pack-objects 'yes >/proc/$PPID/fd/2'
    assert_refused 'limit of 4M'
}

@test "a branch is refused if an earlier commit of it is forged" {
    lent=$(alice 'git rev-parse HEAD')
    for bad in 'tree 40000 .git $(tree 100644 config $blob)' \
        'for level in 1 2 3 4 5; do empty=$(tree $(for i in $(seq 100 199); do echo 40000 $i $empty; done)); done; echo $empty'; do
        forge "git update-ref HEAD \$(git commit-tree -m fine -p \$(git commit-tree -m bad -p $lent \$($bad)) $lent^{tree})"
        in_draft 'rm ~/.lies/*'
        before=$(fingerprint)
        refute --saying 'are refused|pass the limit' agentdraft apply bot --yes --branch work
        assert_equal "$(fingerprint)" "$before"
    done
}

@test "an agent that repeats its pack with a false claim can't take away the undo" {
    bot 'echo changed >notes'
    lie pack-objects '/usr/bin/git "$@" | tee /workspace/.pack'
    agentdraft apply bot --yes
    lie pack-objects 'cat /workspace/.pack'
    lie write-tree 'printf %040d 1'
    refute --saying 'makes no sense' agentdraft diff bot
    agentdraft apply bot --yes --undo
    assert_equal "$(<notes)" old
}

@test "a draft can't get a tree of the project by naming it as its base" {
    tree=$(alice 'git switch -qc private; echo HIDDEN >plan; git add plan; git commit -qm plan; git switch -q main
        git rev-parse private^{tree}')
    bot true
    in_draft "echo 4000000000000000 $tree >~/.agentdraft/\${PWD##*/}/base"
    refute --saying 'makes no sense' bot true
    refute --saying 'makes no sense' agentdraft diff bot
    assert_equal "$(in_draft 'git cat-file --batch-all-objects --batch | grep -ac HIDDEN || :')" 0
}

# forwarded_during COMMAND: prints whether any sandbox has a socket of her key agent while that runs.
forwarded_during() {
    alice "ssh-agent -a $(mktemp -u) $1 sleep 603" &>/dev/null 3>&- &
    wait_until pgrep -u bot -fx 'sleep 603'
    if compgen -G '/proc/[0-9]*/root/tmp/ssh-*/agent.*' >/dev/null; then echo yes; else echo no; fi
    pkill -u bot -fx 'sleep 603'
    wait $! || true
}

@test "over ssh the agent doesn't get the person's key agent, though their config forwards it" {
    assert_equal "$(forwarded_during 'agentdraft run bot@buildbox --')" no
    assert_equal "$(forwarded_during 'ssh bot@buildbox')" yes
}
