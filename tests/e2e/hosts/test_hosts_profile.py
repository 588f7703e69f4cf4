"""Profiles of other nodes. Each node has its own PIDs, and programs that only it can see."""
import re
import sys

import pytest
from pytest import approx

from harness import needs, needs_root
from nodes import stand_ins
from optimised import BURN_LINE, LANGUAGES, compile_source
from screen import needs_tmux, show, terminal

pytestmark = [needs_root, needs("gcc", "unshare")]

# The node ends with its agent. The program's only copy is in the node's own /mnt.
NODE = ("exec unshare --pid --kill-child --mount-proc sh -c "
        "'mount -t tmpfs none /mnt; mv {name}.built /mnt/solver; (/mnt/solver 10000 &) ; exec {agent}'")


@pytest.fixture
def nodes(proctop, home, stand_ins):
    """Options for nodes whose solver has the same PID, and a caller that is named for the node."""
    compiler, language, source = LANGUAGES["c"]

    def options(*names, **more_options):
        for name in names:
            compile_source(home / f"{name}.built", compiler, language, source, "-g", f"-Dheavy=on_{name}")
        lines = {name: NODE.format(name=name, agent=f"{proctop.path} --agent {more_options.get(name, '')}")
                 for name in names}
        return [*stand_ins(**lines), "-F", "solver"]

    return options


def test_the_samples_of_all_nodes_add_up_under_their_own_names(proctop, nodes):
    report = proctop.report(*nodes("n1", "n2"), "--view", "profile", delay=1)
    rows = {row["function"]: row for row in report["rows"]}

    assert rows["burn"]["self"] > 80 and rows["main"]["total"] > 95 and "host" not in rows["burn"]
    assert min(rows["on_n1"]["total"], rows["on_n2"]["total"]) > 5
    assert rows["on_n1"]["total"] + rows["on_n2"]["total"] == approx(rows["main"]["total"], abs=0.2)
    assert report["profile"]["samples"] == sum(row["samples"] for row in report["rows"])


def test_one_pid_on_two_nodes_is_two_processes(proctop, nodes):
    rows = proctop.report(*nodes("n1", "n2"), "--group", "process", delay=0.5)["rows"]

    assert sorted(row["host"] for row in rows) == ["n1", "n2"] and rows[0]["pid"] == rows[1]["pid"]


def test_folded_stacks_name_the_node_that_they_lack(proctop, nodes):
    result = proctop.run(*nodes("n1", "n2", n2="--no-counters"), "-f", "folded", "-n", 2, "-d", 0.3)

    assert len(re.findall(r"^solver;_start;.*;main;on_n1;burn \d+$", result.stdout, re.M)) == 2
    assert "on_n2" not in result.stdout and "On n2, nothing is sampled: " in result.stderr


def test_python_functions_travel_too(proctop, home, stand_ins):
    (home / "job.py").write_text("def spin():\n    while True: pass\nspin()\n")
    node = f"exec unshare --pid --kill-child --mount-proc sh -c '({sys.executable} job.py &); exec {proctop.path} --agent'"
    report = proctop.report(*stand_ins(n1=node), "-F", "job.py", "--python", count=3, delay=0.3)

    assert report["rows"][0]["function"] == "spin (job.py:1)"


@needs_tmux
@pytest.mark.threaded
def test_p_on_a_node_samples_its_selected_processes(show, nodes):
    screen = show(*nodes("n1", "n2"), "--view", "hosts", "--sort", "host", ready="n2")
    screen.press("End").until(lambda frame: "n2" in frame.selected)

    assert "on_n1" not in screen.press("p").until("on_n2")


@needs_tmux
@pytest.mark.threaded
def test_p_samples_one_row_of_another_node_down_to_its_lines(show, nodes):
    screen = show(*nodes("n1", "n2"), "--sort", "host", ready="solver")
    screen.until(lambda frame: frame.text.count("/mnt/solver") == 2)
    screen.press("End").until(lambda frame: "n2" in frame.selected)

    frame = screen.press("p").until("on_n2")
    assert "on_n1" not in frame
    screen.press("Home").until(lambda frame: frame.selected.endswith("burn"))
    screen.press("Enter").until(f"n2.c:{BURN_LINE}")
