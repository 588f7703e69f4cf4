"""The commands of doc/recipes.md, run as they stand, answer their questions."""
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fake_gpus import gpus, nvml_library  # noqa: F401
from harness import needs, wait_for

PAGE = Path(__file__).resolve().parents[3] / "doc/recipes.md"
RECIPES = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", PAGE.read_text(), re.M))
JOB = {"SLURM_JOB_ID": "4711", "SLURM_STEP_ID": "0", "SLURM_CPUS_ON_NODE": "1", "SLURM_GPUS_ON_NODE": "2"}
# Sends to itself, and writes to a file, some hundred times a second.
MOVER = """
import os, socket, time
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
peer, file = server.accept()[0], os.open("out.dat", os.O_WRONLY | os.O_CREAT)
print(server.getsockname()[1], flush=True)
while True:
    client.send(bytes(4096))
    os.write(file, peer.recv(4096))
    time.sleep(0.004)
"""


@pytest.fixture
def follow(proctop, home):
    """Runs a recipe's commands in a shell, and holds the output of each to a pattern."""
    (home / ".config/proctop").mkdir(parents=True)
    (home / ".config/proctop/config").write_text("delay = 0.05\n")

    def run(question, *patterns, pid=None, port=None, env=None):
        found = re.findall(r"^\$ (.*)|^(proctop -.*)|^\|.*?`(proctop [^`]*)`", RECIPES[question], re.M)
        commands = ["".join(groups) for groups in found]
        variables = {**proctop.env, **(env or {}), "PATH": f"{Path(proctop.path).parent}:{os.environ['PATH']}"}

        assert len(commands) == len(patterns), commands
        for command, pattern in zip(commands, patterns):
            typed = re.sub(r"812|8888", lambda match: str(pid if match[0] == "812" else port), command)

            def answers(typed=typed, pattern=pattern):
                result = subprocess.run(typed, shell=True, cwd=home, env=variables, text=True, timeout=60,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
                print(f"$ {typed}\n{result.stdout}")
                return re.search(pattern, f"{result.stdout}\nexit {result.returncode}", re.M | re.S)

            wait_for(answers, f"{pattern} from {typed}")  # a starved workload may sit out an interval

    return run


@pytest.fixture
def in_job(spawn, home):
    return lambda *command: spawn.workload(*command, cwd=home, env=JOB)


@pytest.fixture
def mover(spawn, home):
    process = spawn(sys.executable, "-IS", "-c", MOVER, cwd=home, stdout=subprocess.PIPE)
    return process.pid, int(process.stdout.readline())


@pytest.fixture
def victim(proctop, spawn, home, in_job):
    """The PID of job 4711's process, whose death by SIGKILL is recorded in history/."""
    process = in_job("actor", "victim")
    recorder = spawn(*proctop.command("--record", "history/", "-d", 0.05, "-f", "json", "-j", 4711),
                     cwd=home, env=proctop.env, stdout=subprocess.PIPE, text=True)
    recorder.stdout.readline()
    process.kill()
    assert any('"killed"' in line for _, line in zip(range(300), recorder.stdout))
    recorder.stdout.readline()
    recorder.terminate()
    recorder.communicate()
    return process.pid


def write_solver(home, line):
    (home / "solver").write_text(f"#!/bin/sh\n{line}\n")
    (home / "solver").chmod(0o755)


def test_every_recipe_has_its_test():
    assert set(RECIPES) == set(re.findall(r'follow\("(.*?\?)"', Path(__file__).read_text()))


def test_what_to_request(follow, home, in_job):
    write_solver(home, "sleep 0.1")
    pid = in_job("trouble", "hold", 20).pid
    follow("What should I request?", r"Would fit --cpus-per-task=1 --mem=\d+M", r"^ *4711 .* 2\dM ",
           rf"GROW/s.*^ *{pid} ", r"20M .*\[anonymous\]", pid=pid)


def test_why_it_was_killed(follow, home, victim):
    write_solver(home, "ulimit -c 0; kill -SEGV $$")
    follow("Why was it killed?", "exit 139", r"^Crashed: Segmentation fault\n  .*SIGSEGV",
           rf"^ *{victim} [^\n]* KILL ", "exit 0")
    assert "SIGKILL" in (home / "job.html").read_text()


def test_what_it_waits_for(follow, in_job):
    holder = in_job("waiter", "flock", "db.lock").pid
    wait_for(lambda: f" WRITE {holder} " in Path("/proc/locks").read_text(), "the lock")
    waiter = in_job("waiter", "flock", "db.lock").pid
    cause = rf"lock on db.lock, held by waiter \({holder}\)"
    follow("What is it waiting for?", cause, cause, rf"^ *{holder} [^\n]*flock-w", pid=waiter)


def test_why_a_job_is_slow(follow, in_job):
    """The finding takes seconds to show, and has tests of its own."""
    pid = in_job("trouble", "spin", min(os.sched_getaffinity(0))).pid
    follow("Why is my job slow?", rf"^ *{pid} .*exit 0", r"WAIT% +ALLOWED +MAJF/s.*^ *\d+ R ",
           r"trouble +spin")


def test_who_hits_the_disk(follow, mover):
    pid, _ = mover
    follow("Who is hitting the disk?", r"DISK-R/s +DISK-W/s +\+CHILD/s.*exit 0", r"USER$.*\d[KM] [^\n]* total$",
           r"\d[KM] [^\n]*/out.dat", r" /dev/shm$", r"BUSY%.*exit 0", pid=pid)


def test_who_uses_the_network(follow, mover):
    pid, port = mover
    follow("Who is using the network?", rf"^ *{pid} [^\n]*\d[KM] [^\n]* {port} ", r"USER$.*\d[KM] [^\n]* total$",
           rf"connected[^\n]*:{port}", rf"^ *{pid} [^\n]*listen", pid=pid, port=port)


@needs("cc")
def test_whether_the_gpu_is_used(follow, in_job, gpus):
    pid = in_job("actor", "trainer").pid
    gpus.play("gpu id=0 busy=90 used=500 total=1000", f"process pid={pid} mem=500 busy=90",
              "gpu id=1 busy=0 used=0 total=1000")
    follow("Is the GPU used?", r"^4711 +2 +45.0 +90.0 +500M +0$", r" 90.0 [^\n]*4711", rf"^ *{pid} [^\n]*trainer",
           env=gpus.env)


def test_what_happened_last_night(follow, victim):
    follow("What happened last night?", rf"victim \({victim}\): killed by SIGKILL", r"mean of .*PSS-MAX [^\n]*USER$.*exit 0",
           rf"^ *{victim} [^\n]*victim")
