#!/usr/bin/env bats
# An ssh key does only what it was last given, and only for the agent that it was given to.
load helpers
load doctor

setup_file() {
    agentctl enable
    printf '%s\n' '[scratch]' 'type = tmpfs' >"$POLICY_DIR/agentsh.conf"
    ssh-keygen -q -t ecdsa -N '' -f /root/second
}

assert_key_opens() {
    assert_equal "$(ssh "$1@localhost" id -un)" "$1"
}

assert_key_refused() {
    refute --saying 'Permission denied .publickey' ssh -o BatchMode=yes "$1@localhost" true
}

@test "a key that is added again loses its earlier lines, and other keys keep theirs" {
    make_agent again
    keys=/home/again/.ssh/authorized_keys
    read -r type key _ <"$SSH_KEY.pub"
    printf '%s\n' "# $type $key" "$(</root/second.pub)" " PTY,environment=\"A=b c\" $type  $key"$'\r' >>"$keys"
    cp "$SSH_KEY.pub" "${keys}2"
    assert_key_opens again

    run agentctl add again --ssh-key - <<<"restrict,command=\"echo forced\" $type $key"
    assert_equal "$(ssh again@localhost echo asked)" forced
    assert_line "Replaced 2 earlier lines for the same key in $keys."
    assert_equal "$(head -n 2 "$keys")" "# $type $key"$'\n'"$(</root/second.pub)"

    agentctl add again --ssh-key - <<<"from=\"192.0.2.1\" $type $key"
    assert_key_refused again
}

@test "the lines that come together for one key all stay, and adding them again changes nothing" {
    printf "from=\"%s\" $(<"$SSH_KEY.pub")\\n" 127.0.0.1,::1 192.0.2.1 >/root/pair
    agentctl add paired --ssh-key /root/pair
    run agentctl add paired --ssh-key /root/pair
    assert_success
    refute_contains Replaced
    cmp /root/pair /home/paired/.ssh/authorized_keys
    assert_key_opens paired
}
