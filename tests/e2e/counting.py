"""Follows a running proctop's reports, and commands the `events` workload."""
import json
import os
import subprocess
import time
from datetime import datetime
from pathlib import Path

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def tell(workload, command, number=0):
    workload.stdin.write(f"{command} {number}\n")
    assert workload.stdout.readline() in ("done\n", "ready\n")


def status_of(row, column):
    return row.get("status", {}).get(column, "ok")


def has_note(report, words):
    return any(words in note for note in report["notes"])


def open_counters(pid):
    def is_counter(link):
        try:
            return os.readlink(link) == "anon_inode:[perf_event]"
        except FileNotFoundError:
            return False

    return sum(map(is_counter, Path(f"/proc/{pid}/fd").iterdir()))


class Watch:
    """Counters are open by the time that this is made: `first` is the first report."""

    def __init__(self, proctop, spawn, *arguments, prefix=(), delay=0.1, user=None):
        command = proctop.command("-f", "json", "-d", delay, *arguments)
        self.process = spawn(*prefix, *command, env=proctop.env, user=user,
                             stdout=subprocess.PIPE, text=True)
        self.seen = []
        self.first = self.next()

    def next(self):
        line = self.process.stdout.readline()
        assert line, f"proctop ended with {self.process.wait()}"
        self.seen.append(json.loads(line))
        return self.seen[-1]

    def until(self, probe, what):
        deadline = time.monotonic() + 20
        while not probe(self.next()):
            assert time.monotonic() < deadline, f"no {what} in {self.seen[-1]}"
        return self.seen[-1]

    def fresh(self):
        """A report that was read wholly after this call."""
        now = time.time()
        self.until(lambda report: time_of(report) > now, "new report")
        return self.next()


def time_of(report):
    return datetime.fromisoformat(report["time"].replace("Z", "+00:00")).timestamp()
