#!/usr/bin/env bats
# What the owner sees of an agent's work, and the agent of its refusals.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/reports

HOSTILE='"$(printf "\033[2J\r\233\342\200\256")"'

setup_file() {
    start_servers
    make_account alice
    make_agent bot 'type = tmpfs'
    make_agent other 'type = tmpfs'
    agentctl add bot --for alice >/dev/null
    head -c 3M /dev/urandom >/srv/large
}

setup() {
    : >"$LOG"
    write_policy bot 'type = tmpfs'
}

teardown() {
    [[ -z ${watcher-} ]] || kill "$watcher"
    agentctl stop bot >/dev/null
    agentctl stop other >/dev/null
    release_sessions
}

by_alice() {
    runuser -u alice -- sudo -n "$@"
}

assert_harmless() {
    assert_contains '\u001b[2J'
    refute env LC_ALL=C grep -P '[\x00-\x09\x0b-\x1f\x7f\x9b]|\xe2\x80\xae' <<<"$output"
}

# watch_into FILE [OPTION...]
watch_into() {
    agentctl watch bot "${@:2}" &>"$1" 3>&- &
    watcher=$!
    wait_until grep -q 'watching bot' "$1"
}

has_calls() {
    (($(grep -c '"event":"tool"' "$LOG") >= $1))
}

# call_tools NAME ARGUMENTS...: pairs of them. Prints each result.
call_tools() {
    {
        echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}'
        for ((id = 1; $#; id++)); do
            echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":$2}}"
            shift 2
        done
        # The end of input would cancel a command.
        wait_until has_calls $((id - 1))
    } | sudo -u bot agentsh --mcp | jq -c 'select(.id > 0).result'
}

@test "a session's end has the command's exit status, CPU time and memory, by every way in" {
    assert_ends_known "${WAYS_IN[@]}"
    for way in ssh runuser; do
        run via "$way" bot 'kill -KILL $$'
        assert_equal "$(last_end .exit_status)" 137
    done
    knows_peak() {
        "$@" 'python3 -c "bytes(range(256)) * (40 << 12)"'
        [[ $(last_end '.peak_memory_bytes > 40 * 1048576 and .exit_status == 0') == true ]]
    }
    wait_until knows_peak via ssh bot
    wait_until knows_peak on_terminal -- sudo -u bot agentsh -c
    run on_terminal expect '\$ $' send 'exit 3' -- login -f bot
    assert_equal "$(last_end .exit_status)" 3

    echo '@reboot bot /bin/true; exit 4' >/etc/cron.d/test
    start_cron
    wait_until logged '.service == "cron"'
    assert_equal "$(last_end .exit_status)" 4

    write_policy bot 'type = tmpfs' '[shell]' 'commands = ls'
    for way in ssh su; do
        run via "$way" bot 'ls /missing'
        assert_equal "$(last_end .exit_status)" 2
    done
}

@test "nothing that the agent runs is traced, and a login without a command has no exit status" {
    for way in "${WAYS_IN[@]}"; do
        hold_session "$way" bot 'agentsh -c true'
        wait_until pgrep -u bot -x cat
        # From the host, since a tracer outside the sandbox has no number inside.
        run grep TracerPid "/proc/$(pgrep -u bot -x cat)/status"
        assert_output $'TracerPid:\t0'
        release_sessions
    done
    ssh -W localhost:9 bot@localhost </dev/null || true
    assert_equal "$(last_end 'has("exit_status")')" false
}

@test "each MCP call is recorded as the agent's word, with its outcome and never a file's contents" {
    call_tools write_file '{"path":"a","content":"private-text"}' \
        edit_file '{"path":"a","old_text":"private-missing","new_text":"private-new"}' \
        search '{"pattern":"private"}' read_file '{"path":"a"}' move '{"source":"a","destination":"b"}' \
        delete '{"path":"b","force":"private"}' run_command '{"command":"exit 1","stdin":"private-input"}' | grep private-text
    run jq -r 'select(.event == "tool") | [.tool, .path, .destination, .command, .outcome, .source | values] | join(" ")' "$LOG"
    assert_equal "$(sort <<<"$output")" 'delete b invalid inside
edit_file a error inside
move a b ok inside
read_file a ok inside
run_command /workspace exit 1 error inside
search /workspace ok inside
write_file a ok inside'
    refute grep private "$LOG"
    run agentctl summary bot
    assert_matches 'Tools +delete \(1, 1 failed\)'
}

@test "ps shows each session's tree with its orphans, and what an earlier login left" {
    run agentctl ps bot
    assert_output 'bot is running nothing.'
    write_policy bot 'type = tmpfs' '[session]' 'linger = 1m'
    via su bot 'sleep 1001 &>/dev/null &'
    hold_session su bot '(sleep 1002 &); sh -c "sleep 1003; :" '"$HOSTILE"' & :'
    hold_session ssh bot 'python3 -c "import time
held = bytes(range(256)) * (40 << 12)
while time.process_time() < 0.1: pass
print(flush=True); time.sleep(1004)" >ready & until test -s ready; do sleep 0.05; done'
    hold_session su other 'sleep 1005 & :'

    tree() {
        agentctl ps bot --json | jq -r '.sessions[] | "\(.service // "none"):", (.processes[] | "\(.depth)\(.program | split("/")[-1])\(
            .arguments[1] | select(. != null and test("^[0-9]+$")) // "")")' | xargs
    }
    tree_is() { assert_equal "$(tree)" "$1"; }
    wait_until tree_is 'sshd: 0sshd 1cat 2python3.11 su: 0cat 1dash 2sleep1003 0sleep1002 none: 0sleep1001'
    agentctl ps bot --json | jq -e '.sessions[0].processes[2] | .memory_bytes > 40 * 1048576 and .cpu_milliseconds >= 80 and
        .milliseconds >= .cpu_milliseconds - 20 and .milliseconds < 600000'
    run agentctl ps bot
    assert_matches $'\n +[0-9]+ +[0-9.]+m?s +[0-9]+ms +[0-9.]+[KM]      /usr/bin/sleep 1003\n'
    assert_harmless
    refute --saying 'not an agent' agentctl ps alice
}

@test "watch shows each event as one line as it happens, and a refusal with its cure" {
    allow www.site.test:443 '[audit]' 'programs = yes'
    via su bot ': before'
    wait_until all_ended
    watch_into "$BATS_TEST_TMPDIR/seen"
    assert_equal "$(ps -o user= -p "$watcher")" _agentsh
    via su other ': foreign'
    hold_session su bot "/usr/bin/true $HOSTILE; keyctl show; curl -s https://www.site.test; curl -s https://no.site.test || true"
    wait_until grep -q 'run     /usr/bin/cat' "$BATS_TEST_TMPDIR/seen"

    run cat "$BATS_TEST_TMPDIR/seen"
    assert_matches $'\n[0-9:]{8} [0-9a-f]{8} login   su by root\n'
    assert_contains 'connect www.site.test:443'
    assert_contains 'REFUSED connect no.site.test:443: no rule  -> agentctl allow bot no.site.test:443'
    assert_contains 'REFUSED syscall keyctl by /usr/bin/keyctl  -> add [syscalls] allow = keyctl'
    assert_harmless
    refute_contains before
    refute_contains foreign

    kill "$watcher"
    watch_into "$BATS_TEST_TMPDIR/json" --json --since 1h --event network
    assert_equal "$(grep '^{' "$BATS_TEST_TMPDIR/json" | jq -r '.remedy.add.line' | xargs)" 'null allow = no.site.test:443'
}

@test "watch has colour only on a terminal and without NO_COLOR, and lets no text wrap there" {
    via su bot "keyctl show; : $(printf %0300d 0)"
    watch() {
        run on_terminal expect 'watching bot' keys '\x03' -- runuser -u alice -- env "$@" sudo agentctl watch bot --since 1h
        assert_contains 'REFUSED syscall'
    }
    watch NO_COLOR=
    assert_contains $'\e[1;31mREFUSED'
    assert_matches $'0\\.\\.\\.\n'
    watch NO_COLOR=1
    refute_contains $'\e['
}

@test "a summary counts a session's programs, hosts, calls, bytes, refusals and limits" {
    serve_api 'allow = GET /v1/*, PUT /v1/digest' '[audit]' 'programs = yes' '[limits]' 'memory = 64M'
    agentctl secret set bot api </root/api.key >/dev/null
    via su bot '/usr/bin/id'
    run via su bot 'for route in https://www.site.test http://www.site.test; do curl -so large $route/large; done
        curl -sT large https://api.site.test/v1/digest; curl -s https://api.site.test/v1/models https://api.site.test/v2/x
        curl -s https://no.site.test; rm large; python3 -c "bytes(range(256)) * (1 << 20)"; exit 5'
    wait_until all_ended
    session=$(last_end .session)

    run agentctl summary bot
    assert_line "Session   $session of bot"
    assert_matches 'Ended     exit status 5 after [0-9.]+m?s, CPU'
    assert_line 'Programs  9: curl (5), agentsh, bash, python3.11, rm'
    assert_matches 'www.site.test:443: 1 connection, [0-9]+[BK] out, 3.0M in'
    assert_matches 'www.site.test:80: 1 connection, [0-9]+B out, 3.0M in'
    assert_matches 'Services  api: 2 calls, 3.0M out, [0-9]+[BK] in'
    refute_contains api.site.test:443
    assert_contains 'network no.site.test:443'
    assert_contains 'request GET api.site.test/v2/x'
    assert_line 'Limits    memory'

    assert_equal "$(agentctl summary bot --session "${session:0:8}")" "$output"
    first=$(jq -sr '.[0].session' "$LOG")
    assert_equal "$(agentctl summary bot --session "$first" --json | jq -c '[.end.exit_status, .hosts, .limits, .refusals]')" '[0,[],[],[]]'
    assert_equal "$(agentctl summary bot --since 1h --json | jq -c '[.sessions, ([.programs[].count] | add), [.endings[].exit_status]]')" '[2,12,[0,5]]'
    refute --saying 'no session 0123456789ab of bot' agentctl summary bot --session 0123456789ab
    refute --saying 'only one of' agentctl summary bot --session "$first" --since 1h
}

@test "a summary fits one screen whatever the agent did, and reads the records of 0.1.0" {
    python3 - >"$LOG" <<'PYTHON'
import json, time
def write(event, **fields):
    print(json.dumps({"time": time.strftime("%FT%T.000Z", time.gmtime()), "event": event, "account": "bot",
                      "session": "00112233aabbccdd", **fields}, separators=(",", ":")))
write("session_start", service="sshd", remote_host="h" * 200, pid=1)
for number in range(300):
    name = f"\x1b[2J{number}" + "é" * (number % 7 * 40)
    write("program", program=name)
    write("command", arguments=["-c", name])
    write("tool", tool=name, outcome="error")
    write("network", host=name, port=443, allowed=number % 2 == 0, reason="no rule")
    write("request", service=name, host="api", port=443, status=500, allowed=True, reason="rule")
    write("limit", limit=name)
    write("dropped", kind=name, count=10 ** 12)
write("session_end", reason="logout", milliseconds=4000000)
PYTHON
    for options in '' '--since 1h' --brief; do
        # shellcheck disable=SC2086 # several arguments
        LC_ALL=C.UTF-8 run agentctl summary bot $options
        assert_success
        assert_harmless
        ((${#lines[@]} <= 24 && $(wc -L <<<"$output") <= 80)) || fail "too large: $output"
    done
    assert_line 'Ended     logout after 1h06m'
}

@test "log picks by time, session and event" {
    echo '{"time":"2020-01-02T03:04:05.000Z","event":"lock","account":"bot"}' >"$LOG"
    via su bot ': one'
    via su bot ': two'
    session=$(last_end .session)
    events() { agentctl log bot --json "$@" | jq -r '.arguments[1] // .event' | xargs; }

    assert_equal "$(events --since 1h)" 'session_start : one session_end session_start : two session_end'
    assert_equal "$(events --since 2020-01-02T03:04:05 --event lock,command)" 'lock : one : two'
    assert_equal "$(events --since 2020-01-02T03:05 --event lock --event command)" ': one : two'
    assert_equal "$(events --session "$session")" 'session_start : two session_end'
    assert_equal "$(events --event command -n 1)" ': two'
    refute --saying 'did you mean "program"' agentctl log --event programs
    refute --saying 'not an id' agentctl log --session xyz
    refute --saying 'not a time' agentctl log --since 2020-13-01
}

@test "the owner can run every report on her agent, and nothing else as root" {
    via su other ': foreign'
    via su bot ': own'
    for report in status ps summary log why explain; do
        by_alice agentctl "$report" bot --json | jq -se 'length > 0'
        by_alice agentctl "$report" bot >/dev/null
    done
    foreign=$(jq -sr '.[0].session' "$LOG")
    for arguments in log status 'log other' 'log bot2' 'log --json other' 'watch other' 'stop bot' 'allow other a.test:1' \
        'check /etc/shadow' 'secret list bot' 'doctor bot'; do
        # shellcheck disable=SC2086 # several arguments
        refute --saying 'password is required' by_alice agentctl $arguments
    done
    for report in status ps watch summary log why explain; do
        refute --saying 'unexpected argument "other"' by_alice agentctl "$report" bot -- other
    done
    refute --saying 'no session' by_alice agentctl summary bot --session "$foreign"
    assert_silent by_alice agentctl log bot --session "$foreign"
    refute --saying 'not allowed to set' by_alice PAGER=sh agentctl log bot

    # A new option must be held against the rule before it joins this list.
    run bash -c 'for report in status ps watch summary usage log why explain; do agentctl $report --help | head -n 1; done |
        grep -oE -- "-[a-z-]+" | sort -u | xargs'
    assert_output '--brief --draft --event --follow --json --pid --session --since -n'
    assert_equal "$(agentctl sudoers alice bot --owner)" "$(</etc/sudoers.d/agentsh-bot+alice)"
    run agentctl sudoers alice bot
    assert_success
    refute grep agentctl <<<"$output"
}

@test "agentsh --why and the MCP tool give the agent its own refusals, with the line that would allow each" {
    allow www.site.test:443
    via su other 'keyctl show' || true
    run via ssh bot 'agentsh --why'
    assert_output '# Nothing was refused in the last hour. Files leave no record: see agentsh --info.'

    echo "{\"time\":\"$(date -u +%FT%T.000Z)\",\"event\":\"login_refused\",\"account\":\"bot\",\"reason\":\"/srv/hidden\"}" >>"$LOG"
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot "curl -s https://$way.site.test; agentsh --why"
        assert_line "allow = $way.site.test:443"
    done
    refute_contains keyctl
    refute_contains /srv/hidden
    assert_equal "$(via su bot 'for i in 1 2 3 4 5 6; do agentsh --why --json & done; wait' | jq '.refusals | length' | xargs)" '4 4 4 4 4 4'
    assert_equal "$(call_tools recent_refusals '{}' | jq -r '.structuredContent.refusals[0].command')" 'agentctl allow bot ssh.site.test:443'

    write_policy bot 'type = tmpfs' '[shell]' 'commands = ls' '[syscalls]' 'subprocesses = no'
    run via ssh bot id
    assert_status 126
    run ssh bot@localhost agentsh --why
    assert_line 'commands = id'
    refute --saying 'not in a sandbox' bash -c 'agentsh --why || exit 1'
}

@test "the why helper runs without root in the agent's cgroup, and a pipe that nobody reads holds up nothing" {
    hold_session su bot 'python3 -c "import ctypes, fcntl, os, time
reader, writer = os.pipe()
os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
print(*(ctypes.CDLL(None).prctl(0x41475348, 5, writer, 0, 0) for _ in range(3)), flush=True)
time.sleep(1000)" >answers & until test -s answers; do sleep 0.05; done; grep -x "23118 23118 -1" answers'
    advisers_wait() { [[ $(pgrep -c -u _agentsh -x agentsh-why) == 2 ]]; }
    wait_until advisers_wait
    grep -q agent-bot "/proc/$(pgrep -n -x agentsh-why)/cgroup"
    via su bot true
}
