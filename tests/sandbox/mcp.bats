#!/usr/bin/env bats
# The official MCP clients against agentsh --mcp. The scenarios are in tests/mcp.
# layer: node
load ../lib/helpers

setup_file() {
    [[ -d /src/tests/mcp/node_modules ]] || fail "the MCP clients aren't installed; run tests/mcp/install"
    mkdir -p /srv/input /srv/output/kept
    echo given >/srv/input/doc
    truncate -s $(((1 << 30) - 5)) /var/tmp/huge
    printf '\nend\n' >>/var/tmp/huge
    touch /srv/single /srv/input/huge

    make_agent bot
    chown bot /srv/output /srv/single
    write_policy bot '[filesystem]' 'read = /srv/input:/input' 'read = /srv/input:/deep/er' \
        'read = /var/tmp/huge:/input/huge' 'write = /srv/output:/output' 'read = /srv/input:/output/kept' \
        'write = /srv/single:/single' 'tmpfs = /small' '[limits]' 'tmp = 8M'
    make_agent lister '[shell]' 'commands =' 'commands = echo'
    make_agent loner '[syscalls]' 'subprocesses = no'
}

# play SCENARIO COMMAND...
play() {
    run node /src/tests/mcp/client.mjs "$@"
    assert_success
    assert_line "$1 through $2: done"
}

# play_both_ways SCENARIO [ACCOUNT]
play_both_ways() {
    play "$1" ssh "${2:-bot}@localhost" agentsh --mcp --then sudo -u "${2:-bot}" agentsh --mcp
    assert_line "$1 through sudo: done"
}

@test "the official client drives every tool, and bad arguments are explained" {
    play_both_ways catalogue
}

@test "the official client of the stateless protocol drives every tool" {
    play_both_ways stateless
}

@test "read_file gives ranges, keeps text as text and binary as base64, and no FIFO hangs it" {
    play_both_ways reading
}

@test "writes are atomic and in order, and a refused write or move loses nothing" {
    play_both_ways writing
}

@test "search finds lines and names, and follows no link" {
    play_both_ways searching
}

@test "every tool refuses paths outside the workspace and the grants" {
    play_both_ways refusals
}

@test "links work within and between roots, and each grant keeps its mode" {
    play_both_ways grants
    assert_equal "$(</srv/single)" 'a line'
}

@test "a link swapped in during a call never leads out" {
    play_both_ways swapping
}

@test "run_command gives status and capped output, times out, and doesn't wait for background jobs" {
    play_both_ways commands
}

@test "the server answers during a command and a search, and cancelling ends both" {
    play_both_ways cancelling
}

@test "run_command obeys [shell] commands, and is logged" {
    play_both_ways listed lister
    wait_until grep -q 'echo listed' /var/log/agentsh/audit.jsonl
}

@test "under subprocesses = no the file tools work and run_command is absent" {
    play_both_ways no_subprocesses loner
}

# ASan needs terabytes of address space.
# bats test_tags=unsanitized
@test "a range of a 1 GiB file is read within 64 MiB of address space" {
    play huge ssh bot@localhost 'ulimit -v 65536 && exec agentsh --mcp'
}

@test "protocol versions are negotiated, and batches go with the one that has them" {
    play_both_ways versions
}

@test "malformed, oversized and deeply nested messages get errors, and the server goes on" {
    play_both_ways malformed
}

@test "at the end of input file calls finish, commands are stopped, and nothing is left" {
    play closing ssh bot@localhost agentsh --mcp
    assert_nothing_left
}

@test "mcp = no turns the server off" {
    run ssh -n loner@localhost agentsh --mcp
    assert_success
    write_policy loner '[shell]' 'mcp = no'
    run ssh -n loner@localhost agentsh --mcp
    assert_login_refused 'mcp = no'
}

# call TOOL ARGUMENTS_JSON
call() {
    run via su bot 'agentsh --mcp' < <(printf '%s\n' \
        '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}' \
        '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}')
    assert_success
    refute_contains '"isError":true'
}

@test "an edit keeps a file's ACL and attributes, and so opens it to no one" {
    install -d -o bot /var/tmp/shared
    write_policy bot '[filesystem]' 'write = /var/tmp/shared:/shared'
    install -o bot -g bot -m 600 /dev/stdin /var/tmp/shared/file <<<old
    setfacl -m u:nobody:rw /var/tmp/shared/file
    python3 -c 'import os; os.setxattr("/var/tmp/shared/file", "user.tag", b"red")'
    before=$(getfacl -p /var/tmp/shared/file)
    call edit_file '{"path":"/shared/file","old_text":"old","new_text":"new"}'
    assert_equal "$(</var/tmp/shared/file)" new
    assert_equal "$(getfacl -p /var/tmp/shared/file)" "$before"
    assert_equal "$(python3 -c 'import os; print(os.getxattr("/var/tmp/shared/file", "user.tag").decode())')" red
}

@test "the file tools don't reach a grant round a list of commands, unless the policy says mcp = yes" {
    write_policy lister '[shell]' 'commands = echo' '[filesystem]' 'read = /srv/input'
    run ssh -n lister@localhost agentsh --mcp
    assert_login_refused 'mcp = no'
    write_policy lister '[shell]' 'commands = echo' 'mcp = yes' '[filesystem]' 'read = /srv/input'
    ssh -n lister@localhost agentsh --mcp
}
