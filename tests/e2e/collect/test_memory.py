"""Memory figures of real processes, against smem and against what they were told to allocate."""
import csv
import io
import os
import subprocess
from pathlib import Path

import pytest

from harness import MIB, NOBODY, needs, needs_root, row_of, status_of
from watching import amount, await_state, pid_list, scripted_proc, stat_of, watch  # noqa: F401


def family(spawn, *arguments, **options):
    pids = list(map(int, spawn.workload("sharers", *arguments, **options).ready))
    for pid in pids:
        await_state(pid, "S")
    return pids


def smem_totals(pids):
    lines = subprocess.check_output(["smem", "-H", "-c", "pid rss pss uss"], text=True)
    rows = [list(map(int, line.split())) for line in lines.splitlines()]
    rows = [row[1:] for row in rows if row[0] in pids]
    assert len(rows) == len(pids)
    return {name: 1024 * sum(sizes) for name, sizes in zip(("rss", "pss", "uss"), zip(*rows))}


@needs("smem")
@pytest.mark.parametrize("sharing", ["cow", "shared"])
def test_forked_workers_agree_with_smem(proctop, spawn, sharing):
    pids = family(spawn, sharing, 9, 128, 8)
    report = proctop.report("--view", "memory", "-p", pid_list(*pids))
    (total,) = report["totals"]
    for name, size in smem_totals(pids).items():
        assert total[name] == sum(row[name] for row in report["rows"])
        assert total[name] == pytest.approx(size, rel=0.01), name
    assert total["pss"] == pytest.approx((128 + 9 * 8) * MIB, rel=0.03)
    assert total["pss_shmem"] == pytest.approx(128 * MIB * (sharing == "shared"), rel=0.01)
    assert total["pss_anon"] + total["pss_file"] + total["pss_shmem"] == \
        pytest.approx(total["pss"], rel=0.001)

    for row in report["rows"]:
        _, resident, shared, *_ = map(int, Path(f"/proc/{row['pid']}/statm").read_text().split())
        assert row["noshare"] == (resident - shared) * os.sysconf("SC_PAGESIZE")
        # Slurm's arithmetic takes copy-on-write pages for private.
        assert row["noshare"] // MIB == (136 if sharing == "cow" else 8)
        assert row["rss_shared"] == pytest.approx(100 * 128 / 136, abs=1)


@pytest.mark.parametrize("user", [None, pytest.param(NOBODY, marks=needs_root)])
def test_process_outlives_its_main_thread(proctop, scripted_proc, user):
    process = scripted_proc("marker", user=user)
    process.do("grow", 64)
    process.do("write", 8)
    tid = process.do("leave")
    await_state(process.pid, "Z")
    await_state(tid, "S")
    options = ["-p", process.pid, "--columns",
               "tid,uid,state,threads,command,rss,pss,uss,noshare,swap,write_total"]
    (row,) = proctop.report(*options, user=user, delay=0.05)["rows"]
    assert "status" not in row
    assert (row["state"], row["threads"], row["uid"]) == ("S", 1, user or os.geteuid())
    assert row["command"].endswith("scripted_proc marker")
    assert row["write_total"] // MIB == 8
    for name in "rss", "pss", "uss", "noshare":
        assert row[name] == pytest.approx(64 * MIB, rel=0.05), name

    (thread,) = proctop.report(*options, "-H", user=user, delay=0.05)["rows"]
    assert (thread["tid"], thread["rss"]) == (tid, row["rss"])
    assert "status" not in thread
    maps = proctop.report("-p", process.pid, "--view", "maps", user=user, delay=0.05)
    assert maps["totals"][0]["rss"] == pytest.approx(row["rss"], rel=0.02)
    files = proctop.report("-p", process.pid, "--view", "files", user=user, delay=0.05)
    assert {0, 1} <= {file["fd"] for file in files["rows"]}


@needs_root
def test_values_of_other_users_are_denied_and_never_zero(proctop, scripted_proc):
    denied = ["pss", "uss", "pss_anon", "read", "write", "disk_read", "disk_write",
              "children_write", "write_total"]
    options = ["-p", scripted_proc().pid, "--columns", ",".join(["rss", *denied])]
    for report in proctop.reports(*options, user=NOBODY, count=2, delay=0.05):
        (row,) = report["rows"]
        assert row.pop("rss") > 0
        assert row == {**dict.fromkeys(denied), "status": dict.fromkeys(denied, "denied")}

    options += ["-n", 1, "-d", 0.05]
    (row,) = csv.DictReader(io.StringIO(proctop.output("-f", "csv", *options, user=NOBODY)))
    assert [row[name] for name in denied] == [""] * len(denied)
    assert row["status"] == ";".join(f"{name}=denied" for name in denied)
    line = proctop.output("-f", "text", *options, user=NOBODY).splitlines()[-1]
    assert line.split()[1:] == ["denied"] * len(denied)


@needs_root
@pytest.mark.parametrize("view", ["maps", "files"])
def test_details_of_other_users_are_denied(proctop, scripted_proc, view):
    report = proctop.report("-p", scripted_proc().pid, "--view", view, user=NOBODY, delay=0.05)
    assert report["rows"] == []
    assert "denied" in str(report).lower()


def test_growth_tells_a_leak_from_one_allocation_and_a_sawtooth(scripted_proc, watch):
    leak, once, sawtooth, still = (scripted_proc() for _ in range(4))
    proctop = watch("-p", pid_list(leak.pid, once.pid, sawtooth.pid, still.pid),
                    "--columns", "pid,mem_growth", delay=0.1)
    assert status_of(row_of(proctop.seen[0], leak.pid), "mem_growth") == "pending"
    garbage = []
    for step in range(24):
        leak.do("grow", 1)
        if step == 12:
            once.do("grow", 32)
        if step % 6 == 5:
            while garbage:
                sawtooth.do("free", garbage.pop())
        else:
            garbage.append(sawtooth.do("grow", 1))
        proctop.next()
    leak_rate = 24 * MIB / sum(report["interval"] for report in proctop.seen[1:])
    growth = {row["pid"]: row["mem_growth"] for row in proctop.seen[-1]["rows"]}
    assert growth[leak.pid] == pytest.approx(leak_rate, rel=0.35)
    assert abs(growth[sawtooth.pid]) < leak_rate / 10
    assert growth[still.pid] == 0
    for report in proctop.seen[4:]:
        assert abs(row_of(report, once.pid)["mem_growth"]) < leak_rate / 10


def test_first_report_reads_pss_and_later_ones_keep_to_the_budget(proctop, spawn):
    # Each walk takes milliseconds, so all twelve are far beyond 2% of these intervals.
    pids = family(spawn, "cow", 12, 512, 0)
    first, *later = proctop.reports("-p", pid_list(*pids), "--columns", "pid,pss,pss_age",
                                    count=6, delay=0.1)
    assert [(row["pss_age"], row.get("status")) for row in first["rows"]] == [(0, None)] * 12
    rows = [row for report in later for row in report["rows"]]
    assert sum(status_of(row, "pss") == "stale" for row in rows) > len(rows) / 2
    for row in rows:
        assert row["pss"] == pytest.approx(512 * MIB / 12, rel=0.02)
        assert (row["pss_age"] > 0) == (status_of(row, "pss") == "stale")


def test_pss_follows_when_only_the_other_sharers_change(spawn, watch):
    parent, child = family(spawn, "cow", 2, 32, 0)
    proctop = watch("-p", parent, "--columns", "pid,pss", delay=0.1)
    assert row_of(proctop.seen[0], parent)["pss"] == pytest.approx(16 * MIB, rel=0.05)
    os.kill(child, 9)
    proctop.until(lambda report: row_of(report, parent)["pss"] >= 32 * MIB)


def test_sorting_by_pss_gives_the_true_order(proctop, spawn):
    sharers = family(spawn, "cow", 8, 128, 0)  # the largest by RSS, and 16 MiB each by PSS
    loners = [family(spawn, "cow", 1, 0, size)[0] for size in (48, 36, 24)]
    for selection in ["-p", pid_list(*sharers, *loners)], ["-F", "sharers cow"]:
        report = proctop.report("--no-counters", *selection, "--columns", "pid", "--sort", "pss",
                                "--rows", 3, delay=0.05)
        assert [row["pid"] for row in report["rows"] if row["pid"] in loners] == loners


@pytest.mark.smoke
def test_maps_say_where_the_memory_is(proctop, spawn, programs):
    pid, _ = family(spawn, "shared", 2, 32, 8)
    report = proctop.report("--view", "maps", "-p", pid)
    maps = {row["mapping"]: row for row in report["rows"]}
    shared = maps["[shared anonymous]"]
    assert (shared["rss"], shared["pss"], shared["uss"]) == (32 * MIB, 16 * MIB, 0)
    assert maps["[anonymous]"]["uss"] // MIB == 8
    assert {"[heap]", "[stacks]", str(programs / "sharers")} <= set(maps)
    if Path("/proc/self/numa_maps").exists():
        assert ":" in shared["numa_nodes"]
    (process,) = proctop.report("-p", pid, "--columns", "rss,pss", delay=0.05)["rows"]
    assert report["totals"][0]["rss"] == pytest.approx(process["rss"], rel=0.01)
    assert report["totals"][0]["pss"] == pytest.approx(process["pss"], rel=0.01)


def test_maps_count_the_stacks_of_threads(proctop, scripted_proc):
    process = scripted_proc()
    process.do("threads", 3)
    rows = proctop.report("--view", "maps", "-p", process.pid, delay=0.05)["rows"]
    assert [row["areas"] for row in rows if row["mapping"] == "[stacks]"] == [4]


def test_fault_rate(scripted_proc, watch):
    process = scripted_proc()
    proctop = watch("-p", process.pid, "--columns", "pid,minor_faults")
    before = int(stat_of(process.pid)[7])
    with proctop.one_interval() as reports:
        for _ in range(16):  # each too small for a huge page
            process.do("free", process.do("grow", 1))
    faults = int(stat_of(process.pid)[7]) - before
    assert faults >= 16 * MIB / os.sysconf("SC_PAGESIZE")
    assert amount(reports, process.pid, "minor_faults") == pytest.approx(faults, rel=0.25)
