"""Every pair of a tile of queries and a set of rows, in blocks that fit the cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats, Ints, log, log_sum_exp, spans
from densify._core.distances import pairwise_squares
from densify._core.kernels import GAUSSIAN
from densify._core.sums.exponentials import (
    LOWEST_EXPONENT,
    PlainExponentials,
    quickest_exponentials,
)
from densify._core.sums.sources import Sources

BLOCK_PAIRS = 1 << 16
BLOCK_QUERIES = 64
# A product's rounding error is about ε r², r being a query's distance from the tile's centre.
PRODUCT_RADIUS = 100.0
TINY_SUM = 1e-250  # Below this, clamped exponents could matter.


def pair_log_sums(sources: Sources, queries: Floats, leave_out: Ints) -> Floats:
    if not len(sources.rows):
        return np.full(len(queries), -np.inf)
    centre = (queries.min(axis=0) + queries.max(axis=0)) / 2
    tile = _Tile(sources, centre, sources.window.units(queries - centre), leave_out)
    if sources.window.kernel.compact:
        return log(tile.compact_sums())
    if not tile.suits_products:
        return tile.shifted_log_sums()
    sums = tile.gaussian_sums()
    result = log(sums)
    if (tiny := sums < TINY_SUM).any():
        result[tiny] = _Tile(
            sources, centre, tile.queries[tiny], leave_out[tiny]
        ).shifted_log_sums()
    return result


@dataclass(frozen=True)
class _Tile:
    """Queries and rows are measured from the tile's own centre, so offsets cost no digits."""

    sources: Sources
    centre: Floats
    queries: Floats
    leave_out: Ints

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.queries, axis=1).max())

    @property
    def suits_products(self) -> bool:
        narrowest = 1.0 if self.sources.stretch is None else self.sources.stretch.min()
        return self.sources.window.kernel is GAUSSIAN and self.radius <= PRODUCT_RADIUS * narrowest

    def compact_sums(self) -> Floats:
        sums = np.zeros(len(self.queries))
        for part, heights, squares in self._squares():
            sums[part] += self.sources.window.kernel.profile(squares) @ heights
        return sums

    def gaussian_sums(self) -> Floats:
        pairs = len(self.queries) * len(self.sources.rows)
        exp = quickest_exponentials(BLOCK_PAIRS) if pairs > 4 * BLOCK_PAIRS else PlainExponentials()
        sums = np.zeros(len(self.queries))
        for part, exponents, may_underflow in self._exponents(exp.scale):
            sums[part] += exp.row_sums(exponents, may_underflow)
        return sums

    def shifted_log_sums(self) -> Floats:
        """In log space, which holds where every term underflows."""
        if self.suits_products:
            blocks = ((part, exponents) for part, exponents, _ in self._exponents(1.0))
        else:
            log_profile = self.sources.window.kernel.log_profile
            blocks = ((p, log_profile(r2) + log(heights)) for p, heights, r2 in self._squares())
        result = np.full(len(self.queries), -np.inf)
        for part, terms in blocks:
            result[part] = np.logaddexp(result[part], log_sum_exp(terms))
        return result

    def _exponents(self, scale: float) -> Iterator[tuple[slice, Floats, bool]]:
        """log height − ‖q − x‖²/2s² = (q, ‖q‖², 1) · (x/s², −1/2s², log height − ‖x‖²/2s²)."""
        q, radius = self.queries, self.radius
        left = scale * np.column_stack([q, np.vecdot(q, q), np.ones(len(q))])
        buffer = np.empty(BLOCK_PAIRS)
        for span, chunk, x in self._chunks():
            sharpness = 1.0 if chunk.stretch is None else chunk.stretch**-2
            squares, log_heights = np.einsum("ij,ij->i", x, x), np.log(chunk.heights)
            right = np.empty((x.shape[1] + 2, len(x)))
            np.multiply(x.T, sharpness, out=right[:-2])
            right[-2] = -sharpness / 2
            right[-1] = log_heights - sharpness * squares / 2
            lowest = np.min(log_heights - sharpness * (np.sqrt(squares) + radius) ** 2 / 2)
            for part in spans(len(q), BLOCK_QUERIES):
                block = buffer[: len(q[part]) * len(x)].reshape(-1, len(x))
                np.matmul(left[part], right, out=block)
                masked = self._leave_out(block, part, span, -np.inf)
                yield part, block, masked or lowest < LOWEST_EXPONENT

    def _squares(self) -> Iterator[tuple[slice, Floats, Floats]]:
        for span, chunk, x in self._chunks():
            x = np.asfortranarray(x)
            for part in spans(len(self.queries), BLOCK_QUERIES):
                squares = pairwise_squares(self.queries[part], x, chunk.window.kernel.power)
                if chunk.stretch is not None:
                    squares /= chunk.stretch**2
                self._leave_out(squares, part, span, np.inf)
                yield part, chunk.heights, squares

    def _chunks(self) -> Iterator[tuple[slice, Sources, Floats]]:
        width = BLOCK_PAIRS // min(len(self.queries), BLOCK_QUERIES)
        for span in spans(len(self.sources.rows), width):
            chunk = self.sources.subset(span)
            yield span, chunk, chunk.window.units(chunk.rows - self.centre)

    def _leave_out(self, block: Floats, part: slice, span: slice, fill: float) -> bool:
        own = self.leave_out[part]
        if own.max() < span.start:
            return False
        (hit,) = np.nonzero((own >= span.start) & (own < span.stop))
        block[hit, own[hit] - span.start] = fill
        return len(hit) > 0
