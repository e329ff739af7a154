"""Ranks classifiers, and says how sure the ranking is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._data import cells
from densify._data.labelled import Labelled
from densify._data.roles import NO_ROLES, RoleChoice
from densify._data.table import Table
from densify._errors import DensifyError
from densify._evaluation.comparison import (
    Comparison,
    Entry,
    described,
    per_fold_table,
    ranking_table,
    run_contest,
    specs_by_name,
)
from densify._evaluation.counting import Counting
from densify._evaluation.default_models import default_specs, pick
from densify._evaluation.folds import fit_split, rows_of
from densify._evaluation.metrics import LOWER_IS_BETTER, Outcome, joined
from densify._evaluation.plan import Folding, Plan, Rows
from densify._evaluation.queries import QueryReader
from densify._evaluation.tally import Tally
from densify._evaluation.uncertainty import Spread, spread_of_metric
from densify._models.classifiers import DecisionChoice
from densify._options.settings import Spec
from densify._setting_names import setting

TIED_DIGITS = 12
ALWAYS_SHOWN = ("n", "errors", "accuracy", "balanced_accuracy", "log_loss")


@dataclass(frozen=True)
class _Tested:
    """The rows that are scored: the sample's, or else the query's."""

    x: Floats
    actual: Ints
    counting: Counting
    in_table: Ints  # where each stands in its table


@dataclass(frozen=True)
class _Work:
    data: Labelled
    choice: DecisionChoice
    folding: Folding
    tested: _Tested
    on_query: bool

    def attempt(self, spec: Spec, fold: int) -> Outcome:
        rows, counting = self._test_rows(fold)
        model = fit_split(self.data, spec, self.choice, self.folding.split(fold))
        found = model.predict(self.tested.x[rows])
        return Outcome(self.tested.actual[rows], found.predicted, found.posteriors, counting)

    def reference(self, predicted: Ints, fold: int) -> Outcome:
        """The outcome of predictions that were given, with no posteriors."""
        rows, counting = self._test_rows(fold)
        posteriors = np.full((len(rows), len(self.data.sample.classes)), np.nan)
        return Outcome(self.tested.actual[rows], predicted[rows], posteriors, counting)

    def _test_rows(self, fold: int) -> tuple[Ints, Counting]:
        if self.on_query:
            return np.arange(len(self.tested.actual)), self.tested.counting
        split = self.folding.split(fold)
        return split.test, self.tested.counting.held_out(split, fold)


@dataclass(frozen=True)
class _Standing:
    """A model's scores, and its uncertainty on the metric that ranks."""

    entry: Entry[Outcome]
    scores: dict[str, float]
    spread: Spread


def compare_classifiers(
    table: Table,
    data: Labelled,
    specs: Sequence[Spec],
    choice: DecisionChoice,
    plan: Plan,
    metric: str,
    roles: RoleChoice = NO_ROLES,
) -> Comparison:
    """Without `specs`, the default models are tried."""
    sample, rows = data.sample, rows_of(data.sample)
    decision = choice.for_sample(sample)  # A wrong label is the user's mistake, not a model's.
    folding = plan.folding(rows)
    tested, labels = _tested_rows(data, rows, plan, roles)
    work = _Work(data, choice, folding, tested, plan.query is not None)
    entries = run_contest(work, specs or default_specs(), folding, loud=bool(specs))
    if plan.truth is not None:
        entries.append(_reference(plan.query or table, plan.truth, labels, work))

    standings = [_standing(entry, metric, folding) for entry in entries]
    larger = plan.ranking_folding(rows, folding) if metric == "auc" else None
    if larger is not None:
        standings = _with_auc_from(_Work(data, choice, larger, tested, False), standings)
    standings.sort(key=lambda standing: _rank(standing, metric))

    best = standings[0]
    if not specs:
        standings = _with_pick_first(standings, metric)

    first = next((own.entry for own in standings if own.entry.spec and own.entry.results), None)
    if first is not None and not (specs and first.name == "baseline"):
        tally = Tally.of(joined(first.results[: len(folding.repeats[0])]))
        tally.warn_of_classes_never_predicted(first.name, sample.classes, decision)
    return _comparison(standings, best, metric, folding, plan, rows)


def _tested_rows(
    data: Labelled, rows: Rows, plan: Plan, roles: RoleChoice
) -> tuple[_Tested, list[str]]:
    """The rows to score, and the names of their labels."""
    sample = data.sample
    if plan.query is None:
        return _Tested(sample.x, sample.labels, rows.counting, sample.row_numbers), [
            *sample.classes
        ]
    reader = QueryReader(data.schema, data.target, sample.classes, roles)
    query = reader.read(plan.query, need_labels=True)
    scored = np.flatnonzero(query.actual >= 0)
    if not len(scored):
        raise DensifyError(f"{plan.query.origin.name} has no labelled rows to score")
    tested = _Tested(query.x[scored], query.actual[scored], query.counting.take(scored), scored)
    return tested, query.labels


def _reference(table: Table, name: str, labels: list[str], work: _Work) -> Entry[Outcome]:
    column = table.find(name, setting("truth"))
    coded = cells.coded(table, column)
    given = cells.codes_of(coded.levels, labels, len(labels))[coded.codes][work.tested.in_table]
    results = [work.reference(given, fold) for fold in range(len(work.folding))]
    return Entry(table.names[column], None, results, "reference predictions")


def _standing(entry: Entry[Outcome], metric: str, folding: Folding) -> _Standing:
    names = dict.fromkeys([*ALWAYS_SHOWN, "brier", metric])
    if not entry.results:
        return _Standing(entry, dict.fromkeys(names, math.nan), Spread.of([]))
    outcome = joined(entry.results)
    scores = {name: outcome.metric(name) for name in names}
    for name in ("n", "errors"):
        scores[name] /= len(folding.repeats)
    return _Standing(entry, scores, spread_of_metric(outcome, metric, folding))


def _with_auc_from(work: _Work, standings: list[_Standing]) -> list[_Standing]:
    """The AUC is measured again, on folds that are large enough to rank rows within."""
    specs = specs_by_name([standing.entry for standing in standings])
    entries = run_contest(work, list(specs.values()), work.folding, loud=False)
    again = {entry.name: _standing(entry, "auc", work.folding) for entry in entries}
    updated = []
    for old in standings:
        new = again.get(old.entry.name, old)
        updated.append(_Standing(old.entry, old.scores | {"auc": new.scores["auc"]}, new.spread))
    return updated


def _rank(standing: _Standing, metric: str) -> tuple[float, ...]:
    """Lower is better. Of equal scores, the better probabilities come first."""
    score = standing.scores[metric]
    loss = score if metric in LOWER_IS_BETTER else -score
    losses = [loss, standing.scores["brier"]]
    return tuple(math.inf if math.isnan(own) else round(own, TIED_DIGITS) for own in losses)


def _with_pick_first(standings: list[_Standing], metric: str) -> list[_Standing]:
    """The best of many noisy scores is partly luck, so a close favourite may go first."""
    models = [own for own in standings if own.entry.spec and own.entry.results]
    if not models:
        return standings
    leader = models[0]
    behind = np.abs([own.scores[metric] - leader.scores[metric] for own in models])
    errors = np.array([own.spread.minus(leader.spread).standard_error() for own in models])
    picked = models[pick([own.entry.name for own in models], behind, errors)]
    if picked is leader:
        return standings
    reason = f"put first: it is usually the best, and {leader.entry.name} leads it only by noise"
    note = "; ".join(filter(None, [reason, picked.entry.note]))
    noted = replace(picked, entry=replace(picked.entry, note=note))
    others = [own for own in standings if own is not picked]
    place = next(place for place, own in enumerate(others) if own is leader)
    return [*others[:place], noted, *others[place:]]


def _comparison(
    standings: list[_Standing],
    best: _Standing,
    metric: str,
    folding: Folding,
    plan: Plan,
    rows: Rows,
) -> Comparison:
    entries = [standing.entry for standing in standings]
    shown = list(dict.fromkeys([*ALWAYS_SHOWN, metric]))
    columns = {name: [standing.scores[name] for standing in standings] for name in shown}
    diff = [score - best.scores[metric] for score in columns[metric]]
    diff_se = [standing.spread.minus(best.spread).standard_error() for standing in standings]
    errors = {
        "se": [standing.spread.standard_error() for standing in standings],
        "diff": diff,
        "diff_se": diff_se,
    }
    leading = {name: columns[name] for name in ("n", "errors", "accuracy")}
    reach = best.spread.student_95() * np.nan_to_num(diff_se)
    specs = specs_by_name(entries)
    scored = joined(best.entry.results).counting if best.entry.results else None
    return Comparison(
        ranking_table(entries, leading | errors | columns, plan),
        per_fold_table(
            entries, {name: methodcaller("metric", name) for name in shown}, folding, plan
        ),
        next(iter(specs.values()), None),
        metric,
        np.abs(diff) <= reach + 10.0**-TIED_DIGITS,
        specs,
        described(scored, folding, rows.units()[1]) if scored else "",
    )
