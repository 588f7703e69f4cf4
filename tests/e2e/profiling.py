"""What the tests of the profile share."""
import os
from pathlib import Path

from pytest import approx


def assert_split(samples):
    """Of the workload split, in samples by function."""
    whole = sum(samples.values())
    assert 100 * samples["three_quarters"] / whole == approx(75, abs=3)
    assert 100 * samples["one_quarter"] / whole == approx(25, abs=3)


def event_descriptors(pid):
    """How many perf events the process has open."""
    count = 0
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            count += "perf_event" in os.readlink(link)
        except FileNotFoundError:
            continue
    return count


def ring_count(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("perf_event")
