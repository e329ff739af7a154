"""The machine's weight for each column, as units in which other models can measure distance."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints, sums_by
from densify._core.kernel_machine import exact, large, learning
from densify._core.kernel_machine.features import Features, fit_features, variances
from densify._core.kernel_machine.points import points_of
from densify._core.kernel_machine.problem import BY_COLUMN, Problem
from densify._core.records import stored
from densify._core.sample import Sample

NEGLIGIBLE_SPREAD = 0.01  # of the widest coordinate's


@stored("learned-scale", "features", "kept", "stretches", "column_shares")
@dataclass(frozen=True)
class LearnedScale:
    """Coordinates in which the column that counts most has a standard deviation of about 1."""

    features: Features
    kept: Ints  # the coordinates that count at all
    stretches: Floats
    column_shares: Floats  # each feature's share of the mean squared distance

    def positions(self, x: Floats) -> Floats:
        """Rows of cells as positions, between which distance is Euclidean."""
        return self.features.of(x, BY_COLUMN.form)[:, self.kept] * self.stretches


def learn_metric(sample: Sample) -> LearnedScale:
    """Learns how much each column should count in a distance, from the labels."""
    points = points_of(sample)
    features = fit_features(points.x, points.mass, categories_of(sample))
    problem = Problem(BY_COLUMN, points, features.compact(points.x, BY_COLUMN.form), points.targets)
    everything = np.arange(len(points))
    if len(points) <= exact.MOST_POINTS:
        rounds = learning.learn_on_splits(problem, points.splits(2))
        metric = learning.next_metric(problem, rounds.before_last, [everything])
    else:
        metric = large.broad_metric(problem, everything, large.halves_of(points, everything))

    spreads = metric * np.sqrt(variances(problem.z, points.mass))
    kept = np.flatnonzero(spreads >= NEGLIGIBLE_SPREAD * spreads.max())
    shares = column_shares(problem, metric, features.sources(BY_COLUMN.form), len(sample.features))
    return LearnedScale(features, kept, metric[kept] / (spreads.max() or 1), shares)


def column_shares(problem: Problem, metric: Floats, sources: Ints, columns: int) -> Floats:
    """Each column's share of the mean squared distance, in a diagonal metric."""
    parts = sums_by(sources, metric**2 * variances(problem.z, problem.points.mass), columns)
    return np.asarray(parts / (parts.sum() or 1))


def categories_of(sample: Sample) -> Bools:
    """Which features are categories."""
    return np.array([feature.levels is not None for feature in sample.features])
