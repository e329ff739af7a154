"""Text that is safe to show, and the colours to show it in."""

import os
import re
import sys

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spells out control characters, so that a cell cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def colour_wanted() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def painted(text: str, code: str) -> str:
    """For standard error. `code` is an ANSI style, such as "31" for red."""
    return (
        f"\x1b[{code}m{text}\x1b[0m" if code and sys.stderr.isatty() and colour_wanted() else text
    )


def terminal_width(descriptor: int) -> int:
    if os.environ.get("COLUMNS", "").isdecimal():
        return max(int(os.environ["COLUMNS"]), 40)
    return max(os.get_terminal_size(descriptor).columns or 80, 40) if os.isatty(descriptor) else 80
