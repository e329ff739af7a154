"""Ranks models on the same held-out rows, and says how sure the ranking is.

Classifiers, regressors and densities all come here as one outcome for each model and split.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from densify._core.arrays import Bools, Floats
from densify._core.sample import Rows
from densify._data.results import Results
from densify._evaluation.outcomes import Outcome, ScoredRows
from densify._evaluation.plan import Folding, units_of
from densify._evaluation.running import Announcer, Attempt, FoldTask, FoldWork, run_folds
from densify._evaluation.uncertainty import Spread, spread_of_metric
from densify._feedback import collected_warnings, counted, warn
from densify._options.settings import Spec

LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mae", "pinball")
UNCERTAINTIES = ("se", "diff", "diff_se")
TOTALS = ("n", "errors")  # These add up over the repeats, so they are given per repeat.
TIED_DIGITS = 12


@dataclass(frozen=True)
class ComparisonChoice:
    """What the user wants of a comparison."""

    metric: str | None = None
    per_fold: bool = False
    timings: bool = False


@dataclass(frozen=True)
class Scorecard:
    """The scores of one kind of model."""

    metric: str  # ranks the models
    measured: str  # has its standard error given
    columns: tuple[str, ...]  # of the ranking: scores and UNCERTAINTIES, in order
    tie_breaker: str = "n"

    @property
    def scores(self) -> list[str]:
        """The names of the scores that are shown."""
        return [name for name in dict.fromkeys(self.columns) if name not in UNCERTAINTIES]


@dataclass(frozen=True)
class Entry:
    """One model's outcomes, one for each split. If any split failed it has none."""

    name: str
    spec: Spec | None  # None for a column of reference predictions
    outcomes: Sequence[Outcome]
    note: str = ""
    seconds: list[float] = field(default_factory=list)
    is_ranked: bool = True  # False if the metric would be unfair to the others

    @property
    def can_win(self) -> bool:
        """Whether it is a model with a fair score."""
        return self.spec is not None and bool(self.outcomes) and self.is_ranked


@dataclass(frozen=True)
class Standing:
    """A model's scores, and the uncertainty of the one that is measured."""

    entry: Entry
    scores: dict[str, float]
    spread: Spread

    @classmethod
    def of(cls, entry: Entry, card: Scorecard, folding: Folding) -> "Standing":
        """Scores an entry."""
        names = dict.fromkeys([*card.scores, card.tie_breaker])
        if not entry.outcomes:
            return cls(entry, dict.fromkeys(names, math.nan), Spread.of([]))
        outcome = entry.outcomes[0].joined(entry.outcomes)
        scores = {name: outcome.metric(name) for name in names}
        for name in scores.keys() & TOTALS:
            scores[name] /= len(folding.repeats)
        return cls(entry, scores, spread_of_metric(outcome, card.measured, folding))

    def with_note(self, note: str) -> "Standing":
        """With this note before its own."""
        both = "; ".join(filter(None, [note, self.entry.note]))
        return replace(self, entry=replace(self.entry, note=both))


@dataclass(frozen=True)
class Comparison:
    """Models in order, best first."""

    ranking: Results
    per_fold: Results | None
    winner: Spec | None
    metric: str
    measured: str  # the score that `se` belongs to
    close: Bools | None = None  # the rows that cannot be told from the best
    specs: Mapping[str, Spec] = field(default_factory=dict)  # by the names in the ranking
    held_out: str = ""  # such as "240 rows in 60 groups"
    truth: tuple[Floats, Floats] | None = None  # the tested rows, and the true density at each

    @property
    def table(self) -> Results:
        """The one that the user asked for."""
        return self.per_fold or self.ranking


def run_models(
    work: FoldWork[Outcome], specs: Sequence[Spec], folding: Folding, loud: bool
) -> list[Entry]:
    """A model's first warning becomes its note; with `loud` it is also passed on."""
    tasks = [FoldTask(spec, fold, may_fail=True) for fold in range(len(folding)) for spec in specs]
    attempts = run_folds(work, tasks, "Comparing models")
    entries = [_entry(spec, attempts[number :: len(specs)]) for number, spec in enumerate(specs)]
    for entry in entries:
        if entry.note and (loud or not entry.outcomes):
            warn(f"{entry.name}: {entry.note}")
    return entries


def best_first(standings: Sequence[Standing], card: Scorecard) -> list[Standing]:
    """Failed models follow the others, and those that are not ranked come last."""

    def rank(standing: Standing) -> tuple[bool, bool, float, float]:
        entry, scores = standing.entry, standing.scores
        if not entry.is_ranked:
            return True, False, 0, 0
        first, second = (_loss(name, scores[name]) for name in (card.metric, card.tie_breaker))
        return False, not entry.outcomes, first, second

    return sorted(standings, key=rank)


def comparison_of(
    standings: Sequence[Standing],
    card: Scorecard,
    folding: Folding,
    rows: Rows,
    choice: ComparisonChoice,
) -> Comparison:
    """The tables of these standings, in this order. Differences are from the best score."""
    entries, best = [own.entry for own in standings], best_first(standings, card)[0]
    values = {name: [own.scores[name] for own in standings] for name in card.scores}
    values["se"] = [own.spread.standard_error() for own in standings]
    close = None
    if "diff" in card.columns:
        best_score = best.scores[card.metric]
        values["diff"] = [score - best_score for score in values[card.metric]]
        values["diff_se"] = [own.spread.minus(best.spread).standard_error() for own in standings]
        reach = best.spread.student_95() * np.nan_to_num(values["diff_se"])
        close = np.abs(values["diff"]) <= reach + abs(best_score) * 10.0**-TIED_DIGITS
    columns: dict[str, Sequence[Any]] = {"model": [entry.name for entry in entries]}
    columns |= {name: values[name] for name in card.columns}
    columns["note"] = [entry.note for entry in entries]
    if choice.timings:
        columns["seconds"] = [sum(entry.seconds or [math.nan]) for entry in entries]
    return Comparison(
        Results.of(columns, exact=["n"]),
        _per_fold_table(entries, card, folding, choice) if choice.per_fold else None,
        next((entry.spec for entry in entries if entry.can_win), None),
        card.metric,
        card.measured,
        close,
        {entry.name: entry.spec for entry in entries if entry.spec and entry.outcomes},
        _held_out(entries, folding, rows),
    )


def _entry(spec: Spec, attempts: Sequence[Attempt[Outcome]]) -> Entry:
    seconds = [attempt.seconds for attempt in attempts]
    if failures := [attempt.failure for attempt in attempts if attempt.failure is not None]:
        return Entry(spec.text, spec, [], f"failed: {failures[0]}", seconds)
    with collected_warnings() as warnings:
        Announcer().tell(attempt.remarks for attempt in attempts)
    outcomes = [attempt.result for attempt in attempts if attempt.result is not None]
    return Entry(spec.text, spec, outcomes, warnings[0] if warnings else "", seconds)


def _loss(metric: str, score: float) -> float:
    """Lower is better, and scores that differ only by rounding are equal."""
    if math.isnan(score):
        return math.inf
    rounded = float(f"{score:.{TIED_DIGITS}g}")
    return rounded if metric in LOWER_IS_BETTER else -rounded


def _per_fold_table(
    entries: Sequence[Entry], card: Scorecard, folding: Folding, choice: ComparisonChoice
) -> Results:
    rows = []
    for entry in entries:
        for number in range(len(folding)):
            repeat, fold = folding.place(number)
            row: dict[str, Any] = {"model": entry.name, "repeat": repeat + 1, "fold": fold + 1}
            for name in card.scores:
                row[name] = entry.outcomes[number].metric(name) if entry.outcomes else math.nan
            row["note"] = entry.note
            if choice.timings:
                row["seconds"] = entry.seconds[number] if entry.seconds else math.nan
            rows.append(row)
    return Results.of({name: [row[name] for row in rows] for name in rows[0]}, exact=["n"])


def _held_out(entries: Sequence[Entry], folding: Folding, rows: Rows) -> str:
    """The rows that were scored, in words."""
    outcomes = next((entry.outcomes for entry in entries if entry.outcomes), None)
    if outcomes is None:
        return ""
    scored = ScoredRows.joined([outcome.rows for outcome in outcomes])
    words = counted(scored.weights.size // len(folding.repeats), "row")
    if scored.groups is None or units_of(rows)[1] != "group":
        return words
    return f"{words} in {counted(len(np.unique(scored.groups)), 'group')}"
