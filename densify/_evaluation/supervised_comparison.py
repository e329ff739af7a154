"""Ranks classifiers, or regressors, by cross-validation or on a test table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.sample import RegressionSample, Sample
from densify._data import cells
from densify._data.preparation import RoleChoice
from densify._data.supervised import TrainingData
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._evaluation import regression
from densify._evaluation.classification import Classification, ClassificationOutcome, Tally
from densify._evaluation.comparison import (
    UNCERTAINTIES,
    Comparison,
    ComparisonChoice,
    Entry,
    Scorecard,
    Standing,
    best_first,
    comparison_of,
    run_models,
)
from densify._evaluation.cross_validation import fit_split, sample_targets
from densify._evaluation.outcomes import Learner, Outcome, ScoredRows
from densify._evaluation.plan import Folding, Plan
from densify._evaluation.queries import QueryReader, QueryRows
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._options.catalogue.evaluation import CLASSIFIER_METRICS, REGRESSOR_METRICS
from densify._options.settings import Spec, expand_specs
from densify._setting_names import setting

# Each kind of model is tried at its defaults. These variants earn their time as well.
CLASSIFIER_VARIANTS = ("lda:shrinkage=auto", "qda:shrinkage=auto")
REGRESSOR_VARIANTS = ("linear:l2=auto",)
# It is the best on most tables, so a small lead over it is more likely luck than merit.
FAVOURITE = "kernel-machine"
STANDARD_ERRORS_TO_WIN = 2.0


@dataclass(frozen=True)
class _Work:
    """Fits each split, and scores its own test rows or else all those of the test table."""

    learner: Learner[Any, Outcome]
    data: TrainingData[Any]
    folding: Folding
    tested: QueryRows
    in_table: Ints  # where each tested row stands in its table
    has_test_table: bool

    def attempt(self, spec: Spec, fold: int) -> Outcome:
        model = fit_split(self.learner, self.data, spec, self.folding.split(fold))
        rows, scored = self.test_rows(fold)
        tested = self.tested
        return self.learner.outcome(model, tested.x[rows], tested.targets.take(rows), scored)

    def test_rows(self, fold: int) -> tuple[Ints, ScoredRows]:
        if self.has_test_table:
            return np.arange(len(self.tested.x)), self.tested.rows
        split = self.folding.split(fold)
        return split.test, self.tested.rows.held_out(split, fold)


def compare_classifiers(
    table: Table,
    data: TrainingData[Sample],
    learner: Classification,
    specs: Sequence[Spec],
    plan: Plan,
    roles: RoleChoice,
    choice: ComparisonChoice,
) -> Comparison:
    """Without `specs`, the default models are tried."""
    metric = _metric(choice, CLASSIFIER_METRICS, "classifiers")
    columns = ("n", "errors", "accuracy", *UNCERTAINTIES, "balanced_accuracy", "log_loss", metric)
    card = Scorecard(metric, metric, columns, tie_breaker="brier")
    # A wrong label in the costs is the user's mistake, and not a model's.
    decision = learner.choice.for_sample(data.sample)
    work = _work(learner, data, plan, roles)
    entries = run_models(work, specs or default_classifiers(), work.folding, loud=bool(specs))
    if roles.truth is not None:
        entries.append(_reference_labels(plan.test_table or table, roles.truth, work))
    standings = [Standing.of(entry, card, work.folding) for entry in entries]
    if metric == "auc" and (larger := plan.ranking_folding(data.sample, work.folding)):
        standings = _with_auc_from(replace(work, folding=larger), standings, card)
    standings = _in_order(standings, card, may_favour=not specs)

    first = next((own.entry for own in standings if own.entry.can_win), None)
    if first is not None and not (specs and first.name == "baseline"):
        outcome = first.outcomes[0].joined(first.outcomes[: len(work.folding.repeats[0])])
        assert isinstance(outcome, ClassificationOutcome)
        Tally.of(outcome).warn_of_classes_never_predicted(first.name, data.classes, decision)
    return comparison_of(standings, card, work.folding, data.sample, choice)


def compare_regressors(
    table: Table,
    data: TrainingData[RegressionSample],
    learner: regression.Regression,
    specs: Sequence[Spec],
    plan: Plan,
    roles: RoleChoice,
    choice: ComparisonChoice,
) -> Comparison:
    """Without `specs`, the default models are tried."""
    metric = _metric(choice, REGRESSOR_METRICS, "regressors")
    card = Scorecard(metric, metric, ("n", "rmse", *UNCERTAINTIES, *regression.METRICS), "pinball")
    work = _work(learner, data, plan, roles)
    tried = specs or expand_specs(REGRESSORS, [*REGRESSORS, *REGRESSOR_VARIANTS])
    entries = run_models(work, tried, work.folding, loud=bool(specs))
    if roles.truth is not None:
        entries.append(_reference_numbers(plan.test_table or table, roles.truth, work))
    standings = [Standing.of(entry, card, work.folding) for entry in entries]
    standings = _in_order(standings, card, may_favour=not specs)
    return comparison_of(standings, card, work.folding, data.sample, choice)


def default_classifiers() -> list[Spec]:
    """The classifiers to compare when none is named."""
    return expand_specs(CLASSIFIERS, [*CLASSIFIERS, *CLASSIFIER_VARIANTS])


def pick(names: list[str], diff: Floats, diff_se: Floats) -> int:
    """Which of the ranked models to put first, given how far each is behind the best score."""
    if FAVOURITE not in names:
        return 0
    place = names.index(FAVOURITE)
    return place if diff[place] <= STANDARD_ERRORS_TO_WIN * diff_se[place] else 0


def _metric(choice: ComparisonChoice, metrics: Sequence[str], models: str) -> str:
    """The first of the metrics is the default."""
    if choice.metric not in (None, *metrics):
        raise OptionError(
            f"{setting('metric')} for {models} must be one of {', '.join(metrics)}, "
            f"not {choice.metric!r}"
        )
    return choice.metric or metrics[0]


def _work(
    learner: Learner[Any, Outcome], data: TrainingData[Any], plan: Plan, roles: RoleChoice
) -> _Work:
    sample, folding = data.sample, plan.folding(data.sample)
    if plan.test_table is None:
        tested = QueryRows(sample.x, sample_targets(data), ScoredRows.of_sample(sample))
        return _Work(learner, data, folding, tested, sample.row_numbers, has_test_table=False)
    reader = QueryReader(data.schema, data.target, data.classes, roles)
    query = reader.read(plan.test_table, need_targets=True)
    in_table = np.flatnonzero(query.targets.present)
    if not len(in_table):
        raise DensifyError(f"{plan.test_table.origin.name} has no labelled rows to score")
    return _Work(learner, data, folding, query.scored(), in_table, has_test_table=True)


def _reference_labels(table: Table, name: str, work: _Work) -> Entry:
    """The entry of predicted labels that were given, which have no posteriors."""
    column, targets = table.find(name, setting("truth")), work.tested.targets
    coded, labels = cells.coded(table, column), targets.labels
    given = cells.codes_of(coded.levels, labels, len(labels))[coded.codes][work.in_table]
    outcomes = []
    for rows, scored in map(work.test_rows, range(len(work.folding))):
        posteriors = np.full((len(rows), len(work.data.classes)), np.nan)
        outcomes.append(
            ClassificationOutcome(
                targets.values[rows], given[rows], posteriors, labels, rows=scored
            )
        )
    return Entry(table.names[column], None, outcomes, "reference predictions")


def _reference_numbers(table: Table, name: str, work: _Work) -> Entry:
    """The entry of predicted means that were given, which have no distribution."""
    column = table.find(name, setting("truth"))
    given, y = cells.numbers(table, column)[work.in_table], work.tested.targets.values
    outcomes = [
        regression.RegressionOutcome.of_means(y[rows], given[rows], scored)
        for rows, scored in map(work.test_rows, range(len(work.folding)))
    ]
    return Entry(table.names[column], None, outcomes, "reference predictions")


def _with_auc_from(work: _Work, standings: list[Standing], card: Scorecard) -> list[Standing]:
    """The AUC is measured again, on folds that are large enough to rank rows within."""
    specs = [own.entry.spec for own in standings if own.entry.spec and own.entry.outcomes]
    entries = run_models(work, specs, work.folding, loud=False)
    again = {entry.name: Standing.of(entry, card, work.folding) for entry in entries}
    updated = []
    for old in standings:
        new = again.get(old.entry.name, old)
        updated.append(Standing(old.entry, old.scores | {"auc": new.scores["auc"]}, new.spread))
    return updated


def _in_order(standings: list[Standing], card: Scorecard, may_favour: bool) -> list[Standing]:
    """Best first. But the best of many noisy scores is partly luck, so a close favourite leads."""
    standings = best_first(standings, card)
    models = [own for own in standings if own.entry.can_win]
    if not (models and may_favour):
        return standings
    leader = models[0]
    behind = np.abs([own.scores[card.metric] - leader.scores[card.metric] for own in models])
    errors = np.array([own.spread.minus(leader.spread).standard_error() for own in models])
    picked = models[pick([own.entry.name for own in models], behind, errors)]
    if picked is leader:
        return standings
    reason = f"put first: it is usually the best, and {leader.entry.name} leads it only by noise"
    others = [own for own in standings if own is not picked]
    place = next(place for place, own in enumerate(others) if own is leader)
    return [*others[:place], picked.with_note(reason), *others[place:]]
