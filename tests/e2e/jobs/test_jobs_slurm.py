"""The jobs of a real Slurm, against its own sstat."""
import os
import subprocess
import tempfile

import pytest
from pytest import approx

from fake_root import column, rows_by
from harness import MIB, NOBODY, RIGS, Spawner, needs, needs_root, wait_for

pytestmark = [needs_root,
              needs("slurmctld", "slurmd", "srun", "munged", "ip", "ss", "nsenter", "setpriv")]

RIG = RIGS / "slurm-node"
# The column that has Slurm's arithmetic, for each JobAcctGatherParams.
ARITHMETIC = {"": "rss", "NoShare": "noshare", "UsePss": "pss"}
TASK = ("dd if=/dev/zero of=/dev/null bs=1M count={0} status=none;"
        "head -c {0}M /dev/zero | wc -c >/dev/null; exec {1}/sharers shared 5 {2} 16")


class Cluster:
    def __init__(self, accounting, programs, folder, **settings):
        self.programs = programs
        self.folder = folder
        self.spawn = Spawner(programs)
        self.rig = subprocess.Popen(
            [RIG, *accounting.split(), "--", "sh", "-c", 'echo $$ "$SLURM_CONF"; exec cat'],
            env={**os.environ, "SLURM_NODE_CPUS": "16", **settings}, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid, self.conf = self.rig.stdout.readline().split()

    def close(self):
        self.rig.communicate(timeout=60)
        self.spawn.end_all()

    def command(self, words, user):
        return ["nsenter", "-t", self.pid, "-n", "-m", "-u", f"--wd={self.folder}", "setpriv",
                f"--reuid={user}", f"--regid={user}", "--clear-groups", "env",
                f"SLURM_CONF={self.conf}", *map(str, words)]

    def run(self, *words, user=0):
        return subprocess.check_output(self.command(words, user), text=True, timeout=60,
                                       stdin=subprocess.DEVNULL).strip()

    def start_step(self, options, script, user):
        """Returns the job's id, and the first line that the script prints."""
        words = ["srun", "-u", "--cpu-bind=none", *options.split(), "sh", "-c",
                 f"echo $SLURM_JOB_ID; {script}"]
        srun = self.spawn(*self.command(words, user), stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True)
        return srun.stdout.readline().strip(), srun.stdout.readline().split()

    def start_sharers(self, mib, user):
        return self.start_step(f"-c2 --mem={8 * mib}", TASK.format(mib, self.programs, mib), user)

    def sstat(self, job):
        """Memory, bytes read and bytes written, of step 0."""
        used, written = (dict(pair.split("=") for pair in part.split(","))
                         for part in self.run("sstat", "-nP", "--noconvert", "-j", f"{job}.0", "-o",
                                              "TRESUsageInTot,TRESUsageOutTot").split("|"))
        return int(used["mem"]), int(used["fs/disk"]), int(written["fs/disk"])


def cluster_of(accounting, programs, **settings):
    with tempfile.TemporaryDirectory(prefix="proctop-") as folder:
        os.chmod(folder, 0o777)
        cluster = Cluster(accounting, programs, folder, **settings)
        try:
            yield cluster
        finally:
            cluster.close()


@pytest.fixture(scope="class", params=ARITHMETIC, ids=ARITHMETIC.values())
def two_jobs(request, programs):
    for cluster in cluster_of(request.param, programs):
        cluster.memory_column = ARITHMETIC[request.param]
        cluster.roots, cluster.root_pids = cluster.start_sharers(64, 0)
        cluster.users, cluster.user_pids = cluster.start_sharers(32, NOBODY)
        yield cluster


class TestAgainstSstat:
    @pytest.mark.parametrize("user", [0, NOBODY])
    def test_memory_and_io(self, two_jobs, proctop, user):
        rows = rows_by("job", proctop.report("--view", "jobs", "--no-counters", user=user)["rows"])

        for job in [two_jobs.users] if user else [two_jobs.roots, two_jobs.users]:
            ours = [rows[job][name] for name in (two_jobs.memory_column, "read_total", "write_total")]
            assert min(ours) > 60 * MIB
            assert ours == approx(two_jobs.sstat(job), rel=0.01)

    @pytest.mark.parametrize("user", [0, NOBODY])
    def test_two_jobs_are_kept_apart(self, two_jobs, proctop, user):
        for job, pids in (two_jobs.roots, two_jobs.root_pids), (two_jobs.users, two_jobs.user_pids):
            report = proctop.report("-j", job, "--columns", "pid,step,mem_limit", user=user, delay=0.05)

            assert sorted(column(report, "pid")) == sorted(map(int, pids))
            assert set(column(report, "step")) == {"0"}
            assert set(column(report, "mem_limit")) == {(512 if job == two_jobs.roots else 256) * MIB}


@pytest.fixture
def cluster(programs):
    yield from cluster_of("", programs)


def test_an_array_element_its_orphans_and_a_stray(cluster, proctop, spawn):
    def by_command(*arguments, **options):
        report = proctop.report("--columns", "pid,command,job,job_kind,step", *arguments, delay=0.05,
                                **options)
        return {row["command"]: row for row in report["rows"]}

    array = cluster.run("sbatch", "--parsable", "-a", "7", "-c3", "--mem=300", "-o", "/dev/null",
                        "--wrap", "srun --cpu-bind=none -n1 -c1 --mem=200 sh -c "
                        "'exec <&- >&- 2>&-; (sleep 61 &); (setsid sleep 62 &); exec sleep 63'",
                        user=NOBODY)
    spawn("sleep", 64, user=4242)
    wait_for(lambda: {f"sleep {n}" for n in range(61, 65)} <= set(by_command()), "the job", 60)
    job = cluster.run("squeue", "-h", "-o", "%i")
    rows = by_command("-j", job, user=NOBODY)
    orphans = [rows[f"sleep {n}"]["pid"] for n in (61, 62)]
    try:
        assert job == f"{array}_7"
        assert {(rows[f"sleep {n}"]["job"], rows[f"sleep {n}"]["step"]) for n in (61, 62, 63)} == {
            (job, "0")}
        assert list(by_command("-j", "stray")) == ["sleep 64"]
        (row,) = proctop.report("--view", "jobs", "-j", job, user=NOBODY)["rows"]
        assert (row["user"], row["cpu_alloc"], row["mem_limit"]) == ("nobody", 3, 300 * MIB)
        steps = rows_by("step", proctop.report("--view", "jobs", "--group", "step", "-j", job)["rows"])
        assert (steps["0"]["cpu_alloc"], steps["0"]["mem_limit"]) == (1, 200 * MIB)

        cluster.run("scancel", array)
        wait_for(lambda: not any("slurmstepd" in command for command in by_command()), "its end", 60)
        assert sorted(by_command("-j", job)) == ["sleep 61", "sleep 62"]
    finally:
        for pid in orphans:
            os.kill(pid, 9)


@pytest.fixture
def two_nodes(programs):
    yield from cluster_of("", programs, SLURM_NODE_COUNT="2", SLURM_NODE_EXTRA="PrologFlags=Contain")


def test_a_heterogeneous_job_beside_its_extern_steps(two_nodes, proctop):
    """From outside the rig, the processes of both nodes are seen as those of one."""
    def commands():
        report = proctop.report("--columns", "command,job", delay=0.05)
        return [((row["command"] or "").split("/")[-1], row["job"]) for row in report["rows"]]

    two_nodes.spawn(*two_nodes.command(
        "srun --cpu-bind=none -c2 --mem=100 sleep 65 : --cpu-bind=none -c3 --mem=200 sleep 65".split(),
        NOBODY))
    wait_for(lambda: [command for command, _ in commands()].count("sleep 65") == 2, "the tasks", 30)
    leader = min(two_nodes.run("squeue", "-h", "-o", "%A").split(), key=int)
    report = proctop.report("--view", "jobs", "-j", leader, "--columns",
                            "job,user,cpu_alloc,mem_limit,read_total", user=NOBODY)

    assert {row["job"]: (row["user"], row["cpu_alloc"], row["mem_limit"], row.get("status"))
            for row in report["rows"]} == {f"{leader}+0": ("nobody", 2, 100 * MIB, None),
                                           f"{leader}+1": ("nobody", 3, 200 * MIB, None)}
    assert {job for command, job in commands() if command == "sleep 100000000"} == {None}
