"""Turns the output of `tmux capture-pane -e` into cells."""

from __future__ import annotations

import dataclasses
import re
import unicodedata

# The alternate character set, which tmux brackets with shift-out and shift-in.
LINE_DRAWING = str.maketrans("jklmnqtuvwxa0~`,+.-", "┘┐┌└┼─├┤┴┬│▒█·◆←→↓↑")
SHIFT_OUT, SHIFT_IN = "\x0e", "\x0f"
TOKEN = re.compile(r"\x1b\[([0-9;:]*)m|(.)", re.DOTALL)
ATTRIBUTES = {1: "bold", 2: "dim", 4: "underline", 7: "reverse"}
ATTRIBUTES_OFF = {22: {"bold", "dim"}, 24: {"underline"}, 27: {"reverse"}}

Rgb = tuple[int, int, int]


@dataclasses.dataclass
class Style:
    """A colour is an index in the palette of 256, a true colour, or None for the default."""

    foreground: int | Rgb | None = None
    background: int | Rgb | None = None
    attributes: frozenset[str] = frozenset()


@dataclasses.dataclass
class Cell:
    column: int
    row: int
    width: int
    text: str
    style: Style


def take_colour(code: int, codes: list[int]) -> int | Rgb | None:
    """The colour that a code of the 30s, 40s, 90s or 100s names; 38 and 48 take more codes."""
    if code % 10 == 9:
        return None
    if code % 10 != 8:
        return code % 10 + (8 if code >= 90 else 0)
    if codes.pop(0) == 5:
        return codes.pop(0)
    return codes.pop(0), codes.pop(0), codes.pop(0)


def restyle(before: Style, parameters: str) -> Style:
    style = dataclasses.replace(before)
    codes = [int(code.partition(":")[0] or 0) for code in parameters.split(";")]
    while codes:
        code = codes.pop(0)
        if code == 0:
            style = Style()
        elif code in ATTRIBUTES:
            style.attributes |= {ATTRIBUTES[code]}
        elif code in ATTRIBUTES_OFF:
            style.attributes -= ATTRIBUTES_OFF[code]
        elif code // 10 in (3, 9):
            style.foreground = take_colour(code, codes)
        elif code // 10 in (4, 10):
            style.background = take_colour(code, codes)
    return style


def parse_screen(capture: str) -> list[Cell]:
    cells: list[Cell] = []
    style, shifted, column, row = Style(), False, 0, 0
    for parameters, char in TOKEN.findall(capture):
        if not char:
            style = restyle(style, parameters)
        elif char == "\n":
            column, row = 0, row + 1
        elif char in (SHIFT_OUT, SHIFT_IN):
            shifted = char == SHIFT_OUT
        elif cells and unicodedata.category(char) in ("Mn", "Me", "Cf"):
            cells[-1].text += char
        else:
            width = 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1
            text = char.translate(LINE_DRAWING) if shifted else char
            cells.append(Cell(column, row, width, text, style))
            column += width
    return cells
