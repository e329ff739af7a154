"""Sorts a table's first rows into titles, the header, units and data, and names the columns.

It serves delimited text and workbooks. A query's layout is judged by the training table's names.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

from densify._data.spelling import NUMBER, counts_up, folded
from densify._data.table import Origin
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn
from densify._io.csv import extra_headers
from densify._io.csv.dialect import (
    COMMENT,
    NO_DELIMITER,
    SAMPLE_LINES,
    Row,
    column,
    declared_delimiter,
    find_decimal_mark,
    find_delimiter,
    is_numeric,
    sample_rows,
    table_start,
    usual_width,
)
from densify._io.csv.extra_headers import RepeatFilter, without_repeats
from densify._io.request import Expected, ReadOptions
from densify._setting_names import setting

YEARS = range(1800, 2101)
YEAR_DIGITS = 4
ROWS_TO_COMPARE = 20


@dataclass(frozen=True)
class Layout:
    """A table's first rows, each in its role."""

    titles: list[Row]
    headings: list[Row]  # the header if there is one, and then any units
    data: list[Row]
    names: tuple[str, ...]

    @property
    def start(self) -> int:
        """How many lines stand above the header, or above the data if there is none."""
        return (self.headings or self.data)[0].line

    @property
    def worded(self) -> list[bool]:
        """Which of the first two columns hold words."""
        columns = (column(self.data, j) for j in range(min(len(self.names), 2)))
        return [bool(cells) and not is_numeric(cells, self.data[0].missing) for cells in columns]

    def repeat_filter(self) -> RepeatFilter:
        """What finds the titles and headings again, further down."""
        companions = [row.cells for row in self.titles + self.headings[1:] if row.words]
        return RepeatFilter(self.names if self.headings else ("",) * len(self.names), companions)


def has_comments(lines: list[str]) -> bool:
    """Whether a file opens with a `#` comment, which makes its later lines of `#` comments too."""
    return bool(COMMENT.match(next(filter(str.strip, lines), "")))


def sniff(
    name: str, lines: list[str], options: ReadOptions, expected: Expected | None
) -> tuple[Layout, Origin]:
    """The layout and the dialect of delimited text."""
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    declaration, declared = "", None
    if first is not None and (declared := declared_delimiter(lines[first])):
        declaration, lines = lines[first], [*lines[:first], "", *lines[first + 1 :]]
    if has_comments(lines):
        head = len(list(takewhile(lambda line: COMMENT.match(line) or not line.strip(), lines)))
        lines = lines[:head] + ["" if COMMENT.match(line) else line for line in lines[head:]]
    if expected and expected.training and any(map(str.strip, lines)):
        given = replace(options, delimiter=declared or options.delimiter)
        options = _as_far_as_they_fit(given, lines, expected, expected.training)
        options = replace(options, delimiter=declared or options.delimiter)
    start, sample = _sample(lines, options.skip_rows)
    delimiter = options.delimiter or declared or find_delimiter(sample, options.decimal)
    rows = [
        replace(row, line=start + row.line) for row in sample_rows(sample, delimiter, options.na)
    ]
    layout = find_layout(Origin(name), rows, options, expected)
    rows = layout.headings[:1] + layout.data
    if delimiter == NO_DELIMITER and not (options.decimal or expected) and _are_pairs(rows[1:]):
        warn(
            f"{name} is read as one column with decimal commas, such as {rows[1].cells[0]!r}; "
            f"if that is right, say {setting('decimal', ',')}; if there are two columns, say "
            f"{setting('delimiter', ',')} {setting('skip_rows', rows[1].line)}"
        )
    decimal = options.decimal or find_decimal_mark(rows, delimiter)
    origin = Origin(
        name,
        bool(layout.headings),
        delimiter,
        decimal,
        bool(options.decimal),
        frozenset(options.na),
        decimal_guessed=not (options.decimal or find_decimal_mark(rows, "")),
    )
    return replace(layout, titles=sample_rows([declaration], delimiter) + layout.titles), origin


def find_layout(
    origin: Origin, rows: list[Row], options: ReadOptions, expected: Expected | None
) -> Layout:
    """Sorts a table's first rows, of text or of a workbook, into titles, headings and data."""
    if not rows and options.skip_rows:
        raise DensifyError(f"{origin.name} has no rows after {setting('skip_rows')}")
    if not rows:
        raise DensifyError(f"{origin.name} is empty: it has no rows")
    if options.header is not False:
        rows = without_repeats(rows)
    headed, start = options.header, 0
    if expected and headed is None and (named := _named_row(rows, expected)) is not None:
        headed, start = True, named
    elif options.skip_rows is None:
        candidates = extra_headers.without_units(rows)
        start = rows.index(candidates[table_start(candidates)])
    titles, rows = rows[:start], rows[start:]
    if titles:
        notice(f"{origin.name}: skipped {counted(len(titles), 'title row')}")
    places = [f"{origin.name}, {origin.unit} {row.line + 1}" for row in rows]
    if headed is None:
        is_data = expected is not None and _is_data(rows[0], expected)
        headed = not is_data and is_header(extra_headers.without_units(rows), places[0])
        if not headed:
            notice(f"{origin.name} has no header, so its columns are x1, x2, …")
    headings = [rows[0], *extra_headers.second_headers(rows[1:], places[1:])] if headed else []
    data = rows[len(headings) :]
    return Layout(titles, headings, data, tuple(column_names(headings[:1] + data, headed)))


def skip_that_fits(rows: list[Row], skip: int | None, expected: Expected) -> int | None:
    """The training file's lines to skip, unless these rows have their header or data there."""
    skipped = [row for row in rows if row.line < (skip or 0)]
    below = rows[len(skipped) :]
    return None if _would_lose_rows(skipped, below, expected) else skip or None


def _would_lose_rows(skipped: list[Row], below: list[Row], expected: Expected) -> bool:
    if not below:
        return True
    if _holds_names(below[0], expected):
        return False
    width = usual_width(below)
    return any(
        _holds_names(row, expected) or (_is_data(row, expected) and len(row.cells) == width)
        for row in skipped
    )


def _holds_names(row: Row, expected: Expected) -> bool:
    known = expected.folded_names.intersection(map(folded, row.cells))
    if len(known) != 1:
        return bool(known)
    # One name alone may be a value too, as in a column `spam` that holds spam and ham.
    beside_numbers = row.filled > 1 and len(row.numbers) >= len(row.words)
    return expected.categories.isdisjoint(row.cells) and not beside_numbers


def _is_data(row: Row, expected: Expected) -> bool:
    return bool(row.numbers) or not expected.categories.isdisjoint(row.cells)


def _sample(lines: list[str], skipped: int | None) -> tuple[int, list[str]]:
    start = next((i for i in range(skipped or 0, len(lines)) if lines[i].strip()), len(lines))
    return start, lines[start : start + SAMPLE_LINES]


def _named_row(rows: list[Row], expected: Expected) -> int | None:
    """The row above the numbers that holds the training table's names. A title may be one too."""
    found = None
    for number, row in enumerate(rows):
        if _holds_names(row, expected) and (found is None or row.filled > rows[found].filled):
            found = number
        if row.is_mostly_numbers or (found is not None and _is_data(row, expected)):
            break
    return found


def _are_pairs(rows: list[Row]) -> bool:
    """Rows that could as well be two whole numbers."""
    return bool(rows) and all(re.fullmatch(r"-?\d+,(?:0|[1-9]\d*)", row.cells[0]) for row in rows)


def _as_far_as_they_fit(
    options: ReadOptions, lines: list[str], expected: Expected, training: Origin
) -> ReadOptions:
    """The options describe the training file, and its query may be in another dialect."""
    skip = options.skip_rows
    delimiter, rows = _query_rows(lines, skip, options, expected)
    if _would_lose_rows(sample_rows(lines[: skip or 0], delimiter), rows, expected):
        skip = None
        delimiter, rows = _query_rows(lines, skip, options, expected)
    alike = delimiter == training.delimiter
    shown = find_decimal_mark(rows, "" if alike else delimiter)
    fits = shown in (None, options.decimal) and (alike or delimiter != options.decimal)
    decimal = options.decimal if fits else None
    return replace(
        options, delimiter=delimiter, decimal=decimal, skip_rows=skip or None, header=None
    )


def _query_rows(
    lines: list[str], skip: int | None, options: ReadOptions, expected: Expected
) -> tuple[str, list[Row]]:
    """A query's delimiter, and its first rows below `skip` lines."""
    _, sample = _sample(lines, skip)
    given = options.delimiter
    if len(expected.names) == 1:
        delimiter = given or find_delimiter(sample, options.decimal)
    elif given and given in "".join(sample[-2:]):
        delimiter = given
    else:
        delimiter = find_delimiter(sample, None)
    return delimiter, sample_rows(sample, delimiter)


def is_header(rows: list[Row], place: str) -> bool:
    """Whether the first row names the columns. Doubt is a warning, or an error."""
    first, below = rows[0], rows[1:]
    shown = f"{place}: {listed(first.cells, 4)}"
    ambiguous = DensifyError(
        f"{shown} could be names or data; "
        f"say {setting('header', True)} or {setting('no_header', True)}"
    )
    numbers_name = _numbers_name(first, below)
    if first.heads_numbers(below):
        # Beside plain numbers, the word may be a faulty cell.
        if len(first.numbers) >= len(first.words) and not (numbers_name or _ascend(first.numbers)):
            raise ambiguous
        return True
    recurring = first.recurring(below)
    if not first.numbers:
        if not first.words:
            return not (below and first.cells[0])
        if 0 < 2 * recurring <= len(first.words):
            warn(f"{shown} is read as the header; if it is data, say {setting('no_header', True)}")
        return 2 * recurring <= len(first.words)
    if not numbers_name:
        return False
    if not first.cells[0] and first.numbers[0] == "0":
        return True  # pandas, with its index
    if recurring < len(first.words):
        raise ambiguous
    warn(f"{shown} is read as data; if it names the columns, say {setting('header', True)}")
    return False


def column_names(rows: list[Row], headed: bool) -> list[str]:
    """The first row's cells, or else x1, x2, … Two names may be the same."""
    first, below = rows[0].cells, rows[1:]
    names = list(first) if headed else [f"x{j + 1}" for j in range(len(first))]
    if headed and below and usual_width(rows) == len(names) + 1 and _has_row_names(below):
        names.insert(0, "")  # R's write.table gives its row names no heading.
    # Separators that trail every row make no column.
    filled = max((j for row in rows for j, cell in enumerate(row.cells, 1) if cell), default=0)
    while len(names) > filled and not (headed and names[-1]):
        names.pop()
    return names


def _numbers_name(first: Row, below: list[Row]) -> bool:
    """Whether the row's numbers are years, or pandas' 0, 1, 2, and unlike those below."""
    if not all(cell.isdecimal() and len(cell) <= YEAR_DIGITS for cell in first.numbers):
        return False
    numbers = list(map(int, first.numbers))
    places = [j for j, cell in enumerate(first.cells) if cell.isdecimal()]
    under = [
        cell
        for j in places
        for cell in column(below[:ROWS_TO_COMPARE], j)
        if cell not in first.missing
    ]
    if not under:
        return False
    if all(number in YEARS for number in numbers) and len(set(numbers)) == len(numbers):
        dated = sum(
            cell.isdecimal() and len(cell) == YEAR_DIGITS and int(cell) in YEARS for cell in under
        )
        return 2 * dated < len(under) and (len(numbers) > 1 or first.heads_numbers(below))
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))) or numbers[0] > 1:
        return False
    if len(numbers) > 2:
        return not any(row.numbers[-2:] == first.numbers[-2:] for row in below)
    return numbers[0] == 0 and not any(map(str.isdecimal, under))


def _ascend(cells: list[str]) -> bool:
    """As wavelengths and doses do."""
    keys = [(len(cell.replace(",", ".").partition(".")[0]), cell) for cell in cells]
    return len(cells) > 2 and all(a < b for a, b in pairwise(keys))


def _has_row_names(rows: list[Row]) -> bool:
    """Distinct first cells that are quoted or padded, as R and pandas print them, or that count."""
    names = column(rows, 0)
    printed = all(row.text.startswith(('"', row.cells[0] + "  ")) for row in rows)
    labels = all(name.isdecimal() or not NUMBER.fullmatch(name) for name in names)
    distinct = len(set(names)) == len(rows) > 1
    named = counts_up(names) or (printed and labels)
    return named and distinct and any(row.cells[-1] for row in rows)
