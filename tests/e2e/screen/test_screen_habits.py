"""What people bring from htop and top: finding, folding, going back, and the pages to read."""

import pytest

from harness import NOBODY, needs_root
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
    trips = [("C", "End", "Escape"), ("J", "J"), ("x", "s", "w", "Escape"),
             ("S", "End", "m", "m"),
             ("g", "user", "Enter", "End", "g", "none", "Enter"), ("H", "H"),
             ("F4", "dog", "Enter", "Escape"), ("i", "Enter", "Escape", "Escape")]
    for keys in trips:
        screen.press(*keys, "k").until(f"Signal for backupd ({backupd})")
        screen.press("Escape").until(lambda frame: "F10" in frame.footer and frame.ids == [ant, backupd, dog])


def test_a_typed_pid_is_selected(show, trio):
    ant, backupd, dog = (process.pid for process in trio)
    screen = show("-o", "-pid", on=[1, *trio])
    screen.press(f"0{dog}", "k").until(f"Signal for dog ({dog})")
    screen.press("Escape").until_gone("Signal for")
    screen.press("#", "1", "Enter").until_selected(1)
    # The ones before another digit belong to the PID, and leave the screen as it was.
    before = screen.until("F10 Quit").place_of("COMMAND")
    screen.press("1119999999").until("PID: 1119999999")
    frame = screen.press("k").until("No listed row has PID 1119999999.")
    assert "Signal for" not in frame and frame.place_of("COMMAND") == before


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
    assert frame.search(r"^ CPU +Memory +General ") and frame.search(r"^ Command +\S*actor worker$")
    frame = screen.press("q", "m", "h").until("What the marks mean")
    assert frame.search(r"USS +Resident memory that no other") and "CPU used" not in frame
    assert frame.search(r"^ Columns of Memory +Move and look +Views$")
    frame = screen.resize(80, 24).until(" 1-22 of ")
    assert "What the marks mean" not in frame


def test_filters_on_text_and_on_columns(show, trio):
    ant, backupd, dog = (process.pid for process in trio)
    tell(trio[2], "hold 30")
    screen = show("-o", "-pid", on=trio)
    screen.press("F4", "ant|dog", "Enter").until_ids(ant, dog)
    screen.press("Escape").until_ids(ant, backupd, dog)
    screen.press("O", "uss>20X", "Enter").until("the unit is unknown")
    screen.press("BSpace", "M", "Enter").until_ids(dog)
    screen.press("S").until("uptime")
    screen.press("S", "Escape").until_ids(ant, backupd, dog)
    screen.press("o", "RES<20M", "Enter").until_ids(ant, backupd)


@needs_root
def test_the_environment_is_its_owners_to_see(show, spawn):
    env = {"ZED": "last", "TOKEN": "a=b\tc\x1b[2J\nd"}
    ours, theirs = spawn("/bin/sleep", 90, env=env, user=NOBODY), spawn("/bin/sleep", 90, env=env)
    screen = show(on=[ours, theirs], user=NOBODY)
    frame = screen.press("#", str(ours.pid), "$").until("ZED")
    assert frame.lines[1:3] == [" TOKEN  a=b\ufffdc\ufffd[2J\ufffdd", " ZED    last"]
    screen.press("q", "#", str(theirs.pid), "Enter", "C-n").until("Only the process's owner and root")
    screen.press("q", "[").until("past")
    screen.press("$").until("can be shown only live")


def test_open_files_and_locks(show, actor, spawn, home):
    (home / "notes").write_text("text")
    holder = spawn("flock", "-F", home / "db.lock", "sleep", 90)
    reader = actor("reader", f"open {home}/notes")
    screen = show(on=[holder, reader], size=(160, 30))
    assert "db.lock" not in screen.press("#", str(reader.pid), "l").until("/notes")
    screen.press("l").until(lambda frame: "db.lock" in frame and "/notes" in frame)
    screen.press("X").until(lambda frame: "flock-w" in frame and "/notes" not in frame)
    screen.press("X").until_selected(reader.pid)


@needs_root
def test_an_environment_that_hangs_holds_up_no_signal(show, stall, home):
    [stalled] = stall(home).stalled
    screen = show("--no-counters", on=[stalled])
    screen.press("$").until(lambda frame: "Environment of" in frame and "Reading..." in frame)
    screen.press("q", "k", "cont", "Enter", "y").until(lambda frame: frame.search(rf"Sent SIGCONT to \S+ \({stalled}\)"))
