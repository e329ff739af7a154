"""Parses blocks of a large delimited file with Arrow, when each line is one regular row."""

import csv
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from densify._core.arrays import Bools
from densify._data import arrow
from densify._data.arrow import Cells
from densify._data.arrow_columns import ArrowColumn, text_cells
from densify._data.columns import Column, NumberColumn
from densify._data.spelling import SURELY_DECIMAL
from densify._data.table import Origin
from densify._io.csv.dialect import NO_DELIMITER, SPACES, WIDE_SPACES, cell_reader
from densify._io.source import Block
from densify._options.parsers import LARGEST

LONGEST_CODE = 6  # characters. `250.10` may be a code, whose last zero counts.
CELLS_JUDGED = 20  # of a block, for its decimal mark
_UNUSED_CHARACTER = "\x01"


def cut_block(
    block: Block, delimiter: str, width: int, wanted: Sequence[int]
) -> tuple[dict[int, Column], Bools] | None:
    """The wanted columns with a row for each line, and which lines are blank.

    None if the block has a fault, a cell of several lines, or anything else that needs care.
    """
    data, lines = block.data, len(block.numbers)
    if not delimiter.isascii():
        return None
    if b'"' in data and not _has_plain_quotes(data, delimiter, width):
        return None
    if delimiter == SPACES:
        data = b"\n".join([b" ".join(line.split()) for line in data.split(b"\n")])
    elif delimiter == WIDE_SPACES:
        data = b"\n".join([line.strip() for line in data.split(b"\n")])
        data, delimiter = re.sub(rb"[ \t]{2,}", b"\t", data), "\t"
    first_line = re.search(rb"[^\n]+", data)
    try:
        cells_in_line = (
            len(next(cell_reader([first_line[0].decode()], delimiter))) if first_line else 0
        )
    except csv.Error:
        return None
    if cells_in_line < width:
        return None
    trailing = range(width, cells_in_line)
    columns = _strings(data, lines, delimiter, cells_in_line, [*wanted, *trailing])
    if columns is None or not all(_are_empty([columns[j]]).all() for j in trailing):
        return None
    blank = _are_empty([columns[j] for j in wanted])
    if blank.any() and len(wanted) < width:
        every = _strings(data, lines, delimiter, cells_in_line, range(width))
        assert every is not None
        blank = _are_empty(list(every.values()))
    return {j: ArrowColumn.of_texts(columns[j]) for j in wanted}, blank


def held_by_arrow(column: Column) -> Column:
    """The same texts, without an object for each."""
    return ArrowColumn.of_texts(text_cells(column)) if column.is_text else column


def as_numbers_if_measured(column: Column, origin: Origin) -> Column:
    """Just the numbers, if the column holds long decimals, which can only be measurements."""
    if origin.decimal == "," or not isinstance(column, ArrowColumn):
        return column
    characters = sum(len(arrow.text_bytes(chunk)) for chunk in column.cells.chunks)
    if characters <= LONGEST_CODE * len(column):
        return column
    # A later 1.200.000 may yet show that 250.000 is a whole number.
    if not any(map(SURELY_DECIMAL["."].fullmatch, column.take(slice(CELLS_JUDGED)).texts())):
        return column
    numbers = column.plain_numbers(origin.missing_texts)
    if numbers is None or np.any(np.abs(numbers) > LARGEST):
        return column
    has_fractions = np.any(np.abs(numbers - np.rint(numbers)) > 0)
    return NumberColumn(numbers, exact=True) if has_fractions else column


def _has_plain_quotes(data: bytes, delimiter: str, width: int) -> bool:
    """Whether Arrow reads the quotes as Python does.

    A quote left open on any line but the last shows later, when the rows are counted.
    """
    if delimiter in (SPACES, WIDE_SPACES) or (width == 1 and b'""' in data):
        return False
    padded_quote = rf'[{re.escape(delimiter)}\n] +"'.encode()
    if b' "' in data and re.search(padded_quote, b"\n" + data):
        return False
    last_line = data[data.rfind(b"\n", 0, -1) + 1 :].decode()
    try:
        next(csv.reader([last_line], delimiter=delimiter, strict=True))
    except csv.Error:
        return False
    return True


def _strings(
    data: bytes, lines: int, delimiter: str, cells_in_line: int, wanted: Sequence[int]
) -> dict[int, Cells] | None:
    names = [str(j) for j in wanted]
    reading = arrow_csv.ReadOptions(
        column_names=[str(j) for j in range(cells_in_line)],
        use_threads=False,
        block_size=len(data) + 1,
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=_UNUSED_CHARACTER if delimiter == NO_DELIMITER else delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
    )
    converting = arrow_csv.ConvertOptions(
        check_utf8=False, column_types=dict.fromkeys(names, pa.string()), include_columns=names
    )
    try:
        table = arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    if len(table) != lines:
        return None
    return dict(zip(wanted, map(_trimmed, table.columns), strict=True))


def _trimmed(cells: Cells) -> Cells:
    """Without padding. Most columns hold nothing but visible ASCII, and so have none."""
    for chunk in cells.chunks:
        codes = np.frombuffer(arrow.text_bytes(chunk), np.int8)  # All but ASCII is negative.
        if codes.min(initial=ord("~")) <= ord(" "):
            return pc.utf8_trim_whitespace(cells)
    return cells


def _are_empty(columns: Sequence[Cells]) -> Bools:
    """The rows in which all of these columns are empty."""
    empty = np.ones(len(columns[0]), bool)
    for cells in columns:
        if not empty.any():
            break
        empty &= arrow.to_numbers(pc.binary_length(cells), np.int32) == 0
    return empty
