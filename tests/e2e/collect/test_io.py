"""I/O figures of real processes and devices, against known amounts and the kernel's counts."""
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import pytest

from harness import BUILD, MIB, NOBODY, needs, needs_root, row_of, wait_for
from watching import (amount, await_state, kernel_counts, run_until, scripted_proc,  # noqa: F401
                      statuses, stop, watch)

RATE = 8 * MIB
WRITES = ("--columns", "pid,write,children_write,write_total")


@pytest.fixture
def on_disk():
    """A file's name. The build folder is likelier than /tmp to be on a block device."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        yield Path(name, "data")


def fio(spawn, path, counter, *options):
    """Returns its PID once it has begun to move 64 KiB blocks at up to RATE, and is stopped."""
    pid = spawn("fio", "--name=paced", "--thread", f"--filename={path}", "--size=16m", "--bs=64k",
                f"--rate={RATE}", "--time_based", "--runtime=300", "--disk_util=0",
                "--output=/dev/null", *options).pid
    wait_for(lambda: kernel_counts(pid)[counter] > 2 * MIB, "fio to start")
    stop(pid)
    return pid


@needs("fio")
def test_direct_writer(watch, spawn, on_disk):
    pid = fio(spawn, on_disk, "wchar", "--rw=write", "--direct=1")
    proctop = watch("--view", "io", "-p", pid)
    (moved,) = run_until([proctop], [pid], wchar=8 * MIB)
    reports = proctop.seen
    rows = [row for report in reports for row in report["rows"] if row["write"]]
    for column, counter in ("disk_write", "write_bytes"), ("write", "wchar"), ("write_ops", "syscw"):
        assert amount(reports, pid, column) == pytest.approx(moved[counter], rel=0.1), column
    assert median(row["write_size"] for row in rows) == pytest.approx(65536, rel=0.05)
    assert amount(reports, pid, "children_write") == 0

    # Others may be writing too, so the node's figures have only a lower bound.
    disks = [max((device for device in report["devices"] if device["kind"] == "disk"),
                 key=lambda disk: disk["write"]) for report in reports]
    for rates in [disk["write"] for disk in disks], [each["system"]["disk_write"] for each in reports]:
        assert sum(rate * report["interval"] for rate, report in zip(rates, reports)) > 0.9 * moved["wchar"]
    for disk in filter(lambda disk: disk["write"], disks):
        assert 0 <= disk["busy"] <= 100 and 0 <= disk["latency"] < 10 and disk["write_ops"] > 0


@needs("fio")
def test_cached_reader(watch, spawn, on_disk):
    on_disk.write_bytes(bytes(16 * MIB))
    pid = fio(spawn, on_disk, "rchar", "--rw=read", "--invalidate=0", "--fadvise_hint=0")
    proctop = watch("--view", "io", "-p", pid)
    (moved,) = run_until([proctop], [pid], rchar=8 * MIB)
    assert amount(proctop.seen, pid, "read") == pytest.approx(moved["rchar"], rel=0.1)
    # The kernel may drop a few of its pages at any time.
    assert amount(proctop.seen, pid, "disk_read") == pytest.approx(moved["read_bytes"], rel=0.1)
    assert moved["read_bytes"] < moved["rchar"] / 2


def assert_written(reports, pid, own_mib, children_mib):
    for column, size in ("write", own_mib), ("children_write", children_mib):
        assert amount(reports, pid, column) / MIB == pytest.approx(size, rel=0.25, abs=0.01), column


@pytest.mark.parametrize("threads", [0, 2])
def test_reaped_writer_is_no_spike_in_its_parent(scripted_proc, watch, threads):
    parent = scripted_proc()
    parent.do("threads", threads)
    proctop = watch(*WRITES)
    with proctop.one_interval() as reports:
        parent.do("write", 8)
        parent.do("reap", parent.do("child-write", 64))
    assert_written(reports, parent.pid, 8, 64)
    assert statuses(reports, parent.pid, "write") == {"ok"}
    assert row_of(reports[-1], parent.pid)["write_total"] // MIB == 72


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
def test_writer_that_was_shown_is_not_counted_again(scripted_proc, watch, user):
    parent = scripted_proc(user=user)
    proctop = watch(*WRITES, user=user)
    with proctop.one_interval() as alive:
        child = parent.do("child-write", 64)
    with proctop.one_interval() as dead:
        os.kill(child, 9)
        await_state(child, "Z")
    with proctop.one_interval() as reaped:
        parent.do("reap", child)
        parent.do("reap", parent.do("child-write", 16))
    assert amount(alive, child, "write") == pytest.approx(64 * MIB, rel=0.25)
    assert_written(alive + dead + reaped, parent.pid, 0, 16)


def test_io_of_an_ended_thread_stays_with_its_process(scripted_proc, watch):
    process = scripted_proc()
    process.do("reap", process.do("child-write", 32))  # long ago, and so no cause for doubt
    proctop = watch("-p", process.pid, *WRITES)
    with proctop.one_interval() as reports:
        process.do("thread-write", 64)
    assert_written(reports, process.pid, 64, 0)
    assert statuses(reports, process.pid, "write") == {"ok"}


def test_ended_thread_and_reaped_child_in_one_interval_are_partial(scripted_proc, watch):
    process = scripted_proc()
    proctop = watch("-p", process.pid, *WRITES)
    with proctop.one_interval() as reports:
        process.do("thread-write", 64)
        process.do("reap", process.do("child-write", 32))
    for column in "write", "children_write":
        assert statuses(reports, process.pid, column) == {"partial", "ok"}
    assert sum(amount(reports, process.pid, column) for column in ("write", "children_write")) \
        == pytest.approx(96 * MIB, rel=0.25)


def test_thread_that_ended_long_ago_casts_no_doubt(scripted_proc, watch):
    process = scripted_proc()
    process.do("thread-write", 64)
    proctop = watch("-p", process.pid, *WRITES)
    with proctop.one_interval() as reports:
        process.do("reap", process.do("child-write", 32))
    assert_written(reports, process.pid, 0, 32)
    assert statuses(reports, process.pid, "children_write") == {"ok"}


def test_open_files_have_offset_progress_and_rate(spawn, watch):
    # A container's own file system may rest on a remote one, so sizes there are not asked for.
    with tempfile.NamedTemporaryFile(dir="/dev/shm", buffering=0) as file:
        file.truncate(4 * MIB)
        pid = spawn("sleep", 60, stdin=file, stdout=subprocess.PIPE).pid  # shares the offset
        proctop = watch("--view", "files", "-p", pid)
        with proctop.one_interval() as reports:
            file.seek(MIB)
    files = {row["fd"]: row for row in reports[-1]["rows"]}
    assert files[0].items() >= {"fd": 0, "mode": "rw", "offset": MIB, "size": 4 * MIB, "progress": 25,
                                "rate": 0, "path": os.path.realpath(file.name)}.items()
    assert files[1]["path"].startswith("pipe:") and files[1]["offset"] is None
    assert sum(row["rate"] * report["interval"] for report in reports for row in report["rows"]
               if row["fd"] == 0) == pytest.approx(MIB, rel=0.25)


def test_loopback_traffic(watch):
    def received():
        return int(Path("/proc/net/dev").read_text().partition(" lo:")[2].split()[0])

    with socket.create_server(("127.0.0.1", 0)) as server, \
            socket.create_connection(server.getsockname()) as sender, \
            server.accept()[0] as receiver:
        before = received()
        proctop = watch("--view", "devices")
        with proctop.one_interval() as reports:
            for _ in range(256):
                sender.sendall(bytes(16384))
                receiver.recv(16384, socket.MSG_WAITALL)
    for column in "read", "write":
        shown = sum(row[column] * report["interval"] for report in reports
                    for row in report["rows"] if (row["kind"], row["device"]) == ("net", "lo"))
        assert 0.75 * 4 * MIB < shown < 1.25 * (received() - before)


def test_threads_have_their_own_io(scripted_proc, watch):
    process = scripted_proc()
    process.do("threads", 1)
    proctop = watch("-H", "-p", process.pid, "--view", "io")
    with proctop.one_interval() as reports:
        process.do("write", 16)
        process.do("reap", process.do("child-write", 64))
    for is_main, size in (True, 16 * MIB), (False, 0):
        assert sum(row["write"] * report["interval"] for report in reports for row in report["rows"]
                   if (row["tid"] == process.pid) == is_main) == pytest.approx(size, rel=0.25)
    assert sum(report["totals"][0]["children_write"] * report["interval"] for report in reports) \
        == pytest.approx(64 * MIB, rel=0.25)
