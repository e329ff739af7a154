"""Chooses the range that a picture shows, and says what lies outside it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.sample import Feature, categories_among
from densify._display.charts.axis import Axis, Scale
from densify._display.text import rough_percent
from densify._errors import OptionError
from densify._feedback import counted, listed
from densify._setting_names import setting

if TYPE_CHECKING:
    from densify._data import transforms

# A row is far out if it is beyond this many interquartile ranges from its quartile (7.4 standard
# deviations of a normal, or the last 0.1% of an exponential), and among the outermost 5%.
FENCE, MOST_OUTSIDE = 5, 0.05
LEAST_GAIN = 1.5  # Rows are left out only if that magnifies the rest at least this much.
LEAST_ROWS = 10  # With fewer, there is no telling the bulk from the rest.
MARGIN = 0.04
MOST_ROWS_SHOWN = 5000
RUG_PLACES = 1000
SCALES: dict[str, Scale] = {"date": "date", "timestamp": "date", "clock": "clock"}


def is_drawable(features: Sequence[Feature]) -> bool:
    """Whether a curve or a map can show these columns: one or two numbers."""
    return len(features) <= 2 and not categories_among(features).any()


def require_drawable(features: Sequence[Feature]) -> None:
    """Refuses columns that a curve or a map cannot show. Call it before the work of fitting."""
    if not is_drawable(features):
        names = listed(feature.name for feature in features)
        raise OptionError(
            "a picture shows one or two numeric columns; "
            f"choose from {names} with {setting('columns')}"
        )


def axis_for(name: str, column: "transforms.ColumnScale") -> Axis:
    """With the scale that suits how the column is measured, and no range yet."""
    scale = "log" if column.log else SCALES.get(column.unit, "linear")
    return Axis(name, scale=scale, period=column.period)


def framed(whole: Axis, groups: Sequence[tuple[Floats, Floats]]) -> Axis:
    """The part of the axis that holds the bulk of the rows, and the middle half of every group.

    Each group is its values and their weights.
    """
    values, weights = (np.concatenate(parts) for parts in zip(*groups, strict=True))
    if whole.period is not None or len(values) < LEAST_ROWS:
        return whole
    straight = whole.straightened(values)
    low, high = _fences(straight, weights)
    for own, own_weights in groups:
        first, third = _inner_quantiles(whole.straightened(own), own_weights, 0.25)
        low, high = min(low, first), max(high, third)
    kept = values[(straight >= low) & (straight <= high)]
    if kept.min() == kept.max():
        return whole
    bulk = whole.spanning(kept, MARGIN)
    # An end with no far rows stays, unless its margin was made for the far rows of the other end.
    widest = whole.spanning(kept, 1 / LEAST_GAIN / 2)
    cut = replace(
        whole,
        low=max(whole.low, bulk.low if straight.min() < low else widest.low),
        high=min(whole.high, bulk.high if straight.max() > high else widest.high),
    )
    start, end = whole.fraction([cut.low, cut.high])
    return cut if len(kept) < len(values) and (end - start) * LEAST_GAIN <= 1 else whole


def outside_note(axes: Sequence[Axis], rows: Floats, counts: Floats, total: int) -> list[str]:
    """How many rows are out of view, of the total, and how far they go. Empty if none is."""
    outside = ~in_view(axes, rows)
    if not outside.any():
        return []
    reaches = []
    for axis, values in zip(axes, rows.T, strict=True):
        ends = []
        if values.min() < axis.low:
            ends.append(f"down to {axis.text(values.min())}")
        if values.max() > axis.high:
            ends.append(f"up to {axis.text(values.max())}")
        if ends:
            reaches.append(f"{axis.label} {' and '.join(ends)}")
    count = counted(round(counts[outside].sum()), "row")
    share = rough_percent(counts[outside].sum() / total)
    return [f"Outside the picture: {count} ({share}), with {' and '.join(reaches)}."]


def in_view(axes: Sequence[Axis], rows: Floats) -> Bools:
    """Which rows lie within all the axes."""
    held = [axis.holds(values) for axis, values in zip(axes, rows.T, strict=True)]
    return np.asarray(np.all(held, axis=0))


def some_of(numbers: Ints, most: int = MOST_ROWS_SHOWN) -> Ints:
    """All of the numbers, or else a fair sample of them that is the same in every run."""
    if len(numbers) <= most:
        return numbers
    return np.sort(np.random.default_rng(0).choice(numbers, most, replace=False))


def rug(axis: Axis, values: Floats) -> Floats:
    """The values in view, in order, with just one of any that would be drawn in the same place."""
    values = values[axis.holds(values)]
    _, first = np.unique((axis.fraction(values) * RUG_PLACES).astype(int), return_index=True)
    return values[first]


def _fences(values: Floats, weights: Floats) -> tuple[float, float]:
    first, third = _inner_quantiles(values, weights, 0.25)
    if first == third and (others := values != first).any():
        # One value fills the middle half, so the other rows set the scale.
        low, high = _fences(values[others], weights[others])
        return min(low, first), max(high, third)
    low, high = _inner_quantiles(values, weights, MOST_OUTSIDE)
    reach = FENCE * (third - first)
    return min(low, first - reach), max(high, third + reach)


def _inner_quantiles(values: Floats, weights: Floats, share: float) -> tuple[float, float]:
    """The values that have at least this share of the weight below them, and above them.

    Each is one row further in than the plain quantile, so that even of few rows one can be outside.
    """
    order = np.argsort(values)
    ascending, weights = values[order], weights[order] / weights.sum()
    from_low = np.searchsorted(np.cumsum(weights), share) + 1
    from_high = np.searchsorted(np.cumsum(weights[::-1]), share) + 1
    low, high = ascending[np.clip([from_low, len(values) - 1 - from_high], 0, len(values) - 1)]
    return min(low, high), max(low, high)
