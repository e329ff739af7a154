"""From a table to a density model: transforms, bounds and a point mass, and a fit to each group."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.bandwidths.preparation import unrolled
from densify._core.densities.base import Density, DensitySample, TooLittleData
from densify._core.densities.parzen_fitting import bounding_box
from densify._core.densities.reflection import Box
from densify._core.sums.sources import NO_ROW
from densify._core.weights import RowWeights, median
from densify._data import cells, transforms
from densify._data.groups import NO_GROUP, Grouping, members
from densify._data.preparation import NO_ROLES, PreparedTable, RoleChoice, positions, prepare
from densify._data.results import Results
from densify._data.schema import ColumnChoice, Schema, rejoined
from densify._data.table import Table
from densify._data.transforms import Transform, TransformChoice
from densify._errors import DensifyError, OptionError
from densify._feedback import collected_warnings, counted, listed, notice, warn
from densify._models.densities.model import DENSITIES, DensityModel, PointMass, naming_group
from densify._models.densities.scoring import Batch, require_one_column
from densify._options.parsers import number_text
from densify._options.settings import Spec
from densify._setting_names import setting

PLAIN_COLUMNS = TransformChoice()


@dataclass(frozen=True)
class DensityData:
    """A table's rows, ready to fit. Each array has a row for each of the table's."""

    prepared: PreparedTable
    transform: Transform
    point_mass: float | None
    row_weights: RowWeights
    grouping: Grouping  # the groups that have a row to fit
    groups: Ints  # NO_GROUP for a row that is not fitted
    named_groups: Ints  # the same, but a row of weight or count 0 keeps its group

    @property
    def schema(self) -> Schema:
        """The features."""
        return self.prepared.schema

    @property
    def x(self) -> Floats:
        """The features' values, in the data's units."""
        return self.prepared.x

    def matrix(self, table: Table) -> Floats:
        """The features of another table, as `x` holds them."""
        return self.transform.matrix(self.schema, table)

    def fit(
        self, spec: Spec, rows: Bools | None = None, counts: Array | None = None
    ) -> DensityModel:
        """Fits all the rows, or only `rows`. `counts` takes the place of their own."""
        data = self if rows is None else replace(self, groups=_only(rows, self.groups))
        if counts is not None:
            row_weights = data.row_weights.with_counts(counts.astype(np.intp))
            data = replace(data, groups=_only(counts > 0, data.groups), row_weights=row_weights)
        return _fit(data, spec)

    def own_rows(self, model: DensityModel, shown: Results, leave_out: bool) -> Batch:
        """The table's rows, to be scored by the model of all of them."""
        groups = self.named_groups
        if model.grouping != self.grouping:  # Some were too small to fit.
            kept = set(model.grouping.keys)
            _, renumbered = self.grouping.only(
                np.flatnonzero([k in kept for k in self.grouping.keys])
            )
            groups = renumbered[groups]
        x = model.filled(self.x)
        places = None
        if leave_out:
            places = np.full(len(x), NO_ROW)
            smooth_groups = _only(~self.on_point_mass(x), self.groups)
            for rows in members(smooth_groups, len(self.grouping)):
                places[rows] = np.arange(len(places[rows]))
        return Batch(shown, x, groups, places)

    def on_point_mass(self, x: Floats) -> Bools:
        """Which of these rows are equal to the point mass."""
        if self.point_mass is None:
            return np.zeros(len(x), bool)
        return self.transform.axes[0].equal(x[:, 0], self.point_mass)

    def require_within_bounds(self, table: Table, spec: Spec) -> None:
        """An error, with its line, for a fitted row outside the spec's bounds."""
        box = _bounds(self, spec)
        if box is None:
            return
        smooth = (self.groups != NO_GROUP) & ~self.on_point_mass(self.x)
        outside = np.argwhere(((self.x < box.low) | (self.x > box.high)) & smooth[:, None])
        if len(outside):
            row, feature = outside[0]
            column = table.find(self.schema.names[feature], setting("bounds"))
            value = number_text(float(self.x[row, feature]))
            if self.transform.axes[feature].unit != "number":
                value = cells.text_at(table, row, column)
            raise DensifyError(
                f"{table.place(row, column)}: {value} is outside {setting('bounds')}; "
                "widen them, or drop the row"
            )


def density_data(
    table: Table,
    choice: ColumnChoice,
    roles: RoleChoice = NO_ROLES,
    kinds: TransformChoice = PLAIN_COLUMNS,
    takes_point_mass: bool = True,
) -> DensityData:
    """Reads the features and the roles, and checks them against the transforms.

    `takes_point_mass` says whether an error may suggest one.
    """
    if isinstance(kinds.geo, tuple) and kinds.geo:
        choice = _position_columns(table, choice, kinds.geo)
    taken = positions(roles.columns(table))
    times = transforms.named_times(table, choice.columns, kinds.date_format, taken)
    if not kinds.digits_as_dates:
        times = {j: read for j, read in times.items() if cells.plain_numbers(table, j) is None}
    table = transforms.with_times(table, times)
    prepared = prepare(table, choice, roles, for_density=True)
    schema, x, fitted = prepared.schema, prepared.x, prepared.fitted
    transform = transforms.choose_transform(schema, table, kinds, times)
    transform.require_positions(schema, table, x)
    _require_rows(table, prepared)
    grouping, numbers = prepared.roles.by, prepared.roles.by_numbers
    if grouping.columns:
        grouping, renumbered = grouping.only(np.flatnonzero(np.bincount(numbers[fitted])))
        numbers = renumbered[numbers]
    data = DensityData(
        prepared,
        transform,
        _point_mass_value(kinds, schema, transform),
        prepared.roles.weights,
        grouping,
        _only(fitted, numbers),
        _only(prepared.complete, numbers),
    )
    for_zeros = ""
    if takes_point_mass and len(schema.names) == 1 and data.point_mass is None:
        for_zeros = f"keep the zeros apart with {setting('point_mass', 0)}"
    transform.require_positive(schema, table, x, fitted & ~data.on_point_mass(x), for_zeros)
    return data


def _position_columns(table: Table, choice: ColumnChoice, geo: tuple[str, ...]) -> ColumnChoice:
    """The longitude and the latitude are the features."""

    def found(names: tuple[str, ...], option: str) -> set[int]:
        return {table.find(name, setting(option)) for name in rejoined(table, names)}

    columns = found(geo, "geo")
    if choice.columns is not None and found(choice.columns, "columns") != columns:
        raise OptionError(
            f"{setting('geo')} cannot be used with {setting('columns')}: it names the two columns"
        )
    return replace(choice, columns=geo)


def _only(rows: Bools, groups: Ints) -> Ints:
    """The groups of these rows, with the other rows in none."""
    return groups if rows.all() else np.where(rows, groups, NO_GROUP)


def _require_rows(table: Table, prepared: PreparedTable) -> None:
    if dropped := len(table) - int(np.count_nonzero(prepared.complete)):
        notice(f"dropped {counted(dropped, 'row')} with missing values")
    if not prepared.fitted.any():
        is_weighted = prepared.roles.weights.uneven_mass is not None
        reason = "a missing value or no weight" if is_weighted else "a missing value"
        raise DensifyError(
            f"{table.origin.name} has no rows to fit: each has {reason}; see {setting('missing')}"
        )


def _point_mass_value(kinds: TransformChoice, schema: Schema, transform: Transform) -> float | None:
    if kinds.point_mass is None:
        return None
    require_one_column(setting("point_mass"), schema.names)
    (axis,) = transform.axes
    value = axis.value(kinds.point_mass, setting("point_mass"))
    return value if axis.period is None else value % axis.period


def _bounds(data: DensityData, spec: Spec) -> Box | None:
    """In the data's units."""
    typed = spec.settings.get("bounds")
    if not typed:
        return None
    names, axes, option = data.schema.names, data.transform.axes, setting("bounds")
    if len(typed) == 1:
        typed = [*typed] * len(names)
    if len(typed) == len(names):
        typed = [
            tuple(axis.value(end, option) for end in ends)
            for axis, ends in zip(axes, typed, strict=True)
        ]
    else:
        typed = [(-math.inf, math.inf)] * len(typed)
    box = bounding_box(typed, names)
    for name, axis, low, high in zip(names, axes, box.low, box.high, strict=True):
        if low >= high:
            raise OptionError(f"{option} must have LO below HI for {name!r}")
        if axis.period is not None and (math.isfinite(low) or math.isfinite(high)):
            remedy = "leave them out" if len(names) == 1 else "leave both of its ends empty"
            raise OptionError(f"{name!r} wraps around, so it can have no {option}; {remedy}")
    return box


def _in_working_units(data: DensityData, spec: Spec) -> Spec:
    box = _bounds(data, spec)
    if box is None:
        return spec
    ends = np.array([box.low, box.high])
    for column in np.flatnonzero(data.transform.logged):
        ends[:, column] = data.transform.axes[column].forward(ends[:, column])
    bounds = None if np.isinf(ends).all() else tuple(map(tuple, ends.T))
    return replace(spec, settings=spec.settings | {"bounds": bounds})


def _fit(data: DensityData, spec: Spec) -> DensityModel:
    spec, x, fills = _in_working_units(data, spec), data.x, None
    if data.schema.missing == "impute":
        fills = _medians(data)
        x = np.where(np.isnan(x), fills, x)
    by, names = data.grouping.title if data.grouping.columns else None, data.grouping.names
    fitted: dict[int, tuple[Density, PointMass | None]] = {}
    failed: dict[str, TooLittleData] = {}
    warned: dict[str, list[str]] = defaultdict(list)  # the groups that each warning is about
    for group, own in enumerate(members(data.groups, len(names))):
        try:
            with naming_group(by, names[group]), collected_warnings() as warnings:
                fitted[group] = _fit_group(data, x[own], data.row_weights.take(own), spec)
        except TooLittleData as error:
            failed[names[group]] = error
        for warning in warnings:
            warned[warning].append(names[group])
    for warning, groups in warned.items():
        warn(warning if by is None else f"{by} {listed(groups)}: {warning}")
    if failed:
        first = next(iter(failed.values()))
        if len(names) > cells.MOST_PLAIN_CATEGORIES and len(x) < 2 * len(names):
            first = TooLittleData(
                f"{by!r} cuts {counted(len(x), 'row')} into {len(names):,} groups; "
                f"give {setting('by')} a column of categories"
            )
        if not fitted:
            raise first
        warn(f"left out {counted(len(failed), 'group')} ({listed(failed)}); {first}")
    densities = tuple(density for density, _ in fitted.values())
    masses = tuple(mass for _, mass in fitted.values() if mass is not None)
    grouping, _ = data.grouping.only(np.array(list(fitted)))
    return DensityModel(data.schema, densities, data.transform, masses or None, fills, grouping)


def _fit_group(
    data: DensityData, x: Floats, weights: RowWeights, spec: Spec
) -> tuple[Density, PointMass | None]:
    transform = data.transform
    sample = DensitySample(x, data.schema.names, weights, transform.periods, transform.geo)
    point_mass = None
    if data.point_mass is not None:
        on_point, masses = data.on_point_mass(sample.x), sample.masses
        if on_point.all():
            raise TooLittleData(
                f"every row is on {setting('point_mass')}, so none is left to smooth"
            )
        share = float(masses[on_point].sum() / masses.sum())
        point_mass = PointMass(data.point_mass, share, sample.weights.take(on_point).size)
        sample = sample.subset(~on_point)
    sample = replace(sample, x=np.asfortranarray(data.transform.forward(sample.x)))
    return DENSITIES.fit(sample, spec), point_mass


def _medians(data: DensityData) -> Floats:
    """Of the fitted rows, by their counts. A period is cut open opposite its mean direction."""
    medians = []
    for scale, column in zip(data.transform.axes, data.x.T, strict=True):
        known = (data.groups != NO_GROUP) & ~np.isnan(column)
        values, counts = column[known], data.row_weights.take(known).observations.astype(float)
        if scale.period is None or not known.any():
            medians.append(median(values, counts))
        else:
            medians.append(median(unrolled(values, counts, scale.period)[0], counts) % scale.period)
    return np.array(medians)
