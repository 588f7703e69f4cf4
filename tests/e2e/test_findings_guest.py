"""Findings under real cgroup v2 limits and with real swap, as an ordinary user sees them."""
from types import SimpleNamespace

import pytest
from pytest import approx

from findings import about, assert_steady, kinds_of, numbers_in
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
        charged=dict(zip(["cached", "growing"], map(int, scenes.text["charged"].split()))))


def text_of(guest, name, kind):
    assert_steady(guest.reports, kind, pid=guest.pids[name])
    return about(guest.reports[-1], kind=kind, pid=guest.pids[name])[0]["text"]


def test_a_quota_holds_it_back(guest):
    text = text_of(guest, "throttled", "cpu_throttled")

    assert text.startswith("cgroup /throttled: held back by its quota of 2% of a CPU in")
    assert numbers_in(text)[1] >= 90
    assert not kinds_of(guest.reports, pid=guest.pids["within-quota"])


def test_near_the_limit_unless_it_is_cache(guest):
    text = text_of(guest, "full", "memory_near_limit")

    assert text.startswith("cgroup /full: uses 15M, 9") and "of its 16M limit" in text
    assert guest.charged["cached"] > 15 * MIB
    assert not kinds_of(guest.reports, pid=guest.pids["cached"])


def test_growth_toward_a_cgroups_limit(guest):
    text = text_of(guest, "growing", "memory_growth")
    left_s = (40 * MIB - guest.charged["growing"]) / (1200 * 1024)

    assert "grows 1.2M/s and in " in text and "s reaches the 40M limit of cgroup /growing;" in text
    assert numbers_in(text)[-2] == approx(left_s, abs=2)
    assert row_of(guest.reports[-1], guest.pids["growing"])["time_to_limit"] == approx(left_s, abs=2)


def test_each_oom_kill_is_reported_once_and_a_signal_is_none(guest):
    texts = {finding["text"].partition(";")[0]
             for report in guest.reports for finding in about(report, kind="oom_kill")}

    assert texts == {f"{name}: the kernel killed 1 process for lack of memory (limit 8.0M)"
                     for name in ("cgroup /emptied", "job 42")}
    assert_steady(guest.reports, "oom_kill", pid=guest.pids["emptied"])
    assert_steady(guest.reports, "oom_kill", pid=guest.pids[f"{JOB}/task_1"], job="42")


def test_swapping_is_traffic_and_not_what_lies_in_swap(guest):
    assert "in swap and waits for" in text_of(guest, "thrashing", "swapping")
    assert {finding["pid"] for report in guest.reports
            for finding in about(report, kind="swapping")} == {guest.pids["thrashing"]}


def test_a_job_has_its_own_findings_and_no_others(guest):
    assert_steady(guest.job_reports, "cpu_idle_allocation", job="42")
    assert kinds_of(guest.job_reports) == {"cpu_idle_allocation", "oom_kill"}
    assert {finding["job"] for finding in guest.job_reports[-1]["findings"]} == {"42"}
