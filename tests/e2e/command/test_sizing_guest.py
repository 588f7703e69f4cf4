"""Sizing under real cgroup v2 limits, in the scenes of guest_sizing.sh."""
import pytest

from guest import in_guest, play
from harness import MIB

pytestmark = in_guest


@pytest.fixture(scope="module")
def scenes():
    return play("sizing")


@pytest.mark.parametrize("name", ["tmpfs", "spike", "huge"])
def test_the_advice_is_enough_and_within_twice_the_peak(scenes, name):
    assert 64 * MIB < scenes.last(name)["fit_mem"] <= 128 * MIB


@pytest.mark.parametrize("name", ["tmpfs", "spike"])
def test_under_the_advised_limit_it_runs_to_its_end(scenes, name):
    again = scenes.last(f"{name}.again")

    assert again["exit_status"] == 0 and "no_advice" not in again


def test_a_script_that_hides_an_oom_kill_gets_no_advice(scenes):
    summary = scenes.last("killed")

    assert (summary["exit_status"], summary["fit_mem"]) == (0, None)
    assert "killed a process" in summary["no_advice"]
