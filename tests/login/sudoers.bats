#!/usr/bin/env bats
load helpers

setup_file() {
    useradd alice
    useradd mallory
    make_agent bot 'type = tmpfs'
    make_agent Other.Bot 'type = tmpfs'
}

install_rule() {
    agentctl sudoers "$@" >/etc/sudoers.d/agent
    chmod 440 /etc/sudoers.d/agent
    visudo --check --strict --file /etc/sudoers.d/agent
}

# sudo_by USER ARGUMENT...
sudo_by() {
    run runuser -u "$1" -- sudo -n "${@:2}"
}

@test "the rule passes visudo, and launches through agentsh into the sandbox" {
    sudo_by alice -u bot agentsh -c true
    assert_failure
    install_rule alice bot
    sudo_by alice -u bot agentsh -c 'whoami; hostname'
    assert_output $'bot\nagentsh'
    sudo_by alice -u bot -i hostname
    assert_output agentsh
    agentctl log bot | grep 'session_start .*service=sudo user=alice'
    agentctl log bot | grep -F 'arguments=[-c "whoami; hostname"]'
    agentctl doctor bot
}

@test "the rule gives no other program, target, variable or user" {
    install_rule alice bot
    for arguments in '-u bot /bin/true' '-u root agentsh --version' '-u Other.Bot agentsh --version' \
        '-u bot -g root agentsh --version' '-u bot LD_PRELOAD=x agentsh --version' '-u bot -E agentsh --version'; do
        # shellcheck disable=SC2086 # several arguments
        sudo_by alice $arguments
        assert_failure
    done
    sudo_by mallory -u bot agentsh --version
    assert_failure
    sudo_by alice -u bot agentsh --version
    assert_success
}

@test "a group works, and a name in capitals is not taken for an alias" {
    install_rule %alice Other.Bot
    sudo_by alice -u Other.Bot agentsh -c whoami
    assert_output Other.Bot
    run agentctl sudoers ALL bot
    assert_status 1
    assert_contains everyone
}

@test "no rule is printed for an unknown user, an agent as the user, or a target that is no agent" {
    for pair in 'nobody2|bot|no account' 'Other.Bot|bot|no sudo rights' '%agentsh|bot|no sudo rights' \
        'alice|root|not an agent' 'alice ALL=ALL #|bot|neither'; do
        IFS='|' read -r user agent reason <<<"$pair"
        run agentctl sudoers "$user" "$agent"
        assert_status 1
        assert_contains "$reason"
        refute_contains NOPASSWD
    done
}
