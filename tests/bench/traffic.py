"""Real clients through a service, against the same direct. The server is nginx, and so is the peer."""
import pathlib

from harness import heading, interleave, make_agent, row, shell, verdict
from work import HEAVY_ROUNDS, timed_ms

SITE = "https://files.test"
NGINX = """
events { worker_connections 4096; }
http {
    access_log off;
    keepalive_requests 100000;
    server {
        listen 192.0.2.3:443 ssl http2 backlog=4096;
        ssl_protocols TLSv1.3;
        ssl_certificate /usr/local/share/ca-certificates/files.crt;
        ssl_certificate_key /root/files.key;
        root /var/tmp/files;
    }
}
"""
# What any proxy that ends TLS costs: one worker, with kept connections, and no rules, key or log.
PEER = """
pid /run/peer.pid;
events { worker_connections 4096; }
http {
    access_log off;
    keepalive_requests 100000;
    upstream files { server 192.0.2.3:443; keepalive 64; keepalive_requests 100000; }
    server {
        listen 192.0.2.4:443 ssl http2 backlog=4096;
        ssl_protocols TLSv1.3;
        ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
        ssl_certificate /usr/local/share/ca-certificates/files.crt;
        ssl_certificate_key /root/files.key;
        location / {
            proxy_pass https://files;
            proxy_ssl_protocols TLSv1.3;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_buffering off;
            proxy_buffer_size 128k;
            proxy_buffers 4 128k;
        }
    }
}
"""
NPM = "npm ci --cache ../cache --no-audit --no-update-notifier --fetch-retries 0"
FRESH_PROJECT = ("export NODE_EXTRA_CA_CERTS=${NODE_EXTRA_CA_CERTS-/usr/local/share/ca-certificates/files.crt}; "
                 "rm -rf shop cache; cp -r /usr/local/share/shop .; cd shop")
ROWS = {"npm": ("npm ci of 1,000 packages", NPM, FRESH_PROJECT, 1.1),
        "http1": ("A download of 1 GiB, by HTTP/1.1", f"curl -sSf --http1.1 {SITE}/large", "", 1.15),
        "http2": ("A download of 1 GiB, by HTTP/2", f"curl -sSf --http2 {SITE}/large", "", 1.15),
        "small": ("2,000 small requests on one connection", f"curl -sSf --http1.1 '{SITE}/small?[1-2000]'", "", 1.5)}


def prepare() -> None:
    pathlib.Path("/root/nginx.conf").write_text(NGINX)
    pathlib.Path("/root/peer.conf").write_text(PEER)
    shell("ip address add 192.0.2.4/32 dev lo")
    shell("ip address add 192.0.2.3/32 dev lo; echo 192.0.2.3 files.test >>/etc/hosts; "
          "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=files.test "
          "-addext subjectAltName=DNS:files.test -keyout /root/files.key "
          "-out /usr/local/share/ca-certificates/files.crt 2>/dev/null; update-ca-certificates &>/dev/null; "
          f"python3 -B /src/tests/mocks/make_packages.py 1000 {SITE} /var/tmp/files /usr/local/share/shop; "
          "head -c 1G /dev/urandom >/var/tmp/files/large; echo hello >/var/tmp/files/small; "
          "mkdir /mnt/projects; mount -t tmpfs -o mode=1777 none /mnt/projects; nginx -c /root/nginx.conf; "
          "nginx -c /root/peer.conf")
    service = ("type = tmpfs", "[network]", "mode = allow", "[service files]", f"url = {SITE}")
    make_agent("keyless", *service)
    make_agent("keyed", *service, "header = x-api-key: %s")
    shell("echo made-up-key-0123456789 | agentctl secret set keyed files")


def through_peer_ms(work: str, before: str) -> float:
    shell("sed -i s/^192.0.2.3/192.0.2.4/ /etc/hosts")
    try:
        return timed_ms("plain", "/mnt/projects", work, before)
    finally:
        shell("sed -i s/^192.0.2.4/192.0.2.3/ /etc/hosts")


def measure(name: str) -> None:
    """Both sides work in a tmpfs."""
    title, work, before, target = ROWS[name]
    figures = interleave({"direct": lambda: timed_ms("plain", "/mnt/projects", work, before),
                          "through nginx as a proxy": lambda: through_peer_ms(work, before),
                          "through a service with no key": lambda: timed_ms("keyless", "~", work, before),
                          "through one with a key": lambda: timed_ms("keyed", "~", work, before)}, HEAVY_ROUNDS)
    heading(title)
    for label, figure in figures.items():
        ratio = figure.median / figures["direct"].median
        row(label, figure, f"{ratio:.2f}x" if label == "direct" or "nginx" in label else verdict(ratio, target))


def traffic() -> None:
    prepare()
    try:
        for name in ROWS:
            measure(name)
    finally:
        shell("kill $(cat /run/peer.pid /run/nginx.pid); rm -r /var/tmp/files")
