"""Open files and file systems, against lsof, lslocks and df."""
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from feed import Feed
from harness import MIB, NOBODY, as_user, needs, needs_root, status_of, wait_for
from nodes import stand_ins  # noqa: F401
from watching import pid_list, watch  # noqa: F401

# Of tests/workloads/holder.c.
DELETED, PIPE, UNIX, FIFO, FLOCK, POSIX, OFD, LISTENER, CONNECTION, MEMFD, STILL_LINKED = range(10, 21)
USER = NOBODY if os.geteuid() == 0 else None


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        os.chmod(name, 0o777)
        yield Path(name).resolve()


@pytest.fixture
def holder(spawn, folder):
    process = spawn.workload("holder", cwd=folder, user=USER, stderr=subprocess.DEVNULL)
    process.child, process.port = map(int, process.ready)
    process.both = pid_list(process.pid, process.child)
    return process


def tool(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False,
                          **as_user(USER)).stdout


def files_of(proctop, *arguments):
    report = proctop.report("--view", "files", *arguments, user=USER, delay=0.05)
    return report, {(row["pid"], row["fd"]): row for row in report["rows"]}


@needs("lsof", "lslocks")
def test_descriptors_locks_and_peers(proctop, holder, folder):
    report, files = files_of(proctop, "-p", holder.both)
    listed = [line.split() for line in tool("lsof", "-wnP", "-a", "-p", holder.both, "-d0-99").splitlines()[1:]]
    assert set(files) == {(int(words[1]), int(words[3].rstrip("rwuRW"))) for words in listed}
    for words in listed:
        if words[4] == "REG":
            row = files[int(words[1]), int(words[3].rstrip("rwuRW"))]
            assert (row["size"], row["inode"], row["path"]) == (int(words[6]), int(words[7]), " ".join(words[8:]))

    own = {fd: row for (pid, fd), row in files.items() if pid == holder.pid}
    locks = {row["inode"]: row["lock"] for row in files.values() if row["lock"]}
    assert locks == {own[FLOCK]["inode"]: "flock-w", own[POSIX]["inode"]: "posix-r", own[OFD]["inode"]: "ofd-w"}
    theirs = {tuple(line.split()) for line in tool("lslocks", "-no", "INODE,TYPE,MODE").splitlines()}
    assert theirs >= {(str(own[fd]["inode"]), *kind.split()) for fd, kind in
                      [(FLOCK, "FLOCK WRITE"), (POSIX, "POSIX READ"), (OFD, "OFDLCK WRITE")]}

    child = f"holder ({holder.child})"
    assert [own[fd]["target"] for fd in (PIPE, UNIX, FIFO, LISTENER, CONNECTION)] == [
        f"pipe to {child}", f"unix to {child}", f"{folder}/fifo, pipe to {child}",
        f"tcp listening on 127.0.0.1:{holder.port}", f"tcp to 127.0.0.1:{holder.port}"]
    assert files[holder.child, PIPE]["target"] == f"pipe from holder ({holder.pid})"
    assert {own[fd]["peer_pid"] for fd in (PIPE, UNIX, FIFO)} == {holder.child}

    assert {key: row["deleted"] for key, row in files.items() if row["deleted"]} == {
        (holder.pid, DELETED): MIB, (holder.child, DELETED): MIB}
    (total,) = report["totals"]
    assert (total["deleted"], total["size"]) == (MIB, 3 * MIB + 2 * 4096)
    assert own[MEMFD]["kind"] == "memfd"


def test_who_holds_a_file_and_the_peer_of_one_process(proctop, holder, folder, spawn):
    spawn("sh", "-c", "sleep 60; :", folder / "gone", user=USER)  # only names it
    assert set(files_of(proctop, "-F", folder / "gone")[1]) == {(holder.pid, DELETED), (holder.child, DELETED)}
    assert set(files_of(proctop, "-p", holder.both, "-F", "./ofd")[1]) == {(holder.pid, OFD)}
    assert files_of(proctop, "-p", holder.child)[1][holder.child, PIPE]["peer_pid"] == holder.pid


@needs_root
def test_other_users_files_make_the_totals_partial(proctop, holder, spawn):
    report, files = files_of(proctop, "-p", pid_list(holder.pid, spawn("sleep", 60).pid))
    assert {pid for pid, _ in files} == {holder.pid}
    assert status_of(report["totals"][0], "deleted") == "partial"
    assert "The files of 1 process are not listed" in str(report["notes"])


def test_a_recording_of_the_view_and_two_nodes_have_the_same_rows(proctop, holder, stand_ins):
    options = ["--view", "files", "-F", "gone", "-p", holder.both]
    printed = proctop.report("--record", "r", *options, delay=0.05)
    assert len(printed["rows"]) == 2
    assert proctop.report("--replay", "r", *options, delay=0.05)["rows"] == printed["rows"]

    nodes = stand_ins(a='exec sh -c "$2"', b='exec sh -c "$2"')
    assert proctop.report(*nodes, *options)["rows"] == [
        {"host": host, **row} for host in "ab" for row in printed["rows"]]
    rows = proctop.report(*nodes, "--view", "filesystems")["rows"]
    assert sorted(row["host"] for row in rows if row["mount"] == "/dev/shm" and row["size"]) == ["a", "b"]


def test_a_plain_recording_has_file_systems_and_no_files(proctop, holder):
    proctop.output("--record", "r", "-p", holder.pid, "-n", 2, "-d", 0.05)
    rows = proctop.report("--replay", "r", "--view", "filesystems", delay=0.05)["rows"]
    (shm,) = [row for row in rows if row["mount"] == "/dev/shm"]
    assert shm["size"] == os.statvfs("/dev/shm").f_blocks * os.statvfs("/dev/shm").f_frsize
    report = proctop.report("--replay", "r", "--view", "files", delay=0.05)
    assert not report["rows"] and "recorded" in str(report["notes"]).lower()


def test_time_left_is_only_for_a_file_read_in_order(spawn, watch, folder):
    (folder / "input").write_bytes(b"")
    os.truncate(folder / "input", 100 * MIB)
    with open(folder / "input", "rb", buffering=0) as file:
        pid = spawn("sleep", 60, stdin=file).pid  # shares the offset
        proctop = watch("--view", "files", "-p", pid, "-F", "input", delay=0.05)
        assert proctop.seen[0]["rows"][0]["time_left"] is None

        def after_seek(offset):
            file.seek(offset)
            return proctop.until(lambda report: report["rows"][0]["offset"] == offset)["rows"][0]

        row = after_seek(20 * MIB)
        assert row["time_left"] == pytest.approx(80 * MIB / row["rate"], rel=0.02)
        assert [after_seek(n * MIB)["time_left"] is None for n in range(1, 7)] == [True] * 5 + [False]


@pytest.fixture
def small_mounts(spawn, folder):
    """The command that enters a mount namespace with a few small file systems."""
    script = """mkdir 'a b' bound inodes
        mount -t tmpfs -o size=9M none 'a b'; mount -t tmpfs -o size=16M,nr_inodes=50 none 'a b'
        mount -t tmpfs -o size=1M,nr_inodes=200 none inodes
        head -c 3M /dev/zero >'a b/data'; mkdir 'a b/part'; mount --bind 'a b/part' bound
        echo ready; exec sleep 600"""
    keeper = spawn("unshare", "--mount", "sh", "-ec", script, cwd=folder, stdout=subprocess.PIPE)
    assert keeper.stdout.readline()
    return ["nsenter", "--mount", "--target", str(keeper.pid)]


def entered(proctop, enter):
    command = proctop.command
    proctop.command = lambda *arguments: [*enter, *command(*arguments)]
    return proctop


@needs_root
@needs("unshare", "nsenter", "setpriv")
def test_file_systems_agree_with_df(proctop, small_mounts, folder):
    enter = [*small_mounts, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    rows = entered(proctop, enter).report("--view", "filesystems", delay=0.05)["rows"]
    lines = subprocess.run([*enter, "df", "-B1", "--output=size,used,avail,itotal,iused,iavail,target"],
                           capture_output=True, text=True, check=False).stdout.splitlines()[1:]
    theirs = {words[6]: list(map(int, words[:6])) for words in (line.split(None, 6) for line in lines)
              if words[6].startswith(str(folder))}
    ours = [(row["mount"], [row[name] for name in ("size", "used", "available", "inodes", "inodes_used",
                                                   "inodes_free")])
            for row in rows if row["mount"].startswith(str(folder))]
    assert sorted(ours) == sorted(theirs.items()) and len(ours) == 2
    page = proctop.output("-f", "prometheus", "--view", "filesystems", "-n", 1, "-d", 0.05)
    assert f'mount="{folder}/a b"}} {13 * MIB}\n' in page


@needs_root
@needs("unshare", "nsenter")
def test_the_writer_to_a_full_file_system_is_named_and_its_neighbour_is_not(proctop, small_mounts, folder, spawn):
    script = """import os, sys, time
file = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
os.posix_fallocate(file, 0, 1020 << 10)
while True:
    for _ in range(50): os.pwrite(file, bytes(65536), 0)
    time.sleep(0.05)"""
    full, roomy = (spawn(*small_mounts, sys.executable, "-Sc", script, folder / name / "out")
                   for name in ("inodes", "a b"))
    feed = Feed(entered(proctop, small_mounts), spawn, "-p", pid_list(full.pid, roomy.pid),
                "--no-counters", delay=0.25)
    (finding,) = wait_for(lambda: feed.next()["findings"], "a finding", timeout=60)
    assert (finding["kind"], finding["pid"], finding["available"]) == ("filesystem_full", full.pid, 4096)
    assert f"writes to {folder}/inodes, which has 4.0K of 1.0M left;" in finding["text"]


@needs_root
@needs("nsenter")
def test_a_dead_mount_hangs_nothing(proctop, spawn, stall, folder):
    server = stall(folder)
    [stalled] = server.stalled
    entered(proctop, ["nsenter", "--mount", "--target", str(server.pid)])

    # The server has taken the request, so no signal ends the wait. Yet proctop exits.
    feed = Feed(proctop, spawn, "--view", "filesystems", "--timeout=0.2", delay=0.1)
    wait_for(lambda: f"{folder} does not answer" in str(feed.next()["notes"]), "the note")
    rows = {row["mount"]: row for row in feed.seen[-1]["rows"]}
    assert status_of(rows[str(folder)], "size") == "pending" and rows["/dev/shm"]["size"]
    feed.process.terminate()
    feed.process.wait(timeout=30)
    assert json.loads(proctop.output("--view", "filesystems", "--timeout=0.2", "-f", "json", "-n1", "-d0.05"))

    # The process's mmap lock is held, and its file's server answers nothing.
    server.send_signal(signal.SIGSTOP)
    report = proctop.report("--view", "files", "-p", stalled, "-F", folder, "--timeout=0.3", delay=0.05)
    assert [(row["path"], row["size"]) for row in report["rows"]] == [(f"{folder}/file", 64 * MIB)]
