"""The panes, the header's history and sensors, and the meters of the CPUs."""
import itertools
import os
import re
import sys

import pytest

from fake_root import PAGE, root
from harness import MIB
from screen import actor, as_both_users, needs_tmux, show, tell, terminal

pytestmark = needs_tmux

# Reads the second file four times as fast as it writes the first.
COPIER = """
import sys, time
slow, fast = open(sys.argv[1], "wb", 0), open(sys.argv[2], "rb", 0)
while True:
    slow.write(fast.read(1 << 16)[:1 << 14])
    time.sleep(0.01)
"""


def until_ticking(screen, root, states, condition):
    """Keeps the CPUs' counters moving, each by its ticks of a hundred, until the test is met."""
    beats = itertools.count(100)

    def tick_and_look(frame):
        beat = next(beats)
        root.cpus({cpu: {state: beat * ticks for state, ticks in shares.items()}
                   for cpu, shares in enumerate(states)})
        return condition(frame)

    return screen.until(tick_and_look)


def test_memory_is_one_bar_of_three_parts(show, root):
    root.process(7, "solver", rss_pages=400 * MIB // PAGE, pss_kib=200 << 10)
    screen = show("--root", root, ready="PSS 200M")

    frame = screen.until("PSS is its fair share")
    assert "┌ Memory of solver (PID 7) ─" in frame
    assert [line[:20].rstrip(" ┐┘") for line in frame.pane(0)] == [
        "■" * 5 + "▣" * 5 + "□" * 10, "■ 100M its own", "▣ 100M its share", "□ 200M others' share"]
    screen.resize(60, 20).until(lambda frame: len(frame.line_with("┌")) == 60
                                and "PSS 200M" in frame.pane_text(0))


def test_growth_since_pss_was_read_is_not_called_shared(show, root):
    root.process(7, "solver", rss_pages=100 * MIB // PAGE, pss_kib=100 << 10)
    screen = show("--root", root, ready="PSS 100M")
    screen.until("No I/O in the last")
    root.block("proc/7/smaps_rollup")
    stat = (root.path / "proc/7/stat").read_text()
    pages = 400 * MIB // PAGE
    root.write("proc/7/stat", stat.replace(f" {pages // 4} ", f" {pages} "))
    root.write("proc/7/statm", f"{pages} {pages} 0 1 0 1 0\n")

    frame = screen.until(lambda frame: "400M" in frame.pane_text(0))
    assert re.search(r"□ +0 others' share", frame.pane_text(0)), frame.text


@as_both_users
def test_io_pane_is_silent_or_names_the_busiest_file(show, spawn, actor, user, home):
    with open(home / "input.dat", "wb") as sparse:
        sparse.truncate(1 << 34)
    (home / "slow.log").touch()
    (home / "slow.log").chmod(0o666)
    idle = actor("idle", user=user)
    copier = spawn(sys.executable, "-c", COPIER, home / "slow.log", home / "input.dat", user=user)
    screen = show("-o", "-pid", on=[idle, copier], user=user, size=(120, 35))

    frame = screen.until(lambda frame: re.search(r"No I/O in the last [\d.]+ s", frame.pane_text(1)))
    assert "disk read" not in frame.pane_text(1)
    frame = screen.press("End").until(lambda frame: re.search(r"file: \S*input.dat", frame.pane_text(1)))
    assert "read also counts the cache and pipes" in frame.pane_text(1)
    assert not re.search("CPUs used|clock", frame.pane_text(2))


def test_graphs_share_an_axis_and_tell_steady_from_zero(show, actor):
    screen = show("-d", "0.02", on=[actor("worker", "hold 20", "busy")], size=(120, 35))
    frame = screen.until(lambda frame: re.search("^RSS .* [▂-▇]{12} +2.M$", frame.pane(0)[-1]))

    assert re.fullmatch(r"disk write +0 ▁{12} +0", frame.pane(1)[3])
    axis, reads = frame.line_with("└"), frame.line_with("│ read ")
    assert len(re.findall(r"-[\d.]+ s .*?now peak", axis)) >= 2
    graph = re.search(r"│ read .*? [·▁-▇]{12}", reads)
    assert axis[:graph.end()].endswith(" now")


@pytest.mark.parametrize("count, pattern", [
    (2, r"^ +0 ■{15}▣{7,8}·+ +75% +1 ·+ +0%$"),
    (48, r"^ +0 ■+▣+·+ +6 ·+ .* 42 ·+$"),
    (128, r"^ +0 ▄▁{15} +16 .*\nsys ▃▁{15} .*\n +64 .*112 ▁{16}$"),
    (512, r"^ +0 ▆▁{15} +16 (.*\n){7}448 .*496 ▁{16}$")])
def test_meters_for_any_number_of_cpus(show, root, count, pattern):
    root.process(1, "init")
    screen = show("--root", root, ready="init")
    states = [dict(user=49, system=26, idle=25), *[dict(idle=100)] * (count - 1)]

    frame = until_ticking(screen.press("1"), root, states, lambda frame: frame.search(pattern))
    assert "init" in frame.selected
    screen.press("1").until(lambda frame: "Processes" in frame.lines[4])


def test_header_figures_stay_in_place_and_a_wide_one_has_history(show, root):
    root.process(1, "init")
    screen = show("--root", root, ready="init", size=(200, 50))
    words = "of", "user", "system", "iowait", "steal", "processes", "running", "available"

    def places(frame):
        return [frame.place_of(f" {word}") for word in words]

    quiet = until_ticking(screen, root, [dict(idle=100)] * 2, lambda frame: "CPU   0%" in frame)
    root.write("proc/loadavg", "12.50 100.25 10.10 1/100 999\n")
    busy = until_ticking(screen, root, [dict(user=100)] * 2,
                         lambda frame: "CPU 100%" in frame and "12.5" in frame and "peak 100%" in frame)
    assert places(quiet) == places(busy)
    assert re.search(r"CPU +peak 100% +Mem +peak 2.0G +Disk +Net$", busy.lines[0])
    screen.resize(120, 35).until(lambda frame: frame.search(r"│ Mem +[·▂]{20} peak 2.0G$"))


def test_sensors_are_those_of_the_cpus_and_may_hang(show, root):
    root.process(1, "init")
    for index, (name, *celsius) in enumerate([("nvme", 90), ("coretemp", 51), ("k10temp", 84, 64)]):
        root.write(f"sys/class/hwmon/hwmon{index}/name", f"{name}\n")
        for number, degrees in enumerate(celsius, 1):
            root.write(f"sys/class/hwmon/hwmon{index}/temp{number}_input", f"{degrees}125\n")
    root.write("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "3199870\n")
    show("--root", root, ready="3.2GHz  64°C")

    root.block("sys/class/hwmon/hwmon1/temp1_input")
    screen = show("--root", root, ready="sensors stuck")
    root.process(2, "newcomer")
    screen.until("newcomer")


@pytest.mark.parametrize("files, celsius", [
    ({"hwmon/hwmon0/device/name": "coretemp", "hwmon/hwmon0/device/temp1_input": "47000"}, 47),
    ({"thermal/thermal_zone0/type": "acpitz", "thermal/thermal_zone0/temp": "90000",
      "thermal/thermal_zone1/type": "cpu-thermal", "thermal/thermal_zone1/temp": "44600"}, 45),
    ({"hwmon/hwmon0/name": "coretemp", "hwmon/hwmon0/temp1_input": "-7000"}, None),
    ({}, None)])
def test_sensors_in_a_report(proctop, root, files, celsius):
    for name, text in files.items():
        root.write(f"sys/class/{name}", f"{text}\n")
    for cpu, khz in enumerate([800000, 3500000]):
        root.write(f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq", f"{khz}\n")
    root.cpus({0: dict(user=5000), 1: dict(user=10)})

    [report] = root.play(proctop, [], lambda: root.cpus({0: dict(user=5001), 1: dict(user=60)}))
    assert (report["system"]["cpu_celsius"], report["system"]["cpu_mhz"]) == (celsius, 3500)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_enter_on_a_cpu_lists_the_threads_that_run_there(show, actor):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    workers = [actor("worker") for _ in cpus]
    for worker, cpu in zip(workers, cpus):
        os.sched_setaffinity(worker.pid, {cpu})
        tell(worker, "busy")
    screen = show("--no-counters", on=workers, size=(120, 24))
    screen.press("C", "Home", *["Down"] * cpus[1]).until_selected(cpus[1])

    frame = screen.press("Enter").until(lambda frame: "strand0" in frame.selected)
    assert f"› CPU {cpus[1]}" in frame and frame.ids == [workers[1].pid]
    screen.press("Escape").until_selected(cpus[1])
