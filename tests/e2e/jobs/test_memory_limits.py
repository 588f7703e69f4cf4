"""What counts as memory in use, and which limit binds, on made-up trees."""
import pytest

from fake_root import column, keyed, root, rows_by
from harness import MIB

GIB = 1024 * MIB
UNLIMITED = 9223372036854771712
SCOPE = "/system.slice/slurmstepd.scope"
V1_JOB = "/slurm/uid_1000/job_42"
FIGURES = "mem_charged", "mem_limit", "mem_use"


def lines(**numbers):
    return "".join(f"{key} {number}\n" for key, number in numbers.items())


def cgroup(root, path, **files):
    for name, text in files.items():
        root.write(f"sys/fs/cgroup{path}/memory.{name.replace('__', '.')}", f"{text}\n")


def v2(root, path, used, **files):
    cgroup(root, path, current=used, stat=lines(anon=used, active_file=0, inactive_file=0), **files)


def v1(root, path, used, limit=UNLIMITED, stat=None, **files):
    cgroup(root, "/memory" + path, usage_in_bytes=used, limit_in_bytes=limit,
           stat=lines(total_active_file=0, total_inactive_file=0, **stat or {}), **files)


def figures(root, proctop, *arguments):
    report = root.report(proctop, *arguments, "--columns", ",".join(FIGURES))
    return [tuple(row[name] for name in FIGURES) for row in report["rows"]]


def meminfo(root, **sizes):
    sizes = {"MemTotal": 8 * GIB, "MemFree": GIB, "MemAvailable": GIB, **sizes}
    root.write("proc/meminfo", keyed(" kB", **{key: size // 1024 for key, size in sizes.items()}))


def test_dentries_are_cache(root, proctop):
    root.process(10, cgroup=f"0::{SCOPE}/job_7/step_0/user/task_0\n")
    cgroup(root, f"{SCOPE}/job_7", max=4 * GIB, current=4 * GIB,
           stat=lines(anon=GIB, active_file=0, inactive_file=GIB, slab_reclaimable=2 * GIB))

    assert figures(root, proctop, "--view", "jobs") == [(GIB, 4 * GIB, 25)]


@pytest.mark.parametrize("node_slab, charged", [(5 * GIB, GIB), (GIB, 3 * GIB)])
def test_v1_kernel_memory_is_cache_as_far_as_the_node_has_such(root, proctop, node_slab, charged):
    meminfo(root, SReclaimable=node_slab)
    root.process(10, cgroup=f"4:memory:{V1_JOB}/step_0\n")
    v1(root, V1_JOB, 4 * GIB, 4 * GIB, kmem__usage_in_bytes=3 * GIB)

    assert figures(root, proctop, "--view", "jobs")[0][0] == charged


@pytest.mark.parametrize("hard, binding", [("max", 2 * GIB), (4 * GIB, 2 * GIB), (GIB, GIB)])
@pytest.mark.parametrize("path", ["/user.slice", f"{SCOPE}/job_7"])
def test_memory_high_binds_below_memory_max(root, proctop, path, hard, binding):
    root.process(10, cgroup=f"0::{path}/inner\n")
    v2(root, path, GIB // 2, max=hard, high=2 * GIB)

    assert figures(root, proctop) == [(GIB // 2, binding, 50 * GIB / binding)]
    assert column(root.report(proctop, "--columns", "mem_high"), "mem_high") == [2 * GIB]


def test_a_parent_that_siblings_fill_binds_before_a_lesser_limit(root, proctop):
    root.process(1, cgroup="0::/user.slice/a\n")
    v2(root, "/user.slice", 3 * GIB, max=4 * GIB)
    v2(root, "/user.slice/a", GIB // 2, max=2 * GIB)

    assert figures(root, proctop) == [(3 * GIB, 4 * GIB, 75)]
    assert root.report(proctop)["system"]["limits"]["mem_limit"] == 4 * GIB


@pytest.mark.parametrize("kind", ["max", "high"])
def test_jobs_share_the_limit_that_they_inherit(root, proctop, kind):
    v2(root, SCOPE, 3 * GIB, **{kind: 4 * GIB})
    for job in 1, 2:
        root.process(10 + job, cgroup=f"0::{SCOPE}/job_{job}/step_0/user/task_0\n")
        v2(root, f"{SCOPE}/job_{job}", job * GIB, max="max")

    assert sorted(figures(root, proctop, "--view", "jobs")) == [(GIB, 4 * GIB, 75),
                                                                (2 * GIB, 4 * GIB, 75)]
    assert root.report(proctop, "--view", "jobs")["totals"][0]["mem_limit"] == 4 * GIB


def test_the_node_binds_before_a_larger_limit(root, proctop):
    root.process(10, cgroup=f"0::{SCOPE}/job_7/step_0/user/task_0\n")
    v2(root, f"{SCOPE}/job_7", 6 * GIB, max=1024 * GIB)

    assert figures(root, proctop, "--view", "jobs") == [(6 * GIB, 8 * GIB, 75)]


@pytest.mark.parametrize("memsw, limit, use", [(4 * GIB, 4 * GIB, 75), (7 * GIB, 4 * GIB, 25)])
def test_swap_counts_where_memsw_binds(root, proctop, memsw, limit, use):
    root.process(10, cgroup=f"4:memory:{V1_JOB}/step_0\n")
    v1(root, V1_JOB, GIB, 4 * GIB, dict(total_swap=2 * GIB, hierarchical_memsw_limit=memsw))

    assert figures(root, proctop, "--view", "jobs") == [(GIB, limit, use)]


@pytest.mark.parametrize("path", ["/", "/lxc/box"], ids=["namespace", "mount root"])
def test_the_limit_of_an_ancestor_that_a_container_hides(root, proctop, path):
    root.write("proc/self/mountinfo",
               f"30 1 0:26 {path} /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n")
    root.process(1, cgroup=f"4:memory:{path}\n")
    v1(root, "", GIB, stat=dict(hierarchical_memory_limit=2 * GIB))

    assert figures(root, proctop) == [(GIB, 2 * GIB, 50)]
    assert root.report(proctop)["system"]["limits"]["mem_limit"] == 2 * GIB


def test_without_use_hierarchy_a_limit_binds_only_its_own_processes(root, proctop):
    root.process(10, cgroup="4:memory:/flat\n")
    root.process(11, cgroup="4:memory:/flat/child\n")
    v1(root, "/flat", GIB, 2 * GIB, use_hierarchy=0)
    v1(root, "/flat/child", 3 * GIB, use_hierarchy=0)
    rows = rows_by("pid", root.report(proctop, "--columns", "pid,mem_limit")["rows"])

    assert (rows[10]["mem_limit"], rows[11]["mem_limit"]) == (2 * GIB, None)


def test_without_use_hierarchy_a_jobs_own_charge_is_not_its_use(root, proctop):
    root.process(10, cgroup=f"4:memory:{V1_JOB}/step_0\n")
    v1(root, V1_JOB, 0, 2 * GIB, use_hierarchy=0)
    v1(root, f"{V1_JOB}/step_0", 3 * GIB, use_hierarchy=0)

    assert figures(root, proctop, "--view", "jobs") == [(None, None, None)]


def test_v1_kills_in_cgroups_that_are_empty_or_gone(root, proctop):
    def kill(folder, node_kills):
        v1(root, V1_JOB + folder, 0, oom_control=lines(oom_kill_disable=0, oom_kill=1))
        root.write("proc/vmstat", lines(oom_kill=node_kills))

    def end_step_and_kill():
        root.remove(f"sys/fs/cgroup/memory{V1_JOB}/step_1")
        kill("/step_2/task_0", 2)

    root.process(10, cgroup=f"4:memory:{V1_JOB}/step_0/task_0\n")
    v1(root, V1_JOB, GIB, 4 * GIB, oom_control=lines(oom_kill=0))
    kill("/step_1/task_1", 1)
    reports = root.play(proctop, ["--view", "jobs"], lambda: None, end_step_and_kill,
                        lambda: kill("/step_0/task_1", 3), hold_s=0)

    assert [column(report, "oom_kills") for report in reports] == [[1], [2], [3]]


@pytest.mark.parametrize("options, files, above", [
    ("rw", {}, 0),
    ("rw,memory_localevents", {"events__local": ""}, 0),
    ("rw", {"events__local": ""}, 1),
], ids=["before Linux 5.2", "memory_localevents", "added up by the kernel"])
def test_a_v2_kill_counts_once(root, proctop, options, files, above):
    root.write("proc/self/mountinfo", f"30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 {options}\n")
    root.write("proc/vmstat", lines(oom_kill=1))
    root.process(10, cgroup=f"0::{SCOPE}/job_7/step_0/user/task_0\n")
    for folder, kills in ("", above), ("/step_1", above), ("/step_1/task_0", 1):
        cgroup(root, f"{SCOPE}/job_7{folder}", events=lines(oom_kill=kills), **files)

    assert column(root.report(proctop, "--view", "jobs"), "oom_kills") == [1]


@pytest.mark.parametrize("mounts, used", [
    ("", 2 * GIB),
    ("9 1 0:9 /proc/meminfo /proc/meminfo rw - fuse.lxcfs lxcfs rw\n", 7 * GIB),
], ids=["host", "lxcfs"])
def test_the_zfs_arc_is_available_to_its_host(root, proctop, mounts, used):
    meminfo(root)
    root.write("proc/self/mountinfo", mounts)
    root.write("proc/spl/kstat/zfs/arcstats", f"name type data\nc_min 4 {GIB}\nsize 4 {6 * GIB}\n")

    assert root.report(proctop)["system"]["mem_used"] == used
