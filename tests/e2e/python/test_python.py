"""Python's stacks and profiles, on real interpreters: Debian's, and conda-forge's 3.9 to 3.14."""
import collections
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from feed import Feed
from harness import CONDA, NOBODY, RIGS, needs, needs_root, row_of, state_of, status_of, wait_for
from screen import needs_tmux, show, terminal  # noqa: F401

pytestmark = needs("gcc", "/usr/bin/python3")

SOURCES = RIGS.parents[1]
JOB = Path(__file__).with_name("python_job.py")
DEBIAN = Path("/usr/bin/python3")
CONDAS = ["3.9", "3.10", "3.12", "3.13", "3.14"]


def line_of(text):
    return 1 + [text in line for line in JOB.read_text().splitlines()].index(True)


def function(name):
    return f"{name} (python_job.py:{line_of(f'def {name}(')})"


def compile_c(output, *arguments, source=""):
    subprocess.run(["gcc", "-o", output, *(["-xc", "-"] if source else []), *arguments],
                   input=source, text=True, check=True)
    return output


def ask(python, expression):
    code = f"import sys, sysconfig; print({expression})"
    return subprocess.check_output([python, "-Sc", code], text=True).strip()


@pytest.fixture(params=["debian", *CONDAS])
def python(request):
    path = DEBIAN if request.param == "debian" else CONDA / f"python{request.param}/bin/python3"
    return path if path.exists() else pytest.skip(f"needs {path}, which .ci/run installs")


@pytest.fixture
def libpython():
    path = Path(ask(DEBIAN, "'{LIBPL}/{LDLIBRARY}'.format(**sysconfig.get_config_vars())"))
    return path if path.exists() else pytest.skip("needs libpython3-dev")


@pytest.fixture
def job(spawn, home):
    shutil.copy(JOB, home)

    def start(*arguments, python=DEBIAN, wrapper=(), **options):
        process = spawn(*wrapper, python, "-S", home / JOB.name, *arguments, stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, text=True, **options)
        process.ready = process.stdout.readline()
        assert process.ready
        return process

    return start


def told_stacks(line):
    return {int(tid): " < ".join(frames) for tid, frames in json.loads(line).items()}


def shown_stacks(report):
    return {row["tid"]: row["python_stack"] for row in report["rows"]}


def await_stacks(proctop, spawn, pid, holds):
    feed = Feed(proctop, spawn, "--view", "waits", "-H", "-p", pid)
    feed.until(lambda report: holds(shown_stacks(report)), "stacks like the interpreter's own")
    return feed


def gather(feed, samples):
    """The rows of as many reports as it takes to have that many samples."""
    feed.until(lambda _: sum(report["profile"]["samples"] for report in feed.seen
                             if report["profile"]) >= samples, "samples")
    return [row for report in feed.seen for row in report["rows"]]


def test_the_layouts_are_those_of_the_headers(python, home):
    headers = Path(ask(python, "sysconfig.get_path('include')"))
    if not (headers / "Python.h").exists():
        pytest.skip("needs libpython3-dev")
    program = compile_c(home / "check", f"-I{headers}", f"-I{SOURCES}/src", f"-I{SOURCES}/include",
                        "-xc", JOB.with_name("check_layout.c.in"),
                        SOURCES / "src/profile/python/layout.c")

    assert re.fullmatch(r"checked [23]\d\n", subprocess.check_output([program], text=True))


def test_each_thread_has_the_stack_that_python_itself_gives(proctop, spawn, job, python):
    process = job("stuck", python=python)
    first = told_stacks(process.ready)
    feed = await_stacks(proctop, spawn, process.pid, lambda stacks: stacks == first)

    print(file=process.stdin, flush=True)
    second = told_stacks(process.stdout.readline())
    assert len(second) == 2 and second != first
    feed.until(lambda report: shown_stacks(report) == second, "next line")


def test_time_in_an_extension_goes_to_the_line_that_called_it(proctop, spawn, job, python):
    feed = Feed(proctop, spawn, "--python", "-p", job("busy", python=python).pid)
    feed.until(lambda report: any((row["function"], row["hot_line"]) ==
                                  (function("hashing"), line_of("the native line"))
                                  for row in report["rows"]), "sample on the native line")

    rows = gather(feed, 1)
    assert {Path(row["binary_path"]).name for row in rows if row["function"] == function("busy")} \
        == {JOB.name}
    assert not [row for row in rows if "wait" in row["function"]], "a thread that sleeps"


def test_calls_that_return_as_they_are_read_keep_their_callers(proctop, spawn, job, python):
    feed = Feed(proctop, spawn, "--python", "-p", job("mixed", python=python).pid)
    rows = gather(feed, 100)

    rooted = sum(row["total"] / 100 * report["profile"]["samples"] for report in feed.seen
                 for row in report["rows"] if row["function"] == function("mixed"))
    assert rooted > 0.97 * sum(row["samples"] for row in rows) > 90


def test_text_has_the_column_only_with_python_and_a_recording_keeps_it(proctop, spawn, job, home):
    process = job("stuck")
    main = told_stacks(process.ready)[process.pid]
    waits = ["-bn1", "-d0.1", "--view", "waits"]
    wait_for(lambda: state_of(process.pid) == "S", "its read")

    assert f"{main} | thread " in proctop.output(*waits, "-p", process.pid)
    assert "PYTHON" not in proctop.output(*waits, "-p", spawn("sleep", 100).pid)
    proctop.output("--record", home / "run", "-n2", "-d0.1", "--view", "waits", "-p", process.pid)
    assert main in proctop.output("-b", "--replay", home / "run", "--view", "waits")


@pytest.mark.parametrize("other", [["--view", "memory"], ["--perf-data", "perf.data"]])
def test_the_option_is_refused_where_it_means_nothing(proctop, other):
    result = proctop.run("-b", "--python", *other)

    assert result.returncode == 2 and re.search("--python.*leave out|leave out --python", result.stderr)


def test_a_shared_library_in_a_program_of_another_name(proctop, spawn, job, home, libpython):
    # Without PIC the program has its own copy of each variable that it names.
    program = compile_c(home / "solver", "-no-pie", "-fno-pic", "-xnone", libpython, source="""
        extern char PyCode_Type[];
        int Py_BytesMain(int, char **);
        int main(int count, char **words) { return Py_BytesMain(count, words) + PyCode_Type[0]; }""")
    process = job("stuck", python=program, env={"PYTHONHOME": "/usr", "LANG": "C.UTF-8"})

    await_stacks(proctop, spawn, process.pid, lambda stacks: stacks == told_stacks(process.ready))


@needs_root
def test_threads_in_a_pid_namespace(proctop, spawn, job):
    outer = job("stuck", wrapper=["unshare", "--pid", "--fork", "--kill-child"])
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    told = list(told_stacks(outer.ready).values())

    await_stacks(proctop, spawn, pid, lambda stacks: sorted(map(str, stacks.values())) == sorted(told))


@needs_root
def test_the_shares_of_a_command_and_all_that_it_starts(proctop, home):
    shutil.copy(JOB, home)
    (home / "second").symlink_to(DEBIAN)
    script = f"for python in {DEBIAN} ./second; do $python -S {JOB.name} busy 0.8; done"
    result = proctop.run("--python", "--no-counters", "-f", "folded", "--output", "-", "--",
                         "sh", "-c", script, user=NOBODY)
    totals = collections.Counter()
    for stack, samples in re.findall(r"^(\w+;<module> .*) (\d+)$", result.stdout, re.M):
        totals.update(dict.fromkeys(stack.split(";"), int(samples)))
    whole = totals[function("busy")]

    assert totals["python3"] > 10 and totals["second"] > 10, result
    # Four standard deviations. Samples of a process that waits for a CPU only repeat each other.
    for name, share in [("heavy", 0.60), ("hashing", 0.25), ("größe", 0.15)]:
        assert totals[function(name)] / whole == approx(share, abs=2 / min(whole, 150) ** 0.5)


def test_a_command_s_report_has_python_s_functions(proctop):
    command = ["--", DEBIAN, "-S", JOB, "busy", 0.4]

    assert "add --report" in proctop.run("--python", *command).stderr
    assert function("heavy") in proctop.run("--python", "--report", "-", *command).stdout


def assert_native(feed, note):
    report = feed.until(lambda report: report["rows"], "native samples")
    assert report["profile"]["event"] != "python"
    assert [text for text in report["notes"] if re.search(note, text)], report["notes"]


@needs_root
def test_an_unknown_version_gets_the_native_profile(proctop, spawn, home):
    process = spawn(compile_c(home / "python3", "-rdynamic", source="""
        char _PyRuntime[1024], PyCode_Type[64];
        const unsigned long Py_Version = 0x036300f0;
        int main(void) { for (;;); }"""))

    assert_native(Feed(proctop, spawn, "--python", "-p", process.pid),
                  rf"Python 3.99: use a later proctop.*PID {process.pid}")


@needs_root
def test_a_refusal_by_yama_gets_the_native_profile(proctop, spawn, job):
    """In a mount namespace, `mem` is refused and the sysctl is 1, as under Yama."""
    pid = job("busy", user=NOBODY).pid
    script = f"""set -e
        mount -t tmpfs none /proc/sys/kernel
        cd /proc/sys/kernel && mkdir yama && echo 1 >yama/ptrace_scope
        touch mem && chmod 0 mem && mount --bind mem /proc/{pid}/mem
        exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups "$@" """
    wrapper = ["unshare", "--mount", "sh", "-c", script, "sh"]

    assert_native(Feed(proctop, spawn, "--python", "-p", pid, wrapper=wrapper),
                  "Yama .*: run as root, or set kernel.yama.ptrace_scope=0")


@needs_root
def test_a_process_that_is_not_dumpable_is_denied(proctop, job):
    pid = job("stuck", user=NOBODY, env={"NOT_DUMPABLE": "1"}).pid

    row = row_of(proctop.report("--view", "waits", "-p", pid, user=NOBODY), pid)
    assert status_of(row, "python_stack") == "denied"
    assert "not dumpable: run as root" in str(proctop.report("--python", "-p", pid, user=NOBODY))


@needs_root
def test_a_read_that_hangs_stops_no_other(proctop, spawn, stall, job, home, libpython):
    [stalled] = stall(home / "mount", env={"LD_PRELOAD": str(libpython)}).stalled
    pids = f"{stalled},{job('busy').pid}"
    feed = Feed(proctop, spawn, "--python", "--timeout=0.5", "-p", pids)

    feed.until(lambda report: report["rows"] and
               f"PID {stalled} while its memory does not answer" in str(report["notes"]))
    report = proctop.report("--view", "waits", "--timeout=1", "-p", pids)
    assert status_of(row_of(report, stalled), "python_stack") in ("blocked", "pending")
    feed.process.terminate()
    feed.process.wait(timeout=30)


@needs_tmux
def test_p_shows_python_and_y_the_native_code(show, job):
    screen = show(on=[job("busy")])

    screen.press("p").until(lambda frame: "samples of python" in frame and function("heavy") in frame)
    screen.press("F").until(lambda frame: function("busy") in frame and "y Native" in frame)
    screen.press("F", "y").until(lambda frame: "y Python" in frame and "of python" not in frame)
    screen.press("y").until(function("heavy"))


@needs_tmux
def test_where_other_code_takes_the_time_the_native_profile_comes_first(show, job, spawn):
    screen = show("--view", "profile", on=[job("stuck"), spawn("sh", "-c", "while :; do :; done")])

    screen.until(lambda frame: frame.search(r"[1-9]\d* samples of (?!python)"))
    screen.press("y").until(lambda frame: frame.search(r"(100|9\d)% of the CPU time is in threads without"))


@needs_tmux
def test_the_waits_view_and_the_details_say_the_line(show, job):
    process = job("stuck")
    innermost = [frames[0] for frames in json.loads(process.ready).values()]
    screen = show(on=[process])

    def has_both(frame):
        return all(text in frame for text in innermost)

    screen.press("w").until(lambda frame: "Python stack of python3" in frame and has_both(frame))
    screen.press("w").until_gone("Python stack")
    screen.press("a").until(lambda frame: frame.search(r"^ Thread \d+ ") and has_both(frame))
