"""Mean shift: each row climbs the density to its peak, on two columns or more.

The step is H ∇log p (Fukunaga and Hostetler 1975; Comaniciu and Meer 2002), lengthened where the
density is flat. The rows that reach one peak are its basin, and the highest point on the border of
two basins is their saddle.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Floats, Ints, spans
from densify._core.densities.sphere import SphericalDensity, cartesian, east_and_north
from densify._core.kernels import GAUSSIAN
from densify._core.ordering import distinct_rows, occurrence
from densify._core.sums.pairwise import clamped_exp
from densify._core.workers import map_blocks
from densify._feedback import listener

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PROBE = 1e-4  # the step of a finite difference, in standard deviations of the kernel
PROBE_THROUGH_NOISE = 0.05
AT_A_BOUND = 1e-3
PAIRS_IN_A_TILE = 1 << 18
MOST_QUICK_COLUMNS = 3  # On these, finite differences of the density's quick path are cheaper.
FARTHEST_UNITS = 1e3  # Beyond this, a matrix product loses the digits of a squared distance.

# Lengths are in standard deviations of the kernel.
LONGEST_STEP = 0.5
LAST_STEP = 1e-7
NUDGE = 0.01  # moves a row off a saddle, or off a bound, where the slope is 0 by symmetry
SAME_PATH = 0.02  # Climbers in one cell of this width go on as one.
CROWD = 5_000
NEIGHBOURS_UPHILL, NEIGHBOUR_REACH = 12, 1.0  # Two equal kernels under 2 apart have no valley.
SAME_PEAK = 1.0  # Peaks within this distance are one, unless a valley lies between them.
MOST_STEPS = 2_000
MOST_PACE = 1e4
RIDGE_POINTS = 7
PEAKS_COMPARED = 8
BORDER_CELL = 0.5  # One row of each basin in each cell of this width looks for the borders.
NEIGHBOURS_ACROSS = 8  # among which it looks for rows of other basins
WAY_STEP, MOST_WAY_POINTS = 0.7, 200  # at which a way between two basins is searched for its dip
CROSSINGS_TRIED = 4  # for each pair of basins


class LogDensity:
    """log p and its gradient, and how to move about within the bounds and periods.

    Steps and gradients are in the kernel's units, in which it is round and has variance 1.
    """

    crowded_cell = 0.2  # In a crowd, climbers in one cell of this width go on as one.

    def __init__(self, estimate: TransformedDensity) -> None:
        self.estimate = estimate
        self.smooth = smooth = estimate.smooth
        self.deviation = math.sqrt(smooth.window.kernel.variance(estimate.columns))
        self.narrowest = float(estimate.stretch.min())
        self.origin = np.median(smooth.rows, axis=0)
        self.basis = smooth.window.offsets(np.eye(estimate.columns) * self.deviation)
        self.row_units = self.units(smooth.rows)
        self.has_mean_shift = (
            smooth.window.kernel is GAUSSIAN
            and smooth.stretch is None
            and not smooth.domain.axes
            and estimate.columns > MOST_QUICK_COLUMNS
            and np.abs(self.row_units).max() < FARTHEST_UNITS
        )

    def units(self, z: Floats) -> Floats:
        """Places in units of the kernel."""
        return self.smooth.window.units(z - self.origin) / self.deviation

    def moved(self, z: Floats, steps: Floats) -> Floats:
        """A step past a bound is folded back. A log axis is no mirror, so there it stops."""
        domain, z = self.smooth.domain, z + steps @ self.basis
        return domain.fold(np.where(self.estimate.logged, np.clip(z, domain.low, domain.high), z))

    def climbers_among(self, z: Floats) -> tuple[Ints, Ints]:
        """The places that must climb, and which of those each place goes with."""
        return _sharing_cells(self, z, len(z))

    def value_and_gradient(self, z: Floats) -> tuple[Floats, Floats]:
        """log p at each place, and its gradient."""
        if self.has_mean_shift:
            tiles = spans(len(z), PAIRS_IN_A_TILE // len(self.row_units))
            found = map_blocks(
                self._mean_shift, [self.units(z[tile]) for tile in tiles], "Climbing"
            )
            log_heights, slopes = map(np.concatenate, zip(*found, strict=True))
        else:
            log_heights, slopes = self._differences(z)
        if self.estimate.logged.any():
            # The factor 1/x pulls down each log axis, except against a bound.
            pulled = self.estimate.logged & (z > self.smooth.domain.low)
            slopes = slopes - pulled @ self.basis.T
        return log_heights + self.estimate.log_factor(z), slopes

    def unrolled(self, z: Floats) -> Floats:
        """Points that are near where the places are, also across the end of a period."""
        wraps, periods = self.smooth.domain.wraps, self.smooth.domain.high
        deviations = np.linalg.norm(self.basis, axis=0)
        radii = periods[wraps] / (2 * np.pi)
        circles = np.exp(1j * z[:, wraps] / radii) * radii / deviations[wraps]
        return np.hstack([((z - self.origin) / deviations)[:, ~wraps], circles.real, circles.imag])

    def between(self, starts: Floats, ends: Floats, shares: Floats) -> Floats:
        """The point at each share of the short way from its start to its end."""
        domain, offsets = self.smooth.domain, ends - starts
        periods = domain.high[domain.wraps]
        offsets[:, domain.wraps] = (offsets[:, domain.wraps] + periods / 2) % periods - periods / 2
        return domain.fold(starts + shares[:, None] * offsets)

    def lowest_between(self, starts: Floats, ends: Floats, counts: Ints) -> tuple[Floats, Floats]:
        """The lowest of so many evenly spaced points within each way, and log p there."""
        way, firsts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
        shares = (np.arange(len(way)) - firsts[way] + 1) / (counts[way] + 1)
        along = self.between(starts[way], ends[way], shares)
        log_heights = self.estimate.log_height(along)
        lowest = np.lexsort((log_heights, way))[firsts]
        return along[lowest], log_heights[lowest]

    def snapped_to_bounds(self, z: Floats) -> Floats:
        """Snaps modes near a bound onto it. The end of a period is its start."""
        domain, margins = self.smooth.domain, AT_A_BOUND * self.smooth.resolution()
        z = np.where(z - domain.low < margins, domain.low, z)
        return domain.wrap(np.where(domain.high - z < margins, domain.high, z))

    def _differences(self, z: Floats) -> tuple[Floats, Floats]:
        """log q, and its slopes by central differences."""
        probe = self.narrowest * (PROBE_THROUGH_NOISE if self.estimate.approximate else PROBE)
        values = self.smooth.log_density(np.vstack([z, self._around(z, probe)]))
        ahead, behind = np.hsplit(values[len(z) :].reshape(len(z), -1), 2)
        known = np.isfinite(ahead) & np.isfinite(behind)
        rises = np.subtract(ahead, behind, out=np.zeros(z.shape), where=known)
        return values[: len(z)], rises / (2 * probe)

    def _around(self, z: Floats, distance: float) -> Floats:
        """For each place, a point ahead along each axis, and then one behind along each."""
        offsets = distance * np.vstack([self.basis, -self.basis])
        return self.smooth.domain.fold((z[:, None] + offsets).reshape(-1, z.shape[1]))

    def _mean_shift(self, units: Floats) -> tuple[Floats, Floats]:
        """For Gaussian kernels, the slope of log q is the way to the weighted mean of the rows."""
        rows = self.row_units
        terms = units @ rows.T
        terms += self._log_shares
        top = terms.max(axis=1)
        terms -= top[:, None]
        clamped_exp(terms)
        sums = terms.sum(axis=1)
        log_sums = top + np.log(sums) - np.sum(units**2, axis=1) / 2
        return log_sums - self.smooth.window.log_volume, terms @ rows / sums[:, None] - units

    @cached_property
    def _log_shares(self) -> Floats:
        """Each row's share of the weight, times its own factor of the Gaussian."""
        weights = self.smooth.weights
        return np.asarray(np.log(weights / weights.sum()) - np.sum(self.row_units**2, axis=1) / 2)


class SphericalLogDensity(LogDensity):
    """Places are positions on the globe. Steps and gradients are tangent vectors in space."""

    crowded_cell = 0.5  # Each step costs ten times as much as on a plane.

    def __init__(self, estimate: TransformedDensity, globe: SphericalDensity) -> None:
        self.globe = globe
        super().__init__(estimate)

    def units(self, z: Floats) -> Floats:
        """Points in space, in bandwidths."""
        return cartesian(z) / self.globe.bandwidth

    def moved(self, z: Floats, steps: Floats) -> Floats:
        """The position under the end of each step."""
        return self.globe.positions(self.units(z) + steps)

    def unrolled(self, z: Floats) -> Floats:
        """The globe has no edge."""
        return self.units(z)

    def between(self, starts: Floats, ends: Floats, shares: Floats) -> Floats:
        """Positions on the great circle from each start to its end."""
        first = cartesian(starts)
        return self.globe.positions(first + shares[:, None] * (cartesian(ends) - first))

    def climbers_among(self, z: Floats) -> tuple[Ints, Ints]:
        """In a crowd, a place follows the neighbour to which the density rises most steeply.

        Only those with no higher neighbour climb (Koontz, Narendra and Fukunaga 1976).
        """
        first, routes = super().climbers_among(z)
        if len(first) <= CROWD:
            return first, routes
        points, log_heights = self.units(z[first]), self.estimate.log_height(z[first])
        reach = NEIGHBOUR_REACH * self.narrowest
        distances, near = _tree(points).query(points, NEIGHBOURS_UPHILL, distance_upper_bound=reach)
        own = np.arange(len(first))
        near = np.where(np.isinf(distances), own[:, None], near)
        slopes = (log_heights[near] - log_heights[:, None]) / np.maximum(distances, LAST_STEP)
        leaders = np.where(slopes.max(axis=1) > 0, near[own, slopes.argmax(axis=1)], own)
        tops, parties = np.unique(_last_leaders(leaders), return_inverse=True)
        return first[tops], parties[routes]

    def _differences(self, z: Floats) -> tuple[Floats, Floats]:
        (values, slopes), (east, north) = super()._differences(z), east_and_north(z)
        return values, slopes[:, :1] * east + slopes[:, 1:] * north

    def _around(self, z: Floats, distance: float) -> Floats:
        east, north = east_and_north(z)
        offsets = distance * np.stack([east, north, -east, -north], axis=1)
        return self.globe.positions((self.units(z)[:, None] + offsets).reshape(-1, 3))


@dataclass
class _Climbers:
    places: Floats
    log_heights: Floats
    slopes: Floats
    paces: Floats  # multiples of the mean shift; 0 once a climber has arrived

    def take(self, which: Ints) -> "_Climbers":
        return _Climbers(
            self.places[which], self.log_heights[which], self.slopes[which], self.paces[which]
        )


class MeanShiftBasins:
    """The peaks that the fitted rows climb to, as values of z."""

    def __init__(self, estimate: TransformedDensity) -> None:
        smooth = estimate.smooth
        if isinstance(smooth, SphericalDensity):
            self.density: LogDensity = SphericalLogDensity(estimate, smooth)
        else:
            self.density = LogDensity(estimate)
        self.rows = smooth.domain.wrap(smooth.rows)
        climbers, routes = _climbed(self.density, self.rows)
        kept, peaks = np.unique(_joined(self.density, climbers), return_inverse=True)
        self.peaks = self.density.snapped_to_bounds(climbers.places[kept])
        self.of_rows: Ints = peaks[routes]

    def of(self, z: Floats) -> Ints:
        """The peak that each point climbs to. A new peak counts as the nearest known one."""
        density = self.density
        distances, nearest = self._rows_tree.query(density.units(z), distance_upper_bound=NUDGE)
        is_new = np.isinf(distances)
        basins = self.of_rows[np.where(is_new, 0, nearest)]
        if is_new.any():
            climbers, routes = _climbed(density, z[is_new])
            peaks = _tree(density.unrolled(self.peaks))
            basins[is_new] = np.asarray(peaks.query(density.unrolled(climbers.places))[1])[routes]
        return basins

    def saddles(self) -> tuple[Ints, Floats]:
        """Pairs of basins, shortest way first, and the lowest point of a way between each pair.

        The ways are straight lines between near rows of different basins, and between near peaks.
        A pair's saddle is the highest of its points.
        """
        density = self.density
        cells = np.floor(density.units(self.rows) / (BORDER_CELL * density.narrowest))
        cell = distinct_rows(np.column_stack([cells, self.of_rows])).group
        scouts = np.unique(cell, return_index=True)[1]
        places = np.vstack([self.peaks, self.rows[scouts]])
        basins = np.r_[np.arange(len(self.peaks)), self.of_rows[scouts]]
        log_heights, points = density.estimate.log_height(places), density.unrolled(places)
        crossings = _near_pairs(points, basins)
        # Of each pair's crossings, those whose lower end is highest are the likeliest saddles.
        crossings = crossings[np.argsort(-log_heights[crossings].min(axis=1), kind="stable")]
        pairs = np.sort(basins[crossings], axis=1) @ [len(self.peaks), 1]
        peaks = slice(len(self.peaks))
        ways = np.vstack(
            [
                crossings[occurrence(pairs) < CROSSINGS_TRIED],
                _near_pairs(points[peaks], basins[peaks]),
                _to_nearest_higher(points[peaks], log_heights[peaks]),
            ]
        )
        ways = np.unique(np.sort(ways, axis=1), axis=0)
        lengths = np.linalg.norm(points[ways[:, 0]] - points[ways[:, 1]], axis=1)
        ways, lengths = ways[np.argsort(lengths, kind="stable")], np.sort(lengths)
        halves = np.minimum(lengths / (2 * WAY_STEP * density.narrowest), MOST_WAY_POINTS / 2)
        counts = 2 * halves.astype(np.intp) + 1  # odd, so that one point is half way
        saddles, log_saddles = density.lowest_between(
            places[ways[:, 0]], places[ways[:, 1]], counts
        )
        lower_ends = ways[np.arange(len(ways)), log_heights[ways].argmin(axis=1)]
        ends_lowest = log_heights[lower_ends] < log_saddles
        saddles[ends_lowest] = places[lower_ends[ends_lowest]]
        return basins[ways], saddles

    @cached_property
    def _rows_tree(self) -> "KDTree":
        return _tree(self.density.units(self.rows))


def _tree(points: Floats) -> "KDTree":
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False)


def _near_pairs(points: Floats, basins: Ints) -> Ints:
    """Pairs of points of different basins, one of which is among the nearest to the other."""
    count = min(NEIGHBOURS_ACROSS + 1, len(points))
    tree = _tree(points)
    blocks = [points[block] for block in spans(len(points), PAIRS_IN_A_TILE // count**2)]
    near = np.vstack(map_blocks(lambda block: tree.query(block, count)[1], blocks, "Saddles"))
    first, column = np.nonzero(basins[near] != basins[:, None])
    return np.unique(np.sort(np.column_stack([first, near[first, column]]), axis=1), axis=0)


def _to_nearest_higher(points: Floats, log_heights: Floats) -> Ints:
    """Each peak but the highest, with the nearest higher one. These ways join all the basins."""
    from scipy.spatial.distance import cdist

    order = np.argsort(-log_heights, kind="stable")
    nearest = []
    for block in spans(len(order), PAIRS_IN_A_TILE // len(order)):
        distances = cdist(points[order[block]], points[order[: block.stop]], "sqeuclidean")
        distances[~np.tri(*distances.shape, block.start - 1, bool)] = np.inf
        nearest.append(order[distances.argmin(axis=1)])
    return np.column_stack([order, np.concatenate(nearest)])[1:]


def _climbed(density: LogDensity, starts: Floats) -> tuple[_Climbers, Ints]:
    """Where the climbs end, and which of those ends each start reaches."""
    first, routes = density.climbers_among(starts)
    direction = np.random.default_rng(0).normal(size=(1, density.row_units.shape[1]))
    places = density.moved(starts[first], NUDGE * direction / np.linalg.norm(direction))
    climbers = _Climbers(places, *density.value_and_gradient(places), np.ones(len(places)))
    with listener().progress("Climbing", len(first)) as advance:
        for _ in range(MOST_STEPS):
            moving = np.flatnonzero(climbers.paces)
            advance(len(first) - len(moving))
            if not len(moving):
                break
            _step(density, climbers, moving)
            # The highest climber in each cell leads it.
            order = np.argsort(-climbers.log_heights, kind="stable")
            leaders, parties = _sharing_cells(density, climbers.places[order], len(moving))
            climbers, routes = climbers.take(order[leaders]), parties[np.argsort(order)][routes]
    return climbers, routes


def _sharing_cells(density: LogDensity, places: Floats, moving: int) -> tuple[Ints, Ints]:
    """The first place in each cell, and the cell of each place."""
    width = density.crowded_cell if moving > CROWD else SAME_PATH
    cells = distinct_rows(np.floor(density.units(places) / (width * density.narrowest))).group
    return np.unique(cells, return_index=True)[1], cells


def _step(density: LogDensity, climbers: _Climbers, moving: Ints) -> None:
    """Tries one step for each. Its pace is Barzilai and Borwein's, from the change in the slope."""
    slopes = climbers.slopes[moving]
    steepness = np.linalg.norm(slopes, axis=1)
    paces = np.minimum(climbers.paces[moving], LONGEST_STEP / np.maximum(steepness, LAST_STEP))
    places = density.moved(climbers.places[moving], paces[:, None] * slopes)
    log_heights, new_slopes = density.value_and_gradient(places)
    rose = log_heights > climbers.log_heights[moving]
    easing = 1 - np.sum(new_slopes * slopes, axis=1) / np.maximum(steepness, LAST_STEP) ** 2
    next_paces = np.where(rose, paces / np.maximum(easing, 1 / 4), paces / 4)
    next_paces[paces * steepness < max(LAST_STEP, density.estimate.noise)] = 0
    climbers.paces[moving] = np.minimum(next_paces, MOST_PACE)
    risen = moving[rose]
    climbers.places[risen], climbers.slopes[risen] = places[rose], new_slopes[rose]
    climbers.log_heights[risen] = log_heights[rose]


def _joined(density: LogDensity, climbers: _Climbers) -> Ints:
    """For each climber, the highest one that it can reach with no way down."""
    places, count = climbers.places, len(climbers.places)
    ranks = np.argsort(np.argsort(climbers.log_heights, kind="stable"))
    points = density.unrolled(places)
    reach = SAME_PEAK * density.estimate.stretch.max()
    _, near = _tree(points).query(points, k=PEAKS_COMPARED, distance_upper_bound=reach)
    lower, column = np.nonzero(near < count)
    higher = np.asarray(near)[lower, column]
    lower, higher = lower[ranks[higher] > ranks[lower]], higher[ranks[higher] > ranks[lower]]
    leaders = np.arange(count)
    if len(lower):
        counts = np.full(len(lower), RIDGE_POINTS)
        _, ridge = density.lowest_between(places[lower], places[higher], counts)
        level = ridge >= climbers.log_heights[lower] - density.estimate.noise
        leaders[lower[level]] = higher[level]
    return _last_leaders(leaders)


def _last_leaders(leaders: Ints) -> Ints:
    """Follows each chain to the one that leads itself."""
    while np.any(leaders[leaders] != leaders):
        leaders = leaders[leaders]
    return leaders
