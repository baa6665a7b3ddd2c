#!/usr/bin/env bats
# As login/faults.bats, for the processes that carry the agent's traffic.
# bats file_tags=unsanitized
load ../lib/helpers
load ../lib/network

setup_file() {
    start_servers
    make_agent bot 'type = tmpfs'
    serve_api 'deny = * /v1/admin' '[session]' 'ready = 0'
    agentctl secret set bot api </root/api.key
    install /src/tests/faults/errands /usr/local/bin
    touch /srv/secret
}

# sweep ROLE USUAL_STRIDE
sweep() {
    empty_logs
    run env FAULT_COMMAND=errands /src/tests/faults/sweep syscall sudo "$1" "${FAULT_STRIDE:-$2}"
    assert_success
    echo "# $output" >&3
    assert_equal "$(served | sort -u)" 'GET /v1/models'
    refute grep other.site.test /var/log/dns /var/log/web
    assert_nothing_left
}

@test "a failing system call in the gateway lets out no refused request, and shows no key" {
    sweep gateway 23
}

@test "a failing system call in its resolver does neither" {
    sweep resolver 29
}

@test "a failing system call in its key reader does neither" {
    sweep key-reader 13
}
