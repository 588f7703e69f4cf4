"""The live profile in batch, on a workload whose shares are known."""
import functools
import os
import random
import re
import resource
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from pytest import approx

from counting import open_counters
from feed import Feed
from harness import NOBODY, needs, needs_root, wait_for
from profiling import assert_split
from screen import as_both_users

pytestmark = pytest.mark.threaded

PAGE = resource.getpagesize()


class Reports(Feed):
    """A busy machine takes longer over the same number of samples."""
    patience_s = 60

    def samples(self, least, by="function"):
        found = Counter()

        def add(report):
            for row in report["rows"]:
                found[row[by]] += row["samples"]
            return sum(found.values()) >= least
        self.until(add)
        return +found


@pytest.fixture
def watch(proctop, spawn):
    return functools.partial(Reports, proctop, spawn, "--view", "profile", delay=0.2)


def by_function(report):
    return {row["function"]: row for row in report["rows"]}


def has_rows(report):
    return report["rows"]


@as_both_users
def test_three_quarters_and_one_quarter(watch, spawn, user):
    split = spawn.workload("split", 100, user=user)
    reports = watch("-p", split.pid, user=user)

    found = reports.samples(1200)
    assert_split(found["three_quarters"], found["one_quarter"])
    in_user_mode = sum(row["samples"] for report in reports.seen for row in report["rows"]
                       if row["binary"] != "[kernel]")
    assert found["three_quarters"] + found["one_quarter"] > 0.97 * in_user_mode > 600
    for report in filter(has_rows, reports.seen):
        assert report["profile"]["event"].split(":")[0] in ("cycles", "cpu-clock")
        assert report["profile"]["samples"] == sum(row["samples"] for row in report["rows"])
        assert sum(row["self"] for row in report["rows"]) == approx(100, abs=0.1)
        assert report["profile"]["lost"] == 0
    rows = by_function(max(reports.seen, key=lambda report: report["profile"]["samples"]))
    assert rows["three_quarters"]["binary"] == "split"
    assert rows["work"]["self"] < 5 < 90 < rows["work"]["total"] <= rows["main"]["total"] <= 100


@needs_root
def test_kernel_mode_is_left_out_with_a_word(watch, spawn):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    report = watch("-p", spawn.workload("split", 100, user=NOBODY).pid, user=NOBODY).until(has_rows)

    assert report["profile"]["event"].endswith(":u") == (paranoid > 1)
    assert ("kernel mode needs perf_event_paranoid 1" in str(report["notes"])) == (paranoid > 1)


def test_the_samples_follow_the_cpu_time_of_the_process(watch, spawn):
    """No thread counts twice, whether it was there at the start or came later."""
    split = spawn.workload("split", 100, 2)
    split.send_signal(signal.SIGSTOP)
    reports = watch("-p", split.pid, "--group", "thread")
    reports.next()

    def cpu_ms():
        return sum(int(path.read_text().split()[0]) for path in
                   Path(f"/proc/{split.pid}/task").glob("*/schedstat")) / 1e6
    before_ms = cpu_ms()
    split.send_signal(signal.SIGUSR1)
    split.send_signal(signal.SIGCONT)
    tids = reports.samples(600, by="tid")
    split.send_signal(signal.SIGSTOP)
    reports.until(lambda report: not report["rows"])

    assert set(tids) == {int(tid) for tid in os.listdir(f"/proc/{split.pid}/task")}
    assert Counter(row["name"] for row in reports.seen[-2]["rows"]) <= Counter(split=1, helper=2)
    assert len(tids) == 3
    # The rate fills a ring ten times a second with samples of 33 KiB.
    start, end = re.search(r"(\w+)-(\w+) .*perf_event", Path(f"/proc/{reports.process.pid}/maps").read_text()).groups()
    per_ms = (int(end, 16) - int(start, 16)) / (33 * 1024) / 100
    assert sum(report["profile"]["samples"] for report in reports.seen) == approx(
        (cpu_ms() - before_ms) * per_ms, rel=0.25)


def test_one_thread(watch, spawn):
    split = spawn.workload("split", 100, 2)
    (helper,) = set(os.listdir(f"/proc/{split.pid}/task")) - {str(split.pid)}
    found = watch("-H", "-p", helper).samples(100)

    assert found["helping"] > 80 and not found["three_quarters"]


def test_a_process_is_without_its_children_and_a_user_is_with_them(watch, spawn, lone_user):
    split = spawn.workload("split", 100, user=lone_user)
    alone, together = watch("-p", split.pid), watch("-u", lone_user, "--group", "process")
    alone.next()
    together.next()
    split.send_signal(signal.SIGUSR2)

    report = together.until(lambda report: len(report["rows"]) == 2)
    assert {row["name"] for row in report["rows"]} == {"split", "child"}
    together.process.kill()
    assert "in_child" not in alone.samples(400)


def test_a_process_that_joins_the_selection_is_sampled(watch, spawn, lone_user):
    reports = watch("-u", lone_user)
    assert "Nothing to sample" in reports.next()["notes"][0]
    spawn.workload("split", 100, user=lone_user)

    assert reports.samples(100)["three_quarters"]


def test_names_follow_an_exec(watch, spawn, programs):
    shell = spawn("sh", "-c", f"read go; exec {programs}/split 100 >/dev/null", stdin=subprocess.PIPE)
    reports = watch("-p", shell.pid, "--group", "binary")
    reports.next()
    shell.stdin.write(b"\n")
    shell.stdin.flush()

    report = reports.until(lambda report: report["rows"] and report["rows"][0]["self"] > 90
                           and report["profile"]["samples"] > 20)
    assert report["rows"][0]["binary_path"] == f"{programs}/split"


def test_folded_stacks(proctop, spawn):
    split = spawn.workload("split", 100)
    lines = proctop.output("-f", "folded", "-p", split.pid, "-n", 2, "-d", 0.3).splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines]

    assert all(int(count) > 0 and stack.startswith("split;") for stack, count in stacks)
    assert any(stack.endswith(";main;work;three_quarters") for stack, _ in stacks)


def test_a_command_with_its_children(proctop, programs):
    result = proctop.run("-f", "folded", "-d", 0.2, "--output", "stacks", "--",
                         "sh", "-c", f"{programs}/split 1; true")

    assert result.returncode == 0
    assert ";main;work;three_quarters " in (proctop.home / "stacks").read_text()


@pytest.fixture
def lone_user():
    """One with no other process, and all of its allowance of locked memory."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return random.randrange(1 << 20, 1 << 21)


def locking(pages):
    return lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (pages * PAGE, pages * PAGE))


def test_within_the_locked_memory_limit(watch, spawn, lone_user):
    """The first proctop takes what any user may lock, so the others have only their ulimit."""
    split = spawn.workload("split", 100, user=lone_user)
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    watch("-p", spawn("sleep", 100, user=lone_user).pid, user=lone_user).next()

    refused = watch("-p", split.pid, user=lone_user, preexec_fn=locking(0)).next()
    assert (refused["profile"], refused["status"]["profile"]) == (None, "denied")
    assert "raise ulimit -l" in refused["notes"][0]

    small = watch("-p", split.pid, user=lone_user, preexec_fn=locking(2 * cpus))
    found = small.samples(400)  # ten times what a ring of one page holds
    assert found["three_quarters"] + found["one_quarter"] > 0.95 * sum(found.values())

    def ticks():
        return int(Path(f"/proc/{split.pid}/stat").read_text().split()[13])
    small.process.send_signal(signal.SIGSTOP)
    enough = ticks() + 10 * cpus + 10
    wait_for(lambda: ticks() > enough, "the rings to fill", 60)
    small.process.send_signal(signal.SIGCONT)
    report = small.until(lambda report: report["profile"]["lost"] > 30)
    assert f"{report['profile']['lost']} samples were lost" in report["notes"][0]


@needs_root
def test_refusals_name_cause_and_cure(proctop, spawn):
    split = spawn("sleep", 100)
    for arguments, user, status, words in [
        ([], NOBODY, "denied", "another user's task: run as that user"),
        (["--no-counters"], None, "unsupported", "start without --no-counters"),
    ]:
        report = proctop.report("--view", "profile", "-p", split.pid, *arguments, user=user,
                                delay=0.05)
        assert (report["profile"], report["status"]["profile"]) == (None, status)
        assert words in report["notes"][0]

    folded = proctop.run("-f", "folded", "-n2", "-d.05", "-p", split.pid, user=NOBODY)
    assert folded.stdout == "" and folded.stderr.count("another user's task") == 1


def test_at_the_descriptor_limit_the_rest_is_sampled(watch, spawn):
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    split = spawn.workload("split", 100)
    sleepers = [spawn("sleep", 100).pid for _ in range(30)]
    limit = 20 * cpus + 20
    reports = watch("-p", ",".join(map(str, [split.pid, *sleepers])),
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))

    assert "raise ulimit -Hn" in str(reports.until(has_rows)["notes"])
    assert open_counters(reports.process.pid) <= limit / 2


@needs_root
@needs("unshare", "mount")
def test_maps_that_hang_cost_only_the_names(watch, spawn, home):
    split = spawn.workload("split", 100)
    maps = f"/proc/{split.pid}/task/{split.pid}/maps"
    os.mkfifo(home / "maps")
    reports = watch("-p", split.pid, "--timeout", "0.1", wrapper=[
        "unshare", "-m", "sh", "-c", f'mount --bind {home}/maps {maps} && exec "$@"', "sh"])

    late = reports.until(lambda report: report["profile"] is None)
    assert "go into a later report" in str(late["notes"])
    report = reports.until(has_rows)
    assert report["rows"][0]["function"] == "[unknown]"
    assert f"PID {split.pid} while its maps do not answer" in str(report["notes"])

    (home / "maps").write_text(Path(maps).read_text())
    report = reports.until(lambda report: "three_quarters" in by_function(report))
    assert "do not answer" not in str(report["notes"])

    # No samples went with the reports that timed out: the durations add up to the whole time.
    reports.until(has_rows)
    assert sum(report["profile"]["duration"] for report in reports.seen if report["profile"]) > (
        0.7 * sum(report["interval"] for report in reports.seen))


@pytest.mark.parametrize("arguments, words", [
    ("-f folded --view memory", "--format folded writes the profile view"),
    ("--view profile -b -e cs", "a live profile samples cycles or cpu-clock"),
    ("--view profile -b --group user", "cannot be grouped by user"),
    ("--view io -b --group binary", "cannot be grouped by binary"),
    ("--perf-data x --view io", "only the profile view"),
    ("--perf-data x -C 0", "only -p and -F"),
    ("--perf-data x --record y", "cannot be used with another source"),
])
def test_wrong_calls(proctop, arguments, words):
    result = proctop.run(*arguments.split())

    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr
