"""The height and the slope of a density, and how to move about within its bounds and periods."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Floats, Ints, spans
from densify._core.kernels import GAUSSIAN
from densify._core.ordering import distinct_rows
from densify._core.workers import map_blocks
from densify._feedback import listener

PROBE = 1e-4  # the step of a finite difference, in standard deviations of the window
PROBE_THROUGH_NOISE = 0.05
AT_A_WALL = 1e-3
PAIRS_IN_A_TILE = 1 << 18
LOG_UNDERFLOW = -700.0
MOST_QUICK_COLUMNS = 3  # On these, finite differences of the density's quick path are cheaper.
FARTHEST_UNITS = 1e3  # Beyond this, a matrix product loses the digits of a squared distance.

# Lengths are in standard deviations of the window.
LONGEST_STEP = 0.5
LAST_STEP = 1e-7
NUDGE = 0.01  # moves a row off a saddle, or off a wall, where the slope is 0 by symmetry
SAME_PATH = 0.02  # Climbers in one cell of this width go on as one.
SAME_PATH_IN_A_CROWD = 0.2
CROWD = 5_000
SAME_PEAK = 1.0  # Peaks within this distance are one, unless a valley lies between them.
MOST_STEPS = 2_000
MOST_PACE = 1e4
RIDGE_POINTS = 7
PEAKS_COMPARED = 8


class LogDensity:
    """Steps and slopes are in units of the window, in which it is round and has variance 1."""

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
        """Places in units of the window."""
        return self.smooth.window.units(z - self.origin) / self.deviation

    def moved(self, z: Floats, steps: Floats) -> Floats:
        """A step past a wall is folded back. A log axis is no mirror, so there it stops."""
        domain, z = self.smooth.domain, z + steps @ self.basis
        return domain.fold(np.where(self.estimate.logged, np.clip(z, domain.low, domain.high), z))

    def survey(self, z: Floats) -> tuple[Floats, Floats]:
        """log p at each place, and its slope."""
        if self.has_mean_shift:
            tiles = spans(len(z), PAIRS_IN_A_TILE // len(self.row_units))
            found = map_blocks(
                self._mean_shift, [self.units(z[tile]) for tile in tiles], "Climbing"
            )
            log_heights, slopes = map(np.concatenate, zip(*found, strict=True))
        else:
            log_heights, slopes = self.smooth.log_density(z), self._differences(z)
        if self.estimate.logged.any():
            # The factor 1/x pulls down each log axis, except against a wall.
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

    def between(self, starts: Floats, ends: Floats, count: int) -> Floats:
        """`count` points on the short way from each start to its end; all the first come first."""
        domain, offsets = self.smooth.domain, ends - starts
        periods = domain.high[domain.wraps]
        offsets[:, domain.wraps] = (offsets[:, domain.wraps] + periods / 2) % periods - periods / 2
        shares = (np.arange(count) + 1) / (count + 1)
        return domain.fold((starts + shares[:, None, None] * offsets).reshape(-1, starts.shape[1]))

    def onto_walls(self, z: Floats) -> Floats:
        """A peak all but at a wall is at it. The end of a period is its start."""
        domain, margins = self.smooth.domain, AT_A_WALL * self.smooth.resolution()
        z = np.where(z - domain.low < margins, domain.low, z)
        return domain.wrap(np.where(domain.high - z < margins, domain.high, z))

    def _differences(self, z: Floats) -> Floats:
        probe = self.narrowest * (PROBE_THROUGH_NOISE if self.estimate.approximate else PROBE)
        offsets = probe * np.vstack([self.basis, -self.basis])
        probes = self.smooth.domain.fold((z[:, None] + offsets).reshape(-1, z.shape[1]))
        ahead, behind = np.hsplit(self.smooth.log_density(probes).reshape(len(z), -1), 2)
        known = np.isfinite(ahead) & np.isfinite(behind)
        return np.subtract(ahead, behind, out=np.zeros(z.shape), where=known) / (2 * probe)

    def _mean_shift(self, units: Floats) -> tuple[Floats, Floats]:
        """For Gaussian windows, the slope of log q is the way to the weighted mean of the rows."""
        rows = self.row_units
        terms = units @ rows.T
        terms += self._log_shares
        top = terms.max(axis=1)
        terms -= top[:, None]
        np.exp(np.maximum(terms, LOG_UNDERFLOW, out=terms), out=terms)
        sums = terms.sum(axis=1)
        log_sums = top + np.log(sums) - np.sum(units**2, axis=1) / 2
        return log_sums - self.smooth.window.log_volume, terms @ rows / sums[:, None] - units

    @cached_property
    def _log_shares(self) -> Floats:
        """Each row's share of the weight, times its own factor of the Gaussian."""
        weights = self.smooth.weights
        return np.asarray(np.log(weights / weights.sum()) - np.sum(self.row_units**2, axis=1) / 2)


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


def climbed(estimate: TransformedDensity) -> tuple[Floats, Ints]:
    """The peaks as values of z, and the one that each row climbs to."""
    terrain = LogDensity(estimate)
    rows = estimate.smooth.domain.wrap(estimate.smooth.rows)
    first, routes = _sharing_cells(terrain, rows, len(rows))
    direction = np.random.default_rng(0).normal(size=(1, estimate.columns))
    places = terrain.moved(rows[first], NUDGE * direction / np.linalg.norm(direction))
    climbers = _Climbers(places, *terrain.survey(places), np.ones(len(places)))
    with listener().progress("Climbing", len(first)) as advance:
        for _ in range(MOST_STEPS):
            moving = np.flatnonzero(climbers.paces)
            advance(len(first) - len(moving))
            if not len(moving):
                break
            _step(terrain, climbers, moving)
            # The highest climber in each cell leads it.
            order = np.argsort(-climbers.log_heights, kind="stable")
            leaders, parties = _sharing_cells(terrain, climbers.places[order], len(moving))
            climbers, routes = climbers.take(order[leaders]), parties[np.argsort(order)][routes]
    kept, peaks = np.unique(_joined(terrain, climbers), return_inverse=True)
    return terrain.onto_walls(climbers.places[kept]), peaks[routes]


def _sharing_cells(terrain: LogDensity, places: Floats, moving: int) -> tuple[Ints, Ints]:
    """The first place in each cell, and the cell of each place."""
    width = SAME_PATH_IN_A_CROWD if moving > CROWD else SAME_PATH
    cells = distinct_rows(np.floor(terrain.units(places) / (width * terrain.narrowest))).group
    return np.unique(cells, return_index=True)[1], cells


def _step(terrain: LogDensity, climbers: _Climbers, moving: Ints) -> None:
    """Tries one step for each. Its pace is Barzilai and Borwein's, from the change in the slope."""
    slopes = climbers.slopes[moving]
    steepness = np.linalg.norm(slopes, axis=1)
    paces = np.minimum(climbers.paces[moving], LONGEST_STEP / np.maximum(steepness, LAST_STEP))
    places = terrain.moved(climbers.places[moving], paces[:, None] * slopes)
    log_heights, new_slopes = terrain.survey(places)
    rose = log_heights > climbers.log_heights[moving]
    easing = 1 - np.sum(new_slopes * slopes, axis=1) / np.maximum(steepness, LAST_STEP) ** 2
    next_paces = np.where(rose, paces / np.maximum(easing, 1 / 4), paces / 4)
    next_paces[paces * steepness < max(LAST_STEP, terrain.estimate.noise)] = 0
    climbers.paces[moving] = np.minimum(next_paces, MOST_PACE)
    risen = moving[rose]
    climbers.places[risen], climbers.slopes[risen] = places[rose], new_slopes[rose]
    climbers.log_heights[risen] = log_heights[rose]


def _joined(terrain: LogDensity, climbers: _Climbers) -> Ints:
    """For each climber, the highest one that it can reach with no way down."""
    from scipy.spatial import KDTree

    places, count = climbers.places, len(climbers.places)
    ranks = np.argsort(np.argsort(climbers.log_heights, kind="stable"))
    points = terrain.unrolled(places)
    reach = SAME_PEAK * terrain.estimate.stretch.max()
    _, near = KDTree(points).query(points, k=PEAKS_COMPARED, distance_upper_bound=reach)
    lower, column = np.nonzero(near < count)
    higher = np.asarray(near)[lower, column]
    lower, higher = lower[ranks[higher] > ranks[lower]], higher[ranks[higher] > ranks[lower]]
    leaders = np.arange(count)
    if len(lower):
        between = terrain.between(places[lower], places[higher], RIDGE_POINTS)
        ridge = terrain.estimate.log_height(between).reshape(RIDGE_POINTS, -1).min(axis=0)
        level = ridge >= climbers.log_heights[lower] - terrain.estimate.noise
        leaders[lower[level]] = higher[level]
    while np.any(leaders[leaders] != leaders):
        leaders = leaders[leaders]
    return leaders
