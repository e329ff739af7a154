"""Converts Arrow's arrays to and from NumPy's, and to the text that a CSV file would hold.

All goes through buffers, because `pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas,
which takes longer than reading a million numbers.
"""

import datetime
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._data.spelling import duration_text
from densify._options.parsers import number_text

Cells: TypeAlias = Any  # an Arrow array, whole or in chunks

# Between these sizes, Arrow and Python both print a float without an exponent.
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-4, 1e10


def from_numbers(values: Array, missing: Bools | None = None) -> Cells:
    """The same memory as an Arrow array, with nulls at the `missing`."""
    values = np.ascontiguousarray(values)
    present = None if missing is None or not missing.any() else _bits(~missing)
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [present, data])


def from_texts(texts: Iterable[str]) -> Cells:
    """An Arrow array of strings."""
    encoded = [text.encode(errors="surrogateescape") for text in texts]
    ends = np.cumsum([0, *map(len, encoded)]).astype(np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def text_scalar(text: str) -> Any:
    """One string, as Arrow's functions take it."""
    return from_texts([text])[0]


def chunks_of(cells: Cells) -> list[Cells]:
    """The whole arrays that make up the cells."""
    return list(cells.chunks) if isinstance(cells, pa.ChunkedArray) else [cells]


def to_numbers(cells: Cells, dtype: type) -> Array:
    """Cells of that type as a NumPy array, which may be read-only. Null floats become NaN."""
    parts = []
    for chunk in filter(len, chunks_of(cells)):
        values: Array = np.frombuffer(chunk.buffers()[1], dtype, chunk.offset + len(chunk))
        values = values[chunk.offset :]
        if chunk.null_count:
            values = np.where(to_bools(chunk.is_null()), np.nan, values)
        parts.append(values)
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([np.empty(0, dtype), *parts])


def to_bools(cells: Cells) -> Bools:
    """Booleans without nulls, as a NumPy array."""
    return to_numbers(cells.cast(pa.uint8()), np.uint8).astype(bool)


def text_bytes(texts: Cells) -> memoryview:
    """The strings of one whole array, end to end."""
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)
    return memoryview(data or b"")[ends[texts.offset] : ends[-1]]


def is_among(texts: Cells, wanted: Iterable[str]) -> Cells:
    """Arrow booleans: which of the strings are wanted ones."""
    return pc.is_in(texts, value_set=from_texts(wanted))


def starts_among(texts: Cells, wanted: Iterable[str]) -> bool:
    """Whether any string of one whole array may be a wanted one, judged by its first byte."""
    starts = [text.encode(errors="surrogateescape")[:1] for text in wanted]
    data = np.frombuffer(text_bytes(texts), np.uint8)
    if b"" in starts or not len(data):
        return True
    offsets = np.frombuffer(texts.buffers()[1], np.int32, texts.offset + len(texts))[texts.offset :]
    first_bytes = data.take(offsets - offsets[0], mode="clip")
    return bool(np.bincount(first_bytes, minlength=256)[list(map(ord, starts))].any())


def nulled(cells: Cells, where: Cells) -> Cells:
    """The cells, with nulls where the Arrow booleans are true."""
    # Given a null scalar and a slice of strings, older versions of Arrow garble the strings.
    return pc.if_else(where, pa.nulls(len(cells), cells.type), cells)


def patched(texts: Cells, where: Bools, better: Callable[[Ints], Iterable[str]]) -> Cells:
    """One whole array of strings, with `better(rows)` in the rows that Arrow gets wrong."""
    if not where.any():
        return texts
    replacements = from_texts(better(np.flatnonzero(where)))
    return pc.replace_with_mask(texts, from_numbers(where), replacements)


def taken(cells: Cells, rows: Ints) -> Cells:
    """Some rows of a chunked array. Arrow's own `take` would first join all the chunks."""
    if cells.num_chunks <= 1:
        return cells.take(from_numbers(rows))
    order = np.argsort(rows, kind="stable")
    starts = np.cumsum([0, *map(len, cells.chunks)])
    by_chunk = np.split(rows[order], np.searchsorted(rows[order], starts[1:-1]))
    pieces = [
        chunk.take(from_numbers(own - start))
        for chunk, own, start in zip(cells.chunks, by_chunk, starts, strict=False)
    ]
    ascending = pa.chunked_array(pieces, cells.type)
    if np.all(rows[:-1] <= rows[1:]):
        return ascending
    return ascending.take(from_numbers(np.argsort(order)))


def is_number_list(kind: Any) -> bool:
    """Whether an Arrow type holds a list of numbers in each cell."""
    types = pa.types
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return False
    return bool(types.is_floating(kind.value_type) or types.is_integer(kind.value_type))


def from_lists(values: Cells, lengths: Ints, missing: Bools) -> Cells:
    """Lists of these lengths, cut from one whole array. The `missing` ones have length 0."""
    offsets = from_numbers(np.r_[0, np.cumsum(lengths)].astype(np.int32))
    return pa.ListArray.from_arrays(offsets, values, mask=from_numbers(missing))


def list_lengths(lists: Cells) -> Floats:
    """NaN for a null."""
    return to_numbers(pc.list_value_length(lists).cast(pa.float64()), np.float64)


def list_values(lists: Cells) -> Floats:
    """The numbers of all the lists, end to end. Those of 32 bits stay so, to save memory."""
    values = pc.list_flatten(lists)
    if values.type == pa.float32():
        return to_numbers(values, np.float32)
    return to_numbers(values.cast(pa.float64(), safe=False), np.float64)


def _bits(flags: Bools) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def as_texts(cells: Cells) -> Cells:
    """Chunked strings without nulls or padding."""
    texts = [_chunk_texts(chunk) for chunk in chunks_of(cells)]
    return pa.chunked_array(texts, pa.string())


def as_doubles(cells: Cells) -> Floats:
    """Typed numbers, with NaN for null. A float32 is read as printed: 0.1, not 0.1000000015."""
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())
    return to_numbers(cells.cast(pa.float64(), safe=False), np.float64)


def exact_texts(values: Floats) -> Cells:
    """`number_text` of each value."""
    sizes = np.abs(values)
    texts = _filled(from_numbers(values, np.isnan(values)).cast(pa.string()))
    has_exponent = (sizes >= LARGEST_PLAIN) | ((sizes > 0) & (sizes < SMALLEST_PLAIN))
    return patched(texts, has_exponent, lambda rows: map(number_text, values[rows].tolist()))


def value_text(value: Any) -> str:
    """One value of a typed file."""
    if value is None:
        return ""
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, bool | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.timedelta):
        return duration_text(value.total_seconds())
    return str(value).strip().encode(errors="replace").decode()  # JSON may hold half an emoji.


def is_string(kind: Any) -> bool:
    """Whether an Arrow type holds text."""
    if pa.types.is_dictionary(kind):
        return is_string(kind.value_type)
    return kind in (pa.string(), pa.large_string())


def _chunk_texts(chunk: Cells) -> Cells:
    kind, types = chunk.type, pa.types
    if types.is_dictionary(kind):
        return _filled(_chunk_texts(chunk.dictionary).take(chunk.indices))
    if types.is_floating(kind):
        return exact_texts(as_doubles(chunk))
    if is_string(kind):
        return _filled(pc.utf8_trim_whitespace(chunk.cast(pa.string())))
    if types.is_integer(kind) or types.is_boolean(kind):
        return _filled(chunk.cast(pa.string()))
    if types.is_decimal(kind):
        return _decimal_texts(chunk)
    if is_number_list(kind):
        return _list_texts(chunk)
    if any(test(kind) for test in (types.is_date, types.is_time, types.is_timestamp)):
        with suppress(pa.ArrowInvalid):  # Arrow may not know the time zone.
            texts = chunk.cast(pa.string())
            return _filled(pc.replace_substring_regex(texts, r"\.0+($|[-+Z])", r"\1"))
    return from_texts(map(value_text, chunk.to_pylist()))


def _decimal_texts(chunk: Cells) -> Cells:
    """Without the exponent that Arrow gives to small decimals, as in 0E-10."""
    texts = _filled(chunk.cast(pa.string()))
    has_exponent = to_bools(pc.match_substring(texts, "E"))
    return patched(
        texts, has_exponent, lambda rows: (f"{chunk[row].as_py():f}" for row in rows.tolist())
    )


def _list_texts(chunk: Cells) -> Cells:
    """As JSON arrays, in which a number that is not finite is null."""
    values, lengths = pc.list_flatten(chunk), list_lengths(chunk)
    if values.type == pa.float16():
        values = values.cast(pa.float32())
    null, opening, comma, closing, nothing = map(text_scalar, ("null", "[", ", ", "]", ""))
    texts = pc.coalesce(nulled(values, pc.invert(pc.is_finite(values))).cast("string"), null)
    lists = from_lists(texts, np.nan_to_num(lengths).astype(np.intp), np.isnan(lengths))
    return _filled(
        pc.binary_join_element_wise(opening, pc.binary_join(lists, comma), closing, nothing)
    )


def _filled(texts: Cells) -> Cells:
    return pc.coalesce(texts, text_scalar("")) if texts.null_count else texts
