"""NVIDIA's GPUs, through a fake library and a fake nvidia-smi."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from fake_gpus import SOURCES, build_library, gpus, helpers_of, nvml_library  # noqa: F401
from fake_root import column, rows_by
from harness import CONDA, MIB, NOBODY, RIGS, needs, needs_root, row_of, state_of, status_of, wait_for
from nodes import stand_ins  # noqa: F401
from screen import needs_tmux, terminal  # noqa: F401

pytestmark = needs("cc")
GONE = 4194000  # no process has this PID
BUSY = "gpu id=0 busy=90 used=600 total=1000 watts=250 celsius=61 clock=1980 throttle=4 ecc=2 ecc_ok=7"
IDLE = "gpu id=1 busy=0 used=0 total=1000 watts=70"


class Watch:
    """A running proctop that prints JSON."""

    def __init__(self, spawn, command, env, **options):
        self.process = spawn(*command, env=env, stdout=subprocess.PIPE, **options)

    def until(self, condition):
        for _ in range(200):
            if condition(report := json.loads(self.process.stdout.readline())):
                return report
        raise AssertionError(report)


@pytest.fixture
def watch(proctop, spawn, gpus):
    def start(*arguments, env=None, drivers=None, asleep=False, **options):
        command = proctop.command("-f", "json", "-d", 0.15, *arguments)
        return Watch(spawn, gpus.with_driver(drivers, *command, asleep=asleep) if drivers else command,
                     {**proctop.env, **gpus.env, **(env or {})}, **options)
    return start


@pytest.fixture
def pids(spawn):
    return [spawn("sleep", 100).pid for _ in range(3)]


def is_measured(report):
    return report["rows"] and all(status_of(row, "gpu") != "pending" for row in report["rows"])


def notes_of(report):
    return " ".join(report.get("notes", []))


@pytest.mark.threaded
@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
def test_the_view_has_the_figures_of_each_gpu(watch, gpus, pids, user):
    gpus.play(BUSY + " sm=3 tensor=1 xid=31", f"process pid={pids[0]} mem=500 busy=90",
              f"process pid={GONE} mem=64", IDLE)
    report = watch("--view", "gpus", user=user).until(
        lambda report: is_measured(report) and report["rows"][0]["gpu_sm"])
    busy, idle = report["rows"]

    expected = dict(gpu_id="0", uuid="GPU-0", model="Fake H100", state="ok", gpu=90, gpu_sm=3,
                    gpu_tensor=1, gpu_mem=600 * MIB, gpu_mem_total=1000 * MIB, gpu_mem_hidden=64 * MIB,
                    power=250, temperature=61, clock=1980, throttle="power", ecc_corrected=7,
                    ecc_uncorrected=2, xid_errors=1, xid=31, count=2)
    assert {name: busy[name] for name in expected} == expected
    assert busy["energy"] / idle["energy"] == approx(250 / 70, rel=0.01)
    assert (idle["gpu"], idle["count"], status_of(idle, "gpu_sm")) == (0, 0, "unsupported")
    assert "64M of GPU memory belongs to no visible process" in notes_of(report)


@pytest.mark.parametrize("driver, suffix", [("", "_v3"), ("wide=1", "_v3"), ("rubbish=1", "_v3"),
                                            ("", "_v2"), ("", "")])
def test_processes_have_their_own_figures_with_every_record_size(watch, gpus, pids, home, driver, suffix):
    crowd = [f"process pid={GONE + number} mem=0" for number in range(200)]
    gpus.play(BUSY, *crowd, f"process pid={pids[0]} mem=100 busy=60", f"process pid={pids[1]} mem=200",
              f"process pid={pids[0]} mem=100 list=1", "gpu id=1 busy=20 used=50 total=1000",
              f"process pid={pids[0]} mem=50 busy=20", driver=driver)
    env = {} if suffix == "_v3" else {"LD_LIBRARY_PATH": str(build_library(home, f"-DSUFFIX={suffix}"))}
    report = watch("-p", ",".join(map(str, pids)), "--columns", "pid,gpu,gpu_mem,gpu_ids",
                   env=env).until(is_measured)

    assert [tuple(row_of(report, pid)[name] for name in ("gpu", "gpu_mem", "gpu_ids")) for pid in pids] == [
        (80, 150 * MIB, "0,1"), (0, 200 * MIB, "0"), (0, 0, None)]


def test_without_loads_by_process_only_those_that_have_a_gpu_to_themselves_get_one(watch, gpus, pids):
    gpus.play(BUSY, f"process pid={pids[0]} mem=100", f"process pid={pids[1]}",
              "gpu id=1 busy=20 used=50 total=1000", f"process pid={pids[2]} mem=50", driver="no_loads=1")
    chosen = "-p", ",".join(map(str, pids)), "--columns", "pid,gpu,gpu_mem"
    report = watch(*chosen).until(is_measured)
    (group,) = watch(*chosen, "--group", "name").until(is_measured)["rows"]

    assert row_of(report, pids[1])["status"] == {"gpu": "unsupported", "gpu_mem": "unsupported"}
    assert row_of(report, pids[2])["gpu"] == 20
    assert (group["gpu"], status_of(group, "gpu"), status_of(group, "gpu_mem")) == (110, "ok", "partial")


def test_mig_mps_and_processes_that_are_not_visible(watch, gpus, pids):
    gpus.play("gpu id=0 used=30 total=1000 watts=100 sm=0", "instance id=5 used=20 total=100 sm=40",
              f"process pid={pids[0]} mem=20", "instance id=6 used=10 total=100",
              "gpu id=1 busy=70 used=5000 total=8000", f"process pid={pids[1]} mem=30 busy=70",
              f"process pid={pids[2]} mem=300 list=2", f"process pid={GONE} mem=70 list=2")
    rows = rows_by("gpu_id", watch("--view", "gpus").until(
        lambda report: is_measured(report) and report["rows"][1]["gpu_sm"])["rows"])
    clients = watch("--view", "gpu_processes").until(is_measured)["rows"]

    assert [(name, row["uuid"], row["state"], status_of(row, "gpu")) for name, row in rows.items()] == [
        ("0", "GPU-0", "mig", "unsupported"), ("0:0", "MIG-5", "ok", "unsupported"),
        ("0:1", "MIG-6", "ok", "unsupported"), ("1", "GPU-1", "ok", "ok")]
    assert (rows["0:0"]["gpu_sm"], rows["0:0"]["gpu_mem"]) == (40, 20 * MIB)
    assert [(row["pid"], row["name"], row["gpu_id"], row["gpu"], row["gpu_mem"] // MIB) for row in clients] == [
        (None, "(no known process)", "1", None, 4600), (pids[2], "sleep", "1", None, 300),
        (GONE, "(process not visible)", "1", None, 70), (pids[1], "sleep", "1", 70, 30),
        (pids[0], "sleep", "0:0", None, 20)]


@needs_root
@pytest.mark.parametrize("version, owner", [("535.54.03", "(no known process)"), ("535.113.01", "sh")])
def test_in_a_container_the_hosts_pids_name_no_process(proctop, spawn, gpus, version, owner):
    """An older driver's PID 1 is the host's, and not the shell that is PID 1 in the container."""
    gpus.play(BUSY, "process pid=1 mem=600 busy=90")
    command = proctop.command("-f", "json", "-d", 0.15, "--view", "gpu_processes")
    inside = gpus.with_driver(1, "sh", "-c", '"$@"; :', "sh", *command, version=version)
    watch = Watch(spawn, ["unshare", "--pid", "--fork", "--mount-proc", *inside], proctop.env)

    rows = watch.until(lambda report: report["rows"])["rows"]
    assert [(row["name"], row["gpu_mem"]) for row in rows] == [(owner, 600 * MIB)]


def test_a_figure_covers_a_long_interval(proctop, gpus):
    """The GPU is busy in every other second, so any one moment has 0 or 100."""
    gpus.play("gpu id=0 busy=100 used=0 total=1000", driver="flicker=1")
    report = proctop.report("--view", "gpus", delay=2, env=gpus.env)

    assert 25 < report["rows"][0]["gpu"] < 75


def test_the_first_report_waits_for_a_slow_library(proctop, gpus):
    gpus.play(BUSY, driver="slow_init=1 slow_ms=40")

    assert column(proctop.report("--view", "gpus", env=gpus.env), "gpu") == [90]


def test_gpus_of_several_nodes_are_in_one_table(watch, proctop, gpus, pids, stand_ins):
    gpus.play(BUSY, f"process pid={pids[0]} mem=500 busy=90")
    nodes = stand_ins(a='exec sh -c "$2"', b='exec sh -c "$2"', c='unset FAKE_NVML; exec sh -c "$2"')
    env = {"PATH": f"{Path(proctop.path).parent}:{os.environ['PATH']}"}
    rows = watch(*nodes, "--view", "gpus", env=env).until(
        lambda report: column(report, "gpu") == [90, 90])["rows"]
    (group,) = watch(*nodes, "-p", pids[0], "--group", "name", "--columns", "gpu,gpu_mem,gpu_ids", env=env).until(
        lambda report: column(report, "gpu") == [180])["rows"]

    assert [(row["host"], row["gpu_id"]) for row in rows] == [("a", "0"), ("b", "0")]
    assert (group["gpu_mem"], group["gpu_ids"]) == (1000 * MIB, "0")


@pytest.mark.threaded
def test_a_hang_a_lost_gpu_and_a_crash(watch, gpus, pids):
    working = [BUSY, f"process pid={pids[0]} mem=500 busy=90"]
    gpus.play(*working)
    watching = watch("--view", "gpus", "--timeout", 0.1)
    watching.until(is_measured)
    (helper,) = helpers_of(watching.process.pid)

    gpus.play(*working, driver="hang=1")
    (row,) = watching.until(lambda report: "does not answer" in notes_of(report))["rows"]
    assert (row["uuid"], row["state"], status_of(row, "gpu"), status_of(row, "gpu_mem")) == (
        "GPU-0", "silent", "pending", "pending")
    gpus.play(*working)
    assert watching.until(is_measured)["rows"][0]["gpu"] == 90
    assert helpers_of(watching.process.pid) == [helper]

    gpus.play(BUSY + " lost=1")
    report = watching.until(lambda report: report["findings"])
    assert [(finding["kind"], finding["pid"]) for finding in report["findings"]] == [("gpu_lost", pids[0])]
    assert (report["rows"][0]["state"], report["rows"][0]["gpu"]) == ("lost", None)

    gpus.play(*working, driver="crash=1")
    report = watching.until(lambda report: "has crashed" in notes_of(report))
    assert status_of(report["rows"][0], "gpu") == "pending" and state_of(helper) == "gone"


@needs_tmux
@needs_root
@needs("unshare")
def test_the_screen_goes_on_while_the_library_hangs(proctop, terminal, gpus, pids, spawn):
    gpus.play(BUSY, f"process pid={pids[0]} mem=500 busy=90", IDLE, driver="hang_init=1")
    screen = terminal(*gpus.with_driver(2, proctop.path, "-d", 0.2, "-F", "sleep"))
    screen.until(lambda frame: "GPU pending" in frame and pids[0] in frame.ids)
    (helper,) = wait_for(lambda: helpers_of(screen.pid), "the helper")
    newcomer = spawn("sleep", 100).pid
    screen.until(lambda frame: newcomer in frame.ids)

    gpus.play(BUSY, f"process pid={pids[0]} mem=500 busy=90", IDLE)
    frame = screen.until(lambda frame: frame.search(r"^GPU  45% of 2 .* memory 600M/2.0G  320W  61°C  idle 1"))
    assert (frame.row(pids[0])["GPU%"], frame.row(pids[0])["GMEM"]) == ("90.0", "500M")
    screen.press(*str(pids[0]))
    screen.until(lambda frame: "On GPU 0" in frame.pane_text(2))
    screen.press("G")
    screen.until("Fake H100")
    screen.press("Enter")
    assert screen.until("GPUs › GPU 0").ids == [pids[0]]

    gpus.play(BUSY, IDLE, driver="hang=1")
    screen.until("does not answer")
    screen.press("q")
    assert screen.exit_status() == 0
    wait_for(lambda: state_of(helper) in ("gone", "Z"), "the helper's end")


@needs_tmux
@needs_root
@needs("unshare", "strace")
@pytest.mark.unsanitized
def test_the_helper_starts_after_the_first_frame(proctop, terminal, gpus, home):
    gpus.play(BUSY)
    log = home / "trace"
    screen = terminal(*gpus.with_driver(1, "strace", "-f", "-s", 4096, "-e", "write,execve", "-o", log,
                                        proctop.path, "-d", 0.2))
    screen.until(lambda frame: frame.search("^GPU  90%"))
    before, started, _ = log.read_text().partition('execve("/proc/self/exe"')
    # What only sets up the terminal is shorter than a frame.
    assert started and re.search(r"write\(1, .{200}", before)


@needs_root
@needs("unshare")
def test_it_starts_by_itself_only_for_a_driver_whose_gpus_are_awake(watch, gpus, pids):
    gpus.play(BUSY, f"process pid={pids[0]} mem=500 busy=90")
    for watching in watch("-p", pids[0]), watch("-p", pids[0], drivers=1, asleep=True):
        reports = [watching.until(bool) for _ in range(2)]
        assert "gpu" not in json.dumps(reports).lower() and not helpers_of(watching.process.pid)

    assert watch("-p", pids[0], drivers=1).until(is_measured)["rows"][0]["gpu"] == 90
    report = watch("--view", "gpus", drivers=2, asleep=True).until(is_measured)
    assert column(report, "gpu") == [90] and "1 more GPU is not visible" in notes_of(report)
    gpus.play(driver="init=18")
    watch("--view", "gpus", drivers=1).until(lambda report: "differ in version" in notes_of(report))


def test_gpus_are_recorded_and_in_prometheus(proctop, gpus, pids, home):
    gpus.play(BUSY, f"process pid={pids[0]} mem=500 busy=90")
    proctop.output("--record", home / "file", "--view", "gpus", "-n", 4, "-d", 0.2, env=gpus.env)
    row = proctop.report("--replay", home / "file", "-p", pids[0], count=4)["rows"][0]
    page = proctop.output("--replay", home / "file", "--view", "gpus", "-f", "prometheus")

    assert (row["gpu"], row["gpu_mem"], row["gpu_ids"]) == (90, 500 * MIB, "0")
    labels = f'{{host="{os.uname().nodename}",uuid="GPU-0",gpu_id="0"}}'
    assert f"proctop_gpu_busy_percent{labels} 90" in page
    assert f"proctop_gpu_mem_total_bytes{labels} {1000 * MIB}" in page


def smi_report(pids):
    def element(tag, *children):
        return [f"<{tag}>", *(f"\t{line}" for child in children for line in child), f"</{tag.split()[0]}>"]

    def leaves(**values):
        return [f"<{tag}>{value}</{tag}>" for tag, value in values.items()]

    def memory(used):
        return element("fb_memory_usage", leaves(total="1000 MiB", used=f"{used} MiB")) + element(
            "bar1_memory_usage", leaves(total="9 MiB", used="1 MiB"))

    def process(pid, instance="N/A", part="N/A"):
        return element("process_info", leaves(gpu_instance_id=instance, compute_instance_id=part, pid=pid,
                                              type="C", used_memory="20 MiB"))

    return "\n".join(['<?xml version="1.0" ?>', *element(
        "nvidia_smi_log",
        element('gpu id="00000000:01:00.0"', leaves(product_name="Fake A100", uuid="GPU-a"), memory(40),
                element("clocks_event_reasons", leaves(clocks_event_reason_sw_power_cap="Not Active",
                                                       clocks_event_reason_hw_thermal_slowdown="Active")),
                element("utilization", leaves(gpu_util="75 %")),
                element("gpu_power_readings", leaves(power_draw="67.03 W")),
                element("module_power_readings", leaves(power_draw="999.00 W")),
                element("processes", process(pids[0]), process(pids[1]))),
        element('gpu id="00000000:02:00.0"', element("mig_mode", leaves(current_mig="Enabled")),
                element("mig_devices", element("mig_device", leaves(gpu_instance_id=3, compute_instance_id=0),
                                               memory(20))),
                leaves(uuid="GPU-b"), memory(20), element("utilization", leaves(gpu_util="N/A")),
                element("processes", process(pids[2], 3, 0))))])


def test_without_the_library_nvidia_smi_gives_the_figures(watch, pids, home):
    """So it is for the static file, which can load no library."""
    (home / "report").write_text(smi_report(pids) + "\n")
    (home / "loads").write_text(f"# gpu pid type sm\n 0 {pids[0]} C 75 9 - - a\n 0 {pids[1]} C - - - - b\n")
    (home / "nvidia-smi").write_text(f'#!/bin/sh\n[ "$1" = pmon ] && file=loads || file=report\n'
                                     f"echo $$ >>{home}/started\nwhile cat {home}/$file; do sleep 1; done\n")
    (home / "nvidia-smi").chmod(0o755)
    (home / "libnvidia-ml.so.1").touch()
    env = {"LD_LIBRARY_PATH": str(home), "PATH": f"{home}:{os.environ['PATH']}"}
    watching = watch("--view", "gpu_processes", env=env)
    clients = watching.until(lambda report: report["rows"] and row_of(report, pids[0])["gpu"])
    started = (home / "started").read_text().split()
    rows = watch("--view", "gpus", env=env).until(is_measured)["rows"]

    assert [(row["gpu_id"], row["uuid"], row["gpu"], row["gpu_mem"] // MIB, row["power"], row["throttle"])
            for row in rows] == [("0", "GPU-a", 75, 40, 67.03, "heat"), ("1", "GPU-b", None, 20, None, None),
                                 ("1:0", "MIG-GPU-b/3/0", None, 20, None, None)]
    assert [(row_of(clients, pid)["gpu_id"], row_of(clients, pid)["gpu"]) for pid in pids] == [
        ("0", 75), ("0", 0), ("1:0", None)]
    watching.process.terminate()
    assert len(started) == 2
    wait_for(lambda: all(state_of(pid) in ("gone", "Z") for pid in started), "the end of nvidia-smi")


def makers_file(name):
    found = [*CONDA.glob(f"nvml/targets/*/**/{name}"), *Path("/usr/include").glob(name)]
    return found[0] if found else pytest.skip(f"needs NVIDIA's {name}, which .ci/run installs")


def test_our_declarations_are_those_of_the_makers_header():
    result = subprocess.run(["cc", "-fsyntax-only", "-w", f"-I{SOURCES}", f"-I{SOURCES.parent}/include",
                             f"-I{makers_file('nvml.h').parent}", RIGS / "nvml_declarations.c"],
                            capture_output=True, text=True, check=False)

    assert (result.returncode, result.stderr) == (0, "")
