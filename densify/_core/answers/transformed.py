"""A kernel density estimate in the data's units: with its log scales and its point mass.

Quantiles, modes, regions and intervals are all worked out from this form.
"""

import math
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, log
from densify._core.densities.parzen import ParzenDensity
from densify._core.sums.dispatch import ALWAYS_EXACT_ROWS

ROUND_OFF = 1e-11

LOG_EDGE = -18.0  # A kernel ends where it has fallen to this: at 6h for a Gaussian.
TILES_IN_REACH = 4
FINEST, COARSEST = 24, 3  # nodes to a kernel's standard deviation
NODES_WANTED = 200_000
MOST_ROWS_AS_NODES = 20_000


@dataclass(frozen=True)
class TransformedDensity:
    """p(x) = (1 − share) q(z) |dz/dx|, where z is log x in the logged columns and else x."""

    smooth: ParzenDensity  # q
    logged: Bools
    point: float | None = None  # where the point mass is, in the data's units
    share: float = 0.0
    point_rows: int = 0

    @property
    def columns(self) -> int:
        """How many there are."""
        return len(self.logged)

    @property
    def stretch(self) -> Floats:
        """Each row's bandwidth, as a multiple of h."""
        return self.smooth.row_stretch

    @property
    def approximate(self) -> bool:
        """Whether densities may be off by the tolerance."""
        return len(self.smooth.rows) > ALWAYS_EXACT_ROWS and self.smooth.tolerance > ROUND_OFF

    @property
    def noise(self) -> float:
        """Log densities that differ by less than this cannot be told apart."""
        return 2 * self.smooth.tolerance if self.approximate else ROUND_OFF

    def forward(self, x: Floats) -> Floats:
        """z from x. A value with no logarithm gives −∞."""
        return np.where(self.logged, log(np.maximum(x, 0)), x)

    def inverse(self, z: Floats) -> Floats:
        """x from z."""
        x = z.copy()
        with np.errstate(over="ignore"):
            x[:, self.logged] = np.exp(z[:, self.logged])
        return x

    def log_factor(self, z: Floats) -> Floats:
        """log p(x) − log q(z)."""
        return np.asarray(np.log1p(-self.share) - z[:, self.logged].sum(axis=1))

    def cdf(self, x: Floats, smooth: bool = False) -> Floats:
        """The mass at or below each query of one column, or only that of the `smooth` part.

        On a period it is counted from 0.
        """
        domain, values = self.smooth.domain, np.zeros(len(x))
        x = np.where(x == domain.high, x, domain.wrap(x))
        z = self.forward(x)
        reached = z[:, 0] > -np.inf
        if reached.any():
            values[reached] = (1 - self.share) * self.smooth.cdf(z[reached])
        if self.point is not None and not smooth:
            values[x[:, 0] >= self.point] += self.share
        return np.minimum(values, 1)

    def log_height(self, z: Floats) -> Floats:
        """log p(x), at points that are given as z."""
        return self.smooth.log_density(z) + self.log_factor(z)


def line_nodes(estimate: TransformedDensity) -> Floats:
    """Rising values of z: close together within reach of a row, and none between far rows."""
    smooth = estimate.smooth
    domain, h = smooth.domain, smooth.window.bandwidth[0]
    rows = domain.wrap(smooth.rows)[:, 0]
    deviation = smooth.resolution()[0]
    reach = h * smooth.window.kernel.radius_at(np.array([LOG_EDGE]))[0]
    # Kernels within a factor of two in width share a spacing.
    octaves = np.ceil(np.log2(estimate.stretch))
    parts = []
    for octave in np.unique(octaves):
        own_deviation, own_reach = deviation * 2**octave, reach * 2**octave
        if estimate.logged[0] and not smooth.window.kernel.compact:
            own_reach += own_deviation**2  # The factor 1/x moves a peak down by this much.
        own_reach = min(own_reach, domain.high[0] - domain.low[0])
        parts.append(_around(rows[octaves == octave], own_reach, min(own_deviation, own_reach)))
    distinct = np.unique(rows)
    if len(distinct) <= MOST_ROWS_AS_NODES:
        parts.append(distinct)  # A pointed kernel has its peak at its row.
    bounds = np.r_[domain.low, domain.high]
    nodes = domain.wrap(np.concatenate(parts)[:, None])
    return np.unique(np.r_[nodes[domain.holds(nodes), 0], bounds[np.isfinite(bounds)]])


def _around(rows: Floats, reach: float, deviation: float) -> Floats:
    tile = reach / TILES_IN_REACH
    occupied = np.unique(np.floor(rows / tile))
    tiles = np.unique(occupied[:, None] + np.arange(-TILES_IN_REACH, TILES_IN_REACH + 2))
    affordable = NODES_WANTED * deviation / (len(tiles) * tile)
    steps = math.ceil(np.clip(affordable, COARSEST, FINEST) * tile / deviation)
    return np.asarray((tiles[:, None] + np.arange(steps) / steps).ravel() * tile)
