"""The command line: top's spellings, wrong calls, and output that cannot be written."""
import json
import os
import re
import resource
import subprocess
import time

import pytest

from fake_root import KERNEL_THREAD, PAGE, assert_refused, column, root
from harness import MIB, NOBODY


@pytest.fixture
def node(root):
    root.process(1, "init", command=["/sbin/init", "splash"], rss_pages=2 * MIB // PAGE, utime=50)
    root.process(2, "kthreadd", command=[], flags=KERNEL_THREAD, ppid=0, rss_pages=0)
    root.process(30, "train", command=["python3", "Train.py", "x" * 600], uid=NOBODY, state="R",
                 rss_pages=3072 * MIB // PAGE, utime=10)
    root.process(40, "bash", uid=4242, rss_pages=5 * MIB // PAGE, utime=900)
    return root


@pytest.mark.parametrize("arguments, pids", [
    ("-o %MEM", [30, 40, 1, 2]), ("-oRES", [30, 40, 1, 2]), ("-o -RES", [2, 1, 40, 30]),
    ("-o TIME+", [40, 1, 30, 2]), ("-o %CPU", [1, 30, 40, 2]), ("-o PID", [1, 2, 30, 40]),
    ("-o -pid", [1, 2, 30, 40]), ("--sort=+pid", [40, 30, 2, 1]), ("-o name", [40, 1, 2, 30]),
    ("-o rss --rows 2", [30, 40]), ("--rows 0", []), ("-o rss -o -pid", [1, 2, 30, 40]),
    ("-p 1,2", [1, 2]), ("-p40 -p 1", [1, 40]), ("--pid=30,30,999", [30]), ("-p 999", []),
    ("-u nobody", [30]), ("-U 4242", [40]), ("-U !root", [30, 40]), ("-u root -p 1,30", [1]),
    ("-u nobody -U 4242", [30, 40]), ("-u nobody,4242", [30, 40]), ("-u !root -u !4242", [30]),
    ("-F train.PY", [30]), ("--filter=sh -u 0", [1]), ("-i", [30]), ("-K", [1, 30, 40]),
    ("-H -p 40", [40]), ("-t -o pid", [1, 30, 40, 2]),
])
def test_selecting_and_sorting(proctop, node, arguments, pids):
    assert column(node.report(proctop, *arguments.split()), "pid") == pids


@pytest.mark.smoke
def test_letters_combine_as_in_top(proctop, node):
    text = proctop.output("-bn1", "-d.01", "-cp1", "--root", node)
    assert text.count("PID") == 1 and text.endswith(" /sbin/init splash\n")
    assert node.output(proctop, "-bp1").endswith(" init\n")


@pytest.mark.parametrize("delay", ["0,15", "0.15", "150ms", "0.15s", "0.0025m"])
def test_spellings_of_the_delay(proctop, node, delay):
    started = time.monotonic()
    node.report(proctop, "-d", delay)
    assert 0.15 <= time.monotonic() - started < 15


def test_users_between_blanks(proctop, node):
    assert column(node.report(proctop, "-u", "nobody 4242"), "pid") == [30, 40]


def test_a_tilde_that_the_shell_left_alone_is_home(proctop, node, home):
    node.output(proctop, "-fjson", "--output=~/out")
    assert json.loads((home / "out").read_text())["rows"]


def test_iterations(proctop, node):
    assert len(proctop.reports("--root", node, count=3, delay=0.01)) == 3


@pytest.mark.parametrize("arguments, env, width", [
    ("-w 512", {}, 512), ("-w60", {}, 60), ("--width=40", {}, 40), ("-w", {}, 512),
    ("-w -b", {"COLUMNS": "100"}, 100), ("-wb", {"COLUMNS": "wide"}, 512),
])
def test_width(proctop, node, arguments, env, width):
    lines = node.output(proctop, "-c", *arguments.split(), env=env).splitlines()
    assert max(map(len, lines)) == width


def test_lines_are_whole_without_a_width(proctop, node):
    assert "x" * 600 in node.output(proctop, "-c", env={"COLUMNS": "80"})


@pytest.mark.parametrize("arguments, rss", [
    ("", "3.0G"), ("-E k", "3145728K"), ("-e m", "3072.0M"), ("-Eg", "3.0G"), ("-E M", "3072.0M"),
    ("-E MB", "3072.0M"),
])
def test_memory_unit(proctop, node, arguments, rss):
    assert node.output(proctop, "-p30", "--columns=rss", *arguments.split()).split()[-1] == rss


def test_memory_unit_leaves_json_in_bytes(proctop, node):
    assert column(node.report(proctop, "-p30", "-Eg"), "rss") == [3072 * MIB]


def test_each_cpu(proctop, node):
    assert re.findall(r"^cpu\d+", node.output(proctop, "-1"), re.M) == ["cpu0", "cpu1"]


def test_columns_replace_or_add(proctop, node):
    def names(*arguments):
        return [name for name in node.report(proctop, "-p1", *arguments)["rows"][0]
                if name != "status"]

    assert names("--columns", "name, RES,pid") == ["name", "rss", "pid"]
    assert names("--columns", "name", "--columns", "+rss,pid") == ["name", "rss", "pid"]
    assert set(names("--columns", "+cgroup")) - set(names()) == {"cgroup"}
    assert set(names("--columns", "+cgroup")) > set(names())


@pytest.mark.parametrize("arguments, words", [
    (["-Z"], ["'-Z'", "--help"]), (["-bé"], ["unknown option '-é'"]),
    (["--dealy=1"], ["'--dealy'", "'--delay'"]), (["--zzzzzzzzz"], ["--zzzzzzzzz", "--help"]),
    (["stray"], ["'stray'"]), (["-"], ["'-'"]), (["-d"], ["-d", "needs a value"]),
    (["--tree=1"], ["--tree", "no value"]), (["--threads=maybe"], ["--threads", "'maybe'"]),
    *((["-d", value], ["-d", f"'{value}'"])
      for value in ["", "fast", "-1", "nan", "inf", "1e400", "1.2.3", "9" * 30]),
    *((["-n", value], ["-n", f"'{value}'"]) for value in ["0", "-1", "1.5", "9" * 30]),
    *((["-p", value], ["-p", f"'{value}'"]) for value in ["", "1,x", "-5", "99999999999"]),
    (["--timeout", "soon"], ["--timeout", "'soon'"]), (["--rows", "-1"], ["--rows", "'-1'"]),
    (["-w", "1"], ["-w", "'1'"]), (["-E", "z"], ["-E", "'z'"]), (["-C", "3-1"], ["-C", "'3-1'"]),
    (["-u", "no-such-user"], ["-u", "'no-such-user'"]), (["-F", "x" * 300], ["-F", "longer"]),
    (["-u", "!root,nobody"], ["-u", "! before every"]), (["-u", ","], ["-u", "no user"]),
    (["-u", ",".join(map(str, range(99)))], ["-u", "too long"]),
    (["--output", "-b"], ["--output", "needs a value"]),
    *(([option, "a", option, "b"], [option, "twice"]) for option in ["-F", "-G"]),
    (["--record", "d/", "--record-size", "1,000M"], ["--record-size", "ambiguous"]),
    (["--record", "d/", "--record-size", "50000"], ["--record-size", "unit"]),
    (["-G", ""], ["-G", "cgroup"]), (["--output", ""], ["--output", "empty"]),
    (["-f", "jsno"], ["'jsno'", "'json'"]), (["-f", "yaml"], ["'yaml'", "text, csv, json"]),
    (["--view", "memroy"], ["'memroy'", "'memory'"]), (["--group", "usr"], ["'usr'", "'user'"]),
    (["--columns", "pid,rsss"], ["'rsss'", "'rss'"]), (["-o", "-cpu_tiem"], ["'cpu_time'"]),
    (["--columns", "pid,,rss"], ["empty name"]), (["--columns", "+"], ["--list-columns"]),
    (["--columns", "pid," * 161], ["more than 160"]),
    (["--columns", ""], ["--columns"]), (["-o", "+"], ["--list-columns"]),
    (["--columns", "cpu_steal"], ["'cpu_steal'", "--view cpus"]),
    (["--view", "maps"], ["-p PID"]), (["--view", "devices", "--group", "user"], ["grouped"]),
    (["-e", "page-fualts"], ["'page-fualts'", "'page-faults'"]),
    (["-e", "page-faults", "--no-counters"], ["-e", "--no-counters"]),
    (["--root", "/no/such"], ["/no/such/proc"]), (["--config", "no-such"], ["no-such"]),
    (["--view", "\x1b[2J\nx"], ["unknown view"]),
])
def test_a_wrong_call_is_named_in_one_line(proctop, root, arguments, words):
    assert_refused(proctop.run("--root", root, "-n1", *arguments), *words)


@pytest.mark.smoke
def test_help_and_version(proctop):
    text = proctop.output("--help")
    assert text.startswith("Usage: proctop") and text == proctop.output("-h")
    assert "-d, --delay TIME" in text and max(map(len, text.splitlines())) < 80
    assert re.fullmatch(r"proctop \d+(\.\d+)+\n", proctop.output("--version"))


def test_every_listed_column_can_be_printed(proctop, node):
    for section in proctop.output("--no-counters", "--list-columns").split("\n\n"):
        heading, *lines = section.splitlines()
        names = [line.split()[0] for line in lines]
        view = heading.split()[-1] if "--view" in heading else "processes"
        select = [] if view in ("cpus", "devices") else ["-p1"]
        result = proctop.run("--root", node, "-n1", "-d0.01", "-fcsv", "--no-counters", "--view",
                             view, *select, "--columns", ",".join(names), "--sort", names[-1])
        assert (result.returncode, "No profile" in result.stderr) == (0, view == "profile")
        assert result.stdout.splitlines()[0].split(",") == ["time", *names, "status"]


def test_a_closed_pipe_ends_it_before_the_next_report(proctop, node, spawn):
    process = spawn(*proctop.command("--root", node, "-d", "1h"), env=proctop.env,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_head_ends_it_quietly(proctop, node, spawn):
    process = spawn(*proctop.command("--root", node, "-d", "0.01"), env=proctop.env,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.readline().startswith(b"n042")
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("arguments, cause", [
    (">/dev/full", "No space"), (">&-", "Bad file"), ("--help >/dev/full", "No space"),
    ("--output /dev/full", "No space"), ("--output no/such", "no/such"), ("--output .", "directory"),
])
def test_a_failed_write_is_a_failure(proctop, node, arguments, cause):
    result = subprocess.run(["sh", "-c", f'exec "$@" {arguments}', "sh",
                             *proctop.command("--root", node, "-d", "0.01")],
                            env=proctop.env, cwd=proctop.home, capture_output=True, text=True,
                            timeout=60, check=False)
    assert_refused(result, "cannot write", cause, status=1)


def test_a_file_size_limit_is_a_failure_and_not_a_signal(proctop, node, home):
    result = subprocess.run(proctop.command("--root", node, "-d.01", "--output", home / "out"),
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
                            env=proctop.env, capture_output=True, text=True, timeout=60, check=False)
    assert_refused(result, "too large", status=1)


def test_output_replaces_the_file(proctop, node, home):
    (home / "out").write_text("old\n" * 9999)
    assert node.output(proctop, "-fjson", "--output", "out") == ""
    assert len(json.loads((home / "out").read_text())["rows"]) == 4
    assert json.loads(node.output(proctop, "-fjson", "--output", "-"))["schema"] == 1
    assert not os.path.exists(home / "-")


def test_a_wrong_call_leaves_the_output_file_alone(proctop, home):
    (home / "out").write_text("old")
    assert_refused(proctop.run("--output", "out", "--root", "no-such"), "no-such")
    assert (home / "out").read_text() == "old"
