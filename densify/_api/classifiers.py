"""Classifiers in Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.base import Fitted
from densify._api.inputs import labelled_table, with_labels, with_roles
from densify._core.arrays import Array, Floats
from densify._core.workers import using_workers
from densify._data.labelled import Labelled
from densify._data.results import Results
from densify._data.roles import NO_ROLES, RoleChoice
from densify._data.table import Table
from densify._errors import OptionError
from densify._evaluation.classifier_comparison import compare_classifiers
from densify._evaluation.folds import CrossValidation
from densify._evaluation.plan import Plan
from densify._evaluation.queries import QueryTest
from densify._feedback import counted, listed
from densify._io.frames import as_frame, label_type
from densify._models import classifiers as classifier_model
from densify._models.classifiers import ClassifierModel, DecisionChoice, Predictions
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.classifiers import DECISION_SETTINGS
from densify._options.catalogue.evaluation import FOLDS, METRIC, REPEATS, REPORT, SCORE_REPORTS
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import Spec, expand_specs, make_spec, parsed
from densify._reports import fitted
from densify._reports.classifiers import coefficients
from densify._reports.examined import Examination, mention_positive_class, score_report
from densify._reports.explanations import explanations

if TYPE_CHECKING:
    from pandas import DataFrame

Names = str | Sequence[str | int]
Missing = Literal["impute", "drop", "error"]
Folds = int | Literal["loo"]
Metric = Literal["accuracy", "balanced_accuracy", "macro_f1", "log_loss", "brier", "auc"]
Report = Literal[
    "rows",
    "metrics",
    "classes",
    "confusion",
    "thresholds",
    "calibration",
    "importance",
    "coefficients",
    "tuning",
    "summary",
]
_LABEL_COLUMNS = ("class", "actual", "predicted")


@dataclass(frozen=True)
class _Training:
    """What a fit was given. Coefficients need it, and so do reports on folds."""

    data: Labelled
    spec: Spec
    choice: DecisionChoice
    roles: RoleChoice
    seed: int


class Classifier(Fitted):
    """A fitted classifier. `fit_classifier` and `load` make one."""

    _model: ClassifierModel
    _training: _Training | None = None

    def __repr__(self) -> str:
        model = self._model
        return (
            f"<densify.Classifier {classifier_model.describe(model.name, [self._settings()])}, "
            f"predicting {model.target!r} ({listed(model.classes, 5)}) "
            f"from {counted(len(model.schema.features), 'feature')}, "
            f"fitted on {counted(model.rows, 'row')}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        # Like a model file, a pickle does not carry the training table about.
        return super().__getstate__() | {"_training": None}

    @property
    def classes(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        kind, names = self._model.label_type, self._model.classes
        if kind == "bool":
            return np.array([name == "True" for name in names])
        if kind == "int":
            whole = np.array([int(name) for name in names], object)
            return whole.astype(np.int64 if max(whole) < 2**63 else np.uint64)
        return np.array(names, object).astype(float if kind == "float" else object)

    @property
    def features(self) -> list[str]:
        """The names of the columns that it predicts from."""
        return self._model.schema.names

    def predict(self, x: Any) -> Array:
        """The label with the least expected cost, or None for a row that `missing="drop"` drops."""
        predicted = self._predict(x)[1].predicted
        if np.all(predicted >= 0):
            return self.classes[predicted]
        return np.array([*self.classes.tolist(), None], object)[predicted]

    def predict_proba(self, x: Any) -> Floats:
        """The posteriors, with one row per row of x and one column per class."""
        return self._predict(x)[1].posteriors

    def explain(self, x: Any) -> "DataFrame":
        """Each row's prediction, its posteriors and its `reason`, as `--explain` gives them."""
        matrix, found = self._predict(x)
        with using_workers(self._jobs):
            reasons = Results.of(explanations(self._model, matrix, found.predicted))
        return _indexed_like(self._frame(found.table(self._model.classes).beside(reasons)), x)

    def summary(self) -> "DataFrame":
        """What was fitted and chosen, as `--report summary` gives it."""
        return self.report("summary")

    def report(
        self,
        name: Report,
        x: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        counts: Any = None,
        group: Any = None,
        folds: Folds | None = None,
        seed: int | None = None,
    ) -> "DataFrame":
        """The table of `densify classify --report NAME`.

        Scores are those of the rows x and their labels y; without y, x must hold the target.
        `weights`, `counts` and `group` are theirs, as arrays or as names of columns. Without x,
        the scores are those of the training rows, each predicted from the other `folds`.
        """
        report, model = REPORT.value(name), self._model
        choice = DecisionChoice() if self._training is None else self._training.choice
        roles = {"weights": weights, "counts": counts, "group": group}
        if x is None and any(given is not None for given in (y, *roles.values())):
            raise OptionError("y, weights=, counts= and group= describe the rows x; give x too")
        if x is not None and folds is not None:
            raise OptionError("folds= cannot be used with x: those rows are the test")
        with using_workers(self._jobs):
            mention_positive_class(report, model.classes, model.decision, choice)
            if report == "rows":
                return self._rows(x, folds, seed)
            if report not in SCORE_REPORTS:
                return self._frame(self._model_report(report))
            examination: Examination = (
                self._folds(folds, seed) if x is None else self._test(x, y, roles, seed)
            )
            return self._frame(score_report(report, examination))

    def _predict(self, x: Any) -> tuple[Floats, Predictions]:
        with using_workers(self._jobs):
            matrix = self._model.schema.matrix(self._table(x))
            return matrix, self._model.predict(matrix)

    def _table(self, x: Any) -> Table:
        """As `_query`, but an array may also hold the columns that the fit left out."""
        table = self._query(x)
        if table.origin.headed or not set(self.features) <= set(table.names):
            return table
        fitted_names = self._model.schema.layout
        fitted_width = fitted_names.index(self._model.target)
        is_like_training = table.names == fitted_names[:fitted_width]
        return replace(table, origin=replace(table.origin, headed=is_like_training))

    def _rows(self, x: Any, folds: Folds | None, seed: int | None) -> "DataFrame":
        classes = self._model.classes
        if x is not None:
            return _indexed_like(self._frame(self._predict(x)[1].table(classes)), x)
        examination = self._folds(folds, seed)
        if examination.data.sample.weights.counts is not None:
            raise OptionError("with counts=, a row's copies fall in several folds; give x")
        outcome, _ = examination.rows(None)
        return self._frame(Predictions(outcome.predicted, outcome.posteriors).table(classes))

    def _model_report(self, report: str) -> Results:
        if report == "summary":
            return fitted.summary(self._model)
        if report == "tuning":
            return fitted.tuning(self._model)
        if self._training is None or self._model.name not in ("logistic", "lda"):
            raise OptionError(
                "coefficients need model='logistic' or model='lda', and the training rows, "
                "which a saved model does not keep"
            )
        return coefficients(self._model, self._training.data.sample)

    def _folds(self, folds: Folds | None, seed: int | None) -> CrossValidation:
        training = self._training
        if training is None:
            raise OptionError("a saved model does not keep its training rows; give x and y")
        given = {"folds": folds, "seed": training.seed if seed is None else seed}
        plan = Plan(**parsed([FOLDS, SEED], given))
        return CrossValidation(training.data, training.spec, training.choice, plan)

    def _test(self, x: Any, y: Any, roles: Mapping[str, Any], seed: int | None) -> QueryTest:
        model, table = self._model, self._table(x)
        model.schema.column_of(table, model.target)  # An array of the wrong width is an error.
        if y is not None:
            table, target = with_labels(table, y, model.target)
            model = replace(model, target=target)
        table, choice = with_roles(table, roles)
        is_own = choice != NO_ROLES or self._training is None
        if self._training is not None:
            choice = choice if is_own else self._training.roles
            seed = self._training.seed if seed is None else seed
        return QueryTest(model, [table], choice, is_own, parsed([SEED], {"seed": seed})["seed"])

    def _frame(self, results: Results) -> "DataFrame":
        """With the labels turned back into the type that y had."""
        frame = as_frame(results)
        if self._model.label_type == "str":
            return frame
        typed = dict(zip(self._model.classes, self.classes.tolist(), strict=True)) | {"": None}
        for name in set(_LABEL_COLUMNS) & set(results.names):
            frame[name] = [typed.get(label, label) for label in frame[name]]
        return frame

    def _settings(self) -> dict[str, Any]:
        """Those that were tuned, or that differ from their defaults."""
        defaults = {setting.name: setting.default for setting in CLASSIFIERS[self._model.name]}
        return {key: own for key, own in self._model.settings.items() if own != defaults.get(key)}


def fit_classifier(
    x: Any,
    y: Any,
    *,
    model: str = "knn",
    weights: Any = None,
    counts: Any = None,
    group: Any = None,
    time: Any = None,
    date_format: str | None = None,
    priors: Mapping[Any, float] | str | None = None,
    costs: Mapping[Any, float] | str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Missing | None = None,
    k: int | Literal["auto"] | None = None,
    vote: Literal["uniform", "distance"] | None = None,
    distance: Literal["euclidean", "manhattan", "chebyshev"] | None = None,
    scale: Literal["standard", "none", "whiten", "auto", "learned"] | None = None,
    alpha: float | None = None,
    bandwidth: float | Literal["auto"] | None = None,
    kernel: str | None = None,
    schedule: Literal["edge", "volume"] | None = None,
    tolerance: float | None = None,
    l2: float | Literal["auto"] | None = None,
    degree: int | None = None,
    rbf: int | None = None,
    shrinkage: float | Literal["auto"] | None = None,
    ddof: Literal[0, 1] | None = None,
    marginal: Literal["auto", "gaussian", "kernel"] | None = None,
    laplace: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Classifier:
    """Fits a classifier to the rows x and their labels y.

    `model` is a name or a spec, such as "knn:k=5". The keywords are the options of
    `densify classify`; those from `k` to `laplace` belong to particular models, and None leaves
    the model's default. `y`, `weights`, `counts`, `group` and `time` each take an array, or the
    name of a column of x.
    """
    settings = {
        "k": k,
        "vote": vote,
        "distance": distance,
        "scale": scale,
        "alpha": alpha,
        "bandwidth": bandwidth,
        "kernel": kernel,
        "schedule": schedule,
        "tolerance": tolerance,
        "l2": l2,
        "degree": degree,
        "rbf": rbf,
        "shrinkage": shrinkage,
        "ddof": ddof,
        "marginal": marginal,
        "laplace": laplace,
    }
    spec = make_spec(CLASSIFIERS, model, settings)
    choice = _decision(priors, costs, positive, threshold)
    seed, jobs = parsed([SEED, JOBS], {"seed": seed, "jobs": jobs}).values()
    roles = {"weights": weights, "counts": counts, "group": group, "time": time}
    reading = {"columns": columns, "exclude": exclude, "categorical": categorical}
    with using_workers(jobs):
        _, data, role_choice = labelled_table(x, y, reading, missing, roles, date_format)
        found = classifier_model.fit_classifier(data, spec, choice)
    mention_positive_class("rows", found.classes, found.decision, choice)
    classifier = Classifier(replace(found, label_type=_label_type(x, y, data.target)), jobs)
    classifier._training = _Training(data, spec, choice, role_choice, seed)
    return classifier


def compare(
    x: Any,
    y: Any,
    *,
    models: str | Iterable[str] = (),
    metric: Metric = "accuracy",
    folds: Folds = 5,
    repeats: int = 1,
    group: Any = None,
    time: Any = None,
    date_format: str | None = None,
    weights: Any = None,
    counts: Any = None,
    priors: Mapping[Any, float] | str | None = None,
    costs: Mapping[Any, float] | str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    columns: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    missing: Missing | None = None,
    per_fold: bool = False,
    timings: bool = False,
    seed: int = 0,
    jobs: int | None = None,
) -> "DataFrame":
    """Scores classifiers on the same folds, best first.

    `models` holds specs, such as "knn:k=1,5"; without any, the default models are tried. The
    keywords are the options of `densify compare`. `y`, `group`, `time`, `weights` and `counts`
    each take an array, or the name of a column of x.
    """
    specs = expand_specs(CLASSIFIERS, [models] if isinstance(models, str) else models)
    given = {"folds": folds, "repeats": repeats, "seed": seed, "metric": metric, "jobs": jobs}
    plan = Plan(**parsed([FOLDS, REPEATS, SEED], given), per_fold=per_fold, timings=timings)
    ranked_by, jobs = parsed([METRIC, JOBS], given).values()
    choice = _decision(priors, costs, positive, threshold)
    roles = {"weights": weights, "counts": counts, "group": group, "time": time}
    reading = {"columns": columns, "exclude": exclude, "categorical": categorical}
    with using_workers(jobs):
        table, data, _ = labelled_table(x, y, reading, missing, roles, date_format)
        return as_frame(compare_classifiers(table, data, specs, choice, plan, ranked_by).table)


def _decision(priors: Any, costs: Any, positive: Any, threshold: Any) -> DecisionChoice:
    given = {"priors": priors, "costs": costs, "positive": positive, "threshold": threshold}
    return DecisionChoice(**parsed(DECISION_SETTINGS, given))


def _label_type(x: Any, y: Any, target: str) -> str:
    if not isinstance(y, str):
        return label_type(y)
    names = getattr(x, "column_names", getattr(x, "columns", ()))
    return label_type(x[target]) if target in names else "str"


def _indexed_like(frame: "DataFrame", x: Any) -> "DataFrame":
    """So that the results can be joined to a DataFrame of the rows."""
    if hasattr(x, "columns") and hasattr(x, "index"):
        frame.index = x.index
    return frame
