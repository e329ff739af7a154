"""The predictive distribution of any regressor, from its held-out residuals.

It is a location-scale model of the transformed target, whose shape changes with the prediction p:

    y = g⁻¹(m(p) + σ(x) ε),    ε ~ the held-out residuals of rows with a prediction like p

g is the target transform, or a straight line if that leaves the spread more even, and m is g
smoothed. The scale σ is a kernel ridge regression of √|residual| on the features.

The residuals are weighted by a Gaussian kernel in the prediction, as in localised conformal
prediction, and their quantiles are tabulated at a few anchor predictions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Floats, Ints, spans, sums_by
from densify._core.kernel_machine.machine import KernelMachine, fit_machine
from densify._core.kernel_machine.training import BY_COLUMN
from densify._core.ordering import subsample
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.regressors.target_transform import TargetTransform, fit_transform
from densify._core.sample import RegressionSample

MOST_RESIDUALS = 100_000
SMOOTHING_STEPS = np.linspace(-1, 1, 9)  # of m, in mean absolute residuals

ANCHORS = 41
KERNEL_POWER = 0.7  # Of n independent rows, the kernel's standard deviation spans n^0.7.
# Predictions this close, in mean absolute residuals, are alike whatever their ranks. A held-out
# prediction leans away from its own row's target, and must not be told apart by that.
LIKE_PREDICTIONS = 0.2
LEAST_LOG_WEIGHT = -20.0
# Levels that are even in the log odds, from 0.0001 to 0.9999, between 0 and 1.
LEVELS = np.r_[0, 1 / (1 + np.exp(-np.linspace(-9.2, 9.2, 185))), 1]
TAIL_SCALE = 0.6  # in mean absolute deviations: a normal tail's, near its 5% point
LEAST_TAIL_SHARE = 1e-5  # keeps the quantiles at 0 and 1 finite

LEAST_SCALE_ROWS, MOST_SCALE_ROWS = 30, 2_000
ROOT_SCALE_RANGE = (0.4, 2.0)  # of √σ, whose mean is 1

QUERY_BLOCK_ROWS = 4_096
DENSITY_DRAWS = 400


@stored("residual-scale", "machine", "slope")
@dataclass(frozen=True)
class ResidualScale:
    """σ(x) = (1 + slope f(x))², where f estimates √|residual| over its local mean, less 1."""

    machine: KernelMachine
    slope: float

    def at(self, x: Floats) -> Floats:
        """σ for these rows."""
        return self.from_estimates(self.machine.predict(x)[:, 0])

    def from_estimates(self, estimates: Floats) -> Floats:
        """σ from values of f."""
        return np.asarray(np.clip(1 + self.slope * estimates, *ROOT_SCALE_RANGE) ** 2)


@stored("predictive-distribution", "transform", "smoothing", "scale", "anchors", "residuals")
@dataclass(frozen=True)
class PredictiveDistribution:
    """What turns a regressor's prediction into a distribution."""

    transform: TargetTransform
    smoothing: float  # how far g is smoothed to give m, in the units of y
    scale: ResidualScale | None  # None if the features say no more of the spread than p does
    anchors: Floats  # increasing values of m
    residuals: Floats  # the quantiles of ε, one row per anchor and one column for each of LEVELS

    def at(self, x: Floats, predicted: Floats) -> "RowDistributions":
        """The distributions of some rows.

        Args:
            x: Their features.
            predicted: The regressor's predictions for them.
        """
        locations = _locations(self.transform, self.smoothing, predicted)
        scales = np.ones(len(x)) if self.scale is None else self.scale.at(x)
        places = np.interp(locations, self.anchors, np.arange(len(self.anchors)))
        return RowDistributions(self, predicted, locations, scales, places)


@dataclass(frozen=True)
class RowDistributions:
    """A distribution of the target for each of some rows."""

    model: PredictiveDistribution
    mean: Floats  # the regressor's predictions
    locations: Floats
    scales: Floats
    places: Floats  # among the anchors, with a fraction between two

    def quantiles(self, levels: Sequence[float] | Floats) -> Floats:
        """One row per row, and one column per level. They never fall as the level rises."""
        return self._values(np.asarray(levels, float)[None, :])

    def draw(self, rng: np.random.Generator) -> Floats:
        """One random value for each row, from this generator."""
        return self._values(rng.random((len(self.mean), 1)))[:, 0]

    def cdf(self, y: Floats) -> Floats:
        """P(Y ≤ y), for one y per row. It is NaN where y is."""
        floor, ceiling = self.model.transform.bounds
        residuals = (self.model.transform.highest_score(y) - self.locations) / self.scales
        chances = np.empty(len(y))
        for block in spans(len(y), QUERY_BLOCK_ROWS):
            table = self._residuals(block, np.arange(len(LEVELS)))
            chances[block] = _levels_reached(table, residuals[block])
        return np.select([np.isnan(y), y < floor, y >= ceiling], [np.nan, 0, 1], chances)

    def density(self, grid: Floats) -> Floats:
        """For pictures: a kernel density estimate of each row's distribution, at these values.

        The kernel is Gaussian, and is reflected at the bounds. A point mass shows as a peak.
        """
        floor, ceiling = self.model.transform.bounds
        densities = np.zeros((len(self.mean), len(grid)))
        evenly = (np.arange(DENSITY_DRAWS) + 0.5) / DENSITY_DRAWS
        least_bandwidth = np.ptp(grid) / len(grid) or 1.0
        for density, values in zip(densities, self.quantiles(evenly), strict=True):
            bandwidth = max(np.mean(np.abs(values - np.median(values))) / 3, least_bandwidth)
            centres = np.concatenate([values, 2 * floor - values, 2 * ceiling - values])
            kernels = np.exp(-(((grid[:, None] - centres) / bandwidth) ** 2) / 2)
            density[:] = kernels.sum(axis=1) / (DENSITY_DRAWS * bandwidth * np.sqrt(2 * np.pi))
        return np.where((grid < floor) | (grid > ceiling), 0, densities)

    def _values(self, levels: Floats) -> Floats:
        """The quantiles at levels that are the same for all rows, or one for each."""
        columns = np.interp(levels, LEVELS, np.arange(len(LEVELS)))
        left = np.minimum(columns.astype(np.intp), len(LEVELS) - 2)
        low, high = self._residuals(slice(None), left), self._residuals(slice(None), left + 1)
        residuals = np.minimum(low + (columns - left) * (high - low), high)
        scores = self.locations[:, None] + self.scales[:, None] * residuals
        return self.model.transform.inverse(scores)

    def _residuals(self, rows: slice, columns: Ints) -> Floats:
        """Some of the rows' tabulated quantiles of ε, interpolated between their two anchors."""
        table, places = self.model.residuals, self.places[rows, None]
        below = places.astype(np.intp)
        above, share = np.minimum(below + 1, len(table) - 1), places - below
        return np.asarray((1 - share) * table[below, columns] + share * table[above, columns])


def fit_distribution(sample: RegressionSample, fit: RegressionFit) -> PredictiveDistribution:
    """Learns how the target lies around a regressor's predictions.

    Args:
        sample: The rows that the regressor was fitted to.
        fit: The regressor, with its held-out predictions for at least one of them.
    """
    transform = fit_transform(sample)
    kept = subsample(sample.x[fit.held_out_rows], MOST_RESIDUALS)
    held_out, predicted = sample.subset(fit.held_out_rows[kept]), fit.held_out_predictions[kept]
    smoothing = held_out.weights.mean(np.abs(held_out.y - predicted))
    transforms = (
        [transform] if transform.has_point_masses else [transform, transform.straightened()]
    )
    candidates = (_LocalResiduals.of(held_out, predicted, own, smoothing) for own in transforms)
    local = min(candidates, key=lambda candidate: candidate.unevenness)
    scale, scales = _fit_scale(held_out, local.relative_roots - 1)
    table = _conformal_quantiles(local.residuals / scales, local.weights, local.dependence)
    return PredictiveDistribution(local.transform, smoothing, scale, local.anchors, table)


@dataclass(frozen=True)
class _LocalResiduals:
    """The held-out residuals under one transform, and their weights at each anchor."""

    transform: TargetTransform
    residuals: Floats
    dependence: "_Dependence"
    anchors: Floats
    weights: Floats
    relative_roots: Floats  # √|residual| over its mean among like predictions
    unevenness: float  # the coefficient of variation of that mean over the anchors

    @classmethod
    def of(
        cls, held_out: RegressionSample, predicted: Floats, g: TargetTransform, smoothing: float
    ) -> "_LocalResiduals":
        locations = _locations(g, smoothing, predicted)
        residuals = g.middle_score(held_out.y) - locations
        dependence = _Dependence.of(held_out, residuals)
        anchors, weights = _anchor_weights(held_out, locations, residuals, dependence)
        roots = np.sqrt(np.abs(residuals))
        means = weights @ roots
        usual = np.interp(locations, anchors, means)
        relative = np.divide(roots, usual, out=np.ones_like(roots), where=usual > 0)
        unevenness = float(means.std() / (means.mean() or 1))
        return cls(g, residuals, dependence, anchors, weights, relative, unevenness)


def _locations(transform: TargetTransform, smoothing: float, predicted: Floats) -> Floats:
    """m(p): the mean of g near p. g itself jumps at a point mass, where a prediction does not."""
    nearby = predicted[:, None] + smoothing * SMOOTHING_STEPS
    return np.asarray(transform.middle_score(nearby).mean(axis=1))


@dataclass(frozen=True)
class _Dependence:
    """How far the held-out rows fall short of being so many independent observations."""

    counts: Ints
    groups: Ints | None
    correlation: float  # of two residuals of one group

    @classmethod
    def of(cls, held_out: RegressionSample, residuals: Floats) -> "_Dependence":
        """The intraclass correlation is the mean product over the pairs within groups."""
        counts, mass = held_out.weights.observations, held_out.mass
        if held_out.scheme.groups is None:
            return cls(counts, None, 0.0)
        groups = np.unique(held_out.scheme.groups, return_inverse=True)[1]

        def over_pairs(terms: Floats) -> float:
            return float(np.sum(sums_by(groups, terms) ** 2) - np.sum(terms**2 / counts))

        centred = residuals - held_out.weights.mean(residuals)
        if_equal = over_pairs(mass) * held_out.weights.mean(centred**2)
        correlation = over_pairs(mass * centred) / if_equal if if_equal > 0 else 0.0
        return cls(counts, groups, float(np.clip(correlation, 0, 1)))

    def effective_size(self, weights: Floats) -> float:
        """Kish's 1 / Σ w² for weights that add up to 1, less what the groups' correlation costs."""
        alone = np.sum(weights**2 / self.counts)
        together = alone if self.groups is None else np.sum(sums_by(self.groups, weights) ** 2)
        return float(1 / (alone + self.correlation * (together - alone)))


def _anchor_weights(
    held_out: RegressionSample, locations: Floats, residuals: Floats, dependence: _Dependence
) -> tuple[Floats, Floats]:
    """Anchors at evenly spaced ranks of m, and for each a row of weights that add up to 1."""
    mass = held_out.mass / held_out.size
    distinct, position = np.unique(locations, return_inverse=True)
    shares = sums_by(position, mass)
    reached = np.cumsum(shares)
    ranks = reached - shares / 2
    chosen = np.unique(np.searchsorted(reached[:-1], np.linspace(0, 1, ANCHORS) + TIE))
    rank_bandwidth = dependence.effective_size(mass) ** (KERNEL_POWER - 1)
    bandwidth = LIKE_PREDICTIONS * (mass @ np.abs(residuals)) or 1.0
    distances = np.minimum(
        np.abs(ranks[position] - ranks[chosen, None]) / rank_bandwidth,
        np.abs(locations - distinct[chosen, None]) / bandwidth,
    )
    weights = mass * np.exp(np.maximum(-(distances**2) / 2, LEAST_LOG_WEIGHT))
    return distinct[chosen], weights / weights.sum(axis=1, keepdims=True)


def _fit_scale(held_out: RegressionSample, targets: Floats) -> tuple[ResidualScale | None, Floats]:
    """The model of σ, and its value for each row as if the row were new."""
    if held_out.size < LEAST_SCALE_ROWS:
        return None, np.ones(len(targets))
    fitted = subsample(held_out.x, MOST_SCALE_ROWS)
    fit = fit_machine(held_out.subset(fitted), targets[fitted, None], [BY_COLUMN])
    tested = fitted[fit.held_out_rows]
    estimates = np.empty(len(targets))
    estimates[tested] = fit.held_out[0, :, 0]
    others = np.setdiff1d(np.arange(len(targets)), tested)
    estimates[others] = fit.machine.predict(held_out.x[others])[:, 0]

    # The slope of the targets on estimates that never saw them says how far to trust f. Taking off
    # a standard error leaves most tables of even spread with no model of σ.
    unseen = np.union1d(tested, np.setdiff1d(others, fitted))
    mass, f, t = held_out.mass[unseen], estimates[unseen], targets[unseen]
    product_error = np.sqrt(mass**2 / held_out.weights.observations[unseen] @ (f * t) ** 2)
    product = mass @ (f * t) - product_error
    if product <= 0:
        return None, np.ones(len(targets))
    scale = ResidualScale(fit.machine, float(product / (mass @ f**2)))
    return scale, scale.from_estimates(estimates)


def _conformal_quantiles(residuals: Floats, weights: Floats, dependence: _Dependence) -> Floats:
    """For each row of weights, the quantiles of a new residual: the iᵗʰ of n is at i / (n + 1).

    Beyond the least and the greatest, the tails are exponential.
    """
    # Equal residuals go by their weight, so that the order of the rows changes nothing.
    order = np.lexsort((weights.sum(axis=0) / dependence.counts, residuals))
    ends = np.repeat(residuals[order], 2)  # a row's first observation, and its last
    table = np.empty((len(weights), len(LEVELS)))
    for quantiles, own in zip(table, weights, strict=True):
        one = 1 / dependence.effective_size(own)
        reached, half = np.cumsum(own[order]), (own / dependence.counts)[order] / 2
        levels = np.column_stack([reached - own[order] + half, reached - half]).ravel()
        levels = (levels + one / 2) / (1 + one)
        below = np.clip(LEVELS / levels[0], LEAST_TAIL_SHARE, 1)
        above = np.clip((1 - LEVELS) / (1 - levels[-1]), LEAST_TAIL_SHARE, 1)
        tail_scale = TAIL_SCALE * (own @ np.abs(residuals - own @ residuals))
        quantiles[:] = np.interp(LEVELS, levels, ends) + tail_scale * np.log(below / above)
    return table


def _levels_reached(table: Floats, values: Floats) -> Floats:
    """In each row of quantiles, the highest level whose quantile is at most its value."""
    reached = np.count_nonzero(table <= values[:, None], axis=1)
    left = np.clip(reached - 1, 0, len(LEVELS) - 2)
    low, high = np.take_along_axis(table, np.column_stack([left, left + 1]), axis=1).T
    share = np.divide(values - low, high - low, out=np.sign(reached) * 1.0, where=high > low)
    return np.asarray(LEVELS[left] + np.clip(share, 0, 1) * np.diff(LEVELS)[left])
