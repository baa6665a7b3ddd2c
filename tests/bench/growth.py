"""Whether a login's cost grows faster than what the policy or the host holds. Ten times as much may cost ten times."""
import resource
import subprocess
from collections.abc import Callable

from harness import ROUNDS, hold_session, interleave, make_agent, run_ms, shell, verdict
from logins import cold_ms, login


def added_ms(measure: Callable[[], float]) -> float:
    figures = interleave({"peer": lambda: run_ms(login("plain")), "ours": measure}, ROUNDS // 2)
    return figures["ours"].median - figures["peer"].median


def report(what: str, added: dict[int, float]) -> None:
    (few, usual), (many, tenfold) = added.items()
    print(f"  {few} {what}: {usual:+.2f} ms; {many}: {tenfold:+.2f} ms; {verdict(tenfold / usual, 10)}", flush=True)


def of_policy(what: str, usual: int, lines: Callable[[int], list[str]]) -> None:
    """Each login starts a keeper, and so makes its plan and its sandbox anew."""
    added = {}
    for count in usual, 10 * usual:
        make_agent(f"{what}{count}", "type = tmpfs", *lines(count))
        added[count] = added_ms(lambda: cold_ms(login(f"{what}{count}")))
    report(what, added)


def of_host(what: str, usual: int, add: Callable[[int], object], measure: Callable[[], float]) -> None:
    added = {}
    for before, count in (0, usual), (usual, 10 * usual):
        for number in range(before, count):
            add(number)
        added[count] = added_ms(measure)
    report(what, added)


def growth() -> None:
    print("\nTime added to a login, at the usual number and at ten times that")
    shell("mkdir -p /srv/lent/{0..199}")
    of_policy("grants", 20, lambda count: ["[filesystem]", *(f"read = /srv/lent/{n}" for n in range(count))])
    of_policy("rules", 20, lambda count: ["[network]", "mode = allow", *(f"allow = host{n}.test:443" for n in range(count))])

    sessions = []
    of_host("sessions", 10, lambda _: sessions.append(hold_session("warm")), lambda: run_ms(login("warm")))
    for session in sessions:
        session.communicate()
    # Its grants are held against the other agents' homes.
    of_host("agents", 10, lambda number: make_agent(f"other{number}", "type = tmpfs"), lambda: cold_ms(login("grants20")))


def doctor_ms() -> float:
    """The processor time of doctor and its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["agentctl", "doctor"], stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def doctor() -> None:
    print("\nThe processor time of doctor")
    sessions = []
    adders = {"sessions": (20, lambda _: sessions.append(hold_session("warm"))),
              "agents": (10, lambda number: make_agent(f"patient{number}", "type = tmpfs"))}
    for what, (usual, add) in adders.items():
        used = {}
        for before, count in (0, usual), (usual, 10 * usual):
            for number in range(before, count):
                add(number)
            used[count] = doctor_ms()
        report(what, used)
        while sessions:
            sessions.pop().communicate()
    shell("for name in patient{0..99}; do agentctl remove $name --purge --yes; done")
