#!/usr/bin/env bats
# The preset containers on a host that has no Podman, and what takes sudo's place.
load ../lib/helpers
load ../lib/containers
load ../lib/doctor

IDS=$POLICY_DIR/ids

setup_file() {
    make_account alice
    make_agent plain 'type = tmpfs'
    add bot 'type = tmpfs'
}

add() {
    write_policy "$1" "${@:2}"
    agentctl add "$1" --use containers --ssh-key "$SSH_KEY.pub"
}

@test "add names the packages that the host lacks, and add and explain say what containers give up" {
    run add bot 'type = tmpfs'
    assert_success
    assert_contains 'apt install --no-install-recommends podman crun slirp4netns aardvark-dns iptables catatonit docker-compose'
    assert_contains 'second wall, Landlock'
    run agentctl explain bot
    assert_contains 'second wall, Landlock'
    assert_contains "the ids $(first_id bot) to"
    run via su bot 'docker ps'
    assert_status 125
    assert_contains 'the host lacks /usr/bin/podman'
}

@test "each account gets a range that nobody else has, and keeps it" {
    local first next
    first=$(first_id bot)
    next=$((first + 65536))
    printf 'alice:%s:2\r\n' $((next + 65535)) >>/etc/subgid
    useradd --uid $((next + 2 * 65536 + 7)) --no-log-init --key SUB_UID_COUNT=0 --key SUB_GID_COUNT=0 high 2>/dev/null
    add second 'type = tmpfs'
    assert_equal "$(first_id second)" $((next + 3 * 65536))
    refute grep "$first" /etc/subuid /etc/subgid
    assert_equal "$(first_id plain)" ''

    agentctl remove bot --purge --yes
    add bot 'type = tmpfs'
    assert_equal "$(first_id bot)" "$first"
}

@test "a range that another comes to share refuses the login" {
    for file in /etc/subuid /etc/subgid "$IDS"; do
        via su bot true
        cp "$file" /root/saved
        echo "alice:$(first_id bot):65536" >>"$file"
        run via su bot true
        via su plain true
        cp /root/saved "$file"
        assert_login_refused "are for bot's containers, but $file gives some to another"
    done
}

@test "so does one that runs past the last id" {
    cp /etc/subuid /root/saved
    echo alice:100000:4294967296 >>/etc/subuid
    run via su bot true
    cp /root/saved /etc/subuid
    assert_login_refused "are for bot's containers, but /etc/subuid gives some to another"
}

@test "a line of the host's own ids is refused, and the file may be saved with CRLF" {
    cp "$IDS" /root/saved
    printf '\xef\xbb\xbf# ranges\r\n\r\n%s\r\n' "$(grep ^bot: /root/saved)" >"$IDS"
    run via su bot 'cat /etc/subuid'
    assert_output "$(grep ^bot: /root/saved)"
    echo bot:0:65536 >"$IDS"
    run via su bot true
    cp /root/saved "$IDS"
    assert_login_refused "$IDS:1: expected NAME:FIRST:65536"
}

@test "an account that got the preset by an edit is told to run add" {
    make_agent late 'type = tmpfs'
    write_policy late 'type = tmpfs' '[policy]' 'use = containers'
    run via su late 'docker ps'
    assert_contains 'run agentctl add'
    doctor_finds warning policy 'no ids for its containers yet; run agentctl add late' late
    agentctl add late
    run via su late 'cat /etc/subuid'
    assert_output "late:$(first_id late):65536"
}

# The kernel itself would refuse a map from 0 for a lower uid, as its two parts overlap.
@test "an account without a range gets no map, though it may make user namespaces" {
    useradd --uid 70000 --no-log-init --key SUB_UID_COUNT=0 --key SUB_GID_COUNT=0 --key GID_MAX=70000 far 2>/dev/null
    local ask='unshare --user python3 -c "import ctypes, os; print(ctypes.CDLL(None).prctl(0x41475348, 7, os.getpid(), 0, 0) > 0)"'
    run via su bot "$ask"
    assert_output True
    make_agent far 'type = tmpfs' '[syscalls]' 'nested = yes'
    run via su far "$ask"
    assert_output False
}

@test "containers can't go with a place on the host that the agent writes, whatever the policy accepts" {
    install -d -o bot /srv/out
    for place in $'type = tmpfs\n[filesystem]\nwrite = /srv/out' $'type = directory\npath = /srv/out'; do
        write_policy bot "$place" '[policy]' 'accept = setuid-files' '[syscalls]' 'nested = yes'
        via su bot true
        write_policy bot "$place" '[policy]' 'accept = setuid-files' 'use = containers'
        run via su bot true
        assert_login_refused 'could leave setuid files, and files of its ids'
    done
}

@test "sudo says in one line what the agent can do instead, with or without the preset" {
    write_policy bot 'type = tmpfs' '[policy]' 'use = containers'
    for way in "${WAYS_IN[@]}"; do
        run via "$way" plain 'sudo apt install jq'
        assert_status 1
        assert_matches $'^agentsh: sudo can\'t work[^\n]*agentctl add plain --use containers$'
        run via "$way" bot '/usr/bin/sudo apt install jq'
        assert_matches $'^agentsh: sudo can\'t work[^\n]*docker run[^\n]*$'
    done
    run via su alice 'sudo --version'
    refute_contains agentsh
}
