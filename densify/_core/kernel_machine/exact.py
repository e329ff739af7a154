"""Up to a few thousand points: a window on each, and one linear system."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from densify._core.arrays import Floats, Ints, spans
from densify._core.kernel_machine import learning
from densify._core.kernel_machine.cells import NO_CUTS
from densify._core.kernel_machine.problem import NO_ROWS, Problem
from densify._core.kernel_machine.ridge_choice import Ridge, ridge_for_splits
from densify._core.kernel_machine.window_sum import FittedDesign, WindowSum, fit_cell
from densify._core.splitting import Split
from densify._core.workers import map_blocks

MOST_POINTS = 3_000


def fit_exactly(problems: Sequence[Problem]) -> tuple[list[FittedDesign], Ints]:
    """Fits each design, and says which points its held-out scores are for.

    Leaving a row out is not enough once the metric has seen its label: noise would look
    learnable. So each half is scored in the metric that the other half gave.
    """
    splits = problems[0].points.splits(2)
    tuned = map_blocks(partial(_tuned, splits), problems, "Learning the metric")
    everything = Split(np.arange(len(problems[0].points)), NO_ROWS)
    tasks = [
        (problem, metric, ridge.value, split)
        for problem, (metrics, ridge) in zip(problems, tuned, strict=True)
        for metric, split in zip(metrics, [everything, *splits], strict=True)
    ]
    results = map_blocks(lambda task: _fit(*task), tasks, "Fitting")
    fitted = []
    for own, (_, ridge) in zip(spans(len(results), 1 + len(splits)), tuned, strict=True):
        (final, _), *halves = results[own]
        fitted.append(FittedDesign((final,), np.vstack([scores for _, scores in halves]), ridge))
    return fitted, np.concatenate([split.test for split in splits])


def _tuned(splits: list[Split], problem: Problem) -> tuple[list[Floats], Ridge]:
    """The metric of all the points, then that of each training side; and the ridge."""
    rounds = learning.learn_on_splits(problem, splits)
    metric = learning.next_metric(problem, rounds.before_last, [np.arange(len(problem.points))])
    return [metric, *rounds.metrics], ridge_for_splits(problem, splits, rounds.metrics)


def _fit(problem: Problem, metric: Floats, ridge: float, split: Split) -> tuple[WindowSum, Floats]:
    cell, scores = fit_cell(problem, metric, ridge, split)
    return WindowSum(problem.design.shape, metric, NO_CUTS, (cell,)), scores
