#!/usr/bin/env bats
# Many connections at once, a server that never answers, and one that closes early.
# layer: servers
# shellcheck disable=SC2016 # scripts expand inside the sandbox
load ../lib/helpers
load ../lib/network
load ../lib/real_servers

setup_file() {
    start_nginx
    make_agent bot 'type = tmpfs'
}

setup() {
    allow 'www.site.test:80 silent.site.test:81' '[service web]' 'url = https://www.site.test, https://hasty.site.test'
    empty_logs
}

teardown() {
    agentctl stop bot >/dev/null
}

# crowd: runs Python from standard input inside, after these helpers.
crowd() {
    { cat <<'EOF'; cat; } | inside python3
import http.client, random, resource, socket, ssl, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
context = ssl.create_default_context()

def ask(line):
    client = socket.create_connection(("127.0.0.1", 3128), 100)
    client.sendall(f"{line} HTTP/1.1\r\nConnection: close\r\n\r\n".encode())
    return client

def status(client):
    return client.recv(200)[9:12].decode()

def connect(name):
    return http.client.HTTPSConnection(f"{name}.site.test", context=context)

def send(client, method, path, body="x"):
    client.request(method, path, body if method == "POST" else None)
    with client.getresponse() as response:
        response.read()
        return response.status
EOF
}

@test "npm ci fetches 1,000 packages through a service, even with a connection for each" {
    python3 /src/tests/mocks/make_packages.py 1000 https://www.site.test/npm /srv/npm /usr/local/share/shop
    run inside 'cp -r /usr/local/share/shop ~; cd ~/shop
        npm ci --noproxy localhost --no-audit --no-update-notifier --fetch-retries 0 >/dev/null && ls node_modules | wc -l'
    assert_output 1000
}

@test "npm goes past the proxy, and so keeps its connections, unless a nested sandbox could inherit that" {
    python3 /src/tests/mocks/make_packages.py 3 https://www.site.test/few /srv/few /usr/local/share/few
    run inside 'cp -r /usr/local/share/few ~; cd ~/few
        https_proxy=http://127.0.0.1:9 npm ci --no-audit --no-update-notifier --fetch-retries 0 >/dev/null && ls node_modules | wc -l'
    assert_output 3
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot 'echo "${npm_config_noproxy##*,}"'
        assert_output test
    done
    allow www.site.test:443 '[syscalls]' 'nested = yes'
    run inside 'echo "${npm_config_noproxy-unset}"'
    assert_output unset
}

@test "a burst of more requests than may be under way waits its turn" {
    run crowd <<'EOF'
clients = [socket.create_connection(("127.0.0.1", 3128), 100) for _ in range(2500)]
for client in clients:
    client.sendall(b"POST http://www.site.test/take HTTP/1.1\r\nContent-Length: 1\r\n\r\n")
for client in clients:
    client.sendall(b"x")
print(*{status(client) for client in clients})
EOF
    assert_output 200
    assert_equal "$(grep -c 'POST /take 200' /var/log/web)" 2500
}

@test "a server that never answers takes no other off the network, whether its clients stay or go" {
    run crowd <<'EOF'
clients = [ask("GET http://silent.site.test:81/") for _ in range(1500)]
print(status(ask("GET http://www.site.test/take")), send(connect("www"), "GET", "/take"))
for client in clients:
    client.close()
print(status(ask("GET http://www.site.test/take")), send(connect("www"), "GET", "/take"))
EOF
    assert_output $'200 200\n200 200'
}

@test "a host gets only its share of the connections, and why says so" {
    run crowd <<'EOF'
clients = [ask("CONNECT silent.site.test:81")]
while len(clients) < 8192 and status(clients[-1]) == "200":
    clients.append(ask("CONNECT silent.site.test:81"))
print(1000 < len(clients) < 8192, status(ask("GET http://www.site.test/take")), send(connect("www"), "GET", "/take"))
EOF
    assert_output 'True 200 200'
    wait_until grep -q 'too many connections' "$AUDIT_LOG"
    run agentctl why bot
    assert_contains 'too many connections'
}

@test "no POST is lost to a server that closes idle connections early, and none is sent twice" {
    run crowd <<'EOF'
random.seed(1)
statuses = set()
for _ in range(400):
    time.sleep(random.uniform(0, 0.006))
    statuses.add(send(connect("hasty"), "POST", "/"))
print(*statuses)
EOF
    assert_output 200
    assert_equal "$(grep -c 'POST / 200' /var/log/web)" 400
}

@test "a POST reuses a connection once its server has been seen to wait, and isn't repeated if that hangs up" {
    run crowd <<'EOF'
# Without a body: a connection isn't kept if nginx happens to answer before that has been sent.
client = connect("www")
send(client, "POST", "/take", "")
send(client, "POST", "/take", "")
time.sleep(2)
for path in "/take", "/take", "/drop":
    print(send(client, "POST", path, ""))
EOF
    assert_output $'200\n200\n502'
    assert_equal "$(grep -c /drop /var/log/web)" 1
    assert_equal "$(tail -3 /var/log/web | cut -d ' ' -f 6 | uniq | wc -l)" 1
    assert_equal "$(head -2 /var/log/web | cut -d ' ' -f 6 | uniq | wc -l)" 2
}

@test "a gateway that is slow to end, as with thousands of tunnels, leaves no cgroup behind" {
    hold_session su bot 'curl -sS http://www.site.test/take >/dev/null'
    wait_until pgrep -x agentsh-gateway
    python3 - "$(pgrep -x agentsh-gateway)" <<'EOF'
import ctypes, os, subprocess, sys, time
PTRACE_SEIZE, PTRACE_O_TRACEEXIT, ALL_CHILDREN = 0x4206, 0x40, 0x40000000
gateway = int(sys.argv[1])
assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, gateway, None, ctypes.c_long(PTRACE_O_TRACEEXIT)) == 0
subprocess.Popen(["agentctl", "stop", "bot"])
assert os.WIFSTOPPED(os.waitpid(gateway, ALL_CHILDREN)[1])
time.sleep(1.5)
EOF
    release_sessions
    PATIENCE=20 assert_nothing_left
}
