"""The service that half of the accounts call at each login, through their gateways."""
import http.server
import subprocess
import threading

KEY = "made-up-key-0123456789"
POLICY = ["[network]", "mode = allow", "private = 10.9.9.9/32",
          "[service api]", "url = http://10.9.9.9:8000", "header = x-api-key: %s", "env = API_KEY", "allow = GET /allowed"]
served, wrong = [], []


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        right = self.path == "/allowed" and self.headers["x-api-key"] == KEY
        (served if right else wrong).append(self.path)
        self.send_response(200 if right else 401)
        self.end_headers()

    def log_message(self, *_):
        pass


def start():
    subprocess.run(["ip", "address", "add", "10.9.9.9", "dev", "lo"], check=True)
    http.server.HTTPServer.request_queue_size = 256
    threading.Thread(target=http.server.HTTPServer(("10.9.9.9", 8000), Handler).serve_forever, daemon=True).start()
