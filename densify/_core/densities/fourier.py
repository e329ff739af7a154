"""Gaussian sums where every column has two bounds or a period, by a Fourier series on each axis.

Wrapped on a period P, a Gaussian of width s is (√(2π) s / P) Σₖ exp(−(ωₖs)²/2) cos(ωₖ(x − y)),
with ωₖ = 2πk/P. Reflected between walls L apart, it is that for P = 2L at x − y and at x + y,
which leaves only cos(ωₖx) cos(ωₖy). Either way, the factors of an axis are one matrix product.
"""

import math

import numpy as np

from densify._core.arrays import EPSILON, Floats, Ints, spans
from densify._core.densities.reflection import Axis, Domain
from densify._core.kernels import GAUSSIAN
from densify._core.sums.pairwise import clamped_exp, scratch
from densify._core.sums.sources import Sources
from densify._core.workers import map_blocks

FEWEST_IMAGES = 10  # of a typical query; fewer are better summed one by one
MOST_COLUMNS = 100  # With more, a product could overflow.
MOST_TERMS = 100  # on one axis; a narrower window has few images
LAST_FREQUENCY = math.sqrt(-2 * math.log(EPSILON))  # ωs, where the terms have fallen to rounding
LOWEST_DAMPING = -200.0  # as an exponent; smaller numbers only slow the products
ROUNDING_A_TERM = 4 * EPSILON
TILE_QUERIES = 1024
CHUNK_ROWS = 2048
BLOCK_QUERIES = 256
BLOCK_ROWS = 256


class FourierSums:
    """The error is absolute, so it is small beside all but the faintest sums."""

    def __init__(self, sources: Sources, domain: Domain) -> None:
        self.sources = sources
        self.series = [_Series(axis, sources) for axis in domain.axes]

    @staticmethod
    def suits(sources: Sources, domain: Domain) -> bool:
        """Whether this path applies, and is the quickest."""
        is_gaussian = sources.window.kernel is GAUSSIAN and sources.window.is_product
        widths = domain.high - domain.low
        if not (is_gaussian and np.isfinite(widths).all() and len(widths) <= MOST_COLUMNS):
            return False
        [reach] = sources.reach(np.log([EPSILON]))
        if np.log1p(2 * reach / widths).sum() < math.log(FEWEST_IMAGES):
            return False
        return all(_Series(axis, sources).terms <= MOST_TERMS for axis in domain.axes)

    def read(self, queries: Floats, leave_out: Ints) -> tuple[Floats, Floats]:
        """The sums at queries in the domain, and a bound on each one's error."""
        parts = map_blocks(
            lambda tile: self._read_tile(queries[tile], leave_out[tile]),
            spans(len(queries), TILE_QUERIES),
            "Summing windows",
        )
        sums, errors = np.concatenate(parts, axis=1)
        return sums, errors

    def _read_tile(self, queries: Floats, leave_out: Ints) -> Floats:
        lefts = [series.at_queries(queries) for series in self.series]
        sums, size_of_rows = np.zeros(len(queries)), 0.0
        for span in spans(len(self.sources.rows), CHUNK_ROWS):
            chunk = self.sources.subset(span)
            rights = [series.at_rows(chunk) for series in self.series]
            size_of_rows += float(_sizes(rights) @ chunk.heights)
            for some in spans(len(queries), BLOCK_QUERIES):
                own = leave_out[some] - span.start
                sums[some] += _sums([left[:, some].T for left in lefts], rights, chunk, own)
        # By Cauchy and Schwarz, the terms of an axis's factor add up to at most ‖left‖ ‖right‖.
        rounding = ROUNDING_A_TERM * sum(series.terms for series in self.series)
        return np.array([sums, rounding * size_of_rows * _sizes(lefts)])


def _sums(lefts: list[Floats], rights: list[Floats], rows: Sources, leave_out: Ints) -> Floats:
    sums = np.zeros(len(leave_out))
    for span in spans(len(rows.rows), BLOCK_ROWS):
        terms, factor = scratch("factors", (2, len(sums), span.stop - span.start))
        np.matmul(lefts[0], rights[0][:, span], out=terms)
        for left, right in zip(lefts[1:], rights[1:], strict=True):
            terms *= np.matmul(left, right[:, span], out=factor)
        leaving = np.flatnonzero((leave_out >= span.start) & (leave_out < span.stop))
        own = leave_out[leaving]
        terms[leaving, own - span.start] *= 1 - rows.share_of_a_copy(own)
        sums += terms @ rows.heights[span]
    return sums


def _sizes(factors: list[Floats]) -> Floats:
    """For each point, the product over the axes of the norms of its terms."""
    return np.asarray(np.sqrt(np.prod([np.einsum("ij,ij->j", f, f) for f in factors], axis=0)))


class _Series:
    """One axis. A factor is the product of a query's terms and a row's, with one row per term."""

    def __init__(self, axis: Axis, sources: Sources) -> None:
        self.axis = axis
        self.period = axis.width if axis.wraps else 2 * axis.width
        self.bandwidth = float(sources.window.bandwidth[axis.column])
        self.narrowest = self.bandwidth * float(sources.widths.min())
        self.frequencies = 1 + int(LAST_FREQUENCY * self.period / (2 * math.pi * self.narrowest))
        self.terms = 2 * self.frequencies if axis.wraps else self.frequencies

    def at_queries(self, queries: Floats) -> Floats:
        """A query takes half of the damping of the narrowest window."""
        return self._waves(queries, self._damping(np.array([self.narrowest**2 / 2])))

    def at_rows(self, rows: Sources) -> Floats:
        """A row takes the rest of its own window's damping, and the constants."""
        widths = (
            np.array([self.bandwidth]) if rows.stretch is None else self.bandwidth * rows.stretch
        )
        amplitudes = self._damping(widths**2 - self.narrowest**2 / 2)
        amplitudes *= math.sqrt(2 * math.pi) * widths / self.axis.width
        amplitudes[1:] *= 2  # for k and −k
        return self._waves(rows.rows, amplitudes)

    def _damping(self, variances: Floats) -> Floats:
        omega = 2 * math.pi * np.arange(self.frequencies) / self.period
        return clamped_exp(np.outer(omega**2, -variances / 2), LOWEST_DAMPING)

    def _waves(self, points: Floats, amplitudes: Floats) -> Floats:
        turn = np.exp(2j * math.pi * (points[:, self.axis.column] - self.axis.low) / self.period)
        waves = np.ones((self.frequencies, len(points)), complex)
        for k in range(1, self.frequencies):
            np.multiply(waves[k - 1], turn, out=waves[k])
        if self.axis.wraps:
            return np.vstack([waves.real * amplitudes, waves.imag * amplitudes])
        return np.asarray(waves.real * amplitudes)
