"""Stacks of programs without frame pointers, against their known shares and against perf."""
import collections
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from harness import NOBODY, needs, needs_root
from optimised import CALLBACK, LANGUAGES, LARGE_FRAME, compile_source
from perf_files import perf, read, record

pytestmark = [needs("perf", "gcc", "g++", "gfortran"), needs_root]

CLOCK = ["-e", "cpu-clock:u", "-F", "2000"]
DWARF = [*CLOCK, "--call-graph", "dwarf"]
GAP = "[missing callers]"


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module", params=LANGUAGES)
def program(request, folder):
    return compile_source(folder / request.param, *LANGUAGES[request.param])


def live_stacks(proctop, *command, **options):
    """Each stack of the command as a tuple, with its share in per cent."""
    result = proctop.run("-f", "folded", "--output", "-", "--", *command, **options)
    assert result.returncode == 0, result.stderr
    stacks = collections.Counter()
    for stack, samples in re.findall(r"^(\S.*;.*) (\d+)$", result.stdout, re.M):
        stacks[tuple(stack.split(";")[1:])] += int(samples)
    whole = sum(stacks.values())
    assert whole > 50
    return {stack: 100 * samples / whole for stack, samples in stacks.items()}


def total(stacks, *names):
    """Of the stacks that have all those functions, in that order."""
    pattern = ".*".join(map(re.escape, names))
    return sum(share for stack, share in stacks.items() if re.search(pattern, ";".join(stack)))


def row_of(report, name):
    (row,) = [row for row in report["rows"] if name in row["function"]]
    return row


def is_partial(row):
    return row.get("status", {}).get("total") == "partial"


def test_live_totals_are_the_true_ones(proctop, program):
    stacks = live_stacks(proctop, program, 120, user=NOBODY)
    in_burn = total(stacks, "burn")

    assert 100 * total(stacks, "_start", "main", "heavy", "burn") / in_burn == approx(75, abs=3)
    assert 100 * total(stacks, "_start", "main", "light", "burn") / in_burn == approx(25, abs=3)
    assert in_burn > 90 and total(stacks, GAP, "burn") == 0


def test_recorded_totals_are_perf_s_and_the_true_ones(proctop, program):
    path = record(proctop, DWARF, program, 60)
    text = perf(proctop, "report", "-i", path, "--stdio", "--children", "--no-inline", "-g", "none",
                "-s", "sym", text=True)
    report, complaints = read(proctop, path)

    assert not complaints
    for name, share in [("heavy", 75), ("light", 25)]:
        (of_perf,) = re.findall(rf"^ *([\d.]+)% +[\d.]+% +\[\.] .*{name}", text, re.M)
        row = row_of(report, name)
        assert row["total"] == approx(float(of_perf), abs=0.5)
        assert 100 * row["total"] / row_of(report, "burn")["total"] == approx(share, abs=3)


def test_through_a_signal_a_library_and_an_aligned_frame(proctop, folder):
    stacks = live_stacks(proctop, compile_source(folder / "callback", "gcc", "c", CALLBACK), 150)

    whole = total(stacks, "_start", "main", "interrupted", "handler", "qsort", "compare", "burn")
    assert whole == approx(total(stacks, "burn")) and whole > 90


def test_a_stack_longer_than_its_copy_is_marked_or_follows_frame_pointers(proctop, folder):
    without = compile_source(folder / "large", "gcc", "c", LARGE_FRAME)
    report, _ = read(proctop, record(proctop, DWARF, without, 50))
    assert row_of(report, GAP)["total"] > 90 and is_partial(row_of(report, "burn"))
    assert "of the stacks lack callers" in str(report["notes"])

    kept = compile_source(folder / "kept", "gcc", "c", LARGE_FRAME, "-fno-omit-frame-pointer")
    stacks = live_stacks(proctop, kept, 150)
    assert total(stacks, "main", "large", "burn") > 90 and total(stacks, GAP, "burn") == 0


def test_frame_pointers_that_are_not_kept_are_marked(proctop, folder):
    program = compile_source(folder / "plain", *LANGUAGES["c"])
    report, _ = read(proctop, record(proctop, [*CLOCK, "-g"], program, 15))

    assert row_of(report, GAP)["total"] > 90 and all(map(is_partial, report["rows"]))


def test_a_stripped_function_is_one_row(proctop, folder):
    program = compile_source(folder / "stripped", *LANGUAGES["c"], "-pie", "-fPIE")
    (start,) = re.findall(r"^0*(\w+) t burn$", subprocess.check_output(["nm", program], text=True),
                          re.M)
    subprocess.run(["strip", program], check=True)
    report, _ = read(proctop, record(proctop, CLOCK, program, 15))

    assert report["rows"][0]["function"] == f"stripped+0x{start}" and report["rows"][0]["self"] > 90


def test_a_command_s_report_has_its_functions_and_flames(proctop, folder, home):
    program = compile_source(folder / "reported", *LANGUAGES["cxx"])
    result = proctop.run("--report", "r.json", "--report", "r.html", "--report", "-",
                         "--view", "profile", "--", program, 60, user=NOBODY)
    functions = {"rows": json.loads((home / "r.json").read_text())["functions"]}
    boxes = {name: (float(left), float(width), int(bottom)) for left, width, bottom, name in re.findall(
        r'left:([\d.]+)%;width:([\d.]+)%;bottom:(\d+)px" title="\S+ (.*?)"', (home / "r.html").read_text())}
    heavy, light = boxes["model::Step&lt;3&gt;::heavy(long)"], boxes["model::Step&lt;1&gt;::light(long)"]

    assert functions["rows"][0]["function"] == "burn(long)" and functions["rows"][0]["self"] > 90
    assert heavy[1] == approx(row_of(functions, "heavy")["total"], abs=0.1) and heavy[1] > 60
    assert light[0] == approx(heavy[0] + heavy[1], abs=0.02) and light[2] == heavy[2] > boxes["main"][2]
    assert re.search(r"% ( +)main\n.*% \1 model::Step<3>::heavy", result.stdout)
