"""What came of predicting held-out rows, whether the target is a label, a number or a density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.sample import Rows
from densify._core.splitting import Split
from densify._core.weights import RowWeights
from densify._data.results import Results
from densify._data.supervised import Targets, TrainingData
from densify._models.supervised import SupervisedModel
from densify._options.settings import Spec


@dataclass(frozen=True)
class ScoredRows:
    """How much each scored row counts, and which rows are not independent of each other."""

    weights: RowWeights
    folds: Ints  # which fit predicted each row
    groups: Ints | None = None

    @classmethod
    def of(cls, weights: RowWeights, groups: Ints | None = None) -> "ScoredRows":
        """For rows that one fit predicts."""
        return cls(weights, np.zeros(weights.rows, np.intp), groups)

    @classmethod
    def of_sample(cls, rows: Rows) -> "ScoredRows":
        """Rows of one group, or of one time, are one piece of evidence."""
        return cls.of(rows.weights, rows.scheme.units())

    @classmethod
    def joined(cls, parts: Sequence["ScoredRows"]) -> "ScoredRows":
        """The rows of all the parts, in order."""
        groups = [part.groups for part in parts if part.groups is not None]
        return cls(
            RowWeights.joined([part.weights for part in parts]),
            np.concatenate([part.folds for part in parts]),
            np.concatenate(groups) if groups else None,
        )

    def take(self, rows: Array | slice) -> "ScoredRows":
        """Some of the rows."""
        groups = None if self.groups is None else self.groups[rows]
        return ScoredRows(self.weights.take(rows), self.folds[rows], groups)

    def held_out(self, split: Split, fold: int) -> "ScoredRows":
        """The rows, or the part of their counts, that a split tests."""
        part = self.take(split.test)
        weights = part.weights.with_counts(split.test_counts)
        return ScoredRows(weights, np.full(weights.rows, fold), part.groups)

    def by_fold(self) -> list[Ints]:
        """The positions of each fold's rows."""
        order = np.argsort(self.folds, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.folds[order])) + 1)


@dataclass(frozen=True)
class Outcome:
    """Targets beside their predictions. Each array in a subclass has one entry per row."""

    rows: ScoredRows = field(kw_only=True)

    def __len__(self) -> int:
        return self.weights.rows

    @property
    def weights(self) -> RowWeights:
        """Those of the rows."""
        return self.rows.weights

    @property
    def mass(self) -> Floats:
        """How much each row counts."""
        return self.weights.mass

    def take(self, rows: Array | slice) -> Self:
        """Some of the rows."""
        arrays: dict[str, Any] = {name: own[rows] for name, own in self._arrays().items()}
        return replace(self, rows=self.rows.take(rows), **arrays)

    def by_fold(self) -> list[Self]:
        """The outcome of each fold's rows."""
        return [self.take(rows) for rows in self.rows.by_fold()]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, in order."""
        arrays: dict[str, Any] = {
            name: np.concatenate([part._arrays()[name] for part in parts])
            for name in parts[0]._arrays()
        }
        return replace(parts[-1], rows=ScoredRows.joined([part.rows for part in parts]), **arrays)

    def by_row(self, metric: str) -> Floats | None:
        """Values whose weighted mean is the metric, or None if it is no such mean."""
        return None

    def metric(self, name: str) -> float:
        """The score of that name. `n` is the number of observations."""
        if name == "n":
            return self.weights.size
        values = self.by_row(name)
        return math.nan if values is None else self.weights.mean(values)

    def _arrays(self) -> dict[str, Array]:
        return {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}


Model = TypeVar("Model", bound=SupervisedModel)
AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)
Model_contra = TypeVar("Model_contra", bound=SupervisedModel, contravariant=True)
Outcome_co = TypeVar("Outcome_co", bound=Outcome, covariant=True)


class Learner(Protocol[Model, Outcome_co]):
    """What differs between classification and regression when a model is fitted and tested."""

    def fit(self, data: TrainingData[Any], spec: Spec) -> Model:
        """Fits the spec's model to the data's sample."""

    def outcome(self, model: Model, x: Floats, targets: Targets, rows: ScoredRows) -> Outcome_co:
        """Predicts rows that all have a target."""

    def losses(self, model: Model, x: Floats, targets: Targets) -> Floats:
        """Each row's loss, for permutation importance."""


class Totals(Protocol):
    """Running sums over predicted rows, which a stream of any length can keep."""

    def plus(self, other: Any) -> Self:
        """The totals of both."""


AnyTotals = TypeVar("AnyTotals", bound=Totals)
Totals_co = TypeVar("Totals_co", bound=Totals, covariant=True)


class RowPredictor(Protocol[Model_contra, Totals_co]):
    """Gives the columns that are written beside each row. It must pickle."""

    def __call__(
        self, model: Model_contra, x: Floats, targets: Targets, weights: RowWeights
    ) -> tuple[Results, Totals_co]:
        """The columns, and the totals of those rows that have a target."""
