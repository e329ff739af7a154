"""What `classify` and `regress` do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from densify._cli.flags import CommandLine
from densify._cli.run import Run, started
from densify._core.tasks import on_cluster
from densify._data.preparation import RoleChoice
from densify._data.results import Results
from densify._data.schema import ColumnChoice
from densify._data.supervised import labelled_rows, numeric_rows
from densify._data.table import Batch, Table
from densify._display import layouts
from densify._errors import OptionError
from densify._evaluation.classification import Classification
from densify._evaluation.outcomes import AnyOutcome, AnyTotals, Learner, Model, RowPredictor
from densify._evaluation.plan import Plan
from densify._evaluation.queries import QueryTest
from densify._evaluation.regression import Regression
from densify._feedback import counted, notice
from densify._models.classifiers import ClassifierModel, DecisionChoice, class_number
from densify._models.registry import CLASSIFIERS, REGRESSORS
from densify._models.regressors import RegressorModel
from densify._models.supervised import SupervisedModel, describe
from densify._options.catalogue.classifiers import MODEL_SETTINGS
from densify._options.catalogue.evaluation import DEFAULT_INTERVAL
from densify._options.settings import make_spec
from densify._reports.classifiers import (
    ClassColumns,
    classifier_report,
    decision_of,
    mention_positive_class,
    warn_of_missed_classes,
)
from densify._reports.regressors import NumberColumns, regressor_report
from densify._reports.study import Query, Study, Training

# Without one of these, --save only fits.
_ASKING_FOR_ROWS = ("query", "load", "report", "output", "folds", "explain", "levels", "above")
_FITTING = ("model", "columns", "exclude", "categorical", "folds", "time")
_LAYOUTS = {"confusion": layouts.confusion_matrix, "coefficients": layouts.coefficients}


@dataclass(frozen=True)
class SupervisedRequest:
    """The flags that both commands have."""

    columns: ColumnChoice
    roles: RoleChoice
    plan: Plan
    target: str | None = None
    model: str | None = None
    report: str = "rows"
    query: str | None = None
    load: str | None = None
    save: str | None = None


@dataclass(frozen=True)
class ClassifyRequest:
    shared: SupervisedRequest
    decision: DecisionChoice
    predictions: ClassColumns


@dataclass(frozen=True)
class RegressRequest:
    shared: SupervisedRequest
    predictions: NumberColumns
    interval: float | None = None


def classify(line: CommandLine) -> None:
    """Runs `densify classify`."""
    request = line.request(ClassifyRequest)
    shared, report, toward = request.shared, request.shared.report, request.predictions.toward
    _check_combinations(line, shared)
    spec = make_spec(CLASSIFIERS, shared.model or "knn", line.of(MODEL_SETTINGS))
    with started(line) as run:
        if toward is not None and not request.predictions.explain:
            raise OptionError("--toward chooses the class of the reasons, so it needs --explain")
        if report == "coefficients" and (shared.load or spec.name not in ("logistic", "lda")):
            raise OptionError(
                "--report coefficients needs -m logistic or -m lda, and the training rows"
            )
        learner, table = Classification(request.decision), None
        if shared.load is not None:
            model = run.inputs.load("classify")
            assert isinstance(model, ClassifierModel)
            decision = request.decision.applied_to(model.decision, model.classes)
            model = replace(model, decision=decision, target=shared.target or model.target)
            study = _loaded_study(shared, run, learner, model)
        else:
            table = _read(line, shared, run)
            data = labelled_rows(table, shared.target, shared.columns, shared.roles)
            study = _training_study(shared, run, learner, table, Training(data, spec, shared.roles))

        if run.pictures.wanted and report in ("rows", "summary"):
            from densify._display.charts.framing import require_drawable

            require_drawable(study.schema.features)
        if toward is not None:
            class_number(toward, study.classes, "toward")  # A wrong class fails before any fit.
        mention_positive_class(report, study.classes, decision_of(study), request.decision)
        if shared.save is not None:
            run.outputs.save(study.model)
        results = None
        if report != "rows":
            results = classifier_report(report, study)
            _write_report(run, report, results)
        elif _gives_rows(line, shared):
            _, tally = _write_rows(run, study, table, request.predictions)
            if tally is not None:
                tally.notice_accuracy()
                warn_of_missed_classes(tally, study)
        if run.pictures.wanted:
            from densify._display.charts.classification import classifier_charts

            run.pictures.draw(classifier_charts(study, report, results))


def regress(line: CommandLine) -> None:
    """Runs `densify regress`."""
    request = line.request(RegressRequest)
    shared, report = request.shared, request.shared.report
    _check_combinations(line, shared)
    spec = make_spec(REGRESSORS, shared.model or "kernel-machine", line.of(MODEL_SETTINGS))
    with started(line) as run:
        if report != "rows":
            line.refuse("report", ["levels", "above"], "those add columns to the rows")
        if report == "coefficients" and (shared.load or spec.name != "linear"):
            raise OptionError("--report coefficients needs -m linear, and the training rows")
        interval, table = request.interval or DEFAULT_INTERVAL, None
        if shared.load is not None:
            model = run.inputs.load("regress")
            assert isinstance(model, RegressorModel)
            interval = request.interval or model.interval
            model = replace(model, interval=interval, target=shared.target or model.target)
            study = _loaded_study(shared, run, Regression(interval), model)
        else:
            table = _read(line, shared, run)
            data = numeric_rows(table, shared.target, shared.columns, shared.roles)
            training = Training(data, spec, shared.roles)
            study = _training_study(shared, run, Regression(interval), table, training)

        if shared.save is not None:
            run.outputs.save(study.model)
        results = None
        if report != "rows":
            results = regressor_report(report, study)
            _write_report(run, report, results)
        elif _gives_rows(line, shared):
            results, totals = _write_rows(run, study, table, request.predictions)
            if totals is not None:
                totals.notice_error(interval)
        if run.pictures.wanted:
            from densify._display.charts.regression import regressor_charts

            run.pictures.draw(regressor_charts(study, report, results))


def _gives_rows(line: CommandLine, request: SupervisedRequest) -> bool:
    only_fits = request.save is not None and not any(map(line.given, _ASKING_FOR_ROWS))
    return request.report == "rows" and not only_fits


def _read(line: CommandLine, request: SupervisedRequest, run: Run) -> Table:
    return run.inputs.read(echo=_gives_rows(line, request) and request.query is None)


def _training_study(
    request: SupervisedRequest,
    run: Run,
    learner: Learner[Model, AnyOutcome],
    table: Table,
    training: Training,
) -> Study[Model, AnyOutcome]:
    """The model is fitted to FILE, and predicts a query or else the folds of FILE."""
    query = None if request.query is None else _query(request, run, table)
    return Study(learner, request.plan, training, query=query)


def _loaded_study(
    request: SupervisedRequest, run: Run, learner: Learner[Model, AnyOutcome], model: Model
) -> Study[Model, AnyOutcome]:
    """A saved model predicts FILE."""
    notice(
        f"predicting {model.target!r} with {describe(model.name, [model.chosen])}, "
        f"fitted on {counted(model.rows, 'row')}"
    )
    return Study(learner, request.plan, fitted=model, query=_query(request, run, None))


def _query(request: SupervisedRequest, run: Run, training: Table | None) -> Query[Any]:
    def batches(model: SupervisedModel) -> Iterator[Batch]:
        read = run.inputs.query_parts if on_cluster() else run.inputs.query_batches
        return read(model.schema, training, echo=request.report == "rows", also=[model.target])

    return Query(batches, request.roles, training is None, run.pictures.wanted)


def _write_report(run: Run, report: str, results: Results) -> None:
    run.outputs.emit([results], _LAYOUTS[report](results) if report in _LAYOUTS else None)


def _write_rows(
    run: Run, study: Study[Model, Any], table: Table | None, columns: RowPredictor[Model, AnyTotals]
) -> tuple[Results | None, AnyTotals | None]:
    """Gives the out-of-fold predictions, if any, and the totals unless the pipe was closed."""
    test = study.test
    if not isinstance(test, QueryTest):
        assert table is not None
        results, totals = test.rows(columns)
        is_whole = run.outputs.emit([table.echoed().beside(results)])
        return results, totals if is_whole else None
    so_far: AnyTotals | None = None

    def batches() -> Iterator[Results]:
        nonlocal so_far
        for results, totals in test.rows(columns):
            so_far = totals if so_far is None else so_far.plus(totals)
            yield results

    is_whole = run.outputs.emit(batches())
    return None, so_far if is_whole else None


def _check_combinations(line: CommandLine, request: SupervisedRequest) -> None:
    settings = [own.name for own in MODEL_SETTINGS]
    line.refuse("load", [*settings, *_FITTING], "the model is already fitted")
    line.refuse("query", ["folds"], "the query is the test")
    if request.load is not None:
        line.refuse("query", ["file"], "with --load, each says which rows to predict")
    if request.report != "rows":
        line.refuse("explain", ["report"], "reasons are for rows; see --report importance")
    is_cross_validated = request.query is None and request.load is None
    if request.roles.counts is not None and is_cross_validated and _gives_rows(line, request):
        raise OptionError(
            "with --counts, a row's observations fall in several folds, so it has no one "
            "prediction; add --query FILE, or a report such as --report metrics"
        )
