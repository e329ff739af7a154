"""Classifiers in Python."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from densify._api.inputs import Missing, Names, TargetTable
from densify._api.supervised import Folds, Supervised, indexed_like
from densify._core.arrays import Array, Floats
from densify._core.sample import Sample
from densify._core.workers import using_workers
from densify._data.results import Results
from densify._data.supervised import TrainingData, labelled_rows
from densify._evaluation.classification import Classification
from densify._feedback import listed
from densify._io.frames import as_frame, label_type
from densify._models.classifiers import ClassifierModel, DecisionChoice, Predictions
from densify._models.registry import CLASSIFIERS
from densify._options.catalogue.classifiers import DECISION_SETTINGS, MODEL_SETTINGS
from densify._options.catalogue.evaluation import REPORT, TOWARD
from densify._options.catalogue.general import JOBS, SEED
from densify._options.settings import make_spec, parsed
from densify._reports.classifiers import ClassColumns, classifier_report, mention_positive_class
from densify._reports.study import Training

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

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
MOST_CLASSES_SHOWN = 5


class Classifier(Supervised):
    """A fitted classifier. `fit_classifier` and `load` make one.

    Rows to predict are a DataFrame, an Arrow table or an array, with the fitted columns.
    """

    _model: ClassifierModel
    _learner: Classification = Classification(DecisionChoice())

    def __repr__(self) -> str:
        target = f"{self._model.target!r} ({listed(self._model.classes, MOST_CLASSES_SHOWN)})"
        return f"<densify.Classifier {self._described(CLASSIFIERS, target)}>"

    @property
    def classes(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        kind, names = self._model.label_type, self._model.spellings or self._model.classes
        if kind == "bool":
            return np.array([name == "True" for name in names])
        if kind == "int":
            whole = np.array([int(name) for name in names], object)
            return whole.astype(np.int64 if max(whole) < 2**63 else np.uint64)
        return np.array(names, object).astype(float if kind == "float" else object)

    def predict(self, x: Any) -> Array:
        """The label with the least expected cost, or None for a row that `missing="drop"` drops.

        Args:
            x: The rows to predict.
        """
        predicted = self._predict(x).predicted
        if np.all(predicted >= 0):
            return self.classes[predicted]
        return np.array([*self.classes.tolist(), None], object)[predicted]

    def predict_proba(self, x: Any) -> Floats:
        """The posterior probabilities, with one row per row of x and one column per class.

        Args:
            x: The rows to predict.
        """
        return self._predict(x).posteriors

    def explain(self, x: Any, *, toward: Any = None) -> "DataFrame":
        """Each row's prediction, its posteriors and its `reason`, as `--explain` gives them.

        Args:
            x: The rows to explain.
            toward: Name the columns that raise this class, whatever was predicted.
        """
        columns = ClassColumns(explain=True, **parsed([TOWARD], {"toward": toward}))
        with using_workers(self._jobs):
            return indexed_like(self._frame(self._rows(self._study(x), columns)), x)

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

        Args:
            name: The report.
            x: The rows to score. Without them, the training rows are cross-validated.
            y: Their targets. Without it, x must hold the target's column.
            weights: Relative weights of the rows x: an array, or a column's name.
            counts: How many identical rows each row of x stands for.
            group: The subjects of the rows x, for standard errors.
            folds: Without x, the number of folds, or "loo".
            seed: The source of the randomness in folds and shuffles.
        """
        report, model = REPORT.value(name), self._model
        roles = {"weights": weights, "counts": counts, "group": group}
        with using_workers(self._jobs):
            study = self._study(x, y, roles, folds, seed)
            mention_positive_class(report, model.classes, model.decision, self._learner.choice)
            if report == "rows":
                return indexed_like(self._frame(self._rows(study, ClassColumns())), x)
            return self._frame(classifier_report(report, study))

    def plot(
        self,
        report: Report | None = None,
        x: Any = None,
        y: Any = None,
        *,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> "Figure":
        """The picture of `densify classify --figure`, as a matplotlib Figure.

        Args:
            report: The report to draw. By default it is the decision regions on one or two
                numeric features, and otherwise the confusion matrix.
            x: The rows to draw or to score; by default the training rows.
            y: Their targets. Without it, x may hold the target's column.
            title: A title for the figure.
            xlabel: A label for its horizontal axis.
            ylabel: A label for its vertical axis.
        """
        from densify._display.charts.classification import classifier_charts
        from densify._display.charts.framing import is_drawable, require_drawable
        from densify._display.pictures import Captions, figure_of

        features = self._model.schema.features
        name = REPORT.value(report or ("rows" if is_drawable(features) else "confusion"))
        with using_workers(self._jobs):
            study, table = self._study(x, y), None
            if name in ("rows", "summary"):
                require_drawable(features)
            else:
                table = classifier_report(name, study)
            charts = classifier_charts(study, name, table)
        return figure_of(charts, Captions(title, xlabel, ylabel))

    def _predict(self, x: Any) -> Predictions:
        with using_workers(self._jobs):
            return self._model.predict(self._model.schema.matrix(self._table(x)))

    def _frame(self, results: Results) -> "DataFrame":
        """With the labels turned back into what y held."""
        frame = as_frame(results)
        if self._model.label_type == "str" and self._model.spellings is None:
            return frame
        typed = dict(zip(self._model.classes, self.classes.tolist(), strict=True)) | {"": None}
        for name in set(_LABEL_COLUMNS) & set(results.names):
            frame[name] = [typed.get(label, label) for label in frame[name]]
        return frame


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
    distance: Literal["euclidean", "manhattan", "chebyshev", "cosine"] | None = None,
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

    A setting that is None keeps the model's default.

    Args:
        x: The rows: a DataFrame, an Arrow table or an array.
        y: Their labels, or the name of the column of x that holds them.
        model: knn, parzen, logistic, lda, qda, naive-bayes, kernel-machine or baseline; or a
            spec, such as "knn:k=5".
        weights: Relative weights of the rows: an array, or a column's name.
        counts: How many identical rows each stands for: an array, or a column's name.
        group: Subjects whose rows are held out together: an array, or names of columns.
        time: Held-out rows are predicted from earlier ones: an array, or a column's name.
        date_format: How dates are written: dmy, mdy, ymd, or codes such as %d.%m.%Y.
        priors: How common each class is, or "equal"; by default its share of the rows.
        costs: The cost of missing each class. Those that are not named cost 1.
        positive: Which of two classes to detect; by default the second in sorted order.
        threshold: Predict the positive class where its probability is at least this.
        columns: The columns to use as features.
        exclude: Columns to leave out.
        categorical: Columns to read as categories.
        missing: What to do with a row that has a missing value: impute, drop or error.
        k: (knn) The number of neighbours, or "auto".
        vote: (knn) With "distance", each neighbour is weighted by 1/distance.
        distance: (knn) How distance is measured.
        scale: (knn, parzen) The units in which it is measured.
        alpha: (knn, parzen) Sets k to alpha √n, or the bandwidth to alpha / √n.
        bandwidth: (parzen) The width of the kernel in the units of `scale`, or "auto".
        kernel: (parzen) The shape of the kernel.
        schedule: (parzen) How `alpha` shrinks the bandwidth with n.
        tolerance: (parzen) The relative error allowed on every kernel sum; 0 is exact.
        l2: (logistic) The strength of a ridge penalty, or "auto".
        degree: (logistic) Adds powers and products of the columns, up to this degree.
        rbf: (logistic) Adds this many radial basis functions.
        shrinkage: (lda, qda) Shrinks covariances towards the pooled variances: 0 to 1, or "auto".
        ddof: (lda, qda, naive-bayes) 0 gives maximum-likelihood variances.
        marginal: (naive-bayes) The density of a numeric column.
        laplace: (naive-bayes) Added to each category's count.
        seed: The source of the randomness in the folds of `report`.
        jobs: Worker threads; by default one for each core.
    """
    given = dict(locals())
    spec = make_spec(CLASSIFIERS, model, {own.name: given[own.name] for own in MODEL_SETTINGS})
    learner = Classification(DecisionChoice(**parsed(DECISION_SETTINGS, given)))
    seed, jobs = parsed([SEED, JOBS], given).values()
    with using_workers(jobs):
        own = TargetTable.of(x, y, given)
        data = labelled_rows(own.table, own.target, own.columns, own.roles)
        found = learner.fit(data, spec)
    mention_positive_class("rows", found.classes, found.decision, learner.choice)
    if isinstance(y, str):
        names = getattr(x, "column_names", getattr(x, "columns", ()))
        y = x[data.target] if data.target in names else found.classes
    kind = label_type(y)
    spellings = _spellings(y, data) if kind == "str" else None
    classifier = Classifier(replace(found, label_type=kind, spellings=spellings), jobs)
    classifier._learner, classifier._seed = learner, seed
    classifier._training = Training(data, spec, own.roles)
    return classifier


def _spellings(y: Any, data: TrainingData[Sample]) -> tuple[str, ...] | None:
    """Each class as y has it, such as " >50K", if reading it as a cell changed any."""
    labels = np.asarray(y, object)
    if len(labels) != len(data.table.x):
        return None
    first_rows = data.sample.row_numbers[np.unique(data.sample.labels, return_index=True)[1]]
    written = tuple(
        str(label) if isinstance(label, str) else name
        for label, name in zip(labels[first_rows], data.classes, strict=True)
    )
    return None if written == data.classes else written
