"""Runs proctop in a private tmux server, types at it, and reads its screen."""
import os
import re
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import NOBODY, needs, needs_root, wait_for

needs_tmux = needs("tmux", "setpriv")
as_both_users = pytest.mark.parametrize(
    "user", [pytest.param(None, id="self"), pytest.param(NOBODY, id="nobody", marks=needs_root)])

CONFIG = "set -g status off\nset -g default-terminal tmux-256color\nset -s escape-time 0\n"
# The shell outlives the command, so that what it leaves on the terminal can be examined.
WRAPPER = """
ulimit -c 0; trap : INT QUIT; echo 'the shell was here'; stty -g >modes-before
sh -c 'echo $$ >pid; exec "$@"' sh "$@"; status=$?
stty -g >modes-after; echo $status >status.new; mv status.new status; exec cat
"""
ATTRIBUTES = re.compile(r"\x1b\[([\d;:]*)m")
TITLES = re.compile(r"^ +(JOB|STEP|PID|TID|CPU|FD|KIND|SIZE|PROCS|COUNT|USER)\b.*")


class Frame:
    """The screen at one moment."""

    def __init__(self, styled):
        self.styled = styled
        self.lines = [line.rstrip() for line in ATTRIBUTES.sub("", styled).split("\n")[:-1]]
        self.text = "\n".join(self.lines)
        self.footer = self.lines[-1]

    def __contains__(self, text):
        return text in self.text

    def search(self, pattern):
        return re.search(pattern, self.text, re.MULTILINE)

    def line_with(self, text):
        return next((line for line in self.lines if text in line), "")

    def place_of(self, text):
        line = self.line_with(text)
        return line.index(text), self.lines.index(line)

    @property
    def titles(self):
        return next((line for line in self.lines if TITLES.match(line)), "")

    @property
    def sorted_by(self):
        return next((title for title in self.titles.split() if title[-1] in "▾▴"), None)

    @property
    def ids(self):
        """The first column of the table: PIDs, TIDs or CPUs."""
        return [int(n) for n in re.findall(r"^[ *!↑↓] *(\d+) ", self.text, re.MULTILINE)]

    def row(self, first):
        """The words of the row that starts so, by title; the last takes the rest of the line."""
        titles = [title.rstrip("▾▴") for title in self.titles.split()]
        match = self.search(rf"^[ *!↑↓] *({first} .*)")
        return dict(zip(titles, match[1].split(None, len(titles) - 1))) if match else {}

    def column(self, title):
        return [self.row(number).get(title) for number in self.ids]

    @property
    def selected(self):
        """The first line that starts in reverse video."""
        for styled, line in zip(self.styled.split("\n"), self.lines):
            start = re.match(f"(?:{ATTRIBUTES.pattern})*", styled)[0]
            if any("7" in codes.split(";") for codes in ATTRIBUTES.findall(start)):
                return line
        return ""

    @property
    def selected_id(self):
        match = re.match(r". *(\d+) ", self.selected)
        return int(match[1]) if match else None

    def pane(self, index):
        """The lines of one of the three panes."""
        return [line.split("│")[index + 1].strip() for line in self.lines
                if line.startswith("│") and line.count("│") == 4]

    def pane_text(self, index):
        """With the words on its lower edge, where a small pane has its last line."""
        edge = re.split("[└┴┘]", self.line_with("┴"))[index + 1:index + 2]
        return " ".join([*self.pane(index), *(words.strip("─ ") for words in edge)])


class Screen:
    def __init__(self, folder, env):
        self.folder = folder
        self.env = env
        (folder / "tmux.conf").write_text(CONFIG)

    def tmux(self, *words):
        command = ["tmux", "-2", "-u", "-S", "socket", "-f", "tmux.conf", *map(str, words)]
        return subprocess.check_output(command, cwd=self.folder, env=self.env, encoding="utf-8",
                                       stdin=subprocess.DEVNULL, timeout=30)

    def start(self, command, size):
        (self.folder / "run").write_text(f"set -- {shlex.join(command)}\n{WRAPPER}")
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "run")

    def frame(self):
        return Frame(self.tmux("capture-pane", "-p", "-e", "-N"))

    def until(self, condition, timeout=15):
        """A frame that holds the text, or for which the function is true."""
        holds = condition if callable(condition) else lambda frame: condition in frame
        began = time.monotonic()
        while not holds(frame := self.frame()):
            waited = time.monotonic() - began
            assert waited < timeout, f"never saw {condition!r}:\n{frame.text}"
            time.sleep(0.02 if waited < 0.2 else 0.06)  # each look starts a process
        # That frame may be half drawn.
        self.let_it_draw()
        return whole if holds(whole := self.frame()) else frame

    def let_it_draw(self):
        with suppress(OSError, ValueError):  # it has ended, or not yet begun
            for _ in range(20):
                if Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[0] != "R":
                    return
                time.sleep(0.005)

    def until_gone(self, text):
        return self.until(lambda frame: text not in frame)

    def until_ids(self, *ids):
        return self.until(lambda frame: frame.ids == list(ids))

    def until_selected(self, number):
        return self.until(lambda frame: frame.selected_id == number)

    def press(self, *keys):
        """Keys as tmux names them; any other word is typed letter by letter."""
        self.tmux("send-keys", "--", *keys)
        return self

    def send(self, data):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in data))
        return self

    def mouse(self, button, x, y):
        """Reports a press as a terminal would: in the encoding that the program asked for."""
        is_on, is_sgr = self.tmux("display-message", "-p", "#{mouse_any_flag} #{mouse_sgr_flag}").split()
        assert is_on == "1"
        if is_sgr == "1":
            release = "" if button else f"\x1b[<0;{x + 1};{y + 1}m"
            return self.send(f"\x1b[<{button};{x + 1};{y + 1}M{release}".encode())
        codes = [button] if button else [0, 3]
        return self.send(b"".join(b"\x1b[M" + bytes([32 + code, 33 + x, 33 + y]) for code in codes))

    def click(self, x, y):
        return self.mouse(0, x, y)

    def click_on(self, text):
        return self.click(*self.until(text).place_of(text))

    def wheel(self, is_down):
        return self.mouse(64 + is_down, 10, 10)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        return self

    def modes(self):
        names = ["alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag"]
        values = self.tmux("display-message", "-p", " ".join(f"#{{{name}}}" for name in names))
        return {name for name, value in zip(names, values.split()) if value == "1"}

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    @property
    def has_ended(self):
        return (self.folder / "status").exists()

    def exit_status(self, timeout=15):
        wait_for(lambda: self.has_ended, "proctop to end", timeout)
        return int((self.folder / "status").read_text())

    def assert_restored(self):
        wait_for(lambda: self.modes() == {"cursor_flag"}, "the terminal's modes to return")
        before, after = [(self.folder / f"modes-{when}").read_text() for when in ("before", "after")]
        assert before == after
        assert "F10" not in self.until("the shell was here")


@pytest.fixture
def terminal(proctop, tmp_path_factory):
    """Starts a command in a terminal. One that is still running at the end must quit cleanly."""
    screens = []

    def start(*command, size=(80, 24)):
        screens.append(Screen(tmp_path_factory.mktemp("screen"), proctop.env))
        screens[-1].start(list(map(str, command)), size)
        return screens[-1]

    yield start
    try:
        for screen in screens:
            if not screen.has_ended:
                assert screen.press("C-c").exit_status() == 0, screen.frame().text
    finally:
        for screen in screens:
            screen.tmux("kill-server")


@pytest.fixture
def show(proctop, terminal):
    """Starts proctop on the processes or PIDs in `on`, and waits for its first rates."""

    def start(*arguments, on=(), user=None, size=(80, 24), env=None, ready=r"^CPU +\d+%"):
        pids = ",".join(str(getattr(process, "pid", process)) for process in on)
        command = proctop.command("-d", "0.1", *(["-p", pids] if pids else []), *arguments)
        if user not in (None, os.geteuid()):
            command = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *command]
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        screen = terminal("env", *settings, *command, size=size)
        screen.until(lambda frame: frame.search(ready))
        return screen

    return start


def tell(process, command):
    """Has an actor do something; returns the PID that it concerned."""
    process.stdin.write(f"{command}\n")
    word, pid = process.stdout.readline().split()
    assert word == "ok"
    return int(pid)


@pytest.fixture
def actor(spawn):
    def start(name, *commands, arguments=(), user=None):
        process = spawn.workload("actor", name, *arguments, user=user)
        for command in commands:
            tell(process, command)
        return process

    return start


def mebibytes(label):
    """Of a size as the screen writes it; 0 for anything else."""
    match = re.fullmatch(r"([\d.]+)([KMG])(/s)?\+?", label or "")
    return float(match[1]) * 1024 ** ("KMG".index(match[2]) - 1) if match else 0
