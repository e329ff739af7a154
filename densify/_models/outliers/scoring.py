"""Scores rows with an outlier model, and warns where the flags would mislead.

Each row gets a verdict of four results: score, p_value, flagged and reason.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.outliers.column_checks import Fault, faults
from densify._core.outliers.kernel_density import Queries
from densify._core.outliers.monitor import Monitor
from densify._core.outliers.reasons import NO_COLUMN, reasons
from densify._core.tasks import row_tasks, stream_tasks
from densify._core.weights import median
from densify._data.columns import CodedColumn
from densify._data.groups import NO_GROUP, members, read_groups
from densify._data.results import Results, stacked
from densify._data.table import Batch, Table, table_of
from densify._feedback import counted, listed, warn, warn_rows
from densify._models.outliers.model import FittedRows, Group, OutlierModel, transformed
from densify._setting_names import setting

ROWS_CHECKED = 4_000  # of a query, at random
MOST_COLUMN_WARNINGS = 5
FAR_SCORE = 5.0  # 150 times less dense than the median row


@dataclass(frozen=True)
class Scored:
    """Rows with their verdicts beside them, and the features and groups of those rows."""

    results: Results
    x: Floats
    groups: Ints  # NO_GROUP for a row that names none that was fitted


def score_batch(model: OutlierModel, rows: Batch) -> Scored:
    """The verdicts on some new rows."""
    batch = table_of(rows)
    x = model.transform.matrix(model.schema, batch, warn_of_unseen=False)
    groups = _groups_of(model, batch)
    verdicts = _verdicts(model, x, np.where(model.schema.usable(x), groups, NO_GROUP), None)
    return Scored(batch.echoed().beside(verdicts), x, groups)


def score_batches(model: OutlierModel, batches: Iterable[Batch]) -> Iterator[Scored]:
    """The verdicts on new rows as they arrive, and after the last, warnings about their columns."""
    warn_of_unreachable_rate(model, fitted=False)
    sample = _Reservoir(len(model.schema.features))
    for scored in stream_tasks(score_batch, model, batches):
        sample.add(scored.x, scored.groups)
        yield scored
    _warn_of_faulty_columns(model, sample.x, sample.groups)


def score_fitted(model: OutlierModel, table: Table, fitted: FittedRows) -> Iterator[Scored]:
    """The verdicts on the fitted rows, each left out in turn."""
    warn_of_unreachable_rate(model, fitted=True)
    spans = row_tasks(len(table))
    verdicts = stream_tasks(fitted_verdicts, model, map(fitted.take, spans))
    for span, own in zip(spans, verdicts, strict=True):
        yield Scored(table.take(span).echoed().beside(own), fitted.x[span], fitted.groups[span])


def fitted_verdicts(model: OutlierModel, fitted: FittedRows) -> Results:
    """The four results of some fitted rows."""
    return _verdicts(model, fitted.x, fitted.groups, fitted)


def only_flagged(tables: Iterable[Results]) -> Iterator[Results]:
    """The flagged rows of each table."""
    return (table.take(np.flatnonzero(table["flagged"])) for table in tables)


def highest_scoring(tables: Iterable[Results], count: int) -> Results:
    """The rows with the highest scores, from the highest down."""
    kept: list[Results] = []
    for table in tables:
        both = stacked([*kept, table])
        order = np.argsort(-both["score"], kind="stable")[:count]
        kept = [both.take(order[~np.isnan(both["score"][order])])]
    return kept[0]


def _verdicts(model: OutlierModel, x: Floats, groups: Ints, fitted: FittedRows | None) -> Results:
    scores, p_values = np.full((2, len(x)), np.nan)
    reason_codes, codes_by_text = np.zeros(len(x), np.intp), {"": 0}
    z, numbers = transformed(model.transform, x), np.arange(len(x))
    for group, own in zip(model.groups, members(groups, len(model.groups)), strict=True):
        rows = numbers[own][~np.isnan(z[own][:, group.watched]).all(axis=1)]
        if not len(rows):
            continue
        monitor, watched = group.monitor, z[rows][:, group.watched]
        points, present = monitor.density.axes.place(watched), ~np.isnan(watched)
        if fitted is None:
            queries = Queries(points)
            scores[rows] = monitor.scores(queries, present)
            p_values[rows] = monitor.p_values(scores[rows], fitted=False)
        else:
            queries = Queries(points, fitted.own[rows])
            scores[rows], p_values[rows] = fitted.scores[rows], fitted.p_values[rows]
        flagged = np.flatnonzero(p_values[rows] <= model.rate)
        texts = _reason_texts(model, group, queries.take(flagged), present[flagged])
        reason_codes[rows[flagged]] = [
            codes_by_text.setdefault(text, len(codes_by_text)) for text in texts
        ]
    return Results.of(
        {
            "score": scores,
            "p_value": p_values,
            "flagged": (p_values <= model.rate).astype(np.intp),
            "reason": CodedColumn(reason_codes, tuple(codes_by_text)),
        }
    )


def _reason_texts(model: OutlierModel, group: Group, queries: Queries, present: Bools) -> list[str]:
    if not len(queries):
        return []
    names = np.array(model.schema.names, object)[group.watched]
    found = reasons(group.monitor, queries, present, model.rate)
    return [";".join(names[columns[columns != NO_COLUMN]]) for columns in found]


def _groups_of(model: OutlierModel, batch: Table) -> Ints:
    groups = model.by.numbers(batch, model.schema)
    if len(unknown := np.flatnonzero(groups == NO_GROUP)):
        columns = [model.schema.column_of(batch, name) for name in model.by.columns]
        first = batch.take(slice(unknown[0], unknown[0] + 1))
        names = read_groups(first, [column for column in columns if column is not None])[0].names
        message = f"{model.by.title!r} names no group that was fitted, so there is no score"
        warn_rows(len(unknown), message, names[0] if names else "")
    return groups


# Rates that the fitted rows put out of reach


def warn_of_unreachable_rate(model: OutlierModel, fitted: bool) -> None:
    """Says if there are too few rows for the rate, or too many tied for the highest scores."""
    # The least p-value is 1/n, or 1/(n + 1) for a new row.
    ranked = {group.name: group.monitor.n + (0 if fitted else 1) for group in model.groups}
    if small := {name: rows for name, rows in ranked.items() if 1 / rows > model.rate}:
        needed = counted(int(np.ceil(1 / model.rate)), "row")
        warn(
            f"no row{_where(model, small)} can be flagged: {setting('rate', model.rate)} needs "
            f"about {needed} to fit on; give more rows, or use {_rate(1 / min(small.values()))}"
        )
    ties = {
        group.name: tie
        for group in model.groups
        if group.name not in small and (tie := _tie(group.monitor, model.rate, fitted))
    }
    if ties:
        rows = sum(count for count, _ in ties.values())
        enough = max(p_value for _, p_value in ties.values())
        warn(
            f"{rows:,} fitted rows{_where(model, ties)} tie for the highest score that is not "
            f"flagged; they are more than {setting('rate', model.rate)} allows, so no row like "
            f"them is flagged; {_rate(enough)} would flag them"
        )


def _tie(monitor: Monitor, rate: float, fitted: bool) -> tuple[int, float] | None:
    """The size and p-value of a tie that takes most of the flags that the rate allows.

    Discrete columns tie often, so it counts only if its rows are far out, or nothing is flagged.
    """
    p_values = monitor.p_values(monitor.fitted_scores, fitted)
    place = np.count_nonzero(p_values > rate) - 1
    flagged = monitor.fitted_counts[place + 1 :].sum()
    if place < 0 or monitor.fitted_counts[place] < 2 or flagged >= rate * monitor.n / 2:
        return None
    if monitor.fitted_scores[place] < FAR_SCORE and (flagged or not fitted):
        return None
    return int(monitor.fitted_counts[place]), float(p_values[place])


def _where(model: OutlierModel, names: Iterable[str]) -> str:
    return f" in {model.by.title} {listed(names)}" if model.by.columns else ""


def _rate(least: float) -> str:
    """The setting for a rate of at least this, to three decimals."""
    return setting("rate", float(np.ceil(1000 * least) / 1000))


# Columns of a query that no single row gives away


class _Reservoir:
    """A uniform sample of a stream's rows, which does not depend on how it is cut into batches."""

    def __init__(self, columns: int) -> None:
        self.x: Floats = np.empty((0, columns))
        self.groups: Ints = np.empty(0, np.intp)
        self._keys: Floats = np.empty(0)
        self._rng = np.random.default_rng(0)

    def add(self, x: Floats, groups: Ints) -> None:
        known = groups != NO_GROUP
        keys = np.concatenate([self._keys, self._rng.random(np.count_nonzero(known))])
        kept = np.argsort(keys)[:ROWS_CHECKED]
        self.x = np.concatenate([self.x, x[known]])[kept]
        self.groups, self._keys = np.concatenate([self.groups, groups[known]])[kept], keys[kept]


def _warn_of_faulty_columns(model: OutlierModel, x: Floats, groups: Ints) -> None:
    profiles = [group.profiles for group in model.groups if group.profiles is not None]
    if not profiles or not len(x):
        return
    found = list(faults(profiles, x, groups, model.kinds))
    advice = "the flags may not show this; densify drift compares whole tables"
    for fault in found[:MOST_COLUMN_WARNINGS]:
        fitted = np.concatenate([profiles[g].values[:, fault.column] for g in np.unique(groups)])
        warn(f"{_described(model, fault, x[:, fault.column], fitted)}; {advice}")
    if others := [model.schema.names[fault.column] for fault in found[MOST_COLUMN_WARNINGS:]]:
        warn(f"also unlike the fitted rows: {listed(others)}")


def _described(model: OutlierModel, fault: Fault, values: Floats, fitted: Floats) -> str:
    feature, axis = model.schema.features[fault.column], model.transform.axes[fault.column]
    shares = f"in {fault.share:.1%} of the new rows, against {fault.fitted_share:.1%} of the fitted"
    if fault.kind == "blank":
        return f"{feature.name!r} is blank {shares}"
    if fault.kind == "stuck":
        if feature.levels is None:
            return f"{feature.name!r} is stuck at {axis.text(fault.value)} {shares}"
        if fault.value < 0:
            return f"{feature.name!r} has a level that was never seen {shares}"
        return f"{feature.name!r} is stuck at {feature.levels[int(fault.value)]!r} {shares}"

    def spread_of(column: Floats) -> str:
        low, high = map(axis.text, np.nanquantile(column, [0.05, 0.95], method="nearest"))
        return f"{low} to {high} (median {axis.text(median(column, None))})"

    return (
        f"{feature.name!r} has moved, or is in another unit: 90% of its new values run from "
        f"{spread_of(values)}, and of the fitted from {spread_of(fitted)}"
    )
