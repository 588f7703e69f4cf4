"""A job of a real Slurm that is given two GPUs, and uses one."""
import json
import subprocess

import pytest
from pytest import approx

from fake_gpus import gpus, nvml_library  # noqa: F401
from harness import MIB, NOBODY, wait_for
from test_jobs_slurm import cluster_of, pytestmark  # noqa: F401


@pytest.fixture(scope="module")
def cluster(programs):
    yield from cluster_of("", programs, SLURM_NODE_GPUS="2")


def play(gpus, pid):
    gpus.play("gpu id=0 busy=0 used=0 total=1000", "gpu id=1 busy=90 used=500 total=1000",
              f"process pid={pid} mem=500 busy=90")


def test_it_shows_in_the_jobs_view_in_a_finding_and_in_the_report(cluster, proctop, gpus, home, spawn):
    gpus.play("gpu id=0 busy=0 used=0 total=1000", "gpu id=1 busy=0 used=0 total=1000")
    recorder = spawn(*gpus.with_driver(2, proctop.path, "--record", home / "file", "-d", 0.5), env=proctop.env)
    wait_for(lambda: (home / "file").exists() and (home / "file").stat().st_size, "a sample")
    job = cluster.run("sbatch", "--parsable", "--gres=gpu:2", "--wrap",
                      f"echo $$ >{home}/pid; until [ -e {home}/done ]; do sleep 0.5; done", user=NOBODY)
    play(gpus, wait_for(lambda: (home / "pid").exists() and (home / "pid").read_text().strip(), "the job"))

    owner = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"
    viewer = spawn(*gpus.with_driver(2, *owner, proctop.path, "--view", "jobs", "-f", "json", "-n", 100),
                   env=proctop.env, stdout=subprocess.PIPE)
    report = next(report for report in map(json.loads, viewer.stdout) if report["findings"])
    (row,) = [row for row in report["rows"] if row["job"] == job]
    assert [row[name] for name in ("gpu_alloc", "gpu_use", "gpu", "gpu_mem", "gpu_ids")] == [2, 45, 90, 500 * MIB, "1"]
    assert [finding["text"].split(";")[0] for finding in report["findings"]] == [f"job {job}: uses 1 of its 2 GPUs"]

    (home / "done").touch()
    wait_for(lambda: not cluster.run("squeue", "-h"), "the job's end")
    size = (home / "file").stat().st_size
    wait_for(lambda: (home / "file").stat().st_size > size, "a sample after it")
    recorder.terminate()
    recorder.wait()
    cluster.run(proctop.path, "--replay", home / "file", "--job", job, "--report", home / "report.json",
                "--report", home / "report.txt")
    account = json.loads((home / "report.json").read_text())
    assert [account[name] for name in ("gpu_alloc", "gpus_used", "gpu_mem_peak", "fit_gpus")] == [2, 1, 500 * MIB, 1]
    assert account["gpus_mean"] == approx(0.85, abs=0.15)
    assert "gpu_idle" in [finding["kind"] for finding in account["findings"]]
    assert " --gres=gpu:1 " in (home / "report.txt").read_text()


def test_the_summary_of_a_command_has_its_gpus(cluster, proctop, gpus, home):
    gpus.play("gpu id=0 busy=0 used=0 total=1000", "gpu id=1 busy=0 used=0 total=1000")
    script = (f"{{ cat $FAKE_NVML; echo process pid=$$ mem=500 busy=90; }} | sed '3s/=0/=90/g' >{home}/next;"
              f"mv {home}/next $FAKE_NVML; exec sleep 2")
    cluster.run("srun", "--gres=gpu:2", *gpus.with_driver(2, proctop.path, "--summary", home / "summary", "--",
                                                          "sh", "-c", script))
    summary = json.loads((home / "summary").read_text())

    assert [summary[name] for name in ("gpu_alloc", "gpus_used", "gpu_mem_peak", "left_running")] == [
        2, 1, 500 * MIB, 0]
