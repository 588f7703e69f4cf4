"""For tests that act between one report and the next."""
import contextlib
import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from feed import Feed, time_of
from harness import row_of, state_of, status_of, wait_for


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()


def await_state(pid, state):
    wait_for(lambda: state_of(pid) == state, f"process {pid} to be in state {state}")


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


def kernel_counts(pid):
    """The lines of /proc/PID/io, and the seconds that its threads have run and waited for a CPU."""
    counts = Counter({name: int(number) for name, number in
                      (line.split(": ") for line in Path(f"/proc/{pid}/io").read_text().splitlines())})
    for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        run_ns, wait_ns, _ = map(int, path.read_text().split())
        counts.update(run_s=run_ns / 1e9, wait_s=wait_ns / 1e9)
    return counts


def stop(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    for pid in pids:
        await_state(pid, "T")


def run_until(feeds, pids, **least):
    """Lets stopped processes run until the first one's kernel_counts() have grown by that much.

    Returns each one's growth. The feeds' reports then cover the same work, so the two can be
    compared however fast the machine let it go.
    """
    before = {pid: kernel_counts(pid) for pid in pids}
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: kernel_counts(pids[0]) - before[pids[0]] >= Counter(least), least, timeout=60)
    stop(*pids)
    for feed in feeds:
        feed.fresh()
    return [kernel_counts(pid) - before[pid] for pid in pids]


def statuses(reports, pid, column):
    return {status_of(row_of(report, pid), column) for report in reports}


class ScriptedProc:
    """See tests/workloads/scripted_proc.c."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def do(self, verb, number=0, data=b""):
        os.write(self.process.stdin.fileno(), f"{verb} {number}\n".encode() + data)
        return int(self.process.stdout.readline())

    def rename(self, name):
        self.do("name", len(name), name)


class Watch(Feed):
    def until(self, holds, what="fitting report", limit=60):
        """Its patience is a number of reports."""
        for _ in range(limit):
            if holds(self.next()):
                return self.seen[-1]
        return pytest.fail(f"no {what} among {limit}; the last was {self.seen[-1]}")

    @contextlib.contextmanager
    def one_interval(self):
        """Stops proctop meanwhile. Afterwards the list holds the reports that show the effects."""
        stop(self.process.pid)
        first = len(self.seen)
        reports = []
        yield reports
        resumed = time.time()
        self.process.send_signal(signal.SIGCONT)
        self.until(lambda report: time_of(report) >= resumed)
        self.next()
        reports += self.seen[first:]


@pytest.fixture
def scripted_proc(spawn):
    return lambda *arguments, **options: ScriptedProc(
        spawn.workload("scripted_proc", *arguments, **options))


@pytest.fixture
def watch(proctop, spawn):
    def start(*arguments, delay=0.2, **options):
        started = Watch(proctop, spawn, "--no-counters", *arguments, delay=delay,
                        preexec_fn=favour, **options)
        started.next()
        return started

    return start
