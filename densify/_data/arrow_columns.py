"""Columns held by Arrow, with no Python object per cell."""

import datetime
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densify._core.arrays import Array, Bools, Floats, spans
from densify._core.workers import map_blocks
from densify._data import arrow
from densify._data.arrow import Cells, as_doubles, as_texts, is_string, value_text
from densify._data.columns import LARGEST_WHOLE, CodedColumn, Column, NumberColumn, Rows

ROWS_PARSED_AT_ONCE = 1 << 16
TIME_UNITS = ("s", "ms", "us", "ns")
_TYPE_OF_VALUES = {
    frozenset({int}): pa.int64(),
    frozenset({bool}): pa.bool_(),
    frozenset({datetime.date}): pa.date32(),
    frozenset({datetime.datetime}): pa.timestamp("us"),
    frozenset({datetime.date, datetime.datetime}): pa.timestamp("us"),
}


@dataclass(frozen=True)
class ArrowColumn(Column):
    """Chunked cells of any type. Whole numbers, booleans and dates act as their text would.

    `is_tidy` promises strings without nulls or padding.
    """

    cells: Cells
    is_tidy: bool = False
    is_arrow = True

    @classmethod
    def of_cells(cls, cells: Cells) -> "ArrowColumn":
        """From an array of any type, whole or in chunks."""
        kind = cells.type
        if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
            cells = cells.cast(pa.dictionary(kind.index_type, pa.string()))
        elif kind == pa.string_view():  # Few of Arrow's functions take it.
            cells = cells.cast(pa.string())
        return cls(pa.chunked_array(arrow.chunks_of(cells), cells.type))

    @classmethod
    def of_texts(cls, texts: Cells) -> "ArrowColumn":
        """From strings without nulls or padding."""
        return cls(pa.chunked_array(arrow.chunks_of(texts), pa.string()), is_tidy=True)

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> "ArrowColumn":
        """From Python values, with None or NaN for missing. Those of several kinds become text."""
        if float in set(map(type, values)):
            values = [None if value != value else value for value in values]
        kinds = frozenset(map(type, values)) - {type(None)}
        if not kinds:
            return cls(pa.chunked_array([pa.nulls(len(values))]))
        if kinds == {float} or (kinds == {int, float} and not any(map(_is_long, values))):
            numbers = np.array(values, float)
            return cls(pa.chunked_array([arrow.from_numbers(numbers, np.isnan(numbers))]))
        if kinds == {list}:
            items = cls.of_values(list(chain.from_iterable(filter(None, values)))).cells
            if _is_number(items.type):
                lengths = np.array([len(value or ()) for value in values])
                missing = np.array([value is None for value in values])
                lists = arrow.from_lists(items.combine_chunks(), lengths, missing)
                return cls(pa.chunked_array([lists]))
        column = cls.of_texts(arrow.from_texts(map(value_text, values)))
        if kinds in _TYPE_OF_VALUES:
            with suppress(pa.ArrowInvalid):  # a whole number of more than 64 bits
                return cls(typed_cells(column).cast(_TYPE_OF_VALUES[kinds]))
        return column

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> "ArrowColumn":
        if all(isinstance(part, ArrowColumn) and part.is_tidy for part in parts):
            return cls(_chained([text_cells(part) for part in parts], pa.string()), is_tidy=True)
        typed = [typed_cells(part) for part in parts]
        kind = common_type(typed)
        cells = _chained([converted(part, kind) for part in typed], kind)
        if kind == pa.float64():  # NumPy can then use the same memory.
            cells = pa.chunked_array([cells.combine_chunks()])
        return cls(cells)

    @property
    def is_text(self) -> bool:
        return not (pa.types.is_floating(self.cells.type) or pa.types.is_decimal(self.cells.type))

    @property
    def is_literal(self) -> bool:
        return _is_number(self.cells.type) or pa.types.is_boolean(self.cells.type)

    @property
    def is_list(self) -> bool:
        return arrow.is_number_list(self.cells.type)

    @property
    def width(self) -> int:
        if not (self.is_list and len(self)):
            return 1
        return max(int(np.nansum(arrow.list_lengths(self.cells))) // len(self), 1)

    def __len__(self) -> int:
        return len(self.cells)

    def __reduce__(self) -> tuple[Any, ...]:
        # A slice would pickle with all the memory of the array that it was cut from.
        compact = [pa.concat_arrays([chunk]) for chunk in self.cells.chunks]
        return ArrowColumn, (pa.chunked_array(compact, self.cells.type), self.is_tidy)

    def take(self, rows: Rows) -> "ArrowColumn":
        if isinstance(rows, slice):
            start, stop, step = rows.indices(len(self))
            if step == 1:
                return ArrowColumn(self.cells.slice(start, max(stop - start, 0)), self.is_tidy)
            rows = np.arange(start, stop, step)
        rows = np.asarray(rows)
        if rows.dtype == bool:
            rows = np.flatnonzero(rows)
        numbers = np.where(rows < 0, rows + len(self), rows).astype(np.intp)
        return ArrowColumn(arrow.taken(self.cells, numbers), self.is_tidy)

    def array(self) -> Array:
        return np.array(self.texts(), object) if self.is_text else as_doubles(self.cells)

    def texts(self) -> list[str]:
        texts: list[str] = text_cells(self).to_pylist()
        return texts

    def coded(self) -> CodedColumn:
        texts = text_cells(self)
        if pa.types.is_decimal(self.cells.type):  # As a label, the decimal 1.000 is 1.
            texts = pc.replace_substring_regex(texts, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
        chunks = texts.dictionary_encode().chunks  # They share one dictionary.
        indices = pa.chunked_array([chunk.indices for chunk in chunks], pa.int32())
        levels = chunks[-1].dictionary.to_pylist() if chunks else []
        return CodedColumn(arrow.to_numbers(indices, np.int32).astype(np.intp), tuple(levels))

    def plain_numbers(self, missing: frozenset[str]) -> Floats | None:
        if _is_number(self.cells.type):
            return as_doubles(self.cells)
        numbers, texts = np.empty(len(self)), text_cells(self)
        pieces = spans(len(self), ROWS_PARSED_AT_ONCE)
        try:
            map_blocks(partial(_parse_into, numbers, texts, missing), pieces, "Reading numbers")
        except pa.ArrowInvalid:
            return None
        return numbers

    def contains(self, text: str) -> Bools:
        return arrow.to_bools(pc.match_substring(text_cells(self), text))

    def is_in(self, texts: Collection[str]) -> Bools:
        cells = text_cells(self)
        if not any(arrow.starts_among(chunk, texts) for chunk in cells.chunks if len(chunk)):
            return np.zeros(len(self), bool)
        return arrow.to_bools(arrow.is_among(cells, texts))

    def replaced(self, old: str, new: str) -> "ArrowColumn":
        return ArrowColumn.of_texts(pc.replace_substring(text_cells(self), old, new))


def text_cells(column: Column) -> Cells:
    """Any column's texts, as chunked strings without nulls."""
    if isinstance(column, ArrowColumn) and column.is_tidy:
        return column.cells
    if isinstance(column, ArrowColumn | NumberColumn):
        return as_texts(typed_cells(column))
    if isinstance(column, CodedColumn):
        texts = arrow.from_texts(column.levels).take(arrow.from_numbers(column.codes))
    else:
        texts = arrow.from_texts(column.texts())
    return pa.chunked_array([texts])


def typed_cells(column: Column) -> Cells:
    """Any column's cells in their own type, chunked, with nulls for the empty ones."""
    if isinstance(column, ArrowColumn) and not column.is_tidy:
        return column.cells
    if isinstance(column, NumberColumn):
        return pa.chunked_array([arrow.from_numbers(column.values, np.isnan(column.values))])
    texts = text_cells(column)
    return arrow.nulled(texts, arrow.is_among(texts, [""]))


def list_cells(column: Column, missing: frozenset[str]) -> Cells | None:
    """Typed lists of numbers, from such lists or from their JSON text. None for other cells."""
    if column.is_list:
        return typed_cells(column)
    texts = text_cells(column)
    texts = pc.utf8_trim(arrow.nulled(texts, arrow.is_among(texts, missing)), "[] ")
    try:
        return pc.split_pattern(pc.replace_substring(texts, " ", ""), ",").cast(
            pa.list_(pa.float64())
        )
    except pa.ArrowInvalid:
        return None


def common_type(parts: Sequence[Cells]) -> Any:
    """The Arrow type that holds the cells of all the parts."""
    filled = [part for part in parts if part.null_count < len(part)] or parts[:1]
    kind = wider_type({part.type for part in filled})
    try:
        for part in filled:
            is_exact = pa.types.is_integer(part.type) or pa.types.is_timestamp(part.type)
            if is_exact and not is_string(kind):
                part.cast(kind)
    except pa.ArrowInvalid:  # a long identifier among floats, or 9999-12-31 among nanoseconds
        return pa.string()
    return kind


def wider_type(kinds: set[Any]) -> Any:
    """The Arrow type that holds the values of all these types. Text is the last resort."""
    kinds = kinds - {pa.null()} or kinds
    if len(kinds) == 1:
        return next(iter(kinds))
    if all(map(pa.types.is_integer, kinds)) and pa.uint64() not in kinds:
        return pa.int64()
    if all(map(_is_number, kinds)):
        return pa.float64()
    if all(map(arrow.is_number_list, kinds)):
        return pa.list_(wider_type({kind.value_type for kind in kinds}))
    if all(map(pa.types.is_timestamp, kinds)):
        unit = max((kind.unit for kind in kinds), key=TIME_UNITS.index)
        zones = {kind.tz for kind in kinds}
        if len(zones) == 1 or None not in zones:
            return pa.timestamp(unit, zones.pop() if len(zones) == 1 else "UTC")
    return pa.string()


def converted(cells: Cells, kind: Any) -> Cells:
    """Chunked cells in a type that `common_type` or `wider_type` chose for them."""
    if cells.type == kind:
        return cells
    if cells.null_count == len(cells):
        return pa.chunked_array([pa.nulls(len(cells), kind)])
    if is_string(kind):
        return typed_cells(ArrowColumn.of_texts(as_texts(cells)))
    if kind == pa.float64():
        return typed_cells(NumberColumn(as_doubles(cells)))
    return cells.cast(kind)


def _is_long(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > LARGEST_WHOLE


def _parse_into(numbers: Floats, texts: Cells, missing: frozenset[str], rows: slice) -> None:
    some = texts.slice(rows.start, rows.stop - rows.start)
    longest = max((len(absent.encode(errors="replace")) for absent in missing), default=-1)
    if np.any(arrow.to_numbers(pc.binary_length(some), np.int32) <= longest):
        some = arrow.nulled(some, arrow.is_among(some, missing))
    numbers[rows] = arrow.to_numbers(some.cast(pa.float64()), np.float64)


def _chained(parts: Sequence[Cells], kind: Any) -> Cells:
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], kind)


def _is_number(kind: Any) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(kind) for test in tests)
