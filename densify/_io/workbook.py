"""Reads one sheet of a workbook, through calamine. Its layout is judged as that of text is.

Calamine gives values alone. What they leave out is looked up in the XML of an .xlsx file: which
formulas were never computed, which times are durations, and how far the cells reach.
"""

import datetime
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from densify._data.columns import LARGEST_WHOLE, Column, TextColumn
from densify._data.spelling import folded
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn
from densify._io.csv.dialect import SAMPLE_LINES, Row, declared_delimiter, find_decimal_mark
from densify._io.csv.layout import find_layout, skip_that_fits
from densify._io.request import Request, require_few_columns, table_of_some, typed_origin
from densify._io.source import Source, damage_named
from densify._setting_names import setting

# Calamine takes 32 bytes for each cell of the rectangle that the filled ones span.
MOST_SPANNED_CELLS, MOST_SPANNED_PER_FILLED = 5_000_000, 100
DAY_ZERO = datetime.datetime(1899, 12, 31)  # of the serial numbers below 60
BUILT_IN_MINUTE_FORMATS = ("45", "47")  # mm:ss and mm:ss.0

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"([^>]*)(?<!/)>(?!</)')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c (?:[^>]* )?r="([A-Z]+)(\d+)"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^<]*<[^>]*>)\s*'
    rb"(?:<(?:\w+:)?v>([^<]*))?"
)

Place = tuple[int, int]  # a row and a column, from 0


@dataclass(frozen=True)
class _Sheet:
    """The rows that are not blank, by their number from 0, without the empty margins."""

    rows: dict[int, list[Any]] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # opposite corners
    uncomputed: list[str] = field(default_factory=list)  # formulas with no value, such as C2


def read_workbook(source: Source, request: Request) -> Iterator[Table]:
    """One table. Formulas give the values that were last saved."""
    from densify._data.arrow import value_text
    from densify._data.arrow_columns import ArrowColumn

    options, expected = request.options, request.expected
    origin = typed_origin(source.name, options, "row")
    sheet = _chosen_sheet(source, request)
    if sheet.uncomputed:
        warn(
            f"{source.name} has {counted(len(sheet.uncomputed), 'formula')} with no computed "
            f"value, from cell {sheet.uncomputed[0]} on, read as missing; open the workbook in a "
            "spreadsheet program and save it"
        )
    filled = sheet.rows
    rows = []
    for line, values in list(filled.items())[: SAMPLE_LINES + (options.skip_rows or 0)]:
        cells = list(map(value_text, values))
        rows.append(Row(line, cells, cells[0], origin.missing_texts))
    if rows and declared_delimiter(rows[0].text):
        del rows[0]
    if expected and expected.training:
        skip = skip_that_fits(rows, options.skip_rows, expected)
        options = replace(options, skip_rows=skip, header=None)
    rows = [row for row in rows if row.line >= (options.skip_rows or 0)]
    layout = find_layout(origin, rows, options, expected)
    names = layout.names
    require_few_columns(source.name, len(names))

    above = layout.headings[-1].line if layout.headings else layout.start - 1
    lines = [line for line in filled if line > above]
    _fill_merged_cells(sheet, above + 1, len(names))
    for line in lines:
        if any(value is not None for value in filled[line][len(names) :]):
            raise DensifyError(
                f"{source.name}, row {line + 1}: there is a cell to the right of the table's last "
                f"column, {names[-1]!r}; give its column a name, or remove it"
            )
    words = [replace(row, cells=_words(filled[row.line])) for row in layout.data]
    decimal = options.decimal or find_decimal_mark(words, "")
    origin = replace(origin, headed=bool(layout.headings), decimal=decimal)
    wanted = request.columns_to_read(names, layout.worded, origin.headed)

    # Repeated headers must go before the types are settled, and they are made of words.
    as_words: dict[int, Column] = {
        j: TextColumn(np.array([value_text(filled[line][j]) for line in lines], object))
        for j in wanted
    }
    numbers = np.array(lines, np.intp) + 1
    kept = layout.repeat_filter().applied(table_of_some(names, as_words, origin, numbers)).lines
    assert kept is not None
    data = [filled[number - 1] for number in kept.tolist()]
    typed: dict[int, Column] = {
        j: ArrowColumn.of_values(_with_long_times([row[j] for row in data])) for j in wanted
    }
    yield table_of_some(names, typed, origin, kept)


def _chosen_sheet(source: Source, request: Request) -> _Sheet:
    """The sheet that was asked for, or else the first that shows a table."""
    from python_calamine import SheetVisibleEnum

    with damage_named(source.name, "Excel"):
        workbook = _Workbook(source.seekable(), source.name)
        sheets = workbook.values.sheets_metadata
        if (asked := _asked_sheet([own.name for own in sheets], source.name, request)) is not None:
            return workbook.sheet(asked)
        shown = [own.name for own in sheets if own.visible == SheetVisibleEnum.Visible]
        chosen, sheet = None, _Sheet()
        for name in shown:
            own = workbook.sheet(name)
            if _holds_table(own):
                chosen, sheet = name, own
                break
            if own.rows and not sheet.rows:
                chosen, sheet = name, own
    if chosen is not None and len(shown) > 1:
        notice(
            f"{source.name}: reading the sheet {chosen!r}; "
            f"{setting('sheet')} chooses among {listed(shown)}"
        )
    return sheet


def _holds_table(sheet: _Sheet) -> bool:
    """Whether it has two rows that are more than one text each, which a cover sheet has not."""
    rows = ([cell for cell in row if cell is not None] for row in sheet.rows.values())
    fuller = (row for row in rows if len(row) > 1 or not isinstance(row[0], str))
    return len(list(islice(fuller, 2))) == 2


def _asked_sheet(names: list[str], file: str, request: Request) -> str | None:
    asked = request.options.sheet
    if asked is None or asked in names:
        return asked
    if alike := [name for name in names if folded(name.strip()) == folded(asked.strip())]:
        return alike[0]
    is_query = request.expected is not None and request.expected.training is not None
    if is_query and len(names) == 1:  # The option was given for the training file.
        return None
    raise DensifyError(f"{file} has no sheet {asked!r}; it has {listed(names, 15)}")


def _fill_merged_cells(sheet: _Sheet, first_row: int, width: int) -> None:
    """A merged cell holds for all the data that it spans. One that is a whole row is a caption."""
    for (top, left), (bottom, right) in sheet.merged:
        if top < first_row or top not in sheet.rows or not 0 <= left < width:
            continue
        value = sheet.rows[top][left]
        is_caption = sheet.rows[top].count(None) == len(sheet.rows[top]) - 1
        columns = range(left, left + 1 if is_caption else min(right + 1, width))
        for row in filter(None, map(sheet.rows.get, range(top, bottom + 1))):
            row[columns.start : columns.stop] = [value] * len(columns)


def _with_long_times(values: list[Any]) -> list[Any]:
    """Times that pass 24:00 come as days of 1900. They show that the column holds durations."""
    days = [value for value in values if isinstance(value, datetime.date)]
    has_times = any(isinstance(value, datetime.time) for value in values)
    if days and has_times and all(day.year == DAY_ZERO.year + 1 for day in days):
        return list(map(_duration, values))
    return values


def _duration(value: Any) -> Any:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(DAY_ZERO, value)
    if isinstance(value, datetime.date):
        return datetime.datetime.fromisoformat(value.isoformat()) - DAY_ZERO
    return value


def _value(cell: Any) -> Any:
    """A workbook holds every number as a float, and an empty cell or an error as empty text."""
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float) and cell.is_integer() and abs(cell) <= LARGEST_WHOLE:
        return int(cell)
    return cell


def _words(values: list[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str)]


class _Workbook:
    """An open workbook: its values from calamine and, for .xlsx, the XML behind them."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        import zipfile

        from python_calamine import CalamineWorkbook, PasswordError

        self.name = name
        self._archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
        self._members = set(self._archive.namelist()) if self._archive else set()
        if self._members and self._members.isdisjoint({"[Content_Types].xml", "content.xml"}):
            raise DensifyError(
                f"cannot read {name}: it is a zip archive; unzip it, or pipe it from `unzip -p`"
            )
        file.seek(0)
        try:
            self.values = CalamineWorkbook.from_filelike(file)
        except PasswordError:
            raise DensifyError(f"cannot read {name}: it has a password; save it without") from None

    def sheet(self, title: str) -> _Sheet:
        """The cells of one sheet."""
        xml = self._sheet_xml(title)
        cells = _FILLED_CELL.findall(xml)
        self._require_compact(cells)
        read = self.values.get_sheet_by_name(title)
        if read.start is None:
            return _Sheet()
        top, left = read.start
        grid = read.to_python()
        uncomputed = self._uncomputed(xml)
        for change, places in ((_duration, self._in_minutes(cells)), (lambda _: "", uncomputed)):
            for letters, digits in places:
                row, column = int(digits) - 1 - top, _column_number(letters) - left
                if 0 <= row < len(grid) and 0 <= column < len(grid[row]):
                    grid[row][column] = change(grid[row][column])
        filled = ((n, row) for n, row in enumerate(grid, top) if row.count("") < len(row))
        rows = {number: list(map(_value, row)) for number, row in filled}
        rows = {number: row for number, row in rows.items() if row.count(None) < len(row)}
        margin = 0
        while rows and all(row[margin] is None for row in rows.values()):
            margin += 1
        end = len(grid[0])
        while rows and all(row[end - 1] is None for row in rows.values()):
            end -= 1
        left += margin
        return _Sheet(
            {number: row[margin:end] for number, row in rows.items()},
            [((a, b - left), (c, d - left)) for (a, b), (c, d) in read.merged_cell_ranges or ()],
            [(letters + digits).decode() for letters, digits in uncomputed],
        )

    def _read(self, member: str) -> bytes:
        return self._archive.read(member) if self._archive and member in self._members else b""

    def _elements(self, member: str, path: str) -> list[dict[str, str]]:
        """The attributes of the elements at this path, without their namespaces."""
        from xml.etree import ElementTree

        found = ElementTree.fromstring(self._read(member) or b"<none/>").iterfind(path)
        return [{key.rpartition("}")[2]: text for key, text in own.items()} for own in found]

    def _sheet_xml(self, title: str) -> bytes:
        sheets = self._elements("xl/workbook.xml", "{*}sheets/{*}sheet")
        relation = next((own.get("id") for own in sheets if own.get("name") == title), None)
        for link in self._elements("xl/_rels/workbook.xml.rels", "{*}Relationship"):
            if link.get("Id") == relation:
                return self._read(posixpath.join("/xl", link["Target"]).lstrip("/"))
        return b""

    def _in_minutes(self, cells: list[tuple[bytes, bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        """The cells that show minutes and seconds but no hour, and so are no times of day."""
        formats = set(BUILT_IN_MINUTE_FORMATS)
        for own in self._elements("xl/styles.xml", "{*}numFmts/{*}numFmt"):
            if re.match(r"m+\\?:s+", own.get("formatCode", ""), re.IGNORECASE):
                formats.add(own["numFmtId"])
        styles = self._elements("xl/styles.xml", "{*}cellXfs/{*}xf")
        marks = [b' s="%d"' % n for n, own in enumerate(styles) if own.get("numFmtId") in formats]
        return [
            (letters, digits) for mark in marks for letters, digits, own in cells if mark in own
        ]

    def _uncomputed(self, xml: bytes) -> list[tuple[bytes, bytes]]:
        """A library writes a formula with no value, or else all with 0 and a request to compute."""
        formulas = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >/]", xml) else []
        settings = self._elements("xl/workbook.xml", "{*}calcPr")
        is_pending = any(own.get("fullCalcOnLoad") in ("1", "true") for own in settings)
        if is_pending and all(value in (b"", b"0") for *_, value in formulas):
            return [(letters, digits) for letters, digits, _, _ in formulas]
        return [
            (letters, digits)
            for letters, digits, attributes, value in formulas
            if not value and b't="str"' not in attributes  # The value may be an empty text.
        ]

    def _require_compact(self, cells: list[tuple[bytes, bytes, bytes]]) -> None:
        """A stray cell far from the table would take gigabytes, so it is refused by name."""
        if not cells:
            return
        columns = {letters: _column_number(letters) for letters in {cell[0] for cell in cells}}
        height = int(cells[-1][1]) - int(cells[0][1]) + 1
        width = max(columns.values()) - min(columns.values()) + 1
        if height * width <= max(MOST_SPANNED_CELLS, MOST_SPANNED_PER_FILLED * len(cells)):
            return
        letters, digits, _ = max(cells, key=lambda cell: int(cell[1]) * (columns[cell[0]] + 1))
        raise DensifyError(
            f"{self.name}: cell {(letters + digits).decode()} lies far from the table, and may "
            "hold only a space; delete it"
        )


def _column_number(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1
