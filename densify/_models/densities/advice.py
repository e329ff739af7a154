"""Warnings, each with its remedy, where a kernel density estimate would misrepresent the data."""

import math
import re
from dataclasses import replace

import numpy as np

from densify._core.arrays import Floats, Ints, sums_by, thinned
from densify._core.bandwidths.preparation import FrequencyTable, regular_step
from densify._core.bandwidths.rules import effective_size
from densify._core.ordering import distinct_rows
from densify._core.weights import RowWeights, quantiles
from densify._data import cells
from densify._data.groups import NO_GROUP
from densify._data.preparation import RoleChoice, positions
from densify._data.spelling import WORD_START
from densify._data.table import Table
from densify._data.transforms import ColumnScale
from densify._feedback import counted, listed, warn
from densify._models.densities.fitting import DensityData
from densify._models.densities.model import DensityModel, Estimate
from densify._options.parsers import number_text
from densify._options.settings import Spec
from densify._setting_names import command_or_function, flags_are_named, setting

FEWEST_ROWS = 20  # Fewer say too little about the shape of their column.
MOST_ROWS_EXAMINED = 10_000
# A point mass holds this share of the weight, and this many times that of the values beside it.
POINT_MASS_SHARE, POINT_MASS_RATIO = 0.2, 4
FEWEST_VALUES = 6  # A column of fewer is a code, with no smooth part.
# With the 99th percentile this many medians out, half of the rows lie in a twentieth of the axis.
SKEWED_RATIO = 20
_WORDS = re.compile("[a-z]+")
_LONGITUDE, _LATITUDE = {"lon", "long", "lng", "longitude"}, {"lat", "latitude"}
LEAST_TIED_SHARE = 0.01  # A cdf that misses half of less is right to two places.
MOST_VALUES_OF_A_CODE = 20  # A column of so few whole numbers holds counts or codes.


def advise(table: Table, data: DensityData, spec: Spec, roles: RoleChoice) -> None:
    """Warns of positions, a table of counts, a point mass or a skew, which each need an option."""
    if "bandwidth" not in spec.settings:
        return  # The remedies are for kernels.
    rows = _examined_rows(data)
    _advise_positions(data, rows)
    weights = data.row_weights.take(rows)
    counts = weights.observations.astype(float)
    masses = counts * weights.per_observation / weights.per_observation.max(initial=0)
    by_rule = isinstance(spec.settings["bandwidth"], str)
    if weights.counts is None and _lists_each_value_once(data, rows):
        if weights.relative is None:
            _advise_unused_counts(table, data, roles, rows)
        elif by_rule:
            _advise_weights_as_counts(data, rows, weights.relative, str(roles.weights))
    if data.transform.geo or counts.sum() < FEWEST_ROWS:
        return
    x, names, axes = data.x[rows], data.schema.names, data.transform.axes
    skewed = []
    if by_rule and not spec.settings["adaptive"]:
        columns = zip(names, axes, x.T, strict=True)
        skewed = [
            name for name, axis, own in columns if axis == ColumnScale() and _is_skewed(own, masses)
        ]
    if len(names) == 1:
        _advise_one_column(data, FrequencyTable.of(x[:, 0], weights), bool(skewed))
    elif positive := [name for name in skewed if x[:, names.index(name)].min() > 0]:
        warn(_skew_message(positive))


def advise_of_cdf(model: DensityModel, asked: Floats | None) -> None:
    """Warns where the cdf is not the share of rows that a user would expect.

    `asked` holds the points of one column, or is None if they are rows like the fitted ones.
    """
    (name,), (axis,) = model.schema.names, model.transform.axes
    if axis.period is not None:
        zero = np.zeros((1, 1))
        if any(own.log_density(zero)[0] > -math.log(axis.period) for own in model.densities):
            warn(
                f"the cdf of {name!r} is counted from {axis.text(0)}, in the midst of its rows; "
                f"{setting('report', 'quantiles')} counts from where they are fewest"
            )
    for group, estimate in zip(model.groups, model.estimates, strict=True):
        if (tie := _largest_tie(estimate, asked)) is None:
            continue
        value, at_most, half_way = tie
        whose = "" if model.by is None else f" of {model.by} {group!r}"
        if axis.unit == "number":
            beyond = number_text(float(f"{half_way:.12g}"))
        else:
            (beyond,) = axis.column(np.array([half_way]), exact=True).texts()
        remedy = f"with {setting('at', beyond)}" if flags_are_named() else f"at {beyond}"
        warn(
            f"{at_most:.0%} of the rows{whose} have {name!r} at most {axis.text(value)}, but the "
            f"cdf there is {estimate.cdf(np.array([[value]]))[0]:.3f}, since smoothing puts half "
            f"of the tied values above it; ask half way to the next value, {remedy}"
        )
        return


def _largest_tie(estimate: Estimate, asked: Floats | None) -> tuple[float, float, float] | None:
    """The most tied of the asked values, the share of rows up to it, and half way to the next.

    The estimate counts half of a tie, which matters only if that is more than the sampling error.
    """
    density, (axis,) = estimate.density, estimate.transform.axes
    some = thinned(density.rows)
    if density.counts is None and len(np.unique(some)) == len(some):
        return None
    values, tied = np.unique(density.rows[:, 0], return_inverse=True)
    shares = sums_by(tied, density.weights) * estimate.smooth_share / density.weights.sum()
    below = np.cumsum(shares)
    errors = np.sqrt(np.maximum(below * (1 - below), 0) / estimate.size)
    least = max(LEAST_TIED_SHARE, FEWEST_ROWS / 2 / estimate.size)
    matters = shares > np.maximum(2 * errors, least)
    if asked is not None:
        matters &= np.isin(values, axis.forward(asked))
    if not matters.any() or len(values) < 2:
        return None
    largest = int(np.where(matters, shares, 0).argmax())
    step = np.diff(values)[min(largest, len(values) - 2)]
    value, half_way = axis.inverse(values[largest] + np.array([0, step / 2]))
    mass = estimate.point_mass
    return value, below[largest] + (mass.share if mass and mass.value <= value else 0), half_way


def impossible_draws(model: DensityModel, group: int, drawn: Floats) -> str | None:
    """A warning, if draws have values of a kind that the fitted rows of their column never have."""
    estimate = model.estimates[group]
    if model.transform.geo or estimate.size < FEWEST_ROWS:
        return None
    most_values = min(MOST_VALUES_OF_A_CODE, estimate.size / 2)
    columns = zip(model.schema.names, model.transform.axes, estimate.rows.T, drawn.T, strict=True)
    faults = []
    for name, axis, rows, draws in columns:
        if axis != ColumnScale():
            continue
        if draws.min() < 0 <= rows.min():
            faults.append(f"{name!r} falls below 0")
        elif not np.any(rows % 1) and len(np.unique(rows)) <= most_values:
            faults.append(f"{name!r} gets fractions")
        elif rows.min() >= 0 and rows.max() <= 1 < draws.max():
            faults.append(f"{name!r} rises above 1")
    if not faults:
        return None
    more = f" ({counted(len(faults) - 1, 'more column')} too)" if len(faults) > 1 else ""
    synthesize = command_or_function("synthesize", "synthesize")
    return (
        f"the draws have values that no row has: {faults[0]}{more}; for rows that keep limits, "
        f"whole numbers and categories, use {synthesize}, or else fit with {setting('bounds')}"
    )


def _examined_rows(data: DensityData) -> Ints:
    """The whole rows that will be smoothed, or an even share of them if they are many."""
    rows = np.arange(0, len(data.x), max(1, len(data.x) // MOST_ROWS_EXAMINED))
    x = data.x[rows]
    smoothed = (data.groups[rows] != NO_GROUP) & ~data.on_point_mass(x)
    return np.asarray(rows[smoothed & ~np.isnan(x).any(axis=1)])


def _advise_one_column(data: DensityData, tied: FrequencyTable, skewed: bool) -> None:
    """One line, whose remedies work together."""
    (name,), (axis,) = data.schema.names, data.transform.axes
    peak = None if data.point_mass is not None else _point_mass(tied)
    has_zeros = tied.values[0] == 0
    if peak is not None:
        value = float(tied.values[peak])
        text = number_text(value) if axis.unit == "number" else axis.text(value)
        remedy = setting("point_mass", _as_typed(value) if axis.unit == "number" else text)
        if skewed and (value == 0 or not has_zeros):
            remedy += f" and, as the rest is very skewed, {setting('log', name)}"
        warn(
            f"{tied.weights[peak] / tied.weights.sum():.0%} of {name!r} is exactly {text}, "
            f"which the kernels will smear; use {remedy}"
        )
    elif skewed and not has_zeros:
        warn(_skew_message([name]))
    elif skewed and data.point_mass is None:
        warn(f"{_skew_message([name])} with {setting('point_mass', 0)}")


def _as_typed(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _skew_message(names: list[str]) -> str:
    verb = "is" if len(names) == 1 else "are"
    return (
        f"{listed(names)} {verb} so skewed that no one bandwidth suits both the bulk and the tail; "
        f"use {setting('log', ','.join(names))}"
    )


def _point_mass(tied: FrequencyTable) -> int | None:
    """The position of a value that holds a large share, and far more than the values beside it."""
    weights, top = tied.weights, int(tied.weights.argmax())
    if len(weights) < FEWEST_VALUES or weights[top] < POINT_MASS_SHARE * weights.sum():
        return None
    beside = np.r_[0, weights, 0][[top, top + 2]].max()
    third_tallest = np.sort(weights)[-3]
    stands_out = weights[top] >= POINT_MASS_RATIO * max(beside, third_tallest)
    return top if stands_out and tied.counts[top] >= FEWEST_ROWS / 2 else None


def _is_skewed(column: Floats, masses: Floats) -> bool:
    """Whether it has no negative value, and a tail that is long without being one far row."""
    positive = column > 0
    if column.min() < 0 or np.count_nonzero(positive) < FEWEST_ROWS:
        return False
    values, masses = column[positive], masses[positive]
    median, upper, top = quantiles(values, masses, [0.5, 0.9, 0.99])
    return bool(top > SKEWED_RATIO * median and upper > np.sqrt(SKEWED_RATIO) / 2 * median)


def _advise_positions(data: DensityData, rows: Ints) -> None:
    """Columns that are named as longitude and latitude, and hold degrees."""
    names, geo = data.schema.names, setting("geo")
    words = [set(_WORDS.findall(WORD_START.sub(" ", n).lower())) for n in names]
    longitudes, latitudes = (
        [column for column, own in enumerate(words) if own & spellings]
        for spellings in (_LONGITUDE, _LATITUDE)
    )
    if not (longitudes and latitudes) or longitudes[0] == latitudes[0]:
        return
    pair = [longitudes[0], latitudes[0]]
    remedy = setting("geo", ",".join(names[column] for column in pair))
    if data.transform.geo:
        if pair == [1, 0]:
            warn(
                f"{geo} takes the longitude first, but {names[0]!r} sounds like the latitude; "
                f"use {remedy}"
            )
        return
    on_globe = replace(data.transform, geo=True)
    if on_globe.impossible_position(data.x[rows][:, pair]) is None:
        warn(
            f"{listed(names[column] for column in pair)} look like longitude and latitude, but are "
            f"fitted as a flat plane; for distances in km and areas in km², use {remedy}"
        )


def _lists_each_value_once(data: DensityData, rows: Ints) -> bool:
    """As a table of counts does. A very long table is none, and only some of it is examined."""
    if not len(rows) or len(data.x) >= 2 * MOST_ROWS_EXAMINED:
        return False
    return bool(distinct_rows(np.column_stack([data.x[rows], data.groups[rows]])).counts.max() == 1)


def _are_counts(values: Floats) -> bool:
    """Whether they are whole numbers, which stand for many more rows than there are."""
    is_whole = values.min() >= 0 and not np.any(values % 1)
    return bool(is_whole and values.sum() >= max(2 * np.count_nonzero(values), FEWEST_ROWS))


def _is_binned(x: Floats) -> bool:
    """Whether the rows are the cells of a regular grid."""
    values = [np.unique(column) for column in x.T]
    return all(len(own) > 2 and _evenly_spaced(own) for own in values)


def _advise_unused_counts(table: Table, data: DensityData, roles: RoleChoice, rows: Ints) -> None:
    """A column of counts that is fitted as a feature, or is not used at all."""
    names, taken = data.schema.names, positions(roles.columns(table))
    others = [j for j, own in enumerate(table.columns) if own.is_read and j not in taken]
    is_pair = len(table.names) == 2
    for column in others:
        name = table.names[column]
        is_named = cells.may_name_counts(name)
        is_only_column = all(own == name for own in names)
        if is_only_column or not (is_named or (is_pair and name not in names)):
            continue
        x = data.x[rows][:, [own != name for own in names]]
        counts = cells.plain_numbers(table, column)
        if counts is None or not _are_counts(counts := np.nan_to_num(counts[rows])):
            continue
        # A table of counts is in the order of its values or of its counts, unlike measurements.
        if _fills_a_grid(x) or (is_named and (_is_sorted(x[:, 0]) or _is_sorted(counts))):
            warn(
                f"{name!r} looks like counts of {counts.sum():,.0f} rows, but each line is fitted "
                f"as one row; if they are counts, use {setting('counts', name)}"
            )
            return


def _fills_a_grid(x: Floats) -> bool:
    """Whether the rows take up most of a regular grid. Rounded measurements leave it sparse."""
    values = [np.unique(column) for column in x.T]
    return _is_binned(x) and math.prod(np.ptp(v) / regular_step(v) + 1 for v in values) <= 2 * len(
        x
    )


def _is_sorted(values: Floats) -> bool:
    return bool(np.all(np.diff(values) >= 0) or np.all(np.diff(values) <= 0))


def _advise_weights_as_counts(data: DensityData, rows: Ints, weights: Floats, name: str) -> None:
    size = effective_size(RowWeights(len(weights), weights))
    if np.any(weights % 1) or weights.sum() < max(2 * size, FEWEST_ROWS):
        return
    if _is_binned(data.x[rows]) or cells.may_name_counts(name):
        warn(
            f"{name!r} looks like counts of {weights.sum():,.0f} rows, but as weights they are "
            f"worth {size:,.0f}, which widens the bandwidth; "
            f"if they are counts, use {setting('counts', name)}"
        )


def _evenly_spaced(values: Floats) -> bool:
    return bool(np.isclose(regular_step(values), np.median(np.diff(values)), atol=0))
