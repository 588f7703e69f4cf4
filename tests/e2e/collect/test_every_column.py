"""A column whose source nothing asks for would be pending for ever."""
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from fake_gpus import gpus, nvml_library  # noqa: F401
from harness import status_of



def columns_by_view(proctop):
    listing = {}
    for section in proctop.output("--list-columns").strip().split("\n\n"):
        title, *lines = section.splitlines()
        view = title.split()[2] if title.startswith("# --view") else "cpu"
        listing[view] = [line.split()[0] for line in lines]
    return listing


def never_answered(proctop, columns, *options):
    """Those that are pending in every report. The run ends as soon as there are none."""
    waiting = set(columns)
    command = proctop.command("-f", "json", "-n", 200, "-d", 0.02, "--columns", ",".join(columns),
                              *options)
    with subprocess.Popen(command, env=proctop.env, stdout=subprocess.PIPE) as run:
        while waiting and (line := run.stdout.readline()):
            if rows := json.loads(line)["rows"]:
                waiting = {name for name in waiting
                           if any(status_of(row, name) == "pending" for row in rows)}
        run.kill()
    return waiting


def test_each_column_of_a_process_gets_an_answer_on_its_own(proctop, spawn):
    """Side by side, one column's files could hide that another asks for none."""
    pid = spawn.workload("scripted_proc").pid
    columns = columns_by_view(proctop)["cpu"]
    assert {"pid", "pss", "fds", "ipc"} <= set(columns)
    with ThreadPoolExecutor(8) as pool:
        assert not set().union(*pool.map(lambda name: never_answered(proctop, [name], "-p", pid),
                                         columns))


def test_every_column_of_a_thread_and_of_every_other_view_gets_an_answer(proctop, gpus, spawn):
    pid = spawn("sh", "-c", "while :; do :; done").pid
    gpus.play("gpu id=0 busy=9 used=1 total=9 watts=9", f"process pid={pid} mem=1 busy=9")
    proctop.env.update(gpus.env)
    listing = columns_by_view(proctop)
    assert not never_answered(proctop, listing.pop("cpu"), "-p", pid, "--threads")
    assert {"cpus", "files", "hosts"} <= set(listing)
    for view, columns in listing.items():
        scope = ["-p", pid] if view in ("maps", "files", "profile") else []
        assert not never_answered(proctop, columns, "--view", view, *scope), view
