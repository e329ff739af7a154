"""Brute-force kernel sums over every pair of a query and a row: the inner loop of exact sums.

Queries come in tiles that lie close together, and pairs in blocks that fit the cache. A Gaussian's
exponents are then one matrix product, which leaves exp as the main cost.
"""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.introspect import opt_func_info

from densify._core.arrays import LOWEST_EXPONENT, Floats, Ints, log, log_sum_exp, spans
from densify._core.distances import pairwise_squares
from densify._core.kernels import GAUSSIAN
from densify._core.sums.sources import Sources

_CACHE_LINE = 64  # bytes
_FLOAT = 8
_kept = threading.local()

TILE_QUERIES = 640
WIDEST_TILE = 1e5  # in bandwidths; beyond it, centring would cost digits

BLOCK_PAIRS = 200_000  # With smaller blocks, workers spend their time passing the GIL around.
CHUNK_ROWS = 4096  # centred at once
# A product's rounding error is about ε r², r being a query's distance from the tile's centre.
PRODUCT_RADIUS = 100.0
QUERIES_WORTH_A_PRODUCT = 64
TINY_SUM = 1e-250  # Below this, clamped exponents could matter.


def scratch(name: str, shape: tuple[int, ...]) -> Floats:
    """Uninitialised, and good until the same thread asks for the same name again."""
    size, buffers = math.prod(shape), vars(_kept)
    if len(buffers.get(name, ())) < size:
        memory = np.empty(_FLOAT * size + _CACHE_LINE, np.uint8)
        aligned = -memory.ctypes.data % _CACHE_LINE
        buffers[name] = memory[aligned : aligned + _FLOAT * size].view(float)
    kept: Floats = buffers[name]
    return kept[:size].reshape(shape)


def odd_cache_lines(width: int) -> int:
    """The most floats, up to `width`, that fill an odd number of cache lines.

    Rows of a block that lie a power of two apart would evict each other from the cache.
    """
    floats_a_line = _CACHE_LINE // _FLOAT
    lines = width // floats_a_line
    if lines % 2 == 0:
        lines -= 1
    return max(lines, 1) * floats_a_line


def clamped_exp(exponents: Floats, lowest: float = LOWEST_EXPONENT) -> Floats:
    """exp, in place, of exponents that are raised to `lowest` first."""
    np.maximum(exponents, lowest, out=exponents)
    return np.exp(exponents, out=exponents)


class PlainExponentials:
    """NumPy's own exp."""

    scale = 1.0  # A block holds the exponents times this.

    def row_sums(self, block: Floats, may_underflow: bool) -> Floats:
        """Σ exp along each row. The block is overwritten."""
        if may_underflow:
            np.maximum(block, LOWEST_EXPONENT, out=block)
        return np.asarray(np.exp(block, out=block) @ np.ones(block.shape[1]))


_BITS = 13
_STEPS = 1 << _BITS
_SHIFT = 52 - _BITS
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which lands in the low bits.
# The bits of 2^(j/S), less what shifting j itself towards the exponent field will add.
_POWERS = np.exp2(np.arange(_STEPS) / _STEPS).view(np.int64) - (np.arange(_STEPS) << _SHIFT)
# 2^(r/S) ≈ c (r + a)² + b on |r| ≤ ½. A whole a can be taken off together with the rounder.
_A = round(_STEPS / math.log(2))
_C = math.log(2) / _STEPS / (2 * _A)
_B = 1 - _C * _A**2


class TableExponentials:
    """2^((j + r)/S) as a table entry times a quadratic in r: relative error below 1e-13.

    Every step is one vector instruction, so this is twice as quick as a scalar exp.
    """

    scale = _STEPS / math.log(2)

    def row_sums(self, block: Floats, may_underflow: bool) -> Floats:
        """Σ exp along each row. The block is overwritten."""
        whole, index, bits = scratch("exponentials", (3, *block.shape)).view(np.int64)
        if may_underflow:
            np.maximum(block, LOWEST_EXPONENT * self.scale, out=block)
        rounded = np.add(block, _ROUNDER, out=whole.view(float))
        block -= np.subtract(rounded, _ROUNDER + _A, out=bits.view(float))
        block *= block
        _POWERS.take(np.bitwise_and(whole, _STEPS - 1, out=index), out=bits, mode="clip")
        bits += np.left_shift(whole, _SHIFT, out=whole)
        powers = bits.view(float)
        return np.asarray(_C * np.vecdot(powers, block) + powers @ np.full(block.shape[1], _B))


def quickest_exponentials() -> PlainExponentials | TableExponentials:
    """NumPy's own double-precision exp is vectorised only for AVX-512."""
    return PlainExponentials() if _AVX512 else TableExponentials()


_AVX512 = any(
    target["current"].startswith(("X86_V4", "AVX512"))
    for target in opt_func_info("^exp$", "float64").get("exp", {}).values()
)


def halves(points: Floats) -> tuple[Ints, Ints]:
    """A cut through the middle of the widest axis, which parts outliers from the rest."""
    column = max(points.T, key=lambda column: float(np.ptp(column)))
    lower = column < max((column.min() + column.max()) / 2, np.nextafter(column.min(), np.inf))
    return np.flatnonzero(lower), np.flatnonzero(~lower)


def close_tiles(points: Floats, most: int = TILE_QUERIES) -> list[Ints]:
    """The points, tile by tile. The tiles are shuffled, so the first show the pace of them all."""
    if len(points) <= most:
        return [np.arange(len(points))]
    tiles, pending = [], [(np.arange(len(points)), np.ascontiguousarray(points.T))]
    while pending:
        tile, columns = pending.pop()
        if len(tile) <= most:
            tiles.append(tile)
            continue
        lower, upper = halves(columns.T)
        parts = [lower, upper] if len(upper) else np.array_split(lower, 2)
        pending += [(tile[part], columns.take(part, axis=1)) for part in parts]
    return [tiles[number] for number in np.random.default_rng(0).permutation(len(tiles))]


def tile_log_sums(sources: Sources, queries: Floats, leave_out: Ints) -> Floats:
    """Exact sums at a few queries, which are parted if they lie far from each other."""
    units = sources.window.units(queries - queries[0])
    extent = np.linalg.norm(np.ptp(units, axis=0))
    if extent <= (2 * PRODUCT_RADIUS if len(queries) > QUERIES_WORTH_A_PRODUCT else WIDEST_TILE):
        return pair_log_sums(sources, queries, leave_out)
    sums = np.empty(len(queries))
    for half in halves(units):
        sums[half] = tile_log_sums(sources, queries[half], leave_out[half])
    return sums


def pair_log_sums(sources: Sources, queries: Floats, leave_out: Ints) -> Floats:
    """Exact sums at queries that lie close together. A row that is left out leaves whole."""
    if not len(sources.rows):
        return np.full(len(queries), -np.inf)
    queries = np.asfortranarray(queries)  # Each step below runs along the columns.
    centre = (queries.min(axis=0) + queries.max(axis=0)) / 2
    tile = _Tile(sources, centre, sources.window.units(queries - centre), leave_out)
    if sources.window.kernel.compact:
        return log(tile.compact_sums())
    if not tile.suits_products:
        return tile.shifted_log_sums()
    sums = tile.gaussian_sums()
    result = log(sums)
    if (tiny := sums < TINY_SUM).any():
        faint = _Tile(sources, centre, tile.queries[tiny], leave_out[tiny])
        result[tiny] = faint.shifted_log_sums()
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
        return math.sqrt(np.einsum("ij,ij->i", self.queries, self.queries).max())

    @property
    def suits_products(self) -> bool:
        narrowest = 1.0 if self.sources.stretch is None else self.sources.stretch.min()
        return self.sources.window.kernel is GAUSSIAN and self.radius <= PRODUCT_RADIUS * narrowest

    def compact_sums(self) -> Floats:
        sums = np.zeros(len(self.queries))
        for heights, squares in self._squares():
            sums += self.sources.window.kernel.profile(squares) @ heights
        return sums

    def gaussian_sums(self) -> Floats:
        pairs = len(self.queries) * len(self.sources.rows)
        exp = quickest_exponentials() if pairs > 2 * BLOCK_PAIRS else PlainExponentials()
        sums = np.zeros(len(self.queries))
        for exponents, may_underflow in self._exponents(exp.scale):
            sums += exp.row_sums(exponents, may_underflow)
        return sums

    def shifted_log_sums(self) -> Floats:
        """In log space, which holds where every term underflows."""
        if self.suits_products:
            blocks = (exponents for exponents, _ in self._exponents(1.0))
        else:
            log_profile = self.sources.window.kernel.log_profile
            blocks = (log_profile(squares) + log(heights) for heights, squares in self._squares())
        result = np.full(len(self.queries), -np.inf)
        for terms in blocks:
            np.logaddexp(result, log_sum_exp(terms), out=result)
        return result

    def _exponents(self, scale: float) -> Iterator[tuple[Floats, bool]]:
        """log height − ‖q − x‖²/2s² = (q, ‖q‖², 1) · (x/s², −1/2s², log height − ‖x‖²/2s²)."""
        q, radius = self.queries, self.radius
        left = scale * np.vstack([q.T, np.einsum("ij,ij->i", q, q), np.ones(len(q))]).T
        for start, chunk, x, parts in self._chunks(BLOCK_PAIRS):
            sharpness = 1.0 if chunk.stretch is None else chunk.stretch**-2
            squares, log_heights = np.einsum("ij,ij->i", x, x), np.log(chunk.heights)
            right = scratch("rows", (x.shape[1] + 2, len(x)))
            np.multiply(x.T, sharpness, out=right[:-2])
            right[-2] = -sharpness / 2
            right[-1] = log_heights - sharpness * squares / 2
            lowest = np.min(log_heights - sharpness * (np.sqrt(squares) + radius) ** 2 / 2)
            for part in parts:
                block = scratch("exponents", (len(q), part.stop - part.start))
                np.matmul(left, right[:, part], out=block)
                masked = self._leave_out(block, start + part.start, -np.inf)
                yield block, masked or lowest < LOWEST_EXPONENT

    def _squares(self) -> Iterator[tuple[Floats, Floats]]:
        for start, chunk, x, parts in self._chunks(BLOCK_PAIRS // 2):
            for part in parts:
                squares = pairwise_squares(self.queries, x[part], chunk.window.kernel.power)
                if chunk.stretch is not None:
                    squares /= chunk.stretch[part] ** 2
                self._leave_out(squares, start + part.start, np.inf)
                yield chunk.heights[part], squares

    def _chunks(self, pairs: int) -> Iterator[tuple[int, Sources, Floats, list[slice]]]:
        """Runs of rows: where each starts, its rows in the kernel's units, and its blocks."""
        width = odd_cache_lines(pairs // len(self.queries))
        for span in spans(len(self.sources.rows), width * max(CHUNK_ROWS // width, 1)):
            chunk = self.sources.subset(span)
            x = chunk.window.units(np.subtract(chunk.rows, self.centre, order="F"))
            yield span.start, chunk, x, spans(len(x), width)

    def _leave_out(self, block: Floats, start: int, fill: float) -> bool:
        if start > self._last_left_out:
            return False
        columns = self.leave_out - start
        (hit,) = np.nonzero((columns >= 0) & (columns < block.shape[1]))
        block[hit, columns[hit]] = fill
        return len(hit) > 0

    @cached_property
    def _last_left_out(self) -> int:
        return int(self.leave_out.max())
