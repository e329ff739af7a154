"""Classification: the metrics of predicted labels, and their running totals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from densify._core.arrays import Array, Floats, Ints, sums_by
from densify._core.classifiers.decision import Decision
from densify._core.sample import Sample
from densify._core.tuning import brier
from densify._data.supervised import Targets, TrainingData
from densify._evaluation.outcomes import Outcome, ScoredRows
from densify._feedback import listed, notice, warn
from densify._models.classifiers import ClassifierModel, DecisionChoice, fit_classifier
from densify._options.settings import Spec
from densify._setting_names import setting

LEAST_PROBABILITY = 1e-15  # so that one sure mistake does not make the log loss infinite
SMALLEST_FLOAT = 1e-320
TIED_DIGITS = 10  # Log odds that agree to this many decimals are a tie.
FEWEST_ROWS_MISSED = 5  # With fewer, any model may miss them all.


@dataclass(frozen=True)
class ClassificationOutcome(Outcome):
    """Labels beside their predictions.

    A label past the last column of `posteriors` is one that training never saw.
    """

    actual: Ints
    predicted: Ints
    posteriors: Floats
    labels: tuple[str, ...]  # the name of each label's number

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Each part has numbered the unseen labels in its own way, so they are numbered anew."""
        labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
        number = {label: place for place, label in enumerate(labels)}
        renumbered = []
        for part in parts:
            numbers = np.array([number[label] for label in part.labels])
            renumbered.append(replace(part, actual=numbers[part.actual], labels=labels))
        return super().joined(renumbered)

    def by_row(self, metric: str) -> Floats | None:
        return _BY_ROW[metric](self) if metric in _BY_ROW else None

    def metric(self, name: str) -> float:
        return _WHOLE[name](self) if name in _WHOLE else super().metric(name)

    def as_counts(self, masses: Array) -> Array:
        """Sums of `mass`, which are whole numbers unless there are relative weights."""
        return masses if self.weights.relative is not None else np.rint(masses).astype(np.int64)


@dataclass(frozen=True)
class Classification:
    """The learner of labels."""

    choice: DecisionChoice

    def fit(self, data: TrainingData[Sample], spec: Spec) -> ClassifierModel:
        return fit_classifier(data, spec, self.choice)

    def outcome(
        self, model: ClassifierModel, x: Floats, targets: Targets, rows: ScoredRows
    ) -> ClassificationOutcome:
        found = model.predict(x)
        return ClassificationOutcome(
            targets.values, found.predicted, found.posteriors, targets.labels, rows=rows
        )

    def losses(self, model: ClassifierModel, x: Floats, targets: Targets) -> Floats:
        """Brier scores."""
        return brier_by_row(model.predict(x).posteriors, targets.values)


def class_totals(outcome: ClassificationOutcome, classes: int = 0) -> tuple[Floats, Floats, Floats]:
    """For each class, the mass that has it, that is predicted as it, and that is both."""
    size = max(classes, outcome.actual.max() + 1, outcome.predicted.max() + 1)
    mass = outcome.mass
    return (
        sums_by(outcome.actual, mass, size),
        sums_by(outcome.predicted, mass, size),
        sums_by(outcome.actual, mass * _correct(outcome), size),
    )


def brier_by_row(posteriors: Floats, actual: Ints) -> Floats:
    """Each row's Brier score, where a label may be one that training never saw."""
    return brier(*_with_unseen(posteriors, actual))


def log_odds(outcome: ClassificationOutcome, label: int) -> Floats:
    """What ranks the rows for a class. Log odds keep apart the posteriors that round to 1."""
    rest = np.delete(outcome.posteriors, label, axis=1).sum(axis=1)
    odds = np.log(outcome.posteriors[:, label] + SMALLEST_FLOAT) - np.log(rest + SMALLEST_FLOAT)
    return np.asarray(odds.round(TIED_DIGITS))


def _correct(outcome: ClassificationOutcome) -> Floats:
    return np.asarray((outcome.actual == outcome.predicted).astype(float))


def _errors(outcome: ClassificationOutcome) -> float:
    wrong = outcome.mass[outcome.actual != outcome.predicted].sum()
    errors: float = outcome.as_counts(wrong).item()
    return errors


def _balanced(outcome: ClassificationOutcome) -> Floats:
    """The mean recall, plus each row's influence on it, which averages to 0."""
    own = np.unique(outcome.actual, return_inverse=True)[1]
    correct, mass = _correct(outcome), outcome.mass
    sizes = sums_by(own, mass)
    recalls = sums_by(own, mass * correct) / sizes
    influence = (correct - recalls[own]) * sizes.mean() / sizes[own]
    return np.asarray(recalls.mean() + influence)


def _with_unseen(posteriors: Floats, actual: Ints) -> tuple[Floats, Ints]:
    """The posteriors with a column of zeros for unseen labels, if there are any."""
    known = posteriors.shape[1]
    if np.all(actual < known):
        return posteriors, actual
    return np.column_stack([posteriors, np.zeros(len(actual))]), np.minimum(actual, known)


def _log_loss(outcome: ClassificationOutcome) -> Floats:
    posteriors, actual = _with_unseen(outcome.posteriors, outcome.actual)
    own = posteriors[np.arange(len(actual)), actual]
    return 0.0 - np.log(np.maximum(own, LEAST_PROBABILITY))  # 0 − 0 is 0, where −0 would print.


def _macro_f1(outcome: ClassificationOutcome) -> float:
    """F1 = 2 hits / (actual + predicted), over the classes that occur in either."""
    actual, predicted, hits = class_totals(outcome)
    sizes = actual + predicted
    return float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))


def _auc(outcome: ClassificationOutcome) -> float:
    """The mean over classes, of the mean over folds.

    Only rows that one fit scored are ranked against each other. A fit that lost more of a class to
    its test rows gives that class less, so ranking across fits would be biased down.
    """
    folds = outcome.by_fold()
    by_class = []
    for label in range(outcome.posteriors.shape[1]):
        areas = [_area(fold, label) for fold in folds if has_both_sides(fold, label)]
        if areas:
            by_class.append(np.mean(areas))
    return float(np.mean(by_class)) if by_class else np.nan


def has_both_sides(outcome: ClassificationOutcome, label: int) -> bool:
    """Whether some rows are of this class and some are not, as a ROC curve needs."""
    member = outcome.actual == label
    return bool(member.any() and not member.all())


def _area(outcome: ClassificationOutcome, label: int) -> float:
    """The chance that a row of the class outscores a row of another, a tie being half."""
    scores = log_odds(outcome, label)
    if np.isnan(scores).any():
        return np.nan
    rank = np.unique(scores, return_inverse=True)[1]
    member, mass = outcome.actual == label, outcome.mass
    own, others = sums_by(rank, np.where(member, mass, 0)), sums_by(rank, np.where(member, 0, mass))
    beaten = np.cumsum(others) - others / 2
    return float(own @ beaten / (own.sum() * others.sum()))


_BY_ROW: dict[str, Callable[[ClassificationOutcome], Floats]] = {
    "accuracy": _correct,
    "balanced_accuracy": _balanced,
    "log_loss": _log_loss,
    "brier": lambda outcome: brier_by_row(outcome.posteriors, outcome.actual),
}
_WHOLE: dict[str, Callable[[ClassificationOutcome], float]] = {
    "errors": _errors,
    "macro_f1": _macro_f1,
    "auc": _auc,
}


@dataclass(frozen=True)
class Tally:
    """Running totals of predicted labels. Rows are counted with their counts."""

    predicted: Floats  # rows, for each class
    expected: Floats  # rows with that label, plus the posteriors of rows with no label
    labelled: int
    wrong: int
    weight: float
    wrong_weight: float

    @classmethod
    def of(cls, outcome: ClassificationOutcome) -> "Tally":
        """The totals of rows that may lack a label or a prediction."""
        classes = outcome.posteriors.shape[1]
        made = outcome.take(outcome.predicted >= 0)
        scored = made.take(made.actual >= 0)
        counts, amounts = scored.weights.observations, scored.weights.per_row
        wrong = scored.actual != scored.predicted
        return cls(
            sums_by(made.predicted, made.weights.observations.astype(float), classes),
            sums_by(scored.actual, counts.astype(float), classes)[:classes]
            + made.posteriors[made.actual < 0].sum(axis=0),
            int(counts.sum()),
            int(counts[wrong].sum()),
            float(amounts.sum()),
            float(amounts[wrong].sum()),
        )

    def plus(self, other: "Tally") -> "Tally":
        """The totals of both."""
        return Tally(
            self.predicted + other.predicted,
            self.expected + other.expected,
            self.labelled + other.labelled,
            self.wrong + other.wrong,
            self.weight + other.weight,
            self.wrong_weight + other.wrong_weight,
        )

    def notice_accuracy(self) -> None:
        """Says how many labelled rows were wrong."""
        if self.labelled:
            name = "accuracy" if self.weight == self.labelled else "weighted accuracy"
            accuracy = 1 - self.wrong_weight / self.weight
            notice(f"{name} {accuracy:.4f}: {self.wrong:,} of {self.labelled:,} wrong")

    def warn_of_classes_never_predicted(
        self, model: str, classes: tuple[str, ...], decision: Decision
    ) -> None:
        """A high accuracy can hide that the class of most interest is never found."""
        missed = (self.predicted == 0) & (self.expected >= FEWEST_ROWS_MISSED)
        missed &= decision.priors > 0
        if missed.any():
            first = int(missed.argmax())
            warn(
                f"{model} never predicts {listed(np.array(classes)[missed])}; "
                f"{_remedy(classes[first], first, decision)}"
            )


def _remedy(name: str, label: int, decision: Decision) -> str:
    if decision.threshold is not None:
        direction = "lower" if label == decision.positive else "raise"
        return f"{direction} {setting('threshold')}"
    stakes = decision.priors * decision.costs
    cost = decision.costs[label] * max(2, round(stakes.max() / stakes[label]))
    costs = setting("costs", f"{name}={cost:g}")
    if decision.priors[label] < decision.priors.max():
        return f"if rare classes matter as much, use {setting('priors', 'equal')} or {costs}"
    return f"to favour it, use {costs}"
