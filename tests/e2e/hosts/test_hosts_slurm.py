"""-j ID -A, through the srun of a real Slurm of several nodes, as an ordinary user."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from feed import Feed
from harness import NOBODY, RIGS, needs, needs_root, wait_for
from nodes import cause, family, hosts_listed, states

pytestmark = [needs_root,
              needs("slurmctld", "slurmd", "srun", "munged", "ip", "ss", "nsenter", "setpriv")]

NODES = ["n1", "n2", "n3", "n4"]
ALL_UP = dict.fromkeys(NODES, "up")


class Cluster:
    def __init__(self, programs):
        self.rig = subprocess.Popen(
            [RIGS / "slurm-node", "--", "sh", "-c", 'echo $$ "$SLURM_CONF"; exec cat'],
            env={**os.environ, "SLURM_NODE_CPUS": "2", "SLURM_NODE_COUNT": str(len(NODES))},
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        pid, conf = self.rig.stdout.readline().split()
        self.folder = Path(conf).parent
        self.login = ["nsenter", "-t", pid, "-n", "-m", "-u", "setpriv", f"--reuid={NOBODY}",
                      f"--regid={NOBODY}", "--clear-groups", "env", f"SLURM_CONF={conf}",
                      f"PATH={programs}:/usr/bin:/bin"]

    def run(self, *words):
        return subprocess.run([*self.login, *map(str, words)], stdin=subprocess.DEVNULL, text=True,
                              capture_output=True, timeout=60, check=False)

    def submit(self, options, script, tasks):
        job = self.run("sbatch", "--parsable", "-o/dev/null", "--wrap", script,
                       *options.split()).stdout.strip()
        wait_for(lambda: sum(len(self.pids(node, "tail")) for node in NODES) == tasks, "its tasks")
        return job

    def init(self, node):
        return int((self.folder / f"{node}.init").read_text())

    def pids(self, node, name):
        """Parents come before their children."""
        return [pid for pid, comm in family(self.init(node)).items() if comm == name]

    def agent_steps(self):
        """The nodes of each, by its id."""
        lines = self.run("squeue", "-hs", "-o", "%j %i %N").stdout.splitlines()
        return dict(line.split()[1:] for line in lines if line.startswith("proctop "))


@pytest.fixture(scope="class")
def cluster(programs):
    made = Cluster(programs)
    yield made
    made.rig.communicate(timeout=60)


@pytest.fixture(scope="class")
def job(cluster):
    """It holds all CPUs and memory, so only an overlapping step can start."""
    return cluster.submit("-N4 -n8 --mem=4096", "exec srun tail -f /dev/null", tasks=8)


@pytest.fixture
def watch(cluster, proctop, spawn):
    def start(jobs, *arguments, delay=0.1):
        return Feed(proctop, spawn, "-A", "-j", jobs, "--no-counters", "--columns", "host,name",
                    *arguments, delay=delay, wrapper=cluster.login)

    return start


def until_state(feed, node, state):
    return feed.until(lambda report: states(report)[node] == state, f"{node} {state}")


def kept_their_rows(feed, nodes):
    return all(hosts_listed(report) >= set(nodes) for report in feed.seen)


class TestOneJob:
    @pytest.fixture(autouse=True)
    def leaves_only_the_job(self, cluster, job):
        yield
        wait_for(lambda: not cluster.agent_steps(), "the end of the agents' steps")
        assert cluster.run("squeue", "-ho%T", "-j", job).stdout == "RUNNING\n"

    def test_one_step_totals_all_nodes_and_not_its_agents(self, cluster, job, proctop, spawn):
        feed = Feed(proctop, spawn, "-A", "-j", f"{job}.0", "--no-counters", "--view", "jobs",
                    "--timeout", 30, "--columns", "job,nodes,count,rss",
                    wrapper=[*cluster.login, "SLURM_NTASKS=3", "SLURM_UNBUFFEREDIO=1"])
        report = feed.next()
        tasks = [pid for node in NODES for pid in cluster.pids(node, "tail")]
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in tasks)

        assert states(report) == ALL_UP
        assert [(row["job"], row["nodes"], row["count"]) for row in report["rows"]] == [(job, 4, 8)]
        assert report["rows"][0]["rss"] == pages * os.sysconf("SC_PAGESIZE")
        assert list(cluster.agent_steps().values()) == ["n[1-4]"]
        assert list(family(feed.process.pid).values()).count("srun") == 2  # it forks a guard

    def test_a_profile_is_of_all_nodes(self, cluster, job, proctop, spawn):
        spawn(*cluster.login, "srun", "--overlap", "--jobid", job, "-wn[2-3]", "-N2", "-n2", "split", 100,
              stdout=subprocess.DEVNULL)
        try:
            feed = Feed(proctop, spawn, "-A", "-j", job, "--group", "process", "--timeout", 30,
                        wrapper=cluster.login)
            feed.until(lambda report: {row["host"] for row in report["rows"]
                                       if row["name"] == "split"} == {"n2", "n3"}, "both tasks' samples")
        finally:
            for pid in cluster.pids("n2", "split") + cluster.pids("n3", "split"):
                os.kill(pid, signal.SIGKILL)

    def test_an_agent_that_is_killed_or_missing_comes_back_in_the_step(self, cluster, job, watch,
                                                                       proctop, home):
        (home / "n4").touch()
        (home / "start").write_text(
            f'#!/bin/sh\ntest -e {home}/$(hostname) && exit 127\nexec {proctop.path} "$@"\n')
        (home / "start").chmod(0o755)
        feed = watch(job, "--remote-path", home / "start")

        assert "proctop was not found there" in cause(feed.next(), "n4")
        assert {row["name"] for row in feed.next()["rows"]} <= {"tail", "srun"}
        steps = cluster.agent_steps()
        (home / "n4").unlink()
        os.kill(cluster.pids("n3", "proctop-agent")[-1], signal.SIGKILL)
        assert "proctop was killed there" in cause(until_state(feed, "n3", "down"), "n3")
        feed.until(lambda report: states(report) == ALL_UP)
        assert cluster.agent_steps() == steps and kept_their_rows(feed, ["n1", "n2"])

    def test_a_stopped_agent_costs_its_row_and_is_replaced(self, cluster, job, watch):
        feed = watch(job, "--timeout", 1)
        feed.until(lambda report: states(report) == ALL_UP)
        feed.seen.clear()
        os.kill(cluster.pids("n2", "proctop-agent")[-1], signal.SIGSTOP)

        assert cause(until_state(feed, "n2", "down"), "n2").startswith("no answer")
        until_state(feed, "n2", "up")
        assert sorted(cluster.agent_steps().values()) == ["n2", "n[1-4]"]
        assert kept_their_rows(feed, ["n1", "n3", "n4"])

    def test_nodes_leave_a_step_before_a_lost_task_blocks_its_input(self, cluster, job, watch):
        feed = watch(job, delay=0.01)
        feed.until(lambda report: states(report) == ALL_UP)
        feed.seen.clear()
        (first,) = cluster.agent_steps()
        agent = cluster.pids("n1", "proctop-agent")[-1]
        for pid in cluster.pids("n2", "proctop-agent"):
            os.kill(pid, signal.SIGKILL)

        assert "Killed" in cause(until_state(feed, "n2", "down"), "n2")
        feed.patience_s = 120
        feed.until(lambda _: not Path(f"/proc/{agent}").exists(), "a new agent on n1")
        assert states(feed.fresh()) == ALL_UP and kept_their_rows(feed, ["n1", "n3", "n4"])
        wait_for(lambda: first not in cluster.agent_steps(), "the end of the first step")

    def test_a_cancelled_step_is_started_again(self, cluster, job, watch):
        feed = watch(job)
        feed.until(lambda report: states(report) == ALL_UP)
        cluster.run("scancel", "--signal=KILL", *cluster.agent_steps())

        assert cause(until_state(feed, "n1", "down"), "n1")
        feed.until(lambda report: states(report) == ALL_UP)

    def test_a_slurmd_that_hangs_at_the_start_costs_its_row(self, cluster, job, watch):
        (slurmd,) = cluster.pids("n3", "slurmd")
        os.kill(slurmd, signal.SIGSTOP)
        try:
            feed = watch(job, "--timeout", 2)
            report = feed.until(lambda report: hosts_listed(report) == {"n1", "n2", "n4"})
        finally:
            os.kill(slurmd, signal.SIGCONT)

        assert "its slurmd may hang" in cause(report, "n3")
        feed.until(lambda report: states(report) == ALL_UP)

    def test_a_job_that_is_not_running_is_refused(self, cluster, proctop):
        waiting = cluster.run("sbatch", "--parsable", "--hold", "--wrap", "true").stdout.strip()
        unknown = cluster.run(proctop.path, "-A", "-j", 999).stderr
        local = cluster.run(proctop.path, "-j", waiting, "-n1", "-d0.1", "--no-counters").stderr

        assert "is PENDING; -A needs one that is running" in cluster.run(
            proctop.path, "-A", "-j", waiting).stderr
        assert "Invalid job id" in unknown and unknown.count("\n") == 1
        assert "no process on this node" in local and "-A" in local


class TestNodeFailure:
    def test_a_node_that_hangs_and_is_reset_costs_its_row(self, cluster, watch):
        job = cluster.submit("-N4 --no-kill", "srun -N1 -wn1 tail -f /dev/null", tasks=1)
        feed = watch(job, "--timeout", 1)
        feed.until(lambda report: states(report) == ALL_UP)
        feed.seen.clear()
        agents = cluster.pids("n1", "proctop-agent")
        for pid in family(cluster.init("n4")):
            os.kill(pid, signal.SIGSTOP)
        until_state(feed, "n4", "slow")
        os.kill(cluster.init("n4"), signal.SIGKILL)
        until_state(feed, "n4", "down")

        assert states(feed.fresh()) == {**ALL_UP, "n4": "down"}
        assert cluster.pids("n1", "proctop-agent") == agents and kept_their_rows(feed, ["n1"])


class TestJobsOfParts:
    @pytest.fixture
    def report(self, cluster, proctop):
        def of(jobs):
            result = cluster.run(proctop.path, "-A", "-j", jobs, "-f", "json", "-n1", "-d0.1",
                                 "--no-counters", "--timeout", 30, "--view", "jobs", "-F", "tail",
                                 "--columns", "job,nodes,count", "-o", "job")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        yield of
        cluster.run("scancel", "--partition=p")
        wait_for(lambda: not cluster.run("squeue", "-h").stdout, "the end of the job")

    def test_a_heterogeneous_job_means_all_its_components(self, cluster, report):
        job = cluster.submit("-N2 -n2 : -N2 -n4", "srun --het-group=0,1 tail -f /dev/null", tasks=6)
        whole = report(job)

        assert states(whole) == ALL_UP
        assert [(row["job"], row["nodes"]) for row in whole["rows"]] == [
            (f"{job}+0", 2), (f"{job}+1", 2)]
        for second in f"{job}+1", int(job) + 1:
            part = report(second)
            assert list(states(part)) == ["n3", "n4"]
            assert part["rows"] == [{"job": f"{job}+1", "nodes": 2, "count": 4}]

    def test_a_list_of_elements_reaches_their_nodes_only(self, cluster, report):
        job = cluster.submit("--array=1-4 -c2", "exec tail -f /dev/null", tasks=4)
        some = report(f"{job}_[1-2,4]")

        assert list(states(some).values()) == ["up"] * 3
        assert [row["job"] for row in some["rows"]] == [f"{job}_{index}" for index in (1, 2, 4)]
