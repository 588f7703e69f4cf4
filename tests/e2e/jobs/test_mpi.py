"""A real MPI program under MPICH, watched by its owner."""
import contextlib
import os
import signal
import subprocess

import pytest

from findings import about, kinds_of
from harness import NOBODY, needs, needs_root, status_of
from watching import Watch, pid_list

pytestmark = [needs("mpicc.mpich", "mpiexec.mpich", "unshare", "ip", "setpriv", "taskset"), needs_root]

# Each rank counts down from so many millions, and then waits for the others.
SOURCE = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dprintf(1, "%d %d\n", rank, getpid());
    for (;;) {
        for (volatile long i = atol(argv[1 + rank]) * 1000000; i > 0; i--)
            continue;
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
"""


@pytest.fixture(scope="module")
def solver(programs):
    subprocess.run(["mpicc.mpich", "-O2", "-xc", "-", "-o", programs / "solver"], input=SOURCE,
                   text=True, check=True)
    return programs / "solver"


@pytest.fixture
def launch(spawn, solver, home):
    """mpiexec listens on every interface, so it gets a network of its own.

    The ranks share one CPU, so that other work on the machine slows them alike.
    """
    def start(*work):
        process = spawn("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                        "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                        "taskset", "-c", min(os.sched_getaffinity(0)), "mpiexec.mpich", "-hosts", "127.0.0.1", "-n", len(work),
                        solver, *work, stdout=subprocess.PIPE, text=True, cwd=home)
        pids = dict(map(int, process.stdout.readline().split()) for _ in work)
        started.extend(pids.values())
        return [pids[rank] for rank in range(len(work))]

    started = []
    yield start
    for pid in started:  # each has a session of its own
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def test_the_slow_rank_is_named(proctop, spawn, launch):
    pids = launch(20, 200, 20)
    feed = Watch(proctop, spawn, "-u", NOBODY, "--columns", "pid,name,rank,mpi_wait", delay=1, user=NOBODY)
    report = feed.until(lambda report: about(report, kind="straggler"), "straggler")
    rows = {row["pid"]: row for row in report["rows"]}
    (finding,) = about(report, kind="straggler")

    assert [rows[pid]["rank"] for pid in pids] == [0, 1, 2]
    assert (finding["pid"], finding["rank"]) == (pids[1], 1) and f"solver ({pids[1]}, rank 1)" in finding["text"]
    assert finding["mpi_wait"] < 30 and finding["mpi_wait_of_others"] > 60
    assert {status_of(row, column) for row in rows.values() for column in ("rank", "mpi_wait")
            if row["name"].startswith(("hydra", "mpiexec"))} == {"unsupported"}

    groups = proctop.report("--group", "rank", "-p", pid_list(*pids), "-o", "rank", user=NOBODY)["rows"]
    assert [(row["rank"], row["count"]) for row in groups] == [(0, 1), (1, 1), (2, 1)]


def test_no_rank_is_named_when_they_are_balanced(proctop, spawn, launch):
    pids = launch(20, 20)
    feed = Watch(proctop, spawn, "-p", pid_list(*pids), "--columns", "pid,mpi_wait", delay=1, user=NOBODY)
    reports = [feed.next() for _ in range(5)]

    assert "straggler" not in kinds_of(reports)
    assert all(row["mpi_wait"] < 60 for row in reports[-1]["rows"])
