"""Moving in time on screen: in recordings, in a pipe, and in the live screen's recent past."""
import re
import shlex

import pytest

from made_recording import RANK, damaged, frames_of, run_of
from screen import actor, mebibytes, needs_tmux, show, tell, terminal

pytestmark = needs_tmux
THREE = "2026-12-24 03:00:00"


def at(screen, time, word=""):
    return screen.until(lambda frame: frame.lines[0].endswith(time) and word in frame.lines[0])


def timeline(frame):
    """The cells of its three lines, without the labels."""
    return [line.ljust(80)[9:71] for line in frame.lines[-4:-1]]


@pytest.fixture
def watch(show, home):
    def start(recording, *arguments):
        (home / "f").write_bytes(recording)
        return show("--replay", home / "f", *arguments, env={"TZ": "UTC"})

    return start


def test_step_jump_and_play(watch):
    screen = watch(run_of(THREE, 300))
    at(screen, "2026-12-24 03:00:01", "paused")
    at(screen.press("]", "]", "]", "}", "}", "[", "{", "["), "03:01:02")
    frame = at(screen.press("b", "3:04:50", "Enter"), "03:04:50")
    assert (frame.row(RANK)["CPU%"], frame.footer.split()[:2]) == ("50.0", ["Z", "Play"])
    at(screen.press("b", "-5s", "Enter"), "03:04:45")
    at(screen.press("Z"), "03:04:59", "end")
    at(screen.press("b", "soon", "Enter"), "03:04:59")
    screen.until("'soon' is not a time")
    at(screen.press("b", "2:00", "Enter"), "03:00:00", "paused")
    screen.until("There is no sample from 2026-12-24 02:00:00")
    screen.press("[").until("This is the oldest sample.")
    assert "off: these rows show the past" in screen.press("k").until("Signals").footer


def test_threads_that_were_not_recorded_say_so(watch):
    screen = watch(run_of(THREE, 3))
    screen.until_selected(RANK)
    screen.press("Enter").until("Its threads were not recorded")


def test_the_timeline_shows_load_findings_and_gaps(watch):
    screen = watch(run_of(THREE, 200, busy=100, stuck=(100, 150))
                   + run_of("2026-12-24 03:05:00", 100, boot="b", busy=15)
                   + damaged(run_of("2026-12-24 03:06:40", 220, boot="b", busy=15), 60))
    cpu, memory, axis = timeline(screen.until("mean"))
    assert re.fullmatch(r"▇{20} {9,10}▂{16,17} {5,6}▂{10,11}", cpu)
    assert re.match(r"▃+▄+ +▃", memory)
    assert re.fullmatch(r"▲─{9}!{5,6}─+ +├─+├─+ +├─+", axis)
    screen.click(9 + 13, 22).until("stuck in state D")
    at(screen.press("b", "3:03:00", "Enter"), "03:03:00")
    assert "stuck in state D" not in screen.frame()
    frame = at(screen.press("}"), "03:05:00")
    assert "rebooted between" in screen.until("rebooted").footer and frame.row(RANK)["CPU%"] == "…"
    at(screen.press("["), "03:03:19")
    at(screen.press("b", "3:08:40", "Enter"), "03:08:40")
    screen.until("damaged after")
    at(screen.press("["), "03:07:39")


def test_with_a_selection_the_timeline_is_of_that_selection(watch):
    screen = watch(run_of(THREE, 200, busy=100, stuck=(100, 150)), "-p", 2)
    cpu, _, axis = timeline(screen.until(lambda frame: frame.lines[-4].endswith(" of 1")))
    assert re.fullmatch(r"[ _▁]+", cpu) and re.search("!{10}", axis)

    screen = watch(run_of(THREE, 200, busy=50, stuck=(100, 150)), "-F", "solver")
    cpu, memory, axis = timeline(screen.until(lambda frame: frame.lines[-4].endswith(" of 8")))
    assert len(set(cpu)) == len(set(memory)) == 1 and "!" not in axis and "of 800M" in screen.frame()
    screen.press("Escape").until("mean")


@pytest.mark.parametrize("count", [2, 100])
def test_with_a_count_it_plays_and_ends(proctop, terminal, home, count):
    (home / "f").write_bytes(run_of(THREE, 5))
    assert terminal(*proctop.command("--replay", home / "f", "-d", 0.1, "-n", count)).exit_status() == 0


def test_a_recording_may_grow(watch, home):
    frames = frames_of(run_of(THREE, 100))
    screen = watch(b"".join(frames[:5]))
    at(screen.press("Z"), "03:00:04", "end")
    with open(home / "f", "ab") as file:
        file.write(b"".join(frames[5:]))
    screen.until(lambda frame: frame.lines[-2].endswith("03:01:39") and " end " not in frame)
    at(screen.press("b", "3:01:30", "Enter"), "03:01:30")


def test_several_hosts_move_together(show, home):
    for number in 1, 2:
        (home / f"n{number}").write_bytes(
            run_of(f"{THREE}.{number * 4}", 100, host=f"n{number}", busy=number * 10))
    screen = show("--replay", home, "--begin", "3:01", "-p", RANK, env={"TZ": "UTC"})
    frame = at(screen.press("{", "]", "]", "]", "["), "03:00:02")
    assert frame.search(r"n1 .* 10\.0") and frame.search(r"n2 .* 20\.0")


def test_a_pipe_plays_and_has_a_recent_past(proctop, terminal, home):
    (home / "f").write_bytes(run_of(THREE, 300))
    command = shlex.join(proctop.command("--replay", "-", "-d", "1h"))
    screen = terminal("sh", "-c", f"trap : INT; cat {home / 'f'} | TZ=UTC {command}")
    at(screen, "03:00:01", "replay")
    at(screen.press("b", "3:04", "Enter"), "03:04:00")
    assert at(screen.press("[", "[", "]"), "03:03:59").row(RANK)["CPU%"] == "50.0"
    at(screen.press("}", "}"), "03:04:59")


def test_a_silent_pipe_holds_up_no_key(proctop, terminal, home):
    (home / "f").write_bytes(run_of(THREE, 4))
    command = shlex.join(proctop.command("--replay", "-", "-d", "0.1"))
    screen = terminal("sh", "-c", f"trap : INT; (cat {home / 'f'}; sleep 600) | TZ=UTC {command}")
    at(screen, "03:00:03")
    at(screen.press("["), "03:00:02", "paused")


def test_the_live_screen_steps_back(show, actor):
    ant, bee = actor("ant"), actor("bee")
    screen = show(on=[ant, bee])
    screen.press("Space")
    tell(ant, "hold 100")
    bee.kill()
    bee.wait()
    screen.until(lambda frame: frame.ids == [ant.pid] and mebibytes(frame.row(ant.pid)["RSS"]) > 100)
    frame = screen.press("{", "]").until(lambda frame: "past, paused" in frame and bee.pid in frame.ids)
    assert 0 < mebibytes(frame.row(ant.pid)["RSS"]) < 50 and "Esc Now" in frame.footer
    for key in "k", "r":
        screen.press("Up").until_gone("Signals")
        screen.press(key).until("Signals and other changes are off: these rows show the past")
    screen.press("[", "[", "[").until("This is the oldest sample that is kept.")
    screen.press("Escape").until(lambda frame: frame.ids == [ant.pid] and "F9 Kill" in frame.footer)
    screen.press("[", "[", "[").until("past")
    screen.press("Z").until(lambda frame: "F9 Kill" in frame.footer)
    screen.press("k").until("Signal for")


@pytest.mark.parametrize("key", ["Z", "["])
def test_the_live_history_grows_while_the_screen_stands_still(show, actor, key):
    ant = actor("ant")
    screen = show(on=[ant])
    frame = screen.press(key).until("paused")
    shown, newest = frame.lines[0][-8:], frame.lines[-2][-8:]
    tell(ant, "hold 100")
    for _ in range(2):
        frame = screen.until(lambda frame: frame.lines[-2][-8:] != newest)
        newest = frame.lines[-2][-8:]
    assert frame.lines[0].endswith(shown) and mebibytes(frame.row(ant.pid)["RSS"]) < 50
    frame = screen.press("}", "[").until(lambda frame: "past" in frame.lines[0]
                                         and not frame.lines[0].endswith(shown))
    assert mebibytes(frame.row(ant.pid)["RSS"]) > 100


def test_a_paused_screen_still_reads_what_another_view_needs(show, actor):
    ant = actor("ant")
    screen = show(on=[ant])
    screen.press("Z").until("paused")
    newest = screen.frame().lines[-2][-8:]
    screen.until(lambda frame: frame.lines[-2][-8:] != newest)
    frame = screen.press("Enter").until(lambda frame: "TID" in frame.titles and ant.pid in frame.ids)
    assert "paused" in frame.lines[0] and "past" not in frame.lines[0]


def test_what_was_not_read_live_is_not_promised(show, actor):
    ant = actor("ant")
    screen = show(on=[ant], size=(120, 60))  # all the details on one page
    screen.press("[").until("past")
    screen.press("Enter").until("Threads were not recorded")
    assert re.search(r"Waits in +unrec|NoShare +unrec", screen.press("Escape").until("Esc Now").text
                     + screen.press("a").until("unrec").text)
