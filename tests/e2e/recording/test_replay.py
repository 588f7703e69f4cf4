"""--replay in batch: times, merging, gaps, damage, pipes and memory."""
import os
import pty
import re
import subprocess
import time

import pytest

from harness import NOBODY, needs_root, row_of
from made_recording import (HEADER_SIZE, RANK, UPTIME, damaged, epoch, frames_of, reports_in,
                            run_of, times_of)

THREE = "2026-12-24 03:00:00"
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
JSON = ["-f", "json", "--columns", "host,pid,cpu,cpu_time", "-p", RANK]


@pytest.fixture
def write(home):
    def write_file(name, *runs):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_bytes(b"".join(runs))
        return name

    return write_file


@pytest.fixture
def replay(proctop):
    """The reports and the lines of standard error."""
    proctop.env["TZ"] = "UTC"

    def run(*arguments, pipe=None, **env):
        result = subprocess.run(proctop.command(*JSON, "--replay", *arguments), input=pipe or b"",
                                env={**proctop.env, **env}, cwd=proctop.home, capture_output=True,
                                timeout=60, check=False)
        assert result.returncode == 0, result.stderr
        return reports_in(result.stdout), result.stderr.decode().splitlines()

    return run


def seconds_of(reports):
    return [round(epoch(report["time"]) - epoch(THREE)) for report in reports]


def test_it_runs_at_full_speed_and_ends_at_the_end(replay, write):
    reports, told = replay(write("f", run_of(THREE, 200, interval=60)))
    assert seconds_of(reports) == list(range(60, 200 * 60, 60)) and not told
    assert {(report["interval"], row_of(report, RANK)["cpu"]) for report in reports} == {(60, 50)}
    assert seconds_of(replay("f", "-n", 2)[0]) == [60, 120]


@pytest.mark.parametrize("is_piped", [False, True])
def test_begin_and_end_cut_out_the_same_reports(replay, write, is_piped):
    recording = run_of("2026-12-24 02:57:00.400", 400)
    source = ["-"] if is_piped else [write("f", recording)]
    whole = replay(*source, pipe=recording)[0]
    for begin, end, first, last in [("03:00", "03:00:05", "03:00:00", "03:00:05"),
                                    ("2026-12-24T04:01:00+01:00", "+1m", "03:01:00", "03:01:59"),
                                    ("2026-12-01", "2:57:02", "02:57:01", "02:57:02"),
                                    (whole[60]["time"], whole[61]["time"], "02:58:01", "02:58:02")]:
        part = replay(*source, "--begin", begin, "--end", end, pipe=recording)[0]
        assert part == [report for report in whole if first <= report["time"][11:19] <= last] != []


def test_a_bare_time_is_the_last_in_the_recording(replay, write):
    write("f", run_of("2026-11-01 12:00:00", 60, interval=3600))
    reports = replay("f", "--begin", "23:00", "--end", "3:00", TZ=BERLIN)[0]
    assert [reports[0]["time"][:16], len(reports)] == ["2026-11-03T22:00", 2]
    reports = replay("f", "--begin", "2026-11-01 23:00", "--end", "3:00", TZ=BERLIN)[0]
    assert reports[-1]["time"][:16] == "2026-11-02T02:00"
    assert replay("f", "--begin", "3am", "-n", 1)[0][0]["time"][:16] == "2026-11-03T03:00"


def test_ago_counts_from_now(replay, write):
    start = time.strftime("%F %T", time.gmtime(time.time() - 3600))
    reports = replay(write("f", run_of(start, 60, interval=60)), "--begin", "10.5m ago")[0]
    assert len(reports) in (9, 10) and epoch(reports[0]["time"]) > time.time() - 700


def test_no_rate_spans_a_gap_or_a_reboot(replay, write, home):
    write("d/z", run_of(THREE, 3), run_of("2026-12-24 03:02:00", 3, busy=10))
    write("d/a", run_of("2026-12-24 03:01:00", 3, busy=90))
    write("d/m", run_of("2026-12-24 03:05:00", 3, boot="b", busy=70))
    write("d/notes.txt", b"not a recording")
    os.mkfifo(home / "d/fifo")
    reports, told = replay("d")
    assert seconds_of(reports) == [1, 2, 61, 62, 121, 122, 301, 302]
    assert [row_of(report, RANK)["cpu"] for report in reports[::2]] == [50, 90, 10, 70]
    assert [re.sub(r"2026-12-24 ", "", line) for line in told] == [
        "proctop: n1: not recorded between 03:00:02 and 03:01:00",
        "proctop: n1: not recorded between 03:01:02 and 03:02:00",
        "proctop: n1: rebooted between 03:02:02 and 03:05:00"]
    assert replay("d/m", "--replay", "d/z", "--replay", "d/a") == (reports, told)
    assert seconds_of(replay("d", "--begin", "3:00:30")[0]) == [61, 62, 121, 122, 301, 302]


def test_one_run_goes_on_through_several_files_and_copies(replay, write):
    frames = frames_of(run_of(THREE, 200))
    whole = replay(write("whole", *frames))
    write("d/1", *frames[:60])
    write("d/2", *frames[60:150])
    write("d/3", *frames[120:])
    assert replay("d") == whole == replay("d", "--replay", "whole")
    assert replay("d", "--begin", "3:01:00")[0] == whole[0][59:]


def test_hosts_merge_by_time(replay, write):
    write("d/10", run_of("2026-12-24 03:00:00.900", 6, host="n10", busy=10))
    write("d/2", run_of("2026-12-24 03:00:00.100", 9, host="n2", busy=20))
    write("d/3", run_of("2026-12-24 03:00:03.500", 2, host="n3", busy=30),
          run_of("2026-12-24 03:00:06.500", 3, host="n3", boot="b", busy=40))
    reports, told = replay("d")
    shown = [{row["host"]: row["cpu"] for row in report["rows"]} for report in reports]
    assert seconds_of(reports) == list(range(1, 9))
    assert shown[1:] == [{"n2": 20, "n10": 10}, {"n2": 20, "n3": None, "n10": 10},
                         {"n2": 20, "n3": 30, "n10": 10}, {"n2": 20, "n10": 10},
                         {"n2": 20, "n3": None}, {"n2": 20, "n3": 40}, {"n2": 20, "n3": 40}]
    assert len(told) == 1 and "n3: rebooted" in told[0]
    assert replay("d", "--begin", "3:00:04")[0] == reports[3:]


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("byte", [3, 20, HEADER_SIZE + 5])
def test_damage_is_named_and_reading_resumes(replay, write, is_piped, byte):
    recording = damaged(run_of(THREE, 130), 70, byte)
    reports, told = replay("-" if is_piped else write("f", recording), pipe=recording)
    assert seconds_of(reports) == [*range(1, 70), *range(121, 130)]
    assert len(told) == 1 and re.search(
        r"damaged after .*03:01:09 and before .*03:02:00.* 50 frames lost", told[0])


def test_a_jump_into_damage_lands_after_it(replay, write):
    reports, told = replay(write("f", damaged(run_of(THREE, 130), 60)), "--begin", "3:01:30")
    assert seconds_of(reports) == list(range(121, 130)) and "damaged" in told[0]


@pytest.mark.parametrize("kept", [10, HEADER_SIZE + 9])
def test_a_torn_sample_is_all_that_is_lost(replay, write, kept):
    frames = frames_of(run_of(THREE, 5))
    torn = [*frames[:4], frames[4][:kept]]
    reports, told = replay(write("f", *torn))
    assert seconds_of(reports) == [1, 2, 3] and told == ["proctop: f: its last sample is cut off"]
    reports, told = replay(write("f", *torn, run_of("2026-12-24 03:01:00", 3)))
    assert seconds_of(reports) == [1, 2, 3, 61, 62] and f"{kept} bytes" in told[0]


def test_a_file_may_shrink_meanwhile(proctop, spawn, write, home):
    write("f", run_of(THREE, 700))
    process = spawn(*proctop.command("--replay", home / "f", "-f", "json"), env=proctop.env,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.readline()  # and the full pipe holds it up
    os.truncate(home / "f", 100)
    out, told = process.communicate(timeout=30)
    assert process.returncode == 0 and b"shrunk" in told and len(out.splitlines()) < 500


def test_a_pipe_is_replayed_as_it_comes(proctop, spawn):
    frames = frames_of(run_of(THREE, 4))
    process = spawn(*proctop.command("--replay", "-", *JSON), env=proctop.env,
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    process.stdin.write(b"Welcome to n1\n" + b"".join(frames[:2]))
    assert times_of(reports_in(process.stdout.readline())) == ["03:00:01"]
    out, told = process.communicate(b"".join(frames[2:]), timeout=30)
    assert times_of(reports_in(out)) == ["03:00:02", "03:00:03"] and b"14 bytes" in told


def test_findings_are_there_right_after_a_jump(replay, proctop, write):
    write("f", run_of(THREE, 200, stuck=(100, 150)))
    (report,) = reports_in(proctop.output("--replay", "f", "-f", "json", "--begin", "3:02", "-n", 1))
    assert [(finding["kind"], finding["pid"]) for finding in report["findings"]] == [("stuck", 2)]
    assert report["system"]["uptime"] == UPTIME + 120 and not replay("f", "-n", 1)[0][0]["findings"]


def test_what_was_not_recorded_says_so(proctop, spawn):
    sleeper = spawn("sleep", 60)
    proctop.output("--record", "f", "-p", sleeper.pid, "-n", 1, "-d", 0.05)
    (report,) = proctop.reports("--replay", "f", "-e", "page-faults", "--columns", "rss,page-faults")
    assert report["rows"][0]["rss"] > 0 and report["rows"][0]["page-faults"] is None
    assert report["rows"][0]["status"] == {"page-faults": "unrecorded"}
    for view, words in [("-H", "Threads were"), ("--view=maps", "This list was"),
                        ("--view=counters", "Counters were")]:
        assert f"{words} not recorded" in proctop.output("--replay", "f", "-p", sleeper.pid, view)


def test_the_events_are_the_recordings(proctop, spawn):
    spinner = spawn("sh", "-c", "while :; do :; done")
    (live,) = proctop.reports("--record", "f", "-p", spinner.pid, "-e", "task-clock:u,minor-faults")
    (row,) = proctop.report("--replay", "f", "--view", "counters")["rows"]
    assert row == live["rows"][0] and row["task-clock:u"] > 0
    (row,) = proctop.report("--replay", "f", "-e", "minor-faults")["rows"]
    assert row["minor-faults"] == live["rows"][0]["minor-faults"] and "task-clock:u" not in row


def peak_kib(proctop, *arguments):
    """The peak of the process itself, which exec has reset, while it waits to write its last."""
    with subprocess.Popen(proctop.command(*arguments), cwd=proctop.home, stdout=subprocess.PIPE,
                          env={**proctop.env, "ASAN_OPTIONS": "quarantine_size_mb=0"}) as process:
        peak = None
        while process.stdout.read1(4096):
            with open(f"/proc/{process.pid}/status", encoding="ascii") as status:
                peak = re.search(r"VmHWM:\s*(\d+)", status.read()) or peak
        return int(peak[1])


def test_memory_does_not_grow_with_the_recording(proctop, write, home):
    first = run_of(THREE, 130, processes=40)
    with open(home / write("long", first), "r+b") as file:
        file.seek(16 << 20)  # a hole, which has to be searched
        file.write(run_of("2026-12-24 04:00:00", 900, processes=40))
    short, long = (peak_kib(proctop, "-f", "json", "--rows", 1, "--replay", name)
                   for name in (write("short", first), "long"))
    assert long < short + 3000


def test_a_long_read_shows_progress_on_a_terminal(proctop, spawn):
    frames = frames_of(run_of(THREE, 6))
    master, slave = pty.openpty()
    process = spawn(*proctop.command("--replay", "-", "--end", "3:00:04", *JSON), bufsize=0,
                    env={**proctop.env, "TZ": "UTC"}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                    stderr=slave)
    process.stdin.write(b"".join(frames[:3]))
    process.stdout.readline()
    time.sleep(0.6)
    process.communicate(b"".join(frames[3:]), timeout=30)
    os.close(slave)
    with open(master, "rb", buffering=0) as terminal:
        shown = terminal.read(4096).decode()
    assert re.search(r"proctop: reading 2026-12-24 03:00:0\d \(\d+%\) *\r", shown)


@pytest.mark.parametrize("arguments, status, words", [
    (["--replay", "missing"], 2, "cannot replay missing: No such file"),
    (["--replay", "text"], 1, "not a recording; proctop --record makes"),
    (["--replay", "-"], 1, "standard input: it is empty"),
    (["--replay", "d"], 1, "holds no recording"),
    (["--replay", "one"], 1, "rates need two samples"),
    (["--replay", "f", "--begin", "4:00"], 2, "from 2026-12-24 04:00:00: the recording runs from"),
    (["--replay", "f", "--begin", "2:00", "--end", "+10m"], 2, "02:00:00 until 2026-12-24 02:10:00"),
    (["--replay", "f", "--end", "2:00"], 2, "to 2026-12-24 03:00:09"),
    (["--replay", "f", "--begin", "soon"], 2, "'soon' is not a time; use 03:00"),
    (["--begin", "3:00"], 2, "give --replay"),
    (["--replay", "f", "--record", "g"], 2, "leave out --record"),
    (["--replay", "f", "--view", "profile"], 2, "holds no profile"),
    (["--replay", "-", "--replay", "-"], 2, "only once"),
])
def test_wrong_calls_get_one_line(proctop, write, arguments, status, words):
    write("d/text", b"words")
    write("text", b"words")
    write("one", run_of(THREE, 1))
    write("f", run_of(THREE, 10))
    result = proctop.run(*arguments, env={"TZ": "UTC"})
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (status, "", 1)
    assert words in result.stderr


@needs_root
def test_files_of_others_are_named_and_passed(proctop, write, home):
    write("d/open", run_of(THREE, 3))
    os.chmod(home / write("d/private", run_of(THREE, 3, host="n2")), 0o600)
    result = proctop.run("--replay", "d", *JSON, user=NOBODY)
    assert len(reports_in(result.stdout)) == 2
    assert result.stderr == "proctop: d/private: Permission denied\n"
