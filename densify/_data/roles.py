"""Columns that say how rows count and belong together: weights, counts, groups and times."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._data import cells, dates
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, notice
from densify._setting_names import setting

NEGLIGIBLE_WEIGHT = 1e-300  # of the largest, so that scaled weights stay above 0
MOST_COUNTED = 2**53  # Past this, a float cannot count one more row.


@dataclass(frozen=True)
class RoleChoice:
    """The name of the column that plays each role, if one does."""

    weights: str | None = None
    counts: str | None = None
    group: str | None = None
    time: str | None = None
    date_format: str | None = None  # of the times

    def __post_init__(self) -> None:
        if self.group is not None and self.time is not None:
            raise OptionError(
                f"{setting('group')} cannot be used with {setting('time')}: a group that lasts "
                "across "
                "a cut in time would be on both sides of it; choose the one that new rows will face"
            )

    def named(self) -> dict[str, str]:
        """Each role that has a column, and that column's name."""
        names = {
            "weights": self.weights,
            "counts": self.counts,
            "group": self.group,
            "time": self.time,
        }
        return {role: name for role, name in names.items() if name is not None}

    def columns(self, table: Table) -> dict[str, int]:
        """Each role that has a column, and that column's position."""
        return {role: table.find(name, setting(role)) for role, name in self.named().items()}


NO_ROLES = RoleChoice()


@dataclass(frozen=True)
class Roles:
    """What those columns hold, for each row of a table. A gap is NaN."""

    complete: Bools  # which rows have no gap in them
    counted: Bools  # which have a weight and a count above 0
    weights: Floats | None
    counts: Floats | None
    groups: Ints | None
    times: Floats | None


def read_roles(
    table: Table,
    columns: Mapping[str, int],
    missing: str,
    needed: Bools,
    date_format: str | None = None,
) -> Roles:
    """`columns` has the position of each role's column. Only `needed` rows must be filled in."""
    weights = counts = groups = times = None
    if "weights" in columns:
        weights = weights_of(table, columns["weights"], missing, needed)
    if "counts" in columns:
        counts = counts_of(table, columns["counts"], missing, needed)
    if "group" in columns:
        groups = _groups(table, columns["group"], missing, needed)
    if "time" in columns:
        times = dates.times(table, columns["time"], date_format)
        _refuse_gaps(table, columns["time"], np.isnan(times) & needed, missing, "time")
    complete, above_zero = np.ones((2, len(table)), bool)
    for values in (weights, counts, times):
        if values is not None:
            complete &= ~np.isnan(values)
    for amounts in (weights, counts):
        if amounts is not None:
            above_zero &= amounts > NEGLIGIBLE_WEIGHT * np.fmax.reduce(amounts, initial=0)
    return Roles(complete, above_zero, weights, counts, groups, times)


def weights_of(table: Table, column: int, missing: str, needed: Bools | bool = True) -> Floats:
    """Numbers of 0 or more. A gap is NaN if such rows are dropped, or are not `needed`."""
    return _amounts(table, column, missing, needed, "weights")


def counts_of(table: Table, column: int, missing: str, needed: Bools | bool = True) -> Floats:
    """As `weights_of`, but the numbers must be whole."""
    counts = _amounts(table, column, missing, needed, "counts")
    if (fractional := counts % 1 > 0).any():
        raise DensifyError(
            f"{table.place(int(fractional.argmax()), column)}: {setting('counts')} must be whole "
            f"numbers; for relative weights, use {setting('weights')}"
        )
    if np.nansum(counts) > MOST_COUNTED:
        raise DensifyError(
            f"{table.names[column]!r} adds up to more rows than can be counted; "
            f"use {setting('weights')}"
        )
    return counts


def _groups(table: Table, column: int, missing: str, needed: Bools) -> Ints:
    """A number for each row's group. A row that names none is a group of its own."""
    coded = cells.coded(table, column)
    names = cells.levels_of(coded.levels, cells.label_gaps(table))
    groups = cells.codes_of(coded.levels, names)[coded.codes]
    unnamed = groups == cells.NO_LABEL
    if missing == "error":
        _refuse_gaps(table, column, unnamed & needed, missing, "group")
    if alone := int(np.count_nonzero(unnamed & needed)):
        notice(f"{counted(alone, 'row')} with no {table.names[column]!r}: each is its own group")
    return np.where(unnamed, len(names) + np.arange(len(table)), groups)


def _amounts(table: Table, column: int, missing: str, needed: Bools | bool, role: str) -> Floats:
    amounts = cells.numbers(table, column)
    if (negative := amounts < 0).any():
        place = table.place(int(negative.argmax()), column)
        raise DensifyError(f"{place}: {setting(role)} must be 0 or more")
    _refuse_gaps(table, column, np.isnan(amounts) & needed, missing, role)
    return amounts


def _refuse_gaps(table: Table, column: int, gaps: Bools, missing: str, role: str) -> None:
    if missing != "drop" and gaps.any():
        raise DensifyError(
            f"{table.place(int(gaps.argmax()), column)}: the value is missing, but "
            f"{setting(role)} needs one; fill it in, or use {setting('missing', 'drop')}"
        )
