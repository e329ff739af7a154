"""Warnings for columns that the default estimate would misrepresent, each with its remedy."""

import re

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.bandwidths.preparation import FrequencyTable, regular_step
from densify._core.bandwidths.rules import effective_size, quantiles
from densify._core.ordering import distinct_rows
from densify._data.transforms import Axis
from densify._feedback import listed, warn
from densify._models.densities.fitting import DensityData
from densify._models.densities.model import NO_GROUP
from densify._options.parsers import number_text
from densify._options.settings import Spec
from densify._setting_names import setting

FEWEST_ROWS = 20  # Fewer say too little about the shape of their column.
MOST_ROWS_EXAMINED = 10_000
# A spike holds this share of the weight, and this many times the weight of the values beside it.
SPIKE_SHARE, SPIKE_RATIO = 0.2, 4
FEWEST_VALUES = 6  # A column of fewer is a code, with no smooth part.
# With the 99th percentile this many medians out, half of the rows lie in a twentieth of the axis.
SKEWED_RATIO = 20
_COUNT_NAME = re.compile(r"n|(?:.*[\W_])?(?:counts?|freq|frequency)", re.IGNORECASE)


def advise(data: DensityData, spec: Spec, weights: str | None) -> None:
    """Warns of a spike, a skew or a table of counts. `weights` names the column of weights."""
    if "bandwidth" not in spec.settings:
        return  # The remedies are for windows.
    rows = _examined_rows(data)
    copies = np.ones(len(rows)) if data.copies is None else data.copies[rows]
    by_rule = isinstance(spec.settings["bandwidth"], str)
    masses = copies
    if data.weights is not None and len(rows):
        masses = copies * data.weights[rows] / data.weights[rows].max()
        if by_rule and data.copies is None:
            _advise_counts(data, rows, data.weights[rows], str(weights))
    if copies.sum() < FEWEST_ROWS:
        return
    x, names, axes = data.x[rows], data.schema.names, data.transform.axes
    skewed = []
    if by_rule and not spec.settings["adaptive"]:
        columns = zip(names, axes, x.T, strict=True)
        skewed = [name for name, axis, own in columns if axis == Axis() and _is_skewed(own, masses)]
    if len(names) == 1:
        _advise_one_column(data, FrequencyTable.of(x[:, 0], masses, copies), bool(skewed))
    elif positive := [name for name in skewed if x[:, names.index(name)].min() > 0]:
        warn(_skew_message(positive))


def _examined_rows(data: DensityData) -> Ints:
    """The whole rows that will be smoothed, or an even share of them if they are many."""
    rows = np.arange(0, len(data.x), max(1, len(data.x) // MOST_ROWS_EXAMINED))
    x = data.x[rows]
    smoothed = (data.groups[rows] != NO_GROUP) & ~data.on_point_mass(x)
    return np.asarray(rows[smoothed & ~np.isnan(x).any(axis=1)])


def _advise_one_column(data: DensityData, tally: FrequencyTable, skewed: bool) -> None:
    """One line, whose remedies work together."""
    (name,), (axis,) = data.schema.names, data.transform.axes
    spike = None if data.point_mass is not None else _spike(tally)
    has_zeros = tally.values[0] == 0
    if spike is not None:
        value = float(tally.values[spike])
        text = number_text(value) if axis.unit == "number" else axis.text(value)
        remedy = setting("point_mass", _as_typed(value) if axis.unit == "number" else text)
        if skewed and (value == 0 or not has_zeros):
            remedy += f" and, as the rest is very skewed, {setting('log', name)}"
        warn(
            f"{tally.weights[spike] / tally.weights.sum():.0%} of {name!r} is exactly {text}, "
            f"which the windows will smear; use {remedy}"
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


def _spike(tally: FrequencyTable) -> int | None:
    """The position of a value that holds a large share, and far more than the values beside it."""
    weights, top = tally.weights, int(tally.weights.argmax())
    if len(weights) < FEWEST_VALUES or weights[top] < SPIKE_SHARE * weights.sum():
        return None
    beside = np.r_[0, weights, 0][[top, top + 2]].max()
    third_tallest = np.sort(weights)[-3]
    stands_out = weights[top] >= SPIKE_RATIO * max(beside, third_tallest)
    return top if stands_out and tally.counts[top] >= FEWEST_ROWS / 2 else None


def _is_skewed(column: Floats, masses: Floats) -> bool:
    """Whether it has no negative value, and a tail that is long without being one far row."""
    positive = column > 0
    if column.min() < 0 or np.count_nonzero(positive) < FEWEST_ROWS:
        return False
    values, masses = column[positive], masses[positive]
    median, upper, top = quantiles(values, [0.5, 0.9, 0.99], masses, None)
    return bool(top > SKEWED_RATIO * median and upper > np.sqrt(SKEWED_RATIO) / 2 * median)


def _advise_counts(data: DensityData, rows: Ints, weights: Floats, name: str) -> None:
    """A table of counts has whole weights, lists each value once, and is named or binned as one."""
    if len(data.x) >= 2 * MOST_ROWS_EXAMINED:
        return  # So long a table is no tally, and only some of it is examined.
    size = effective_size(weights / weights.max())
    if np.any(weights % 1) or weights.sum() < max(2 * size, FEWEST_ROWS):
        return
    x = data.x[rows]
    if distinct_rows(np.column_stack([x, data.groups[rows]])).counts.max() > 1:
        return
    values = [np.unique(column) for column in x.T]
    binned = all(len(own) > 2 and _evenly_spaced(own) for own in values)
    if binned or _COUNT_NAME.fullmatch(name):
        warn(
            f"{name!r} looks like counts of {weights.sum():,.0f} rows, "
            "but as weights they are worth "
            f"{size:,.0f}, which widens the windows; "
            f"if they are counts, use {setting('counts', name)}"
        )


def _evenly_spaced(values: Floats) -> bool:
    return bool(np.isclose(regular_step(values), np.median(np.diff(values)), atol=0))
