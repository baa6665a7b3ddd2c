"""Usage: model.py STEPS SEED, as root on a test host where alice may work as bot.

Plays random sequences from both sides of a draft. Every line is unique, and says who wrote it: p12 is the person's, and
a13 the agent's. A line may go only when someone means it to: by deleting it, by a git command that drops their own
work, or by a rollback. Otherwise it must stay in the project, in the draft, or where a printed command brings it back.
And a line may come into the project only if the agent wrote it.

The seed fixes the steps, but not the timing within one.
"""
import collections
import json
import os
import pathlib
import random
import re
import shlex
import shutil
import subprocess
import sys

DISK = pathlib.Path("/home/alice/disk")  # small, and holds both the project and agentdraft's own state
PROJECT, STATE = DISK / "shop", DISK / "state"
PATHS = ["notes", "cart", "src/price", "src/tax", "docs/guide", "extra"]
EPISODE_STEPS = 60
LINE = re.compile(r"^[ +]?([pa]\d+)$", re.MULTILINE)
ENVIRONMENT = {"PATH": "/usr/bin:/usr/sbin:/usr/local/bin", "HOME": "/home/alice", "XDG_STATE_HOME": str(STATE),
               "LC_ALL": "C"}
AS_ALICE = ["setpriv", "--reuid=alice", "--regid=alice", "--init-groups"]
LIST_FILES = "grep -rs --exclude-dir=.git --exclude-dir=.agentdraft-staging '' . || true"
KILLED_CALLS = {"renameat2": 4, "renameat": 6, "rename": 3, "fsync": 8, "unlinkat": 8, "wait4": 30, "syncfs": 3}

# Neither writes anything of its own. Those that fail, as a pop that conflicts, are part of the play.
KEEPING_GIT = ["git add -A", "git add -A; git commit -qm work", "git commit -qam work", "git switch -qc b$RANDOM_NAME"]
HIDING_GIT = ["git stash -q", "git stash -qu", "git stash -qu; git switch -q main"]
DROPPING_GIT = ["git restore .", "git reset -q --hard", "git clean -qfd", "git reset -q --hard HEAD~",
                "git checkout -q HEAD~ -- ."]


class Fault(Exception):
    pass


def lines_in(text):
    return set(LINE.findall(text))


def parse_files(listing):
    files = collections.defaultdict(list)
    for entry in listing.splitlines():
        path, _, line = entry.removeprefix("./").partition(":")
        files[path].append(line)
    return dict(files)


def lines_of(files):
    return {line for lines in files.values() for line in lines if LINE.match(line)}


def of_person(lines):
    return {line for line in lines if line[0] == "p"}


class Episode:
    def __init__(self, chance, counts):
        self.chance, self.counts = chance, counts
        self.log = []
        self.number = 0
        self.sandbox = self.checkout = None
        self.project, self.draft = {}, {}
        self.given_up = set()  # someone meant these to go
        self.deleted_by_agent = set()  # so it may think better of that, or the rest of a move may follow
        self.deleted_by_both = set()  # that counts as the agent's doing if an apply comes next, and not if a run does
        self.owed = set()  # an undo took these, so --redo must have them
        self.first_lines = set()  # committed before the draft began
        self.moves = []  # the two ends of each of the agent's
        self.has_snapshot = False
        self.shell = None
        self.stays_logged_in = chance.random() < 0.8  # as an agent that is still at work does

    # Running things.

    def command(self, argv, check=False, **variables):
        done = subprocess.run(argv, cwd=PROJECT, env=ENVIRONMENT | variables, stdin=subprocess.DEVNULL, text=True,
                              capture_output=True, timeout=120)
        if check and done.returncode:
            raise Fault(f"{shlex.join(argv)} failed with {done.returncode}: {done.stderr}")
        return done

    def person(self, script):
        self.log.append(f"person: {script}")
        self.project = parse_files(self.command([*AS_ALICE, "sh", "-c", f"({script}) >&2; {LIST_FILES}"]).stdout)

    def agent(self, script=":"):
        if script != ":":
            self.log.append(f"agent: {script}")
        if not self.shell:
            self.shell = subprocess.Popen([*AS_ALICE, "sudo", "-nu", "bot", "/usr/bin/agentsh", "-c", "exec bash"],
                                          cwd="/", env=ENVIRONMENT | {"AGENTSH_DRAFT": self.sandbox}, text=True,
                                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        print(f"cd {self.checkout} || exit; ({script}) </dev/null &>/dev/null; {LIST_FILES}; cd; echo end",
              file=self.shell.stdin, flush=True)
        listing = ""
        while (line := self.shell.stdout.readline()) != "end\n":
            if not line:
                raise Fault("the agent can't enter its checkout")
            listing += line
        self.draft = parse_files(listing)
        if not self.stays_logged_in:
            self.log_out()

    def log_out(self):
        if self.shell:
            self.shell.communicate()
        self.shell = None

    def killer(self):
        """Kills agentdraft itself, or else whichever of its processes it falls on: git, sudo or the agent's side."""
        call = self.chance.choice(list(KILLED_CALLS))
        if self.chance.randint(0, 1):
            return ["kill-at-call", call, str(self.chance.randint(1, 2 * KILLED_CALLS[call]))]
        return ["strace", "-o", "/dev/null", "-e", f"trace={call}", "-e",
                f"inject={call}:signal=KILL:when={self.chance.randint(1, KILLED_CALLS[call])}"]

    def tool(self, *arguments, killed=False):
        start = self.killer() if killed else []
        done = self.command([*start, *AS_ALICE, "agentdraft", arguments[0], "bot", *arguments[1:]])
        self.log.append(f"{shlex.join(start)} agentdraft {' '.join(arguments)} -> "
                        f"{done.returncode}\n{done.stdout[:1500]}{done.stderr}".rstrip())
        if killed and done.returncode:
            self.counts[f"(commands that failed under {start[0]})"] += 1
        if killed and done.returncode == 0:
            self.counts[f"(commands that finished under {start[0]})"] += 1
        return done

    def look(self):
        self.project = parse_files(self.command(["sh", "-c", LIST_FILES]).stdout)
        self.agent()

    # What people do.

    def new_line(self, who):
        self.number += 1
        return f"{who}{self.number}"

    def edit(self, who, files):
        """Returns a script, and the files that it changes."""
        path = self.chance.choice(PATHS)
        lines = files.get(path, [])
        kind = self.chance.choices(["add", "replace", "delete", "remove", "move"], [10, 4, 2, 1, 1])[0]
        if not lines:
            made = " ".join(self.new_line(who) for _ in range(4))
            return f"mkdir -p {os.path.dirname(path) or '.'}; printf '%s\\n' {made} >{path}", {path}
        at = self.chance.randrange(len(lines))
        if kind == "move":
            target = self.chance.choice(PATHS)
            return f"mkdir -p {os.path.dirname(target) or '.'}; mv -n {path} {target}", {path, target}
        if kind == "remove":
            self.given_up.update(lines)
            return f"rm {path}", {path}
        if kind != "add":
            self.given_up.add(lines[at])
        action = {"add": f"a {self.new_line(who)}", "replace": f"c {self.new_line(who)}", "delete": "d"}[kind]
        return f"sed -i '{at + 1}{action}' {path}", {path}

    def person_edits(self):
        before = lines_of(self.project)
        self.person(self.edit("p", self.project)[0])
        self.deleted_by_both |= self.deleted_by_agent & (before - lines_of(self.project))

    def person_uses_git(self):
        before = lines_of(self.project)
        self.person(self.chance.choice(["git add -A; git commit -qm mine"] * 4 + ["git add -A", "git restore .",
                                       "git reset -q --hard HEAD~", "git stash -qu", "git stash pop -q"]))
        self.given_up |= before - lines_of(self.project)

    def agent_edits(self):
        script, paths = self.edit("a", self.draft)
        before = lines_of(self.draft)
        self.agent(script)
        self.deleted_by_agent |= (before - lines_of(self.draft)) & lines_of(self.project)
        if len(paths) == 2:
            self.moves.append(paths)

    def agent_uses_git(self):
        script = self.chance.choice(KEEPING_GIT * 2 + HIDING_GIT + DROPPING_GIT + ["git stash pop -q"])
        before = self.draft
        self.agent(script.replace("$RANDOM_NAME", str(self.chance.randrange(10 ** 6))))
        if "clean" in script:  # to move a committed file and then clean it away is to delete it
            moved = set().union(*self.moves) & (before.keys() - self.draft.keys())
            self.given_up |= self.first_lines & lines_of({path: before[path] for path in moved})
        gone = lines_of(before) - lines_of(self.draft)
        gone -= of_person(gone)
        if script in DROPPING_GIT:
            self.given_up |= gone
        elif gone - self.given_up - lines_of(self.project) - self.owed:
            self.require_in_other_work(gone - self.given_up - lines_of(self.project) - self.owed)

    def snapshot(self):
        self.log.append("snapshot")
        if self.has_snapshot:
            self.command(["agentctl", "volume", "snapshot", "bot", "model", "--delete"], check=True)
        self.command(["agentctl", "volume", "snapshot", "bot", "model"], check=True)
        self.has_snapshot = True

    def rollback(self):
        if not self.has_snapshot:
            return self.snapshot()
        self.log.append("rollback")
        self.log_out()
        self.command(["agentctl", "volume", "rollback", "bot", "model", "--stop", "--yes"], check=True)
        self.look()

    # What agentdraft does, and what must hold after it.

    def require_in_other_work(self, lines):
        """As diff names it. git's own output is the agent's to keep, so only what it hides is looked for."""
        said = self.tool("diff", "--stat").stderr
        for name in re.findall(r"^  (\S+) \(", said, re.MULTILINE):
            lines = lines - lines_in(self.tool("diff", "--from", name).stdout)
        self.tool("diff")
        if lines:
            raise Fault(f"git has hidden {sorted(lines)}, and no piece of other work shows them")

    def checked(self, *arguments, killed=False, may_fail=False):
        project, draft = self.project, self.draft
        done = self.tool(*arguments, killed=killed)
        self.look()
        expected = r"conflict|cut short|no apply|changed since your last diff|has no change at|move your own files"
        if done.returncode and not (killed or may_fail or re.search(expected, done.stderr)):
            raise Fault("it failed")
        if arguments[0] != "apply" and self.project != project:
            raise Fault("it changed the project")
        if arguments[0] != "run" and self.draft != draft:
            raise Fault("it changed the draft")

        lost = lines_of(draft) - lines_of(self.draft) - lines_of(self.project) - self.given_up - self.owed
        if lost:
            raise Fault(f"the draft has lost {sorted(lost)}")
        if arguments[0] == "apply":
            self.check_apply(arguments, project, done)
        if arguments[0] == "run" and done.returncode == 0:
            self.deleted_by_agent -= self.deleted_by_both
        if arguments[0] == "apply" and done.returncode == 0:
            self.deleted_by_both.clear()
        return done

    def check_apply(self, arguments, before, done):
        gone, come = lines_of(before) - lines_of(self.project), lines_of(self.project) - lines_of(before)
        if "--undo" in arguments or "--redo" in arguments or "only finishes it" in done.stderr:
            unmeant = of_person(gone) - self.given_up - self.owed
            if unmeant and done.returncode == 0:
                raise Fault(f"it took the person's {sorted(unmeant)}")
            self.owed |= gone
            return
        if done.returncode == 1 and (gone or come) and "nothing was changed" in done.stderr:
            raise Fault("it says that nothing was changed")
        # Between conflict markers, the draft's side is shown whole.
        marked_paths = {path for path, lines in self.project.items() if ">>>>>>> draft" in " ".join(lines)}
        marked = {line for path in marked_paths for line in self.project[path]}
        # So is a file that the agent has moved, if it has reused the old name and the person's edit conflicts there.
        marked.update(line for ends in self.moves if ends & marked_paths
                      for path in ends - before.keys() for line in self.draft.get(path, []))
        unmeant = (gone - self.given_up - self.owed) | of_person(come - marked - self.deleted_by_agent)
        # Of a partial apply, as when lines have moved into a file that is left for later.
        if done.returncode or arguments[-1] in PATHS or "skipping these" in done.stderr:
            unmeant -= lines_of(self.draft)
            self.deleted_by_agent |= gone & lines_of(self.draft)
            self.owed |= gone
        if unmeant:
            raise Fault(f"it took or brought {sorted(unmeant)}, which nobody meant")

    def run(self, **how):
        done = self.checked("run", "--", "true", **how)
        if done.returncode == 0 and "lacks your edits" not in done.stderr:
            self.counts["(runs that held nothing back)"] += 1

    def diff(self, **how):
        self.checked("diff", **how)

    def apply(self, **how):
        options = self.chance.choice([[], ["--skip-conflicts"], ["--skip-conflicts"], ["--skip-conflicts", "--markers"],
                                      ["--skip-conflicts", self.chance.choice(PATHS)]])
        done = self.checked("apply", "--yes", *options, **how)
        if "changed since your last diff" in done.stderr:
            self.diff(may_fail=how.get("may_fail", False))
            done = self.checked("apply", "--yes", *options, **how)
        if "Applied." in done.stdout:
            self.counts["(applies that wrote)"] += 1

    def undo(self, **how):
        self.checked("apply", "--yes", "--undo", "--skip-conflicts", **how)

    def redo(self, **how):
        self.checked("apply", "--yes", "--redo", "--skip-conflicts", **how)

    def any_command(self, **how):
        self.chance.choice([self.run, self.run, self.apply, self.apply, self.undo, self.diff])(**how)

    def kill(self):
        self.any_command(killed=True)

    def full_volume(self):
        self.agent(f"cat /dev/zero >~/.filler; truncate -s -{self.chance.choice([0, 4, 16, 64])}K ~/.filler")
        self.any_command(may_fail=True)
        self.agent("rm ~/.filler")

    def full_disk(self):
        filler = DISK / "filler"
        self.log.append("the person's disk is full")
        filler.write_bytes(bytes(max(shutil.disk_usage(DISK).free - 4096 * self.chance.randrange(24), 0)))
        self.any_command(may_fail=True)
        filler.unlink()

    # An episode.

    def begin(self):
        shutil.rmtree(PROJECT, ignore_errors=True)
        PROJECT.mkdir()
        shutil.chown(PROJECT, "alice", "alice")
        self.person("git init -q; git commit -q --allow-empty -m root; mkdir src")
        for path in PATHS[:4]:
            self.person(f"printf '%s\\n' {' '.join(self.new_line('p') for _ in range(12))} >{path}")
        self.person("git add .; git commit -qm first; git commit -q --allow-empty -m second")
        self.first_lines = lines_of(self.project)
        self.checkout = self.command([*AS_ALICE, "agentdraft", "run", "bot", "pwd"], check=True).stdout.strip()
        self.sandbox = f"shop/default-{self.checkout[-6:]}"
        self.look()

    def collect_what_is_owed(self):
        """Follows the printed commands, to see that they lead to every line that an undo or a kill took."""
        missing = self.owed - self.given_up - lines_of(self.project) - lines_of(self.draft)
        for direction in "--redo", "--undo", "--redo":
            while missing:
                self.person("git add -A; git commit -qm before")
                done = self.tool("apply", "--yes", direction, "--markers", "--skip-conflicts")
                self.look()
                missing -= lines_of(self.project)
                # What conflicts with a file of the person's is theirs to move away.
                if "skipping these" in done.stderr:
                    self.counts["(recoveries that met a conflict)"] += 1
                    return
                if done.returncode:
                    break
        if missing:
            self.require_in_other_work(missing)

    def end(self):
        self.collect_what_is_owed()
        self.log_out()
        listed = json.loads(self.command([*AS_ALICE, "agentdraft", "list", "--json"], check=True).stdout)
        if listed["drafts"][0]["error"]:
            raise Fault(f"the draft is damaged: {listed}")
        while "cut short" in self.tool("discard", "--yes").stderr:
            if self.tool("apply", "--yes", "--undo", "--skip-conflicts").returncode:
                raise Fault("an apply that was cut short can't be taken back")
        if self.has_snapshot:
            self.command(["agentctl", "volume", "snapshot", "bot", "model", "--delete"], check=True)

    def play(self, steps):
        weights = {self.person_edits: 20, self.agent_edits: 30, self.person_uses_git: 6, self.agent_uses_git: 9,
                   self.run: 10, self.diff: 2, self.apply: 10, self.undo: 4, self.redo: 2, self.kill: 7,
                   self.snapshot: 1.5, self.rollback: 1.5, self.full_volume: 1, self.full_disk: 2}
        self.begin()
        for step in self.chance.choices(list(weights), list(weights.values()), k=steps):
            self.counts[step.__name__] += 1
            step()
        self.end()


def main():
    steps, seed = int(sys.argv[1]), int(sys.argv[2])
    counts = collections.Counter()

    DISK.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16M,uid=alice", "none", DISK], check=True)
    for done in range(0, steps, EPISODE_STEPS):
        episode_seed = seed + done // EPISODE_STEPS
        episode = Episode(random.Random(episode_seed), counts)
        try:
            episode.play(min(EPISODE_STEPS, steps - done))
        except Fault as fault:
            print(*episode.log, f"project: {episode.project}", f"draft: {episode.draft}", sep="\n")
            sys.exit(f"{fault}\nTo play that again: model.py {EPISODE_STEPS} {episode_seed}")
        print(f"{min(done + EPISODE_STEPS, steps)} steps", flush=True)
    print(", ".join(f"{name} {count}" for name, count in sorted(counts.items())))


main()
