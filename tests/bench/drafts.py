"""What it costs to lend a project with agentdraft."""
import os
import pathlib
import random
import time

from harness import ROUNDS, Figure, heading, interleave, make_agent, row, run_ms, shell, verdict

PROJECT = pathlib.Path("/var/tmp/project")
WORKTREE = "/var/tmp/worktree"
FILES, FILE_BYTES = 10_000, 21_000


def make_project() -> None:
    """Text that packs to about a third, as source code does."""
    chance = random.Random(1)
    lines = [" ".join(chance.randbytes(3).hex() for _ in range(3)).ljust(59) + "\n" for _ in range(100_000)]
    for number in range(FILES):
        path = PROJECT / f"part{number % 20}/module{number % 500}/file{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(chance.choices(lines, k=FILE_BYTES // 60)))
    shell(f"cd {PROJECT}; git init -q; git add .; git -c user.name=b -c user.email=b@example.org -c gc.auto=0 commit -qm all; "
          "git repack -adq --window=0; chown -R plain: .; sleep 1; runuser -u plain -- git status; sync")


def as_person(*argv: str) -> float:
    """Times a command of the person's, with no login around it."""
    return run_ms(["setpriv", "--reuid=plain", "--regid=plain", "--init-groups", "--reset-env", *argv])


def second_draft(agent: str) -> None:
    def worktree() -> float:
        elapsed = as_person("git", "worktree", "add", "-q", "--detach", WORKTREE)
        shell(f"runuser -u plain -- git worktree remove {WORKTREE}; sync")
        return elapsed

    def draft() -> float:
        elapsed = as_person("agentdraft", "run", agent, "--name", "second", "--", "true")
        as_person("agentdraft", "discard", agent, "--name", "second", "--yes")
        shell("sync")
        return elapsed

    figures = interleave({"peer": worktree, "ours": draft}, max(ROUNDS // 20, 3), settle=0.5)
    row("git worktree add", figures["peer"])
    row("a second draft", figures["ours"], verdict(figures["ours"].median / figures["peer"].median, at_most=1.2))


def measure(agent: str, title: str) -> None:
    def in_sandbox(script: str) -> float:
        return as_person("sudo", "-u", agent, "agentsh", "-c", script)

    def run() -> float:
        return as_person("agentdraft", "run", agent, "--", "true")

    def clone() -> float:
        elapsed = in_sandbox("git clone -q --no-local /input copy")
        in_sandbox("rm -r copy; sync -f .")
        return elapsed

    def first_run() -> float:
        elapsed = run()
        as_person("agentdraft", "discard", agent, "--yes")
        in_sandbox("sync -f .")
        return elapsed

    def run_after_edit() -> float:
        (PROJECT / "part0/module0/file0.c").write_text(f"{time.time()}\n")
        return run()

    in_sandbox("git config --global safe.directory '*'")
    figures = interleave({"peer": clone, "ours": first_run}, max(ROUNDS // 20, 3), settle=0.5)
    heading(f"A draft of {FILES:,} files, {FILES * FILE_BYTES // 10**6} MB, {title}")
    row("git clone --no-local, in a login", figures["peer"])
    row("first agentdraft run", figures["ours"], verdict(figures["ours"].median / figures["peer"].median, at_most=1))

    run()
    time.sleep(2)  # git doesn't trust the times of files as young as its index
    later = {"a later run": run, "a later run, with one file edited": run_after_edit}
    figures = interleave({"git status": lambda: as_person("git", "status"), **later}, max(ROUNDS // 5, 3), settle=0.2)
    row("git status", figures["git status"])
    for label in later:
        row(label, figures[label], verdict(figures[label].median / figures["git status"].median, at_most=6))
    shell("runuser -u plain -- git checkout -q .")
    second_draft(agent)

    def diff() -> float:
        return as_person("agentdraft", "diff", agent, "--stat")

    def settled_diffs() -> Figure:
        diff()
        time.sleep(2)
        diff()
        return interleave({"diff": diff}, max(ROUNDS // 20, 3), settle=0.2)["diff"]

    as_person("agentdraft", "run", agent, "--", "sh", "-c", "echo small >new")
    small = settled_diffs()
    as_person("agentdraft", "run", agent, "--", "sh", "-c", "yes | head -c 500M >large")
    large = settled_diffs()
    row("agentdraft diff", small)
    row("the same beside a new, unchanged 500 MB file", large, verdict(large.median / small.median, at_most=1.5))


def drafts() -> None:
    make_project()
    os.chdir(PROJECT)
    for agent, hold, title in ("drafter", "0", "volume locked between logins"), ("holder", "1h", "volume held open"):
        make_agent(agent, "size = 2G", f"hold = {hold}", "[filesystem]", f"read = {PROJECT}:/input")
        shell(f"agentctl add {agent} --for plain")
        measure(agent, title)
        shell(f"agentctl stop {agent}")
    os.chdir("/")


def large_file() -> None:
    """It doesn't compress. Under the limit, none of the person's processes can have 100 MB but for mapped files."""
    make_agent("bulky", "size = 8G")
    shell("agentctl add bulky --for plain; mkdir /var/tmp/large; cd /var/tmp/large; git init -q; "
          "head -c 1500M /dev/urandom >large; chown -R plain: .; sync")
    os.chdir("/var/tmp/large")
    hashing = as_person("git", "hash-object", "large")
    lending = as_person("prlimit", "--data=100000000", "agentdraft", "run", "bulky", "--", "true")
    print(f"\nThe first run with an untracked file of 1.5 GB, in 100 MB of memory: {lending / 1000:.1f} s; "
          f"against git hash-object, {verdict(lending / hashing, 3)}")
    as_person("agentdraft", "discard", "bulky", "--yes")
    os.chdir("/")
    shell("agentctl stop bulky; rm -r /var/tmp/large")
