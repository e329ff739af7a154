"""Learning a metric by rounds: fit, read the gradients, and fit again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.kernel_machine.metric import mean_metric, metric_from
from densify._core.kernel_machine.points import evenly_spaced
from densify._core.kernel_machine.problem import Problem
from densify._core.kernel_machine.ridge_choice import USUAL_RIDGE
from densify._core.splitting import Split
from densify._core.workers import map_blocks

MOST_ROUNDS = 4
ROUND_ROWS = 1_000  # of a fit that only serves to learn a metric
LEAST_AGREEMENT_GAIN = 0.001  # for which another round is worth its time


@dataclass(frozen=True)
class Rounds:
    """The outcome of learning on each split's training side."""

    metrics: list[Floats]  # one per split, after the best number of rounds
    before_last: Floats  # their mean one round earlier, for a last round on more rows


def learn_on_splits(problem: Problem, splits: Sequence[Split]) -> Rounds:
    """Takes rounds on each training side, for as long as they help to predict the test sides."""

    def advance(metrics: list[Floats], judge: bool) -> tuple[list[Floats], float]:
        tasks = list(zip(metrics, splits, strict=True))
        results = map_blocks(lambda task: _round(problem, *task, judge), tasks, "Learning")
        return [metric for metric, _ in results], float(np.mean([own for _, own in results]))

    previous = [problem.plain_metric] * len(splits)
    current, _ = advance(previous, judge=False)
    following, best = advance(current, judge=True)
    for _ in range(MOST_ROUNDS - 1):
        after_that, agreement = advance(following, judge=True)
        if agreement < best + LEAST_AGREEMENT_GAIN:
            break
        previous, current, following, best = current, following, after_that, agreement
    return Rounds(current, mean_metric(previous))


def next_metric(problem: Problem, metric: Floats, parts: Sequence[Ints]) -> Floats:
    """One round, with the gradients pooled over a fit to each part."""

    def part_gradients(rows: Ints) -> Floats:
        patch = problem.patch(metric, rows)
        return problem.gradients(patch, problem.fit(patch, USUAL_RIDGE))

    pooled = np.vstack(map_blocks(part_gradients, parts, "Learning"))
    return metric_from(pooled, metric, problem.design.full_metric)


def _round(problem: Problem, metric: Floats, split: Split, judge: bool) -> tuple[Floats, float]:
    """The next metric, and the cosine between this one's predictions and the test side."""
    # Half of the cells of a table of counts might not even vary in every column.
    train = np.union1d(split.train, problem.points.much_repeated)
    patch = problem.patch(metric, evenly_spaced(train, ROUND_ROWS))
    fit = problem.fit(patch, USUAL_RIDGE)
    following = metric_from(problem.gradients(patch, fit), metric, problem.design.full_metric)
    if not judge:
        return following, 0.0
    test = evenly_spaced(split.test, ROUND_ROWS)
    root_mass = np.sqrt(problem.points.mass[test, None])
    predicted = root_mass * (problem.heights(metric, test, patch) @ fit.coefficients)
    actual = root_mass * problem.targets[test]
    lengths = np.linalg.norm(predicted) * np.linalg.norm(actual)
    return following, float(np.vdot(predicted, actual) / lengths) if lengths else 0.0
