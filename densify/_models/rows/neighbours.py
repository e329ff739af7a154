"""The nearest rows of a table, to each of its own rows or to each row of a query."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Floats, Ints, spans
from densify._core.neighbours.nearest import NearestRows
from densify._data.columns import Column, NumberColumn
from densify._data.preparation import prepare
from densify._data.results import Results
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table
from densify._errors import DensifyError, OptionError
from densify._feedback import counted, notice, warn_rows
from densify._options.catalogue.rows import NEIGHBOUR_SCALE, NEIGHBOURS
from densify._setting_names import setting

LISTED_AT_ONCE = 1 << 21  # neighbours, over all the rows of a block
DROPPED = "a value is missing, so no neighbours are listed"


@dataclass(frozen=True)
class NeighbourChoice:
    """How many rows to list, in which distance, and by which column to name them."""

    k: int = NEIGHBOURS.default
    distance: str = "euclidean"
    scale: str | None = None
    id: str | None = None

    def __post_init__(self) -> None:
        if self.distance == "cosine" and self.scale not in (None, "none"):
            raise OptionError(
                f"{setting('distance', 'cosine')} is measured on unscaled numbers; "
                f"leave out {setting('scale')}"
            )


@dataclass(frozen=True)
class NeighbourTable:
    """An exact search among the rows of a table."""

    schema: Schema
    search: NearestRows
    x: Floats  # the rows that can be found
    names: Column  # their numbers or identifiers
    k: int
    id: str | None

    def of_own_rows(self) -> Iterator[Results]:
        """Each row's nearest other rows."""
        return self._listed(self.x, self.names, np.arange(len(self.x)))

    def of_queries(self, tables: Iterable[Table]) -> Iterator[Results]:
        """A query's rows are numbered on from batch to batch, unless it too has the identifiers."""
        before = 0
        for table in tables:
            x = self.schema.matrix(table)
            column = None if self.id is None else self.schema.column_of(table, self.id)
            names, usable = _row_names(table, column, before), self.schema.usable(x)
            warn_rows(int(np.count_nonzero(~usable)), DROPPED)
            yield from self._listed(x[usable], names.take(np.flatnonzero(usable)), None)
            before += len(table)

    def _listed(self, x: Floats, names: Column, own_rows: Ints | None) -> Iterator[Results]:
        if not len(x):
            yield self._results(names, np.empty((0, self.k)), np.empty((0, self.k), np.intp))
        for block in spans(len(x), LISTED_AT_ONCE // self.k):
            found = self.search.nearest(x[block], None if own_rows is None else own_rows[block])
            yield self._results(names.take(block), *found)

    def _results(self, names: Column, distances: Floats, rows: Ints) -> Results:
        return Results.of(
            {
                "row": names.take(np.repeat(np.arange(len(names)), self.k)),
                "rank": np.tile(np.arange(1, self.k + 1), len(names)),
                "neighbour": self.names.take(rows.ravel()),
                "distance": distances.ravel(),
            }
        )


def fit_neighbour_table(
    table: Table, columns: ColumnChoice, choice: NeighbourChoice, for_queries: bool
) -> NeighbourTable:
    """Without `for_queries`, each row has one fewer to choose from, since it is left out."""
    column = None if choice.id is None else table.find(choice.id, setting("id"))
    id_name = None if column is None else table.names[column]
    if id_name is not None:
        columns = replace(columns, exclude=(*columns.exclude, id_name))
    prepared = prepare(table, columns)
    rows = prepared.rows
    warn_rows(len(table) - len(rows.x), DROPPED)
    available = len(rows.x) if for_queries else len(rows.x) - 1
    if available < 1:
        raise DensifyError(
            f"{table.origin.name} has {counted(len(rows.x), 'usable row')}, so no neighbours"
        )
    if not np.any(np.fmin.reduce(rows.x) < np.fmax.reduce(rows.x)):
        raise DensifyError(f"no column of {table.origin.name} varies, so all its rows are as near")
    if available < choice.k:
        notice(f"only {counted(available, 'row')} can be listed for each, not {choice.k:,}")
    k = min(choice.k, available)
    usual_scale = "none" if choice.distance == "cosine" else NEIGHBOUR_SCALE.default
    search = NearestRows(rows, choice.scale or usual_scale, choice.distance, k)
    names = _row_names(table, column, 0).take(rows.row_numbers)
    return NeighbourTable(prepared.schema, search, rows.x, names, k, id_name)


def _row_names(table: Table, column: int | None, before: int) -> Column:
    if column is None:
        return NumberColumn(before + np.arange(1, len(table) + 1))
    names = table.columns[column]
    return replace(names, exact=True) if isinstance(names, NumberColumn) else names
