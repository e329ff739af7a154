"""A monotone transform g of a numeric target, which evens out skew and keeps point masses.

g(y) is the mean of y's standard score and the standardised log odds of its rank. A positive target
that is skewed to the right first takes a Box-Cox transform, so its lower tail thins out towards 0.

A value that many rows share holds a range of ranks, and so a whole interval of scores, all of which
g⁻¹ maps back to it.
"""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, sums_by
from densify._core.kernel_machine.coordinates import fit_scores
from densify._core.records import stored
from densify._core.sample import RegressionSample

# A value is a point mass if it has this share of the weight, and this many observations.
POINT_MASS_SHARE, POINT_MASS_OBSERVATIONS = 0.01, 4
KNOT_LEVELS = np.r_[0.005, 0.015, 0.03, np.arange(1, 16) / 16, 0.97, 0.985, 0.995]
SHARES_OF_LEAST = 0.5 ** np.arange(1, 5)  # more knots, where g bends on its way to 0
POWERS = (1.0, 0.75, 0.5, 0.25, 0.0)
SYMMETRY_LEVELS = (0.05, 0.5, 0.95)
LEAST_RANK = 0.05  # Ranks are squeezed to lie this far from 0 and 1, to keep their log odds finite.
LOG_ODDS_SPREAD = 1.34  # their standard deviation
POINT_MASS_REACH = 0.499  # of the way to its neighbours, so that counts get whole quantiles


@stored("target-transform", "values", "scores", "slope", "bounds")
@dataclass(frozen=True)
class TargetTransform:
    """g, which is piecewise linear. A point mass is two knots, at the two ends of its scores."""

    values: Floats
    scores: Floats
    slope: float  # beyond the knots
    bounds: Floats  # the floor and the ceiling of the target, which may be infinite

    @property
    def has_point_masses(self) -> bool:
        """Whether any value has a whole interval of scores."""
        return bool(np.any(np.diff(self.values) == 0))

    def straightened(self) -> "TargetTransform":
        """A straight line in place of g, with the same bounds."""
        return replace(self, values=self.values[:1], scores=self.scores[:1])

    def highest_score(self, y: Floats) -> Floats:
        """g(y), and for a point mass the top of its interval."""
        return self._continued(y, np.interp(y, self.values, self.scores))

    def middle_score(self, y: Floats) -> Floats:
        """g(y), and for a point mass the middle of its interval."""
        lowest = self._continued(y, np.interp(-y, -self.values[::-1], self.scores[::-1]))
        return (lowest + self.highest_score(y)) / 2

    def inverse(self, scores: Floats) -> Floats:
        """g⁻¹, within the bounds."""
        beyond = scores - np.clip(scores, self.scores[0], self.scores[-1])
        values = np.interp(scores, self.scores, self.values) + beyond / self.slope
        return np.asarray(np.clip(values, *self.bounds))

    def _continued(self, y: Floats, scores: Floats) -> Floats:
        return np.asarray(scores + self.slope * (y - np.clip(y, self.values[0], self.values[-1])))


def fit_transform(sample: RegressionSample) -> TargetTransform:
    """g for the sample's target, with knots at its point masses and at some of its quantiles."""
    values, position = np.unique(sample.y, return_inverse=True)
    shares = sums_by(position, sample.mass) / sample.size
    observations = np.bincount(position, sample.weights.counts)
    is_point_mass = (shares >= POINT_MASS_SHARE) & (observations >= POINT_MASS_OBSERVATIONS)
    reached = np.cumsum(shares)
    is_knot = is_point_mass.copy()
    is_knot[np.searchsorted(reached, KNOT_LEVELS + TIE)] = True
    is_knot[[0, -1]] = True

    low, median, high = values[np.searchsorted(reached, np.add(SYMMETRY_LEVELS, TIE))]
    is_positive = values[0] > 0 and not is_point_mass[0]
    box_cox = _BoxCox.symmetrising(low, median, high) if is_positive else _BoxCox(median, 1.0)
    numeric_scores = fit_scores(box_cox.of(values)[:, None], shares, np.array([0]))
    spread = float(numeric_scores.spreads.sum()) or 1.0  # A constant has none.

    def scores(at: Floats, ranks: Floats) -> Floats:
        ranks = LEAST_RANK + (1 - 2 * LEAST_RANK) * ranks
        log_odds = np.log(ranks / (1 - ranks))
        return np.asarray(box_cox.of(at) / spread + log_odds / LOG_ODDS_SPREAD) / 2

    steps = POINT_MASS_REACH * np.diff(values)
    below = values[0] * SHARES_OF_LEAST if box_cox.power < 1 else np.empty(0)
    knot_scores = [
        scores(below, np.zeros(len(below))),
        scores(values, reached - shares / 2)[is_knot & ~is_point_mass],
        scores(values - np.r_[0, steps], reached - shares)[is_point_mass],
        scores(values + np.r_[steps, 0], reached)[is_point_mass],
    ]
    return TargetTransform(
        np.sort(np.r_[below, values[is_knot], values[is_point_mass]]),
        np.sort(np.concatenate(knot_scores)),
        box_cox.slope(values[-1]) / spread / 2,
        _bounds(values, is_point_mass),
    )


@dataclass(frozen=True)
class _BoxCox:
    """median ((y / median)^power − 1) / power, which at the power 0 is a logarithm."""

    median: float
    power: float

    @classmethod
    def symmetrising(cls, low: float, median: float, high: float) -> "_BoxCox":
        """The one that puts the median most nearly halfway between two positive quantiles."""

        def skewness(candidate: _BoxCox) -> float:
            below, above = candidate.of(np.array([low, high]))
            return float(abs(above + below) / (above - below or 1))

        return min((cls(median, power) for power in POWERS), key=skewness)

    def of(self, y: Floats) -> Floats:
        if self.power == 1:
            return y - self.median
        logs = np.log(y / self.median)
        return self.median * (np.expm1(self.power * logs) / self.power if self.power else logs)

    def slope(self, y: float) -> float:
        return 1.0 if self.power == 1 else float((y / self.median) ** (self.power - 1))


def _bounds(values: Floats, is_point_mass: Bools) -> Floats:
    """A point mass at either end is a bound. Otherwise 0 is, if no value lies beyond it."""
    floor = 0.0 if values[0] >= 0 else -np.inf
    ceiling = 0.0 if values[-1] <= 0 else np.inf
    return np.where(is_point_mass[[0, -1]], values[[0, -1]], [floor, ceiling])
