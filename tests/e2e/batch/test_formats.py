"""Text, CSV and JSON: their shape, and text from processes that must not break it."""
import csv
import io
import json
import os
import re
import subprocess
import unicodedata
from datetime import datetime, timezone

import pytest

from fake_root import as_bytes, PAGE, column, root
from harness import needs

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
PUNCTUATED = ['a,b', 'say "hi"', "back\\slash", "a) R 1 (b", "日本語", "'"]
UNPRINTABLE = [b"a\nb", b"a\rb", b"a\tb", b"\x1b[2J", b"\xc2\x9b2J", b"\x9b2J", b"\xff\xfe",
               b"cut\xe6\x97", b"\xed\xa0\x80", b"a\x7f", "a\u2028b".encode(), "\u202eab".encode()]


def parse_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), strict=True))


def add_named(root, names):
    for pid, name in enumerate(names, 10):
        root.process(pid, name, command=[name, "end"])


@pytest.mark.smoke
def test_json_has_the_documented_shape(proctop, root):
    root.process(812, "train", rss_pages=1000, pss_kib=300, utime=150, start=40000)
    root.remove("proc/812/io")
    started = datetime.now(timezone.utc).timestamp()
    report = root.report(proctop, "--columns", "pid,rss,pss,cpu_time,elapsed,read",
                         env={"TZ": "XXX-9"})
    assert re.fullmatch(TIME, report["time"])
    assert -1 < datetime.strptime(report["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp() - started < 90
    assert (report["schema"], report["host"], report["view"]) == (1, "n042", "processes")
    assert report["interval"] > 0 and report["findings"] == []
    assert report["system"].items() >= dict(cpus=2, mem_total=8 << 30, mem_available=6 << 30,
                                            load_1=0.5, uptime=1000).items()
    assert report["rows"] == [dict(pid=812, rss=1000 * PAGE, pss=300 << 10, cpu_time=1.5,
                                   elapsed=600, read=None, status={"read": "unsupported"})]


def test_csv_has_one_header_and_empty_cells_for_what_is_missing(proctop, root):
    root.process(7, rss_pages=1)
    root.remove("proc/7/io")
    data = root.output(proctop, "-fcsv", "-n2", "--columns=pid,read,rss,write", text=False)
    row = f"{TIME},7,,{PAGE},,read=unsupported;write=unsupported\r\n"
    assert re.fullmatch(f"time,pid,read,rss,write,status\r\n{row}{row}", data.decode())


def test_csv_without_rows_is_its_header(proctop, root):
    assert root.output(proctop, "-fcsv", "--columns=pid") == "time,pid,status\n"


def test_punctuation_survives(proctop, root):
    add_named(root, PUNCTUATED)
    assert column(root.report(proctop), "name") == PUNCTUATED
    rows = parse_csv(root.output(proctop, "-fcsv", text=False))
    assert [row["command"] for row in rows] == [f"{name} end" for name in PUNCTUATED]


def test_csv_defuses_formulas_but_not_numbers(proctop, root):
    names = ["=1+1", "+1", "-bash", "@SUM(A1)", " =1", '=A("x",1)']
    add_named(root, names)
    root.process(99, "a=b", nice=-5)
    rows = parse_csv(root.output(proctop, "-fcsv", text=False))
    assert [row["name"] for row in rows] == [f"'{name}" for name in names] + ["a=b"]
    assert rows[-1]["nice"] == "-5"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("form, other_lines", [("text", 5), ("csv", 1), ("json", None)])
def test_unprintable_text_never_reaches_the_output(proctop, root, form, other_lines, locale):
    add_named(root, UNPRINTABLE)
    root.process(99, cgroup=b"0::/\x1b[2J\r\xff\n")
    root.write("proc/sys/kernel/hostname", b"n\x1b[2J\n")
    text = root.output(proctop, "-f", form, "--columns=pid,name,cgroup,command", text=False,
                       env={"LANG": locale}).decode()
    lines = text.split("\r\n" if form == "csv" else "\n")[:-1]
    assert all(line.isprintable() for line in lines)
    row_count = len(lines) - other_lines if other_lines else len(json.loads(text)["rows"])
    assert row_count == len(UNPRINTABLE) + 1


@pytest.mark.parametrize("arguments", [["-f", "top", "-c"], ["-f", "prometheus", "--group=name"]])
def test_nor_does_it_reach_the_layouts_of_other_programs(proctop, root, arguments):
    add_named(root, [b"plain%d" % number for number in range(len(UNPRINTABLE))])
    plain = root.output(proctop, *arguments)
    add_named(root, [b"%d%s" % pair for pair in enumerate(map(as_bytes, UNPRINTABLE))])
    lines = root.output(proctop, *arguments, text=False).decode().split("\n")
    assert all(line.isprintable() for line in lines) and "\ufffd" in "".join(lines)
    assert len(lines) == len(plain.split("\n"))


def test_text_aligns_by_cells(proctop, root):
    def cells(text):
        return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W")
                   for c in text)

    add_named(root, ["plain", "日本語", "e\u0301e\u0301"])
    table = root.output(proctop, "--columns=name,pid").splitlines()[-4:]
    assert len(set(map(cells, table))) == 1
    cut = root.output(proctop, "--columns=name", "-p11", "-w5").splitlines()[-1]
    assert cut == "日本"


def test_text_is_ascii_where_the_locale_or_the_user_says_so(proctop, root):
    root.process(1, "日本語")
    root.process(2)
    assert not root.output(proctop, "-t").isascii()
    assert root.output(proctop, "-t", "--ascii").isascii()
    assert root.output(proctop, "-t", env={"LC_ALL": "C"}).isascii()


def test_a_huge_command_line_is_cut_and_marked(proctop, root):
    root.process(5, command=["x" * 1_500_000])
    (row,) = root.report(proctop, "--columns=command")["rows"]
    assert row == {"command": "x" * 16384, "status": {"command": "partial"}}
    assert root.output(proctop, "-c").endswith("x...\n")


@needs("localedef")
@pytest.mark.skipif(not os.path.exists("/usr/share/i18n/locales/tr_TR"), reason="needs locale sources")
def test_output_is_the_same_in_every_locale(proctop, root, home):
    """Turkish has a decimal comma, and its I is not the capital of i."""
    subprocess.run(["localedef", "-f", "ISO-8859-9", "-i", "tr_TR", "./comma"], cwd=home, check=True)
    comma = {"LOCPATH": str(home), "LC_ALL": "comma"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=comma) == b"1,0"

    root.process(1234, "日本語", utime=123456, rss_pages=54321)
    for form in ("text --ascii --columns=pid,cpu_time,mem,rss,name", "top --ascii", "prometheus",
                 "csv --columns=pid,cpu_time,mem,rss,name", "json --columns=pid,cpu_time,mem,name"):
        arguments = ["-f", *form.split()]
        outputs = {re.sub(r'[-\d]+[T ][\d:.]+Z?|"interval": [\d.]+|\d+:\d+:\d+', "",
                          root.output(proctop, *arguments, env=env))
                   for env in ({}, {"LC_ALL": "C"}, {"LC_ALL": "no_SUCH.UTF-8"}, comma)}
        assert len(outputs) == 1

    for pid, name in enumerate(["INIT-a", "init-b", "INIT-c"], 1):
        root.process(pid, name)
    report = root.report(proctop, "-F", "init", "-o", "name", "--columns", "PID", env=comma)
    assert report["rows"] == [{"pid": 1}, {"pid": 2}, {"pid": 3}]
