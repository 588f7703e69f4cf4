"""The screen with many nodes: a few, and so many that their table is built on another thread."""
import pytest

from nodes import simulated, stand_ins
from screen import needs_tmux, show, terminal

pytestmark = [needs_tmux, pytest.mark.threaded]


@pytest.fixture(params=[20, 3000], ids=["small", "large"])
def processes(request):
    return request.param


@pytest.fixture
def screen(show, stand_ins, processes):
    nodes = stand_ins(n1=simulated(processes, 96), n2=simulated(processes, 12),
                      n3=simulated(processes, 94), n4="echo out of order >&2")
    started = show(*nodes, "-d", "0.3")
    started.until(lambda frame: frame.search(rf"4 nodes, 1 down .* {3 * processes} proc")
                  and frame.search(r"^ n1 +1000 mara .* 96\.0 ")
                  and "CPU  67% of 48" in frame)  # every node has its rates
    return started


def test_the_hosts_view_leads_to_the_odd_nodes_processes(screen):
    frame = screen.press("n").until("CPU 12%, usual 94%")
    assert "down: out of order" in frame.line_with("!n4") and "usual" in frame.line_with("!n2")

    screen.press("Home", "Down").until(lambda frame: frame.selected.startswith("!n2"))
    frame = screen.press("Enter").until(lambda frame: frame.row(1000).get("CPU%") == "12.0")
    assert frame.lines[0].startswith("n2  up") and "HOST" not in frame and "n2 (Esc)" in frame
    screen.press("m").until(lambda frame: frame.row(1000).get("PSS") == "50M" and "n2 (Esc)" in frame)

    screen.press("Escape").until(lambda frame: "[Hosts]" in frame and frame.selected[:3] == "!n2")


def test_groups_span_the_nodes_and_open(screen, processes):
    screen.press("g", "user", "Enter")
    screen.until(lambda frame: frame.search(rf" {3 * processes - 48}\+ .* root$")
                 and frame.search(r" 48\+ .* 3232\+ .* mara$"))
    screen.press("Home", "a").until(lambda frame: frame.search(r"In user mode +3232"))
    screen.press("x", "Enter").until(lambda frame: frame.search(r"^ n1 +1000 mara"))
    screen.press("Escape", "u", "root", "Enter").until_gone("mara")


def test_the_selection_stays_on_its_node(screen):
    screen.press("Home", *["Down"] * 16).until(lambda frame: frame.selected.split()[:2] == ["n3", "1000"])
    frame = screen.press("N").until("PID▴")
    assert frame.selected[1:].split()[:2] == ["n3", "1000"]


def test_the_recent_past_keeps_all_nodes(screen):
    for _ in range(2):
        clock = screen.frame().lines[0]
        screen.until(lambda frame, clock=clock: frame.lines[0] != clock)
    frame = screen.press("{").until(lambda frame: "paused" in frame.lines[0] or "ago" in frame.lines[0])
    assert "4 nodes" in frame


def test_the_hosts_view_steps_back_after_a_view_with_panes(screen):
    screen.until("its own")
    screen.press("n").until("CPU 12%, usual 94%")
    for _ in range(3):
        clock = screen.frame().lines[0]
        screen.until(lambda frame, clock=clock: frame.lines[0] != clock)
    screen.press("[").until(lambda frame: "past" in frame.lines[0] and "[Hosts]" in frame)


@pytest.mark.parametrize("view", ["hosts", "jobs", "cpus"])
def test_details_and_chosen_columns_of_rows_that_are_no_processes(show, stand_ins, view):
    screen = show(*stand_ins(n1=simulated()), "--view", view, "--columns", "cpu")
    screen.until(lambda frame: frame.selected)

    screen.press("c", "a").until("goes back")
    screen.press("Escape").until_gone("goes back")


def test_signals_and_renice_are_off(screen):
    assert "Kill" not in screen.frame().footer
    for key in "k", "r", "F8":
        screen.press("Down").until_gone("are off")
        screen.press(key).until("Signals and other changes are off")
