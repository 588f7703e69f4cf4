"""--report of recordings whose true figures are known."""
import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import MIB, status_of
from made_recording import damaged, run_of
from pages import Page

RANKS = 16
DATA = Path(__file__).resolve().parents[2] / "data"


@pytest.fixture
def hour(home):
    (home / "hour").write_bytes(run_of("2026-12-24T03:00", 361, interval=10, stuck=(100, 160)))
    return home / "hour"


def account(proctop, *arguments):
    result = proctop.run("--report", "out.json", "--report", "out.html", *arguments)
    assert result.returncode == 0, result.stderr
    return (json.loads((proctop.home / "out.json").read_text()),
            Page((proctop.home / "out.html").read_text()))


def by(key, rows):
    return {row[key]: row for row in rows}


def test_a_node_and_a_period(proctop, hour):
    data, page = account(proctop, "--replay", hour, "--begin", "03:10:10", "--end", "03:40")
    used = RANKS * 1800 / 2

    assert (data["of"], data["elapsed"], data["begin"][11:19]) == ("node", 1800, "03:10:00")
    assert data["cpu_time"] == approx(used, rel=1e-4) == sum(row["cpu_time"] for row in data["users"])
    for row in by("uid", data["users"])[1000], by("job", data["jobs"])["4711"], data["programs"][0]:
        assert (row["cpu_time"], row["rss_peak"]) == (approx(used), RANKS * 100 * MIB)
    assert by("name", data["peaks"])["mem_used"]["time"][11:19] == "03:40:00"
    assert by("name", data["peaks"])["node_cpus_busy"]["mean"] == approx(RANKS / 2)
    assert [finding["kind"] for finding in data["findings"]] == ["stuck"]
    assert page.row("mara")[:2] == ["16", "4h00m"] and data["findings"][0]["text"] in page.text
    assert page.charts == ["CPUs over time", "Memory over time", "Findings over time"]


def test_a_large_program_that_idles_is_not_crowded_out(proctop, home):
    (home / "many").write_bytes(run_of("2026-12-24T03:00", 3, processes=700))
    data, page = account(proctop, "--replay", "many")
    idle = data["programs"][20:]

    assert page.row(max(idle, key=lambda row: row["rss_peak"])["name"]) and "31 more" in page.text


def test_a_job_has_nothing_of_others(proctop, hour):
    data, page = account(proctop, "--replay", hour, "-j", "4711")

    assert (data["of"], data["user"], data["ending"]) == ("job", "mara", "running")
    assert data["cpu_time"] == approx(RANKS * 3600 / 2) and data["pss_peak"] == RANKS * 50 * MIB
    assert page.row("CPUs, on average") == ["16", "8.00", "50.0%"]
    assert data["fit_mem"] is None and "sbatch" not in data and "sbatch" not in page.text
    for text in json.dumps(data), page.text:
        assert "daemon" not in text and "stuck" not in text and "mem_used" not in text


def test_nodes_are_side_by_side(proctop, home):
    for host, busy in ("n1", 100), ("n2", 25):
        (home / host).write_bytes(run_of("2026-12-24T03:00", 11, host=host, busy=busy))
    data, page = account(proctop, "--replay", "n1", "--replay", "n2", "-j", "4711")

    assert [(row["host"], row["cpu_time"]) for row in data["nodes"]] == [("n1", 160), ("n2", 40)]
    assert (data["cpu_alloc"], data["cpus_peak"], data["rss_peak"]) == (32, 20, 3200 * MIB)
    assert page.row("n2")[0] == "40.00s"


def test_a_gap_is_in_no_total_and_is_said(proctop, home):
    (home / "two").write_bytes(run_of("2026-12-24T03:00", 11) + run_of("2026-12-24T04:00", 11, boot="b"))
    data, page = account(proctop, "--replay", "two")

    assert data["cpu_time"] == approx(2 * 10 * RANKS / 2, rel=1e-3)
    assert status_of(data, "cpu_time") == "partial" and "1 gap" in page.text
    assert None in data["series"]["cpus"]["mean"]


def test_a_week_is_a_small_page(proctop, home):
    """Every bin of its charts has a value."""
    (home / "week").write_bytes(run_of("2026-12-17T00:00", 169, interval=3600))
    data, page = account(proctop, "--replay", "week", "-j", "4711")

    assert data["elapsed"] == 7 * 86400 and len(data["series"]["rss"]["peak"]) <= 360
    assert "Dec 20" in page.text


def test_only_the_span_of_the_job_is_played(proctop, home):
    """Playing the damaged frame would print a line about it."""
    other = damaged(run_of("2026-12-24T02:00", 200, boot="b", job=4710), 100)
    (home / "day").write_bytes(other + run_of("2026-12-24T03:00", 11))

    assert "damaged" in proctop.run("--replay", "day", "--report", "-").stderr
    result = proctop.run("--replay", "day", "--report", "-", "-j", "4711")
    assert "damaged" not in result.stderr and "1m20s" in result.stdout
    result = proctop.run("--replay", "day", "--report", "none.html", "-j", "4712")
    assert result.returncode == 1 and "job 4712 has no process" in result.stderr
    assert not (home / "none.html").exists()


def test_format_1_has_what_it_lacks_as_unrecorded(proctop):
    data, page = account(proctop, "--replay", DATA / "version-1.proctop")

    assert data["cpu_time"] > 0 and data["rss_peak"] > 0 and data["users"]
    assert [(row["name"], status_of(row, "exit_status")) for row in data["ended"]] == [
        ("brief", "unrecorded")] * 2
    assert status_of(data, "tcp_in_total") == "unrecorded"
    assert "How processes ended is unrecorded" in page.text


@pytest.mark.parametrize("arguments, words", [
    (["--report", "hour"], "would overwrite the recording"),
    (["--report", "copy.html"], "would overwrite the recording"),
    (["--report", "no/such.html"], "cannot write to no/such.html"),
    (["--report", "/dev/full"], "No space left"),
    (["--report", "-", "-f", "json"], "name gives its format"),
    (["--report", "-", "--group", "user"], "has its own tables"),
])
def test_refusals(proctop, hour, arguments, words):
    shutil.copy(hour, hour.parent / "copy.html")
    before = hour.read_bytes()
    result = proctop.run("--replay", hour, "-n", 3, *arguments)

    assert result.returncode and words in result.stderr
    assert hour.read_bytes() == before == (hour.parent / "copy.html").read_bytes()
