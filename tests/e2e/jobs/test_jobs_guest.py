"""Jobs under real cgroup v2 limits, in the scenes of guest_jobs.sh."""
import pytest
from pytest import approx

from fake_root import rows_by
from guest import in_guest, play
from harness import MIB

pytestmark = in_guest


@pytest.fixture(scope="module")
def scenes():
    return play("jobs", "2>/dev/null")


def job(scenes, name):
    return rows_by("job", scenes.last("jobs")["rows"])[name]


def test_a_quota_throttles(scenes):
    held, free = job(scenes, "1"), job(scenes, "2")

    assert (held["cpu_alloc"], held["mem_limit"]) == (0.05, None)
    assert held["cpu"] == approx(5, abs=1) and held["cpu_use"] == approx(100, abs=20)
    assert held["cpu_throttled"] >= 80 and held["pressure_cpu"] > 0
    assert (free["cpu_alloc"], free["cpu_throttled"]) == (2, 0)


def test_the_charge_with_its_cache_set_apart(scenes):
    row = job(scenes, "2")

    assert row["mem_limit"] == 32 * MIB
    assert 6 * MIB < row["mem_charged"] < 8 * MIB <= row["mem_cache"]
    assert row["mem_charged"] + row["mem_cache"] == approx(
        int(scenes.text["job_2/memory.current"]), rel=0.01)
    assert row["mem_peak"] == int(scenes.text["job_2/memory.peak"])


def test_an_oom_kill_in_a_step_that_has_ended(scenes):
    assert "killed" in scenes.text
    assert (job(scenes, "1")["oom_kills"], job(scenes, "2")["oom_kills"]) == (0, 1)


def test_counters_of_a_job(scenes):
    assert scenes.row("counted")["ipc"] == approx(0.5, rel=0.01)


def test_a_containers_limits(scenes):
    limits = scenes.last("box")["system"]["limits"]

    assert (limits["cpu_alloc"], limits["mem_limit"]) == (1.5, 48 * MIB)
    assert 0 < limits["mem_charged"] < 16 * MIB
    assert "limits" not in scenes.last("jobs")["system"]
