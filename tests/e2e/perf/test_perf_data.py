"""--perf-data on what the real perf records, against what perf itself reports."""
import contextlib
import json
import os
import random
import re
import signal
import struct
import subprocess

import pytest

from harness import needs, needs_root, wait_for
from perf_files import (COMPRESSED2, RATE, assert_agrees, data_section, mend, perf, perf_report,
                        read, record, records_in, shares_of, with_second_compressed_type)

pytestmark = [needs("perf"), needs_root]

CLOCK = ["-e", "cpu-clock", *RATE]
TWO_EVENTS = ["-e", "cpu-clock,page-faults", *RATE]
SAMPLE = 9


def record_medley(proctop, programs, options, milliseconds=50, **how):
    """perf report 6.1 now and then crashes on a compressed or piped file, which then has no oracle."""
    for _ in range(12):
        path = record(proctop, options, programs / "medley", milliseconds, **how)
        with contextlib.suppress(AssertionError):
            if not ("-z" in options or how.get("is_pipe")) or perf_report(proctop, path):
                break
    return path


def assert_matches_perf(proctop, path, events=1, oracle=None):
    expected = perf_report(proctop, oracle or path)
    assert len(expected) == events
    for event, (samples, shares) in expected.items():
        report, complaints = read(proctop, path, "-e", event)
        assert not complaints
        assert samples > 50 and sum(name is not None for _, name in shares) > 1
        assert_agrees(report, samples, shares)
    return report


@pytest.mark.parametrize("options", [
    CLOCK,
    ["-e", "cpu-clock", "-c", "200000"],
    [*CLOCK, "-g"],
    [*CLOCK, "--buildid-mmap", "--sample-cpu", "--data"],
    [*CLOCK, "-z"],
    [*CLOCK, "-z", "-g", "-m", "2"],  # records span chunks
    [*CLOCK, "--threads"],
    [*CLOCK, "--threads=package", "-z", "-g"],
], ids=["plain", "period", "stacks", "more-fields", "zstd", "zstd-small-ring", "threads",
        "threads-zstd"])
def test_files_match_perf_report(proctop, programs, options):
    assert_matches_perf(proctop, record_medley(proctop, programs, options))


@pytest.mark.parametrize("options, is_pipe", [
    (TWO_EVENTS, False),
    ([*TWO_EVENTS, "-z"], True),
    (["-e", "cpu-clock/freq=8000,call-graph=fp/,page-faults/period=7/"], False),
    (["-e", "{cpu-clock,page-faults}:S", "--no-inherit", *RATE], False),
], ids=["same-fields", "zstd-pipe", "other-fields", "leader-sampling"])
def test_each_of_several_events_matches(proctop, programs, options, is_pipe):
    path = record_medley(proctop, programs, options, is_pipe=is_pipe)
    assert_matches_perf(proctop, path, events=2)


def test_process_that_was_running_before_matches(proctop, programs, spawn):
    """Its mappings are perf's own notes, and a delay adds a dummy event to carry the later ones."""
    process = spawn(programs / "medley", 20000)
    wait_for(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == 2, "its second thread")
    path = record(proctop, [*CLOCK, "-p", process.pid, "-D", 1], programs / "medley", 40)
    os.killpg(process.pid, signal.SIGKILL)
    (expected,) = perf_report(proctop, path).values()
    assert_agrees(read(proctop, path)[0], *expected)


def test_second_compressed_type_matches(proctop, programs, home):
    path = record_medley(proctop, programs, [*CLOCK, "-z", "-m", "2"])
    newer = home / "newer.data"
    newer.write_bytes(with_second_compressed_type(path.read_bytes()))
    assert COMPRESSED2 in {kind for _, kind, _ in records_in(newer.read_bytes())}
    assert_matches_perf(proctop, newer, oracle=path)


def through_pipe(proctop, content):
    result = subprocess.run(proctop.command("--perf-data", "-", "-f", "json"), input=content,
                            env=proctop.env, capture_output=True, timeout=90, check=True)
    return json.loads(result.stdout)


@pytest.mark.parametrize("is_pipe", [True, False], ids=["pipe-mode", "plain"])
def test_standard_input_matches(proctop, programs, is_pipe):
    path = record_medley(proctop, programs, [*CLOCK, "-g"], is_pipe=is_pipe)
    (expected,) = perf_report(proctop, path).values()
    assert_agrees(through_pipe(proctop, path.read_bytes()), *expected)


def test_totals_match_perf_s_children(proctop, programs):
    path = record_medley(proctop, programs, [*CLOCK, "-g"])
    text = perf(proctop, "report", "-i", path, "--stdio", "--children", "-g", "none", "-s", "sym",
                text=True)
    totals = shares_of(read(proctop, path)[0], "total")
    for function in ["play", "calculate", "multiply", "touch_pages"]:
        (expected,) = re.findall(rf"^ *([\d.]+)% +[\d.]+% +\[\.] {function}\b", text, re.MULTILINE)
        assert totals["medley", function] == pytest.approx(float(expected), abs=0.1)
    assert totals["medley", "calculate"] > 20


def test_a_copy_that_is_too_short_loses_callers_and_no_sample(proctop, programs):
    path = record_medley(proctop, programs, [*CLOCK, "--call-graph", "dwarf,64"], 20)
    report, _ = read(proctop, path)
    assert "of the stacks lack callers" in str(report["notes"])
    kinds = [kind for _, kind, _ in records_in(path.read_bytes())]
    assert report["profile"]["samples"] == kinds.count(SAMPLE)


def size_of(path):
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


@pytest.mark.parametrize("options, feature", [
    ([], (7, struct.pack("II", 1, 1))),  # the number of CPUs
    (["-z"], (27, struct.pack("5I", 0, 1, 1, 1, 1 << 20))),  # zstd, and the size of a ring
    (["--threads"], (24, struct.pack("Q", 1))),  # the directory's version
], ids=["plain", "zstd", "threads"])
def test_killed_recording_is_recovered(proctop, programs, spawn, home, options, feature):
    path = home / "perf.data"
    recorder = spawn("perf", "record", "--no-bpf-event", *CLOCK, "-m", "4", *options, "-o", path,
                     programs / "medley", 20000, env=proctop.env, stderr=subprocess.DEVNULL)
    wait_for(lambda: path.exists() and size_of(path) > (20000 if "-z" in options else 80000),
             "samples in the file")
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait()

    report, complaints = read(proctop, path)
    assert "killed" in complaints and complaints.count("\n") == 1
    assert report["profile"]["event"] == "cpu-clock"

    mend(path, *feature)
    (expected,) = perf_report(proctop, path).values()
    assert expected[0] > 500
    assert_agrees(report, *expected)


def test_cut_file_gives_what_it_holds_and_a_warning(proctop, programs, home):
    content = record_medley(proctop, programs, ["-e", "cpu-clock:u", *RATE], 20).read_bytes()
    start, size = data_section(content)
    chance = random.Random(7)
    for length in [start + size + 20, *(start + chance.randrange(size) for _ in range(8))]:
        (home / "cut.data").write_bytes(content[:length])
        report, complaints = read(proctop, home / "cut.data")
        assert re.fullmatch(rf"proctop: warning: .*: cut short at offset {length}\b.*\n",
                            complaints)
        assert report["profile"]["samples"] == sum(
            kind == SAMPLE and offset + size <= length
            for offset, kind, size in records_in(content))


@pytest.mark.parametrize("options, is_pipe", [([], False), (["-z"], True)],
                         ids=["plain", "zstd-pipe"])
def test_flipped_bytes_give_a_report_or_one_line(proctop, programs, home, options, is_pipe):
    events = ["-e", "cpu-clock:u,page-faults:u", *RATE, "-g", *options]
    content = record_medley(proctop, programs, events, 5, is_pipe=is_pipe).read_bytes()
    chance = random.Random(11)
    refused = 0
    for attempt in range(30):
        damaged = bytearray(content)
        for _ in range(1 + attempt):
            place = chance.randrange(len(content) if attempt % 3 else 1000)
            damaged[place] ^= 1 << chance.randrange(8)
        (home / "bad.data").write_bytes(damaged)
        result = proctop.run("--perf-data", "bad.data", "-f", "json")
        if result.returncode:
            assert result.returncode == 1 and not result.stdout
            assert re.fullmatch(r"proctop: bad.data: .* at offset \d+.*\n", result.stderr)
            refused += 1
        else:
            assert json.loads(result.stdout)["profile"]["events"]
    assert refused


def test_what_is_no_recording_gets_one_line(proctop, programs, home):
    (home / "empty").touch()
    perf(proctop, "stat", "record", "-e", "task-clock", "-o", "counts", "true")
    record_medley(proctop, programs, [*CLOCK, "--threads"], 1)
    for path, words in [("missing", "No such file"), ("empty", "empty"), (home, "no file 'data'"),
                        (proctop.path, "not a perf.data"), ("/dev/zero", "not a perf.data"),
                        ("counts", "perf stat"), ("perf.data/data", "give the directory")]:
        result = proctop.run("--perf-data", path, "-b")
        assert result.returncode == (2 if path == "missing" else 1) and not result.stdout
        assert re.fullmatch(f"proctop: {re.escape(str(path))}: .*{words}.*\n", result.stderr)
