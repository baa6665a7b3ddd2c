#!/usr/bin/env bats
# Fault injection. A normal run takes every Nth call; `make faults` takes them all.
# ASan has its own malloc, and dies when one of its own system calls fails.
# bats file_tags=unsanitized
load ../lib/helpers
load ../lib/confinement

setup_file() {
    install_whereami
    make_agent bot '[session]' 'ready = 0' '[limits]' 'processes = 30'
    # The module's calls lie between these two. The guard line before it is Linux-PAM's, and not swept.
    sed -i -e 's/success=2 user_unknown=2/success=4 user_unknown=4/' -e 's/success=1 default=reset/success=2 default=reset/' \
        -e '/pam_agentsh.so/i session optional /usr/local/lib/fail-allocation.so /begin-faults' \
        -e '/pam_agentsh.so/a session optional /usr/local/lib/fail-allocation.so /end-faults' \
        -e '/default=die.*pam_permit.so/a session optional /usr/local/lib/fail-allocation.so /end-faults' /etc/pam.d/{sudo,sshd}
}

teardown() {
    rm -f /etc/ld.so.preload
    pkill -KILL -x agentsh-keeper || true # so that one hang fails one test
}

# sweep KIND WAY ROLE USUAL_STRIDE
sweep() {
    [[ $1 != allocation ]] || echo /usr/local/lib/fail-allocation.so >/etc/ld.so.preload
    run /src/tests/faults/sweep "$1" "$2" "$3" "${FAULT_STRIDE:-$4}"
    assert_success
    echo "# $output" >&3
    assert_nothing_left
}

@test "the check finds every protection missing for an ordinary account" {
    make_account alice
    run env CALLER_SECRET=hunter2 runuser -u alice -- protections 5</dev/null
    assert_contains 'landlock: BROKEN'
    refute_contains holds
}

@test "a failing system call in the module never frees the agent, under sudo" {
    sweep syscall sudo module 1
}

@test "a failing system call in the module never frees the agent, under ssh" {
    sweep syscall ssh module 11
}

@test "a failing system call in the logger never frees the agent" {
    sweep syscall sudo logger 17
}

@test "a failing system call in keeper-start never frees the agent" {
    sweep syscall sudo keeper-start 7
}

@test "a failing system call in the keeper never frees the agent, under sudo" {
    sweep syscall sudo keeper 13
}

@test "a failing system call in the keeper never frees the agent, under ssh" {
    sweep syscall ssh keeper 61
}

@test "a failing system call in the planner never frees the agent" {
    sweep syscall sudo planner 29
}

@test "a failing system call in init never frees the agent, under sudo" {
    sweep syscall sudo init 19
}

@test "a failing system call in init never frees the agent, under ssh" {
    sweep syscall ssh init 97
}

@test "a failing system call while the volume opens leaves nothing behind" {
    sweep syscall sudo volume 23
}

@test "a failing allocation in the module never frees the agent, under sudo" {
    sweep allocation sudo module 3
}

@test "a failing allocation in the module never frees the agent, under ssh" {
    sweep allocation ssh module 17
}

@test "a failing allocation in the keeper never frees the agent" {
    sweep allocation sudo keeper 59
}

@test "a failing allocation in the planner never frees the agent" {
    sweep allocation sudo planner 151
}

@test "a failing allocation in init never frees the agent" {
    sweep allocation sudo init 31
}
