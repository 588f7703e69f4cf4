"""Each real process has one row, which says who it is, whatever it calls itself."""
import csv
import io
import json
import os
import subprocess
import unicodedata

import pytest

from harness import NOBODY, needs, needs_root, row_of, status_of, wait_for
from watching import await_state, pid_list, scripted_proc, stat_of, watch  # noqa: F401

# What a process says, and the parts of it that must come through.
HOSTILE = [
    (b"a) R 1 (b", ["a) R 1 (b"]),
    (b"one\ntwo\rsix", ["one", "two", "six"]),
    (b"x\x1b[2Jy\x07\x7f", ["x", "[2Jy"]),
    ("x\u009b2Jy".encode(), ["x", "2Jy"]),
    (b"x\x9by\xff\xc0\xafz", ["x", "y", "z"]),
    ("a\u202eb\u2028c".encode(), ["a", "b", "c"]),
    ("日本語".encode(), ["日本語"]),
    ("a日本語日本語".encode(), ["a日本語日"]),  # the kernel cuts a name in mid-character
    (b'q"r,s\\t\'u', ['q"r,s\\t\'u']),
    (b"=1+cmd|x", ["=1+cmd|x"]),
    (b"@SUM(A1)", ["@SUM(A1)"]),
    (b"%s%n%s", ["%s%n%s"]),
]


def assert_harmless(text, parts):
    assert not [char for char in text if unicodedata.category(char) in ("Cc", "Cf", "Zl", "Cs")]
    assert all(part in text for part in parts), text


def cells(text):
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def ps(pid, *fields):
    command = ["ps", "-ww", "-p", str(pid), *(f"-o{name}=" for name in fields)]
    return subprocess.check_output(command, text=True).strip().split(None, len(fields) - 1)


@needs("ps")
@pytest.mark.smoke
def test_agrees_with_ps(proctop, scripted_proc):
    process = scripted_proc("two words", "-x", preexec_fn=lambda: os.nice(3),
                     user=NOBODY if os.geteuid() == 0 else None)
    process.do("grow", 32)
    process.do("threads", 2)
    wait_for(lambda: {stat_of(tid)[0] for tid in os.listdir(f"/proc/{process.pid}/task")} == {"S"},
             "its threads to sleep")
    same = {"pid": "pid", "ppid": "ppid", "uid": "uid", "user": "user:32", "state": "state",
            "nice": "ni", "threads": "nlwp", "name": "comm", "command": "args"}
    (row,) = proctop.report("-p", process.pid, "--columns",
                            ",".join([*same, "rss", "vsize", "elapsed"]))["rows"]
    assert [str(row[name]) for name in same] == ps(process.pid, *same.values())
    rss_kib, vsize_kib, age_s = map(int, ps(process.pid, "rss", "vsz", "etimes"))
    assert row["rss"] == pytest.approx(rss_kib * 1024, rel=0.01)
    assert row["vsize"] == vsize_kib * 1024
    assert 0 < row["elapsed"] <= age_s + 2


@pytest.fixture
def hostile(scripted_proc):
    """Maps PIDs to the parts that their names and command lines must show."""
    parts_of = {}
    for text, parts in HOSTILE:
        process = scripted_proc(os.fsdecode(text))
        process.rename(text)
        await_state(process.pid, "S")
        parts_of[process.pid] = parts
    return parts_of


def hostile_output(proctop, hostile, output_format, **options):
    return proctop.output("-f", output_format, "-n", 1, "-d", 0.05, "-p", pid_list(*hostile),
                          "--columns", "pid,name,ppid,command", text=False, **options).decode()


def test_hostile_text_in_json(proctop, hostile):
    (line,) = hostile_output(proctop, hostile, "json").splitlines()
    for pid, parts in hostile.items():
        row = row_of(json.loads(line), pid)
        assert row["ppid"] == os.getpid()
        assert_harmless(row["name"], parts)
        assert_harmless(row["command"], parts)


def test_hostile_text_in_csv(proctop, hostile):
    text = hostile_output(proctop, hostile, "csv")
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert len(rows) == len(text.splitlines()) - 1 == len(hostile)
    for row in rows:
        assert (row["ppid"], row["status"]) == (str(os.getpid()), "")
        assert row["name"][0] not in "=@"
        assert_harmless(row["name"], hostile[int(row["pid"])])
        assert_harmless(row["command"], hostile[int(row["pid"])])


def test_hostile_text_keeps_columns_aligned(proctop, hostile):
    title, *lines = hostile_output(proctop, hostile, "text").splitlines()[-len(hostile) - 1:]
    for line in lines:
        assert_harmless(line, hostile[int(line.split()[0])])
        assert cells(line[:line.index(str(proctop.path).rpartition("/")[0])]) == \
            title.index("COMMAND")


def test_hostile_text_is_ascii_in_the_c_locale(proctop, hostile):
    assert hostile_output(proctop, hostile, "text", env={"LANG": "C"}).isascii()


def test_empty_name(proctop, scripted_proc):
    process = scripted_proc()
    process.rename(b"")
    (row,) = proctop.report("-p", process.pid, "--columns", "name,ppid")["rows"]
    assert row == {"name": "", "ppid": os.getpid()}


def test_huge_command_line_is_cut_and_marked(proctop, scripted_proc):
    process = scripted_proc(*["x" * 100_000] * 15)
    options = ["-p", process.pid, "--columns", "pid,command"]
    (row,) = proctop.report(*options, delay=0.05)["rows"]
    assert row["status"] == {"command": "partial"}
    assert row["command"].endswith("x" * 1000) and len(row["command"]) <= 16384
    options += ["-n", 1, "-d", 0.05]
    assert proctop.output("-f", "csv", *options).splitlines()[-1].endswith("x,command=partial")
    assert proctop.output("-f", "text", *options).splitlines()[-1].endswith("x...")


def test_name_and_command_follow_exec(scripted_proc, watch):
    process = scripted_proc("before")
    proctop = watch("-p", process.pid, "--columns", "pid,name,command", delay=0.1)
    assert row_of(proctop.seen[0], process.pid)["command"].endswith("scripted_proc before")
    for turn, word in enumerate(["again", "anew"]):  # the second leaves the name as it is
        with proctop.one_interval() as reports:
            process.do("exec", turn)
        assert reports[-1]["rows"] == [{"pid": process.pid, "name": "exe",
                                        "command": f"scripted_proc {word}"}]


@needs_root
def test_reused_pid_is_a_new_row(scripted_proc, watch):
    old_parent, new_parent = scripted_proc("old"), scripted_proc("new")
    old_parent.do("grow", 64)
    pid = old_parent.do("child-burn", 200)
    proctop = watch("-p", pid, "--columns", "pid,ppid,command,cpu,cpu_time,pss,read")
    assert row_of(proctop.seen[0], pid)["command"].endswith("old")
    with proctop.one_interval() as reports:
        old_parent.do("reap", pid)
        assert new_parent.do("child-as", pid) == pid
    row = next(row for report in reports for row in report["rows"]
               if row["ppid"] == new_parent.pid)
    assert row["command"].endswith("new")
    assert row["cpu_time"] < 0.1 and 0 <= row["cpu"] < 50
    assert row["pss"] < 8 << 20 and row["read"] == 0


def test_zombie_is_no_kernel_thread(proctop, scripted_proc):
    parent = scripted_proc()
    child = parent.do("child-write", 1)
    os.kill(child, 9)
    await_state(child, "Z")
    report = proctop.report("-p", child, "--columns", "state,ppid,rss,pss,cpu,name,command")
    assert report["rows"] == [{"state": "Z", "ppid": parent.pid, "rss": 0, "pss": 0, "cpu": 0,
                               "name": "scripted_proc", "command": "[scripted_proc]"}]
    assert report["system"]["zombies"] >= 1


def test_sleeping_orphan_gets_its_new_parent(scripted_proc, watch):
    parent = scripted_proc()
    child = parent.do("child-write", 1)
    proctop = watch("--columns", "pid,ppid", delay=0.1)
    assert row_of(proctop.seen[0], child)["ppid"] == parent.pid
    try:
        with proctop.one_interval() as reports:
            parent.process.kill()
            parent.process.wait()
        assert row_of(reports[-1], child)["ppid"] == int(stat_of(child)[1]) != parent.pid
    finally:
        os.kill(child, 9)


@needs_root
@needs("unshare", "setpriv")
@pytest.mark.parametrize("level", [1, 2])
def test_hidepid_shows_own_processes_and_says_so(proctop, level):
    # A PID namespace too: before Linux 5.8 all mounts of one namespace's /proc share options.
    script = f'mount -t proc -o hidepid={level} proc /proc && "$@"; exit $?'
    command = ["unshare", "--pid", "--kill-child", "--mount", "sh", "-c", script, "sh",
               "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
               *proctop.command("-f", "json", "-n", 1, "-d", 0.1, "--no-counters")]
    report = json.loads(subprocess.check_output(command, env=proctop.env, timeout=90))
    (row,) = report["rows"]
    assert (row["name"], status_of(row, "pss")) == ("proctop", "ok")
    assert any("hidepid" in note for note in report["notes"])
    assert status_of(report["system"], "processes") == "partial"
