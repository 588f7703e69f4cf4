"""What the tests of the profile share."""
from pathlib import Path

from pytest import approx


def assert_split(samples):
    """Of the workload split, in samples by function."""
    whole = sum(samples.values())
    assert 100 * samples["three_quarters"] / whole == approx(75, abs=3)
    assert 100 * samples["one_quarter"] / whole == approx(25, abs=3)


def ring_count(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("perf_event")
