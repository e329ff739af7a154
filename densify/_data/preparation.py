"""From a table to rows: which column plays which role, which are features, and which rows count.

Every command that fits a model starts here, whether its target is absent, a label or a number.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.sample import Rows
from densify._core.splitting import Scheme
from densify._core.weights import RowWeights
from densify._data import cells, dates
from densify._data.columns import LARGEST_WHOLE
from densify._data.groups import NO_GROUP, Grouping, find_columns, read_groups
from densify._data.schema import ColumnChoice, Schema, choose_features, warn_of_similar_levels
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, notice
from densify._setting_names import setting

NEGLIGIBLE_WEIGHT = 1e-300  # of the largest, so that scaled weights stay above 0
ROLES_OF_SEVERAL_COLUMNS = ("group", "by")

RoleColumns = Mapping[str, tuple[int, ...]]  # the positions of each role's columns


@dataclass(frozen=True)
class RoleChoice:
    """The names of the columns that are no features. `group` and `by` may each be `A,B`."""

    weights: str | None = None
    counts: str | None = None
    group: str | None = None  # subjects, whose rows stay in one fold
    time: str | None = None
    by: str | None = None  # groups that each get a model of their own
    truth: str | None = None
    date_format: str | None = None  # of the times

    def __post_init__(self) -> None:
        if self.group is not None and self.time is not None:
            raise OptionError(
                f"{setting('group')} cannot be used with {setting('time')}: a group that lasts "
                "across a cut in time would be on both sides of it; choose the one that new rows "
                "will face"
            )

    def named(self) -> dict[str, str]:
        """Each role that has a column, and that column's name."""
        names = {own.name: getattr(self, own.name) for own in fields(self)}
        del names["date_format"]
        return {role: name for role, name in names.items() if name is not None}

    def columns(self, table: Table) -> dict[str, tuple[int, ...]]:
        """Each role that has columns, and their positions."""
        return {
            role: find_columns(table, name, setting(role))
            if role in ROLES_OF_SEVERAL_COLUMNS
            else (table.find(name, setting(role)),)
            for role, name in self.named().items()
        }


NO_ROLES = RoleChoice()


@dataclass(frozen=True)
class Roles:
    """What those columns hold, with one entry for each row of a table."""

    complete: Bools  # the rows that have every role's value
    counted: Bools  # those of them whose weight and count are above 0
    weights: RowWeights  # 1 for a row that is not counted
    scheme: Scheme
    by: Grouping
    by_numbers: Ints  # NO_GROUP for a row that names none


@dataclass(frozen=True)
class PreparedTable:
    """A table's features and roles, with one entry for each of its rows."""

    schema: Schema
    x: Floats
    roles: Roles
    complete: Bools  # the rows that are not dropped for a missing value
    fitted: Bools  # those of them that have a target, if there is one, and some weight

    @property
    def rows(self) -> Rows:
        """The fitted rows. Relative weights are scaled so that the largest is 1."""
        fitted, weights = self.fitted, self.roles.weights.take(self.fitted)
        relative = weights.relative
        if relative is not None:
            relative = None if np.all(relative == relative[:1]) else relative / relative.max()
        return Rows(
            self.x if fitted.all() else self.x[fitted],
            self.schema.features,
            weights=RowWeights(weights.rows, relative, weights.counts),
            scheme=self.roles.scheme.subset(fitted),
            numbers=None if fitted.all() else np.flatnonzero(fitted),
        )


@dataclass(frozen=True)
class TargetColumn:
    """The column to predict, and the rows that have a value in it."""

    position: int
    present: Bools


def prepare(
    table: Table,
    choice: ColumnChoice,
    role_choice: RoleChoice = NO_ROLES,
    target: TargetColumn | None = None,
    for_density: bool = False,
) -> PreparedTable:
    """Chooses the features and reads the roles. `for_density` takes only numeric columns."""
    columns = role_choice.columns(table)
    choice = replace(choice, date_format=choice.date_format or role_choice.date_format)
    taken = columns if target is None else {"target": (target.position,)} | columns
    schema = choose_features(table, choice, _purposes(taken), for_density)
    x = schema.matrix(table)
    needed = np.ones(len(table), bool) if target is None else target.present
    roles = read_roles(table, columns, schema.missing, needed, role_choice.date_format)
    complete = schema.usable(x) & roles.complete
    return PreparedTable(schema, x, roles, complete, needed & complete & roles.counted)


def positions(columns: RoleColumns) -> set[int]:
    """Every column that has a role."""
    return {column for own in columns.values() for column in own}


def read_roles(
    table: Table, columns: RoleColumns, missing: str, needed: Bools, date_format: str | None = None
) -> Roles:
    """Reads the columns that have a role. Only the `needed` rows must be filled in."""
    weights = counts = subjects = times = None
    if "weights" in columns:
        weights = _amounts(table, columns["weights"][0], missing, needed, "weights")
    if "counts" in columns:
        counts = _counts(table, columns["counts"][0], missing, needed)
    if "group" in columns:
        subjects = _subjects(table, columns["group"], missing, needed)
    if "time" in columns:
        times = dates.times(table, columns["time"][0], date_format)
        _refuse_missing(table, columns["time"][0], np.isnan(times) & needed, missing, "time")
    by, by_numbers = read_groups(table, columns.get("by", ()))
    warn_of_similar_levels("the groups", by.names)

    complete = by_numbers != NO_GROUP
    for values in (weights, counts, times):
        if values is not None:
            complete &= ~np.isnan(values)
    is_counted = complete.copy()
    for amounts in (weights, counts):
        if amounts is not None:
            is_counted &= amounts > NEGLIGIBLE_WEIGHT * np.fmax.reduce(amounts, initial=0)
    row_weights = RowWeights(
        len(table),
        None if weights is None else np.where(is_counted, weights, 1),
        None if counts is None else np.where(is_counted, counts, 1).astype(np.intp),
    )
    return Roles(complete, is_counted, row_weights, Scheme(subjects, times), by, by_numbers)


def _purposes(columns: RoleColumns) -> dict[str, int]:
    """Each taken column, under the name that an error would give its role."""
    return {
        setting(role) if len(own) == 1 else f"part {place} of {setting(role)}": column
        for role, own in columns.items()
        for place, column in enumerate(own, start=1)
    }


def _counts(table: Table, column: int, missing: str, needed: Bools) -> Floats:
    counts = _amounts(table, column, missing, needed, "counts")
    if (fractional := counts % 1 > 0).any():
        raise DensifyError(
            f"{table.place(int(fractional.argmax()), column)}: {setting('counts')} must be whole "
            f"numbers; for relative weights, use {setting('weights')}"
        )
    if np.nansum(counts) > LARGEST_WHOLE:
        raise DensifyError(
            f"{table.names[column]!r} adds up to more rows than can be counted; "
            f"use {setting('weights')}"
        )
    return counts


def _subjects(table: Table, columns: tuple[int, ...], missing: str, needed: Bools) -> Ints:
    """A number for each row's group. A row that names none is a group of its own."""
    grouping, groups = read_groups(table, columns)
    unnamed = groups == NO_GROUP
    if missing == "error":
        for column in columns:
            blank = read_groups(table, [column])[1] == NO_GROUP
            _refuse_missing(table, column, blank & needed, missing, "group")
    if alone := int(np.count_nonzero(unnamed & needed)):
        notice(f"{counted(alone, 'row')} with no {grouping.title!r}: each is its own group")
    return np.where(unnamed, len(grouping) + np.arange(len(table)), groups)


def _amounts(table: Table, column: int, missing: str, needed: Bools, role: str) -> Floats:
    """Numbers of 0 or more. A missing one is NaN, if such rows are dropped or are not `needed`."""
    amounts = cells.numbers(table, column)
    if (negative := amounts < 0).any():
        place = table.place(int(negative.argmax()), column)
        raise DensifyError(f"{place}: {setting(role)} must be 0 or more")
    _refuse_missing(table, column, np.isnan(amounts) & needed, missing, role)
    return amounts


def _refuse_missing(table: Table, column: int, rows: Bools, missing: str, role: str) -> None:
    if missing != "drop" and rows.any():
        raise DensifyError(
            f"{table.place(int(rows.argmax()), column)}: the value is missing, but "
            f"{setting(role)} needs one; fill it in, or use {setting('missing', 'drop')}"
        )
