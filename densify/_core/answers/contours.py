"""Grids on which the edge of a region on two columns can be traced as a contour.

A region may be many small islands, far apart. So the plane is cut into tiles of a fine grid, and a
flood fill from points inside the region finds the tiles that it covers. Each connected set of tiles
is one grid. No grid crosses a bound, the end of a period, the date line or a pole.
"""

import math
from dataclasses import dataclass

import numpy as np

from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Bools, Floats, Ints
from densify._core.densities.reflection import Domain
from densify._core.densities.sphere import (
    HALF_TURN,
    KM_IN_A_DEGREE,
    POLE,
    SphericalDensity,
    wrapped_longitudes,
)
from densify._core.ordering import distinct_rows
from densify._errors import DensifyError
from densify._setting_names import setting

TILE = 8  # cells along each side
STEPS_IN_A_BANDWIDTH = 4  # of the narrowest kernel
FEWEST_CELLS, MOST_CELLS = 5_000, 500_000  # within the region
MOST_NODES = 25_000_000  # of one grid, whose tiles may fill little of it
LONGEST_STEP_IN_DEGREES = 1.0  # Near a pole, a straight line on the map is a tight curve.
# Log ratios are kept in this range: finite, and so far from 0 that no two vertices coincide.
LEAST_LOG_RATIO, MOST_LOG_RATIO = 1e-4, 5.0
LEAST_RELATIVE_STEP = 1e-11  # of a coordinate, whose last digits must tell the vertices apart
SIDES = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])


@dataclass(frozen=True)
class ContourGrid:
    """Part of a region, which is where the values are above 0."""

    x: Floats  # rising, in the data's units
    y: Floats
    values: Floats  # one row for each y


@dataclass(frozen=True)
class _Tiling:
    """Node (i, j) of tile (a, b) is at origin + steps × (TILE × (a, b) + (i, j)), a value of z."""

    domain: Domain
    origin: Floats
    steps: Floats

    @classmethod
    def of(cls, domain: Domain, steps: Floats, point: Floats) -> "_Tiling":
        """With steps no longer than these, and the bounds on the borders of tiles."""
        widths = domain.high - domain.low
        closed, steps = np.isfinite(widths), steps.copy()
        steps[closed] = widths[closed] / np.ceil(widths[closed] / (TILE * steps[closed])) / TILE
        origin = np.where(np.isfinite(domain.high), domain.high, point)
        return cls(domain, np.where(np.isfinite(domain.low), domain.low, origin), steps)

    def within(self, tiles: Floats) -> Floats:
        """The distinct tiles. One beyond a period is wrapped, and one beyond a bound pulled in."""
        ends = np.array([self.domain.low, self.domain.high])
        first, after_last = np.rint((ends - self.origin) / (TILE * self.steps))
        wraps = self.domain.wraps
        tiles[:, wraps] %= after_last[wraps]
        tiles = np.clip(tiles, first, after_last - 1)
        return np.asarray(tiles[distinct_rows(tiles).first])

    def tiles_of(self, z: Floats) -> Floats:
        """The tiles that hold these points."""
        return self.within(np.floor((z - self.origin) / (TILE * self.steps)))

    def places(self, nodes: Floats) -> Floats:
        """The values of z at nodes, whose two numbers run along the last axis."""
        return np.clip(self.origin + self.steps * nodes, self.domain.low, self.domain.high)


def contour_grids(
    estimate: TransformedDensity, log_edge: float, seeds: Floats, area: float
) -> list[ContourGrid]:
    """Grids over the region where log p ≥ `log_edge`.

    `seeds` are values of z in each of its islands, and `area` is its size in the units of z.
    """
    smooth = estimate.smooth
    if isinstance(smooth, SphericalDensity):
        corner = np.array([HALF_TURN, POLE])
        domain = Domain(-corner, corner, np.array([True, False]))
        seeds = np.column_stack([wrapped_longitudes(seeds[:, 0]), seeds[:, 1]])
        widest_parallel = math.cos(math.radians(np.abs(seeds[:, 1]).min()))
        steps = _steps(smooth.window.bandwidth * estimate.stretch.min(), area) / KM_IN_A_DEGREE
        steps = np.minimum(steps / [widest_parallel, 1], LONGEST_STEP_IN_DEGREES)
    else:
        domain = smooth.domain
        steps = _steps(smooth.resolution() * estimate.stretch.min(), area)
    if np.any(steps < LEAST_RELATIVE_STEP * np.abs(seeds).max(axis=0)):
        raise DensifyError(
            f"the bandwidth is too small to outline; widen it with {setting('bandwidth')}"
        )
    while True:
        tiling = _Tiling.of(domain, steps, seeds[0])
        tiles, values = _flood_fill(estimate, log_edge, tiling, seeds)
        islands = _connected(tiles)
        nodes = max(np.prod((np.ptp(tiles[own], axis=0) + 1) * TILE) for own in islands)
        if nodes <= MOST_NODES:
            return [_grid(estimate, tiling, tiles[own], values[own]) for own in islands]
        steps = steps * 2


def _steps(bandwidths: Floats, area: float) -> Floats:
    steps = bandwidths / STEPS_IN_A_BANDWIDTH
    cells = area / steps.prod()
    return np.asarray(steps * math.sqrt(cells / np.clip(cells, FEWEST_CELLS, MOST_CELLS)))


def _flood_fill(
    estimate: TransformedDensity, log_edge: float, tiling: _Tiling, seeds: Floats
) -> tuple[Floats, Floats]:
    """The tiles that the region reaches, and log(p / edge) at each one's nodes."""
    corners = np.indices((TILE + 1, TILE + 1)).transpose(1, 2, 0)
    seen: set[tuple[float, ...]] = set()
    tiles, found = tiling.tiles_of(seeds), []
    while len(tiles):
        seen.update(map(tuple, tiles.tolist()))
        z = tiling.places(TILE * tiles[:, None, None] + corners)
        ratios = estimate.log_height(z.reshape(-1, 2)).reshape(z.shape[:-1]) - log_edge
        inside = ratios >= 0
        sizes = np.clip(np.abs(ratios), LEAST_LOG_RATIO, MOST_LOG_RATIO)
        if estimate.smooth.window.kernel.is_flat:
            sizes[:] = MOST_LOG_RATIO  # A step lies anywhere between two nodes.
        found.append((tiles, np.where(inside, sizes, -sizes)))
        borders: list[Bools] = [inside[:, 0], inside[:, -1], inside[:, :, 0], inside[:, :, -1]]
        spills = np.any(borders, axis=-1)
        beside = tiling.within((tiles + SIDES[:, None])[spills])
        tiles = beside[[tile not in seen for tile in map(tuple, beside.tolist())]]
    every_tile, values = map(np.concatenate, zip(*found, strict=True))
    return every_tile, values


def _connected(tiles: Floats) -> list[Ints]:
    """The sets of tiles that share sides."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    first, second = KDTree(tiles).query_pairs(1, output_type="ndarray").T
    touching = coo_array((np.ones(len(first)), (first, second)), (len(tiles), len(tiles)))
    _, labels = connected_components(touching, directed=False)
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _grid(
    estimate: TransformedDensity, tiling: _Tiling, tiles: Floats, values: Floats
) -> ContourGrid:
    first = tiles.min(axis=0)
    starts = (TILE * (tiles - first)).astype(int)
    width, height = starts.max(axis=0) + TILE + 1
    whole = np.full((height, width), -MOST_LOG_RATIO)
    for (i, j), own in zip(starts.tolist(), values, strict=True):
        whole[j : j + TILE + 1, i : i + TILE + 1] = own.T
    diagonal = TILE * first + np.arange(max(width, height))[:, None]
    x, y = estimate.inverse(tiling.places(diagonal)).T
    return ContourGrid(x[:width], y[:height], whole)
