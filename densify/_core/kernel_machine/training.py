"""The kernel machine's training points, their cross-validation folds, and one fit to some of them.

Rows that agree in every feature, and in their group or time, are merged into one point. It has
their total weight and their mean target, which gives the same least squares fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from densify._core.arrays import Array, Floats, Ints, sums_by
from densify._core.kernel_machine.coordinates import Form, variances
from densify._core.kernel_machine.kernel_ridge import Kernel, RidgeFit, fit_ridge, kernel_matrix
from densify._core.ordering import distinct_rows, shuffled_order
from densify._core.sample import Rows
from densify._core.splitting import Scheme, Split

NO_POINTS = np.empty(0, np.intp)
TIME_FOLDS = 5
SCARCE_SHARE = 0.25  # A part of the table lacks a class if it has less than this of its due.
CONFINED_SHARE = 0.9  # A class with more than this in one group cannot be learned from the others.
LEAST_CLASS_POINTS = 20  # that a subsample keeps of a rare class
MANY_OBSERVATIONS = 4


@dataclass(frozen=True)
class Design:
    """The coordinates, the kernel and the kind of metric of one of the machine's regressions."""

    name: str
    form: Form
    kernel: Kernel
    bandwidth: float  # in root mean square distances between the points that are fitted
    full_metric: bool  # whether the metric may turn the axes, or only stretch them


OBLIQUE = Design("oblique", "standard", "exponential", 1.9, full_metric=True)
BY_RAMP = Design("ramps", "ramps", "gaussian", 1.2, full_metric=False)
BY_COLUMN = Design("columns", "mixed", "exponential", 1.9, full_metric=False)
DESIGNS = (OBLIQUE, BY_RAMP, BY_COLUMN)


@dataclass(frozen=True)
class MergedRows:
    """The rows behind the points, in the order of the points."""

    positions: Ints  # among the rows that were given
    points: Ints
    targets: Floats  # centred
    mass: Floats
    counts: Ints


@dataclass(frozen=True)
class Points:
    """Distinct rows, shuffled so that the file's order has no say. Blocks of time stay in order."""

    x: Floats
    mass: Floats
    targets: Floats  # less their means
    target_means: Floats
    tuned: Ints  # the columns of the targets by which metrics and ridges are chosen
    strata: Ints | None  # each point's class, if there are classes
    units: Ints | None  # the group or block of time that a point is held out with
    in_time_order: bool  # whether a unit is predicted only from the units before it
    rows: MergedRows

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def much_repeated(self) -> Ints:
        """Points of so many observations that one which is held out can hardly sway a metric."""
        if self.units is not None:  # All of a point is held out together.
            return NO_POINTS
        return np.flatnonzero(np.bincount(self.rows.points, self.rows.counts) >= MANY_OBSERVATIONS)

    def splits(self, folds: int, among: Ints | None = None) -> list[Split]:
        """Folds of some of the points, or of all. A single group or time is split at random."""
        among = np.arange(len(self)) if among is None else among
        if len(among) == 1:  # Its target is the mean, so there is nothing to hide.
            return [Split(among, among)]
        x, strata = self.x[among], None if self.strata is None else self.strata[among]
        splits = self._scheme().subset(among).splits(x, strata, folds)
        splits = splits or Scheme().splits(x, strata, folds)
        return [Split(among[split.train], among[split.test]) for split in splits]

    def subsample(self, among: Ints, size: int) -> Ints:
        """About `size` of these points at random, and more of any class that would be too rare."""
        chosen = evenly_spaced(among, size)
        if self.strata is None or len(chosen) == len(among):
            return chosen
        classes = self.strata.max() + 1
        quota = min(LEAST_CLASS_POINTS, size // (2 * classes))
        is_rare = np.bincount(self.strata[chosen], minlength=classes) < quota
        rare = [among[self.strata[among] == label] for label in np.flatnonzero(is_rare)]
        parts = [chosen[~is_rare[self.strata[chosen]]], *(evenly_spaced(of, quota) for of in rare)]
        return np.sort(np.concatenate(parts))

    def lacks_a_class(self, part: Ints) -> bool:
        """Whether these points hold far less of some class than a random sample would."""
        if self.strata is None:
            return False
        due = np.bincount(self.strata) * len(part) / len(self)
        held = np.bincount(self.strata[part], minlength=len(due))
        return bool(np.any((held < SCARCE_SHARE * due) & (due >= 1)))

    def row_predictions(self, held_out: "HeldOut") -> tuple[Ints, Floats]:
        """Which of `rows` these points hold, and the prediction of each without one observation.

        A fit to all of a point moves the prediction p that the others give to (p + o t) / (1 + o),
        where o is the odds of its leverage. Here the point keeps all but the share s that is left
        out, whose target is tᵢ: (p + o (t − s tᵢ)) / (1 + o (1 − s)).
        """
        place = np.full(len(self), -1)
        place[held_out.points] = np.arange(len(held_out.points))
        rows = np.flatnonzero(place[self.rows.points] >= 0)
        points = self.rows.points[rows]
        share = (self.rows.mass[rows] / self.rows.counts[rows] / self.mass[points])[:, None]
        odds = held_out.leverage_odds[place[points], None]
        kept = self.targets[points] - share * self.rows.targets[rows]
        predictions = held_out.predictions[place[points]] + odds * kept
        return rows, predictions / (1 + odds * np.maximum(1 - share, 0))

    def _scheme(self) -> Scheme:
        if self.units is not None and self.in_time_order:
            return Scheme(times=self.units.astype(float))
        return Scheme(groups=self.units)


@dataclass(frozen=True)
class HeldOut:
    """Predictions of some points' centred targets, each from the other points."""

    points: Ints
    predictions: Floats
    leverage_odds: Floats  # 0 where no part of a point may predict another

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        """The points of all the parts."""
        return cls(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.predictions for part in parts]),
            np.concatenate([part.leverage_odds for part in parts]),
        )


def points_of(rows: Rows, targets: Floats, tuned: Ints | None = None) -> Points:
    """Merges identical rows.

    Args:
        rows: The training rows.
        targets: One row per row, and any number of columns.
        tuned: The columns by which metrics and ridges are chosen. None means all.
    """
    units = rows.scheme.units()
    if units is not None and not units.any():
        units = None
    keys = np.nan_to_num(rows.x, nan=np.inf)
    distinct = distinct_rows(keys if units is None else np.column_stack([keys, units]))
    order = shuffled_order(rows.x[distinct.first])
    first, mass = distinct.first[order], rows.mass
    point_of_row = np.argsort(order)[distinct.group]

    strata = None if rows.strata is None else _typical_classes(point_of_row, rows.strata, mass)
    in_time_order = units is not None and rows.scheme.times is not None
    if in_time_order:
        units = _time_blocks(rows.x[first], rows.scheme.subset(first), strata)
        order = np.argsort(units, kind="stable")
        first, units, point_of_row = first[order], units[order], np.argsort(order)[point_of_row]
        strata = None if strata is None else strata[order]
    elif units is not None:
        units = _groups(units[first], strata)

    positions = np.lexsort((mass, targets @ np.arange(1.0, targets.shape[1] + 1), point_of_row))
    points, mass, targets = point_of_row[positions], mass[positions], targets[positions]
    means = mass @ targets / mass.sum()
    merged = MergedRows(
        positions, points, targets - means, mass, rows.weights.observations[positions]
    )
    point_mass = sums_by(points, mass)
    sums = np.column_stack([sums_by(points, mass * target) for target in merged.targets.T])
    targets = sums / point_mass[:, None]
    tuned = _tuned_columns(targets, strata) if tuned is None else tuned
    return Points(
        rows.x[first], point_mass, targets, means, tuned, strata, units, in_time_order, merged
    )


def evenly_spaced(points: Ints, most: int) -> Ints:
    """At most so many of the points. As points are shuffled, they are a random sample."""
    if len(points) <= most:
        return points
    return points[np.arange(most) * len(points) // most]


def _typical_classes(point_of_row: Ints, labels: Ints, mass: Floats) -> Ints:
    """The class of which each point holds the largest part."""
    classes, points = labels.max() + 1, point_of_row.max() + 1
    parts = mass / sums_by(labels, mass)[labels]
    by_class = sums_by(point_of_row * classes + labels, parts, points * classes)
    return np.asarray(by_class.reshape(points, classes).argmax(axis=1))


def _tuned_columns(targets: Floats, strata: Ints | None) -> Ints:
    """All columns, in an order that the spelling of the classes has no part in."""
    if strata is None:
        return np.arange(targets.shape[1])
    columns = np.argsort(np.argmax(targets > 0, axis=0), kind="stable")
    return columns[:1] if len(columns) == 2 else columns  # Two classes' targets are opposite.


def _time_blocks(x: Floats, scheme: Scheme, strata: Ints | None) -> Ints:
    """Each point's block of time.

    A class that some block lacks could not be both learned and tested. So it is cut into blocks by
    itself, and its later points are predicted from its earlier ones.
    """
    blocks = np.zeros(len(x), np.intp)
    for number, split in enumerate(scheme.splits(x, None, TIME_FOLDS), start=1):
        blocks[split.test] = number
    if strata is None:
        return blocks
    sizes = np.bincount(blocks)
    by_time = np.argsort(np.asarray(scheme.times), kind="stable")
    for label in np.unique(strata):
        own = by_time[strata[by_time] == label]
        due = sizes * len(own) / len(x)
        if np.any(np.bincount(blocks[own], minlength=len(sizes)) < SCARCE_SHARE * due):
            blocks[own] = np.searchsorted(np.cumsum(due), np.arange(len(own)) + 0.5)
    return blocks


def _groups(groups: Ints, strata: Ints | None) -> Ints:
    """Each point's group. Where one group holds nearly all of a class, those points stand alone."""
    if strata is None:
        return groups
    _, pair, sizes = np.unique(
        groups * (strata.max() + 1) + strata, return_inverse=True, return_counts=True
    )
    is_confined = sizes[pair] > CONFINED_SHARE * np.bincount(strata)[strata]
    return np.where(is_confined, groups.max() + 1 + np.arange(len(groups)), groups)


def stretched(z: Array, metric: Floats) -> Array:
    """zA, where the metric is the matrix A or only its diagonal."""
    factor = metric.astype(z.dtype)
    return np.asarray(z * factor if metric.ndim == 1 else z @ factor)


def in_bandwidths(positions: Array, centre: Floats, bandwidth: float) -> Array:
    """Centred, so that products keep their digits, and in the precision that they came in."""
    offsets: Array = positions - centre.astype(positions.dtype)
    offsets /= bandwidth
    return offsets


@dataclass(frozen=True)
class Basis:
    """Some points with a kernel on each, and their kernel matrix."""

    points: Ints
    test: Ints  # the last of the points, which a fit will be able to hold out
    centre: Floats
    bandwidth: float
    positions: Array  # in bandwidths from the centre
    matrix: Array


@dataclass(frozen=True)
class Problem:
    """The points in one design's coordinates, and what is to be fitted to them."""

    design: Design
    points: Points
    z: Array
    targets: Floats  # those of the points, or what an earlier fit left of them

    def less(self, fitted: Floats) -> "Problem":
        """The problem of fitting the residuals from these values."""
        return replace(self, targets=self.targets - fitted)

    def basis(self, metric: Floats, train: Ints, test: Ints = NO_POINTS) -> Basis:
        """Puts a kernel on each of these points, with a bandwidth that suits their spread."""
        points = np.concatenate([train, test])
        positions, mass = stretched(self.z[points], metric), self.points.mass[points]
        spreads = variances(positions - positions[0], mass)
        typical_distance = np.sqrt(2 * spreads.sum())
        centre = mass @ positions / mass.sum()
        bandwidth = float(self.design.bandwidth * typical_distance) or 1.0
        u = in_bandwidths(positions, centre, bandwidth)
        # In a small part of space, most indicators are constant.
        varying = u.compress(spreads > 0, axis=1)
        matrix = kernel_matrix(self.design.kernel, varying, varying)
        return Basis(points, test, centre, bandwidth, u, matrix)

    def kernel_values(self, metric: Floats, points: Ints, basis: Basis) -> Array:
        """The values of a basis's kernels at other points."""
        u = in_bandwidths(stretched(self.z[points], metric), basis.centre, basis.bandwidth)
        return kernel_matrix(self.design.kernel, u, basis.positions)

    def fit(self, basis: Basis, ridge: float) -> RidgeFit:
        """Kernel ridge regression. A point's ridge is less the more it counts."""
        ridges = ridge / self.points.mass[basis.points]
        return fit_ridge(basis.matrix, self.targets[basis.points], ridges, len(basis.test))

    def held_out(self, basis: Basis, fit: RidgeFit) -> HeldOut:
        """Predicts each test point without itself, without its group, or from earlier times."""
        test, units = basis.test, self.points.units
        odds = np.zeros(len(test))
        if units is None:
            predictions, odds = fit.leave_one_out()
        elif self.points.in_time_order:
            predictions = fit.from_earlier(units[test])
        else:
            predictions = fit.leave_group_out(units[test])
        fitted_earlier = self.points.targets[test] - self.targets[test]
        return HeldOut(test, fitted_earlier + predictions, odds)
