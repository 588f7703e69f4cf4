"""The closing summary of proctop -- COMMAND, against known workloads, time and perf."""
import csv
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import MIB, NOBODY, needs, needs_root

PAGE = os.sysconf("SC_PAGESIZE")


@pytest.fixture
def summary_of(proctop, home, programs):
    """Runs a shell line in which `steps` is the workload. The text is under "text"."""
    def run(line, *options, **how):
        result = proctop.run("--summary", "summary.json", *options, "--", "sh", "-c", line,
                             env={"PATH": f"{programs}:{os.environ['PATH']}"}, **how)
        assert (result.returncode, result.stdout) == (0, ""), result.stderr
        return {**json.loads((home / "summary.json").read_text()), "text": result.stderr}
    return run


def suggested_memory(summary):
    number, unit = re.search(r"--mem=(\d+)([MG])", summary["text"]).groups()
    size = int(number) * MIB * (1024 if unit == "G" else 1)
    assert size == summary["fit_mem"]
    return size


@pytest.mark.smoke
def test_it_is_short_and_has_every_field(summary_of):
    summary = summary_of("steps sleep 300", "-f", "json")
    lines = summary["text"].splitlines()

    assert len(lines) < 14 and max(map(len, lines)) < 80
    assert {"CPU", "Memory", "I/O", "Counters", "Would"} <= {line.split()[0] for line in lines}
    assert "--cpus-per-task=1 " in next(line for line in lines if line.split()[0] == "Would")
    assert (summary["exit_status"], summary["findings"], summary["left_running"]) == (0, [], 0)
    assert 0.3 <= summary["elapsed"] < 10 and summary["cpu_time"] < 0.1
    assert {"rss_peak", "pss_peak", "read_total", "write_total", "disk_read_total",
            "disk_write_total", "events"} <= summary.keys()


@needs("/usr/bin/time")
def test_cpu_time_and_faults_are_those_of_time(summary_of):
    summary = summary_of("exec /usr/bin/time -v steps hold 96 fork 2 burn 500 hold 16")
    theirs = dict(re.findall(r"^\t(.*): ([\d.]+)$", summary["text"], re.M))
    cpu = float(theirs["User time (seconds)"]) + float(theirs["System time (seconds)"])

    # time cuts both of its figures down to hundredths.
    assert summary["cpu_time"] == pytest.approx(cpu + 0.01, rel=0.02)
    assert summary["minor_faults"] + summary["major_faults"] == pytest.approx(
        int(theirs["Minor (reclaiming a frame) page faults"])
        + int(theirs["Major (requiring I/O) page faults"]), rel=0.02)
    assert 1 <= summary["rss_largest"] / 1024 / int(theirs["Maximum resident set size (kbytes)"]) < 1.02
    assert summary["cpus_mean"] == pytest.approx(summary["cpu_time"] / summary["elapsed"], abs=0.01)


@needs("perf")
def test_events_count_from_the_first_instruction(proctop, programs):
    command = [str(programs / "steps"), "fork", "3", "hold", "1"]
    counted = subprocess.run(["perf", "stat", "-x,", "-e", "page-faults", *command], text=True,
                             capture_output=True, check=True).stderr
    ours = json.loads(proctop.run("--summary", "-", "-e", "page-faults", "--", *command).stdout)

    assert ours["events"]["page-faults"] == pytest.approx(int(counted.split(",")[0]), rel=0.02)
    assert ours["events"]["page-faults"] > 4 * MIB / PAGE


def test_no_counters_opens_none(summary_of):
    summary = summary_of("true", "--no-counters")

    assert summary["events"] == {} and "Counters" not in summary["text"]


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
def test_shared_memory_counts_once_in_pss_and_in_the_suggestion(summary_of, user):
    summary = summary_of("exec steps hold 96 sleep 100 fork 4 hold 8 meet 0 sleep 1500", user=user)

    assert summary["pss_peak"] == pytest.approx((96 + 5 * 8) * MIB, rel=0.05)
    assert summary["rss_peak"] == pytest.approx(5 * (96 + 8) * MIB, rel=0.05)
    assert 1.1 < suggested_memory(summary) / summary["pss_peak"] < 1.8


@pytest.mark.unsanitized  # the suggestion includes proctop's own memory
def test_a_spike_between_samples_is_in_the_suggestion(summary_of):
    # The watcher is held still, so that no sample can fall on the spike.
    summary = summary_of("""watcher=$(pgrep -P $PPID -x watcher); sleep 0.2; kill -STOP $watcher
        steps hold 200 sleep 200 free 0; kill -CONT $watcher; sleep 0.1""")

    assert summary["pss_peak"] < 20 * MIB and summary["status"]["pss_peak"] == "partial"
    assert 200 * MIB < summary["rss_peak"] < 300 * MIB
    if "no_advice" in summary:  # a busy machine has stretched the stop to a gap in the samples
        assert summary["elapsed"] > 3 and summary["status"]["rss_peak"] == "partial"
    else:
        assert summary["rss_peak"] < suggested_memory(summary) < 300 * MIB


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
@pytest.mark.parametrize("line, left", [
    ("steps {work} sleep 0", 0),
    ("(setsid steps {work} &) | cat; sleep 0.1", 0),
    ("(setsid sh -c 'steps {work}; echo; exec sleep 2 2>&-' &) | head -1 >/dev/null", 1),
], ids=["child", "daemon that ended", "daemon that stays"])
def test_all_descendants_count(summary_of, line, left, user):
    summary = summary_of(line.format(work="burn 200 copy 64 hold 40 sleep 300"), "-e",
                         "page-faults", "-d", 0.03, user=user)  # only samples see a daemon's peak

    assert 0.19 < summary["cpu_time"] < 0.45
    assert summary["read_total"] == pytest.approx(64 * MIB, rel=0.002)
    assert summary["write_total"] == pytest.approx(32 * MIB, abs=10)
    assert summary["rss_peak"] > 40 * MIB
    assert summary["events"]["page-faults"] > 40 * MIB / PAGE
    assert summary["left_running"] == left
    assert ("still runs" in summary["text"]) == bool(left)


def test_children_from_before_the_exec_are_not_the_commands(proctop, programs):
    line = (f"{programs}/steps burn 200 copy 8 hold 64 & {programs}/steps hold 64 sleep 1500 >&- 2>&- & "
            f"exec {proctop.path} --summary - -- sleep 1")
    summary = json.loads(subprocess.run(["sh", "-c", line], env=proctop.env, check=True,
                                        capture_output=True).stdout)

    assert summary["cpu_time"] < 0.1 and summary["read_total"] < MIB
    assert summary["pss_peak"] < 8 * MIB and summary["left_running"] == 0


def test_cpus_are_sized_for_the_busiest_phase(summary_of, home):
    """A busy machine stretches the phase. test_usage.c has exact figures, on a clock of its own."""
    summary = summary_of("steps sleep 1200; date +%s.%N >phase; steps fork 1 burn 1200; date +%s.%N >>phase")
    began, ended = map(float, (home / "phase").read_text().split())

    assert summary["cpus_mean"] == pytest.approx(2.4 / summary["elapsed"], rel=0.1)
    assert summary["cpus_peak"] > 0.75 * 2.4 / (ended - began)
    assert summary["cpus_peak"] - 0.3 <= summary["fit_cpus"] < summary["cpus_peak"] + 1
    assert f"--cpus-per-task={summary['fit_cpus']} " in summary["text"]


@pytest.mark.threaded
def test_tables_go_to_output_and_hold_only_the_command(summary_of, home, spawn):
    spawn("sleep", 60)
    summary_of("(setsid steps sleep 900 &); sleep 0.9; true", "--output", "rows.csv", "-f", "csv",
               "-d", 0.1, "--columns", "pid,name")
    rows = list(csv.DictReader((home / "rows.csv").read_text().splitlines()))

    assert {row["name"] for row in rows} >= {"sh", "steps", "sleep"}
    assert len({row["pid"] for row in rows if row["name"] == "sleep"}) == 1
    assert "watcher" not in {row["name"] for row in rows}


def test_a_long_delay_or_few_reports_change_nothing_for_the_command(summary_of):
    for options in ["-d", "1h"], ["-n", 1, "-d", 0.02]:
        summary = summary_of("steps hold 32 sleep 500", "--output", "/dev/null", *options)

        assert summary["elapsed"] >= 0.5 and summary["pss_peak"] > 30 * MIB


@needs_root
@pytest.mark.parametrize("line, is_lost", [("exec ./setuid burn 30", True),
                                           ("steps burn 100; ./setuid burn 100 sleep 400; :", True),
                                           ("steps hold 64 fork 8 sleep 1", False)])
def test_counters_that_a_setuid_program_lost_are_partial(summary_of, home, programs, line, is_lost):
    shutil.copy(programs / "steps", home / "setuid")
    os.chown(home / "setuid", NOBODY - 1, NOBODY - 1)
    (home / "setuid").chmod(0o4755)
    summary = summary_of(line, "-e", "task-clock", user=NOBODY)

    assert (summary.get("status", {}).get("task-clock") == "partial") == is_lost
    assert ("not all was counted" in summary["text"]) == is_lost


def test_findings_of_the_run_outlast_their_cause(summary_of, spawn):
    cpu = min(os.sched_getaffinity(0))
    bystander = spawn.workload("trouble", "spin", cpu, cpu, cpu)
    summary = summary_of(f"taskset -c {cpu} timeout 8 trouble spin {cpu} {cpu} {cpu} {cpu} >/dev/null; "
                         "sleep 0.1", "-d", 0.5)

    (finding,) = summary["findings"]
    assert finding["kind"] == "cpu_confined" and finding["pid"] != bystander.pid
    assert finding["text"] in " ".join(summary["text"].split())


@pytest.mark.threaded
def test_a_recording_holds_only_the_command(summary_of, proctop, spawn):
    spawn("sleep", 60)
    summary_of("(setsid steps sleep 2500 &); steps hold 24 sleep 2500; true", "--record", "run", "-d", 0.1)
    reports = map(json.loads, proctop.output("--replay", "run", "-f", "json").splitlines())
    rows = [row for report in reports for row in report["rows"]]

    assert len({row["pid"] for row in rows if row["name"] == "steps"}) == 2
    assert not {"sleep", "watcher"} & {row["name"] for row in rows}
    assert max(row["pss"] or 0 for row in rows) > 24 * MIB
