"""The manual page names what the program has, and formats cleanly."""
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import needs

ROOT = Path(__file__).resolve().parents[3]
PAGE = ROOT / "doc/proctop.1"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("doc/*.md"))]
KEY_NAMES = {
    "KEY(KEY_PPAGE)": "PgUp", "KEY(KEY_NPAGE)": "PgDn", "KEY(KEY_BTAB)": "Shift-Tab",
    "KEY_ESCAPE": "Esc", r"'\n'": "Enter", r"'\t'": "Tab", "' '": "Space", r"'\\'": "\\",
}


def tags_of(section):
    """The first lines of a section's tagged paragraphs, without roff's escapes."""
    body = PAGE.read_text().split(f".SH {section}\n")[1].split("\n.SH ")[0]
    tags = " ".join(re.findall(r"^\.TP\n(.*)", body, re.M))
    return re.sub(r"\\f[BIR]|\\(?!e)", "", tags).replace("\\e", "\\")


def key_name(code):
    """A key of the table of bindings, as people write it."""
    if code in KEY_NAMES:
        return KEY_NAMES[code]
    if match := re.fullmatch(r"KEY\(KEY_(\w+)\)", code):
        return match[1].capitalize()
    return re.sub(r"[()']", "", code.replace("CONTROL", "Ctrl-"))


@pytest.mark.smoke
def test_options_are_those_of_the_program(proctop):
    spelling = r"(?<![\w-])(--[a-z-]+|-\w(?=,))"
    listed = "\n".join(line[:27] for line in proctop.output("--help").splitlines())
    options = set(re.findall(spelling, listed))

    assert {"--delay", "-d"} <= options
    assert set(re.findall(spelling, tags_of("OPTIONS"))) == options


def test_columns_are_those_of_the_program(proctop):
    lines = proctop.output("--list-columns", "-e", "cpu-clock").splitlines()
    columns = {line.split()[0] for line in lines if line and not line.startswith("#")}

    assert {"pss", "ipc", "cpu-clock_total"} <= columns
    documented = set(re.findall(r"[\w-]+", tags_of("COLUMNS").replace("EVENT", "cpu-clock")))
    assert documented == columns


def test_keys_are_those_of_the_program():
    """From the table itself, since no one screen offers every key."""
    table = (ROOT / "src/ui/keys/keys.c").read_text().split("bindings[] = {\n")[1].split("\n};")[0]
    rows = re.findall(r"^\t\{ \{ (.*?) \}, ", table, re.M)
    bound = [key_name(code) for row in rows for code in row.split(", ")]
    helped = " ".join(re.findall(r'^\t\{ \{ .*? \}, [^"\n]*"(.*?)",', table, re.M))

    assert len(rows) == len(re.findall(r"^\t\{", table, re.M))
    assert {"q", "F10", "Ctrl-L", "\\", "Up"} <= set(bound)
    assert sorted(tags_of("KEYS").replace(",", "").split()) == sorted(bound)
    assert sorted(helped.replace("\\\\", "\\").split()) == sorted(bound)


def test_findings_are_those_of_the_program():
    header = (ROOT / "include/proctop/findings/findings.h").read_text()
    page = (ROOT / "doc/findings.md").read_text()
    kinds = re.findall(r'X\(\w+, "(\w+)"\)', header)
    numbers = re.findall(r'X\(\w+, "(\w+)", UNIT', header)
    rules, fields = (page.split(title)[1].split("\n#")[0] for title in ("# The rules", "# The numbers"))

    assert "oom_kill" in kinds
    assert tags_of("FINDINGS").split() == kinds == re.findall(r"^\| `(\w+)`", rules, re.M)
    assert set(re.findall(r"`(\w+)`", fields)) == {*kinds, *numbers}


def test_examples_are_valid_calls(proctop):
    """--version stops it once the options are parsed."""
    calls = {match.strip() for page in PAGES for match in re.findall(
        r"(?:^ *|\$ |`)proctop( -(?:'[^'\n]*'|[^`#|>\n])*)", page.read_text(), re.M)} - {"--"}

    assert len(calls) > 40
    for call in calls:
        # Users and host files are looked up at once, so these become a plain number.
        words = shlex.split(re.sub(r"\b(PID|ID)\b|(?<=-u )\w+|@\S+", "1", call))
        result = proctop.run("--version", *words)
        assert result.returncode == 0, (call, result.stderr)


@needs("groff")
def test_page_formats_without_warnings():
    result = subprocess.run(["groff", "-man", "-ww", "-Tutf8", PAGE], capture_output=True,
                            text=True, check=True)

    assert result.stderr == ""
    assert "EXIT STATUS" in re.sub(r"\x1b\[[0-9;]*m|.\x08", "", result.stdout)


def test_pages_link_to_what_exists():
    def anchors(page):
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)]

    links = [(page, target, anchor) for page in PAGES
             for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]
    for page, target, anchor in links:
        path = page.parent / (target or page.name)
        assert path.exists() and (not anchor or anchor in anchors(path)), (page.name, target, anchor)
    listed = {ROOT / target for page, target, _ in links if page == PAGES[0]}
    assert set(PAGES[1:]) <= listed
