"""The profile view on screen: live, and of what perf record wrote."""
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from counting import open_counters
from harness import NOBODY, needs, needs_root, wait_for
from optimised import BURN_LINE, LANGUAGES, compile_source
from profiling import assert_split, ring_count
from screen import as_both_users, needs_tmux, show, terminal

pytestmark = [needs_tmux, pytest.mark.threaded]

SAMPLES = r"(\d+) samples of (\S+)"


def sample_count(frame):
    match = frame.search(SAMPLES)
    return int(match[1]) if match else 0


def first_number(frame, text):
    return float(frame.search(rf"^ +(?:[a-z]+ +)?([\d.]+) .* {text}$")[1])


def selects(text):
    return lambda frame: frame.selected.endswith(text)


@as_both_users
def test_sampling_lasts_while_the_view_is_open(show, spawn, user):
    split = spawn.workload("split", 100, user=user)
    screen = show("--no-panes", on=[split], user=user)
    screen.until_ids(split.pid)
    assert ring_count(screen.pid) == 0

    frame = screen.press("p").until(lambda frame: sample_count(frame) > 800, 60)
    assert "[Profile]" in frame and f" split ({split.pid}) " in frame and ", 0 lost" in frame
    shares = [first_number(frame, name) for name in ("three_quarters", "one_quarter")]
    assert_split(*shares)
    kernel = re.findall(r"^ +([\d.]+) .*\[kernel]", frame.text, re.M)
    assert sum(shares) + sum(map(float, kernel)) == approx(100, abs=6)
    assert ring_count(screen.pid) == os.sysconf("SC_NPROCESSORS_ONLN")
    screen.press("z").until(lambda frame: 0 < sample_count(frame) < 800)

    screen.press("p").until("[Processes]")
    wait_for(lambda: not ring_count(screen.pid) and not open_counters(screen.pid),
             "the events to close")


def test_tab_brings_the_process_past_the_jobs_and_cpus(show, spawn):
    sleeper = spawn("sleep", 100)
    screen = show("--view", "counters", on=[sleeper])
    screen.until_selected(sleeper.pid)

    assert f" sleep ({sleeper.pid}) " in screen.press(*["Tab"] * 6).until("0 samples")


def test_a_thread_and_the_way_back(show, spawn):
    split = spawn.workload("split", 100, 2)
    screen = show(on=[split])
    screen.until_ids(split.pid)
    screen.press("Enter").until("helper")
    screen.press("/", "helper", "Enter").until(lambda frame: "helper" in frame.selected)

    frame = screen.press("p").until(lambda frame: sample_count(frame) > 50)
    assert "helping" in frame and "three_quarters" not in frame
    frame = screen.press("Escape").until("Threads")
    assert "helper" in frame.selected


def test_a_group_by_process_and_thread(show, spawn):
    first, second = spawn.workload("split", 100), spawn.workload("split", 100, 2)
    screen = show("--group", "name", on=[first, second])
    screen.until(selects("split"))
    screen.press("p").until("helping")

    screen.press("g", "process", "Enter").until(
        lambda frame: all(frame.search(rf" {one.pid} +split$") for one in (first, second)))
    screen.press("g", "thread", "Enter").until("TID")
    screen.press("/", "helper", "Enter").until(selects("helper"))
    frame = screen.press("Enter").until("split › helper")
    assert first_number(frame, "helping") > 90 and "three_quarters" not in frame
    screen.press("Escape").until(selects("helper"))
    screen.press("Escape").until("by name")


@needs_root
def test_a_refusal_with_cause_and_cure(show, spawn):
    other = spawn("sleep", 100)
    screen = show(on=[other], user=NOBODY)
    screen.until_ids(other.pid)

    assert "run as that user" in screen.press("p").until("Cannot sample: another user's task")


def test_the_past_has_no_profile(proctop, show):
    proctop.output("--record", "past.rec", "-n", 3, "-d", 0.05)
    screen = show("--replay", proctop.home / "past.rec")

    assert "never recorded" in screen.press("p").until("There is no profile of these rows")

def test_nor_has_the_recent_past_of_a_live_profile(show, spawn):
    screen = show("--view", "profile", on=[spawn.workload("split", 100)])
    screen.until(lambda frame: sample_count(frame) > 100)

    assert "three_quarters" not in screen.press("[", "[").until("never recorded")
    screen.press("Escape").until("three_quarters")


def test_a_job_is_sampled_with_what_it_starts(show, spawn):
    inside = spawn.workload("split", 100, env={"SLURM_JOB_ID": "42"})
    outside = spawn.workload("split", 100, 2)
    screen = show("--view", "jobs", "-j", 42)
    screen.until(lambda frame: " 42 " in frame.selected)
    screen.press("p").until("three_quarters")
    inside.send_signal(signal.SIGUSR2)

    assert "helping" not in screen.until("in_child") and outside.poll() is None


@pytest.fixture(scope="module")
def recorded(programs):
    """Two events with stacks, and one without."""
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        def start(file, *arguments):
            # perf writes one CPU's records after another's: on one CPU, a cut leaves the mappings.
            return subprocess.Popen(["taskset", "-c", str(min(os.sched_getaffinity(0))),
                                     "perf", "record", "-q", "-N", "-o", file, *arguments, "--",
                                     programs / "split", "1"], cwd=name, stdout=subprocess.DEVNULL)
        for perf in [start("stacks.data", "-g", "-e", "cpu-clock:u,page-faults/period=1/u"),
                     start("flat.data", "-e", "cpu-clock:u")]:
            assert perf.wait() == 0
        yield Path(name)


@pytest.fixture
def show_file(show, recorded):
    def start(name, **options):
        screen = show("--perf-data", recorded / name, ready="three_quarters", **options)
        screen.until(lambda frame: "three_quarters" in frame and "reading on" not in frame)
        return screen

    return start


@needs("perf")
def test_callers_and_callees(show_file):
    screen = show_file("stacks.data")
    share = first_number(screen.until(selects("three_quarters")), "three_quarters")

    frame = screen.press("Enter").until("› three_quarters")
    assert re.match(r" itself .* three_quarters$", frame.selected)
    assert first_number(frame, "work") == share
    # A sample in a function's prologue lacks its caller, so that one's caller can have a row too.
    frame = screen.press("Home", "Enter").until("› work")
    assert re.findall(r"^ (caller|itself|callee) .* (?!__libc)(\w+)$", frame.text, re.M) == [
        ("caller", "main"), ("itself", "work"), ("callee", "three_quarters"), ("callee", "one_quarter")]
    screen.press("Escape").until(lambda frame: "ROLE" not in frame and selects("three_quarters")(frame))


@needs("gcc", "objcopy")
def test_enter_lists_source_lines(show, spawn, home):
    program = compile_source(home / "shares", *LANGUAGES["c"], "-g", "-gz")
    subprocess.run("objcopy --only-keep-debug shares shares.debug && "
                   "objcopy -S --add-gnu-debuglink shares.debug shares", shell=True, cwd=home, check=True)
    screen = show("--view", "profile", on=[spawn(program, 30000)], ready="burn")
    screen.until(lambda frame: sample_count(frame) > 100 and selects("burn")(frame), 60)

    frame = screen.press("Enter").until(f"shares.c:{BURN_LINE}")
    assert frame.search(r"^ itself .* burn\n line +([\d.]+) .* shares.c:(\d+)$")[2] == str(BURN_LINE)
    assert first_number(frame, f"shares.c:{BURN_LINE}") > 80


@needs("perf")
def test_flame_graph(show_file):
    screen = show_file("stacks.data")
    share = first_number(screen.frame(), "three_quarters")

    frame = screen.press("F").until(">all")
    (left, y), (right, same_y) = frame.place_of("three_quarters"), frame.place_of("one_quarter")
    assert (left, y) == (0, same_y) and right == approx(80 * share / 100, abs=1)
    assert [line.split()[0] for line in frame.lines[y + 1:y + 3]] == ["work", "main"]

    screen.press("End").until(f"{share}%")
    screen.press("Right").until(">one_quarter")
    frame = screen.press("Enter").until_gone("three_quarters")
    assert frame.place_of(">one_quarter")[0] == 0
    screen.press("Escape").click_on("three_quarters").until(">three_quarters")
    screen.resize(12, 3).press("Down", "Home", "PageUp").resize(80, 24)
    screen.press("F").until("SELF%")


@needs("perf")
def test_choosing_the_event_and_no_other_view(show_file):
    screen = show_file("stacks.data")
    frame = screen.until("E chooses among the file's other events: page-faults")
    assert frame.search(SAMPLES)[2] == "cpu-clock:u" and "Processes" not in frame

    screen.press("E", "page", "Enter").until("samples of page-faults")
    screen.press("Tab").until("has only its profile")


@needs("perf")
def test_without_stacks_totals_are_unknown(show_file):
    screen = show_file("flat.data")

    assert " n/a " in screen.frame().line_with("three_quarters")
    screen.press("Enter").until("perf record -g")


@needs("perf")
def test_a_pipe_leaves_the_keyboard_and_shows_its_progress(proctop, programs, terminal):
    perf = f"perf record -q -N -e cpu-clock:u -m 4 -o - -- sh -c '{programs}/split 1 >/dev/null'"
    screen = terminal("sh", "-c", f"{perf} | {shlex.join(proctop.command('--perf-data', '-'))}")

    screen.until("reading on")
    screen.until(lambda frame: "three_quarters" in frame and "reading on" not in frame)
    assert screen.press("q").exit_status() == 0


@needs("perf")
def test_a_file_in_batch(proctop, recorded):
    file = recorded / "stacks.data"
    report = proctop.report("--perf-data", file)
    clock, faults = report["profile"]["events"]

    for choice in "page-faults", "2":
        assert proctop.report("--perf-data", file, "-e", choice)["profile"]["samples"] == faults["samples"]
    folded = proctop.run("--perf-data", file, "-f", "folded").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == clock["samples"] > 0
    assert len({line.rsplit(" ", 1)[0] for line in folded}) == len(folded)
    assert proctop.report("--perf-data", file, "-F", "spl")["profile"]["samples"] == clock["samples"]
    assert proctop.report("--perf-data", file, "-F", "other")["rows"] == []

    wrong = proctop.run("--perf-data", file, "-e", "cycles")
    assert wrong.returncode == 2 and "no event 'cycles'; it has cpu-clock:u, page-faults" in wrong.stderr


@needs("perf")
def test_a_file_that_is_cut_short_says_so(show, recorded, home):
    whole = (recorded / "stacks.data").read_bytes()
    data_start, data_size = (int.from_bytes(whole[at:at + 8], "little") for at in (40, 48))
    (home / "cut.data").write_bytes(whole[:data_start + data_size * 3 // 4])

    show("--perf-data", home / "cut.data", size=(160, 24), ready="three_quarters").until("cut short")
