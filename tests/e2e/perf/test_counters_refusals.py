"""What cannot be counted says why, and is never 0. Hosts differ in PMU and perf_event_paranoid."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from counting import PARANOID, Watch, has_note, tell
from harness import NOBODY, needs, needs_root, row_of, status_of

pytestmark = needs_root


def check(proctop, **options):
    """The lines of --check, by subject."""
    lines = proctop.output("--check", **options).splitlines()
    return dict(re.split(r"\s{2,}", line, maxsplit=1) for line in lines)


def listed_events(proctop, **options):
    lines = proctop.output("--list-events", **options).splitlines()
    return dict(line.split()[:2] for line in lines if not line.startswith("#"))


def test_an_ordinary_user_gets_what_paranoid_allows(proctop, spawn):
    work = spawn.workload("events", user=NOBODY)
    tell(work, "steady", 10)
    report = proctop.report("-p", work.pid, "-e", "page-faults,context-switches", user=NOBODY,
                            delay=0.5)
    (row,) = report["rows"]
    statuses = status_of(row, "page-faults"), status_of(row, "context-switches")
    if PARANOID < 2:
        assert statuses == ("ok", "ok") and row["context-switches"] > 0
        return
    # Only some kernels give 3 a meaning of its own.
    assert statuses == ("user_only", "ok") or PARANOID > 2 and statuses == ("ok", "ok")
    assert row["page-faults"] > 0 and row["context-switches"] > 0
    assert has_note(report, "or lower, or CAP_")


def kernel_switches(pid):
    return sum(int(count) for status in Path(f"/proc/{pid}/task").glob("*/status")
               for count in re.findall(r"ctxt_switches:\s*(\d+)", status.read_text()))


def test_an_ordinary_user_gets_the_switches_of_all_threads(proctop, spawn):
    work = spawn.workload("events", user=NOBODY)
    tell(work, "park", 20)
    before = kernel_switches(work.pid)
    watch = Watch(proctop, spawn, "-p", work.pid, "-e", "cs", "--columns", "cs,cs_total", user=NOBODY)
    opened = kernel_switches(work.pid)
    tell(work, "wake", 1)
    least = kernel_switches(work.pid) - opened
    (row,) = watch.until(lambda report: report["rows"][0]["cs_total"] >= least)["rows"]
    assert 10 <= row["cs_total"] <= kernel_switches(work.pid) - before
    if PARANOID > 1:
        tell(work, "churn", 50)
        report = watch.until(lambda report: has_note(report, "its last moments"))
        assert status_of(report["rows"][0], "cs") == "partial"


@needs("strace")
def test_proc_stands_in_where_perf_is_refused(proctop, spawn, home):
    work = spawn.workload("events")
    tell(work, "steady", 10)

    def row_with(*options):
        output = subprocess.check_output(
            ["strace", "-f", "--seccomp-bpf", "-o", home / "trace", "-e", "trace=perf_event_open",
             "-e", "inject=perf_event_open:error=EPERM",
             *proctop.command("-f", "json", "-n1", "-d0.3", "-p", work.pid, "-e", events, *options)],
            env=proctop.traced_env)
        return json.loads(output)["rows"][0]

    events = "task-clock,page-faults,minor-faults,context-switches"
    row = row_with("--columns", f"{events},cpu,minor_faults")
    assert row["page-faults"] >= row["minor-faults"] == row["minor_faults"] > 0
    assert row["task-clock"] == pytest.approx(row["cpu"] / 100, abs=0.001)
    assert row["context-switches"] > 0
    row = row_with("-C", 0)
    assert {status_of(row, name) for name in events.split(",")} == {"denied"}


def test_the_task_of_another_user_is_denied(proctop, spawn):
    work = spawn.workload("events")
    report = proctop.report("-p", work.pid, "-e", "page-faults", user=NOBODY)
    row = row_of(report, work.pid)
    assert row["page-faults"] is None and status_of(row, "page-faults") == "denied"
    assert row["cpu"] is not None
    assert has_note(report, "another user's task")
    text = proctop.output("-bn1", "-d0.1", "-p", work.pid, "-e", "page-faults", user=NOBODY)
    assert re.search(r"^Note: .*another user's task", text, re.M) and " denied " in text


def test_a_group_with_a_denied_member_is_not_whole(proctop, spawn):
    own, foreign = spawn.workload("events", user=NOBODY), spawn.workload("events")
    tell(foreign, "steady", 10)
    report = proctop.report("-p", f"{own.pid},{foreign.pid}", "--group", "name",
                            "-e", "page-faults,context-switches", user=NOBODY, delay=0.5)
    may_count = check(proctop, user=NOBODY)["counters: own tasks"] == "ok"
    assert status_of(report["rows"][0], "page-faults") == ("partial" if may_count else "denied")
    assert has_note(report, "another user's task")


def test_a_cgroup_that_does_not_exist_gives_no_zero(proctop):
    report = proctop.report("-G", "/no-such-cgroup", "-e", "page-faults")
    (row,) = report["rows"]
    assert row["page-faults"] is None and has_note(report, "cgroup")


def test_a_ratio_without_its_events_says_so(proctop, spawn):
    report = proctop.report("-p", spawn.workload("events").pid, "-e", "cs", "--columns", "ipc")
    assert report["rows"][0]["ipc"] is None and has_note(report, "needs both of its events")


def test_a_list_of_no_cpus_says_why(proctop):
    report = proctop.report("-C", 8000)
    assert report["rows"] == [] and has_note(report, "No such CPU")


@needs("unshare")
def test_a_tracepoint_without_tracefs_names_the_cure(proctop, spawn, home):
    work = spawn.workload("events")
    hide = 'mount -t tmpfs none /sys/kernel; exec "$@"'
    watcher = spawn("unshare", "--mount", "sh", "-c", hide, "sh", *proctop.command(
        "-bn1", "-d0.1", "-p", work.pid, "-e", "sched:sched_switch", "--output", home / "report"),
        env=proctop.env)
    assert watcher.wait(60) == 0
    assert "mount -t tracefs" in (home / "report").read_text()


@pytest.mark.smoke
@pytest.mark.parametrize("typed, meant", [("page-falts", "page-faults"), ("cylces:u", "cycles"),
                                          ("{cs,instrucions}", "instructions"),
                                          ("schedular", "scheduler")])
def test_a_misspelt_event_gets_the_nearest_name(proctop, typed, meant):
    result = proctop.run("-bn1", "-e", typed)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"did you mean '{meant}'" in result.stderr and result.stderr.count("\n") == 1


def test_the_default_events_suit_the_machine(proctop, spawn):
    report = proctop.report("-p", spawn.workload("events").pid, "--view", "counters")
    (row,) = report["rows"]
    assert row["task-clock"] is not None and row["page-faults"] is not None
    if check(proctop)["counters: hardware events"] == "ok":
        assert "ipc" in row and not has_note(report, "No hardware counters")
    else:
        (note,) = report["notes"]
        assert "no hardware counters" in note.lower() and "status" not in row


def test_no_counters_is_the_only_reason_given(proctop, spawn):
    report = proctop.report("-p", spawn.workload("events").pid, "--view", "counters",
                            "--no-counters")
    assert report["rows"][0]["page-faults"] is None
    assert report["notes"] == ["Counters are off: start without --no-counters"]


@pytest.mark.parametrize("user", [None, NOBODY])
def test_listed_software_events_really_open(proctop, spawn, user):
    events = [name for name, kind in listed_events(proctop, user=user).items() if kind == "software"]
    access = check(proctop, user=user)
    assert ("page-faults" in events) == (access["counters: own tasks"] == "ok")
    assert ("context-switches" in events) == (access["counters: kernel mode"] == "ok")
    if events:
        work = spawn.workload("events", user=user)
        (row,) = proctop.report("-p", work.pid, "-e", ",".join(events), user=user)["rows"]
        assert [name for name in events if row[name] is None] == []


def test_check_names_each_refusal(proctop):
    assert check(proctop)["counters: other users' tasks"] == "ok"
    lines = check(proctop, user=NOBODY)
    assert lines["kernel.perf_event_paranoid"] == str(PARANOID)
    assert lines["counters: other users' tasks"].startswith("denied: another user's task")
    for subject, needed in ("kernel mode", 1), ("CPUs", 0):
        line = lines[f"counters: {subject}"]
        assert line == "ok" if PARANOID <= needed else f"paranoid {needed} or lower" in line
