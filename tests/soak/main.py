"""Usage: main.py [LOGINS [SEED]], on the test host. See tests/README.md."""
import collections
import concurrent.futures
import random
import signal
import statistics
import subprocess
import sys
import threading
import time

import api
import drafts
import kills
import measures
from logins import DEADLINE_SECONDS, UNCONFINED, Account, Login, prepare_host
from snapshots import Snapshot

ACCOUNTS, STEADY, CROWD, PER_ROUND, AT_ONCE = 20, 2, 200, 500, 8
BEGAN = time.monotonic()
WARM_UP_ROUNDS = 3  # until malloc's caches have filled
KILL_CHANCE = 0.1
WAY_WEIGHTS = {"runuser": 35, "su": 30, "sudo": 30, "ssh": 5}
STEADY_WEIGHT = 6  # a leak shows only in a keeper that lasts, so those get more of the logins


def stop(*faults):
    running = subprocess.getoutput("ps -eo pid,ppid,stat,wchan:20,args | head -80")
    sys.exit("\n".join(["soak: FAILED", *faults[:30], running]))


def check_controls(account):
    """The checks must be able to fail."""
    free = Login(0, Account("alice"), "runuser").finish()
    if "holds" in free.output or not free.broken or not UNCONFINED.read_text():
        stop(f"an ordinary account passed for confined: {free.output}")
    UNCONFINED.write_text("")

    first = Login(0, account, "runuser").finish()
    if not first.succeeded or first.broken or account.lost_files():
        stop(f"the first login failed: {first}")
    subprocess.run(["su", account.name, "-c", "printf x | dd of=0 conv=notrunc status=none"], check=True)
    if "0: FAILED" not in account.lost_files():
        stop("a damaged file passed for sound")
    account.synced.clear()


def settle(measure, before):
    """Teardown follows a logout, so growth counts only if it stays."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while grown := measures.growth(before, after := measure()):
        if time.monotonic() > deadline:
            stop(*grown)
        time.sleep(0.2)
    return after


class Soak:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.accounts = [Account(f"agent{n:02}", steady=n < STEADY, lingers=n % 6 == 1, online=n % 2 == 0)
                         for n in range(ACCOUNTS)]
        self.reader = Account("reader")
        self.pool = concurrent.futures.ThreadPoolExecutor(AT_ONCE)
        self.person, self.desk = drafts.Person(seed), concurrent.futures.ThreadPoolExecutor(1)
        self.logins, self.kills = [], []
        self.numbers = iter(range(1, sys.maxsize))
        self.usual_seconds = 0.2
        self.lasting = {}
        self.is_last_round = False

    def pick_way(self):
        return self.random.choices(list(WAY_WEIGHTS), WAY_WEIGHTS.values())[0]

    def gather_crowd(self):
        def enter(plan):
            login = Login(*plan)
            login.read_until(lambda: login.synced)
            return login

        began = time.monotonic()
        plans = [(next(self.numbers), self.accounts[n % ACCOUNTS], self.pick_way()) for n in range(CROWD)]
        with concurrent.futures.ThreadPoolExecutor(CROWD) as everyone:
            crowd = list(everyone.map(enter, plans))
        if absent := [str(login) for login in crowd if not login.synced]:
            stop(*absent)

        running = measures.processes()
        inside = sum("/agentsh/agent-agent" in measures.read(f"/proc/{pid}/cgroup")
                     for pid, name in running.items() if name == "visit")
        counts = collections.Counter(running.values())
        if (inside, counts["agentsh-keeper"], counts["agentsh-volume"]) != (CROWD, ACCOUNTS, ACCOUNTS):
            stop(f"{inside} of {CROWD} sessions are in their cgroups; running: {counts}")
        memory = sum(measures.kilobytes(pid) for pid, name in running.items() if name.startswith("agentsh"))
        print(f"{CROWD} sessions at once after {time.monotonic() - began:.1f} s: {measures.of_host()}; "
              f"keepers, inits and servers have {memory // 1024} MiB of anonymous memory")
        return crowd

    def plan_login(self):
        """Every choice is made here, in one thread, so a seed repeats them. The timing is the machine's."""
        account = self.random.choices(self.accounts, [STEADY_WEIGHT if each.steady else 1 for each in self.accounts])[0]
        victim = self.random.choice(kills.VICTIMS[:2] if account.steady else kills.VICTIMS)
        return (next(self.numbers), account, self.pick_way(), victim if self.random.random() < KILL_CHANCE else None,
                self.random.random(), self.random.random())

    def log_in(self, plan):
        number, account, way, victim, moment, pick = plan
        login = Login(number, account, way)
        if victim:
            time.sleep(moment * self.usual_seconds)
            if kill := kills.kill(victim, login, pick):
                self.kills.append(kill)
        login.finish()
        if login.hung:
            stop(f"hung: {login}")
        return login

    def check(self, logins, newest=None):
        failures = [login for login in logins if not login.succeeded]
        faults = [f"unconfined: {login}" for login in logins if login.broken]
        faults += [f"unconfined: login {number}" for number in UNCONFINED.read_text().split()]
        faults += [f"hung: {login}" for login in logins if login.hung]
        faults += [f"a killed {kill.victim} of {kill.account.name} stayed"
                   for kill in self.kills if kill.died == float("inf")]
        faults += [f"no kill explains {login}" for login in kills.unexplained(failures, self.kills)]
        faults += [f"files of {account.name}: {lost}"
                   for account, lost in zip(self.accounts, self.pool.map(lambda each: each.lost_files(newest), self.accounts))
                   if lost]
        faults += [f"the service got a refused request, or a wrong key: {path}" for path in api.wrong]
        if faults:
            stop(*faults)

    def measure(self):
        figures = {"host": measures.of_host()}
        for account in filter(lambda each: each.steady, self.accounts):
            for victim, measure in ("keeper", measures.of_keeper), ("volume server", measures.of_server):
                owner = f"{victim} of {account.name}"
                pids = kills.find(victim, account.name)
                if not pids or self.lasting.setdefault(owner, pids[0]) not in pids:
                    stop(f"the {owner} has gone, although it was never killed")
                figures[owner] = measure(self.lasting[owner])
        return figures

    def measure_at_rest(self):
        deadline = time.monotonic() + DEADLINE_SECONDS
        after = self.measure()
        while time.monotonic() < deadline:
            time.sleep(1)
            before, after = after, self.measure()
            # The other accounts' keepers must have left too.
            counts = collections.Counter(measures.processes().values())
            if (counts["agentsh-keeper"] == counts["agentsh-volume"] == STEADY
                    and not measures.growth(before, after) + measures.growth(after, before)):
                return after
        return stop(f"never at rest: {counts}", str(before), str(after))

    def run_rounds(self, count):
        """The first round runs amid the crowd. In the others, keepers come and go."""
        crowd, baseline = self.gather_crowd(), None
        for number in range(1, count // PER_ROUND + 1):
            is_over = threading.Event()
            working = self.desk.submit(self.person.work_while, lambda: not is_over.is_set())
            running = self.pool.map(self.log_in, [self.plan_login() for _ in range(PER_ROUND)])
            logins = [next(running) for _ in range(PER_ROUND // 2)]
            snapshot = Snapshot(self.accounts[number % STEADY])
            logins += running
            is_over.set()
            working.result()
            if faults := snapshot.faults(self.reader):
                stop(*faults)
            self.usual_seconds = statistics.median(login.ended - login.started for login in logins)
            self.logins += logins
            self.check(logins + list(self.pool.map(Login.finish, crowd)), newest=PER_ROUND)
            crowd = []
            figures = settle(self.measure, baseline) if baseline else self.measure_at_rest()
            baseline = figures if number == WARM_UP_ROUNDS else baseline
            print(f"round {number} at {time.monotonic() - BEGAN:.0f} s: "
                  f"{len(self.logins)} logins, {len(self.kills)} kills; {figures}")
            if self.is_last_round and baseline:
                break

    def report(self):
        victims = collections.Counter(kill.victim for kill in self.kills)
        failed = [login for login in self.logins if not login.succeeded]
        if len(victims) < len(kills.VICTIMS) or not api.served or not 0 < len(failed) < len(self.logins) / 2:
            stop(f"this run shows too little: kills {dict(victims)}, and {len(failed)} logins failed")
        if not +self.person.kills or self.person.applied < self.person.runs / 2:
            stop(f"this run shows too little: {self.person}")
        seconds = [login.ended - login.started for login in self.logins]
        print(f"logins: {dict(collections.Counter(login.way for login in self.logins))}\n"
              f"kills: {dict(victims)}\n"
              f"ended or refused by a kill: {len(failed)}\n"
              f"requests through a gateway: {len(api.served)}; live snapshots, all read back whole: {len(seconds) // PER_ROUND}\n"
              f"synced files, all read back whole: {sum(len(account.synced) for account in self.accounts)}\n"
              f"{self.person}\n"
              f"a login, {AT_ONCE} at once: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


def main(count=5000, seed=1):
    if count % PER_ROUND or count <= WARM_UP_ROUNDS * PER_ROUND:
        sys.exit(f"soak: LOGINS must be a multiple of {PER_ROUND}, above the {WARM_UP_ROUNDS * PER_ROUND} that warm up")
    print(f"soak: {count} logins, seed {seed}")
    soak = Soak(seed)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(soak, "is_last_round", True))
    prepare_host()
    for account in *soak.accounts, soak.reader:
        account.create()
    drafts.prepare()
    idle = {"host": measures.of_host()}
    check_controls(soak.accounts[-1])
    soak.run_rounds(count)
    soak.person.use_up_budget()

    # The second time, the steady accounts' files too have come from the disk.
    for _ in range(2):
        soak.check([])
        for account in soak.accounts:
            subprocess.run(["agentctl", "stop", account.name], check=True, stdout=subprocess.DEVNULL)
    print(f"before: {idle}\nafter:  {settle(lambda: {'host': measures.of_host()}, idle)}")
    soak.report()
    print(f"soak: {len(soak.logins)} logins passed in {time.monotonic() - BEGAN:.0f} s")


if measures.read("/etc/hostname") != "testhost\n":
    sys.exit("This changes accounts and PAM files; run it with make soak, on the test host.")
try:
    main(*map(int, sys.argv[1:]))
except drafts.Fault as fault:
    stop(str(fault))
