"""CPU figures of real processes whose true use is known."""
import json
import os
import re
import select
import subprocess
from collections import Counter
from statistics import median

import pytest

from harness import needs, needs_root, row_of
from watching import (amount, await_state, favour, pid_list, run_until, scripted_proc,  # noqa: F401
                      stat_of, stop, watch)


@pytest.fixture
def duty(spawn):
    """Starts the workload, and returns its PID once it is stopped."""
    def start(per_cent, **options):
        pid = spawn.workload("duty", per_cent, **options).pid
        await_state(pid, "S")
        stop(pid)
        return pid

    return start


def test_cpu_adds_up_to_the_time_that_the_kernel_counted(duty, watch):
    pid = duty(50)
    proctop = watch("-p", pid, "--columns", "pid,cpu,cpu_user,cpu_system")
    (used,) = run_until([proctop], [pid], run_s=0.4)
    reports = proctop.seen

    assert amount(reports, pid, "cpu") == pytest.approx(100 * used["run_s"], rel=0.1)
    assert amount(reports, pid, "cpu_user") > amount(reports, pid, "cpu_system")
    for row in (row_of(report, pid) for report in reports):
        assert row["cpu_user"] + row["cpu_system"] == pytest.approx(row["cpu"], abs=0.01)


@pytest.mark.threaded
def test_threads_have_their_own_cpu(duty, watch):
    pid = duty(50)
    proctop = watch("-H", "-p", pid, "--columns", "pid,tid,name,cpu")
    (used,) = run_until([proctop], [pid], run_s=0.4)
    (worker,) = set(map(int, os.listdir(f"/proc/{pid}/task"))) - {pid}
    shown = Counter()
    for report in proctop.seen:
        assert len(report["rows"]) == 2
        for row in report["rows"]:
            shown[row["pid"], row["tid"], row["name"]] += row["cpu"] * report["interval"]

    assert shown == {(pid, worker, "worker"): pytest.approx(100 * used["run_s"], rel=0.1),
                     (pid, pid, "duty"): pytest.approx(0, abs=0.1)}  # it wakes only to stop


def test_sleeper_that_wakes_out_of_sight_comes_to_the_top(scripted_proc, watch):
    first, second = scripted_proc(), scripted_proc()
    proctop = watch("-p", pid_list(first.pid, second.pid), "--rows", 1, "--sort", "cpu_time",
                    "--columns", "pid,cpu_time")
    for sleeper, milliseconds in (second, 50), (first, 100):
        sleeper.do("burn", milliseconds)
        with proctop.one_interval() as reports:
            pass
        assert row_of(reports[-1], sleeper.pid)["cpu_time"] == pytest.approx(milliseconds / 1000,
                                                                             abs=0.02)


def test_child_that_was_never_seen_is_credited_to_its_parent(scripted_proc, watch):
    parent = scripted_proc()
    proctop = watch("--columns", "pid,cpu,cpu_children", delay=0.3)
    with proctop.one_interval() as reports:
        parent.do("reap", parent.do("child-burn", 300))
    assert amount(reports, parent.pid, "cpu_children") == pytest.approx(30, rel=0.25)
    assert amount(reports, parent.pid, "cpu") < 3


def test_child_that_was_shown_is_not_credited_again(scripted_proc, watch):
    parent = scripted_proc()
    proctop = watch("--columns", "pid,cpu,cpu_children", delay=0.3)
    with proctop.one_interval() as alive:
        child = parent.do("child-burn", 300)
    with proctop.one_interval() as reaped:
        parent.do("reap", child)
    assert amount(alive, child, "cpu") == pytest.approx(30, rel=0.25)
    assert amount(alive + reaped, parent.pid, "cpu_children") < 3


@needs_root
@needs("unshare")
def test_children_are_pending_while_stat_hangs(proctop, scripted_proc, home):
    pid = scripted_proc().pid
    os.mkfifo(home / "fifo")
    script = f'mount --bind {home}/fifo /proc/{pid}/stat && exec "$@"'
    command = proctop.command("-f", "json", "-n", 1, "-d", 0.1, "-p", pid, "--columns",
                              "cpu,cpu_children,cpu_with_children")
    text = subprocess.check_output(["unshare", "--mount", "sh", "-c", script, "sh", *command],
                                   env=proctop.env, timeout=90)
    assert json.loads(text)["rows"] == [
        {"cpu": 0, "cpu_children": None, "cpu_with_children": 0,
         "status": {"cpu_children": "pending", "cpu_with_children": "partial"}}]


@needs("make")
def test_make_is_the_busiest_of_its_build(proctop, spawn, home):
    (home / "Makefile").write_text(
        "all: $(shell seq 5000)\n"
        "%:\n\t@i=0; while [ $$i -lt 5000 ]; do i=$$((i + 1)); done\n"
        "Makefile: ;\n")
    make = spawn("make", "-r", "-j2", cwd=home, env={"PATH": os.environ["PATH"]},
                 preexec_fn=favour)
    report = proctop.report("--no-counters", "--columns", "pid,ppid,cpu,cpu_children", count=2,
                            delay=0.7)
    rows = [row for row in report["rows"] if make.pid in (row["pid"], row["ppid"])]
    assert rows[0]["pid"] == make.pid
    assert rows[0]["cpu_children"] > 3 * max(row["cpu"] for row in rows)


@needs_root
@needs("unshare")
def test_cpu_of_invisible_processes_is_unaccounted(duty, watch):
    pid = duty(50)
    seeing = watch()
    blind = watch(wrapper=["unshare", "--pid", "--kill-child", "--mount-proc"])
    (used,) = run_until([seeing, blind], [pid], run_s=0.4)

    def node_s(feed, figure):
        return sum(report["system"]["cpus"] * report["system"][figure] / 100 * report["interval"]
                   for report in feed.seen)

    assert node_s(seeing, "cpu") - node_s(seeing, "cpu_unaccounted") > used["run_s"] / 2
    assert node_s(blind, "cpu_unaccounted") > used["run_s"] / 2
    assert node_s(blind, "cpu") - node_s(blind, "cpu_unaccounted") == pytest.approx(
        amount(blind.seen, 1, "cpu") / 100, abs=0.05)  # it sees only itself


@pytest.mark.threaded
def test_fork_storm_gives_no_impossible_figure(proctop, spawn):
    spawn.workload("fork_storm")
    columns = ("pid,tid,ppid,name,command,user,state,threads,elapsed,cgroup,cpu,cpu_user,"
               "cpu_system,cpu_children,cpu_wait,rss,pss,uss,noshare,swap,minor_faults,read,write,"
               "children_read,children_write")
    for options in [], ["-H"], ["--group", "subtree"]:
        for report in proctop.reports("--no-counters", "--columns", columns, *options,
                                      count=8, delay=0.1):
            rows, system = report["rows"], report["system"]
            assert len({(row["pid"], row["tid"]) for row in rows}) == len(rows)
            assert 0 <= system["cpu_unaccounted"] <= system["cpu"] <= 100.001
            # Children's time comes in ticks, and a running task's clock lags by one.
            most_cpu = 100 * os.cpu_count() * (1 + 0.05 / report["interval"])
            for row in rows:
                numbers = {name: value for name, value in row.items()
                           if isinstance(value, (int, float))}
                assert all(0 <= value < 2**40 for value in numbers.values()), row
                assert numbers.get("cpu", 0) <= most_cpu, row
                assert numbers.get("cpu_children", 0) <= 2 * most_cpu, row
                assert row["name"] and row["threads"] >= 1, row
                assert all(name in row["status"] for name in row if row[name] is None), row
                if "fork_storm" in row["name"] and os.geteuid() == 0:
                    assert "denied" not in row.get("status", {}).values(), row


def trace(proctop, calls, *arguments):
    """The lines of strace's log, for a batch run."""
    log = proctop.home / "trace"
    subprocess.run(["strace", "-f", "-qq", "-o", log, "-e", f"trace={calls}",
                    *proctop.command("-f", "json", *arguments)],
                   env=proctop.traced_env, stdout=subprocess.DEVNULL, check=True, timeout=90)
    lines, unfinished = [], {}
    for line in log.read_text(errors="replace").splitlines():
        thread = line.split()[0]
        if "resumed>" in line and thread in unfinished:  # another thread's call came in between
            lines[unfinished.pop(thread)] += line
            continue
        if line.endswith("<unfinished ...>"):
            unfinished[thread] = len(lines)
        lines.append(line)
    return lines


@needs("strace")
@pytest.mark.parametrize("view", ["processes", "memory", "io", "counters", "maps", "files"])
def test_every_descriptor_is_close_on_exec(proctop, scripted_proc, view):
    # A pidfd always is, and pidfd_open has no flag for it.
    calls = "/^(open|openat2?|creat|pipe2?|eventfd2?|signalfd4?|timerfd_create|epoll_create1?" \
            "|socket|socketpair|dup3?|perf_event_open|memfd_create)$"
    lines = trace(proctop, calls, "-n", 1, "-d", 0.05, "--view", view, "-p", scripted_proc().pid)
    made = [line for line in lines if re.match(r"\d+ +\w+\(", line)]
    assert any("/stat" in line for line in made)
    # Before proctop opens /proc, a sanitizer's runtime may open files for itself.
    start = next(i for i, line in enumerate(made) if '"proc"' in line)
    assert [line for line in made[start - 1:] if "CLOEXEC" not in line] == []


@needs("strace")
def test_sleepers_out_of_sight_are_not_read_at_each_refresh(proctop, spawn):
    sleepers = spawn.workload("sharers", "cow", 20, 0, 0).ready
    for pid in sleepers:
        await_state(pid, "S")
    lines = trace(proctop, "openat", "--no-counters", "-n", 10, "-d", 0.1, "--rows", 1,
                  "--sort", "cpu_time")
    reads = Counter(match.groups() for line in lines
                    if (match := re.search(r'"(\d+)/([\w/]+)"', line)) and match[1] in sleepers)
    assert {pid for pid, name in reads if name == "stat"} == set(sleepers)
    # Once at the start, and once more where its turn in the rolling share came.
    assert max(reads.values()) <= 2, reads
    assert median(reads.values()) == 1


@needs("make", "dd")
def test_a_build_adds_up_to_what_the_kernel_counted(spawn, watch, home):
    """Some jobs are shown in rows of their own and some never are; each must count once."""
    (home / "Makefile").write_text(
        "all: $(shell for i in `seq 40`; do echo $$((i * i * i / 6 + i)); done) ;\n"
        "%:\n\t@sh -c 'dd if=/dev/zero of=/dev/null bs=256k count=$@ status=none; exit'; exit\n"
        "Makefile: ;\n")
    shell = spawn("sh", "-c", "read go; make -r -j2; echo done; read never", cwd=home,
                  env={"PATH": os.environ["PATH"]}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                  bufsize=0)
    proctop = watch("--group", "subtree", "--columns",
                    "pid,cpu_with_children,write,children_write,write_total", delay=0.1)
    shell.stdin.write(b"go\n")
    proctop.until(lambda _: select.select([shell.stdout], [], [], 0)[0], limit=600)
    with proctop.one_interval():
        pass
    reports = proctop.seen
    reaped_s = sum(map(int, stat_of(shell.pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    assert amount(reports, shell.pid, "cpu_with_children") == pytest.approx(100 * reaped_s, rel=0.1)
    assert amount(reports, shell.pid, "write") + amount(reports, shell.pid, "children_write") == \
        pytest.approx(row_of(reports[-1], shell.pid)["write_total"], rel=0.1)


def test_two_that_share_a_cpu_wait_as_long_as_the_kernel_counted(duty, watch):
    cpu = max(os.sched_getaffinity(0))
    pids = [duty(200, preexec_fn=lambda: os.sched_setaffinity(0, [cpu])) for _ in range(2)]
    proctop = watch("-p", pid_list(*pids), "--columns", "pid,cpu_wait,cpus_allowed")

    for pid, used in zip(pids, run_until([proctop], pids, run_s=0.2, wait_s=0.4)):
        assert row_of(proctop.seen[-1], pid)["cpus_allowed"] == str(cpu)
        assert amount(proctop.seen, pid, "cpu_wait") == pytest.approx(100 * used["wait_s"], rel=0.1)
