# shellcheck shell=bash
# What the volume tests share. They all work on the account bot.

IMAGE=/var/lib/agentsh/bot.luks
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

# with_plaintext COMMAND...: runs the command on bot's unmounted block device, given as its last argument.
with_plaintext() {
    local device held
    hold_session runuser bot 'findmnt -no SOURCE /workspace'
    device=$(grep -h ^/dev/ "$BATS_FILE_TMPDIR"/session.*/output)
    exec {held}<"$device"
    release_sessions
    wait_until test ! -e "/sys/fs/ext4/${device##*/}"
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
    mke2fs -q -t ext4 -b 4096 -d "$tree" "$image" 24M
    (cd "$tree" && cryptsetup reencrypt --encrypt --batch-mode --reduce-device-size 8M --key-file "$key" \
        --pbkdf argon2id --pbkdf-memory 32 --pbkdf-force-iterations 4 --force-offline-reencrypt "${@:3}" "$image")
}
