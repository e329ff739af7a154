"""How much a model needs each column: the rise in Brier score when that column is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.ordering import shuffled_order, subsample
from densify._core.tasks import run_tasks
from densify._evaluation.counting import Counting
from densify._evaluation.metrics import brier_by_row
from densify._evaluation.plan import Folding
from densify._evaluation.uncertainty import spread_of_mean
from densify._feedback import collected_warnings
from densify._models.classifiers import ClassifierModel

MOST_ROWS_SCORED = 10_000
WANTED_SHUFFLED_ROWS = 5_000  # A short table is shuffled several times, to get about so many.
MOST_SHUFFLES = 100
ROUNDING_NOISE = 1e-13  # A column that the model ignores should get exactly 0.


@dataclass(frozen=True)
class Shuffles:
    """Which row lends each row its value.

    The lenders are all the rows, not just a fold's, which may be one row or one subject.
    """

    x: Floats
    actual: Ints
    lenders: Ints  # one row per shuffle
    scored: Bools

    @classmethod
    def of(cls, x: Floats, actual: Ints, counting: Counting, seed: int) -> "Shuffles":
        """A row lends as often as its mass says, so without weights each is a permutation."""
        rng, order = np.random.default_rng(seed), shuffled_order(x, seed, actual)
        shuffles = int(np.clip(WANTED_SHUFFLED_ROWS // len(x), 1, MOST_SHUFFLES))
        ends = np.cumsum(counting.mass[order]) * len(x) / counting.size
        lenders = np.empty((shuffles, len(x)), np.intp)
        for number, own in enumerate(lenders):
            marks = np.arange(len(x)) + (number + 0.5) / shuffles
            own[order] = order[rng.permutation(np.searchsorted(ends, marks))]
        scored = np.zeros(len(x), bool)
        scored[subsample(x, MOST_ROWS_SCORED, actual)] = True
        return cls(x, actual, lenders, scored)


@dataclass(frozen=True)
class Rises:
    """The rise in each scored row's Brier score, with one column per feature."""

    values: Floats
    counting: Counting


@dataclass(frozen=True)
class _Test:
    model: ClassifierModel
    shuffles: Shuffles
    rows: Ints


def rises(model: ClassifierModel, shuffles: Shuffles, rows: Ints, counting: Counting) -> Rises:
    """For rows that the model did not see. `counting` is theirs."""
    kept = shuffles.scored[rows]
    test = _Test(model, shuffles, rows[kept])
    plain = brier_by_row(
        model.predict(shuffles.x[test.rows]).posteriors, shuffles.actual[test.rows]
    )
    shuffled = run_tasks(_shuffled_brier, test, range(shuffles.x.shape[1]), "Shuffling columns")
    return Rises(np.transpose(shuffled) - plain[:, None], counting.take(kept))


def mean_rises(parts: Sequence[Rises], folding: Folding) -> tuple[Floats, Floats]:
    """Each column's importance, and its standard error."""
    counting = Counting.joined([part.counting for part in parts])
    by_column = np.vstack([part.values for part in parts]).T
    by_column[np.abs(by_column) < ROUNDING_NOISE] = 0
    means = [counting.mean(values) for values in by_column]
    errors = [spread_of_mean(values, counting, folding).standard_error() for values in by_column]
    return np.array(means), np.array(errors)


def _shuffled_brier(test: _Test, column: int) -> Floats:
    shuffles, times = test.shuffles, len(test.shuffles.lenders)
    rows = np.tile(test.rows, times)
    x = shuffles.x[rows]
    x[:, column] = shuffles.x[shuffles.lenders[:, test.rows].ravel(), column]
    with collected_warnings():  # They would be about rows that the user does not have.
        scores = brier_by_row(test.model.predict(x).posteriors, shuffles.actual[rows])
    return np.asarray(scores.reshape(times, len(test.rows)).mean(axis=0))
