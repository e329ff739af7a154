"""The criteria of the one-column selectors, as sums over every pair of observations."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from densify._core.bandwidths.preparation import FrequencyTable
from densify._core.weights import RowWeights


def table_of(x, relative=None, counts=None):
    counts = None if counts is None else np.asarray(counts)
    return FrequencyTable.of(np.asarray(x, float), RowWeights(len(x), relative, counts))


def kish(weights):
    return weights.sum() ** 2 / (weights @ weights)


def normal_scores(n):
    """A normal sample with no noise."""
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


@dataclass
class PlainPairs:
    """`images` are the places at which the rows count, if that is not just their own.

    `rows` is the number of observations, if the weights are counts.
    """

    x: np.ndarray
    weights: np.ndarray
    images: list | None = None
    rows: float | None = None

    @property
    def n(self):
        return self.rows or kish(self.weights)

    def total(self, h, derivative=0):
        """Σ wᵢ wⱼ φₕ⁽ʳ⁾(xᵢ − xⱼ), with Σw = 1 and the pairs i = j included."""
        u = (self.x[:, None] - np.array(self.images or [self.x])[:, None]) / h
        terms = special.eval_hermitenorm(derivative, u) * np.exp(-np.minimum(u**2 / 2, 200))
        shares = self.weights / self.weights.sum()
        return shares @ terms.sum(axis=0) @ shares / np.sqrt(2 * np.pi) / h ** (derivative + 1)

    def least_squares_score(self, h):
        others = self.total(h) - 1 / (self.n * h * np.sqrt(2 * np.pi))
        return self.total(h * np.sqrt(2)) - 2 * others * self.n / (self.n - 1)

    def sheather_jones(self, spread, least=0.01, most=1):
        """As R's bw.SJ, between these multiples of the spread."""
        n = self.n
        ratio = self.total(1.24 * spread * n ** (-1 / 7), 4) / -self.total(
            1.23 * spread * n ** (-1 / 9), 6
        )

        def excess(h):
            psi = self.total(1.357 * ratio ** (1 / 7) * h ** (5 / 7), 4) * n / (n - 1)
            return h - (2 * np.sqrt(np.pi) * n * psi) ** -0.2

        return optimize.brentq(excess, least * spread, most * spread, rtol=1e-6)

    def blend(self, plug_in, least, most):
        """The mean of log h, weighed by exp(−3 n h_sj LSCV(h)) and a log-normal around h_sj."""
        log_h = np.linspace(np.log(least), np.log(most), 81)
        scores = np.array([self.least_squares_score(h) for h in np.exp(log_h)])
        log_prior = stats.norm.logpdf(log_h, np.log(plug_in), 0.6)
        return np.exp(special.softmax(log_prior - 3 * self.n * plug_in * scores) @ log_h)
