# shellcheck shell=bash
# What the tests of [network] ask share. alice owns bot, and has no other sudo rule.

HEARD=/root/heard

as_alice() {
    runuser -u alice -- "$@"
}

# listen [OPTION...]: starts alice's agentctl approve, which prints to $HEARD and reads what `answer` says.
listen() {
    rm -f /root/answers "$HEARD"
    mkfifo /root/answers
    detached setsid --fork sh -c "exec runuser -u alice -- sudo -n agentctl approve bot $* </root/answers >$HEARD 2>&1"
    exec {to_approver}>/root/answers
    wait_until grep -qs 'waiting for\|listening' "$HEARD"
}

stop_listening() {
    [[ -z ${to_approver-} ]] || exec {to_approver}>&-
    to_approver=
    wait_until refute pgrep -x agentsh-approve
}

answer() {
    echo "$1" >&"$to_approver"
}

asked() {
    sed -n 's/^bot wants to reach \([^,]*\),.*/\1/p' "$HEARD" | xargs
}

await_question() {
    wait_until grep -q "wants to reach $1," "$HEARD"
}

answers() {
    jq -r 'select(.event == "answer") | "\(.host):\(.port) \(.answer) \(.by)"' "$AUDIT_LOG"
}

# logged LISTING LINE: waits until that function prints the line.
logged() {
    wait_until has_line "$@"
}

has_line() {
    "$1" | grep -qxF "$2"
}
