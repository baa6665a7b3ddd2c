"""GitHub, and GitLab's paths, for the real git, git-lfs and gh. lib/github.bash starts it.

Repositories are /srv/git/OWNER/NAME.git, served by git http-backend. It takes the token that is in /root/api.key at
that moment. Each request becomes a line of /var/log/github, and each change by the API one of /var/log/github-changes.
"""
import base64
import hashlib
import http.server
import json
import pathlib
import re
import ssl
import urllib.parse

import graphql

import mock_services

ROOT = pathlib.Path("/srv/git")
OBJECTS = pathlib.Path("/srv/lfs")
LINK_TOKEN = "RemoteAuth made-up-token-for-one-link"
LFS_TYPE = "application/vnd.git-lfs+json"
pulls = []
locks = []


def note(name, line):
    with open(f"/var/log/{name}", "a") as log:
        print(line, file=log)


def id_of(full_name):
    return "R_" + hashlib.sha256(full_name.encode()).hexdigest()[:12]


def page(nodes):
    return {"nodes": nodes, "totalCount": len(nodes), "pageInfo": {"hasNextPage": False}}


def repository(owner, name):
    full_name = f"{owner}/{name}".lower()
    if not (ROOT / f"{full_name}.git").exists():
        return None
    own = [pull for pull in pulls if pull["repository"]["nameWithOwner"] == full_name]
    return {"__typename": "Repository", "id": id_of(full_name), "name": name, "nameWithOwner": full_name,
            "owner": {"login": owner}, "viewerPermission": "ADMIN", "defaultBranchRef": {"name": "main"},
            "description": f"The {name} of {owner}", "hasIssuesEnabled": True,
            "issues": lambda **_: page([{"number": 7, "title": "The cart is empty", "state": "OPEN"}]),
            "pullRequest": lambda number: own[int(number) - 1],
            "pullRequests": lambda headRefName=None, **_: page(
                [pull for pull in own if headRefName in (None, pull["headRefName"])])}


def node(id):
    known = [repository(path.parent.name, path.stem) for path in ROOT.glob("*/*.git")] + pulls
    return next((item for item in known if item["id"] == id), None)


def open_pull(base, fields):
    number = base["pullRequests"]()["totalCount"] + 1
    pulls.append({"__typename": "PullRequest", "id": f"PR_{len(pulls)}", "number": number, "state": "OPEN",
                  "repository": base, "url": f"https://github.com/{base['nameWithOwner']}/pull/{number}", **fields})
    note("github-changes", f"pull request {base['nameWithOwner']} {fields['headRefName']}: {fields['title']}")
    return pulls[-1]


class Mutations(dict):
    def get(self, name):
        if name == "createPullRequest":
            return lambda input: {"pullRequest": open_pull(node(input["repositoryId"]), input)}
        return lambda **_: note("github-changes", name) or {}


QUERIES = {"repository": repository, "node": node, "nodes": lambda ids: [node(id) for id in ids],
           "viewer": {"login": "alice"}}


def kind_of(part):
    """In both of graphql-core's versions."""
    return type(part).__name__.removesuffix("Node")


def value_of(part, variables):
    if kind_of(part) == "Variable":
        return variables.get(part.name.value)
    if kind_of(part) == "ObjectValue":
        return {field.name.value: value_of(field.value, variables) for field in part.fields}
    if kind_of(part) == "ListValue":
        return [value_of(item, variables) for item in part.values]
    return getattr(part, "value", None)


def select(value, selections, fragments, variables):
    """There is no schema, so a field that the data lacks is null."""
    if isinstance(value, list):
        return [select(item, selections, fragments, variables) for item in value]
    if value is None or selections is None:
        return value
    result = {}
    for part in selections.selections:
        if kind_of(part) == "Field":
            found = value.get(part.name.value)
            if callable(found):
                found = found(**{given.name.value: value_of(given.value, variables) for given in part.arguments})
            result[(part.alias or part.name).value] = select(found, part.selection_set, fragments, variables)
            continue
        fragment = fragments[part.name.value] if kind_of(part) == "FragmentSpread" else part
        kind = fragment.type_condition and fragment.type_condition.name.value
        if kind is None or dict.get(value, "__typename", kind) == kind:
            result |= select(value, fragment.selection_set, fragments, variables)
    return result


def execute(request):
    if isinstance(request, list):
        return [execute(item) for item in request]
    parts = graphql.parse(request["query"]).definitions
    fragments = {part.name.value: part for part in parts if kind_of(part) == "FragmentDefinition"}
    operation = next(part for part in parts if kind_of(part) == "OperationDefinition"
                     and request.get("operationName") in (None, part.name and part.name.value))
    variables = {part.variable.name.value: value_of(part.default_value, {})
                 for part in operation.variable_definitions or ()} | (request.get("variables") or {})
    top = Mutations() if "mutation" in str(operation.operation).lower() else QUERIES
    return {"data": select(top, operation.selection_set, fragments, variables)}


class Hub(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    read_body = mock_services.Services.read_body
    answer = mock_services.Services.answer
    serve_git = mock_services.Services.serve_git

    def log_message(self, *_):
        pass

    def reply(self, status, value, kind="application/json"):
        self.answer(status, json.dumps(value).encode() + b"\n", ("Content-Type", kind))

    def has_token(self):
        token = pathlib.Path("/root/api.key").read_text().strip()
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        return token == (base64.b64decode(given).decode().partition(":")[2] if scheme == "Basic" else given)

    def do_GET(self):
        self.method, host = self.command, self.headers["Host"]
        note("github", f"{self.method} {host}{self.path}")
        body = self.read_body()
        path, _, query = self.path.partition("?")
        if link := re.search(r"/([0-9a-f]{64})(/verify|/\d+)?$", path):
            self.serve_object(OBJECTS / link[1], body)
        elif not self.has_token():
            self.answer(401, b'{"message": "Bad credentials"}\n', ("WWW-Authenticate", 'Basic realm="GitHub"'))
        elif path.endswith("/graphql"):
            self.reply(200, execute(json.loads(body) if body else dict(urllib.parse.parse_qsl(query))))
        elif host == "api.github.com":
            self.serve_rest(path, body)
        elif "/info/lfs/" in path:
            self.serve_lfs(*path.split("/info/lfs/"), json.loads(body or "{}"))
        else:
            self.serve_git(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def serve_rest(self, path, body):
        if self.method == "GET":
            self.reply(200, {"login": "alice"})
        elif place := re.fullmatch("/repos/([^/]+)/([^/]+)/pulls", path):
            fields = json.loads(body)
            pull = open_pull(repository(*place.groups()), fields | {"headRefName": fields["head"]})
            self.reply(201, {"html_url": pull["url"]})
        else:
            note("github-changes", f"{self.method} {path}")
            self.reply(200, {})

    def serve_object(self, file, body):
        if self.headers["Authorization"] != LINK_TOKEN:
            self.reply(403, {"message": "that is not the link's token"})
            return
        if self.method == "PUT":
            file.write_bytes(body)
        self.answer(200, file.read_bytes() if self.method == "GET" else b"")

    def links(self, place, operation, oid, size):
        """GitHub keeps objects at other hosts, and GitLab below the repository."""
        if self.headers["Host"] != "github.com":
            below = f"https://{self.headers['Host']}{place}/gitlab-lfs/objects/{oid}"
            return {operation: below if operation == "download" else f"{below}/{size}"}
        if operation == "download":
            return {"download": f"https://github-cloud.githubusercontent.com/alambic/media/1/{oid}"}
        return {"upload": f"https://github-cloud.s3.amazonaws.com/alambic/media/1/{oid}?actor_id=1",
                "verify": f"https://lfs.github.com{place.removesuffix('.git')}/objects/{oid}/verify"}

    def serve_lfs(self, place, call, request):
        if call == "objects/batch":
            # As GitLab does, it sends back what it got. With "href", it stands for a server that the agent can sway.
            answer = {"objects": [{"authenticated": True, "actions": {
                action: {"href": item.get("href", link), "header": {"Authorization": LINK_TOKEN}}
                for action, link in self.links(place, request["operation"], item["oid"], item["size"]).items()}} | item
                for item in request["objects"]]}
        elif call == "locks/verify":
            answer = {"ours": locks, "theirs": []}
        elif call.endswith("/unlock"):
            answer = {"lock": locks.pop()}
        elif self.method == "POST":
            locks.append({"id": "1", "path": request["path"], "owner": {"name": "alice"},
                          "locked_at": "2027-01-01T00:00:00Z"})
            answer = {"lock": locks[-1]}
        else:
            answer = {"locks": locks}
        self.reply(200, answer, LFS_TYPE)


OBJECTS.mkdir(exist_ok=True)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/root/site.crt", "/root/site.key")
http.server.ThreadingHTTPServer.allow_reuse_port = True
server = http.server.ThreadingHTTPServer(("192.0.2.11", 443), Hub)
server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
pathlib.Path("/var/log/github").touch()
server.serve_forever()
