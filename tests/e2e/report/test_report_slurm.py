"""The epilog's pages, and a live report, for the jobs of two users on a real Slurm."""
import json
import os
import re
import stat
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import BUILD, MIB, NOBODY, as_user, wait_for
from pages import Page
from test_jobs_slurm import cluster_of, pytestmark  # noqa: F401

EPILOG = BUILD / "slurm/epilog"
DAEMON = 1  # the other user
# For each way to end: its user, its options, and its script.
JOBS = {
    "fine": (NOBODY, "-c2 --mem=300 -t30",
             "srun -c2 time -o fine.time -f '%U %S' steps hold 64 burn 700 copy 256 sleep 1500"),
    "greedy": (DAEMON, "--mem=40", "steps sleep 1000 hold 30 fork 3 sleep 60000"),
    "broken": (NOBODY, "--mem=100", "sh -c 'ulimit -c 0; sleep 1.5; kill -SEGV $$'"),
    "slow": (DAEMON, "--mem=100 -t1", "sleep 600"),
    "array": (NOBODY, "--mem=100 -a7", "exit 3"),
}


@pytest.fixture(scope="module")
def site(programs):
    """A cluster with the service and the epilog, to which all the jobs have been submitted."""
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "epilog").write_text(
            f"#!/bin/sh\nexport PROCTOP={programs}/proctop PROCTOP_RECORDINGS={folder}/recordings "
            f"PROCTOP_JOB_REPORTS={folder}/reports\nexec {EPILOG}\n")
        (folder / "epilog").chmod(0o755)
        (folder / "reports").mkdir(0o711)
        for old, days in ("90.html", 29), ("91.html", 27), ("notes.txt", 29):
            (folder / "reports" / old).touch()
            os.utime(folder / "reports" / old, (0, time.time() - days * 86400))
        # Slurm looks at memory seldom enough for a sample to see a job above its limit.
        settings = f"Epilog={folder}/epilog\nJobAcctGatherFrequency=task=8"
        for cluster in cluster_of("OverMemoryKill", programs, SLURM_NODE_EXTRA=settings):
            cluster.reports = folder / "reports"
            cluster.spawn(*cluster.command(
                [programs / "proctop", "--record", f"{folder}/recordings/", "-d", 0.5], 0))
            wait_for(lambda: any(file.stat().st_size for file in folder.glob("recordings/*")), "a sample")
            cluster.jobs = {
                job: cluster.run("sbatch", "--parsable", "-J", job, *options.split(), "--wrap",
                                 f"PATH={programs}:$PATH; {script}", user=user)
                for job, (user, options, script) in JOBS.items()}
            # A limit is a minute at least. Slurm looks at them every 30 s.
            wait_for(lambda: cluster.run("squeue", "-ho", "%T", "-j", cluster.jobs["slow"]) == "RUNNING",
                     "the slow job")
            cluster.run("scontrol", "update", f"job={cluster.jobs['slow']}", "EndTime=now+2")
            yield cluster


def page_of(site, job):
    path = site.reports / f"{site.jobs[job]}.html"
    errors = site.reports / "errors.log"
    wait_for(lambda: path.exists() or (errors.exists() and errors.read_text()), "the page", timeout=90)
    assert errors.read_text() == ""
    return Page(path.read_text())


def test_a_job_that_succeeds(site):
    page = page_of(site, "fine")

    assert "Succeeded Its script exited with status 0" in page.text
    assert [page.row(name)[0] for name in ("CPUs, on average", "Memory, at the peak", "Time")] == [
        "2", "300M", "30m00s"]
    # On a busy machine, srun and the program may both wait for a CPU.
    assert re.search("sbatch --cpus-per-task=[12] --mem=112M --time=00:06:00", page.text)


def test_its_totals_are_those_of_time(site):
    page_of(site, "fine")
    site.run(site.programs / "proctop", "--replay", site.reports.parent / "recordings", "-j",
             site.jobs["fine"], "--report", "fine.json")
    data = json.loads(Path(site.folder, "fine.json").read_text())
    (steps,) = [row for row in data["programs"] if row["name"] == "steps"]

    # time prints hundredths, rounded down.
    timed = sum(map(float, Path(site.folder, "fine.time").read_text().split())) + 0.01
    assert steps["cpu_time"] == approx(timed, abs=0.015)
    assert (data["read_total"], data["write_total"]) == approx((256 * MIB, 128 * MIB), rel=0.02)


def test_a_job_that_is_killed_for_memory(site):
    page = page_of(site, "greedy")

    assert "Killed for lack of memory Its summed RSS had reached" in page.text
    assert "above its limit of 40M" in page.text and "sbatch" not in page.text


def test_a_job_that_segfaults(site):
    page = page_of(site, "broken")

    assert "Crashed: Segmentation fault" in page.text and "SIGSEGV" in page.text
    assert "sbatch" not in page.text


def test_an_element_of_an_array_that_is_too_short_for_a_sample(site):
    assert "Failed" in page_of(site, "array").text and "status 3" in page_of(site, "array").text
    assert (site.reports / f"{site.jobs['array']}_7.html").exists()


def test_a_page_is_its_owners_alone_and_has_nothing_of_others(site):
    for job, other, others_word in ("fine", DAEMON, "daemon"), ("greedy", NOBODY, "nobody"):
        assert others_word not in page_of(site, job).text and "slurmstepd" not in page_of(site, job).text
        path, owner = site.reports / f"{site.jobs[job]}.html", JOBS[job][0]
        asked = [site.programs / "proctop", "-j", site.jobs[job], "-d", "0.1", "--job-reports", site.reports]

        assert (path.stat().st_uid, stat.S_IMODE(path.stat().st_mode)) == (owner, 0o400)
        for user in owner, other:
            read, told = (subprocess.run(words, capture_output=True, text=True, check=False, **as_user(user))
                          for words in (["cat", path], asked))
            assert (read.returncode == 0) == (f"its report is {path}" in told.stderr) == (user == owner)


def test_old_pages_are_deleted(site):
    page_of(site, "fine")

    assert [(site.reports / name).exists() for name in ("90.html", "91.html", "notes.txt")] == [
        False, True, True]


def test_a_live_report_has_the_totals_of_sstat(site):
    job, _ = site.start_step("--mem=200", f"{site.programs}/steps burn 300 copy 128; exec "
                             f"{site.programs}/steps hold 32 listen 60000", NOBODY)
    live = site.spawn(*site.command([site.programs / "proctop", "-j", job, "-d", 0.2, "--report",
                                     "live.json"], NOBODY))
    path = Path(site.folder, "live.json")
    wait_for(lambda: path.exists() and site.sstat(job)[0] > 32 * MIB, "a report, and Slurm's poll")
    figures = site.sstat(job)
    site.run("scancel", job)

    assert live.wait(timeout=60) == 0
    data = json.loads(path.read_text())
    assert (data["rss_peak"], data["read_total"], data["write_total"]) == approx(figures, rel=0.02)
    assert data["ending"] == "cancelled" and "sbatch" not in data


def test_the_epilog_refuses_a_folder_that_a_user_can_change(site):
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        theirs, link = Path(name, "theirs"), Path(name, "link")
        theirs.mkdir()
        os.chown(theirs, NOBODY, NOBODY)
        link.symlink_to(theirs)
        for reports in theirs, theirs / "below", link, link / "below":
            result = subprocess.run(
                site.command(["SLURM_JOB_ID=1", "SLURM_JOB_UID=0", f"PROCTOP_JOB_REPORTS={reports}", EPILOG], 0),
                capture_output=True, text=True, check=True)

            assert "only root can change" in result.stderr and not list(theirs.iterdir())


def test_a_job_that_hits_its_time_limit(site):
    page = page_of(site, "slow")

    assert "Stopped at its time limit Slurm ended the job" in page.text and "sbatch" not in page.text
