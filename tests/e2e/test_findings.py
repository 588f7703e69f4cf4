"""Findings on real workloads, at the default delay. They all run at once, beside near misses."""
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

from findings import about, assert_steady, kinds_of, numbers_in
from harness import MIB, NOBODY, Proctop, Spawner, row_of
from screen import Screen, needs_tmux
from watching import pid_list

pytestmark = [needs_tmux, pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2,
                                             reason="needs two CPUs")]

REPORTS = 14  # the last is printed within 15 s
USER = NOBODY if os.geteuid() == 0 else None


def limited(which, mebibytes):
    return lambda: resource.setrlimit(which, (mebibytes * MIB, mebibytes * MIB))


def start_workloads(spawn, folder):
    one, other = sorted(os.sched_getaffinity(0))[:2]

    def trouble(*arguments, prepare=None, user=USER):
        return spawn.workload("trouble", *arguments, preexec_fn=prepare, user=user).pid

    with open(folder / "file", "w+b") as file:
        file.truncate(256 * MIB)
        mapped = spawn(spawn.programs / "trouble", "map", 8192, 256, stdin=file, user=USER,
                       stdout=subprocess.DEVNULL, preexec_fn=limited(resource.RLIMIT_AS, 400)).pid
    return {
        "confined": trouble("spin", one, one, one, one),
        "tiny": trouble("write", 8, 30000),
        "stuck": trouble("vfork", 60000),
        "leak": trouble("leak", 2048, 150, prepare=limited(resource.RLIMIT_AS, 200)),
        "data leak": trouble("leak", 2048, 150, prepare=limited(resource.RLIMIT_DATA, 200)),
        "full": trouble("hold", 60, prepare=limited(resource.RLIMIT_AS, 66)),
        "near: alone on its CPU": trouble("spin", one),
        "near: large writes": trouble("write", 65536, 30000),
        "near: few writes": trouble("write", 8, 2000),
        "near: often in state D": trouble("vfork", 200),
        "near: sawtooth": trouble("leak", 8192, 28, prepare=limited(resource.RLIMIT_AS, 200)),
        "near: one allocation": trouble("hold", 60, prepare=limited(resource.RLIMIT_AS, 80)),
        "near: mapped file": mapped,
        "near: a CPU for each thread": spawn.workload(
            "trouble", "spin", one, other, user=USER,
            preexec_fn=lambda: (os.sched_setaffinity(0, {one}), os.nice(10))).pid,
    }


@pytest.fixture(scope="module")
def run(programs):
    """Watches the workloads in several ways at once, and leaves the screen running."""
    spawn = Spawner(programs)
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        proctop = Proctop(programs, folder)
        screen = Screen(folder, proctop.env)

        def watch(name, *arguments):
            with open(folder / name, "w") as output:
                return name, spawn(*proctop.command("-n", REPORTS, "--no-counters", *arguments),
                                   env=proctop.env, stdout=output, user=USER)

        try:
            pids = start_workloads(spawn, folder)
            worker = spawn.workload("trouble", "vfork-aside", 60000, user=USER).pid
            every = pid_list(*pids.values())
            near = pid_list(*(pid for name, pid in pids.items() if name.startswith("near")))
            screen.start(proctop.command("--no-counters", "--view", "cpus", "-p",
                                         pid_list(pids["stuck"], pids["tiny"], pids["confined"])),
                         (80, 24))
            watches = [watch("json", "-f", "json", "-p", every, "--record", folder / "recording",
                             "--columns", "pid,time_to_limit,rss"),
                       watch("no output", "--record", folder / "alone", "-p", every),
                       watch("cpus", "-f", "json", "--view", "cpus"),
                       watch("near", "-f", "json", "-p", near),
                       watch("other user", "-f", "json", "-u", 4242),
                       watch("threads", "-f", "json", "-H", "-p", worker),
                       watch("text", "-b", "-p", pids["stuck"])]
            assert [process.wait(60) for _, process in watches] == [0] * len(watches)
            text = {name: (folder / name).read_text() for name, _ in watches}
            reports = {name: [json.loads(line) for line in text[name].splitlines()]
                       for name in text if name != "text"}
            for name in "recording", "alone":
                reports[name] = [json.loads(line) for line in proctop.output(
                    "-f", "json", "--replay", folder / name).splitlines()]
            yield SimpleNamespace(pids=pids, reports=reports, text=text["text"], screen=screen,
                                  worker=worker)
        finally:
            spawn.end_all()
            screen.tmux("kill-server")


def only_text(run, name, kind):
    assert_steady(run.reports["json"], kind, pid=run.pids[name])
    (finding,) = about(run.reports["json"][-1], pid=run.pids[name])
    assert finding["text"].startswith(f"trouble ({run.pids[name]}): ") and "; " in finding["text"]
    return finding["text"].partition(": ")[2]


def test_threads_on_one_cpu_are_confined_though_the_main_thread_is_not(run):
    text = only_text(run, "confined", "cpu_confined")
    threads, cpus, waiting = numbers_in(text)

    assert "threads share 1 allowed CPU and wait" in text
    assert (threads, cpus) == (4, 1) and 74 <= waiting <= 100


def test_many_tiny_writes(run):
    text = only_text(run, "tiny", "small_io")

    assert "writes a second of only 8 bytes each" in text
    assert numbers_in(text)[0] == approx(30, rel=0.25)  # thousands


def test_long_in_state_d_says_where(run):
    wchan = Path(f"/proc/{run.pids['stuck']}/wchan").read_text()
    text = only_text(run, "stuck", "stuck")

    assert f"s, in {wchan};" in text and numbers_in(text)[0] == approx(REPORTS, abs=2)


def test_a_worker_in_state_d_beside_a_sleeping_main_thread(run):
    (tid,) = set(os.listdir(f"/proc/{run.worker}/task")) - {str(run.worker)}
    wchan = Path(f"/proc/{run.worker}/task/{tid}/wchan").read_text()
    (finding,) = run.reports["threads"][-1]["findings"]

    assert f"thread {tid} is stuck in state D" in finding["text"] and wchan in finding["text"]


@pytest.mark.parametrize("name, option", [("leak", "-v"), ("data leak", "-d")])
def test_growth_toward_an_rlimit(run, name, option):
    text = only_text(run, name, "memory_growth")
    row = row_of(run.reports["json"][-1], run.pids[name])

    assert "/s and in 1m" in text and f"s reaches its 200M limit (ulimit {option});" in text
    assert numbers_in(text)[0] == approx(2, rel=0.1)
    assert row["time_to_limit"] == approx((200 * MIB - row["rss"]) / (2 * MIB), rel=0.1)


def test_what_does_not_grow_has_no_time_to_limit(run):
    row = row_of(run.reports["json"][-1], run.pids["near: one allocation"])

    assert row["time_to_limit"] is None


def test_sleeping_process_near_its_rlimit(run):
    assert "% of its 66M limit (ulimit -v)" in only_text(run, "full", "memory_near_limit")


def test_near_misses_have_none(run):
    for name, pid in run.pids.items():
        if name.startswith("near"):
            assert not kinds_of(run.reports["json"], pid=pid), name
    assert not kinds_of(run.reports["near"])


def test_a_view_without_processes_has_the_same(run):
    for pid in run.pids.values():
        assert kinds_of(run.reports["cpus"], pid=pid) == kinds_of(run.reports["json"], pid=pid)


def test_a_replay_has_the_same_at_the_same_samples(run):
    assert ([report["findings"] for report in run.reports["recording"]]
            == [report["findings"] for report in run.reports["json"]])


def test_a_recorder_without_output_reads_what_the_rules_need(run):
    for pid in run.pids.values():
        assert kinds_of(run.reports["alone"], pid=pid) == kinds_of(run.reports["json"], pid=pid)


def test_another_users_selection_has_none(run):
    assert not kinds_of(run.reports["other user"])


def test_text_reports_have_them(run):
    lines = [line for line in run.text.splitlines() if line.startswith("! ")]

    assert lines and all(f"({run.pids['stuck']}): stuck in state D" in line for line in lines)


def test_header_line_and_list_lead_to_the_row(run):
    frame = run.screen.until("(1 of 3)")
    assert frame.line_with("(1 of 3)").startswith(f"! trouble ({run.pids['stuck']}): stuck")

    frame = run.screen.press("!", "Down").until("cpu_confined, first seen")
    assert "or allow more CPUs" in " ".join(frame.text.split()) and "writes a second" in frame
    run.screen.press("Enter").until_selected(run.pids["confined"])
    run.screen.press("!", "Enter").until_selected(run.pids["stuck"])
    run.screen.press("!").until("Findings")
    run.screen.press("!").until_gone("Findings")
