"""Gaussian kernel sums with a bandwidth for each row, on a sparse lattice that is held in patches.

A Gaussian of variance s² is one of variance s² − τ smoothed by one of variance τ. So each row is
spread on a lattice with its own s² − τ, and every query reads it with the same τ. The lattice takes
the place of an integral, with a relative error of 2 exp(−2π² v / step²) on each axis, where
v = τ (s² − τ) / s². Gaussians are products over the axes, so both steps are matrix products.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from densify._core.arrays import EPSILON, Floats, Ints, log, spans
from densify._core.sums.exact import ExactSums
from densify._core.sums.pairwise import TILE_QUERIES, clamped_exp, close_tiles
from densify._core.sums.sources import NO_ROW, Sources
from densify._core.workers import map_blocks

Cell = tuple[int, ...]

SHARED_VARIANCE = 0.5  # τ, where the narrowest kernel of a band has the variance 1
LEAST_VARIANCE = SHARED_VARIANCE * (1 - SHARED_VARIANCE)  # v, for that kernel
BAND_RATIO = {1: 2.0, 2: 2.0, 3: 1.5}  # by the number of columns
ROWS_WORTH_A_PATCH = {1: 16, 2: 32, 3: 256}
CELLS_ALWAYS_PATCHED = 64  # The most crowded ones; most tables then leave no row to exact sums.
MOST_NODES = 16_000_000  # in one band
FARTHEST_ROW = 1e12  # in bandwidths; beyond it, a cell's number is not exact
QUERIES_A_BLOCK, PATCHES_AT_ONCE = 4096, 64
SHARE_FOR_ALIASING = 1 / 50  # of the tolerance, so that a row's own kernel can be taken off
LOG_FAINTEST_SUM = -8.0  # Sums down to this share of the lowest kernel are vouched for.
LOWEST_HEIGHT_VOUCHED = 1e-12
CUT_TAILS_AN_AXIS = 5  # What cutting both Gaussians loses, in heights of a Gaussian at the cut
LOWEST_FACTOR = -110.0  # as an exponent: a product of six still does not underflow, which is slow


class AdaptiveGridSums:
    """Each band of similar widths has its own lattice. Scattered rows are summed exactly."""

    def __init__(self, sources: Sources, tolerance: float) -> None:
        self.sources = sources
        d = sources.rows.shape[1]
        self.relative_error = tolerance * SHARE_FOR_ALIASING
        lowest = max(float(sources.heights.min()), LOWEST_HEIGHT_VOUCHED)
        self.absolute_error = tolerance * lowest * math.exp(LOG_FAINTEST_SUM)
        self.bands = []
        scattered = []
        for rows in sources.bands(BAND_RATIO[d]):
            widths = sources.widths[rows]
            masses = sources.heights[rows] * (widths / widths.min() / SHARED_VARIANCE**0.5) ** d
            lost_share = self.absolute_error / sources.heights.sum()
            band = Patches(sources.row_units[rows], widths, masses, self.relative_error, lost_share)
            self.bands.append(band)
            scattered.append(rows[band.scattered])
        self.scattered = ExactSums(
            sources.subset(np.concatenate(scattered)), math.log(self.relative_error)
        )

    def read(self, queries: Floats) -> tuple[Floats, Floats]:
        """The sums, and a bound on each one's error."""
        units = np.asfortranarray(self.sources.units(queries))
        sums = np.zeros(len(queries))
        for band in self.bands:
            sums += band.read(units)
        if len(self.scattered.sources.rows):
            sums += np.exp(self.scattered.log_sums(queries, np.full(len(sums), NO_ROW), log(sums)))
        finest = self.bands[-1]
        rounding = 4 * EPSILON * finest.cutoff * np.abs(units).sum(axis=1) / finest.unit
        # Aliasing has one share of the relative error, and the skipped scattered rows another.
        return sums, sums * (2 * self.relative_error + rounding) + self.absolute_error


class Patches:
    """Masses, each spread with its own width. Space is cut into cells of `side` nodes each way.

    A row reaches only the cells next to its own, and only the cells that are reached are held.
    """

    def __init__(
        self,
        points: Floats,
        widths: Floats,
        masses: Floats,
        relative_error: float,
        lost_share: float,
    ) -> None:
        self.d = d = points.shape[1]
        self.unit = float(widths.min())
        self.step = math.pi * math.sqrt(2 * LEAST_VARIANCE / math.log(3 * d / relative_error))
        self.cutoff = math.sqrt(2 * math.log(CUT_TAILS_AN_AXIS * d / lost_share))
        # From here on, lengths are in steps.
        deviations = np.sqrt((widths / self.unit) ** 2 - SHARED_VARIANCE) / self.step
        self.side = math.ceil(self.cutoff * deviations.max())
        self.blocks: dict[Cell, Floats] = {}
        self.scattered = np.ones(len(points), bool)  # the rows that are on no patch

        positions = points / (self.unit * self.step)
        near = np.flatnonzero(np.abs(positions).max(axis=1) < FARTHEST_ROW)
        cells = sorted(self._by_cell(positions, near), key=lambda cell: -len(cell[1]))
        patched = []
        for rank, (cell, rows) in enumerate(cells):
            sparse = rank >= CELLS_ALWAYS_PATCHED and len(rows) < ROWS_WORTH_A_PATCH[d]
            if sparse or len(self.blocks) * self.side**d > MOST_NODES:
                break
            patched.append((cell, rows))
            self.scattered[rows] = False
            for neighbour, _ in self._around(cell):
                self.blocks.setdefault(neighbour, np.zeros((self.side,) * d))

        def spread(members: tuple[Cell, Ints]) -> Floats:
            cell, rows = members
            offsets = positions[rows] - self.side * np.array(cell)
            return self._spread(offsets, deviations[rows], masses[rows])

        for some in spans(len(patched), PATCHES_AT_ONCE):
            patches = map_blocks(spread, patched[some], "Binning")
            for (cell, _), patch in zip(patched[some], patches, strict=True):
                for neighbour, part in self._around(cell):
                    self.blocks[neighbour] += patch[part]

    @property
    def shared_width(self) -> float:
        """Of the kernel that each node has, in the units of the points."""
        return self.unit * math.sqrt(SHARED_VARIANCE)

    def nodes(self) -> tuple[Floats, Floats]:
        """On one column, the place and the mass of every node."""
        firsts = self.side * np.array(list(self.blocks), float).reshape(-1, 1)
        places = (firsts + np.arange(self.side)).ravel() * (self.unit * self.step)
        return places, np.array(list(self.blocks.values())).ravel()

    def read(self, points: Floats) -> Floats:
        """Σ mass × exp(−‖point − node‖² / 2τ) over the nodes."""
        sums = np.zeros(len(points))
        if not self.blocks:
            return sums
        positions = points / (self.unit * self.step)
        held = np.array(list(self.blocks))
        low, high = (held.min(axis=0) - 1) * self.side, (held.max(axis=0) + 2) * self.side
        near = np.flatnonzero(np.all((positions >= low) & (positions < high), axis=1))
        cells = self._by_cell(positions, near)

        def fill(some: slice) -> None:
            for cell, queries in cells[some]:
                sums[queries] = self._read_cell(cell, positions[queries])

        cells_at_once = len(cells) * QUERIES_A_BLOCK // max(len(near), 1)
        map_blocks(fill, spans(len(cells), cells_at_once), "Reading the grid")
        return sums

    def _spread(self, offsets: Floats, deviations: Floats, masses: Floats) -> Floats:
        """The patch of a cell and its neighbours, from the rows at these offsets in the cell."""
        heights = masses / (math.sqrt(2 * math.pi) * deviations) ** self.d
        patch = np.zeros((3 * self.side,) * self.d)
        for tile in _tiles(offsets):
            box, (*leading, last) = self._factors(offsets[tile], deviations[tile])
            terms = heights[tile, None]
            for factor in leading:
                terms = (terms[:, :, None] * factor[:, None, :]).reshape(len(factor), -1)
            patch[box] += (terms.T @ last).reshape(patch[box].shape)
        return patch

    def _read_cell(self, cell: Cell, positions: Floats) -> Floats:
        sums = np.zeros(len(positions))
        held = [(other, part) for other, part in self._around(cell) if other in self.blocks]
        if not held:
            return sums
        patch = np.zeros((3 * self.side,) * self.d)
        for other, part in held:
            patch[part] = self.blocks[other]
        deviation = np.array([math.sqrt(SHARED_VARIANCE) / self.step])
        offsets = positions - self.side * np.array(cell)
        for tile in _tiles(offsets):
            box, (first, *others) = self._factors(offsets[tile], deviation)
            terms = first @ patch[box].reshape(first.shape[1], -1)
            for factor in others:
                terms = factor[:, None, :] @ terms.reshape(*factor.shape, -1)
            sums[tile] = terms.ravel()
        return sums

    def _factors(
        self, offsets: Floats, deviations: Floats
    ) -> tuple[tuple[slice, ...], list[Floats]]:
        """The part of a patch that these points reach, and their Gaussians along each axis."""
        reach = self.cutoff * deviations.max()
        box, factors = [], []
        for column in offsets.T:
            first = max(math.ceil(column.min() - reach), -self.side)
            stop = min(math.floor(column.max() + reach) + 1, 2 * self.side)
            box.append(slice(self.side + first, self.side + stop))
            factors.append(_gaussians(column, np.arange(first, stop), deviations))
        return tuple(box), factors

    def _around(self, cell: Cell) -> Iterator[tuple[Cell, tuple[slice, ...]]]:
        """A cell and those next to it, and the part of their joint patch that each one holds."""
        neighbours = itertools.product(*(range(number - 1, number + 2) for number in cell))
        parts = itertools.product(spans(3 * self.side, self.side), repeat=self.d)
        return zip(neighbours, parts, strict=True)

    def _by_cell(self, positions: Floats, chosen: Ints) -> list[tuple[Cell, Ints]]:
        """The chosen points, cell by cell."""
        if not len(chosen):
            return []
        cells = np.floor(positions.T.take(chosen, axis=1) / self.side)
        numbers = cells - cells.min(axis=1, keepdims=True)
        numbers = numbers.astype(np.min_scalar_type(int(numbers.max())))  # Small ones sort faster.
        order = np.lexsort(numbers)
        starts = np.flatnonzero(np.diff(numbers.take(order, axis=1)).any(axis=0)) + 1
        firsts = cells[:, order[np.r_[0, starts]]].astype(np.intp).T.tolist()
        return list(zip(map(tuple, firsts), np.split(chosen[order], starts), strict=True))


def _tiles(points: Floats) -> list[Ints] | list[slice]:
    """Points that lie close together reach fewer nodes. Only in a volume does sorting them pay."""
    return close_tiles(points) if points.shape[1] == 3 else spans(len(points), TILE_QUERIES)


def _gaussians(centres: Floats, nodes: Ints, deviations: Floats) -> Floats:
    """exp(−(node − centre)² / 2 deviation²), with one row per centre."""
    scale = -0.5 / deviations[:, None] ** 2
    left = scale * np.column_stack([centres**2, -2 * centres, np.ones(len(centres))])
    return clamped_exp(left @ np.vander(nodes.astype(float), 3, increasing=True).T, LOWEST_FACTOR)
