"""top's options, and its layout, against the real top."""
import json
import os
import re
import signal
import struct
import subprocess
import time

import pytest

from fake_root import PAGE, assert_refused, keyed, root
from harness import NOBODY, needs, wait_for

pytestmark = needs("top")


@pytest.fixture
def ours(proctop, home):
    """Runs proctop under the name top."""
    (home / "top").symlink_to(proctop.path)
    proctop.path = str(home / "top")
    return lambda *arguments: proctop.output(*arguments).splitlines()


@pytest.fixture
def theirs(proctop):
    return lambda *arguments: subprocess.check_output(["top", *map(str, arguments)], text=True,
                                                      env=proctop.env).splitlines()


@pytest.fixture
def pids(spawn):
    """Processes whose figures hold still."""
    large = spawn.workload("actor", "large")
    large.stdin.write("hold 40\nthreads 3\n")
    assert large.stdout.readline() and large.stdout.readline()
    stopped = spawn.workload("duty", 100, user=NOBODY if os.geteuid() == 0 else None)
    time.sleep(0.1)
    stopped.send_signal(signal.SIGSTOP)
    niced = spawn.workload("actor", "niced", "an argument", preexec_fn=lambda: os.nice(7))
    zombie = spawn("true")
    for process, state in (stopped, "T"), (zombie, "Z"):
        wait_for(lambda: subprocess.check_output(["ps", "-os=", str(process.pid)], text=True)[0]
                 == state, state)
    return ",".join(str(process.pid) for process in (large, stopped, niced, zombie))


def numbers(line):
    return [float(number) for number in re.findall(r"\d+\.?\d*", line)]


def shape(line):
    return re.sub(r" *\d+\.?\d*", "#", line.rstrip().replace("users", "user"))


def rows(lines):
    """Cells, but for TIME+: top has it in ticks."""
    return [line.split()[:10] + line.split()[11:] for line in lines[7:]]


def hundredths(lines):
    return [int(re.sub(r"\D", "", line.split()[10])) for line in lines[7:]]


@pytest.mark.smoke
def test_it_prints_what_top_prints(ours, theirs, pids):
    arguments = "-b", "-n", 1, "-o", "PID", "-w", 512, "-p", pids
    mine, real = ours(*arguments), theirs(*arguments)

    assert list(map(shape, mine[1:6])) == list(map(shape, real[1:6]))
    for lines in mine, real:
        assert re.fullmatch(r"top - \d\d:\d\d:\d\d up (\d+ days?, )?(\d+ min|[ \d]\d:\d\d), "
                            r"[ \d]\d users?,  load average: \d+\.\d\d, \d+\.\d\d, \d+\.\d\d", lines[0])
    assert mine[1] == real[1]
    assert sum(numbers(mine[2])) == pytest.approx(100, abs=0.5)
    for line in 3, 4:  # memory moves meanwhile
        assert numbers(mine[line])[0] == numbers(real[line])[0]
        assert numbers(mine[line]) == pytest.approx(numbers(real[line]), abs=numbers(real[3])[0] / 10)
    assert mine[6].lstrip() == real[6].strip()
    assert rows(mine) == rows(real) and len(rows(mine)) == 4
    assert hundredths(mine) == pytest.approx(hundredths(real), abs=2)


@pytest.mark.parametrize("options", ["-o %MEM", "-o -PID", "-o +VIRT", "-o RES -e m", "-H -o PID",
                                     "-c -o PID", "-n=1 -d=0.5 -w=200 -o=-PID",
                                     "--batch-mode --cmdline-toggle --sort-override=VIRT",
                                     "--threads-show --scale-task-mem m --sort-override PID"])
def test_options_give_the_same_rows(ours, theirs, pids, options):
    arguments = "-bn1", "-w512", *options.split(), "-p", pids.rpartition(",")[0]
    mine, real = ours(*arguments), theirs(*arguments)

    assert mine[1] == real[1]
    assert sorted(rows(mine)) == sorted(rows(real)) and rows(mine)[0] == rows(real)[0]


@pytest.mark.parametrize("unit", "kmg")
def test_the_summarys_unit(ours, theirs, unit):
    mine, real = (top("-bn1", "-E", unit, "-p", os.getpid()) for top in (ours, theirs))

    assert mine[3].split(",")[0] == real[3].split(",")[0]
    assert mine[7].split()[5].isdigit()


@pytest.mark.parametrize("line, count", [
    ("-bn1", 1), ("-b -n 2 -d 0.5 -o %MEM -w 512 -p 1,2", 2), ("-b -n3 -d 0", 3), ("-bd.1 -n2 -w", 2),
    ("-bcin1 -u 0", 1), ("-b -n 1 -1 -p1 -p 2", 1), ("-b -d 3600 -n 1 -o TIME+", 1), ("-bHn1 -oSHR", 1)])
def test_spellings_in_scripts(ours, line, count):
    reports = "\n".join(ours(*line.split())).split("\n\ntop - ")

    assert len(reports) == count and all("  PID USER  " in report for report in reports)


def test_width_cuts_as_in_top(ours, pids):
    lines = ours("-bcn1", "-w", 80, "-p", pids)

    assert max(map(len, lines)) == 80 and any(line.endswith("+") for line in lines[7:])


def test_only_the_name_or_the_option_chooses_it(proctop, ours, programs):
    assert json.loads(ours("-n1", "-d0", "-f", "json")[0])["rows"]
    assert not ours("-bn1", "-d0", "--view", "io")[0].startswith("top - ")
    proctop.path = str(programs / "proctop")
    assert not proctop.output("-bn1", "-d0").startswith("top - ")
    assert proctop.output("-n1", "-f", "top").startswith("top - ")
    assert_refused(proctop.run("-f", "top", "--group", "user"), "-f text")


def utmp_entry(kind, user):
    return struct.pack("hi32s4s32s", kind, 1, b"pts/0", b"0", user).ljust(
        400 if os.uname().machine == "aarch64" else 384, b"\0")


def test_large_and_unknown_figures(proctop, root):
    root.write("proc/uptime", f"{2 * 86400 + 3 * 3600 + 4 * 60}.00 0\n")
    root.write("proc/meminfo", keyed(" kB", MemTotal=1 << 32, MemFree=1024, MemAvailable=1 << 31,
                                     Buffers=1024, Cached=2048, SReclaimable=4096))
    root.write("run/utmp", utmp_entry(7, b"ann") + utmp_entry(8, b"") + utmp_entry(7, b"bo"))
    root.process(1, "big", uid=4000000000, priority=-100, vsize=3 << 40, rss_pages=(2 << 30) // PAGE,
                 utime=100 * 60 * 12345)
    lines = root.output(proctop, "-f", "top").splitlines()

    assert lines[0].endswith(" up 2 days,  3:04,  2 users,  load average: 0.50, 0.25, 0.10")
    assert lines[2].startswith("%Cpu(s):    ? us,")
    assert lines[3] == "MiB Mem : 4194304.0 total,      1.0 free, 2097152.0 used,      7.0 buff/cache"
    assert lines[4].startswith("MiB Swap:        ? total,")
    assert lines[7].split() == "1 4000000+ rt 0 3072.0g 2.0g 524288 S 0.0 0.0 12345:00 big".split()


def test_logins_without_utmp_are_systemds_sessions(proctop, root):
    root.write("run/systemd/sessions/3", "# Private\nUID=0\nCLASS=user\n")
    root.write("run/systemd/sessions/4", "# Private\nUID=0\nCLASS=manager\n")
    root.block("run/systemd/sessions/3.ref")

    assert ",  1 user,  load" in root.output(proctop, "-f", "top")
