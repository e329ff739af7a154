"""How good predictions are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import Array, Floats, Ints, sums_by
from densify._core.tuning import brier
from densify._evaluation.counting import Counting

LEAST_PROBABILITY = 1e-15  # so that one sure mistake does not make the log loss infinite
LOWER_IS_BETTER = ("log_loss", "brier")
SMALLEST_FLOAT = 1e-320
TIED_DIGITS = 10  # Log odds that agree to this many decimals are a tie.


@dataclass(frozen=True)
class Outcome:
    """Labels beside their predictions.

    A label past the last column of `posteriors` is one that training never saw.
    """

    actual: Ints
    predicted: Ints
    posteriors: Floats
    counting: Counting

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: Array | slice) -> "Outcome":
        """Some of the rows."""
        return Outcome(
            self.actual[rows], self.predicted[rows], self.posteriors[rows], self.counting.take(rows)
        )

    def scored(self) -> "Outcome":
        """Only the rows that have both a label and a prediction."""
        return self.take((self.actual >= 0) & (self.predicted >= 0))

    @property
    def mass(self) -> Floats:
        """How much each row counts."""
        return self.counting.mass

    def metric(self, name: str) -> float:
        """One of the metrics, or `n` or `errors`."""
        if name in BY_ROW:
            return self.counting.mean(BY_ROW[name](self))
        return _WHOLE[name](self)


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    """The rows of all the outcomes, in order."""
    return Outcome(
        np.concatenate([outcome.actual for outcome in outcomes]),
        np.concatenate([outcome.predicted for outcome in outcomes]),
        np.concatenate([outcome.posteriors for outcome in outcomes]),
        Counting.joined([outcome.counting for outcome in outcomes]),
    )


def class_totals(outcome: Outcome, classes: int = 0) -> tuple[Floats, Floats, Floats]:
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


def _correct(outcome: Outcome) -> Floats:
    return np.asarray((outcome.actual == outcome.predicted).astype(float))


def _errors(outcome: Outcome) -> float:
    wrong = outcome.mass[outcome.actual != outcome.predicted].sum()
    errors: float = outcome.counting.as_counts(wrong).item()
    return errors


def _balanced(outcome: Outcome) -> Floats:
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


def _log_loss(outcome: Outcome) -> Floats:
    posteriors, actual = _with_unseen(outcome.posteriors, outcome.actual)
    own = posteriors[np.arange(len(actual)), actual]
    return 0.0 - np.log(np.maximum(own, LEAST_PROBABILITY))  # 0 − 0 is 0, where −0 would print.


def _macro_f1(outcome: Outcome) -> float:
    """F1 = 2 hits / (actual + predicted), over the classes that occur in either."""
    actual, predicted, hits = class_totals(outcome)
    sizes = actual + predicted
    return float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))


def _auc(outcome: Outcome) -> float:
    """The mean over classes, of the mean over folds.

    Only rows that one fit scored are ranked against each other. A fit that lost more of a class to
    its test rows gives that class less, so ranking across fits would be biased down.
    """
    folds = [outcome.take(rows) for rows in outcome.counting.rows_by_fold()]
    by_class = []
    for label in range(outcome.posteriors.shape[1]):
        areas = [_area(fold, label) for fold in folds if _has_both_sides(fold, label)]
        if areas:
            by_class.append(np.mean(areas))
    return float(np.mean(by_class)) if by_class else np.nan


def _has_both_sides(outcome: Outcome, label: int) -> bool:
    member = outcome.actual == label
    return bool(member.any() and not member.all())


def _area(outcome: Outcome, label: int) -> float:
    """The chance that a row of the class outscores a row of another, a tie being half."""
    # Log odds keep apart the posteriors that round to 1.
    rest = np.delete(outcome.posteriors, label, axis=1).sum(axis=1)
    scores = np.log(outcome.posteriors[:, label] + SMALLEST_FLOAT) - np.log(rest + SMALLEST_FLOAT)
    if np.isnan(scores).any():
        return np.nan
    rank = np.unique(scores.round(TIED_DIGITS), return_inverse=True)[1]
    member, mass = outcome.actual == label, outcome.mass
    own, others = sums_by(rank, np.where(member, mass, 0)), sums_by(rank, np.where(member, 0, mass))
    beaten = np.cumsum(others) - others / 2
    return float(own @ beaten / (own.sum() * others.sum()))


BY_ROW: dict[str, Callable[[Outcome], Floats]] = {
    "accuracy": _correct,
    "balanced_accuracy": _balanced,
    "log_loss": _log_loss,
    "brier": lambda outcome: brier_by_row(outcome.posteriors, outcome.actual),
}
_WHOLE: dict[str, Callable[[Outcome], float]] = {
    "n": lambda outcome: outcome.counting.size,
    "errors": _errors,
    "macro_f1": _macro_f1,
    "auc": _auc,
}
