"""Reads delimited text as tables, a block of lines at a time."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import call, methodcaller
from typing import Any

import numpy as np

from densify._core.arrays import Array
from densify._core.workers import map_blocks
from densify._data.columns import TextColumn
from densify._data.spelling import NUMBER
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import counted, notice
from densify._io.csv.dialect import (
    COMMENT,
    PUNCTUATION,
    SAMPLE_LINES,
    SPACES,
    WIDE_SPACES,
    cell_reader,
    swallows_rows,
)
from densify._io.csv.layout import has_comments, sniff
from densify._io.request import LINES_TO_WAIT_FOR, Request, require_few_columns, table_of_some
from densify._io.source import Block, Source, TextBlocks
from densify._setting_names import setting

BLOCKS_AT_ONCE = 4
MOST_COLUMNS_FOR_ARROW = 5_000  # With more, a block has too few rows to pay for each column.
SAMPLE_BYTES = 1 << 20  # Of very long lines, fewer are enough to judge the layout by.
LONG_LINE = 10_000  # characters, from which a line's cells are counted before all else


def read_csv(source: Source, request: Request) -> Iterator[Table]:
    """At least one table, which may be empty."""
    reader = _Reader(TextBlocks(source, request.options.encoding), request)
    return reader.tables(BLOCKS_AT_ONCE if request.whole else 1)


class _Reader:
    def __init__(self, blocks: TextBlocks, request: Request) -> None:
        self.blocks = blocks
        self.pending: deque[str] = deque()  # lines that have been read, but not yet cut
        self.last_line = 0  # the number of the last of them
        self.upcoming: deque[Block] = deque()  # blocks that have been read ahead
        sample = self._first_lines(request)
        layout, self.origin = sniff(blocks.source.name, sample, request.options, request.expected)
        self.names = layout.names
        require_few_columns(self.origin.name, len(self.names))
        self.wanted = request.columns_to_read(self.names, layout.worded, self.origin.headed)
        self.repeats = layout.repeat_filter()
        self.measured: list[int] = []  # the columns of which the numbers alone will do
        if request.needed and request.whole and (self.origin.headed or not request.expected):
            labels = request.needed.holds_labels(self.names)
            self.measured = [j for j in self.wanted if not labels[j]]
        for _ in range(layout.start):
            self.pending.popleft()
        self.skips_comments = False  # The header may itself start with #, as NumPy's does.
        for heading in layout.headings:
            while next(self._rows())[0] <= heading.line:  # Comments may stand above the units.
                pass
        self.skips_comments = has_comments(sample)
        blocks.size_blocks(request.whole)

    def tables(self, blocks_at_once: int) -> Iterator[Table]:
        """The rest of the file. Threads cut the regular blocks, and the others are cut in turn."""
        lines, self.pending = list(self.pending), deque()
        self.upcoming.append(Block.of(lines, self.last_line - len(lines) + 1))
        while self.upcoming or self._read_ahead(blocks_at_once):
            blocks = list(self.upcoming)
            steps: list[Callable[[], Any]] = [partial(self._by_arrow, block) for block in blocks]
            # A stream must answer before it waits for more.
            if blocks_at_once > 1 and not self.blocks.source.ended:
                steps.insert(0, partial(self._read_ahead, blocks_at_once))
            tables = map_blocks(call, steps, "Reading")[-len(blocks) :]
            for block, table in zip(blocks, tables, strict=True):
                # A quoted cell that runs past the end of its block takes the next one with it.
                if self.upcoming and self.upcoming[0] is block:
                    self.upcoming.popleft()
                    yield self._tidied(self._by_python(block) if table is None else table)

    def _first_lines(self, request: Request) -> list[str]:
        """Enough to judge the layout by. A query streams, so it waits for less."""
        skipped, expected = request.options.skip_rows or 0, request.expected
        while self._refill():
            below = islice(self.pending, skipped, None)
            filled = list(islice(filter(str.strip, below), SAMPLE_LINES))
            for line in filled[: LINES_TO_WAIT_FOR + 1]:
                if len(line) > LONG_LINE:
                    require_few_columns(self.blocks.source.name, _cells_in(line))
            is_long = len(filled) > LINES_TO_WAIT_FOR and sum(map(len, filled)) > SAMPLE_BYTES
            if len(filled) == SAMPLE_LINES or is_long:
                break
            if expected and expected.can_start(filled[: LINES_TO_WAIT_FOR + 1]):
                break
        return list(self.pending)

    @property
    def _arrow_pays(self) -> bool:
        return self.blocks.is_large and len(self.wanted) <= MOST_COLUMNS_FOR_ARROW

    def _read_ahead(self, blocks: int) -> bool:
        """Whether there was any more to read."""
        more = list(islice(iter(self.blocks.next_block, None), blocks))
        self.upcoming.extend(more)
        return bool(more)

    def _refill(self) -> bool:
        if not (self.upcoming or self._read_ahead(1)):
            return False
        block = self.upcoming.popleft()
        self.pending.extend(block.lines())
        self.last_line = block.numbers.stop - 1
        return True

    def _may_hold_comments(self, block: Block) -> bool:
        return self.skips_comments and b"#" in block.data

    def _by_arrow(self, block: Block) -> Table | None:
        if not (self._arrow_pays and block.numbers) or self._may_hold_comments(block):
            return None
        from densify._io.csv import arrow_reader

        cut = arrow_reader.cut_block(block, self.origin.delimiter, len(self.names), self.wanted)
        if cut is None:
            return None
        columns, blank = cut
        table = table_of_some(self.names, columns, self.origin, block.line_numbers())
        return self._compact(table.take(~blank) if blank.any() else table)

    def _by_python(self, block: Block) -> Table:
        lines, numbers = block.lines(), block.line_numbers()
        cells = None if self._may_hold_comments(block) else self._split_plainly(lines)
        if cells is None:
            self.pending.extend(lines)
            self.last_line = block.numbers.stop - 1
            rows = [(line, row) for line, row in self._rows() if self._fits(row, line)]
            cells = [cell for _, row in rows for cell in row[: len(self.names)]]
            numbers = np.array([line for line, _ in rows], np.intp)
        grid: Array = np.array(cells, object).reshape(-1, len(self.names))
        columns = {j: TextColumn(grid[:, j]) for j in self.wanted}
        return self._compact(table_of_some(self.names, columns, self.origin, numbers))

    def _tidied(self, table: Table) -> Table:
        kept = self.repeats.applied(table)
        return table if kept is table else self._compact(kept)

    def _compact(self, table: Table) -> Table:
        """In a large file, no cell is kept as a Python object, and no measurement as text."""
        if not self._arrow_pays:
            return table
        from densify._io.csv import arrow_reader

        columns = list(table.columns)
        for j in self.wanted:
            columns[j] = arrow_reader.held_by_arrow(columns[j])
        for j in self.measured:
            columns[j] = arrow_reader.as_numbers_if_measured(columns[j], self.origin)
        return replace(table, columns=tuple(columns))

    def _split_plainly(self, lines: list[str]) -> list[str] | None:
        """The cells of lines that have no quotes, padding, blank rows or faults."""
        delimiter, separators = self.origin.delimiter, len(self.names) - 1
        if delimiter in (SPACES, WIDE_SPACES):
            return None
        if set(map(methodcaller("count", delimiter), lines)) != {separators}:
            return None
        text = delimiter.join(lines)
        awkward = any(mark in text for mark in '" \t\xa0' if mark != delimiter)
        if awkward or delimiter * separators in lines:
            return None
        return text.split(delimiter)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The pending rows that are not blank. It reads on only to close a quoted cell."""
        delimiter = self.origin.delimiter
        taken: list[str] = []
        reader = cell_reader(self._lines_noted_in(taken), delimiter)
        while self.pending:
            if self.skips_comments and COMMENT.match(self.pending[0]):
                self.pending.popleft()
                notice(f"{self.origin.name}: skipped the comment lines, which start with #")
                continue
            line = self.last_line - len(self.pending) + 1
            taken.clear()
            try:
                row = [cell.strip() for cell in next(reader)]
            except csv.Error as error:
                cause = "a quote is never closed"
                if "limit" in str(error):
                    cause += f", or a cell is longer than {csv.field_size_limit():,} characters"
                raise self._quote_error(line, cause) from None
            if len(taken) > 1 and swallows_rows(taken, delimiter, {len(row), len(self.names)}):
                cause = f"a stray quote swallows the rows down to line {line + len(taken) - 1}"
                raise self._quote_error(line, cause)
            # Writers quote a missing cell in a table of one column, or it would be a blank row.
            if any(row) or (len(self.names) == 1 and taken == ['""']):
                yield line, row

    def _lines_noted_in(self, taken: list[str]) -> Iterator[str]:
        while self.pending or self._refill():
            taken.append(self.pending.popleft())
            yield taken[-1]
        raise csv.Error("the input ended")

    def _quote_error(self, line: int, cause: str) -> DensifyError:
        return DensifyError(
            f"{self.origin.name}, line {line}: {cause}; remove the quote, or close it on that line"
        )

    def _fits(self, row: list[str], line: int) -> bool:
        """False for a title that has come again. Any other row of the wrong length is an error."""
        width = len(self.names)
        if len(row) >= width and not any(row[width:]):
            return True
        if row in self.repeats.companions:
            return False
        is_note = not any(row[1:]) and not NUMBER.fullmatch(row[0])
        note = "if it is a note or a comment, remove it; else " if is_note else ""
        raise DensifyError(
            f"{self.origin.name}, line {line}: {counted(len(row), 'cell')} where the table has "
            f"{counted(width, 'column')}; {note}fix the row, or if the layout was misread, "
            f"set {setting('delimiter')} or {setting('skip_rows')}"
        )


def _cells_in(line: str) -> int:
    """A quick count, for a line whose delimiter is not yet known."""
    unquoted = re.sub(r'"[^"]*"', "_", line)
    separators = max(map(unquoted.count, PUNCTUATION))
    return separators + 1 if separators else len(unquoted.split())
