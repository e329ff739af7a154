"""Scores rows, points and grids in batches, each of which is a task that a cluster could run."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints, spans
from densify._core.densities.base import TooLittleData, row_count
from densify._core.tasks import row_tasks, stream_tasks
from densify._data.groups import NO_GROUP, members, read_groups
from densify._data.results import Results, stacked
from densify._data.table import Table, Unread, table_of
from densify._errors import OptionError
from densify._feedback import listed, listener, warn, warn_rows
from densify._models.densities.grids import grid_points
from densify._models.densities.model import DensityModel, Estimate, naming_group
from densify._setting_names import setting

ROWS_IN_A_BATCH = 1 << 16


@dataclass(frozen=True)
class DensityScorer:
    """A model, and what is asked of it for each row."""

    model: DensityModel
    cdf: bool = False
    lowest: int | None = None  # Only so many rows of each batch are then sure to be given.
    band: float | None = None  # its level
    clusters: bool = False  # in place of the densities

    def __post_init__(self) -> None:
        if self.cdf:
            require_one_column(setting("cdf", True), self.model.schema.names)


@dataclass(frozen=True)
class Batch:
    """Rows to score, in the data's units."""

    shown: Results  # the columns that the results will stand beside
    x: Floats
    groups: Ints  # NO_GROUP for a row that gets empty results
    leave_out: Ints | None = None
    smooth: bool = False  # whether the density leaves out the point mass

    def take(self, rows: Ints | slice) -> "Batch":
        """Some of the rows."""
        leave_out = None if self.leave_out is None else self.leave_out[rows]
        return Batch(self.shown.take(rows), self.x[rows], self.groups[rows], leave_out, self.smooth)


@dataclass(frozen=True)
class GridPart:
    """Some cells of a grid, under one group's density."""

    axes: Sequence[Floats]
    cells: slice
    group: int


def score_batch(scorer: DensityScorer, batch: Batch) -> Results:
    """The batch's own columns, and the results beside them."""
    model = scorer.model
    if scorer.lowest is not None:
        batch = batch.take(_candidates(model, batch, scorer.lowest))
    found = []
    for group, rows, leave_out in _groups_in(model, batch):
        with naming_group(model.by, model.groups[group]):
            estimate = model.estimates[group]
            found.append((rows, _results(scorer, estimate, batch.x[rows], leave_out, batch.smooth)))
    columns = {
        name: _scattered([(rows, own[name]) for rows, own in found], len(batch.x))
        for name in _result_names(scorer)
    }
    if scorer.clusters and not np.isnan(columns["cluster"]).any():
        return batch.shown.beside(Results.of({"cluster": columns["cluster"].astype(np.intp)}))
    return batch.shown.beside(Results.of(columns, exact=["cluster"]))


def score_table(scorer: DensityScorer, rows: Table | Unread) -> Results:
    """Each row under its own group's density, or under every group's if it names none."""
    table = table_of(rows)
    return score_matrix(scorer, table, scorer.model.matrix(table))


def score_matrix(scorer: DensityScorer, table: Table, features: Floats) -> Results:
    """As `score_table`, for a table whose features have been read already."""
    model = scorer.model
    x = model.filled(features)
    columns = [model.schema.column_of(table, name) for name in model.grouping.columns]
    if all(column is None for column in columns):
        groups = range(len(model.groups))
        return stacked([_score_in_group(scorer, table.echoed(), x, group) for group in groups])
    groups_named = np.where(model.schema.usable(x), _groups_of(model, table), NO_GROUP)
    return score_batch(scorer, Batch(table.echoed(), x, groups_named))


def score_grid_part(scorer: DensityScorer, part: GridPart) -> Results:
    """The cells' coordinates, and the smooth part of the density there."""
    x = grid_points(part.axes, part.cells)
    return _score_in_group(scorer, scorer.model.coordinates(x), x, part.group, smooth=True)


def score_query(scorer: DensityScorer, batches: Iterable[Table | Unread]) -> Iterator[Results]:
    """The rows of a query, as they arrive."""
    return stream_tasks(score_table, scorer, batches)


def score_rows(scorer: DensityScorer, rows: Batch) -> Iterator[Results]:
    """Rows that are in memory, such as the fitted ones."""
    if rows.leave_out is not None:
        rows = _without_lone_rows(scorer.model, rows)
    return stream_tasks(score_batch, scorer, map(rows.take, row_tasks(len(rows.x))))


def score_points(scorer: DensityScorer, x: Floats) -> Iterator[Results]:
    """A few points, under each group's density."""
    for group in range(len(scorer.model.groups)):
        yield _score_in_group(scorer, scorer.model.coordinates(x), x, group)


def score_grid(scorer: DensityScorer, axes: Sequence[Floats]) -> Iterator[Results]:
    """The whole grid under each group's density, with the last axis running fastest."""
    batches = spans(math.prod(map(len, axes)), ROWS_IN_A_BATCH)
    groups = range(len(scorer.model.groups))
    parts = (GridPart(axes, batch, group) for group in groups for batch in batches)
    with listener().progress("Scoring the grid", len(batches) * len(groups)) as advance:
        for done, results in enumerate(stream_tasks(score_grid_part, scorer, parts), start=1):
            yield results
            advance(done)


def least_likely(scored: Iterable[Results], count: int) -> Results:
    """The `count` rows with the least density, in that order."""
    kept: list[Results] = []
    for batch in scored:
        both = stacked([*kept, batch])
        order = np.argsort(both["log_density"], kind="stable")[:count]
        kept = [both.take(order[~np.isnan(both["log_density"][order])])]
    return kept[0]


def _groups_of(model: DensityModel, table: Table) -> Ints:
    """The group that each row names, or NO_GROUP, with a warning of those that were not fitted."""
    groups = model.grouping.numbers(table, model.schema)
    if (is_unknown := groups == NO_GROUP).any():
        columns = [model.schema.column_of(table, name) for name in model.grouping.columns]
        named, numbers = read_groups(table, [c for c in columns if c is not None])
        unknown = numbers[is_unknown & (numbers != NO_GROUP)]
        if len(unknown):
            message = f"{model.by!r} names a group with no density"
            warn_rows(len(unknown), message, named.names[unknown[0]])
    return groups


def require_one_column(purpose: str, names: Sequence[str]) -> None:
    """An error if there are several."""
    if len(names) > 1:
        raise OptionError(
            f"{purpose} takes one column, not {len(names)}; choose it with {setting('columns')}"
        )


def _score_in_group(
    scorer: DensityScorer, shown: Results, x: Floats, group: int, smooth: bool = False
) -> Results:
    groups = np.where(scorer.model.schema.usable(x), group, NO_GROUP)
    return scorer.model.labelled(score_batch(scorer, Batch(shown, x, groups, None, smooth)), group)


def _groups_in(
    model: DensityModel, batch: Batch
) -> Iterator[tuple[int, Ints | slice, Ints | None]]:
    """Each group that has rows in the batch, those rows, and what they leave out."""
    for group, rows in enumerate(members(batch.groups, len(model.groups))):
        if len(batch.groups[rows]):
            yield group, rows, None if batch.leave_out is None else batch.leave_out[rows]


def _candidates(model: DensityModel, batch: Batch, count: int) -> Ints:
    found = [np.zeros(0, np.intp)]
    for group, rows, leave_out in _groups_in(model, batch):
        with naming_group(model.by, model.groups[group]):
            lowest = model.estimates[group].lowest(batch.x[rows], count, leave_out, batch.smooth)
        found.append(lowest if isinstance(rows, slice) else rows[lowest])
    return np.sort(np.concatenate(found))


def _scattered(parts: Sequence[tuple[Ints | slice, Floats]], length: int) -> Floats:
    """Each part's values at its rows, and NaN at the other rows."""
    if len(parts) == 1 and len(parts[0][1]) == length:
        return parts[0][1]
    values = np.full(length, np.nan)
    for rows, part in parts:
        values[rows] = part
    return values


def _result_names(scorer: DensityScorer) -> list[str]:
    if scorer.clusters:
        return ["cluster"]
    names = [*scorer.model.densities[0].extra_measures, "density", "log_density"]
    if scorer.cdf:
        names.append("cdf")
    if scorer.band is not None:
        names += ["density_low", "density_high"]
    if scorer.cdf and scorer.band is not None:
        names += ["cdf_low", "cdf_high"]
    return names


def _results(
    scorer: DensityScorer, estimate: Estimate, x: Floats, leave_out: Ints | None, smooth: bool
) -> dict[str, Floats]:
    if scorer.clusters:
        return {"cluster": estimate.clusters(x)}
    found = estimate.measures(x, leave_out, smooth)
    with np.errstate(over="ignore"):
        found["density"] = np.exp(found["log_density"])
    if scorer.cdf:
        found["cdf"] = estimate.cdf(x)
    if scorer.band is not None:
        ends = estimate.band.at(x, scorer.band, leave_out)
        on_point_mass = found["log_density"] == np.inf
        found["density_low"], found["density_high"] = np.where(on_point_mass, np.inf, ends)
        if scorer.cdf:
            found["cdf_low"], found["cdf_high"] = estimate.cdf_band(x, scorer.band)
    return found


def _without_lone_rows(model: DensityModel, rows: Batch) -> Batch:
    """A group that is too small to leave a row out gets empty results."""
    sizes = np.array([row_count(density.rows, density.counts) for density in model.densities])
    lone = np.flatnonzero(sizes <= [density.fewest_rows for density in model.densities])
    if sizes.max() == 1:
        raise TooLittleData(f"{setting('loo', True)} needs at least two rows")
    if len(lone) in (0, len(sizes)):
        return rows  # If all are too small, the density itself says what it needs.
    names = listed(model.groups[group] for group in lone)
    warn(f"{model.by} {names}: too few rows to leave one out, so the results are empty")
    return replace(rows, groups=np.where(np.isin(rows.groups, lone), NO_GROUP, rows.groups))
