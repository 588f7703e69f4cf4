"""The views, what Enter shows of a row, and what an ordinary user is told of others' rows."""
import os
import random
import re

import pytest

from harness import MIB, NOBODY, needs_root, wait_for
from screen import actor, as_both_users, mebibytes, needs_tmux, show, tell, terminal

pytestmark = needs_tmux


def total_sizes(frame):
    return [mebibytes(word) for word in frame.line_with("total").split() if mebibytes(word)]


def test_switching_views(show, actor):
    screen = show(on=[actor("worker")])
    tabs = ["[Memory]", "[I/O]", "[Counters]", "[Waits]", "[Jobs]", "[Network]", "[CPUs]",
            "[Ended]", "[Profile]", "[Processes]"]
    for tab in tabs:
        screen.press("Tab").until(tab)
    screen.press("BTab").until("[Profile]")
    screen.press("Tab").until("[Processes]")
    for key, tab in zip("miewJsCxp", tabs):
        screen.press(key).until(tab)
        screen.press(key).until("[Processes]")


@as_both_users
def test_memory_view_totals_and_mappings(show, actor, user):
    parent = actor("parent", "hold 60", user=user)
    family = [parent.pid, tell(parent, "child 1"), tell(parent, "child 2")]
    screen = show(on=family, user=user, size=(100, 24))
    frame = screen.press("m").until(
        lambda frame: "[Memory]" in frame and len(total_sizes(frame)) > 2 and "…" not in
        "".join(frame.column("PSS")) and "+" not in frame.line_with("total"))
    assert {"RSS", "PSS▾", "USS", "NOSHARE", "SWAP", "SHARED"} <= set(frame.titles.split())
    rss, pss = total_sizes(frame)[:2]
    assert 183 <= rss <= 195 and 63 <= pss <= 68
    assert frame.lines.index(frame.line_with("total")) == frame.lines.index(frame.titles) + 4

    chosen = screen.press("Home").until_selected(family[2]).selected_id
    frame = screen.press("Enter").until(lambda frame: "[anonymous]" in frame and "libc" in frame)
    assert f"Memory › kid2 ({chosen}) › Mappings" in frame
    assert 62 <= mebibytes(frame.line_with("[anonymous]").split()[1]) <= 64
    screen.press("Escape").until(lambda frame: "[Memory]" in frame and frame.selected_id == chosen)


@as_both_users
def test_io_view_devices_and_open_files(show, actor, user, home):
    path = home / ("long-" * 20) / "input.dat"
    path.parent.mkdir()
    path.write_bytes(bytes(4 * MIB))
    worker = actor("worker", f"open {path}", "busy", user=user)
    screen = show(on=[worker], user=user)
    frame = screen.press("i").until(
        lambda frame: mebibytes(frame.row(worker.pid).get("WRITE/s")) and "devices" in frame)
    assert frame.row(worker.pid)["DISK-W/s"] == "0"
    assert total_sizes(frame)[0] == mebibytes(frame.row(worker.pid)["READ/s"])

    screen.press("D").until(lambda frame: "› Devices" in frame and frame.search("^ net .* lo$"))
    screen.press("D").until("[I/O]")
    frame = screen.press("Enter").until(lambda frame: frame.search(r"2.0M +4.0M +50.0 .*/input.dat$"))
    assert "› Open files" in frame
    screen.press("Escape").until("[I/O]")


def test_group_then_members_then_threads_then_details(show, actor):
    twins = [actor("twin", "hold 20", "threads 2") for _ in range(2)]
    screen = show("-o", "rss", on=[*twins, actor("single")])
    screen.press("g").until("Group by")
    frame = screen.press("name", "Enter").until(lambda frame: frame.ids == [2, 1])
    assert "by name" in frame and 40 <= mebibytes(frame.row(2)["RSS"]) <= 48
    screen.press("Enter").until(lambda frame: sorted(frame.ids) == sorted(t.pid for t in twins))
    frame = screen.press("Enter").until("strand2")
    assert frame.search(r"Processes › twin › twin \(\d+\) › Threads") and len(frame.ids) == 3
    screen.press("Enter", "Down", "Down", "Down").until(lambda frame: frame.search(r" Thread id +\d+\b"))
    for ids in (3, 2):
        screen.press("Escape").until(lambda frame, ids=ids: len(frame.ids) == ids and "Esc goes" in frame)
    screen.press("Escape").until_ids(2, 1)
    screen.press("g", "none", "Enter").until(lambda frame: len(frame.ids) == 3)


def test_details_and_a_process_that_ends_while_it_is_shown(show, actor):
    worker = actor("worker", "threads 1", arguments=["--flag"])
    screen = show(on=[worker], size=(120, 80))
    screen.press("a").until(lambda frame: frame.search("^ Command .*actor worker --flag$")
                            and frame.search(r" Threads +2\b"))
    screen.press("q", "Enter").until("strand1")
    worker.kill()
    worker.wait()
    screen.until("The process has ended")
    screen.press("Escape").until("Nothing to list")


@needs_root
def test_counters_view_and_event_picker(show, actor):
    worker = actor("worker", "busy")
    screen = show(on=[worker], size=(120, 24))

    def counts(title):
        return lambda frame: re.match("[1-9]", frame.row(worker.pid).get(title, ""))

    screen.press("e").until(counts("faults/s"))
    screen.press("E").until("Events (now: overview)")
    screen.press("context-sw", "Space", "cpu-migr", "Space", "Enter")
    screen.until(lambda frame: counts("switch/s")(frame) and "faults/s" not in frame)
    screen.press("E").until("Events (now: context-switches,cpu-migrations)")
    screen.press("Enter", "page-fautls", "Enter").until(lambda frame: "page-faults" in frame.footer)
    assert "switch/s" in screen.frame().titles
    screen.press("E").until("Events (now:")
    screen.press("faults", "Enter").until(counts("faults/s"))


def test_no_counters_offers_none(show, actor):
    screen = show("--no-counters", on=[actor("worker")], size=(180, 60))
    screen.until(lambda frame: "--no-counters" in frame.pane_text(2))
    screen.press("E").until(lambda frame: "--no-counters" in frame.footer)
    assert "perf events" not in screen.press("h").until("What the marks mean")


@as_both_users
def test_cpus_view(show, actor, user):
    screen = show("--no-counters", on=[actor("worker")], user=user)
    frame = screen.press("C").until(lambda frame: "┌ Busy" in frame and "%" in frame.pane_text(0))
    assert frame.sorted_by == "CPU▴" and frame.ids == sorted(set(frame.ids))
    assert len(frame.ids) >= min(os.cpu_count(), 4) and "total" in frame
    assert all(0 <= float(busy) <= 100 for busy in frame.column("CPU%"))
    screen.press("k").until("Select a process")


@needs_root
def test_another_users_values_are_denied_with_the_reason(show, actor):
    theirs, ours = actor("theirs", "hold 20", "busy"), actor("ours", user=NOBODY)
    screen = show("-o", "rss", on=[theirs, ours], user=NOBODY, size=(100, 24))
    frame = screen.until(lambda frame: all("denied" in frame.pane_text(i) for i in range(3))
                         and mebibytes(frame.row(ours.pid).get("PSS")))
    row = frame.row(theirs.pid)
    assert (row["PSS"], row["DISK/s"]) == ("denied", "denied") and mebibytes(row["RSS"]) >= 20
    assert all("owner or root" in frame.pane_text(i) for i in range(2))
    assert re.search("CAP_PERFMON|perf_event_paranoid", frame.pane_text(2))

    screen.press("m").until(lambda frame: re.search(r"\d[KM]\+", frame.line_with("total")))
    screen.press("M", "Enter").until("Only the process's owner")
    screen.press("i").until(lambda frame: frame.row(theirs.pid).get("READ/s") == "denied")
    screen.press("e").until(lambda frame: "[Counters]" in frame
                            and frame.row(theirs.pid).get("faults/s") == "denied")


def test_help_has_the_whole_of_a_note_that_is_cut(show, actor):
    screen = show("--no-counters", "--columns", "pid,page-faults", on=[actor("worker")], size=(40, 24))
    screen.until(lambda frame: frame.search(r"^ Counters.*… \(F1\)$"))
    screen.press("F1").until(lambda frame: "Note" in frame and "--no-counters" in frame)


@pytest.mark.threaded
@pytest.mark.parametrize("seed", [1, 2])
def test_random_keys_and_sizes(show, actor, seed):
    parent = actor("parent", "threads 3", "busy")
    screen = show("--readonly", "-d", "0.02", on=[parent, tell(parent, "child 1"), actor("日本語")])
    keys = [*"mie1CDPMTN<>RI/\\outV-+=gHKAckrfEvdZWah?05x日", "Space", "BSpace", "Tab", "BTab", "C-l",
            "C-u", "Home", "End", "PgUp", "PgDn", *(f"F{number}" for number in range(1, 10)),
            *["Up", "Down", "Left", "Right"] * 2, *["Enter", "Escape"] * 7]
    chance = random.Random(seed)
    for turn in range(60):
        screen.press("Escape", "mieCD"[turn % 5], *chance.choices(keys, k=12))
        columns, rows = (chance.choice([1, 2, 3, 7, 20, 61, 80, 250]),
                         chance.choice([1, 2, 3, 5, 9, 20, 24, 70]))
        screen.resize(columns, rows)
        if turn % 3 == 0:  # on a line that is never the last, where Quit is
            screen.wheel(turn % 2).click(chance.randrange(80), chance.choice([5, 6, 12]))
        assert not screen.has_ended
    # The event menu opens some time after its key, so one Escape may come too early.
    screen.resize(80, 24)
    wait_for(lambda: "─ Help ─" in screen.press("Escape", "h").frame(), "the help page")
