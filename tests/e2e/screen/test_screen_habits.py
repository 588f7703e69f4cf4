"""What people bring from htop and top: finding, folding, going back, and the pages to read."""
import pytest

from screen import actor, needs_tmux, show, tell, terminal

pytestmark = needs_tmux


@pytest.fixture
def trio(actor):
    """By PID."""
    return [actor(name) for name in ("ant", "backupd", "dog")]


def test_the_chosen_row_survives_other_views(show, trio):
    ant, backupd, dog = (process.pid for process in trio)
    screen = show("-o", "-pid", on=trio)
    screen.press("/", "backupd", "Enter").until_selected(backupd)
    trips = [("Tab", "Tab", "Tab", "Tab", "Tab", "End", "Escape"), ("J", "J"), ("S", "End", "m", "m"),
             ("g", "user", "Enter", "End", "g", "none", "Enter"), ("H", "H"),
             ("F4", "dog", "Enter", "Escape"), ("i", "Enter", "Escape", "Escape")]
    for keys in trips:
        screen.press(*keys, "k").until(f"Signal for {backupd} (backupd)")
        screen.press("Escape").until(lambda frame: "F10" in frame.footer and frame.ids == [ant, backupd, dog])


def test_a_typed_pid_is_selected(show, trio):
    ant, backupd, dog = (process.pid for process in trio)
    screen = show("-o", "-pid", on=[1, *trio])
    screen.press(f"0{dog}", "k").until(f"Signal for {dog} (dog)")
    screen.press("Escape").until_gone("Signal for")
    screen.press("#", "1", "Enter").until_selected(1)


def test_fold_all_keeps_the_roots_open(show, spawn):
    top = spawn("sh", "-c", "(sleep 91 & sleep 92 & wait) & (sleep 93 & wait) & wait")
    screen = show("-t", "-F", "sleep 9")
    screen.until(lambda frame: len(frame.ids) == 6)
    screen.press("End", "*").until(lambda frame: len(frame.ids) == 3 and frame.text.count("─+ ") == 2)
    assert screen.frame().ids[0] == top.pid and screen.frame().selected_id == screen.frame().ids[2]
    screen.press("*").until(lambda frame: len(frame.ids) == 6)


def test_pages_have_sections_and_an_unbound_key_says_so(show, actor):
    worker = actor("worker", "threads 2")
    screen = show(on=[worker], size=(200, 50))
    screen.press("j").until("The key j does nothing; h lists the keys.")
    frame = screen.press("a").until(lambda frame: frame.search(r" Threads +3\b"))
    assert frame.search(r"^ General +CPU +Memory ") and frame.search(r"^ Command +\S*actor worker$")
    frame = screen.press("q", "m", "h").until("Columns of Memory")
    assert frame.search(r"USS +Resident memory that no other") and "CPU used" not in frame
    assert frame.place_of("What the marks mean")[0] > 100
    frame = screen.resize(80, 24).until(" 1-22 of ")
    assert "What the marks mean" not in frame
