"""What the screen remembers between runs. Each test has a home folder of its own."""
import os
import shutil

import pytest

from harness import NOBODY, needs, needs_root, wait_for
from screen import actor, needs_tmux, show, terminal

pytestmark = needs_tmux


@pytest.fixture
def state(home):
    return home / ".local/state/proctop/state"


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def quit_and_await(screen, state, text):
    """The file is written by a child, which may outlive a slow disk."""
    assert screen.press("q").exit_status() == 0
    wait_for(lambda: state.exists() and text in state.read_bytes(), "the state file")


def test_keys_are_remembered_below_options_and_edits(show, actor, proctop, home, state):
    worker, config = actor("worker"), home / ".config/proctop/config"
    put(config, b"sort = pid\n")
    screen = show("-K", on=[worker])
    screen.press("M", "t", "v", "f", "ppid", "Space", "F10").until("PPID")
    quit_and_await(screen, state, b"sort.processes = rss\n")
    assert config.read_bytes() == b"sort = pid\n"

    screen = show(on=[worker])
    frame = screen.until(lambda frame: frame.sorted_by == "RSS▾")
    assert "PPID" in frame.titles and " tree" in frame and "no kernel" not in frame
    assert "PPID" not in proctop.output("-bn1", "-d", 0.01, "-p", worker.pid)
    remembered = state.read_bytes()

    screen = show("-o", "user", "--group", "none", on=[worker])
    assert " tree" not in screen.until(lambda frame: frame.sorted_by == "USER▴")
    assert screen.press("q").exit_status() == 0 and state.read_bytes() == remembered

    # The second line only spells out the default, and still is an edit.
    put(config, b"sort = pss\ngroup = none\n")
    frame = show(on=[worker]).until(lambda frame: frame.sorted_by == "PSS▾")
    assert "PPID" in frame.titles and " tree" not in frame


def test_damage_stops_nothing_and_loses_nothing(show, actor, state):
    put(state, b"\xef\xbb\xbfSort.Processes = rss\r\nfrom-a-later-release = 1\r\n"
               b"columns.processes = pid,us\r\n\xff\x00junk")
    screen = show(on=[actor("worker")], ready="is damaged, and is ignored")
    screen.until(lambda frame: frame.sorted_by == "RSS▾" and "COMMAND" in frame.titles)
    quit_and_await(screen.press("t"), state, b"group = tree")
    assert state.read_bytes() == (b"Sort.Processes = rss\nfrom-a-later-release = 1\n"
                                  b"columns.processes = pid,us\n# \xff\x00junk\ngroup = tree\n")


@needs("strace")
def test_a_home_folder_that_hangs_does_not_stop_quitting(terminal, proctop, actor, state):
    """The rename that ends the saving is held up for a minute."""
    screen = terminal("env", f"ASAN_OPTIONS={proctop.traced_env['ASAN_OPTIONS']}", "strace", "-D", "-f", "-o",
                      "/dev/null", "-e", "trace=/^rename", "-e", "inject=/^rename:delay_enter=60s",
                      *proctop.command("-p", actor("worker").pid))
    screen.until("worker")
    tracer = next(line.split()[1] for line in open(f"/proc/{screen.pid}/status") if "TracerPid" in line)
    try:
        assert screen.press("t", "q").exit_status() == 0 and not state.exists()
    finally:
        os.kill(int(tracer), 9)
    wait_for(state.exists, "the saving to end by itself")


@needs_root
def test_root_leaves_a_users_state_alone(show, actor, home, state):
    put(state, b"group = tree\n")
    shutil.chown(home / ".local", NOBODY)
    screen = show(on=[actor("worker")], ready="The state file is ignored: '.local' is another user's")
    assert " tree" not in screen.until("worker")
    assert screen.press("M", "q").exit_status() == 0
    screen.until("cannot remember the screen")
    assert state.read_bytes() == b"group = tree\n"
