#!/usr/bin/env bats
# [service]: the gateway adds the key, which the agent never holds, to the requests that it allows.
# shellcheck disable=SC2016 # scripts expand inside the sandbox
# tier: first
load ../lib/helpers
load ../lib/network

GIT_SERVICE=('[service git]' 'url = https://code.site.test' 'basic = x-access-token'
    'allow = GET /*/info/refs, POST /*/git-upload-pack, POST /shop.git/git-receive-pack')

setup_file() {
    start_servers
    make_agent bot 'type = tmpfs'
    make_agent other 'type = tmpfs'
    head -c 30M /dev/urandom >/srv/large
    git init -q --bare -b main /srv/git/shop.git
    git init -q --bare -b main /srv/git/vault.git
}

setup() {
    serve_api 'allow = POST /v1/*, GET /v1/*, PUT /v1/digest, GET /@*' 'deny = * /v1/admin*' "${GIT_SERVICE[@]}"
    agentctl secret set bot api </root/api.key >/dev/null
    agentctl secret set bot git </root/api.key >/dev/null
    empty_logs
}

teardown() {
    agentctl stop bot >/dev/null
    release_sessions
}

# send REQUEST...: each is Python's spelling of the bytes for one connection to the API. Prints each status.
send() {
    inside "python3 - ${*@Q}" <<'EOF'
import re, socket, ssl, sys
context = ssl.create_default_context()
for request in sys.argv[1:]:
    with context.wrap_socket(socket.create_connection(("api.site.test", 443), 20), server_hostname="api.site.test") as api:
        api.sendall(request.encode().decode("unicode_escape").encode("latin-1"))
        print(*re.findall(r"^HTTP/1.1 (\d+)", api.makefile(errors="replace").read(), re.M))
EOF
}

END='Host: api.site.test\r\nConnection: close\r\n\r\n'

@test "the agent calls an API with a stand-in, by every way in and every route" {
    for way in "${WAYS_IN[@]}"; do
        run via "$way" bot 'echo "$API_KEY"; curl -sS -H "x-api-key: $API_KEY" -d hi https://api.site.test/v1/messages?beta=true'
        assert_output $'agentsh-stand-in-for-api\nhello from the API'
    done
    run inside 'for route in --noproxy=api.site.test --proxy=socks5h://localhost:3128; do for version in 1.1 2; do
        curl -sS "${route%=*}" "${route#*=}" --http$version -w "%{http_version}\n" https://api.site.test/v1/models; done; done'
    assert_equal "$(xargs <<<"${output//hello from the API/}")" '1.1 2 1.1 2'
    assert_nothing_left
    assert_equal "$(requests | uniq -c | xargs)" '4 api POST /v1/messages 200 rule 4 api GET /v1/models 200 rule'
}

@test "the agent pushes to its repository, reads another, and can't push there" {
    run inside 'cd; git clone -q https://code.site.test/shop.git; cd shop; head -c 5M /dev/urandom >blob; git add .
        git -c user.email=bot@test commit -qm work; git push -q origin HEAD:main && echo pushed
        git clone -q https://me:mine@code.site.test/shop.git copy && cmp blob copy/blob && echo cloned
        git ls-remote https://code.site.test/vault.git && echo read
        git push -q https://code.site.test/vault.git HEAD:main'
    assert_failure
    assert_line pushed
    assert_line cloned
    assert_line read
    assert_contains 'nothing may be pushed to /vault'
    assert_equal "$(git -C /srv/git/shop.git log --format=%s)" work
    assert_silent git -C /srv/git/vault.git for-each-ref
}

@test "the key is nowhere that the agent can look" {
    run inside 'curl -fsS https://api.site.test/v1/models; env; agentsh --info; cat /proc/[0-9]*/{environ,cmdline} | tr "\0" " "
        find / \( -path /proc -o -path /usr -o -path /dev \) -prune -o -type f -readable -exec cat {} + | tr "\0" " "
        for version in 1.1 2; do curl -si --compressed --http$version https://api.site.test/v1/echo; done
        curl -si -X TRACE https://api.site.test/v1/models; curl -si https://api.site.test/other'
    assert_line 'hello from the API'
    assert_contains 'x-api-key: ********'
    assert_contains 'BEGIN CERTIFICATE'
    refute_contains "${API_KEY:7}"
    refute_contains 'PRIVATE KEY'

    run bash -c 'agentctl explain bot; agentctl explain bot --json; agentctl check bot; agentctl secret list bot
        agentctl why bot; cat /var/log/syslog /var/log/agentsh/*'
    assert_contains 'x-api-key: %s'
    refute_contains "$API_KEY"
}

@test "the key goes to its own host alone" {
    run inside 'curl -sSL -H "x-api-key: $API_KEY" https://api.site.test/v1/moved
        curl -sS -H "x-api-key: $API_KEY" https://www.site.test/headers
        curl -sS -H "Host: www.site.test" https://api.site.test/v1/models
        curl -sS --http1.1 --request-target https://www.site.test/v1/models https://api.site.test
        curl -sS --connect-to ::api.site.test: https://www.site.test/v1/models
        curl -sS http://api.site.test:443/v1/models http://api.site.test/v1/models'
    assert_equal "$(grep -c '^x-api-key: agentsh-stand-in-for-api' <<<"$output")" 2
    assert_equal "$(grep -c 'it names another host than the one dialled' <<<"$output")" 2
    assert_contains 'unrecognized name'
    assert_contains 'which takes https://'
    assert_contains 'allow = api.site.test:80'
    assert_equal "$(served)" 'GET /v1/moved'
}

@test "no credential of the agent's own reaches the service" {
    run inside 'curl -sS -u me:mine -b session=mine -H "X-API-Key: mine" -H "x_api_key: mine" -H "Api-Key: mine" \
        -H "X-Other: $API_KEY" -H "Connection: x-api-key" -H "X-Kept: yes" \
        "https://api.site.test/v1/models?a=1&access_token=mine&API%5FKEY=mine&token=mine&%5Baccess_token%5D=mine&+api.key%00x=mine&b=$API_KEY&c=3"'
    assert_output 'hello from the API'
    assert_equal "$(served)" 'GET /v1/models?a=1&c=3'
    assert_equal "$(jq -r '.headers[]' /var/log/api | grep -vE '^(user-agent|accept|accept-encoding):')" \
        "host: api.site.test"$'\n'"x-api-key: $API_KEY"$'\n''x-kept: yes'
}

@test "a service can't be reached around its rules, by a wider rule or by its address" {
    serve_api 'allow = GET /v1/*' '[network]' 'allow = *:*, 192.0.2.10:443'
    run inside 'curl -sS -X DELETE https://api.site.test/v1/x
        curl -sS -X DELETE --connect-to ::192.0.2.10: https://api.site.test/v1/x
        curl -sS -X DELETE --connect-to ::www.site.test: https://api.site.test/v1/x'
    assert_equal "$(grep -c '^curl: ' <<<"$output")" 2
    assert_silent served
}

@test "a refusal is a 403 that names the line, and why shows it" {
    run inside 'curl -sS -w "%{http_code}\n" -X DELETE "https://api.site.test/v1/files/7?token=private" https://api.site.test/v1/admin/keys'
    assert_output 'agentsh: not in the policy; to allow it, add to [service api]: allow = DELETE /v1/files/7
403
agentsh: denied; to allow it, take out of [service api]: deny = * /v1/admin*
403'
    assert_nothing_left
    assert_equal "$(requests)" $'api DELETE /v1/files/7 403 no rule\napi DELETE /v1/admin/keys 403 denied'
    refute grep '"event":"request".*private' "$AUDIT_LOG"
    run agentctl why bot
    assert_contains '[service api]'
    assert_contains 'allow = DELETE /v1/files/7'
    assert_contains 'deny = * /v1/admin*'
}

@test "a path that could be read two ways is refused, in both versions of HTTP, and a scoped package isn't" {
    local paths=(/v1/../x /v1/%2e%2e/x /v1/.%2E/x '/v1/..;/x' /v1/./admin /v1//admin '/v1;a/admin' /v1/%252e%252e/x /v1/x%2f..%2f..%2fy
        '/v1/..\x' /v1/..%5cx /v1/%61dmin /v1/ADMIN /v1/x%00 /v1/%c0%ae%c0%ae/x /v1/%u002e /v1/..%20/x /@a%2f..%2fb /@a%2f..
        '/v1/x?_method=DELETE' '/v1/x?[_method]=DELETE' /v1%2fx /v1/%2Fadmin /v1/x%0d%0a)
    run inside "for version in 1.1 2; do for path in ${paths[*]@Q}; do
        curl -so /dev/null -w '%{http_code}\n' --http\$version --request-target \"\$path\" https://api.site.test; done; done"
    assert_equal "$(uniq -c <<<"$output" | xargs)" "$((2 * ${#paths[@]})) 403"
    assert_silent served

    run inside 'curl -sS https://api.site.test/@scope%2fname https://api.site.test/v1/caf%C3%A9%20x'
    assert_equal "$(served)" $'GET /@scope%2fname\nGET /v1/caf%C3%A9%20x'
}

@test "an escape passes as it was sent, where each reading of the path is allowed, and a line can name it" {
    serve_api 'allow = GET /v1/*, GET /api/v4/projects/team%2Fshop'
    local paths=(/api/v4/projects/team%2Fshop /v1/resolve/refs%2Fpr%2F1/a /v1/C%23%3F%20100%25.md '/v1/a;b=1//c')
    run inside "for path in ${paths[*]@Q} /api/v4/projects/team%2fvault /api/v4/projects/team/shop; do
        curl -sS \"https://api.site.test\$path\"; done"
    assert_equal "$(served)" "$(printf 'GET %s\n' "${paths[@]}")"
    assert_contains 'allow = GET /api/v4/projects/team%2Fvault'
    assert_nothing_left
    run agentctl why bot
    assert_line 'allow = GET /api/v4/projects/team%2Fvault'
}

@test "a request whose framing or method could be read two ways reaches no server" {
    local post='POST /v1/x HTTP/1.1\r\n' hidden='DELETE /x HTTP/1.1\r\n\r\n'
    local requests=("${post}Content-Length: 0\r\nContent-Length: 22\r\n$END$hidden"
        "${post}Content-Length: 4\r\nTransfer-Encoding: chunked\r\n${END}0\r\n\r\n$hidden"
        "${post}Transfer-Encoding: identity\r\n$END$hidden" "${post}Transfer-Encoding: gzip, chunked\r\n${END}0\r\n\r\n"
        "${post}Transfer-Encoding : chunked\r\n${END}0\r\n\r\n" "${post}Content-Length: +22\r\n$END$hidden"
        "${post}X: a\rContent-Length: 22\r\n$END" "${post}X: a\0\r\n$END" "${post}Host: www.site.test\r\n$END"
        "${post}X-HTTP-Method-Override: DELETE\r\n$END" "${post}X_Original_URL: /x\r\n$END"
        "GET /v1/x HTTP/1.1\r\nContent-Length: 22\r\n$END$hidden" "TRACE /v1/x HTTP/1.1\r\n$END" "get /v1/x HTTP/1.1\r\n$END"
        "CONNECT www.site.test:443 HTTP/1.1\r\n$END" "OPTIONS * HTTP/1.1\r\n$END" 'GET /v1/x\r\n\r\n'
        'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n')
    run send "${requests[@]}"
    assert_equal "$(grep -cxE '40[03]' <<<"$output")" "${#requests[@]}"
    assert_silent served
}

@test "a request behind an allowed one, or behind an offer to upgrade, is judged too" {
    local hidden="DELETE /x HTTP/1.1\r\n$END"
    run send "GET /v1/a HTTP/1.1\r\n\r\n$hidden" \
        "GET /v1/b HTTP/1.1\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n\r\n$hidden" \
        "GET /v1/c HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n$hidden" \
        "POST /v1/d HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;x=y\r\na\r\n0\r\nX-Api-Key: mine\r\n\r\n$hidden"
    assert_equal "$(uniq -c <<<"$output" | xargs)" '4 200 403'
    assert_equal "$(served | xargs)" 'GET /v1/a GET /v1/b GET /v1/c POST /v1/d'
    refute grep -i h2c /var/log/api
}

@test "large bodies arrive whole in both directions, also many on one connection" {
    run inside 'cd; for version in 1.1 2; do
            curl -sS --http$version -o a https://api.site.test/v1/large; sha256sum <a | cut -c -64
            curl -sS --http$version -T a https://api.site.test/v1/digest
            curl -sS --http$version -T - https://api.site.test/v1/digest <a
        done
        curl -sS --no-progress-meter -Z -T "{a,a,a}" https://api.site.test/v1/digest'
    assert_equal "$(uniq -c <<<"$output" | xargs)" "9 $(sha256sum </srv/large | cut -c -64)"
    run inside 'curl -sS --no-progress-meter -Z --parallel-max 100 "https://api.site.test/v1/[1-300]"'
    assert_equal "$(uniq -c <<<"$output" | xargs)" '300 hello from the API'
}

@test "events, uploads and a WebSocket pass unbuffered" {
    run inside 'for version in 1.1 2; do curl -sSN -m 20 --http$version https://api.site.test/v1/events |
        while read -r line; do echo "$line"; [[ $line = *second ]] || curl -sS https://api.site.test/v1/taken; done; done'
    assert_output $'data: first\ndata: second\ndata: first\ndata: second'
    run send "POST /v1/first-line HTTP/1.1\r\nTransfer-Encoding: chunked\r\n${END}3\r\nabc\r\n"
    assert_output 200

    run inside python3 <<'EOF'
import socket, ssl
api = ssl.create_default_context().wrap_socket(socket.create_connection(("api.site.test", 443), 20), server_hostname="api.site.test")
api.sendall(b"GET /v1/socket HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: a2V5\r\n\r\n")
heard = api.makefile("rb")
while heard.readline().strip():
    pass
for word in b"ping", b"pong":
    api.sendall(b"\x81\x84\0\0\0\0" + word)
    print(heard.read(6)[2:].decode())
EOF
    assert_output $'PING\nPONG'
}

@test "a server's bad certificate is refused with the reason, before the key is sent" {
    serve_api 'url = https://api.site.test:8443 https://api.deep.site.test'
    run inside 'curl -sS -w "%{http_code}\n" https://api.site.test:8443/v1/x https://api.deep.site.test/v1/x'
    assert_output 'agentsh: no answer from api.site.test:8443: its certificate is refused: self-signed certificate
502
agentsh: no answer from api.deep.site.test:443: its certificate is refused: hostname mismatch
502'

    # The host stops trusting the root, but trusts another of the same name.
    cp /etc/ssl/certs/ca-certificates.crt /root/bundle
    openssl req -x509 -key /root/untrusted.key -subj /CN=root.test >/etc/ssl/certs/ca-certificates.crt
    run inside 'curl -sS https://api.site.test/v1/x'
    cp /root/bundle /etc/ssl/certs/ca-certificates.crt
    assert_contains 'its certificate is refused'
    assert_silent served
}

# The gateway would also drop such a server after the handshake, and only the server can tell the two apart.
@test "the gateway breaks off the handshake with a server whose certificate is bad" {
    detached setsid --fork python3 -c "
import pathlib, socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('/root/untrusted.crt', '/root/untrusted.key')
listener = socket.create_server(('192.0.2.10', 9443))
pathlib.Path('/root/listening').touch()
try:
    context.wrap_socket(listener.accept()[0], server_side=True)
    outcome = 'completed'
except OSError as failure:
    outcome = str(failure)
pathlib.Path('/root/handshake').write_text(outcome)"
    wait_until test -e /root/listening
    serve_api 'url = https://api.site.test:9443'
    run inside 'curl -sS https://api.site.test:9443/v1/x'
    wait_until test -s /root/handshake
    grep -q ALERT_UNKNOWN_CA /root/handshake || fail "the server got no alert: $(</root/handshake)"
    assert_contains 'its certificate is refused'
}

@test "a rule that could never match fails check and refuses the login, and the one that they suggest holds" {
    serve_api 'deny = DELETE /v1/files/{id}'
    refute --saying 'bot.conf:[0-9]+: deny: .*write DELETE /v1/files/\*' agentctl check bot
    run inside true
    assert_login_refused 'write DELETE /v1/files/\*'
    serve_api 'deny = DELETE /v1/files/*'
    run inside 'curl -sS -w "%{http_code}\n" -X DELETE https://api.site.test/v1/files/7'
    assert_line 403
    refute --saying 'write \*.site.test:443' agentctl allow bot .site.test:443
}

@test "each account has its own CA and its own keys, and the host trusts neither CA" {
    write_policy other 'type = tmpfs' '[network]' 'mode = allow' '[service api]' 'url = https://api.site.test' 'header = x-api-key: %s'
    run via su other 'curl -sS https://api.site.test/v1/x'
    assert_contains '[service api] has no key'
    via su other 'cat /run/agentsh/ca.crt' >/root/other.crt
    inside 'cat /run/agentsh/ca.crt' >/root/bot.crt

    hold_session su bot
    beside curl -fsS -x 127.0.0.1:3128 --cacert /root/bot.crt https://api.site.test/v1/x
    run beside curl -sS -x 127.0.0.1:3128 --cacert /root/other.crt https://api.site.test/v1/x
    assert_status 60
    run beside curl -sS -x 127.0.0.1:3128 https://api.site.test/v1/x
    assert_status 60
}

@test "a certificate is made once for many connections, and passes the strictest checks" {
    run inside 'for _ in 1 2; do openssl s_client -x509_strict -verify_return_error -verify_hostname api.site.test \
        -connect api.site.test:443 </dev/null 2>/dev/null | openssl x509 -noout -serial -checkend 500000; done'
    assert_success
    assert_equal "$(sort -u <<<"$output" | grep -c '^serial=')" 1
}

@test "nothing that reads the agent's bytes is root, or can open a key" {
    hold_session su bot 'curl -fsS https://api.site.test/v1/x'
    local name
    for name in gateway resolve key-rea; do
        assert_equal "$(ps -o user= -C "agentsh-$name")" _agentsh
    done
    for name in gateway resolve; do
        run cat "/proc/$(pgrep -x "agentsh-$name")/status"
        assert_line $'Seccomp:\t2'
        assert_line $'CapPrm:\t0000000000000000'
    done
    for name in gateway key-rea; do
        refute --saying 'Permission denied' setpriv --reuid _agentsh --regid nogroup --clear-groups cat "/proc/$(pgrep -x "agentsh-$name")/maps"
    done
    refute --saying 'Permission denied' setpriv --reuid _agentsh --regid nogroup --clear-groups cat "$POLICY_DIR/secrets/bot/api"
    refute --saying 'Permission denied' setpriv --reuid _agentsh --regid nogroup --clear-groups cat /run/agentsh/bot.ca
}

@test "a service on the host's loopback may be plain HTTP, and no other may" {
    allow '' '[service local]' 'url = http://localhost:8001' 'header = Authorization: Bearer %s' 'key = /root/local.key' 'allow = GET /headers'
    (umask 077 && echo short >/root/local.key)
    run inside 'curl -sS http://localhost:8001/headers http://127.0.0.1:8001/'
    assert_line 'Authorization: Bearer short'
    assert_contains 'add to [service local]: allow = GET /'

    allow '' '[service local]' 'url = http://www.site.test'
    run agentctl check bot
    assert_status 1
    assert_contains 'would cross the Internet unencrypted'
    allow '' 'private = 10.0.0.0/8' '[service local]' 'url = http://www.site.test http://inside.site.test'
    run inside 'curl -sS http://www.site.test http://inside.site.test'
    assert_contains 'too public for an http:// service'
    assert_line 'served by 10.9.9.9'
}

@test "a service is reached through the upstream proxy, which sees no key" {
    serve_api '[network]' 'upstream = http://10.9.9.9:8080'
    run inside 'curl -sS https://api.site.test/v1/x'
    assert_output 'hello from the API'
    assert_equal "$(</var/log/upstream)" 'CONNECT api.site.test:443 HTTP/1.1'
}

@test "without the host's CAs, check and the agent are told what to install" {
    mv /etc/ssl/certs/ca-certificates.crt /root/bundle
    run bash -c 'agentctl check bot; su bot -c "curl -sS https://api.site.test/v1/x"'
    mv /root/bundle /etc/ssl/certs/ca-certificates.crt
    assert_contains 'install ca-certificates'
    assert_contains 'is ca-certificates installed?'
}

@test "a request is logged even if the gateway is killed before its answer" {
    local ask='curl -sS -X POST https://api.site.test/v1/slow &>/dev/null </dev/null &'
    hold_session su bot "$ask true"
    wait_until grep -q slow /var/log/api
    release_sessions
    assert_nothing_left
    assert_equal "$(requests)" 'api POST /v1/slow 0 abandoned'

    empty_logs
    hold_session su bot "curl -fsS https://api.site.test/v1/x; $ask true"
    wait_until grep -q slow /var/log/api
    kill -KILL "$(pgrep -x agentsh-gateway)"
    wait_until grep -q abandoned "$AUDIT_LOG"
    assert_equal "$(requests)" $'api GET /v1/x 200 rule\napi POST /v1/slow 0 abandoned'
}
