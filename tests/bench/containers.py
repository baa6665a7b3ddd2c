"""Containers in a sandbox, against rootless Podman for an ordinary account."""
import subprocess

from harness import ROUNDS, heading, interleave, make_agent, row, run_ms, shell, verdict

BUILD = "podman build -q --no-cache -t built /srv/context"
DOCKERFILE = """FROM busybox
RUN mkdir /app; for n in $(seq 500); do echo $n >/app/$n; done
RUN dd if=/dev/urandom of=/app/data bs=1M count=10; chown -R 999:999 /app
"""


class Shell:
    """A login that stays, and times commands from inside."""

    def __init__(self, name: str) -> None:
        self.process = subprocess.Popen(["su", "--login", name, "-c", "bash"], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)

    def time_ms(self, command: str) -> float:
        print(f"began=$EPOCHREALTIME; {command} </dev/null >/dev/null 2>&1; echo $? $began $EPOCHREALTIME",
              file=self.process.stdin, flush=True)
        status, began, ended = self.process.stdout.readline().split()
        if status != "0":
            raise RuntimeError(f"{command} ended with status {status}")
        return (float(ended) - float(began)) * 1000


def containers() -> None:
    shell("""bash -ec 'for part in assertions network containers; do . /src/tests/lib/$part.bash; done
        detached() { "$@"; }; start_registry; allow_rootless_podman plain' </dev/null >/dev/null 2>&1""")
    shell(f"mkdir -p /srv/context; cat >/srv/context/Dockerfile <<'END'\n{DOCKERFILE}END")
    make_agent("boxed", "hold = 1h", "[policy]", "use = containers", "[filesystem]", "read = /srv/context")
    make_agent("unboxed", "hold = 1h", "[policy]", "use = pypi", "[filesystem]", "read = /srv/context")

    figures = interleave({label: lambda name=name: run_ms(["su", name, "-c", "true"])
                          for label, name in {"with use = pypi": "unboxed", "with use = containers": "boxed"}.items()})
    heading("A login that uses no container: su NAME -c true")
    for label, figure in figures.items():
        row(label, figure, f"{figure.median - figures['with use = pypi'].median:+.2f} ms")

    shells = {"ordinary account": Shell("plain"), "agent": Shell("boxed")}
    for each in shells.values():
        each.time_ms("podman pull busybox")
    for title, command, rounds in (("Starting a container", "podman run --rm busybox true", ROUNDS // 4),
                                   ("A build of two steps", BUILD, ROUNDS // 10)):
        figures = interleave({label: lambda each=each: each.time_ms(command) for label, each in shells.items()},
                             max(rounds, 5), settle=0.2)
        heading(f"{title}: {' '.join(command.split()[:2])}")
        row("ordinary account", figures["ordinary account"])
        row("agent", figures["agent"], verdict(figures["agent"].median / figures["ordinary account"].median, 1.1))
    for each in shells.values():
        each.process.communicate()
