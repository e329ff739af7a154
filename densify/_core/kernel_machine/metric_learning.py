"""Learning a Mahalanobis metric, ‖(z − z′)A‖, from the gradients of a fit.

Fit f, set AAᵀ = Σᵢ ∇f(zᵢ) ∇f(zᵢ)ᵀ or its diagonal, and fit again. Directions in which f is flat
shrink at each round. This is the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and
Belkin (2022).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.kernel_machine.kernel_ridge import CACHED_CELLS, kernel_slopes
from densify._core.kernel_machine.training import Basis, Problem
from densify._core.splitting import Split
from densify._core.workers import map_blocks

USUAL_RIDGE = 0.1
MOST_ROUNDS = 4
ROUND_POINTS = 1_000  # of a fit that only serves to learn a metric
POOLED_FITS = 4  # in the last round on a large table
LEAST_AGREEMENT_GAIN = 0.001  # for which another round is worth its time
MOST_GRADIENTS = 2_000  # With many targets, each point gives the gradients of only some.
NEGLIGIBLE_EIGENVALUE = 1e-6  # of the largest


@dataclass(frozen=True)
class SplitMetrics:
    """What was learned on the training side of each split."""

    metrics: list[Floats]  # one per split, after the best number of rounds
    before_last: Floats  # their mean one round earlier, for a last round on more points


def learn_on_splits(problem: Problem, splits: Sequence[Split]) -> SplitMetrics:
    """Takes rounds on each training side, for as long as they help to predict the test sides."""

    def advance(metrics: list[Floats], tested: bool) -> tuple[list[Floats], float]:
        tasks = list(zip(metrics, splits, strict=True))
        results = map_blocks(lambda task: _round(problem, *task, tested), tasks, "Learning")
        return [metric for metric, _ in results], float(np.mean([own for _, own in results]))

    previous = [np.ones(problem.z.shape[1])] * len(splits)
    current, _ = advance(previous, tested=False)
    following, best = advance(current, tested=True)
    for _ in range(MOST_ROUNDS - 1):
        after_that, agreement = advance(following, tested=True)
        if agreement < best + LEAST_AGREEMENT_GAIN:
            break
        previous, current, following, best = current, following, after_that, agreement
    return SplitMetrics(current, mean_metric(previous))


def metric_of_subsample(problem: Problem, among: Ints, halves: Sequence[Split]) -> Floats:
    """For many points: rounds on the halves, and a last one on a few subsamples of them all."""
    before_last = learn_on_splits(problem, halves).before_last
    among = problem.points.subsample(among, POOLED_FITS * ROUND_POINTS)
    parts = max(round(len(among) / ROUND_POINTS), 1)
    return next_metric(problem, before_last, [among[part::parts] for part in range(parts)])


def next_metric(problem: Problem, metric: Floats, parts: Sequence[Ints]) -> Floats:
    """One round, with the gradients pooled over a fit to each part of the points."""

    def part_gradients(points: Ints) -> Floats:
        basis = problem.basis(metric, points)
        return _gradients(problem, basis, problem.fit(basis, USUAL_RIDGE).coefficients)

    pooled = np.vstack(map_blocks(part_gradients, parts, "Learning"))
    return _outer_product_metric(pooled, metric, problem.design.full_metric)


def mean_metric(metrics: Sequence[Floats]) -> Floats:
    """The A whose AAᵀ is the mean of theirs."""
    if all(metric.ndim == 1 for metric in metrics):
        return np.asarray(np.sqrt(np.mean(np.square(metrics), axis=0)))
    matrices = [metric for metric in metrics if metric.ndim == 2]
    return _compressed(np.hstack(matrices) / np.sqrt(len(matrices)))


def _round(problem: Problem, metric: Floats, split: Split, tested: bool) -> tuple[Floats, float]:
    """The next metric, and the cosine between this one's predictions and the test side."""
    points = problem.points
    # Half of the cells of a table of counts might not even vary in every column.
    train = np.union1d(split.train, points.much_repeated)
    basis = problem.basis(metric, points.subsample(train, ROUND_POINTS))
    coefficients = problem.fit(basis, USUAL_RIDGE).coefficients
    gradients = _gradients(problem, basis, coefficients)
    following = _outer_product_metric(gradients, metric, problem.design.full_metric)
    if not tested:
        return following, 0.0
    test = points.subsample(split.test, ROUND_POINTS)
    root_mass = np.sqrt(points.mass[test, None])
    values = problem.kernel_values(metric, test, basis)
    predicted = root_mass * (values @ coefficients[:, points.tuned])
    actual = root_mass * problem.targets[test][:, points.tuned]
    lengths = np.linalg.norm(predicted) * np.linalg.norm(actual)
    return following, float(np.vdot(predicted, actual) / lengths) if lengths else 0.0


def _gradients(problem: Problem, basis: Basis, coefficients: Array) -> Floats:
    """√massᵢ ∇f(uᵢ) up to a factor, as rows: Σⱼ αⱼ (uⱼ − uᵢ) (−φ′(r)/r)."""
    u = basis.positions
    by_target = np.ascontiguousarray(coefficients.T[problem.points.tuned])
    turns = min(len(by_target), -(-MOST_GRADIENTS // len(u)))
    with_ones = np.column_stack([u, np.ones(len(u), u.dtype)])
    sums = np.empty((turns, *with_ones.shape), u.dtype)
    for block in spans(len(u), CACHED_CELLS // len(u)):
        slopes = kernel_slopes(problem.design.kernel, basis.matrix[block])
        for turn in range(turns):
            weights = by_target[(np.arange(block.start, block.stop) + turn) % len(by_target)]
            weights *= slopes
            np.matmul(weights, with_ones, out=sums[turn, block])
    root_mass = np.sqrt(problem.points.mass[basis.points, None])
    return np.vstack((sums[..., :-1] - sums[..., -1:] * u) * root_mass)


def _outer_product_metric(gradients: Floats, metric: Floats, full: bool) -> Floats:
    """The next metric, from gradients with respect to the positions in this one."""
    slopes = gradients * metric if metric.ndim == 1 else gradients @ metric.T
    if not np.any(slopes):
        return metric
    slopes /= np.linalg.norm(slopes)
    return _compressed(slopes.T) if full else np.linalg.norm(slopes, axis=0)


def _compressed(factor: Floats) -> Floats:
    """A factor with the same AAᵀ, and as few columns as that needs."""
    wide = factor.shape[1] >= len(factor)
    values, vectors = np.linalg.eigh(factor @ factor.T if wide else factor.T @ factor)
    kept = values > NEGLIGIBLE_EIGENVALUE * values[-1]
    return np.asarray(
        vectors[:, kept] * np.sqrt(values[kept]) if wide else factor @ vectors[:, kept]
    )
