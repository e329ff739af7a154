"""Robust standardisation, which puts columns of any unit, skew or kind on comparable axes.

A number is centred on its median, divided by a winsorised standard deviation, and passed through an
asinh that shortens a long tail. A periodic number becomes a point on a circle.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.records import stored
from densify._core.weights import median, quantiles

FENCE = 5.0  # In measuring spread, a deviation counts as at most this many upper quartiles.
WILD = 3 * FENCE  # A deviation of more upper quartiles than this is not part of a column's tail.
TAIL_SHARE = 0.005
TAIL_END = 3.2  # where that share of a tail may begin on its axis; a normal one's begins at 2.8
TAIL_STEPS = (0.92, 0.98)  # each with four times the share beyond it that the next has
TAIL_GROWTH = 2.0  # from one such step to the next, as in a Pareto tail of index 2
BENDS = np.geomspace(8, 0.8, 41)
USUAL_DEVIATION = 5.0  # In a mostly constant column, the usual other value is at most this far.
ROUND_OFF = 1e-12  # relative to the column's median
CONSTANT_SPREAD = 1e-7  # relative too: any real change in a constant column is far
NEGLIGIBLE_LENGTH = 1e-6  # on axes whose spread is 1
DECIMALS = 8  # Results are rounded, so that equal ones tie whatever the order of a sum.
LEVELS_WITH_INDICATORS = 12  # the most common of each categorical column


@dataclass(frozen=True)
class ColumnKinds:
    """What each column is."""

    categorical: Bools  # It holds the numbers of levels; a negative one was never seen.
    periods: Floats  # infinite where it does not wrap

    def take(self, columns: Bools) -> "ColumnKinds":
        """Some of the columns."""
        return ColumnKinds(self.categorical[columns], self.periods[columns])


@dataclass(frozen=True)
class Points:
    """Rows on the axes, with NaN for a missing value."""

    numbers: Floats
    levels: Floats

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | Bools | slice) -> "Points":
        """Some of the rows."""
        return Points(self.numbers[rows], self.levels[rows])


@stored("outlier-axes", "categorical", "periods", "centres", "spreads", "bends")
@dataclass(frozen=True)
class Axes:
    """A number gets the axis b asinh(z/b), with z = (x − centre)/spread.

    That is straight up to about b, and then a logarithm. A periodic number gets two axes, on which
    it is a circle.
    """

    categorical: Bools
    periods: Floats
    centres: Floats
    spreads: Floats
    bends: Floats  # b

    @cached_property
    def number_columns(self) -> Ints:
        """The column behind each axis of `Points.numbers`."""
        circular = np.flatnonzero(np.isfinite(self.periods))
        return np.concatenate([self.linear_columns, circular, circular])

    @cached_property
    def level_columns(self) -> Ints:
        """The column behind each axis of `Points.levels`."""
        return np.flatnonzero(self.categorical)

    def place(self, x: Floats) -> Points:
        """The rows as points."""
        straight, circular = self.linear_columns, np.isfinite(self.periods)
        z = (x[:, straight] - self.centres[straight]) / self.spreads[straight]
        angles = _angles(x[:, circular], self.periods[circular]) - self.centres[circular]
        parts = [
            _bent(z, self.bends[straight]),
            (np.cos(angles) - 1) / self.spreads[circular],
            np.sin(angles) / self.spreads[circular],
        ]
        return Points(np.hstack(parts), x[:, self.categorical])

    def one_hot(self, points: Points) -> tuple[Floats, Ints]:
        """The numbers and the indicators of common levels, centred, and the column behind each.

        A missing value becomes 0.
        """
        blocks, owners = [points.numbers], [self.number_columns]
        for levels, column in zip(points.levels.T, self.level_columns, strict=True):
            missing = np.isnan(levels)
            common = commonest_levels(levels[~missing], LEVELS_WITH_INDICATORS)
            blocks.append(np.where(missing[:, None], np.nan, levels[:, None] == common))
            owners.append(np.full(len(common), column))
        encoded = np.hstack(blocks)
        return np.nan_to_num(encoded - np.nanmean(encoded, axis=0)), np.concatenate(owners)

    def described(self, column: int) -> tuple[str, float, float]:
        """A column's kind, centre and spread, in its own units."""
        centre, spread, period = self.centres[column], self.spreads[column], self.periods[column]
        if self.categorical[column]:
            return "category", math.nan, math.nan
        if math.isfinite(period):
            radian = period / (2 * math.pi)
            return "periodic", centre * radian % period, spread * radian
        return "number", centre, spread

    @cached_property
    def linear_columns(self) -> Ints:
        """The numeric columns that do not wrap."""
        return np.flatnonzero(~self.categorical & np.isinf(self.periods))


def fit_axes(x: Floats, counts: Floats, kinds: ColumnKinds) -> Axes:
    """Each column must have a value in some row."""
    centres, spreads, bends = np.ones((3, x.shape[1]))
    for column in np.flatnonzero(~kinds.categorical):
        present = ~np.isnan(x[:, column])
        values, period = x[present, column], kinds.periods[column]
        if math.isfinite(period):
            centres[column], spreads[column] = _circular(_angles(values, period), counts[present])
        else:
            centres[column], spreads[column], bends[column] = _straight(values, counts[present])
    return Axes(kinds.categorical, kinds.periods, centres, spreads, bends)


def commonest_levels(levels: Floats, count: int, weights: Floats | None = None) -> Ints:
    """At most `count` levels, from the most frequent down."""
    return np.argsort(-np.bincount(levels.astype(np.intp), weights), kind="stable")[:count]


def squared_correlations(x: Floats) -> Floats:
    """Between all pairs of columns. A constant column has none."""
    centred = x - x.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > NEGLIGIBLE_LENGTH, lengths, np.inf)
    return np.asarray((unit.T @ unit) ** 2).round(DECIMALS)


def _angles(values: Floats, periods: Floats | float) -> Floats:
    return np.asarray(2 * np.pi * (values % periods) / periods)


def _bent(z: Floats | float, bends: Floats) -> Floats:
    return np.asarray(bends * np.arcsinh(z / bends))


def _straight(values: Floats, counts: Floats) -> tuple[float, float, float]:
    """The median, a winsorised standard deviation, and the bend.

    The fence goes by the values that differ from the median, so a mostly-zero column has one too.
    """
    centre = median(values, counts)
    deviations = values - centre
    differs = np.abs(deviations) > ROUND_OFF * abs(centre)
    if not differs.any():
        return centre, CONSTANT_SPREAD * (abs(centre) or 1.0), BENDS[0]
    sizes = np.abs(deviations[differs])
    middle, quartile = quantiles(sizes, counts[differs], [0.5, 0.75])
    fence = FENCE * quartile
    fenced = np.clip(deviations, -fence, fence) / fence
    variance = np.average((fenced - np.average(fenced, weights=counts)) ** 2, weights=counts)
    spread = max(fence * math.sqrt(variance), middle / USUAL_DEVIATION)
    tame = np.abs(deviations) <= WILD * quartile
    return centre, spread, _bend(np.abs(deviations[tame]) / spread, counts[tame])


def _bend(sizes: Floats, counts: Floats) -> float:
    """The gentlest that draws the tail in, so that a long one does not take all the alarms."""
    # One far row makes no tail.
    level = max(1 - max(TAIL_SHARE, 1.5 / counts.sum()), 0.5)
    inner, outer, end = quantiles(sizes, counts, [*TAIL_STEPS, level])
    if inner > 0:
        # Nor does a cluster of outliers: a tail goes on from the values below it.
        end = min(end, outer + TAIL_GROWTH * (outer - inner))
    enough = _bent(end, BENDS) <= TAIL_END
    return float(BENDS[enough].max(initial=BENDS[-1]))


def _circular(angles: Floats, counts: Floats) -> tuple[float, float]:
    """The mean direction, and the root mean square distance from the mean point."""
    points = np.exp(1j * angles)
    mean = np.average(points, weights=counts)
    spread = math.sqrt(np.average(np.abs(points - mean) ** 2, weights=counts))
    return float(np.angle(mean)), max(spread, CONSTANT_SPREAD)
