"""Tests a fitted classifier or regressor on the rows of another table, one batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np

from densify._core.arrays import Array, Floats
from densify._core.tasks import stream_tasks
from densify._core.weights import RowWeights
from densify._data.preparation import NO_ROLES, RoleChoice, read_roles
from densify._data.results import Results
from densify._data.schema import Schema, rejoined
from densify._data.supervised import Targets, query_targets
from densify._data.table import Batch, Table, concatenated, table_of
from densify._errors import DensifyError
from densify._evaluation.importance import PermutationImportance, Shuffles, importance_table
from densify._evaluation.outcomes import (
    AnyOutcome,
    AnyTotals,
    Learner,
    Model,
    RowPredictor,
    ScoredRows,
)
from densify._evaluation.plan import Folding
from densify._feedback import notice
from densify._setting_names import setting

ROLES_IN_A_QUERY = ("weights", "counts", "group")


@dataclass(frozen=True)
class QueryRows:
    """A query as arrays. A row that cannot be scored, or has no weight, has no target."""

    x: Floats
    targets: Targets
    rows: ScoredRows

    def take(self, rows: Array) -> "QueryRows":
        """Some of the rows."""
        return QueryRows(self.x[rows], self.targets.take(rows), self.rows.take(rows))

    def scored(self) -> "QueryRows":
        """Only the rows that have a target."""
        return self.take(self.targets.present)


@dataclass(frozen=True)
class QueryReader:
    """Finds the features, the target and the roles of the training table in another table."""

    schema: Schema
    target: str
    classes: tuple[str, ...]  # none for a numeric target
    roles: RoleChoice = NO_ROLES
    roles_required: bool = False  # They were named for the query alone, so it must have them.

    def read(self, table: Table, need_targets: bool) -> QueryRows:
        """All the rows of the table."""
        x = self.schema.matrix(table)
        targets = query_targets(table, self.schema, self.target, self.classes, need_targets)
        if not targets.has_column:
            return QueryRows(x, targets, ScoredRows.of(RowWeights(len(x))))
        if self.roles_required:
            columns = self.roles.columns(table)
        else:
            columns = role_columns(table, self.schema, self.roles)
        # A row that is only to be predicted needs no weight.
        missing = self.schema.missing if need_targets else "drop"
        roles = read_roles(table, columns, missing, targets.present)
        targets = targets.only(self.schema.usable(x) & roles.counted)
        return QueryRows(x, targets, ScoredRows.of(roles.weights, roles.scheme.groups))


def role_columns(table: Table, schema: Schema, roles: RoleChoice) -> dict[str, tuple[int, ...]]:
    """Those of the training table's weights, counts and groups that a query has too."""
    columns = {}
    for role, given in roles.named().items():
        if role not in ROLES_IN_A_QUERY:
            continue
        names = rejoined(table, tuple(part.strip() for part in given.split(",")))
        found = [schema.column_of(table, name) for name in names]
        if None in found:
            notice(f"{table.origin.name} has no {given!r}, so {setting(role)} is for the fit alone")
        else:
            columns[role] = tuple(column for column in found if column is not None)
    return columns


@dataclass
class QueryTest(Generic[Model, AnyOutcome]):
    """A fitted model, tested on other rows. The batches can be read only once."""

    learner: Learner[Model, AnyOutcome]
    model: Model
    batches: Iterable[Batch]
    roles: RoleChoice = NO_ROLES
    roles_required: bool = False
    seed: int = 0

    @cached_property
    def outcome(self) -> AnyOutcome:
        """Every row that has a target and a prediction."""
        shared = self.learner, self.model, self._reader_without_groups
        parts: list[AnyOutcome] = list(stream_tasks(_batch_outcome, shared, self.batches))
        outcome = parts[0].joined(parts)
        _require_rows(len(outcome))
        return outcome

    @property
    def ranking_outcome(self) -> AnyOutcome:
        """One fit scores all the rows, so they can all be ranked together."""
        return self.outcome

    def importance(self) -> Results:
        """Each feature's permutation importance."""
        table = concatenated([table_of(batch) for batch in self.batches])
        query = self.reader.read(table, need_targets=True).scored()
        _require_rows(len(query.x))
        shuffles = Shuffles.of(query.x, query.targets, query.rows.weights, self.seed)
        test = PermutationImportance(self.learner, shuffles)
        rises = test(self.model, np.arange(len(query.x)), query.rows)
        return importance_table(self.model.schema.names, [rises], Folding.none_out(self.model.rows))

    def rows(
        self, predictor: RowPredictor[Model, AnyTotals]
    ) -> Iterator[tuple[Results, AnyTotals]]:
        """Each batch beside its predictions, as it arrives, and its totals."""
        shared = predictor, self.model, self._reader_without_groups
        return stream_tasks(_batch_rows, shared, self.batches)

    @property
    def reader(self) -> QueryReader:
        """What turns a batch into arrays."""
        model = self.model
        return QueryReader(
            model.schema, model.target, model.classes, self.roles, self.roles_required
        )

    @property
    def _reader_without_groups(self) -> QueryReader:
        """Groups change only standard errors, which predictions and metrics do not have."""
        return replace(self.reader, roles=replace(self.roles, group=None))


def _batch_outcome(shared: tuple[Learner[Model, Any], Model, QueryReader], batch: Batch) -> Any:
    learner, model, reader = shared
    query = reader.read(table_of(batch), need_targets=True).scored()
    model.warn_of_extrapolation(query.x)
    return learner.outcome(model, query.x, query.targets, query.rows)


def _batch_rows(
    shared: tuple[RowPredictor[Model, Any], Model, QueryReader], batch: Batch
) -> tuple[Results, Any]:
    predictor, model, reader = shared
    table = table_of(batch)
    query = reader.read(table, need_targets=False)
    model.warn_of_extrapolation(query.x)
    results, totals = predictor(model, query.x, query.targets, query.rows.weights)
    return table.echoed().beside(results), totals


def _require_rows(rows: int) -> None:
    if not rows:
        raise DensifyError(
            "no row has both a target and a prediction, so there is nothing to score"
        )
