"""Writes results as Parquet. Typed input keeps its types, and text stays text."""

import io
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from densify._data.arrow_columns import converted, typed_cells, wider_type
from densify._data.columns import Column, NumberColumn
from densify._data.results import Results
from densify._errors import DensifyError
from densify._io.destination import Destination
from densify._io.writer import Printer, is_rounded
from densify._setting_names import setting

GROUP_ROWS = 1 << 17
GROUP_BYTES = 1 << 26


def write_parquet(tables: Iterable[Results], precision: int | None, file: Destination) -> None:
    """Results keep all their digits, unless a `precision` is given."""
    with closing(_Groups(file)) as groups:
        for table in tables:
            cells = [typed_cells(_rounded(column, precision)) for column in table.columns]
            groups.add(pa.Table.from_arrays(cells, names=list(map(_printable, table.names))))
        groups.finish()


class _Sink(io.RawIOBase):
    """Holds what Arrow writes until it is asked to pass it on.

    Arrow ends a file even when a run fails, which would make a part look like the whole.
    """

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])

    def pass_on(self, file: Destination) -> None:
        file.write_packed(b"".join(self.pieces))
        self.pieces.clear()


class _Groups:
    """Gathers batches into row groups of one schema."""

    def __init__(self, file: Destination) -> None:
        self.file = file
        self.waiting: list[Any] = []
        self.sink = _Sink()
        self.writer: Any = None

    def add(self, batch: Any) -> None:
        self.waiting.append(batch)
        rows, size = sum(map(len, self.waiting)), sum(each.nbytes for each in self.waiting)
        if rows >= GROUP_ROWS or size >= GROUP_BYTES:
            self._write_waiting()

    def finish(self) -> None:
        self._write_waiting()
        self.close()
        self.sink.pass_on(self.file)

    def close(self) -> None:
        if self.writer:
            self.writer.close()

    def _write_waiting(self) -> None:
        batches, self.waiting = self.waiting, []
        if not batches:
            return
        if self.writer is None:
            self._start(_common_schema([batch.schema for batch in batches]))
        for batch in batches:
            self._make_room_for(batch)
        self._write(pa.concat_tables([_in_schema(b, self.writer.schema) for b in batches]))

    def _start(self, schema: Any) -> None:
        # Floats are nearly all distinct, and look like noise to a compressor.
        packable = [field.name for field in schema if not pa.types.is_floating(field.type)]
        codecs = dict.fromkeys(schema.names, "none") | dict.fromkeys(packable, "snappy")
        self.sink = _Sink()
        self.writer = pq.ParquetWriter(
            self.sink, schema, use_dictionary=packable, compression=codecs, write_page_checksum=True
        )

    def _write(self, table: Any) -> None:
        for start in range(0, len(table), GROUP_ROWS):
            self.writer.write_table(table.slice(start, GROUP_ROWS))
            self.sink.pass_on(self.file)

    def _make_room_for(self, batch: Any) -> None:
        """Writes the file again in wider types if a batch needs them, as 2.5 does after 2."""
        old = self.writer.schema
        filled = [
            field if cells.null_count < len(cells) else field.with_type(pa.null())
            for field, cells in zip(batch.schema, batch.columns, strict=True)
        ]
        new = _common_schema([old, pa.schema(filled)])
        if new == old:
            return
        self.close()
        if (written := self.file.take_back()) is None:
            before, after = next(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
            raise DensifyError(
                f"column {before.name!r} changes from {before.type} to {after.type} after "
                f"{self.file.name} was begun; name a plain Parquet file with {setting('output')}"
            )
        with written:
            written.write(b"".join(self.sink.pieces))
            self._start(new)
            earlier = pq.ParquetFile(written)
            for group in range(earlier.num_row_groups):
                self._write(_in_schema(earlier.read_row_group(group, use_threads=False), new))


def _common_schema(schemas: list[Any]) -> Any:
    by_column = zip(*(schema.types for schema in schemas), strict=True)
    return pa.schema(zip(schemas[0].names, (wider_type(set(k)) for k in by_column), strict=True))


def _in_schema(table: Any, schema: Any) -> Any:
    return pa.Table.from_arrays(list(map(converted, table.columns, schema.types)), schema=schema)


def _rounded(column: Column, precision: int | None) -> Column:
    if precision is None or not is_rounded(column):
        return column
    texts = Printer(as_json=False, precision=precision, spreadsheet=False).cells(column)
    return NumberColumn(np.array([text or "nan" for text in texts], float))


def _printable(name: str) -> str:
    """A name from the command line may hold bytes that are no text."""
    return name.encode(errors="replace").decode()
