"""Reads that hang, played by FIFOs: the row is marked, and all else goes on."""
import functools
import fcntl
import os
import signal
import subprocess
import time

import pytest

from fake_root import column, root, rows_by, stat_line
from feed import Feed
from harness import needs, needs_root, wait_for

pytestmark = pytest.mark.threaded

COLUMNS = "--columns=pid,name,command,pss,read_total"
BEHIND = {"cmdline": "command", "smaps_rollup": "pss", "io": "read_total", "stat": "name"}


def complete_row(pid):
    return dict(pid=pid, name="worker", command="worker", pss=512 << 10, read_total=0)


@pytest.fixture
def watch(proctop, root, spawn):
    return functools.partial(Feed, proctop, spawn, "--root", root, delay=0.05)


def await_row(feed, pid, /, **values):
    def probe():
        row = rows_by("pid", feed.next()["rows"]).get(pid, {})
        return row.items() >= values.items() and row
    return wait_for(probe, f"{values} in row {pid}", timeout=30)


def thread_count(process):
    return len(os.listdir(f"/proc/{process.pid}/task"))


@pytest.mark.parametrize("file", BEHIND)
def test_one_read_hangs_and_later_returns(root, watch, file):
    for pid in 1, 2, 3:
        root.process(pid)
    text = (root.path / f"proc/2/{file}").read_bytes()
    root.block(f"proc/2/{file}")
    feed = watch(COLUMNS, "--timeout=0.6")

    rows = rows_by("pid", feed.next()["rows"])
    assert (rows[2][BEHIND[file]], rows[2]["status"][BEHIND[file]]) == (None, "pending")
    await_row(feed, 1, **complete_row(1))
    await_row(feed, 3, **complete_row(3))
    wait_for(lambda: "1 process does not answer" in str(feed.next()["notes"]), "the note")

    root.release(f"proc/2/{file}", text)
    await_row(feed, 2, **complete_row(2))
    wait_for(lambda: not feed.next()["notes"], "the note to go")


def test_files_of_the_whole_node_hang_and_later_return(root, watch):
    root.process(1)
    root.write("proc/diskstats", "8 0 sda" + " 0" * 11 + "\n")
    feed = watch(COLUMNS)
    feed.next()
    texts = {name: (root.path / name).read_bytes()
             for name in ("proc/stat", "proc/diskstats", "proc/meminfo")}
    for name in texts:
        root.block(name)

    def all_hang():
        report = feed.next()
        reasons = report["system"]["status"]
        return all(reasons.get(name) == "pending" for name in
                   ("cpus", "mem_total", "mem_available", "hugetlb_total")) and report
    report = wait_for(all_hang, "the figures to be pending")
    assert "does not answer" in str(report["notes"]) and report["system"]["load_1"] == 0.5
    root.process(2)
    await_row(feed, 2, **complete_row(2))

    for name, text in texts.items():
        root.release(name, text)
    wait_for(lambda: not feed.next()["notes"], "the note to go")
    system = feed.next()["system"]
    assert (system["cpus"], system["mem_total"]) == (2, 8 << 30)


def test_a_report_waits_for_a_slow_read(root, watch):
    root.process(1)
    root.block("proc/1/smaps_rollup")
    feed = watch(COLUMNS, "--timeout=1m")
    with root.await_reader("proc/1/smaps_rollup") as fifo:
        with pytest.raises(subprocess.TimeoutExpired):
            feed.process.wait(0.4)
        fifo.write(b"Pss: 512 kB\n")
    assert feed.next()["rows"] == [complete_row(1)]


@pytest.mark.parametrize("file", ["cmdline", "smaps_rollup"])
def test_the_timeout_is_never_waited_twice_for_one_read(proctop, root, file):
    root.process(1)
    root.block(f"proc/1/{file}")
    reports = proctop.reports("--root", root, COLUMNS, "--timeout=1", count=6, delay=0.01)
    assert [column(report, BEHIND[file]) for report in reports] == [[None]] * 6
    assert sum(report["interval"] >= 0.9 for report in reports) <= 1
    assert sum(report["interval"] for report in reports) >= 0.9


@pytest.mark.parametrize("file", BEHIND)
def test_200_hanging_reads_leave_the_other_rows_complete(root, watch, file):
    healthy = [1, 100, 203]
    for pid in range(1, 204):
        root.process(pid)
        if pid not in healthy:
            root.block(f"proc/{pid}/{file}")
    feed = watch(COLUMNS, "--timeout=0.2")
    for pid in healthy:
        await_row(feed, pid, **complete_row(pid))
    wait_for(lambda: "200 processes do not" in str(feed.next()["notes"]), "the note")

    for _ in range(3):
        assert len(feed.next()["rows"]) == 203
    assert thread_count(feed.process) < 400, "each read is tried only once"
    feed.process.stdout.close()
    assert feed.process.wait(30) == 0


def test_more_hanging_reads_than_readers_are_said_and_do_not_stop_it(root, watch):
    for pid in range(1, 531):
        root.write(f"proc/{pid}/stat", stat_line(pid, "worker", rss_pages=1))
        root.block(f"proc/{pid}/cmdline")
    feed = watch("--columns=pid,name,command", "--timeout=0.2")
    wait_for(lambda: "Too many reads are stuck" in str(feed.next()["notes"]), "the note", timeout=60)
    root.process(999, "newcomer")
    await_row(feed, 999, name="newcomer")
    assert thread_count(feed.process) < 520


def test_more_hanging_scans_than_scanners_are_said_and_do_not_stop_it(root, watch):
    for pid in range(1, 261):
        root.block(f"proc/{pid}/stat")
    feed = watch("--columns=pid,name")
    assert "Too many reads are stuck" in str(feed.next()["notes"])
    for pid in range(1, 11):
        root.release(f"proc/{pid}/stat", stat_line(pid, "back"))
    await_row(feed, 10, name="back")


@pytest.mark.parametrize("file", ["cmdline", "stat"])
def test_a_late_answer_is_not_given_to_the_next_owner_of_the_pid(root, watch, file):
    root.process(1)
    root.process(2, "old")
    feed = watch(COLUMNS, "--timeout=0.1")
    await_row(feed, 2, command="old")
    text = (root.path / f"proc/2/{file}").read_bytes()
    root.block(f"proc/2/{file}")
    with root.await_reader(f"proc/2/{file}") as fifo:
        root.remove("proc/2")
        wait_for(lambda: column(feed.next(), "pid") == [1], "the row to go")
        root.process(2, "new", start=500)
        await_row(feed, 2, name="new", command="new")
        fifo.write(text)
    for _ in range(5):
        assert "old" not in str(feed.next()["rows"])


def watch_users(root, watch):
    """Watches a process of user 4242, with the tree's `passwd` as the user database."""
    root.process(1, uid=4242)
    root.write("nsswitch.conf", "passwd: files\n")
    script = ('mount --bind "$0/passwd" /etc/passwd && '
              'mount --bind "$0/nsswitch.conf" /etc/nsswitch.conf && exec "$@"')
    feed = watch("--columns=pid,user,command", "--timeout=0.2",
                        wrapper=["unshare", "--mount", "sh", "-c", script, root])
    assert feed.next()["rows"][0]["user"] == "4242"
    await_row(feed, 1, user="4242", command="worker")
    return feed


@needs_root
@needs("unshare", "mount")
def test_a_slow_user_look_up_gives_the_number_and_a_miss_is_remembered(root, watch):
    root.block("passwd")
    feed = watch_users(root, watch)
    root.await_reader("passwd").close()
    root.process(2, uid=4242)
    await_row(feed, 2, user="4242")
    for _ in range(5):
        assert column(feed.next(), "user") == ["4242"] * 2
    with pytest.raises(OSError, match="No such device"):  # nobody is reading it again
        os.open(root.path / "passwd", os.O_WRONLY | os.O_NONBLOCK)


@needs_root
@needs("unshare", "mount")
def test_a_name_that_takes_three_seconds_comes_then(root, watch):
    """While we hold a lease on the user database, whoever opens it waits."""
    root.write("passwd", "slowcoach:x:4242:4242::/:/bin/sh\n")
    with open(root.path / "passwd", "r+b") as database:
        fcntl.fcntl(database, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored, unlike SIGIO
        fcntl.fcntl(database, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        feed = watch_users(root, watch)
        until = time.monotonic() + 3
        while time.monotonic() < until:
            assert column(feed.next(), "user") == ["4242"]
    await_row(feed, 1, user="slowcoach")
