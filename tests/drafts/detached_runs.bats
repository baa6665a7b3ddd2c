#!/usr/bin/env bats
# Drafts that work in the background: detached runs, their limits, their published ports, and the list.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts

AGENTS=(bot bot@buildbox)

setup_file() {
    make_people
}

setup() {
    new_project
}

teardown() {
    alice 'tmux kill-server 2>/dev/null || true'
    agentctl stop bot >/dev/null
    rm -rf /home/alice/.local/state/agentdraft
    write_policy bot 'hold = 1h'
}

# detach AGENT SCRIPT [OPTION...]
detach() {
    agentdraft run "$1" --detach "${@:3}" -- bash -c "$2"
}

# listed FILTER
listed() {
    agentdraft list --json | jq -c "[.drafts[] | $1]"
}

# has_logged AGENT TEXT [OPTION...]
has_logged() {
    agentdraft logs "$1" "${@:3}" | grep -q "$2"
}

# at_terminal STEP... -- WORD...: agentdraft, as alice, on a terminal.
at_terminal() {
    local steps=()
    while [[ $1 != -- ]]; do
        steps+=("$1")
        shift
    done
    runuser -u alice -- /src/tests/lib/terminal "${steps[@]}" -- agentdraft "${@:2}"
}

screen_has() {
    alice 'tmux capture-pane -p' | grep -q "$1"
}

refuses_connections() {
    ! (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

@test "a detached run outlives its terminal and its connection, and a second run joins it" {
    for agent in "${AGENTS[@]}"; do
        run at_terminal expect started hangup - -- run "$agent" --detach -- bash -c \
            'echo early; echo shared >/tmp/mark; until [[ -e /tmp/go ]]; do sleep 0.05; done; echo late >>notes; echo late; exit 7'
        wait_until has_logged "$agent" early
        wait_until refute pgrep -u alice -x ssh
        assert_equal "$(listed "select(.agent == \"$agent\") | .state, .exit_status")" '["running",null]'

        agentdraft logs "$agent" --follow >"$BATS_TEST_TMPDIR/followed" 3>&- &
        run agentdraft run "$agent" -- sh -c 'cat /tmp/mark; touch /tmp/go'
        assert_contains shared
        run agentdraft wait "$agent"
        assert_status 7
        wait $!
        assert_equal "$(<"$BATS_TEST_TMPDIR/followed")" $'early\nlate'
        run agentdraft wait "$agent"
        assert_status 7
        run agentdraft diff "$agent"
        assert_contains +late
    done
}

@test "a list of commands binds a detached run too" {
    write_policy bot 'hold = 1h' '[shell]' 'commands = git' 'commands = cat'
    agentdraft run bot --detach -- cat notes
    agentdraft wait bot
    assert_equal "$(agentdraft logs bot)" old
    agentdraft run bot --detach -- rm notes
    run agentdraft wait bot
    assert_status 126
}

@test "logs keeps the last 8M, and nothing in it acts on a terminal" {
    detach bot 'printf "\e[31mred\e[m\e]52;c;aGk=\a\e]0;title\e\\\\ é\n10%%\r20%%\nb\bell\a \xc2\x9b6n\n\e]stray\nlast"'
    agentdraft wait bot
    run agentdraft logs bot
    assert_output $'red é\n10%\n20%\nb\\u0008ell\\u0007 \\u009b6n\n\nlast'

    detach bot 'yes "$(printf %0999d 0)" | head -n 10000; echo end'
    agentdraft wait bot
    agentdraft logs bot >"$BATS_TEST_TMPDIR/log"
    grep -q 'earlier output is gone' "$BATS_TEST_TMPDIR/log"
    assert_equal "$(tail -n 1 "$BATS_TEST_TMPDIR/log")" end
    assert_equal "$(grep -cx '0\{999\}' "$BATS_TEST_TMPDIR/log")" $(((8 * 1024 * 1024 - 5) / 1001))
}

@test "attach takes up a shell, leaves it going, and ends with its status" {
    for agent in "${AGENTS[@]}"; do
        agentdraft run "$agent" --detach -- bash --norc
        run at_terminal expect '\$ ' send 'kept=$((6 * 7)); stty size' expect '24 200' keys '\x1c' -- attach "$agent"
        assert_success
        assert_contains 'it goes on'
        run at_terminal expect '24 200' keys '\x1b[92;5u' -- attach "$agent"
        assert_contains 'it goes on'
        run at_terminal expect '24 200' send 'exit $kept' -- attach "$agent"
        assert_status 42
        run at_terminal -- attach "$agent"
        assert_failure
        assert_contains 'no such detached run is going on'
    done
}

@test "attach brings back the screen and its modes, asks no old question, and leaves the terminal as it was" {
    detach bot 'stty raw -echo; printf "\e[?1049h\e[?25l\e[6n"; read -rd R; yes | head -c 1500000
        printf "\e[2J\e[5;10Hdrawn\e[c"; read -rd c; printf "\e[7;1Hready"; read -rn 1 key; printf "\e[8;1Hfirst key: $key"; sleep 600'
    wait_until has_logged bot ready
    alice 'tmux new-session -d "agentdraft attach bot; sleep 600"' 3>&-
    wait_until screen_has ready
    assert_equal "$(alice 'tmux capture-pane -p' | sed -n 5p)" '         drawn'
    assert_equal "$(alice 'tmux display -p "#{alternate_on}#{cursor_flag}"')" 10
    alice 'tmux send-keys x'
    wait_until screen_has 'first key: x'
    alice 'tmux send-keys "C-\\"'
    wait_until screen_has 'it goes on'
    assert_equal "$(alice 'tmux display -p "#{alternate_on}#{cursor_flag}"')" 01
}

@test "stop lets a run tidy up, ends one that won't, and spares the other drafts" {
    detach bot 'sleep 600' --name other
    for agent in "${AGENTS[@]}"; do
        detach "$agent" 'trap "echo tidied; exit 3" TERM; echo up; sleep 601 & wait'
        run detach "$agent" 'trap "" TERM HUP; setsid sleep 601 & echo second; sleep 601'
        assert_contains '--run 2'
        wait_until has_logged "$agent" up
        wait_until has_logged "$agent" second --run 2
        run agentdraft discard "$agent" --yes
        assert_contains "agentdraft stop $agent"

        agentdraft stop "$agent"
        wait_until refute pgrep -fx 'sleep 601'
        has_logged "$agent" tidied
        run agentdraft wait "$agent"
        assert_status 3
        run agentdraft wait "$agent" --run 2
        assert_status 137
    done
    assert_equal "$(listed 'select(.name == "other") | .state')" '["running"]'
}

@test "wait and stop take all of a project's drafts" {
    for agent in "${AGENTS[@]}"; do
        agentdraft run "$agent" --name never -- true
        detach "$agent" 'sleep 0.5; touch late' --name a
        agentdraft wait "$agent" --all
        agentdraft diff "$agent" --name a --stat | grep late
        detach "$agent" 'exit 3' --name b
        run agentdraft wait "$agent" --all
        assert_status 3
        assert_output 'agentdraft: b: exited 3'

        detach "$agent" 'sleep 602' --name a
        detach "$agent" 'sleep 602' --name b
        # As while an apply waits for its answer.
        run flock "$(dirname "$(grep -l '"name": *"a"' /home/alice/.local/state/agentdraft/*/draft.json | xargs grep -l "\"$agent\"")")" \
            runuser -u alice -- agentdraft stop "$agent" --all
        assert_output "$(printf 'Nothing runs in %s now.\n' a b never)"
        refute pgrep -fx 'sleep 602'
    done
}

@test "a slip in naming a draft is answered with those that exist" {
    bot true --name bold
    for slip in bot bold 'bto --name bold' 'bot --name blod'; do
        # shellcheck disable=SC2086 # several words
        refute --saying "no such draft as $slip; it has: bot --name bold" agentdraft diff $slip
    done
    refute --saying 'put -- before "claude"' agentdraft run bot claude -p hello
    project=$PWD
    cd /home/alice
    refute --saying "but $project has" agentdraft diff bot --name bold
}

@test "a detached run waits in no pager" {
    detach bot 'seq 500 >>notes; git diff; echo finished'
    wait_until has_logged bot finished
}

@test "a detached run that would join with limits of its own is refused in plain words" {
    for agent in "${AGENTS[@]}"; do
        detach "$agent" 'sleep 602' --spend 5
        run detach "$agent" true --spend 5
        assert_failure
        assert_contains "$agent refuses the login: agentsh: the draft is running"
        refute_contains sudo:
        refute_contains doctor
    done
}

@test "--time ends all that runs in the draft, and a run that joins can't lift it" {
    write_policy bot 'hold = 1h' '[session]' 'linger = 1h'
    for agent in "${AGENTS[@]}"; do
        detach "$agent" 'setsid sleep 602 & sleep 602' --time 8s
        run agentdraft run "$agent" --time 1h -- true
        assert_failure
        assert_contains 'shares its limits'
        run agentdraft wait "$agent"
        assert_status 137
        has_logged "$agent" 'reached its time limit'
        wait_until refute pgrep -fx 'sleep 602'
        assert_equal "$(listed "select(.agent == \"$agent\") | .state, .exit_status")" '["idle",137]'
    done
}

@test "list tells how each draft ended and how large it is, and counts again only after a run" {
    run agentdraft run bot --name a -- sh -c 'head -c 3M /dev/zero >~/.large; echo >new; exit 5'
    detach bot 'exit 0' --name b
    agentdraft wait bot --name b
    local facts='[.name, .state, .exit_status, .cost, .bytes > 3e6, .changes.files]'
    assert_equal "$(listed "$facts")" '[["a","idle",5,0,true,1],["b","idle",0,0,false,0]]'

    local logins
    logins=$(grep -c session_start /var/log/agentsh/audit.jsonl)
    run agentdraft list
    assert_matches 'a +[0-9]+s +exited 5 +\$0.00 +3.[0-9]M +1 file'
    assert_equal "$(grep -c session_start /var/log/agentsh/audit.jsonl)" $((logins + 1))

    runuser -u alice -- env "AGENTSH_DRAFT=$(draft_name a)" sudo -nu bot /usr/bin/agentsh -c 'cd ~/drafts/*; echo >more; : >~/.large'
    assert_equal "$(listed '[.bytes > 3e6, .changes.files]')" '[[false,2],[false,0]]'
}

@test "two drafts are compared, and all of a project's discarded but for one that runs" {
    bot 'echo both >>notes; echo one >>src/cart' --name a
    bot 'echo both >>notes; echo two >>src/cart' --name b
    run agentdraft compare bot a b
    assert_line -one
    assert_line +two
    refute_contains notes

    detach bot 'sleep 600' --name c
    alice 'mkdir ../other; cd ../other; echo >file; agentdraft run bot --name a -- true'
    run agentdraft discard bot --all
    assert_failure
    assert_contains $'b:\nChanges that you have not applied: 2 files'
    run agentdraft discard bot --all --yes
    assert_failure
    assert_contains 'c: the draft is running'
    assert_equal "$(listed '(.project | split("/")[-1]) + " " + .name')" '["other a","shop c"]'
}

SERVE='echo "$0" >who; head -c 5M /dev/urandom >large; cksum <large >sum; python3 -m http.server --bind "$1" 3000 &
    until [[ -e /tmp/done ]]; do sleep 0.1; done'

@test "each draft's port 3000 is published on a port of its own, until its last run ends" {
    run agentdraft run bot --detach --publish 3000 -- bash -c "$SERVE" local 127.0.0.1
    assert_contains http://localhost:3000
    assert_contains "the agent's code, running in your browser"
    agentdraft run bot@buildbox --detach --publish 3001:3000 -- bash -c "$SERVE" remote ::1
    wait_until curl -sf http://127.0.0.1:3000/who
    wait_until curl -sf 'http://[::1]:3001/who'
    assert_equal "$(curl -s localhost:300{0,1}/who)" $'local\nremote'
    assert_equal "$(ss -Hltn 'sport = 3000' | awk '{ print $4 }' | sort | xargs)" '127.0.0.1:3000 [::1]:3000'
    for port in 3000 3001; do
        # One that reads nothing holds up no other.
        exec 7<>"/dev/tcp/127.0.0.1/$port"
        printf 'GET /large HTTP/1.0\r\n\r\n' >&7
        assert_equal "$(curl -s "localhost:$port/large" | cksum)" "$(curl -s "localhost:$port/sum")"
        exec 7<&-
    done

    run agentdraft run bot --name late --publish 3000 -- true
    assert_failure
    assert_contains "can't listen on your port 3000"
    alice 'git config agentdraft.publish 3000; git config --add agentdraft.publish 3002:3000'
    run agentdraft run bot --name late -- true
    assert_success
    assert_contains "not published: can't listen on your port 3000"
    agentdraft run bot -- true
    agentdraft run bot --publish 3003 -- true
    assert_equal "$(curl -s localhost:3002/who)" local
    run curl -sS localhost:3003
    assert_matches "Empty reply|reset by peer"

    agentdraft run bot -- touch /tmp/done
    agentdraft stop bot@buildbox
    for port in 3000 3001 3002; do
        wait_until refuses_connections "$port"
    done
}

@test "a published port carries both ways at once, and passes on the end of each" {
    agentdraft run bot --detach --publish 3000 -- python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 3000))
print("up", flush=True)
client = server.accept()[0]
while data := client.recv(65536):
    client.sendall(data)
client.sendall(b"end")
client.close()
server.accept()'
    wait_until has_logged bot up
    python3 -c 'import os, socket, threading
client, sent = socket.create_connection(("localhost", 3000)), os.urandom(20_000_000)
threading.Thread(target=lambda: (client.sendall(sent), client.shutdown(socket.SHUT_WR))).start()
assert client.makefile("rb").read() == sent + b"end"'
}

@test "wrong limits and ports are refused before anything is lent" {
    for option in '--spend 0' '--spend five' '--time 10' '--time 0' '--publish 0' '--publish 70000' '--publish 1:' \
        '--publish 0.0.0.0:80:80' '--publish 80:1 --publish 80:2' '--summary --detach'; do
        # shellcheck disable=SC2086 # several words
        run agentdraft run bot $option -- true
        assert_status 2
        assert_contains "${option%% *}"
    done
    assert_equal "$(listed .name)" '[]'
    for terms in 9,0,0 0,0 0,-1,0 0,0,99999999999; do
        run runuser -u alice -- env AGENTSH_DRAFT=shop/a AGENTSH_DRAFT_TERMS=$terms sudo -nu bot /usr/bin/agentsh -c 'echo ran'
        assert_contains 'not as agentdraft writes it'
        refute_contains ran
    done
    bot true
    run agentdraft wait bot
    assert_status 1
    assert_contains 'no such detached run'
}

@test "a detached command that can't start is refused, and one that can is found as a shell finds it" {
    local agent program
    write_policy bot 'hold = 1h' '[environment]' 'path = /workspace/.local/bin'
    alice 'install /bin/true src/tool; install -D /bin/true ~/.local/bin/mine'
    cd src
    for agent in "${AGENTS[@]}"; do
        for program in nosuchcmd tool ./cart ../src; do
            refute --saying "$program: the draft has no such program" agentdraft run "$agent" --detach -- "$program"
        done
        for program in ./tool /bin/true mine; do
            agentdraft run "$agent" --detach --with /home/alice/.local/bin/mine -- "$program"
            agentdraft wait "$agent"
        done
    done
}
