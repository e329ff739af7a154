"""The one stage between a table's cells and the numbers that a density works on.

Cells are read into the data's units, where a date is a number of days. `forward` then takes
logarithms and wraps periods, and p(x) = q(forward(x)) × exp(log_jacobian(x)).
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Bools, Floats, log
from densify._core.records import stored
from densify._data import dates
from densify._data.columns import Column, NumberColumn, TextColumn
from densify._data.results import Results
from densify._data.schema import Schema, rejoined
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import listed
from densify._options.parsers import number_text
from densify._setting_names import setting

DEGREES = {"longitude": (-180, 360), "latitude": (-90, 90)}


@dataclass(frozen=True)
class TransformChoice:
    """What the user said about the kinds of the columns."""

    log: tuple[str, ...] | bool = ()  # True for all the features
    period: Mapping[str, float] | float | None = None  # by name, or one for all
    point_mass: float | str | None = None
    date_format: str | None = None
    geo: tuple[str, ...] | bool = ()  # longitude and latitude; True if they are the two features
    digits_as_dates: bool = True  # whether a column such as 20240301 holds dates


class NumberForDate(OptionError):
    """A point was typed as a plain number, on a column that was read as dates."""


@stored("axis", "unit", "log", "period", "date_format")
@dataclass(frozen=True)
class ColumnScale:
    """How one column is measured."""

    unit: dates.Unit = "number"
    log: bool = False
    period: float | None = None
    date_format: str | None = None

    def forward(self, values: Floats) -> Floats:
        """From the data's units to the density's. On a log scale, 0 or less gives −∞."""
        if self.log:
            return log(np.maximum(values, 0))
        return values if self.period is None else values % self.period

    def inverse(self, values: Floats) -> Floats:
        """From the density's units to the data's."""
        with np.errstate(over="ignore"):
            return np.exp(values) if self.log else values

    def equal(self, values: Floats, value: float) -> Bools:
        """Which values are the same point as this one, which lies within any period."""
        return np.asarray((values if self.period is None else values % self.period) == value)

    def value(self, given: float | str, option: str) -> float:
        """A point that was typed for `option`, in the data's units."""
        if not isinstance(given, str) and (self.unit in ("number", "clock") or math.isinf(given)):
            return given
        text = given if isinstance(given, str) else number_text(given)
        value = None if self.unit == "number" else dates.measured(text, self.unit, self.date_format)
        if value is None:
            wanted = {"number": "a finite number", "clock": "a time such as 08:15"}
            example = wanted.get(self.unit, "a date such as 2024-03-01")
            error = OptionError if isinstance(given, str) else NumberForDate
            raise error(f"{option} must be {example}, not {text!r}")
        return value

    def column(self, values: Floats, exact: bool = False) -> Column:
        """Values in the data's units, to be printed: dates and times as ISO text."""
        if self.unit == "number":
            return NumberColumn(values, exact)
        return TextColumn(np.array(dates.written(values, self.unit, exact), object))

    def text(self, value: float) -> str:
        """One value in the data's units, for a message."""
        if self.unit == "number":
            return number_text(float(f"{value:.6g}"))
        return dates.written(np.array([value]), self.unit)[0]

    def description(self) -> str:
        """How it differs from a plain number, if it does."""
        parts = []
        if self.unit != "number":
            parts.append("in hours" if self.unit == "clock" else "in days")
        if self.log:
            parts.append("on a log scale")
        if self.period is not None:
            parts.append(f"with period {self.period:g}")
        return " ".join(parts)


@stored("transform", "axes", "geo")
@dataclass(frozen=True)
class Transform:
    """A scale for each feature. Every x has a column for each, in the data's units."""

    axes: tuple[ColumnScale, ...]
    geo: bool = False  # whether the features are longitude and latitude, in degrees

    @classmethod
    def identity(cls, columns: int) -> "Transform":
        """For plain numbers."""
        return cls((ColumnScale(),) * columns)

    @property
    def logged(self) -> Bools:
        """Which columns are on a log scale."""
        return np.array([axis.log for axis in self.axes])

    @property
    def periods(self) -> Floats | None:
        """Each column's period, or ∞; None if no column wraps."""
        periods = np.array([axis.period or math.inf for axis in self.axes], float)
        return periods if np.isfinite(periods).any() else None

    def forward(self, x: Floats) -> Floats:
        """From the data's units to the density's."""
        if self.periods is None and not self.logged.any():
            return x
        return np.array(list(map(ColumnScale.forward, self.axes, x.T))).T

    def inverse(self, z: Floats) -> Floats:
        """From the density's units to the data's."""
        return (
            np.array(list(map(ColumnScale.inverse, self.axes, z.T))).T if self.logged.any() else z
        )

    def reaches(self, x: Floats) -> Bools:
        """Which rows have a logarithm wherever one is taken. The others have density 0."""
        return np.asarray(~np.any(x[:, self.logged] <= 0, axis=1))

    def log_jacobian(self, x: Floats) -> Floats:
        """log |dz/dx| = −Σ log xⱼ over the columns on a log scale, for rows that it reaches."""
        return np.asarray(-np.log(x[:, self.logged]).sum(axis=1))

    def matrix(self, schema: Schema, table: Table, warn_of_unseen: bool = True) -> Floats:
        """The features of a table, read as the fitted ones were."""
        times = {}
        for name, axis in zip(schema.names, self.axes, strict=True):
            if axis.unit != "number" and (column := schema.column_of(table, name)) is not None:
                times[column] = dates.read_times(table, column, axis.unit, axis.date_format)
        x = schema.matrix(with_times(table, times), warn_of_unseen=warn_of_unseen)
        self.require_positions(schema, table, x)
        return x

    def coordinates(self, names: Sequence[str], x: Floats, exact: bool = True) -> Results:
        """Points as columns of a result."""
        columns = (axis.column(values, exact) for axis, values in zip(self.axes, x.T, strict=True))
        return Results(tuple(names), tuple(columns))

    def with_date_format(self, date_format: str) -> "Transform":
        """For a query whose dates are written in another way."""
        return replace(self, axes=tuple(replace(a, date_format=date_format) for a in self.axes))

    def impossible_position(self, x: Floats) -> tuple[int, int, str] | None:
        """The row and the feature of the first value that is off the globe, and what is wrong."""
        if not self.geo:
            return None
        for feature, (name, (low, high)) in reversed(list(enumerate(DEGREES.items()))):
            if (is_off := (x[:, feature] < low) | (x[:, feature] > high)).any():
                row = int(is_off.argmax())
                value = number_text(float(x[row, feature]))
                return (
                    row,
                    feature,
                    (
                        f"{value} is no {name}, which runs from {low} to {high}; "
                        f"{setting('geo')} takes degrees, with the longitude first"
                    ),
                )
        return None

    def require_positions(self, schema: Schema, table: Table, x: Floats) -> None:
        """An error, with its line, for a longitude or a latitude that is out of range."""
        if fault := self.impossible_position(x):
            row, feature, message = fault
            column = schema.column_of(table, schema.names[feature])
            raise DensifyError(f"{table.place(row, column)}: {message}")
        for name, unit in schema.units.items():
            if self.geo and unit.strip("°º ").upper() in ("W", "S"):
                raise DensifyError(
                    f"{table.origin.name}, column {name!r}: the numbers end in {unit!r}; "
                    f"{setting('geo')} takes west and south as negative numbers"
                )

    def require_positive(
        self, schema: Schema, table: Table, x: Floats, fitted: Bools, for_zeros: str = ""
    ) -> None:
        """An error for a fitted value that has no logarithm. `for_zeros` is a remedy for a 0."""
        if not self.logged.any():
            return
        faulty = np.flatnonzero(fitted & ~self.reaches(x))
        if not len(faulty):
            return
        row = int(faulty[0])
        feature = int(np.argmax((x[row] <= 0) & self.logged))
        remedy = f"drop the row, or leave the column out of {setting('log')}"
        if for_zeros and not np.any(x[faulty] < 0):
            remedy = for_zeros
        place = table.place(row, table.lookup(schema.names[feature]))
        raise DensifyError(
            f"{place}: {number_text(float(x[row, feature]))} has no logarithm; {remedy}"
        )


def named_times(
    table: Table, names: Sequence[str] | None, date_format: str | None, taken: Collection[int] = ()
) -> dict[int, dates.Times]:
    """The columns of dates or times among those named, or else the only one not `taken`."""
    columns = [column for column in range(len(table.names)) if column not in taken]
    if names is not None:
        named = {table.lookup(name) for name in rejoined(table, tuple(names))}
        columns = [column for column in columns if column in named]
    elif len(columns) > 1:
        return {}
    units = {column: dates.unit_of(table, column, date_format) for column in columns}
    return {
        column: dates.read_times(table, column, unit, date_format)
        for column, unit in units.items()
        if unit != "number"
    }


def with_times(table: Table, times: Mapping[int, dates.Times]) -> Table:
    """The table with these columns as numbers."""
    if not times:
        return table
    columns = list(table.columns)
    for column, read in times.items():
        columns[column] = read
    return replace(table, columns=tuple(columns))


def choose_transform(
    schema: Schema,
    table: Table,
    choice: TransformChoice,
    times: Mapping[int, dates.Times] | None = None,
) -> Transform:
    """Matches the names in `choice` to the features. `times` is what `named_times` found."""
    axes = [ColumnScale()] * len(schema.features)
    for column, read in (times or {}).items():
        if table.names[column] in schema.names:
            period = float(dates.HOURS_IN_A_DAY) if read.unit == "clock" else None
            axis = ColumnScale(read.unit, period=period, date_format=read.date_format)
            axes[schema.names.index(table.names[column])] = axis
    periods = choice.period or {}
    if not isinstance(periods, Mapping):
        periods = dict.fromkeys(schema.names, periods)
    for name, period in periods.items():
        feature = _feature_named(schema, table, name, setting("period"))
        axes[feature] = replace(axes[feature], period=period)
    for name in schema.names if choice.log is True else rejoined(table, choice.log or ()):
        feature = _feature_named(schema, table, name, setting("log"))
        if axes[feature] not in (ColumnScale(), ColumnScale(log=True)):
            raise OptionError(
                f"{setting('log')} cannot take {name!r}, which is {axes[feature].description()}"
            )
        axes[feature] = ColumnScale(log=True)
    if choice.geo:
        _require_degrees(schema, axes, choice)
    return Transform(tuple(axes), bool(choice.geo))


def _require_degrees(schema: Schema, axes: Sequence[ColumnScale], choice: TransformChoice) -> None:
    geo = setting("geo")
    if len(axes) != len(DEGREES):
        raise OptionError(
            f"{geo} takes two columns, longitude and then latitude, not {listed(schema.names)}"
        )
    given = {
        "log": choice.log,
        "period": choice.period,
        "point_mass": choice.point_mass is not None,
    }
    for name, is_given in given.items():
        if is_given:
            raise OptionError(f"{geo} cannot be used with {setting(name)}: its columns are degrees")
    if schema.missing == "impute":
        raise OptionError(
            f"{geo} cannot be used with {setting('missing', 'impute')}: "
            "the median longitude and latitude may be far from every row"
        )
    for name, axis in zip(schema.names, axes, strict=True):
        if axis != ColumnScale():
            raise DensifyError(f"{geo} takes degrees, but {name!r} holds dates or times")


def _feature_named(schema: Schema, table: Table, name: str, option: str) -> int:
    name = table.names[table.find(name, option)]
    numeric = [feature.name for feature in schema.features if feature.levels is None]
    if name not in numeric:
        raise OptionError(
            f"{option} names {name!r}, which is not among the numeric columns that are fitted: "
            f"{listed(numeric)}"
        )
    return schema.names.index(name)
