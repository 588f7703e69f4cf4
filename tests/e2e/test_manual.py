"""The manual page names what the program has, and formats cleanly."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import needs

PAGE = Path(__file__).resolve().parents[2] / "doc/proctop.1"


def tags_of(section):
    """The first lines of a section's tagged paragraphs, without roff's escapes."""
    body = PAGE.read_text().split(f".SH {section}\n")[1].split("\n.SH ")[0]
    return re.sub(r"\\f[BIR]|\\", "", " ".join(re.findall(r"^\.TP\n(.*)", body, re.M)))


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


@needs("groff")
def test_page_formats_without_warnings():
    result = subprocess.run(["groff", "-man", "-ww", "-Tutf8", PAGE], capture_output=True,
                            text=True, check=True)

    assert result.stderr == ""
    assert "EXIT STATUS" in re.sub(r"\x1b\[[0-9;]*m|.\x08", "", result.stdout)
