"""What `classify` does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from densify._cli.options import Options, model_flags
from densify._cli.run import Run, started
from densify._core.arrays import Floats, Ints
from densify._display import layouts, pictures
from densify._errors import DensifyError, OptionError
from densify._feedback import notice
from densify._modelling import cells, reports
from densify._modelling.catalogue import CLASSIFIERS, FOLDS
from densify._modelling.classifier_model import (
    ClassifierModel,
    DecisionChoice,
    Predictions,
    actual_labels,
    fit_classifier,
    label_numbers,
)
from densify._modelling.folds import out_of_fold
from densify._modelling.labelled import labelled_rows
from densify._modelling.metrics import Outcome, joined
from densify._modelling.schema import ColumnChoice
from densify._modelling.settings import make_spec
from densify._modelling.table import Table

SCORE_REPORTS = ("metrics", "confusion", "thresholds")
MODEL_REPORTS = ("coefficients", "tuning", "summary")


@dataclass(frozen=True)
class _Batch:
    table: Table
    x: Floats
    actual: Ints
    found: Predictions

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.actual, self.found.predicted, self.found.posteriors).scored()


@dataclass
class _Tally:
    """What is kept of the rows as they stream past."""

    rows: int = 0
    errors: int = 0
    first: list[_Batch] = field(default_factory=list)

    def passing(self, batches: Iterable[_Batch], classes: tuple[str, ...]) -> Iterator[Table]:
        for batch in batches:
            self.rows, self.errors = (
                self.rows + len(batch.outcome),
                self.errors + batch.outcome.errors,
            )
            self.first = self.first or [batch]
            yield batch.table.beside(batch.found.table(classes))


def predict(options: Options) -> None:
    flags = model_flags(CLASSIFIERS, options)
    spec = make_spec(CLASSIFIERS, options["model"] or "knn", flags)
    report = options["report"] or "rows"
    with started(options) as run:
        _check_combinations(run, flags, report, spec.name)
        choice = run.group(DecisionChoice)
        wants_regions = run.wants_picture and report not in (*SCORE_REPORTS, "tuning")
        folded = not (run.given("query") or run.given("load"))
        model, data = None, None
        if run.given("load"):
            model = _load(run, choice)
            schema, classes, decision = model.schema, model.classes, model.decision
        else:
            table = run.read()
            data = labelled_rows(table, options["target"], run.group(ColumnChoice))
            schema, classes, decision = (
                data.schema,
                data.sample.classes,
                choice.for_sample(data.sample),
            )
        if wants_regions:
            pictures.require_drawable(schema.features)
        if report == "thresholds" and len(classes) != 2:
            raise OptionError(f"--report thresholds needs two classes, not {len(classes)}")
        if data and (not folded or run.given("save") or report in MODEL_REPORTS or wants_regions):
            model = fit_classifier(data, spec, choice)
        if model:
            notice(": ".join(filter(None, [model.name, model.chosen()])))
            run.save(model)

        all_classes, tally = list(classes), _Tally()

        def batches() -> Iterator[_Batch]:
            if data and folded:
                actual = np.full(len(table), cells.NO_LABEL)
                actual[data.fitted] = data.sample.labels
                yield _Batch(
                    table,
                    data.x,
                    actual,
                    out_of_fold(data, spec, choice, run.value(FOLDS), run.seed),
                )
            elif model:
                yield from _query_batches(run, model, all_classes, report in SCORE_REPORTS)

        if model and report == "coefficients" and data:
            run.emit([reports.coefficients(model, data.sample)])
        elif model and report == "summary":
            run.emit([reports.summary(model)])
        elif model and report == "tuning":
            run.emit([tried := reports.tuning(model)])
            run.draw(lambda: [pictures.tuning_chart(tried)])
        elif report in SCORE_REPORTS:
            outcome = joined([batch.outcome for batch in batches()])
            if not len(outcome):
                raise DensifyError(
                    "no row has both a label and a prediction, so there is nothing to score"
                )
            if report == "confusion":
                run.emit(
                    [counts := reports.confusion(outcome, all_classes)],
                    layouts.confusion_matrix(counts),
                )
            elif report == "thresholds":
                costs = decision.costs[[decision.positive, 1 - decision.positive]]
                run.emit([reports.thresholds(outcome, decision.positive, costs)])
            else:
                run.emit([reports.metrics(outcome)])
            run.draw(lambda: [pictures.roc_chart(outcome, classes, decision.positive)])
        elif (
            not folded
            or not run.given("save")
            or any(map(run.given, ("report", "output", "folds")))
        ):
            run.emit(tally.passing(batches(), classes))
            if tally.rows:
                notice(
                    f"accuracy {1 - tally.errors / tally.rows:.4f}: {tally.errors:,} of {tally.rows:,} wrong"
                )
        if model and wants_regions:
            shown = (data.sample.x, data.sample.labels) if data else None
            first = None if data else (tally.first or [next(batches())])[0]
            x, labels = shown or (first.x, first.actual)  # type: ignore[union-attr]
            run.draw(lambda: [pictures.region_chart(model, x, labels)])


def _query_batches(
    run: Run, model: ClassifierModel, classes: list[str], need_labels: bool
) -> Iterator[_Batch]:
    for table in run.query_batches(model.schema.na):
        x = model.schema.matrix(table)
        labels = actual_labels(table, model.schema, model.target, need_labels)
        actual = label_numbers(labels or [""] * len(table), classes, len(model.classes))
        yield _Batch(table, x, actual, model.predict(x))


def _check_combinations(run: Run, flags: Options, report: str, name: str) -> None:
    fitting = [*flags, "model", "columns", "exclude", "categorical", "folds"]
    run.refuse("load", fitting, "the model is already fitted")
    run.refuse("query", ["folds"], "the query is the test")
    if run.given("load"):
        run.refuse("query", ["file"], "with --load, each says which rows to predict")
    if report == "coefficients" and (run.given("load") or name not in ("logistic", "lda")):
        raise OptionError(
            "--report coefficients needs -m logistic or -m lda, and the training rows"
        )


def _load(run: Run, choice: DecisionChoice) -> ClassifierModel:
    model = run.load()
    if not isinstance(model, ClassifierModel):
        raise DensifyError(
            f"{run.options['load']} is a model for densify {model.kind}, not for classify"
        )
    decision = choice.applied_to(model.decision, model.classes)
    return replace(model, decision=decision, target=run.options["target"] or model.target)
