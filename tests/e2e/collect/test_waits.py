"""What real processes wait for, as an ordinary user sees it, with and without /proc/PID/syscall."""
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from fake_root import root
from feed import Feed
from findings import about
from harness import Proctop, Spawner, needs, needs_root, row_of, state_of, status_of, wait_for
from nodes import stand_ins
from screen import needs_tmux, terminal
from watching import pid_list

# A user who has no other processes.
USER = 54316 if os.geteuid() == 0 else None
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
# Yama's switch, in a mount namespace of its own.
UNDER_YAMA = ["unshare", "--mount", "sh", "-c", """
mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
echo 1 >/proc/sys/kernel/yama/ptrace_scope && exec "$@" """, "sh"]
LOCKS = ["flock", "posix", "ofd"]


def await_sleep(pid, function=""):
    def sleeps():
        threads = Path(f"/proc/{pid}/task").glob("*/wchan")
        return all(re.search(function or "^[^0]", path.read_text()) for path in threads)

    wait_for(sleeps, f"{pid} to sleep in {function}")
    return pid


def start_waiters(spawn, folder):
    """Names, each with a waiter's PID and its blocker's."""
    def waiter(*arguments, **options):
        return spawn.workload("waiter", *arguments, user=USER, cwd=folder,
                              stderr=subprocess.DEVNULL, **options)

    def pair(verb, near, far):
        """With no other pipe or socket, and none left here."""
        options = {"user": USER, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        peer = spawn("sleep", 600, pass_fds=[far], **options)
        own = spawn(spawn.programs / "waiter", verb, near, pass_fds=[near], **options)
        os.close(near)
        os.close(far)
        return await_sleep(own.pid, "pipe|woken|unix|poll"), await_sleep(peer.pid, "sleep")

    def connection():
        near = socket.create_connection(server.getsockname())
        return near.detach(), server.accept()[0].detach()

    pairs = {}
    for kind in LOCKS:
        holder = await_sleep(waiter(kind, kind).pid, "pause|sigsuspend|poll")
        pairs[kind] = await_sleep(waiter(kind, kind).pid, "lock|setlk"), holder
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        pairs["tcp"] = pair("read", *connection())
        pairs["tcp poll"] = pair("poll", *connection())
    pairs["unix"] = pair("read", *(end.detach() for end in socket.socketpair()))
    pairs["empty"] = pair("read", *os.pipe())
    pairs["full"] = pair("write", *reversed(os.pipe()))

    crossed = waiter("flock", "a", "b"), waiter("flock", "b", "a")
    for process in crossed:
        await_sleep(process.pid, "pipe")
    for process in crossed:
        process.stdin.write("\n")
    pairs["crossed"] = tuple(await_sleep(process.pid, "lock") for process in crossed)
    pairs["behind"] = await_sleep(waiter("flock", "a").pid, "lock"), crossed[0].pid
    pairs["mutex"] = await_sleep(waiter("deadlock").pid, "futex"), None
    return pairs, port


@pytest.fixture(scope="module")
def scene(programs):
    spawn = Spawner(programs)
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        os.chmod(name, 0o777)
        try:
            pairs, port = start_waiters(spawn, name)
            yield SimpleNamespace(pairs=pairs, port=port,
                                  waiters=pid_list(*(pid for pid, _ in pairs.values())))
        finally:
            spawn.end_all()


def check_common(scene, report):
    """What needs no more than wchan."""
    expected = {
        **{kind: ("lock", f"lock on {kind}, held by waiter ({{}})") for kind in LOCKS},
        "tcp": ("socket", f"data from 127.0.0.1:{scene.port}, held by sleep ({{}})"),
        "unix": ("socket", "data from sleep ({})"),
        "empty": ("pipe", "data in the pipe from sleep ({})"),
        "full": ("pipe", "room in the pipe to sleep ({})"),
        "crossed": ("lock", "deadlock: lock on b, held by waiter ({})"),
        "behind": ("lock", "lock on a, held by waiter ({})"),
    }
    for name, (kind, words) in expected.items():
        pid, blocker = scene.pairs[name]
        row = row_of(report, pid)
        assert (row["wait_kind"], row["waiting_for"], row["blocker"]) == (
            kind, words.format(blocker), blocker), name


def test_each_wait_is_named_with_its_blocker_in_one_report(proctop, scene):
    report = proctop.report("--view", "waits", "-p", scene.waiters, user=USER)
    mutex, polled = (row_of(report, scene.pairs[name][0]) for name in ("mutex", "tcp poll"))

    check_common(scene, report)
    assert report["rows"][0]["waiting_for"].startswith("deadlock: ")
    assert row_of(report, scene.pairs["full"][0])["blocked_pipe"] == 100
    assert polled["blocker"] == scene.pairs["tcp poll"][1]
    assert mutex["waiting_for"].startswith("deadlock")


@needs("lslocks")
def test_lslocks_gives_the_same_blockers(scene):
    listed = subprocess.check_output(["lslocks", "--json", "-o", "PID,BLOCKER"], text=True)
    blockers = {(lock["pid"], lock["blocker"]) for lock in json.loads(listed)["locks"]}

    assert {scene.pairs[name] for name in ("flock", "posix", "crossed", "behind")} <= blockers


@needs_root
def test_threads_name_the_owners_of_their_mutexes(proctop, scene):
    pid = scene.pairs["mutex"][0]
    main, one, other = sorted(proctop.report("--view", "waits", "-H", "-p", pid)["rows"],
                              key=lambda row: row["tid"] != pid)

    assert (one["blocker"], other["blocker"]) == (other["tid"], one["tid"])
    assert one["waiting_for"] == f"deadlock: a mutex held by thread {other['tid']}"


@needs_root
@needs("strace", "unshare", "setpriv")
def test_under_yama_it_is_the_same_and_asks_for_nothing_that_is_refused(proctop, scene, home):
    trace = ["strace", "-f", "-o", home / "trace", "-e", "trace=openat,ptrace"]
    command = proctop.command("-f", "json", "-n", 1, "-d", 0.2, "--view", "waits", "-p", scene.waiters)
    report = json.loads(subprocess.check_output([*UNDER_YAMA, *trace, *AS_USER, *command],
                                                env=proctop.traced_env))
    calls = (home / "trace").read_text()

    check_common(scene, report)
    assert row_of(report, scene.pairs["mutex"][0])["waiting_for"] == (
        "deadlock? all 3 threads wait on futexes")
    assert row_of(report, scene.pairs["tcp poll"][0])["waiting_for"].startswith("probably data from")
    assert '/wchan"' in calls and not re.search(r'/syscall"|/mem"|ptrace\(', calls)


@needs_root
def test_another_users_wait_is_denied_but_its_time_is_not(proctop, scene):
    report = proctop.report("--view", "waits", "-p", scene.pairs["full"][0], user=USER + 1)
    (row,) = report["rows"]

    assert report["notes"] == ["Cannot read the waits of 1 process: that needs root"]
    assert (row["running"], row["blocked"]) == (0, 100)
    assert {status_of(row, column) for column in ("wait_kind", "blocker", "blocked_pipe")} == {"denied"}


def test_a_replay_and_another_node_tell_the_same(proctop, scene, stand_ins):
    def finished_replay():
        """A recorder does not wait for slow reads, so on a busy machine a search may be cut short."""
        (proctop.home / "recording").unlink(missing_ok=True)
        proctop.output("--record", "recording", "-n", 1, "-d", 0.2, "-p", scene.waiters, user=USER)
        report = proctop.report("--replay", "recording", "--view", "waits")
        return all(status_of(row, "blocker") != "pending" for row in report["rows"]) and report

    nodes = stand_ins(a='exec sh -c "$2"')

    check_common(scene, wait_for(finished_replay, "a recording with no search under way"))
    check_common(scene, proctop.report(*nodes, "--view", "waits", "-p", scene.waiters))


def test_deadlocks_and_a_stopped_worker_are_found_in_any_view(proctop, scene, spawn):
    shell = spawn("sh", "-c", "(sleep 600; :) & echo $!; wait", user=USER,
                  stdout=subprocess.PIPE)
    worker = int(shell.stdout.readline())
    os.kill(worker, signal.SIGSTOP)
    feed = Feed(proctop, spawn, "--columns", "pid", "-p", f"{scene.waiters},{worker}", delay=0.5,
                user=USER)
    report = feed.until(lambda report: about(report, kind="stopped")
                        and about(report, kind="deadlock", pid=scene.pairs["crossed"][0]))

    assert state_of(worker) == "T"
    assert {(found["kind"], found["pid"]) for found in report["findings"]} - {
        ("deadlock", scene.pairs["mutex"][0])} == {
        ("stopped", worker), *(("deadlock", pid) for pid in scene.pairs["crossed"][:1])}


def test_samples_between_refreshes_split_the_blocked_time(proctop, spawn):
    pid = spawn.workload("waiter", "pool", 30, user=USER).pid
    (row,) = proctop.report("--view", "waits", "-p", pid, delay=2, user=USER)["rows"]

    # The two ends of the interval alone would give halves, or all to one.
    assert row["blocked_sleep"] > row["blocked_poll"] > 0 == row["blocked_futex"]
    assert row["running"] + row["runnable"] + row["blocked"] == pytest.approx(100, abs=0.1)


def test_a_wchan_that_hangs_costs_only_its_own_row(proctop, spawn, root):
    for pid in 10, 20:
        root.process(pid)
        root.write(f"proc/{pid}/wchan", "hrtimer_nanosleep")
    root.block("proc/10/wchan")
    report = spawn(*proctop.command("--root", root, "--view", "waits", "-f", "text", "-d", 0.1,
                                    "--timeout", 0.1, "--columns", "pid,wait_kind", "-n", 300),
                   env=proctop.env, stdout=subprocess.PIPE, text=True)
    rows = map(str.split, report.stdout)

    assert ["10", "stuck"] in rows and ["20", "sleep"] in rows


@needs_tmux
def test_enter_goes_to_the_blocker_whether_or_not_it_is_listed(proctop, scene, terminal):
    behind, first = scene.pairs["behind"]
    second = scene.pairs["crossed"][1]
    screen = terminal(*proctop.command("-d", 0.2, "-p", pid_list(behind, first)), size=(80, 24))

    screen.until("Processes")
    screen.press("w").until(lambda frame: frame.ids == [first, behind] and "deadlock: lock" in frame
                            and f"lock on a, held by waiter ({first})" in frame)
    screen.press("End").until_selected(behind)
    screen.press("Enter").until_selected(first)
    screen.press("Enter").until_ids(second)
