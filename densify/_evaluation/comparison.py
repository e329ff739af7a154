"""Runs several models over the same splits. What both kinds of comparison share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from densify._core.arrays import Bools, Floats
from densify._data.results import Results
from densify._evaluation.counting import Counting
from densify._evaluation.plan import Folding, Plan
from densify._evaluation.running import Announcer, Attempt, FoldTask, FoldWork, run_folds
from densify._feedback import collected_warnings, counted, warn
from densify._options.settings import Spec

Result = TypeVar("Result")


@dataclass(frozen=True)
class Entry(Generic[Result]):
    """One model's results, one for each split. If any split failed it has none."""

    name: str
    spec: Spec | None  # None for a column of reference predictions
    results: list[Result]
    note: str = ""
    seconds: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Comparison:
    """Models in order, best first."""

    ranking: Results
    per_fold: Results | None
    winner: Spec | None
    metric: str
    close: Bools | None = None  # the rows that cannot be told from the best
    specs: Mapping[str, Spec] = field(default_factory=dict)  # by the names in the ranking
    held_out: str = ""  # such as "240 rows in 60 groups"
    truth: tuple[Floats, Floats] | None = None  # the tested rows, and the true density at each

    @property
    def table(self) -> Results:
        """The one that the user asked for."""
        return self.per_fold or self.ranking


def run_contest(
    work: FoldWork[Result], specs: Sequence[Spec], folding: Folding, loud: bool
) -> list[Entry[Result]]:
    """A model's first warning becomes its note; with `loud` it is also passed on."""
    tasks = [FoldTask(spec, fold, may_fail=True) for fold in range(len(folding)) for spec in specs]
    attempts = run_folds(work, tasks, "Comparing models")
    entries = [_entry(spec, attempts[number :: len(specs)]) for number, spec in enumerate(specs)]
    for entry in entries:
        if entry.note and (loud or not entry.results):
            warn(f"{entry.name}: {entry.note}")
    return entries


def specs_by_name(entries: Sequence[Entry[Result]]) -> dict[str, Spec]:
    """The models that did not fail, in order."""
    return {entry.name: entry.spec for entry in entries if entry.spec and entry.results}


def described(counting: Counting, folding: Folding, noun: str) -> str:
    """The rows that were scored. `noun` is what their groups are."""
    rows = counted(counting.size // len(folding.repeats), "row")
    if counting.groups is None or noun != "group":
        return rows
    return f"{rows} in {counted(len(set(counting.groups.tolist())), noun)}"


def ranking_table(
    entries: Sequence[Entry[Result]], scores: Mapping[str, Sequence[float]], plan: Plan
) -> Results:
    """The name of each model, its scores and its note."""
    columns: dict[str, Sequence[Any]] = {"model": [entry.name for entry in entries], **scores}
    columns["note"] = [entry.note for entry in entries]
    if plan.timings:
        columns["seconds"] = [sum(entry.seconds or [math.nan]) for entry in entries]
    return Results.of(columns, exact=["n"])


def per_fold_table(
    entries: Sequence[Entry[Result]],
    measures: Mapping[str, Callable[[Result], float]],
    folding: Folding,
    plan: Plan,
) -> Results | None:
    """One row for each model and split, if the plan asks for it."""
    if not plan.per_fold:
        return None
    rows = []
    for entry in entries:
        for number in range(len(folding)):
            repeat, fold = folding.place(number)
            row: dict[str, Any] = {"model": entry.name, "repeat": repeat + 1, "fold": fold + 1}
            for name, measure in measures.items():
                row[name] = measure(entry.results[number]) if entry.results else math.nan
            row["note"] = entry.note
            if plan.timings:
                row["seconds"] = entry.seconds[number] if entry.seconds else math.nan
            rows.append(row)
    return Results.of({name: [row[name] for row in rows] for name in rows[0]}, exact=["n"])


def _entry(spec: Spec, attempts: Sequence[Attempt[Result]]) -> Entry[Result]:
    seconds = [attempt.seconds for attempt in attempts]
    if failures := [attempt.failure for attempt in attempts if attempt.failure is not None]:
        return Entry(spec.text, spec, [], f"failed: {failures[0]}", seconds)
    with collected_warnings() as warnings:
        Announcer().tell(attempt.remarks for attempt in attempts)
    results = [attempt.result for attempt in attempts if attempt.result is not None]
    return Entry(spec.text, spec, results, warnings[0] if warnings else "", seconds)
