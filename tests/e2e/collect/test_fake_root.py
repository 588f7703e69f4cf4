"""Nodes that this machine is not, through --root: odd kernels, containers, big machines."""
import os

import pytest

from fake_root import KERNEL_THREAD, PAGE, column, keyed, root, rows_by, stat_line
from harness import needs_root

SHARES = ["cpu_user", "cpu_system", "cpu_iowait", "cpu_steal", "cpu_idle"]


def cpus_report(proctop, root, before, after, *arguments):
    root.cpus(before)
    return root.play(proctop, ["--view=cpus", "--no-counters", *arguments],
                     lambda: root.cpus(after), hold_s=0)[0]


def assert_unsupported(values, *names):
    assert {name: (values[name], values["status"][name]) for name in names} == dict.fromkeys(
        names, (None, "unsupported"))


@pytest.mark.smoke
def test_guest_time_is_already_inside_user(proctop, root):
    report = cpus_report(proctop, root, {0: dict(idle=1)},
                         {0: dict(user=30, guest=30, nice=20, guest_nice=20, idle=51)})
    assert report["system"]["cpu"] == 50 and column(report, "cpu") == [50]


@pytest.mark.parametrize("state", ["iowait", "steal", "idle"])
def test_shares_stay_in_range_when_a_counter_runs_backwards(proctop, root, state):
    before = dict.fromkeys(["user", "system", "idle", "iowait", "steal"], 1000)
    after = {**dict.fromkeys(before, 1025), state: 900}
    (row,) = cpus_report(proctop, root, {0: before}, {0: after})["rows"]
    assert {name: row[name] for name in SHARES} == {**dict.fromkeys(SHARES, 25), f"cpu_{state}": 0}


def test_cpus_that_come_and_go_are_known_by_their_number(proctop, root):
    report = cpus_report(
        proctop, root, {0: dict(idle=10), 1: dict(idle=500), 3: dict(user=70, idle=10)},
        {0: dict(idle=110), 3: dict(user=150, idle=30), 7: dict(user=9000)})
    assert [(row["cpu_id"], row["cpu"]) for row in report["rows"]] == [(0, 0), (3, 80), (7, None)]
    assert report["rows"][2]["status"]["cpu"] == "pending"
    assert (report["system"]["cpus"], report["system"]["cpu"]) == (3, 40)


def test_with_a_stat_of_zeros_process_cpu_comes_from_elapsed_time(proctop, root):
    root.cpus({0: {}, 1: {}})
    root.process(5, utime=100)
    (report,) = root.play(proctop, [], lambda: root.process(5, utime=104, stime=1))
    assert column(report, "cpu") == [root.rate(5)]
    assert_unsupported(report["system"], "cpu", "cpu_user", "cpu_unaccounted")


def test_cpu_that_no_process_accounts_for(proctop, root):
    root.process(5)
    (report,) = root.play(proctop, [], lambda: root.cpus({0: dict(idle=1000, user=10),
                                                          1: dict(idle=1010)}), hold_s=0)
    assert report["system"]["cpu_unaccounted"] == 50


def test_nothing_but_one_stat_file(proctop, root):
    root.remove("proc")
    root.write("proc/5/stat", stat_line(5, "alone", rss_pages=3))
    report = root.report(proctop, "--columns=+cgroup,swap,noshare,cpu_wait,io_delay")
    (row,) = report["rows"]
    assert (row["name"], row["rss"], row["cpu"]) == ("alone", 3 * PAGE, 0)
    assert_unsupported(row, "user", "pss", "mem", "read", "elapsed", "command", "cgroup", "swap",
                       "noshare", "cpu_wait", "io_delay")
    assert_unsupported(report["system"], "cpus", "cpu", "uptime", "load_1", "mem_total",
                       "mem_used", "swap_used", "disk_read", "net_in", "pressure_io")
    for view in "processes", "memory", "io", "counters", "cpus", "devices":
        assert "processes 1" in root.output(proctop, "--no-counters", "--view", view)


def test_missing_keys_are_unsupported_and_not_zero(proctop, root):
    root.process(5)
    root.write("proc/5/io", keyed(rchar=10, wchar=20))
    root.write("proc/5/smaps_rollup", keyed(" kB", Pss_Anon=4))
    root.write("proc/5/status", keyed(Uid="1 2 3 4"))
    (row,) = root.report(proctop, "--columns=uid,read_total,disk_read,pss,pss_anon,swap")["rows"]
    assert (row["uid"], row["read_total"], row["pss_anon"]) == (2, 10, 4096)
    assert_unsupported(row, "disk_read", "pss", "swap")


def test_figures_that_contradict_each_other(proctop, root):
    root.write("proc/meminfo", keyed(" kB", MemTotal=1000, MemFree=10, MemAvailable=9000,
                                     SwapTotal=0, SwapFree=50))
    root.process(5, start=99999999)
    report = root.report(proctop)
    assert report["system"]["mem_total"] == 1000 << 10
    assert_unsupported(report["system"], "mem_available", "mem_used", "swap_used")
    assert column(report, "elapsed") == [0]


def test_unreadable_stat_files_give_no_row(proctop, root):
    for pid, text in enumerate(["", "7 (cut", "8 (x) S 1 2", "\0" * 99], 6):
        root.write(f"proc/{pid}/stat", text)
    root.write("proc/20/cmdline", "no stat")
    root.write("proc/99999999999999999999/stat", stat_line(1, "huge"))
    root.process(5)
    assert column(root.report(proctop), "pid") == [5]


def test_process_counters_that_run_backwards_give_no_rate(proctop, root):
    root.process(5, utime=500, minflt=900, io=dict(rchar=900))
    (report,) = root.play(proctop, ["--columns=cpu,minor_faults,read"],
                          lambda: root.process(5, utime=1, minflt=1, io=dict(rchar=1)), hold_s=0)
    assert all(report["rows"][0][name] in (0, None) for name in ("cpu", "minor_faults", "read"))


def test_a_reused_pid_is_a_new_row(proctop, root):
    root.process(5, "old", utime=9000)
    (report,) = root.play(proctop, [], lambda: root.process(5, "new", start=100001, utime=2))
    assert (column(report, "command"), column(report, "cpu_time")) == (["new"], [0.02])
    assert 0 < report["rows"][0]["cpu"] <= 20


def test_only_the_flag_makes_a_kernel_thread(proctop, root):
    root.process(2, "kworker", command=[], flags=KERNEL_THREAD, rss_pages=0, vsize=0)
    root.process(3, "dead", command=[], state="Z", rss_pages=0, vsize=0)
    root.process(4, "[fake]", command=[])
    root.remove("proc/2/smaps_rollup")
    rows = rows_by("pid", root.report(proctop)["rows"])
    assert (rows[2]["command"], rows[2]["pss"], rows[3]["state"]) == ("[kworker]", 0, "Z")
    assert column(root.report(proctop, "-K"), "pid") == [3, 4]


def test_smaps_stands_in_for_smaps_rollup(proctop, root):
    root.process(5, rss_pages=16000)
    root.remove("proc/5/smaps_rollup")
    area = "1000-9000 rw-p 00000000 00:00 0\n" + keyed(
        " kB", Rss=32, Pss=20, Pss_Dirty=9, SwapPss=99, Private_Clean=4, Private_Dirty=8)
    root.write("proc/5/smaps", area * 2000)
    (row,) = root.report(proctop, "--view=memory")["rows"]
    assert (row["pss"], row["uss"]) == (40000 << 10, 24000 << 10)
    assert_unsupported(row, "pss_anon")


def test_a_walk_that_finds_more_than_the_rss_renews_that_too(proctop, root):
    root.process(5, rss_pages=1)
    root.write("proc/5/smaps_rollup", keyed(" kB", Rss=900, Pss=700))
    assert root.report(proctop, "--columns=rss,pss", "-d1")["rows"] == [dict(rss=900 << 10, pss=700 << 10)]


@needs_root
def test_esrch_from_smaps_rollup_does_not_end_a_row(proctop, root, spawn):
    """A real zombie's file answers so."""
    zombie = spawn("true").pid
    os.waitid(os.P_PID, zombie, os.WEXITED | os.WNOWAIT)
    root.process(5)
    root.remove("proc/5/smaps_rollup")
    (root.path / "proc/5/smaps_rollup").symlink_to(f"/proc/{zombie}/smaps_rollup")
    with pytest.raises(ProcessLookupError):
        (root.path / "proc/5/smaps_rollup").read_text()
    reports = proctop.reports("--root", root, "--columns=pid,rss,pss", count=2, delay=0.01)
    assert [report["rows"] for report in reports] == [
        [dict(pid=5, rss=256 * PAGE, pss=None, status={"pss": "pending"})]] * 2


def test_hidepid_is_said_and_needs_no_pid_1(proctop, root):
    root.process(500)
    root.write("proc/self/mountinfo", "22 1 0:5 / /proc rw - proc proc rw,hidepid=invisible\n")
    report = root.report(proctop, "-t")
    assert column(report, "pid") == [500] and "hidepid" in report["notes"][0]
    assert report["system"]["status"]["processes"] == "partial"


@pytest.mark.parametrize("switch", [0, 1])
def test_io_delay_only_where_the_kernel_accounts_it(proctop, root, switch):
    root.write("proc/sys/kernel/task_delayacct", f"{switch}\n")
    root.process(5, blkio_ticks=70)
    (report,) = root.play(proctop, ["--view=io"], lambda: root.process(5, blkio_ticks=75))
    assert column(report, "io_delay") == [root.rate(5) if switch else None]


def test_totals_of_sockets_and_numa_nodes_with_2048_cpus(proctop, root):
    for cpu in range(2048):
        folder = root.path / f"sys/devices/system/cpu/cpu{cpu}"
        (folder / "topology").mkdir(parents=True)
        (folder / "topology/physical_package_id").write_text(f"{cpu // 1024}\n")
        (folder / f"node{cpu // 512}").symlink_to(".")
    before = {cpu: dict(idle=1) for cpu in range(2048)}
    after = {cpu: dict(user=cpu // 512 * 20, idle=101 - cpu // 512 * 20) for cpu in range(2048)}

    report = cpus_report(proctop, root, before, after)
    assert column(report, "cpu_id") == list(range(2048)) and report["system"]["cpu"] == 30
    assert sorted(row["cpu"] for row in report["totals"]) == [0, 10, 20, 30, 40, 50, 60]
    report = cpus_report(proctop, root, before, after, "--where=cpu>50")
    assert [row["cpu"] for row in report["totals"]] == [60]
    assert "With a condition, sockets and NUMA nodes have no subtotals" in report["notes"]
    report = cpus_report(proctop, root, before, after, "--group=node")
    assert [(row["numa_node"], row["count"], row["cpu"]) for row in report["rows"]] == [
        (node, 512, node * 20) for node in range(4)]


def test_a_tree_with_cycles_lists_each_process_once(proctop, root):
    for pid, ppid in (10, 11), (11, 12), (12, 10), (13, 12), (20, 20), (30, 999):
        root.process(pid, ppid=ppid)
    report = root.report(proctop, "--group=subtree", "--columns=+cgroup")
    assert sorted(column(report, "pid")) == [10, 11, 12, 13, 20, 30]
    assert sorted(row["count"] for row in report["rows"] if row["depth"] == 0) == [1, 1, 4]


def test_a_chain_of_5000(proctop, root):
    for pid in range(1, 5001):
        (root.path / f"proc/{pid}").mkdir()
        (root.path / f"proc/{pid}/stat").write_bytes(stat_line(pid, "sh", ppid=pid - 1, rss_pages=1))
    assert column(root.report(proctop, "-t"), "depth") == list(range(5000))
    lines = root.output(proctop, "-t", "--columns=pid,name").splitlines()
    assert lines[-1].split()[0] == "5000" and len(lines[-1]) < 200
    report = root.report(proctop, "--group=subtree", "--columns=rss", "-o", "pid", "--rows=2")
    assert column(report, "rss") == [5000 * PAGE, 4999 * PAGE]


@pytest.mark.parametrize("layout", [
    "0::{0}\n",
    "5:cpuset:/\n4:memory:{0}\n3:cpu,cpuacct:{0}\n1:name=systemd:/system.slice/slurmd.service\n",
    "4:memory:{0}\n1:name=systemd:/other\n0::/other\n",
    "4:memory:/\n1:name=systemd:{0}\n0::{0}\n",
], ids=["v2", "v1", "hybrid", "hybrid-without-limits"])
def test_cgroups(proctop, root, layout):
    for pid, path in (1, "/jobs/a"), (2, "/jobs/a"), (3, "/jobs/a/step:0"), (4, "/jobs/ab"):
        root.process(pid, cgroup=layout.format(path), pss_kib=pid)
    root.write("sys/fs/cgroup/cgroup.procs", "")
    root.write("sys/fs/cgroup/jobs/cgroup.procs", "")
    for spelling in "/jobs/a", "jobs/a/", "/sys/fs/cgroup/jobs/a":
        assert column(root.report(proctop, "-G", spelling), "pid") == [1, 2, 3]
    assert column(root.report(proctop, "-G", "/"), "pid") == [1, 2, 3, 4]
    assert column(root.report(proctop, "-G", "/a"), "pid") == []
    groups = root.report(proctop, "--group=cgroup")["rows"]
    assert [(row["cgroup"], row["count"], row["pss"] >> 10) for row in groups] == [
        ("/jobs/a", 2, 3), ("/jobs/a/step:0", 1, 3), ("/jobs/ab", 1, 4)]


def test_a_cgroup_of_any_v1_hierarchy_selects(proctop, root):
    root.process(1, cgroup="4:memory:/jobs/a\n3:cpu,cpuacct:/fast\n1:name=systemd:/user.slice\n")
    root.process(2, cgroup="4:memory:/\n3:cpu,cpuacct:/\n1:name=systemd:/\n")
    for hierarchy in "memory", "cpu,cpuacct", "systemd":
        root.write(f"sys/fs/cgroup/{hierarchy}/cgroup.procs", "")
    for path in ("/fast", "/user.slice", "/sys/fs/cgroup/memory/jobs",
                 "/sys/fs/cgroup/cpu,cpuacct/fast", "/sys/fs/cgroup/systemd/user.slice"):
        assert column(root.report(proctop, "-G", path), "pid") == [1], path
