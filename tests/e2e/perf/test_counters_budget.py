"""Counters are open only while they are wanted, and never starve the reading of /proc."""
import os
import pty
import select
import termios

import pytest

from counting import Watch, has_note, open_counters, tell
from harness import needs, needs_root, row_of, status_of, wait_for
from profiling import ring_count
from screen import needs_tmux, terminal

pytestmark = needs_root

EVENTS = ("-e", "faults")  # three of them
COLUMNS = ("--columns", "pid,tid,threads,rss,cpu,read,command,page-faults")


def limited_to(descriptors):
    return "prlimit", f"--nofile={descriptors}"


def pids(*works):
    return "-p", ",".join(str(work.pid) for work in works)


def with_threads(spawn, count):
    work = spawn.workload("events")
    tell(work, "park", count - 1)
    return work


def assert_only_counters_lack(report):
    for row in report["rows"]:
        assert set(row.get("status", ())) <= {"page-faults"}, row


@needs("prlimit")
@pytest.mark.threaded
def test_a_process_with_too_many_threads_is_partial(proctop, spawn):
    crowd, small = with_threads(spawn, 2000), with_threads(spawn, 2)
    watch = Watch(proctop, spawn, *pids(crowd, small), *EVENTS, *COLUMNS, wrapper=limited_to(256))
    report = watch.fresh()
    assert status_of(row_of(report, crowd.pid), "page-faults") == "partial"
    assert status_of(row_of(report, small.pid), "page-faults") == "ok"
    assert row_of(report, crowd.pid)["threads"] == 2000
    assert has_note(report, "ulimit")
    assert_only_counters_lack(report)


@needs("prlimit")
def test_threads_beyond_the_budget_are_pending_and_sort_last(proctop, spawn):
    crowd = with_threads(spawn, 2000)
    watch = Watch(proctop, spawn, *pids(crowd), "-H", "-o", "-page-faults", *EVENTS, *COLUMNS,
                  wrapper=limited_to(256), delay=0.3)
    report = watch.fresh()
    statuses = [status_of(row, "page-faults") for row in report["rows"]]
    counted = statuses.count("ok")
    assert 30 <= counted <= 256 // 3
    assert statuses == ["ok"] * counted + ["pending"] * (2000 - counted)
    (note,) = [note for note in report["notes"] if "ulimit" in note]
    assert f" {2000 - counted} more " in note
    assert_only_counters_lack(report)


@needs("prlimit")
def test_the_busiest_are_counted_first(proctop, spawn):
    works = [spawn.workload("events") for _ in range(40)]
    watch = Watch(proctop, spawn, *pids(*works), "-o", "page-faults", *EVENTS, *COLUMNS,
                  wrapper=limited_to(128))
    assert status_of(row_of(watch.fresh(), works[-1].pid), "page-faults") == "pending"
    tell(works[-1], "steady", 100)
    watch.until(lambda report: report["rows"][0]["pid"] == works[-1].pid, "busy row on top")


@needs("prlimit")
def test_a_partial_row_becomes_whole_once_there_is_room(proctop, spawn):
    works = [with_threads(spawn, 18) for _ in range(3)]
    watch = Watch(proctop, spawn, *pids(*works), *EVENTS, *COLUMNS, wrapper=limited_to(256))
    watch.until(lambda report: status_of(row_of(report, works[2].pid), "page-faults") == "partial",
                "partial row")
    works[0].kill()
    works[0].wait()
    watch.until(lambda report: status_of(row_of(report, works[2].pid), "page-faults") == "ok",
                "whole row")


@needs("prlimit")
def test_the_soft_limit_is_raised(proctop, spawn):
    work = with_threads(spawn, 100)
    watch = Watch(proctop, spawn, *pids(work), *EVENTS, *COLUMNS, wrapper=limited_to("64:1024"))
    assert "status" not in watch.fresh()["rows"][0]
    assert open_counters(watch.process.pid) == 300


def test_counters_are_closed_soon_after_their_row_goes(proctop, spawn):
    staying, leaving = spawn.workload("events"), spawn.workload("events")
    watch = Watch(proctop, spawn, *pids(staying, leaving), *EVENTS)
    watch.fresh()
    assert open_counters(watch.process.pid) == 6
    leaving.kill()
    leaving.wait()
    watch.until(lambda _: open_counters(watch.process.pid) == 3, "closing")


@pytest.mark.threaded
def test_the_screen_counts_only_the_rows_in_sight(proctop, spawn):
    crowd = with_threads(spawn, 200)
    single = Watch(proctop, spawn, *pids(spawn.workload("events")), "--view", "counters")
    single.fresh()
    per_row = open_counters(single.process.pid)
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    screen = spawn(*proctop.command(*pids(crowd), "-H", "-d0.1", "--view", "counters"),
                   stdin=its_end, stdout=its_end, env={**proctop.env, "TERM": "xterm"})
    os.close(its_end)

    def counted_rows():
        while select.select([terminal], [], [], 0)[0]:
            os.read(terminal, 1 << 16)
        return open_counters(screen.pid) / per_row

    try:
        wait_for(lambda: counted_rows() > 5, "counters on the rows in sight")
        os.write(terminal, b"m")
        assert counted_rows() < 24
        wait_for(lambda: counted_rows() == 1, "counters on the selected row alone")
        os.write(terminal, b"v")
        wait_for(lambda: counted_rows() == 0, "no counters without the panes")
    finally:
        os.close(terminal)


@needs_tmux
@needs("prlimit")
@pytest.mark.threaded
def test_counters_and_a_profile_share_one_budget(proctop, spawn, terminal):
    budget = 32 + 8 * os.cpu_count()
    crowd = with_threads(spawn, budget)
    screen = terminal(*limited_to(2 * budget),
                      *proctop.command(*pids(crowd), *EVENTS, "-d0.1", "--view", "counters"))
    screen.until("faults/s")
    wait_for(lambda: open_counters(screen.pid) > budget - 3, "counters to fill the budget")
    screen.press("p").until(lambda frame: "[Profile]" in frame and "samples of" in frame)
    assert ring_count(screen.pid) and budget / 2 < open_counters(screen.pid) <= budget
    screen.press("p")
    wait_for(lambda: not ring_count(screen.pid) and open_counters(screen.pid) > budget - 3,
             "counters to get it back")


def test_a_report_without_counter_columns_keeps_none_open(proctop, spawn):
    watch = Watch(proctop, spawn, *pids(spawn.workload("events")))
    watch.fresh()
    assert open_counters(watch.process.pid) == 0


@needs("strace")
@pytest.mark.parametrize("arguments", [("--view", "counters"), ("--view", "cpus"), ("--check",),
                                       ("--list-events",)])
def test_no_counters_never_opens_an_event(proctop, spawn, home, arguments):
    env = proctop.traced_env
    tracer = spawn("strace", "-f", "-o", home / "calls", "-e", "trace=perf_event_open,openat",
                   *proctop.command("--no-counters", "-bn1", "-d0.1", *arguments), env=env)
    assert tracer.wait(60) == 0
    calls = (home / "calls").read_text()
    assert "openat" in calls and "perf_event_open" not in calls
