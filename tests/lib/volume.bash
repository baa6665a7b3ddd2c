# shellcheck shell=bash
# What the volume tests share. They all work on the account bot.

IMAGE=/var/lib/agentsh/bot.luks
# shellcheck disable=SC2034 # for the test files
SNAPSHOTS=/var/lib/agentsh/bot.snapshots
KEY=$POLICY_DIR/keys/bot.key

# as_bot SCRIPT: the cheapest way in, since the VM is slow.
as_bot() {
    via runuser bot "cd /workspace && $1"
}

# fresh_volume [POLICY_LINE...]
fresh_volume() {
    write_policy bot "$@"
    [[ ! -e $IMAGE && ! -e $KEY && ! -e ${IMAGE%.luks}.new ]] || agentctl volume destroy bot --yes >/dev/null
    agentctl volume create bot >/dev/null
}

wait_locked() {
    wait_until flock -n "$IMAGE" true
}

info() {
    agentctl volume info bot --json | jq -r "$1"
}

# killed_at CALL NTH ARGUMENT...: kills agentctl volume as it makes that system call. Fails if it ended first.
killed_at() {
    run strace -o /dev/null -e "trace=$1" -e "inject=$1:signal=KILL:when=$2" agentctl volume "${@:3}"
    # shellcheck disable=SC2154 # bats' run sets it
    ((status == 137))
}

# kill_at_each CALL CHECK ARGUMENT...: kills it at the first such call, then at the second, until it finishes.
kill_at_each() {
    local nth=1
    while killed_at "$1" "$nth" "${@:3}"; do
        "$2"
        nth=$((nth + 1))
    done
    assert_success
    ((nth > 1)) || fail "agentctl never called $1"
}

# mebibytes FILE: what it takes on the host's disk.
mebibytes() {
    echo $(($(stat -c %b "$1") >> 11))
}

takes_less_than() {
    (($(mebibytes "$IMAGE") < $1))
}

# decrypt IMAGE KEY_FILE: cryptsetup alone turns a copy of the image into /var/tmp/plain.
decrypt() {
    rm -f /var/tmp/plain /var/tmp/plain.header
    cp --sparse=always "$1" /var/tmp/plain
    (cd /var/tmp && cryptsetup reencrypt --decrypt --batch-mode --force-offline-reencrypt --key-file "$2" \
        --header plain.header plain >/dev/null)
}

# host_disk SIZE MKFS...: until own_disk, the images are on a small filesystem of their own.
host_disk() {
    truncate -s "$1" /var/tmp/host-disk
    "${@:2}" /var/tmp/host-disk >/dev/null
    mount -o loop /var/tmp/host-disk /var/lib/agentsh
    chmod 700 /var/lib/agentsh
}

own_disk() {
    [[ -e /var/tmp/host-disk ]] || return 0
    wait_until umount /var/lib/agentsh
    rm /var/tmp/host-disk
}

# leave_free MEBIBYTES: fills the rest of that disk with the file ballast.
leave_free() {
    local free
    free=$(df --output=avail -B 1 /var/lib/agentsh | tail -n 1)
    # The file's own bookkeeping takes the last blocks.
    fallocate -l $((free - ($1 << 20))) /var/lib/agentsh/ballast || (($1 == 0))
}

# start_writers: bot writes synced files and a SQLite database, until stop_writers. Both log to $WRITERS_LOG.
start_writers() {
    WRITERS_LOG=$BATS_TEST_TMPDIR/writers
    as_bot 'exec python3 -u -' </src/tests/lib/volume_writers.py &>"$WRITERS_LOG" 3>&- &
    WRITERS=$!
    writers_go_on
}

has_synced() {
    (($(last_synced "$WRITERS_LOG") + 0 >= $1))
}

writers_go_on() {
    wait_until has_synced $(($(last_synced "$WRITERS_LOG") + 3))
}

# stop_writers: fails if they have met any error.
stop_writers() {
    as_bot 'touch stop'
    wait "$WRITERS" || fail "the writers failed: $(tail "$WRITERS_LOG")"
}

# holds_what_was_synced NAME COUNT: the account's workspace has a whole database, and that many whole files.
holds_what_was_synced() {
    runuser -u "$1" -- env -C /workspace python3 - "$2" </src/tests/lib/volume_writers.py
}

# thaw_by_hand: so that a test which fails leaves no frozen filesystem on the machine.
thaw_by_hand() {
    local device
    [[ -s /run/agentsh/bot.frozen ]] || return 0
    read -r device _ </run/agentsh/bot.frozen
    [[ -e /sys/fs/ext4/$device ]] || return 0
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount sh -c 'mount "$1" /mnt && fsfreeze --unfreeze /mnt' - "/dev/$device"
}

# scaled FULL REDUCED: the emulator gets the smaller count, unless FULL_COUNTS is set.
scaled() {
    if in_vm && [[ -z ${FULL_COUNTS-} ]]; then echo "$2"; else echo "$1"; fi
}

# opens KEY_FILE IMAGE: asks stock cryptsetup.
opens() {
    cryptsetup open --test-passphrase --key-file "$1" "$2"
}

new_key() {
    (umask 077 && head -c 64 /dev/urandom >"$1")
}

# last_synced LOG: the last file that volume-writer was told is on disk.
last_synced() {
    sed -n 's/^synced //p' "$1" | tail -n 1
}

# Until an unmount is quite over, the kernel may refuse writes to the device, and debugfs doesn't report that.
is_unclaimed() {
    python3 -ISc 'import os, sys; os.open(sys.argv[1], os.O_RDONLY | os.O_EXCL)' "$1"
}

# with_plaintext COMMAND...: runs the command on bot's unmounted block device, given as its last argument.
with_plaintext() {
    local device held
    hold_session runuser bot 'findmnt -no SOURCE /workspace'
    device=$(grep -h ^/dev/ "$BATS_FILE_TMPDIR"/session.*/output)
    exec {held}<"$device"
    release_sessions
    wait_until is_unclaimed "$device"
    "$@" "$device"
    exec {held}<&-
    wait_locked
}

# stock_image IMAGE KEY_FILE [OPTION...]: cryptsetup alone encrypts an ext4 that holds the file hello.
stock_image() {
    local image key tree
    image=$(realpath "$1") key=$(realpath "$2")
    tree=$(mktemp -d)
    echo 'from stock' >"$tree/hello"
    truncate -s 32M "$image"
    mke2fs -q -t ext4 -b "${STOCK_BLOCK_SIZE:-4096}" -d "$tree" "$image" 24M
    (cd "$tree" && cryptsetup reencrypt --encrypt --batch-mode --reduce-device-size 8M --key-file "$key" \
        --pbkdf argon2id --pbkdf-memory 32 --pbkdf-force-iterations 4 --force-offline-reencrypt "${@:3}" "$image")
}
