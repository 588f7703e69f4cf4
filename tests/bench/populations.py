"""The populations of processes on which monitors are measured."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import measure
from measure import BenchError, built, require
from namespaces import Cgroups, Result, isolated, mount

FIRST_UID = 50_000
USERS, SESSIONS, SERVICES, LOGIN_PROCESSES = 200, 270, 30, 3000
SLEEPERS, JOBS, RANKS, RANK_THREADS = 2000, 8, 64, 8
RANK_PAUSE_MS = 250
# Of all CPUs. The rest is for the monitors, and the filler takes what they leave.
RANKS_SHARE = 3 / 4
STALLED = 16
STARTED_AT_ONCE = 10

DAEMONS = """systemd-journal systemd-logind dbus-daemon sssd_be sssd_nss chronyd rsyslogd munged
    automount rpcbind irqbalance crond node_exporter polkitd agetty ptlrpcd ldlm_bl nfsiod""".split()
# Each with its threads, its connections, and a command line whose braces take a path.
PROGRAMS = [
    (1, 0, "vim {}.c"),
    (1, 0, "less {}.out"),
    (1, 0, "tail -f {}.log"),
    (1, 0, "-bash"),
    (1, 2, "tmux new-session -A -s work -c {}"),
    (1, 0, "watch -n 30 squeue --me --format=%.18i,%.9P,%.40j,%.8T,%.10M,%R"),
    (1, 1, "rsync --server -vlogDtprze.iLsfxCIvu --partial . {}"),
    (1, 1, "ssh -N -L 8888:localhost:8888 -o ServerAliveInterval=60 -i {} node17"),
    (4, 1, "srun --partition=gpu --gres=gpu:1 --time=8:00:00 --chdir={} --pty bash"),
    (8, 4, "python3 -m ipykernel_launcher -f {}.json"),
    (2, 0, "R --no-save --no-restore --file={}.R --args {}.csv {}.rds"),
    (11, 2, "node --dns-result-order=ipv4first {} --type=extensionHost --transformURIs {}"),
    (24, 1, "java -Xmx4g -cp " + ":".join(["{}.jar"] * 20) + " nextflow.cli.Launcher run {}.nf"),
]
WORDS = "project data run analysis src results env lib climate genome mesh train v2 final".split()


@dataclasses.dataclass(frozen=True)
class Process:
    """See resident.c for the orders, which are part of its environment."""

    command: str
    cgroup: str
    uid: int = 0
    orders: Mapping[str, object] = dataclasses.field(default_factory=dict)
    children: Sequence[Process] = ()

    @property
    def name(self) -> str:
        return os.path.basename(self.command.split()[0]).strip("-:")

    def family(self) -> Iterator[Process]:
        yield self
        for child in self.children:
            yield from child.family()


@dataclasses.dataclass
class Node:
    processes: list[Process] = dataclasses.field(default_factory=list)
    limits: dict[str, Mapping[str, object]] = dataclasses.field(default_factory=dict)


def limits(has_quota: bool) -> dict[str, object]:
    """For both versions of cgroups. High, since every stand-in shows the use of our own cgroup."""
    memory = os.sysconf("SC_PHYS_PAGES") * 9 // 10 * os.sysconf("SC_PAGE_SIZE")
    quota = {"cpu.max": "100000 100000", "cpu.cfs_quota_us": 100_000} if has_quota else {}
    return {"memory.max": memory, "memory.limit_in_bytes": memory, **quota}


def pause_ms(chance: random.Random) -> int:
    """One process in twenty wakes once or twice a second, and two more every few seconds."""
    return chance.choices([700, chance.randint(2000, 30_000), 0], [1, 2, 17])[0]


def daemon(number: int, pause: int) -> Process:
    service = number % SERVICES
    name = DAEMONS[service % len(DAEMONS)]
    command = f"/usr/sbin/{name} --foreground --instance={number}"
    return Process(command, f"/system.slice/{name}@{service}.service", orders={"PAUSE_MS": pause})


def user_program(chance: random.Random, uid: int, cgroup: str) -> Process:
    threads, sockets, command = chance.choice(PROGRAMS)
    paths = (
        f"/home/{uid}/" + "/".join(chance.choices(WORDS, k=chance.randint(2, 8)))
        for _ in range(command.count("{}"))
    )
    orders = {"THREADS": threads, "SOCKETS": sockets, "PAUSE_MS": pause_ms(chance)}
    return Process(command.format(*paths), cgroup, uid, orders)


def login_node() -> Node:
    """Each user has a limit on memory and a CPU quota, and one or two sessions of unequal size."""
    chance, node = random.Random(1), Node()
    node.processes = [daemon(number, pause_ms(chance)) for number in range(SERVICES)]
    weights = [chance.expovariate(1) for _ in range(SESSIONS)]
    places = chance.choices(range(SESSIONS), weights, k=LOGIN_PROCESSES - SERVICES - 3 * SESSIONS)
    for session in range(SESSIONS):
        uid = FIRST_UID + session % USERS
        user_slice = f"/user.slice/user-{uid}.slice"
        node.limits[user_slice] = limits(has_quota=True)
        scope = f"{user_slice}/session-{session}.scope"
        programs = [user_program(chance, uid, scope) for _ in range(places.count(session))]
        shell = Process("-bash", scope, uid, children=programs)
        orders = {"SOCKETS": 1, "PAUSE_MS": pause_ms(chance)}
        sshd = Process(f"sshd: {user_name(uid)}@pts/{session}", scope, uid, orders, [shell])
        node.processes.append(Process(f"sshd: {user_name(uid)} [priv]", scope, children=[sshd]))
    return node


def compute_node() -> Node:
    """Slurm's layout. The jobs' slurmstepd and slurmd are among the sleepers."""
    node = Node([daemon(number, 0) for number in range(SLEEPERS - JOBS - 1)])
    node.processes.append(Process("/usr/sbin/slurmd -D", "/system.slice/slurmd.service"))
    cpus = len(os.sched_getaffinity(0))
    compute_us = round(RANK_PAUSE_MS * 1000 * cpus * RANKS_SHARE / (RANKS * RANK_THREADS))
    turns = itertools.count(step=RANK_THREADS)
    for number in range(JOBS):
        job, uid = 4700 + number, FIRST_UID + number
        cgroup = f"/system.slice/slurmstepd.scope/job_{job}"
        node.limits[cgroup] = node.limits[f"{cgroup}/step_0/user"] = limits(has_quota=False)
        orders = {
            "THREADS": RANK_THREADS,
            "PAUSE_MS": RANK_PAUSE_MS,
            "COMPUTE_US": compute_us,
            "TURNS": RANKS * RANK_THREADS,
            "SOCKETS": 2,
            "SLURM_JOB_ID": job,
            "SLURM_STEP_ID": 0,
        }
        command = f"/home/{uid}/bin/solver{number} --input case{number}.nml --steps 100000"
        ranks = []
        for rank in range(RANKS // JOBS):
            own = {"SLURM_PROCID": rank, "TURN": next(turns)}
            ranks.append(Process(command, f"{cgroup}/step_0/user/task_{rank}", uid, orders | own))
        node.processes.append(Process(f"slurmstepd: [{job}.0]", f"{cgroup}/step_0/slurm", children=ranks))
    return node


def user_name(uid: int) -> str:
    """With the word by which a benchmark knows that a monitor shows the population."""
    return f"crowd{uid - FIRST_UID:03}"


def become(process: Process, cgroups: Cgroups, born_fd: int) -> NoReturn:
    try:
        if process.uid == 0:
            os.setsid()
        spawn(process.children, cgroups)
        cgroups.join(process.cgroup)
        os.dup2(born_fd, 1)
        os.setgid(process.uid)
        os.setuid(process.uid)
        orders = {name: str(value) for name, value in process.orders.items()}
        os.execve(cgroups.folder / "bin" / process.name, process.command.split(), orders)
    finally:
        os._exit(1)


def spawn(processes: Sequence[Process], cgroups: Cgroups) -> None:
    """A few at a time: thousands that start at once would raise the load average for minutes."""
    for first in range(0, len(processes), STARTED_AT_ONCE):
        batch = processes[first : first + STARTED_AT_ONCE]
        reader, writer = os.pipe()
        for process in batch:
            if os.fork() == 0:
                become(process, cgroups, writer)
        os.close(writer)
        with open(reader, "rb") as births:
            if len(births.read()) != len(batch):
                raise BenchError("a process of the population did not start")


def settle(node: Node, folder: Path) -> None:
    mount("node", folder, "tmpfs", 0)
    cgroups = Cgroups(folder)
    everyone = [member for process in node.processes for member in process.family()]
    for path in {process.cgroup for process in everyone} | set(node.limits):
        cgroups.add(path, node.limits.get(path, {}))
    (folder / "bin").mkdir()
    for name in {process.name for process in everyone}:
        shutil.copy(built("tests/bench/resident"), folder / "bin" / name)
    uids = range(FIRST_UID, FIRST_UID + USERS)
    users = "".join(f"{user_name(uid)}:x:{uid}:{uid}::/home/{uid}:/bin/sh\n" for uid in uids)
    (folder / "passwd").write_text(Path("/etc/passwd").read_text() + users)
    mount(folder / "passwd", "/etc/passwd")
    spawn(node.processes, cgroups)
    measure.before_monitor.append(cgroups.hide_mounts)


def build(folder: str) -> list[str]:
    require("cc", "gcc")
    loop = 'while cc -O2 -D_GNU_SOURCE -o "$1/floor" "$0"; do sleep 0.5; done'
    return ["sh", "-c", loop, str(Path(__file__).with_name("floor.c")), folder]


def filler(_folder: str) -> list[str]:
    """Takes only the CPU time that nothing else wants, so that all CPUs are full."""
    # The kernel may share out the CPUs by session first, and then the session needs a low weight.
    script = 'echo 19 2>/dev/null >/proc/self/autogroup; exec chrt --idle 0 "$0"'
    return ["setsid", "sh", "-c", script, built("tests/bench/barrier")]


def stalled(_folder: str) -> list[str]:
    return [built("tests/bench/stalled"), str(STALLED)]


@dataclasses.dataclass(frozen=True)
class Population:
    title: str
    size: int
    crowd: tuple[int, int, int] = (0, 0, 1)  # see crowd.c; an empty one still starts short processes
    node: Callable[[], Node] | None = None
    neighbour: Callable[[str], list[str]] | None = None  # runs where the monitors cannot see it

    def visit(self, work: Callable[[], Result]) -> Result:
        """Calls `work` among the population, in namespaces that hold nothing else."""

        def inside() -> Result:
            if self.node:
                settle(self.node(), Path(folder))
            with measure.crowd(*self.crowd):
                return work()

        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            if self.neighbour:
                command = ["unshare", "--pid", "--kill-child", *self.neighbour(folder)]
                neighbour = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
                stack.callback(neighbour.kill)
            result = isolated(inside)
            if self.neighbour and neighbour.poll() is not None:
                raise BenchError(f"{' '.join(command)} ended early")
        return result


def uniform(idle: int, active: int, threads: int = 1) -> Population:
    title = f"{idle} idle + {active} active processes" + f" of {threads} threads" * (threads > 1)
    return Population(title, idle + active, (idle, active, threads))


THREADED = uniform(45, 5, threads=200)
POPULATIONS = {
    "threaded": THREADED,
    "small": uniform(475, 25),
    "usual": uniform(4750, 250),
    "login": Population(
        f"{LOGIN_PROCESSES} processes of {USERS} users in {SESSIONS + SERVICES} cgroups, and a build",
        LOGIN_PROCESSES,
        node=login_node,
        neighbour=build,
    ),
    "compute": Population(
        f"{SLEEPERS} sleepers, and {RANKS} ranks of {RANK_THREADS} threads in {JOBS} jobs",
        SLEEPERS + RANKS,
        node=compute_node,
        neighbour=filler,
    ),
    "busy": uniform(0, 2000),
    "huge": uniform(23750, 1250),
    # Last, since the load average takes minutes to fall again.
    "loaded": dataclasses.replace(
        THREADED, title=f"{THREADED.title}, and a load of {STALLED}", neighbour=stalled
    ),
}
