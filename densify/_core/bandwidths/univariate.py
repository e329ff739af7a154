"""Bandwidth selectors for one column: least-squares cross-validation and Sheather–Jones.

Both are sums over pairs of rows, so both work from a histogram of the pairwise distances, which one
FFT of the binned rows gives.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from densify._core.arrays import Array, Floats, Ints, softmax
from densify._core.bandwidths.preparation import WHOLE_LINE, FrequencyTable, Interval

MOST_BINS = 1 << 21
REACH = 9.0  # of a Gaussian and its derivatives, in bandwidths

# Fitted on Marron–Wand samples other than the benchmark's. The optimum is broad.
EVIDENCE, PRIOR_SPREAD = 3.0, 0.6
# Sheather and Jones's pilot bandwidths, for a spread of 1: for ψ₄, for ψ₆, and in g(h).
PSI4_PILOT, PSI6_PILOT, LINKED_PILOT = 1.24, 1.23, 1.357
BRACKET_RATIO, BISECTIONS = 1.2, 30


@dataclass(frozen=True)
class PairDistances:
    """shares[l] is the sum of wᵢ wⱼ over the pairs i ≠ j that lie l steps apart, with Σw = 1."""

    step: float
    shares: Floats
    spectrum: Array  # Σ wⱼ exp(−iωxⱼ) at each of `frequencies`
    sheets: int  # 2 if the rows stand beside their mirror images, else 1
    n: float

    @classmethod
    def of(
        cls, table: FrequencyTable, least: float, most: float, interval: Interval = WHOLE_LINE
    ) -> "PairDistances":
        """Good for bandwidths from `least` to `most`. A row's mirror images count as rows."""
        reach = REACH * math.sqrt(2) * most
        spacings, rows = _round_trip(table.values, interval)
        sheets = len(rows) // len(table.values)
        total = table.weights.sum()
        weights, squares = table.weights[rows] / total, table.squares[rows] / total**2
        # Shortening the spacings that no kernel spans leaves every near pair as it was.
        position = np.r_[0, np.cumsum(np.minimum(spacings, reach))]
        step = max(least / 2, position[-2] / MOST_BINS)
        size = 1 << (int(position[-1] / step) + 3).bit_length()
        if spacings[-1] < reach:
            step = position[-1] / size  # so that the last bin borders on the first
        cell, upper = np.divmod(position[:-1] / step, 1)
        bins = np.bincount(cell.astype(int) % size, weights * (1 - upper), size)
        bins += np.bincount((cell.astype(int) + 1) % size, weights * upper, size)
        spectrum = np.fft.rfft(bins)
        lags = np.arange(int(reach / step) + 2)
        shares = np.fft.irfft(np.abs(spectrum) ** 2 / sheets).take(lags, mode="wrap")
        # Take out each row's pair with itself, which binning has smeared over lags 0 and 1.
        shares[0] -= squares @ (upper**2 + (1 - upper) ** 2) / sheets
        shares[1] -= squares @ (upper * (1 - upper)) / sheets
        shares[1:] *= 2
        return cls(step, shares, spectrum, sheets, table.size)

    @property
    def frequencies(self) -> Floats:
        """In radians per unit of the column."""
        return np.linspace(0, math.pi / self.step, len(self.spectrum))

    @property
    def power(self) -> Floats:
        """The spectrum's squared size, in units of what chance alone gives."""
        return np.asarray(np.abs(self.spectrum) ** 2 * (self.n / self.sheets))

    def estimate(self, h: float) -> Floats:
        """The density at even steps, with the widest spacings shortened."""
        frequencies = self.frequencies
        passed = int(np.searchsorted(frequencies, REACH / h))
        points = 2 << passed.bit_length()
        length = 2 * math.pi / frequencies[1]
        smoothed = self.spectrum[:passed] * np.exp(-((frequencies[:passed] * h) ** 2) / 2)
        return np.asarray(np.fft.irfft(smoothed, points) * (points / length))

    def total(self, h: float, derivative: int = 0, with_self: bool = False) -> float:
        """Σ wᵢ wⱼ φₕ⁽ʳ⁾(xᵢ − xⱼ), for an even r."""
        shares = self.shares[: int(REACH * h / self.step) + 2]
        u = np.arange(len(shares)) * (self.step / h)
        terms = hermeval(u, [0] * derivative + [1]) * np.exp(-(u**2) / 2)
        total = shares @ terms
        if with_self:
            total += terms[0] / self.n
        return float(total / math.sqrt(2 * math.pi) / h ** (derivative + 1))

    def least_squares_scores(self, candidates: Floats) -> Floats:
        """∫p̂² − 2 × the mean of p̂₋ᵢ(xᵢ), which estimates the squared error up to a constant."""
        squares = np.array([self.total(math.sqrt(2) * h, with_self=True) for h in candidates])
        fits = np.array([self.total(h) for h in candidates]) / (1 - 1 / self.n)
        return np.asarray(squares - 2 * fits)


def _round_trip(values: Floats, interval: Interval) -> tuple[Floats, Ints]:
    """The values as stops on a closed path: the spacing after each stop, and which value it is.

    On a circle the path goes round once. Between mirrors it goes up the values and back down
    their images. A missing mirror is one at infinity.
    """
    spacings, rows = np.diff(values), np.arange(len(values))
    below, above = values[0] - interval.low, interval.high - values[-1]
    if interval.wraps or interval == WHOLE_LINE:
        return np.r_[spacings, above + below], rows
    return np.r_[spacings, 2 * above, spacings[::-1], 2 * below], np.r_[rows, rows[::-1]]


def least_squares(pairs: PairDistances, least: float, most: float) -> float:
    """The h with the least score (Rudemo 1982; Bowman 1984)."""
    for points in (61, 21, 21):
        candidates = np.geomspace(least, most, points)
        best = int(np.argmin(pairs.least_squares_scores(candidates)))
        least, most = candidates[max(best - 1, 0)], candidates[min(best + 1, points - 1)]
    return float(candidates[best])


def shrunk_least_squares(pairs: PairDistances, plug_in: float, least: float, most: float) -> float:
    """Cross-validation sees fine detail but is noisy; Sheather–Jones is steady but smooths it away.

    So its `plug_in` centres a log-normal prior, the score is a log likelihood, and this is the
    posterior mean of log h. The factor n h makes the score's variance term the same for any data.
    """
    candidates = np.geomspace(least, most, 81)
    evidence = EVIDENCE * pairs.n * plug_in * pairs.least_squares_scores(candidates)
    weights = softmax(-evidence - (np.log(candidates / plug_in) / PRIOR_SPREAD) ** 2 / 2)
    return math.exp(weights @ np.log(candidates))


def sheather_jones(pairs: PairDistances, spread: float, least: float, most: float) -> float:
    """Solves h = (2√π n ψ₄(g(h)))^(−1/5) for its largest root (Sheather and Jones 1991)."""
    # In units of the spread, so that no power of h can overflow.
    n, pairs = pairs.n, replace(pairs, step=pairs.step / spread)
    least, most = least / spread, most / spread
    curvature = _psi(pairs, 4, PSI4_PILOT * n ** (-1 / 7)) / _psi(
        pairs, 6, PSI6_PILOT * n ** (-1 / 9)
    )
    low = high = most
    while low > least and _too_wide(pairs, curvature, low):
        low, high = max(low / BRACKET_RATIO, least), low
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        if _too_wide(pairs, curvature, middle):
            high = middle
        else:
            low = middle
    return low * spread


def _psi(pairs: PairDistances, derivative: int, pilot: float) -> float:
    """|∫p⁽ʳ⁾ p|, estimated with the bandwidth `pilot`."""
    total = pairs.total(pilot, derivative, with_self=True)
    return max(abs(total) * pairs.n / (pairs.n - 1), 1e-300)


def _too_wide(pairs: PairDistances, curvature: float, h: float) -> bool:
    pilot = LINKED_PILOT * curvature ** (1 / 7) * h ** (5 / 7)
    return bool(h > (2 * math.sqrt(math.pi) * pairs.n * _psi(pairs, 4, pilot)) ** -0.2)
