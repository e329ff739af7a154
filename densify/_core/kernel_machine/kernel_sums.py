"""A fitted sum of kernels, and the tree that cuts space into cells with a sum for each."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.kernel_machine.kernel_ridge import Kernel, kernel_matrix
from densify._core.kernel_machine.training import Basis, evenly_spaced, in_bandwidths, stretched
from densify._core.records import stored
from densify._core.workers import map_blocks

QUERY_BLOCK_ROWS = 256
DIRECTION_POINTS = 500
POWER_STEPS = 3  # of the power method: few enough that each design is cut in other places


@stored("machine-cuts", "directions", "thresholds")
@dataclass(frozen=True)
class PartitionTree:
    """A balanced tree. Cut m − 1 sends a position to the cells below m, or to those from m up."""

    directions: Floats
    thresholds: Floats

    def sort(self, positions: Floats) -> list[Ints]:
        """The positions that fall in each cell."""
        return self._sort(positions, np.arange(len(positions)), 0, len(self.thresholds) + 1)

    def _sort(self, positions: Floats, rows: Ints, first: int, stop: int) -> list[Ints]:
        if stop - first == 1:
            return [rows]
        middle = (first + stop) // 2
        below = positions[rows] @ self.directions[middle - 1] < self.thresholds[middle - 1]
        return [
            *self._sort(positions, rows[below], first, middle),
            *self._sort(positions, rows[~below], middle, stop),
        ]


ONE_CELL = PartitionTree(np.empty((0, 0)), np.empty(0))


@stored("machine-cell", "rows", "centre", "coefficients", width="bandwidth")
@dataclass(frozen=True)
class Cell:
    """The kernels that answer for one part of space."""

    rows: Ints  # the training points that they stand on
    centre: Floats
    bandwidth: float
    coefficients: Floats  # α, one row per kernel and one column per target

    @classmethod
    def of(cls, basis: Basis, coefficients: Array) -> "Cell":
        """What is kept of a fit."""
        return cls(basis.points, basis.centre, basis.bandwidth, coefficients.astype(float))


@stored("window-sum", "metric", "cells", shape="kernel", cuts="tree")
@dataclass(frozen=True)
class KernelSum:
    """f(z) = Σᵢ αᵢ φ(‖(z − zᵢ)A‖ / bandwidth), over the kernels of the cell that z falls in."""

    kernel: Kernel
    metric: Floats
    tree: PartitionTree
    cells: tuple[Cell, ...]

    def at(self, queries: Floats, training: Array) -> Floats:
        """f at the queries. Both they and the training points come as coordinates."""
        positions = stretched(queries, self.metric)
        sums = np.empty((len(queries), self.cells[0].coefficients.shape[1]))
        by_cell = self.tree.sort(positions)

        def fill(number: int) -> None:
            rows = by_cell[number]
            sums[rows] = self._in_cell(self.cells[number], positions[rows], training)

        map_blocks(fill, [number for number, rows in enumerate(by_cell) if len(rows)], "Scoring")
        return sums

    def _in_cell(self, cell: Cell, positions: Floats, training: Array) -> Floats:
        sources = stretched(training[cell.rows].astype(float), self.metric)
        sources = in_bandwidths(sources, cell.centre, cell.bandwidth)

        def block_sums(block: slice) -> Floats:
            u = in_bandwidths(positions[block], cell.centre, cell.bandwidth)
            return np.asarray(kernel_matrix(self.kernel, u, sources) @ cell.coefficients)

        return np.vstack(map_blocks(block_sums, spans(len(positions), QUERY_BLOCK_ROWS), "Scoring"))


def partition(positions: Array, most: int, seed: int) -> tuple[PartitionTree, list[Ints]]:
    """A tree whose cells hold equally many of the positions, at most `most`; and those of each."""
    count = -(-len(positions) // most)
    tree = PartitionTree(np.empty((count - 1, positions.shape[1])), np.empty(count - 1))
    rng = np.random.default_rng(seed)

    def cells(rows: Ints, first: int, stop: int) -> list[Ints]:
        if stop - first == 1:
            return [rows]
        middle = (first + stop) // 2
        direction = _long_direction(positions[evenly_spaced(rows, DIRECTION_POINTS)], rng)
        along = positions[rows] @ direction.astype(positions.dtype)
        size = len(rows) * (middle - first) // (stop - first)
        order = np.argpartition(along, [size - 1, size])
        tree.directions[middle - 1] = direction
        tree.thresholds[middle - 1] = along[order[size - 1 : size + 1]].mean()
        below, above = np.sort(rows[order[:size]]), np.sort(rows[order[size:]])
        return cells(below, first, middle) + cells(above, middle, stop)

    return tree, cells(np.arange(len(positions)), 0, count)


def _long_direction(positions: Array, rng: np.random.Generator) -> Floats:
    """A random direction, turned towards those in which the positions spread most."""
    offsets = positions - positions.mean(axis=0, dtype=float)
    direction = rng.normal(size=len(offsets)) @ offsets
    for _ in range(POWER_STEPS - 1):
        direction = (offsets @ direction) @ offsets
    return np.asarray(direction / (np.linalg.norm(direction) or 1))
