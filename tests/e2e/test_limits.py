"""Past a limit there is a quick, clear refusal or a marked cut: doc/limits.md."""
import json
import re
import resource
import subprocess

import pytest

from fake_root import FakeRoot
from made_recording import run_of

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


def test_a_node_with_as_many_cpus_as_linux_takes(proctop, node):
    node.cpus({number: dict(idle=1000) for number in range(8192)})
    report = node.report(proctop, "--view", "cpus", "--no-counters")
    assert len(report["rows"]) == report["system"]["cpus"] == 8192


@pytest.mark.parametrize("arguments, words", [
    (["-p", "4194305"], "4194305"),
    (["-C", "65536"], "65536"),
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
