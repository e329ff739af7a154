"""Choosing the ridge λ by held-out predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from densify._core.arrays import Floats
from densify._core.kernel_machine.held_out import brier_total
from densify._core.kernel_machine.points import evenly_spaced
from densify._core.kernel_machine.problem import Patch, Problem
from densify._core.splitting import Split
from densify._core.tuning import Trial
from densify._core.workers import map_blocks

RIDGE_ROWS = 600  # of a fit that only serves to choose the ridge
RIDGES = (0.0015, 0.006, 0.025, 0.1, 0.4, 1.6, 6.4)
USUAL_RIDGE = 0.1
LEAST_ERROR_GAIN = 1e-5  # Relative gains below this are rounding.


@dataclass(frozen=True)
class Ridge:
    """The λ that was chosen, and those that were tried."""

    value: float
    trials: tuple[Trial, ...]


def ridge_for_splits(problem: Problem, splits: Sequence[Split], metrics: list[Floats]) -> Ridge:
    """The best ridge for the test sides, each in the metric that was learned without it."""
    patches = []
    for split, metric in zip(splits, metrics, strict=True):
        judged = evenly_spaced(split.test, RIDGE_ROWS)
        others = evenly_spaced(split.train, RIDGE_ROWS - len(judged))
        patches.append(problem.patch(metric, others, judged))
    return best_ridge(problem, patches)


def best_ridge(problem: Problem, patches: Sequence[Patch]) -> Ridge:
    """The ridge with the least held-out Brier score at the judged points of these patches."""
    mass = sum(problem.points.mass[patch.judged].sum() for patch in patches)
    scores: dict[float, float] = {}

    def score(step: int) -> float:
        ridge = RIDGES[step]
        if ridge not in scores:
            errors = map_blocks(partial(_ridge_error, problem, ridge), patches, "Tuning")
            scores[ridge] = float(sum(errors) / mass)
        return scores[ridge]

    best = RIDGES[_downhill(score, RIDGES.index(USUAL_RIDGE), len(RIDGES))]
    name = problem.design.name
    trials = [Trial({"sum": name, "ridge": ridge}, scores[ridge]) for ridge in sorted(scores)]
    return Ridge(best, tuple(trials))


def _ridge_error(problem: Problem, ridge: float, patch: Patch) -> float:
    scores = problem.case_scores(patch, problem.fit(patch, ridge))
    return brier_total(problem.points, patch.judged, scores)


def _downhill(error: Callable[[int], float], step: int, steps: int) -> int:
    for direction in (1, -1):
        while 0 <= step + direction < steps:
            if error(step + direction) >= error(step) * (1 - LEAST_ERROR_GAIN):
                break
            step += direction
    return step
