"""--every: one report for each period of a replay."""
import csv
import io

import pytest
from pytest import approx

from harness import GIB, MIB, row_of
from made_recording import RANK, epoch, reports_in, run_of, times_of
from watching import kernel_counts, scripted_proc, watch  # noqa: F401

START = "2026-03-01T10:00:00"


@pytest.fixture
def replay(proctop, home):
    """10 min at 20%; 5 min at 80%; a gap of 20 min; and 2 min at 50%."""
    (home / "day").write_bytes(
        run_of(START, 61, interval=10, busy=20, stuck=(10, 20))
        + run_of("2026-03-01T10:10:10", 30, interval=10, busy=80, boot="b")
        + run_of("2026-03-01T10:35:00", 13, interval=10, busy=50, boot="b"))

    def run(*arguments):
        result = proctop.run("--replay", "day", *arguments, env={"TZ": "UTC"})
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_each_period_has_one_report_with_the_rates_of_its_recorded_time(replay):
    reports = reports_in(replay("--every", "15m", "-f", "json"))
    mean = (600 * 20 + 290 * 80) / 890

    assert times_of(reports) == ["10:15:00", "10:37:00"]
    assert [report["interval"] for report in reports] == [890, 120]
    assert [report["system"]["cpu"] for report in reports] == approx([mean, 50], abs=0.01)
    assert row_of(reports[1], RANK)["cpu"] == approx(50)
    assert [[finding["kind"] for finding in report["findings"] if finding["kind"] == "stuck"]
            for report in reports] == [["stuck"], []]


def test_memory_has_its_peak_beside_its_mean(replay):
    (report,) = reports_in(replay("--every", "10m", "-n1", "-f", "json", "--view", "node"))
    (used,) = [row for row in report["rows"] if row["name"] == "mem_used"]

    assert report["system"]["mem_used"] == used["value"] == approx(24 * GIB, rel=0.02)
    assert report["system"]["mem_used_max"] == used["value_max"] == approx(32 * GIB, rel=0.02)


def test_every_view_and_format_gives_as_many_reports(proctop, replay):
    views = proctop.run("--view", "?").stderr.partition(" one of ")[2].strip().split(", ")
    assert {"processes", "io", "hosts", "devices"} <= set(views)
    for view in set(views) - {"profile", "maps"}:
        assert len(reports_in(replay("--every", "15m", "-f", "json", "--view", view, "-p", RANK)
                              if view != "cpus" else replay("--every=15m", "-fjson", "--view=cpus"))) == 2, view
    rows = list(csv.DictReader(io.StringIO(replay("--every", "15m", "-f", "csv", "--view", "jobs"))))
    assert [(row["job"], int(row["rss_max"])) for row in rows] == [("4711", 1600 * MIB)] * 2
    assert replay("--every", "15m").count("RSS-MAX") == replay("--every", "15m", "-f", "top").count("%Cpu") == 2


def test_prometheus_output_of_a_replay_has_its_times(replay):
    lines = [line for line in replay("--every", "15m", "-f", "prometheus", "-j", 4711).splitlines()
             if line.startswith("proctop_job_cpu_percent")]

    assert [int(line.split()[-1]) / 1000 for line in lines] == [epoch(START) + 900, epoch(START) + 2220]


def test_a_process_that_ended_within_the_period_still_counts(proctop, scripted_proc, watch):
    brief, lasting = scripted_proc(), scripted_proc()
    feed = watch("-p", f"{brief.pid},{lasting.pid}", "--record", proctop.home / "run")
    before = kernel_counts(brief.pid)
    brief.do("burn", 200)
    feed.fresh()
    used_s = (kernel_counts(brief.pid) - before)["run_s"]
    brief.process.kill()
    brief.process.wait()
    feed.fresh()
    feed.process.terminate()
    feed.process.wait()
    (report,) = proctop.reports("--replay", "run", "--every", "1h", count=9)

    assert row_of(report, brief.pid)["cpu"] / 100 * report["interval"] == approx(used_s, rel=0.1)


@pytest.mark.parametrize("arguments, status, words", [
    (["--replay", "day", "-d", "60", "-n1"], 0, "--every TIME gives one for each period"),
    (["--every", "1m"], 2, "give --replay"),
    (["--replay", "day", "--every", "0"], 2, "too short"),
    (["--replay", "day", "--every", "1m", "--tree"], 2, "another --group"),
])
def test_mistakes_name_their_cure(proctop, replay, arguments, status, words):
    result = proctop.run(*arguments)

    assert result.returncode == status and words in result.stderr
