"""Signals, renice, affinity and I/O priority, on processes of the test's own."""
import os
import signal
import subprocess

import pytest

from harness import NOBODY, needs, needs_root
from screen import actor, as_both_users, needs_tmux, show, tell, terminal

pytestmark = needs_tmux


def nice_values(process):
    return [os.getpriority(os.PRIO_PROCESS, int(tid))
            for tid in sorted(os.listdir(f"/proc/{process.pid}/task"), key=int)]


def assert_got_no_usr1(process, pid=None):
    """A SIGUSR1 that had been sent would be reported first."""
    os.kill(pid or process.pid, signal.SIGUSR2)
    assert process.stdout.readline() == "USR2\n"
    tell(process, "threads 0")


@as_both_users
def test_a_signal_is_sent_once_confirmed(show, actor, user):
    worker = actor("worker", user=user)
    screen = show(on=[worker], user=user)
    screen.press("k").until(f"Signal for worker ({worker.pid})")
    screen.press("usr1", "Enter").until(f"Send SIGUSR1 to worker ({worker.pid})? [y/N]")
    screen.press("y").until(f"Sent SIGUSR1 to worker ({worker.pid})")
    assert worker.stdout.readline() == "USR1\n"
    screen.press("F9", "Enter", "y")
    assert worker.wait(15) == -signal.SIGTERM


def test_anything_but_yes_declines(show, actor):
    worker = actor("worker")
    screen = show(on=[worker])
    for answer in ("n", "Enter", "Escape"):
        screen.press("k", "usr1", "Enter").until("[y/N]")
        screen.press(answer).until("Nothing was done")
    assert_got_no_usr1(worker)


def test_a_typed_number_is_that_signal(show, actor):
    screen = show(on=[actor("worker")])
    for number, name in [(1, "SIGHUP"), (2, "SIGINT"), (9, "SIGKILL"), (15, "SIGTERM")]:
        screen.press("k", str(number), "Enter").until(f"Send {name} to")
        screen.press("n")


def test_tagged_tasks_are_signalled_together(show, actor):
    first, spared, last = trio = sorted((actor("worker") for _ in range(3)), key=lambda p: p.pid)
    screen = show("-o", "-pid", on=trio)
    screen.press("Space").until("1 tagged")
    screen.press("Escape").until_gone("tagged")
    screen.press("Home", "Space", "Down", "Space").until(lambda frame: frame.text.count("\n*") == 2)
    screen.press("k", "usr1", "Enter").until(
        f"Send SIGUSR1 to worker ({first.pid}) and worker ({last.pid})?")
    screen.press("y").until("Sent SIGUSR1")
    assert first.stdout.readline() == last.stdout.readline() == "USR1\n"
    assert_got_no_usr1(spared)


def test_a_subtree_is_tagged_and_listed_though_it_has_no_rows(show, actor):
    top, other = actor("top"), actor("other")
    family = [top.pid, *(tell(top, "child 1") for _ in range(4))]
    screen = show("-o", "-pid", on=[top, other])
    screen.press("Home", ":", ":").until("5 tagged")
    frame = screen.press("k", "usr1", "Enter").until("and 3 more? [y/N]")
    assert all(frame.search(rf"^ \w+ \({pid}\) ") for pid in family) and "other (" not in frame
    screen.press("n", "U").until(lambda frame: "tagged" not in frame and "F10" in frame.footer)


@needs("ionice")
@as_both_users
def test_affinity_and_io_priority_cover_every_thread(show, actor, user):
    worker = actor("worker", "threads 2", user=user)
    threads = [int(tid) for tid in os.listdir(f"/proc/{worker.pid}/task")]
    usual = os.sched_getaffinity(worker.pid)
    cpu = max(usual)
    screen = show(on=[worker], user=user)
    screen.press("@").until(f"CPUs for worker ({worker.pid}): {min(usual)}")
    screen.press("one", "Enter").until("'one' is not a list of CPUs")
    screen.press("@", "16000", "Enter", "y").until("not allowed on any of those CPUs")
    screen.press("@", f"{cpu},16000", "Enter", "y").until("got only some of the CPUs")
    screen.press("@", "all", "Enter", "y").until("Set all CPUs for")
    screen.press("@", str(cpu), "Enter", "n").until("Nothing was done")
    assert os.sched_getaffinity(worker.pid) >= usual
    screen.press("@", str(cpu), "Enter", "y").until(f"Set CPU {cpu} for worker ({worker.pid}).")
    assert [os.sched_getaffinity(tid) for tid in threads] == [{cpu}] * 3

    screen.press("Y", "best-effort 6", "Enter", "y").until("Set I/O priority best-effort 6 for")
    told = subprocess.check_output(["ionice", "-p", *map(str, threads)], text=True)
    assert told.splitlines() == ["best-effort: prio 6"] * 3
    screen.press("Y").until(f"worker ({worker.pid}), now best-effort 6")
    if user:
        screen.press("realtime 0", "Enter", "y").until("only root may choose real time")


@as_both_users
def test_renice_covers_every_thread(show, actor, user):
    worker = actor("worker", "threads 3", user=user)
    before = nice_values(worker)
    screen = show(on=[worker], user=user, size=(160, 24))
    screen.press("r", "20", "Enter").until("is not a nice value")
    screen.press("r", "17", "Enter", "n").until("Nothing was done")
    assert nice_values(worker) == before
    screen.press("r", "17", "Enter", "y").until(f"Set nice 17 for worker ({worker.pid}).")
    assert nice_values(worker) == [17] * 4
    screen.until(lambda frame: frame.row(worker.pid).get("NI") == "17")
    screen.press("F8", "F8", "F7", "Enter", "y").until(f"Set nice 18 for worker ({worker.pid}).")
    assert nice_values(worker) == [18] * 4


def test_renice_of_a_thread_leaves_the_others(show, actor):
    worker = actor("worker", "threads 2")
    before = nice_values(worker)
    screen = show("-H", on=[worker])
    screen.until("strand2")
    screen.press("/", "strand2", "Enter", "r", "19", "Enter", "y").until("Set nice 19 for strand2 (thread ")
    assert sorted(nice_values(worker)) == [*before[:2], 19]


@needs_root
def test_what_is_not_permitted_is_told(show, actor):
    theirs, ours = actor("theirs", "hold 9"), actor("ours", user=NOBODY)
    before = nice_values(theirs) + nice_values(ours)
    screen = show("-o", "rss", on=[theirs, ours], user=NOBODY)
    screen.press("k", "usr1", "Enter", "y").until("not permitted: it belongs to another user")
    screen.press("r", "19", "Enter").until("[y/N]")
    screen.press("y").until("not permitted: it belongs to another user")
    screen.press("Down", "F7", "Enter", "y").until("only root may lower")
    assert nice_values(theirs) + nice_values(ours) == before
    assert_got_no_usr1(theirs)


@needs_root
@pytest.mark.parametrize("keys", [("k", "usr1"), ("r", "19")], ids=["signal", "renice"])
def test_a_pid_reused_while_the_question_is_open_is_left_alone(show, actor, keys):
    victim, parent = actor("victim"), actor("parent")
    screen = show(on=[victim])
    screen.press("c", *keys, "Enter").until(f"victim ({victim.pid})? [y/N]")
    victim.kill()
    victim.wait()
    heir = tell(parent, f"heir {victim.pid}")
    screen.until(lambda frame: frame.row(victim.pid).get("NAME") == "heir")
    screen.press("y").until("it has ended")
    assert os.getpriority(os.PRIO_PROCESS, heir) == os.getpriority(os.PRIO_PROCESS, parent.pid)
    assert_got_no_usr1(parent, heir)


@pytest.mark.parametrize("option", ["--readonly", "--root"])
def test_actions_are_off(show, actor, option, home):
    worker = actor("worker")
    (home / "proc").symlink_to("/proc")
    screen = show(*([option, home] if option == "--root" else [option]), on=[worker], size=(180, 60))
    assert "Kill" not in screen.until("F10 Quit")
    for key in ("k", "F9", "r", "F7", "F8", "Space", ":", "@", "Y"):
        screen.press(key).until("Signals and other changes are off")
        screen.press("C-l").until("F10 Quit")
    assert "signal" not in screen.press("h").until("What the marks mean")
