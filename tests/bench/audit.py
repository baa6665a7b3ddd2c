"""What recording every program costs, and reading the last hour of a large log."""
import json
import os
import pathlib
import time
from collections.abc import Iterator

from harness import ROUNDS, heading, hold_session, interleave, make_agent, row, run_ms, shell, verdict
from work import compare, timed_ms

LABELS = {"unseen": "without [audit] programs", "seen": "with it"}
LOG = "/var/log/agentsh/audit.jsonl"
HOUR_OF_RECORDS = 20_000


def recorders_ms(name: str) -> float:
    """The CPU time of the account's keeper and logger."""
    keeper = json.loads(shell(f"agentctl status {name} --json"))["accounts"][0]["keeper_pid"]
    logger = int(shell(f"pgrep -P {keeper} -x agentsh-logger"))
    return sum(int(pathlib.Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in (keeper, logger)) / 1e6


def logged(name: str, event: str) -> list[str]:
    return shell(f"agentctl log {name} --json --event {event}").splitlines()


def compile_in_parallel(rounds: int) -> None:
    """Our own processes' time shows the cost even where the machine is too noisy for the clock."""
    work = (f"ls /var/tmp/sources/lib/base/{{text,files,words,process,walk,message,peek,account}}.c | xargs -P{2 * os.cpu_count()} "
            "-n1 cc -O2 -D_GNU_SOURCE -DPREFIX='\"\"' -I/var/tmp/sources -c")
    before = recorders_ms("seen") - recorders_ms("unseen")
    figures = interleave({"peer": lambda: timed_ms("unseen", "/workspace", work),
                          "ours": lambda: timed_ms("seen", "/workspace", work)}, rounds)
    added_ms = recorders_ms("seen") - recorders_ms("unseen") - before
    compare("A parallel compile, with [audit] programs", "a sandbox without it", figures, at_most=1.03)

    compile_ms = sum(json.loads(line)["cpu_milliseconds"] for line in logged("seen", "session_end"))
    programs = logged("seen", "program")
    each = sum(map(len, programs)) // sum('/cc1"' in line for line in programs)
    print(f"  Recording takes {added_ms / len(programs):.2f} ms a program: {added_ms / compile_ms:.2%} of the compile's CPU time")
    print(f"  A C file makes {each:,} bytes of records, so the budget's burst holds {(64 << 20) // each:,}")


def recording() -> None:
    """Both sides are sandboxes, so that only the key differs."""
    lent = ("type = tmpfs", "[session]", "ready = 0", "[filesystem]", "read = /var/tmp/sources")
    shell("cp -r /src/agentsh /var/tmp/sources; chmod -R a+rX /var/tmp/sources")
    make_agent("unseen", *lent)
    make_agent("seen", *lent, "[audit]", "programs = yes")

    with hold_session("unseen"), hold_session("seen"):
        compile_in_parallel(max(ROUNDS // 2, 3))
        starts = "for i in {1..500}; do /usr/bin/true; done"
        heading("500 starts of true")
        for name, figure in interleave({name: lambda name=name: timed_ms(name, "/workspace", starts)
                                        for name in LABELS}, max(ROUNDS // 5, 3)).items():
            row(LABELS[name], figure)

    logins = {name: lambda name=name: run_ms(["runuser", "-u", name, "--", "true"]) for name in LABELS}
    heading("A login that starts the account's keeper")
    for name, figure in interleave(logins, max(ROUNDS // 5, 3), settle=0.2).items():
        row(LABELS[name], figure)


def records(count: int, when: float) -> Iterator[str]:
    record = {"time": time.strftime("%FT%T.000Z", time.gmtime(when)), "event": "program", "account": "warm",
              "program": "/usr/bin/cc", "arguments": ["cc"] + ["-Iinclude"] * 30}
    return (json.dumps(record, separators=(",", ":")) + "\n" for _ in range(count))


def last_hour() -> None:
    """The files are on the machine's disk, and in its cache."""
    shell("mkdir -m 700 /var/tmp/logs")
    hour = "".join(records(HOUR_OF_RECORDS, time.time()))
    old = "".join(records(HOUR_OF_RECORDS, time.time() - 86400))
    for name, repeats in (("small", 0), ("large", 10**9 // len(old))):
        with open(f"/var/tmp/logs/{name}", "w") as file:
            file.writelines([old] * repeats + [hour])

    def read(name: str) -> float:
        shell(f"touch {LOG}; mount --bind /var/tmp/logs/{name} {LOG}")
        try:
            return run_ms(["agentctl", "log", "--json", "--since", "1h"])
        finally:
            shell(f"umount {LOG}")

    figures = interleave({name: lambda name=name: read(name) for name in ("small", "large")}, max(ROUNDS // 10, 3))
    shell("rm -r /var/tmp/logs")
    heading(f"agentctl log --since 1h, for {HOUR_OF_RECORDS:,} records")
    row("a log of that hour alone", figures["small"])
    row("a log of 1 GB", figures["large"], verdict(figures["large"].median / figures["small"].median, at_most=1.2))
