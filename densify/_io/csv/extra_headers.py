"""Finds the rows that head a table but are not its header: units, and repeats of the header.

Units stand right below the header. Repeats stand anywhere, as when `cat` has joined files.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Bools
from densify._data.spelling import NUMBER, NUMBER_LIKE, folded
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import listed, notice, warn, warn_rows
from densify._io.csv.dialect import COMMENT, SAMPLE_LINES, Row, column, is_numeric
from densify._setting_names import setting

MOST_ROWS = 3  # Data loggers write units, and then how each value was processed.
MOST_TITLES = 30
_PREFIXED = r"[pnuµμmcdhkMG]?(?:m|g|s|[lL]|mol|Pa|bar|Hz|V|Ah?|Wh?|J|N|K|Ω|ohm|S|B|cal|eV|Sv|Gy)"
_NAMED = (
    r"(?i:sec|min|hr?|d|wk|yr|(?:second|minute|hour|day|week|month|year)s?|secs|mins|hrs|yrs"
    r"|(?:milli|centi|kilo)?(?:met(?:er|re)|gram|lit(?:er|re))s?|in|inch(?:es)?|ft|feet|mi|miles"
    r"|lbs?|oz|t|ha|mph|kph|knots|rpm|bpm|pp[mbt]|psi|psu|ntu|mmhg|db|lux|rad|pct|percent|px"
    r"|deg(?:rees?)?[ _]?[cfk]?|celsius|kelvin|usd|eur|gbp|counts?|units?|a\.u\.)|C|F"
)
_FACTOR = rf"(?:{_PREFIXED}|{_NAMED})(?:\^?[-⁻]?[123¹²³])?"
# These could not be a column's name.
_SURELY_UNIT = re.compile(r"\[.*\]|\(.*\)|<.*>|[%‰$€£¥]|[°º] ?[A-Za-z]?|(?i:yyyy|dd|hh)[-/.:].*")
_UNIT = re.compile(rf"{_SURELY_UNIT.pattern}|(?:1/)?{_FACTOR}(?:[/·*. ]{_FACTOR})*")
_NO_UNIT = ("-", "–", "—")

MOST_LEADING_ROWS = 10  # titles, a header and units
ROWS_TO_JUDGE = 100


def without_units(rows: list[Row]) -> list[Row]:
    """The rows but for units and any words below them, which would be taken for the header."""
    if not any(row.numbers for row in reversed(rows)):
        return rows
    for number, row in enumerate(rows[1:MOST_TITLES], start=1):
        if row.is_mostly_numbers:
            break
        above, below = rows[number - 1], rows[number + 1 :]
        if above.is_mostly_numbers or COMMENT.match(above.text):
            continue
        # One word above one other is as likely a title above a name, such as `minutes`.
        pattern = _UNIT if above.filled > 1 else _SURELY_UNIT
        fits = above.filled >= row.filled and len(above.cells) == len(row.cells)
        may_fit = fits and any(map(pattern.fullmatch, row.cells))
        if may_fit and _are_mostly(pattern, _words_over_numbers(row, below)):
            if len(below) > 1 and _words_over_numbers(below[0], below[1:]):
                del below[0]
            return rows[:number] + below
    return rows


def second_headers(rows: list[Row], places: list[str]) -> list[Row]:
    """Of the rows below a header, the first ones if they are no data. The user is told of each."""
    found: list[Row] = []
    for number, (row, place) in enumerate(zip(rows[:MOST_ROWS], places, strict=False)):
        below = rows[number + 1 :]
        words = _words_over_numbers(row, below)
        if _are_mostly(_UNIT if below else _SURELY_UNIT, words):
            notice(f"{place}: skipped a row of units, {listed(words, 4)}")
        elif below and (len(set(words)) > 1 or (found and words)) and not row.recurring(below):
            warn(
                f"{place}: {listed(words, 4)} stand over numbers, so the row is skipped as units "
                f"or a second header; if it is the real header, skip the lines above it with "
                f"{setting('skip_rows')}"
            )
        else:
            break
        found.append(row)
    return found


def _words_over_numbers(row: Row, below: list[Row]) -> list[str]:
    """None if the row holds a number. With nothing below yet, as in a pipe, all of its words."""
    if any(NUMBER_LIKE.fullmatch(cell) and not _UNIT.fullmatch(cell) for cell in row.cells):
        return []
    return [
        word
        for j, word in row.words.items()
        if word not in _NO_UNIT
        and word not in column(below, j)
        and (not below or is_numeric(column(below, j), row.missing))
    ]


def _are_mostly(pattern: re.Pattern[str], words: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(word)) for word in words) > len(words)


def without_repeats(rows: list[Row]) -> list[Row]:
    """A sample without the later copies of its first rows, which would make them look like data."""
    number = 0
    while number < min(len(rows), MOST_LEADING_ROWS):
        row, below = rows[number], rows[number + 1 :]
        others = [other for other in below if other.cell_set != row.cell_set]
        if row.words and len(others) < len(below) and not row.recurring(others):
            # Sorted data also has words that are only in copies of one row, but those come at once.
            if others[:1] == below[:1] or (not row.numbers and row.heads_numbers(others)):
                rows = rows[: number + 1] + others
        elif row.numbers and number:
            break
        number += 1
    return rows


@dataclass
class RepeatFilter:
    """Takes repeated headers out of one file's batches, with the titles and units around them."""

    names: tuple[str, ...]
    companions: Sequence[list[str]]  # the cells of those titles and units
    has_told: bool = False

    def applied(self, table: Table) -> Table:
        """The batch without such rows; the very same table if it has none."""
        read = [j for j, column in enumerate(table.columns) if column.is_read]
        unwanted = self._header_rows(table, [j for j in read if self.names[j]])
        for cells in self.companions:
            unwanted |= _equal_rows(table, read, [*cells, *[""] * len(self.names)])
        return table.take(~unwanted) if unwanted.any() else table

    @cached_property
    def _spellings(self) -> set[str]:
        cases = (str, str.lower, str.upper, str.title)
        return {case(name) for name in self.names if name for case in cases}

    def _header_rows(self, table: Table, named: list[int]) -> Bools:
        found = np.zeros(len(table), bool)
        if not named or not all(table.columns[j].is_text for j in named):
            return found
        suspects = np.flatnonzero(table.columns[named[0]].is_in(self._spellings))
        if not len(suspects):
            return found
        names, all_names = [folded(self.names[j]) for j in named], set(map(folded, self.names))
        moved = []
        by_column = (table.columns[j].take(suspects).texts() for j in named)
        for row, cells in zip(suspects, zip(*by_column, strict=True), strict=True):
            own = list(map(folded, cells))
            if own == names:
                found[row] = True
            elif len(set(own)) == len(own) > 1 and all_names.issuperset(own):
                moved.append(int(row))
        others = ~found
        others[moved] = False
        if others.all() or not self._stand_out(table, named, others):
            return np.zeros(len(table), bool)
        if moved:
            raise DensifyError(
                f"{table.place(moved[0])}: the header comes again with its columns in another "
                "order; if files were joined, name them one by one instead"
            )
        return found

    def _stand_out(self, table: Table, named: list[int], others: Bools) -> bool:
        """Whether the rows that hold the names are unlike the `others`, and so are no data."""
        place = table.place(int(np.argmin(others)))
        worded = [j for j in named if not NUMBER.fullmatch(self.names[j])]
        if not worded:
            count = int(np.count_nonzero(~others))
            warn_rows(count, "the cells equal the header, and are read as data", place)
            return False
        judged = np.flatnonzero(others)[:ROWS_TO_JUDGE]
        samples = (table.columns[j].take(judged).texts() for j in worded)
        if not len(judged) or any(
            is_numeric(cells, table.origin.missing_texts) for cells in samples
        ):
            tell = notice
        elif len(named) > 1 and not all(
            table.columns[j].is_in([self.names[j]])[others].any() for j in worded
        ):
            tell = warn
        else:
            return False
        if not self.has_told:
            tell(f"{place} repeats the header; every such {table.origin.unit} is skipped")
            self.has_told = True
        return True


def _equal_rows(table: Table, columns: list[int], cells: list[str]) -> Bools:
    """The rows that hold these cells. Blanks alone are no evidence."""
    filled = [j for j in columns if cells[j]]
    equal = np.zeros(len(table), bool)
    if filled and all(table.columns[j].is_text for j in filled):
        rows = np.flatnonzero(table.columns[filled[0]].is_in([cells[filled[0]]]))
        for j in columns:
            if len(rows):
                rows = rows[table.columns[j].take(rows).is_in([cells[j]])]
        equal[rows] = True
    return equal


@dataclass
class HeadingFilter:
    """A file made from untidy text has its units and repeated headers among the rows."""

    at_start: bool = True
    repeats: RepeatFilter | None = None

    def applied(self, table: Table) -> Table:
        """The next batch without them. A column of numbers shows that it has none."""
        at_start, self.at_start = self.at_start, False
        if any(column.is_literal or column.is_list for column in table.columns):
            return table
        units = _leading_units(table) if at_start else []
        self.repeats = self.repeats or RepeatFilter(table.names, [row.cells for row in units])
        return self.repeats.applied(table.take(slice(len(units), None)))


def _leading_units(table: Table) -> list[Row]:
    first = table.take(slice(SAMPLE_LINES))
    cells = zip(*(column.texts() for column in first.columns), strict=True)
    rows = [
        Row(number, list(row), "", table.origin.missing_texts) for number, row in enumerate(cells)
    ]
    rows = without_repeats(rows)
    return second_headers(rows, [table.place(row.line) for row in rows[:MOST_ROWS]])
