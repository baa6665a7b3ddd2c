"""The service that half of the accounts call at each login, through their gateways, and what the drafts call."""
import http.server
import json
import subprocess
import threading

KEY = "made-up-key-0123456789"
POLICY = ["[network]", "mode = allow", "private = 10.9.9.9/32",
          "[service api]", "url = http://10.9.9.9:8000", "header = x-api-key: %s", "env = API_KEY", "allow = GET /allowed"]
SITE = "192.0.2.10"
served, wrong = [], []
billed, visited = [], []  # the runs whose requests reached the model, and (host, run) for those that reached the site


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        right = self.path == "/allowed" and self.headers["x-api-key"] == KEY
        (served if right else wrong).append(self.path)
        self.send_response(200 if right else 401)
        self.end_headers()

    def log_message(self, *_):
        pass


class Model(Handler):
    """Each answer is 1,000 tokens."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        billed.append(request["messages"][0]["content"])
        reply = b'{"type":"message","usage":{"input_tokens":0,"output_tokens":1000}}'
        self.send_response(200)
        self.send_header("Content-Length", len(reply))
        self.end_headers()
        self.wfile.write(reply)


class Site(Handler):
    def do_GET(self):
        visited.append((self.headers["Host"], self.path[1:]))
        self.send_response(200)
        self.end_headers()


def start():
    for address in "10.9.9.9", SITE:
        subprocess.run(["ip", "address", "add", address, "dev", "lo"], check=True)
    with open("/etc/hosts", "a", encoding="ascii") as hosts:
        hosts.write(f"{SITE} yes.test no.test\n")
    http.server.HTTPServer.request_queue_size = 256
    for address, handler in (("10.9.9.9", 8000), Handler), (("10.9.9.9", 8001), Model), ((SITE, 80), Site):
        threading.Thread(target=http.server.HTTPServer(address, handler).serve_forever, daemon=True).start()
