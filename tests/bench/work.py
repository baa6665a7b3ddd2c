"""What work costs once inside."""
import subprocess

from harness import ROUNDS, heading, interleave, make_agent, row, shell, verdict

HEAVY_ROUNDS = max(ROUNDS // 10, 3)


def timed_ms(name: str, directory: str, work: str, before: str = "") -> float:
    """Times `work` from within the login, so that the login itself isn't counted."""
    script = (f"set -e; cd {directory}; {before or ':'}; start=$EPOCHREALTIME; {{ {work}; }} >/dev/null; "
              "echo $start $EPOCHREALTIME")
    output = subprocess.run(["runuser", "-u", name, "--", "bash", "-c", script], check=True, stdout=subprocess.PIPE)
    start, end = map(float, output.stdout.split())
    return (end - start) * 1000


def compare(title: str, peer: str, figures: dict, **target: float) -> None:
    """at_most bounds our time over the peer's, and at_least our speed over the peer's."""
    ratio = figures["ours"].median / figures["peer"].median
    heading(title)
    row(peer, figures["peer"])
    value = ratio if "at_most" in target else 1 / ratio
    row("agentsh", figures["ours"], verdict(value, **target) if target else f"{value:.2f}x the speed")


def storage(backend: str = "fuse", mebibytes: int = 512, files: int = 5000) -> None:
    make_agent("storer", "hold = 1h", "size = 2G", f"backend = {backend}")
    shell("truncate -s 2G /var/tmp/plain.img; mkfs.ext4 -q -E nodiscard,lazy_journal_init /var/tmp/plain.img; mkdir /mnt/plain; "
          "device=$(losetup -f --show --direct-io -b 4096 /var/tmp/plain.img); mount -o noinit_itable $device /mnt/plain; "
          "losetup -d $device; chown plain /mnt/plain")
    write = f"dd if=/dev/zero of=big bs=1M count={mebibytes} conv=fsync status=none"
    split = f"mkdir small; head -c {4 * files}K /dev/zero | split -a 4 -b 4K - small/; sync -f ."
    jobs = {f"Sequential write, {mebibytes} MiB": (write, "rm -f big; sync -f .", 0.9),
            f"Cold read, {mebibytes} MiB": ("cat big", "dd if=big iflag=nocache count=0 status=none", 0.8),
            f"Small files: {files:,} of 4 KiB, then sync": (split, "rm -rf small; sync -f .", 0.9)}
    try:
        for title, (work, before, target) in jobs.items():
            figures = interleave({"peer": lambda: timed_ms("plain", "/mnt/plain", work, before),
                                  "ours": lambda: timed_ms("storer", "/workspace", work, before)}, HEAVY_ROUNDS)
            targets = {"at_least": target} if backend == "fuse" else {}  # dm-crypt's speed is the kernel's affair
            compare(title, "plain loop ext4, direct I/O", figures, **targets)
    finally:
        shell("umount /mnt/plain; agentctl stop storer")
