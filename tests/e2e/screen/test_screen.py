"""The first screen, and the keys that move about the table, order it and narrow it."""
import os
import pwd
import re

import pytest

from harness import NOBODY, needs_root
from screen import actor, as_both_users, mebibytes, needs_tmux, show, tell, terminal

pytestmark = needs_tmux


@pytest.fixture
def trio(actor):
    """By PID: small, large, middle."""
    return [actor("ant", "hold 4", arguments=["--six-legs"]), actor("whale", "hold 60"),
            actor("dog", "hold 24")]


def pane_value(frame, index, label):
    match = re.search(rf"(?:^|[| ]){label} +([^ |]+)", "|".join(frame.pane(index)))
    return match[1] if match else ""


@pytest.mark.smoke
@pytest.mark.threaded
@as_both_users
def test_first_screen(show, actor, user):
    worker = actor("worker", "hold 64", "child 1", "busy", user=user)
    screen = show(on=[worker], user=user)
    frame = screen.until(lambda frame: mebibytes(pane_value(frame, 1, "write")) > 0.1
                         and mebibytes(pane_value(frame, 0, "■")) > 0)

    assert re.search(r"up \S+ +load [\d.]+ +[\d.]+ +[\d.]+ +\d+ procs +\d+ running.* 0.1s +\d\d:\d\d:",
                     frame.lines[0])
    assert re.match(rf"CPU +\d+% of {os.cpu_count()} .* user \d+ +sys \d+ +iowait \d+", frame.lines[1])
    assert re.match(r"Mem +[\d.]+[MGT]/[\d.]+[MGT] .* available .* swap ", frame.lines[2])
    assert re.match(r"Disk r \S+ +w \S+ +Net in \S+ +out \S+", frame.lines[3])
    assert ("Pressure cpu" in frame.lines[3]) == os.path.exists("/proc/pressure/cpu")
    assert re.match(r"\[Processes\] +m:Mem\w* +i:I/O +e:Count\w* +w:Wait\w* +J:Jobs ", frame.lines[4])
    assert frame.sorted_by == "CPU%▾"
    assert frame.selected_id == worker.pid
    row = frame.row(worker.pid)
    assert row["USER"] == pwd.getpwuid(user or os.geteuid()).pw_name
    assert 64 <= mebibytes(row["RSS"]) <= 72 and 32 <= mebibytes(row["PSS"]) <= 40

    assert frame.search(rf"^┌ Memory.* worker \(PID {worker.pid}\) ─*┬ I/O ─.*┬ Counters ─+┐$")
    assert 64 <= mebibytes(pane_value(frame, 0, "RSS")) <= 72
    assert 32 <= mebibytes(pane_value(frame, 0, "PSS")) <= 40
    assert mebibytes(pane_value(frame, 0, "■")) < 8
    assert mebibytes(pane_value(frame, 1, "read")) > mebibytes(pane_value(frame, 1, "write"))
    assert pane_value(frame, 1, "disk") == "0"
    assert frame.footer.split("  ") == ["F1 Help", "F2 Columns", "F3 Search", "F4 Filter",
                                        "F5 Tree", "F6 Sort", "F9 Kill", "F10 Quit"]


@needs_root
def test_counter_pane_counts_every_thread(show, actor):
    worker = actor("worker", "busy")  # its main thread only waits
    show(on=[worker], size=(120, 24)).until(
        lambda frame: re.search(r"faults +[1-9][\d.]*K/s ·*[▂-▇]{2}", frame.pane_text(2)))


def test_steady_memory_draws_a_flat_line_and_growth_a_step(show, actor):
    worker = actor("worker", "hold 20")
    screen = show(on=[worker], size=(160, 35))
    screen.until(lambda frame: re.search(r"·[▃▄]{4,} ", frame.pane(0)[-1]))
    tell(worker, "hold 30")
    screen.until(lambda frame: re.search("▃.*▇ ", frame.pane(0)[-1]))


def test_a_large_terminal_gets_more_columns_and_taller_panes(show, trio):
    screen = show(on=trio)
    small = screen.frame()
    large = screen.resize(200, 50).until(lambda frame: "VIRT" in frame and len(frame.pane(0)) == 8)
    assert len(small.pane(0)) == 4
    assert set(small.titles.split()) < set(large.titles.split())


@as_both_users
def test_sort_keys(show, trio, user):
    ant, whale, dog = (process.pid for process in trio)
    screen = show(on=trio, user=user, size=(120, 24))
    screen.press("M").until_ids(whale, dog, ant)
    assert screen.press("R").until_ids(ant, dog, whale).sorted_by == "RSS▴"
    assert screen.press("I").until_ids(whale, dog, ant).sorted_by == "RSS▾"
    for key, title in [(">", "PSS▾"), ("<", "RSS▾"), ("T", "TIME▾"), ("P", "CPU%▾"), ("N", "PID▴")]:
        screen.press(key).until(lambda frame, title=title: frame.sorted_by == title)
    screen.until_ids(*sorted([ant, whale, dog]))


def test_sort_menu(show, trio):
    ant, whale, dog = (process.pid for process in trio)
    screen = show(on=trio)
    screen.press("F6").until("Sort by")
    screen.press("zzz", "Enter").until("no match")
    screen.press("C-u", "name", "Enter").until_ids(ant, dog, whale)
    screen.until("NAME▴")
    screen.press("F6", "rss").until(lambda frame: "Sort by" in frame and "rss" in frame.footer)
    assert "NAME▴" in screen.press("Escape").until_gone("Sort by")


def test_moving_and_scrolling(show, actor):
    parent = actor("parent")
    pids = sorted([parent.pid, *(tell(parent, "child 1") for _ in range(30))])
    screen = show("-o", "-pid", "--no-counters", on=pids)
    page = len(screen.until_selected(pids[0]).ids)
    for keys, index in [(["Down", "Down"], 2), (["Up"], 1), (["PgDn"], 1 + page), (["PgUp"], 1),
                        (["End"], -1), (["Down", "Up"], -2), (["Home"], 0), (["Up", "Down"], 1)]:
        screen.press(*keys).until_selected(pids[index])
    screen.wheel(is_down=True).until(lambda frame: frame.ids[:1] == [pids[3]])
    screen.wheel(is_down=False).until(lambda frame: frame.ids[:1] == [pids[0]])

    # A selected row that the order takes off the page stays in sight, at its edge.
    screen.press("R").until(lambda frame: frame.ids[:1] == [pids[-1]]
                            and frame.selected.startswith("↓") and frame.selected_id == pids[1])


def test_selection_stays_on_its_task_when_rows_reorder(show, trio):
    ant, whale, dog = trio
    screen = show("-o", "rss", on=trio)
    screen.press("Down").until_selected(dog.pid)
    tell(dog, "hold 60")
    screen.until(lambda frame: frame.ids[:1] == [dog.pid] == [frame.selected_id])
    tell(ant, "hold 100")
    screen.until(lambda frame: frame.ids == [ant.pid, dog.pid, whale.pid]
                 and frame.selected_id == dog.pid and f"of dog (PID {dog.pid})" in frame)
    dog.kill()
    dog.wait()
    screen.until(lambda frame: dog.pid not in frame.ids and frame.selected_id in frame.ids)


def test_search(show, trio):
    ant, whale, dog = (process.pid for process in trio)
    screen = show("-o", "rss", on=trio)
    assert len(screen.press("/", "SIX-LEGS").until_selected(ant).ids) == 3
    screen.press("Enter", "F3", "actor").until_selected(whale)
    screen.press("F3").until_selected(dog)
    screen.press("Up").until_selected(whale)
    screen.press("Enter", "/", "unicorn").until("no match")
    screen.press("Enter").until("No row matches 'unicorn'")


@pytest.mark.parametrize("key", ["\\", "o", "F4"])
def test_filter(show, trio, key):
    ant, whale, dog = (process.pid for process in trio)
    screen = show("-o", "rss", on=trio)
    screen.press(key, "whalex").until("Nothing to list: no process matches the filter.")
    screen.press("BSpace").until_ids(whale)
    assert "filter: whale" in screen.press("Enter").until("F10 Quit")
    assert "filter:" not in screen.press("Escape").until_ids(whale, dog, ant)


@needs_root
def test_user_menu(show, actor):
    ours, theirs = actor("ours"), actor("theirs", user=NOBODY)
    screen = show("-o", "-pid", on=[ours, theirs])
    screen.until("nobody")
    screen.press("u").until(lambda frame: frame.search(r"^ nobody +\d+ process"))
    assert "user: nobody" in screen.press("nob", "Enter").until_ids(theirs.pid)
    screen.press("u", "Enter").until_ids(*sorted([ours.pid, theirs.pid]))


def test_tree_folding_and_folded_totals(show, actor):
    parent = actor("parent")
    small, large = tell(parent, "child 20"), tell(parent, "child 40")
    screen = show("-o", "rss", on=[parent, small, large])
    screen.press("-").until("Folding works only in the tree")
    screen.press("c", "t").until(lambda frame: frame.ids == [parent.pid, large, small]
                                 and "├─ kid40" in frame and "└─ kid20" in frame)
    frame = screen.press("-").until(lambda frame: frame.ids == [parent.pid] and "+ parent" in frame)
    assert 60 <= mebibytes(frame.row(parent.pid)["RSS"]) <= 68
    frame = screen.press("+").until_ids(parent.pid, large, small)
    assert mebibytes(frame.row(parent.pid)["RSS"]) < 8
    screen.press("V").until_ids(large, small, parent.pid)
    screen.press("F5").until_ids(parent.pid, large, small)


def test_threads_idle_and_kernel_switches(show, actor):
    idle, busy = actor("idle", "threads 2"), actor("busy", "busy")
    screen = show(on=[idle, busy])
    screen.press("H").until(lambda frame: len(frame.ids) == 5 and "strand2" in frame)
    screen.press("H").until(lambda frame: len(frame.ids) == 2)
    assert "no idle" in screen.press("A").until_ids(busy.pid)
    screen.press("A", "K").until(lambda frame: len(frame.ids) == 2 and "no kernel" in frame)


def test_command_line_name_and_sideways_scrolling(show, actor):
    worker = actor("worker", arguments=["x" * 100 + "the-end"])
    screen = show(on=[worker])
    screen.until(lambda frame: frame.selected.endswith("…"))
    steps = (len(worker.args[0]) + 106) // 8
    screen.press(*["Right"] * steps).until("the-end")
    screen.press(*["Left"] * steps).until_gone("the-end")
    screen.press("c").until(lambda frame: frame.row(worker.pid).get("NAME") == "worker")


def test_column_picker(show, trio):
    screen = show(on=trio)
    before = screen.frame().titles.split()

    def titles_are(*wanted):
        return lambda frame: frame.titles.split() == list(wanted)

    screen.press("f", "ppid", "Space").until(titles_are(*before[:-1], "PPID", before[-1]))
    screen.press("Left").until(titles_are(*before[:-2], "PPID", *before[-2:]))
    screen.press("Escape").until(titles_are(*before))
    screen.press("F2", "user", "Space", "Enter").until(
        lambda frame: "USER" not in frame.titles and "F10" in frame.footer)
    screen.press("f", "=").until(titles_are(*before))


def test_a_chosen_column_that_does_not_fit_is_named(show, trio):
    screen = show("--columns", "pid,rss,pss,uss,vsize,swap,cpu,cpu_time,elapsed,ppid,uid,command",
                  on=trio)
    screen.until(lambda frame: frame.search("no room: .*uid$") and "COMMAND" in frame.titles)
    screen.resize(160, 24).until(lambda frame: "UID" in frame.titles and "no room" not in frame)


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])  # two mouse encodings
def test_mouse(show, trio, term):
    ant, whale, dog = (process.pid for process in trio)
    screen = show(on=trio, env={"TERM": term})
    screen.click_on("RSS").until_ids(whale, dog, ant)
    screen.click_on("RSS").until_ids(ant, dog, whale)
    screen.click_on(f" {dog} ").until_selected(dog)
    screen.click_on("m:Mem").until("[Memory]")
    screen.click_on("F6 Sort").until("Sort by")
    screen.click_on(" uss ").until(lambda frame: frame.sorted_by == "USS▾")
    assert screen.click_on("F10 Quit").exit_status() == 0


def test_pause(show, trio):
    ant = trio[0]
    screen = show("-o", "rss", on=trio)
    screen.press("Z").until("paused")
    witness = show("-o", "rss", on=trio)
    tell(ant, "hold 100")
    witness.until(lambda frame: frame.ids[:1] == [ant.pid])
    assert screen.press("End").until_selected(ant.pid).ids[-1] == ant.pid
    screen.press("Z").until(lambda frame: frame.ids[:1] == [ant.pid] and "paused" not in frame)


def test_delay_and_panes(show, trio):
    screen = show(on=trio)
    screen.press("d", "soon", "Enter").until(lambda frame: "'soon'" in frame.footer)
    screen.press("d", "1m", "Enter").until(lambda frame: re.search(r" (1m|60s) +\d\d:", frame.lines[0]))
    screen.press("v").until_gone("┌ Memory")
    screen.press("v").until("┌ Memory")
    screen.press("d", "50ms", "Enter")
    tell(trio[0], "hold 100")
    screen.until(lambda frame: mebibytes(frame.row(trio[0].pid).get("RSS")) > 100)


@pytest.mark.parametrize("key", ["h", "?", "F1"])
def test_help(show, trio, key):
    screen = show(on=trio)
    screen.press(key).until("Move the selection")
    screen.press("End").until("Around the table")
    screen.press("PgUp").until("What the marks mean")
    screen.press("q").until("F10 Quit")


def test_saved_settings_return(show, trio, home):
    ant, whale, dog = (process.pid for process in trio)
    screen = show(on=trio)
    screen.press("m", "M", "R", "v", "c", "f", "swap", "Space", "Enter", "o", "actor", "Enter")
    before = screen.until(lambda frame: "filter: actor" in frame and "F10" in frame.footer)
    assert not list(home.rglob("config"))
    screen.press("W").until("Saved the settings")
    assert screen.press("q").exit_status() == 0
    assert (home / ".config/proctop/config").exists()

    after = show(on=trio).until_ids(ant, dog, whale)
    assert after.titles.split() == before.titles.split() and "SWAP" not in after.titles
    assert "[Memory]" in after and "filter: actor" in after and "┌" not in after


def test_a_failure_to_save_is_told(show, trio, home):
    (home / "file").touch()
    screen = show(on=trio, env={"XDG_CONFIG_HOME": home / "file"})
    screen.press("W").until(lambda frame: re.fullmatch(r"Cannot save .*[.…]", frame.footer))
