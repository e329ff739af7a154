"""Kernel density estimates of single columns, and of related pairs of columns.

Among many columns, one extreme cell or one impossible pair barely moves the joint density. These
marginals see it undiluted. Each is a binned estimate from the joint density's centres and weights.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, sums_by
from densify._core.outliers.axes import DECIMALS, Points, commonest_levels, squared_correlations
from densify._core.outliers.kernel_density import NO_CENTRE, MixedDensity, Queries
from densify._core.weights import median

BINS = 81
REACH = 8.0  # The bins cover this many standard deviations on each side; the last take the rest.
LEAST_DENSITY = 1e-300
LEAST_RESIDUAL_SPREAD = 0.05  # on axes whose spread is 1
LEAST_SQUARED_CORRELATION = 0.05
LEAST_CHI_SQUARED = 20.0  # n r², which chance passes once in 100,000 pairs
PARTNERS, MOST_PAIRS = 3, 200
WINSORISED_AT = 4.0  # standard deviations, in measuring correlations


def related_pairs(density: MixedDensity, sample: Points) -> Ints:
    """Each column with the few that are most correlated with it or with its square, if any is.

    A category comes before a number, and before a category of fewer levels. Failing that, the one
    of greater variance on the axes comes first, so the order of the table's columns plays no part.
    """
    axes, columns = density.axes, len(density.axes.categorical)
    encoded, owners = axes.one_hot(sample)
    encoded = np.clip(encoded, -WINSORISED_AT, WINSORISED_AT)
    variances = sums_by(owners, encoded.var(axis=0), columns).round(DECIMALS)
    squares = encoded[:, : len(axes.number_columns)] ** 2
    owners = np.concatenate([owners, axes.number_columns])
    strength = np.zeros((columns, columns))
    np.maximum.at(
        strength, (owners[:, None], owners), squared_correlations(np.hstack([encoded, squares]))
    )
    np.fill_diagonal(strength, 0)
    strength[np.isfinite(axes.periods)] = strength[:, np.isfinite(axes.periods)] = 0

    partners = np.argsort(-strength, axis=1, kind="stable")[:, :PARTNERS]
    pairs = np.column_stack([np.repeat(np.arange(columns), partners.shape[1]), partners.ravel()])
    pairs = np.unique(np.sort(pairs, axis=1), axis=0)
    strengths = strength[pairs[:, 0], pairs[:, 1]]
    least = max(LEAST_SQUARED_CORRELATION, LEAST_CHI_SQUARED / len(sample))
    count = min(np.count_nonzero(strengths > least), MOST_PAIRS)
    pairs = pairs[np.argsort(-strengths, kind="stable")[:count]]
    levels = np.zeros(columns)
    levels[axes.level_columns] = [np.count_nonzero(own) for own in density.level_counts]
    return np.take_along_axis(pairs, np.lexsort((-variances[pairs], -levels[pairs])), axis=1)


@dataclass(frozen=True)
class _Bins:
    """Cuts one column into bins: a category by its commonest levels, a number evenly."""

    position: int  # in `Points.levels` or `Points.numbers`
    by_level: Ints | None = None  # the bin of each level, and last that of an unseen one
    line: tuple[int, float, float, float] | None = None  # on another number, to bin the residual

    def of(self, points: Points) -> Ints:
        """Each point's bin. That of a missing value has no meaning."""
        if self.by_level is not None:
            levels = np.nan_to_num(points.levels[:, self.position]).astype(np.intp)
            return self.by_level[np.clip(levels, -1, len(self.by_level) - 1)]
        values = points.numbers[:, self.position]
        if self.line is not None:
            other, intercept, slope, spread = self.line
            values = (values - intercept - slope * points.numbers[:, other]) / spread
        places = (np.nan_to_num(values) + REACH) * ((BINS - 1) / (2 * REACH))
        return np.asarray(np.rint(np.clip(places, 0, BINS - 1)).astype(np.intp))

    def kernel(self, bandwidth: float) -> Floats:
        """The weight of each bin at each other, which is 1 at itself."""
        if self.by_level is not None:
            return np.eye(BINS)
        grid = np.linspace(-REACH, REACH, BINS) / bandwidth
        return np.asarray(np.exp(-((grid[:, None] - grid) ** 2) / 2))


class Marginal:
    """The density of one number, of two numbers, or of a column given a category."""

    def __init__(self, density: MixedDensity, columns: Ints) -> None:
        self.columns, self._density = columns, density
        self._bins = [_bins_of(density, column) for column in columns]
        if len(columns) == 2 and not density.axes.categorical[columns].any():
            self._bins[1] = _residual_bins(density, *(own.position for own in self._bins))
        shape = (BINS,) * len(columns)
        cells = sums_by(self._cells(density.centres), density.weights, math.prod(shape))
        self._in_cell = cells.reshape(-1, BINS)

        # Scott's rule in two dimensions. A cell's own weight is kept apart from its neighbours',
        # so that leaving a row out does not cancel them away.
        bandwidth = len(density.weights) ** (-1 / 6)
        kernels, identity = [own.kernel(bandwidth) for own in self._bins], np.eye(BINS)
        self._nearby = self._in_cell @ (kernels[-1] - identity)
        self._totals = np.ones(len(self._in_cell))
        if len(columns) == 2:
            smoothed = self._in_cell @ kernels[1]
            self._nearby += (kernels[0] - identity) @ smoothed
            if density.axes.categorical[columns[0]]:
                # p(y | level), with the weight of one row given to p(y) for a level that is rare.
                overall = smoothed.sum(axis=0)
                if density.axes.categorical[columns[1]]:
                    overall = np.maximum(overall, 1)  # An unseen level counts as one row.
                self._nearby += overall / density.n
                self._totals += self._in_cell.sum(axis=1)

    def surprisal(self, queries: Queries) -> Floats:
        """log(the density at the median fitted row / the density at each query)."""
        return np.asarray(self._log_typical - self._log_density(queries))

    @cached_property
    def _log_typical(self) -> float:
        density = self._density
        centres = Queries(density.centres, np.arange(len(density.weights)))
        return median(self._log_density(centres), density.weights)

    def _cells(self, points: Points) -> Ints:
        bins = [own.of(points) for own in self._bins]
        return bins[0] if len(bins) == 1 else bins[0] * BINS + bins[1]

    def _log_density(self, queries: Queries) -> Floats:
        cells = self._cells(queries.points)
        in_cell = self._in_cell.ravel()[cells]
        if queries.own is not None:
            one_row = (self._density.weights / self._density.counts)[queries.own]
            in_cell = np.maximum(in_cell - np.where(queries.own == NO_CENTRE, 0, one_row), 0)
        sums = in_cell + self._nearby.ravel()[cells] + LEAST_DENSITY
        return np.asarray(np.log(sums / self._totals[cells // BINS]))


def marginals_of(density: MixedDensity, pairs: Ints) -> list[Marginal]:
    """One for each number that does not wrap, and one for each pair."""
    numbers = density.axes.linear_columns
    return [Marginal(density, columns) for columns in [*numbers[:, None], *pairs]]


def greatest_surprisal(marginals: list[Marginal], queries: Queries, present: Bools) -> Floats:
    """The greatest among the marginals whose cells a row has, or −∞ if it has none.

    A row with fewer of them has fewer chances of a high one, which Bonferroni's factor offsets.
    """
    greatest, available = np.full(len(queries), -np.inf), np.zeros(len(queries))
    for marginal in marginals:
        has_cells = present[:, marginal.columns].all(axis=1)
        np.maximum(greatest, marginal.surprisal(queries), out=greatest, where=has_cells)
        available += has_cells
    return np.asarray(greatest + np.log(max(len(marginals), 1) / np.maximum(available, 1)))


def _bins_of(density: MixedDensity, column: int) -> _Bins:
    axes = density.axes
    if not axes.categorical[column]:
        return _Bins(int(np.argmax(axes.number_columns == column)))
    position = int(np.argmax(axes.level_columns == column))
    counts = density.level_counts[position]
    common = commonest_levels(np.arange(len(counts), dtype=float), BINS - 1, counts)
    by_level = np.full(len(counts) + 1, BINS - 1)
    by_level[common] = np.arange(len(common))
    return _Bins(position, by_level)


def _residual_bins(density: MixedDensity, first: int, second: int) -> _Bins:
    """Bins of the second number's residual from its least-squares line on the first.

    The kernel then lies along the line, so a close relation is not smoothed away.
    """
    x, y, weights = density.numbers[:, first], density.numbers[:, second], density.weights
    covariance = np.cov(x, y, aweights=weights, ddof=0)
    slope = covariance[0, 1] / max(covariance[0, 0], LEAST_RESIDUAL_SPREAD**2)
    intercept = np.average(y - slope * x, weights=weights)
    spread = math.sqrt(np.average((y - intercept - slope * x) ** 2, weights=weights))
    return _Bins(second, line=(first, intercept, slope, max(spread, LEAST_RESIDUAL_SPREAD)))
