# shellcheck shell=bash
# A real docker-registry that stands in for Docker Hub, on the test host's own loopback. Load network first.

REGISTRY_LOG=/var/log/registry

registry_listens() {
    [[ $(ss -Hltn src 192.0.2.10:443) ]]
}

# start_registry: it takes pushes from anyone, and has the image busybox.
start_registry() {
    ip address add 192.0.2.10 dev lo
    ip address add 192.0.2.11 dev lo
    printf '%s\n' '192.0.2.10 registry-1.docker.io registry.site.test' \
        '192.0.2.11 mirror.site.test www.site.test other.site.test' >>/etc/hosts
    make_certificates registry-1.docker.io
    cat >/root/registry.yml <<-END
	version: 0.1
	log: {level: error}
	storage: {filesystem: {rootdirectory: /var/tmp/registry}}
	http: {addr: "192.0.2.10:443", tls: {certificate: /root/site.crt, key: /root/site.key}}
	END
    detached setsid --fork sh -c "OTEL_TRACES_EXPORTER=none exec docker-registry serve /root/registry.yml >>$REGISTRY_LOG"
    wait_until registry_listens
    publish_programs busybox /bin/sh
}

# publish_programs NAME COMMAND [PROGRAM...]: an image of busybox and those, with the test host's libraries.
publish_programs() {
    local root=/var/tmp/image-$1 file
    mkdir -p "$root"/{bin,etc,tmp}
    for file in /usr/bin/busybox "${@:3}" $(ldd /usr/bin/busybox "${@:3}" | grep -o '[[:space:]]/[^ ]*' | sort -u); do
        install -D "$file" "$root$file"
    done
    chroot "$root" /usr/bin/busybox --install -s /bin
    install -m 4755 /dev/null "$root/bin/setuid"
    install -o 999 -g 999 -m 600 /dev/null "$root/etc/theirs"
    chmod 1777 "$root/tmp"
    tar -C "$root" --numeric-owner -c . | gzip -1 >"$root.tar.gz"
    /src/tests/containers/publish "$1" "$2" "$root.tar.gz"
}

# serve_files DIRECTORY: as mirror.site.test and its neighbours, by HTTP and HTTPS.
serve_files() {
    detached setsid --fork python3 -c 'import http.server, os, ssl, sys, threading
os.chdir(sys.argv[1])
plain, secure = (http.server.ThreadingHTTPServer(("192.0.2.11", port), http.server.SimpleHTTPRequestHandler) for port in (80, 443))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/root/site.crt", "/root/site.key")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=plain.serve_forever).start()
secure.serve_forever()' "$1"
    wait_until curl -so /dev/null https://mirror.site.test/
}

# allow_rootless_podman NAME: lets that ordinary account run Podman, as a host with logind and tun would.
allow_rootless_podman() {
    [[ -e /dev/net/tun ]] || { mkdir -p /dev/net && mknod -m 666 /dev/net/tun c 10 200; }
    install -d -o "$1" -g "$1" -m 700 "/var/tmp/$1"
    # shellcheck disable=SC2016 # the inner shell expands it
    runuser -u "$1" -- sh -ec 'cd; mkdir -p .config/containers .local; ln -s "/var/tmp/$USER" .local/share
        printf "[storage]\ndriver = \"overlay\"\n" >.config/containers/storage.conf
        grep -v "^crun =" /usr/share/agentsh/containers/containers.conf >.config/containers/containers.conf
        cp /usr/share/agentsh/containers/registries.conf .config/containers'
}

downloads() {
    grep -c '"GET /v2/.*/blobs/' "$REGISTRY_LOG" || true
}

# first_id NAME: the start of the agent's range.
first_id() {
    sed -n "s/^$1:\([0-9]*\):65536$/\1/p" /etc/security/agentsh/ids
}
