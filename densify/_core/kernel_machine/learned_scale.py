"""The kernel machine's weight for each column, as a scale for nearest neighbours and Parzen."""

from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.kernel_machine.coordinates import Coordinates, fit_coordinates, variances
from densify._core.kernel_machine.fitting import learn_metric_alone
from densify._core.kernel_machine.machine import categories_among, column_shares, targets_of
from densify._core.kernel_machine.training import BY_COLUMN, Problem, points_of
from densify._core.records import stored
from densify._core.sample import RegressionSample, Sample

NEGLIGIBLE_SPREAD = 0.01  # of the widest coordinate's


@stored("learned-scale", "kept", "stretches", "column_shares", features="coordinates")
@dataclass(frozen=True)
class LearnedScale:
    """Coordinates in which the column that counts most has a standard deviation of about 1."""

    coordinates: Coordinates
    kept: Ints  # the coordinates that count at all
    stretches: Floats
    column_shares: Floats  # each feature's share of the mean squared distance

    def positions(self, x: Floats) -> Floats:
        """Rows of features as positions, between which distance is Euclidean."""
        return self.coordinates.of(x, BY_COLUMN.form)[:, self.kept] * self.stretches


def learn_metric(sample: Sample | RegressionSample) -> LearnedScale:
    """Learns how much each column should count in a distance, from the labels or the numbers."""
    points = points_of(sample, targets_of(sample))
    coordinates = fit_coordinates(points.x, points.mass, categories_among(sample.features))
    z = coordinates.of_table(points.x, BY_COLUMN.form)
    problem = Problem(BY_COLUMN, points, z, points.targets)
    metric = learn_metric_alone(problem)

    spreads = metric * np.sqrt(variances(z, points.mass))
    kept = np.flatnonzero(spreads >= NEGLIGIBLE_SPREAD * spreads.max())
    sources = coordinates.sources(BY_COLUMN.form)
    shares = column_shares(problem, metric, sources, len(sample.features))
    return LearnedScale(coordinates, kept, metric[kept] / (spreads.max() or 1), shares)
