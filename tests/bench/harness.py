"""Interleaved timing, and the accounts that the benchmarks log in to."""
import dataclasses
import json
import os
import pathlib
import random
import re
import statistics
import subprocess
import time
from collections.abc import Callable

ROUNDS = int(os.environ.get("ROUNDS", 100))
# Between runs, so that one candidate's clean-up is never charged to the next.
SETTLE_SECONDS = 0.03


def shell(script: str) -> str:
    return subprocess.run(["bash", "-euc", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def make_agent(name: str, *policy: str) -> None:
    text = "\n".join(["[scratch]", *policy, ""])
    pathlib.Path(f"/etc/security/agentsh/accounts/{name}.conf").write_text(text)
    shell(f"agentctl add {name} --ssh-key /root/.ssh/id_ed25519.pub")


def explain(name: str) -> dict:
    return json.loads(shell(f"agentctl explain {name} --json"))


def hold_session(name: str) -> subprocess.Popen:
    """An idle login, which ends when its standard input is closed."""
    session = subprocess.Popen(["runuser", "-u", name, "--", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    os.write(session.stdin.fileno(), b"x")
    if session.stdout.read(1) != b"x":
        raise RuntimeError(f"{name} could not log in")
    return session


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.005)


def pss_kb(names: str) -> int:
    """Of agentsh's processes whose names fit the pattern."""
    pids = shell(f"pgrep -x 'agentsh-({names})'").split()
    return sum(int(re.search(r"^Pss: +(\d+)", pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1])
               for pid in pids)


def run_ms(argv: list[str], fd_9: str = "/dev/null") -> float:
    files = [(os.POSIX_SPAWN_OPEN, fd, path, os.O_RDONLY if fd in (0, 9) else os.O_WRONLY, 0)
             for fd, path in ((0, "/dev/null"), (1, "/dev/null"), (2, "/dev/null"), (9, fd_9))]
    start = time.perf_counter()
    status = os.waitpid(os.posix_spawnp(argv[0], argv, os.environ, file_actions=files, setsid=True), 0)[1]
    elapsed = (time.perf_counter() - start) * 1000
    if status:
        raise RuntimeError(f"{argv} ended with wait status {status}")
    return elapsed


@dataclasses.dataclass
class Figure:
    median: float
    p95: float

    def __str__(self) -> str:
        return f"{self.median:8.2f} {self.p95:8.2f}"


def summarize(values: list[float]) -> Figure:
    return Figure(statistics.median(values), sorted(values)[round(0.95 * (len(values) - 1))])


def interleave(candidates: dict[str, Callable[[], float]], rounds: int = ROUNDS,
               settle: float = SETTLE_SECONDS) -> dict[str, Figure]:
    """Runs every candidate once a round, in a new order each time. The first round only warms up."""
    samples: dict[str, list[float]] = {name: [] for name in candidates}
    order = random.Random(1)
    for _ in range(rounds + 1):
        for name in order.sample(list(candidates), len(candidates)):
            samples[name].append(candidates[name]())
            time.sleep(settle)
    return {name: summarize(values[1:]) for name, values in samples.items()}


def heading(title: str, unit: str = "ms") -> None:
    print(f"\n{title:<52}{'median':>9}{'p95':>9}  ({unit})", flush=True)


def row(label: str, figure: Figure, remark: str = "") -> None:
    print(f"  {label:<50} {figure}  {remark}", flush=True)


def verdict(value: float, at_most: float | None = None, at_least: float | None = None, unit: str = "x") -> str:
    met = value <= at_most if at_most else value >= at_least
    target = f"at most {at_most}" if at_most else f"at least {at_least}"
    return f"{value:.2f}{unit} (target: {target}{unit}; {'met' if met else 'MISSED'})"
