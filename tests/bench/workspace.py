"""Everyday work on the default, encrypted workspace, against a plain directory on the same disk."""
import pathlib

from harness import interleave, make_agent, shell
from work import HEAVY_ROUNDS, compare, timed_ms

INPUTS = "/var/tmp/inputs"
PLAIN = "/var/tmp/plain"
COMMITS = """
import sqlite3
database = sqlite3.connect("database")
database.execute("create table rows (number)")
for number in range(300):
    database.execute("insert into rows values (?)", [number])
    database.commit()
"""
TEST_MODULE = """
import json, pathlib, tempfile, unittest

class Files(unittest.TestCase):
""" + "".join(f"""
    def test_{number}(self):
        with tempfile.TemporaryDirectory(dir=".") as folder:
            path = pathlib.Path(folder, "data.json")
            path.write_text(json.dumps(list(range(1000))))
            self.assertEqual(len(json.loads(path.read_text())), 1000)
""" for number in range(10))
COMPILE = "cc -O2 -D_GNU_SOURCE -DPREFIX='\"\"' -Iagentsh -c agentsh/lib/base/{text,files,words,process}.c"
NPM_CI = "npm ci --offline --cache ../cache --no-audit --no-update-notifier"
# A title, what comes first and isn't timed, the work, and the most that it may take against outside.
JOBS = [("300 SQLite commits, each synced", "", f"python3 {INPUTS}/commits.py", 1.25),
        ("A compile", f"cp -r {INPUTS}/agentsh .", COMPILE, 1.05),
        ("Untar, then git add", "", f"tar xf {INPUTS}/tree.tar; git init -q; git add .", 1.05),
        ("npm ci of 300 packages, from a cache", f"cp -r {INPUTS}/{{shop,cache}} .; cd shop", NPM_CI, 1.05),
        ("A Python suite of 1,000 tests", f"cp -r {INPUTS}/suite/. .", "python3 -m unittest 2>&1", 1.05)]


def prepare() -> None:
    shell(f"mkdir -p {INPUTS}/suite; install -d -o plain {PLAIN}; cd {INPUTS}; "
          "tar cf tree.tar -C /usr include; cp -r /src/agentsh .; "
          "python3 -B /src/tests/mocks/make_packages.py 300 https://files.test packages shop; "
          "find packages -name '*.tgz' -printf './%p\\0' | xargs -0 npm cache add --cache cache --no-update-notifier")
    pathlib.Path(INPUTS, "commits.py").write_text(COMMITS)
    for number in range(100):
        pathlib.Path(INPUTS, f"suite/test_{number}.py").write_text(TEST_MODULE)
    shell(f"chmod -R a+rX {INPUTS}")
    make_agent("builder", "[filesystem]", f"read = {INPUTS}")


def both_sides(work: str, before: str) -> dict:
    return interleave({"peer": lambda: timed_ms("plain", PLAIN, work, before),
                       "ours": lambda: timed_ms("builder", "/workspace", work, before)}, HEAVY_ROUNDS, settle=0.3)


def workspace() -> None:
    prepare()
    for title, before, work, target in JOBS:
        figures = both_sides(work, f"rm -rf job; mkdir job; cd job; {before or ':'}; sync -f .")
        compare(title, "a plain directory", figures, at_most=target)

    written = "test -e big || dd if=/dev/urandom of=big bs=1M count=512 conv=fsync status=none"
    # A hypervisor takes back memory that has been free for long, and touching it again costs more than the read.
    figures = both_sides("cat big", f"{written}; cat big >/dev/null; dd if=big iflag=nocache count=0 status=none")
    compare("A cold read of 512 MiB", "a plain directory", figures, at_least=0.9)
    shell(f"agentctl stop builder; rm -r {PLAIN}")
