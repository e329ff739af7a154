"""Cuts space into cells that hold equally many points, so that each can be fitted exactly."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.kernel_machine.points import evenly_spaced
from densify._core.records import stored

DIRECTION_ROWS = 500
POWER_STEPS = 3  # Few enough that the sums of a machine are cut in different places.


@stored("machine-cuts", "directions", "thresholds")
@dataclass(frozen=True)
class Cuts:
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


NO_CUTS = Cuts(np.empty((0, 0)), np.empty(0))


def cut_into_cells(positions: Array, most: int, seed: int) -> tuple[Cuts, list[Ints]]:
    """The cuts, and the points of each cell. No cell holds more than `most`."""
    count = -(-len(positions) // most)
    cuts = Cuts(np.empty((count - 1, positions.shape[1])), np.empty(count - 1))
    rng = np.random.default_rng(seed)

    def cells(rows: Ints, first: int, stop: int) -> list[Ints]:
        if stop - first == 1:
            return [rows]
        middle = (first + stop) // 2
        direction = _long_direction(positions[evenly_spaced(rows, DIRECTION_ROWS)], rng)
        along = positions[rows] @ direction.astype(positions.dtype)
        order = np.argsort(along, kind="stable")
        size = len(rows) * (middle - first) // (stop - first)
        cuts.directions[middle - 1] = direction
        cuts.thresholds[middle - 1] = along[order[size - 1 : size + 1]].mean()
        below, above = np.sort(rows[order[:size]]), np.sort(rows[order[size:]])
        return cells(below, first, middle) + cells(above, middle, stop)

    return cuts, cells(np.arange(len(positions)), 0, count)


def _long_direction(positions: Array, rng: np.random.Generator) -> Floats:
    """A random direction, turned towards those in which the positions spread most."""
    offsets = positions - positions.mean(axis=0, dtype=float)
    direction = rng.normal(size=len(offsets)) @ offsets
    for _ in range(POWER_STEPS - 1):
        direction = (offsets @ direction) @ offsets
    return np.asarray(direction / (np.linalg.norm(direction) or 1))
