"""A job that is submitted again with proctop's advice runs to its end, on a Slurm that enforces it."""
import re
import subprocess

import pytest

from harness import NOBODY
from test_jobs_slurm import cluster_of, pytestmark  # noqa: F401

# Slurm looks once a second.
HOLD = "sleep 2300"


@pytest.fixture(scope="module")
def cluster(programs):
    yield from cluster_of("OverMemoryKill", programs)


def start(cluster, line):
    words = line.replace("proctop", f"{cluster.programs}/proctop --no-counters")
    words = words.replace("steps", f"{cluster.programs}/steps")
    return subprocess.Popen(cluster.command(words.split(), NOBODY), stdin=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True)


def finish(job):
    return job.communicate(timeout=90)[1], job.returncode


def advice_in(text):
    (advice,) = re.findall(r"Would fit (--cpus-per-task=\d+ --mem=\d+[MG])", text)
    return advice


def test_with_the_advice_it_runs_to_its_end_and_with_too_little_it_is_killed(cluster):
    lines = [f"srun -n4 {{}} proctop -- steps hold 48 {HOLD}",
             f"srun -n1 {{}} proctop -- steps hold 40 fork 7 {HOLD}"]
    trials = [start(cluster, line.format("--mem=1G")) for line in lines]
    advice = [advice_in(finish(trial)[0]) for trial in trials]
    # Not a share of the advice, which other tests' tmpfs files can raise: test_sizing.py bounds that.
    too_little = [re.sub(r"--mem=\w+", "--mem=120M", words) for words in advice]
    fitted = [start(cluster, line.format(words)) for line, words in zip(lines, advice)]
    starved = [start(cluster, line.format(words).replace(HOLD, "sleep 30000"))
               for line, words in zip(lines, too_little)]

    assert [finish(job)[1] for job in fitted] == [0, 0]
    for text, status in map(finish, starved):
        assert status and "exceeded" in text.lower() and "Would fit" not in text


def test_a_wrapped_srun_gets_no_advice(cluster):
    text, status = finish(start(cluster, "proctop -- srun --mem=200 steps hold 64"))

    assert status == 0 and "Advice    none: srun starts" in text and "--mem" not in text
