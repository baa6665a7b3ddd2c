#!/usr/bin/env bats
# The table of processes in docs/architecture.md is true of the running ones.
# The sanitizers' builds take other filters.
# bats file_tags=unsanitized
# shellcheck disable=SC2016 # scripts expand inside the sandbox, and the backquotes are Markdown's
load ../lib/helpers
load ../lib/network

EXIT_GROUP=231 # on x86-64

setup_file() {
    start_servers
    make_agent bot
    make_agent listed 'type = tmpfs' '[shell]' 'commands = true'
    write_policy bot '[audit]' 'programs = yes' '[network]' 'mode = allow' 'ask = *:443' '[service api]' 'url = https://api.site.test' \
        'header = x-api-key: %s' 'env = API_KEY'
    agentctl secret set bot api </root/api.key
}

# After a failure, bats would wait for the draft's sleep.
teardown() {
    agentctl stop bot
}

# Each process's name, user, capabilities and filter, as the table spells them.
documented() {
    sed -n '/^| Process | User | Capabilities/,/^$/s/^| `\([^`]*\)` | \([^|]*\) | \([^|]*\) | \([^|]*\) |.*/\1|\2|\3|\4/p' \
        /src/docs/architecture.md | sort
}

capabilities_of() {
    local -A names=([0]=chown [2]=dac_read_search [3]=fowner [5]=kill [6]=setgid [7]=setuid [29]=audit_write)
    local mask bit list=
    mask=$((16#$(awk '$1 == "CapPrm:" { print $2 }' "/proc/$1/status")))
    if [[ $(grep CapPrm "/proc/$1/status") == "$(grep CapPrm /proc/1/status)" ]]; then
        echo all
        return
    fi
    for ((bit = 0; bit < 63; bit++)); do
        ((!(mask >> bit & 1))) || list+=${list:+, }${names[$bit]-$bit}
    done
    echo "${list:-none}"
}

# observe NAME PID
observe() {
    local filter=yes
    [[ $(grep Seccomp_filters "/proc/$2/status") != "$(grep Seccomp_filters /proc/1/status)" ]] || filter=no
    echo "$1|$(ps -o user:32= -p "$2")|$(capabilities_of "$2")|$filter" >>"$BATS_TEST_TMPDIR/seen"
}

named() {
    local name=agentsh-$1
    pgrep -n -x "${name:0:15}"
}

is_filtered() {
    [[ $(grep Seccomp_filters "/proc/$(named "$1")/status") > $(grep Seccomp_filters /proc/1/status) ]]
}

# Its last call is the one that strace holds up.
is_exiting() {
    local pid
    pid=$(pgrep -o -x "$1") && [[ $(cut -d ' ' -f 1 "/proc/$pid/syscall") == "$EXIT_GROUP" ]]
}

# catch NAME PROGRAM COMM SCRIPT: observes the helper that the script has a new keeper start, as it exits.
catch() {
    local program=/usr/libexec/agentsh/$2
    mv "$program" "/root/$2"
    printf '#!/bin/sh\nexec strace -D -qq -o /dev/null -e trace=exit_group -e inject=exit_group:delay_enter=60s /root/%s "$@"\n' \
        "$2" | install /dev/stdin "$program"
    detached sh -c "$4" &
    wait_until is_exiting "$3"
    observe "$1" "$(pgrep -o -x "$3")"
    mv "/root/$2" "$program"
    wait_until end_tracers
}

end_tracers() {
    pkill -KILL -x strace
    dismiss_resting_keepers
    ! pgrep '^agentsh' >/dev/null
}

@test "each process runs as the architecture says, and no other runs" {
    hold_session su bot 'curl -fsS https://api.site.test/v1/x'
    detached /src/tests/lib/terminal pause 60 -- ssh -t bot@localhost agentsh --draft shop/a -c "'sleep 603'" &
    wait_until pgrep -xf 'sleep 603'
    for name in keeper init volume logger gateway resolver key-reader tty-relay draft-login; do
        observe "$name" "$(named "$name")"
    done
    run bash -c 'pgrep -l ^agentsh- | cut -d " " -f 2 | sort -u | xargs'
    assert_output 'agentsh-draft-l agentsh-gateway agentsh-init agentsh-keeper agentsh-key-rea agentsh-logger agentsh-resolve agentsh-tty-rel agentsh-volume'
    for pid in $(pgrep -u root ^agentsh-); do
        refute grep -E 'json|jansson' "/proc/$pid/maps"
    done
    grep -q jansson "/proc/$(named logger)/maps"

    detached /src/tests/lib/terminal pause 60 -- agentctl approve bot &
    wait_until is_filtered approve
    observe approve "$(named approve)"
    pkill -f tests/lib/terminal
    release_sessions
    agentctl stop bot

    catch why why agentsh-why 'su bot -c "agentsh --why"'
    catch planner planner agentsh-planner 'su bot -c true'
    catch bpf-load bpf-load agentsh-bpf-loa 'su bot -c true'
    catch 'volume open' volume volume 'su bot -c true'
    write_policy bot '[network]' 'mode = allow' '[service api]' 'url = https://api.site.test' 'header = x-api-key: %s' \
        'command = /bin/cat /root/api.key' 'user = root'
    catch renewer renewer agentsh-renewer 'su bot -c "curl https://api.site.test/v1/x"'
    write_policy bot 'hold = 1m'
    catch 'volume pause' volume agentsh-pause 'su bot -c true && agentctl volume snapshot bot one; agentctl stop bot'
    catch exec-check exec-check agentsh-exec-ch 'sudo -u listed true'

    assert_equal "$(sort "$BATS_TEST_TMPDIR/seen")" "$(documented)"
}
