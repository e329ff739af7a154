"""Highest density regions (Hyndman 1996): the smallest that hold given shares of the mass.

On one column a region is a set of intervals. On two it is an area, which can be outlined.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.answers.contours import ContourGrid, contour_grids
from densify._core.answers.transformed import TransformedDensity, line_nodes
from densify._core.arrays import TIE, Bools, Floats, Ints, log
from densify._core.densities.parzen import ParzenDensity
from densify._core.densities.sphere import SphericalDensity, cartesian
from densify._core.kernels import Kernel
from densify._core.ordering import distinct_rows

PARTS = 8  # into which a cell at a region's edge is cut
MOST_ROUNDS = 40
FINEST_CELL = 1e-9  # This and the next are in standard deviations of the narrowest kernel.
SLIVER = 1e-3
TIED_DECIMALS = 11
DRAWS = 1 << 15
SHARED_CELL = 0.5  # in bandwidths
RADIAL_STEPS = 1 << 14
LOG_EDGE = -25.0
PLASTIC = 1.324717957244746  # Multiples of its inverse powers fill a square evenly.


@dataclass(frozen=True)
class Region:
    """Everything is in the data's units."""

    edge: float  # the density there
    sizes: Floats  # the length of each interval, or the one area
    least: Floats  # its lowest value along each column
    ends: Floats | None = None  # on one column: the low and the high end of each interval
    outline: Sequence[ContourGrid] = ()  # on two columns, if it was asked for


def regions(estimate: TransformedDensity, levels: Floats, outlined: bool = False) -> list[Region]:
    """One region per level, on one column or two."""
    if estimate.columns == 2:
        return _areas(estimate, levels, outlined)
    cells = _Cells.between(estimate, line_nodes(estimate))
    return [_on_a_line(estimate, cells, level) for level in levels]


@dataclass(frozen=True)
class _Cells:
    """Intervals that tile a column."""

    nodes: Floats
    masses_below: Floats  # at each node
    log_heights: Floats  # in the middle of each cell

    @classmethod
    def between(cls, estimate: TransformedDensity, nodes: Floats) -> "_Cells":
        middles = (nodes[:-1] + nodes[1:]) / 2
        return cls(
            nodes, estimate.smooth.cdf(nodes[:, None]), estimate.log_height(middles[:, None])
        )

    def highest(self, level: float) -> Bools:
        """The densest cells that hold this mass. A plateau is taken from its middle outwards."""
        ties = np.abs(self.masses_below[:-1] + self.masses_below[1:] - 1)
        order = np.lexsort((ties, -self.log_heights.round(TIED_DECIMALS)))
        held = np.cumsum(np.diff(self.masses_below)[order])
        chosen = np.zeros(len(order), bool)
        chosen[order[: np.argmax(held >= min(level, held.max())) + 1]] = True
        return chosen

    def cut(self, estimate: TransformedDensity, which: Bools) -> "_Cells":
        """With these cells cut into parts."""
        parts = np.linspace(self.nodes[:-1][which], self.nodes[1:][which], PARTS + 1, axis=1)
        middles = (parts[:, :-1] + parts[:, 1:]).reshape(-1, 1) / 2
        places = np.repeat(np.flatnonzero(which) + 1, PARTS - 1)
        inner = parts[:, 1:-1].ravel()
        counts = np.where(which, PARTS, 1)
        log_heights = np.repeat(self.log_heights, counts)
        log_heights[np.repeat(which, counts)] = estimate.log_height(middles)
        masses_below = np.insert(self.masses_below, places, estimate.smooth.cdf(inner[:, None]))
        return _Cells(np.insert(self.nodes, places, inner), masses_below, log_heights)


def _on_a_line(estimate: TransformedDensity, cells: _Cells, level: float) -> Region:
    """A point mass is denser than anything else, so every region holds it."""
    point = estimate.point
    if point is not None and level <= estimate.share:
        return Region(math.inf, np.zeros(1), np.array([point]), np.array([[point, point]]))
    edge, ends = _intervals(estimate, cells, (level - estimate.share) / (1 - estimate.share))
    if point is not None and not np.any((ends[:, 0] <= point) & (point <= ends[:, 1])):
        ends = np.insert(ends, np.searchsorted(ends[:, 0], point), point, axis=0)
    return Region(edge, ends[:, 1] - ends[:, 0], ends[0, :1], ends)


def _intervals(estimate: TransformedDensity, cells: _Cells, level: float) -> tuple[float, Floats]:
    """Takes the densest cells, cuts those on either side of each edge, and takes them again."""
    narrowest = estimate.smooth.resolution()[0] * estimate.stretch.min()
    finest = narrowest * max(FINEST_CELL, estimate.noise)
    chosen = cells.highest(level)
    for _ in range(MOST_ROUNDS):
        changes = np.diff(chosen, prepend=False, append=False)
        smallest = np.maximum(finest, PARTS * np.spacing(np.abs(cells.nodes[1:])))
        coarse = (changes[:-1] | changes[1:]) & (np.diff(cells.nodes) > smallest)
        if not coarse.any():
            break
        cells = cells.cut(estimate, coarse)
        chosen = cells.highest(level)
    ends = cells.nodes[np.diff(chosen, prepend=False, append=False)].reshape(-1, 2)
    ends = estimate.inverse(_without_slivers(ends, SLIVER * narrowest).reshape(-1, 1))
    return float(np.exp(cells.log_heights[chosen].min())), ends.reshape(-1, 2)


def _without_slivers(ends: Floats, least: float) -> Floats:
    """Closes the gaps that rounding opens at an edge."""
    parted = ends[1:, 0] - ends[:-1, 1] > least
    return np.column_stack([ends[np.r_[True, parted], 0], ends[np.r_[parted, True], 1]])


def _areas(estimate: TransformedDensity, levels: Floats, outlined: bool) -> list[Region]:
    """Over draws X from p, the edge is a quantile of p(X), and the area is E[1/p(X); inside]."""
    rows, cells = _rows_to_score(estimate.smooth)
    at_rows = estimate.log_height(rows)
    draws = _even_draws(estimate.smooth, at_rows[cells])
    at_draws = estimate.log_height(draws)
    heights = np.sort(np.exp(at_draws))[::-1]
    shares = np.arange(DRAWS + 1) / DRAWS
    with np.errstate(divide="ignore"):
        areas = np.interp(levels, shares, np.r_[0, np.cumsum(1 / heights)] / DRAWS)
    edges = np.interp(levels, (shares[:-1] + shares[1:]) / 2, heights)
    found = []
    for edge, area in zip(edges, areas, strict=True):
        log_edge = float(log(edge)) - TIE  # A flat kernel's region holds the plateau at its edge.
        is_inside = at_draws >= log_edge
        inside, outline = draws[is_inside], []
        if outlined:
            # The area in the units of z, where the grid is laid out.
            size = np.exp(estimate.log_factor(inside) - at_draws[is_inside]).sum() / DRAWS
            seeds = np.vstack([inside, rows[at_rows >= log_edge]])
            outline = contour_grids(estimate, log_edge, seeds, size)
        least = estimate.inverse(inside).min(axis=0)
        found.append(Region(edge, np.array([area]), least, outline=outline))
    return found


def _rows_to_score(smooth: ParzenDensity) -> tuple[Floats, Ints]:
    """Some of the rows, and for each row, the one of those whose density stands for its own.

    A density on the globe costs ten times as much as one on a plane, so near rows share theirs.
    """
    if not isinstance(smooth, SphericalDensity):
        return smooth.rows, np.arange(len(smooth.rows))
    width = SHARED_CELL * smooth.bandwidth * smooth.row_stretch.min()
    cells = distinct_rows(np.floor(cartesian(smooth.rows) / width))
    return smooth.rows[cells.first], cells.group


def _even_draws(smooth: ParzenDensity, at_rows: Floats) -> Floats:
    """Like random draws from the density on two columns, but spread evenly, and always the same."""
    steps = np.arange(DRAWS) + 0.5
    # Rows of like density stand together, so that each range of densities gets its due share.
    order = np.argsort(at_rows, kind="stable")
    ends = np.cumsum(smooth.weights[order])
    picked = order[np.searchsorted(ends, steps / PLASTIC % 1 * ends[-1])]
    units = _kernel_points(smooth.window.kernel, steps / DRAWS, steps / PLASTIC**2 % 1)
    return smooth.displaced(picked, units)


def _kernel_points(kernel: Kernel, masses: Floats, turns: Floats) -> Floats:
    """Points of a two-column kernel, from the mass within each and its share of a full turn."""
    radii = np.linspace(0, kernel.radius_at(np.array([LOG_EDGE]))[0], RADIAL_STEPS + 1)
    middles = (radii[:-1] + radii[1:]) / 2
    within = np.r_[0, np.cumsum(middles * kernel.profile(middles**2))]
    if kernel.power == 2:
        directions = np.exp(2j * np.pi * turns)
    else:
        sides, along = np.divmod(4 * turns, 1)
        directions = (1 + 1j * (2 * along - 1)) * 1j**sides
    points = np.interp(masses * within[-1], within, radii) * directions
    return np.column_stack([points.real, points.imag])
