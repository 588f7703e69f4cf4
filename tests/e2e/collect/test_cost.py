"""Guards the cost of the default screen by counting its system calls."""
import os
import pty
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import needs, needs_root
from watching import await_state, favour

SLEEPERS, BUSY, REFRESHES = 400, 40, 20
# For the node's files, the rows in sight, the threads' hand-overs and the terminal.
FIXED_CALLS = 250
# Each sleeper is read in its turn, every 30 s, by at most 15 calls.
TURN_CALLS_PER_S = 15 / 30

pytestmark = [needs("strace"), pytest.mark.unsanitized]  # a sanitizer makes calls of its own


def refreshes_of(proctop, *arguments, size=("80", "24"), warm_up=8, wrapper=()):
    """strace's lines for each steady refresh of the screen."""
    log = proctop.home / "trace"
    env = {**proctop.env, "TERM": "xterm", "COLUMNS": size[0], "LINES": size[1]}
    ours, theirs = pty.openpty()
    with subprocess.Popen([*wrapper, "strace", "-f", "-qq", "-ttt", "-o", log,
                           *proctop.command("-d", 0.1, "-n", REFRESHES + warm_up, *arguments)],
                          env=env, stdin=theirs, stdout=theirs, preexec_fn=favour) as process:
        os.close(theirs)
        with pytest.raises(OSError):
            while os.read(ours, 1 << 16):
                pass
    os.close(ours)
    assert process.returncode == 0
    # Each begins with the read of /proc/stat.
    parts = re.split(r'.*"cpu  \d.*\n', log.read_text(errors="replace"))[-REFRESHES - 1:-1]
    return [[line for line in part.splitlines() if "resumed>" not in line] for part in parts]


def calls_in(refreshes):
    return Counter(match[1] for lines in refreshes for line in lines
                   if (match := re.match(r"\d+ +[\d.]+ (\w+)\(", line)))


@pytest.fixture
def sleepers(spawn):
    pids = spawn.workload("sharers", "cow", SLEEPERS, 0, 0).ready
    for pid in pids:
        await_state(pid, "S")
    return pids


@pytest.mark.parametrize("view", ["processes", "io"])
def test_an_idle_process_costs_one_call(proctop, sleepers, view):
    refreshes = refreshes_of(proctop, "--view", view)
    calls = calls_in(refreshes)
    elapsed_s = float(refreshes[-1][-1].split()[1]) - float(refreshes[0][1].split()[1])
    turns = len(sleepers) * elapsed_s * TURN_CALLS_PER_S
    assert len(sleepers) * REFRESHES < calls.total() < (len(sleepers) + FIXED_CALLS) * REFRESHES + turns, calls
    assert not calls["socket"]  # sock_diag walks the kernel's whole table of connections


def test_the_files_of_busy_processes_stay_open(proctop, spawn):
    script = "import time\nwhile True: time.sleep(0.03)"
    busy = {str(spawn(sys.executable, "-Sc", script).pid) for _ in range(BUSY)}
    refreshes = refreshes_of(proctop, "-o", "rss")  # by CPU use, their clocks would be enough
    opened = Counter(match[2] for lines in refreshes for line in lines
                     if (match := re.search(r'openat\(\d+, "(\d+)/(\w+)"', line)) and match[1] in busy)
    assert calls_in(refreshes)["pread64"] > BUSY * REFRESHES
    assert opened["stat"] < BUSY
    assert opened["cmdline"] < 2 * BUSY  # each is first opened when its row comes into sight


def test_threads_that_do_no_io_are_not_read_for_it(proctop, spawn):
    script = ("import os, threading, time\n"
              "for _ in range(50): threading.Thread(target=time.sleep, args=[600]).start()\n"
              "null = os.open('/dev/null', os.O_WRONLY)\n"
              "while os.write(null, b'x'): time.sleep(0.03)")
    writer = spawn(sys.executable, "-Sc", script)
    lines = [line for lines in refreshes_of(proctop, "--view", "io", "-p", writer.pid) for line in lines]
    assert sum('"rchar:' in line or "pread64(" in line for line in lines) > REFRESHES
    assert sum(f'"{writer.pid}/task/' in line and '/io"' in line for line in lines) < 50 * REFRESHES / 4


@pytest.mark.parametrize("size, most_walks", [(0, 0), (1 << 16, REFRESHES / 2)])
def test_the_busiest_file_is_sought_seldom_and_only_during_io(proctop, spawn, size, most_walks):
    script = ("import os, time\n"
              "os.dup2(os.open('/dev/zero', os.O_RDONLY), 9)\n"
              f"while True: os.read(9, {size}); time.sleep(0.01)")
    reader = spawn(sys.executable, "-Sc", script)
    await_state(reader.pid, "S")
    refreshes = refreshes_of(proctop, "-p", reader.pid)
    walks = sum(any("fdinfo" in line for line in lines) for lines in refreshes)
    assert bool(most_walks) <= walks <= most_walks


@needs_root
def test_proctop_does_not_seek_the_busiest_of_its_own_files(proctop):
    refreshes = refreshes_of(proctop, "--where", "name=proctop",
                             wrapper=["unshare", "--pid", "--fork", "--mount-proc"])
    assert calls_in(refreshes)["pread64"]
    assert not [line for lines in refreshes for line in lines if '"fdinfo/' in line]


def test_full_graphs_are_not_sent_again_at_every_refresh(proctop, spawn):
    script = ("import os, random, time\n"
              "null = os.open('/dev/null', os.O_RDWR)\n"
              "while True:\n"
              "    for _ in range(random.randrange(50)): os.write(null, b'x'), os.read(null, 1)\n"
              "    time.sleep(0.04)")
    writer = spawn(sys.executable, "-Sc", script)
    refreshes = refreshes_of(proctop, "-p", writer.pid, size=("200", "50"), warm_up=45)
    sent = sorted(sum(int(match[1]) for line in lines
                      if (match := re.search(r'write\(1, .*, (\d+)(\)| <unfinished)', line)))
                  for lines in refreshes)
    assert 0 < sent[len(sent) // 2] < 600, sent


@pytest.mark.parametrize("arguments, needs_jobs", [([], False), (["-j", "1"], True)])
def test_tops_layout_looks_for_jobs_only_to_select_by_them(proctop, arguments, needs_jobs):
    log = proctop.home / "trace"
    subprocess.run(["strace", "-f", "-qq", "-e", "openat", "-o", log,
                    *proctop.command("-n1", "-f", "top", *arguments)],
                   env=proctop.env, stdout=subprocess.DEVNULL, check=False)
    assert '"diskstats"' in log.read_text()
    assert bool(re.search(r'"\d+/cgroup"', log.read_text())) == needs_jobs


@needs_root
@needs("unshare")
@pytest.mark.parametrize("forks, listings", [(1000, [0, 1]), (0, [REFRESHES])],
                         ids=["no fork", "forks are not counted"])
def test_proc_is_listed_only_where_a_process_could_be_missed(proctop, home, forks, listings):
    """/proc/stat counts the forks of all PID namespaces, so proctop gets a copy that stands still.

    One listing is due every 30 s whatever happens.
    """
    (home / "stat").write_text(re.sub(r"(?m)^processes \d+", f"processes {forks}",
                                      Path("/proc/stat").read_text()))
    refreshes = refreshes_of(proctop, warm_up=4, wrapper=[
        "unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
        f'mount --bind {home}/stat /proc/stat && exec "$@"', "sh"])
    # Other folders are listed too.
    listing = re.search(r'(openat\(\d+, )"diskstats"', (proctop.home / "trace").read_text())[1] + '"."'
    assert sum(any(listing in line for line in lines) for lines in refreshes) in listings


def test_a_recorder_opens_no_file_of_a_busy_process_again(proctop, spawn):
    script = "import time\nwhile True: time.sleep(0.01)"
    busy = {str(spawn(sys.executable, "-Sc", script).pid) for _ in range(4)}
    log = proctop.home / "trace"
    subprocess.run(["strace", "-f", "-qq", "-e", "openat", "-o", log,
                    *proctop.command("--record", proctop.home / "recording", "-d", 0.1, "-n", 2 * REFRESHES)],
                   env=proctop.env, check=True, preexec_fn=favour)
    opened = Counter(match[2] for match in re.finditer(r'"(\d+)/(?:task/\d+/)?(\w+)"', log.read_text())
                     if match[1] in busy)
    for name in "stat", "io", "schedstat", "cgroup":
        assert 0 < opened[name] < len(busy) * REFRESHES / 2, opened
