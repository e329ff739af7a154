"""Sums of windows over points that end in codes."""

import math
from functools import partial

import numpy as np

from densify._core.arrays import Floats, Ints, log, log_sum_exp
from densify._core.densities.parzen import ParzenDensity
from densify._core.features.encoding import split_codes
from densify._core.features.shared_levels import SharedLevels, Tile, joined_squares, parts_of
from densify._core.kernels import GAUSSIAN, Window
from densify._core.workers import map_blocks


class CodedWindows:
    """Σᵢ wᵢ k(‖x − xᵢ‖/h): the sum as if no row shared a level with x, plus what those that do add.

    No term is negative, so the first sum's relative error bounds that of the whole.
    """

    def __init__(self, density: ParzenDensity, coded_columns: int) -> None:
        self._coded_columns = coded_columns
        parts = parts_of(split_codes(density.rows, coded_columns)[1])
        self._parts = [_Part(density, rows, coded_columns) for rows in parts]

    def log_sums(self, points: Floats) -> Floats:
        """The log of the sum at each point."""
        numbers, codes = split_codes(points, self._coded_columns)
        return log_sum_exp(np.column_stack([part.log_sums(numbers, codes) for part in self._parts]))


class _Part:
    """Rows with no common level, unless they all have it."""

    def __init__(self, density: ParzenDensity, rows: Ints, coded_columns: int) -> None:
        self._kernel, self._h = density.window.kernel, float(density.window.bandwidth[0])
        self._shared = SharedLevels(density.rows[rows], coded_columns, self._kernel.power)
        numbers, weights = self._shared.numbers, density.weights[rows]
        self._log_weights = np.log(weights)
        if self._kernel is not GAUSSIAN:
            # Along one more axis, a query stands as far off as its levels put it.
            numbers = np.column_stack([numbers, np.zeros(len(numbers))])
        window = Window(density.window.kernel_name, np.full(numbers.shape[1], self._h))
        self._strangers = ParzenDensity(numbers, weights, window, density.tolerance)

    def log_sums(self, numbers: Floats, codes: Ints) -> Floats:
        apart = self._shared.apart(codes)
        sums = self._as_strangers(numbers, apart)
        tiles = self._shared.tiles(codes)
        log_gains = partial(self._log_gains, numbers, codes, apart)
        for tile, gains in zip(tiles, map_blocks(log_gains, tiles, "Summing"), strict=True):
            sums[tile.queries] = np.logaddexp(sums[tile.queries], gains)
        return sums

    def _as_strangers(self, numbers: Floats, apart: Floats) -> Floats:
        density = self._strangers
        to_sums = math.log(density.weights.sum()) + density.window.log_volume
        offsets = joined_squares(np.zeros(len(numbers)), apart, self._kernel.power)
        if self._kernel is GAUSSIAN:  # which is a product of one factor for each axis
            return density.log_density(numbers) + self._log_profile(offsets) + to_sums
        return density.log_density(np.column_stack([numbers, np.sqrt(offsets)])) + to_sums

    def _log_gains(self, numbers: Floats, codes: Ints, apart: Floats, tile: Tile) -> Floats:
        plain, joined = self._shared.squares(tile, numbers, codes)
        queries, rows = np.nonzero(joined < np.inf)
        indicators = apart[tile.queries[queries]]
        as_strangers = joined_squares(plain[queries, rows], indicators, self._kernel.power)
        actual, counted = self._log_profile(joined[queries, rows]), self._log_profile(as_strangers)
        with np.errstate(invalid="ignore"):
            gains = np.where(actual > counted, actual + log(-np.expm1(counted - actual)), -np.inf)
        terms = np.full(joined.shape, -np.inf)
        terms[queries, rows] = gains + self._log_weights[tile.rows[rows]]
        return log_sum_exp(terms)

    def _log_profile(self, squares: Floats) -> Floats:
        return self._kernel.log_profile(squares / self._h**2)
