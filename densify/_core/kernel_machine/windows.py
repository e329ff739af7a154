"""The two windows, and the matrix of their heights between rows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from densify._core.arrays import Array, Floats, spans
from densify._core.kernel_machine.features import variances

Shape = Literal["exponential", "gaussian"]

# The width of a window, in root mean square distances between the rows that it is fitted to.
WIDTHS: dict[Shape, float] = {"exponential": 1.9, "gaussian": 1.2}
TIP = 0.002  # Rounding the exponential's tip, in widths, keeps √ from magnifying rounding errors.
CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Frame:
    """Units in which a window has the width 1, centred so that products keep their digits."""

    centre: Floats
    width: float

    def of(self, z: Array) -> Array:
        """Positions in these units, in the precision that they came in."""
        return np.asarray((z - self.centre.astype(z.dtype)) / self.width)


def frame_for(shape: Shape, z: Array, mass: Floats) -> Frame:
    """The frame of the window for these positions."""
    typical_distance = math.sqrt(2 * variances(z - z[0], mass).sum())
    return Frame(mass @ z / mass.sum(), WIDTHS[shape] * typical_distance or 1.0)


def heights(shape: Shape, u: Array, v: Array) -> Array:
    """φ(‖uᵢ − vⱼ‖): exp(−r), or exp(−r²)."""
    matrix = _squared_distances(u, v)
    for block in spans(len(u), CACHED_CELLS // len(v)):
        part = matrix[block]
        np.abs(part, out=part)
        if shape == "exponential":
            np.sqrt(part, out=part)
        np.exp(np.negative(part, out=part), out=part)
    return matrix


def steepness(shape: Shape, matrix: Array) -> Array:
    """−φ′(r)/r from the heights, up to a constant factor."""
    if shape == "gaussian":
        return matrix
    distances = -np.log(np.maximum(matrix, np.finfo(matrix.dtype).tiny))
    return np.asarray(matrix / np.maximum(distances, TIP))


def _squared_distances(u: Array, v: Array) -> Array:
    """‖u‖² + ‖v‖² − 2u·v + TIP², as one matrix product."""
    left = np.column_stack([u, np.vecdot(u, u), np.ones(len(u), u.dtype)])
    right = np.column_stack([-2 * v, np.ones(len(v), v.dtype), np.vecdot(v, v) + TIP**2])
    return np.asarray(left @ right.T)
