"""Typed Arrow cells as the text that a CSV file of the same table would hold."""

import datetime
import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densify._core.arrays import Floats
from densify._data import arrow
from densify._data.arrow import Cells
from densify._data.dates import duration_text
from densify._options.parsers import number_text

# Between these sizes, Arrow and Python both print a float without an exponent.
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-4, 1e10


def as_texts(cells: Cells) -> Cells:
    """Chunked strings without nulls or padding."""
    texts = [_chunk_texts(chunk) for chunk in arrow.chunks_of(cells)]
    return pa.chunked_array(texts, pa.string())


def as_doubles(cells: Cells) -> Floats:
    """Typed numbers, with NaN for null. A float32 is read as printed: 0.1, not 0.1000000015."""
    if cells.type == pa.float32() or pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string())
    return arrow.to_numbers(cells.cast(pa.float64(), safe=False), np.float64)


def exact_texts(values: Floats) -> Cells:
    """`number_text` of each value."""
    sizes = np.abs(values)
    texts = _filled(arrow.from_numbers(values, np.isnan(values)).cast(pa.string()))
    has_exponent = (sizes >= LARGEST_PLAIN) | ((sizes > 0) & (sizes < SMALLEST_PLAIN))
    return arrow.patched(texts, has_exponent, lambda rows: map(number_text, values[rows].tolist()))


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
    if arrow.is_number_list(kind):
        return _list_texts(chunk)
    if any(test(kind) for test in (types.is_date, types.is_time, types.is_timestamp)):
        with suppress(pa.ArrowInvalid):  # Arrow may not know the time zone.
            texts = chunk.cast(pa.string())
            return _filled(pc.replace_substring_regex(texts, r"\.0+($|[-+Z])", r"\1"))
    return arrow.from_texts(map(value_text, chunk.to_pylist()))


def _decimal_texts(chunk: Cells) -> Cells:
    """Without the exponent that Arrow gives to small decimals, as in 0E-10."""
    texts = _filled(chunk.cast(pa.string()))
    has_exponent = arrow.to_bools(pc.match_substring(texts, "E"))
    return arrow.patched(
        texts, has_exponent, lambda rows: (f"{chunk[row].as_py():f}" for row in rows.tolist())
    )


def _list_texts(chunk: Cells) -> Cells:
    """As JSON arrays, in which a number that is not finite is null."""
    values, lengths = pc.list_flatten(chunk), arrow.list_lengths(chunk)
    if values.type == pa.float16():
        values = values.cast(pa.float32())
    null, opening, comma, closing, nothing = map(arrow.text_scalar, ("null", "[", ", ", "]", ""))
    texts = pc.coalesce(arrow.nulled(values, pc.invert(pc.is_finite(values))).cast("string"), null)
    lists = arrow.from_lists(texts, np.nan_to_num(lengths).astype(np.intp), np.isnan(lengths))
    return _filled(
        pc.binary_join_element_wise(opening, pc.binary_join(lists, comma), closing, nothing)
    )


def _filled(texts: Cells) -> Cells:
    return pc.coalesce(texts, arrow.text_scalar("")) if texts.null_count else texts
