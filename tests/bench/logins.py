"""What a login costs."""
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import time

import peers
from harness import (ROUNDS, heading, hold_session, interleave, make_agent, pss_kb, row, run_ms, shell,
                     summarize, verdict, wait_until)


def login(name: str) -> list[str]:
    return ["runuser", "-u", name, "--", "true"]


WAYS = {"runuser -u NAME -- true": login, "su NAME -c true": lambda name: ["su", name, "-c", "true"]}


def account_of(argv: list[str]) -> str:
    return argv[1] if argv[0] == "su" else argv[2]


def cold_ms(argv: list[str]) -> float:
    """Returns once the account's keeper has left, as after a long rest."""
    elapsed = run_ms(argv)
    shell(f"agentctl stop {account_of(argv)}")
    return elapsed


def locked_ms(argv: list[str]) -> float:
    """Returns once the volume has locked again."""
    elapsed = run_ms(argv)
    subprocess.run(["flock", "-s", f"/var/lib/agentsh/{account_of(argv)}.luks", "true"], check=True)
    return elapsed


def back_to_back(bubblewrap: list[str]) -> None:
    """No candidate pauses between its runs, so they take turns in blocks."""
    candidates = {"ordinary account": login("plain"), "bubblewrap": ["runuser", "-u", "plain", "--", *bubblewrap],
                  "new sandbox, volume open": login("warm"), "volume locked": login("resting")}
    samples: dict[str, list[float]] = {name: [] for name in candidates}
    for _ in range(5):
        for name, argv in candidates.items():
            samples[name] += [run_ms(argv, peers.FILTER) for _ in range(ROUNDS // 5 + 1)][1:]
            time.sleep(0.1)

    heading("runuser, back to back with no pause")
    figures = {name: summarize(values) for name, values in samples.items()}
    plain, peer, ours = (figures[name] for name in ("ordinary account", "bubblewrap", "new sandbox, volume open"))
    for name, figure in figures.items():
        row(name, figure)
    print(f"  volume open, median: {verdict((ours.median - plain.median) / (peer.median - plain.median), 0.5)}")
    print(f"  volume open, 95th percentile: {verdict((ours.p95 - plain.p95) / (peer.p95 - plain.p95), 0.5)}")


def added_time() -> None:
    shell("useradd -m -s /usr/bin/firejail jailed")
    # Without this, firejail takes the test host for a sandbox, and runs the command with none.
    os.environ["container"] = "lxc"
    shell("printf '#!/bin/sh\\nps -e\\n' | install /dev/stdin /usr/local/bin/all-processes")
    if not re.search(r"^ +1 .*firejail", shell("su jailed -c all-processes 2>/dev/null"), re.M):
        raise RuntimeError("firejail made no sandbox")
    make_agent("cold")
    make_agent("resting")
    make_agent("lingering", "[session]", "linger = 1h")
    make_agent("coder", "hold = 1h", "[policy]", "use = claude-code")
    shell("echo made-up-key-0123456789 | agentctl secret set coder anthropic")
    wrappers = {"bubblewrap": peers.bubblewrap(), "crun": peers.crun(), "sandbox-runtime": peers.sandbox_runtime()}
    targets = {"new sandbox, volume open": 0.25, "the same with use = claude-code": 0.5,
               "joining a lingering sandbox": 0.2, "volume locked, soon after the last login": 2,
               "volume locked, after a long rest": 4}
    for title, way in WAYS.items():
        by_shell = title.startswith("su")

        def wrapped_ms(argv: list[str]) -> float:
            return run_ms(["su", "plain", "-c", shlex.join(argv)] if by_shell else ["runuser", "-u", "plain", "--", *argv],
                          peers.FILTER)

        candidates = {"ordinary account": lambda: run_ms(way("plain")),
                      **{name: lambda argv=argv: wrapped_ms(argv) for name, argv in wrappers.items()},
                      "new sandbox, volume open": lambda: run_ms(way("warm")),
                      "the same with use = claude-code": lambda: run_ms(way("coder")),
                      "joining a lingering sandbox": lambda: run_ms(way("lingering")),
                      "volume locked, soon after the last login": lambda: locked_ms(way("resting")),
                      "volume locked, after a long rest": lambda: cold_ms(way("cold"))}
        if by_shell:
            candidates["firejail as the login shell"] = lambda: run_ms(way("jailed"))
        figures = interleave(candidates)
        added = {name: figure.median - figures["ordinary account"].median for name, figure in figures.items()}
        heading(title)
        for name, figure in figures.items():
            ratio = verdict(added[name] / added["bubblewrap"], targets[name]) if name in targets else ""
            row(name, figure, f"{added[name]:+7.2f}  {ratio}" if added[name] else "")

    back_to_back(wrappers["bubblewrap"])
    shell("for name in coder lingering resting; do agentctl stop $name; done")


def ordinary_login() -> None:
    for title, way in WAYS.items():
        service = pathlib.Path("/etc/pam.d") / title.split()[0]
        enabled = service.read_text()
        disabled = re.sub(r"# BEGIN agentsh.*# END agentsh\n", "", enabled, flags=re.S)
        assert disabled != enabled

        def with_stack(text: str) -> float:
            service.write_text(text)
            return run_ms(way("plain"))

        figures = interleave({"on": lambda: with_stack(enabled), "off": lambda: with_stack(disabled)}, 3 * ROUNDS, 0.005)
        service.write_text(enabled)
        heading(f"An ordinary account: {title}")
        row("module not enabled", figures["off"])
        row("module enabled", figures["on"], verdict(figures["on"].median / figures["off"].median, 1.05))


def under_load() -> None:
    """Loads can't be interleaved run by run, so they alternate in blocks."""
    names = ["warm", "crowd1", "crowd2", "crowd3"]
    for name in names[1:]:
        make_agent(name)
    samples: dict[str, list[float]] = {"idle": [], "200 sandboxes live": [], "500 more host mounts": []}

    def sample(name: str) -> None:
        interleave({name: lambda: samples[name].append(run_ms(login("warm"))) or 0}, ROUNDS // 3)

    for _ in range(3):
        sample("idle")
        sessions = [hold_session(names[i % 4]) for i in range(200)]
        sample("200 sandboxes live")
        pss = pss_kb("keeper|init") / len(sessions)
        for session in sessions:
            session.communicate()
        wait_until(lambda: len(shell("pgrep -x agentsh-init || true").split()) <= 1)
        shell("mkdir /mnt/many; mount -t tmpfs none /mnt/many; cd /mnt/many; "
              "for i in {1..499}; do mkdir $i; mount -t tmpfs none $i; done")
        sample("500 more host mounts")
        shell("umount -l /mnt/many")
        shutil.rmtree("/mnt/many")

    figures = {name: summarize(values) for name, values in samples.items()}
    heading("runuser, new sandbox, volume open")
    for name, target in (("idle", None), ("200 sandboxes live", 1.2), ("500 more host mounts", 1.6)):
        row(name, figures[name], verdict(figures[name].median / figures["idle"].median, target) if target else "")
    print(f"\nKeepers and inits, PSS per idle sandbox: {verdict(pss, 200, unit=' kB')}")
    print(f"An idle volume server, with no other running: {verdict(pss_kb('volume') / 1000, 2, unit=' MB PSS')}")
