"""Runs the built proctop, and the workloads that it watches."""
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ["PROCTOP_BUILD"])
RIGS = Path(__file__).resolve().parents[2] / "rigs"
# A folder for each row of conda_packages in .ci/run.
CONDA = Path(os.environ.get("PROCTOP_CONDA", RIGS.parents[1] / "build/conda"))
NOBODY = 65534
MIB = 1 << 20
GIB = 1 << 30

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def as_user(uid):
    """Arguments for subprocess that drop to that user; none for None or our own."""
    if uid in (None, os.geteuid()):
        return {}
    return {"user": uid, "group": uid, "extra_groups": []}


def wait_for(probe, what, timeout=15):
    """Returns the probe's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def row_of(report, pid):
    (row,) = [row for row in report["rows"] if row["pid"] == pid]
    return row


def status_of(row, column):
    return row.get("status", {}).get(column, "ok")


def state_of(pid):
    """The letter in /proc/PID/stat, or "gone"."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1].decode()
    except (FileNotFoundError, ProcessLookupError):
        return "gone"


class Proctop:
    """The binary, copied where every user can run it, with a home folder of the test's own."""

    def __init__(self, programs, home):
        self.path = str(programs / "proctop")
        self.home = home
        self.env = {name: value for name, value in os.environ.items() if "SAN_" in name}
        self.env.update(PATH=os.environ["PATH"], HOME=str(home), LANG="C.UTF-8")
        self.env["NCURSES_GPM_TERMS"] = ""  # or TERM=linux calls the machine's mouse server

    @property
    def traced_env(self):
        """For a run under strace: the leak check needs ptrace itself."""
        return {**self.env, "ASAN_OPTIONS": self.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}

    def command(self, *arguments):
        return [self.path, *map(str, arguments)]

    def run(self, *arguments, user=None, env=None, text=True):
        return subprocess.run(self.command(*arguments), env={**self.env, **(env or {})},
                              stdin=subprocess.DEVNULL, capture_output=True, text=text,
                              cwd=self.home, timeout=90, check=False, **as_user(user))

    def output(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0 and not result.stderr, result.stderr
        return result.stdout

    def reports(self, *arguments, count=1, delay=0.2, **options):
        pace = [] if "--replay" in arguments else ["-d", delay]
        text = self.output("-f", "json", "-n", count, *pace, *arguments, **options)
        return [json.loads(line) for line in text.splitlines()]

    def report(self, *arguments, **options):
        return self.reports(*arguments, **options)[-1]


class Spawner:
    """Starts processes in groups of their own, and ends those groups when the test is over."""

    def __init__(self, programs):
        self.programs = programs
        self.started = []

    def __call__(self, *command, user=None, **options):
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(list(map(str, command)), start_new_session=True,
                                   **as_user(user), **options)
        self.started.append(process)
        return process

    def workload(self, name, *arguments, **options):
        """Starts a program of tests/workloads, and keeps its first line of output in `ready`."""
        process = self(self.programs / name, *arguments, stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE, text=True, bufsize=1, **options)
        process.ready = process.stdout.readline().split()
        assert process.ready, f"{name} did not start"
        return process

    def end_all(self):
        for process in self.started:
            if process.returncode is None:  # not yet reaped, so its id is still its own
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    stream.close()
