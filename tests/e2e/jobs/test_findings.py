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

from findings import MOST_REPORTS, about, kinds_of, median, steady
from harness import MIB, NOBODY, Proctop, Spawner, row_of, wait_for
from screen import Screen, needs_tmux
from watching import pid_list

pytestmark = [needs_tmux, pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2,
                                             reason="needs two CPUs")]

KINDS = {"confined": "cpu_confined", "tiny": "small_io", "stuck": "stuck", "leak": "memory_growth",
         "data leak": "memory_growth", "full": "memory_near_limit"}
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
        "stuck": trouble("vfork", 600000),
        "leak": trouble("grow", 2048, 200, prepare=limited(resource.RLIMIT_AS, 400)),
        "data leak": trouble("grow", 2048, 200, prepare=limited(resource.RLIMIT_DATA, 400)),
        "full": trouble("hold", 60, prepare=limited(resource.RLIMIT_AS, 66)),
        "near: alone on its CPU": trouble("spin", one),
        "near: large writes": trouble("write", 65536, 30000),
        "near: few writes": trouble("write", 8, 2000),
        "near: often in state D": trouble("vfork", 200),
        "near: sawtooth": trouble("leak", 8192, 28, prepare=limited(resource.RLIMIT_AS, 40)),
        "near: loading": trouble("leak", 8192, 900, prepare=limited(resource.RLIMIT_AS, 2048)),
        "near: one allocation": trouble("hold", 60, prepare=limited(resource.RLIMIT_AS, 80)),
        "near: mapped file": mapped,
        "near: a CPU for each thread": spawn.workload(
            "trouble", "spin", one, other, user=USER,
            preexec_fn=lambda: (os.sched_setaffinity(0, {one}), os.nice(10))).pid,
    }


def reports_in(text):
    """Without a last one that is still being written."""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def await_reports(read, are_enough):
    """Gives up after a number of reports, and leaves it to the tests to say what they lack."""
    def probe():
        reports = reports_in(read())
        return reports and (are_enough(reports) or len(reports) >= MOST_REPORTS) and reports

    return wait_for(probe, "reports", timeout=300)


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
                spawn(*proctop.command("--no-counters", *arguments), env=proctop.env,
                      stdout=output, user=USER)

        def replay(name):
            return proctop.run("-f", "json", "--replay", folder / name).stdout

        def have_all(reports):
            return all(about(reports[-1], kind=kind, pid=pids[name]) for name, kind in KINDS.items())

        try:
            pids = start_workloads(spawn, folder)
            worker = spawn.workload("trouble", "vfork-aside", 600000, user=USER).pid
            every = pid_list(*pids.values())
            near = pid_list(*(pid for name, pid in pids.items() if name.startswith("near")))
            screen.start(proctop.command("--no-counters", "--view", "cpus", "-p",
                                         pid_list(pids["stuck"], pids["tiny"], pids["confined"])),
                         (80, 24))
            watch("json", "-f", "json", "-p", every, "--record", folder / "recording",
                  "--columns", "pid,time_to_limit,rss,write_ops")
            watch("no output", "--record", folder / "alone", "-p", every)
            watch("cpus", "-f", "json", "--view", "cpus")
            watch("near", "-f", "json", "-p", near)
            watch("other user", "-f", "json", "-u", 4242)
            watch("threads", "-f", "json", "-H", "-p", worker)
            watch("text", "-b", "-p", pids["stuck"])

            reports = {name: await_reports((folder / name).read_text, have_all)
                       for name in ("json", "cpus")}
            reports["threads"] = await_reports((folder / "threads").read_text,
                                               lambda seen: seen[-1]["findings"])
            reports["alone"] = await_reports(lambda: replay("alone"), have_all)
            count = len(reports["json"])
            for name, read in (("near", (folder / "near").read_text),
                               ("other user", (folder / "other user").read_text),
                               ("recording", lambda: replay("recording"))):
                reports[name] = await_reports(read, lambda seen: len(seen) >= count)[:count]
            yield SimpleNamespace(pids=pids, reports=reports, text=folder / "text", screen=screen,
                                  worker=worker)
        finally:
            spawn.end_all()
            screen.tmux("kill-server")


def only_findings(run, name):
    findings = steady(run.reports["json"], KINDS[name], pid=run.pids[name])

    assert kinds_of(run.reports["json"], pid=run.pids[name]) == {KINDS[name]}
    assert findings[-1]["text"].startswith(f"trouble ({run.pids[name]}): ")
    return findings


def test_threads_on_one_cpu_need_other_binding_where_the_main_thread_has_more(run):
    findings = only_findings(run, "confined")
    last = findings[-1]

    assert (f": {last['threads']} threads share 1 allowed CPU and wait {last['cpu_wait']:.0f}% of "
            "the time; they are bound to only some of the available CPUs: bind each") in last["text"]
    assert (median(findings, "threads"), last["cpus_allowed"]) == (4, 1)
    assert 74 <= median(findings, "cpu_wait") <= 100


def test_many_tiny_writes(run):
    findings = only_findings(run, "tiny")
    first = run.reports["json"][-len(findings)]

    assert "writes a second of only 8 bytes each" in findings[0]["text"]
    assert findings[0]["request_size"] == approx(8, abs=0.01)
    assert findings[0]["write_ops"] == row_of(first, run.pids["tiny"])["write_ops"] >= 10000


def test_long_in_state_d_says_where(run):
    wchan = Path(f"/proc/{run.pids['stuck']}/wchan").read_text()
    finding = only_findings(run, "stuck")[-1]

    assert f"s, in {wchan}; it waits for a child" in finding["text"]
    assert finding["stuck_time"] == approx(
        sum(report["interval"] for report in run.reports["json"]), abs=0.1)


def test_a_worker_in_state_d_beside_a_sleeping_main_thread(run):
    (tid,) = set(os.listdir(f"/proc/{run.worker}/task")) - {str(run.worker)}
    wchan = Path(f"/proc/{run.worker}/task/{tid}/wchan").read_text()
    (finding,) = run.reports["threads"][-1]["findings"]

    assert f"thread {tid} is stuck in state D" in finding["text"] and wchan in finding["text"]
    assert finding["tid"] == int(tid)


@pytest.mark.parametrize("name, option", [("leak", "-v"), ("data leak", "-d")])
def test_growth_toward_an_rlimit(run, name, option):
    findings = only_findings(run, name)
    reports = run.reports["json"][:len(run.reports["json"]) - len(findings) + 1]
    rows = [row_of(report, run.pids[name]) for report in reports]
    paces = [(row["rss"] - before["rss"]) / report["interval"]
             for before, row, report in zip(rows, rows[1:], reports[1:])]
    first = findings[0]

    assert f"s reaches its 400M limit (ulimit {option}); unless it levels off" in first["text"]
    assert 0.95 * min(paces) <= first["mem_growth"] <= 1.05 * max(paces)
    assert first["time_to_limit"] == rows[-1]["time_to_limit"] == approx(
        (400 * MIB - rows[-1]["rss"]) / first["mem_growth"], rel=0.1)


def test_what_does_not_grow_has_no_time_to_limit(run):
    row = row_of(run.reports["json"][-1], run.pids["near: one allocation"])

    assert row["time_to_limit"] is None


def test_sleeping_process_near_its_rlimit(run):
    finding = only_findings(run, "full")[-1]

    assert f"{finding['mem_use']:.0f}% of its 66M limit (ulimit -v)" in finding["text"]
    assert 60 * MIB < finding["mem_used"] < finding["mem_limit"] == 66 * MIB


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
    lines = wait_for(lambda: [line for line in run.text.read_text().split("\n")[:-1]
                              if line.startswith("! ")], "a finding")

    assert all(f"({run.pids['stuck']}): stuck in state D" in line for line in lines)


def test_header_line_and_list_lead_to_the_row(run):
    frame = run.screen.until("(1 of 3)")
    assert frame.line_with("(1 of 3)").startswith(f"! trouble ({run.pids['stuck']}): stuck")

    frame = run.screen.press("!", "Down").until("cpu_confined, first seen")
    assert "bind each to its own" in " ".join(frame.text.split()) and "writes a second" in frame
    run.screen.press("Enter").until_selected(run.pids["confined"])
    run.screen.press("!", "Enter").until_selected(run.pids["stuck"])
    run.screen.press("!").until("Findings")
    run.screen.press("!").until_gone("Findings")
