"""The columns oom_score, oom_score_adj, exe, cwd and fds, against ps and ls."""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from fake_root import KERNEL_THREAD, FakeRoot
from harness import NOBODY, needs, needs_root, row_of, state_of, status_of, wait_for
from nodes import stand_ins  # noqa: F401

NAMES = ["oom_score", "oom_score_adj", "exe", "cwd", "fds"]
COLUMNS = ["--columns", ",".join(["pid", "tid", *NAMES])]


def values(row):
    return [row[name] if status_of(row, name) == "ok" else status_of(row, name) for name in NAMES]


def look(proctop, pid, *options, **how):
    return proctop.report(*COLUMNS, "-p", pid, *options, delay=0.02, **how)["rows"]


def order(process, line):
    print(line, file=process.stdin)
    process.stdout.readline()


def holder(spawn, home, **options):
    """A process with a raised OOM score and 40 descriptors beyond the usual."""
    extra = [os.open("/dev/null", os.O_RDONLY) for _ in range(40)]
    process = spawn.workload("scripted_proc", cwd=home, pass_fds=extra, **options)
    for fd in extra:
        os.close(fd)
    Path(f"/proc/{process.pid}/oom_score_adj").write_text("321")
    return process


@needs("ps", "ls")
def test_they_agree_with_ps_and_ls_live_in_replay_and_on_another_node(
        proctop, spawn, home, stand_ins):
    pid = holder(spawn, home).pid
    score, bias, exe = subprocess.check_output(["ps", "-o", "oom=,oomadj=,exe=", "-p", str(pid)],
                                               text=True).split()
    fds = len(subprocess.check_output(["ls", f"/proc/{pid}/fd"]).split())
    expected = [int(score), int(bias), exe, str(home), fds]
    assert (expected[1], fds) == (321, 43)

    assert values(*look(proctop, pid, "--record", home / "asked")) == expected
    assert values(*look(proctop, pid, *stand_ins(a=f"exec {proctop.path} --agent"))) == expected
    proctop.report("-p", pid, "--record", home / "usual", delay=0.02)
    for name, recorded in ("asked", expected), ("usual", ["unrecorded"] * 5):
        report = proctop.output("-f", "json", "--replay", home / name, *COLUMNS).splitlines()[-1]
        assert values(row_of(json.loads(report), pid)) == recorded


def test_paths_with_odd_bytes_are_cleaned_and_a_deletion_shows_while_it_sleeps(
        proctop, spawn, home, programs):
    folder = home / os.fsdecode(b"a b\n\x1b[2J\xff\xc3\xa9")
    folder.mkdir()
    process = spawn.workload(shutil.copy(programs / "scripted_proc", folder / "x"), cwd=folder)
    shown = f"{home}/a b\ufffd\ufffd[2J\ufffdé"
    run = spawn(*proctop.command("-f", "json", "-n", 500, "-d", 0.02, *COLUMNS, "-p", process.pid),
                env=proctop.env, stdout=subprocess.PIPE)
    paths = (values(*json.loads(line)["rows"])[2:4] for line in run.stdout)
    assert next(paths) == [f"{shown}/x", shown]
    shutil.rmtree(folder)
    assert [f"{shown}/x (deleted)", f"{shown} (deleted)"] in paths


def test_a_zombie_holds_nothing_and_a_process_without_its_main_thread_holds_all(
        proctop, spawn, home):
    user = NOBODY if os.geteuid() == 0 else None
    zombie = spawn("true", user=user)
    headless = holder(spawn, home, user=user)
    before = values(*look(proctop, headless.pid, user=user))
    order(headless, "leave 0")
    wait_for(lambda: state_of(zombie.pid) == state_of(headless.pid) == "Z", "two zombies")
    assert values(*look(proctop, zombie.pid, user=user))[2:] == ["unsupported", "unsupported", 0]
    assert values(*look(proctop, headless.pid, user=user))[1:] == before[1:]
    assert before[3:] == [str(home), 43]


@needs_root
def test_another_users_paths_are_denied(proctop, spawn, home):
    pid = holder(spawn, home).pid
    tells_count = os.stat(f"/proc/{pid}/fd").st_size > 0  # since Linux 6.2
    assert values(*look(proctop, pid, user=NOBODY))[1:] == [
        321, "denied", "denied", 43 if tells_count else "denied"]


def test_a_thread_can_have_a_working_directory_of_its_own(proctop, spawn, home):
    script = """if True:
        import ctypes, os, threading, time
        def move():
            assert ctypes.CDLL(None).unshare(0x200) == 0  # CLONE_FS
            os.chdir("/")
            print(flush=True)
            time.sleep(600)
        threading.Thread(target=move).start()"""
    process = spawn(sys.executable, "-c", script, cwd=home, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    rows = sorted(look(proctop, process.pid, "--threads"), key=lambda row: row["tid"] != process.pid)
    assert [row["cwd"] for row in rows] == [str(home), "/"]
    assert [(row["exe"], row["fds"]) for row in rows] == [(os.path.realpath(sys.executable), 3)] * 2


def test_descriptors_are_listed_up_to_a_limit_where_the_kernel_gives_no_count(proctop, home):
    node = FakeRoot(home / "node")
    node.process(2, "kthreadd", command=[], flags=KERNEL_THREAD)
    for pid, count in (2, 0), (5, 3), (6, 16385):
        if pid != 2:
            node.process(pid)
        node.write(f"proc/{pid}/oom_score", "0\n" if pid == 2 else "what\n")
        node.write(f"proc/{pid}/oom_score_adj", "-1000\n")
        (node.path / f"proc/{pid}/fd").mkdir()
        for fd in range(count):
            os.link(node.path / f"proc/{pid}/stat", f"{node}/proc/{pid}/fd/{fd}")
    report = proctop.report("--root", node, *COLUMNS, delay=0.02)
    assert values(row_of(report, 2)) == [0, -1000, "unsupported", "unsupported", 0]
    assert values(row_of(report, 5)) == ["unsupported", -1000, "unsupported", "unsupported", 3]
    assert (row_of(report, 6)["fds"], status_of(row_of(report, 6), "fds")) == (16384, "partial")
