"""--format prometheus: what promtool accepts, and what node_exporter can read at any moment."""
import os
import re
import subprocess

import pytest

from fake_root import PAGE, assert_refused, root
from harness import NOBODY, needs, needs_root, wait_for

pytestmark = needs("promtool")

ODD_CGROUP = '/a "b"\\c\x1b{d},e'


def checked(text):
    """The series of a report that promtool has nothing to say about: {(name, labels): value}."""
    result = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True,
                            text=True, check=False)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    samples = re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.M)
    series = {(name, labels): float(value) for name, labels, value in samples}
    assert len(series) == len(samples) == sum(line[0] != "#" for line in text.splitlines())
    return series


@pytest.fixture
def node(root):
    root.process(1, "init")
    root.process(10, uid=7001, rss_pages=1000, pss_kib=100, cgroup=f"0::{ODD_CGROUP}\n")
    root.process(11, uid=7001, rss_pages=3000, pss_kib=200, cgroup="0::/slurm/uid_7001/job_42/step_0\n")
    root.process(12, uid=7002, cgroup="0::/slurm/uid_7002/job_43/step_0\n")
    return root


@pytest.mark.smoke
def test_users_by_default(proctop, node):
    series = checked(node.output(proctop, "-f", "prometheus"))
    labels = 'user="7001",uid="7001"'

    assert series["proctop_user_processes", labels] == 2
    assert series["proctop_user_rss_bytes", labels] == 4000 * PAGE
    assert series["proctop_user_pss_bytes", labels] == 300 * 1024
    assert series["proctop_user_cpu_percent", labels] == 0


def test_labels_are_escaped(proctop, node):
    series = checked(node.output(proctop, "-f", "prometheus", "--group", "cgroup"))

    assert series["proctop_cgroup_rss_bytes", 'cgroup="/a \\"b\\"\\\\c\ufffd{d},e"'] == 1000 * PAGE


@pytest.mark.parametrize("choice", [["--group", "job"], ["--view", "jobs"], ["-j", "42"]])
def test_jobs(proctop, node, choice):
    series = checked(node.output(proctop, "-f", "prometheus", *choice))

    assert series["proctop_job_rss_bytes", 'job_id="42",job_kind="slurm",user="7001"'] == 3000 * PAGE


def test_steps_of_different_jobs_stay_apart(proctop, node):
    series = checked(node.output(proctop, "-f", "prometheus", "--group", "step"))

    assert series["proctop_step_processes", 'step="0",job_id="43",job_kind="slurm"'] == 1


@pytest.mark.parametrize("group", ["job", "step"])
def test_strays_of_different_users_stay_apart(proctop, node, group):
    node.process(2, "slurmd")
    node.process(13, uid=7002)
    series = checked(node.output(proctop, "-f", "prometheus", "--group", group, "--columns", "rss"))

    assert sum('job_kind="stray"' in labels for _, labels in series) == 2


def test_unknown_is_left_out_and_partial_is_marked(proctop, node):
    for pid in 11, 12:
        node.write(f"proc/{pid}/smaps_rollup", "")
        node.write(f"proc/{pid}/io", "")
    series = checked(node.output(proctop, "-f", "prometheus", "--columns", "rss,pss,read_total"))

    assert {name for name, labels in series if "7002" in labels} == {"proctop_user_rss_bytes"}
    assert series["proctop_user_pss_bytes", 'user="7001",uid="7001"'] == 100 * 1024
    assert {labels for name, labels in series if name == "proctop_user_incomplete"} == {
        f'user="7001",uid="7001",column="{column}"' for column in ("pss", "read_total")}


@pytest.mark.parametrize("group", ["user", "job"])
def test_every_column_makes_a_valid_metric(proctop, spawn, group):
    events = ["-e", "page-faults,cs:u,task-clock,page-faults"]
    listing = proctop.output("--list-columns", *events).split("\n\n")[0].splitlines()[1:]
    workload = spawn.workload("duty", 5, env={"SLURM_JOB_ID": "42"})
    series = checked(proctop.output("-f", "prometheus", "-n1", "-d", 0.2, "-p", workload.pid, *events,
                                    "--group", group, "--columns",
                                    ",".join(line.split()[0] for line in listing)))

    assert len(series) > 40
    assert any(name == f"proctop_{group}_events_per_second" and 'event="task-clock"' in labels
               and value > 0 for (name, labels), value in series.items())


def test_the_file_is_always_whole_and_readable(proctop, node, spawn, home):
    folder = home / "textfile"
    folder.mkdir()
    path = folder / "proctop.prom"
    process = spawn(*proctop.command("--root", node, "-f", "prometheus", "-d", 0.01, "-n", 60,
                                     "--output", path), env=proctop.env, umask=0o022)
    wait_for(path.exists, "the first report")
    texts, versions = set(), set()
    while process.poll() is None:
        with path.open() as file:
            texts.add(re.sub(r" \S+$", "", file.read(), flags=re.M))
            versions.add(os.fstat(file.fileno()).st_mtime_ns)
        assert [other.name for other in folder.glob("*.prom")] == [path.name]

    assert process.returncode == 0 and len(versions) > 2 and len(texts) == 1
    assert checked(path.read_text()) and path.stat().st_mode & 0o777 == 0o644
    assert list(folder.iterdir()) == [path]


def test_a_failed_write_leaves_the_old_file(proctop, node, home):
    (home / "m.prom").write_text("old 1\n")
    result = subprocess.run(["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *proctop.command(
        "--root", node, "-f", "prometheus", "-d", 0.01, "--output", home / "m.prom")],
        env=proctop.env, capture_output=True, text=True, timeout=30, check=False)

    assert_refused(result, "File too large", status=1)
    assert [path.read_text() for path in home.glob("m.prom*")] == ["old 1\n"]


def test_a_device_is_written_to(proctop, node):
    assert checked(node.output(proctop, "-f", "prometheus", "--output", "/dev/stdout"))


@needs_root
def test_a_folder_that_cannot_be_written_is_refused_at_once(proctop, home):
    (home / "closed").mkdir(0o755)
    for path in "closed/m.prom", "missing/m.prom":
        assert_refused(proctop.run("-f", "prometheus", "-d", "1h", "--output", path, user=NOBODY),
                       path, "folder", status=1)


@pytest.mark.parametrize("choice", [["-t"], ["-H"], ["--view", "cpus"], ["--view", "devices"]])
def test_other_rows_are_refused(proctop, choice):
    assert_refused(proctop.run("-f", "prometheus", *choice), "--group")
