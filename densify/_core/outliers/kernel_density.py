"""A kernel density estimate on numbers and categories, which can be read on any of its columns.

    S(x) = Σᵢ wᵢ exp(−½ (x − xᵢ)ᵀ H⁻¹ (x − xᵢ) − Σⱼ cⱼ [xⱼ ≠ xᵢⱼ]) / n

The kernel is Gaussian on the numbers, and that of Aitchison and Aitken (1976) on the categories. A
column is integrated out by dropping its row and column of H, or its term of the inner sum. The
surprisal of a row is −log S(x).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import (
    LOWEST_EXPONENT,
    Array,
    Bools,
    Floats,
    Ints,
    log,
    log_sum_exp,
    spans,
    varying,
)
from densify._core.outliers.axes import DECIMALS, NEGLIGIBLE_LENGTH, Axes, Points
from densify._core.records import stored
from densify._core.workers import map_blocks

NO_CENTRE = -1
COMMON_SHARE = 0.05  # A level this common gets an indicator; rarer ones are matched one by one.
PAIRS_IN_A_TILE = 1 << 17
TILES_IN_A_BLOCK = 32
LEAST_EXACT_SUM = math.exp(LOWEST_EXPONENT + 50)  # In a smaller sum, the clipped terms would show.
COST_PER_OBSERVATION = 0.2

NEIGHBOURS = 10
PROBES = 1_000  # the rows whose neighbours set the bandwidth
NEIGHBOUR_SHARE = 0.08  # h², as a share of the median squared distance to the last neighbour
SCOTT_SHARE = 0.36  # h is at least this share of Scott's rule, as tied rows are no distance apart.
FLATTEST = 0.02  # the kernel's least variance in any direction, as a share of its greatest
ROWS_PER_AXIS = 3.0  # With no more rows than this for each axis, the kernel stays spherical.
WINSORISED_SHARE = 0.05
LEAST_IMPURITY = 0.05


@dataclass(frozen=True)
class Queries:
    """Points to score. A fitted row is scored with one observation of itself left out."""

    points: Points
    own: Ints | None = None  # for fitted rows: each one's own centre, or NO_CENTRE

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Ints | slice) -> "Queries":
        """Some of the rows."""
        return Queries(self.points.take(rows), None if self.own is None else self.own[rows])


@stored(
    "outlier-density",
    "axes",
    "numbers",
    "levels",
    "weights",
    "covariance",
    "costs",
    "n",
    "spherical",
    copies="counts",
    sightings="level_counts",
)
@dataclass(frozen=True)
class MixedDensity:
    """The kernels' centres and weights, and their bandwidth.

    Below, `present` says which columns count: the same for all the queries or, if the kernel is
    spherical, a row of them for each query.
    """

    axes: Axes
    numbers: Floats  # of the centres, which have no missing values
    levels: Floats
    weights: Floats  # wᵢ
    counts: Floats  # how many identical rows each centre is
    covariance: Floats  # H
    costs: Floats  # cⱼ
    level_counts: tuple[Floats, ...]  # for each categorical column, the fitted rows at each level
    n: float
    spherical: bool  # whether H = h² I, so that no set of columns needs an inverse of its own

    @property
    def centres(self) -> Points:
        """The xᵢ."""
        return Points(self.numbers, self.levels)

    def surprisal(self, queries: Queries, present: Bools) -> Floats:
        """−log S(x) on the present columns."""
        log_sums = self._reduced(queries, present, _log_sums)
        return np.asarray(math.log(self.n if queries.own is None else self.n - 1) - log_sums)

    def neighbour_distances(self, points: Points, rank: int) -> Floats:
        """−log of each point's `rank`-th largest term: half a squared distance, in bandwidths."""
        place = len(self.weights) - min(rank, len(self.weights))
        everything = np.ones(len(self.axes.categorical), bool)
        terms = self._reduced(
            Queries(points), everything, lambda tile: np.partition(tile, place)[:, place].copy()
        )
        return np.asarray(-terms.round(DECIMALS))

    def contributions(self, queries: Queries, present: Bools) -> Floats:
        """Roughly what each column adds to the distance from each row to its nearest centre."""
        nearest = self._reduced(queries, present, lambda tile: tile.argmax(axis=1))
        on_axes = present[..., self.axes.number_columns]
        offsets = np.where(on_axes, queries.points.numbers - self.numbers[nearest], 0)
        squares = offsets**2 / np.diag(self.covariance)
        if not self.spherical:
            precision = self._precision(on_axes)
            given_others = (offsets @ precision) ** 2 / np.where(on_axes, np.diag(precision), 1)
            squares = np.maximum(squares, given_others)
        contributions = np.zeros((len(queries), present.shape[-1]))
        np.add.at(contributions.T, self.axes.number_columns, squares.T / 2)
        differs = queries.points.levels != self.levels[nearest]
        contributions[:, self.axes.level_columns] = differs * self._mismatch_costs(queries, present)
        return contributions

    def times_seen(self, queries: Queries) -> Floats:
        """How many other fitted rows had each row's level, in each categorical column."""
        seen = np.zeros(queries.points.levels.shape)
        for column, counts in enumerate(self.level_counts):
            levels = queries.points.levels[:, column]
            known = (levels >= 0) & (levels < len(counts))
            seen[known, column] = counts[levels[known].astype(np.intp)]
        return seen if queries.own is None else np.maximum(seen - 1, 0)

    def _mismatch_costs(self, queries: Queries, present: Bools) -> Floats:
        """cⱼ for each row. A level that was seldom seen says little about where it cannot be.

        At a cost of log n, all the other levels together lend it the weight of one row.
        """
        most = math.log(self.n) + COST_PER_OBSERVATION * self.times_seen(queries)
        return np.asarray(np.minimum(self.costs, most) * present[..., self.axes.level_columns])

    def _precision(self, on_axes: Bools) -> Floats:
        """The inverse of H on some of the axes, and 0 on the others."""
        precision, block = np.zeros(self.covariance.shape), np.ix_(on_axes, on_axes)
        precision[block] = np.linalg.inv(self.covariance[block])
        return precision

    def _reduced(
        self, queries: Queries, present: Bools, reduce: Callable[[Floats], Array]
    ) -> Array:
        """One value for each query, from the logs of its terms. `reduce` may overwrite them."""
        kernels = _LogKernels(self, present)

        def reduce_block(block: slice) -> Array:
            own = present if present.ndim == 1 else present[block]
            return np.concatenate(list(map(reduce, kernels.tiles(queries.take(block), own))))

        blocks = spans(len(queries), TILES_IN_A_BLOCK * kernels.rows_in_a_tile)
        return np.concatenate(map_blocks(reduce_block, blocks, "Scoring"))

    @cached_property
    def _common_levels(self) -> tuple[Ints, Ints]:
        """The categorical column and the level of each indicator."""
        pairs = [
            (column, level)
            for column, counts in enumerate(self.level_counts)
            for level in np.flatnonzero(counts >= COMMON_SHARE * self.n)
        ]
        columns, levels = np.array(pairs, np.intp).reshape(-1, 2).T
        return columns, levels

    @cached_property
    def _indicators(self) -> Floats:
        """One row for each common level, and one column for each centre."""
        columns, levels = self._common_levels
        return np.ascontiguousarray((self.levels[:, columns] == levels).T, float)

    @cached_property
    def _centres_by_level(self) -> tuple[Ints, Floats]:
        """For each categorical column, the centres in the order of their levels, and the levels."""
        return np.argsort(self.levels.T, axis=1), np.sort(self.levels.T, axis=1)


class _LogKernels:
    """The log of every term of S at every query, as one matrix product.

    With P = H⁻¹, it is xᵀP xᵢ + Σⱼ cⱼ [xⱼ = xᵢⱼ] + (log wᵢ − ½ xᵢᵀP xᵢ) − (½ xᵀP x + Σⱼ cⱼ).
    """

    def __init__(self, density: MixedDensity, present: Bools) -> None:
        self.density = density
        centres, log_weights = density.numbers, np.log(density.weights)
        self.rows_in_a_tile = max(PAIRS_IN_A_TILE // len(centres), 1)
        if density.spherical:
            # Each axis keeps its own part of xᵢᵀP xᵢ, so that each query can choose its axes.
            self.precision = 1 / np.diag(density.covariance)
            constants = np.vstack([log_weights, -(centres**2 * self.precision).T / 2])
        else:
            self.precision = density._precision(present[density.axes.number_columns])
            constants = log_weights - np.einsum("ij,ij->i", centres @ self.precision, centres) / 2
        self.right = np.vstack([centres.T, density._indicators, np.ones(len(centres)), constants])

    def tiles(self, queries: Queries, present: Bools) -> Iterator[Floats]:
        """A row for each query and a column for each centre, a few rows at a time."""
        left, rare_costs = self._left(queries, present)
        corrections = list(self._corrections(queries, rare_costs))
        centres = self.right.shape[1]
        buffer = np.empty((min(self.rows_in_a_tile, len(queries)), centres))
        for tile in spans(len(queries), self.rows_in_a_tile):
            terms = np.matmul(left[tile], self.right, out=buffer[: tile.stop - tile.start])
            for places, amounts in corrections:
                first, last = places.searchsorted([tile.start * centres, tile.stop * centres])
                terms.ravel()[places[first:last] - tile.start * centres] += amounts[first:last]
            yield terms

    def _left(self, queries: Queries, present: Bools) -> tuple[Floats, Floats]:
        """The queries' factor, and cⱼ wherever a row's level has no indicator."""
        density, numbers = self.density, queries.points.numbers
        on_axes = np.broadcast_to(present[..., density.axes.number_columns], numbers.shape)
        numbers = np.where(on_axes, numbers, 0)
        scaled = numbers * self.precision if density.spherical else numbers @ self.precision
        costs = density._mismatch_costs(queries, present)
        columns, levels = density._common_levels
        indicators = queries.points.levels[:, columns] == levels
        constants = -np.einsum("ij,ij->i", scaled, numbers) / 2 - costs.sum(axis=1)
        parts = [scaled, indicators * costs[:, columns], constants, np.ones(len(queries))]
        rows, which = np.nonzero(indicators)
        costs[rows, columns[which]] = 0
        return np.column_stack([*parts, on_axes] if density.spherical else parts), costs

    def _corrections(self, queries: Queries, rare_costs: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Places in the flattened matrix, row by row, and what the product lacks there.

        That is cⱼ where a rare level matches, and the leaving out of a row's own observation.
        """
        density, centres = self.density, self.right.shape[1]
        orders, sorted_levels = density._centres_by_level
        for column in np.flatnonzero(rare_costs.any(axis=0)):
            rows = np.flatnonzero(rare_costs[:, column])
            levels = queries.points.levels[rows, column]
            first = sorted_levels[column].searchsorted(levels)
            matches = sorted_levels[column].searchsorted(levels, "right") - first
            starts = np.cumsum(matches) - matches
            ranks = np.arange(matches.sum()) + np.repeat(first - starts, matches)
            places = np.repeat(rows * centres, matches) + orders[column][ranks]
            yield places, np.repeat(rare_costs[rows, column], matches)
        if queries.own is not None:
            rows = np.flatnonzero(queries.own != NO_CENTRE)
            own = queries.own[rows]
            yield rows * centres + own, log(1 - 1 / density.counts[own])


def _log_sums(terms: Floats) -> Floats:
    """log Σ exp along each row. No term is above log n, so only a far row needs shifting."""
    exponentials = np.clip(terms, LOWEST_EXPONENT, -LOWEST_EXPONENT)  # quicker than np.maximum
    sums = np.exp(exponentials, out=exponentials) @ np.ones(terms.shape[1])
    log_sums = np.log(sums)
    if len(far := np.flatnonzero(sums < LEAST_EXACT_SUM)):
        log_sums[far] = log_sum_exp(terms[far])
    return np.asarray(log_sums)


def select_bandwidth(sample: Points, spherical: bool) -> tuple[Floats, Floats]:
    """H and the cⱼ, from how the rows lie among their nearest neighbours.

    Likelihood cross-validation would shrink H to nothing on rounded or mostly-zero columns.
    """
    mismatches = np.array([_mismatch_distance(levels) for levels in sample.levels.T])
    probes = np.arange(min(len(sample), PROBES))
    apart = np.zeros((len(probes), len(sample)))
    apart[probes, probes] = np.inf
    for levels, mismatch in zip(sample.levels.T, mismatches, strict=True):
        apart += mismatch * (levels[probes, None] != levels)

    count = min(NEIGHBOURS, len(sample) - 1)
    distances = apart + _squared_distances(sample.numbers[probes], sample.numbers)
    shape = np.eye(sample.numbers.shape[1])
    if not spherical:
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        shape = _shape(sample.numbers[probes] - sample.numbers[nearest].mean(axis=1))
        whitened = sample.numbers @ np.linalg.cholesky(np.linalg.inv(shape))
        distances = apart + _squared_distances(whitened[probes], whitened)
    reach = np.median(np.partition(distances, count - 1, axis=1)[:, count - 1])
    scott = len(sample) ** (-1 / (np.count_nonzero(varying(sample.numbers)) + 4))
    variance = max(NEIGHBOUR_SHARE * reach, (SCOTT_SHARE * scott) ** 2)
    return variance * shape, mismatches / (2 * variance)


def _mismatch_distance(levels: Floats) -> float:
    """The squared distance between two levels at which the column counts as much as a number.

    Two rows differ with the probability 1 − Σ p², and on a number their mean square distance is 2.
    """
    shares = np.bincount(levels.astype(np.intp)) / len(levels)
    return 2 / max(1 - float(shares @ shares), LEAST_IMPURITY)


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T)


def _shape(residuals: Floats) -> Floats:
    """A sphere, flattened in the directions in which rows keep close to their neighbours' mean."""
    rows, axes = residuals.shape
    moving = np.count_nonzero(np.abs(residuals).max(axis=0) > NEGLIGIBLE_LENGTH)
    if not moving:
        return np.eye(axes)
    # The residuals are winsorised, so that a few far rows do not set the shape.
    lengths = np.linalg.norm(residuals, axis=1)
    longest = np.quantile(
        lengths[lengths > NEGLIGIBLE_LENGTH], 1 - WINSORISED_SHARE, method="lower"
    )
    residuals = residuals * (longest / np.maximum(lengths, longest))[:, None]
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    variances *= moving / variances.sum()
    # Few rows look flat by chance, and a kernel that hugged them would flag every new row.
    floor = FLATTEST + ROWS_PER_AXIS * moving / rows
    return np.asarray((directions * np.minimum(variances + floor, 1)) @ directions.T)
