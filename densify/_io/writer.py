"""Writes results as CSV or as JSON Lines.

`Printer` says how cells are spelled. Long results go through `arrow_writer`, which gives the same
bytes faster.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from densify._core.arrays import spans
from densify._core.workers import hand_over_blocks
from densify._data.columns import Column, NumberColumn
from densify._data.results import Results
from densify._data.spelling import NUMBER
from densify._feedback import listener

DEFAULT_PRECISION = 12
JSON_WORDS = {"": "null", "inf": '"inf"', "-inf": '"-inf"'}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEEDS_QUOTES = re.compile(r'[",\n\r]')
_json_string = json.JSONEncoder(ensure_ascii=False).encode

Send = Callable[[bytes | memoryview], None]

CELLS_AT_ONCE = 1 << 17
PIECES_AT_ONCE = 16  # which the threads share
CELLS_BEFORE_ARROW = 400_000  # Python prints fewer in less time than pyarrow takes to import.
FEWEST_ROWS_FOR_ARROW = 200  # Each column costs Arrow as much as this many cells cost Python.


@dataclass(frozen=True)
class Printer:
    """A line is its `separators` with the printed cells between them."""

    as_json: bool
    precision: int
    spreadsheet: bool

    def heading(self, names: tuple[str, ...]) -> str:
        """What comes before the first row."""
        if self.as_json:
            return ""
        line = ",".join(self.escaped(list(names))) + "\n"
        return "\ufeff" + line if self.spreadsheet else line

    def separators(self, names: tuple[str, ...]) -> list[str]:
        """What stands before each cell of a line, and after the last."""
        if not self.as_json:
            return ["", *[","] * (len(names) - 1), "\n"]
        first, *rest = (f"{_json_string(name)}: " for name in names)
        return ["{" + first, *(", " + key for key in rest), "}\n"]

    def lines(self, table: Results) -> bytes:
        """The rows, each on its line."""
        template = "%s".join(
            separator.replace("%", "%%") for separator in self.separators(table.names)
        )
        rows = zip(*map(self.cells, table.columns), strict=True)
        return "".join([template % row for row in rows]).encode(errors="surrogateescape")

    def cells(self, column: Column) -> list[str]:
        """Each cell as it is printed."""
        if not (column.is_literal or (column.is_list and self.as_json)):
            return self.escaped(column.texts())
        texts = self._rounded(column) if is_rounded(column) else column.texts()
        return [JSON_WORDS.get(text, text) for text in texts] if self.as_json else texts

    def escaped(self, texts: list[str]) -> list[str]:
        """Texts in a form that reads back as the same texts."""
        if self.as_json:
            return [_json_string(text) if text else "null" for text in texts]
        if self.spreadsheet:
            texts = ["'" + text if _is_formula(text) else text for text in texts]
        joined = "".join(texts)
        if not any(mark in joined for mark in '",\n\r'):
            return texts
        return ['"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts]

    def _rounded(self, column: Column) -> list[str]:
        # One format call for the whole column is several times quicker than one for each cell.
        template = f"%.{self.precision}g\n" * len(column)
        text = template % tuple((column.array() + 0.0).tolist())  # −0 + 0 is 0.
        return text.replace("nan", "").split("\n")[:-1]


def is_rounded(column: Column) -> bool:
    """Whether the column holds computed floats, which the precision applies to."""
    return isinstance(column, NumberColumn) and not column.exact and column.values.dtype.kind == "f"


def _is_formula(text: str) -> bool:
    return text.startswith(FORMULA_STARTS) and not NUMBER.fullmatch(text)


def write_text(tables: Iterable[Results], printer: Printer, send: Send) -> None:
    """Each table is sent before the next is asked for."""
    cells = 0
    for number, table in enumerate(tables):
        if number == 0 and (heading := printer.heading(table.names)):
            send(heading.encode(errors="surrogateescape"))
        cells += len(table) * len(table.names)
        is_long = cells > CELLS_BEFORE_ARROW or any(c.is_arrow for c in table.columns)
        if is_long and len(table) >= FEWEST_ROWS_FOR_ARROW:
            from densify._io import arrow_writer

            _write(table, partial(arrow_writer.lines, printer), send)
        else:
            _write(table, printer.lines, send)


def _write(table: Results, lines: Callable[[Results], bytes | memoryview], send: Send) -> None:
    width = sum(column.width for column in table.columns)
    pieces = spans(len(table), max(CELLS_AT_ONCE // width, FEWEST_ROWS_FOR_ARROW))
    with listener().progress("Writing", len(pieces)) as advance:
        for some in spans(len(pieces), PIECES_AT_ONCE):
            advance(some.start)
            hand_over_blocks(lines, [table.take(rows) for rows in pieces[some]], "Writing", send)
