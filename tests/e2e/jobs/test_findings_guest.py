"""Findings under real cgroup v2 limits and with real swap, as an ordinary user sees them."""
from types import SimpleNamespace

import pytest
from pytest import approx

from findings import about, kinds_of, median, steady
from guest import in_guest, play
from harness import MIB, row_of

pytestmark = in_guest

JOB = "system.slice/slurmstepd.scope/job_42/step_0/user"


@pytest.fixture(scope="module")
def guest():
    scenes = play("findings", "2>/dev/null")
    return SimpleNamespace(
        pids={name: int(pid) for name, pid in map(str.split, scenes.text["pids"].splitlines())},
        reports=scenes.reports("all"), job_reports=scenes.reports("job"),
        ended_reports=scenes.reports("ended"),
        charged=dict(zip(["cached", "growing"], map(int, scenes.text["charged"].split()))))


def findings_of(guest, name, kind):
    return steady(guest.reports, kind, pid=guest.pids[name])


def test_a_quota_holds_it_back(guest):
    findings = findings_of(guest, "throttled", "cpu_throttled")

    assert findings[-1]["text"].startswith("cgroup /throttled: held back by its quota of 2% of a CPU")
    assert median(findings, "throttled_periods") >= 90
    assert not kinds_of(guest.reports, pid=guest.pids["within-quota"])


def test_near_the_limit_unless_it_is_cache(guest):
    text = findings_of(guest, "full", "memory_near_limit")[-1]["text"]

    assert text.startswith("cgroup /full: uses 15M, 9") and "of its 16M limit" in text
    assert guest.charged["cached"] > 15 * MIB
    assert not kinds_of(guest.reports, pid=guest.pids["cached"])


def test_memory_high_is_a_limit_too(guest):
    assert "of its 16M memory.high" in findings_of(guest, "high", "memory_near_limit")[-1]["text"]


def test_growth_toward_a_cgroups_limit(guest):
    findings = findings_of(guest, "growing", "memory_growth")
    first, report = findings[0], guest.reports[-len(findings)]

    assert "s reaches the 80M limit of cgroup /growing;" in first["text"]
    assert 44 * MIB < first["mem_used"] <= guest.charged["growing"]
    assert first["time_to_limit"] == row_of(report, guest.pids["growing"])["time_to_limit"] == approx(
        (80 * MIB - first["mem_used"]) / first["mem_growth"], abs=0.01)


def test_each_oom_kill_is_reported_once_and_a_signal_is_none(guest):
    texts = {finding["text"]
             for report in guest.reports for finding in about(report, kind="oom_kill")}

    assert texts == {f"{name}: the kernel killed 1 process for lack of memory (limit 8.0M); "
                     f"{advice}, or use less"
                     for name, advice in (("cgroup /emptied", "raise the limit"),
                                          ("job 42", "ask for more memory"))}
    steady(guest.reports, "oom_kill", job="42")


def test_taskstats_tells_root_how_the_victim_ended(guest):
    last = guest.ended_reports[-1]
    (row,) = [row for report in guest.ended_reports for row in report["rows"]]
    (kill,) = about(last, kind="oom_kill")

    assert (row["pid"], row["name"], row["exit_signal"]) == (guest.pids["emptied"], "trouble", 9)
    assert row["rss_peak"] == approx(8 * MIB, rel=0.3) and "rss_peak" not in row.get("status", {})
    assert kill["pid"] == row["pid"] and f": trouble ({row['pid']});" in kill["text"]
    assert about(last, kind="killed")[0]["mem_limit"] == 8 * MIB


def test_swapping_is_traffic_and_not_what_lies_in_swap(guest):
    text = findings_of(guest, "thrashing", "swapping")[-1]["text"]

    assert "in swap and waits for" in text and "at the 4.0M limit of cgroup /thrashing; raise" in text
    assert {finding["pid"] for report in guest.reports
            for finding in about(report, kind="swapping")} == {guest.pids["thrashing"]}


def test_a_job_has_its_own_findings_and_no_others(guest):
    steady(guest.job_reports, "cpu_idle_allocation", job="42")
    assert kinds_of(guest.job_reports) - {"killed"} == {"cpu_idle_allocation", "oom_kill"}
    # The victim's signal is known where a sample happens to fall on its end.
    assert {finding["pid"] for report in guest.job_reports
            for finding in about(report, kind="killed")} <= {guest.pids[f"{JOB}/task_1"]}
    assert {finding["job"] for finding in guest.job_reports[-1]["findings"]} == {"42"}
