"""A terminal, a reader or a disk that has stalled neither stops a recording nor keeps proctop alive."""
import fcntl
import os
import pty
import re
import select
import signal
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from fake_root import assert_refused, root  # noqa: F401
from harness import needs, wait_for
from recording_reader import read_samples, whole_frames


def read_until(fd, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([fd], [], [], 15)[0], seen
        seen += os.read(fd, 1 << 16)


def is_writing(process, fd):
    """Whether one of its threads sleeps in a system call on that descriptor."""
    for call in Path(f"/proc/{process.pid}/task").glob("*/syscall"):
        with suppress(OSError):
            if call.read_text().split()[1:2] == [hex(fd)]:
                return True
    return False


def test_a_signal_ends_the_screen_on_a_stopped_terminal(proctop, root, spawn):
    root.process(1)
    master, slave = pty.openpty()
    modes = termios.tcgetattr(slave)
    process = spawn(*proctop.command("--root", root, "-d", "0.05"), stdin=slave, stdout=slave,
                    env={**proctop.env, "TERM": "xterm"})
    read_until(master, b"PID")
    os.write(master, b"\x13?")  # Ctrl-S, and a key that has much to draw
    wait_for(lambda: is_writing(process, 1), "the blocked write")
    process.terminate()
    assert process.wait(15) == -signal.SIGTERM
    assert termios.tcgetattr(slave) == modes
    assert not fcntl.fcntl(slave, fcntl.F_GETFL) & os.O_NONBLOCK
    read_until(master, b"\033[?1049l")
    os.close(master)
    os.close(slave)


@pytest.fixture
def full_pipe():
    """Its two ends. What fills it is zeros."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    with open(reader, "rb") as reading, open(writer, "wb") as writing:
        yield reading, writing


def await_frames(path, count):
    wait_for(lambda: path.exists() and len(list(whole_frames(path.read_bytes()))) >= count,
             f"{count} frames in {path.name}")


def test_a_stalled_reader_costs_reports_and_no_samples(proctop, root, home, spawn, full_pipe):
    for pid in range(1, 51):
        root.process(pid, command=["x" * 4000])
    reading, writing = full_pipe
    process = spawn(*proctop.command("--root", root, "--record", home / "r", "-f", "json", "-n", 40,
                                     "-d", "0.01"), env=proctop.env, stdout=writing,
                    stderr=subprocess.PIPE, text=True)
    writing.close()
    wait_for(lambda: len(read_samples(home / "r")) == 41, "all samples")
    printed = len(reading.read().splitlines())
    assert process.wait(15) == 0 and 10 < printed < 30
    assert f"lacks {40 - printed} reports" in process.stderr.read()


def test_a_warning_that_nobody_reads_stops_no_recording(proctop, root, home, spawn, full_pipe):
    root.process(1)
    process = spawn(*proctop.command("--root", root, "--record", home / "r", "-b", "-d", "0.01"),
                    env=proctop.env, stdout=full_pipe[1], stderr=full_pipe[1])
    for _ in range(3):
        await_frames(home / "r", 5)
        (home / "r").unlink()
    process.terminate()
    assert process.wait(15) == -signal.SIGTERM


@pytest.mark.parametrize("arguments", ["-b", "--record -"])
def test_a_signal_ends_it_though_nobody_reads(proctop, root, spawn, full_pipe, arguments):
    root.process(1)
    process = spawn(*proctop.command("--root", root, "-n1", "-d", "0.01", *arguments.split()),
                    env=proctop.env, stdout=full_pipe[1])
    wait_for(lambda: is_writing(process, 1), "the blocked write")
    process.send_signal(signal.SIGHUP)
    assert process.wait(15) == -signal.SIGHUP


def test_the_recording_does_not_wait_for_the_reader_of_a_fifo(proctop, root, home, spawn):
    root.process(1)
    os.mkfifo(home / "fifo")
    process = spawn(*proctop.command("--root", root, "--record", home / "r", "--output", home / "fifo",
                                     "-f", "json", "-n5", "-d", "0.01"), env=proctop.env)
    await_frames(home / "r", 6)
    assert len((home / "fifo").read_text().splitlines()) == 5 and process.wait(15) == 0


def test_one_signal_ends_a_command_and_a_summary_that_nobody_reads(proctop, home, spawn, full_pipe):
    process = spawn(*proctop.command("--record", home / "r", "-d", "0.05", "--", "sleep", "60"),
                    env=proctop.env, stderr=full_pipe[1])
    await_frames(home / "r", 2)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM


def traced(proctop, root, fault, *arguments):
    root.process(1)
    return ["strace", "-fyqq", "-o", proctop.home / "calls", "-e", "trace=fsync,fdatasync",
            "-e", f"inject=fdatasync:{fault}", *proctop.command("--root", root, "-d", "0.01", *arguments)]


@needs("strace")
def test_a_sync_that_hangs_keeps_no_sample_from_the_file(proctop, root, home, spawn):
    spawn(*traced(proctop, root, "delay_enter=60s", "--record", home / "r"), env=proctop.env)
    wait_for(lambda: (home / "calls").exists() and "fdatasync" in (home / "calls").read_text(), "a sync")
    await_frames(home / "r", len(read_samples(home / "r")) + 10)


@needs("strace")
def test_a_new_folder_is_synced_too_and_a_failed_sync_is_an_error(proctop, root, home):
    result = subprocess.run(traced(proctop, root, "error=EIO", "--record", f"{home}/d/", "-n1"),
                            env=proctop.traced_env,
                            capture_output=True, text=True, timeout=30, check=False)
    assert_refused(result, "cannot record to", "Input/output error", status=1)
    assert re.findall(r" fsync\(\d+<(.*)>", (home / "calls").read_text()) == [str(home), f"{home}/d"]
