"""Reads Parquet: only the columns that are needed, each in its own type."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from densify._data.columns import Column
from densify._data.table import Origin, Table, concatenated
from densify._errors import DensifyError
from densify._io.csv.extra_headers import HeadingFilter
from densify._io.request import Request, require_few_columns, table_of_some, typed_origin
from densify._io.source import Source, damage_named

PARQUET_SUFFIXES = (".parquet", ".pq")
BATCH_ROWS = 1 << 16
BATCH_CELLS = 1 << 21
BUFFER_BYTES = 1 << 18  # for each column. Without a buffer, Arrow holds a whole row group.
SEARCHED_BYTES = 1 << 22  # A file's optional indexes make the place of a joint this uncertain.
_END_AND_START = b"PAR1PAR1"
UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_BRACKETS = {"left": "[)", "right": "(]", "both": "[]", "neither": "()"}  # by the closed end


@dataclass(frozen=True)
class ParquetPart:
    """Some row groups of a file, for any process that can see the same path."""

    path: str
    names: tuple[str, ...]
    origin: Origin
    wanted: dict[int, int]  # for each column to read, its position in the table and in the file
    row_groups: range
    rows_before: int
    file_size: int | None
    index: range | None = None  # the first column, if pandas kept it as a range in the metadata

    def read(self) -> Table:
        """The rows of these groups."""
        with closing(Source(self.path)) as source:
            if source.size != self.file_size:
                raise DensifyError(
                    f"{self.path} has changed during the run, or is another file on a worker"
                )
            return concatenated(list(self.batches(_opened(source), whole=True)))

    def batches(self, file: Any, whole: bool) -> Iterator[Table]:
        """The same rows from the open file, in at least one table."""
        headings = HeadingFilter(at_start=self.rows_before == 0)
        before = self.rows_before
        for rows, columns in self._columns(file, whole):
            lines = np.arange(before + 1, before + rows + 1)
            if self.index is not None:
                columns[0] = _column_of_range(self.index[before : before + rows])
            before += rows
            yield headings.applied(table_of_some(self.names, columns, self.origin, lines))

    def _columns(self, file: Any, whole: bool) -> Iterator[tuple[int, dict[int, Column]]]:
        import pyarrow as pa

        schema = file.schema_arrow
        own_names, kinds = schema.names, schema.types
        # Arrow chooses by name, and takes a dot for a step into a nested column.
        by_name = len(set(own_names)) == len(own_names) and "." not in "".join(own_names)
        chosen = [own_names[j] for j in self.wanted.values()] if by_name else None
        positions = range(len(self.wanted)) if by_name else self.wanted.values()
        size = min(BATCH_ROWS, BATCH_CELLS // len(self.wanted))
        if any(pa.types.is_nested(kinds[j]) for j in self.wanted.values()):
            size = min(size, max(BATCH_CELLS // _values_in_a_row(file.metadata), 1))
        if whole and all(pa.types.is_primitive(kinds[j]) for j in self.wanted.values()):
            groups = map(file.metadata.row_group, self.row_groups)
            size = max(size, sum(group.num_rows for group in groups))  # It saves joining them.
        any_rows = False
        with damage_named(self.origin.name, "Parquet"):
            batches = file.iter_batches(size, self.row_groups, chosen, use_threads=False)
        while True:
            with damage_named(self.origin.name, "Parquet"):
                if (batch := next(batches, None)) is None:
                    break
                batch.validate(full=True)
            any_rows = True
            pairs = zip(self.wanted, positions, strict=True)
            yield (
                len(batch),
                {j: _column(batch.column(at), schema.field(self.wanted[j])) for j, at in pairs},
            )
        if not any_rows:
            yield (
                0,
                {
                    j: _column(pa.nulls(0, kinds[own]), schema.field(own))
                    for j, own in self.wanted.items()
                },
            )


def read_parquet(source: Source, request: Request) -> Iterator[Table]:
    """The whole file, in batches."""
    file = _opened(source)
    return _whole_file(source, request, file).batches(file, request.whole)


def parquet_parts(source: Source, request: Request) -> Iterator[ParquetPart]:
    """The file in runs of row groups, each of at least a batch of rows if it can be."""
    file = _opened(source)
    whole = _whole_file(source, request, file)
    first, rows_before, rows = 0, 0, 0
    for group in whole.row_groups:
        rows += file.metadata.row_group(group).num_rows
        if rows >= BATCH_ROWS or group == whole.row_groups[-1]:
            yield replace(whole, row_groups=range(first, group + 1), rows_before=rows_before)
            first, rows_before, rows = group + 1, rows_before + rows, 0
    if not whole.row_groups:
        yield whole


def _opened(source: Source) -> Any:
    import pyarrow.parquet as pq

    with damage_named(source.name, "Parquet"):
        data = source.seekable()
        file = pq.ParquetFile(
            data,
            buffer_size=BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, dates past 2262 wrap around.
        )
        if _follows_another(data, file.metadata):
            raise DensifyError(
                f"{source.name} is several Parquet files end to end; name them one by one instead"
            )
    return file


def _values_in_a_row(metadata: Any) -> int:
    """On average, counting each item of a list."""
    if not metadata.num_row_groups:
        return 1
    group = metadata.row_group(0)
    values = sum(group.column(j).num_values for j in range(group.num_columns))
    return max(values // max(group.num_rows, 1), 1)


def _follows_another(data: BinaryIO, metadata: Any) -> bool:
    """Whether files were joined, as by `cat`. The last one's index would point into the first."""
    if not (metadata.num_row_groups and metadata.num_columns):
        return False
    group = metadata.row_group(metadata.num_row_groups - 1)
    last = group.column(group.num_columns - 1)
    rows_end = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
    surplus = data.seek(0, os.SEEK_END) - rows_end - metadata.serialized_size
    start = data.seek(max(surplus - SEARCHED_BYTES, 0))
    return _END_AND_START in data.read(max(surplus - start, 0))


def _whole_file(source: Source, request: Request, file: Any) -> ParquetPart:
    import pyarrow as pa

    from densify._data.arrow import is_string

    with damage_named(source.name, "Parquet"):
        fields = list(file.schema_arrow)
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    # An unnamed index of whole numbers is only what filtering left of pandas' row numbers.
    order = [
        j
        for j, own in enumerate(fields)
        if not (
            own.name in index
            and UNNAMED_INDEX.fullmatch(own.name)
            and pa.types.is_integer(own.type)
            and not _pandas_type(own)
        )
    ]
    if not order:
        raise DensifyError(f"{source.name} is empty: it has no columns")
    # pandas stores its index last, where it would be the default target. In CSV it is first.
    order.sort(key=lambda j: fields[j].name not in index)
    names = tuple(fields[j].name.strip() for j in order)
    worded = [is_string(fields[j].type) for j in order[:2]]
    places = dict(enumerate(order))
    index_name, index_values = _range_index(index, file.metadata.num_rows)
    if index_name in names:
        index_values = None
    if index_values is not None:
        names, worded, places = (index_name, *names), [False, *worded], dict(enumerate(order, 1))
    require_few_columns(source.name, len(names))
    # At least one stored column is read, since the batches give the number of rows.
    chosen = {*request.columns_to_read(names, worded), min(places)}
    wanted = {j: place for j, place in places.items() if j in chosen}
    origin = typed_origin(source.name, request.options, "row")
    path, row_groups = os.path.realpath(source.path), range(file.num_row_groups)
    return ParquetPart(path, names, origin, wanted, row_groups, 0, source.size, index_values)


def _range_index(index: list[Any], rows: int) -> tuple[str, range | None]:
    """The name and the values of a named RangeIndex, which pandas stores as no column."""
    for level in index:
        if isinstance(level, dict) and level.get("name") is not None:
            values = range(level["start"], level["stop"], level["step"])
            if len(values) == rows:  # Another program may have filtered the rows since.
                return str(level["name"]).strip(), values
    return "", None


def _column_of_range(values: range) -> Column:
    from densify._data import arrow
    from densify._data.arrow_columns import ArrowColumn

    return ArrowColumn.of_cells(
        arrow.from_numbers(np.arange(values.start, values.stop, values.step))
    )


def _pandas_type(field: Any) -> tuple[str, dict[str, Any]] | None:
    """The name and the parameters of a pandas extension type, whether or not pandas is loaded."""
    import pyarrow as pa

    if isinstance(field.type, pa.ExtensionType):
        name, parameters = field.type.extension_name, field.type.__arrow_ext_serialize__()
    else:
        metadata = field.metadata or {}
        name = metadata.get(b"ARROW:extension:name", b"").decode()
        parameters = metadata.get(b"ARROW:extension:metadata")
    return (name, json.loads(parameters)) if name.startswith("pandas.") else None


def _column(cells: Any, field: Any) -> Column:
    """A pandas period becomes its first moment, and an interval its text, as in (0, 5]."""
    import pyarrow as pa

    from densify._data.arrow_columns import ArrowColumn

    stored = cells.storage if isinstance(cells, pa.ExtensionArray) else cells
    match _pandas_type(field):
        case ("pandas.period", {"freq": frequency}):
            return ArrowColumn.of_cells(_period_starts(stored, frequency))
        case ("pandas.interval", {"closed": closed}):
            opening, closing = tuple(_BRACKETS[closed])
            texts = [
                ends and f"{opening}{ends['left']}, {ends['right']}{closing}"
                for ends in stored.to_pylist()
            ]
            return ArrowColumn.of_values(texts)
    return ArrowColumn.of_cells(
        stored if isinstance(cells.type, pa.FixedShapeTensorType) else cells
    )


def _period_starts(ordinals: Any, frequency: str) -> Any:
    import pandas as pd
    import pyarrow as pa

    periods = pd.PeriodIndex.from_ordinals(
        ordinals.fill_null(pd.NaT.value).to_numpy(), freq=frequency
    )
    starts = pa.array(periods.start_time)
    is_within_a_day = re.fullmatch(r"\d*(h|min|[mun]?s|[HTSLUN])", frequency)
    return starts if is_within_a_day else starts.cast(pa.date32())
