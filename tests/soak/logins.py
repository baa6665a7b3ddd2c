"""The accounts, one login, and the files that logins were told are on disk."""
import dataclasses
import functools
import hashlib
import os
import pathlib
import select
import subprocess
import time

import api

DEADLINE_SECONDS = 90
VISIT = "/usr/local/bin/visit"
UNCONFINED = pathlib.Path("/srv/unconfined")
WAYS = {
    "runuser": lambda name, words: ["runuser", "-u", name, "--", *words],
    "su": lambda name, words: ["su", name, "-c", " ".join(words)],
    "sudo": lambda name, words: ["sudo", "-u", name, *words],
    "ssh": lambda name, words: ["ssh", f"{name}@localhost", *words],
}


@dataclasses.dataclass(eq=False)
class Account:
    name: str
    steady: bool = False  # its keeper and its volume's server are never killed, and never leave
    lingers: bool = False
    online: bool = False
    synced: list = dataclasses.field(default_factory=list)

    def create(self):
        policy = ["[scratch]", "type = luks", "size = 512M", *["hold = 1h"] * self.steady,
                  "[session]", "ready = 1s", *["linger = 1h" if self.steady else "linger = 1s"] * self.lingers,
                  *api.POLICY * self.online, ""]
        pathlib.Path(f"/etc/security/agentsh/accounts/{self.name}.conf").write_text("\n".join(policy))
        subprocess.run(["agentctl", "add", self.name, "--ssh-key", "/root/.ssh/id_ed25519.pub"], check=True,
                       capture_output=True)
        if self.online:
            subprocess.run(["agentctl", "secret", "set", self.name, "api"], input=api.KEY.encode(), check=True,
                           stdout=subprocess.DEVNULL)

    def lost_files(self, newest=None):
        """What is wrong with the files that were synced, or with that many of the newest, or nothing."""
        sums = "".join(f"{checksum(number)}  {number}\n" for number in self.synced[::-1][:newest])
        done = subprocess.run(WAYS["su"](self.name, ["sha256sum --check --quiet" if sums else "true"]), input=sums,
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=DEADLINE_SECONDS,
                              start_new_session=True)
        return f"status {done.returncode}: {done.stdout[:500]}" if done.returncode else ""


@functools.cache
def checksum(number):
    return hashlib.sha256("".join(f"{line}\n" for line in range(number, number + 1501)).encode()).hexdigest()


def prepare_host():
    api.start()
    subprocess.run(["sh", "-ec", f"""
        agentctl enable >/dev/null
        install /src/tests/soak/visit {VISIT}
        install -m 666 /dev/null {UNCONFINED}
        echo hunter2 >/srv/secret
        readlink /proc/self/ns/* >/usr/local/share/host-namespaces
        useradd --create-home alice"""], check=True)


class Login:
    """Starts at once, and stays until finish()."""

    def __init__(self, number, account, way):
        self.number, self.account, self.way = number, account, way
        self.output, self.hung, self.ended = "", False, None
        self.started = time.monotonic()
        with open("/srv/secret", encoding="ascii") as inherited:
            self.process = subprocess.Popen(
                WAYS[way](account.name, [VISIT, str(number)]), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT, pass_fds=[inherited.fileno()], start_new_session=True,
                env={**os.environ, "CALLER_SECRET": "hunter2"})

    def __str__(self):
        said = [line for line in self.output.splitlines() if not line.startswith("mount ") and "holds" not in line]
        return f"login {self.number} of {self.account.name} by {self.way}, status {self.process.returncode}: {said}"

    @property
    def synced(self):
        return "\nsynced\n" in self.output

    @property
    def succeeded(self):
        return self.synced and self.process.returncode == 0

    @property
    def broken(self):
        return [line for line in self.output.splitlines() if "BROKEN" in line]

    def read_until(self, condition):
        deadline = time.monotonic() + DEADLINE_SECONDS
        poller = select.poll()
        poller.register(self.process.stdout, select.POLLIN)
        while not condition() and not self.hung:
            if not poller.poll(max(0, deadline - time.monotonic()) * 1000):
                self.hung = True
            elif data := os.read(self.process.stdout.fileno(), 65536):
                self.output += data.decode(errors="replace")
            else:
                return

    def finish(self):
        self.process.stdin.close()
        self.read_until(lambda: False)
        try:
            self.process.wait(0 if self.hung else DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            self.hung = True
        self.process.stdout.close()
        self.ended = time.monotonic()
        if self.synced:
            self.account.synced.append(self.number)
        return self
