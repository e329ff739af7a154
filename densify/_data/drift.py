"""Pools the columns of the tables that a drift test compares.

A query must fit its model's schema, or be refused. Here a mismatch is a finding: a column that was
lost or added, or that changed from numbers to text, is kept with a few words on what happened.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Floats
from densify._core.drift.marginals import Variable
from densify._data import cells, dates
from densify._data.schema import ColumnChoice, is_counter, rejoined
from densify._data.spelling import folded, item_names
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, listed, notice
from densify._setting_names import command_only, setting

_SAVED_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # by R or pandas
_TYPE_NAMES = {"categories": "text", "free text": "text", "uneven lists": "lists"}


@dataclass(frozen=True)
class PooledColumn:
    """The cells of all the tables, one after another: numbers, or the numbers of `levels`."""

    name: str
    values: Floats
    levels: tuple[str, ...] | None = None
    time_unit: dates.Unit = "number"

    @property
    def variable(self) -> Variable:
        """As the tests take it."""
        return Variable(self.values, self.levels is not None)


@dataclass(frozen=True)
class Mismatch:
    """A column whose values cannot be compared, and why not."""

    name: str
    change: str


@dataclass(frozen=True)
class _Source:
    """A column of one table."""

    table: Table
    column: int

    @property
    def name(self) -> str:
        return self.table.names[self.column]

    @cached_property
    def kind(self) -> cells.Kind:
        """A few values, not all of them numbers, are levels: a stray word is then a new level."""
        kind = cells.kind_of(self.table, self.column)
        if kind == "numbers":
            try:
                cells.numbers(self.table, self.column)
            except DensifyError:
                if len(_levels([self])) <= cells.MOST_PLAIN_CATEGORIES:
                    return "categories"
        return kind


def pool_columns(
    tables: Sequence[Table], choice: ColumnChoice, taken: Collection[str]
) -> tuple[list[PooledColumn], list[Mismatch]]:
    """The chosen columns of the reference and the new table, or of one table that holds both.

    The columns named in `taken` have other roles.
    """
    matched = _matched(tables)
    excluded = _named(tables, matched, choice.exclude, "exclude")
    categorical = _named(tables, matched, choice.categorical, "categorical")
    if choice.columns is None:
        free = [
            n for n, own in enumerate(matched) if n not in excluded and own[0].name not in taken
        ]
        chosen = _default_columns(matched, free, categorical, len(tables))
    else:
        chosen = [
            n for n in _named(tables, matched, choice.columns, "columns") if n not in excluded
        ]
    pooled: list[PooledColumn] = []
    mismatches, shares_a_column = [], False
    for number in chosen:
        sources = matched[number]
        name = sources[0].name
        if name in taken:
            raise OptionError(f"{name!r} cannot both be compared and name the groups")
        if len(sources) < len(tables):
            is_lost = sources[0].table is tables[0]
            mismatches.append(Mismatch(name, "lost column" if is_lost else "new column"))
            continue
        shares_a_column = True
        sources[0].table.lookup(name)  # Two columns of one name are an error.
        for column in _pooled(sources, number in categorical, choice.date_format):
            if isinstance(column, Mismatch):
                mismatches.append(column)
            else:
                pooled.append(column)
    if not shares_a_column:
        raise DensifyError(_nothing_to_compare(tables, matched))
    return pooled, mismatches


def with_names_of(reference: Table, new: Table) -> Table:
    """The new table under the reference's names, if either has no header: matched by position."""
    if reference.origin.headed and new.origin.headed:
        return new
    if len(reference.names) != len(new.names):
        unheaded, other = (new, reference) if reference.origin.headed else (reference, new)
        raise DensifyError(
            f"{unheaded.origin.name} has no header and {counted(len(unheaded.names), 'column')}, "
            f"but {other.origin.name} has {len(other.names):,}, so they cannot be matched"
        )
    return replace(new, names=reference.names)


def _matched(tables: Sequence[Table]) -> list[list[_Source]]:
    """For each column of any table, where it is. Names that differ only in case are the same."""
    reference, *others = tables
    matched = [[_Source(reference, column)] for column in range(len(reference.names))]
    for table in others:
        unmatched = dict(enumerate(table.names))
        for key in (str, folded):
            places = defaultdict(list)
            for column, name in unmatched.items():
                places[key(name)].append(column)
            for sources in matched:
                if len(sources) == 1 and (alike := places[key(sources[0].name)]):
                    del unmatched[alike[0]]
                    sources.append(_Source(table, alike.pop(0)))
        matched += [[_Source(table, column)] for column in unmatched]
    return matched


def _named(
    tables: Sequence[Table], matched: list[list[_Source]], names: tuple[str, ...], option: str
) -> list[int]:
    """The columns that an option names, in either table."""
    firsts = [sources[0] for sources in matched]
    union = Table(
        tuple(own.name for own in firsts),
        tuple(own.table.columns[own.column] for own in firsts),
        tables[0].origin,
    )
    found = (union.find_all(name, setting(option)) for name in rejoined(union, names))
    return list(dict.fromkeys(number for numbers in found for number in numbers))


def _default_columns(
    matched: list[list[_Source]], free: list[int], categorical: list[int], tables: int
) -> list[int]:
    """All but those that differ between any two tables, such as order numbers and dates.

    A column that only one table has is a finding whatever it holds, unless it is a saved index.
    """
    chosen, left_out = [], defaultdict(list)
    for number in free:
        first = matched[number][0]
        is_alone = len(matched[number]) < tables and not _SAVED_INDEX.fullmatch(first.name)
        is_kept = is_alone or number in categorical
        reason = None if is_kept else _reason_to_leave_out(matched[number])
        if reason is None:
            chosen.append(number)
            continue
        left_out[reason].append(first.name or f"column {first.column + 1}")
    if left_out:
        each = "; ".join(f"{listed(names)} ({reason})" for reason, names in left_out.items())
        notice(f"left out {each}; name a column in {setting('columns')} to compare it")
    return chosen


def _reason_to_leave_out(sources: list[_Source]) -> str | None:
    """The reference decides, so that a column which has turned into row numbers is reported."""
    for source in sources:
        kind = source.kind
        if kind in ("dates", "uneven lists"):
            return kind
        if kind != "empty" and _is_counter(source):
            return "identifiers or counters"
        if kind == "free text":  # Levels that are rare in one table may recur in the two.
            column = _as_categories(sources)
            rows = int(np.count_nonzero(~np.isnan(column.values)))
            return kind if cells.mostly_distinct(len(column.levels or ()), rows) else None
        if kind != "empty":
            return None
    return "empty"


def _is_counter(source: _Source) -> bool:
    try:
        return is_counter(source.table, source.column)
    except DensifyError:  # If a cell that is no number matters, reading the column will say so.
        return False


def _pooled(
    sources: list[_Source], is_categorical: bool, date_format: str | None
) -> Iterator[PooledColumn | Mismatch]:
    """One column, or for a column of lists, one for each place in them."""
    name = sources[0].name
    types = [] if is_categorical else [_type_of(own, date_format) for own in sources]
    filled = list(dict.fromkeys(own for own in types if own != "empty"))
    if filled == ["text"] and _are_times_of_day(sources):
        yield _as_times(sources, "clock", date_format)
    elif is_categorical or filled == ["text"] or _are_codes(sources, types):
        yield _as_categories(sources)
    elif len(filled) > 1:
        yield Mismatch(name, " → ".join(filled))
    elif filled == ["lists"]:
        yield from _as_lists(sources)
    elif filled in (["dates"], ["times of day"]):
        yield _as_times(sources, "date" if filled == ["dates"] else "clock", date_format)
    else:
        yield _as_numbers(sources)


def _type_of(source: _Source, date_format: str | None) -> str:
    kind = source.kind
    if kind == "dates" or date_format is not None:
        unit = dates.unit_of(source.table, source.column, date_format)
        if unit != "number":
            return "times of day" if unit == "clock" else "dates"
    return "text" if kind == "dates" else _TYPE_NAMES.get(kind, kind)


def _are_times_of_day(sources: list[_Source]) -> bool:
    """Whether they are many clock times. A few, such as the starts of shifts, are levels."""
    units = {dates.unit_of(own.table, own.column) for own in sources if own.kind != "empty"}
    return units == {"clock"} and len(_levels(sources)) > cells.MOST_PLAIN_CATEGORIES


def _are_codes(sources: list[_Source], types: list[str]) -> bool:
    """Whether one table's few numbers are levels of the other's text: 1 and 2 of 1, 2 and 3+."""
    if set(types) != {"numbers", "text"}:
        return False
    numbers, texts = (_levels([sources[types.index(own)]]) for own in ("numbers", "text"))
    is_shared = cells.codes_of(numbers, texts) != cells.NO_LABEL
    return len(numbers) <= cells.MOST_PLAIN_CATEGORIES and bool(is_shared.any())


def _levels(sources: list[_Source]) -> tuple[str, ...]:
    texts = [text for own in sources for text in cells.coded(own.table, own.column).levels]
    return cells.levels_of(
        texts, frozenset().union(*(own.table.origin.missing_texts for own in sources))
    )


def _as_categories(sources: list[_Source]) -> PooledColumn:
    levels = _levels(sources)
    coded = [cells.coded(own.table, own.column) for own in sources]
    codes = np.concatenate([cells.codes_of(own.levels, levels)[own.codes] for own in coded])
    return PooledColumn(sources[0].name, np.where(codes == cells.NO_LABEL, np.nan, codes), levels)


def _as_numbers(sources: list[_Source]) -> PooledColumn | Mismatch:
    """All are read in the reference's style. Bare numbers are taken to be in the other's unit."""
    first = sources[0]
    style = cells.number_style(first.table, first.column)
    parts, units = [], []
    for own in sources:
        parts.append(cells.numbers(own.table, own.column, None if own is first else style))
        units.append(cells.unit_of(own.table, own.column, parts[-1]))
    if len(named := [unit for unit in dict.fromkeys(units) if unit]) > 1:
        return Mismatch(first.name, "unit " + " → ".join(named))
    return PooledColumn(first.name, np.concatenate(parts))


def _as_times(sources: list[_Source], unit: dates.Unit, date_format: str | None) -> PooledColumn:
    parts = []
    for own in sources:
        parts.append(dates.read_times(own.table, own.column, unit, date_format))
        date_format = parts[-1].date_format
    values = np.concatenate([part.values for part in parts])
    return PooledColumn(sources[0].name, values, time_unit=parts[0].unit)


def _as_lists(sources: list[_Source]) -> Iterator[PooledColumn | Mismatch]:
    name = sources[0].name
    lengths = [cells.list_length(own.table, own.column) for own in sources if own.kind != "empty"]
    if len(set(lengths)) > 1:
        yield Mismatch(name, "length of lists " + " → ".join(map(str, lengths)))
        return
    length = max(*lengths, 1)
    vectors = np.concatenate([cells.vectors(own.table, own.column, length) for own in sources])
    for item, values in zip(item_names(name, length), vectors.T, strict=True):
        yield PooledColumn(item, values.astype(float))


def _nothing_to_compare(tables: Sequence[Table], matched: list[list[_Source]]) -> str:
    reference, new = tables[0], tables[-1]
    shared = [sources[0].name for sources in matched if len(sources) == len(tables)]
    if shared:
        return (
            f"no column is left to compare; name some of {listed(shared)} in {setting('columns')}"
        )
    layout = f"{setting('delimiter')} or {setting('skip_rows')}"
    return (
        f"{reference.origin.name} and {new.origin.name} share no column: one has "
        f"{listed(reference.names)}, and the other {listed(new.names)}"
        + command_only(f"; if they were misread, use {layout}")
    )
