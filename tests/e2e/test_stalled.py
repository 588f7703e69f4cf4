"""A terminal, a reader or a disk that has stalled neither stops a recording nor keeps proctop alive."""
import fcntl
import os
import pty
import select
import signal
import termios

import pytest

from fake_root import root  # noqa: F401
from harness import wait_for


def read_until(fd, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([fd], [], [], 15)[0], seen
        seen += os.read(fd, 1 << 16)


def is_writing(process, fd):
    """Whether its main thread sleeps in a system call on that descriptor."""
    with open(f"/proc/{process.pid}/syscall") as call:
        return call.read().split()[1:2] == [hex(fd)]


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 0)])
def test_a_signal_ends_the_screen_on_a_stopped_terminal(proctop, root, spawn, number, status):
    root.process(1)
    master, slave = pty.openpty()
    modes = termios.tcgetattr(slave)
    process = spawn(*proctop.command("--root", root, "-d", "0.05"), stdin=slave, stdout=slave,
                    env={**proctop.env, "TERM": "xterm"})
    read_until(master, b"PID")
    os.write(master, b"\x13?")  # Ctrl-S, and a key that has much to draw
    wait_for(lambda: is_writing(process, 1), "the blocked write")
    process.send_signal(number)
    assert process.wait(15) == status
    assert termios.tcgetattr(slave) == modes
    assert not fcntl.fcntl(slave, fcntl.F_GETFL) & os.O_NONBLOCK
    read_until(master, b"\033[?1049l")
    os.close(master)
    os.close(slave)
