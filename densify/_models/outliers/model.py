"""The outlier model: a monitor for each group of rows, and how a table is fitted."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, sums_by
from densify._core.outliers.axes import ColumnKinds
from densify._core.outliers.column_checks import ColumnProfiles, profiles_of
from densify._core.outliers.fitting import fit_monitor
from densify._core.outliers.kernel_density import NO_CENTRE, Queries
from densify._core.outliers.monitor import Monitor
from densify._core.records import stored
from densify._core.sample import categories_among
from densify._data import transforms
from densify._data.groups import NO_GROUP, Grouping, members
from densify._data.preparation import RoleChoice, positions, prepare
from densify._data.results import Results
from densify._data.schema import ColumnChoice, Schema, without_counters
from densify._data.table import Table
from densify._data.transforms import Transform, TransformChoice
from densify._errors import DensifyError
from densify._feedback import counted, listed, notice, warn

FEWEST_ROWS = 2
ROWS_THAT_SHOW_DOUBLING = 30
LOWEST_LOG = math.log(np.finfo(float).tiny)


@stored("outlier-group", "name", "watched", "monitor", "profiles")
@dataclass(frozen=True)
class Group:
    """One group's monitor. It watches the features of which the group had some value."""

    name: str
    watched: Bools
    monitor: Monitor
    profiles: ColumnProfiles | None  # None in a file of format 2


@stored("outlier-model", "schema", "transform", "groups", "by", "rate")
@dataclass(frozen=True)
class OutlierModel:
    """The monitors, with the columns that they read and the share of rows that they may flag."""

    schema: Schema
    transform: Transform
    groups: tuple[Group, ...]
    by: Grouping
    rate: float
    command: ClassVar[str] = "outliers"

    @property
    def n(self) -> int:
        """How many rows were fitted."""
        return sum(group.monitor.n for group in self.groups)

    @cached_property
    def kinds(self) -> ColumnKinds:
        """What each feature is."""
        return _column_kinds(self.schema, self.transform)

    def try_out(self) -> None:
        """Scores one row in each group, which fails if the parts of a file do not fit together."""
        for group, _ in zip(self.groups, self.by.keys, strict=True):
            x = transformed(self.transform, np.ones((1, len(self.schema.features))))
            x = x[:, group.watched]
            queries = Queries(group.monitor.density.axes.place(x))
            group.monitor.p_values(group.monitor.scores(queries, ~np.isnan(x)), fitted=False)

    def summary(self) -> Results:
        """One row per watched column: how it is read, and its centre and spread if it has them.

        The spread of a column on a log scale is that of its logarithm.
        """
        rows, groups = [], []
        for number, group in enumerate(self.groups):
            for column, feature in enumerate(np.flatnonzero(group.watched)):
                kind, centre, spread = group.monitor.density.axes.described(column)
                if (axis := self.transform.axes[feature]).log:
                    kind, centre = "log", float(axis.inverse(np.array(centre)))
                rows.append((self.schema.names[feature], group.monitor.n, kind, centre, spread))
                groups.append(number)
        table = Results.of_rows(["column", "n", "kind", "centre", "spread"], rows)
        return self.by.labels(np.array(groups)).beside(table) if self.by.columns else table

    def describe(self) -> None:
        """Says what the model watches."""
        groups = f" in {counted(len(self.groups), 'group')}" if self.by.columns else ""
        rows = counted(self.n, "row")
        notice(f"outliers on {listed(self.schema.names)}, fitted on {rows}{groups}")
        for name, axis in zip(self.schema.names, self.transform.axes, strict=True):
            if axis.description():
                notice(f"{name!r} is measured {axis.description()}")


@dataclass(frozen=True)
class FittedRows:
    """The rows of the fitted table, each with the score that it got when it was left out."""

    x: Floats
    groups: Ints  # NO_GROUP for a row that was not fitted
    scores: Floats
    p_values: Floats
    own: Ints  # its centre in its group's density

    def take(self, rows: slice) -> "FittedRows":
        """Some of the rows."""
        return FittedRows(
            self.x[rows], self.groups[rows], self.scores[rows], self.p_values[rows], self.own[rows]
        )


def fit_model(
    table: Table, choice: ColumnChoice, kinds: TransformChoice, roles: RoleChoice, rate: float
) -> tuple[OutlierModel, FittedRows]:
    """The model, and what it found of the table's own rows."""
    taken = positions(roles.columns(table))
    times = transforms.named_times(table, choice.columns, kinds.date_format, taken)
    table = transforms.with_times(table, times)
    prepared = prepare(table, without_counters(table, choice, taken), roles)
    schema, x = prepared.schema, prepared.x
    transform = transforms.choose_transform(schema, table, kinds, times)
    has_values = ~np.isnan(x).all(axis=1)
    if dropped := np.count_nonzero(~(prepared.complete & has_values)):
        notice(f"dropped {counted(int(dropped), 'row')} with missing values")
    groups = np.where(prepared.fitted & has_values, prepared.roles.by_numbers, NO_GROUP)
    transform.require_positive(schema, table, x, groups != NO_GROUP)
    counts = prepared.roles.weights.per_row
    by, groups = _groups_large_enough(table, prepared.roles.by, groups, counts)

    scores, p_values = np.full((2, len(x)), np.nan)
    own, monitors = np.full(len(x), NO_CENTRE), []
    z, column_kinds = transformed(transform, x), _column_kinds(schema, transform)
    for name, rows in zip(by.names, members(groups, len(by)), strict=True):
        watched = np.asarray(~np.isnan(x[rows]).all(axis=0))
        fit = fit_monitor(z[rows][:, watched], counts[rows], column_kinds.take(watched))
        scores[rows], p_values[rows], own[rows] = fit.scores, fit.p_values, fit.own
        monitors.append(Group(name, watched, fit.monitor, profiles_of(x[rows], counts[rows])))
    if roles.counts is None:
        _warn_of_doubling(monitors)
    model = OutlierModel(schema, transform, tuple(monitors), by, rate)
    return model, FittedRows(x, groups, scores, p_values, own)


def transformed(transform: Transform, x: Floats) -> Floats:
    """The rows as a monitor sees them. 0 or less goes as far down a log scale as a number can."""
    z = transform.forward(x)
    return np.where(transform.logged & (z < LOWEST_LOG), LOWEST_LOG, z)


def _column_kinds(schema: Schema, transform: Transform) -> ColumnKinds:
    categorical = categories_among(schema.features)
    return ColumnKinds(categorical, np.array([axis.period or np.inf for axis in transform.axes]))


def _groups_large_enough(
    table: Table, by: Grouping, groups: Ints, counts: Floats
) -> tuple[Grouping, Ints]:
    """Those groups, and each row's number among them."""
    fitted = groups != NO_GROUP
    large = sums_by(groups[fitted], counts[fitted], len(by)) >= FEWEST_ROWS
    if not large.any():
        where = " in any group" if by.columns else ""
        raise DensifyError(
            f"{table.origin.name} has fewer than two rows to fit{where}; "
            "a row can be an outlier only among others"
        )
    if small := [name for name, enough in zip(by.names, large, strict=True) if not enough]:
        warn(f"groups of fewer than two rows get no scores: {listed(small)}")
    by, renumbered = by.only(np.flatnonzero(large))
    return by, renumbered[groups]


def _warn_of_doubling(groups: list[Group]) -> None:
    """In a doubled export each row masks its duplicate, so every new row looks like an outlier."""
    counts = np.concatenate([group.monitor.density.counts for group in groups])
    times = np.gcd.reduce(counts.astype(np.int64))
    if times > 1 and len(counts) >= ROWS_THAT_SHOW_DOUBLING:
        warn(
            f"every row is there {times} times or more, so outliers look ordinary and new rows "
            "look like outliers; remove the duplicates"
        )
