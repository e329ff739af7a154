"""A classifier or regressor with the rows that it is tested on. Every report is asked of one.

The commands and the Python API each build a `Study`, and share all that follows.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic

from densify._data.preparation import NO_ROLES, RoleChoice
from densify._data.schema import Schema
from densify._data.supervised import TrainingData
from densify._data.table import Batch, Table, concatenated, table_of
from densify._errors import OptionError
from densify._evaluation.cross_validation import CrossValidation, sample_targets
from densify._evaluation.outcomes import AnyOutcome, Learner, Model, ScoredRows
from densify._evaluation.plan import Plan
from densify._evaluation.queries import QueryReader, QueryRows, QueryTest
from densify._evaluation.running import Announcer
from densify._feedback import Recorder, collected_warnings, listening, notice
from densify._models.supervised import describe
from densify._options.settings import Spec

QUERY_ROWS_DRAWN = 5_000


@dataclass(frozen=True)
class Training:
    """What a model is fitted to."""

    data: TrainingData[Any]
    spec: Spec
    roles: RoleChoice


@dataclass(frozen=True)
class Query(Generic[Model]):
    """Other rows to test a model on."""

    batches: Callable[[Model], Iterable[Batch]]  # called once, when the model is fitted
    roles: RoleChoice = NO_ROLES
    roles_required: bool = False  # They were named for the query alone, so it must have them.
    is_drawn: bool = False  # A picture will need the first rows again.


@dataclass
class Study(Generic[Model, AnyOutcome]):
    """It has `training` rows, a `fitted` model, or both. Without a `query`, it cross-validates."""

    learner: Learner[Model, AnyOutcome]
    plan: Plan
    training: Training | None = None
    fitted: Model | None = None
    query: Query[Model] | None = None
    announcer: Announcer = field(default_factory=Announcer)

    @cached_property
    def model(self) -> Model:
        """The model of all the training rows, which is fitted only if it is needed."""
        if self.fitted is not None:
            return self.fitted
        recorder = Recorder()
        with listening(recorder):
            model = self.learner.fit(self._training.data, self._training.spec)
        self.announcer.tell([recorder.remarks])
        notice(f"fitted {describe(model.name, [model.chosen])}")
        return model

    @property
    def spec(self) -> Spec:
        """The kind of model and its settings, without fitting it."""
        if self.training is not None:
            return self.training.spec
        return Spec(self.model.name, self.model.settings, self.model.name)

    @property
    def schema(self) -> Schema:
        """The features, without fitting the model."""
        return self.model.schema if self.training is None else self.training.data.schema

    @property
    def target(self) -> str:
        """The target's name, without fitting the model."""
        return self.model.target if self.training is None else self.training.data.target

    @property
    def classes(self) -> tuple[str, ...]:
        """The labels, without fitting the model."""
        return self.model.classes if self.training is None else self.training.data.classes

    @cached_property
    def test(self) -> CrossValidation[Model, AnyOutcome] | QueryTest[Model, AnyOutcome]:
        """Where held-out predictions come from."""
        if self.query is None:
            data, spec = self._training.data, self._training.spec
            return CrossValidation(self.learner, data, spec, self.plan, self.announcer)
        batches, query = itertools.chain(*self._batches), self.query
        return QueryTest(
            self.learner, self.model, batches, query.roles, query.roles_required, self.plan.seed
        )

    def rows_to_draw(self) -> QueryRows:
        """The training rows, or without them the first rows of the query."""
        if self.training is None and self.query is not None:
            return self.first_query_rows()
        data = self._training.data
        return QueryRows(data.sample.x, sample_targets(data), ScoredRows.of_sample(data.sample))

    def first_query_rows(self) -> QueryRows:
        """The first rows of a query that is drawn."""
        reader = QueryReader(self.schema, self.model.target, self.classes)
        with collected_warnings():  # Scoring gives them.
            return reader.read(concatenated(self._batches[0]), need_targets=False)

    def training_sample(self, purpose: str) -> Any:
        """The fitted rows, for a report that needs them."""
        if self.training is None:
            raise OptionError(
                f"{purpose} need the training rows, which a saved model does not keep"
            )
        return self.training.data.sample

    @property
    def _training(self) -> Training:
        if self.training is None:
            raise OptionError("a saved model does not keep its training rows; give x and y")
        return self.training

    @cached_property
    def _batches(self) -> tuple[list[Table], Iterator[Batch]]:
        """The first batches, if a picture will need them again, and the others."""
        assert self.query is not None
        batches, first = iter(self.query.batches(self.model)), []
        if self.query.is_drawn:
            for batch in batches:
                first.append(table_of(batch))
                if sum(map(len, first)) >= QUERY_ROWS_DRAWN:
                    break
        return first, batches
