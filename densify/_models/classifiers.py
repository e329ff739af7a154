"""A fitted classifier with its columns, and the priors and costs by which it decides."""

from dataclasses import dataclass, replace

import numpy as np

from densify._core.arrays import Array, Floats, Ints, spans
from densify._core.classifiers import baseline
from densify._core.classifiers.base import Classifier, Fit
from densify._core.classifiers.decision import Decision
from densify._core.features.encoding import informative
from densify._core.forecast import forecasting
from densify._core.records import stored
from densify._core.sample import Sample
from densify._core.tuning import (
    Choice,
    Trial,
    with_counted_duplicates_grouped,
    without_absent_classes,
)
from densify._data import cells
from densify._data.columns import CodedColumn
from densify._data.results import Results
from densify._data.schema import Schema
from densify._data.supervised import TrainingData
from densify._errors import OptionError
from densify._feedback import counted, listed, notice
from densify._models.registry import CLASSIFIERS
from densify._models.supervised import SCORED_CELLS, resolved_settings, typical_values
from densify._options.settings import Spec
from densify._setting_names import setting

ROUNDING_OF_PRIORS = 0.011  # so that 0.33, 0.33 and 0.33 will do
SECOND_CLASS = 1


@dataclass(frozen=True)
class DecisionChoice:
    """What is None stays as it was."""

    priors: dict[str, float] | str | None = None
    costs: dict[str, float] | None = None
    positive: str | None = None
    threshold: float | None = None

    def for_sample(self, sample: Sample) -> Decision:
        """The decision for a new model, whose priors are otherwise the training shares."""
        shares = sample.shares
        plain = Decision(shares, shares, np.ones(len(shares)), SECOND_CLASS, None)
        return self.applied_to(plain, sample.classes)

    def applied_to(self, decision: Decision, classes: tuple[str, ...]) -> Decision:
        """The decision, with what the user has changed."""
        if (self.positive is not None or self.threshold is not None) and len(classes) != 2:
            raise OptionError(
                f"{setting('positive')} and {setting('threshold')} need two classes, "
                f"not {len(classes)}; see {setting('costs')}"
            )
        if self.priors is not None:
            decision = replace(decision, priors=_priors(self.priors, classes))
        if self.costs is not None:
            costs = _by_class(self.costs, classes, "costs", default=1.0)
            decision = replace(decision, costs=costs, threshold=None)
        if self.positive is not None:
            decision = replace(decision, positive=class_number(self.positive, classes, "positive"))
        if self.threshold is not None:
            decision = replace(decision, threshold=self.threshold)
        if self.threshold is not None and self.costs is not None:
            notice(
                f"{setting('threshold')} decides; "
                f"{setting('costs')} only prices the thresholds report"
            )
        return decision


def _priors(given: dict[str, float] | str, classes: tuple[str, ...]) -> Floats:
    if isinstance(given, str):  # `equal`
        return np.full(len(classes), 1 / len(classes))
    priors = _by_class(given, classes, "priors", default=np.nan)
    if np.isnan(priors).any() or abs(priors.sum() - 1) >= ROUNDING_OF_PRIORS:
        raise OptionError(
            f"{setting('priors')} must name each of {listed(classes)}, and add up to 1"
        )
    return np.asarray(priors / priors.sum())


def _by_class(
    amounts: dict[str, float], classes: tuple[str, ...], name: str, default: float
) -> Floats:
    values = np.full(len(classes), default)
    for label, amount in amounts.items():
        values[class_number(label, classes, name)] = amount
    return values


def class_number(label: str, classes: tuple[str, ...], name: str) -> int:
    """The class that the setting of that name means, in whichever spelling."""
    (number,) = cells.codes_of([label.strip()], classes)
    if number == cells.NO_LABEL:
        raise OptionError(f"{setting(name)} names {label!r}, but the classes are {listed(classes)}")
    return int(number)


@dataclass(frozen=True)
class Predictions:
    """A row that cannot be scored is predicted as NO_LABEL, with NaN for its posteriors."""

    predicted: Ints
    posteriors: Floats

    @classmethod
    def blank(cls, rows: int, classes: int) -> "Predictions":
        """For rows that have not been scored."""
        return cls(np.full(rows, cells.NO_LABEL), np.full((rows, classes), np.nan))

    def fill(self, rows: Array, predicted: Ints, posteriors: Floats) -> None:
        """Puts predictions in these rows."""
        self.predicted[rows], self.posteriors[rows] = predicted, posteriors

    def table(self, classes: tuple[str, ...]) -> Results:
        """The columns `predicted` and `p_CLASS`."""
        codes = np.where(self.predicted == cells.NO_LABEL, len(classes), self.predicted)
        posteriors = {f"p_{name}": p for name, p in zip(classes, self.posteriors.T, strict=True)}
        return Results.of({"predicted": CodedColumn(codes, (*classes, ""))} | posteriors)


@stored(
    "classifier-model",
    "schema",
    "target",
    "classes",
    "name",
    "settings",
    "rows",
    "fit",
    "decision",
    "label_type",
    "typical",
    "spellings",
)
@dataclass(frozen=True)
class ClassifierModel:
    """All that it takes to predict the rows of another table."""

    schema: Schema
    target: str
    classes: tuple[str, ...]
    name: str
    settings: dict[str, Choice]  # with every `auto` resolved
    rows: int
    fit: Fit
    decision: Decision
    label_type: str = "str"  # what the Python API turns the classes back into
    typical: Floats | None = None  # each feature's quantiles at TYPICAL_LEVELS, one row per level
    spellings: tuple[str, ...] | None = None  # the classes as a Python caller wrote them

    @property
    def command(self) -> str:
        """The command that can load it."""
        return "classify"

    @property
    def estimator(self) -> Classifier:
        """The classifier inside."""
        return self.fit.classifier

    @property
    def chosen(self) -> dict[str, Choice]:
        """The settings that the fit decided for itself."""
        return self.fit.chosen

    @property
    def trials(self) -> tuple[Trial, ...]:
        """The candidates that tuning tried."""
        return self.fit.trials

    def warn_of_extrapolation(self, x: Floats) -> None:
        """No warning is needed: far from the fitted rows, the nearest class is a fair answer."""

    def try_out(self) -> None:
        """Predicts one row, which fails if the parts of a file do not fit together."""
        self.predict(np.zeros((1, len(self.schema.features))))

    def predict(self, x: Floats) -> Predictions:
        """The class and the posteriors of each row."""
        result = Predictions.blank(len(x), len(self.classes))
        usable = np.flatnonzero(self.schema.usable(x))
        parts = spans(len(usable), SCORED_CELLS // max(x.shape[1], len(self.classes)))
        job = f"predicting {counted(len(usable), 'row')} with {self.name}"
        quicker = f"quicker: fewer columns with {setting('columns')}, or a linear model"
        # Sums of windows take a step for each class.
        has_more_steps = len(parts) > 1 or self.name == "parzen"
        with forecasting(job, quicker, has_more_steps):
            for part in parts:
                rows = usable[part]
                result.fill(rows, *self.decision.apply(self.fit.classifier, x[rows]))
        return result


def fit_classifier(
    data: TrainingData[Sample], spec: Spec, choice: DecisionChoice
) -> ClassifierModel:
    """Fits the model that the spec names."""
    sample = data.sample
    decision = choice.for_sample(sample)
    # A fold may lack a class. The classifier sees the rest, and the decision puts it back.
    seen, present = without_absent_classes(sample)
    if len(present) < 2 or not informative(seen).any():
        fit = baseline.fit(seen, baseline.Options())
    else:
        fit = CLASSIFIERS.fit(with_counted_duplicates_grouped(seen), spec)
    settings, decided = resolved_settings(spec, fit.chosen)
    return ClassifierModel(
        data.schema,
        data.target,
        sample.classes,
        spec.name,
        settings,
        sample.size,
        replace(fit, chosen=decided),
        decision,
        typical=typical_values(sample),
    )
