"""Infers the dialect of delimited text from its first lines: the delimiter and the decimal mark.

Each candidate delimiter cuts the lines into `Row`s. The best gives rows of even length and clean
cells, below any title rows.
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import dropwhile, islice
from typing import Any

from densify._data.spelling import (
    DATE,
    DURATION,
    MISSING,
    NUMBER,
    NUMBER_LIKE,
    SURELY_DECIMAL,
    ZONE_NAME,
)

SPACES, WIDE_SPACES, NO_DELIMITER = " ", "  ", "\0"
COMMENT = re.compile(r"\s*#(?:[#\s]|$)")
CLOCK = re.compile(
    r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?i: ?[ap]\.?m\.?)?(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?"
)
FEWEST_ROWS_OF_WORDS = 3  # An address on two lines may have a comma in each.

PUNCTUATION = ("\t", ";", "|", ",")
CELLS_JUDGED_FOR_DELIMITER = 50  # of each row
CELLS_JUDGED_FOR_DECIMALS = 200
HEADER_WIDTH_WEIGHT = 1.5  # A row as wide as the first counts for this many rows.
NUMBER_REWARD = 0.25
SPACES_PENALTY = 0.3  # Text holds spaces far more often than spaces separate its cells.
ONE_COLUMN_PENALTY = 0.35
_ANY_PUNCTUATION = re.compile(r"[\t;|,]")
_ANY_SEPARATOR = re.compile(r"[\s;|,]")
_CLOCK_AT_END = re.compile(rf"(?:^|[ T,]+){CLOCK.pattern}$")
_ZONE_AT_END = re.compile(rf" ?\[?(?:{ZONE_NAME})\]?$")
_DECLARATION = re.compile(r'"?sep=([^"])"?[\s,;]*', re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """One of a file's first rows."""

    line: int  # counted from 0, among the lines given
    cells: list[str]
    text: str  # its first line, as typed
    missing: frozenset[str]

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
        """By column, the cells that are not missing, and no number or date."""
        return {
            j: cell
            for j, cell in enumerate(self.cells)
            if not (cell in self.missing or NUMBER.fullmatch(cell) or DATE.fullmatch(cell))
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
        return any(is_numeric(column(below, j), self.missing) for j in unique)

    def recurring(self, below: list["Row"]) -> int:
        """How many of its words come again in their own column. All times of day are alike."""
        return len([j for j, word in self.words.items() if _recurs(word, column(below, j))])


def _recurs(word: str, cells: list[str]) -> bool:
    return word in cells or bool(CLOCK.fullmatch(word) and any(map(CLOCK.fullmatch, cells)))


def column(rows: list[Row], j: int) -> list[str]:
    """The cells of column j, in the rows that reach it."""
    return [row.cells[j] for row in rows if j < len(row.cells)]


def is_numeric(cells: list[str], missing: frozenset[str]) -> bool:
    """Whether most of the cells that are not missing look like numbers or dates."""
    filled = [cell for cell in cells if cell not in missing]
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
    missing = MISSING.union(na)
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
        rows.append(Row(start, [cell.strip() for cell in cells], lines[start], missing))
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


SAMPLE_LINES = 200


def table_start(rows: list[Row]) -> int:
    """The first row that is no title: the header, or the first data if there is none."""
    body, widest = rows[len(rows) // 2 :], usual_width(rows)
    used = sorted({j for row in body for j, cell in enumerate(row.cells) if cell})
    for number, row in enumerate(rows[:-1]):
        if not _is_title(row, rows[number + 1 :], used, widest):
            return number
    return len(rows) - 1


def _is_title(row: Row, below: list[Row], used: list[int], widest: int) -> bool:
    """`used` lists the columns that the table fills, and `widest` counts its cells in a row."""
    width = min(widest, used[-1] + 1)
    after, comment = below[0], bool(COMMENT.match(row.text))
    apart = after.line > row.line + 1
    if row.is_mostly_numbers and (row.filled > 1 or len(used) == 1) and not comment:
        return False
    if not width <= len(row.cells) <= widest:
        # Right above the data it is a header of the wrong length, which must not pass unseen.
        return comment or apart or not after.numbers or row.filled == 1 < width - 1
    if not after.numbers and len(after.cells) >= width and after.heads_numbers(below[1:]):
        if comment or apart or _word_count(row) > max(width + 1, _word_count(after)):
            return True
    elif comment and row.numbers:
        return True
    only_first = row.filled == 1 and bool(row.cells[used[0]])
    if len(used) == 1 or not (only_first or 2 * row.filled < len(used)):
        return False
    # A spreadsheet pads its titles with separators. But data and headers can be sparse too.
    if after.numbers and not after.heads_numbers(below[1:]):
        return only_first and row.heads_numbers(below)
    return not row.recurring(below)


def _word_count(row: Row) -> int:
    return sum(len(cell.split()) for cell in row.cells)


def declared_delimiter(line: str) -> str | None:
    """The one that a line such as Excel's `sep=;` names."""
    declaration = _DECLARATION.fullmatch(line)
    return declaration[1] if declaration else None


def find_delimiter(lines: list[str], decimal: str | None) -> str:
    """The one that gives even rows, a header that fits them, and the cleanest cells."""
    lines = list(dropwhile(COMMENT.match, lines)) or lines
    if _are_moments(lines):
        return NO_DELIMITER
    text = "\n".join(lines)
    if decimal == "," and not re.search(r"\D,|,\D", text):
        text = text.replace(",", "")
    present = [mark for mark in (*PUNCTUATION, WIDE_SPACES) if mark in text]
    if SPACES in text or "\t" in text:
        present.append(SPACES)
    return max([*present, NO_DELIMITER], key=partial(_merit, lines))


def find_decimal_mark(rows: list[Row], delimiter: str) -> str | None:
    """The mark that the cells show, or None if they could be read either way."""
    cells = [cell for row in rows for cell in row.cells[:CELLS_JUDGED_FOR_DECIMALS]]
    points, commas = (sum(bool(SURELY_DECIMAL[mark].fullmatch(c)) for c in cells) for mark in ".,")
    if points or commas:
        return "," if commas > points else "."
    # Spreadsheets write semicolons because the comma is their decimal mark.
    if delimiter == ";" and any("," in cell and NUMBER.fullmatch(cell) for cell in cells):
        return ","
    return None


def _are_moments(lines: list[str]) -> bool:
    """Whether the lines are one column of dates or times, which hold spaces and commas."""
    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    later = [line for line in rest[len(rest) // 2 :] if line not in MISSING]
    if not later or not all(map(_is_moment, later)):
        return False
    if _is_moment(first) or (_CLOCK_AT_END.search(later[0]) and "," not in first + later[0]):
        return True
    # Under a header of as many parts, `Jan 12` is two cells.
    return len(re.split(r"[\s,]+", first)) != len(re.split(r"[\s,]+", later[0]))


def _is_moment(line: str) -> bool:
    if DURATION.fullmatch(line):
        return True
    day = _CLOCK_AT_END.sub("", _ZONE_AT_END.sub("", line))
    # DATE lets anything follow a date as its time, even more cells.
    has_more = re.search(r"\d{4}.*[ ,]\d|\d[-/.]\d+[-/.]\d+[ ,]|:", day)
    return not day or bool(DATE.fullmatch(day) and not has_more)


def _merit(lines: list[str], delimiter: str) -> float:
    rows = sample_rows(lines, delimiter)
    if not rows:  # Lines of nothing but commas are an empty table.
        return math.inf if delimiter == "," else -math.inf
    total, start = len(rows), table_start(rows)
    # What stands right above the numbers is likelier their header than a title.
    if start and rows[start].numbers and rows[start - 1].line + 1 == rows[start].line:
        start -= 1
    rows = rows[start:]
    width, widths = usual_width(rows), Counter(len(row.cells) for row in rows)
    if width == 1 == len(rows[0].cells) and delimiter != NO_DELIMITER:
        return -math.inf
    evenness = max(widths[width], HEADER_WIDTH_WEIGHT * widths[len(rows[0].cells)]) / total
    judged = (cell for row in rows for cell in row.cells[:CELLS_JUDGED_FOR_DELIMITER])
    cells = [cell for cell in judged if cell not in MISSING] or [""]
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    uncut = sum(_is_uncut(cell, delimiter) for cell in cells)
    merit = evenness + (NUMBER_REWARD * numbers - uncut) / len(cells)
    if delimiter in (SPACES, WIDE_SPACES):
        return merit - SPACES_PENALTY
    if width == 1:
        return merit - ONE_COLUMN_PENALTY
    return merit


def _is_uncut(cell: str, delimiter: str) -> bool:
    """Whether a cell looks like several, which another delimiter would have separated."""
    if not _ANY_SEPARATOR.search(cell):
        return False
    if SURELY_DECIMAL[","].fullmatch(cell) or re.fullmatch(r"[-+]?\d+,\d+", cell):
        return False
    parts = cell.split()
    if delimiter == NO_DELIMITER or (len(parts) > 1 and all(map(NUMBER.fullmatch, parts))):
        return bool(
            _ANY_PUNCTUATION.search(cell) or re.search(r"\d\s+[-+]?\d|\s\s|\s[-+]?\d", cell)
        )
    return bool(re.search(r"[\t;|]|,\S|,$", cell))
