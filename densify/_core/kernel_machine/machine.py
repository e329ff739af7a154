"""The kernel machine: a few kernel ridge regressions of the same targets, each in its own metric.

The regressions differ in their coordinates, kernel and kind of metric, and so in their mistakes.
A classifier or a regressor blends them, by their predictions for held-out rows. The metric of one
of them can also be learned alone, as a scale for nearest neighbours and Parzen windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans, sums_by
from densify._core.features.target_encoding import TargetEncoding, cross_fitted_encoding
from densify._core.kernel_machine.coordinates import (
    MOST_INDICATORS,
    Coordinates,
    Form,
    fit_coordinates,
    mixed_scores,
    variances,
)
from densify._core.kernel_machine.fitting import fit_designs, learn_metric_alone
from densify._core.kernel_machine.kernel_sums import KernelSum
from densify._core.kernel_machine.training import (
    BY_COLUMN,
    DESIGNS,
    Design,
    Points,
    Problem,
    points_of,
    stretched,
)
from densify._core.records import stored
from densify._core.sample import Feature, RegressionSample, Rows, Sample, categories_among
from densify._core.tuning import Trial

ENCODING_FOLDS = 5
MOST_ENCODED_TARGETS = 8
QUERY_CELLS = 1 << 23
NEGLIGIBLE_SPREAD = 0.01  # of the widest coordinate's


@stored("machine-member", "form", "sums")
@dataclass(frozen=True)
class Member:
    """One design's regression: an exact sum, or a Nyström approximation and local sums."""

    form: Form
    sums: tuple[KernelSum, ...]


@stored(
    "kernel-regressions", "encodings", "coordinates", "rows", "members", "means", "column_shares"
)
@dataclass(frozen=True)
class KernelMachine:
    """A fitted machine."""

    encodings: tuple[TargetEncoding, ...]  # of the categories with too many levels to one-hot
    coordinates: Coordinates
    rows: Floats  # the training points, with their target encodings appended
    members: tuple[Member, ...]  # The last is that of BY_COLUMN.
    means: Floats  # of the targets
    column_shares: Floats  # each feature's share of the mean squared distance

    def predict(self, x: Floats) -> Floats:
        """The members' mean prediction, with one row per row of x and one column per target."""
        return np.asarray(self.predict_each(x).mean(axis=0))

    def predict_each(self, x: Floats) -> Floats:
        """The predictions, indexed by member, row and target."""
        x = self._encoded(x)
        sums = np.zeros((len(self.members), len(x), len(self.means)))
        for own, member, training in zip(sums, self.members, self._training, strict=True):
            for block in spans(len(x), QUERY_CELLS // max(training.shape[1], 1)):
                queries = self.coordinates.of(x[block], member.form)
                own[block] = sum(part.at(queries, training) for part in member.sums)
        return sums + self.means

    def positions(self, x: Floats) -> Floats:
        """The rows in the metric that weighs each column. Training rows are about 0.5 apart."""
        member = self.members[-1]
        broadest = member.sums[0]
        z = self.coordinates.of(self._encoded(x), member.form)
        return stretched(z, broadest.metric / broadest.cells[0].bandwidth)

    @cached_property
    def _training(self) -> list[Array]:
        return [self.coordinates.of_table(self.rows, member.form) for member in self.members]

    def _encoded(self, x: Floats) -> Floats:
        return np.hstack([x, *(encoding.of(x) for encoding in self.encodings)])


@dataclass(frozen=True)
class MachineFit:
    """A machine, and what it predicts for training rows that it did not see.

    A row is predicted without one observation of itself, without its group, or from earlier times.
    An exact fit predicts every row but the earliest; a large one, about a fifth of them.
    """

    machine: KernelMachine
    held_out_rows: Ints  # positions among the training rows
    held_out: Floats  # indexed by member, held-out row and target
    trials: tuple[Trial, ...]  # of the ridges, scored by the squared error of the tuned targets


def fit_machine(
    rows: Rows, targets: Floats, designs: Sequence[Design] = DESIGNS, tuned: Ints | None = None
) -> MachineFit:
    """Learns a metric for each design, and fits the targets in it.

    Args:
        rows: The training rows, with their weights, groups and times. If they have strata,
            the targets must be the indicators of those classes.
        targets: Finite, one row per row. The columns share a metric, so they should be on like
            scales, of about 1.
        designs: The regressions to fit. The last must be BY_COLUMN.
        tuned: The columns of the targets by which metrics and ridges are chosen. None means all.
    """
    points, encodings = _with_target_encodings(points_of(rows, targets, tuned), rows.features)
    # The feature behind each column, the appended ones included.
    appended = [encoding.source for encoding in encodings for _ in encoding.table.T]
    origins = np.array([*range(len(rows.features)), *appended], np.intp)
    is_category = np.r_[categories_among(rows.features), np.zeros(len(appended), bool)]
    coordinates = fit_coordinates(points.x, points.mass, is_category)
    problems = [
        Problem(design, points, coordinates.of_table(points.x, design.form), points.targets)
        for design in designs
    ]
    fits = fit_designs(problems)

    sources = origins[coordinates.sources(BY_COLUMN.form)]
    shares = _column_shares(problems[-1], fits[-1].sums[0].metric, sources, len(rows.features))
    members = tuple(Member(own.form, fit.sums) for own, fit in zip(designs, fits, strict=True))
    machine = KernelMachine(encodings, coordinates, points.x, members, points.target_means, shares)
    held_out, predictions = zip(
        *(points.row_predictions(fit.held_out) for fit in fits), strict=True
    )
    return MachineFit(
        machine,
        points.rows.positions[held_out[0]],
        np.array(predictions) + points.target_means,
        tuple(trial for fit in fits for trial in fit.trials),
    )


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
    shares = _column_shares(problem, metric, sources, len(sample.features))
    return LearnedScale(coordinates, kept, metric[kept] / (spreads.max() or 1), shares)


def targets_of(sample: Sample | RegressionSample) -> Floats:
    """What a metric is learned from: the class indicators, or the mixed score of a number."""
    if isinstance(sample, Sample):
        return np.eye(len(sample.classes))[sample.labels]
    return mixed_scores(sample.y, sample.mass)[:, None]


def _column_shares(problem: Problem, metric: Floats, sources: Ints, features: int) -> Floats:
    """Each feature's share of the mean squared distance, in a diagonal metric."""
    parts = sums_by(sources, metric**2 * variances(problem.z, problem.points.mass), features)
    return np.asarray(parts / (parts.sum() or 1))


def _with_target_encodings(
    points: Points, features: Sequence[Feature]
) -> tuple[Points, tuple[TargetEncoding, ...]]:
    """Appends columns for each category that has more levels than get an indicator."""
    wide = {
        source: len(feature.levels)
        for source, feature in enumerate(features)
        if feature.levels and len(np.unique(points.x[:, source])) > MOST_INDICATORS
    }
    if not wide:
        return points, ()
    columns = points.tuned
    if points.strata is not None:  # The largest classes come first.
        columns = columns[np.argsort(-points.target_means[columns], kind="stable")]
    columns = columns[:MOST_ENCODED_TARGETS]
    targets, splits = points.targets[:, columns], points.splits(ENCODING_FOLDS)
    encodings, out_of_fold = zip(
        *(
            cross_fitted_encoding(points.x, source, levels, targets, points.mass, splits)
            for source, levels in wide.items()
        ),
        strict=True,
    )
    return replace(points, x=np.hstack([points.x, *out_of_fold])), encodings
