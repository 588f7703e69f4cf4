"""Made-up perf.data of hybrid processors, where an event is recorded once for each kind of core."""
import json
import struct

import pytest

SAMPLE, ATTR, FEATURE = 9, 64, 80
EVENT_NAMES = 12
IP_TID_TIME_PERIOD_IDENTIFIER = 1 | 2 | 4 | 256 | 1 << 16


def record(kind, body):
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def recording(events):
    """In pipe mode. Each event is a name or None, its PMU's type, its code and its samples."""
    def attr(pmu, code):
        return struct.pack("<IIQQQ", 0, 128, pmu << 32 | code, 4000,
                           IP_TID_TIME_PERIOD_IDENTIFIER).ljust(128, b"\0")

    data = b"PERFILE2" + struct.pack("<Q", 16)
    names = struct.pack("<QII", EVENT_NAMES, len(events), 128)
    samples = b""
    for id, (name, pmu, code, count) in enumerate(events, 1):
        data += record(ATTR, attr(pmu, code) + struct.pack("<Q", id))
        names += attr(pmu, code) + struct.pack("<II64sQ", 1, 64, (name or "").encode(), id)
        samples += count * record(SAMPLE, struct.pack("<QQIIQQ", id, 0x1000, 9, 9, id, 1000))
    return data + record(FEATURE, names) + samples


def profile_of(proctop, events, *options):
    path = proctop.home / "perf.data"
    path.write_bytes(recording(events))
    return json.loads(proctop.run("--perf-data", path, "-f", "json", *options).stdout)["profile"]


INTEL = [("cpu_atom/cycles/P", 10, 0, 7), ("cpu_core/cycles/P", 4, 0, 50)]


@pytest.mark.parametrize("events, name, samples", [
    (INTEL, "cycles:P", 57),
    ([("cpu_core/cycles:u/", 4, 0, 7), ("cpu_core/instructions:u/", 4, 1, 1),
      ("cpu_atom/cycles:u/", 8, 0, 50), ("cpu_atom/instructions:u/", 8, 1, 2)], "cycles:u", 57),
    ([(f"armv8_cortex_{core}/cycles/", 0, 0, 5) for core in ("a55", "a78", "x1")], "cycles", 15),
    ([(None, 10, 0, 7), (None, 4, 0, 50)], "cycles", 57),
    (INTEL + INTEL, "cycles:P", 57),
    ([("cpu/cycles/", 0, 0, 7), ("cpu/cycles/", 0, 0, 50)], "cpu/cycles/", 7),
    ([("cpu_atom/event=0xc4/", 0, 0, 7), ("cpu_core/event=0xc4/", 0, 0, 50)],
     "cpu_atom/event=0xc4/", 7),
], ids=["intel", "two-events", "arm", "names-lost", "recorded-twice", "one-pmu", "raw-codes"])
def test_the_default_is_the_sum_over_all_cores(proctop, events, name, samples):
    profile = profile_of(proctop, events)
    assert (profile["event"], profile["samples"]) == (name, samples)


@pytest.mark.parametrize("typed, samples", [("cycles", 57), ("cpu_atom", 7),
                                            ("cpu_core/cycles/P", 50)])
def test_one_kind_of_core_can_be_chosen(proctop, typed, samples):
    assert profile_of(proctop, INTEL, "-e", typed)["samples"] == samples
