# shellcheck shell=bash
# What the network tests share. Every address here is on the test host's own loopback.

# start_servers: see network-servers. Names below site.test lead to 192.0.2.10, with a trusted certificate.
start_servers() {
    local address
    for address in 192.0.2.10 10.9.9.9 169.254.7.7 2001:db8::10; do
        ip address add "$address" dev lo
    done
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site.test \
        -addext 'subjectAltName=DNS:*.site.test' -keyout /root/site.key -out /root/site.crt 2>/dev/null
    cat /root/site.crt >>/etc/ssl/certs/ca-certificates.crt
    touch /var/log/{dns,web,upstream}
    detached setsid --fork /src/tests/login/network-servers
    wait_until test -e /var/log/servers
}

# allow RULES [LINE...]: bot's policy from its next login.
allow() {
    write_policy bot 'type = tmpfs' '[network]' 'mode = allow' "allow = $1" "${@:2}"
}

inside() {
    via su bot "$1"
}
