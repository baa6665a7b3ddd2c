"""The sandboxes that ours is compared with, each as lean as it can be with the same namespaces and filter."""
import base64
import json
import os
import pathlib

from harness import explain, shell

FILTER = "/var/tmp/filter.bpf"
BUNDLE = "/var/tmp/bundle"
SETTINGS = "/var/tmp/sandbox-runtime.json"


def links() -> dict[str, str]:
    """Those at the top of the agent's root, such as /bin."""
    return {step["path"]: step["source"].removeprefix("link to ") for step in explain("warm")["root"]
            if step["source"].startswith("link to ") and step["path"].count("/") == 1}


def bubblewrap() -> list[str]:
    """It binds all of /etc, which is quicker than lending its files one by one. The filter comes on fd 9."""
    shell(f"export-filter >{FILTER}")
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--seccomp", "9", "--hostname", "agentsh",
            "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc",
            "--bind", "/home/plain", "/workspace", "--chdir", "/workspace"]
    for path, target in links().items():
        argv += ["--symlink", target, path]
    return [*argv, "/bin/true"]


def crun() -> list[str]:
    """The same root as bubblewrap's, with its mount points made beforehand, and no cgroup."""
    def mapping(option: str) -> list[dict]:
        number = int(shell(f"id {option} plain"))
        return [{"containerID": number, "hostID": number, "size": 1}]

    binds = {"/usr": "/usr", "/etc": "/etc", "/workspace": "/home/plain"}
    users, groups = mapping("-u"), mapping("-g")
    config = {
        "ociVersion": "1.0.0", "hostname": "agentsh", "root": {"path": "root"},
        "process": {"args": ["/bin/true"], "cwd": "/workspace", "noNewPrivileges": True,
                    "user": {"uid": users[0]["hostID"], "gid": groups[0]["hostID"]}},
        "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                   *({"destination": path, "type": "tmpfs", "source": "tmpfs"} for path in ("/dev", "/tmp")),
                   *({"destination": path, "type": "bind", "source": source,
                      "options": ["rbind", "rw" if path == "/workspace" else "ro"]} for path, source in binds.items())],
        "annotations": {"run.oci.seccomp_bpf_data": base64.b64encode(pathlib.Path(FILTER).read_bytes()).decode()},
        "linux": {"namespaces": [{"type": name} for name in ("user", "mount", "pid", "network", "ipc", "uts", "cgroup")],
                  "uidMappings": users, "gidMappings": groups, "seccomp": {"defaultAction": "SCMP_ACT_ALLOW"}}}
    shell(f"mkdir -p {BUNDLE}/root/{{proc,dev,tmp,usr,etc,workspace}} /run/crun-plain")
    for path, target in links().items():
        os.symlink(target, f"{BUNDLE}/root{path}")
    pathlib.Path(f"{BUNDLE}/config.json").write_text(json.dumps(config))
    shell(f"chown -R plain: {BUNDLE} /run/crun-plain")
    return ["crun", "--root", "/run/crun-plain", "--cgroup-manager", "disabled", "run", "--bundle", BUNDLE, "peer"]


def sandbox_runtime() -> list[str]:
    """With no network, and the home writable. It is a Node.js program round bubblewrap."""
    programs = "/src/build/peers/bin"
    settings = {"network": {"allowedDomains": [], "deniedDomains": []},
                "filesystem": {"denyRead": [], "allowWrite": ["/home/plain"], "denyWrite": []}}
    pathlib.Path(SETTINGS).write_text(json.dumps(settings))
    return ["env", "-C", "/home/plain", f"PATH=/usr/bin:{programs}", f"{programs}/node", f"{programs}/srt",
            "--settings", SETTINGS, "/bin/true"]
