"""Usage: main.py [PART...], on the test host. `make bench` runs it; docs/performance.md explains it."""
import os
import pathlib
import platform
import socket
import sys

import audit
import clients
import cluster
import commands
import containers
import drafts
import emulated
import gateway
import growth
import logins
import models
import traffic
import runs
import volumes
import work
import workspace
from harness import ROUNDS, make_agent, shell

# doctor comes first, since it would also examine the agents that other parts leave.
PARTS = {"doctor": growth.doctor, "logins": logins.added_time, "ordinary": logins.ordinary_login,
         "load": logins.under_load, "workspace": workspace.workspace, "storage": work.storage, "proxy": gateway.tunnels,
         "services": gateway.services, "traffic": traffic.traffic, "models": models.bodies,
         "drafts": drafts.drafts, "large-file": drafts.large_file, "runs": runs.runs,
         "containers": containers.containers, "recording": audit.recording, "log": audit.last_hour,
         "slurm": cluster.jobs, "volumes": volumes.volumes, "ssh": clients.ssh, "mcp": clients.mcp,
         "growth": growth.growth, "commands": commands.commands}
VM_PARTS = {"emulated": emulated.emulated}

if socket.gethostname() != "testhost":
    sys.exit("The benchmark changes accounts and PAM files; run it with make bench.")
if unknown := set(sys.argv[1:]) - set(PARTS | VM_PARTS):
    sys.exit(f"Unknown part {', '.join(unknown)}; the parts are {', '.join(PARTS)}.")

init = pathlib.Path("/proc/1/comm").read_text().strip()
print(f"Linux {platform.release()}, {os.cpu_count()} cores, under {init}, {shell('bwrap --version').strip()}, {ROUNDS} rounds")
os.chdir("/")  # firejail gives up in a directory that the account cannot enter
shell("agentctl enable; useradd -m -s /bin/bash plain")
make_agent("warm", "hold = 1h")
for name, part in (PARTS | VM_PARTS).items():
    if name in (sys.argv[1:] or PARTS):
        part()
