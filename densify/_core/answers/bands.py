"""The sampling error of a kernel density estimate, and pointwise confidence intervals.

The intervals are for the mean of the estimate over samples, so they leave out smoothing bias.
The estimate is a weighted mean of kernels Kᵢ(x), so its variance is Σ vᵢ (Kᵢ − q)² / (Σ wᵢ)², where
vᵢ adds up the squared weights of row i's observations. A squared kernel is nearly a narrower
kernel, so Σ vᵢ Kᵢ² is one more Parzen sum, as quick as the density itself.
"""

import math
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from densify._core.answers.transformed import TransformedDensity
from densify._core.arrays import Floats, Ints, log_sum_exp, sums_of_others
from densify._core.densities.parzen import ParzenDensity
from densify._core.kernels import Kernel

RADIAL_STEPS = 20_000
LOG_EDGE = -40.0
OVERLAP_REACH = 10  # Kernels this many standard deviations apart do not overlap.
LEAST_WEIGHT = 1e-300


class DensityBand:
    """Keeps its sums between calls, for the batches of a query."""

    def __init__(self, estimate: TransformedDensity) -> None:
        self.estimate = estimate
        self.smooth = smooth = estimate.smooth
        self.counts = np.ones(len(smooth.rows)) if smooth.counts is None else smooth.counts
        self.weights = smooth.weights / smooth.weights.max()
        self.squares = np.maximum(self.weights**2 / self.counts, LEAST_WEIGHT)
        self.log_mean_height, self.narrowing = _squared(smooth.window.kernel, estimate.columns)

    def at(self, x: Floats, level: float, leave_out: Ints | None = None) -> tuple[Floats, Floats]:
        """The low and the high end at each point, in the data's units, without any point mass."""
        z = self.estimate.forward(x)
        low, high = np.zeros((2, len(x)))
        inside = np.asarray(np.isfinite(z).all(axis=1))
        inside[inside] = self.smooth.domain.holds(z[inside])
        if inside.any():
            own = None if leave_out is None else leave_out[inside]
            low[inside], high[inside] = self._inside(self.smooth.domain.wrap(z[inside]), level, own)
        return low, high

    def relative_variance(self, z: Floats) -> Floats:
        """Σ vᵢ Kᵢ² / (Σ wᵢ Kᵢ)² at each z: 1 over the effective number of rows in reach."""
        count, _, second, _ = self._moments(z, None)
        # Far from the rows both sums vanish, and the nearest row is all that counts.
        return np.divide(second, count**2, out=np.ones(len(z)), where=count**2 > 0)

    def cdf_at(self, x: Floats, level: float) -> tuple[Floats, Floats]:
        """Wilson's (1927) interval for the mass at or below each point of one column."""
        below = self.estimate.cdf(x)
        shift = normal_bound(level) ** 2 / (2 * self.cdf_size(x))
        reach = np.sqrt(shift * (2 * below * (1 - below) + shift))
        low, high = np.clip((below + shift + [-reach, reach]) / (1 + 2 * shift), 0, 1)
        return low, high

    def cdf_size(self, x: Floats, start: float | None = None) -> Floats:
        """The n for which F(1 − F)/n is the variance of the share F of the weight up to each x.

        That variance is ((1 − F)² V + F² (ΣV − V)) / (Σ wᵢ)², where V is Σ vᵢ up to x. With equal
        weights, n is the number of rows. On a period the shares may be counted from `start`.
        """
        estimate, total = self.estimate, self.weights.sum() / (1 - self.estimate.share)
        on_point = (estimate.share * total) ** 2 / max(estimate.point_rows, 1)
        all_squares = self.squares.sum() + on_point
        kish = total**2 / all_squares
        if self._by_squares is None and not estimate.share:
            return np.full(len(x), kish)
        squared = replace(
            estimate, smooth=self._by_squares or self.smooth, share=on_point / all_squares
        )
        shares = np.array([estimate.cdf(x), squared.cdf(x)])
        if start:
            origin = np.array([[start]])
            shares = (shares - [estimate.cdf(origin), squared.cdf(origin)]) % 1
        below, squares_below = shares
        variance = (1 - below) ** 2 * squares_below + below**2 * (1 - squares_below)
        # Beyond the rows there is nothing to measure the weights by.
        known = np.minimum(below, 1 - below) * kish >= 1
        ratios = np.divide(below * (1 - below), variance, out=np.ones(len(x)), where=known)
        return np.asarray(kish * ratios)

    def _moments(self, z: Floats, leave_out: Ints | None) -> tuple[Floats, Floats, Floats, Floats]:
        """Σ wᵢ Kᵢ, Σ vᵢ Kᵢ and Σ vᵢ Kᵢ² at each z, and the log of the unit that they are in.

        The unit is what one typical row in reach adds, which makes the first nearly Poisson.
        """
        log_height = self.log_mean_height - self.smooth.window.log_volume
        log_unit = log_height + np.log(self._inverse_size(leave_out))
        count = np.exp(self.smooth.log_density(z, leave_out) - log_unit)
        by_squares = count
        if self._by_squares is not None:
            by_squares = np.exp(self._by_squares.log_density(z, leave_out) - log_unit)
        second = np.exp(self._narrow.log_density(z, leave_out) - log_unit)
        second *= self._total(self._narrow.weights, leave_out) / self._total(
            self.squares, leave_out
        )
        return count, by_squares, second * self._overlap(z, by_squares, second), log_unit

    def _inside(self, z: Floats, level: float, leave_out: Ints | None) -> tuple[Floats, Floats]:
        count, by_squares, second, log_unit = self._moments(z, leave_out)
        centring = self._inverse_size(leave_out) * count * (2 * by_squares - count)
        variance = np.maximum(second - (1 - self.estimate.share) * centring, 0)
        # Wilson's interval: the means m within z deviations of the count, if the variance is
        # spread × m. One imagined row keeps the spread from vanishing where no real one is near.
        spread = (variance + 1) / (count + 1)
        shift = normal_bound(level) ** 2 * spread / 2
        high = count + shift + np.sqrt(shift * (2 * count + shift))
        unit = np.exp(log_unit + self.estimate.log_factor(z))
        return unit * count**2 / high, unit * high

    def _inverse_size(self, leave_out: Ints | None) -> Floats:
        return self._total(self.squares, leave_out) / self._total(self.weights, leave_out) ** 2

    def _total(self, values: Floats, leave_out: Ints | None) -> Floats:
        if leave_out is None:
            return np.asarray(values.sum())
        others = sums_of_others(np.zeros(len(values), np.intp), values)
        return np.append(others + values * (1 - 1 / self.counts), values.sum())[leave_out]

    def _overlap(self, z: Floats, first: Floats, second: Floats) -> Floats:
        """Near a bound a kernel overlaps its own images, which adds to its square: twice at it.

        Each overlap is taken to be that of two Gaussians with the kernel's variance.
        """
        stretch = np.ones(len(z))
        if self.smooth.stretch is not None:
            # A kernel that is s times as wide is sᵈ times as low, and so the sums show s.
            ratios = np.divide(first, second, out=np.ones(len(z)), where=second > 0)
            limits = self.smooth.stretch.min(), self.smooth.stretch.max()
            stretch = np.clip(ratios ** (1 / self.estimate.columns), *limits)
        overlap = np.ones(len(z))
        for axis in self.smooth.domain.axes:
            values, deviations = z[:, axis.column], self.smooth.resolution()[axis.column] * stretch
            on_axis = np.ones(len(z))
            for images in axis.images(values, OVERLAP_REACH * deviations):
                apart = (images.places - values[images.points]) / deviations[images.points]
                on_axis[images.points] += np.exp(-(apart**2) / 4)
            overlap *= on_axis
        return overlap

    @cached_property
    def _by_squares(self) -> ParzenDensity | None:
        """The density with the weights vᵢ, or None if that is the density itself."""
        each = self.weights / self.counts
        return (
            None
            if np.allclose(each, each[0], atol=0)
            else replace(self.smooth, weights=self.squares)
        )

    @cached_property
    def _narrow(self) -> ParzenDensity:
        window = self.smooth.window
        return replace(
            self.smooth,
            window=replace(window, bandwidth=window.bandwidth * self.narrowing),
            weights=self.squares / self.estimate.stretch**self.estimate.columns,
        )


def normal_bound(level: float) -> float:
    """The z within which this share of a standard normal lies."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def _squared(kernel: Kernel, d: int) -> tuple[float, float]:
    """log(∫k² / ∫k), and the width of k² as a share of the width of k."""
    reach = kernel.radius_at(np.array([LOG_EDGE - 2 * d]))[0]
    radii = (np.arange(RADIAL_STEPS) + 0.5) * reach / RADIAL_STEPS
    log_profile, log_radii = kernel.log_profile(radii**2), np.log(radii)
    plain, squared = (
        log_sum_exp(power * log_profile + np.outer([d - 1, d + 1], log_radii)) for power in (1, 2)
    )
    log_masses, log_moments = squared - plain
    return float(log_masses), math.exp((log_moments - log_masses) / 2)
