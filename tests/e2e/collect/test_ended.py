"""Real processes that end. Each test holds with taskstats, and with perf and pidfds in its place."""
import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from fake_root import root  # noqa: F401 (fixture)
from feed import Feed
from harness import NOBODY, needs_root, status_of
from nodes import stand_ins  # noqa: F401 (fixture)
from screen import needs_tmux, show, terminal  # noqa: F401 (fixtures)
from watching import await_state

KEPT = Path(__file__).resolve().parents[2] / "data/version-1.proctop"


def rows_of(reports, name=None):
    return [row for report in reports for row in report["rows"] if name in (None, row["name"])]


def reports_in(text):
    return [json.loads(line) for line in text.splitlines()]


def run_children(parent, *feeds):
    """Returns the CPU time of all its children so far."""
    parent.stdin.write("\n")
    seconds = float(parent.stdout.readline())
    for feed in feeds:
        feed.fresh()
    return seconds


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
def test_how_each_ended_is_listed_once_and_replays(proctop, spawn, user):
    recording = proctop.home / "r"
    failing = spawn.workload("short_lives", 1, 0, 1, user=user)
    crashing, zombie = (spawn("sleep", 600, user=user) for _ in range(2))
    pids = f"{failing.pid},{crashing.pid},{zombie.pid}"
    feed = Feed(proctop, spawn, "--view=ended", "-p", pids, "--record", recording, user=user)
    feed.fresh()
    failing.stdin.close()
    crashing.send_signal(signal.SIGSEGV)
    zombie.send_signal(signal.SIGTERM)
    failing.wait()
    crashing.wait()
    await_state(zombie.pid, "Z")
    feed.fresh()
    zombie.wait()
    (finding,) = feed.fresh()["findings"]
    feed.process.terminate()
    feed.process.wait()
    rows = rows_of(feed.seen)

    assert sorted((row["pid"], row["exit_status"], row["exit_signal"]) for row in rows) == [
        (failing.pid, 0, None), (crashing.pid, 139, 11), (zombie.pid, 143, 15)]
    assert {row["command"] for row in rows if row["name"] == "sleep"} == {"sleep 600"}
    assert all(row["rss_peak"] > 0 and row["elapsed"] > 0 for row in rows)
    assert all(feed.seen[0]["time"] < row["ended"] < feed.seen[-1]["time"] for row in rows)
    assert (finding["kind"], finding["pid"], finding["exit_signal"]) == ("killed", crashing.pid, 11)
    assert rows_of(reports_in(proctop.output("--replay", recording, "--view=ended", "-fjson"))) == rows


def test_short_processes_count_under_their_name_and_the_sum_is_the_kernels(proctop, spawn):
    recording = proctop.home / "r"
    parent = spawn.workload("short_lives", 40, 10000, 1000)
    feed = Feed(proctop, spawn, "--view=ended", "-p", parent.pid, "--record", recording, delay=0.3)
    feed.fresh()
    kernels = run_children(parent, feed)
    feed.process.terminate()
    feed.process.wait()

    def replay(*arguments):
        return reports_in(proctop.output("--replay", recording, "-fjson", *arguments))

    def seconds(reports, name, column):
        return sum(row[column] * report["interval"] / 100
                   for report in reports for row in rows_of([report], name))

    by_name, ungrouped = replay("--group=name"), replay()
    (period,) = replay("--view=ended", "--group=name", "--every=1000d")
    (brief,) = rows_of([period], "brief")
    assert brief["count"] == sum(row["count"] for row in rows_of(feed.seen, "brief")) == 40
    assert 0.7 * kernels < brief["cpu_time"]
    # A recording of the parent alone lacks what its children's own rows have shown.
    assert seconds(by_name, "brief", "cpu") > 2 * seconds(by_name, "short_lives", "cpu_children")
    assert seconds(by_name, "brief", "cpu") + seconds(by_name, "short_lives", "cpu_children") == (
        pytest.approx(seconds(ungrouped, "short_lives", "cpu_children"), rel=0.05))


def test_a_storm_under_a_command_is_summed_and_nothing_is_left_out(proctop, programs):
    output = proctop.home / "out"
    result = proctop.run("--view=ended", "-fjson", "-d60", "--output", output, "--", "sh", "-c",
                         f"echo | {programs}/short_lives 3000 0 2000; exit 3")
    (report,) = reports_in(output.read_text())
    counts = Counter()
    for row in report["rows"]:
        counts[row["name"]] += row["count"]

    assert result.returncode == 3
    assert len(report["rows"]) < 10 and counts["short_lives"] == 1
    assert counts["brief"] == 3000 or any("lost" in note for note in report["notes"])
    assert [row["exit_status"] for row in report["rows"]].count(3) == 1


def test_a_recording_of_format_1_gives_last_samples(proctop):
    result = proctop.run("--replay", KEPT, "--view=ended", "-fjson")
    rows = rows_of(reports_in(result.stdout))

    assert rows and "Exits were not recorded" in result.stdout
    assert {status_of(row, "exit_status") for row in rows} == {"unrecorded"}
    assert {status_of(row, "ended") for row in rows} == {"partial"}


def test_check_names_the_source(proctop):
    (line,) = [line for line in proctop.output("--check").splitlines() if "ended processes" in line]

    assert "from taskstats" in line or "from pidfd" in line


@needs_tmux
def test_on_screen_what_ended_before_the_key_is_there(show, spawn):
    process = spawn("sleep", 601)
    screen = show("-F", "sleep 601")
    screen.until_ids(process.pid)
    process.kill()
    process.wait()
    screen.until_ids()
    screen.press("x").until(lambda frame: frame.search(rf"{process.pid} .*\d\d:\d\d:\d\d.*sleep"))


@needs_tmux
def test_a_job_ends_on_another_node_and_on_the_timeline(proctop, spawn, root, stand_ins, show):
    recording = proctop.home / "r"
    root.process(70, "solver", cgroup="0::/system.slice/slurmstepd.scope/job_42/step_0/user/task_0\n")
    feed = Feed(proctop, spawn, "--view=ended", "--columns=host,name,job", "--record", recording,
                *stand_ins(a=f"exec {proctop.path} --agent --root {root}"))
    feed.until(lambda report: report["hosts"][0]["state"] == "up")
    feed.fresh()
    feed.fresh()
    shutil.rmtree((root.path / "proc/70").rename(root.path / "gone"))
    feed.until(lambda report: report["rows"])
    feed.fresh()
    feed.process.terminate()
    feed.process.wait()

    assert rows_of(feed.seen) == [{"host": "a", "name": "solver", "job": "42"}]
    screen = show("--replay", recording, ready="CPU")
    screen.until(lambda frame: frame.search(r"\d\d:\d\d:\d\d .*■.* \d\d:\d\d:\d\d"))
