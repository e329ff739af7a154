"""Likelihood and least-squares cross-validation of a bandwidth for each column, by L-BFGS."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from densify._core.arrays import Floats, spans
from densify._core.bandwidths.preparation import Interval, PreparedRows, close_empty_stretches
from densify._core.bandwidths.rules import effective_size, scaled_weights
from densify._core.ordering import shuffled_order, subsample
from densify._core.weights import RowWeights
from densify._core.workers import map_blocks

MOST_ROWS = 2_500
MOST_OBSERVATIONS = 1_000_000  # that are written out for the subsample to be drawn from
BACKGROUND_ROWS = 1e-3  # the weight, in rows, of the Cauchy density that absorbs outliers
LONGEST_EMPTY_STRETCH = 50  # in spreads
STARTS = (1.5, 0.7, 0.25)  # in units of the reference bandwidth
PAIRS_AT_ONCE = 1 << 17
LOG_NEGLIGIBLE = -50
FAR = 40.0  # in bandwidths: a kernel has no mass beyond it


class CrossValidation:
    """On a subsample if the rows are many; h then shrinks by (m/n)^(1/(d+4))."""

    def __init__(
        self, data: PreparedRows, tilt: Floats | None, intervals: Sequence[Interval]
    ) -> None:
        x, weights = _subsample(data)
        self.d = x.shape[1]
        self.n = effective_size(RowWeights(len(x), weights))
        self.shares = weights / weights.sum()
        self.shrink = (self.n / data.size) ** (1 / (self.d + 4))
        self.spread = data.spread
        z = (x - np.median(x, axis=0)) / data.spread
        self.log_background = -np.log(math.pi * (1 + z**2)).sum(axis=1)
        self.log_background += math.log(BACKGROUND_ROWS / self.n)
        closed = np.column_stack(
            [close_empty_stretches(column, LONGEST_EMPTY_STRETCH) for column in z.T]
        )
        self.z = closed - np.median(closed, axis=0)
        low, high = np.array([(interval.low, interval.high) for interval in intervals]).T
        self.to_ends = np.array([x - low, high - x]) / data.spread
        self.precision = np.eye(self.d) if tilt is None else np.linalg.inv(tilt @ tilt)
        self.log_mass = (self.d * math.log(2 * math.pi) - np.linalg.slogdet(self.precision)[1]) / 2

    def likelihood(self, least: Floats, most: Floats) -> Floats:
        """Maximises Σ log p̂₋ᵢ(xᵢ) (Habbema, Hermans and van den Broek 1974; Duin 1976)."""
        return self._minimise(self._likelihood_loss, least, most)

    def least_squares(self, least: Floats, most: Floats) -> Floats:
        """Minimises ∫p̂² − 2 × the mean of p̂₋ᵢ(xᵢ) (Rudemo 1982; Bowman 1984)."""
        return self._minimise(self._least_squares_loss, least, most)

    def _likelihood_loss(self, log_h: Floats) -> tuple[float, Floats]:
        log_sums, slopes = self._left_out_sums(log_h)
        log_p = log_sums - np.log1p(-self.shares) - log_h.sum() - self.log_mass
        mixed = np.logaddexp(log_p, self.log_background)
        return -self.shares @ mixed, -(self.shares * np.exp(log_p - mixed)) @ (slopes - 1)

    def _least_squares_loss(self, log_h: Floats) -> tuple[float, Floats]:
        square, d_square = self._pair_term(log_h + math.log(2) / 2, self.shares, 1 / self.n)
        fit, d_fit = self._pair_term(log_h, 2 * self.shares / (1 - self.shares), 0.0)
        # The score spans many orders of magnitude, and asinh keeps its order.
        unit = 1e-3 * 2.0**-self.d
        score = (square - fit) / unit
        return math.asinh(score), (d_square - d_fit) / unit / math.hypot(1, score)

    def _pair_term(self, log_h: Floats, weights: Floats, own: float) -> tuple[float, Floats]:
        """(own + Σᵢ weightᵢ × the sum over the rows but i) / Πh, and its gradient in log h."""
        log_sums, slopes = self._left_out_sums(log_h)
        parts, height = weights * np.exp(log_sums), math.exp(-max(log_h.sum(), -600))
        return height * (parts.sum() + own), height * (parts @ (slopes - 1) - own)

    def _minimise(
        self, loss: Callable[[Floats], tuple[float, Floats]], least: Floats, most: Floats
    ) -> Floats:
        from scipy.optimize import minimize

        unit = self.spread * self.shrink
        low, high = np.log(least / unit), np.log(most / unit)
        reference = -math.log(self.n) / (self.d + 4)
        starts = [np.clip(reference + math.log(factor), low, high) for factor in STARTS]
        best = minimize(
            loss,
            min(starts, key=lambda log_h: loss(log_h)[0]),
            jac=True,
            method="L-BFGS-B",
            bounds=list(zip(low, high, strict=True)),
            options={"ftol": 1e-9, "gtol": 1e-4, "maxiter": 50},
        )
        return np.asarray(np.exp(best.x) * unit)

    def _left_out_sums(self, log_h: Floats) -> tuple[Floats, Floats]:
        """For each row, log Σₖ wₖ exp(−‖u‖²/2) over the others, and its gradient in log h."""
        v = self.z / np.exp(log_h)
        y = v @ self.precision
        vy, ones = v * y, np.ones(len(v))
        half_norms = vy.sum(axis=1) / 2
        left = np.column_stack([y, ones])
        right = np.vstack([v.T, np.log(self.shares) - half_norms])
        # The gradient is the weighted mean of (vᵢ − vₖ)(yᵢ − yₖ), which these moments give.
        powers = np.column_stack([ones, v, y, vy])
        blocks = spans(len(v), PAIRS_AT_ONCE // len(v))
        moments = np.vstack(
            map_blocks(partial(_moments, left, right, powers), blocks, "Choosing the bandwidth")
        )
        top, total = moments[:, 0], moments[:, 1]
        mean_v, mean_y, mean_vy = np.hsplit(moments[:, 2:] / total[:, None], 3)
        log_inside, inside_slopes = self._mass_inside(log_h)
        log_sums = top - half_norms + np.log(total) - log_inside
        return log_sums, vy - v * mean_y - y * mean_v + mean_vy - inside_slopes

    def _mass_inside(self, log_h: Floats) -> tuple[Floats | float, Floats | float]:
        """The log mass of each row's kernel within the intervals, and its gradient in log h.

        Dividing by it makes up for the rows that a mirror or a wrap would add, at far less cost.
        """
        if np.isinf(self.to_ends[:, 0]).all():
            return 0.0, 0.0
        from scipy.special import erf

        u = np.minimum(self.to_ends / np.exp(log_h), FAR)
        mass = erf(u / math.sqrt(2)).sum(axis=0) / 2
        slopes = -(u * np.exp(-(u**2) / 2)).sum(axis=0) / math.sqrt(2 * math.pi)
        return np.log(mass).sum(axis=1), slopes / mass


def _moments(left: Floats, right: Floats, powers: Floats, block: slice) -> Floats:
    """For a block of rows: the greatest exponent, and Σₖ exp(exponentₖ − it) × powersₖ."""
    exponents = left[block] @ right
    np.fill_diagonal(exponents[:, block], -np.inf)
    top = exponents.max(axis=1, keepdims=True)
    exponents -= top
    np.maximum(exponents, LOG_NEGLIGIBLE, out=exponents)
    terms = np.exp(exponents, out=exponents)
    np.fill_diagonal(terms[:, block], 0)
    return np.hstack([top, terms @ powers])


def _subsample(data: PreparedRows) -> tuple[Floats, Floats]:
    """At most MOST_ROWS of the rows, and their weights. Each observation is a row of its own."""
    x, weights, counts = data.x, scaled_weights(data.weights)[0], data.weights.counts
    if counts is not None:
        order = shuffled_order(x)
        kept = min(1, (len(x) + MOST_OBSERVATIONS) / counts.sum())
        ends = np.rint(np.cumsum(counts[order]) * kept).astype(int)
        rows = order.repeat(np.diff(ends, prepend=0))
        x, weights = x[rows], weights[rows]
    picked = subsample(x, MOST_ROWS)
    return x[picked], weights[picked]
