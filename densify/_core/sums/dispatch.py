"""Chooses how to compute the kernel sum at each query.

    Gaussian, up to three columns    a binned grid, or an adaptive grid if bandwidths differ
    other kernels, one column        running totals over the sorted rows
    anything else, or few rows       exact sums

An approximate sum is kept only where its error bound is within the tolerance.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from densify._core.arrays import EPSILON, Floats, Ints, log, spans, typed_offsets
from densify._core.kernels import GAUSSIAN
from densify._core.sums.adaptive_grid import AdaptiveGridSums
from densify._core.sums.exact import ExactSums
from densify._core.sums.exponential_kernel import ExponentialSums
from densify._core.sums.grid import GridSums, TailSums
from densify._core.sums.piecewise_polynomial import (
    PiecewisePolynomialSums,
    cumulative_shape,
    kernel_shape,
)
from densify._core.sums.sources import NO_ROW, Sources
from densify._core.workers import map_blocks

BAND_RATIO = 1.5
QUERIES_AT_ONCE = 1 << 15

Reader = Callable[[Floats], tuple[Floats, Floats]]

ALWAYS_EXACT_ROWS = 5_000
FINEST_TOLERANCE = 1e-9  # Below it, rounding leaves the quick paths no room.
LATTICE_DIMENSIONS = 3
ROWS_WORTH_TAIL_SUMS = 100_000
ROUNDING = 4 * EPSILON  # of a sum, when a row's own kernel is taken off it


class OneColumnSums:
    """Sums of the kernels or, if `cumulative`, of their distribution functions."""

    def __init__(self, sources: Sources, tolerance: float, cumulative: bool = False) -> None:
        self.sources = sources
        kernel, units, widths = sources.window.kernel, sources.row_units[:, 0], sources.widths
        self.readers: list[Reader] = []
        for band in sources.bands(BAND_RATIO):
            rows = band[np.argsort(units[band])]
            terms = units[rows], sources.heights[rows], widths[rows]
            if kernel.compact:
                shape_of = cumulative_shape if cumulative else kernel_shape
                self.readers.append(
                    PiecewisePolynomialSums(shape_of(kernel, tolerance), *terms).read
                )
            else:
                decays = ExponentialSums(*terms, tolerance)
                self.readers.append(decays.read_cumulative if cumulative else decays.read)

    def read(self, queries: Floats) -> tuple[Floats, Floats]:
        """The sums, and a bound on each one's error."""
        q = self.sources.units(queries)[:, 0]
        order = np.argsort(q)
        sums, errors = np.empty((2, len(q)))

        def fill(span: slice) -> None:
            some = order[span]
            sums[some], errors[some] = np.sum([read(q[some]) for read in self.readers], axis=0)

        map_blocks(fill, spans(len(q), QUERIES_AT_ONCE), "Summing kernels")
        return sums, errors


class KernelSums:
    """Σᵢ heightᵢ k(‖x − xᵢ‖ / h), with no bounds or periods.

    `read_outside` says that many queries will lie beyond the rows, as mirror images do.
    """

    def __init__(self, sources: Sources, tolerance: float, read_outside: bool = False) -> None:
        self._given = sources
        self._read_outside = read_outside
        self.approximate = tolerance >= FINEST_TOLERANCE and len(sources.rows) > ALWAYS_EXACT_ROWS
        # An error of t/(1 + t) of the estimate is at most t of the truth.
        self.tolerance = tolerance / (1 + tolerance)

    @cached_property
    def sources(self) -> Sources:
        """The rows, as `placed` measures them."""
        return replace(self._given, rows=self.placed(self._given.rows))

    @property
    def is_quick(self) -> bool:
        """Whether there is a path on which a query's cost does not grow with the rows."""
        most = LATTICE_DIMENSIONS if self._given.window.kernel is GAUSSIAN else 1
        return self.approximate and self._given.rows.shape[1] <= most

    def placed(self, x: Floats) -> Floats:
        """A compact kernel has a face, and whether a row is on it is a matter of typed decimals."""
        return typed_offsets(x, self._given.centre) if self._given.window.kernel.compact else x

    def log_sums(self, queries: Floats, leave_out: Ints, slack: Floats | float = 0.0) -> Floats:
        """Each within tolerance × (sum + slack) of the truth."""
        queries = self.placed(queries)
        if not self.is_quick:
            return self._exact.log_sums(queries, leave_out)
        sums, errors = self._quick.read(queries)
        if (leaving := leave_out != NO_ROW).any():
            own = leave_out[leaving]
            own_heights = self.sources.heights[own] * self.sources.share_of_one(own)
            errors += ROUNDING * sums
            sums[leaving] -= own_heights * np.exp(self.sources.log_profiles(queries[leaving], own))
        np.maximum(sums, 0, out=sums)
        result = log(sums)
        doubted = np.flatnonzero(errors > self.tolerance * (sums + slack))
        has_tails = (
            isinstance(self._quick, GridSums) and len(self.sources.rows) >= ROWS_WORTH_TAIL_SUMS
        )
        if len(doubted) and has_tails:
            result[doubted], log_errors = self._tails.read(queries[doubted], leave_out[doubted])
            doubted = doubted[log_errors > self._log_half_tolerance + result[doubted]]
        if len(doubted):
            result[doubted] = self._exact.log_sums(queries[doubted], leave_out[doubted])
        return result

    @cached_property
    def _quick(self) -> GridSums | AdaptiveGridSums | OneColumnSums:
        if self.sources.window.kernel is not GAUSSIAN:
            return OneColumnSums(self.sources, self.tolerance)
        if self.sources.stretch is None:
            return GridSums(self.sources, self.tolerance, self._read_outside)
        return AdaptiveGridSums(self.sources, self.tolerance)

    @property
    def _log_half_tolerance(self) -> float:
        """A sum in the tails skips both the core and far outlying rows. Each gets a half."""
        return math.log(self.tolerance / 2)

    @cached_property
    def _tails(self) -> TailSums:
        return TailSums(self.sources, self._log_half_tolerance)

    @cached_property
    def _exact(self) -> ExactSums:
        return ExactSums(self.sources)
