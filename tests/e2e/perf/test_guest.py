"""Hardware counters: the real program on an emulated PMU, in the scenes of guest_scenes.sh."""
import re
import subprocess
from collections import Counter

import pytest
from pytest import approx

from counting import has_note
from guest import in_guest, play
from harness import BUILD, row_of, status_of

pytestmark = in_guest

LENGTH = 100_000_000
TOTAL = "instructions:u_total"
PARANOID_LEVELS = 3, 2, 1, 0
SPLIT_LOADS_AT = 0x400000


@pytest.fixture(scope="module")
def scenes():
    return play("scenes")


def asks_for_level(text, paranoid):
    return bool(re.search(f"paranoid ({paranoid} or lower|<= {paranoid})", str(text)))


def assert_one_loop(row):
    assert row[TOTAL] == approx(LENGTH, rel=0.01)
    assert row["instructions:u"] == approx(LENGTH, rel=0.01)  # all within one second
    assert row["cycles:u_total"] == approx(2 * LENGTH, rel=0.01)
    assert row["ipc"] == approx(0.5, rel=0.001)
    assert row["counter_coverage"] == 100 and "status" not in row


def assert_denied(row, column):
    assert row[column] is None and status_of(row, column) == "denied"


@pytest.mark.parametrize("name", ["task", "threads", "task-on-its-cpu", "cgroup",
                                  "cgroup-of-brief-task"])
def test_a_loop_of_known_length(scenes, name):
    assert_one_loop(scenes.row(name))
    assert scenes.last(name)["notes"] == []


def test_a_wrapped_command_is_counted_with_its_descendants(scenes):
    events = scenes.last("command")["events"]
    assert events == approx({"instructions:u": LENGTH, "cycles:u": 2 * LENGTH}, rel=0.01)


def test_a_task_counts_nothing_on_a_cpu_that_it_avoids(scenes):
    row = scenes.row("task-on-another-cpu")
    assert (row[TOTAL], status_of(row, TOTAL), row["counter_coverage"]) == (0, "ok", 100)


def test_cpus_and_their_sockets(scenes):
    report = scenes.last("cpus")
    quiet, busy = report["rows"]
    assert_one_loop(busy)
    assert 0 < quiet[TOTAL] < LENGTH / 10
    assert {row["of"]: row[TOTAL] for row in report["totals"]} == {
        "socket 0": quiet[TOTAL], "socket 1": busy[TOTAL], "total": quiet[TOTAL] + busy[TOTAL]}


def test_a_row_for_each_cgroup_counts_nothing_twice(scenes):
    loops = {row["cgroup"]: row[TOTAL] / LENGTH for row in scenes.last("cgroup-rows")["rows"]}
    assert loops.pop("/") < 0.1
    assert loops == approx({"/one": 1, "/two": 2, "/two/below": 1}, rel=0.01)


def test_cgroups_beyond_the_descriptor_limit_are_pending(scenes):
    report = scenes.last("many-cgroups")
    statuses = [status_of(row, "instructions:u") for row in report["rows"]]
    assert statuses == ["ok"] * 8 + ["pending"] * 4  # 32 descriptors, 4 for each
    assert all(row["rss"] > 0 for row in report["rows"]) and has_note(report, "ulimit")


def test_the_default_set_gives_ipc_and_ghz(scenes):
    row = scenes.row("default")
    assert row["ipc"] == approx(0.5, rel=0.01) and row["ghz"] == approx(1, rel=0.01)
    assert "status" not in row and scenes.last("default")["notes"] == []


@pytest.mark.parametrize("name", ["multiplexed", "oversized"])
def test_ten_events_share_seven_counters(scenes, name):
    row = scenes.row(name)
    instructions = [count / (2 if column.startswith("cycles") else 1)
                    for column, count in row.items() if column.endswith("_total")]
    assert instructions == approx([LENGTH] * 10, rel=0.02)
    assert 30 < row["counter_coverage"] < 80 and "status" not in row
    assert row["ipc"] == approx(0.5, rel=1e-4)  # its two events were never parted


def test_a_cpu_goes_offline_and_comes_back(scenes):
    reports = scenes.reports("cpu-offline")
    assert [len(report["rows"]) for report in reports] == [2, 1, 2, 2, 2]
    assert all("status" not in report["rows"][0] for report in reports)
    assert status_of(reports[2]["rows"][1], "instructions:u") in ("partial", "pending")
    assert_one_loop(reports[-1]["rows"][1])


@pytest.mark.parametrize("name", ["cpu-replugged", "cgroup-replugged"])
def test_a_cpu_is_offline_between_two_reports(scenes, name):
    interrupted = scenes.reports(name)[1]
    assert status_of(interrupted["rows"][0], "instructions:u") == "partial"
    assert has_note(interrupted, "came or went")
    assert_one_loop(scenes.row(name))


@pytest.mark.parametrize("paranoid, statuses", [(3, ("denied", "denied", "ok")),
                                                (2, ("ok", "user_only", "ok")),
                                                (1, ("ok", "ok", "ok")), (0, ("ok", "ok", "ok"))])
def test_an_ordinary_user_counts_a_task(scenes, paranoid, statuses):
    report = scenes.last(f"task-{paranoid}")
    (own,) = [row for row in report["rows"] if row["user"] == "user"]
    for column, status in zip(("instructions:u", "instructions", "context-switches"), statuses):
        assert status_of(own, column) == status
        assert own[column] is None if status == "denied" else own[column] > 0
    assert own[TOTAL] == (None if paranoid == 3 else approx(LENGTH, rel=0.01))
    assert has_note(report, "paranoid 2 or lower") == (paranoid > 2)
    assert has_note(report, "paranoid 1 or lower") == (paranoid == 2)
    assert has_note(report, "CAP_PERFMON") == (paranoid < 3)
    assert_denied(row_of(report, 1), "instructions:u")
    assert has_note(report, "another user's task")


@pytest.mark.parametrize("paranoid", PARANOID_LEVELS)
def test_an_ordinary_user_counts_a_cpu(scenes, paranoid):
    name = f"cpu-{paranoid}"
    assert asks_for_level(scenes.last(name)["notes"], 0) == (paranoid > 0)
    if paranoid > 0:
        assert_denied(scenes.row(name), "instructions:u")
    else:
        assert_one_loop(scenes.row(name))


@pytest.mark.parametrize("paranoid", PARANOID_LEVELS)
def test_a_refused_cgroup_is_the_sum_of_its_tasks(scenes, paranoid):
    name = f"cgroup-{paranoid}"
    assert asks_for_level(scenes.last(name)["notes"], 0) == (paranoid > 0)
    assert has_note(scenes.last(name), "sum of its tasks") == (paranoid > 0)
    if paranoid == 3:
        assert_denied(scenes.row(name), "instructions:u")
    else:
        assert_one_loop(scenes.row(name))


@pytest.mark.parametrize("paranoid, status", [(2, "user_only"), (1, "ok"), (0, "ok")])
def test_an_ordinary_user_gets_ipc_by_default(scenes, paranoid, status):
    row = scenes.row(f"default-{paranoid}")
    assert row["ipc"] == approx(0.5, rel=0.01) and status_of(row, "ipc") == status


def test_with_every_counter_denied_proc_stands_in(scenes):
    row = scenes.row("default-3")
    assert row["task-clock"] == approx(row["cpu"] / 100, abs=0.001)
    assert {status_of(row, name) for name in ("page-faults", "context-switches")} <= {"ok", "partial"}
    assert row["cpu"] > 0 and not has_note(scenes.last("default-3"), "hardware counters on this")


@pytest.mark.parametrize("paranoid", PARANOID_LEVELS)
def test_check_names_the_value_needed(scenes, paranoid):
    lines = dict(re.split(r"\s{2,}", line, maxsplit=1)
                 for line in scenes.text[f"check-{paranoid}"].splitlines())
    assert lines["kernel.perf_event_paranoid"] == str(paranoid)
    assert ("CAP_PERFMON" in str(lines)) == (paranoid < 3)
    for subject, needed in {"own tasks": 2, "hardware events": 2, "kernel mode": 1, "CPUs": 0,
                            "cgroups": 0}.items():
        line = lines[f"counters: {subject}"]
        assert line == "ok" if paranoid <= needed else asks_for_level(line, needed)


def test_only_events_that_open_are_listed(scenes):
    names = {line.split()[0] for line in scenes.text["events"].splitlines()}
    assert {"cycles", "instructions", "armv8_pmuv3/inst_retired/"} <= names
    assert not {"cache-misses", "branch-misses"} & names


def test_io_delay_follows_its_sysctl(scenes):
    assert scenes.row("delayacct-0") == {"io_delay": None, "status": {"io_delay": "unsupported"}}
    assert scenes.row("delayacct-1") == {"io_delay": 0}


def test_a_sleeper_that_is_moved_to_another_cgroup(scenes):
    assert [report["rows"] for report in scenes.reports("moved-in-sight")] == [
        [{"cgroup": "/here"}], [{"cgroup": "/there"}]]
    before, *_, after_30_s = scenes.reports("moved-out-of-sight")
    assert (before["rows"], after_30_s["rows"]) == ([], [{"name": "known_loop"}])


def shares_in_split(report):
    """The guest's proctop has no libelf, so this finds the function of each split+offset.

    The shares are of that binary: an emulated CPU goes on counting cycles while it is idle.
    """
    listing = subprocess.check_output(["aarch64-linux-gnu-nm", "-n", BUILD / "guest/programs/split"],
                                      text=True)
    starts = re.findall(r"^([0-9a-f]+) [tT] (\S+)", listing, re.M)
    shares = Counter()
    for row in report["rows"]:
        if offset := re.fullmatch(r"split\+(0x[0-9a-f]+)", row["function"]):
            address = SPLIT_LOADS_AT + int(offset[1], 16)
            shares[[name for start, name in starts if int(start, 16) <= address][-1]] += row["self"]
    return {name: 100 * share / sum(shares.values()) for name, share in shares.items()}


@pytest.mark.parametrize("name, event", [("cpu", "cycles"), ("cgroup", "cycles"),
                                         ("own-task", "cycles:u")])
def test_profile_on_cycles(scenes, name, event):
    report = scenes.last(f"profile-{name}")
    shares = shares_in_split(report)

    assert (report["profile"]["event"], report["profile"]["lost"]) == (event, 0)
    assert shares["three_quarters"] == approx(75, abs=3)
    assert shares["one_quarter"] == approx(25, abs=3)


def test_profile_of_the_whole_machine(scenes):
    samples = {row["name"]: row["samples"] for row in scenes.last("profile-all")["rows"]}
    assert samples["split"] > 200 and samples["swapper"] > 0


def test_profile_of_a_cpu_names_what_it_needs(scenes):
    report = scenes.last("profile-denied-cpu")
    assert (report["profile"], report["status"]["profile"], report["rows"]) == (None, "denied", [])
    assert has_note(report, "perf_event_paranoid 0 or lower")
