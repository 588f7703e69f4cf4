"""Odd terminals, odd input and odd processes; and the terminal is left as it was found."""
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import struct
import termios
import unicodedata

import pytest

from fake_root import FakeRoot
from harness import needs, state_of, wait_for
from screen import actor, ATTRIBUTES, needs_tmux, show, tell, terminal

pytestmark = needs_tmux
TAKEN = {"alternate_on", "mouse_any_flag", "keypad_cursor_flag"}


def cells(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in text)


def has_color(frame):
    return any(re.search(r"(^|;)3[0-8]($|;)", codes) for codes in ATTRIBUTES.findall(frame.styled))


class BareTerminal:
    """A terminal that is no process's controlling one, so that it sends no signals."""

    def __init__(self, spawn, proctop, arguments, size):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = spawn(*proctop.command("-d", "0.1", "--no-counters", *arguments),
                             env={**proctop.env, "TERM": "xterm"}, stdin=slave, stdout=slave)
        os.close(slave)
        self.output = b""

    def until(self, data):
        def has_come():
            while data not in self.output and select.select([self.master], [], [], 0)[0]:
                self.output += os.read(self.master, 1 << 16)
            return data in self.output
        wait_for(has_come, data)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None


@pytest.fixture
def bare_terminal(spawn, proctop):
    opened = []

    def start(*arguments, size=(80, 24)):
        opened.append(BareTerminal(spawn, proctop, arguments, size))
        return opened[-1]

    yield start
    for each in opened:
        each.hang_up()


@pytest.mark.smoke
@pytest.mark.parametrize("key", ["q", "F10", "C-c"])
def test_quitting_restores_the_terminal(show, actor, key):
    screen = show(on=[actor("worker")])
    assert screen.modes() == TAKEN
    assert screen.press(key).exit_status() == 0
    screen.assert_restored()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGSEGV", "SIGABRT"])
def test_a_signal_restores_the_terminal(show, actor, name):
    screen = show(on=[actor("worker")])
    os.kill(screen.pid, signal.Signals[name])
    assert screen.exit_status() == 128 + signal.Signals[name]
    screen.assert_restored()


def test_iterations_end_it_and_leave_the_last_frame(terminal, proctop, actor):
    worker = actor("日本語")
    screen = terminal(*proctop.command("-d", "0.05", "-n", 3, "--no-counters", "-p", worker.pid))
    assert screen.exit_status() == 0
    screen.assert_restored()
    frame = screen.until("┘")
    assert re.search(rf"^ +{worker.pid} .*\n┌ Memory.*┬.*┐ *$", frame.text, re.M)
    assert f" of 日本語 (PID {worker.pid}) ─" in frame


def test_without_a_second_screen_the_prompt_gets_a_clear_line(show, actor):
    screen = show(on=[actor("worker")], env={"TERM": "vt100"})
    screen.until("F10 Quit")
    assert screen.press("q").exit_status() == 0
    assert "COMMAND" in screen.until_gone("F10 Quit")


@pytest.fixture
def in_a_shell(terminal, proctop, actor, home):
    """proctop as a job of an interactive shell: the screen, and its PID."""
    screen = terminal("env", "PS1=ready>", "HISTFILE=", "bash", "--norc", "-i")
    screen.until("ready>")
    command = shlex.join(proctop.command("-d", "0.1", "-p", actor("worker").pid))
    screen.press(f"sh -c 'echo $$ >{home}/pid; exec {command}'", "Enter").until("F10 Quit")
    yield screen, int((home / "pid").read_text())
    wait_for(lambda: "alternate_on" not in screen.modes(), "proctop to leave the screen")
    screen.press("exec true", "Enter").exit_status()


@needs("bash")
def test_suspend_and_resume(in_a_shell):
    screen, pid = in_a_shell
    screen.press("C-z").until("Stopped")
    assert state_of(pid) == "T" and screen.modes() == {"cursor_flag"}
    screen.resize(100, 30).press("fg", "Enter").until(
        lambda frame: "F10 Quit" in frame.footer and len(frame.line_with("┌")) == 100)
    wait_for(lambda: screen.modes() == TAKEN, "the terminal to be taken again")
    screen.press("m").until("[Memory]")

    os.kill(pid, signal.SIGSTOP)
    screen.until("Stopped")
    screen.press("fg", "Enter").until(lambda frame: "[Memory]" in frame and "Stopped" not in frame)
    screen.press("i").until("[I/O]")
    screen.press("q")
    wait_for(lambda: state_of(pid) == "gone", "proctop to end")


@needs("bash")
def test_a_refresh_cannot_discard_a_pending_ctrl_z(in_a_shell):
    """ncurses swaps its own handler of SIGTSTP for SIG_IGN while it draws."""
    screen, pid = in_a_shell
    with open(f"/proc/{pid}/status") as status:
        masks = dict(re.findall(r"Sig(Blk|Ign|Cgt):\s+(\w+)", status.read()))
    screen.press("q")
    assert [name for name, mask in masks.items() if int(mask, 16) >> signal.SIGTSTP - 1 & 1] == ["Blk"]


@needs("bash")
def test_it_can_be_killed_while_suspended(in_a_shell):
    screen, pid = in_a_shell
    screen.press("C-z").until("Stopped")
    screen.press("kill %1", "Enter")
    wait_for(lambda: state_of(pid) in ("Z", "gone"), "proctop to end")


def test_a_hang_up_without_sighup_ends_it(bare_terminal):
    line = bare_terminal()
    line.until(b"Quit")
    line.hang_up()
    assert line.process.wait(15) == -signal.SIGHUP


def test_a_terminal_of_no_size(bare_terminal):
    line = bare_terminal(size=(0, 0))
    line.until(b"Quit")
    for columns, rows in (200, 50), (0, 0), (201, 50):
        line.output = b""
        termios.tcsetwinsize(line.master, (rows, columns))
        line.process.send_signal(signal.SIGWINCH)
        line.until(b"\x1b[50" if rows else b"Quit")  # a move to the last line
    os.write(line.master, b"q")
    assert line.process.wait(15) == 0


def test_shrinking_drops_columns_then_panes_but_never_the_command(show, actor):
    worker = actor("worker")
    screen = show(on=[worker])
    screen.press("c").until("NAME")
    screen.resize(60, 20).until(lambda frame: len(frame.line_with("┌")) == 60 and "worker" in frame.selected)
    screen.resize(30, 12).until(lambda frame: "┌" not in frame and "worker" in frame.selected
                                and frame.footer.endswith("F10 Quit"))
    screen.resize(12, 2).until(lambda frame: "worker" in frame.lines[0] and "F10" in frame.footer)
    screen.resize(1, 1).press("Down", "h", "q", "f", "Enter")
    screen.resize(80, 24).until(lambda frame: len(frame.line_with("┌")) == 80 and "F10 Quit" in frame.footer
                                and frame.selected_id == worker.pid)


@pytest.mark.parametrize("arguments, env", [(["--ascii"], {}), ([], {"LC_ALL": "C"})])
def test_ascii(show, actor, arguments, env):
    parent = actor("日本語", "busy")
    screen = show("-t", *arguments, on=[parent, tell(parent, "child 1")], env=env)
    assert screen.until(lambda frame: "+ Memory of" in frame and "`- " in frame).text.isascii()
    for key, sign in [("m", "[Memory]"), ("Enter", "> Mappings"), ("C", "[CPUs]"), ("h", "Help -")]:
        assert screen.press(key).until(sign).text.isascii()


@pytest.mark.parametrize("arguments, env, is_colored", [
    ([], {}, True), (["--no-color"], {}, False), ([], {"NO_COLOR": "1"}, False),
    ([], {"NO_COLOR": ""}, True)])
def test_color(show, actor, arguments, env, is_colored):
    worker = actor("worker")
    frame = show(*arguments, on=[worker], env=env).until_selected(worker.pid)
    assert has_color(frame) == is_colored


@pytest.mark.parametrize("term", ["no-such-terminal", "", "vt100", "linux", "screen"])
def test_unknown_and_old_terminals(show, actor, term):
    first, last = sorted(actor("worker").pid for _ in range(2))
    screen = show("-o", "-pid", on=[first, last], env={"TERM": term})
    screen.press("Down").until_selected(last)
    screen.press("F6").until("Sort by")


def test_the_linux_console_has_its_own_keys_and_a_small_font(show, actor):
    screen = show(on=[actor("worker")], env={"TERM": "linux"})
    assert screen.until("+ Memory of").text.isascii()
    screen.send(b"\x1b[[A").until("- Help -")


@needs("screen")
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_inside_gnu_screen(terminal, proctop, actor, home, locale):
    first, last = sorted(actor("worker").pid for _ in range(2))
    (home / "sockets").mkdir(mode=0o700)
    screen = terminal("env", f"SCREENDIR={home}/sockets", f"LC_ALL={locale}", "screen", "-c",
                      "/dev/null", *proctop.command("-d.1", "-o", "-pid", f"-p{first},{last}"))
    frame = screen.until(lambda frame: frame.ids == [first, last] and "F10 Quit" in frame)
    assert frame.text.isascii() == (locale == "C")
    screen.press("End").until_selected(last)
    screen.press("F6").until("Sort by")
    screen.press("Escape").until_gone("Sort by")
    screen.resize(150, 40).until(lambda frame: "F10 Quit" in frame.footer and "USS" in frame.titles)
    assert screen.press("F10").exit_status() == 0


def test_a_terminal_that_cannot_draw_is_told_what_to_do(terminal, proctop):
    screen = terminal("env", "TERM=dumb", *proctop.command("--no-counters"))
    assert screen.exit_status() == 1
    screen.until("proctop: cannot draw on this terminal: set TERM, or use -b")


def test_keys_of_another_terminal_than_term_names(show, actor):
    first, last = sorted(actor("worker").pid for _ in range(2))
    screen = show("-o", "-pid", on=[first, last], env={"TERM": "xterm"})
    screen.send(b"\x1b[4~").until_selected(last)
    screen.send(b"\x1b[1~").until_selected(first)
    screen.send(b"\x1b[11~").until("─ Help ─")
    screen.press("q").until("F10 Quit")
    # No byte of an unknown key acts alone: here 1 would be the CPUs view, and R would reverse.
    frame = screen.send(b"\x1b[1;99R").press("End").until_selected(last)
    assert "[Processes]" in frame and frame.ids == [first, last]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_bytes_that_are_no_character_cost_no_key(show, actor, locale):
    screen = show(on=[actor("worker")], env={"LC_ALL": locale})
    screen.send(b"\xe9m").until("[Memory]")
    screen.send(b"\xff\x80\x00i").until("[I/O]")


def test_wide_characters_can_be_typed(show, actor):
    wide = actor("日本語")
    screen = show(on=[wide, actor("plain")])
    screen.press("o", "日本x", "BSpace", "Enter").until(
        lambda frame: frame.ids == [wide.pid] and "filter: 日本 " in frame)


HOSTILE = ["日本語日本", "e\u0301e\u0301", "\x1b[2J\x1b[31mred", "\x1b]0;owned\x07", "a\nb\rc\td\x08",
           "\u009b31m\u202eab", os.fsdecode(b"\xff\x9b\xe6\x97"), "😀😀) R (%s%n"]


@pytest.mark.parametrize("width", [80, 81])
def test_odd_names_keep_the_rows_aligned(show, actor, width):
    odd = [actor(name, arguments=["語" * 40]) for name in HOSTILE]
    screen = show("--columns", "pid,name,ppid,command", "-o", "-pid", on=odd, size=(width, 24))
    frame = screen.until(lambda frame: frame.ids == sorted(p.pid for p in odd) and "┌" in frame
                         and all(frame.row(pid).get("COMMAND", "").endswith("…") for pid in frame.ids))
    edge = frame.titles.index("PPID") + len("PPID")
    for process in odd:
        line = frame.search(rf"^ +{process.pid} .*")[0]
        assert cells(line[:line.rindex(f" {os.getpid()} ")]) + len(f" {os.getpid()}") == edge
        assert cells(line) in (width - 1, width)
    assert "日本語日本" in frame and frame.lines[1].startswith("CPU")


def test_odd_names_never_reach_the_terminal(bare_terminal, actor):
    odd = actor("\x1b]0;owned\x07", arguments=[*HOSTILE, "the-end"])
    line = bare_terminal("-p", odd.pid, size=(300, 24))
    line.until(b"the-end")
    for keys, sign in [(b"a", b"Arrows scroll"), (b"qk\r", b"[y/N]"), (b"n\r", b"goes back)")]:
        os.write(line.master, keys)
        line.until(sign)
    text = line.output.decode(errors="ignore")
    assert "owned" in text and b"\xff" not in line.output
    for raw in ["\x1b]0;", "\x07", "\x1b[31mred", "\u009b", "\u202e", "a\nb"]:
        assert raw not in text


@pytest.mark.threaded
@pytest.mark.parametrize("file", ["cmdline", "stat"])
def test_a_read_that_hangs_marks_its_row_and_nothing_else(show, home, file):
    root = FakeRoot(home / "root")
    for pid, name in [(1, "init"), (20, "hung"), (30, "well")]:
        root.process(pid, name)
    if file == "cmdline":
        root.block("proc/20/cmdline")
    screen = show("--root", root, "-o", "-pid", ready="well")
    if file == "stat":
        root.block("proc/20/stat")
    screen.until(lambda frame: frame.search("^! +20 .*hung") and "does not answer" in frame)
    root.process(40, "newcomer")
    screen.until("newcomer")
    screen.press("End").until_selected(40)
    screen.press("m").until("[Memory]")
    assert screen.press("q").exit_status() == 0
    screen.assert_restored()


@pytest.mark.parametrize("count", [2, 64, 2048])
def test_one_full_cpu_shows_in_the_strip(show, home, count):
    root = FakeRoot(home / "root")
    root.process(1, "init")
    ticks = iter(range(100, 1 << 30, 100))

    def tick():
        now = next(ticks)
        root.cpus({n: {"user" if n == count - 1 else "idle": now} for n in range(count)})

    tick()
    screen = show("--root", root, "-d", 0.5, ready="init")  # long enough for a tick to be written
    frame = screen.until(lambda frame: tick() or re.search("[·▁] ?[■▂-▇]+ +user", frame.lines[1]))
    assert "iowait" in frame.lines[1]
