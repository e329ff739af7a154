"""Ranks density estimators by held-out likelihood, or by their distance from a known truth."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._core.splitting import Scheme
from densify._data import cells
from densify._data.labelled import copies_together
from densify._data.roles import RoleChoice, read_roles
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
from densify._evaluation.plan import Folding, Plan, Rows
from densify._evaluation.queries import counted_rows, role_columns
from densify._evaluation.uncertainty import spread_of_mean
from densify._models.densities.fitting import DensityData
from densify._models.densities.registry import DENSITIES
from densify._options.settings import Spec, expand_specs
from densify._setting_names import setting


@dataclass(frozen=True)
class _HeldOut:
    log_density: Floats
    truth: Floats
    counting: Counting

    def size(self) -> int:
        return self.counting.size

    def log_likelihood(self) -> float:
        return self.counting.mean(self.log_density)

    def rmse(self) -> float:
        return math.sqrt(self.counting.mean((np.exp(self.log_density) - self.truth) ** 2))


_MEASURES: dict[str, Callable[[_HeldOut], float]] = {
    "n": _HeldOut.size,
    "log_likelihood": _HeldOut.log_likelihood,
    "rmse": _HeldOut.rmse,
}


@dataclass(frozen=True)
class _Tested:
    """The rows that are scored: the fitted ones, or else the query's."""

    x: Floats
    truth: Floats
    counting: Counting


@dataclass(frozen=True)
class _Work:
    data: DensityData
    fitted: Ints  # the rows of the table that the folds number
    folding: Folding
    tested: _Tested
    on_query: bool
    refusals: dict[str, str]  # why a model cannot be fitted to this table at all

    def attempt(self, spec: Spec, fold: int) -> _HeldOut:
        if spec.text in self.refusals:
            raise DensifyError(self.refusals[spec.text])
        split = self.folding.split(fold)
        training, copies = np.zeros(len(self.data.x), bool), None
        training[self.fitted[split.train]] = True
        if split.train_counts is not None:
            copies = np.zeros(len(training))
            copies[self.fitted[split.train]] = split.train_counts
        model = self.data.fit(spec, training, copies)
        x, truth, counting = self.tested.x, self.tested.truth, self.tested.counting
        if not self.on_query:
            x, truth, counting = x[split.test], truth[split.test], counting.held_out(split, fold)
        # A point mass is the same in every model, and its infinite density would hide the rest.
        smooth = ~self.data.on_point_mass(x)
        log_density = model.log_density(x[smooth]) if smooth.any() else np.empty(0)
        return _HeldOut(log_density, truth[smooth], counting.take(smooth))


def compare_densities(
    table: Table, data: DensityData, specs: Sequence[Spec], plan: Plan, roles: RoleChoice
) -> Comparison:
    """Without `specs`, the bandwidth rules and a few other estimators are tried."""
    fitted, rows = _fitted_rows(table, data, roles)
    folding = plan.folding(rows)
    if plan.query is None:
        tested = _Tested(rows.x, _truth(table, plan.truth, fitted), rows.counting)
    else:
        tested = _query_rows(plan.query, data, plan.truth, roles)
    tried = specs or _default_specs(data)
    work = _Work(
        data, fitted, folding, tested, plan.query is not None, _refusals(table, data, tried)
    )
    entries = run_contest(work, tried, folding, loud=bool(specs))
    with np.errstate(over="ignore", invalid="ignore"):
        comparison = _ranked([_annotated(entry) for entry in entries], folding, plan, rows)
    return comparison if plan.truth is None else replace(comparison, truth=(tested.x, tested.truth))


def _fitted_rows(table: Table, data: DensityData, choice: RoleChoice) -> tuple[Ints, Rows]:
    """Their places in the table, and what the folds need to know of them."""
    usable = data.groups >= 0
    roles = read_roles(
        table, choice.columns(table), data.schema.missing, usable, choice.date_format
    )
    fitted = np.flatnonzero(usable & roles.complete)
    if not len(fitted):
        raise DensifyError(f"no row of {table.origin.name} has a value for {setting('time')}")
    x = data.x[fitted]
    weights = None if data.weights is None else data.weights[fitted]
    copies = None if data.copies is None else data.copies[fitted].astype(np.intp)
    scheme = Scheme(roles.groups, roles.times).subset(fitted)
    if roles.groups is None and roles.times is None:
        scheme = copies_together(x, None, copies)
    return fitted, Rows(x, None, scheme, weights, copies)


def _query_rows(query: Table, data: DensityData, truth: str | None, choice: RoleChoice) -> _Tested:
    x, schema = data.matrix(query), data.schema
    usable = schema.usable(x)
    roles = read_roles(query, role_columns(query, schema, choice), schema.missing, usable)
    scored, counting = counted_rows(roles, usable)
    rows = np.flatnonzero(scored)
    if not len(rows):
        raise DensifyError(f"{query.origin.name} has no rows to score")
    return _Tested(x[rows], _truth(query, truth, rows), counting.take(rows))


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


def _default_specs(data: DensityData) -> list[Spec]:
    names = ["parzen:bandwidth=auto,scott,silverman,lscv,mlcv"]
    names.append("parzen:bandwidth=sj" if data.x.shape[1] == 1 else "parzen:covariance=full")
    names.append("parzen:adaptive=true")
    wraps = any(axis.period is not None for axis in data.transform.axes)
    if data.weights is None and data.point_mass is None and not wraps:
        names.append("knn-density")
    return expand_specs(DENSITIES, names)


def _is_knn(entry: Entry[_HeldOut]) -> bool:
    return entry.spec is not None and entry.spec.name == "knn-density"


def _annotated(entry: Entry[_HeldOut]) -> Entry[_HeldOut]:
    if entry.results and _is_knn(entry):
        return replace(entry, note="its likelihood is not comparable, as its mass is not 1")
    if any(result.log_likelihood() == -math.inf for result in entry.results):
        return replace(entry, note="some held-out rows lie outside every window")
    return entry


def _joined(parts: Sequence[_HeldOut]) -> _HeldOut:
    return _HeldOut(
        np.concatenate([part.log_density for part in parts]),
        np.concatenate([part.truth for part in parts]),
        Counting.joined([part.counting for part in parts]),
    )


def _scores(entry: Entry[_HeldOut], folding: Folding) -> dict[str, float]:
    if not entry.results:
        return dict.fromkeys(["n", "log_likelihood", "se", "rmse"], math.nan)
    whole = _joined(entry.results)
    return {
        "n": whole.size() / len(folding.repeats),
        "log_likelihood": whole.log_likelihood(),
        "se": spread_of_mean(whole.log_density, whole.counting, folding).standard_error(),
        "rmse": whole.rmse(),
    }


def _ranked(entries: list[Entry[_HeldOut]], folding: Folding, plan: Plan, rows: Rows) -> Comparison:
    """Models that the metric cannot rank come last, and of those the failed ones first."""
    scores = {entry.name: _scores(entry, folding) for entry in entries}
    ranked = [entry for entry in entries if entry.results]
    if plan.truth is None:
        ranked = [entry for entry in ranked if not _is_knn(entry)]
        ranked.sort(key=lambda entry: -scores[entry.name]["log_likelihood"])
    else:
        ranked.sort(key=lambda entry: scores[entry.name]["rmse"])
    names = {entry.name for entry in ranked}
    entries = ranked + sorted((entry for entry in entries if entry.name not in names), key=_is_knn)
    columns = {
        name: [scores[entry.name][name] for entry in entries] for name in scores[entries[0].name]
    }
    scored = next((_joined(entry.results).counting for entry in entries if entry.results), None)
    return Comparison(
        ranking_table(entries, columns, plan),
        per_fold_table(entries, _MEASURES, folding, plan),
        ranked[0].spec if ranked else None,
        "log_likelihood" if plan.truth is None else "rmse",
        specs=specs_by_name(entries),
        held_out=described(scored, folding, rows.units()[1]) if scored else "",
    )
