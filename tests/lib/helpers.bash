# shellcheck shell=bash
# What the bats files share.
# shellcheck disable=SC2154 # bats' run sets status and output

bats_require_minimum_version 1.5.0
load "$(dirname "${BASH_SOURCE[0]}")/assertions"

if [[ $(</etc/hostname) != testhost || ! -d /src/tests/host ]]; then
    echo "These tests change accounts and PAM files; run them with tests/run, on the test host." >&2
    exit 1
fi

# shellcheck disable=SC2034 # for the test files
WAYS_IN=(ssh su sudo runuser)
POLICY_DIR=/etc/security/agentsh
SSH_KEY=/root/.ssh/id_ed25519

# make_account NAME: an ordinary account that accepts root's ssh key.
make_account() {
    useradd --create-home --shell /bin/bash --password '*' "$1"
    install -d -o "$1" -g "$1" -m 700 "/home/$1/.ssh"
    install -o "$1" -g "$1" -m 600 "$SSH_KEY.pub" "/home/$1/.ssh/authorized_keys"
}

# make_agent NAME [POLICY_LINE...]: an agent that accepts root's ssh key.
make_agent() {
    agentctl enable >/dev/null
    write_policy "$@"
    agentctl add "$1" --ssh-key "$SSH_KEY.pub" >/dev/null
}

# write_policy NAME [LINE...]: replaces the account's policy with the lines, after two that keep its volume small.
write_policy() {
    mkdir -p "$POLICY_DIR/accounts"
    printf '%s\n' '[scratch]' 'size = 128M' "${@:2}" >"$POLICY_DIR/accounts/$1.conf"
}

# via WAY NAME SCRIPT: runs a shell command as the account. sudo and runuser skip its login shell.
via() {
    local way=$1 name=$2 script=$3
    # shellcheck disable=SC2029 # the script is meant for the far side
    case $way in
    ssh) ssh "$name@localhost" "$script" ;;
    su) su "$name" -c "$script" ;;
    sudo) sudo -u "$name" /bin/bash -c "$script" ;;
    runuser) runuser -u "$name" -- /bin/bash -c "$script" ;;
    *) fail "via: no way in called $way" ;;
    esac
}

# hold_session WAY NAME [SCRIPT]: logs in, runs SCRIPT, and stays logged in until release_sessions.
hold_session() {
    local session
    session=$(mktemp -d "$BATS_FILE_TMPDIR/session.XXXXXX")
    mkfifo "$session/input"
    sleep infinity >"$session/input" 2>&- 3>&- &
    echo $! >"$session/holder"
    {
        via "$1" "$2" "${3:-true}"$'\n''echo "session held: $?"; exec cat' <"$session/input" || true
        touch "$session/ended"
    } &>"$session/output" 3>&- &
    wait_until session_settled "$session"
    grep -q 'session held: 0$' "$session/output" || fail "the session failed: $(<"$session/output")"
}

session_settled() {
    [[ -e $1/ended ]] || grep -qs 'session held: ' "$1/output"
}

# release_sessions: logs out of every held session.
release_sessions() {
    local session
    for session in "$BATS_FILE_TMPDIR"/session.*; do
        [[ -d $session ]] || continue
        kill "$(<"$session/holder")"
        wait_until test -e "$session/ended"
        rm -r "$session"
    done
}

# on_terminal [STEP ARGUMENT]... -- COMMAND...: see tests/lib/terminal.
on_terminal() {
    /src/tests/lib/terminal "$@"
}

in_vm() {
    [[ -d /run/systemd/system ]]
}

# detached COMMAND...: runs it without bats' descriptors. Bats waits for every process that holds one.
detached() (
    for descriptor in "/proc/$BASHPID/fd"/*; do
        descriptor=${descriptor##*/}
        ((descriptor < 3)) || exec {descriptor}>&-
    done
    exec "$@" </dev/null &>>/var/log/detached
)

start_cron() {
    pgrep -x cron >/dev/null || detached cron
}

# It ends nothing that is in use.
dismiss_resting_keepers() {
    agentctl finish-upgrade &>/dev/null || true
}

# leftovers: prints each process, mount, loop device, mapping and cgroup that a sandbox has on this host.
leftovers() {
    local agents
    dismiss_resting_keepers
    agents=$(getent group agentsh | cut -d : -f 4)
    pgrep -l '^agentsh'
    [[ -z $agents ]] || pgrep -a -u "$agents"
    grep -E ' - (fuse[ .]|[^ ]+ /dev/(loop|dm-|mapper/))| /workspace ' /proc/1/mountinfo
    if in_vm; then
        grep -s '' /sys/block/loop*/loop/backing_file /sys/block/dm-*/dm/name
    else
        /src/tests/host/loops
    fi
    find /sys/fs/cgroup -type d -path '*/agentsh*/agent-*' 2>/dev/null
    return 0
}

nothing_left() {
    local left
    left=$(leftovers || true)
    [[ -z $left ]] || fail "left behind:"$'\n'"$left"
}

# assert_nothing_left: waits for the teardown that follows the last logout.
assert_nothing_left() {
    wait_until nothing_left
}

# assert_login_refused [REASON_REGEX]: the last `run` failed, and gave one line of reason.
assert_login_refused() {
    assert_failure || return
    local reasons
    reasons=$(grep '^agentsh: ' <<<"$output"$'\n'"${stderr-}") || fail_run "expected a line starting with 'agentsh: '" || return
    [[ $reasons != *$'\n'* ]] || fail_run "expected one reason, not several" || return
    [[ $reasons =~ ${1-} ]] || fail_run "expected a reason that matches: $1"
}
