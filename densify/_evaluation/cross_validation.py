"""Cross-validation: each training row is predicted by a fit that did not see it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Generic, TypeVar

import numpy as np

from densify._core.arrays import Ints
from densify._core.sample import Rows
from densify._core.splitting import Split
from densify._core.tuning import Choice
from densify._data.columns import CodedColumn, NumberColumn
from densify._data.results import Results, stacked
from densify._data.supervised import Targets, TrainingData
from densify._evaluation.importance import PermutationImportance, Shuffles, importance_table
from densify._evaluation.outcomes import (
    AnyOutcome,
    AnyTotals,
    Learner,
    Model,
    RowPredictor,
    ScoredRows,
)
from densify._evaluation.plan import Folding, Plan, units_of
from densify._evaluation.running import Announcer, FoldTask, run_folds
from densify._feedback import counted, notice
from densify._models.supervised import describe
from densify._options.settings import Spec

Result = TypeVar("Result")
NO_FOLD = -1


def sample_targets(data: TrainingData[Any]) -> Targets:
    """The targets of the sample's rows."""
    return data.targets.take(data.table.fitted)


def fit_split(
    learner: Learner[Model, Any], data: TrainingData[Any], spec: Spec, split: Split
) -> Model:
    """Fits a split's training rows. Whatever the model tunes, it tunes on them alone."""
    return learner.fit(replace(data, sample=data.sample.training(split)), spec)


@dataclass(frozen=True)
class _Fold(Generic[Model]):
    """A fold's model, and the rows of the sample that it did not see."""

    number: int
    model: Model
    tested: Ints
    rows: ScoredRows


@dataclass(frozen=True)
class _Work(Generic[Result]):
    """Fits each fold's model and hands it to `test`. One fold past the last fits all the rows."""

    learner: Learner[Any, Any]
    data: TrainingData[Any]
    folding: Folding
    test: Callable[["_Work[Any]", _Fold[Any]], Result]  # It must pickle.

    @cached_property
    def _rows(self) -> ScoredRows:
        return ScoredRows.of_sample(self.data.sample)

    def attempt(self, spec: Spec, fold: int) -> tuple[Result, dict[str, Choice]]:
        """The result of the test, and what the fit chose."""
        if fold < len(self.folding):
            split = self.folding.split(fold)
        else:
            split = Folding.none_out(len(self.data.sample.x)).split(0)
        model = fit_split(self.learner, self.data, spec, split)
        held_out = _Fold(fold, model, split.test, self._rows.held_out(split, fold))
        return self.test(self, held_out), model.chosen


def _outcome_test(work: _Work[Any], fold: _Fold[Any]) -> Any:
    x, targets = work.data.sample.x[fold.tested], sample_targets(work.data).take(fold.tested)
    return work.learner.outcome(fold.model, x, targets, fold.rows)


@dataclass(frozen=True)
class _RowTest(Generic[AnyTotals]):
    """Predicts a fold's rows of the table, with the rows that are in no sample."""

    predictor: RowPredictor[Any, AnyTotals]
    fold_of_unfitted: Ints

    def __call__(self, work: _Work[Any], fold: _Fold[Any]) -> tuple[Ints, Results, AnyTotals]:
        table = work.data.table
        unfitted = np.flatnonzero(self.fold_of_unfitted == fold.number)
        rows = np.r_[work.data.sample.row_numbers[fold.tested], unfitted]
        targets = work.data.targets.take(rows)
        weights = table.roles.weights.take(rows)
        return rows, *self.predictor(fold.model, table.x[rows], targets, weights)


@dataclass(frozen=True)
class _ImportanceTest:
    test: PermutationImportance

    def __call__(self, _: _Work[Any], fold: _Fold[Any]) -> Any:
        return self.test(fold.model, fold.tested, fold.rows)


@dataclass
class CrossValidation(Generic[Model, AnyOutcome]):
    """One model, tested on the folds of its training rows."""

    learner: Learner[Model, AnyOutcome]
    data: TrainingData[Any]
    spec: Spec
    plan: Plan
    announcer: Announcer = field(default_factory=Announcer)

    @cached_property
    def outcome(self) -> AnyOutcome:
        """Every row that a fold tests."""
        return self._outcome(self._folding, quietly=False)

    @cached_property
    def ranking_outcome(self) -> AnyOutcome:
        """The same on folds that are large enough for the AUC."""
        larger = self.plan.ranking_folding(self._sample, self._folding)
        return self.outcome if larger is None else self._outcome(larger, quietly=True)

    def importance(self) -> Results:
        """Each feature's permutation importance."""
        sample, folding = self._sample, self._folding
        shuffles = Shuffles.of(sample.x, sample_targets(self.data), sample.weights, self.plan.seed)
        test = _ImportanceTest(PermutationImportance(self.learner, shuffles))
        parts = self._run(test, folding, len(folding))
        return importance_table(self.data.schema.names, parts, folding)

    def rows(self, predictor: RowPredictor[Model, AnyTotals]) -> tuple[Results, AnyTotals]:
        """The predictions for every row of the table, blank where there is none, and the totals."""
        unfitted = self._folds_of_unfitted_rows()
        fits = max(len(self._folding), int(unfitted.max()) + 1)
        found = self._run(_RowTest(predictor, unfitted), self._folding, fits)
        predicted_rows, tables, totals = zip(*found, strict=True)
        predicted = np.concatenate(predicted_rows)
        places = np.full(len(unfitted), len(predicted))  # that of the blank row
        places[predicted] = np.arange(len(predicted))
        table = stacked([*tables, _blank_row(tables[0])]).take(places)
        return table, reduce(lambda total, more: total.plus(more), totals)

    @property
    def _sample(self) -> Rows:
        sample: Rows = self.data.sample
        return sample

    @cached_property
    def _folding(self) -> Folding:
        return self.plan.folding(self._sample)

    def _outcome(self, folding: Folding, quietly: bool) -> AnyOutcome:
        parts: list[AnyOutcome] = self._run(_outcome_test, folding, len(folding), quietly)
        return parts[0].joined(parts)

    def _folds_of_unfitted_rows(self) -> Ints:
        """A row with no target is predicted from all the sample, or from all of it that is past."""
        table, folds = self.data.table, len(self._folding)
        wanted = ~table.fitted & table.schema.usable(table.x)
        times, fitted_times = table.roles.scheme.times, self._sample.scheme.times
        if times is None or fitted_times is None or not wanted.any():
            return np.where(wanted, folds, NO_FOLD)
        ends = [fitted_times[self._folding.split(fold).train].max() for fold in range(folds)]
        latest_past = np.searchsorted([*ends, fitted_times.max()], times) - 1
        return np.where(wanted & ~np.isnan(times), latest_past, NO_FOLD)

    def _run(
        self,
        test: Callable[[_Work[Any], _Fold[Any]], Result],
        folding: Folding,
        fits: int,
        quietly: bool = False,
    ) -> list[Result]:
        work = _Work(self.learner, self.data, folding, test)
        tasks = [FoldTask(self.spec, fold) for fold in range(fits)]
        attempts = run_folds(work, tasks, "Fitting the folds")
        done = [attempt.result for attempt in attempts if attempt.result is not None]
        if not quietly:
            self.announcer.tell(attempt.remarks for attempt in attempts)
            heading = f"{self.spec.name}, held out in {counted(len(folding), 'fold')}"
            notice(describe(heading + self._kept_together(), [chosen for _, chosen in done]))
        return [result for result, _ in done]

    def _kept_together(self) -> str:
        units, noun = units_of(self._sample)
        if noun == "time":
            return " of time"
        return f" of {counted(units, noun)}" if noun == "group" else ""


def _blank_row(table: Results) -> Results:
    blank_text, blank_number = CodedColumn.constant("", 1), NumberColumn(np.array([np.nan]))
    columns = tuple(blank_text if column.is_text else blank_number for column in table.columns)
    return replace(table, columns=columns)
