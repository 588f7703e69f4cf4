"""Past a limit there is a quick, clear refusal or a marked cut: doc/limits.md."""
import json
import re
import resource
import struct
import subprocess

import pytest

from fake_root import FakeRoot, assert_refused
from harness import needs
from made_recording import run_of
from nodes import simulated, stand_ins
from screen import needs_tmux, terminal

SHORTAGE = re.compile(r"proctop: .*(Too many open files|descriptor).*\n", re.IGNORECASE)


def run_with_descriptors(proctop, count, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))
    return subprocess.run(proctop.command(*arguments), env=proctop.env, cwd=proctop.home, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, preexec_fn=limit,
                          timeout=60, check=False)


def runs_with_few_descriptors(proctop, *arguments):
    """The first four runs that succeed. Each of the others must have said what it lacked."""
    runs, refusals = [], 0
    for count in range(4, 64):
        result = run_with_descriptors(proctop, count, *arguments)
        if result.returncode == 0:
            runs.append(result)
        else:
            assert result.returncode == 1 and SHORTAGE.fullmatch(result.stderr), (count, result)
            refusals += 1
        if len(runs) == 4:
            break
    assert refusals and len(runs) == 4
    return runs


def assert_true_or_marked(report, truth):
    assert [row["pid"] for row in report["rows"]] == [row["pid"] for row in truth["rows"]]
    for row, true_row in zip(report["rows"], truth["rows"]):
        marked = {"status", *row.get("status", {})}
        assert {name for name in true_row if row[name] != true_row[name]} <= marked


@pytest.fixture
def node(home):
    root = FakeRoot(home / "root")
    for pid in range(1, 4):
        root.process(pid, utime=pid * 100, pss_kib=pid * 64)
    return root


# A sanitizer needs descriptors of its own.
@pytest.mark.unsanitized
class TestFewDescriptors:
    REPORT = ["-f", "json", "--columns", "pid,cpu_time,rss,pss,swap,read,cgroup,command"]

    def test_a_report(self, proctop, node):
        arguments = ["--root", node, "-n1", "-d0.01", *self.REPORT]
        truth = json.loads(proctop.output(*arguments))
        for result in runs_with_few_descriptors(proctop, *arguments):
            assert_true_or_marked(json.loads(result.stdout), truth)

    def test_a_recording(self, proctop, node, home):
        sample = ["--root", node, "-n1", "-d0.01"]
        truth = json.loads(proctop.output(*sample, *self.REPORT))
        runs_with_few_descriptors(proctop, *sample, "--record", "night/")
        reports = proctop.run("--replay", home / "night", *self.REPORT).stdout.splitlines()
        assert len(reports) >= 4
        for report in reports:
            assert_true_or_marked(json.loads(report), truth)

    def test_a_replay_of_several_hosts(self, proctop, home):
        (home / "night").mkdir()
        for host in ("n1", "n2", "n3"):
            (home / f"night/{host}.proctop").write_bytes(run_of("2026-01-01T03:00", 3, host=host))
        arguments = ["--replay", "night", "-f", "csv"]
        truth = set(proctop.output(*arguments).splitlines())
        for result in runs_with_few_descriptors(proctop, *arguments):
            lines = set(result.stdout.splitlines())
            assert lines == truth or (lines < truth and SHORTAGE.match(result.stderr))

    def test_more_nodes_than_descriptors(self, proctop, stand_ins):
        nodes = stand_ins(**{f"n{number}": simulated() for number in range(20)})
        result = run_with_descriptors(proctop, 20, *nodes, "-n1", "-d0.01", "-f", "json")
        report = json.loads(result.stdout)
        down = [host for host in report["hosts"] if host["state"] != "up"]
        assert 0 < len(down) < 20 and all("ulimit -n" in host["cause"] for host in down)
        assert len(report["rows"]) == 20 * (20 - len(down))
        assert report["system"]["status"]["processes"] == "partial"

    @needs_tmux
    @needs("prlimit")
    def test_the_screen(self, proctop, node, terminal):
        """With one more each time, it goes from refusing, through losing refreshes, to working."""
        outcomes = []
        while "whole" not in outcomes:
            assert len(outcomes) < 20
            screen = terminal("prlimit", f"--nofile={5 + len(outcomes)}",
                              *proctop.command("--root", node, "-d0.05", "--columns=pid,cpu_time"))
            frame = screen.until(lambda frame: "Too many open files" in frame or frame.ids)
            if frame.ids:
                assert frame.column("TIME") == ["0:01.00", "0:02.00", "0:03.00"]
                outcomes.append("whole")
            else:
                outcomes.append("refused" if "proctop: " in frame else "lost")
            if outcomes[-1] != "refused":
                screen.press("q")
            assert screen.exit_status() == (outcomes[-1] == "refused")
            screen.assert_restored()
        assert {"refused", "lost"} <= set(outcomes)


def test_open_files(proctop, node):
    (node.path / "links").mkdir()
    for fd in range(1024):
        (node.path / f"links/{fd}").symlink_to(f"socket:[{fd + 1}]")
    for pid in range(101, 166):
        node.process(pid)
        (node.path / f"proc/{pid}/fd").symlink_to(node.path / "links")
    report = node.report(proctop, "--view=files", "-p", ",".join(map(str, range(101, 166))),
                         "-F", "socket:[1024]", "--columns=pid", "--timeout=60")
    assert [row["pid"] for row in report["rows"]] == list(range(101, 165))
    assert "files of 1 process are not all listed" in str(report["notes"])


@pytest.mark.parametrize("highest, cpus", [(16383, 16384), (16384, None)])
def test_the_cpu_set_of_a_job(proctop, node, highest, cpus):
    folder = "system.slice/slurmstepd.scope/job_7"
    node.process(7, cgroup=f"0::/{folder}/step_0/user\n")
    node.write(f"sys/fs/cgroup/{folder}/cpuset.cpus", f"0-{highest}\n")
    node.write("proc/7/status", f"Cpus_allowed_list:\t0-{highest}\n")
    (row,) = node.report(proctop, "--view=jobs", "-j", 7, "--columns=cpu_alloc")["rows"]
    assert row["cpu_alloc"] == cpus


def test_a_file_of_hosts(proctop, stand_ins, home):
    ssh = stand_ins(n1=simulated())[:2]
    (home / "hosts").write_text("n1\n#".ljust(4 << 20))
    assert proctop.report(*ssh, "--hosts", "@hosts", delay=0.01)["hosts"][0]["state"] == "up"
    (home / "hosts").write_text("n1\n#".ljust((4 << 20) + 1))
    assert_refused(proctop.run("-n1", *ssh, "--hosts", "@hosts"), "'hosts'", "too large")


@pytest.mark.parametrize("count", [16384, 16385])
def test_the_events_of_a_perf_data_file(proctop, home, count):
    def event(number):
        attr = struct.pack("IIQQQ", 1, 64, 0, 1000, 1 << 16 | 7).ljust(64, b"\0")
        return struct.pack("IHH", 64, 0, 80) + attr + struct.pack("Q", number)
    sample = struct.pack("IHHQQIIQ", 9, 2, 40, count - 1, 0x1234, 7, 7, 1)
    (home / "perf.data").write_bytes(b"PERFILE2" + struct.pack("Q", 16)
                                     + b"".join(map(event, range(count))) + sample)
    result = proctop.run("--perf-data", "perf.data", "-f", "json")
    if count > 16384:
        assert_refused(result, "too many events", status=1)
    else:
        assert json.loads(result.stdout)["profile"]["samples"] == 1


def test_a_node_with_as_many_cpus_as_linux_takes(proctop, node):
    node.cpus({number: dict(idle=1000) for number in range(8192)})
    report = node.report(proctop, "--view", "cpus", "--no-counters")
    assert len(report["rows"]) == report["system"]["cpus"] == 8192


@pytest.mark.parametrize("arguments, words", [
    (["-p", "4194305"], "4194305"),
    (["-C", "16384"], "16384"),
    (["--hosts", "n[0-4096]"], "4096"),
    (["--hosts", "r[0-999999999]n[0-999999999]"], "4096"),
    (["--hosts", "n" * 256], "too long"),
    (["-e", ",".join(f"r{code:x}" for code in range(1, 34))], "32"),
    (["--config", "/dev/zero"], "/dev/zero"),
])
def test_a_call_past_a_limit_is_refused(proctop, arguments, words):
    harmless_ssh = ["--ssh", "false"] if "--hosts" in arguments else []
    result = proctop.run("-n1", *harmless_ssh, *arguments)
    assert result.returncode == 2 and not result.stdout
    assert words in result.stderr and result.stderr.count("\n") == 1
