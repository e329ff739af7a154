"""The predictive distribution of any regressor, from its held-out residuals.

It is a location-scale model on a transformed target, whose shape changes with the prediction p:

    y = g⁻¹(m(p) + σ(x) ε),    ε ~ the held-out residuals of rows with a prediction like p

g is the mean of y's standard score and its standardised rank. It evens out skew, and gives each
point mass a whole interval of scores, so that quantiles and draws land on it. m is g, smoothed. The
scale σ is a kernel ridge regression of √|residual| on the features. The quantiles of ε are weighted
by a Gaussian kernel in the rank of p, as in localised conformal prediction, and kept in a table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, spans, sums_by
from densify._core.kernel_machine.machine import KernelMachine, fit_machine
from densify._core.kernel_machine.training import BY_COLUMN
from densify._core.ordering import subsample
from densify._core.records import stored
from densify._core.regressors.base import RegressionFit
from densify._core.sample import Feature, RegressionSample, Rows
from densify._core.weights import quantiles

# A value is a point mass if it has this share of the weight, and this many observations.
POINT_MASS_SHARE, POINT_MASS_OBSERVATIONS = 0.01, 4
TRANSFORM_KNOTS = 32
RANK_SPREAD = np.sqrt(1 / 12)  # the standard deviation of a uniform rank
OUTLIER_RANGES = 5.0
SMOOTHING_STEPS = np.linspace(-1, 1, 9)  # in mean absolute residuals

LEAST_SCALE_ROWS, MOST_SCALE_ROWS = 30, 2_500
LEAST_SCALE = 0.3  # of √σ, whose mean is 1
SCALE_PRECISION = 1.0

ANCHORS = 41  # predictions at which the residuals' quantiles are tabulated
KERNEL_FACTOR, KERNEL_POWER = 1.2, 0.7  # The kernel's standard deviation is 1.2 n^0.7 rows.
# Levels that are even in the log odds, from 0.0001 to 0.9999, between 0 and 1.
LEVELS = np.r_[0, 1 / (1 + np.exp(-np.linspace(-9.2, 9.2, 185))), 1]
QUERY_BLOCK_ROWS = 4_096
DENSITY_DRAWS = 400


@stored("target-transform", "values", "scores", "slope", "bounds")
@dataclass(frozen=True)
class TargetTransform:
    """g, which is piecewise linear. A point mass is two knots, at the two ends of its scores."""

    values: Floats
    scores: Floats  # strictly increasing
    slope: float  # beyond the knots
    bounds: Floats  # the least and the greatest possible value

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


@stored("residual-scale", "machine", "slope")
@dataclass(frozen=True)
class ResidualScale:
    """σ(x) = (1 + slope f(x, m))², where f estimates √|residual| over its mean, less 1."""

    machine: KernelMachine
    slope: float

    def at(self, x: Floats, locations: Floats) -> Floats:
        """σ for these rows."""
        return self.from_estimates(self.machine.predict(np.column_stack([x, locations]))[:, 0])

    def from_estimates(self, estimates: Floats) -> Floats:
        """σ from values of f."""
        return np.asarray(np.maximum(1 + self.slope * estimates, LEAST_SCALE) ** 2)


@stored("predictive-distribution", "transform", "smoothing", "scale", "anchors", "residuals")
@dataclass(frozen=True)
class PredictiveDistribution:
    """What turns a regressor's prediction into a distribution."""

    transform: TargetTransform
    smoothing: float  # how far g is smoothed to give m, in the units of y
    scale: ResidualScale | None  # None if the features say nothing of the spread
    anchors: Floats  # increasing values of m
    residuals: Floats  # the quantiles of ε, one row per anchor and one column for each of LEVELS

    def at(self, x: Floats, predicted: Floats) -> "RowDistributions":
        """The distributions of some rows.

        Args:
            x: Their features.
            predicted: The regressor's predictions for them.
        """
        locations = _locations(self.transform, self.smoothing, predicted)
        scales = np.ones(len(x)) if self.scale is None else self.scale.at(x, locations)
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
            table = _between_rows(self.model.residuals, self.places[block])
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
        table = self.model.residuals
        columns = np.interp(levels, LEVELS, np.arange(len(LEVELS)))
        left = np.minimum(columns.astype(np.intp), len(LEVELS) - 2)
        below = self.places.astype(np.intp)[:, None]
        above = np.minimum(below + 1, len(table) - 1)

        def at_anchor(rows: Ints) -> Floats:
            return table[rows, left] + (columns - left) * (
                table[rows, left + 1] - table[rows, left]
            )

        share = self.places[:, None] - below
        residuals = (1 - share) * at_anchor(below) + share * at_anchor(above)
        scores = self.locations[:, None] + self.scales[:, None] * residuals
        return self.model.transform.inverse(scores)


def fit_distribution(sample: RegressionSample, fit: RegressionFit) -> PredictiveDistribution:
    """Learns how the target lies around a regressor's predictions.

    Args:
        sample: The rows that the regressor was fitted to.
        fit: The regressor, with its held-out predictions for at least one of them.
    """
    transform = fit_transform(sample)
    held_out, predicted = sample.subset(fit.held_out_rows), fit.held_out_predictions
    smoothing = held_out.weights.mean(np.abs(held_out.y - predicted))
    locations = _locations(transform, smoothing, predicted)
    residuals = transform.middle_score(held_out.y) - locations
    scale, scales = _fit_scale(held_out, locations, residuals)
    anchors, table = _local_quantiles(locations, residuals / scales, held_out)
    return PredictiveDistribution(transform, smoothing, scale, anchors, table)


def natural_bounds(sample: RegressionSample) -> Floats:
    """The floor and the ceiling of the target: a point mass at either end, or else 0, or none."""
    values, _, is_point_mass = _tally(sample)
    floor = 0.0 if values[0] >= 0 else -np.inf
    ceiling = 0.0 if values[-1] <= 0 else np.inf
    return np.where(is_point_mass[[0, -1]], values[[0, -1]], [floor, ceiling])


def fit_transform(sample: RegressionSample) -> TargetTransform:
    """g, with knots at the point masses and at evenly spaced quantiles."""
    values, shares, is_point_mass = _tally(sample)
    reached = np.cumsum(shares)
    is_knot = is_point_mass.copy()
    is_knot[np.searchsorted(reached, np.arange(TRANSFORM_KNOTS) / TRANSFORM_KNOTS)] = True
    is_knot[-1] = True

    median = values[np.searchsorted(reached, 0.5)]
    offsets = values - median
    if usual_range := np.ptp(quantiles(values, shares, [0.02, 0.98])):
        offsets = np.clip(offsets, -OUTLIER_RANGES * usual_range, OUTLIER_RANGES * usual_range)
    spread = float(np.sqrt(shares @ (offsets - shares @ offsets) ** 2)) or 1.0

    def scores(at: Floats, ranks: Floats) -> Floats:
        return ((at - median) / spread + (ranks - 0.5) / RANK_SPREAD) / 2

    # A point mass reaches almost halfway to its neighbours.
    steps = 0.499 * np.diff(values)
    middles = scores(values, reached - shares / 2)
    lowest = np.where(is_point_mass, scores(values - np.r_[0, steps], reached - shares), middles)
    highest = scores(values + np.r_[steps, 0], reached)
    knot_scores = np.r_[lowest[is_knot], highest[is_point_mass]]
    knot_values = np.r_[values[is_knot], values[is_point_mass]]
    order = np.argsort(knot_scores, kind="stable")
    return TargetTransform(
        np.sort(knot_values), knot_scores[order], 1 / (2 * spread), natural_bounds(sample)
    )


def _tally(sample: RegressionSample) -> tuple[Floats, Floats, Bools]:
    """The distinct values of the target, their shares of the weight, and which are point masses."""
    values, position = np.unique(sample.y, return_inverse=True)
    shares = sums_by(position, sample.mass) / sample.size
    observations = np.bincount(position, sample.weights.counts)
    return values, shares, (shares >= POINT_MASS_SHARE) & (observations >= POINT_MASS_OBSERVATIONS)


def _locations(transform: TargetTransform, smoothing: float, predicted: Floats) -> Floats:
    """m(p): the mean of g near p. g itself jumps at a point mass, where a prediction does not."""
    nearby = predicted[:, None] + smoothing * SMOOTHING_STEPS
    return np.asarray(transform.middle_score(nearby).mean(axis=1))


def _fit_scale(
    held_out: RegressionSample, locations: Floats, residuals: Floats
) -> tuple[ResidualScale | None, Floats]:
    """The model of σ, and its value for each row as if the row were new."""
    roots = np.sqrt(np.abs(residuals))
    mean_root = held_out.weights.mean(roots)
    if held_out.size < LEAST_SCALE_ROWS or not mean_root:
        return None, np.ones(len(roots))
    targets = roots / mean_root - 1
    x = np.column_stack([held_out.x, locations])
    features = (*held_out.features, Feature("prediction"))
    fitted_rows = subsample(held_out.x, MOST_SCALE_ROWS)
    rows = Rows(x, features, weights=held_out.weights, scheme=held_out.scheme).subset(fitted_rows)
    fit = fit_machine(rows, targets[fitted_rows, None], [BY_COLUMN])

    estimates = np.full(len(x), np.nan)
    estimates[fitted_rows[fit.held_out_rows]] = fit.held_out[0, :, 0]
    tested = np.isfinite(estimates) | ~np.isin(np.arange(len(x)), fitted_rows)
    estimates[np.isnan(estimates)] = fit.machine.predict(x[np.isnan(estimates)])[:, 0]
    mass, f, t = held_out.mass[tested], estimates[tested], targets[tested]
    slope = (mass @ (f * t)) / (mass @ f**2 + SCALE_PRECISION * np.average(t**2, weights=mass))
    if not slope > 0:
        return None, np.ones(len(roots))
    scale = ResidualScale(fit.machine, float(slope))
    return scale, scale.from_estimates(estimates)


def _local_quantiles(
    locations: Floats, residuals: Floats, held_out: RegressionSample
) -> tuple[Floats, Floats]:
    """The anchors, and the kernel-weighted quantiles of the residuals at each."""
    mass, counts = held_out.mass, held_out.weights.observations
    distinct, position = np.unique(locations, return_inverse=True)
    shares = sums_by(position, mass) / mass.sum()
    ranks = np.cumsum(shares) - shares / 2
    anchors = np.unique(np.searchsorted(np.cumsum(shares)[:-1], np.linspace(0, 1, ANCHORS)))
    bandwidth = KERNEL_FACTOR * held_out.size ** (KERNEL_POWER - 1)

    order = np.argsort(residuals)
    residuals, mass, counts, row_ranks = (
        residuals[order],
        mass[order],
        counts[order],
        ranks[position[order]],
    )
    table = []
    for rank in ranks[anchors]:
        weights = mass * np.exp(-np.minimum(((row_ranks - rank) / bandwidth) ** 2 / 2, 20))
        table.append(_conformal_quantiles(residuals, weights, counts))
    return distinct[anchors], np.array(table)


def _conformal_quantiles(ordered: Floats, weights: Floats, counts: Ints) -> Floats:
    """The quantiles at LEVELS for a new observation: the iᵗʰ of n is at the level i / (n + 1)."""
    one = np.sum(weights**2 / counts) / weights.sum()  # the weight of a typical observation
    reached = np.cumsum(weights)
    half = weights / counts / 2
    levels = np.column_stack([reached - weights + half, reached - half]).ravel()
    levels = (levels + one / 2) / (reached[-1] + one)
    return np.interp(LEVELS, levels, np.repeat(ordered, 2))


def _between_rows(table: Floats, places: Floats) -> Floats:
    below = places.astype(np.intp)
    share = (places - below)[:, None]
    return (1 - share) * table[below] + share * table[np.minimum(below + 1, len(table) - 1)]


def _levels_reached(table: Floats, values: Floats) -> Floats:
    """In each row of quantiles, the highest level whose quantile is at most its value."""
    reached = np.count_nonzero(table <= values[:, None], axis=1)
    left = np.clip(reached - 1, 0, len(LEVELS) - 2)
    low, high = np.take_along_axis(table, np.column_stack([left, left + 1]), axis=1).T
    share = np.divide(values - low, high - low, out=np.sign(reached) * 1.0, where=high > low)
    return np.asarray(LEVELS[left] + np.clip(share, 0, 1) * np.diff(LEVELS)[left])
