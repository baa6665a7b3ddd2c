#!/usr/bin/env python3
"""Usage: mock_renewals.py PORT

Servers whose keys expire, and the OAuth server that renews those. Each request becomes a line of /var/log/keyed, or of
/var/log/oauth. These files in /var/tmp/vault steer them:

    good      the one access token that is taken
    refresh   the one refresh token, which each renewal replaces
    client    the client's id and secret, if a renewal must have those
    lasts     the seconds that an access token is said to last
    hold      while it exists, a renewal that has been made isn't answered
"""
import hashlib
import http.server
import json
import pathlib
import secrets
import socket
import socketserver
import ssl
import sys
import time
import urllib.parse

import mock_models
import mock_services
import mock_subscriptions

VAULT = pathlib.Path("/var/tmp/vault")


def noted(name, default=""):
    return (VAULT / name).read_text().strip() if (VAULT / name).exists() else default


def renew(kind, body):
    asked = json.loads(body) if kind == "application/json" else dict(urllib.parse.parse_qsl(body.decode()))
    if f"{asked.get('client_id', '')} {asked.get('client_secret', '')}".strip() != noted("client"):
        return mock_models.whole({"error": "invalid_client"}, 401)
    if (asked["grant_type"], asked["refresh_token"]) != ("refresh_token", noted("refresh")):
        return mock_models.whole({"error": "invalid_grant", "error_description": asked["refresh_token"]}, 400)
    (VAULT / "good").write_text(f"made-up-token-{secrets.token_hex(12)}")
    (VAULT / "refresh").write_text(f"made-up-refresh/+&={secrets.token_hex(12)}")
    text = json.dumps({"access_token": noted("good"), "refresh_token": noted("refresh"), "token_type": "Bearer",
                       "expires_in": int(noted("lasts", "3600"))})
    return 200, iter([text[:20].encode(), text[20:].encode()]), ("Content-Type", "application/json")


class Keyed(mock_services.Services, http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def parse_request(self):
        parsed = http.server.BaseHTTPRequestHandler.parse_request(self)
        self.method, self.command = self.command, "SERVICE"
        return parsed

    def do_SERVICE(self):
        if self.path.endswith("/token"):
            self.serve_token()
        elif ".amazonaws.com" in self.headers["Host"]:
            self.serve_aws()
        else:
            self.serve_bearer()

    def serve_token(self):
        reply = renew(self.headers["Content-Type"], self.read_body())
        mock_models.log("oauth", f"{reply[0]} {self.headers['Content-Type']}")
        while (VAULT / "hold").exists():
            time.sleep(0.02)
        self.answer(*reply)

    def serve_aws(self):
        import mock_aws  # only some hosts have AWS's library
        reply = mock_aws.respond(self, self.read_body())
        mock_models.log("keyed", f"{self.method} {self.path} {reply[0]}")
        self.answer(*reply)

    def serve_bearer(self):
        given = self.headers["Authorization"] or ""
        is_good = given == f"Bearer {noted('good')}" and self.path != "/never"
        mock_models.log("keyed", f"{self.method} {self.path} {200 if is_good else 401}")
        if not is_good and self.path == "/hasty":
            self.answer(401, b"", ("Connection", "close"))
            self.read_body()
            return

        body = self.read_body()
        if not is_good:
            self.answer(401, f"refused: {given}\n".encode(), ("WWW-Authenticate", 'Bearer error="invalid_token"'))
        elif self.headers["Host"] in mock_subscriptions.HOSTS:
            self.answer(*mock_subscriptions.respond(self, body))
        elif self.path == "/broken":
            self.answer(500, b"half done\n")
        elif self.path == "/echo":
            self.answer(200, str(self.headers).encode())
        else:
            self.answer(200, hashlib.sha256(body).hexdigest().encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    request_queue_size = 512


server = Server(("::", int(sys.argv[1])), Keyed)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/root/site.crt", "/root/site.key")
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
mock_models.log("keyed", "")
server.serve_forever()
