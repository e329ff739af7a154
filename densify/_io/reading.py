"""The one entry for input: any files and folders, in any format, as one table.

A file's format is known by its first bytes; a new format is a module with its reader, and a line in
`FORMATS`. A folder stands for its files, and its `key=value` folders give columns (Hive
partitioning). `pyarrow.dataset` is not used for that, since the files may be in any of our formats.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from urllib.parse import unquote

from densify._data import cells
from densify._data.columns import CodedColumn, NumberColumn
from densify._data.spelling import folded
from densify._data.table import Origin, Table, concatenated
from densify._errors import DensifyError
from densify._feedback import counted, listed, listener, warn
from densify._io.compression import unpacked_name
from densify._io.csv.reader import read_csv
from densify._io.json_lines import read_json_lines
from densify._io.parquet import PARQUET_SUFFIXES, UNNAMED_INDEX, parquet_parts, read_parquet
from densify._io.request import (
    LAYOUT_OPTIONS,
    Expected,
    Format,
    Part,
    ReadOptions,
    ReadPart,
    Request,
)
from densify._io.source import Source
from densify._io.workbook import read_workbook
from densify._setting_names import setting

_PARQUET = rb"PAR1[^\s -~]"
_ZIP_OR_OLD_OFFICE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_OBJECT_START = rb'\{\s*(\}|"[^"\n]*"\s*:)'
# An object on the second line counts too, so that a faulty first line is named as one.
_JSON = rb"(\xef\xbb\xbf)?\s*(\[\s*)?%s|.*\n(?=.*\}\r?\n)%s" % (_OBJECT_START, _OBJECT_START)

FORMATS = (
    Format("Parquet", _PARQUET, read_parquet, suffixes=PARQUET_SUFFIXES, parts=parquet_parts),
    Format(
        "Excel", _ZIP_OR_OLD_OFFICE, read_workbook, ("sheet", "skip_rows", "header"), (".xlsx",)
    ),
    Format("JSON Lines", _JSON, read_json_lines, ("encoding",)),
    Format("delimited text", rb"", read_csv, ("delimiter", "skip_rows", "header", "encoding")),
)


_OTHER_FORMATS = {
    rb"PARE[^\s -~]": "an encrypted Parquet file",
    rb"ARROW1\0\0": "an Arrow (Feather) file",
    rb"\x93NUMPY": "a NumPy array",
    rb"SQLite format 3\0": "an SQLite database",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive",
}

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}

_Positions = dict[tuple[str, int], int]


@dataclass(frozen=True)
class InputFile:
    """A file to read, and the value of each partition column in all its rows."""

    path: str
    partitions: dict[str, str] = field(default_factory=dict)


def read_table(paths: Sequence[str], request: Request) -> Table:
    """All the rows of the files."""
    batches = list(read_batches(paths, replace(request, whole=True)))
    table = concatenated(_with_one_decimal_mark(batches))
    if not len(table):
        raise DensifyError(f"{table.origin.name} has a header but no rows")
    return table


def read_batches(paths: Sequence[str], request: Request) -> Iterator[Table]:
    """At least one table, which may be empty. Memory does not grow with the files."""
    return (part.read() for part in _parts(paths, request, unread=False))


def read_parts(paths: Sequence[str], request: Request) -> Iterator[Part]:
    """The same rows as `read_batches`. Where the format allows it, they are still to be read."""
    return _parts(paths, request, unread=True)


@dataclass(frozen=True)
class _Reordered:
    """A part of a later file, with its columns named and ordered as in the first file."""

    part: Part
    names: tuple[str, ...]
    order: tuple[int | None, ...]
    origin: Origin

    def read(self) -> Table:
        table = self.part.read()
        columns = tuple(
            CodedColumn.constant("", len(table)) if j is None else table.columns[j]
            for j in self.order
        )
        return Table(self.names, columns, self.origin, table.lines)


@dataclass(frozen=True)
class _Partitioned:
    """A part with the columns that its folders' names hold, after its own."""

    part: Part
    partitions: dict[str, str]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.part.names, *self.partitions)

    @property
    def origin(self) -> Origin:
        return self.part.origin

    def read(self) -> Table:
        table = self.part.read()
        added = (CodedColumn.constant(value, len(table)) for value in self.partitions.values())
        return replace(table, names=self.names, columns=(*table.columns, *added))


def _parts(paths: Sequence[str], request: Request, unread: bool) -> Iterator[Part]:
    first: tuple[tuple[str, ...], Origin] | None = None
    files = input_files(paths)
    if len(files) > 1:
        request = replace(request, only_file=False)
    for part in _partitioned_parts(files[0], request, unread):
        first = first or (part.names, part.origin)
        yield part
    assert first
    names, origin = first
    later = _for_later_files(request, names, origin)
    for file in files[1:]:
        order = None
        for part in _partitioned_parts(file, later, unread):
            order = order or _order_of(part, names, origin)
            yield _Reordered(part, names, order, replace(part.origin, headed=origin.headed))


def _partitioned_parts(file: InputFile, request: Request, unread: bool) -> Iterator[Part]:
    for part in _file_parts(file.path, request, unread):
        lacking = {key: value for key, value in file.partitions.items() if key not in part.names}
        yield _Partitioned(part, lacking) if lacking else part


def _file_parts(path: str, request: Request, unread: bool) -> Iterator[Part]:
    with (
        closing(Source(path)) as source,
        listener().progress(f"Reading {source.name}", source.size) as advance,
    ):
        kind = format_of(source)
        if request.only_file:
            _warn_of_idle_options(source.name, kind, request.options)
        if unread and kind.parts and source.is_on_disk:
            yield from kind.parts(source, request)
            return
        for table in kind.read(source, request):
            yield ReadPart(table)
            advance(source.position)


def _warn_of_idle_options(name: str, kind: Format, options: ReadOptions) -> None:
    for option in LAYOUT_OPTIONS:
        value = getattr(options, option)
        if value is not None and option not in kind.options:
            given = setting("no_header" if value is False else option)
            warn(f"{given} has no effect on {name}, which is read as {kind.name}")


def _for_later_files(request: Request, names: tuple[str, ...], first: Origin) -> Request:
    """Each file may have a dialect of its own, and may lack the header, as `split` leaves it."""
    if not first.headed:
        return request
    categories = request.expected.categories if request.expected else frozenset()
    needed = request.needed.settled(names) if request.needed else None
    return replace(request, expected=Expected(names, categories, first), needed=needed)


def _order_of(part: Part, names: tuple[str, ...], first: Origin) -> tuple[int | None, ...]:
    """Where each column of the first file is in a later one. An unnamed index may be in either."""
    name = part.origin.name
    if not part.origin.headed:
        if len(part.names) != len(names):
            raise DensifyError(
                f"{name} has no header and {counted(len(part.names), 'column')}, but "
                f"{first.name} has {len(names):,}; files that are read as one table need the "
                "same columns"
            )
        return tuple(range(len(names)))
    exactly = Counter(part.names) == Counter(names)
    theirs, ours = _keys(part.names, exactly), _keys(names, exactly)
    faults = []
    if lacking := _unmatched(names, ours, theirs):
        faults.append(f"lacks {listed(lacking)}")
    if extra := _unmatched(part.names, theirs, ours):
        faults.append(f"has {listed(extra)} as well")
    if faults:
        raise DensifyError(
            f"{name} does not have the columns of {first.name}: it {', and '.join(faults)}; "
            "files that are read as one table need the same columns, in any order"
        )
    return tuple(map(theirs.get, ours))


def _unmatched(names: Sequence[str], own: _Positions, other: _Positions) -> list[str]:
    absent = (names[j] for key, j in own.items() if key not in other)
    return [name for name in absent if not UNNAMED_INDEX.fullmatch(name)]


def _keys(names: Sequence[str], exactly: bool) -> _Positions:
    """Each column's position, by its name and by how many columns before it have that name."""
    seen: Counter[str] = Counter()
    positions = {}
    for j, name in enumerate(names if exactly else map(folded, names)):
        positions[name, seen[name]] = j
        seen[name] += 1
    return positions


def _with_one_decimal_mark(batches: list[Table]) -> list[Table]:
    """A table has one mark. Where only some files use the comma, their numbers are read now."""
    batches = _with_shown_marks(batches)
    marks = {batch.origin.decimal for batch in batches}
    if "," not in marks or len(marks) == 1:
        return batches
    files = (concatenated(list(own)) for _, own in groupby(batches, attrgetter("origin")))
    return [_without_commas(file) if file.origin.decimal == "," else file for file in files]


def _with_shown_marks(batches: list[Table]) -> list[Table]:
    """A file whose cells show no decimal mark takes that of a file with the same delimiter.

    The comma does not count, since it is also the delimiter of typed formats.
    """
    origins = (batch.origin for batch in batches)
    shown = {own.delimiter: own.decimal for own in origins if not own.decimal_guessed}
    shown.pop(",", None)
    return [
        replace(batch, origin=replace(batch.origin, decimal=shown[batch.origin.delimiter]))
        if batch.origin.decimal_guessed and batch.origin.delimiter in shown
        else batch
        for batch in batches
    ]


def _without_commas(table: Table) -> Table:
    columns = list(table.columns)
    for j, column in enumerate(columns):
        if column.is_list or not column.is_text:
            continue
        is_marked = column.contains(",").any() or column.contains(".").any()
        if is_marked and cells.kind_of(table, j) == "numbers":
            columns[j] = NumberColumn(cells.numbers(table, j), exact=True)
    origin = replace(table.origin, decimal=None, decimal_given=False)
    return replace(table, columns=tuple(columns), origin=origin)


def format_of(source: Source) -> Format:
    """The first format whose signature the source has."""
    for signature, name in _OTHER_FORMATS.items():
        if re.match(signature, source.head):
            raise DensifyError(
                f"cannot read {source.name}: it is {name}; save its table as CSV or plain Parquet"
            )
    for candidate in FORMATS:
        if re.match(candidate.signature, source.head):
            return candidate
        if source.head and unpacked_name(source.path).endswith(candidate.suffixes):
            raise DensifyError(
                f"cannot read {source.name}: it does not start as {candidate.name} files do, so it "
                "is misnamed or damaged; if it is text, give it a name that ends in .csv"
            )
    raise AssertionError("any file can be tried as delimited text")


def input_files(paths: Sequence[str]) -> list[InputFile]:
    """The files that the paths name or hold.

    Within a named folder, every `key=value` gives a column. Above it, or above a named file, a key
    does so only if its value differs between the paths, as in `sales/*/*.parquet`.
    """
    above = [
        _partitions(Path(path).parts if _is_folder(path) else Path(path).parent.parts)
        for path in paths
    ]
    varying = [key for key in above[0] if _varies([own.get(key) for own in above])]
    files = []
    for path, own in zip(paths, above, strict=True):
        outer = {key: own[key] for key in varying}
        if not _is_folder(path):
            files.append(InputFile(path, outer))
            continue
        if not (inside := list(_files_in(Path(path)))):
            raise DensifyError(f"cannot read {path}: the folder holds no data file")
        for file in inside:
            files.append(
                InputFile(str(file), outer | _partitions(file.parent.relative_to(path).parts))
            )
    return files


def _is_folder(path: str) -> bool:
    return path != "-" and os.path.isdir(path)  # noqa: PTH112 - Path("") is a folder


def _varies(values: list[str | None]) -> bool:
    return None not in values and len(set(values)) > 1


def _partitions(folders: Sequence[str]) -> dict[str, str]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder[1:])
    return {key: "" if value == NULL_PARTITION else value.strip() for key, value in pairs}


def _files_in(folder: Path) -> Iterator[Path]:
    """In natural order, without empty files, and without names that start with `_` or `.`."""
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
        for entry in entries:
            if entry.name in TRANSACTION_LOGS:
                raise DensifyError(
                    f"cannot read {folder}: it is a {TRANSACTION_LOGS[entry.name]} table, whose "
                    "files may hold deleted rows; export it as plain Parquet"
                )
        for entry in entries:
            if entry.name.startswith(("_", ".")):
                continue
            if entry.is_dir():
                yield from _files_in(entry)
            elif entry.stat().st_size:
                yield entry
    except OSError as error:
        raise DensifyError(f"cannot read {error.filename}: {error.strerror}") from None


def _natural_order(path: Path) -> list[str | int]:
    """So that part-2 comes before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]
