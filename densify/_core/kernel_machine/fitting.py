"""Fitting the kernel machine's regressions, with held-out predictions and a cross-validated ridge.

Up to a few thousand points the fit is exact: a kernel on each point, and one linear system. Beyond
that it is a Nyström approximation on a few hundred landmarks (Williams and Seeger, 2001), plus an
exact fit to its residuals in each cell of a tree. Time and memory then grow in step with the rows.

Leaving a point out is not enough once the metric has seen its target: noise would look learnable.
So every held-out prediction is made in a metric that was learned without the point.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.kernel_machine import metric_learning
from densify._core.kernel_machine.kernel_ridge import LEAST_RIDGE
from densify._core.kernel_machine.kernel_sums import ONE_CELL, Cell, KernelSum, partition
from densify._core.kernel_machine.training import (
    NO_POINTS,
    Basis,
    HeldOut,
    Points,
    Problem,
    evenly_spaced,
    stretched,
)
from densify._core.splitting import Split
from densify._core.tuning import Trial
from densify._core.weights import column_means
from densify._core.workers import map_blocks
from densify._feedback import listener

MOST_EXACT_POINTS = 3_000

RIDGES = (0.0015, 0.006, 0.025, 0.1, 0.4, 1.6, 6.4)
RIDGE_POINTS = 600  # of a fit that only serves to choose the ridge
LEAST_ERROR_GAIN = 1e-5  # Relative gains below this are rounding.

TEST_FOLDS = 5  # On a large table, one of so many folds is held out.
LEAST_TEST_GROUPS = 20  # Fewer say too little of how groups differ.
LANDMARKS = 700
NYSTROM_POINTS = 12_000  # that it is fitted to
NYSTROM_BLOCK_POINTS = 2_000
NYSTROM_RIDGE = 0.3
JITTER = 1e-3  # keeps the coefficients small where landmarks nearly coincide
ROUNDING_MARGIN = 2e-5  # on the diagonal of BᵀWB, so that single precision leaves it definite
CELL_POINTS = 700
NEIGHBOURHOOD_POINTS = 600
LOCAL_ROUNDS = 3
LOCAL_FITS = 6  # in each of those rounds
RIDGE_FITS = 2
# Past so many points, NYSTROM_POINTS, LOCAL_ROUNDS and RIDGE_FITS grow in step, up to threefold.
EFFORT_POINTS, MOST_EFFORT = 30_000, 3
STAGES = 2  # of a design, for the progress bar


@dataclass(frozen=True)
class DesignFit:
    """The sums whose total is one design's f, and its predictions for points that it never saw."""

    sums: tuple[KernelSum, ...]
    held_out: HeldOut
    trials: tuple[Trial, ...]


def fit_designs(problems: Sequence[Problem]) -> list[DesignFit]:
    """Fits each problem. They share their points, and all hold out the same ones."""
    points = problems[0].points
    everything = np.arange(len(points))
    if len(points) <= MOST_EXACT_POINTS:
        tasks = list(zip(problems, _cross_validate(problems, everything), strict=True))
        return map_blocks(lambda task: _fit_exactly(*task), tasks, "Fitting")
    split = points.splits(TEST_FOLDS)[-1]
    if _is_representative(points, split):
        return _fit_large(problems, split)
    # No one fold will do, so every group or time of a subsample is held out in turn.
    validated = _cross_validate(problems, points.subsample(everything, MOST_EXACT_POINTS))
    fits = _fit_large(problems, Split(everything, NO_POINTS))
    return [replace(fit, held_out=own.held_out) for fit, own in zip(fits, validated, strict=True)]


def learn_metric_alone(problem: Problem) -> Floats:
    """The metric of all the points, without the fit that would follow."""
    points, everything = problem.points, np.arange(len(problem.points))
    if len(points) > MOST_EXACT_POINTS:
        return metric_learning.metric_of_subsample(problem, everything, _halves(points, everything))
    before_last = metric_learning.learn_on_splits(problem, points.splits(2)).before_last
    return metric_learning.next_metric(problem, before_last, [everything])


def _is_representative(points: Points, split: Split) -> bool:
    """Whether both sides hold every class, and enough to learn from and to test on."""
    if points.units is None:
        return True
    if not points.in_time_order and len(np.unique(points.units[split.test])) < LEAST_TEST_GROUPS:
        return False
    return all(
        len(side) >= len(points) / (2 * TEST_FOLDS) and not points.lacks_a_class(side)
        for side in (split.train, split.test)
    )


# The exact fit


@dataclass(frozen=True)
class _Validated:
    """What two-fold cross-validation settled for one design."""

    learned: metric_learning.SplitMetrics
    ridge: float
    trials: tuple[Trial, ...]
    held_out: HeldOut


def _cross_validate(problems: Sequence[Problem], among: Ints) -> list[_Validated]:
    """Predicts each half of these points in the metric that the other half gave."""
    halves = problems[0].points.splits(2, among)
    tuned = map_blocks(partial(_tune, halves), problems, "Learning the metric")
    tasks = [
        (problem, metric, ridge, split)
        for problem, (learned, ridge, _) in zip(problems, tuned, strict=True)
        for metric, split in zip(learned.metrics, halves, strict=True)
    ]
    held_out = map_blocks(lambda task: _fit_cell(*task)[1], tasks, "Cross-validating")
    return [
        _Validated(*own, HeldOut.joined(held_out[span]))
        for own, span in zip(tuned, spans(len(tasks), len(halves)), strict=True)
    ]


def _tune(
    halves: list[Split], problem: Problem
) -> tuple[metric_learning.SplitMetrics, float, tuple[Trial, ...]]:
    """The metric of each training side, the best ridge, and the ridges that were tried."""
    learned = metric_learning.learn_on_splits(problem, halves)
    bases = []
    for split, metric in zip(halves, learned.metrics, strict=True):
        test = problem.points.subsample(split.test, RIDGE_POINTS)
        train = evenly_spaced(split.train, max(RIDGE_POINTS - len(test), 0))
        bases.append(problem.basis(metric, train, test))
    return learned, *best_ridge(problem, bases)


def _fit_exactly(problem: Problem, validated: _Validated) -> DesignFit:
    """A last round of metric learning on all the points, and a fit to them."""
    everything = np.arange(len(problem.points))
    metric = metric_learning.next_metric(problem, validated.learned.before_last, [everything])
    cell, _ = _fit_cell(problem, metric, validated.ridge, Split(everything, NO_POINTS))
    final = KernelSum(problem.design.kernel, metric, ONE_CELL, (cell,))
    return DesignFit((final,), validated.held_out, validated.trials)


def _fit_cell(problem: Problem, metric: Floats, ridge: float, split: Split) -> tuple[Cell, HeldOut]:
    """An exact fit to both sides of a split, and held-out predictions for the test side."""
    basis = problem.basis(metric, split.train, split.test)
    fit = problem.fit(basis, ridge)
    return Cell.of(basis, fit.coefficients), problem.held_out(basis, fit)


# The ridge


def best_ridge(problem: Problem, bases: Sequence[Basis]) -> tuple[float, tuple[Trial, ...]]:
    """The ridge with the least held-out squared error at the test points, and all those tried."""
    mass = sum(problem.points.mass[basis.test].sum() for basis in bases)
    errors: dict[float, float] = {}

    def error(step: int) -> float:
        ridge = RIDGES[step]
        if ridge not in errors:
            totals = map_blocks(partial(_squared_error, problem, ridge), bases, "Tuning")
            errors[ridge] = float(sum(totals) / mass)
        return errors[ridge]

    best = RIDGES[_downhill(error, RIDGES.index(metric_learning.USUAL_RIDGE), len(RIDGES))]
    name = problem.design.name
    return best, tuple(Trial({"sum": name, "ridge": own}, errors[own]) for own in sorted(errors))


def _squared_error(problem: Problem, ridge: float, basis: Basis) -> float:
    points = problem.points
    rows, predictions = points.row_predictions(problem.held_out(basis, problem.fit(basis, ridge)))
    residuals = (points.rows.targets[rows] - predictions)[:, points.tuned]
    return float(points.rows.mass[rows] @ np.vecdot(residuals, residuals))


def _downhill(error: Callable[[int], float], step: int, steps: int) -> int:
    for direction in (1, -1):
        while 0 <= step + direction < steps:
            if error(step + direction) >= error(step) * (1 - LEAST_ERROR_GAIN):
                break
            step += direction
    return step


# Large tables


def _fit_large(problems: Sequence[Problem], split: Split) -> list[DesignFit]:
    """The test side is kept from the metrics and the Nyström fits. The cells fit both sides."""
    halves = _halves(problems[0].points, split.train)
    fits = []
    with listener().progress("Fitting", STAGES * len(problems)) as advance:
        for number, problem in enumerate(problems):
            # Each design thins the points from another start, so together they see more of them.
            train = split.train[number:]
            metric = metric_learning.metric_of_subsample(problem, train, halves)
            broad, fitted = fit_nystrom(problem, metric, train)
            advance(STAGES * number + 1)
            residual = problem.less(fitted)
            metric = _local_metric(residual, metric, train)
            local = _fit_cells(residual, metric, split.test, seed=number)
            fits.append(replace(local, sums=(broad, *local.sums)))
            advance(STAGES * (number + 1))
    return fits


def _halves(points: Points, among: Ints) -> list[Split]:
    """Splits of just enough of these points to learn a metric on each side."""
    return points.splits(2, points.subsample(among, 2 * metric_learning.ROUND_POINTS))


def fit_nystrom(problem: Problem, metric: Floats, train: Ints) -> tuple[KernelSum, Floats]:
    """α = (BᵀWB + λK)⁻¹BᵀWt on the landmarks, and the fit's values at all the points.

    B holds the landmarks' kernels at the training points, and W the weights.
    """
    train = problem.points.subsample(train, round(NYSTROM_POINTS * _effort(problem)))
    landmarks = problem.basis(metric, problem.points.subsample(train, LANDMARKS))
    size = len(landmarks.points)
    blocks = [train[block] for block in spans(len(train), NYSTROM_BLOCK_POINTS)]
    parts = map_blocks(partial(_products, problem, metric, landmarks), blocks, "Fitting")
    products = sum(parts[1:], start=parts[0])
    penalty = NYSTROM_RIDGE * (landmarks.matrix + JITTER * np.eye(size))
    coefficients = np.linalg.solve(products[:, :size] + penalty, products[:, size:])

    def values(block: slice) -> Floats:
        kernels = problem.kernel_values(metric, np.arange(block.start, block.stop), landmarks)
        return np.asarray(kernels @ coefficients.astype(kernels.dtype))

    fitted = map_blocks(values, spans(len(problem.points), NYSTROM_BLOCK_POINTS), "Fitting")
    cells = (Cell.of(landmarks, coefficients),)
    return KernelSum(problem.design.kernel, metric, ONE_CELL, cells), np.vstack(fitted)


def _products(problem: Problem, metric: Floats, landmarks: Basis, points: Ints) -> Floats:
    """BᵀW[B, t]. Most of B is its column means, which are taken out to spare single precision."""
    # As in an exact fit, no point's ridge may fall below what single precision can bear.
    mass = np.minimum(problem.points.mass[points], NYSTROM_RIDGE / LEAST_RIDGE)
    kernels = problem.kernel_values(metric, points, landmarks)
    columns = np.hstack([kernels, problem.targets[points]], dtype=kernels.dtype)
    means = column_means(columns, mass.astype(columns.dtype))
    columns -= means
    columns *= np.sqrt(mass[:, None], dtype=columns.dtype)
    products = (columns.T @ columns).astype(float)
    products[np.diag_indices(len(products))] *= 1 + ROUNDING_MARGIN
    products += mass.sum() * np.outer(means.astype(float), means)
    return np.asarray(products[: len(landmarks.points)])


def _local_metric(residual: Problem, metric: Floats, train: Ints) -> Floats:
    """More rounds within a few neighbourhoods, where detail shows that a subsample cannot."""
    rounds, z = round(LOCAL_ROUNDS * _effort(residual)), residual.z[train]
    for number in range(rounds):
        positions = stretched(z, metric)
        offset = (number + 0.5) / rounds
        parts = _neighbourhoods(residual, positions, train, LOCAL_FITS, offset)
        metric = metric_learning.next_metric(residual, metric, parts)
    return metric


def _fit_cells(residual: Problem, metric: Floats, test: Ints, seed: int) -> DesignFit:
    """An exact fit in each cell of a tree, and the held-out predictions of the test points."""
    everything = np.arange(len(residual.points))
    positions = stretched(residual.z, metric)
    tried = _neighbourhoods(residual, positions, everything, round(RIDGE_FITS * _effort(residual)))
    ridge, trials = best_ridge(residual, [residual.basis(metric, NO_POINTS, own) for own in tried])

    tree, members = partition(positions, CELL_POINTS, seed)
    is_test = np.isin(everything, test)
    splits = [Split(own[~is_test[own]], own[is_test[own]]) for own in members]
    results = map_blocks(partial(_fit_cell, residual, metric, ridge), splits, "Fitting cells")
    cells, held_out = zip(*results, strict=True)
    local = KernelSum(residual.design.kernel, metric, tree, cells)
    return DesignFit((local,), HeldOut.joined(held_out), trials)


def _effort(problem: Problem) -> float:
    return float(np.clip(len(problem.points) / EFFORT_POINTS, 1, MOST_EFFORT))


def _neighbourhoods(
    residual: Problem, positions: Array, among: Ints, count: int, offset: float = 0.5
) -> list[Ints]:
    """The nearest points to a few, which are drawn in proportion to their squared residual.

    The positions are those of the points `among` which to look.
    """
    residuals = residual.targets[among][:, residual.points.tuned]
    reached = np.cumsum(residual.points.mass[among] * np.vecdot(residuals, residuals))
    centres = np.searchsorted(reached, (np.arange(count) + offset) / count * reached[-1])
    distances = np.vecdot(positions, positions) - 2 * positions[centres] @ positions.T
    size = min(NEIGHBOURHOOD_POINTS, len(among))
    return [among[np.sort(np.argpartition(own, size - 1)[:size])] for own in distances]
