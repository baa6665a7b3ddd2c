#!/usr/bin/env bats
# Clients that know of no proxy are steered to the gateway, and held to the same rules.
# tier: long in vm
# on: host vm
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network

setup_file() {
    start_servers
    make_account alice
    make_agent bot 'type = tmpfs'
}

setup() {
    allow '*.site.test:80, *.site.test:443'
    empty_logs
}

teardown() {
    release_sessions
}

@test "a client that knows of no proxy reaches an allowed name or address, and nothing else" {
    allow 'www.site.test:443 192.0.2.10:80 [2001:db8::10]:80'
    run directly 'curl -sS https://www.site.test http://192.0.2.10 "http://[2001:db8::10]"'
    assert_output $'served by 192.0.2.10\nserved by 192.0.2.10\nserved by 2001:db8::10'

    empty_logs
    run directly 'curl -sS http://www.site.test https://192.0.2.10 http://10.9.9.9 http://28.18.5.5 http://other.test'
    assert_status 6
    assert_silent cat /var/log/dns /var/log/web
    assert_nothing_left
    assert_equal "$(decisions | grep -c ' false no rule$')" 5
}

# bats test_tags=host-is-enough
@test "DNS answers for allowed names alone, and asks nobody" {
    allow '*.site.test:443' 'deny = gist.site.test:*'
    run inside 'getent hosts www.site.test WWW.Site.Test. missing.site.test | cut -d " " -f 1'
    assert_matches $'^(28\\.1[89]\\.[0-9.]+)\n\\1\n28\\.1[89]\\.[0-9.]+$'
    local address=${lines[0]}
    run --separate-stderr inside 'getent hosts secret-data.other.test gist.site.test site.test 192.0.2.10'
    assert_status 2
    assert_output ''
    assert_silent cat /var/log/dns

    assert_nothing_left
    assert_equal "$(decisions)" $'secret-data.other.test:0 false no rule\ngist.site.test:0 false denied\nsite.test:0 false no rule'
    run inside 'getent hosts www.site.test'
    assert_matches "^$address "
    run agentctl why bot
    assert_contains 'allow = secret-data.other.test:443'
    assert_contains 'deny = gist.site.test:*'
}

# bats test_tags=host-is-enough
@test "no datagram leaves, whatever its address" {
    allow '192.0.2.10:* *.site.test:*'
    detached python3 -c 'import socket
s = socket.socket(type=socket.SOCK_DGRAM); s.bind(("192.0.2.10", 53)); open("/root/bound", "w")
open("/root/datagram", "wb").write(s.recv(99))' &
    wait_until test -e /root/bound
    inside 'echo agent >/dev/udp/192.0.2.10/53; echo agent >/dev/udp/www.site.test/53'
    echo person >/dev/udp/192.0.2.10/53
    wait $!
    assert_equal "$(</root/datagram)" person
}

# bats test_tags=host-is-enough
@test "a query that is cut short harms nothing" {
    hold_session su bot 'getent hosts www.site.test'
    local gateway
    gateway=$(pgrep -x agentsh-gateway)
    beside bash -c 'for size in 1 11 12 14; do printf "\1\2\1\0\0\1\0\0\0\0\0\0\3www" | head -c $size >/dev/udp/127.0.0.1/53; done'
    beside curl -fsS -x 127.0.0.1:3128 http://www.site.test
    assert_equal "$(pgrep -x agentsh-gateway)" "$gateway"
}

# bats test_tags=host-is-enough
@test "a server that speaks first is heard" {
    allow git.site.test:22
    run inside 'head -n 1 </dev/tcp/git.site.test/22'
    assert_contains SSH-2.0-OpenSSH
}

@test "the agent's own servers keep their ports" {
    run directly 'cd; echo mine >index.html; busybox httpd -p 8080; curl -sS http://localhost:8080 "http://$HOSTNAME:8080"'
    assert_output $'mine\nmine'
}

# bats test_tags=host-is-enough
@test "a TLS hello that names another host than the one dialled is refused, by every route" {
    allow 'www.site.test:443'
    local route
    for route in "--noproxy '*'" '' '-x socks5h://localhost:3128'; do
        run inside "curl -sS $route --connect-to ::www.site.test: https://www.site.test https://neighbour.site.test"
        assert_line 'served by 192.0.2.10'
        assert_matches 'curl: \((35|56)\)'
    done
    assert_equal "$(wc -l </var/log/web)" 3
    assert_nothing_left
    assert_equal "$(decisions | grep false | uniq -c | xargs)" '3 neighbour.site.test:443 false not the host dialled'
}

# bats test_tags=host-is-enough
@test "a hello cut into tiny records and packets is read all the same" {
    allow 'www.site.test:443'
    run inside python3 <<'EOF'
import socket, ssl
for name in "www.site.test", "neighbour.site.test":
    out = ssl.MemoryBIO()
    try:
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError:
        hello = out.read()[5:]
    with socket.create_connection(("www.site.test", 443)) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(hello), 7):
            server.sendall(bytes([22, 3, 1, 0, len(hello[at:at + 7])]) + hello[at:at + 7])
        print(name, {22: "handshake", 21: "alert"}[server.recv(1)[0]])
EOF
    assert_output $'www.site.test handshake\nneighbour.site.test alert'
}

# bats test_tags=host-is-enough
@test "deny beats allow, for a name and for the address that it leads to" {
    allow '*.site.test:*' 'deny = gist.site.test:*, www.site.test:80'
    run inside 'curl -sS http://gist.site.test http://www.site.test https://www.site.test'
    assert_equal "$(grep -c 'take out its line in \[network\] deny' <<<"$output")" 2
    assert_line 'served by 192.0.2.10'
    allow '*.site.test:*' 'deny = 192.0.2.10:80'
    run inside 'curl -sS http://www.site.test'
    assert_contains 'leads to 192.0.2.10, which is denied'
}

# bats test_tags=host-is-enough
@test "private lets allowed names lead into a range, and allows no address by itself" {
    allow '*.site.test:80' 'private = 10.0.0.0/8'
    run inside 'curl -sS http://inside.site.test http://10.9.9.9 http://link.site.test'
    assert_equal "$(cut -d ' ' -f 1 /var/log/web)" ::ffff:10.9.9.9
    assert_contains 'not in the policy; to allow it, add to [network]: allow = 10.9.9.9:80'
    assert_contains 'link.site.test leads to a private address'
}

# bats test_tags=host-is-enough
@test "names resolve through the host's NSS modules" {
    allow 'testhost:80 127.0.0.2:80 127.0.1.1:80 192.0.2.10:80 10.9.9.9:80 169.254.7.7:80'
    cp /etc/nsswitch.conf /etc/hosts "$BATS_TEST_TMPDIR"
    echo '10.9.9.9 testhost' >/etc/hosts
    sed -i 's/^hosts:.*/hosts: dns files/' /etc/nsswitch.conf
    run inside 'curl -sS --noproxy "" http://testhost'
    cp "$BATS_TEST_TMPDIR"/{nsswitch.conf,hosts} /etc
    assert_output 'served by 192.0.2.10'
}

# bats test_tags=host-is-enough
@test "with the gateway killed nothing gets out, and the next connection starts another" {
    talk
    say 'exec 5<>/dev/tcp/www.site.test/80; address=$(getent hosts www.site.test | cut -d " " -f 1)'
    wait_until grep -q '"allowed":true' "$AUDIT_LOG"
    kill -KILL "$(pgrep -x agentsh-gateway)"
    say 'cat <&5; (echo -e "GET /after HTTP/1.0\n" >&5) || true'
    run say 'curl -sS --noproxy "*" "http://$address"'
    assert_output 'served by 192.0.2.10'
    refute grep after /var/log/web
    agentctl stop bot
}

# bats test_tags=host-is-enough
@test "1,000 idle clients starve no other account" {
    make_agent other 'type = tmpfs' '[network]' 'mode = allow' 'allow = www.site.test:80'
    hold_session su bot 'for _ in {1..500}; do exec {fd}<>/dev/tcp/127.0.0.1/3128 {fd}<>/dev/tcp/www.site.test/80; done'
    wait_until bash -c '(($(ss -Htn state established dport = 80 | wc -l) >= 500))'
    run via su other 'curl -sS --noproxy "*" http://www.site.test'
    assert_output 'served by 192.0.2.10'
    agentctl status
}

# bats test_tags=host-is-enough
@test "where BPF is refused the proxy still works, and doctor and syslog say so" {
    agentctl doctor bot | grep 'any client reaches'
    run strace -f -o /dev/null -e inject=bpf:error=EPERM -e trace=bpf agentctl doctor bot
    assert_contains 'BPF sk_lookup fails: Operation not permitted'

    hold_session su bot
    strace -f -e inject=bpf:error=EPERM -e trace=bpf -o /dev/null -p "$(pgrep -P 1 -x agentsh-keeper)" 2>/root/strace 3>&- &
    wait_until grep -q attached /root/strace
    allow www.site.test:80
    run inside 'echo "${npm_config_noproxy-npm takes the proxy}"; curl -sS http://www.site.test
        curl -sS --noproxy "*" http://www.site.test'
    kill $!
    assert_line 'npm takes the proxy'
    assert_status 7
    assert_line 'served by 192.0.2.10'
    grep -q 'bot reaches the network only through the proxy: .*Operation not permitted' /var/log/syslog
}
