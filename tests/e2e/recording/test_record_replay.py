"""A replay gives the rows that were printed while recording: today, and for the first release."""
import json
import re
from pathlib import Path

import pytest

from fake_root import root  # noqa: F401
from recording_reader import Section, read_frames

SOURCE = Path(__file__).resolve().parents[3]
KEPT = SOURCE / "tests/data/version-1.proctop"
VIEWS = ["processes", "memory", "io", "counters", "jobs", "cpus --no-counters", "devices"]
OF_ONE_PROCESS = ["maps", "files"]
SHAPES = ["-H --columns +wchan,cpu_wait,cpus_allowed", "--group subtree", "--group user",
          "--group cgroup", "-e page-faults,task-clock -i"]


def replayed(proctop, path, *arguments):
    result = proctop.run("--replay", path, "-f", "json", *arguments)
    assert result.returncode == 0 and ("rebooted" in result.stderr) == (path == KEPT), result.stderr
    assert len(result.stderr.splitlines()) == (path == KEPT)
    return [json.loads(line) for line in result.stdout.splitlines()]


def columns_of(data):
    return {(table, *column) for table, columns in read_frames(data)[0].schema for column in columns}


@pytest.mark.parametrize("shape", [f"--view {view}" for view in VIEWS + OF_ONE_PROCESS] + SHAPES)
def test_real_processes_replay_as_they_were_printed(proctop, root, spawn, shape):
    arguments = shape.split()
    busy = spawn("sh", "-c", "while :; do cat /proc/uptime; sleep 0.02; done >/dev/null")
    if arguments[-1] in OF_ONE_PROCESS:
        arguments += ["-p", busy.pid]
    source = []
    if arguments[-1] == "jobs":
        root.process(20, cgroup="0::/slurm/uid_0/job_42/step_0\n")
        source = ["--root", root]
    printed = proctop.reports("--record", "r", *source, *arguments, count=3, delay=0.1)
    assert all(report["rows"] for report in printed)
    for again, report in zip(replayed(proctop, "r", *arguments), printed, strict=True):
        for key in ("rows", "time", "interval", "host", "findings"):
            assert again[key] == report[key]
        if "-p" not in arguments:
            assert again["system"] == report["system"]


def test_a_plain_recording_serves_every_view(proctop, root):
    root.process(20, cgroup="0::/slurm/uid_0/job_42/step_0\n")
    root.write("proc/diskstats", "8 0 sda 1 0 8 1 1 0 8 1 0 2 2\n")
    proctop.output("--record", "r", "--root", root, "-n2", "-d", "0.05")
    counters = set(replayed(proctop, "r", "--view", "counters")[-1]["rows"][0]["status"])
    assert not {"cpu", "user", "name"} & counters
    for view in ["processes", "memory", "io", "jobs", "devices"]:
        row = replayed(proctop, "r", "--view", view)[-1]["rows"][0]
        missing = {name for name, status in row.get("status", {}).items() if status == "unrecorded"}
        assert not missing - counters


def test_the_header_of_a_selection_does_not_pass_for_the_whole_node(proctop, root):
    root.process(1)
    root.process(2)
    proctop.output("--record", "r", "--root", root, "-p2", "-n1", "-d", "0.01")
    report = replayed(proctop, "r")[0]
    assert report["notes"] == ["This recording holds only the processes that were selected when it was made"]
    system = report["system"]
    assert (system["processes"], system["status"]["processes"]) == (1, "partial")
    assert system["status"]["cpu_unaccounted"] == "unrecorded"


def test_the_first_releases_recording_still_gives_its_rows(proctop):
    """Two boots of a made-up node. Never write either file again."""
    for shape, reports in json.loads(KEPT.with_suffix(".json").read_text()).items():
        for again, rows in zip(replayed(proctop, KEPT, *shape.split()), reports, strict=True):
            assert [{name: row[name] for name in old}
                    for row, old in zip(again["rows"], rows, strict=True)] == rows


@pytest.fixture
def fresh(proctop, root):
    root.process(1)
    return proctop.run("--record", "-", "--root", root, "-n1", "-d", "0.01", text=False).stdout


def test_no_name_unit_or_coding_has_changed_or_is_there_twice(fresh):
    assert columns_of(KEPT.read_bytes()) <= columns_of(fresh)
    for _, columns in read_frames(fresh)[0].schema:
        assert len({column.name for column in columns}) == len(columns)


def test_the_formats_page_names_every_column_and_its_example_is_right(fresh):
    page = (SOURCE / "doc/format.md").read_text()
    named = set(re.findall(r"`([\w.]+)`", page))
    for table, name, _, _ in columns_of(fresh):
        stem = re.sub(r"^children_|\.(status|read|gaps|listed)$", "", name)
        assert table in named and (name in named or stem in named), (table, name)

    _, steps, values = (bytes.fromhex(line) for line in re.findall(r"^    ((?:[0-9A-F]{2} +)+)", page, re.M))
    assert (steps[0], values[0]) == (len(steps) - 1, len(values) - 1)
    assert Section(dict(read_frames(fresh)[0].schema)["users"], steps[1:], values[1:]).apply([]) == [
        dict(name="root", settled=1), dict(uid=5, settled=1)]
