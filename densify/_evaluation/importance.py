"""Permutation importance: the rise in a model's held-out loss when one column is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.ordering import shuffled_order, subsample
from densify._core.tasks import run_tasks
from densify._core.weights import RowWeights
from densify._data.results import Results
from densify._data.supervised import Targets
from densify._evaluation.outcomes import Learner, ScoredRows
from densify._evaluation.plan import Folding
from densify._evaluation.uncertainty import spread_of_mean
from densify._feedback import collected_warnings
from densify._models.supervised import SupervisedModel

MOST_ROWS_SCORED = 10_000
WANTED_SHUFFLED_ROWS = 5_000  # A short table is shuffled several times, to get about so many.
MOST_SHUFFLES = 100
ROUNDING_NOISE = 1e-13  # of the largest loss. A column that is ignored should get exactly 0.


@dataclass(frozen=True)
class Shuffles:
    """Which row lends each row its value.

    The lenders are all the rows, not just a fold's, which may be one row or one subject.
    """

    x: Floats
    targets: Targets
    lenders: Ints  # one row per shuffle
    scored: Bools

    @classmethod
    def of(cls, x: Floats, targets: Targets, weights: RowWeights, seed: int) -> "Shuffles":
        """A row lends as often as its mass says, so without weights each is a permutation."""
        strata = targets.values if targets.labels else None
        rng, order = np.random.default_rng(seed), shuffled_order(x, seed, strata)
        shuffles = int(np.clip(WANTED_SHUFFLED_ROWS // len(x), 1, MOST_SHUFFLES))
        ends = np.cumsum(weights.mass[order]) * len(x) / weights.size
        lenders = np.empty((shuffles, len(x)), np.intp)
        for number, own in enumerate(lenders):
            marks = np.arange(len(x)) + (number + 0.5) / shuffles
            own[order] = order[rng.permutation(np.searchsorted(ends, marks))]
        scored = np.zeros(len(x), bool)
        scored[subsample(x, MOST_ROWS_SCORED, strata)] = True
        return cls(x, targets, lenders, scored)


@dataclass(frozen=True)
class LossRises:
    """The rise in each scored row's loss, with one column per feature."""

    values: Floats
    rows: ScoredRows


@dataclass(frozen=True)
class PermutationImportance:
    """Shuffles each column of rows that a model did not see."""

    learner: Learner[Any, Any]
    shuffles: Shuffles

    def __call__(self, model: SupervisedModel, tested: Ints, rows: ScoredRows) -> LossRises:
        """`tested` are positions among the shuffled rows, and `rows` are theirs."""
        shuffles = self.shuffles
        kept = shuffles.scored[tested]
        tested = tested[kept]
        plain = self.learner.losses(model, shuffles.x[tested], shuffles.targets.take(tested))
        columns = range(shuffles.x.shape[1])
        shuffled = run_tasks(_shuffled_losses, (self, model, tested), columns, "Shuffling columns")
        rises = np.transpose(shuffled) - plain[:, None]
        rises[np.abs(rises) < ROUNDING_NOISE * plain.max(initial=0)] = 0
        return LossRises(rises, rows.take(kept))


def importance_table(names: Sequence[str], parts: Sequence[LossRises], folding: Folding) -> Results:
    """Each column's importance and its standard error, largest first."""
    rows = ScoredRows.joined([part.rows for part in parts])
    by_column = np.vstack([part.values for part in parts]).T
    means = np.array([rows.weights.mean(values) for values in by_column])
    errors = [spread_of_mean(values, rows, folding).standard_error() for values in by_column]
    table = Results.of({"column": np.array(names, object), "importance": means, "se": errors})
    return table.take(np.argsort(-means, kind="stable"))


def _shuffled_losses(
    shared: tuple[PermutationImportance, SupervisedModel, Ints], column: int
) -> Floats:
    test, model, tested = shared
    shuffles, times = test.shuffles, len(test.shuffles.lenders)
    rows = np.tile(tested, times)
    x = shuffles.x[rows]
    x[:, column] = shuffles.x[shuffles.lenders[:, tested].ravel(), column]
    with collected_warnings():  # They would be about rows that the user does not have.
        losses = test.learner.losses(model, x, shuffles.targets.take(rows))
    return np.asarray(losses.reshape(times, len(tested)).mean(axis=0))
