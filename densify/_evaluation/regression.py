"""Regression: the metrics of predicted means and quantiles, and their running totals."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from densify._core.arrays import TIE, Floats
from densify._core.sample import RegressionSample
from densify._core.weights import RowWeights
from densify._data.supervised import Targets, TrainingData
from densify._evaluation.outcomes import Outcome, ScoredRows
from densify._feedback import counted, notice
from densify._models.regressors import RegressorModel, fit_regressor
from densify._options.settings import Spec

METRICS = ("n", "rmse", "mae", "r2", "pinball", "coverage", "width")
LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


@dataclass(frozen=True)
class RegressionOutcome(Outcome):
    """Numbers beside their predicted means and intervals."""

    actual: Floats
    predicted: Floats
    low: Floats
    high: Floats
    pinball: Floats  # the mean over LEVELS
    below: Floats  # P(Y < actual)
    at_most: Floats  # P(Y ≤ actual), which is more where the target lies on a point mass

    @classmethod
    def of_means(cls, actual: Floats, predicted: Floats, rows: ScoredRows) -> "RegressionOutcome":
        """For predictions that come with no distribution."""
        unknown = np.full(len(actual), np.nan)
        return cls(actual, predicted, unknown, unknown, unknown, unknown, unknown, rows=rows)

    def by_row(self, metric: str) -> Floats | None:
        errors = self.actual - self.predicted
        match metric:
            case "rmse":
                # The delta method: these have the RMSE as their mean, and give its standard error.
                rmse = math.sqrt(self.weights.mean(errors**2))
                return (errors**2 / rmse + rmse) / 2 if rmse else np.zeros(len(errors))
            case "mae":
                return np.abs(errors)
            case "pinball":
                return self.pinball
            case "coverage":
                covered = (self.low <= self.actual) & (self.actual <= self.high)
                return np.where(np.isnan(self.low), np.nan, covered)
            case "width":
                return self.high - self.low
        return None

    def metric(self, name: str) -> float:
        if name != "r2":
            return super().metric(name)
        variance = self.weights.mean((self.actual - self.weights.mean(self.actual)) ** 2)
        return 1 - self.metric("rmse") ** 2 / variance if variance else math.nan

    def observed_shares(self) -> Floats:
        """The share of the targets at or below their predicted quantile, for each of LEVELS.

        A target on a point mass is spread evenly over the levels that the mass spans: the
        non-randomised probability integral transform of Czado, Gneiting and Held (2009).
        """
        spans = np.maximum(self.at_most - self.below, TIE)
        shares = [np.clip((level - self.below) / spans, 0, 1) for level in LEVELS]
        return np.array([self.weights.mean(own) for own in shares])


@dataclass(frozen=True)
class Regression:
    """The learner of numbers."""

    interval: float

    def fit(self, data: TrainingData[RegressionSample], spec: Spec) -> RegressorModel:
        return fit_regressor(data, spec, self.interval)

    def outcome(
        self, model: RegressorModel, x: Floats, targets: Targets, rows: ScoredRows
    ) -> RegressionOutcome:
        y, predictive = targets.values, model.predictive(x)
        quantiles = predictive.quantiles(np.r_[model.interval_levels, LEVELS])
        (low, high), misses = quantiles[:, :2].T, y[:, None] - quantiles[:, 2:]
        pinball = np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean(axis=1)
        just_below = y - TIE * np.maximum(np.abs(y), model.target_range)
        below, at_most = predictive.cdf(just_below), predictive.cdf(y)
        return RegressionOutcome(y, predictive.mean, low, high, pinball, below, at_most, rows=rows)

    def losses(self, model: RegressorModel, x: Floats, targets: Targets) -> Floats:
        """Squared errors."""
        return np.asarray((model.fitted_means(x) - targets.values) ** 2)


@dataclass(frozen=True)
class ErrorTotals:
    """Running totals of the rows that have both a target and a prediction."""

    rows: int
    weight: float
    squared_error: float
    covered_weight: float

    @classmethod
    def of(
        cls, y: Floats, predicted: Floats, low: Floats, high: Floats, weights: RowWeights
    ) -> "ErrorTotals":
        """From rows that may lack either."""
        scored = ~np.isnan(y - predicted)
        amounts, covered = weights.per_row, (low <= y) & (y <= high)
        return cls(
            weights.take(scored).size,
            float(amounts[scored].sum()),
            float(amounts[scored] @ (y - predicted)[scored] ** 2),
            float(amounts[covered].sum()),
        )

    def plus(self, other: "ErrorTotals") -> "ErrorTotals":
        """The totals of both."""
        return ErrorTotals(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def notice_error(self, interval: float) -> None:
        """Says how far off the predictions were, if any row had a target."""
        if self.rows:
            notice(
                f"rmse {math.sqrt(self.squared_error / self.weight):,.6g}; the {100 * interval:g}% "
                f"intervals hold {self.covered_weight / self.weight:.1%} "
                f"of {counted(self.rows, 'target')}"
            )
