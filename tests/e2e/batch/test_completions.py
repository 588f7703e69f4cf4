"""Presses Tab in the real shells."""
from pathlib import Path

import pytest

from harness import needs
from screen import needs_tmux, terminal

FOLDER = Path(__file__).resolve().parents[3] / "completions"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], f". {FOLDER}/proctop.bash"),
    "zsh": (["zsh", "-f"], f"fpath=({FOLDER} $fpath); autoload compinit; compinit -uD"),
}
CASES = [
    ("--hide-k", "--hide-kernel"),
    ("--view mem", "--view memory"),
    ("--group=subt", "--group=subtree"),
    ("-f js", "-f json"),
    ("--columns pid,nosh", "--columns pid,noshare"),
    ("-o -pss_sh", "-o -pss_shmem"),
    ("-u nobo", "-u nobody"),
    ("--config run.m", "--config run.mine"),
    ("-b -- setpri", "-b -- setpriv"),
]


@needs_tmux
@pytest.mark.parametrize("shell", [pytest.param(name, marks=needs(name)) for name in SHELLS])
def test_tab_completes(terminal, proctop, programs, shell):
    command, setup = SHELLS[shell]
    screen = terminal("env", f"PATH={programs}:{proctop.env['PATH']}", "PS1=> ", *command)
    (screen.folder / "run.mine").touch()
    screen.send(f"{setup}; echo set$((1+1))\n".encode()).until("set2")
    for typed, completed in CASES:
        screen.press("C-u", "C-l").send(f"proctop {typed}\t".encode()).until(f"proctop {completed}")
    assert screen.press("C-u").send(b"exit 0\n").exit_status() == 0
