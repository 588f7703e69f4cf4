"""Totals over real processes."""
import subprocess

import pytest

from harness import MIB, NOBODY, needs_root, status_of
from watching import await_state, pid_list, scripted_proc, watch  # noqa: F401

SUMS = ["rss", "uss", "threads", "write_total"]


@pytest.fixture
def trio(scripted_proc):
    """Two that are named alpha and one named beta, each of four threads."""
    processes = [scripted_proc() for _ in range(3)]
    for process, name, size in zip(processes, (b"alpha", b"alpha", b"beta"), (8, 16, 32)):
        process.rename(name)
        process.do("grow", size)
        process.do("write", size)
        process.do("threads", 3)
    return processes


@pytest.mark.parametrize("threads", [[], ["-H"]])
@pytest.mark.parametrize("grouping", ["name", "user", "cgroup"])
def test_group_is_the_sum_of_its_processes(proctop, trio, grouping, threads):
    options = ["-p", pid_list(*(process.pid for process in trio)), "--columns",
               ",".join([grouping, "count", *SUMS])]
    processes = proctop.report(*options, delay=0.05)["rows"]
    groups = proctop.report(*options, "--group", grouping, *threads, delay=0.05)["rows"]
    assert sorted(group[grouping] for group in groups) == \
        sorted({process[grouping] for process in processes})
    for group in groups:
        members = [process for process in processes if process[grouping] == group[grouping]]
        assert group["count"] == len(members)
        for name in SUMS:
            assert group[name] == pytest.approx(sum(member[name] for member in members), rel=0.01)


def test_total_of_threads_counts_memory_once(proctop, trio):
    report = proctop.report("--view", "memory", "-H", "-p", pid_list(*(one.pid for one in trio)))
    assert len(report["rows"]) == 12
    assert report["totals"][0]["uss"] == pytest.approx(56 * MIB, rel=0.03)


@pytest.mark.parametrize("threads", [[], ["-H"]])
def test_subtree_adds_all_descendants(proctop, spawn, programs, threads):
    shell = spawn("sh", "-c", '"$0" cow 3 48 4; exit', programs / "sharers",
                  stdout=subprocess.PIPE)
    parent, *children = map(int, shell.stdout.readline().split())
    for pid in parent, *children:
        await_state(pid, "S")
    rows = proctop.report("--no-counters", "--group", "subtree", *threads)["rows"]
    top, middle, leaf = (next(row for row in rows if row["pid"] == pid)
                         for pid in (shell.pid, parent, children[0]))
    assert (top["count"], middle["count"], leaf["count"]) == (4, 3, 1)
    assert (middle["depth"], leaf["depth"]) == (top["depth"] + 1, top["depth"] + 2)
    assert leaf["pss"] == pytest.approx(20 * MIB, rel=0.03)
    assert middle["pss"] == pytest.approx(60 * MIB, rel=0.03)
    assert middle["rss"] == pytest.approx(3 * 52 * MIB, rel=0.05)
    assert 0 < top["pss"] - middle["pss"] < 2 * MIB


def test_ratios_come_from_summed_parts(scripted_proc, watch):
    large, small = scripted_proc(), scripted_proc()
    large.do("grow", 64)
    proctop = watch("-p", pid_list(large.pid, small.pid), "--group", "name",
                    "--columns", "write,write_ops,write_size,rss,uss,rss_shared")
    with proctop.one_interval() as reports:
        large.do("write", 9)  # and its answer: ten calls
        for _ in range(90):
            small.do("write", 0)
    (row,) = max((report["rows"] for report in reports), key=lambda rows: rows[0]["write"])
    assert row["write_size"] == pytest.approx(9 * MIB / 100, rel=0.1)
    assert row["rss_shared"] == pytest.approx(100 * (1 - row["uss"] / row["rss"]), abs=0.01)


@needs_root
def test_total_with_unreadable_members_is_partial(proctop, scripted_proc):
    mine, theirs = scripted_proc(user=NOBODY), scripted_proc()
    for process in mine, theirs:
        process.do("grow", 32)
    options = ["-p", pid_list(mine.pid, theirs.pid), "--view", "memory", "--columns", "+write"]
    by_name = proctop.report(*options, "--group", "name", user=NOBODY, delay=0.05)
    for row in *by_name["rows"], *by_name["totals"]:
        assert [status_of(row, name) for name in ("pss", "write", "rss")] == \
            ["partial", "partial", "ok"]
        assert (row["pss"] // MIB, row["rss"] // (32 * MIB)) == (32, 2)

    by_user = proctop.report(*options, "--group", "user", user=NOBODY, delay=0.05)
    assert {row["user"]: status_of(row, "pss") for row in by_user["rows"]} == \
        {"root": "denied", "nobody": "ok"}
    options += ["--group", "name", "-n", 1, "-d", 0.05]
    assert "pss=partial" in proctop.output("-f", "csv", *options, user=NOBODY)
    assert "32M+" in proctop.output("-f", "text", *options, user=NOBODY)
