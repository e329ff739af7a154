"""Kernel sums Σᵢ wᵢ k(‖x − xᵢ‖/h) over the mixed columns of the Parzen classifier and regressor.

A kernel density estimate gives them in general. Two cases have ways of their own: Gaussian sums in
many dimensions, where single precision is often within the tolerance, and points that end in codes.
"""

import math
from functools import cached_property, partial

import numpy as np

from densify._core import distances
from densify._core.arrays import Floats, Ints, log, log_sum_exp, spans
from densify._core.densities.parzen import ParzenDensity
from densify._core.distances import ProductSquares, joined_squares, split_codes
from densify._core.kernels import GAUSSIAN, Window
from densify._core.neighbours.shared_levels import SharedLevels, Tile, parts_of
from densify._core.workers import map_blocks

# Up to these sizes, the density's own sums are exact and quick, or can skip most rows.
MOST_ROWS_IN_DOUBLE_PRECISION = 5_000
MOST_DIMENSIONS_IN_DOUBLE_PRECISION = 4
BLOCK_QUERIES = 256
LEAST_EXPONENT = -70.0  # A float32 slows down below e⁻⁸⁷.
LOG_LEAST_MEAN_KERNEL = -40.0  # Beside such a mean, terms that were raised to e⁻⁷⁰ add nothing.
LOG_USUAL_MEAN_KERNEL = -4.0  # A query that would fail even at this is not tried.
LARGEST_SINGLE_FACTOR = 1e6  # times the largest square, it must fit a float32


class KernelSums:
    """The sums of a `density` with one bandwidth, whose rows end in `coded_columns` of codes."""

    def __init__(self, density: ParzenDensity, coded_columns: int) -> None:
        self._density, self._coded_columns = density, coded_columns

    def log_sums(self, points: Floats) -> Floats:
        """The log of the sum at each of the `points`, within the density's tolerance."""
        density = self._density
        n, d = density.rows.shape
        sums = np.full(len(points), np.nan)
        if (
            density.window.kernel is GAUSSIAN
            and density.tolerance > _SingleGaussianSums.LEAST_ERROR
            and n > MOST_ROWS_IN_DOUBLE_PRECISION
            and d - self._coded_columns > MOST_DIMENSIONS_IN_DOUBLE_PRECISION
        ):
            sums = self._single.log_sums(points)
        if len(doubted := np.flatnonzero(np.isnan(sums))):
            sums[doubted] = self._double_log_sums(points[doubted])
        return sums

    def _double_log_sums(self, points: Floats) -> Floats:
        if not self._coded_columns:
            return _log_sums(self._density, points)
        numbers, codes = split_codes(points, self._coded_columns)
        return log_sum_exp(np.column_stack([part.log_sums(numbers, codes) for part in self._parts]))

    @cached_property
    def _single(self) -> "_SingleGaussianSums":
        return _SingleGaussianSums(self._density, self._coded_columns)

    @cached_property
    def _parts(self) -> list["_SharedLevelSums"]:
        parts = parts_of(split_codes(self._density.rows, self._coded_columns)[1])
        return [_SharedLevelSums(self._density, rows, self._coded_columns) for rows in parts]


def _log_sums(density: ParzenDensity, points: Floats) -> Floats:
    to_sums = math.log(density.weights.sum()) + density.window.log_volume
    return np.asarray(density.log_density(points) + to_sums)


class _SingleGaussianSums:
    """Gaussian sums over all pairs in single precision, where rounding is within the tolerance.

    An error in an exponent is a relative error in its term. The terms' weighted mean of r²/2h² is
    at most log(Σw / sum), by Jensen's inequality, which bounds the mean of those errors.
    """

    # of the exponentials, and of adding up a chunk
    LEAST_ERROR = (distances.CHUNK_ROWS + 8) * distances.SINGLE_EPSILON

    def __init__(self, density: ParzenDensity, coded_columns: int) -> None:
        self._squares = ProductSquares(density.rows, coded_columns, np.arange(len(density.rows)))
        self._log_total = math.log(density.weights.sum())
        self._shares = (density.weights / density.weights.sum()).astype(np.float32)
        self._log_sharpness = 2 * math.log(self._squares.unit / density.window.bandwidth[0])
        self._allowed = density.tolerance / (1 + density.tolerance) - self.LEAST_ERROR

    def log_sums(self, points: Floats) -> Floats:
        """NaN where the error might be too large."""
        log_means = np.full(len(points), np.nan)
        if self._log_sharpness > math.log(LARGEST_SINGLE_FACTOR):
            return log_means
        factor = math.exp(self._log_sharpness) / 2
        order = self._squares.visiting_order(points)
        usual_squares = np.full(len(points), -LOG_USUAL_MEAN_KERNEL / factor)
        usual_errors = factor * self._squares.rounding(points, usual_squares)
        hopeful = order[usual_errors[order] < self._allowed]
        blocks = [hopeful[span] for span in spans(len(hopeful), BLOCK_QUERIES)]
        found = map_blocks(lambda own: self._log_means(points[own], factor), blocks, "Summing")
        for own, values in zip(blocks, found, strict=True):
            log_means[own] = values
        return np.asarray(log_means + self._log_total)

    def _log_means(self, points: Floats, factor: float) -> Floats:
        means, start = np.zeros(len(points)), 0
        for block in self._squares.blocks(points, -factor):
            np.exp(np.clip(block, LEAST_EXPONENT, 0, out=block), out=block)
            means += self._shares[start : start + len(block)] @ block
            start += len(block)
        log_means = log(means)
        errors = factor * self._squares.rounding(points, -log_means / factor)
        is_sure = (errors <= self._allowed) & (log_means > LOG_LEAST_MEAN_KERNEL)
        return np.where(is_sure, log_means, np.nan)


class _SharedLevelSums:
    """The sum as if no row shared a level with the query, plus what those that do add.

    No term is negative, so the first sum's relative error bounds that of the whole. The rows have
    no common level, unless they all have it.
    """

    def __init__(self, density: ParzenDensity, rows: Ints, coded_columns: int) -> None:
        self._kernel, self._h = density.window.kernel, float(density.window.bandwidth[0])
        self._shared = SharedLevels(density.rows[rows], coded_columns, self._kernel.power)
        numbers, weights = self._shared.numbers, density.weights[rows]
        self._log_weights = np.log(weights)
        if self._kernel is not GAUSSIAN:
            # Along one more axis, a query stands as far off as its levels put it.
            numbers = np.column_stack([numbers, np.zeros(len(numbers))])
        window = Window(density.window.kernel_name, np.full(numbers.shape[1], self._h))
        self._numeric = ParzenDensity(numbers, weights, window, density.tolerance)

    def log_sums(self, numbers: Floats, codes: Ints) -> Floats:
        apart = self._shared.apart(codes)
        sums = self._as_if_unshared(numbers, apart)
        tiles = self._shared.tiles(codes)
        log_gains = partial(self._log_gains, numbers, codes, apart)
        for tile, gains in zip(tiles, map_blocks(log_gains, tiles, "Summing"), strict=True):
            sums[tile.queries] = np.logaddexp(sums[tile.queries], gains)
        return sums

    def _as_if_unshared(self, numbers: Floats, apart: Floats) -> Floats:
        offsets = joined_squares(np.zeros(len(numbers)), apart, self._kernel.power)
        if self._kernel is GAUSSIAN:  # which is a product of one factor for each axis
            return _log_sums(self._numeric, numbers) + self._log_profile(offsets)
        return _log_sums(self._numeric, np.column_stack([numbers, np.sqrt(offsets)]))

    def _log_gains(self, numbers: Floats, codes: Ints, apart: Floats, tile: Tile) -> Floats:
        plain, joined = self._shared.squares(tile, numbers, codes)
        queries, rows = np.nonzero(joined < np.inf)
        indicators = apart[tile.queries[queries]]
        unshared = joined_squares(plain[queries, rows], indicators, self._kernel.power)
        actual, counted = self._log_profile(joined[queries, rows]), self._log_profile(unshared)
        with np.errstate(invalid="ignore"):
            gains = np.where(actual > counted, actual + log(-np.expm1(counted - actual)), -np.inf)
        terms = np.full(joined.shape, -np.inf)
        terms[queries, rows] = gains + self._log_weights[tile.rows[rows]]
        return log_sum_exp(terms)

    def _log_profile(self, squares: Floats) -> Floats:
        return self._kernel.log_profile(squares / self._h**2)
