"""Groups of rows, named by one column or by several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from densify._core.arrays import Bools, Ints
from densify._core.records import stored
from densify._data import cells
from densify._data.columns import CodedColumn
from densify._data.results import Results
from densify._data.schema import Schema, rejoined
from densify._data.table import Table

NO_GROUP = -1


@stored("grouping", "columns", "keys")
@dataclass(frozen=True)
class Grouping:
    """The columns that name the groups, and each group's level in each of them.

    With no columns, there is one group of all the rows.
    """

    columns: tuple[str, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ((),)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def title(self) -> str:
        """The columns, as the user would name them."""
        return ",".join(self.columns)

    @property
    def names(self) -> tuple[str, ...]:
        """Each group's name, for a message or a legend."""
        return tuple(", ".join(key) for key in self.keys)

    def only(self, kept: Ints) -> tuple["Grouping", Ints]:
        """Some of the groups, and an array that maps an old number, or NO_GROUP, to the new one."""
        renumbered = np.full(len(self) + 1, NO_GROUP)  # NO_GROUP indexes the last entry.
        renumbered[kept] = np.arange(len(kept))
        return Grouping(self.columns, tuple(self.keys[group] for group in kept)), renumbered

    def labels(self, groups: Ints) -> Results:
        """The columns that name these groups, blank for NO_GROUP."""
        columns = []
        for levels in zip(*self.keys, strict=True):
            distinct = tuple(dict.fromkeys([*levels, ""]))
            columns.append(CodedColumn(cells.codes_of([*levels, ""], distinct)[groups], distinct))
        return Results(self.columns, tuple(columns))

    def numbers(self, table: Table, schema: Schema) -> Ints:
        """The group of each row of another table, or NO_GROUP if it names none of these."""
        if not self.columns:
            return np.zeros(len(table), np.intp)
        codes = []
        for name, levels in zip(self.columns, zip(*self.keys, strict=True), strict=True):
            column = schema.column_of(table, name)
            if column is None:
                column = table.find(name, "the model's groups")
            coded, distinct = cells.coded(table, column), tuple(dict.fromkeys(levels))
            asked = cells.codes_of(coded.levels, distinct)[coded.codes]
            codes.append(np.r_[cells.codes_of(levels, distinct), asked])
        combined, first_rows = _combinations(codes)
        numbers = np.full(len(first_rows) + 1, NO_GROUP)
        numbers[combined[: len(self)]] = np.arange(len(self))
        return numbers[combined[len(self) :]]


def find_columns(table: Table, given: str, purpose: str) -> tuple[int, ...]:
    """The positions of `A` or of `A,B`. A column's own name may hold a comma."""
    if (whole := table.lookup(given)) is not None:
        return (whole,)
    names = rejoined(table, tuple(part.strip() for part in given.split(",")))
    return tuple(dict.fromkeys(table.find(name, purpose) for name in names))


def read_groups(table: Table, columns: Sequence[int]) -> tuple[Grouping, Ints]:
    """The groups in sorted order, and each row's number among them: NO_GROUP if a cell is blank."""
    if not columns:
        return Grouping(), np.zeros(len(table), np.intp)
    levels, codes = zip(*(read_labels(table, column) for column in columns), strict=True)
    groups, first_rows = _combinations(codes)
    by_column = [
        np.array(own, object)[code[first_rows]] for own, code in zip(levels, codes, strict=True)
    ]
    keys = tuple(zip(*by_column, strict=True))
    return Grouping(tuple(table.names[column] for column in columns), keys), groups


def read_labels(table: Table, column: int) -> tuple[tuple[str, ...], Ints]:
    """A column's levels in order, and the number of each row's level, or NO_LABEL."""
    coded = cells.coded(table, column)
    levels = cells.levels_of(coded.levels, cells.missing_labels(table))
    return levels, cells.codes_of(coded.levels, levels)[coded.codes]


def members(groups: Ints, count: int) -> list[Ints | slice]:
    """The rows of each of `count` groups, in order. A negative number is in none."""
    if count == 1 and not groups.any():
        return [slice(None)]
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(count + 1))
    return [order[start:end] for start, end in pairwise(starts)]


def _combinations(codes: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The number of each row's combination of codes, in sorted order, and a row that has each."""
    named: Bools = np.all([own != cells.NO_LABEL for own in codes], axis=0)
    combined = np.zeros(np.count_nonzero(named), np.intp)
    for own in codes:
        pairs = combined * (own.max(initial=0) + 1) + own[named]
        _, first, combined = np.unique(pairs, return_index=True, return_inverse=True)
    groups = np.full(len(named), NO_GROUP)
    groups[named] = combined
    return groups, np.flatnonzero(named)[first]
