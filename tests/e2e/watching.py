"""For tests that act between one report and the next."""
import contextlib
import json
import os
import signal
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import row_of, wait_for


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def await_state(pid, state):
    wait_for(lambda: stat_of(pid)[0] == state, f"process {pid} to be in state {state}")


def pid_list(*pids):
    return ",".join(map(str, pids))


def favour():
    """For preexec_fn: lets a paced workload keep its pace on a busy machine, where allowed."""
    with contextlib.suppress(OSError):
        os.nice(-15)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("-15")


def amount(reports, pid, column):
    """What a rate adds up to, over the reports that list the process."""
    return sum(row[column] * report["interval"]
               for report in reports for row in report["rows"] if row["pid"] == pid)


def status_of(row, column):
    return row.get("status", {}).get(column)


def statuses(reports, pid, column):
    return {status_of(row_of(report, pid), column) for report in reports}


class Puppet:
    """See tests/workloads/puppet.c."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def do(self, verb, number=0, data=b""):
        os.write(self.process.stdin.fileno(), f"{verb} {number}\n".encode() + data)
        return int(self.process.stdout.readline())

    def rename(self, name):
        self.do("name", len(name), name)


class Watch:
    """A running proctop, and the JSON reports that it has printed so far."""

    def __init__(self, process):
        self.process = process
        self.reports = []
        self.next()

    def next(self):
        line = self.process.stdout.readline()
        assert line, f"proctop ended with status {self.process.wait()}"
        self.reports.append(json.loads(line))
        return self.reports[-1]

    def until(self, holds, limit=60):
        """The next report for which the condition holds."""
        for _ in range(limit):
            if holds(self.next()):
                return self.reports[-1]
        return pytest.fail(f"not in {limit} reports; the last was {self.reports[-1]}")

    @contextlib.contextmanager
    def one_interval(self):
        """Stops proctop meanwhile. Afterwards the list holds the reports that show the effects."""
        self.process.send_signal(signal.SIGSTOP)
        await_state(self.process.pid, "T")
        first = len(self.reports)
        reports = []
        yield reports
        resumed = datetime.now(timezone.utc)
        self.process.send_signal(signal.SIGCONT)
        self.until(lambda report: time_of(report) >= resumed)
        self.next()
        reports += self.reports[first:]


def time_of(report):
    return datetime.strptime(report["time"], "%Y-%m-%dT%H:%M:%S.%f%z")


@pytest.fixture
def puppet(spawn):
    return lambda *arguments, **options: Puppet(spawn.workload("puppet", *arguments, **options))


@pytest.fixture
def watch(proctop, spawn):
    def start(*arguments, delay=0.2, user=None):
        command = proctop.command("-f", "json", "-d", delay, "--no-counters", *arguments)
        return Watch(spawn(*command, user=user, env=proctop.env, stdout=subprocess.PIPE,
                           preexec_fn=favour))

    return start
