#!/usr/bin/env python3
"""Servers whose keys expire, on port 9443 of every name. Each request becomes a line of /var/log/keyed."""
import hashlib
import http.server
import pathlib
import socket
import socketserver
import ssl

import mock_services

GOOD_KEY = pathlib.Path("/var/tmp/vault/good")


def log(name, line):
    with open(f"/var/log/{name}", "a") as file:
        print(line, file=file)


class Keyed(mock_services.Services, http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_SERVICE(self):
        given = self.headers["Authorization"] or ""
        is_good = given == f"Bearer {GOOD_KEY.read_text().strip()}" and self.path != "/never"
        log("keyed", f"{self.method} {self.path} {200 if is_good else 401}")
        if not is_good and self.path == "/hasty":
            self.answer(401, b"", ("Connection", "close"))
            self.read_body()
            return

        body = self.read_body()
        if not is_good:
            self.answer(401, f"refused: {given}\n".encode(), ("WWW-Authenticate", 'Bearer error="invalid_token"'))
        elif self.path == "/broken":
            self.answer(500, b"half done\n")
        elif self.path == "/echo":
            self.answer(200, str(self.headers).encode())
        else:
            self.answer(200, hashlib.sha256(body).hexdigest().encode() + b"\n")


class Server(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6
    request_queue_size = 512


server = Server(("::", 9443), Keyed)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/root/site.crt", "/root/site.key")
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
log("keyed", "")
server.serve_forever()
