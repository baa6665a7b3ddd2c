"""A person who works with detached drafts, budgets and questions while the logins go on."""
import collections
import contextlib
import itertools
import json
import os
import pathlib
import random
import signal
import subprocess
import threading
import time

import api
import measures
from logins import DEADLINE_SECONDS

AGENT = "drafter"
PROJECT = pathlib.Path("/home/alice/shop")
AS_ALICE = ["setpriv", "--reuid=alice", "--regid=alice", "--init-groups", "--reset-env"]
AT_ONCE = 3
ALLOWED = 3  # requests for each run, at a dollar each
KILL_CHANCE = 0.4
VICTIMS = ("agentsh-keeper", "agentsh-gateway", "agentsh-logger", "agentsh-volume", "agentsh-init")
POLICY = """
[scratch]
size = 512M
[session]
ready = 1s
[network]
mode = allow
private = 10.9.9.9/32
ask = *.test:80
[service model]
url = http://10.9.9.9:8001
header = x-api-key: %s
api = anthropic
price = m input=0 output=1000
[limits]
spend = {dollars}/1d
"""


class Fault(Exception):
    pass


def as_alice(*words, must_succeed=True):
    done = subprocess.run([*AS_ALICE, *words], cwd=PROJECT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=DEADLINE_SECONDS, start_new_session=True)
    if done.returncode and must_succeed:
        raise Fault(f"{' '.join(words)} gave status {done.returncode}: {done.stdout}")
    return done.stdout


def set_budget(dollars):
    pathlib.Path(f"/etc/security/agentsh/accounts/{AGENT}.conf").write_text(POLICY.format(dollars=dollars))


def dollars_counted():
    return sum(row["cost"] for row in json.loads(as_alice("sudo", "agentctl", "usage", AGENT, "--json"))["rows"])


def prepare():
    set_budget(1_000_000)
    subprocess.run(["sh", "-ec", f"""
        install /src/tests/soak/task /usr/local/bin
        agentctl add {AGENT} --for alice >/dev/null
        echo {api.KEY} | agentctl secret set {AGENT} model >/dev/null
        install -d -o alice -g alice {PROJECT}"""], check=True)
    as_alice("sh", "-ec", "git init -q; echo first >notes; git add .; "
             "git -c user.name=a -c user.email=a@b commit -qm first")


@contextlib.contextmanager
def answering():
    """Says yes to yes.test, and no to any other."""
    def answer():
        for event in map(json.loads, approver.stdout):
            if event["event"] == "question":
                print(event["id"], "yes" if event["target"] == "yes.test:80" else "no", file=approver.stdin, flush=True)

    with subprocess.Popen([*AS_ALICE, "sudo", "agentctl", "approve", AGENT, "--json"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, start_new_session=True) as approver:
        approver.stdout.readline()
        thread = threading.Thread(target=answer)
        thread.start()
        try:
            yield
        finally:
            approver.stdin.close()
            thread.join()


def kill(victim, pick):
    """Kills one of the agent's processes of that name, if it has any."""
    pids = [pid for pid, name in measures.processes().items() if name == victim and (
        f"\0{AGENT}\0" in measures.read(f"/proc/{pid}/cmdline")
        or f"/agent-{AGENT}" in measures.read(f"/proc/{pid}/cgroup")
        or f"/var/lib/agentsh/{AGENT}.luks" in measures.descriptors(pid))]
    with contextlib.suppress(IndexError, ProcessLookupError):
        os.kill(pids[int(pick * len(pids))], signal.SIGKILL)
        return True
    return False


class Person:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = map(str, itertools.count(1))
        self.kills = collections.Counter()
        self.runs = self.applied = 0
        self.notes = "first\n"

    def start(self, *options):
        """She has an uncommitted edit before each run, and makes another after it."""
        name = next(self.names)
        as_alice("agentdraft", "run", AGENT, "--name", name, "--detach", *options, "--", "task", name)
        self.notes += f"after {name}\n"
        (PROJECT / "notes").write_text(self.notes)
        self.runs += 1
        return name

    def review(self, name, allowed, was_killed):
        as_alice("agentdraft", "wait", AGENT, "--name", name, must_succeed=not was_killed)
        said = as_alice("agentdraft", "logs", AGENT, "--name", name, must_succeed=not was_killed)
        requests = api.billed.count(name)
        if "BROKEN" in said or ("no.test", name) in api.visited or requests > allowed:
            raise Fault(f"run {name} went beyond its limits, with {requests} requests: {said}")
        if not was_killed and ("hosts: 200 403" not in said or "synced" not in said or requests < allowed):
            raise Fault(f"run {name} fell short, with {requests} requests and no kill: {said}")

        as_alice("agentdraft", "apply", AGENT, "--name", name, "--yes")
        if "synced" in said:
            if measures.read(PROJECT / f"run-{name}") != f"{name}\n":
                raise Fault(f"the work of run {name} is lost")
            self.applied += 1
        if (PROJECT / "notes").read_text() != self.notes:
            raise Fault(f"the apply of run {name} changed her notes")
        as_alice("agentdraft", "discard", AGENT, "--name", name, "--yes")

    def cycle(self):
        victim = self.random.choice(VICTIMS) if self.random.random() < KILL_CHANCE else None
        moment, pick = self.random.random(), self.random.random()
        names = [self.start("--spend", str(ALLOWED)) for _ in range(AT_ONCE)]
        if victim:
            time.sleep(moment / 5)
            self.kills[victim] += kill(victim, pick)
        for name in names:
            self.review(name, ALLOWED, bool(victim))

    def work_while(self, goes_on):
        with answering():
            while goes_on():
                self.cycle()

    def use_up_budget(self):
        """No kill has made the account's ledger forget a request, and the budget ends at the dollar."""
        counted = dollars_counted()
        if counted < len(api.billed):
            raise Fault(f"the model answered {len(api.billed)} requests, and only {counted} are counted")
        set_budget(counted + 2)
        with answering():
            self.review(self.start(), 2, False)

    def __str__(self):
        return (f"drafts: {self.runs} runs, of which {self.applied} got to their end and were applied whole; "
                f"{len(api.billed)} requests to the model, and {len(api.visited)} after a yes; "
                f"kills {dict(+self.kills)}")
