"""Prepares rows for bandwidth selection: tied values, rounding, spreads and the range to search.

Ties would drive cross-validation to h = 0. Those from rounding tell the truth about the density, so
they stay, and h is kept above the rounding step. Those from duplicated rows and point masses do
not, so they are thinned out.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, sums_by
from densify._core.bandwidths import rules
from densify._core.ordering import distinct_rows
from densify._core.weights import RowWeights

# Values this close, relative to the spread, differ by round-off alone: 10.3 − 10.1 and 0.2.
ROUND_OFF = 1e-10

BALANCED = 1e-9  # A mean direction that is shorter than this is round-off.

# At ⅔ of the step, the ripple 2 exp(−2π² h²/step²) of rounded data is 3 parts in 10,000.
FLOOR_IN_STEPS = 2 / 3
DISCRETE_VALUES = 5
# A step is the spacing at this quantile. It is regular if this share of them is this close to it.
STEP_QUANTILE, REGULAR_SHARE, STEP_PLAY = 0.1, 0.15, 0.11
CREDIBLE_RATIO = 3  # Rounding explains a count of up to this many times its neighbour's.
WIDEST_SPREAD = 4  # in units of the detail
NARROWEST, WIDEST = 1 / 40, 4  # the search range, in units of the reference bandwidth


@dataclass(frozen=True)
class Interval:
    """Where a column's values can lie. Its ends are mirrors, or else are joined into a circle."""

    low: float = -math.inf
    high: float = math.inf
    wraps: bool = False


WHOLE_LINE = Interval()


@dataclass(frozen=True)
class FrequencyTable:
    """One column as its distinct values, with the counts and the weights of each."""

    values: Floats  # ascending
    counts: Floats  # how many rows hold each value
    weights: Floats  # Σw over those rows
    squares: Floats  # Σw² over those rows

    @classmethod
    def of(cls, column: Floats, weights: RowWeights) -> "FrequencyTable":
        """Values that differ by round-off alone count as one."""
        if weights.uneven_mass is None:
            values = np.sort(column)
        else:
            order = np.argsort(column)
            values, weights = column[order], weights.take(order)
        each, totals = rules.scaled_weights(weights)
        rows = cls(values, weights.observations.astype(float), totals, each * totals)
        distinct = rows._merged(values)
        quarter = len(distinct.values) // 4
        cell = ROUND_OFF * (distinct.values[-1 - quarter] - distinct.values[quarter])
        if cell == 0:
            return distinct
        with np.errstate(over="ignore"):
            return distinct._merged(np.rint((distinct.values - distinct.values[quarter]) / cell))

    @property
    def size(self) -> float:
        """The effective number of rows, (Σw)² / Σw²."""
        return float(self.weights.sum() ** 2 / self.squares.sum())

    @property
    def row_weights(self) -> RowWeights:
        """With each value as a row, and the mean weight of its observations."""
        counts = None if self.counts.max() == 1 else self.counts.astype(np.intp)
        return RowWeights(len(self.values), self.weights / self.counts, counts)

    def spread(self) -> float:
        """min(σ, IQR/1.349) over the rows."""
        return rules.robust_spread(self.values, self.row_weights)

    def thinned_to(self, counts: Floats) -> "FrequencyTable":
        """The same values, held by fewer rows."""
        kept = counts / self.counts
        return replace(
            self, counts=counts, weights=self.weights * kept, squares=self.squares * kept
        )

    def _merged(self, keys: Floats) -> "FrequencyTable":
        starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
        if len(starts) == len(keys):
            return self
        sums = (np.add.reduceat(part, starts) for part in (self.counts, self.weights, self.squares))
        return FrequencyTable(self.values[starts], *sums)


def unrolled(column: Floats, weights: Floats, period: float) -> tuple[Floats, Interval]:
    """The values within the one period that is centred on their mean direction, and that period."""
    direction = np.average(np.exp(2j * math.pi / period * column), weights=weights)
    start = 0.0
    if abs(direction) > BALANCED:
        start = (float(np.angle(direction)) / (2 * math.pi) + 0.5) % 1 * period
    wrapped = column % period
    values = np.where(wrapped < start, wrapped + period, wrapped)
    return values, Interval(start, start + period, wraps=True)


@dataclass(frozen=True)
class PreparedRows:
    """Distinct rows, each with as high a count as rounding explains."""

    x: Floats
    weights: RowWeights
    floor: Floats  # the least h that each column's rounding supports
    spread: Floats  # like σ, but blind to outliers and to the space between far clusters
    detail: Floats  # like σ, for the crowded parts alone

    @property
    def size(self) -> float:
        """The effective number of rows."""
        return rules.effective_size(self.weights)

    def frequencies(self, column: int) -> FrequencyTable:
        """Of one column."""
        return FrequencyTable.of(self.x[:, column], self.weights)

    def search_range(self) -> tuple[Floats, Floats]:
        """The least and the greatest h to try, for each column."""
        rate = self.size ** (-1 / (self.x.shape[1] + 4))
        columns = zip(self.spread, self.detail, self.floor, strict=True)
        least, most = np.array([search_range(*column, rate) for column in columns]).T
        return least, most


def prepare(x: Floats, weights: RowWeights) -> PreparedRows:
    """Thins out duplicated rows, and measures each column."""
    distinct = distinct_rows(x)
    counts = sums_by(distinct.group, weights.observations.astype(float))
    values = [np.unique(column) for column in x.T]
    steps = np.array([_rounding_step(column, counts.sum(), len(counts)) for column in values])
    floor = FLOOR_IN_STEPS * steps
    if x.shape[1] > 1:
        # A column of a few values is not a rounded measurement, and need not look smooth.
        discrete = np.array([len(column) <= DISCRETE_VALUES for column in values])
        floor = np.where(discrete, np.minimum(floor, rules.scott(x, weights)), floor)
    if counts.max() > 1:
        x = x[distinct.first]
        mean_weights = sums_by(distinct.group, rules.scaled_weights(weights)[1]) / counts
        credible = _credible_counts(x, counts, steps).astype(np.intp)
        weights = RowWeights(len(x), mean_weights, credible)
    spreads = [rules.robust_spread(column, weights) for column in x.T]
    spread, detail = np.array(list(map(scales, values, spreads))).T
    return PreparedRows(x, weights, floor, spread, detail)


def scales(values: Floats, spread: float) -> tuple[float, float]:
    """The spread and the detail of a column, from its distinct values and its robust spread.

    The detail is 1 / (3 × the typical density), from runs of √n values: near σ for normal data.
    """
    run = math.isqrt(len(values))
    detail = float(np.median(values[run:] - values[:-run]) * len(values) / run / 3)
    spread = min(spread, WIDEST_SPREAD * detail)
    return spread, min(detail, spread)


def search_range(spread: float, detail: float, floor: float, rate: float) -> tuple[float, float]:
    """The least and the greatest h to try on a column, where `rate` is n^(−1/(d+4))."""
    least = max(NARROWEST * detail * rate, floor)
    return least, max(WIDEST * spread * rate, 2 * least)


def regular_step(values: Floats) -> float:
    """The spacing that many of these distinct values keep between them, or 0 if there is none."""
    step = _small_spacing(values)
    regular = np.mean(np.abs(np.diff(values) / step - 1) < STEP_PLAY) >= REGULAR_SHARE
    return step if regular else 0.0


def close_empty_stretches(column: Floats, widest: float) -> Floats:
    """Shortens every empty stretch to `widest`. Near pairs are unchanged; far ones stay far."""
    order = np.argsort(column)
    closed = np.empty(len(column))
    closed[order] = np.r_[0, np.cumsum(np.minimum(np.diff(column[order]), widest))]
    return closed


def _small_spacing(values: Floats) -> float:
    return float(np.quantile(np.diff(values), STEP_QUANTILE, method="lower"))


def _rounding_step(values: Floats, rows: float, distinct_rows: int) -> float:
    if len(values) == rows:
        return 0.0
    if 2 * len(values) < distinct_rows:  # Rows that differ elsewhere are tied here.
        return _small_spacing(values)
    return regular_step(values)


def _credible_counts(points: Floats, counts: Floats, steps: Floats) -> Floats:
    """How many observations of each point rounding explains, given the points one step away."""
    counts = counts / np.gcd.reduce(counts.astype(np.int64))
    adjacent = np.zeros_like(counts)
    for axis in np.flatnonzero(steps):
        order = np.lexsort([points[:, axis], *np.delete(points, axis, axis=1).T])
        moves = np.diff(points[order], axis=0)
        beside = (np.count_nonzero(moves, axis=1) == 1) & (moves[:, axis] > 0)
        beside &= moves[:, axis] < 1.5 * steps[axis]
        for own, other in ((order[:-1], order[1:]), (order[1:], order[:-1])):
            adjacent[own] = np.maximum(adjacent[own], np.where(beside, counts[other], 0))
    typical = math.floor(np.median(adjacent))
    return np.asarray(np.minimum(counts, 1 + CREDIBLE_RATIO * (adjacent + typical)))
