"""What a user of ssh or MCP feels."""
import json
import subprocess
import time

from harness import ROUNDS, heading, interleave, make_agent, row, run_ms, shell


def ssh() -> None:
    make_agent("remote")
    shell("install -D -o plain /root/.ssh/id_ed25519.pub /home/plain/.ssh/authorized_keys")
    names = {"ordinary account": "plain", "agent, default policy": "remote", "agent, volume held open": "warm"}

    def compare(title: str, *options: str) -> None:
        figures = interleave({label: lambda name=name: run_ms(["ssh", *options, f"{name}@localhost", "true"])
                              for label, name in names.items()}, max(ROUNDS // 4, 5))
        heading(title)
        for label, figure in figures.items():
            row(label, figure, f"{figure.median / figures['ordinary account'].median:.2f}x")

    compare("A command over a fresh ssh connection")
    shared = "-oControlPath=/run/shared-%r"
    for name in names.values():
        shell(f"ssh {shared} -MNf {name}@localhost >/dev/null")
    compare("A command over a shared ssh connection", shared)
    for name in names.values():
        shell(f"ssh -q {shared} -O exit {name}@localhost")


def mcp() -> None:
    server = subprocess.Popen(["ssh", "warm@localhost", "agentsh", "--mcp"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True)

    def call_ms(method: str, **parameters: object) -> float:
        start = time.perf_counter()
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}), file=server.stdin, flush=True)
        answer = json.loads(server.stdout.readline())
        if "result" not in answer or answer["result"].get("isError"):
            raise RuntimeError(answer)
        return (time.perf_counter() - start) * 1000

    call_ms("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
    call_ms("tools/call", name="write_file", arguments={"path": "note", "content": "x" * 4096})
    figures = interleave({"ping": lambda: call_ms("ping"),
                          "read_file, 4 KiB": lambda: call_ms("tools/call", name="read_file", arguments={"path": "note"}),
                          "run_command true": lambda: call_ms("tools/call", name="run_command", arguments={"command": "true"})})
    server.communicate()
    heading("An MCP call, through ssh")
    for label, figure in figures.items():
        row(label, figure)
