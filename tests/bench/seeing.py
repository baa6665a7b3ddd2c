"""What recording every program costs, and reading the last hour of a large log."""
import json
import os
import time
from collections.abc import Iterator

from harness import ROUNDS, heading, interleave, make_agent, row, run_ms, shell, verdict
from work import compare, timed_ms

LOG = "/var/log/agentsh/audit.jsonl"
HOUR_OF_RECORDS = 20_000


def print_budget_use() -> None:
    with open(LOG) as log:
        sizes = [(len(line), "/cc1" in line) for line in log if '"event":"program"' in line]
    each = sum(size for size, _ in sizes) // sum(compiles for _, compiles in sizes)
    print(f"  {each:,} bytes of records for each C file, so the budget's burst holds {(64 << 20) // each:,}")


def recording() -> None:
    """Both sides are sandboxes, so that only the key differs."""
    lent = ("type = tmpfs", "[filesystem]", "read = /var/tmp/sources")
    shell("cp -r /src/agentsh /var/tmp/sources; chmod -R a+rX /var/tmp/sources")
    make_agent("unseen", *lent)
    make_agent("seen", *lent, "[audit]", "programs = yes")
    jobs = {"A parallel compile, with [audit] programs":
            (f"ls /var/tmp/sources/base/*.c | xargs -P{2 * os.cpu_count()} -n1 "
             "cc -O2 -D_GNU_SOURCE -DPREFIX='\"\"' -I/var/tmp/sources -c", 1.03),
            "1,000 starts of true, with [audit] programs": ("for i in {1..1000}; do /usr/bin/true; done", None)}
    for title, (work, at_most) in jobs.items():
        figures = interleave({"peer": lambda: timed_ms("unseen", "/workspace", work),
                              "ours": lambda: timed_ms("seen", "/workspace", work)}, max(ROUNDS // 2, 3))
        if at_most:
            compare(title, "a sandbox without it", figures, at_most=at_most)
            print_budget_use()
        else:
            heading(title)
            row("a sandbox without it", figures["peer"])
            row("agentsh", figures["ours"])

    logins = {name: lambda name=name: run_ms(["runuser", "-u", name, "--", "true"]) for name in ("unseen", "seen")}
    heading("A login that starts the account's keeper")
    for name, figure in interleave(logins, max(ROUNDS // 5, 3), settle=0.2).items():
        row("with [audit] programs" if name == "seen" else "without", figure)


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
