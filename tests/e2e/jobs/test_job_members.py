"""A job is its user's work, all of it: without supervisors, and with every component."""
import pytest

from fake_root import column, root
from harness import MIB
from test_jobs import (HEX, NOTHING, S, SLICES, SLUID, U, V2, environment, folder, jobs, supervisor, picked,
                       placed)

OTHER_SLUID = SLUID[:-1] + "1"
# A job's cgroup, and the supervisors above its work, from the top.
SUPERVISED = {
    "4:memory:/pbs_jobs.service/jobid/1.srv": ["pbs_mom"],
    "4:memory:/torque/2.srv": ["pbs_mom", "conmon"],
    "0::/lsf/C/job.3.30675.1775295256/leaf": ["sbatchd", "res", "res"],
    "4:memory:/htcondor/condor_execute_slot1_1@host": ["condor_starter", "condor_pid_ns_i"],
    "0::/ocs.slice/ocs-jobs.slice/ocs.4.1.scope": ["sge_shepherd", "qrsh_starter"],
    f"{U}/user@1000.service/imp-shell-0-f5.service": ["flux-imp", "flux-shell"],
    f"{SLICES}/cri-containerd-{HEX}.scope": ["containerd-shim", "pause"],
    f"0::/docker/{HEX}": ["docker-init"],
    f"0::/libpod-{HEX[::-1]}.scope": ["conmon", "catatonit"],
}


def selected(root, proctop, ids):
    return column(root.report(proctop, "-j", ids, "-o", "pid"), "pid")


def test_no_supervisor_counts_as_the_job(root, proctop):
    for number, (cgroup, names) in enumerate(SUPERVISED.items(), 1):
        for depth, name in enumerate([*names, "solver"]):
            pid = 10 * number + depth
            root.process(pid, name, cgroup=cgroup + "\n", ppid=pid - 1 if depth else 1,
                         uid=1000 if name == "solver" else 0)
    rows = root.report(proctop, "--view", "jobs", "--columns", "job,uid,count,program,pss")["rows"]

    assert [picked(row, "uid", "count", "program", "pss") for row in rows] == [
        (1000, 1, "solver", 512 * 1024)] * len(SUPERVISED)


@pytest.mark.parametrize("cgroup, name", [
    ("0::/lsf/C/job.3.30675.1775295256", "res"), (f"{SLICES}/crio-{HEX}.scope", "pause"),
    (f"0::/docker/{HEX}", "runc"), (f"{S}/job_42/step_0/user/task_0", "condor_starter"),
    ("4:memory:/pbspro/1.srv", "sshd")])
def test_what_the_job_itself_starts_counts_whatever_its_name(root, proctop, cgroup, name):
    root.process(10, "sh", cgroup=cgroup + "\n")
    root.process(11, name, cgroup=cgroup + "\n", ppid=10)
    found = placed(root, proctop)

    assert found[11] == found[10] != NOTHING


def test_a_supervisor_that_runs_as_the_user_is_no_stray(root, proctop):
    root.process(10, "sge_shepherd", uid=1000)
    root.process(11, "sh", uid=1000, cgroup="4:memory:/pbspro/1.srv\n")
    root.process(12, "pbs_demux", uid=1000, ppid=11, cgroup="4:memory:/pbspro/1.srv\n")
    root.process(13, "res", uid=1000)

    assert placed(root, proctop) == {10: NOTHING, 11: ("pbs", "1", None), 12: NOTHING,
                                     13: ("stray", None, None)}


@pytest.mark.parametrize("uid", [0, 1000])
def test_of_the_extern_step_only_the_users_login_counts(root, proctop, uid):
    extern, batch = (f"{S}/job_42/step_{step}" for step in ("extern", "batch"))
    supervisor(root, 10, "42.extern", cgroup=f"{extern}/slurm\n")
    supervisor(root, 20, "42.batch", cgroup=f"{batch}/slurm\n")
    for pid, name, parent, owner in [(11, "sleep", 10, 0), (12, "prolog", 10, 0), (13, "df", 12, 0),
                                     (14, "sshd", 1, 0), (15, "bash", 14, uid), (16, "sleep", 15, uid)]:
        root.process(pid, name, ppid=parent, uid=owner, cgroup=f"{extern}/user/task_special\n")
    root.process(21, "sleep", ppid=20, uid=uid, cgroup=f"{batch}/user/task_0\n")

    assert selected(root, proctop, 42) == [15, 16, 21]


def test_the_sites_prolog_is_not_the_job(root, proctop):
    root.process(10, "slurmd")
    root.process(11, "prolog", ppid=10)
    environment(root, 11, SLURM_JOB_ID=42, SLURM_SCRIPT_CONTEXT="prolog_slurmd")

    assert placed(root, proctop)[11] == NOTHING


def component(root, pid, node, job=42, **more):
    """As Slurm sets them: the plain variables are the leader's in every component."""
    environment(root, pid, SLURM_JOB_ID=job, SLURM_STEP_ID=0, SLURM_HET_SIZE=2, SLURMD_NODENAME=node,
                SLURM_JOB_ID_HET_GROUP_0=42, SLURM_JOB_ID_HET_GROUP_1=43,
                SLURM_JOB_NODELIST_HET_GROUP_0="n[01-02,10],both",
                SLURM_JOB_NODELIST_HET_GROUP_1="both,r[1-2]n7,n[03-09]",
                SLURM_MEM_PER_NODE=100, SLURM_MEM_PER_NODE_HET_GROUP_0=100,
                SLURM_MEM_PER_NODE_HET_GROUP_1=200, SLURM_JOB_CPUS_PER_NODE="2,3",
                SLURM_JOB_CPUS_PER_NODE_HET_GROUP_0=2, SLURM_JOB_CPUS_PER_NODE_HET_GROUP_1=3, **more)


@pytest.mark.parametrize("folders", [None, ["job_42", "job_43", "job_50"],
                                     [SLUID, OTHER_SLUID, SLUID[:-1] + "2"]])
def test_the_leaders_id_takes_every_component(root, proctop, folders):
    for index, job in enumerate([42, 43, 50]):
        step = f"{S}/{folders[index]}/step_0" if folders else "0::"
        supervisor(root, 10 * job + 1, f"{job}.0", cgroup=f"{step}/slurm\n")
        root.process(10 * job, ppid=10 * job + 1, cgroup=f"{step}/user\n")
        component(root, 10 * job, "both", job=50 if job == 50 else 42)  # 42 has submitted 50

    assert {job: row["count"] for job, row in jobs(root, proctop).items()} == {
        "42+0": 1, "42+1": 1, "50": 1}
    assert [selected(root, proctop, ids) for ids in ("42", "42.0", "42+0", "42+1", "43")] == [
        [420, 430], [420, 430], [420], [430], [430]]


@pytest.mark.parametrize("cgroup", ["0::/", f"{S}/job_43/step_0/user", f"{S}/{SLUID}/step_0/user"])
@pytest.mark.parametrize("node", ["n09", "r2n7"])
def test_a_component_has_its_own_allocation_while_slurmstepd_is_hidden(root, proctop, cgroup, node):
    root.process(10, cgroup=cgroup + "\n")
    component(root, 10, node)

    assert picked(jobs(root, proctop, "-j", 42)["42+1"], "cpu_alloc", "mem_limit") == (3, 200 * MIB)


def test_components_that_cannot_be_told_apart_add_up(root, proctop):
    for pid, sluid, cpus in (10, SLUID, "0-1"), (11, OTHER_SLUID, "2-7"):
        root.process(pid, cgroup=f"{S}/{sluid}/step_0/user\n")
        component(root, pid, "both")
        folder(root, f"{V2}/{sluid}", memory__max=8 * MIB, memory__current=MIB, cpuset__cpus=cpus)

    assert picked(jobs(root, proctop)["42"], "count", "cpu_alloc", "mem_limit", "mem_charged") == (
        2, 8, 16 * MIB, 2 * MIB)


def test_slurmstepd_corrects_the_id_that_an_environment_gave(root, proctop):
    root.process(10, cgroup=f"{S}/{SLUID}/step_0/user\n")
    component(root, 10, "both")
    reports = root.play(proctop, ["-j", 42], lambda: None,
                        lambda: supervisor(root, 11, "43.0", cgroup=f"{S}/{SLUID}/step_0/slurm\n"), hold_s=0)

    assert [column(report, "job") for report in reports] == [["42"], ["42+1"]]


def test_a_sluid_selects_by_cgroup_or_by_environment_also_in_a_replay(root, proctop):
    supervisor(root, 10, "42.0", cgroup=f"{S}/{SLUID}/step_0/slurm\n")
    root.process(11, cgroup=f"{S}/{SLUID}/step_0/user\n")
    root.process(12, cgroup=f"{S}/job_43/step_0/user\n")
    environment(root, 12, SLURM_JOB_ID=43, SLURM_JOB_SLUID=OTHER_SLUID)
    root.output(proctop, "--record", "sluids.rec")

    assert selected(root, proctop, f"{SLUID}.0") == [11]
    assert selected(root, proctop, OTHER_SLUID.lower()) == [12]
    assert column(proctop.report("--replay", "sluids.rec", "-j", SLUID), "pid") == [11]


def test_a_recorder_follows_a_process_into_another_job(root, proctop, home):
    def run_in(job, ticks):
        return lambda: root.process(10, cgroup=f"{S}/job_{job}/step_0/user/task_0\n", utime=ticks)

    run_in(41, 0)()
    reports = root.play(proctop, ["--record", home / "recording", "-b", "-p", 10, "--columns", "job"],
                        run_in(41, 1), run_in(42, 2), run_in(42, 3), hold_s=0)
    assert [column(report, "job") for report in reports] == [["41"], ["42"], ["42"]]
