"""Sums of exponential (Laplace) kernels on one column, in O(n log n).

exp(−|q − u|) factorises at the row nearest to q, so the rows on each side of a query add up to a
running total that decays.
"""

import math

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from densify._core.arrays import EPSILON, Floats

# Interpolating exp(−λr) at K rates from λ₀ to λ₀ + Δ is off by at most 2 (rΔ/4)ᴷ exp(−λ₀r) / K!,
# and so by at most 2 (Δ / 4aλ₀)ᴷ exp(−(1 − a) λ₀ r) for any share a. This is a.
SHARE_OF_DECAY = 0.9
ERROR_IN_TOLERANCES = 1e-7  # of the total height, as a sum in the tails is far below that
ROUNDING = 1000 * EPSILON  # An exponent is at most 750, or its term is 0.
LEBESGUE_CONSTANT = 4  # Σ |Lagrange weight| at up to 100 Chebyshev points
UNDERFLOW = 1e-300


class ExponentialSums:
    """Σᵢ heightᵢ exp(−|q − uᵢ|/widthᵢ), for ascending u and widths that are alike.

    Different widths are interpolated between a few rates that all rows share.
    """

    def __init__(self, u: Floats, heights: Floats, widths: Floats, tolerance: float) -> None:
        self.padded = np.r_[-np.inf, u, np.inf]
        self.below = np.r_[0, np.cumsum(heights)]
        self.slowest, fastest = 1 / float(widths.max()), 1 / float(widths.min())
        if self.slowest == fastest:
            self.rates, shares, self.floor = np.array([fastest]), np.ones((1, len(u))), 0.0
        else:
            half_range = (fastest - self.slowest) / 2
            ratio = half_range / (2 * SHARE_OF_DECAY * self.slowest)
            degree = int(math.log(tolerance * ERROR_IN_TOLERANCES) / math.log(ratio))
            nodes = chebpts1(degree + 1)
            self.rates = self.slowest + half_range * (nodes + 1)
            at_rows = chebvander((1 / widths - self.slowest) / half_range - 1, degree)
            shares = np.linalg.inv(chebvander(nodes, degree)).T @ at_rows.T
            self.floor = (2 * ratio ** (degree + 1) + LEBESGUE_CONSTANT * ROUNDING) * self.below[-1]
        # Column j is for a query with j rows below it, at the nearest row on that side.
        self.left = np.pad(shares * heights, [(0, 0), (1, 0)])
        self.right = np.pad(shares * heights, [(0, 0), (0, 1)])
        for rate, left, right in zip(self.rates, self.left, self.right, strict=True):
            _accumulate(u, rate, left[1:], right[:-1])

    def read(self, q: Floats) -> tuple[Floats, Floats]:
        """The sums, and a bound on each one's error."""
        _, left, right, errors = self._sides(q)
        return left + right, errors

    def read_cumulative(self, q: Floats) -> tuple[Floats, Floats]:
        """The same for the kernels' distribution functions."""
        below, left, right, errors = self._sides(q)
        return below + (right - left) / 2, errors

    def _sides(self, q: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        split = np.searchsorted(self.padded[1:-1], q)
        to_left, to_right = q - self.padded[split], self.padded[split + 1] - q
        left, right = np.zeros((2, len(q)))
        for rate, lefts, rights in zip(self.rates, self.left, self.right, strict=True):
            left += lefts.take(split) * np.exp(-rate * to_left)
            right += rights.take(split) * np.exp(-rate * to_right)
        errors = np.abs(left + right) * (ROUNDING + 4 * EPSILON * np.abs(q) * self.rates[-1])
        fading = np.exp(-(1 - SHARE_OF_DECAY) * self.slowest * np.minimum(to_left, to_right))
        return self.below[split], left, right, errors + self.floor * fading + UNDERFLOW


def _accumulate(u: Floats, rate: float, left: Floats, right: Floats) -> None:
    """Adds to each row's height those on its left, or right, decayed. Each pass doubles the run."""
    for doublings in range((len(u) - 1).bit_length()):
        run, half = 2**doublings, 2**doublings // 2
        if doublings % 2 == 0:
            decays = np.exp(rate * (u[:-run] - u[run:]))
        else:  # A product is quicker than exp. Taken on every pass, its rounding would build up.
            decays = decays[:-half] * decays[half:]
        left[run:] += decays * left[:-run]
        right[:-run] += decays * right[run:]
