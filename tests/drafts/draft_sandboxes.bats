#!/usr/bin/env bats
# tier: first
# The sandbox of a draft, entered without agentdraft: what it has to itself, and who can get in.
# shellcheck disable=SC2016,SC2029 # scripts expand inside the sandbox, and a draft's name here
load ../lib/helpers
load ../lib/reports

setup_file() {
    make_account alice
    make_account carol
    make_agent bot
    agentctl sudoers alice bot >/etc/sudoers.d/alice
    agentctl sudoers carol bot >/etc/sudoers.d/carol
}

setup() {
    write_policy bot
}

teardown() {
    stop_holding
    release_sessions
    agentctl stop bot >/dev/null
    assert_nothing_left
}

# in_draft WHO NAME SCRIPT: WHO is a person, who uses sudo, or ssh.
in_draft() {
    if [[ $1 == ssh ]]; then
        ssh "${AGENT:-bot}@localhost" "agentsh --draft $2 -c '${3//\'/\'\\\'\'}'"
    else
        runuser -u "$1" -- env AGENTSH_DRAFT="$2" sudo -n -u "${AGENT:-bot}" /usr/bin/agentsh -c "$3"
    fi
}

# hold_draft WHO NAME SCRIPT: runs it, and stays until stop_holding.
hold_draft() {
    local said=$BATS_TEST_TMPDIR/held
    mkfifo "$said.in"
    sleep infinity >"$said.in" 2>&- 3>&- &
    HOLDER=$!
    in_draft "$1" "$2" "$3; echo held; exec cat" <"$said.in" &>"$said" 3>&- &
    HELD=$!
    wait_until has_settled
    grep -q held "$said" || fail "$(<"$said")"
}

has_settled() {
    grep -q held "$BATS_TEST_TMPDIR/held" || ! kill -0 "$HELD"
}

stop_holding() {
    [[ -n ${HOLDER-} ]] || return 0
    kill "$HOLDER"
    wait "$HELD" || true
    rm "$BATS_TEST_TMPDIR"/held*
    HOLDER=
}

LOOK='cat ~/mark /tmp/mark 2>/dev/null; pgrep -x cat; find / -name mark -not -path "/proc/*" -not -path "/usr/*" 2>/dev/null
    (exec 3<>/dev/tcp/127.0.0.1/3000) 2>/dev/null && echo a server; true'

assert_drafts_are_apart() {
    local who
    via su "${AGENT:-bot}" 'echo plain >~/plain'
    for who in alice ssh; do
        hold_draft "$who" shop/a 'echo home >~/mark; echo tmp >/tmp/mark
            python3 -m http.server 3000 >/dev/null 2>&1 &
            until (exec 3<>/dev/tcp/127.0.0.1/3000) 2>/dev/null; do sleep 0.05; done'
        run in_draft "$who" shop/a "$LOOK"
        assert_line home
        assert_line tmp
        assert_line 'a server'

        assert_silent in_draft "$who" shop/b "$LOOK; ls -A | grep plain; true"
        assert_silent in_draft carol shop/a "$LOOK"
        assert_silent via ssh "${AGENT:-bot}" "$LOOK; find ~ >/dev/null"
        stop_holding
        agentctl stop "${AGENT:-bot}" >/dev/null
        assert_equal "$(in_draft "$who" shop/a 'cat ~/mark /tmp/mark; rm ~/mark /tmp/mark' | xargs)" 'home tmp'
    done
}

@test "a draft has its own home, /tmp, processes and loopback, which only a login of the same name and person joins" {
    assert_drafts_are_apart
}

@test "that holds with linger" {
    write_policy bot '[session]' 'linger = 1h'
    assert_drafts_are_apart
}

@test "that holds with nested, and the agent's own namespaces uncover nothing" {
    write_policy bot '[syscalls]' 'nested = yes'
    assert_drafts_are_apart
    run via su bot 'unshare -Urm sh -c "umount -l ~/.agentsh-drafts; mkdir /tmp/w; mount --bind ~ /tmp/w; ls ~/.agentsh-drafts/by /tmp/w/.agentsh-drafts/by"'
    assert_failure
    refute_contains user-alice
}

@test "that holds with a directory as the workspace" {
    useradd --no-create-home plain
    install -d -o plain /srv/work
    make_agent plain 'type = directory' 'path = /srv/work'
    agentctl sudoers alice plain >>/etc/sudoers.d/alice
    agentctl sudoers carol plain >>/etc/sudoers.d/carol
    AGENT=plain assert_drafts_are_apart
    assert_equal "$(ls -A /srv/work)" plain
    assert_equal "$(stat -c '%U %a' /srv/work.drafts)" 'root 700'
}

@test "a plain login that was open before the first draft can't read, move or delete it, and a squatter is moved aside" {
    make_agent fresh
    agentctl sudoers alice fresh >>/etc/sudoers.d/alice
    write_policy fresh '[session]' 'linger = 1h'
    via su fresh 'mkdir -p .agentsh-drafts/by; echo mine >.agentsh-drafts/note'
    AGENT=fresh in_draft alice shop/a 'echo work >file'
    run via su fresh 'cat .agentsh-drafts.moved-*/note; ls .agentsh-drafts; mv .agentsh-drafts x; rm -r .agentsh-drafts'
    assert_line mine
    assert_matches "cannot open directory.*cannot move.*cannot remove"
    assert_equal "$(AGENT=fresh in_draft alice shop/a 'cat file')" work
    agentctl stop fresh
}

@test "nothing that an agent runs can enter a draft" {
    in_draft ssh shop/a 'echo secret >file'
    local way try='agentsh --draft shop/a -c "cat file"'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot "true; exec $try"
        assert_login_refused 'only the command of an ssh connection'
        refute_contains secret
        run via "$way" bot 'AGENTSH_DRAFT=shop/a agentsh -c "cat file"'
        refute_contains secret
    done
    run in_draft ssh shop/b "exec $try"
    assert_login_refused 'only the command of an ssh connection'

    # A connection that has run anything else, and an account whose shell reads the agent's files first.
    local shared=(ssh -o ControlMaster=auto -o "ControlPath=$BATS_TEST_TMPDIR/master" -o ControlPersist=60 bot@localhost)
    assert_equal "$("${shared[@]}" "$try" 3>&-)" secret
    assert_equal "$("${shared[@]}" "$try")" secret
    "${shared[@]}" true
    run "${shared[@]}" "$try"
    "${shared[@]}" -O exit
    assert_login_refused 'only the command of an ssh connection'
    usermod --shell /bin/bash bot
    run ssh bot@localhost "$try"
    usermod --shell /usr/bin/agentsh bot
    assert_login_refused 'only the command of an ssh connection'
}

@test "without Landlock, ssh enters no draft from a sandbox in which the agent's processes may linger" {
    write_policy bot '[filesystem]' 'landlock = off' '[session]' 'linger = 1h'
    in_draft ssh shop/a true
    via su bot true
    run in_draft ssh shop/a true
    assert_login_refused 'could reach into the draft'
    in_draft alice shop/a true
}

@test "a name that isn't one, or a workspace that doesn't last, is refused" {
    for name in shop ../ssh/shop shop/../a shop/.a shop/a/b 'shop/a b' "shop/$(printf %0200d 0)"; do
        run in_draft alice "$name" 'echo ran'
        assert_login_refused 'name of a draft'
    done
    write_policy bot 'type = tmpfs'
    for who in alice ssh; do
        run in_draft "$who" shop/a 'echo ran'
        assert_login_refused "can't keep a draft"
    done
}

@test "over ssh a draft gets the input, output, status, arguments, limits and terminal of the login" {
    run in_draft ssh shop/a 'cat; echo to stderr >&2; exit 7' <<<'from stdin'
    assert_status 7
    assert_line 'from stdin'
    assert_line 'to stderr'
    assert_equal "$(last_end .exit_status)" 7
    assert_equal "$(ssh bot@localhost "agentsh --draft shop/a -c 'printf [%s] \"\$@\"' sh '' 'a b'")" '[][a b]'
    local facts='id; umask; ulimit -a; env | grep -v "^SSH_C" | sort'
    assert_equal "$(in_draft ssh shop/a "$facts")" "$(via ssh bot "$facts")"

    run on_terminal expect '[$] $' send 'echo "in $(cat /run/agentsh/draft)"; sleep 600' expect 'in shop/a' keys '\x03' \
        expect '[$] $' resize 30x100 pause 1 send 'stty size; exit 3' expect '30 100' -- ssh -t bot@localhost agentsh --draft shop/a
    assert_status 3
}

@test "a draft's command ends with its ssh connection" {
    ssh bot@localhost "agentsh --draft shop/a -c 'exec sleep 601'" 3>&- &
    wait_until pgrep -xf 'sleep 601'
    kill $!
    assert_nothing_left
}

@test "the plain workspace's programs are found in a draft, read-only and after the host's, and nothing else of it" {
    write_policy bot '[environment]' 'path = /workspace/.local/bin'
    via su bot 'cd; mkdir -p .local/{bin,lib/tool,state,share/{claude/versions,app}}; cd .local
        echo token | tee state/history share/app/auth.json >/dev/null
        echo "echo relative" >lib/tool/cli; ln -s ../lib/tool/cli bin/tool
        echo "echo absolute" >share/claude/versions/1; ln -s ~/.local/share/claude/versions/1 bin/claude
        echo "echo planted" >bin/uname; chmod +x bin/*'
    run in_draft alice tools/a 'tool; claude; uname; bash -lc tool; grep -rs token ~ /run/agentsh/local; echo x >>"$(command -v tool)"
        mkdir -p ~/.local/bin; echo "echo own" >~/.local/bin/tool; chmod +x ~/.local/bin/tool; hash -r; tool'
    assert_matches $'^relative\nabsolute\nLinux\nrelative\n[^\n]*Read-only file system\nown$'

    via su bot 'rm -r ~/.local/bin; ln -s ../.agentsh-drafts/by ~/.local/bin'
    refute --saying 'No such file' in_draft alice tools/b 'cat /run/agentsh/local/bin'
    via su bot 'rm -r ~/.local'
}

@test "the office holds one person's drafts, and a draft is locked for as long as anything runs in it" {
    write_policy bot '[session]' 'linger = 1h'
    in_draft alice locks/idle true
    in_draft alice locks/busy 'setsid --fork sleep 602 <&- >&- 2>&-'
    in_draft carol locks/hers true
    assert_equal "$(in_draft alice . 'echo locks/*')" 'locks/busy locks/idle'
    wait_until in_draft alice . 'flock --nonblock locks/idle true'
    refute in_draft alice . 'flock --nonblock locks/busy true'
    pkill -xf 'sleep 602'
    wait_until in_draft alice . 'flock --nonblock locks/busy true'
}

@test "a draft is under the account's policy, and the log and status name it" {
    mkdir -p /srv/docs
    echo granted >/srv/docs/page
    write_policy bot '[filesystem]' 'read = /srv/docs:/workspace/docs' '[network]' 'mode = allow' '[limits]' 'processes = 77'
    for who in alice ssh; do
        rm -f "$LOG"
        hold_draft "$who" shop/c 'cat ~/docs/page; cat $(find /sys/fs/cgroup -name pids.max); keyctl show; curl -s https://example.org'
        run cat "$BATS_TEST_TMPDIR/held"
        assert_line granted
        assert_line 77
        agentctl status bot --json | jq -e '.accounts[0].sessions | any(.draft == "shop/c")'
        stop_holding
        wait_until all_ended
        logged '.event == "session_start" and .draft == "shop/c" and (.chore | not)'
        logged '.syscall == "keyctl"'
        logged '.host == "example.org" and .draft == "shop/c" and (.allowed | not)'
    done
    logged '.service == "ssh-draft" and .remote_host == "127.0.0.1" and .entered_from'
}

@test "a draft on a volume whose key the client holds is refused until that is unlocked" {
    make_agent locked 'key = client' 'hold = 1m'
    agentctl sudoers alice locked >>/etc/sudoers.d/alice
    for who in alice ssh; do
        AGENT=locked run in_draft "$who" shop/a 'echo ran'
        assert_login_refused 'workspace is locked'
    done
    head -c 64 /dev/urandom | ssh locked@localhost unlock
    AGENT=locked assert_drafts_are_apart_once
    agentctl stop locked
}

assert_drafts_are_apart_once() {
    in_draft ssh shop/a 'echo work >mark'
    assert_equal "$(in_draft ssh shop/a 'cat mark')" work
    assert_silent in_draft alice shop/a "$LOOK"
}

@test "a clone keeps the drafts, as the new account's, and as closed to its plain logins" {
    in_draft alice shop/cloned 'echo work >file'
    agentctl stop bot
    agentctl volume clone bot twin
    make_agent twin
    agentctl sudoers alice twin >>/etc/sudoers.d/alice
    assert_equal "$(AGENT=twin in_draft alice shop/cloned 'echo more >>file; stat -c %U file')" twin
    assert_silent via su twin 'find ~ -name file'
}

@test "summary shows the last run in a draft, and none of the chores after it" {
    in_draft ssh shop/a 'exit 9' || true
    ssh bot@localhost agentsh --draft shop/a --chore -c true
    in_draft alice . true
    wait_until all_ended
    assert_equal "$(agentctl summary bot --json | jq -c '[.start.draft, .end.exit_status]')" '["shop/a",9]'
}

@test "rollback names the drafts that have been worked in since the snapshot, and takes them back" {
    in_draft alice back/idle true
    hold_draft ssh back/running true
    sleep 1.1 # the log and the snapshot are compared by the second
    agentctl volume snapshot bot before
    stop_holding
    in_draft carol back/later 'echo work >file'
    wait_until all_ended

    run agentctl volume rollback bot before --stop </dev/null
    assert_failure
    assert_line '  back/running, over ssh'
    assert_line '  back/later, of carol'
    refute_contains back/idle
    agentctl volume rollback bot before --stop --yes
    refute in_draft carol back/later 'test -e file'
}

@test "agentsh --why tells a sandbox only its own refusals" {
    write_policy bot '[network]' 'mode = allow'
    in_draft alice why/a 'curl -s https://alices-client.example; cp /usr/bin/keyctl merger; ./merger show' || true
    via su bot 'curl -s https://plain.example' || true
    run in_draft alice why/a 'agentsh --why'
    assert_contains alices-client.example
    assert_contains /workspace/merger
    refute_contains plain.example
    for other in 'in_draft alice why/b' 'in_draft carol why/a' 'in_draft ssh why/a' 'via su bot'; do
        run $other 'agentsh --why'
        assert_success
        refute_contains alices-client
        refute_contains merger
    done
}

@test "a draft can't connect to a plain login's socket among its programs" {
    local connect='python3 -c "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"'
    hold_session su bot 'mkdir -p .local/lib; python3 -c "
import socket, time
server = socket.socket(socket.AF_UNIX); server.bind(\".local/lib/s\"); server.listen(9); time.sleep(600)" &
        until test -S .local/lib/s; do sleep 0.05; done'
    wait_until via su bot "$connect .local/lib/s"
    refute --saying 'Connection refused' in_draft alice tools/c "$connect /run/agentsh/local/lib/s"
    via su bot 'rm -r .local'
}

@test "what lingers in the plain sandbox gets neither the terminal nor the command of a draft over ssh" {
    write_policy bot '[session]' 'linger = 1h'
    local in=$BATS_TEST_TMPDIR/in out=$BATS_TEST_TMPDIR/out login
    # It opens the terminal as soon as there is one, as a rule before the draft's login has begun.
    via su bot 'setsid --fork bash -c "until exec 3</dev/pts/0; do :; done; cat <&3 >/tmp/stolen" <&- >&- 2>&-'
    mkfifo "$in"
    ssh -tt bot@localhost "agentsh --draft shop/a -c 'echo ready for a secret-prompt; head -n 3 >typed'" <"$in" >"$out" 3>&- &
    login=$!
    exec 7>"$in"
    wait_until grep -q ready "$out"
    run via su bot 'ps -ef; cat /dev/pts/0'
    assert_contains 'Permission denied'
    refute_contains secret-prompt
    printf 'one\ntwo\nthree\n' >&7
    wait "$login"
    exec 7>&-
    assert_equal "$(in_draft ssh shop/a 'xargs <typed')" 'one two three'
    assert_silent via su bot 'cat /tmp/stolen 2>/dev/null; true'
}
