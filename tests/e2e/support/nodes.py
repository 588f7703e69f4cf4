"""Nodes to watch: real ones behind an sshd on loopback, and stand-ins behind a script."""
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, wait_for

SIMULATED = BUILD / "tests/rigs/simulated_node"
# Each node has its own PIDs, name and clocks, and ends as a whole with its first process.
NAMESPACES = ["unshare", "--pid", "--kill-child", "--mount-proc", "--uts", "--time"]
BOOT = """
hostname $1; mount -t tmpfs none /run; mkdir /run/sshd
./worker-$1 600 &
/usr/sbin/sshd -D -e -f $1.conf
"""


def family(pid):
    """Names by PID, of a process and all its descendants."""
    try:
        found = {pid: Path(f"/proc/{pid}/comm").read_text().strip()}
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found.update(family(int(child)))
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return found


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    """Every name that ssh is given leads to 127.0.0.1, and to a port that is held here."""

    def __init__(self, folder, spawn, env):
        self.folder, self.spawn, self.env = folder, spawn, env
        self.ports, self.nodes = {}, {}
        self.ssh = f"ssh -F {folder}/ssh.conf"
        for key in "host-key", "user-key":
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key],
                           check=True)
        (folder / "known").write_text("node " + (folder / "host-key.pub").read_text())
        self.closed = socket.socket()
        self.closed.bind(("127.0.0.1", 0))
        self.client = ""
        self.name("unused", self.closed.getsockname()[1])

    def name(self, name, port, *options):
        self.client += "\n".join([f"Host {name}", f"Port {port}", *options, ""])
        (self.folder / "ssh.conf").write_text(self.client + "\n".join([
            "Host *", "HostName 127.0.0.1", f"Port {self.closed.getsockname()[1]}",
            "HostKeyAlias node", f"UserKnownHostsFile {self.folder}/known",
            "GlobalKnownHostsFile /dev/null", f"IdentityFile {self.folder}/user-key",
            "IdentitiesOnly yes", "KexAlgorithms curve25519-sha256", ""]))

    def add(self, name, *options, clock_s=0):
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            self.ports[name] = holder.getsockname()[1]
        variables = " ".join(f"{key}={shlex.quote(value)}" for key, value in self.env.items())
        (self.folder / f"{name}.conf").write_text("\n".join([
            *options, f"ListenAddress 127.0.0.1:{self.ports[name]}", "PidFile none",
            f"HostKey {self.folder}/host-key", f"AuthorizedKeysFile {self.folder}/user-key.pub",
            "StrictModes no", f"SetEnv {variables}", ""]))
        (self.folder / f"worker-{name}").symlink_to("/bin/sleep")
        self.name(name, self.ports[name])
        self.boot(name, clock_s)

    def boot(self, name, clock_s=0):
        self.nodes[name] = self.spawn(*NAMESPACES, "--monotonic", clock_s, "sh", "-c", BOOT, "sh",
                                      name, cwd=self.folder, stderr=subprocess.DEVNULL)
        wait_for(lambda: accepts(self.ports[name]), f"the sshd of {name}")

    def kill(self, name):
        self.nodes[name].kill()
        wait_for(lambda: not accepts(self.ports[name]), f"the end of {name}")

    def agents(self):
        return [pid for node in self.nodes.values() for pid, name in family(node.pid).items()
                if name == "proctop-agent"]


@pytest.fixture
def stand_ins(home):
    """Gives the options for nodes that are each a line of shell; $2 is the remote command."""

    def options(**nodes):
        cases = "".join(f"{name}) {line};;\n" for name, line in nodes.items())
        (home / "reach").write_text(f"cd {home}\ncase $1 in\n{cases}esac\n")
        return ["--ssh", f"sh {home}/reach", "--hosts", ",".join(nodes)]

    return options


def simulated(processes=20, busy=90, skew_s=0, fault=""):
    return f"exec {SIMULATED} $1 {processes} {busy} {skew_s} {fault}"


def states(report):
    return {host["host"]: host["state"] for host in report["hosts"]}


def cause(report, name):
    return next(host.get("cause", "") for host in report["hosts"] if host["host"] == name)


def hosts_listed(report):
    return {row["host"] for row in report["rows"]}
