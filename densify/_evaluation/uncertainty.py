"""Standard errors of held-out scores."""

import math
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints, sums_by
from densify._evaluation.classification import ClassificationOutcome
from densify._evaluation.outcomes import Outcome, ScoredRows
from densify._evaluation.plan import Folding

JACKKNIFE_PARTS = 20
UPPER_POINT = 0.975  # of a 95% interval


@dataclass(frozen=True)
class Spread:
    """One value for each fold, group or row, whose scatter measures a score's uncertainty."""

    values: Floats
    times: Ints  # how many folds, groups or rows have each value
    overlap: float

    @classmethod
    def of(cls, values: Floats | list[float], overlap: float = 0) -> "Spread":
        """Each value occurs once."""
        return cls(np.asarray(values, float), np.ones(len(values), np.intp), overlap)

    def standard_error(self) -> float:
        """√(s² (1/J + n_test/n_train)), since training sets overlap (Nadeau and Bengio 2003)."""
        count = int(self.times.sum())
        if count < 2 or not np.isfinite(self.values).all():
            return math.nan
        deviations = self.values - np.average(self.values, weights=self.times)
        variance = self.times @ deviations**2 / (count - 1)
        return math.sqrt(variance * (1 / count + self.overlap))

    def minus(self, other: "Spread") -> "Spread":
        """The paired differences, of which there are none if either model has no score."""
        if len(self.values) != len(other.values):
            return Spread.of([])
        return replace(self, values=self.values - other.values)

    def student_95(self) -> float:
        """How many standard errors a 95% interval reaches on each side."""
        from scipy.special import stdtrit

        return float(stdtrit(max(self.times.sum() - 1, 1), UPPER_POINT))


def spread_of_mean(values: Floats, rows: ScoredRows, folding: Folding) -> Spread:
    """For a score that is the weighted mean of one value per row."""
    weights = rows.weights
    if not folding.by_row:
        means = [weights.take(fold).mean(values[fold]) for fold in rows.by_fold()]
        return Spread.of(means, folding.overlap)
    # Sandwich estimator: a unit's value is its influence on the mean, times the number of units.
    influences = weights.mass * (values - weights.mean(values))
    if rows.groups is None:
        return Spread(influences / weights.observations, weights.observations, folding.overlap)
    by_group = sums_by(np.unique(rows.groups, return_inverse=True)[1], influences)
    return Spread.of(by_group * len(by_group) / weights.size, folding.overlap)


def spread_of_metric(outcome: Outcome, metric: str, folding: Folding) -> Spread:
    """For any of the metrics."""
    if (values := outcome.by_row(metric)) is not None:
        return spread_of_mean(values, outcome.rows, folding)
    # Of the metrics that rank models, only F1 and the AUC are not means over rows.
    assert isinstance(outcome, ClassificationOutcome)
    if folding.by_row:
        return Spread.of(_jackknife(outcome, metric), folding.overlap)
    folds = outcome.by_fold()
    if metric == "auc":
        folds = [fold for fold in folds if np.ptp(fold.actual) > 0]
    return Spread.of([fold.metric(metric) for fold in folds], folding.overlap)


def _jackknife(outcome: ClassificationOutcome, metric: str) -> list[float]:
    """Pseudo-values, from leaving out each part of the rows in turn."""
    if outcome.rows.groups is None:
        outcome = outcome.take(np.argsort(outcome.actual, kind="stable"))
        ends = np.cumsum(outcome.weights.observations)
        starts = ends - outcome.weights.observations
    else:
        starts = np.unique(outcome.rows.groups, return_inverse=True)[1]
        ends = starts + 1
    # Units are dealt to the parts like cards, and a row holds those from its start to its end.
    parts = min(JACKKNIFE_PARTS, int(ends.max()))
    if parts < 2:
        return []
    whole, counts = outcome.metric(metric), outcome.weights.observations
    count_of_a_unit = counts // (ends - starts)
    pseudo_values = []
    for part in range(parts):
        dealt = (ends - 1 - part) // parts - (starts - 1 - part) // parts
        left = counts - dealt * count_of_a_unit
        rows = replace(outcome.rows, weights=outcome.weights.with_counts(left))
        rest = replace(outcome, rows=rows).take(left > 0)
        pseudo_values.append(parts * whole - (parts - 1) * rest.metric(metric))
    return pseudo_values
