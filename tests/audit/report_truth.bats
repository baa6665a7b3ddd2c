#!/usr/bin/env bats
# The reports read times as they were meant, know every event, and never pass a part of the log off as the whole.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/reports

setup_file() {
    make_agent bot 'type = tmpfs'
}

setup() {
    : >"$LOG"
    write_policy bot 'type = tmpfs'
}

teardown() {
    release_sessions
    agentctl stop bot >/dev/null
    ! mountpoint -q "${LOG%/*}" || umount "${LOG%/*}"
}

# record EVENT [MEMBERS]: as if bot's keeper had written it a minute ago.
record() {
    echo "{\"time\":\"$(date -ud '1 minute ago' +%FT%T.000Z)\",\"event\":\"$1\",\"account\":\"bot\"${2:+,$2}}" >>"$LOG"
}

FIRST='"session":"1111111111111111"'
SECOND='"session":"2222222222222222"'

@test "a time without a zone is local, as the reports print it, east and west of Greenwich" {
    run via su bot 'keyctl show'
    assert_contains 'not permitted'
    wait_until all_ended
    for zone in JST-9 HST10; do
        export TZ=$zone
        for since in "$(date -d '2 minutes ago' +%FT%R)" "$(date -d '2 minutes ago' +%T)" \
            "$(date -ud '2 minutes ago' +%FT%RZ)" "$(TZ=IST-5:30 date -d '2 minutes ago' -Iseconds)" \
            "$(agentctl summary bot | sed -n 's/^Began *\([^,]*\),.*/\1/p')" \
            "$(agentctl why bot | sed -n 's/.*last at //p' | tail -n 1)"; do
            run agentctl summary bot --since "$since"
            assert_matches 'Refused +syscall keyctl'
            run agentctl why bot --since "$since"
            assert_line 'allow = keyctl'
            run agentctl log bot --since "$since" --event syscall_refused
            assert_contains syscall=keyctl
        done
        assert_silent agentctl log bot --since "$(date -d '30 seconds' +%FT%T)"
        run agentctl summary bot
        assert_line "Began     $(date -d "$(jq -sr 'map(select(.event == "session_start"))[0].time' "$LOG")" '+%F %T %z'), su by root"
    done
}

@test "a time that is yet to come, or never was, is an error and no empty report" {
    for report in summary why log watch; do
        refute --saying 'yet to come; it is now 2' timeout 20 agentctl "$report" bot --since "$(date -d '3 hours' +%FT%R)"
        refute --saying 'no day 30' timeout 20 agentctl "$report" bot --since 2026-02-30
        refute --saying 'not a time' timeout 20 agentctl "$report" bot --since '2026-02-03T09:14 CET'
    done
}

@test "log --event and watch know each event of the manual, and no other" {
    mapfile -t documented < <(sed -n '/^# EVENTS/,/^# /{/^\*/p}' /src/docs/man/agentsh-audit.5.scd | grep -oE '[a-z_]+' | sort)
    assert_equal "$(agentctl log --help | sed -n 's/^  \([a-z_]*\).*/\1/p' | sort | xargs)" "${documented[*]}"
    for event in "${documented[@]}"; do
        record "$event" '"cause":"inodes"'
        assert_equal "$(agentctl log bot --event "$event" --json | jq -r .event)" "$event"
    done
    record of_a_later_release

    agentctl watch bot --since 1h >"$BATS_TEST_TMPDIR/lines" 3>&- &
    wait_until grep -q of_a_later_release "$BATS_TEST_TMPDIR/lines"
    kill $!
    assert_equal "$(grep -c '"event"' "$BATS_TEST_TMPDIR/lines")" 1
    grep -q 'the workspace is out of inodes' "$BATS_TEST_TMPDIR/lines"
}

@test "after the log's disk was full, no report passes the rest off as all" {
    mount -t tmpfs -o size=64k,mode=700 none "${LOG%/*}"
    recorded
    hold_session su bot 'for ((i = 0; i < 600; i++)); do /usr/bin/true "$i"; done'
    wait_until eval 'agentctl summary bot | grep -q "^Missing   the log.s disk is full"'
    release_sessions
    agentctl stop bot
    mount -o remount,size=1m "${LOG%/*}"

    for options in '' --brief '--since 1h'; do
        # shellcheck disable=SC2086 # several arguments
        run agentctl summary bot $options
        assert_matches $'\nMissing   [0-9]+ (records lost|session has no end)'
        assert_matches 'Programs  at least [0-9]+: true'
        refute_contains nothing
    done
    assert_equal "$(agentctl summary bot --json | jq .complete)" false
    run agentctl why bot
    assert_contains '# The log is incomplete: '
    refute_contains 'Nothing was refused'

    # The next login brings the count of what was lost.
    via su bot true
    wait_until grep -q '"cause":"lost"' "$LOG"
    assert_equal "$(agentctl summary bot --since 1h --json | jq '.missing.lost_records + ([.programs[].count] | add) >= 600')" true
}

@test "nor does one of a period that began after the session, and a login that the full disk refused has no end" {
    mount -t tmpfs -o size=64k,mode=700 none "${LOG%/*}"
    recorded
    hold_session su bot 'for ((i = 0; i < 600; i++)); do /usr/bin/true "$i"; done'
    wait_until eval 'agentctl summary bot | grep -q "^Missing   the log.s disk is full"'
    head -c 64k /dev/zero | tr '\0' '\n' >>"$LOG" || true
    run via su bot true
    assert_login_refused 'No space left'
    local since
    since=$(date +%FT%T.%3N)
    release_sessions
    agentctl stop bot
    mount -o remount,size=1m "${LOG%/*}"

    run agentctl summary bot --since "$since"
    assert_matches $'\nMissing   [0-9]+ records lost, 1 session has no end'
    run agentctl why bot --since "$since"
    assert_matches '# The log is incomplete: [0-9]+ records lost'

    via su bot true
    wait_until grep -q '"lost_records"' "$LOG"
    refute grep -q '"session_end".*"reason":"refused"' "$LOG"
    run agentctl summary bot --session "$(grep '"lost_records"' "$LOG" | jq -r .session)"
    assert_matches $'\nEnded [^\n]*[^.]\nMissing   [0-9]+ records lost'
}

@test "--since takes weeks and won't guess at 1M, and log takes -n1 and a list with blanks" {
    record command '"arguments":["-c","first"]'
    record command '"arguments":["-c","second"]'
    run agentctl log bot --since 1w -n1 --event 'program, command'
    assert_success
    assert_contains second
    refute_contains first
    run agentctl log bot --since 1M
    assert_status 2
    assert_contains 'write 1m for minutes, or 30d'
}

@test "lost records count for the sessions that were open, and log says so where it would hide them" {
    record session_start "$FIRST"',"programs":true'
    record program "$FIRST"',"program":"/usr/bin/true"'
    record dropped '"kind":"programs","count":290,"cause":"lost"'
    record session_end "$FIRST"',"reason":"logout","lost_records":290'
    record session_start "$SECOND"',"programs":true'
    record session_end "$SECOND"',"reason":"logout"'

    for options in '--session 1111' '--since 1h'; do
        # shellcheck disable=SC2086 # several arguments
        run agentctl summary bot $options
        assert_line 'Missing   290 records lost'
        assert_line 'Programs  at least 1: true'
        assert_line 'Refused   none on record'
        assert_line 'Dropped   records: 290 of programs (lost)'
    done
    for options in '--event program' '--session 1111' '--event program -n 1'; do
        # shellcheck disable=SC2086 # several arguments
        run agentctl log bot $options
        assert_contains 'the log lacks 290 records'
    done

    run agentctl summary bot
    assert_line 'Refused   nothing'
    refute_contains Missing
    run agentctl log bot --session 2222
    assert_contains session_end
    refute_contains lacks
}

@test "a session that is open is told from one whose end is missing, and a damaged line counts where it lies" {
    record session_start "$FIRST"
    echo '{"time":"20' >>"$LOG"
    record session_end "$FIRST"',"reason":"logout"'
    record session_start "$SECOND"
    hold_session su bot

    run agentctl summary bot
    assert_line 'Ended     not yet'
    refute_contains Missing
    run agentctl summary bot --session 1111
    assert_line 'Missing   1 damaged line'
    run agentctl summary bot --session 2222
    assert_line "Ended     yes, but the log doesn't say when or how"
    assert_line 'Missing   1 session has no end'
    for report in summary why; do
        assert_equal "$(agentctl "$report" bot --since 1h --json | jq -c '[.complete, .open_sessions, .missing.session_ends]')" '[false,1,1]'
    done
}

@test "a summary passes over chores, but not over what they were refused" {
    record session_start "$FIRST"
    record command "$FIRST"',"arguments":["-c","work"]'
    record session_end "$FIRST"',"reason":"logout"'
    record session_start "$SECOND"',"chore":true'
    record command "$SECOND"',"arguments":["--draft-side"]'
    record network "$SECOND"',"host":"example.org","port":443,"allowed":false,"reason":"no rule"'
    record session_end "$SECOND"',"reason":"logout"'

    run agentctl summary bot
    assert_line 'Asked     -c work'
    run agentctl summary bot --since 1h
    assert_line 'Asked     -c work'
    assert_contains 'Sessions  1 began'
    assert_line 'Refused   network example.org:443'
    run agentctl summary bot --session 2222
    assert_line 'Asked     --draft-side'
}

@test "a register above 2^63 is written, read and printed again as the same number" {
    run via su bot "python3 -c 'import ctypes; ctypes.CDLL(None).unshare(ctypes.c_ulong(0xffffffff10000000))'"
    assert_success
    wait_until all_ended
    for command in "cat $LOG" 'agentctl log bot --json' 'agentctl log bot'; do
        run $command
        assert_matches 'registers("?[:=])\[18446744069683019776[, ]'
    done
}

@test "ps shows no secret that the log hides, whole, cut short or after it has left the policy" {
    printf 'first-Zq81-half second-Xw72-half\n' | install -m 600 /dev/stdin /root/token
    write_policy bot 'type = tmpfs' '[environment]' 'secret = TOKEN=/root/token'
    hold_session su bot 'mkdir "$TOKEN"; cp /usr/bin/dash "$TOKEN"; mkfifo never
        env -i "$TOKEN/dash" -c "read line <never" "--key=$TOKEN" $TOKEN public &
        env -i dash -c "read line <never" "$(printf %04060d 0)$TOKEN" &'
    wait_until eval '(($(pgrep -cu bot -x dash) == 2))'
    write_policy bot 'type = tmpfs'
    echo newer >/root/token

    for options in '' --json; do
        # shellcheck disable=SC2086 # none, or one
        run agentctl ps bot $options
        assert_contains '/workspace/[secret]/dash'
        assert_matches '--key=\[secret]"[ ,]"\[secret]"[ ,]"\[secret]"[ ,]"?public'
        assert_contains '000[secret]'
        refute grep -E 'Zq81|Xw72|first-' <<<"$output"
    done
}
