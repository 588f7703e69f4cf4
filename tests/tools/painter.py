"""Draws cells as a terminal does: blocks, lines and braille by geometry, the rest with a font."""

from __future__ import annotations

import dataclasses
import unicodedata

from PIL import Image, ImageDraw, ImageFont

from cells import Cell, Rgb, Style

FONT_PIXELS = 20
WIDTH, HEIGHT, BASELINE = 12, 24, 19
MARGIN = 12
DIM_SHARE = 0.6
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}
# From U+2596, a bit for each of upper left, upper right, lower left and lower right.
QUADRANTS = (4, 8, 1, 13, 9, 7, 11, 2, 6, 14)
# The column and row of each bit of a braille pattern.
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))

# Left, top, right and bottom, in pixels within a cell; the last two are outside the box.
Box = tuple[int, int, int, int]


@dataclasses.dataclass(frozen=True)
class Theme:
    foreground: Rgb
    background: Rgb
    palette: str  # the first 16 colours


DARK = Theme(
    (212, 214, 218),
    (24, 26, 31),
    "000000 e0565f 7fbf6a d9b45f 559be6 bd78d6 4fb3bf c8cad0 "
    "6b717d ff7b86 a5e08c f5d482 82bcff dc9df2 7ad7e0 ffffff",
)
LIGHT = Theme(
    (36, 38, 43),
    (252, 252, 250),
    "000000 c4262e 2e8540 9a7100 1f5fbf 9137a8 0f8491 c8cad0 "
    "6b717d e5484d 3fa654 b98a00 3d7fe0 b055c9 1aa3b2 ffffff",
)


def resolve(colour: int | Rgb | None, default: Rgb, theme: Theme) -> Rgb:
    if not isinstance(colour, int):
        return colour or default
    if colour < 16:
        red, green, blue = bytes.fromhex(theme.palette.split()[colour])
    elif colour < 232:
        levels = (0, 95, 135, 175, 215, 255)
        red, green, blue = (levels[(colour - 16) // step % 6] for step in (36, 6, 1))
    else:
        red = green = blue = 8 + 10 * (colour - 232)
    return red, green, blue


def blend(ink: Rgb, ground: Rgb, share: float) -> Rgb:
    red, green, blue = (round(a * share + b * (1 - share)) for a, b in zip(ink, ground))
    return red, green, blue


def colours(style: Style, theme: Theme) -> tuple[Rgb, Rgb]:
    ink = resolve(style.foreground, theme.foreground, theme)
    ground = resolve(style.background, theme.background, theme)
    if "dim" in style.attributes:
        ink = blend(ink, ground, DIM_SHARE)
    return (ground, ink) if "reverse" in style.attributes else (ink, ground)


def block_boxes(code: int) -> list[Box]:
    if 0x2581 <= code <= 0x2588:
        return [(0, HEIGHT * (0x2588 - code) // 8, WIDTH, HEIGHT)]
    if 0x2589 <= code <= 0x258F:
        return [(0, 0, WIDTH * (0x2590 - code) // 8, HEIGHT)]
    if code == 0x2594:
        return [(0, 0, WIDTH, HEIGHT // 8)]
    if code == 0x2595:
        return [(WIDTH * 7 // 8, 0, WIDTH, HEIGHT)]
    bits = {0x2580: 3, 0x2590: 10}.get(code) or QUADRANTS[code - 0x2596]
    corners = ((bit % 2 * WIDTH // 2, bit // 2 * HEIGHT // 2) for bit in range(4) if bits >> bit & 1)
    return [(x, y, x + WIDTH // 2, y + HEIGHT // 2) for x, y in corners]


def line_boxes(char: str) -> list[Box]:
    """The arms that the character's name lists; none for a line that the font must draw."""
    words = set(unicodedata.name(char).split())
    if words & {"DOUBLE", "DASH", "DIAGONAL"}:
        return []
    half = 2 if "HEAVY" in words else 1
    left, top = WIDTH // 2 - half, HEIGHT // 2 - half
    right, bottom = WIDTH // 2 + half, HEIGHT // 2 + half
    arms = {
        ("LEFT", "HORIZONTAL"): (0, top, right, bottom),
        ("RIGHT", "HORIZONTAL"): (left, top, WIDTH, bottom),
        ("UP", "VERTICAL"): (left, 0, right, bottom),
        ("DOWN", "VERTICAL"): (left, top, right, HEIGHT),
    }
    return [box for names, box in arms.items() if words.intersection(names)]


def braille_boxes(code: int) -> list[Box]:
    dots = (dot for bit, dot in enumerate(BRAILLE_DOTS) if code >> bit & 1)
    corners = ((column * WIDTH // 2 + 1, row * HEIGHT // 4 + 1) for column, row in dots)
    return [(x, y, x + 3, y + 3) for x, y in corners]


def shape(char: str) -> list[Box] | None:
    """None for a character that the font draws."""
    code = ord(char)
    if char in SHADES:
        return [(0, 0, WIDTH, HEIGHT)]
    if 0x2500 <= code < 0x2580:
        return line_boxes(char) or None
    if 0x2580 <= code < 0x25A0:
        return block_boxes(code)
    if 0x2800 <= code < 0x2900:
        return braille_boxes(code)
    return None


class Canvas:
    def __init__(self, size: tuple[int, int], theme: Theme) -> None:
        pixels = (size[0] * WIDTH + 2 * MARGIN, size[1] * HEIGHT + 2 * MARGIN)
        self.theme = theme
        self.image = Image.new("RGB", pixels, theme.background)
        self.draw = ImageDraw.Draw(self.image)
        self.regular = ImageFont.truetype("DejaVuSansMono.ttf", FONT_PIXELS)
        self.bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", FONT_PIXELS)

    def fill(self, cell: Cell, box: Box, colour: Rgb) -> None:
        x, y = MARGIN + cell.column * WIDTH, MARGIN + cell.row * HEIGHT
        self.draw.rectangle((x + box[0], y + box[1], x + box[2] - 1, y + box[3] - 1), colour)

    def draw_ground(self, cell: Cell) -> None:
        self.fill(cell, (0, 0, cell.width * WIDTH, HEIGHT), colours(cell.style, self.theme)[1])

    def draw_character(self, cell: Cell) -> None:
        ink, ground = colours(cell.style, self.theme)
        boxes = shape(cell.text[0])
        if boxes is None:
            place = (MARGIN + cell.column * WIDTH, MARGIN + cell.row * HEIGHT + BASELINE)
            font = self.bold if "bold" in cell.style.attributes else self.regular
            self.draw.text(place, cell.text, ink, font, anchor="ls")
        for box in boxes or []:
            self.fill(cell, box, blend(ink, ground, SHADES.get(cell.text, 1)))
        if "underline" in cell.style.attributes:
            self.fill(cell, (0, BASELINE + 2, cell.width * WIDTH, BASELINE + 3), ink)


def paint(cells: list[Cell], size: tuple[int, int], theme: Theme, path: str) -> None:
    canvas = Canvas(size, theme)
    # All grounds first, as a glyph may reach into the next cell.
    for cell in cells:
        canvas.draw_ground(cell)
    for cell in cells:
        canvas.draw_character(cell)
    canvas.image.save(path, "PNG", optimize=True)
