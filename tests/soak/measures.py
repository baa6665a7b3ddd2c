"""What the test host holds, as a whole and in one process."""
import contextlib
import errno
import os
import re
import struct
import subprocess

# How far a figure may rise. Any other may not rise at all. malloc's fast bins count as in use.
SLACK = {"heap bytes": 16384, "kB": 256}


def read(path):
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ESRCH, errno.EINVAL):  # the process has gone, or is a zombie
            raise
        return ""


def processes():
    """Each one's name, by pid."""
    return {int(pid): read(f"/proc/{pid}/comm").strip() for pid in os.listdir("/proc") if pid.isdigit()}


def descriptors(pid):
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
        for number in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found.append(os.readlink(f"/proc/{pid}/fd/{number}"))
    return found


def kilobytes(pid, label="RssAnon"):
    return sum(map(int, re.findall(rf"^{label}:\s+(\d+)", read(f"/proc/{pid}/status"), re.M)))


def heap_in_use(pid):
    """Walks glibc's chunks. A small leak would fill the heap's free space long before it showed as resident memory."""
    ranges = re.findall(r"^(\w+)-(\w+) .*\[heap\]$", read(f"/proc/{pid}/maps"), re.M)
    start, end = int(ranges[0][0], 16), int(ranges[-1][1], 16)
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        heap = os.pread(memory.fileno(), end - start, start)
    at = used = previous = 0
    while at < len(heap):
        word = struct.unpack_from("NN", heap, at)[1]
        used += previous * (word & 1)  # the low bit says that the chunk before is in use
        previous = word & ~7
        at += previous or len(heap) + 1
    # The thread's cache looks in use too, and fills slowly. The first chunk has its count for each size.
    cached = sum(count * (32 + 16 * index) for index, count in enumerate(struct.unpack_from("64H", heap, 16)))
    return used - cached if at == len(heap) else float("inf")  # it changed under us


def of_keeper(pid):
    return {"fds": len(descriptors(pid)), "children": len(read(f"/proc/{pid}/task/{pid}/children").split()),
            "heap bytes": heap_in_use(pid), "kB": kilobytes(pid)}


def of_server(pid):
    """Not resident memory: its fixed buffers become resident as far as the largest request so far reached."""
    return {"fds": len(descriptors(pid)), "heap bytes": heap_in_use(pid), "mapped kB": kilobytes(pid, "VmData")}


def of_host():
    others = {pid: name for pid, name in processes().items() if pid != os.getpid()}
    # It lists no device that still has its server.
    loops = subprocess.check_output(["/src/tests/host/loops"]).count(b"\n")
    return {
        "processes": len(others),
        "fds": sum(len(descriptors(pid)) for pid in others),
        "mounts": sum(table.count("\n") for table in {read(f"/proc/{pid}/mountinfo") for pid in others}),
        "loop devices": loops + list(others.values()).count("agentsh-volume"),
        "cgroups": sum("/agentsh/agent-" in path for path, _, _ in os.walk("/sys/fs/cgroup")),
    }


def growth(before, after):
    return [f"{owner}: {what} grew from {before[owner][what]} to {value}"
            for owner, figures in after.items() for what, value in figures.items()
            if value > before[owner][what] + SLACK.get(what, 0)]
