"""Behind nginx: who issues docker-registry's tokens, and GitHub's LFS. Also a server that never answers."""
import base64
import http.server
import json
import pathlib
import resource
import socket
import ssl
import subprocess
import threading
import time
import urllib.parse

KEY = pathlib.Path("/root/api.key").read_text().strip()
USERS = {f"bot:{KEY}": "bot", f"x-access-token:{KEY}": "bot", "mallory:her-own": "mallory"}
# How an answer is written, by the request's parameter "form".
FORMS = {"": json.dumps,
         "large": lambda body: json.dumps({"scope": " " * (3 << 20)} | body),
         "trailing": lambda body: json.dumps(body) + " OK",
         "text": urllib.parse.urlencode}


def encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def signed(claims: dict) -> str:
    certificate = ssl.PEM_cert_to_DER_cert(pathlib.Path("/root/issuer.crt").read_text())
    header = {"typ": "JWT", "alg": "RS256", "x5c": [base64.b64encode(certificate).decode()]}
    text = ".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", "/root/issuer.key"],
                                        input=text.encode())
    return f"{text}.{encoded(signature)}"


def download_of(item: dict) -> dict:
    """GitHub has both kinds of link."""
    if item["size"] % 2:
        return {"href": f"https://media.githubusercontent.com/lfs/{item['oid']}",
                "header": {"Authorization": "RemoteAuth made-up-token-for-media"}}
    return {"href": f"https://github-cloud.githubusercontent.com/lfs/{item['oid']}"
                    "?X-Amz-Signature=5e1f&actor_id=0&token=1"}


class Issuer(http.server.BaseHTTPRequestHandler):
    def answer(self, status: int, body: dict, kind: str = "application/json") -> None:
        form = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query).get("form", [""])[0]
        data = FORMS[form](body).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def user(self) -> str:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        return USERS.get(base64.b64decode(value).decode(), "") if scheme == "Basic" else ""

    def do_GET(self) -> None:
        """Anyone may pull what is public, and a user may pull and push under their own name."""
        access = []
        for scope in urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query).get("scope", []):
            kind, name, _ = scope.split(":")
            owner = name.split("/")[0]
            actions = ["pull", "push"] if self.user() in (owner, "bot") else ["pull"] * (owner == "public")
            access.append({"type": kind, "name": name, "actions": actions})
        now = int(time.time())
        token = signed({"iss": "issuer", "aud": "registry", "sub": self.user(), "nbf": now - 60, "exp": now + 900,
                        "access": access})
        self.answer(200, {"token": token, "access_token": token, "expires_in": 900,
                          **({"refresh_token": "made-up-refresh-token"} if self.user() else {})})

    def do_POST(self) -> None:
        """To an upload it says that it has each object already."""
        batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        objects = batch.get("objects", [])
        if batch.get("operation") == "download":
            objects = [item | {"authenticated": True, "actions": {"download": download_of(item)}} for item in objects]
        self.answer(200 if self.user() else 401, {"objects": objects}, "application/vnd.git-lfs+json")


def keep_silent(listener: socket.socket) -> None:
    clients = []
    while True:
        clients.append(listener.accept()[0])


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
threading.Thread(target=keep_silent, args=(socket.create_server(("192.0.2.10", 81), backlog=4096),)).start()
http.server.ThreadingHTTPServer(("127.0.0.1", 5001), Issuer).serve_forever()
