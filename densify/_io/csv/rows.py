"""Lines cut into cells, and what a sample of such rows looks like."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from densify._data.spelling import DATE, MISSING, NUMBER, NUMBER_LIKE

SPACES, WIDE_SPACES, NO_DELIMITER = " ", "  ", "\0"
COMMENT = re.compile(r"\s*#(?:[#\s]|$)")
CLOCK = re.compile(
    r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?i: ?[ap]\.?m\.?)?(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?"
)
FEWEST_ROWS_OF_WORDS = 3  # An address on two lines may have a comma in each.


@dataclass(frozen=True)
class Row:
    """One of a file's first rows."""

    line: int  # counted from 0, among the lines given
    cells: list[str]
    text: str  # its first line, as typed
    gaps: frozenset[str]

    @cached_property
    def filled(self) -> int:
        """How many cells are not empty."""
        return sum(map(bool, self.cells))

    @cached_property
    def numbers(self) -> list[str]:
        """The cells that are plain numbers."""
        return [cell for cell in self.cells if NUMBER.fullmatch(cell)]

    @cached_property
    def words(self) -> dict[int, str]:
        """By column, the cells that are no gap, number or date."""
        return {
            j: cell
            for j, cell in enumerate(self.cells)
            if not (cell in self.gaps or NUMBER.fullmatch(cell) or DATE.fullmatch(cell))
        }

    @cached_property
    def cell_set(self) -> frozenset[str]:
        """The same for rows that differ only in letter case or in the order of their cells."""
        return frozenset(map(str.casefold, self.cells))

    @property
    def is_mostly_numbers(self) -> bool:
        """Whether numbers fill most of the cells that are not empty."""
        return 2 * len(self.numbers) > self.filled

    def heads_numbers(self, below: list["Row"]) -> bool:
        """Whether one of its words stands over a column of numbers or dates."""
        unique = (j for j, word in self.words.items() if word not in column(below, j))
        return any(is_numeric(column(below, j), self.gaps) for j in unique)

    def recurring(self, below: list["Row"]) -> int:
        """How many of its words come again in their own column. All times of day are alike."""
        return len([j for j, word in self.words.items() if _recurs(word, column(below, j))])


def _recurs(word: str, cells: list[str]) -> bool:
    return word in cells or bool(CLOCK.fullmatch(word) and any(map(CLOCK.fullmatch, cells)))


def column(rows: list[Row], j: int) -> list[str]:
    """The cells of column j, in the rows that reach it."""
    return [row.cells[j] for row in rows if j < len(row.cells)]


def is_numeric(cells: list[str], gaps: frozenset[str]) -> bool:
    """Whether most of the cells that are no gaps look like numbers or dates."""
    filled = [cell for cell in cells if cell not in gaps]
    numeric = sum(bool(NUMBER_LIKE.fullmatch(cell) or DATE.fullmatch(cell)) for cell in filled)
    return 2 * numeric > len(filled)


def cell_reader(lines: Iterable[str], delimiter: str) -> Any:
    """A `csv.reader` of lines that have no line ends."""
    if delimiter == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    elif delimiter == WIDE_SPACES:
        lines, delimiter = (re.sub(r"\s{2,}", "\t", line.strip()) for line in lines), "\t"
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)


def sample_rows(lines: list[str], delimiter: str, na: Iterable[str] = ()) -> list[Row]:
    """The rows that are not blank. The reader meets any fault again, and names its line."""
    gaps = MISSING.union(na)
    rows, start = [], 0
    while start < len(lines):
        reader = cell_reader(islice(lines, start, None), delimiter)
        try:
            cells = next(reader)
        except csv.Error:
            break
        taken = lines[start : start + reader.line_num]
        if len(taken) > 1 and swallows_rows(taken, delimiter, {len(cells)}):
            taken, cells = taken[:1], cut_ignoring_quotes(taken[0], delimiter)
        if delimiter in (SPACES, WIDE_SPACES) and cells[:1] == ["#"]:
            del cells[0]  # NumPy and gnuplot write their header as `# x y`.
        rows.append(Row(start, [cell.strip() for cell in cells], lines[start], gaps))
        start += len(taken)
    return [row for row in rows if row.filled]


def cut_ignoring_quotes(line: str, delimiter: str) -> list[str]:
    """The cells that a line would have without its quotes."""
    return list(next(cell_reader([line.replace('"', "")], delimiter)))


def swallows_rows(lines: list[str], delimiter: str, widths: set[int]) -> bool:
    """Whether a row runs over these lines only because one of its quotes is a stray.

    A whole row would have one of the `widths`.
    """
    mark = r"\s" if delimiter in (SPACES, WIDE_SPACES) else re.escape(delimiter)
    # A cell that is quoted on purpose ends at its closing quote.
    quoted_cell = rf'(?:^|(?<={mark})) *"((?:[^"]|"")*+)"( *(?={mark}|$))?'
    if any(
        "\n" in cell[1] and cell[2] is None for cell in re.finditer(quoted_cell, "\n".join(lines))
    ):
        return True
    # Two strays may pair up, as ditto marks and inches do. Then each line is a row by itself.
    rows = [cut_ignoring_quotes(line, delimiter) for line in lines if line.strip()]
    if len(rows) < 2 or not widths.issuperset(map(len, rows)):
        return False
    if any(map(_are_numbers, zip(*rows, strict=False))):
        return True
    all_words = not any(NUMBER.fullmatch(cell.strip()) for cell in rows[0])
    return all_words and len(rows) >= FEWEST_ROWS_OF_WORDS and len(rows[0]) > 1


def _are_numbers(cells: Iterable[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip() not in MISSING]
    return len(filled) > 1 and all(map(NUMBER.fullmatch, filled))


def usual_width(rows: list[Row]) -> int:
    """Judged by the later rows, which are past any title."""
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width))
