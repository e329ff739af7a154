"""Between Arrow's arrays and NumPy's or Python's.

All goes through buffers, because `pyarrow.array`, `pyarrow.scalar` and `to_numpy` import pandas,
which takes longer than reading a million numbers.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densify._core.arrays import Array, Bools, Floats, Ints

Cells: TypeAlias = Any  # an Arrow array, whole or in chunks


def from_numbers(values: Array, gaps: Bools | None = None) -> Cells:
    """The same memory as an Arrow array, with nulls at the `gaps`."""
    values = np.ascontiguousarray(values)
    present = None if gaps is None or not gaps.any() else _bits(~gaps)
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
