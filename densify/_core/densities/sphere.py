"""The kernel density estimate on the globe, with the von Mises–Fisher kernel.

    K(x, xᵢ) = κ exp(κ (cos θ − 1)) / (2πR² (1 − e^(−2κ))),  κ = (R/h)²

θ is the angle between the two positions (Hall, Watson and Cabrera 1987). Their chord c has
c² = 2R² (1 − cos θ), so K is exp(−c²/2h²) / (2πh² (1 − e^(−2κ))): a Gaussian kernel on points in
space, which the ordinary sums compute. Positions are (longitude, latitude) in degrees, lengths are
in km, and densities are per km².
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from densify._core.arrays import LOWEST_EXPONENT, Floats, Ints, log, sums_by, thinned
from densify._core.bandwidths.rules import effective_size, scaled_weights
from densify._core.densities.base import TooLittleData
from densify._core.densities.folded import FoldedSums
from densify._core.densities.parzen import LOWEST_HEIGHT, ParzenDensity
from densify._core.densities.reflection import Domain
from densify._core.kernels import Window
from densify._core.ordering import distinct_rows, subsample
from densify._core.records import stored
from densify._core.sums.pairwise import clamped_exp
from densify._core.sums.sources import Sources
from densify._core.weights import RowWeights
from densify._setting_names import setting

EARTH_RADIUS = 6371.0088  # the mean radius, in km
KM_IN_A_DEGREE = math.radians(EARTH_RADIUS)  # of latitude
FULL_TURN, HALF_TURN, POLE = 360.0, 180.0, 90.0
MARGIN = 3  # bandwidths around the rows, in a default grid
WIDEST_DENSE_GRID = 50  # in bandwidths; one dense grid holds rows that lie so close together
POSITION_DECIMALS = 6  # of a km: positions within a millimetre are tied

MOST_ROWS_VALIDATED = 2_000
FEWEST_ROWS_VALIDATED = 10
OVERSMOOTHING = 1.085  # of Scott's bandwidth: no density is best served by more (Terrell 1990)
BACKGROUND_ROWS = 1e-3  # the weight, in rows, of the heavy-tailed density that absorbs outliers
BANDWIDTHS_TRIED = 8
LOG_BANDWIDTH_PRECISION = 0.01


def cartesian(positions: Floats) -> Floats:
    """Positions as points in space, in km from the centre of the globe."""
    longitude, latitude = np.radians(positions.T)
    from_axis = EARTH_RADIUS * np.cos(latitude)
    x, y = from_axis * np.cos(longitude), from_axis * np.sin(longitude)
    return np.array([x, y, EARTH_RADIUS * np.sin(latitude)]).T


def degrees(points: Floats) -> Floats:
    """The positions under points in space, with longitudes from −180 to 180."""
    x, y, z = points.T
    return np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).T


def east_and_north(positions: Floats) -> tuple[Floats, Floats]:
    """Two unit vectors in space for each position, which span its tangent plane."""
    longitude, latitude = np.radians(positions.T)
    east = np.array([-np.sin(longitude), np.cos(longitude), np.zeros(len(positions))]).T
    inward = np.sin(latitude)
    north = np.array([-inward * np.cos(longitude), -inward * np.sin(longitude), np.cos(latitude)]).T
    return east, north


def wrapped_longitudes(longitudes: Floats, west: float = -HALF_TURN) -> Floats:
    """The same meridians, within one turn east of `west`."""
    return np.asarray(longitudes - FULL_TURN * np.floor((longitudes - west) / FULL_TURN))


def bounding_corners(positions: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """The south-west and north-east corners around circles of these radii, in km.

    The box takes the short way round, so across the date line its longitudes run past 180.
    """
    longitude, latitude = positions.T
    angles = radii / KM_IN_A_DEGREE
    south, north = max((latitude - angles).min(), -POLE), min((latitude + angles).max(), POLE)
    start = _first_longitude(positions)
    west, east = start, start + FULL_TURN
    if south > -POLE and north < POLE:
        ascending = np.sort(longitude % FULL_TURN)
        after_widest_gap = np.diff(ascending, prepend=ascending[-1] - FULL_TURN).argmax()
        longitude = wrapped_longitudes(longitude % FULL_TURN, ascending[after_widest_gap])
        margins = np.degrees(np.arcsin(np.sin(np.radians(angles)) / np.cos(np.radians(latitude))))
        low, high = (longitude - margins).min(), (longitude + margins).max()
        shift = wrapped_longitudes(low, start) - low
        if high + shift > FULL_TURN:
            shift -= FULL_TURN
        if high - low < FULL_TURN and low + shift >= -HALF_TURN:
            west, east = low + shift, high + shift
    return np.array([west, south]), np.array([east, north])


def _first_longitude(positions: Floats) -> float:
    """Whether these longitudes are counted from 0 or from −180."""
    return 0.0 if positions[:, 0].max() > HALF_TURN else -HALF_TURN


def _mass_on_globe(bandwidth: Floats | float) -> Floats:
    """1 − e^(−2κ): the mass of the Gaussian of the chord, which ends at the antipode."""
    return np.asarray(-np.expm1(-2 * (EARTH_RADIUS / bandwidth) ** 2))


@stored("spherical-density", "rows", "weights", "window", "tolerance", "rule", "stretch", "counts")
@dataclass(frozen=True)
class SphericalDensity(ParzenDensity):
    """Its rows are positions. Its kernel is a round Gaussian, with both bandwidths in km."""

    @property
    def bandwidth(self) -> float:
        """h, in km."""
        return float(self.window.bandwidth[0])

    @property
    def radii(self) -> Floats:
        """How far each row's kernel visibly reaches, in km."""
        return MARGIN * self.bandwidth * self.row_stretch

    def positions(self, points: Floats) -> Floats:
        """The positions under points in space, with longitudes counted as those of the rows are."""
        found = degrees(points)
        found[:, 0] = wrapped_longitudes(found[:, 0], self._first_longitude)
        return found

    def displaced(self, picked: Ints, units: Floats) -> Floats:
        """Each offset keeps its bearing, and the share of the kernel's mass that lies nearer."""
        h = self.bandwidth * self.row_stretch[picked]
        nearer = -np.expm1(-np.sum(units**2, axis=1) / 2)
        chords = h * np.sqrt(-2 * np.log1p(-nearer * _mass_on_globe(h)))
        angles = 2 * np.arcsin(np.minimum(chords / (2 * EARTH_RADIUS), 1))[:, None]
        bearings = np.arctan2(units[:, :1], units[:, 1:])
        east, north = east_and_north(self.rows[picked])
        ahead = EARTH_RADIUS * (np.sin(bearings) * east + np.cos(bearings) * north)
        starts = cartesian(self.rows[picked])
        return self.positions(np.cos(angles) * starts + np.sin(angles) * ahead)

    def summary(self) -> dict[str, object]:
        """What was chosen. The bandwidth is in km."""
        return super().summary() | {"kernel": "von-mises-fisher"}

    def description(self) -> str:
        """What was chosen, in words."""
        return f"von Mises-Fisher kernel, bandwidth {self.bandwidth:.4g} km ({self.rule})"

    def extent(self) -> tuple[Floats, Floats]:
        """The south-west and the north-east corner of a box that holds nearly all the mass."""
        return bounding_corners(self.rows, self.radii)

    def resolution(self) -> Floats:
        """The bandwidth in degrees of longitude and of latitude, at the median latitude."""
        angle = self.bandwidth / KM_IN_A_DEGREE
        parallel = math.cos(math.radians(np.median(np.abs(thinned(self.rows)[:, 1]))))
        return np.array([min(angle / parallel, FULL_TURN), angle])

    def _quicker(self, otherwise: str = "") -> str:
        ways = [otherwise, f"a narrower {setting('bandwidth')}", "a sample of the rows"]
        return "quicker: " + ", or ".join(way for way in ways if way)

    def _embedded(self, x: Floats) -> Floats:
        return np.asarray((self._rotation @ cartesian(x).T).T)

    @cached_property
    def _first_longitude(self) -> float:
        return _first_longitude(self.rows)

    @cached_property
    def _rotation(self) -> Floats:
        """To the principal axes of the rows, along one of which a region's grid is thin."""
        points = cartesian(thinned(self.rows))
        offsets = points - points.mean(axis=0)
        return np.asarray(np.linalg.eigh(offsets.T @ offsets)[1].T[::-1])

    @cached_property
    def _heights(self) -> Floats:
        stretch = self.row_stretch
        return np.asarray(self.weights / stretch**2 / _mass_on_globe(self.bandwidth * stretch))

    @cached_property
    def _sums(self) -> FoldedSums:
        points, stretch = self._embedded(self.rows), self.stretch
        if np.ptp(points, axis=0).max() > WIDEST_DENSE_GRID * self.bandwidth:
            # The grid of adaptive kernels has cells only near the rows, so it suits a thin shell.
            stretch = self.row_stretch
        heights = np.maximum(self._heights / self._tallest, LOWEST_HEIGHT)
        kernel = Window("gaussian", np.full(3, self.bandwidth))
        sources = Sources(kernel, points, heights, stretch, self.counts)
        return FoldedSums(sources, Domain.of(3, None, None), self.tolerance)


def spherical_bandwidth(rule: str, positions: Floats, row_weights: RowWeights) -> float:
    """h in km, by Scott's rule or by cross-validation.

    Cross-validation takes each distinct position once, since ties would drive h to 0. It works on
    a subsample of m of the n positions, and h then shrinks by (m/n)^(1/6).
    """
    points = cartesian(positions)
    distinct = distinct_rows(points.round(POSITION_DECIMALS))
    if len(distinct.first) == 1:
        raise TooLittleData(
            f"one position has no automatic bandwidth; give one in km with {setting('bandwidth')}"
        )
    n, (_, weights) = effective_size(row_weights), scaled_weights(row_weights)
    offsets = points - np.average(points, axis=0, weights=weights)
    variance = np.average(np.sum(offsets**2, axis=1), weights=weights) / 2
    scott = math.sqrt(variance * n / max(n - 1, 1)) * math.pow(n, -1 / 6)
    counts = sums_by(distinct.group, row_weights.observations.astype(float))
    weights = sums_by(distinct.group, weights) / counts
    once_each = RowWeights(len(weights), weights)
    if rule in ("scott", "silverman") or effective_size(once_each) < FEWEST_ROWS_VALIDATED:
        return scott  # On a surface the two rules are the same.
    points = points[distinct.first]
    picked = subsample(points, MOST_ROWS_VALIDATED)
    validated = effective_size(once_each.take(picked))
    shrink = math.pow(validated / effective_size(once_each), 1 / 6)
    validation = _CrossValidation(points[picked], weights[picked] / weights[picked].sum())
    loss = validation.least_squares if rule == "lscv" else validation.likelihood
    most = OVERSMOOTHING * math.sqrt(variance) * math.pow(validated, -1 / 6)
    return shrink * _minimiser(loss, min(validation.spacing, most) / 2, most)


class _CrossValidation:
    """The leave-one-out losses of a bandwidth, on distinct points."""

    def __init__(self, points: Floats, shares: Floats) -> None:
        from scipy.spatial.distance import cdist

        self.shares = shares
        self.squares = cdist(points, points, "sqeuclidean")  # of the chords
        np.fill_diagonal(self.squares, np.inf)
        self.nearest = self.squares.min(axis=1)
        self.spacing = math.sqrt(np.median(self.nearest))
        # A Cauchy density around the median, so that one far row does not set the bandwidth.
        from_median = np.sum((points - np.median(points, axis=0)) ** 2, axis=1)
        scale = np.median(from_median)
        log_cauchy = -1.5 * np.log1p(from_median / scale) - math.log(2 * math.pi * scale)
        self.log_background = log_cauchy + math.log(BACKGROUND_ROWS / len(points))

    def likelihood(self, h: float) -> float:
        """−Σ log p̂₋ᵢ(xᵢ) (Habbema, Hermans and van den Broek 1974; Duin 1976)."""
        return float(-self.shares @ np.logaddexp(self._log_left_out(h), self.log_background))

    def least_squares(self, h: float) -> float:
        """∫p̂² − 2 × the mean of p̂₋ᵢ(xᵢ) (Rudemo 1982; Bowman 1984)."""
        # ∫ Kᵢ Kⱼ is proportional to sinh(κs)/s, where s is the length of the sum of unit vectors.
        kappa = (EARTH_RADIUS / h) ** 2
        squares = np.nan_to_num(self.squares, posinf=0) / EARTH_RADIUS**2
        s = np.sqrt(np.maximum(4 - squares, np.finfo(float).tiny))
        overlaps = clamped_exp(-kappa * squares / (2 + s))
        overlaps *= -np.expm1(-2 * kappa * s) / s
        square = self.shares @ overlaps @ self.shares / (2 * math.pi * (h * _mass_on_globe(h)) ** 2)
        return float(square - 2 * self.shares @ np.exp(self._log_left_out(h)))

    def _log_left_out(self, h: float) -> Floats:
        terms = self.squares * (-0.5 / h**2)
        clamped_exp(terms, LOWEST_EXPONENT / 2)
        volume = 2 * math.pi * h**2 * _mass_on_globe(h)
        return log(terms @ self.shares / (volume * (1 - self.shares)))


def _minimiser(loss: Callable[[float], float], least: float, most: float) -> float:
    """The best of a few bandwidths, refined between its neighbours."""
    from scipy.optimize import minimize_scalar

    tried = np.geomspace(least, most, BANDWIDTHS_TRIED)
    best = int(np.argmin([loss(h) for h in tried]))
    ends = np.log(tried[[max(best - 1, 0), min(best + 1, BANDWIDTHS_TRIED - 1)]])
    found = minimize_scalar(
        lambda log_h: loss(math.exp(log_h)),
        bounds=tuple(ends),
        method="bounded",
        options={"xatol": LOG_BANDWIDTH_PRECISION},
    )
    return math.exp(found.x)
