"""The eight kernels, and the Parzen window: a kernel with a bandwidth for each column.

Each kernel is φ(u) = k(‖u‖) / mass(d), with a profile k that is 1 at the centre.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from numpy.random import Generator

from densify._core.arrays import TIE, Floats, log
from densify._core.distances import log_unit_ball_volume
from densify._core.records import stored

Profile = Callable[[Floats], Floats]

SERIES_TERMS = 12  # The series of cos and sin up to π/2 reach rounding error in this many.


@dataclass(frozen=True)
class Kernel:
    """A kernel of bandwidth 1, in any number of dimensions."""

    profile: Profile  # k, from r²
    log_profile: Profile
    log_moment: Callable[[int], float]  # log ∫ rᵐ k(r) dr over r ≥ 0
    draw_radii: Callable[[Generator, int, int], Floats]  # n draws from rᵈ⁻¹ k(r)
    tail: Profile  # in one dimension, the mass beyond r ≥ 0
    radius_at: Profile  # a radius beyond which log k is at most the given value
    edge: float = math.inf  # where its support ends
    power: float = 2.0  # of the norm: 2 gives a spherical kernel, ∞ a cube
    polynomial: Polynomial | None = None  # k(r) within the reach
    is_product: bool = False  # k(‖u‖) = Πⱼ k(|uⱼ|)

    @property
    def reach(self) -> float:
        """The edge, and just enough more to take in a row that is on it but for rounding."""
        return self.edge * (1 + TIE)

    @property
    def compact(self) -> bool:
        """Whether its support is bounded."""
        return self.reach < math.inf

    @property
    def is_flat(self) -> bool:
        """Whether it has one height all over, and so ends in a step."""
        return self.polynomial is not None and self.polynomial.degree() == 0

    def log_mass(self, d: int) -> float:
        """∫ k(‖u‖) du = d V_d ∫ rᵈ⁻¹ k(r) dr, where V_d is the volume of the unit ball."""
        return math.log(d) + log_unit_ball_volume(d, self.power) + self.log_moment(d - 1)

    def variance(self, d: int) -> float:
        """Of one coordinate: E r² times that coordinate's mean square on the unit sphere."""
        on_sphere = 1 / d if self.power == 2 else (d + 2) / (3 * d)
        return math.exp(self.log_moment(d + 1) - self.log_moment(d - 1)) * on_sphere

    def draw(self, rng: Generator, n: int, d: int) -> Floats:
        """n draws from φ in d dimensions."""
        directions = rng.normal(size=(n, d)) if self.power == 2 else rng.uniform(-1, 1, (n, d))
        directions /= np.linalg.norm(directions, self.power, axis=1, keepdims=True)
        return directions * self.draw_radii(rng, n, d)[:, None]

    def cdf(self, u: Floats) -> Floats:
        """In one dimension, the mass at or below u."""
        tail = self.tail(np.abs(u))
        return np.where(u < 0, tail, 1 - tail)


def _compact(
    profile: Profile,
    polynomial: Polynomial,
    log_moment: Callable[[int], float],
    draw_radii: Callable[[Generator, int, int], Floats],
    edge: float = 1.0,
    power: float = 2.0,
) -> Kernel:
    area = polynomial.integ()
    return Kernel(
        profile=profile,
        log_profile=lambda r2: log(profile(r2)),
        log_moment=log_moment,
        draw_radii=draw_radii,
        tail=lambda r: np.maximum(1 - area(np.minimum(r, edge)) / area(edge), 0) / 2,
        radius_at=lambda level: np.full_like(level, edge * (1 + TIE)),
        edge=edge,
        power=power,
        polynomial=polynomial,
        is_product=power == math.inf,
    )


def _flat(edge: float, power: float) -> Kernel:
    """k = 1 up to the edge, faces included, so that a sum is a count."""
    return _compact(
        lambda r2: (r2 <= (edge * (1 + TIE)) ** 2).astype(float),
        Polynomial([1.0]),
        lambda m: (m + 1) * math.log(edge) - math.log(m + 1),
        lambda rng, n, d: edge * rng.random(n) ** (1 / d),
        edge,
        power,
    )


def _tapered(a: int, b: int) -> Kernel:
    """k = (1 − rᵃ)ᵇ, whose moments are B((m + 1)/a, b + 1) / a."""

    def log_moment(m: int) -> float:
        p = (m + 1) / a
        return math.lgamma(p) + math.lgamma(b + 1) - math.lgamma(p + b + 1) - math.log(a)

    return _compact(
        lambda r2: np.maximum(1 - (r2 if a == 2 else np.sqrt(r2)), 0) ** b,
        (1 - Polynomial.basis(a)) ** b,
        log_moment,
        lambda rng, n, d: rng.beta(d / a, b + 1, n) ** (1 / a),
    )


def _cosine() -> Kernel:
    """k = cos(πr/2). Its moments and its polynomial come from the power series."""
    angle, terms = math.pi / 2, range(SERIES_TERMS)

    def profile(r2: Floats) -> Floats:
        return np.asarray(np.sin(angle * np.maximum(1 - np.sqrt(r2), 0)))  # exactly 0 at the edge

    def log_moment(m: int) -> float:
        # ∫ (1 − s)ᵐ sin(πs/2) ds, term by term
        series = (
            (-1) ** j * angle ** (2 * j + 1) / math.perm(m + 2 * j + 2, 2 * j + 2) for j in terms
        )
        return math.log(sum(series))

    def draw_radii(rng: Generator, n: int, d: int) -> Floats:
        # Rejection from the Epanechnikov kernel, since cos(πr/2) ≤ 1 − r².
        radii = np.empty(0)
        while len(radii) < n:
            r2 = rng.beta(d / 2, 2, n)
            radii = np.r_[radii, np.sqrt(r2[rng.random(n) * (1 - r2) <= profile(r2)])]
        return radii[:n]

    coefficients = np.zeros(2 * len(terms) - 1)
    coefficients[::2] = [(-(angle**2)) ** j / math.factorial(2 * j) for j in terms]
    return _compact(profile, Polynomial(coefficients), log_moment, draw_radii)


def _normal_tail(r: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(-r)


GAUSSIAN = Kernel(
    profile=lambda r2: np.exp(-r2 / 2),
    log_profile=lambda r2: -r2 / 2,
    log_moment=lambda m: (m - 1) / 2 * math.log(2) + math.lgamma((m + 1) / 2),
    draw_radii=lambda rng, n, d: np.sqrt(rng.chisquare(d, n)),
    tail=_normal_tail,
    radius_at=lambda level: np.sqrt(-2 * np.minimum(level, 0)),
    is_product=True,
)

EXPONENTIAL = Kernel(
    profile=lambda r2: np.exp(-np.sqrt(r2)),
    log_profile=lambda r2: -np.sqrt(r2),
    log_moment=lambda m: math.lgamma(m + 1),
    draw_radii=lambda rng, n, d: rng.gamma(d, size=n),
    tail=lambda r: np.exp(-r) / 2,
    radius_at=lambda level: -np.minimum(level, 0),
)

KERNELS = {
    "gaussian": GAUSSIAN,
    "hypercube": _flat(edge=0.5, power=math.inf),
    "tophat": _flat(edge=1.0, power=2.0),
    "triangular": _tapered(1, 1),
    "epanechnikov": _tapered(2, 1),
    "biweight": _tapered(2, 2),
    "cosine": _cosine(),
    "exponential": EXPONENTIAL,
}


@stored("window", "kernel_name", "bandwidth", "tilt")
@dataclass(frozen=True)
class Window:
    """A kernel with a bandwidth matrix, which maps the data's units to the kernel's.

    u = (offset / h) T⁻¹, where the `tilt` T is the symmetric root of a correlation matrix.
    """

    kernel_name: str
    bandwidth: Floats
    tilt: Floats | None = None

    @property
    def kernel(self) -> Kernel:
        """The kernel of that name."""
        return KERNELS[self.kernel_name]

    @property
    def is_product(self) -> bool:
        """Whether the window is a product of one factor per column."""
        return self.kernel.is_product and self.tilt is None

    @property
    def log_volume(self) -> float:
        """The integral of the profile over the data's space."""
        tilted = 0.0 if self.tilt is None else np.linalg.slogdet(self.tilt)[1]
        d = len(self.bandwidth)
        return float(np.log(self.bandwidth).sum() + tilted + self.kernel.log_mass(d))

    @property
    def extent(self) -> Floats:
        """How far the ball of radius 1 reaches along each column."""
        if self.tilt is None or self.kernel.power == 2:
            return self.bandwidth
        return np.asarray(self.bandwidth * np.abs(self.tilt).sum(axis=0))

    @cached_property
    def _untilt(self) -> Floats | None:
        return None if self.tilt is None else np.asarray(np.linalg.inv(self.tilt), float)

    def units(self, offsets: Floats, overwrite: bool = False) -> Floats:
        """Offsets in the data's units, as u. With `overwrite`, their memory may be reused."""
        scaled = np.divide(offsets, self.bandwidth, out=offsets if overwrite else None)
        return scaled if self._untilt is None else scaled @ self._untilt

    def offsets(self, units: Floats) -> Floats:
        """The inverse of `units`."""
        return (units if self.tilt is None else units @ self.tilt) * self.bandwidth

    def squared_radii(self, offsets: Floats) -> Floats:
        """‖u‖², in the kernel's norm."""
        squares = self.units(offsets) ** 2
        return np.asarray(squares.sum(axis=-1) if self.kernel.power == 2 else squares.max(axis=-1))
