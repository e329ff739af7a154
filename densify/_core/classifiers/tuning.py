"""Scoring candidates on held-out training rows, by the Brier score, which is smooth."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from densify._core.arrays import Floats, Ints, softmax
from densify._core.classifiers.base import Trial
from densify._core.ordering import fold_numbers, subsample
from densify._core.workers import map_blocks
from densify._feedback import collected_warnings

FOLDS = 5
NEGLIGIBLE_GAIN = 1e-6

# From training rows, their labels and held-out rows to log scores, for each candidate in turn.
Path = Callable[[Floats, Ints, Floats], Iterable[Floats]]


def brier(probabilities: Floats, labels: Ints) -> Floats:
    """Σ_c (p_c − [y = c])² for each row, halved for two classes to give the usual (p − y)²."""
    own = probabilities[np.arange(len(labels)), labels]
    scores = np.vecdot(probabilities, probabilities) - 2 * own + 1
    return np.asarray(np.maximum(scores, 0) / (2 if probabilities.shape[1] == 2 else 1))


def best_trial(trials: Sequence[Trial]) -> Trial:
    """Of trials that are as good as makes no difference, the first."""
    least = min(trial.score for trial in trials)
    return next(trial for trial in trials if trial.score <= least + NEGLIGIBLE_GAIN)


def cross_validate(
    name: str, values: Sequence[float], path: Path, x: Floats, labels: Ints, most_rows: int
) -> tuple[Trial, ...]:
    """Follows the path in every fold at once, and stops when it has got worse twice running."""
    classes = labels.max() + 1
    picked = subsample(x, most_rows, labels)
    x, labels = x[picked], labels[picked]
    folds = fold_numbers(x, FOLDS, labels=labels)

    def losses(fold: int) -> Iterable[float]:
        held = folds == fold
        present, training_labels = np.unique(labels[~held], return_inverse=True)
        probabilities = np.zeros((held.sum(), classes))
        probabilities[:, present] = 1
        if len(present) < 2:
            yield from (brier(probabilities, labels[held]).sum() for _ in values)
            return
        for scores in path(x[~held], training_labels, x[held]):
            probabilities[:, present] = softmax(scores)
            yield brier(probabilities, labels[held]).sum()

    paths = [iter(losses(fold)) for fold in np.unique(folds)]
    trials: list[Trial] = []
    with collected_warnings():
        for value in values:
            trials.append(
                Trial({name: value}, float(sum(map_blocks(next, paths, "Tuning"))) / len(x))
            )
            if len(trials) > 2 and trials[-3].score < trials[-2].score < trials[-1].score:
                break
    return tuple(trials)
