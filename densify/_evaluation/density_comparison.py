"""Ranks density estimators by held-out likelihood, or by their distance from a known truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.sample import Rows
from densify._data import cells
from densify._data.preparation import RoleChoice, read_roles
from densify._data.supervised import with_duplicates_grouped
from densify._data.table import Table
from densify._errors import DensifyError
from densify._evaluation.comparison import (
    Comparison,
    ComparisonChoice,
    Entry,
    Scorecard,
    Standing,
    best_first,
    comparison_of,
    run_models,
)
from densify._evaluation.outcomes import Outcome, ScoredRows
from densify._evaluation.plan import Folding, Plan
from densify._evaluation.queries import role_columns
from densify._models.densities.fitting import DensityData
from densify._models.densities.model import DENSITIES
from densify._options.settings import Spec, expand_specs
from densify._setting_names import setting

COLUMNS = ("n", "log_likelihood", "se", "rmse")


@dataclass(frozen=True)
class DensityOutcome(Outcome):
    """Held-out log densities beside the true densities, which may be NaN."""

    log_density: Floats
    truth: Floats

    def by_row(self, metric: str) -> Floats | None:
        return self.log_density if metric == "log_likelihood" else None

    def metric(self, name: str) -> float:
        if name == "rmse":
            return math.sqrt(self.weights.mean((np.exp(self.log_density) - self.truth) ** 2))
        return super().metric(name)


@dataclass(frozen=True)
class _Tested:
    """The rows that are scored: the fitted ones, or else those of the test table."""

    x: Floats
    truth: Floats
    rows: ScoredRows


@dataclass(frozen=True)
class _Work:
    data: DensityData
    fitted: Ints  # the rows of the table that the folds number
    folding: Folding
    tested: _Tested
    has_test_table: bool
    refusals: dict[str, str]  # why a model cannot be fitted to this table at all

    def attempt(self, spec: Spec, fold: int) -> DensityOutcome:
        if spec.text in self.refusals:
            raise DensifyError(self.refusals[spec.text])
        split = self.folding.split(fold)
        training, counts = np.zeros(len(self.data.x), bool), None
        training[self.fitted[split.train]] = True
        if split.train_counts is not None:
            counts = np.zeros(len(training), np.intp)
            counts[self.fitted[split.train]] = split.train_counts
        model = self.data.fit(spec, training, counts)

        x, truth, rows = self.tested.x, self.tested.truth, self.tested.rows
        if not self.has_test_table:
            x, truth, rows = x[split.test], truth[split.test], rows.held_out(split, fold)
        # A point mass is the same in every model, and its infinite density would hide the rest.
        smooth = ~self.data.on_point_mass(x)
        log_density = model.log_density(x[smooth]) if smooth.any() else np.empty(0)
        return DensityOutcome(log_density, truth[smooth], rows=rows.take(smooth))


def compare_densities(
    table: Table,
    data: DensityData,
    specs: Sequence[Spec],
    plan: Plan,
    roles: RoleChoice,
    choice: ComparisonChoice,
) -> Comparison:
    """Without `specs`, the bandwidth rules and a few other estimators are tried."""
    rows = with_duplicates_grouped(data.prepared.rows)
    folding = plan.folding(rows)
    if plan.test_table is None:
        truth = _truth(table, roles.truth, rows.row_numbers)
        tested = _Tested(rows.x, truth, ScoredRows.of_sample(rows))
    else:
        tested = _test_rows(plan.test_table, data, roles)
    tried = specs or _default_specs(data, rows)
    refusals = _refusals(table, data, tried)
    work = _Work(data, rows.row_numbers, folding, tested, plan.test_table is not None, refusals)
    entries = run_models(work, tried, folding, loud=bool(specs))

    has_truth = roles.truth is not None
    card = Scorecard("rmse" if has_truth else "log_likelihood", "log_likelihood", COLUMNS)
    with np.errstate(over="ignore", invalid="ignore"):
        standings = [Standing.of(_annotated(own, has_truth), card, folding) for own in entries]
        comparison = comparison_of(best_first(standings, card), card, folding, rows, choice)
    return replace(comparison, truth=(tested.x, tested.truth)) if has_truth else comparison


def _test_rows(table: Table, data: DensityData, choice: RoleChoice) -> _Tested:
    x, schema = data.matrix(table), data.schema
    usable = schema.usable(x)
    roles = read_roles(table, role_columns(table, schema, choice), schema.missing, usable)
    rows = np.flatnonzero(usable & roles.counted)
    if not len(rows):
        raise DensifyError(f"{table.origin.name} has no rows to score")
    scored = ScoredRows.of(roles.weights, roles.scheme.groups).take(rows)
    return _Tested(x[rows], _truth(table, choice.truth, rows), scored)


def _truth(table: Table, name: str | None, rows: Ints) -> Floats:
    if name is None:
        return np.full(len(rows), np.nan)
    column = table.find(name, setting("truth"))
    truth = cells.numbers(table, column)[rows]
    if (bad := ~(truth >= 0)).any():
        place = table.place(rows[bad][0], column)
        raise DensifyError(f"{place}: {setting('truth')} must be a density")
    return truth


def _refusals(table: Table, data: DensityData, specs: Sequence[Spec]) -> dict[str, str]:
    refusals = {}
    for spec in specs:
        try:
            data.require_within_bounds(table, spec)
        except DensifyError as error:
            refusals[spec.text] = str(error)
    return refusals


def _default_specs(data: DensityData, rows: Rows) -> list[Spec]:
    names = ["parzen:bandwidth=auto,scott,silverman,lscv,mlcv"]
    if data.transform.geo:
        return expand_specs(DENSITIES, [*names, "parzen:adaptive=true"])
    names.append("parzen:bandwidth=sj" if data.x.shape[1] == 1 else "parzen:covariance=full")
    names.append("parzen:adaptive=true")
    wraps = any(axis.period is not None for axis in data.transform.axes)
    if rows.weights.relative is None and data.point_mass is None and not wraps:
        names.append("knn-density")
    return expand_specs(DENSITIES, names)


def _annotated(entry: Entry, has_truth: bool) -> Entry:
    if entry.outcomes and entry.spec is not None and entry.spec.name == "knn-density":
        note = "its likelihood is not comparable, as its mass is not 1"
        return replace(entry, note=note, is_ranked=has_truth)
    if any(outcome.metric("log_likelihood") == -math.inf for outcome in entry.outcomes):
        return replace(entry, note="some held-out rows lie outside every kernel")
    return entry
