"""Findings about the jobs of a real Slurm, which has no cgroups here."""
import json
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from findings import MOST_REPORTS, kinds_of, median, steady
from harness import MIB, RIGS, Proctop, needs, needs_root
from screen import needs_tmux, terminal

pytestmark = [needs_root, needs("slurmctld", "slurmd", "srun", "munged", "ip", "taskset")]

RIG = RIGS / "slurm-node"
SCRIPT = """
start() {
    name=$1 options=$2
    shift 2
    srun -u --cpu-bind=none $options sh -c 'echo $SLURM_JOB_ID; exec "$@"' sh "$@" >$name &
}
start idle '-c4 --mem=100' ./trouble hold 1
start half '-c2 --mem=100' ./trouble spin $CPU
start crowded '-n3 -O -c1 --mem=100' taskset -c $CPU ./trouble spin $CPU
start bound '-n2 -c1 --mem=100' taskset -c $CPU ./trouble spin $CPU
start leak '-c1 --mem=400' ./trouble grow 2048 200
for name in idle half crowded bound leak; do
    timeout 60 sh -c "until grep -q ok $name; do sleep 0.1; done" || exit
done
./proctop -f json -n $MOST_REPORTS --no-counters --columns pid --record recording | while read -r report; do
    printf '%s\\n' "$report"
    [ "$(echo "$report" | grep -o '"kind"' | wc -l)" -lt 4 ] || break
done >reports
"""


@pytest.fixture(scope="module")
def cluster(programs):
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        folder = Path(name)
        for program in "proctop", "trouble":
            (folder / program).symlink_to(programs / program)
        env = {**Proctop(programs, folder).env, "SLURM_NODE_CPUS": "16",
               "MOST_REPORTS": str(MOST_REPORTS),
               "CPU": str(min(os.sched_getaffinity(0)))}
        result = subprocess.run([RIG, "--", "sh", "-c", SCRIPT], cwd=folder, env=env, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True, timeout=150,
                                check=False)
        assert result.returncode == 0, result.stderr
        yield SimpleNamespace(
            recording=folder / "recording",
            jobs={job: (folder / job).read_text().split()[0]
                  for job in ("idle", "half", "crowded", "bound", "leak")},
            reports=[json.loads(line) for line in (folder / "reports").read_text().splitlines()])


def only_findings(cluster, name, kind):
    job = cluster.jobs[name]
    findings = steady(cluster.reports, kind, job=job)

    assert kinds_of(cluster.reports, job=job) == {kind}
    assert findings[-1]["text"].startswith(f"job {job}: ")
    return findings


def test_a_job_that_leaves_its_cpus_idle(cluster):
    finding = only_findings(cluster, "idle", "cpu_idle_allocation")[-1]

    assert "uses 0.0 of its 4 CPUs" in finding["text"]
    assert (finding["cpus"], finding["cpus_used"]) == (4, 0)


def test_a_job_that_wants_half_of_its_cpus_has_none(cluster):
    assert not kinds_of(cluster.reports, job=cluster.jobs["half"])


def test_tasks_on_one_cpu_are_confined_together(cluster):
    findings = only_findings(cluster, "crowded", "cpu_confined")

    assert median(findings, "threads") == 3
    assert any("3 processes share 1 allowed CPU and wait" in each["text"] for each in findings)


def test_tasks_on_one_of_their_jobs_two_cpus_need_other_binding(cluster):
    assert "bind each to its own" in only_findings(cluster, "bound", "cpu_confined")[-1]["text"]


def test_growth_toward_the_memory_that_was_asked_for(cluster):
    finding = only_findings(cluster, "leak", "memory_growth")[-1]

    assert "s reaches its 400M limit;" in finding["text"] and finding["mem_limit"] == 400 * MIB


@needs_tmux
def test_enter_goes_to_the_jobs_row_in_a_replay(cluster, proctop, terminal):
    screen = terminal(*proctop.command("--replay", cluster.recording), size=(120, 30))

    screen.until("Processes")
    screen.press("}").until("(1 of 4)")
    screen.press("!", "End").until("cpu_idle_allocation, first seen")
    screen.press("Enter").until(lambda frame: "[Jobs]" in frame
                                and frame.selected.split()[:1] == [cluster.jobs["idle"]])
