"""Folded sums of a window that is a product over the columns, which folds one axis at a time.

Σ over the images of Πⱼ k(uⱼ) is Πⱼ Σ over axis j's images of k(uⱼ): 3d terms in place of 3ᵈ.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import LOWEST_EXPONENT, Floats, Ints, log, log_sum_exp, spans
from densify._core.densities.reflection import Domain, Layer
from densify._core.kernels import GAUSSIAN
from densify._core.sums.pairwise import clamped_exp, scratch
from densify._core.sums.sources import Sources
from densify._core.workers import map_blocks

TILE_QUERIES = 64
BLOCK_ROWS = 1024
AXES_BEFORE_OVERFLOW = 50  # A product of this many axes' gains is finite.


def product_log_sums(
    sources: Sources, domain: Domain, queries: Floats, leave_out: Ints, reach: Floats
) -> Floats:
    """Exact sums over every row, and over the images within reach[query, column]."""

    def tile_log_sums(span: slice) -> Floats:
        return _Tile(sources, domain, queries[span], leave_out[span], reach[span]).log_sums()

    tiles = spans(len(queries), TILE_QUERIES)
    return np.concatenate(map_blocks(tile_log_sums, tiles, "Summing windows"))


@dataclass(frozen=True)
class _Tile:
    sources: Sources
    domain: Domain
    queries: Floats
    leave_out: Ints
    reach: Floats

    def log_sums(self) -> Floats:
        result = np.full(len(self.queries), -np.inf)
        for span in spans(len(self.sources.rows), BLOCK_ROWS):
            block = self.sources.subset(span)
            if self.sources.window.kernel is GAUSSIAN:
                terms = self._gaussian_log_profiles(block)
            else:
                terms = self._cube_log_profiles(block)
            terms += np.log(block.heights)
            leaving = np.flatnonzero((self.leave_out >= span.start) & (self.leave_out < span.stop))
            own = self.leave_out[leaving] - span.start
            terms[leaving, own] += log(1 - block.share_of_a_copy(own))
            np.logaddexp(result, log_sum_exp(terms), out=result)
        return result

    @cached_property
    def _layers(self) -> dict[int, list[Layer]]:
        """The images along each column that has a wall."""
        return {
            axis.column: list(axis.layers(self.queries[:, axis.column], self.reach[:, axis.column]))
            for axis in self.domain.axes
        }

    def _cube_log_profiles(self, block: Sources) -> Floats:
        """Each axis counts the images that the window covers."""
        counts = np.ones((len(self.queries), len(block.rows)))
        for column, rows in enumerate(block.rows.T):
            half_edges = block.window.kernel.reach * block.window.bandwidth[column] * block.widths
            covered = _within(self.queries[:, column], rows, half_edges)
            for layer in self._layers.get(column, []):
                covered[layer.points] += _within(layer.places, rows, half_edges)
            counts *= covered
        return log(counts)

    def _gaussian_log_profiles(self, block: Sources) -> Floats:
        """The nearest image's exponent, plus the log of what the other images multiply it by."""
        sharpness = 1 / (2 * np.outer(block.window.bandwidth, block.widths) ** 2)
        exponents, work, gains = scratch("folding", (3, len(self.queries), len(block.rows)))
        exponents.fill(0)
        for column in np.flatnonzero(~self.domain.wraps).tolist():
            np.subtract.outer(self.queries[:, column], block.rows[:, column], out=work)
            work *= work
            work *= sharpness[column]
            exponents -= work
        mirrors = [axis.column for axis in self.domain.axes if not axis.wraps]
        for some in spans(len(mirrors), AXES_BEFORE_OVERFLOW):
            gains.fill(1)
            for column in mirrors[some]:
                if self._layers[column]:
                    gains *= self._mirror_gains(column, block.rows[:, column], sharpness[column])
            exponents += np.log(gains, out=gains)
        for column in np.flatnonzero(self.domain.wraps).tolist():
            exponents += self._wrapped(column, block.rows[:, column], sharpness[column])
        return np.asarray(exponents)

    def _mirror_gains(self, column: int, rows: Floats, sharpness: Floats) -> Floats:
        """1 + Σ exp(−c ((m − y)² − (x − y)²)) over the images m of x, none of which is nearer."""
        gains, work = scratch("gains", (2, len(self.queries), len(rows)))
        gains.fill(1)
        for layer, left in zip(self._layers[column], self._gain_terms[column], strict=True):
            right = np.array([sharpness * (rows - layer.wall), sharpness])
            exponents = np.matmul(left, right, out=work[: len(left)])
            np.clip(exponents, LOWEST_EXPONENT, 0, out=exponents)
            points = slice(None) if len(left) == len(gains) else layer.points
            gains[points] += np.exp(exponents, out=exponents)
        return np.asarray(gains)

    @cached_property
    def _gain_terms(self) -> dict[int, list[Floats]]:
        """(x − y)² − (m − y)² = 2 (m − x) y − (m² − x²), measured from the wall to keep digits."""
        terms: dict[int, list[Floats]] = {column: [] for column in self._layers}
        for column, layers in self._layers.items():
            for layer in layers:
                x, m = self.queries[layer.points, column] - layer.wall, layer.places - layer.wall
                terms[column].append(np.column_stack([2 * (m - x), (x - m) * (x + m)]))
        return terms

    def _wrapped(self, column: int, rows: Floats, sharpness: Floats) -> Floats:
        """log Σ exp(−c (m − y)²) over x and its images m, of which any may be the nearest."""
        exponents = -_squares(self.queries[:, column], rows, sharpness)
        layers = self._layers[column]
        at_images = [-_squares(layer.places, rows, sharpness) for layer in layers]
        top = exponents.copy()
        for layer, image in zip(layers, at_images, strict=True):
            top[layer.points] = np.maximum(top[layer.points], image)
        sums = clamped_exp(exponents - top)
        for layer, image in zip(layers, at_images, strict=True):
            sums[layer.points] += clamped_exp(image - top[layer.points])
        return np.asarray(top + np.log(sums))


def _within(x: Floats, rows: Floats, reach: Floats) -> Floats:
    return np.asarray(np.abs(np.subtract.outer(x, rows)) <= reach, float)


def _squares(x: Floats, rows: Floats, sharpness: Floats) -> Floats:
    squares: Floats = np.subtract.outer(x, rows)
    squares *= squares
    squares *= sharpness
    return squares
