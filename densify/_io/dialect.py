"""Works out, from a file's first lines, what parts its cells and where its table starts."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from densify._modelling.spelling import MISSING, NUMBER, SURELY_DECIMAL

SPACES, WIDE_SPACES, NO_DELIMITER = " ", "  ", "\0"
_PUNCTUATION = ("\t", ";", "|", ",")
_ANY_PUNCTUATION = re.compile(r"[\t;|,]")


@dataclass(frozen=True)
class Row:
    line: int  # counted from 0, among the lines given
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def numbers(self) -> int:
        return sum(bool(NUMBER.fullmatch(cell)) for cell in self.cells)


def cell_reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    elif delimiter == WIDE_SPACES:
        lines, delimiter = (re.sub(r"\s{2,}", "\t", line.strip()) for line in lines), "\t"
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)


def sample_rows(lines: list[str], delimiter: str) -> list[Row]:
    """The rows that are not blank."""
    read = 0

    def counting() -> Iterator[str]:
        nonlocal read
        for read, line in enumerate(lines, start=1):  # noqa: B007
            yield line

    rows, start = [], 0
    try:
        for cells in cell_reader(counting(), delimiter):
            rows.append(Row(start, [cell.strip() for cell in cells]))
            start = read
    except csv.Error:
        pass  # The reader meets the same fault, and names its line.
    return [row for row in rows if row.filled]


def usual_width(rows: list[Row]) -> int:
    """Judged by the later rows, which are past any title."""
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width))


def table_start(rows: list[Row]) -> int:
    """The first row that is no title: the header, or the first data if there is none."""
    body = rows[len(rows) // 2 :]
    used = sorted({j for row in body for j, cell in enumerate(row.cells) if cell})
    width = min(usual_width(rows), used[-1] + 1)

    def is_title(row: Row, after: Row) -> bool:
        if row.numbers * 2 > row.filled and (row.filled > 1 or len(used) == 1):
            return False
        heads_a_table = not after.numbers and len(after.cells) >= width and rows[-1].numbers > 0
        if heads_a_table and (after.line > row.line + 1 or row.cells[0].startswith("#")):
            return True
        if len(row.cells) < width or len(row.cells) > usual_width(rows):
            # Right above the data it is a header of the wrong length, which must not pass unseen.
            return after.line > row.line + 1 or not after.numbers or row.filled == 1 < width - 1
        only_first = row.filled == 1 and bool(row.cells[used[0]])
        return len(used) > 1 and (only_first or 2 * row.filled < len(used))

    return next((i for i in range(len(rows) - 1) if not is_title(*rows[i : i + 2])), len(rows) - 1)


def find_delimiter(lines: list[str]) -> str:
    """The one that gives even rows, a header that fits them, and the cleanest cells."""

    def merit(delimiter: str) -> float:
        rows = sample_rows(lines, delimiter)
        if not rows:
            return 9 if delimiter == "," else -9
        total, start = len(rows), table_start(rows)
        # What stands right above the numbers is likelier their header than a title.
        start -= bool(
            start and rows[start].numbers and rows[start - 1].line + 1 == rows[start].line
        )
        rows = rows[start:]
        width, widths = usual_width(rows), Counter(len(row.cells) for row in rows)
        if width == 1 == len(rows[0].cells) and delimiter != NO_DELIMITER:
            return -9
        # Rows as wide as the first count for more, and skipped rows for nothing.
        even = max(widths[width], 1.5 * widths[len(rows[0].cells)]) / total
        cells = [cell for row in rows for cell in row.cells[:50] if cell not in MISSING] or [""]
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        uncut = sum(_is_uncut(cell, delimiter) for cell in cells)
        score = even + (numbers / 4 - uncut) / len(cells)
        # Text holds spaces and commas far more often than spaces part its cells.
        return score - (0.3 if delimiter in (SPACES, WIDE_SPACES) else 0.35 if width == 1 else 0)

    text = "\n".join(lines)
    present = [
        d
        for d in (*_PUNCTUATION, WIDE_SPACES, SPACES)
        if d in text or (d == SPACES and "\t" in text)
    ]
    return max([*present, NO_DELIMITER], key=merit)


def _is_uncut(cell: str, delimiter: str) -> bool:
    """Whether a cell looks like several, which another delimiter would have parted."""
    if SURELY_DECIMAL[","].fullmatch(cell) or re.fullmatch(r"[-+]?\d+,\d+", cell):
        return False
    if delimiter == NO_DELIMITER or (
        len(parts := cell.split()) > 1 and all(map(NUMBER.fullmatch, parts))
    ):
        return bool(
            _ANY_PUNCTUATION.search(cell) or re.search(r"\d\s+[-+]?\d|\s\s|\s[-+]?\d", cell)
        )
    return bool(re.search(r"[\t;|]|,\S|,$", cell))


def find_decimal_mark(rows: list[Row], delimiter: str) -> str | None:
    cells = [cell for row in rows for cell in row.cells[:200]]
    points, commas = (sum(bool(SURELY_DECIMAL[mark].fullmatch(c)) for c in cells) for mark in ".,")
    if points or commas:
        return "," if commas > points else "."
    # Spreadsheets write semicolons because the comma is their decimal mark.
    return (
        "," if delimiter == ";" and any("," in c and NUMBER.fullmatch(c) for c in cells) else None
    )
