"""Writes results as CSV or as JSON Lines."""

from collections.abc import Callable, Iterable
from functools import partial

from densify._core.arrays import spans
from densify._core.workers import map_blocks
from densify._data.results import Results
from densify._feedback import listener
from densify._io.printing import Printer

Send = Callable[[bytes | memoryview], None]

CELLS_AT_ONCE = 1 << 17
PIECES_AT_ONCE = 16  # which the threads share
CELLS_BEFORE_ARROW = 400_000  # Python prints fewer in less time than pyarrow takes to import.
FEWEST_ROWS_FOR_ARROW = 200  # Each column costs Arrow as much as this many cells cost Python.


def write_text(tables: Iterable[Results], printer: Printer, send: Send) -> None:
    """Each table is sent before the next is asked for."""
    cells = 0
    for number, table in enumerate(tables):
        if number == 0 and (heading := printer.heading(table.names)):
            send(heading.encode(errors="surrogateescape"))
        cells += len(table) * len(table.names)
        is_long = cells > CELLS_BEFORE_ARROW or any(c.is_arrow for c in table.columns)
        if is_long and len(table) >= FEWEST_ROWS_FOR_ARROW:
            from densify._io import arrow_printing

            _write(table, partial(arrow_printing.lines, printer), send)
        else:
            _write(table, printer.lines, send)


def _write(table: Results, lines: Callable[[Results], bytes | memoryview], send: Send) -> None:
    width = sum(column.width for column in table.columns)
    pieces = spans(len(table), max(CELLS_AT_ONCE // width, FEWEST_ROWS_FOR_ARROW))
    with listener().progress("Writing", len(pieces)) as advance:
        for some in spans(len(pieces), PIECES_AT_ONCE):
            advance(some.start)
            for text in map_blocks(lines, [table.take(rows) for rows in pieces[some]], "Writing"):
                send(text)
