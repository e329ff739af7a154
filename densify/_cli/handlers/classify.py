"""What `classify` does."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.arrays import Floats, Ints
from densify._core.classifiers.decision import Decision
from densify._core.tasks import on_cluster
from densify._data.labelled import Labelled, labelled_rows
from densify._data.results import Results
from densify._data.roles import RoleChoice
from densify._data.schema import ColumnChoice, Schema
from densify._data.table import Table
from densify._display import layouts
from densify._errors import OptionError
from densify._evaluation.folds import CrossValidation
from densify._evaluation.plan import Plan
from densify._evaluation.queries import Batch, QueryReader, QueryTest, result_rows, table_of
from densify._evaluation.running import Announcer
from densify._evaluation.tally import Tally
from densify._feedback import Recorder, collected_warnings, counted, listening, notice
from densify._models.classifiers import ClassifierModel, DecisionChoice, describe, fit_classifier
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.catalogue.evaluation import FOLDS, SCORE_REPORTS
from densify._options.catalogue.general import SEED
from densify._options.settings import Spec, make_spec
from densify._reports import fitted
from densify._reports.classifiers import coefficients
from densify._reports.examined import (
    Examination,
    mention_positive_class,
    score_report,
    warn_of_missed_classes,
)
from densify._reports.explanations import explanations

# Without one of these, --save only fits.
_ASKING_FOR_ROWS = ("query", "load", "report", "output", "folds", "explain")
_DRAWING_DECISIONS = ("rows", "summary")
_LAYOUTS = {"confusion": layouts.confusion_matrix, "coefficients": layouts.coefficients}


@dataclass
class _TrainingJob:
    """The model is fitted to FILE, and predicts a query or else the folds of FILE."""

    flags: CommandLine
    run: Run
    spec: Spec
    table: Table
    data: Labelled
    announcer: Announcer = field(default_factory=Announcer)

    @property
    def schema(self) -> Schema:
        return self.data.schema

    @property
    def classes(self) -> tuple[str, ...]:
        return self.data.sample.classes

    @property
    def decision(self) -> Decision:
        return self.flags.record(DecisionChoice).for_sample(self.data.sample)

    @cached_property
    def model(self) -> ClassifierModel:
        recorder = Recorder()
        with listening(recorder):
            model = fit_classifier(self.data, self.spec, self.flags.record(DecisionChoice))
        self.announcer.tell([recorder.remarks])
        notice(describe(model.name, [model.fit.chosen]))
        return model

    @cached_property
    def examination(self) -> Examination:
        flags, seed = self.flags, self.flags.value(SEED)
        if not flags.given("query"):
            plan, choice = Plan(flags.value(FOLDS), seed=seed), flags.record(DecisionChoice)
            return CrossValidation(self.data, self.spec, choice, plan, self.announcer)
        batches = _query_batches(flags, self.run, self.model, self.table)
        return QueryTest(self.model, batches, flags.record(RoleChoice), seed=seed)

    def rows_to_draw(self) -> tuple[Floats, Ints]:
        return self.data.sample.x, self.data.sample.labels


@dataclass
class _LoadedJob:
    """A saved model predicts FILE."""

    flags: CommandLine
    run: Run
    model: ClassifierModel

    @property
    def schema(self) -> Schema:
        return self.model.schema

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.classes

    @property
    def decision(self) -> Decision:
        return self.model.decision

    @cached_property
    def examination(self) -> Examination:
        first, rest = self._batches
        roles, seed = self.flags.record(RoleChoice), self.flags.value(SEED)
        batches = itertools.chain(first, rest)
        return QueryTest(self.model, batches, roles, roles_required=True, seed=seed)

    def rows_to_draw(self) -> tuple[Floats, Ints]:
        reader = QueryReader(self.schema, self.model.target, self.classes)
        with collected_warnings():  # Scoring has given them.
            query = reader.read(self._batches[0][0], need_labels=False)
        return query.x, query.actual

    @cached_property
    def _batches(self) -> tuple[list[Table], Iterator[Batch]]:
        """The first batch, if a picture will need it again, and the others."""
        batches = _query_batches(self.flags, self.run, self.model, None)
        first = [table_of(next(batches))] if self.run.pictures.wanted else []
        return first, batches


_Job = _TrainingJob | _LoadedJob


def predict(flags: CommandLine) -> None:
    """Runs the command."""
    settings = flags.of(MODEL_SETTINGS)
    spec = make_spec(CLASSIFIERS, flags["model"] or "knn", settings)
    report = _report(flags)
    with started(flags) as run:
        _check_combinations(flags, settings, spec.name)
        job = _loaded_job(flags, run) if flags.given("load") else _training_job(flags, run, spec)
        if run.pictures.wanted and report in _DRAWING_DECISIONS:
            from densify._display.charts.framing import require_drawable

            require_drawable(job.schema.features)
        mention_positive_class(report, job.classes, job.decision, flags.record(DecisionChoice))
        if flags.given("save"):
            run.outputs.save(job.model)
        table = None
        if report != "rows":
            table = _report_table(job, report)
            run.outputs.emit([table], _LAYOUTS[report](table) if report in _LAYOUTS else None)
        elif _gives_rows(flags):
            _write_rows(job)
        if run.pictures.wanted:
            _draw(job, report, table)


def _report(flags: CommandLine) -> str:
    return flags["report"] or "rows"


def _gives_rows(flags: CommandLine) -> bool:
    only_fits = flags.given("save") and not any(map(flags.given, _ASKING_FOR_ROWS))
    return _report(flags) == "rows" and not only_fits


def _training_job(flags: CommandLine, run: Run, spec: Spec) -> _TrainingJob:
    roles = flags.record(RoleChoice)
    table = run.inputs.read(echo=_gives_rows(flags) and not flags.given("query"))
    data = labelled_rows(table, flags["target"], flags.record(ColumnChoice), None, roles)
    return _TrainingJob(flags, run, spec, table, data)


def _loaded_job(flags: CommandLine, run: Run) -> _LoadedJob:
    model = run.inputs.load("classify")
    assert isinstance(model, ClassifierModel)
    decision = flags.record(DecisionChoice).applied_to(model.decision, model.classes)
    model = replace(model, decision=decision, target=flags["target"] or model.target)
    notice(
        f"predicting {model.target!r} with {describe(model.name, [model.fit.chosen])}, "
        f"fitted on {counted(model.rows, 'row')}"
    )
    return _LoadedJob(flags, run, model)


def _query_batches(
    flags: CommandLine, run: Run, model: ClassifierModel, training: Table | None
) -> Iterator[Batch]:
    read = run.inputs.query_parts if on_cluster() else run.inputs.query_batches
    return read(model.schema, training, echo=_report(flags) == "rows", also=[model.target])


def _write_rows(job: _Job) -> None:
    examination = job.examination
    explain = explanations if job.flags.given("explain") else None
    tally: Tally | None
    if isinstance(examination, QueryTest):
        whole = job.run.outputs.emit(examination.rows(explain))
        tally = examination.tally
    else:
        assert isinstance(job, _TrainingJob)
        outcome, reasons = examination.rows(explain)
        whole = job.run.outputs.emit([result_rows(job.table, outcome, job.classes, reasons)])
        tally = Tally.of(outcome)
    if whole and tally:
        tally.notice_accuracy()
        warn_of_missed_classes(tally, examination)


def _report_table(job: _Job, report: str) -> Results:
    if report in SCORE_REPORTS:
        return score_report(report, job.examination)
    if report == "coefficients":
        assert isinstance(job, _TrainingJob)
        return coefficients(job.model, job.data.sample)
    return fitted.tuning(job.model) if report == "tuning" else fitted.summary(job.model)


def _draw(job: _Job, report: str, table: Results | None) -> None:
    from densify._display.charts import decisions, scores

    of_table = {
        "confusion": scores.confusion_charts,
        "classes": scores.class_charts,
        "importance": scores.importance_charts,
        "calibration": scores.calibration_charts,
        "tuning": scores.tuning_charts,
        "coefficients": scores.coefficient_charts,
    }
    if table is None or report in _DRAWING_DECISIONS:
        charts = decisions.decision_charts(job.model, *job.rows_to_draw())
    elif report in of_table:
        charts = of_table[report](table)
    else:
        outcome = job.examination.ranking_outcome
        charts = scores.roc_charts(outcome, job.classes, job.decision.positive)
    job.run.pictures.draw(charts)


def _check_combinations(flags: CommandLine, settings: Iterable[str], model_name: str) -> None:
    report = _report(flags)
    fitting = [*settings, "model", "columns", "exclude", "categorical", "folds", "time"]
    flags.refuse("load", fitting, "the model is already fitted")
    flags.refuse("query", ["folds"], "the query is the test")
    if flags.given("load"):
        flags.refuse("query", ["file"], "with --load, each says which rows to predict")
    if report != "rows":
        flags.refuse("explain", ["report"], "reasons are for rows; see --report importance")
    if report == "coefficients" and (flags.given("load") or model_name not in ("logistic", "lda")):
        raise OptionError(
            "--report coefficients needs -m logistic or -m lda, and the training rows"
        )
    out_of_fold = _gives_rows(flags) and not flags.given("query") and not flags.given("load")
    if flags.given("counts") and out_of_fold:
        raise OptionError(
            "with --counts, a row's copies fall in several folds, so it has no one prediction; "
            "add --query FILE, or a report such as --report metrics"
        )
