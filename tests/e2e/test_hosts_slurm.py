"""-j ID -A, through the srun of a real Slurm, as an ordinary user."""
import json
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import NOBODY, RIGS, Proctop, needs, needs_root
from nodes import cause, states

pytestmark = [needs_root, needs("slurmctld", "slurmd", "srun", "munged", "ip", "setpriv")]

RIG = RIGS / "slurm-node"
# The job holds all the node's CPUs and memory, so only an overlapping step can start.
SCRIPT = r"""
within() { timeout 60 sh -c "until $1; do sleep 0.05; done" || { echo "never: $1" >&2; exit 1; }; }
agent_step() { squeue -hs -j $job -o '%i %j' | sed -n 's/ proctop$//p'; }

job=$(sbatch --parsable -o /dev/null -c2 --mem=4096 --wrap 'touch started; exec sleep 600')
waiting=$(sbatch --parsable -o /dev/null --wrap true)
within 'test -e started'
proctop -A -j $waiting 2>waiting
proctop -A -j 999 2>unknown
proctop -j $waiting -n1 -d0.1 --no-counters >/dev/null 2>local

SLURM_LABELIO=1 SLURM_NTASKS=8 proctop -A -j $job -f json -d 0.2 --no-counters --timeout 30 \
    --view jobs --columns job,count,rss,cpu_alloc >reports &
within 'grep -qw count reports'
proctop -f json -n1 -d0.1 --no-counters -j $job --columns name,rss >members
scancel --signal=KILL "$(agent_step)"
within 'grep -q down reports'
within 'sed "1,/down/d" reports | grep -qw count'
kill -KILL $!
within "! squeue -hs -j $job | grep -q proctop"
squeue -h -j $job -o %T >state
"""


@pytest.fixture(scope="module")
def outputs(programs):
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        env = {**Proctop(programs, folder).env, "SLURM_NODE_CPUS": "2"}
        env["PATH"] = f"{programs}:{env['PATH']}"
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        result = subprocess.run([RIG, "--", *user, "sh", "-c", SCRIPT], cwd=folder, env=env,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True,
                                timeout=200, check=False)
        texts = {path.name: path.read_text() for path in folder.iterdir()}
        assert result.returncode == 0, (result.stderr, texts.get("reports", "")[-1500:])
        return texts


def reports_of(outputs):
    return [json.loads(line) for line in outputs["reports"].split("\n")[:-1]]


def test_the_job_is_reached_and_its_agent_is_not_summed(outputs):
    first = reports_of(outputs)[0]
    (member,) = json.loads(outputs["members"])["rows"]

    assert states(first) == {"localhost": "up"} and member["name"] == "sleep"
    assert [(row["count"], row["rss"], row["cpu_alloc"]) for row in first["rows"]] == [
        (1, member["rss"], 2)]


def test_a_killed_agent_is_marked_and_started_again(outputs):
    reports = reports_of(outputs)
    down = [report for report in reports if states(report)["localhost"] == "down"]

    assert down and cause(down[0], "localhost") and not down[0]["rows"]
    assert reports[-1]["rows"][0]["count"] == 1


def test_the_job_outlives_the_viewer(outputs):
    assert outputs["state"] == "RUNNING\n"


def test_a_job_that_is_not_running_is_refused(outputs):
    assert "is PENDING; -A needs one that is running" in outputs["waiting"]
    assert "Invalid job id" in outputs["unknown"] and outputs["unknown"].count("\n") == 1


def test_j_alone_stays_local_and_suggests_all_nodes(outputs):
    assert "no process on this node" in outputs["local"] and "-A" in outputs["local"]
