"""Builds made-up /proc and /sys trees for --root, and changes them between two samples."""
import errno
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import wait_for

PAGE = os.sysconf("SC_PAGE_SIZE")
KERNEL_THREAD = 0x00200000
CPU_STATES = "user nice system idle iowait irq softirq steal guest guest_nice".split()
# Positions in /proc/PID/stat, counted from 1 as proc(5) does.
STAT_POSITIONS = dict(ppid=4, session=6, flags=9, minflt=10, cminflt=11, majflt=12, cmajflt=13, utime=14,
                      stime=15, cutime=16, cstime=17, priority=18, nice=19, threads=20,
                      start=22, vsize=23, rss_pages=24, processor=39, blkio_ticks=42)
IO_KEYS = "rchar wchar syscr syscw read_bytes write_bytes cancelled_write_bytes".split()


def keyed(unit="", **values):
    return "".join(f"{key}:\t{value}{unit}\n" for key, value in values.items())


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def stat_line(pid, name, state="S", **numbers):
    fields = [0] * 53
    for key, value in {"priority": 20, "threads": 1, "start": 100, **numbers}.items():
        fields[STAT_POSITIONS[key]] = value
    return b"%d (%s) %s\n" % (pid, as_bytes(name),
                              " ".join(map(str, [state, *fields[4:]])).encode())


class Between:
    """Equal to every number within the bounds."""

    def __init__(self, low, high):
        self.low, self.high = low, high

    def __eq__(self, number):
        return number is not None and self.low <= number <= self.high

    def __repr__(self):
        return f"between {self.low} and {self.high}"


class FakeRoot:
    """A quiet node with two CPUs, 8 GiB and no process."""

    def __init__(self, path):
        self.path = Path(path)
        self.cpu_text = ""
        self.is_playing = False
        self.shortest_s = self.longest_s = None
        self.write("proc/sys/kernel/hostname", "n042\n")
        self.write("proc/uptime", "1000.00 1900.00\n")
        self.write("proc/loadavg", "0.50 0.25 0.10 1/100 999\n")
        self.write("proc/meminfo", keyed(" kB", MemTotal=8 << 20, MemFree=2 << 20,
                                         MemAvailable=6 << 20, SwapTotal=0, SwapFree=0))
        self.cpus({0: dict(idle=1000), 1: dict(idle=1000)})

    def __str__(self):
        return str(self.path)

    def _draft(self, name):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / ".draft"

    def write(self, name, text):
        """Replaces the file in one step, so that no reader sees half of it."""
        draft = self._draft(name)
        draft.write_bytes(as_bytes(text))
        draft.replace(self.path / name)

    def remove(self, name):
        (shutil.rmtree if (self.path / name).is_dir() else os.remove)(self.path / name)

    def block(self, name):
        """Puts a FIFO in the file's place: a read of it hangs until release()."""
        draft = self._draft(name)
        os.mkfifo(draft)
        draft.replace(self.path / name)

    def await_reader(self, name):
        """Returns the writing end of a FIFO, once something has opened it for reading."""
        def connect():
            try:
                fd = os.open(self.path / name, os.O_WRONLY | os.O_NONBLOCK)
            except OSError as error:
                assert error.errno == errno.ENXIO, error
                return None
            os.set_blocking(fd, True)
            return open(fd, "wb")
        return wait_for(connect, f"a reader of {name}")

    def release(self, name, text):
        """Gives the text to the read that hangs, and to every later one."""
        with self.await_reader(name) as fifo:
            self.write(name, text)
            fifo.write(as_bytes(text))

    def cpus(self, ticks):
        """Writes /proc/stat from {number: {state: ticks}}."""
        def line(name, *cpus):
            sums = (sum(cpu.get(state, 0) for cpu in cpus) for state in CPU_STATES)
            return f"{name} {' '.join(map(str, sums))}\n"
        self.cpu_text = "".join([line("cpu ", *ticks.values()),
                                 *(line(f"cpu{number}", cpu) for number, cpu in ticks.items()),
                                 "intr 0\nctxt 0\nbtime 1700000000\n"])
        if not self.is_playing:
            self.write("proc/stat", self.cpu_text)

    def process(self, pid, name="worker", *, command=None, uid=0, cgroup="0::/\n", pss_kib=512,
                io=None, **stat):
        """Writes a single-threaded process, anew if it exists. See STAT_POSITIONS for `stat`."""
        stat = {"ppid": int(pid != 1), "rss_pages": 256, "vsize": 1024 * PAGE, **stat}
        pages = stat["rss_pages"]
        words = [name] if command is None else command
        files = {
            "status": keyed(Tgid=pid, Uid="\t".join([str(uid)] * 4), VmSwap="0 kB",
                            Cpus_allowed_list="0-1"),
            "statm": f"{stat['vsize'] // PAGE} {pages} {pages // 4} 1 0 1 0\n",
            "cmdline": b"".join(as_bytes(word) + b"\0" for word in words),
            "cgroup": cgroup,
            "io": keyed(**{**dict.fromkeys(IO_KEYS, 0), **(io or {})}),
            "smaps_rollup": "00400000-7fff0000 ---p 00000000 00:00 0 [rollup]\n" + keyed(
                " kB", Rss=pages * PAGE // 1024, Pss=pss_kib, Pss_Anon=pss_kib, Pss_File=0,
                Pss_Shmem=0, Private_Clean=0, Private_Dirty=pss_kib // 2, Swap=0),
            "stat": stat_line(pid, name, **stat),  # last: with it the process exists
        }
        main_thread = self.path / f"proc/{pid}/task/{pid}"
        if not main_thread.exists():
            main_thread.parent.mkdir(parents=True)
            main_thread.symlink_to("..")
        for file, text in files.items():
            self.write(f"proc/{pid}/{file}", text)

    def output(self, proctop, *arguments, **options):
        """What one report of the tree prints, as it stands."""
        return proctop.output("--root", self, "-n1", "-d", "0.01", *arguments, **options)

    def report(self, proctop, *arguments, **options):
        return json.loads(self.output(proctop, "-f", "json", *arguments, **options))

    def play(self, proctop, arguments, *changes, hold_s=0.1):
        """Returns a JSON report for each change, made exactly between two samples.

        A sample begins by reading /proc/stat, so a FIFO there holds it back.
        """
        command = proctop.command("--root", self, "-f", "json", "-d", "0.01", "-n", len(changes),
                                  *arguments)
        self.block("proc/stat")
        self.is_playing = True
        released = []
        with subprocess.Popen(command, env=proctop.env, stdout=subprocess.PIPE) as process:
            try:
                lines = []
                for change in (None, *changes):
                    self._let_sample(change, hold_s, released)
                    lines += [process.stdout.readline()] if change else []
                self.longest_s = time.monotonic() - released[-2]
                assert process.wait(30) == 0
            finally:
                process.kill()
                self.is_playing = False
                self.write("proc/stat", self.cpu_text)
        return [json.loads(line) for line in lines]

    def _let_sample(self, change, hold_s, released):
        with self.await_reader("proc/stat") as gate:
            arrived = time.monotonic()
            self.block("proc/stat")
            if change:
                change()
                time.sleep(hold_s)
            released.append(time.monotonic())
            self.shortest_s = released[-1] - arrived
            gate.write(self.cpu_text.encode())

    def rate(self, growth):
        """What a counter's rate must be, if it grew by this in the last change of play()."""
        return Between(growth / self.longest_s - 1, growth / self.shortest_s + 1)


@pytest.fixture
def root():
    """In memory where that is possible: some trees have tens of thousands of files."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None,
                                     prefix="proctop-") as name:
        os.chmod(name, 0o755)
        yield FakeRoot(Path(name, "root"))


def rows_by(key, rows):
    keyed_rows = {row[key]: row for row in rows}
    assert len(keyed_rows) == len(rows)
    return keyed_rows


def column(report, name):
    return [row[name] for row in report["rows"]]


def assert_refused(result, *words, status=2):
    """One line on standard error, with all the words in it, and nothing else."""
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert result.stderr.startswith("proctop: ") and result.stderr.endswith("\n")
    assert result.stderr[:-1].isprintable()
    for word in words:
        assert str(word) in result.stderr
