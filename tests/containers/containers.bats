#!/usr/bin/env bats
# The preset containers, with Debian's Podman and a real registry.
# layer: containers
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/drafts
load ../lib/network
load ../lib/containers

POLICY=('[policy]' 'use = containers' '[network]' 'allow = www.site.test:80'
    '[service mirror]' 'url = https://mirror.site.test' 'allow = GET /*')

setup_file() {
    start_registry
    publish_programs curl /bin/sh /usr/bin/curl
    install -Dm644 /dev/stdin /srv/www/file <<<served
    serve_files /srv/www
    make_people "${POLICY[@]}"
    inside 'docker pull -q busybox'
}

setup() {
    write_policy bot 'hold = 1h' "${POLICY[@]}"
}

teardown() {
    release_sessions
}

@test "the agent is root in a container, and an image's own user is one of the account's ids" {
    run inside 'docker run --rm -v ~:/work busybox sh -c "id -u; stat -c %u /etc/theirs; touch /work/roots /work/theirs
            chown 999:999 /work/theirs; stat -c %a /bin/setuid"
        podman run --rm --user 999 busybox id -u; stat -c %u:%g roots theirs; rm -f roots theirs'
    local own=$(($(first_id bot) + 998))
    assert_output $'0\n999\n4755\n999\n'"$(id -u bot):$(id -g bot)"$'\n'"$own:$own"
}

@test "a container and a build reach what the sandbox does and no more, and trust its CA" {
    local script='curl -sS http://www.site.test/file https://mirror.site.test/file; curl -s http://other.site.test/file
        curl -s http://192.0.2.11/file; curl -sS -d x https://mirror.site.test/file'
    assert_equal "$(curl -s http://{other.site.test,192.0.2.11}/file)" $'served\nserved'
    run inside "docker run -qd --name kept curl sleep 600 >/dev/null; docker exec kept sh -c '$script'
        printf 'FROM curl\nRUN curl -sSo /got https://mirror.site.test/file' >/tmp/Dockerfile
        docker build -qt built /tmp >/dev/null; docker run --rm --network host built sh -c 'cat /got; $script'"
    assert_equal "$(grep -cx served <<<"$output")" 5
    assert_contains 'add to [service mirror]: allow = POST /file'
}

@test "images are pulled through the gateway, and none can be pushed" {
    run inside 'docker push busybox docker.io/library/leaked'
    assert_failure
    assert_contains 'agentsh: not in the policy'
    refute grep leaked <(grep -E '"(POST|PUT|PATCH) ' "$REGISTRY_LOG")
    run requests
    assert_line 'docker-hub GET /v2/library/busybox/manifests/latest 200 rule'
}

@test "the Docker socket starts at its first client, and its containers find each other and have their health checked" {
    hold_session ssh bot
    refute pgrep -x podman
    release_sessions
    run inside 'api() { curl -sSf --unix-socket /var/run/docker.sock -H "Content-Type: application/json" "http://docker$1" "${@:2}"; }
        api /networks/create -d "{\"Name\": \"shop\"}" >/dev/null
        api /containers/create?name=web -d @- >/dev/null; api /containers/web/start -X POST
        timeout 100 sh -c "until docker ps | grep -q \"(healthy)\"; do sleep 0.2; done" && echo healthy
        docker run --rm --network shop busybox wget -qO- http://web/theirs http://www.site.test/file; curl -sI localhost:8080/theirs' <<<'{
        "Image": "busybox", "Cmd": ["httpd", "-f", "-h", "/etc"], "Healthcheck": {"Test": ["CMD", "true"], "Interval": 1000000000},
        "HostConfig": {"NetworkMode": "shop", "PortBindings": {"80/tcp": [{"HostPort": "8080"}]}}}'
    assert_line healthy
    assert_line served
    assert_contains '200 OK'
}

@test "containers count against the limits, show in ps and the record of programs, and end with the sandbox" {
    write_policy bot "${POLICY[@]}" '[audit]' 'programs = yes'
    agentctl stop bot
    hold_session su bot 'docker run -d --user 999 busybox sleep 4242'
    local sleeper
    sleeper=$(pgrep -fx 'sleep 4242')
    assert_equal "$(grep -E ':(memory|pids):' "/proc/$sleeper/cgroup" | grep -c /agent-bot)" "$(grep -cE ':(memory|pids):' /proc/self/cgroup)"
    grep -q /agent-bot "/proc/$sleeper/cgroup"
    run agentctl ps bot
    assert_contains 'busybox 4242'

    run inside 'docker ps; curl -s --unix-socket /run/docker.sock http://docker/_ping'
    assert_equal "$(grep -c "another login is using this workspace's containers" <<<"$output")" 2
    release_sessions
    assert_nothing_left
    refute pgrep -fx 'sleep 4242'
    jq -es 'any(.event == "program" and .nested and (tostring | contains("4242")) and (.program | endswith("busybox")))' "$AUDIT_LOG"
}

@test "drafts use the plain workspace's images with no download, and can change neither those nor each other's" {
    new_project
    local before
    before=$(downloads)
    run bot 'printf "FROM busybox\nRUN rm /etc/theirs" >/tmp/Dockerfile; docker build -qt busybox /tmp >/dev/null
        docker run --rm busybox ls /etc/theirs || echo changed here
        podman unshare sh -c "mount -o remount,rw /run/agentsh/images/overlay; touch /run/agentsh/images/overlay/new" || true' --name a
    assert_line 'changed here'
    assert_contains 'Read-only file system'
    run bot 'docker run --rm busybox ls /etc/theirs' --name b
    assert_line /etc/theirs
    assert_equal "$(downloads)" "$before"
}

@test "files of a container's user come back from a draft, and are discarded with it" {
    new_project
    bot 'docker run --rm -v "$PWD:/work" busybox sh -c "mkdir -m 700 /work/data; echo rows >/work/data/table
        head -c 9000000 /dev/zero >/work/data/big.local; chown -R 999:999 /work/data"; ! ls data'
    run agentdraft diff bot
    assert_line +rows
    bot 'docker run --rm -v rows:/rows busybox sh -c "echo kept >/rows/table"'
    run agentdraft diff bot --from home:.local/share/containers/storage/volumes/rows/
    assert_line +kept
    run agentdraft diff bot --stat
    assert_contains home:.local/share/containers/storage/volumes/rows/
    agentdraft list --json | jq -e '[.. | .bytes? | numbers] | max > 9000000'
    local name
    name=$(draft_name default)
    in_office "test -d $name"
    agentdraft discard bot --yes
    in_office "test ! -e $name"
}

@test "root writes one fixed map, only for the account's own user namespaces, and only with the preset" {
    local ask='python3 -c "import ctypes, sys; print(*(ctypes.CDLL(None).prctl(0x41475348, 7, int(p), 0, 0) > 0 for p in sys.argv[1:]))"'
    local child='unshare --user sleep 600 >/dev/null 2>&1 & until [[ $(readlink /proc/$!/ns/user) != $(readlink /proc/$$/ns/user) ]]; do :; done'
    detached runuser -u alice -- unshare --user sleep 4343 &
    wait_until pgrep -fx 'sleep 4343'
    run inside "$child; newuidmap \$! 0 0 1 2>/dev/null; $ask 1 \$\$ $(pgrep -fx 'sleep 4343') -1 \$! \$!; cat /proc/\$!/uid_map | xargs"
    pkill -fx 'sleep 4343'
    assert_output "False False False False True False"$'\n'"0 $(id -u bot) 1 1 $(first_id bot) 65536"

    write_policy bot 'hold = 1h' '[syscalls]' 'nested = yes'
    run inside "$child; $ask \$!; ls /dev/net /run/docker.sock /etc/subuid 2>&1 | grep -c 'No such'"
    assert_output $'False\n3'
}

@test "netfilter's netlink opens with the preset alone, and no other family does" {
    local script='python3 -c "
import socket
for kind in (16, 3, 12), (16, 3, 6), (40, 1, 0), (17, 3, 0), (38, 5, 0):
    try: print(bool(socket.socket(*kind)), end=\" \")
    except PermissionError: print(False, end=\" \")"'
    run inside "podman unshare unshare --net $script"
    assert_output 'True False False False False '
    write_policy bot 'hold = 1h' '[syscalls]' 'nested = yes'
    run inside "unshare -rn $script"
    assert_output 'False False False False False '
}
