"""The advice of proctop -- COMMAND: enough, not twice too much, and withheld where it is unsafe."""
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import MIB, NOBODY, needs_root
from test_command_summary import suggested_memory

NO_SLURM = {"SLURM_CONF": "/nonexistent"}


def run(proctop, programs, line, env=None):
    """As summary_of, for a command that may fail."""
    result = proctop.run("--summary", "-", "--no-counters", "--", "sh", "-c", line,
                         env={"PATH": f"{programs}:{proctop.home}:{os.environ['PATH']}", **NO_SLURM,
                              **(env or {})})
    return {**json.loads(result.stdout), "text": " ".join(result.stderr.split())}


def forks_elsewhere():
    """A count that rises when a process starts outside this PID namespace."""
    everywhere = re.search(r"^processes (\d+)", Path("/proc/stat").read_text(), re.M)[1]
    return int(everywhere) - int(Path("/proc/loadavg").read_text().split()[-1])


def until_undisturbed(proctop, programs, line, peak):
    """Neighbours' memory is in the kernel's figures, so a run beside them may be made again."""
    for _ in range(10):
        before = forks_elsewhere()
        summary = run(proctop, programs, line)
        yield summary
        if peak < suggested_memory(summary) < 2 * peak or forks_elsewhere() == before:
            break
    assert peak < suggested_memory(summary) < 2 * peak


# Other tests' memory would be in the kernel's figures.
@pytest.mark.alone
@pytest.mark.parametrize("line, peak", [
    ("steps hold 160 fork 15 sleep 300 write 16 meet 0 sleep 700", 160 + 15 * 16),
    ("steps hold 160 fork 7 churn 600", 160),
    ("steps sleep 1500 fork 3 hold 64 meet 0 sleep 250", 4 * 64),
    ("steps hold 128 sleep 100; steps hold 128 sleep 100", 128),
], ids=["copy on write", "faults that copy nothing", "a brief peak of several", "one after another"])
def test_the_advice_is_enough_and_within_twice_the_peak(proctop, programs, line, peak):
    for summary in until_undisturbed(proctop, programs, line, peak * MIB):
        assert summary["pss_peak"] < 1.25 * peak * MIB

    assert summary["pss_peak_max"] > 0.9 * peak * MIB
    assert summary["pss_peak"] > 0.9 * peak * MIB or summary["status"]["pss_peak"] == "partial"


@pytest.mark.alone
@pytest.mark.parametrize("line", ["head -c 200M /dev/zero >{0}", "fallocate -l 200M {0}",
                                  "head -c 200M /dev/zero >{0}; sleep 0.3; : >{0}"])
def test_files_in_tmpfs_count(proctop, programs, line):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        for summary in until_undisturbed(proctop, programs, line.format(file.name), 200 * MIB):
            assert summary["pss_peak_max"] < 20 * MIB
            file.truncate(0)


@pytest.mark.parametrize("line, reason", [
    ("ulimit -v 60000; exec steps hold 100", "did not finish"),
    ("steps hold 16; kill -9 $$", "did not finish"),
    ("steps burn 300 >&- 2>&- &", "has not finished"),
    ("cp $(which sleep) srun; srun 0.3", "srun starts work that proctop cannot follow"),
    ("cp $(which sleep) mpirun; mpirun 0.3", "mpirun starts work"),
])
def test_nothing_is_advised_for_work_that_was_not_seen_to_its_end(proctop, programs, line, reason):
    summary = run(proctop, programs, line, {"SLURM_JOB_NUM_NODES": "2"})

    assert (summary["fit_mem"], summary["fit_cpus"], summary["fit_mem_rss"]) == (None, None, None)
    assert reason in summary["no_advice"]
    assert f"Advice none: {summary['no_advice']}" in " ".join(summary["text"].split())
    assert "--mem" not in summary["text"]


@pytest.mark.parametrize("line", ["cp $(which sleep) mpirun; mpirun 0.3",
                                  "cp $(which sleep) ssh; cp $(which sh) git; git -c 'ssh 0.3; :'"])
def test_mpi_on_one_node_and_copying_files_are_in_sight(proctop, programs, line):
    assert suggested_memory(run(proctop, programs, line)) > 0


@pytest.mark.parametrize("conf, measure", [
    (None, "unknown"),
    ("JobAcctGatherParams=UsePss,OverMemoryKill", "charge"),
    ("JobAcctGatherParams=OverMemoryKill", "rss"),
])
def test_the_sites_measure_decides_and_an_unknown_site_gets_both(proctop, programs, home, conf, measure):
    if conf:
        (home / "slurm.conf").write_text(conf)
    summary = run(proctop, programs, "steps hold 64 fork 15 meet 0 sleep 500", {"SLURM_CONF": "slurm.conf"})
    figures = re.findall(r"--mem=(\d+[MG])", summary["text"])

    assert summary["fit_measure"] == measure and len(figures) == (2 if conf is None else 1)
    assert summary["fit_mem_rss"] > 16 * 64 * MIB
    assert (suggested_memory(summary) == summary["fit_mem_rss"]) == (measure == "rss")


def launch(proctop, programs, variables, *options, user=None):
    """Three tasks, of which each holds more than the one before. Returns what they printed."""
    tasks = [subprocess.Popen(
        proctop.command("--no-counters", *options, "--", programs / "steps", "hold", 32 << rank,
                        "sleep", 400),
        env={**proctop.env, **NO_SLURM, **{name: text.format(rank=rank, id=proctop.home.name)
                                           for name, text in variables.items()}},
        cwd=proctop.home, stderr=subprocess.PIPE, text=True, user=user) for rank in range(3)]
    return [task.communicate(timeout=60)[1] for task in tasks]


OF_SLURM = dict(SLURM_PROCID="{rank}", SLURM_STEP_NUM_TASKS="3", SLURM_GTIDS="0,1,2", SLURM_JOB_ID="{id}")
OF_OPEN_MPI = dict(OMPI_COMM_WORLD_RANK="{rank}", OMPI_COMM_WORLD_SIZE="3",
                   OMPI_COMM_WORLD_LOCAL_SIZE="3", PMIX_NAMESPACE="{id}")
OF_HYDRA = dict(PMI_RANK="{rank}", PMI_SIZE="3", MPI_LOCALNRANKS="3")


@pytest.mark.parametrize("variables, user", [(OF_SLURM, None), (OF_OPEN_MPI, None), (OF_HYDRA, None),
                                             pytest.param(OF_SLURM, NOBODY, marks=needs_root)])
def test_a_steps_tasks_give_one_advice_and_a_summary_each(proctop, programs, home, variables, user):
    for _ in range(2):  # the second run replaces the first one's summaries
        texts = launch(proctop, programs, variables, "--summary", "s.json", user=user)
    summaries = [json.loads(line) for line in (home / "s.json").read_text().splitlines()]
    (node,) = [summary["node"] for summary in summaries if "node" in summary]

    assert {summary["task"]: round(summary["rss_largest"] / 32 / MIB) for summary in summaries} == {
        0: 1, 1: 2, 2: 4} and len(summaries) == 3
    assert suggested_memory({**node, "text": "".join(texts)}) > 1.2 * 224 * MIB
    assert "".join(texts).count("--mem") == 1


def test_a_steps_tasks_do_not_write_over_each_others_tables(proctop, programs, home):
    launch(proctop, programs, OF_SLURM, "--output", "t", "-f", "json", "-d", 0.05, "--columns", "rss")
    largest = [max(row["rss"] for line in file.read_text().splitlines() for row in json.loads(line)["rows"])
               for file in home.glob("t*")]

    assert sorted(largest) == approx([32 * MIB, 64 * MIB, 128 * MIB], rel=0.15)
