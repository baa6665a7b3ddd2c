"""Each everyday command, on a usual input and on one ten times as large."""
import collections
import os
import pathlib
import statistics
from collections.abc import Iterator

from drafts import as_person
from harness import ROUNDS, hold_session, make_agent, run_ms, shell, verdict
from models import SERVICE, start_model

Timings = Iterator[tuple[str, float]]
TURNS = max(ROUNDS // 30, 1)
# Makes that many requests to the model, and is refused a tenth as many hosts.
BUSY_AGENT = """
import http.client, socket, sys
count = int(sys.argv[1])
model = http.client.HTTPSConnection("model.test")
for number in range(count):
    model.request("POST", "/v1/messages", b'{"model": "m", "max_tokens": 9, "messages": []}',
                  {"Content-Type": "application/json"})
    assert model.getresponse().read().startswith(b'{"type":"message"')
for number in range(count // 10):
    with socket.create_connection(("127.0.0.1", 3128)) as proxy:
        proxy.sendall(b"CONNECT refused%d.test:443 HTTP/1.1\\r\\n\\r\\n" % number)
        assert b" 403 " in proxy.recv(4096)
"""


def make_files(folder: pathlib.Path, count: int) -> None:
    for number in range(count):
        path = folder / f"part{number // 50}/file{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"int value_{number}_{line} = {line};\n" for line in range(100)))


def drafts_of(scale: int) -> Timings:
    """A project of 1,000 files, of which the agent changes a tenth, beside as many that are borrowed."""
    project = pathlib.Path(f"/var/tmp/sized{scale}")
    make_files(project / "src", 1000 * scale)
    make_files(project / "vendor", 1000 * scale)
    make_files(pathlib.Path(f"/home/plain/notes{scale}"), 100 * scale)
    shell(f"cd {project}; echo vendor >.gitignore; git init -q; git add .; "
          "git -c user.name=b -c user.email=b@example.org -c gc.auto=0 commit -qm all; git repack -adq; "
          "chown -R plain: . /home/plain; sleep 1; runuser -u plain -- git status")
    os.chdir(project)

    def draft(verb: str, *words: str) -> float:
        return as_person("agentdraft", verb, "sized", *words)

    for _ in range(TURNS):
        yield "run, the first", draft("run", "--", "true")
        yield "run, a later one", draft("run", "--", "true")
        yield "run --borrow", draft("run", "--name", "other", "--borrow", "vendor", "--", "true")
        yield "run --with", draft("run", "--name", "other", "--with", f"/home/plain/notes{scale}", "--", "true")
        yield "run --detach", draft("run", "--detach", "--", "sh", "-c",
                                    f"sed -i 50s/int/long/ src/*/*0.c; seq {50_000 * scale}")
        draft("wait")
        yield "logs", draft("logs")
        yield "list", as_person("agentdraft", "list")
        yield "diff", draft("diff")
        yield "diff --copy", draft("diff", "--copy", f"/home/plain/copy{scale}")
        yield "compare", draft("compare", "default", "other")
        yield "apply", draft("apply", "--yes")
        yield "apply --undo", draft("apply", "--undo", "--yes")
        yield "apply -p", as_person("sh", "-c", "yes | agentdraft apply sized -p --yes")
        draft("apply", "--undo", "--yes")
        yield "stop", draft("stop")
        yield "discard --all", draft("discard", "--all", "--yes")
        shell(f"rm -r /home/plain/copy{scale}; sync")
    os.chdir("/")
    shell(f"rm -r {project}")


def reports_of(scale: int) -> Timings:
    """An agent with 20 rules and 20 processes, after 1,000 requests to a model and 100 refusals."""
    name = f"busy{scale}"
    make_agent(name, "type = tmpfs", "[network]", "mode = allow",
               *(f"allow = host{n}.test:443" for n in range(20 * scale)),
               *SERVICE, "api = anthropic", "price = m input=1 output=1", "[limits]", "spend = 1000/1d")
    shell(f"echo made-up-key-0123456789 | agentctl secret set {name} model; : >/var/log/agentsh/audit.jsonl")
    run_ms(["runuser", "-u", name, "--", "python3", "-c", BUSY_AGENT, str(1000 * scale)])
    sessions = [hold_session(name) for _ in range(20 * scale)]
    for _ in range(3 * TURNS):
        for verb in "usage", "summary", "why", "log", "status", "ps", "check", "explain", "reload":
            yield verb, run_ms(["agentctl", verb, name, *["--since", "1h"] * (verb == "summary")])
        for verb in "allow", "revoke":
            yield verb, run_ms(["agentctl", verb, name, "new.test:443"])
        for verb in "allow-push", "revoke-push":
            yield verb, run_ms(["agentctl", verb, name, "https://git.test/alice/shop"])
    for session in sessions:
        session.communicate()
    shell(f"agentctl stop {name}")


def commands() -> None:
    make_agent("sized", "size = 2G")
    shell("agentctl add sized --for plain")
    server = start_model()
    try:
        for program, measure in ("agentdraft", drafts_of), ("agentctl", reports_of):
            samples: dict[str, dict[int, list[float]]] = collections.defaultdict(lambda: {1: [], 10: []})
            for scale in 1, 10:
                for label, elapsed in measure(scale):
                    samples[label][scale].append(elapsed)
            print(f"\n{program:<24}{'usual':>9}{'ten times':>11}  (ms)")
            for label, by_scale in samples.items():
                usual, tenfold = map(statistics.median, by_scale.values())
                print(f"  {label:<22}{usual:9.1f}{tenfold:11.1f}  {verdict(tenfold / usual, 10)}", flush=True)
    finally:
        server.terminate()
