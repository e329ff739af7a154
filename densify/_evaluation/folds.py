"""Tests a classifier on its own training rows, each predicted by a fit that did not see it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from densify._core.arrays import Array, Floats, Ints
from densify._core.classifiers.decision import Decision
from densify._core.sample import Sample
from densify._core.splitting import Split
from densify._core.tuning import Choice
from densify._data import cells
from densify._data.labelled import Labelled
from densify._data.schema import Schema
from densify._evaluation.counting import Counting
from densify._evaluation.importance import Rises, Shuffles, mean_rises, rises
from densify._evaluation.metrics import Outcome, joined
from densify._evaluation.plan import Folding, Plan, Rows
from densify._evaluation.queries import Explainer
from densify._evaluation.running import Announcer, FoldTask, run_folds
from densify._feedback import counted, notice
from densify._models.classifiers import (
    ClassifierModel,
    DecisionChoice,
    Predictions,
    describe,
    fit_classifier,
)
from densify._options.settings import Spec

Result = TypeVar("Result")
NO_FOLD = -1


def rows_of(sample: Sample) -> Rows:
    """What the folds need to know of a sample."""
    return Rows(
        sample.x, sample.labels, sample.scheme, sample.weights.relative, sample.weights.counts
    )


def fit_split(data: Labelled, spec: Spec, choice: DecisionChoice, split: Split) -> ClassifierModel:
    """Fits a split's training rows. Whatever the model tunes, it tunes on them alone."""
    return fit_classifier(replace(data, sample=data.sample.training(split)), spec, choice)


@dataclass(frozen=True)
class _HeldOut:
    """A fold's model, and the rows of the sample that it did not see."""

    fold: int
    model: ClassifierModel
    sample: Sample
    rows: Ints
    counting: Counting


@dataclass(frozen=True)
class _Work(Generic[Result]):
    """Fits each fold's model and hands it to `test`. One fold past the last fits all the rows."""

    data: Labelled
    choice: DecisionChoice
    folding: Folding
    test: Callable[[_HeldOut], Result]  # It must pickle.

    @cached_property
    def _counting(self) -> Counting:
        return rows_of(self.data.sample).counting

    def attempt(self, spec: Spec, fold: int) -> tuple[Result, dict[str, Choice]]:
        """The result of the test, and what the fit chose."""
        sample = self.data.sample
        if fold < len(self.folding):
            split = self.folding.split(fold)
        else:
            split = Split(np.arange(len(sample.labels)), np.empty(0, np.intp))
        model = fit_split(self.data, spec, self.choice, split)
        held = _HeldOut(fold, model, sample, split.test, self._counting.held_out(split, fold))
        return self.test(held), model.fit.chosen


def _outcome_of(held: _HeldOut) -> Outcome:
    """A fold's labels beside their predictions."""
    found = held.model.predict(held.sample.x[held.rows])
    return Outcome(held.sample.labels[held.rows], found.predicted, found.posteriors, held.counting)


@dataclass(frozen=True)
class _RowTest:
    """Predicts a fold's rows of the table, with the rows that are in no sample."""

    x: Floats
    fold_of_unfitted: Ints
    explain: Explainer | None

    def __call__(self, held: _HeldOut) -> tuple[Ints, Predictions, dict[str, Array]]:
        unfitted = np.flatnonzero(self.fold_of_unfitted == held.fold)
        rows = np.r_[held.sample.row_numbers[held.rows], unfitted]
        found = held.model.predict(self.x[rows])
        texts = self.explain(held.model, self.x[rows], found.predicted) if self.explain else {}
        return rows, found, texts


@dataclass(frozen=True)
class _ShuffleTest:
    shuffles: Shuffles

    def __call__(self, held: _HeldOut) -> Rises:
        return rises(held.model, self.shuffles, held.rows, held.counting)


@dataclass
class CrossValidation:
    """One model, examined on the folds of its training rows."""

    data: Labelled
    spec: Spec
    choice: DecisionChoice
    plan: Plan
    announcer: Announcer = field(default_factory=Announcer)

    @property
    def model_name(self) -> str:
        """The kind of model."""
        return self.spec.name

    @property
    def schema(self) -> Schema:
        """Its features."""
        return self.data.schema

    @cached_property
    def decision(self) -> Decision:
        """That of a fit on all the rows."""
        return self.choice.for_sample(self.data.sample)

    @property
    def labels(self) -> list[str]:
        """The name of each label's number."""
        return list(self.data.sample.classes)

    @cached_property
    def outcome(self) -> Outcome:
        """Every labelled row that a fold tests."""
        return joined(self._run(_outcome_of, self._folding, len(self._folding)))

    @cached_property
    def ranking_outcome(self) -> Outcome:
        """The same on folds that are large enough for the AUC."""
        larger = self.plan.ranking_folding(self._rows, self._folding)
        if larger is None:
            return self.outcome
        return joined(self._run(_outcome_of, larger, len(larger), quietly=True))

    def importance(self) -> tuple[Floats, Floats]:
        """Each feature's importance, and its standard error."""
        sample = self.data.sample
        shuffles = Shuffles.of(sample.x, sample.labels, self._rows.counting, self.plan.seed)
        parts = self._run(_ShuffleTest(shuffles), self._folding, len(self._folding))
        return mean_rises(parts, self._folding)

    def rows(self, explain: Explainer | None) -> tuple[Outcome, dict[str, Array]]:
        """The predictions for every row of the table, and their explanations."""
        x, sample = self.data.x, self.data.sample
        unfitted = self._folds_of_unfitted_rows()
        fits = max(len(self._folding), int(unfitted.max()) + 1)
        found = Predictions.blank(len(x), len(sample.classes))
        explained: dict[str, Array] = {}
        for rows, own, texts in self._run(_RowTest(x, unfitted, explain), self._folding, fits):
            found.fill(rows, own)
            for name, values in texts.items():
                if name not in explained:
                    explained[name] = np.full(len(x), "", object)
                explained[name][rows] = values
        actual, weights = np.full(len(x), cells.NO_LABEL), np.ones(len(x))
        actual[self.data.fitted] = sample.labels
        if sample.weights.relative is not None:
            weights[self.data.fitted] = sample.weights.relative
        counting = Counting.of(len(x), weights)
        return Outcome(actual, found.predicted, found.posteriors, counting), explained

    @cached_property
    def _rows(self) -> Rows:
        return rows_of(self.data.sample)

    @cached_property
    def _folding(self) -> Folding:
        return self.plan.folding(self._rows)

    def _folds_of_unfitted_rows(self) -> Ints:
        """A row with no label is predicted from all the sample, or from all of it that is past."""
        data, folds = self.data, len(self._folding)
        wanted = ~data.fitted & data.schema.usable(data.x)
        fitted_times = data.sample.scheme.times
        if data.times is None or fitted_times is None or not wanted.any():
            return np.where(wanted, folds, NO_FOLD)
        ends = [fitted_times[self._folding.split(fold).train].max() for fold in range(folds)]
        latest_past = np.searchsorted([*ends, fitted_times.max()], data.times) - 1
        return np.where(wanted & ~np.isnan(data.times), latest_past, NO_FOLD)

    def _run(
        self, test: Callable[[_HeldOut], Result], folding: Folding, fits: int, quietly: bool = False
    ) -> list[Result]:
        work = _Work(self.data, self.choice, folding, test)
        tasks = [FoldTask(self.spec, fold) for fold in range(fits)]
        attempts = run_folds(work, tasks, "Predicting out of fold")
        done = [attempt.result for attempt in attempts if attempt.result is not None]
        if not quietly:
            self.announcer.tell(attempt.remarks for attempt in attempts)
            heading = f"{self.spec.name}, held out in {counted(len(folding), 'fold')}"
            notice(describe(heading + self._kept_together(), [chosen for _, chosen in done]))
        return [result for result, _ in done]

    def _kept_together(self) -> str:
        units, noun = self._rows.units()
        if noun == "time":
            return " of time"
        return f" of {counted(units, noun)}" if noun == "group" else ""
