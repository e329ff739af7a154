"""Scores the rows of a query with a fitted classifier, one batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from densify._core.arrays import Array, Bools, Floats, Ints
from densify._core.classifiers.decision import Decision
from densify._core.splitting import NoneOut
from densify._core.tasks import stream_tasks
from densify._data import cells
from densify._data.results import Results
from densify._data.roles import NO_ROLES, RoleChoice, Roles, read_roles
from densify._data.schema import Schema
from densify._data.table import Table, concatenated
from densify._errors import DensifyError
from densify._evaluation.counting import Counting
from densify._evaluation.importance import Shuffles, mean_rises, rises
from densify._evaluation.metrics import Outcome, joined
from densify._evaluation.plan import Folding
from densify._evaluation.tally import Tally
from densify._feedback import notice
from densify._models.classifiers import ClassifierModel, Predictions, actual_labels, label_numbers
from densify._setting_names import setting

# From a model, rows and their predicted classes to columns of text. It must pickle.
Explainer = Callable[[ClassifierModel, Floats, Ints], dict[str, Array]]


class Unread(Protocol):
    """Rows that whoever scores them must read first, such as a worker of a cluster."""

    def read(self) -> Table:
        """The rows."""


Batch = Table | Unread


def table_of(batch: Batch) -> Table:
    """The batch's rows, read if need be."""
    return batch if isinstance(batch, Table) else batch.read()


@dataclass(frozen=True)
class QueryRows:
    """A query as arrays. A row that cannot be scored, or has no weight, has NO_LABEL."""

    x: Floats
    actual: Ints
    labels: list[str]  # the classes, and then the labels that training never saw
    counting: Counting


@dataclass(frozen=True)
class QueryReader:
    """Finds the features, the labels and the roles of the training table in another table."""

    schema: Schema
    target: str
    classes: tuple[str, ...]
    roles: RoleChoice = NO_ROLES
    roles_required: bool = False  # They were named for the query alone, so it must have them.

    def read(self, table: Table, need_labels: bool) -> QueryRows:
        """All the rows of the table."""
        x, labels = self.schema.matrix(table), list(self.classes)
        texts = actual_labels(table, self.schema, self.target, need_labels)
        if texts is None:
            return QueryRows(x, np.full(len(x), cells.NO_LABEL), labels, Counting.of(len(x)))
        actual = label_numbers(texts, labels, len(self.classes))
        if self.roles_required:
            columns = self.roles.columns(table)
        else:
            columns = role_columns(table, self.schema, self.roles)
        # A row that is only to be predicted needs no weight.
        missing = self.schema.missing if need_labels else "drop"
        roles = read_roles(table, columns, missing, actual >= 0)
        scored, counting = counted_rows(roles, (actual >= 0) & self.schema.usable(x))
        return QueryRows(x, np.where(scored, actual, cells.NO_LABEL), labels, counting)


def role_columns(table: Table, schema: Schema, roles: RoleChoice) -> dict[str, int]:
    """Those of the training table's weights, counts and groups that a query has too."""
    columns = {}
    for role, name in replace(roles, time=None).named().items():
        column = schema.column_of(table, name)
        if column is not None:
            columns[role] = column
        else:
            notice(f"{table.origin.name} has no {name!r}, so {setting(role)} is for the fit alone")
    return columns


def counted_rows(roles: Roles, usable: Bools) -> tuple[Bools, Counting]:
    """Which usable rows of a query can be scored, and the counting of all its rows."""
    scored = usable & roles.complete & roles.counted
    copies = None if roles.counts is None else np.where(scored, roles.counts, 1).astype(np.intp)
    return scored, Counting.of(len(scored), roles.weights, copies, roles.groups)


@dataclass(frozen=True)
class Scorer:
    """A model, and what is wanted of it: rows to write, or else outcomes to score."""

    model: ClassifierModel
    reader: QueryReader
    gives_rows: bool
    explain: Explainer | None = None


@dataclass(frozen=True)
class ScoredBatch:
    """It has either `rows` or `outcome`, so that a cluster sends back only what is wanted."""

    tally: Tally
    labels: list[str]
    rows: Results | None = None
    outcome: Outcome | None = None


def score_batch(scorer: Scorer, batch: Batch) -> ScoredBatch:
    """Predicts one batch, here or on a cluster."""
    model, table = scorer.model, table_of(batch)
    query = scorer.reader.read(table, need_labels=not scorer.gives_rows)
    found = model.predict(query.x)
    outcome = Outcome(query.actual, found.predicted, found.posteriors, query.counting)
    if not scorer.gives_rows:
        scored = outcome.scored()
        return ScoredBatch(Tally.of(scored), query.labels, outcome=scored)
    texts = scorer.explain(model, query.x, found.predicted) if scorer.explain else {}
    rows = result_rows(table, outcome, model.classes, texts)
    return ScoredBatch(Tally.of(outcome), query.labels, rows=rows)


def result_rows(
    table: Table, outcome: Outcome, classes: tuple[str, ...], explanations: dict[str, Array]
) -> Results:
    """The user's cells, then the prediction, the posteriors and any explanations."""
    results = Predictions(outcome.predicted, outcome.posteriors).table(classes)
    return table.echoed().beside(results).beside(Results.of(explanations))


@dataclass
class QueryTest:
    """A fitted model, examined on other rows. The batches can be read only once."""

    model: ClassifierModel
    batches: Iterable[Batch]
    roles: RoleChoice = NO_ROLES
    roles_required: bool = False
    seed: int = 0
    tally: Tally | None = field(default=None, init=False)  # of the rows that have been given

    @property
    def model_name(self) -> str:
        """The kind of model."""
        return self.model.name

    @property
    def schema(self) -> Schema:
        """Its features."""
        return self.model.schema

    @property
    def decision(self) -> Decision:
        """Its priors, costs and threshold."""
        return self.model.decision

    @cached_property
    def labels(self) -> list[str]:
        """The name of each label's number. `outcome` adds those that training never saw."""
        return list(self.model.classes)

    @cached_property
    def outcome(self) -> Outcome:
        """Every row that has a label and a prediction."""
        outcomes = []
        for batch in self._scored(gives_rows=False):
            assert batch.outcome is not None
            self.labels.extend(label for label in batch.labels if label not in self.labels)
            numbers = np.array([self.labels.index(label) for label in batch.labels])
            outcomes.append(replace(batch.outcome, actual=numbers[batch.outcome.actual]))
        outcome = joined(outcomes)
        _require_rows(len(outcome))
        return outcome

    @property
    def ranking_outcome(self) -> Outcome:
        """One fit scores all the rows, so they can all be ranked together."""
        return self.outcome

    def importance(self) -> tuple[Floats, Floats]:
        """Each feature's importance, and its standard error."""
        table = concatenated([table_of(batch) for batch in self.batches])
        query = self._reader(self.roles).read(table, need_labels=True)
        scored = query.actual >= 0
        _require_rows(int(scored.sum()))
        x, counting = query.x[scored], query.counting.take(scored)
        shuffles = Shuffles.of(x, query.actual[scored], counting, self.seed)
        found = rises(self.model, shuffles, np.arange(len(x)), counting)
        return mean_rises([found], Folding((NoneOut(self.model.rows),), overlap=0, by_row=True))

    def rows(self, explain: Explainer | None) -> Iterator[Results]:
        """Each batch beside its predictions, as it arrives."""
        for batch in self._scored(gives_rows=True, explain=explain):
            assert batch.rows is not None
            self.tally = batch.tally.plus(self.tally)
            yield batch.rows

    def _scored(self, gives_rows: bool, explain: Explainer | None = None) -> Iterator[ScoredBatch]:
        # Groups change only standard errors, and these results have none.
        reader = self._reader(replace(self.roles, group=None))
        scorer = Scorer(self.model, reader, gives_rows, explain)
        return stream_tasks(score_batch, scorer, self.batches)

    def _reader(self, roles: RoleChoice) -> QueryReader:
        model = self.model
        return QueryReader(model.schema, model.target, model.classes, roles, self.roles_required)


def _require_rows(rows: int) -> None:
    if not rows:
        raise DensifyError("no row has both a label and a prediction, so there is nothing to score")
