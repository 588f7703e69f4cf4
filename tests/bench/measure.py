"""Measures terminal monitors from outside, on a population of processes made for the purpose."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import math
import os
import pty
import random
import select
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

ROWS, COLUMNS = 50, 200
ARROWS = (b"\x1bOB", b"\x1bOA")
WARM_UP_S = 3
FIRST_SCREEN_LIMIT_S = 30
KEY_LIMIT_S = 3
# What a population needs done in a monitor's process, before its exec.
before_monitor: list[Callable[[], None]] = []


class BenchError(Exception):
    """Why a benchmark cannot run, in words for the user."""


class Silence(BenchError):
    """What was awaited has not come."""


def built(path: str) -> str:
    """The full name of a program in the build folder."""
    folder = os.environ.get("PROCTOP_BUILD") or Path(__file__).resolve().parents[2] / "build"
    program = Path(folder, path)
    if not program.exists():
        raise BenchError(f"{program} is not built: run `make bench` in the build folder")
    return str(program)


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise BenchError(f"{program} is missing: install the package {package}")


def enter_pid_namespace() -> None:
    """Starts this script again as PID 1: monitors see only its processes, and all end with it."""
    if os.getpid() == 1:
        return
    if os.geteuid() != 0:
        raise BenchError("this needs root, to make a PID namespace: try `sudo make bench`")
    require("unshare", "util-linux")
    unshare = ["unshare", "--pid", "--kill-child", "--mount-proc"]
    os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv])


@contextlib.contextmanager
def crowd(idle: int, active: int, threads: int) -> Iterator[None]:
    """Keeps a population alive; see crowd.c. Its zombies stay until the PID namespace ends."""
    command = [built("tests/bench/crowd"), str(idle), str(active), str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout or process.stdout.readline() != b"ready\n":
                raise BenchError("the population did not start")
            yield
        finally:
            process.kill()


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        # A thread may end between the listing and the read.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                yield from family(int(child))


def own_cpu_seconds(pid: int) -> float:
    # The clock's id is that of clock_getcpuclockid(3).
    return time.clock_gettime((~pid << 3) | 2)


def cpu_seconds(pid: int) -> float:
    """With its descendants, and with the children that they have reaped, which come in ticks."""
    total = 0.0
    for member in family(pid):
        with contextlib.suppress(OSError):  # it has just been reaped
            reaped = Path(f"/proc/{member}/stat").read_bytes().rpartition(b")")[2].split()[13:15]
            total += own_cpu_seconds(member) + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")
    return total


def peak_rss_mib(pid: int) -> float:
    statuses = (Path(f"/proc/{member}/status").read_text() for member in family(pid))
    lines = (line for status in statuses for line in status.splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


@dataclasses.dataclass(frozen=True)
class Terminal:
    """The far end of a monitor's terminal."""

    name: str
    pid: int
    fd: int

    def has_output(self, within_s: float) -> bool:
        return bool(select.select([self.fd], [], [], within_s)[0])

    def read(self) -> bytes:
        try:
            return os.read(self.fd, 1 << 16)
        except OSError as error:
            ending = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            raise BenchError(f"{self.name} ended early: {ending}") from error

    def drain(self, seconds: float) -> int:
        """Reads for a while, and returns how many bytes came."""
        return self.listen(seconds)[0]

    def listen(self, seconds: float) -> tuple[int, float]:
        """The same, with the longest silence in seconds."""
        total, longest, heard = 0, 0.0, time.monotonic()
        end = heard + seconds
        while (left := end - time.monotonic()) > 0:
            if self.has_output(left):
                total += len(self.read())
            longest, heard = max(longest, time.monotonic() - heard), time.monotonic()
        return total, longest

    def await_text(self, text: bytes, limit_s: float) -> None:
        seen, end = b"", time.monotonic() + limit_s
        while text not in seen:
            left = end - time.monotonic()
            if left <= 0 or not self.has_output(left):
                raise Silence(f"{self.name} does not show '{text.decode()}' after {limit_s} s")
            seen = seen[-len(text) :] + self.read()

    def key_latency_ms(self, presses: int) -> float:
        waits = []
        for press in range(presses):
            # At random, so that presses do not fall in step with refreshes.
            self.drain(random.uniform(0.05, 0.15))
            start = time.monotonic()
            os.write(self.fd, ARROWS[press % 2])
            self.has_output(KEY_LIMIT_S)
            waits.append((time.monotonic() - start) * 1e3)
        return sorted(waits)[math.ceil(presses * 0.95) - 1]


def prepare_monitor() -> None:
    for step in before_monitor:
        step()


@contextlib.contextmanager
def terminal(command: Sequence[str]) -> Iterator[Terminal]:
    """Runs a command in a terminal and a home folder of its own."""
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            **{name: value for name, value in os.environ.items() if "SAN_" in name},
        }
        # btop has no option for its interval.
        Path(home, ".config/btop").mkdir(parents=True)
        Path(home, ".config/btop/btop.conf").write_text("update_ms = 1000\n")
        pid, fd = pty.fork()
        if pid == 0:
            try:
                fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
                prepare_monitor()
                os.execvpe(command[0], list(command), environment)
            finally:
                os._exit(127)
        try:
            yield Terminal(os.path.basename(command[0]), pid, fd)
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            os.close(fd)
