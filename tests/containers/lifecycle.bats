#!/usr/bin/env bats
# Containers' files and ports, through the life of a volume, a draft and a shared sandbox.
# tier: long
# layer: containers
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/containers
load ../lib/doctor

OWNER='docker run --rm --pull never --user 999 -v data:/data busybox sh -c "stat -c %u:%g /etc/theirs /data/rows; cat /data/rows"'

setup_file() {
    start_registry
    make_people '[policy]' 'use = containers'
    inside 'docker run -q --rm -v data:/data busybox sh -c "echo kept >/data/rows; chmod 600 /data/rows; chown -R 999:998 /data"'
}

setup() {
    write_policy bot '[policy]' 'use = containers'
}

teardown() {
    release_sessions
    agentctl stop bot >/dev/null
}

@test "a snapshot and a rollback keep them, and doctor and volume check find nothing wrong" {
    hold_session su bot 'docker run -d --user 999 busybox sleep 600'
    agentctl volume snapshot bot before
    assert_healthy
    release_sessions
    inside 'docker rm -a; docker rmi busybox; docker volume rm data'
    agentctl volume rollback bot before --stop --yes
    agentctl volume check bot
    run inside "$OWNER"
    assert_output $'999:999\n999:998\nkept'
}

@test "a container's user that splices from an idle pipe doesn't hold up a snapshot" {
    hold_session su bot 'podman unshare python3 -c "import os
log, pipe = os.open(\"log\", os.O_WRONLY | os.O_CREAT), os.pipe()
os.setuid(999)
os.splice(pipe[0], log, 99)" &'
    wait_until sh -c "grep -qs pipe /proc/\$(pgrep -u $(($(first_id bot) + 998)) -x python3)/wchan"
    timeout -s KILL 30 agentctl volume snapshot bot spliced
}

@test "a clone has them under its own ids, or as the account's own if it has no containers" {
    for name in twin plain; do
        write_policy "$name"
        agentctl volume clone bot "$name"
    done
    agentctl add twin --use containers
    run via su twin "$OWNER"
    assert_output $'999:999\n999:998\nkept'
    agentctl add plain
    via su plain 'chmod -R u+w .local; rm -r .local'
}

@test "remove ends an account's containers, and they are whole when it is added again" {
    hold_session su twin 'docker run -d --user 999 busybox sleep 4242'
    agentctl remove twin
    refute pgrep -fx 'sleep 4242'
    agentctl add twin
    run via su twin "$OWNER"
    assert_output $'999:999\n999:998\nkept'
    agentctl remove twin --purge --yes
    refute test -e /var/lib/agentsh/twin.luks
}

@test "--publish reaches a container's port, in a draft by sudo or by ssh" {
    new_project
    for agent in bot bot@buildbox; do
        agentdraft run "$agent" --detach --publish 3000 -- docker run -p 3000:80 -v .:/www busybox httpd -f -h /www
        wait_until curl -sf http://127.0.0.1:3000/notes
        agentdraft stop "$agent"
        agentdraft discard "$agent" --yes
    done
}

@test "a draft sees what a later layer of a shared image has deleted as deleted" {
    new_project
    inside 'printf "FROM busybox\nRUN rm /etc/theirs; mkdir /old; touch /old/file\nRUN rm -r /old; mkdir /old" >/tmp/Dockerfile
        docker build -qt less /tmp'
    run bot 'docker run --rm less sh -c "ls /etc/theirs /old/file; echo listed"'
    assert_line listed
    assert_equal "$(grep -c 'No such file' <<<"$output")" 2
}

@test "the person's changes reach a draft where a container's user has taken the files" {
    new_project
    bot 'docker run --rm -v .:/work busybox sh -c "chown -R 999 /work/src; chmod 700 /work/src"'
    alice 'echo new >src/price'
    run bot 'docker run --rm -v .:/work busybox cat /work/src/price'
    assert_line new
}

@test "a draft's work comes back though a container's user has taken the whole checkout" {
    new_project
    bot 'echo new >notes; git commit -qam second; git checkout -qb aside; echo more >notes; git commit -qam third
        git checkout -q main; git worktree add -q --detach ~/spare; echo unsaved >~/spare/notes
        docker run --rm -v .:/work busybox chown -R 999:999 /work'
    run agentdraft diff bot
    assert_line +new
    assert_contains aside
    assert_contains spare
    alice 'echo 5 >src/price'
    run bot 'cat src/price'
    assert_line 5
    agentdraft apply bot --yes
    assert_equal "$(<notes)" new
}

@test "a draft gets its home back from a container's user" {
    new_project
    bot 'docker run --rm -v ~:/data busybox sh -c "chown 999:999 /data; chmod 700 /data"' || true
    run bot 'docker run --rm -v .:/work busybox cat /work/notes'
    assert_line old
}

@test "with linger, logins share their containers and the socket, and a draft that used none still ends" {
    write_policy bot '[policy]' 'use = containers' '[session]' 'linger = 1h'
    detached su bot -c 'exec sleep 4343' &
    wait_until pgrep -fx 'sleep 4343'
    hold_session ssh bot 'docker run -d --name kept busybox sleep 600'
    # The socket passes from the first login to the second.
    pkill -fx 'sleep 4343'
    wait_until sh -c '[ "$(pgrep -cx agentsh-docker)" = 1 ]'
    run via ssh bot 'curl -s --unix-socket /run/docker.sock http://docker/containers/json | jq -r ".[].Names[]"'
    assert_output /kept
    release_sessions
    wait_until refute pgrep -x agentsh-docker

    new_project
    bot true
    agentdraft discard bot --yes
}

@test "commands that start the shell anew, as the MCP server's do, leave no process behind" {
    hold_session ssh bot 'for _ in {1..20}; do agentsh -c true; done'
    wait_until sh -c '[ "$(pgrep -cx agentsh-docker)" = 1 ]'
}

@test "a site's own registry takes one preset, and is download-only too" {
    run inside 'docker pull registry.site.test/library/busybox'
    assert_failure
    agentctl presets add images https://registry.site.test
    agentctl add bot --use images
    inside 'docker pull registry.site.test/library/busybox'
    run inside 'docker push busybox registry.site.test/leaked'
    assert_contains 'agentsh: not in the policy'
}

@test "the key alone is enough, with no network or with the host's" {
    write_policy bot '[syscalls]' 'containers = yes'
    run inside 'docker save -q busybox | docker load -q; docker run --rm busybox echo ran; docker pull -q busybox'
    assert_line ran
    assert_failure
    write_policy bot '[syscalls]' 'containers = yes' '[network]' 'mode = host'
    inside 'docker pull -q busybox && docker run --rm busybox nc 192.0.2.10 443 </dev/null'
}

@test "ordinary use leaves no refusal in the log, and the sandbox's own start says nothing" {
    : >"$AUDIT_LOG"
    run inside 'docker run --rm -t busybox true; printf "FROM busybox\nRUN true" >/tmp/Dockerfile; docker build -q /tmp >/dev/null
        docker run --rm --init --read-only -v /dev:/dev busybox true'
    assert_output ''
    assert_nothing_left
    refute grep syscall_refused "$AUDIT_LOG"
}
