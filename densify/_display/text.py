"""Text that is safe to show, its width, and the colours to show it in."""

import codecs
import os
import re
import sys
from typing import TextIO

import click

BOLD, FAINT = "bold", "dim"  # styles, as rich names them
FIRST_BRAILLE = 0x2800  # The eight bits added to it are the dots.
USUAL_WIDTH, LEAST_WIDTH = 80, 40
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# For a stream that cannot encode them. What may stand in a table or a plot keeps its width.
_LOOKALIKES = {
    **dict.fromkeys("│┃▏", "|"),
    **dict.fromkeys("┤└┬", "+"),
    **dict.fromkeys("─−–", "-"),
    **dict.fromkeys("⋮┊", ":"),
    **dict.fromkeys("…≈", "~"),
    **dict(zip("·░▒▓█", ".:=%#", strict=True)),
    **dict(zip("▁▂▃▄▅▆▇", "_.,:=+%", strict=True)),
    **dict(zip("━●○◆□▲▽•×↑↓→", "=@o*#^v*x^v>", strict=True)),
    "°": " ",
    "≥": ">=",
    "≤": "<=",
    "±": "+/-",
}
_UPPER_DOTS, _MIDDLE_DOTS, _LOWER_DOTS = 0x09, 0x36, 0xC0


def printable(text: str) -> str:
    """Spells out control characters, so that a cell cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def legible(text: str, stream: TextIO) -> str:
    """With a lookalike, or else an escape, for each character that the stream cannot encode."""
    encoding = stream.encoding or "utf-8"  # A stream in memory has none.
    return text.encode(encoding, "densify.lookalike").decode(encoding)


def width_of(text: str) -> int:
    """How many columns of a terminal the text takes."""
    from rich.cells import cell_len

    return cell_len(click.unstyle(text))


def shortened(text: str, width: int) -> str:
    """Cut to that many columns, with an ellipsis."""
    from rich.cells import set_cell_size

    return text if width_of(text) <= width else set_cell_size(text, width - 1) + "…"


def abbreviated(name: str, width: int) -> str:
    """As `shortened`, but it keeps the end too, which is often where long names differ."""
    if width_of(name) <= width:
        return name
    end = name[len(name) - width // 4 :]
    return shortened(name, width - width_of(end)) + end


def percent(share: float) -> str:
    """A level as it was given: 0.975 is 97.5%."""
    return f"{100 * share:.10g}%"


def rough_percent(share: float) -> str:
    """A measured share, which is never rounded to none or all."""
    roundings = (float(f"{share:.{digits}g}") for digits in range(2, 10))
    return percent(next((rounded for rounded in roundings if rounded < 1), 1))


def colour_wanted() -> bool:
    """Whether the environment allows colour."""
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def painted(text: str, style: str) -> str:
    """In a style such as "bold red", if standard error is a terminal that wants colour."""
    if not (style and colour_wanted() and sys.stderr.isatty()):
        return text
    from rich.style import Style

    return Style.parse(style).render(text)


def terminal_width(descriptor: int) -> int:
    """In columns. COLUMNS overrides what the terminal says."""
    width = USUAL_WIDTH
    if os.environ.get("COLUMNS", "").isdecimal():
        width = int(os.environ["COLUMNS"])
    elif os.isatty(descriptor):
        width = os.get_terminal_size(descriptor).columns or USUAL_WIDTH
    return max(width, LEAST_WIDTH)


def _lookalike(letter: str) -> str:
    dots = ord(letter) - FIRST_BRAILLE
    if not 0 <= dots <= 0xFF:
        return _LOOKALIKES.get(letter, ascii(letter)[1:-1])
    if dots & _UPPER_DOTS:
        return "|" if dots & _LOWER_DOTS else '"'
    if dots & _MIDDLE_DOTS:
        return "." if dots & _LOWER_DOTS else "-"
    return "_"


def _replace_unencodable(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_lookalike, error.object[error.start : error.end])), error.end


codecs.register_error("densify.lookalike", _replace_unencodable)
