"""The one entry for input: any files, in any format, as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from densify._data import cells
from densify._data.columns import CodedColumn, NumberColumn
from densify._data.spelling import folded
from densify._data.table import Origin, Table, concatenated
from densify._errors import DensifyError
from densify._feedback import counted, listed, listener, warn
from densify._io.base import LAYOUT_OPTIONS, Format, Part, ReadPart
from densify._io.folders import InputFile, input_files
from densify._io.formats import format_of
from densify._io.request import Expected, ReadOptions, Request
from densify._io.source import Source
from densify._setting_names import setting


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
    order: tuple[int, ...]
    origin: Origin

    def read(self) -> Table:
        table = self.part.read()
        columns = tuple(table.columns[j] for j in self.order)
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


def _order_of(part: Part, names: tuple[str, ...], first: Origin) -> tuple[int, ...]:
    """Where each column of the first file is in a later one."""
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
    if lacking := [names[j] for key, j in ours.items() if key not in theirs]:
        faults.append(f"lacks {listed(lacking)}")
    if extra := [part.names[j] for key, j in theirs.items() if key not in ours]:
        faults.append(f"has {listed(extra)} as well")
    if faults:
        raise DensifyError(
            f"{name} does not have the columns of {first.name}: it {', and '.join(faults)}; "
            "files that are read as one table need the same columns, in any order"
        )
    return tuple(theirs[key] for key in ours)


def _keys(names: Sequence[str], exactly: bool) -> dict[tuple[str, int], int]:
    """Each column's position, by its name and by how many columns before it have that name."""
    seen: Counter[str] = Counter()
    positions = {}
    for j, name in enumerate(names if exactly else map(folded, names)):
        positions[name, seen[name]] = j
        seen[name] += 1
    return positions


def _with_one_decimal_mark(batches: list[Table]) -> list[Table]:
    """A table has one mark. Where only some files use the comma, their numbers are read now."""
    marks = {batch.origin.decimal for batch in batches}
    if "," not in marks or len(marks) == 1:
        return batches
    files = (concatenated(list(own)) for _, own in groupby(batches, attrgetter("origin")))
    return [_without_commas(file) if file.origin.decimal == "," else file for file in files]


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
