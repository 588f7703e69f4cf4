"""Jobs and containers of every layout, on made-up trees."""
import pytest
from pytest import approx

from fake_root import PAGE, assert_refused, column, root, rows_by
from harness import MIB
from screen import needs_tmux, show, terminal

S = "0::/system.slice/slurmstepd.scope"
U = "0::/user.slice/user-1000.slice"
HEX = "3f2a9c" * 10 + "beef"
POD = "1b4e28ba-2fa1-11d2-883f-b9a761bde3fb"
SLICE = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
SLICES = f"0::/kubepods.slice/kubepods-burstable.slice/{SLICE}"
SLUID = "s5K1KKYAYG5D00"
V2 = "sys/fs/cgroup/system.slice/slurmstepd.scope"
NOTHING = None, None, None

LAYOUTS = {
    "4:memory:/slurm/uid_1000/job_42/step_0/task_1": ("slurm", "42", "0"),
    "6:freezer:/slurm_n1/uid_1000/job_42/step_batch": ("slurm", "42", "batch"),
    "5:cpuset:/slurm/uid_0/job_43\n3:freezer:/slurm/uid_0/job_43/step_2\n"
    "0::/system.slice/slurmd.service": ("slurm", "43", "2"),
    f"{S}/job_42/step_extern/user/task_special": ("slurm", "42", "extern"),
    "0::/system.slice/n1_slurmstepd.scope/job_42/step_0/user/task_0": ("slurm", "42", "0"),
    f"0::/docker/{HEX}/system.slice/slurmstepd.scope/job_44/step_1/user": ("slurm", "44", "1"),
    f"{S}/job_42/step_0/slurm": NOTHING,
    f"{S}/system": NOTHING,
    "4:memory:/pbs_jobs.service/jobid/123[4].srv": ("pbs", "123[4]", None),
    "0::/pbs_jobs.service/jobs/4242.1/1": ("pbs", "4242", None),
    "0::/pbs_jobs.service/jobs/4243": ("pbs", "4243", None),
    "0::/pbs_jobs.service/jobs/4244.5/1": ("pbs", "4244[4]", None),
    "0::/system.slice/print.service/jobs/7": NOTHING,
    "4:memory:/pbspro/123.srv": ("pbs", "123", None),
    "4:memory:/pbspro.slice/pbspro-123.srv.slice": ("pbs", "123", None),
    r"4:memory:/pbspro.slice/pbspro-9\x5b1\x5d.srv.slice": ("pbs", "9[1]", None),
    "4:memory:/torque/356.srv/R0.t1": ("torque", "356", None),
    "0::/lsf/CLUSTER/job.9[1].30675.1775295256/leaf": ("lsf", "9[1]", None),
    "4:memory:/lsf/CLUSTER/job.9.30675.1775295256": ("lsf", "9", None),
    "4:memory:/htcondor/condor_var_lib_condor_execute_slot1_10@host": ("htcondor", "slot1_10", None),
    "4:memory:/htcondor/condor_var_lib_condor_execute_slot2": ("htcondor", "slot2", None),
    "0::/ocs8012.slice/ocs8012-jobs.slice/ocs8012.1234.1.scope": ("gridengine", "1234", None),
    f"{U}/user@1000.service/imp-shell-450-fPY66riwfnP.service": ("flux", "fPY66riwfnP", None),
    f"{U}/user@1000.service/shell-0-f2abc.service": ("flux", "f2abc", None),
    f"0::/kubepods/burstable/pod{POD}/{HEX}": ("kubernetes", POD, HEX),
    f"0::/kubepods/pod{POD}/{HEX}": ("kubernetes", POD, HEX),
    f"{SLICES}/cri-containerd-{HEX}.scope": ("kubernetes", POD, HEX),
    f"{SLICES}/crio-{HEX}.scope": ("kubernetes", POD, HEX),
    f"{SLICES}/crio-conmon-{HEX}.scope": NOTHING,
    f"0::/kubepods/pod{POD}/crio-conmon-{HEX}": NOTHING,
    f"{SLICES}/docker-{HEX}.scope": ("kubernetes", POD, HEX),
    f"4:memory:/system.slice/containerd.service/{SLICE}:cri-containerd:{HEX}":
        ("kubernetes", POD, HEX),
    f"0::/docker/{HEX}": ("docker", HEX, None),
    f"0::/system.slice/docker-{HEX}.scope": ("docker", HEX, None),
    f"{U}/user@1000.service/user.slice/libpod-{HEX}.scope/container": ("podman", HEX, None),
    f"{U}/user@1000.service/user.slice/libpod-conmon-{HEX}.scope": NOTHING,
    f"0::/system.slice/web.service/libpod-payload-{HEX}/init.scope": ("podman", HEX, None),
    "0::/system.slice/web.service/runtime": NOTHING,
    f"0::/system.slice/containerd.service/system.slice:docker:{HEX}": ("docker", HEX, None),
    "0::/system.slice/docker.service": NOTHING,
    "0::/system.slice/job_42.service": NOTHING,
    f"{U}/session-3.scope": NOTHING,
    "0::/" + "deep/" * 700 + "end": NOTHING,
}


def environment(root, pid, **variables):
    root.write(f"proc/{pid}/environ", "".join(f"{k}={v}\0" for k, v in variables.items()))


def folder(root, path, **files):
    """Two underscores in a name stand for its point."""
    for name, text in files.items():
        root.write(f"{path}/{name.replace('__', '.')}", f"{text}\n")


def supervisor(root, pid, title, **more):
    root.process(pid, "slurmstepd", command=[f"slurmstepd: [{title}]"], **more)


def places(report):
    return {row["pid"]: (row["job_kind"], row["job"], row["step"]) for row in report["rows"]}


def placed(root, proctop):
    return places(root.report(proctop, "--columns", "pid,job_kind,job,step"))


def jobs(root, proctop, *arguments, key="job"):
    return rows_by(key, root.report(proctop, "--view", "jobs", *arguments)["rows"])


def picked(row, *names):
    return tuple(row[name] for name in names)


@pytest.mark.smoke
def test_every_layout(root, proctop):
    for pid, line in enumerate(LAYOUTS, 10):
        root.process(pid, cgroup=line + "\n")

    assert placed(root, proctop) == dict(enumerate(LAYOUTS.values(), 10))


def test_a_sluid_takes_its_id_from_slurmstepd_or_else_the_environment(root, proctop):
    supervisor(root, 10, "4711.0", cgroup=f"{S}/{SLUID}/step_0/slurm\n")
    root.process(11, cgroup=f"{S}/{SLUID}/step_0/user/task_0\n")
    root.process(12, cgroup=f"{S}/{SLUID[:-1]}1/step_batch/user/task_0\n")
    environment(root, 12, SLURM_JOB_ID=4712)
    root.process(13, cgroup=f"{S}/{SLUID[:-1]}2/step_0/user/task_0\n")
    folder(root, f"{V2}/{SLUID}", memory__max=64 * MIB)

    assert placed(root, proctop) == {10: NOTHING, 11: ("slurm", "4711", "0"),
                                     12: ("slurm", "4712", "batch"),
                                     13: ("slurm", SLUID[:-1] + "2", "0")}
    assert picked(jobs(root, proctop, "-j", 4711)["4711"], "count", "mem_limit") == (1, 64 * MIB)


@pytest.fixture
def bare_node(root):
    """Slurm without cgroups."""
    root.process(1, "init")
    supervisor(root, 500, "8.batch", session=499)
    root.process(501, ppid=500, session=499, uid=1000)
    root.process(20, ppid=501, session=20, uid=1000)  # after the PIDs have wrapped
    supervisor(root, 600, "8.extern stepmgr", session=599)
    root.process(601, "sleep", ppid=600, session=599)
    supervisor(root, 700, "9.0", session=699)
    root.process(702, "orphan", session=699, uid=1001)
    root.process(703, "daemon", session=703, uid=1001)
    root.process(800, "miner", session=800, uid=1002)
    root.process(801, "service", session=801, uid=999)
    environment(root, 501, SLURM_JOB_ID=8, SLURM_ARRAY_JOB_ID=1, SLURM_ARRAY_TASK_ID=7,
                SLURM_CPUS_ON_NODE=4, SLURM_MEM_PER_CPU=100, TOKEN="hunter2")
    environment(root, 703, SLURM_JOB_ID=9, SLURM_STEP_ID=0)
    environment(root, 800, SLURM_JOB_ID="hunter2", MY_SLURM_JOB_ID=9)
    root.write("proc/702/limits", f"Max resident set   {50 * MIB}  {50 * MIB}  bytes\n")
    return root


def test_descent_session_and_environment(bare_node, proctop):
    assert placed(bare_node, proctop) == {
        **dict.fromkeys([1, 500, 600, 601, 700, 801], NOTHING), 800: ("stray", None, None),
        **dict.fromkeys([501, 20], ("slurm", "1_7", "batch")),
        **dict.fromkeys([702, 703], ("slurm", "9", "0"))}


def test_the_allocation_without_cgroups(bare_node, proctop):
    rows = jobs(bare_node, proctop)
    names = "count", "cpu_alloc", "mem_limit", "mem_charged"

    assert picked(rows["1_7"], *names) == (2, 4, 400 * MIB, None)
    assert picked(rows["9"], *names) == (2, 2, 50 * MIB, None)
    assert rows["9"]["status"]["mem_charged"] == "unsupported"
    assert picked(rows[None], "job_kind", "count", "program") == ("stray", 1, "miner")
    assert jobs(bare_node, proctop, "--columns", "job,uid")["1_7"]["uid"] == 1000


def test_nothing_else_of_an_environment_gets_out(bare_node, proctop):
    everything = [line.split()[0] for line in proctop.output("--list-columns").split("\n\n")[0]
                  .splitlines() if not line.startswith("#")]
    text = bare_node.output(proctop, "-f", "json", "--columns", ",".join(everything))

    assert "1_7" in text and "hunter2" not in text


def test_an_orphan_stays_in_its_job_after_that_has_ended(bare_node, proctop):
    (report,) = bare_node.play(proctop, ["--columns", "pid,job_kind,job,step"],
                               lambda: bare_node.remove("proc/700"))

    assert places(report)[702] == ("slurm", "9", "0")


def test_no_strays_where_there_is_no_scheduler(root, proctop):
    root.process(10, uid=1000)
    root.process(11, uid=1000, cgroup=f"0::/docker/{HEX}\n")

    assert placed(root, proctop)[10] == NOTHING


@pytest.mark.parametrize("ids, pids", [
    ("1_7", [20, 501]), ("8", [20, 501]), ("1", [20, 501]), ("1_7.batch", [20, 501]),
    ("JOBID\n1_[5-9%2]\n9\n", [20, 501, 702, 703]),
    ("9.0,stray", [702, 703, 800]), ("7+2", [702, 703]), ("123", [30]), ("123[4].srv", [30]),
    ("123[]", [30]), (HEX[:12], [31]), ("9,77", [702, 703])])
def test_selection(bare_node, proctop, ids, pids):
    bare_node.process(30, cgroup="4:memory:/pbs_jobs.service/jobid/123[4].srv\n")
    bare_node.process(31, cgroup=f"0::/docker/{HEX}\n")
    report = bare_node.report(proctop, "-j", ids, "-o", "pid")

    assert column(report, "pid") == pids and "job" in report["rows"][0]
    assert any("Job 77 has no process" in note for note in report["notes"]) == ("77" in ids)


@pytest.mark.parametrize("absent", ["77", "1_70", "9.1", "80"])
def test_a_job_with_no_process_here(bare_node, proctop, absent):
    result = proctop.run("--root", bare_node, "-d", "0.01", "-f", "csv", "-j", absent)

    assert result.returncode == 1 and len(result.stdout.splitlines()) == 1
    assert result.stderr.startswith(f"proctop: job {absent} has no process on this node")


@pytest.mark.parametrize("ids", ["", ",", "4 x", "-b", "42.", "\x1b[2J"])
def test_a_malformed_list(proctop, ids):
    assert_refused(proctop.run("-n1", "-j", ids), "4711,1_7")


def test_a_list_of_thousands_says_which_are_absent(bare_node, proctop):
    report = bare_node.report(proctop, "-j", "\n".join(map(str, range(5000, 7, -1))), "-o", "pid")

    assert column(report, "pid") == [20, 501, 702, 703]
    assert any("Jobs 5000,4999," in note and "more have no process" in note for note in report["notes"])


def test_an_environment_that_hangs_costs_only_its_own_row(bare_node, proctop):
    bare_node.block("proc/703/environ")
    rows = rows_by("pid", bare_node.report(proctop, "--columns", "pid,job", "--timeout", "1")["rows"])

    assert rows[703]["status"] == {"job": "pending"} and rows[702]["job"] == "9"


@pytest.fixture
def v2_node(root):
    job = f"{V2}/job_42"
    supervisor(root, 10, "42.0", cgroup=f"{S}/job_42/step_0/slurm\n")
    for pid, step in (11, "0"), (12, "0"), (13, "batch"):
        root.process(pid, uid=1000, cgroup=f"{S}/job_42/step_{step}/user/task_{pid}\n")
    root.process(14, uid=1001, cgroup=f"{S}/job_43/step_0/user/task_0\n")
    folder(root, V2, memory__max=4096 * MIB)
    folder(root, job, memory__max=1024 * MIB, memory__current=900 * MIB, memory__peak=950 * MIB,
           memory__stat=f"anon 1\nfile {700 * MIB}\nshmem {100 * MIB}",
           memory__events="oom 5\noom_kill 2", cpuset__cpus="0-3", cpu__max="150000 100000",
           cpu__stat="usage_usec 5\nnr_periods 100\nnr_throttled 50",
           memory__pressure="some avg10=12.50 avg60=0\nfull avg10=1.00")
    folder(root, f"{job}/step_0/user", memory__max=512 * MIB, memory__current=100 * MIB)
    folder(root, f"{job}/step_batch/user", memory__max="max", memory__current=MIB)
    folder(root, f"{V2}/job_43", memory__max=256 * MIB, memory__current=64 * MIB, cpuset__cpus="4")
    return root


def test_figures_of_cgroup_v2(v2_node, proctop):
    def run_on():
        folder(v2_node, f"{V2}/job_42", cpu__stat="usage_usec 9\nnr_periods 110\nnr_throttled 54")
        v2_node.process(11, uid=1000, cgroup=f"{S}/job_42/step_0/user/task_11\n", pss_kib=1000)

    (report,) = v2_node.play(proctop, ["--view", "jobs"], run_on)
    row = rows_by("job", report["rows"])["42"]

    assert picked(row, "count", "cpu_alloc", "cpu_throttled", "oom_kills", "pressure_memory") == (
        3, 1.5, 40, 2, 12.5)
    assert picked(row, "mem_charged", "mem_cache", "mem_limit", "mem_peak") == (
        300 * MIB, 600 * MIB, 1024 * MIB, 950 * MIB)
    assert row["mem_use"] == approx(100 * 300 / 1024, abs=0.01) and row["pss"] == 2024 * 1024
    assert picked(report["totals"][0], "count", "cpu_alloc", "mem_limit") == (4, 2.5, 1280 * MIB)


def test_a_step_has_the_tightest_limit_above_it(v2_node, proctop):
    rows = jobs(v2_node, proctop, "--group", "step", "-j", 42, key="step")

    assert picked(rows["0"], "count", "mem_limit", "mem_charged") == (2, 512 * MIB, 100 * MIB)
    assert picked(rows["batch"], "mem_limit", "cpu_alloc") == (1024 * MIB, 1.5)


def test_the_peak_outlasts_the_memory(v2_node, proctop):
    def hold(kib):
        return lambda: v2_node.process(14, cgroup=f"{S}/job_43/step_0/user/task_0\n", pss_kib=kib,
                                       rss_pages=kib * 1024 // PAGE)

    reports = v2_node.play(proctop, ["--view", "jobs", "-j", 43], hold(900), hold(300), hold_s=0.3)

    assert [column(report, "pss_peak") for report in reports] == [[900 * 1024]] * 2
    assert column(reports[1], "rss")[0] < 900 * 1024


def test_figures_of_cgroup_v1_in_their_own_mounts(root, proctop):
    job = "slurm/uid_0/job_42"
    root.write("proc/self/mountinfo",
               "1 0 0:1 / /cg/mem rw - cgroup none rw,memory\n"
               "2 0 0:2 /slurm /cg/set rw - cgroup none rw,cpuset\n"
               "3 0 0:3 / /cg/cpu rw - cgroup none rw,cpu,cpuacct\n")
    root.process(10, cgroup=f"4:memory:/{job}/step_0/task_0\n3:cpuset:/{job}/step_0\n"
                            f"2:cpu,cpuacct:/{job}/step_0\n0::/system.slice/slurmd.service\n")
    folder(root, "cg/mem", memory__limit_in_bytes=9223372036854771712)
    folder(root, f"cg/mem/{job}", memory__limit_in_bytes=200 * MIB, memory__usage_in_bytes=90 * MIB,
           memory__stat=f"cache 0\ntotal_cache {40 * MIB}\ntotal_shmem 0")
    folder(root, "cg/set/uid_0/job_42", cpuset__cpus="0,1")
    folder(root, f"cg/cpu/{job}", cpu__cfs_quota_us=-1, cpu__cfs_period_us=100000)

    assert picked(jobs(root, proctop)["42"], "cpu_alloc", "mem_limit", "mem_charged") == (
        2, 200 * MIB, 50 * MIB)


def test_a_container_with_every_cpu_has_no_allocation(root, proctop):
    root.process(10, cgroup=f"4:memory:/docker/{HEX}\n3:cpuset:/docker/{HEX}\n")
    folder(root, f"sys/fs/cgroup/cpuset/docker/{HEX}", cpuset__cpus="0-1")
    folder(root, f"sys/fs/cgroup/memory/docker/{HEX}", memory__usage_in_bytes=MIB)

    assert picked(jobs(root, proctop)[HEX], "cpu_alloc", "mem_limit", "mem_charged") == (
        None, None, MIB)
    assert f"\n{HEX[:12]} " in root.output(proctop, "--view", "jobs")


def test_a_limit_on_the_one_cgroup_inside_a_container(root, proctop):
    root.process(10, cgroup=f"0::/libpod-{HEX}.scope/container\n")
    folder(root, f"sys/fs/cgroup/libpod-{HEX}.scope", memory__max="max", memory__current=MIB)
    folder(root, f"sys/fs/cgroup/libpod-{HEX}.scope/container", memory__max=8 * MIB)

    assert picked(jobs(root, proctop)[HEX], "mem_limit", "mem_charged") == (8 * MIB, MIB)


def test_a_recording_shows_the_same_jobs(v2_node, proctop):
    v2_node.output(proctop, "--record", "jobs.rec")

    assert proctop.report("--replay", "jobs.rec", "--view", "jobs", "-j", 42)["rows"][0].items() >= {
        "job": "42", "count": 3, "cpu_alloc": 1.5, "mem_charged": 300 * MIB, "oom_kills": 2,
        "pressure_memory": 12.5, "pss_peak": 3 * 512 * 1024}.items()


def test_the_tasks_of_a_job_in_cgroups_side_by_side_add_up(root, proctop):
    for task in 1, 2:
        path = f"ocs.slice/ocs-jobs.slice/ocs.1234.{task}.scope"
        root.process(10 + task, cgroup=f"0::/{path}\n")
        folder(root, f"sys/fs/cgroup/{path}", memory__max=task * MIB, cpuset__cpus=task)

    assert picked(jobs(root, proctop)["1234"], "cpu_alloc", "mem_limit") == (2, 3 * MIB)


def test_a_cgroup_file_that_hangs_leaves_its_figures_pending(v2_node, proctop):
    v2_node.block(f"{V2}/job_42/memory.stat")
    row = jobs(v2_node, proctop, "--timeout", "1")["42"]

    assert (row["count"], row["status"]["mem_charged"]) == (3, "pending")


def test_grouping_by_job_keeps_the_rest(v2_node, proctop):
    report = v2_node.report(proctop, "--group", "job")

    assert {row["job"]: row["count"] for row in report["rows"]} == {"42": 3, "43": 1, None: 1}


def test_the_job_column_comes_with_jobs(root, proctop):
    root.process(10)
    assert " JOB " not in root.output(proctop)
    root.process(11, "slurmd")
    assert " JOB " in root.output(proctop) and "job" not in root.report(proctop)["rows"][0]


@pytest.fixture
def container(root):
    root.process(1)
    folder(root, "sys/fs/cgroup", memory__max=2048 * MIB, memory__current=700 * MIB,
           memory__stat=f"file {200 * MIB}", cpu__max="50000 100000")
    return root


def test_a_containers_limits_in_batch(container, proctop):
    limits = container.report(proctop)["system"]["limits"]

    assert picked(limits, "cpu_alloc", "mem_limit", "mem_charged") == (0.5, 2048 * MIB, 500 * MIB)
    assert "\nLimits  CPUs 0.5  memory 500M of 2.0G  cache 200M\n" in container.output(proctop)
    container.remove("sys")
    assert "limits" not in container.report(proctop)["system"]


@needs_tmux
def test_a_containers_limits_in_the_header(container, show):
    frame = show("--root", container, ready="^Limits").frame()

    assert frame.lines[4] == "Limits  CPUs 0.5  memory 500M of 2.0G  cache 200M"


@needs_tmux
def test_from_a_job_down_to_its_threads_and_back(v2_node, show):
    for pid, cpu in (11, 1), (12, 1):
        v2_node.process(pid, uid=1000, cgroup=f"{S}/job_42/step_0/user/task_{pid}\n", state="R",
                        processor=cpu)
    v2_node.process(15, "miner", uid=1002)
    screen = show("--root", v2_node, ready=r"^ +15 \S+ +stray ")

    frame = screen.press("J").until(lambda frame: frame.search(r" 1 \S+ 11 12 "))
    assert picked(frame.row(42), "PROCS", "CPUS") == ("3", "1.5") and frame.search(r"^ stray ")
    assert "2 running and 1 idle, on 4 allowed" in frame and frame.search(r"^ +0 \S+ unused")
    assert "OOM kills 2" in frame
    screen.press("Enter").until(lambda frame: frame.search("^ batch "))
    screen.press("Enter").until(lambda frame: frame.ids[:2] == [11, 12])
    screen.press("Enter").until("job 42 › step 0 › worker (11) › Threads")
    for gone in "Threads  (", "step 0  (", "job 42  (":
        screen.until(gone)
        screen.press("Escape").until_gone(gone)
    screen.until("[Jobs]")


@needs_tmux
def test_a_map_of_many_cpus_has_a_cell_for_each(v2_node, show):
    folder(v2_node, f"{V2}/job_42", cpuset__cpus="0-63")
    for pid in 11, 12:
        v2_node.process(pid, cgroup=f"{S}/job_42/step_0/user/task_0\n", state="R", processor=9)

    show("--root", v2_node, "-j", 42, ready=r"^ +0 ·{8} ·2·{6}( ·{8}){6}$")


@needs_tmux
def test_the_screen_says_that_a_job_is_not_here(v2_node, show):
    assert "[Jobs]" in show("--root", v2_node, "-j", 77, ready="Job 77 has no process").frame()


def test_check_names_the_controllers(root, proctop):
    root.write("sys/fs/cgroup/cgroup.controllers", "cpuset memory\n")
    lines = {line[:34].strip(): line[35:].split(":")[0]
             for line in proctop.output("--root", root, "--check").splitlines()}

    assert [lines[f"jobs: {name}"] for name in ("charge, OOM kills", "quota, throttling", "CPU sets")
            ] == ["ok", "unsupported", "ok"]
