"""kill -9, and which failed logins it accounts for."""
import contextlib
import dataclasses
import os
import re
import select
import signal
import time

from logins import DEADLINE_SECONDS
from measures import descriptors, processes, read

VICTIMS = ("login program", "init", "keeper", "volume server")


@dataclasses.dataclass(eq=False)
class Kill:
    victim: str
    account: object
    login: object  # the only one that it may end, where that is known
    sent: float
    died: float  # infinite if it never did

    def may_explain(self, login):
        """A login that starts after the victim has gone has no excuse."""
        return (login.account is self.account and self.login in (None, login)
                and login.started <= self.died and self.sent <= login.ended)

    @property
    def ends_many(self):
        return self.victim in ("keeper", "volume server") or (self.victim == "init" and self.account.lingers)


def find(victim, name):
    """The pids of that account's processes of that kind. For login programs, only sshd's."""
    names = {"login program": ("sshd", "sshd-session"), "init": ("agentsh-init",), "keeper": ("agentsh-keeper",),
             "volume server": ("agentsh-volume", "volume")}[victim]
    return [pid for pid, program in processes().items() if program in names and (
        f"/var/lib/agentsh/{name}.luks" in descriptors(pid) if victim == "volume server"
        else re.search(rf"\0{name}\0|: {name} \[priv\]", read(f"/proc/{pid}/cmdline")))]


def kill(victim, login, pick):
    """Kills a process of the login's account, and waits for its end. `pick`, below 1, chooses among several."""
    own = victim == "login program" and login.way != "ssh"
    pids = [login.process.pid] if own else find(victim, login.account.name)
    if not pids:
        return None
    with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pids[int(pick * len(pids))]), "rb", 0) as pidfd:
        poller = select.poll()
        poller.register(pidfd, select.POLLIN)
        if poller.poll(0):
            return None
        sent = time.monotonic()
        signal.pidfd_send_signal(pidfd.fileno(), signal.SIGKILL)
        died = time.monotonic() if poller.poll(DEADLINE_SECONDS * 1000) else float("inf")
        return Kill(victim, login.account, login if own else None, sent, died)
    return None


def unexplained(failures, kills):
    """Yields the failed logins that are left once each kill has taken those that it can have ended."""
    unused = sorted(kills, key=lambda each: (not each.ends_many, not each.login, each.died))
    for login in sorted(failures, key=lambda each: each.ended):
        cause = next((each for each in unused if each.may_explain(login)), None)
        if not cause:
            yield login
        elif not cause.ends_many:
            unused.remove(cause)
