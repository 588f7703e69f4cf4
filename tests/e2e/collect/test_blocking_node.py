"""Reads that hang outside any process, played by FIFOs: sysfs, utmp, mounts and cgroups."""
import pytest

from fake_root import FakeRoot, column, root, rows_by
from feed import Feed
from harness import GIB, wait_for

pytestmark = pytest.mark.threaded

JOBS = "system.slice/slurmstepd.scope"


def add_job(root, number):
    root.process(number, cgroup=f"0::/{JOBS}/job_{number}/step_0/user\n")
    files = {"memory.max": GIB, "memory.current": number << 20, "memory.stat": "anon 0"}
    for name, text in files.items():
        root.write(f"sys/fs/cgroup/{JOBS}/job_{number}/{name}", f"{text}\n")


def until(feed, condition, what):
    return wait_for(lambda: condition(report := feed.next()) and report, what, timeout=30)


def is_blocked(report):
    return "does not answer" in str(report["notes"])


def in_rows(name):
    return lambda report: column(report, name)[0]


# A file, its text, the options that have it read, and a figure: while it hangs, and afterwards.
NODE_FILES = [
    ("sys/devices/system/cpu/cpu0/topology/physical_package_id", "3\n",
     ["--view=cpus", "--columns=socket"], in_rows("socket"), None, 3),
    ("sys/block/sda/hidden", "0\n", [],
     lambda report: report["system"].get("status", {}).get("disk_read"), "pending", None),
    ("proc/self/mountinfo", "", ["--columns=job"], in_rows("job"), None, "1"),
    ("proc/self/cgroup", "0::/\n", ["--columns=job"], in_rows("job"), "1", "1"),
    ("proc/sys/kernel/task_delayacct", "1\n", ["--columns=io_delay"], in_rows("io_delay"), None, 0),
]


def test_sampling_goes_on_without_a_file_of_the_node(proctop, spawn, root):
    """All at once, since each takes three seconds."""
    def start(number, file, *arguments):
        node = FakeRoot(root.path / str(number))
        node.write("proc/diskstats", "8 0 sda" + " 0" * 11 + "\n")
        add_job(node, 1)
        node.block(file)
        return node, Feed(proctop, spawn, "--root", node, "--no-counters", *arguments)

    runs = [start(number, case[0], *case[2]) for number, case in enumerate(NODE_FILES)]
    _, top = start("top", "run/utmp", "-f", "top", "-n1")
    for (node, feed), (file, text, _, figure, meanwhile, _) in zip(runs, NODE_FILES):
        assert figure(until(feed, is_blocked, f"a note on {file}")) == meanwhile, file
        node.release(file, text)
    for (_, feed), (file, _, _, figure, _, truth) in zip(runs, NODE_FILES):
        until(feed, lambda report: not is_blocked(report) and figure(report) == truth, file)
    lines = top.process.communicate(timeout=30)[0].decode().splitlines()
    assert " 0 user" not in lines[0] and "worker" in "".join(lines)


def test_a_cgroup_that_hangs_leaves_the_other_jobs_whole(proctop, spawn, root):
    def figures(report):
        return {job: (row["mem_charged"], row["mem_limit"], row.get("status"))
                for job, row in rows_by("job", report["rows"]).items()}

    for number in 1, 2, 3:
        add_job(root, number)
    whole = {str(number): (number << 20, GIB, None) for number in (1, 2, 3)}
    pending = None, None, {"mem_charged": "pending", "mem_limit": "pending"}
    file = f"sys/fs/cgroup/{JOBS}/job_2/memory.stat"
    feed = Feed(proctop, spawn, "--root", root, "--view=jobs", "--timeout=0.1",
                "--columns=job,mem_charged,mem_limit")
    until(feed, lambda report: figures(report) == whole, "all figures")

    root.block(file)
    until(feed, lambda report: figures(report) == {**whole, "2": pending}, "one job to be pending")
    root.write(f"sys/fs/cgroup/{JOBS}/job_3/memory.current", f"{7 << 20}\n")
    whole["3"] = 7 << 20, GIB, None
    until(feed, lambda report: figures(report) == {**whole, "2": pending}, "a new figure")
    root.release(file, "anon 0\n")
    until(feed, lambda report: figures(report) == whole, "the job to come back")
