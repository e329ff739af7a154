"""The one reader: a delimited file as tables of text, a batch at a time."""

import csv
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from densify._core.arrays import Array
from densify._errors import DensifyError
from densify._feedback import counted, listener, notice
from densify._io import dialect
from densify._io.header import column_names, is_header
from densify._io.source import Source
from densify._modelling.table import Origin, Table, stacked

SAMPLE_LINES = 200
BATCH_ROWS = 4096


@dataclass(frozen=True)
class ReadOptions:
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    encoding: str | None = None
    na: tuple[str, ...] = ()


def read_table(path: str, options: ReadOptions) -> Table:
    table = stacked(list(read_batches(path, options)))
    if not len(table):
        raise DensifyError(f"{table.origin.name} has a header but no rows")
    return table


def read_batches(path: str, options: ReadOptions) -> Iterator[Table]:
    """At least one table, which may be empty. Memory does not grow with the file."""
    with (
        closing(Source(path, options.encoding)) as source,
        listener().progress(f"Reading {source.name}", source.size) as advance,
    ):
        reader = _Reader(source, options)
        while True:
            yield reader.next_batch()
            advance(source.position)
            if not reader.refill():
                return


class _Reader:
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.pending: deque[str] = deque()
        sample = self._first_lines(options.skip_rows or 0)
        self.delimiter = options.delimiter or dialect.find_delimiter(sample)
        rows = dialect.sample_rows(sample, self.delimiter)
        if not rows:
            raise DensifyError(f"{source.name} is empty: it has no rows")
        if options.skip_rows is None and (titles := dialect.table_start(rows)):
            notice(f"{source.name}: skipped {counted(titles, 'title row')}")
            rows = rows[titles:]
        place = f"{source.name}, line {self.next_line + rows[0].line}"
        headed = is_header(rows, place) if options.header is None else options.header
        self.names = tuple(column_names(rows, headed, place))
        if not headed and options.header is None:
            notice(f"{source.name} has no header, so its columns are x1, x2, …")
        for _ in range(rows[0].line):
            self.pending.popleft()
        if headed:
            next(self._rows())
        decimal = options.decimal or dialect.find_decimal_mark(rows, self.delimiter)
        self.origin = Origin(
            source.name, headed, decimal, bool(options.decimal), frozenset(options.na)
        )
        row_bytes = sum(map(len, sample)) // len(sample)
        source.block_bytes = int(np.clip(BATCH_ROWS * row_bytes, source.block_bytes, 1 << 24))

    @property
    def next_line(self) -> int:
        return self.source.lines_read - len(self.pending) + 1

    def refill(self) -> bool:
        lines = self.source.next_lines()
        self.pending.extend(lines)
        return bool(lines)

    def next_batch(self) -> Table:
        first = self.next_line
        if (cells := self._split_plainly()) is not None:
            lines = np.arange(first, self.next_line)
        else:
            numbered = [(line, self._fitted(row, line)) for line, row in self._rows() if any(row)]
            cells = [cell for _, row in numbered for cell in row]
            lines = np.array([line for line, _ in numbered], np.intp)
        grid: Array = np.array(cells, object).reshape(-1, len(self.names))
        return Table(self.names, tuple(grid.T), self.origin, lines)

    def _first_lines(self, skipped: int) -> list[str]:
        """Enough to judge the layout by, without waiting on a pipe once some data has come."""
        while True:
            more = self.refill()
            while self.pending and (self.next_line <= skipped or not self.pending[0].strip()):
                self.pending.popleft()
            sample = list(self.pending)[:SAMPLE_LINES]
            has_data = len(sample) > 1 and any(map(str.isdigit, sample[-1]))
            if not more or has_data or len(sample) > 10:
                return sample

    def _split_plainly(self) -> list[str] | None:
        """The quick way, for lines with no quotes, padding, blank rows or faults."""
        delimiter, gaps = self.delimiter, len(self.names) - 1
        if delimiter.isspace() and delimiter != "\t":
            return None
        if set(map(methodcaller("count", delimiter), self.pending)) != {gaps}:
            return None
        text = delimiter.join(self.pending)
        awkward = any(mark in text for mark in '" \t\xa0' if mark != delimiter)
        if awkward or delimiter * gaps in self.pending:
            return None
        self.pending.clear()
        return text.split(delimiter)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Takes rows from the pending lines, and reads on only to close a quoted cell."""

        def lines() -> Iterator[str]:
            while self.pending or self.refill():
                yield self.pending.popleft()
            raise csv.Error

        reader = dialect.cell_reader(lines(), self.delimiter)
        while self.pending:
            line = self.next_line
            try:
                yield line, [cell.strip() for cell in next(reader)]
            except csv.Error:
                raise DensifyError(
                    f"{self.source.name}, line {line}: a quote is never closed"
                ) from None

    def _fitted(self, row: list[str], line: int) -> list[str]:
        width = len(self.names)
        if len(row) < width or any(row[width:]):
            raise DensifyError(
                f"{self.source.name}, line {line}: {counted(len(row), 'cell')} where the table has "
                f"{counted(width, 'column')}; mend the row, or see --delimiter and --skip-rows"
            )
        return row[:width]
