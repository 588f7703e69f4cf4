"""What the tests of the profile share."""
from pathlib import Path

from pytest import approx


def assert_split(three_quarters, one_quarter):
    """Of the samples or shares of those functions in the workload split.

    They are compared with each other: on a busy machine a task's profile also has the kernel's
    work for others, in soft interrupts.
    """
    assert 100 * three_quarters / (three_quarters + one_quarter) == approx(75, abs=3)


def ring_count(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("perf_event")
