"""Memory that a sleeping process loses: totals are fresh, or marked."""
import json
import subprocess
import sys
import time

import pytest
from pytest import approx

from feed import time_of
from harness import MIB, status_of

SLEEPERS = """
import mmap, os, sys, time
data = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)
for _ in range(2):
    os.fork()
data[::4096]
os.write(1, b".")
time.sleep(60)
"""


@pytest.fixture
def truncate(spawn, home):
    """Four processes map 32 MiB each, and sleep. Calling it takes that away."""
    (home / "data").write_bytes(bytes(32 * MIB))
    sleepers = spawn(sys.executable, "-c", SLEEPERS, home / "data", stdout=subprocess.PIPE)
    sleepers.stdout.read(4)
    return lambda: (home / "data").write_bytes(b"")


def across(proctop, spawn, change, *arguments):
    """The reports from before the change and well after it."""
    running = spawn(*proctop.command("-f", "json", "-d", 0.1, *arguments), stdout=subprocess.PIPE,
                    env=proctop.env, cwd=proctop.home)
    before = [json.loads(running.stdout.readline()) for _ in range(2)][-1]
    change()
    changed = time.time()
    while time_of(after := json.loads(running.stdout.readline())) <= changed:
        pass
    running.terminate()
    running.wait()
    return before, after


@pytest.mark.parametrize("arguments, part, column", [
    ("--view memory --columns pid,rss -o cpu --rows 1 -F data", "totals", "rss"),
    pytest.param("--view memory --columns pid,rss -o cpu --rows 1", "totals", "rss",
                 marks=pytest.mark.unsanitized),  # proctop is in this total, and would keep growing
    ("--view hosts -F data", "rows", "task_rss"),
])
def test_a_printed_total_is_fresh(proctop, spawn, truncate, arguments, part, column):
    before, after = (report[part][0] for report in across(proctop, spawn, truncate, *arguments.split()))

    assert before[column] - after[column] == approx(128 * MIB, rel=0.1)
    assert status_of(before, column) == status_of(after, column) == "ok"


def test_a_replay_marks_the_sleepers_that_were_not_read(proctop, spawn, truncate):
    across(proctop, spawn, truncate, "--record", "r", "--rows", 1, "--columns", "pid")
    last = json.loads(proctop.output("--replay", "r", "-f", "json", "--view", "memory", "-F", "data",
                                     "--columns", "rss,pid").splitlines()[-1])

    assert len(last["rows"]) == 4
    for row in *last["rows"], *last["totals"]:
        assert row["rss"] < 32 * MIB or status_of(row, "rss") == "stale"
