"""Reads JSON Lines: one object on each line, whose keys name the columns."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from densify._core.arrays import Ints
from densify._data.columns import LARGEST_WHOLE, CodedColumn, Column
from densify._data.table import Table
from densify._errors import DensifyError
from densify._feedback import listed, warn
from densify._io.csv.extra_headers import HeadingFilter
from densify._io.request import Request, require_few_columns, table_of_some, typed_origin
from densify._io.source import Block, Source, TextBlocks


@dataclass(frozen=True)
class _Records:
    """The objects of one block, by key."""

    columns: dict[str, Column]
    lines: Ints


def read_json_lines(source: Source, request: Request) -> Iterator[Table]:
    """A key that an object lacks is a missing value. A stream keeps its first columns."""
    batches = _blocks_of_records(source, request)
    first = list(batches) if request.whole else [next(batches)]
    keys: list[str] = []
    for records in first:
        keys = _merged(keys, list(records.columns))
    if not keys:
        raise DensifyError(f"{source.name} is empty: its objects have no keys")
    if request.whole and _is_one_object_of_tables(first):
        raise DensifyError(
            f"{source.name} is a single JSON object, not JSON Lines; save one object for each row, "
            "as pandas does with to_json(orient='records', lines=True)"
        )
    names = tuple(key.strip() for key in keys)
    wanted = request.columns_to_read(names, [True, True])
    origin, headings = typed_origin(source.name, request.options, "line"), HeadingFilter()
    for records in (each for some in (first, batches) for each in some):
        if late := records.columns.keys() - set(keys):
            warn(f"{source.name}: {listed(sorted(late))} is not in its first lines, so is left out")
        missing = CodedColumn.constant("", len(records.lines))
        columns = {j: records.columns.get(keys[j], missing) for j in wanted}
        yield headings.applied(table_of_some(names, columns, origin, records.lines))


def _is_one_object_of_tables(batches: list[_Records]) -> bool:
    """Whether there is one record, whose values are columns or a list of rows."""
    if sum(len(records.lines) for records in batches) != 1:
        return False
    cells = [
        text for records in batches for own in records.columns.values() for text in own.texts()
    ]
    nested = [cell.startswith(("[", "{")) for cell in cells]
    return all(nested) or any(cell.startswith(("[{", "[[")) for cell in cells)


def _blocks_of_records(source: Source, request: Request) -> Iterator[_Records]:
    blocks = TextBlocks(source, request.options.encoding)
    earlier = None
    while block := blocks.next_block():
        records = _by_arrow(block, earlier) if earlier and blocks.is_large else None
        earlier = records or _by_python(block, source.name)
        blocks.size_blocks(request.whole)
        yield earlier


def _by_arrow(block: Block, earlier: _Records) -> _Records | None:
    """The quick way, for a block whose keys and types are those of the block before it."""
    import pyarrow as pa
    import pyarrow.json as arrow_json

    from densify._data.arrow_columns import ArrowColumn, typed_cells

    # Left to itself, Arrow would respell any text that looks like a date.
    schema = pa.schema({key: typed_cells(own).type for key, own in earlier.columns.items()})
    data, lines = block.data, block.line_numbers()
    reading = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    if not data.startswith(b"{") or data.count(b"}\n{") != len(lines) - 1:
        return None  # Arrow would pass over a line break in an object, and over a blank line.
    try:
        table = arrow_json.read_json(pa.BufferReader(data), reading, parsing)
    except pa.ArrowInvalid:
        return None
    columns: dict[str, Column] = {key: ArrowColumn(table[key]) for key in earlier.columns}
    floats = (column.array() for column in columns.values() if not column.is_text)
    has_long_ids = any(np.any(np.abs(values) >= LARGEST_WHOLE) for values in floats)
    return None if len(table) != len(lines) or has_long_ids else _Records(columns, lines)


def _by_python(block: Block, name: str) -> _Records:
    from densify._data.arrow_columns import ArrowColumn

    numbered = [pair for pair in zip(block.numbers, block.lines(), strict=True) if pair[1].strip()]
    objects = [_object(text, f"{name}, line {line}") for line, text in numbered]
    keys: list[str] = []
    for own_keys in dict.fromkeys(map(tuple, objects)):
        keys = _merged(keys, list(own_keys))
        require_few_columns(name, len(keys))
    if numbered:
        _warn_of_duplicates(numbered[0][1], name)
    columns: dict[str, Column] = {
        key: ArrowColumn.of_values([record.get(key) for record in objects]) for key in keys
    }
    return _Records(columns, np.array([line for line, _ in numbered], np.intp))


def _object(text: str, place: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        value, cause = None, f"this is not JSON ({getattr(error, 'msg', error)})"
    else:
        cause = "this is not a JSON object"
    if isinstance(value, dict):
        return value
    if text.lstrip().startswith("["):
        raise DensifyError(f"{place}: an array is not JSON Lines; `jq -c '.[]'` converts it")
    raise DensifyError(f"{place}: {cause}; in JSON Lines, each line must hold one whole object")


def _warn_of_duplicates(text: str, name: str) -> None:
    keys = Counter(key for key, _ in json.loads(text, object_pairs_hook=list))
    if repeated := [key for key, count in keys.items() if count > 1]:
        warn(f"{name}: duplicate key {listed(repeated)}; only its last value is read")


def _merged(keys: list[str], more: list[str]) -> list[str]:
    """The keys, with each new one after the key that it follows in `more`.

    Writers leave out the keys of missing values, and the last column is the default target.
    """
    known = set(keys)
    following: dict[str | None, list[str]] = {}
    anchor = None
    for key in more:
        if key in known:
            anchor = key
        else:
            following.setdefault(anchor, []).append(key)
    merged = following.get(None, [])
    for key in keys:
        merged += [key, *following.get(key, [])]
    return merged
