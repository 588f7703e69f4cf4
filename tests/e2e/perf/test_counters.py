"""Counters against workloads whose true counts are known."""
import os
import signal
import subprocess

import pytest
from pytest import approx

from counting import Watch, has_note, tell
from harness import needs, needs_root, row_of, status_of

pytestmark = needs_root

FAULTS = ("-e", "page-faults", "--columns", "pid,page-faults,page-faults_total,counter_coverage")
TOTAL = "page-faults_total"
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "sh")


def start_perf_stat(spawn, pid, home):
    """Returns once perf says that it is counting."""
    commands, answers = os.pipe(), os.pipe()
    perf = spawn("perf", "stat", "-x,", "-e", "page-faults", "-p", pid, "-o", home / "perf.csv",
                 "-D", -1, f"--control=fd:{commands[0]},{answers[1]}",
                 pass_fds=(commands[0], answers[1]), stderr=subprocess.DEVNULL)
    os.close(commands[0])
    os.close(answers[1])
    with open(commands[1], "wb", 0) as ask, open(answers[0], "rb", 0) as hear:
        ask.write(b"enable\n")
        assert hear.read(3) == b"ack"
    return perf


def stop_perf_stat(perf, home):
    perf.send_signal(signal.SIGINT)
    perf.wait(30)
    (line,) = [line for line in (home / "perf.csv").read_text().splitlines() if "faults" in line]
    return int(line.split(",")[0])


@needs("perf")
@pytest.mark.threaded
def test_threads_that_start_and_end_are_counted_once(proctop, spawn, home):
    work = spawn.workload("events")
    tell(work, "park", 2)
    perf = start_perf_stat(spawn, work.pid, home)
    watch = Watch(proctop, spawn, "-p", work.pid, *FAULTS)
    tell(work, "churn", 70000)
    tell(work, "wake", 10000)
    (row,) = watch.fresh()["rows"]
    assert row[TOTAL] == approx(100000, rel=0.01)
    assert row[TOTAL] == approx(stop_perf_stat(perf, home), rel=0.01)
    assert row["counter_coverage"] == 100 and "status" not in row


@pytest.mark.smoke
def test_forked_children_are_not_counted(proctop, spawn):
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, *FAULTS)
    tell(work, "fork", 20000)
    tell(work, "fault", 10000)
    assert watch.fresh()["rows"][0][TOTAL] == approx(10000, rel=0.01)


def test_a_rate_is_per_second(proctop, spawn):
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, *FAULTS, delay=0.5)
    tell(work, "fault", 10000)
    watch.until(lambda report: report["rows"][0][TOTAL] >= 10000, "faults")
    counted = sum(report["rows"][0]["page-faults"] * report["interval"] for report in watch.seen)
    assert counted == approx(10000, rel=0.05)


@needs("unshare")
def test_a_tracepoint_is_exact(proctop, spawn):
    event = "syscalls:sys_enter_getppid"
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, "-e", event, "--columns", f"{event}_total",
                  wrapper=WITH_TRACEFS)
    watch.until(lambda report: report["rows"] == [{f"{event}_total": 0}], "open tracepoint")
    tell(work, "getppid", 12345)
    assert watch.fresh()["rows"] == [{f"{event}_total": 12345}]


def test_the_clock_of_each_cpu_equals_the_interval(proctop):
    cpus = sorted(os.sched_getaffinity(0))[:4]
    reports = proctop.reports("-C", ",".join(map(str, cpus)), "-e", "cpu-clock", count=2, delay=0.5)
    for report in reports:
        assert report["view"] == "cpus"
        assert [row["cpu_id"] for row in report["rows"]] == cpus
        assert [row["cpu-clock"] for row in report["rows"]] == approx([1] * len(cpus), rel=0.01)
        assert report["totals"][-1]["cpu-clock"] == approx(len(cpus), rel=0.01)


@pytest.mark.parametrize("grouping", ["socket", "node"])
def test_sockets_and_nodes_total_their_cpus(proctop, grouping):
    cpus = sorted(os.sched_getaffinity(0))[:4]
    report = proctop.report("-C", ",".join(map(str, cpus)), "-e", "cpu-clock", "--group", grouping,
                            delay=0.5)
    assert sum(row["cpu-clock"] for row in report["rows"]) == approx(len(cpus), rel=0.01)


def test_each_thread_has_its_own_counts(proctop, spawn):
    work = spawn.workload("events")
    tell(work, "park", 3)
    watch = Watch(proctop, spawn, "-p", work.pid, "-H", "-e", "page-faults", "-o", "-tid",
                  "--columns", f"tid,{TOTAL}")
    tell(work, "wake", 2000)
    tell(work, "churn", 5000)  # threads that the main one starts are not its own work
    assert [row[TOTAL] for row in watch.fresh()["rows"]] == approx([0, 2000, 4000, 6000], abs=30)


@pytest.mark.parametrize("grouping", ["name", "user"])
def test_a_group_row_sums_its_members(proctop, spawn, grouping):
    works = [spawn.workload("events") for _ in range(3)]
    watch = Watch(proctop, spawn, "-p", ",".join(str(work.pid) for work in works),
                  "--group", grouping, "-e", "page-faults", "--columns", f"count,{TOTAL}")
    for work, pages in zip(works, (1000, 2000, 4000)):
        tell(work, "fault", pages)
    assert watch.fresh()["rows"] == [{"count": 3, TOTAL: approx(7000, rel=0.01)}]


def test_sorting_by_a_counter_looks_beyond_the_printed_rows(proctop, spawn):
    works = [spawn.workload("events") for _ in range(4)]
    tell(works[1], "steady", 1)
    tell(works[3], "steady", 200)
    report = proctop.report("-p", ",".join(str(work.pid) for work in works), "-e", "page-faults",
                            "-o", "page-faults", "--rows", 2, delay=0.5)
    assert report["view"] == "counters"
    assert [row["pid"] for row in report["rows"]] == [works[3].pid, works[1].pid]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_tasks_are_counted_on_the_given_cpus_only(proctop, spawn):
    watched, other = sorted(os.sched_getaffinity(0))[:2]
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, "-C", watched, *FAULTS)
    for cpu, pages in (other, 5000), (watched, 10000), (other, 5000):
        tell(work, "pin", cpu)
        tell(work, "fault", pages)
    (row,) = watch.fresh()["rows"]
    assert row[TOTAL] == approx(10000, rel=0.01)
    assert all(report["rows"][0]["counter_coverage"] == 100 for report in watch.seen)


def test_a_cpu_that_does_not_exist_gives_no_zero(proctop, spawn):
    work = spawn.workload("events")
    report = proctop.report("-p", work.pid, "-C", 8000, *FAULTS)
    assert report["rows"][0]["page-faults"] is None
    assert has_note(report, "offline")


def test_counting_goes_on_across_exec(proctop, spawn):
    work = spawn.workload("events")
    tell(work, "park", 2)
    watch = Watch(proctop, spawn, "-p", work.pid, *FAULTS)
    tell(work, "wake", 10000)
    tell(work, "exec")
    tell(work, "fault", 20000)
    (row,) = watch.fresh()["rows"]
    assert row[TOTAL] == approx(50000, rel=0.01) and "status" not in row


def test_a_task_keeps_its_last_counts_until_it_is_reaped(proctop, spawn):
    work, bystander = spawn.workload("events"), spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", f"{work.pid},{bystander.pid}", *FAULTS)
    tell(work, "fault", 10000)
    work.stdin.close()
    os.waitid(os.P_PID, work.pid, os.WEXITED | os.WNOWAIT)
    assert row_of(watch.fresh(), work.pid)[TOTAL] == approx(10000, rel=0.01)
    work.wait()
    tell(bystander, "fault", 5000)
    (row,) = watch.fresh()["rows"]
    assert (row["pid"], row[TOTAL]) == (bystander.pid, approx(5000, rel=0.01))


def test_an_event_that_fails_leaves_its_group_counting(proctop, spawn):
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, "-e", "{cs:u,page-faults,minor-faults:u}",
                  "--columns", f"cs:u,{TOTAL},minor-faults:u_total")
    tell(work, "fault", 10000)
    report = watch.fresh()
    (row,) = report["rows"]
    assert [row[TOTAL], row["minor-faults:u_total"]] == approx([10000, 10000], rel=0.01)
    assert row["cs:u"] is None and status_of(row, "cs:u") == "unsupported"
    assert has_note(report, "kernel mode only")


def test_an_event_in_two_groups_has_two_columns(proctop, spawn):
    work = spawn.workload("events")
    watch = Watch(proctop, spawn, "-p", work.pid, "-e", "{page-faults,cs},{page-faults,task-clock}",
                  "--columns", f"{TOTAL},page-faults_2_total")
    tell(work, "fault", 10000)
    assert list(watch.fresh()["rows"][0].values()) == approx([10000, 10000], rel=0.01)
