"""Profiles of other nodes. Each node has its own PIDs, and programs that only it can see."""
import re

import pytest
from pytest import approx

from harness import needs, needs_root
from nodes import simulated, stand_ins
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

    def options(*names, **others):
        for name in names:
            compile_source(home / f"{name}.built", compiler, language, source, "-g", f"-Dheavy=on_{name}")
        agent = f"{proctop.path} --agent"
        return [*stand_ins(**{name: NODE.format(name=name, agent=agent) for name in names}, **others),
                "-F", "solver"]

    return options


def test_the_samples_of_all_nodes_add_up_under_their_own_names(proctop, nodes):
    report = proctop.report(*nodes("n1", "n2"), "--view", "profile", "-d", 1)
    rows = {row["function"]: row for row in report["rows"]}

    assert rows["burn"]["self"] > 80 and rows["main"]["total"] > 95 and "host" not in rows["burn"]
    assert min(rows["on_n1"]["total"], rows["on_n2"]["total"]) > 5
    assert rows["on_n1"]["total"] + rows["on_n2"]["total"] == approx(rows["main"]["total"], abs=0.2)
    assert report["profile"]["samples"] == sum(row["samples"] for row in report["rows"])


def test_one_pid_on_two_nodes_is_two_processes(proctop, nodes):
    rows = proctop.report(*nodes("n1", "n2"), "--group", "process", "-d", 0.5)["rows"]

    assert sorted(row["host"] for row in rows) == ["n1", "n2"] and rows[0]["pid"] == rows[1]["pid"]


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
