"""A running proctop, and the JSON reports that it has printed so far."""
import json
import os
import select
import subprocess
import time
from datetime import datetime


def time_of(report):
    return datetime.strptime(report["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


class Feed:
    patience_s = 30

    def __init__(self, proctop, spawn, *arguments, delay=0.1, wrapper=(), **options):
        self.process = spawn(*wrapper, *proctop.command("-f", "json", "-d", delay, *arguments),
                             env=proctop.env, stdout=subprocess.PIPE, **options)
        self.unread = bytearray()
        self.seen = []

    def next(self):
        while b"\n" not in self.unread:
            assert select.select([self.process.stdout], [], [], 30)[0], "proctop froze"
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, f"proctop ended with status {self.process.wait()}"
            self.unread.extend(more)
        line, _, self.unread[:] = self.unread.partition(b"\n")
        self.seen.append(json.loads(line))
        return self.seen[-1]

    def until(self, holds, what="fitting report"):
        """The next report for which the condition holds."""
        deadline = time.monotonic() + self.patience_s
        while not holds(self.next()):
            assert time.monotonic() < deadline, f"no {what}; the last was {self.seen[-1]}"
        return self.seen[-1]

    def fresh(self):
        """A report that was read wholly after this call."""
        now = time.time()
        self.until(lambda report: time_of(report) >= now, "new report")
        return self.next()
