"""The tables that are asked of a classifier: its predictions, its scores and its coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, sums_by
from densify._core.classifiers.decision import Decision
from densify._core.features.terms import Coefficients
from densify._core.protocols import LinearClassifier
from densify._core.sample import Sample
from densify._core.weights import RowWeights
from densify._data.cells import NO_LABEL
from densify._data.results import Results
from densify._data.supervised import Targets
from densify._errors import DensifyError, OptionError
from densify._evaluation.classification import (
    Classification,
    ClassificationOutcome,
    Tally,
    class_totals,
)
from densify._evaluation.outcomes import ScoredRows
from densify._feedback import notice, warn
from densify._models.classifiers import ClassifierModel, DecisionChoice, class_number
from densify._models.supervised import shown
from densify._options.catalogue.evaluation import CLASSIFIER_METRICS
from densify._reports import fitted
from densify._reports.explanations import class_explanations
from densify._reports.study import Study
from densify._setting_names import setting

ClassifierStudy = Study[ClassifierModel, ClassificationOutcome]

CALIBRATION_BINS = 10
NORMAL_975 = 1.959963984540054  # the 97.5% point of the normal distribution
CLEAR_MAJORITY = 2 / 3
_USUALLY_POSITIVE = ("1", "1.0", "true", "t", "yes", "y", "positive", "pos")
_ABOUT_THE_POSITIVE_CLASS = ("thresholds", "calibration", "coefficients")


@dataclass(frozen=True)
class ClassColumns:
    """The columns that are written beside each row."""

    explain: bool = False
    toward: str | None = None  # the class that the reasons are for, if not the predicted one

    def __call__(
        self, model: ClassifierModel, x: Floats, targets: Targets, weights: RowWeights
    ) -> tuple[Results, Tally]:
        found = model.predict(x)
        columns = found.table(model.classes)
        if self.explain:
            classes = found.predicted
            if self.toward is not None:
                toward = class_number(self.toward, model.classes, "toward")
                classes = np.where(classes == NO_LABEL, NO_LABEL, toward)
            columns = columns.beside(class_explanations(model, x, classes))
        rows = ScoredRows.of(weights)
        outcome = ClassificationOutcome(
            targets.values, found.predicted, found.posteriors, (), rows=rows
        )
        return columns, Tally.of(outcome)


def classifier_report(name: str, study: ClassifierStudy) -> Results:
    """Any report but the rows."""
    if name == "summary":
        return _summary(study.model)
    if name == "tuning":
        return fitted.tuning(study.model)
    if name == "coefficients":
        return coefficients(study.model, study.training_sample("coefficients"))
    if name == "importance":
        return study.test.importance()
    decision = decision_of(study)
    if name == "thresholds":
        if len(decision.priors) != 2:
            raise OptionError(
                f"the thresholds report needs two classes, not {len(decision.priors)}; "
                "see the classes report"
            )
        costs = decision.costs[[decision.positive, 1 - decision.positive]]
        return thresholds(study.test.outcome, decision.positive, costs)
    outcome = study.test.outcome
    if name == "calibration":
        return calibration(outcome, decision.positive)
    warn_of_missed_classes(Tally.of(outcome), study)
    if name == "metrics":
        return metrics(outcome, study.test.ranking_outcome)
    return confusion(outcome) if name == "confusion" else classes(outcome)


def decision_of(study: ClassifierStudy) -> Decision:
    """That of the model of all the rows, without fitting it."""
    if study.training is None:
        return study.model.decision
    assert isinstance(study.learner, Classification)
    return study.learner.choice.for_sample(study.training.data.sample)


def warn_of_missed_classes(tally: Tally, study: ClassifierStudy) -> None:
    """The baseline is meant to predict one class only, so it gets no warning."""
    if study.spec.name != "baseline":
        tally.warn_of_classes_never_predicted(study.spec.name, study.classes, decision_of(study))


def mention_positive_class(
    report: str, classes: tuple[str, ...], decision: Decision, choice: DecisionChoice
) -> None:
    """Says which class is positive, where that matters and the user did not name it.

    It is a warning if the choice looks wrong, since the class to detect is seldom the common one.
    """
    matters = report in _ABOUT_THE_POSITIVE_CLASS or choice.threshold is not None
    named = choice.positive is not None or decision.positive == 0  # A saved model may name it.
    if len(classes) != 2 or named or not matters:
        return
    positive, other = classes[decision.positive], classes[1 - decision.positive]
    remedy = f"for {other!r}, use {setting('positive', other)}"
    common = decision.shares[decision.positive] > CLEAR_MAJORITY
    if common and positive.lower() not in _USUALLY_POSITIVE:
        warn(f"the positive class is {positive!r}, the more common one; {remedy}")
    else:
        notice(f"the positive class is {positive!r}; {remedy}")


def metrics(outcome: ClassificationOutcome, ranking_outcome: ClassificationOutcome) -> Results:
    """One row. The AUC is that of `ranking_outcome`."""
    scores = {}
    for name in ("n", "errors", *CLASSIFIER_METRICS):
        scores[name] = [(ranking_outcome if name == "auc" else outcome).metric(name)]
    return Results.of(scores)


def confusion(outcome: ClassificationOutcome) -> Results:
    """How many rows have each pair of an actual and a predicted class."""
    names, size = np.array(outcome.labels, object), len(outcome.labels)
    counts = sums_by(outcome.actual * size + outcome.predicted, outcome.mass, size**2)
    return Results.of(
        {
            "actual": names.repeat(size),
            "predicted": np.tile(names, size),
            "count": outcome.as_counts(counts),
        }
    )


def classes(outcome: ClassificationOutcome) -> Results:
    """Each class's precision, recall and F1, which are NaN where they would be 0/0."""
    labels = outcome.labels
    actual, predicted, hits = class_totals(outcome, len(labels))
    rows = np.bincount(outcome.actual, outcome.weights.observations, len(labels))
    with np.errstate(invalid="ignore"):
        return Results.of(
            {
                "class": np.array(labels, object),
                "n": rows.astype(np.int64),
                "precision": hits / predicted,
                "recall": hits / actual,
                "f1": 2 * hits / (actual + predicted),
            }
        )


def thresholds(outcome: ClassificationOutcome, label: int, costs: Floats) -> Results:
    """One row for each posterior that occurs, taken as the threshold.

    `costs` are those of a false negative and of a false positive.
    """
    scores, positive = outcome.posteriors[:, label], outcome.actual == label
    cuts = np.unique(scores)
    cuts = cuts[np.r_[True, cuts[1:] * (1 - TIE) > cuts[:-1]]]
    fn, tp = _below_and_above(outcome, scores, positive, cuts)
    tn, fp = _below_and_above(outcome, scores, ~positive, cuts)
    counts = {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    with np.errstate(invalid="ignore"):
        return Results.of(
            {
                "threshold": cuts,
                **{name: outcome.as_counts(own) for name, own in counts.items()},
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "specificity": tn / (tn + fp),
                "cost": fn * costs[0] + fp * costs[1],
            }
        )


def calibration(outcome: ClassificationOutcome, positive: int) -> Results:
    """The mean posterior beside the share observed, in bins. Of two classes, the positive only."""
    known = outcome.posteriors.shape[1]
    drawn = [positive] if known == 2 else list(range(known))
    size = outcome.weights.size
    bins = min(CALIBRATION_BINS, size)
    sizes = np.full(bins, size // bins)
    sizes[: size % bins] += 1
    means = np.hstack([_bin_means(outcome, label, np.cumsum(sizes)) for label in drawn])
    return Results.of(
        {
            "class": np.array(outcome.labels, object)[drawn].repeat(bins),
            "n": np.tile(sizes, len(drawn)),
            "probability": means[0],
            "observed": means[1],
        }
    )


def _below_and_above(
    outcome: ClassificationOutcome, scores: Floats, rows: Bools, cuts: Floats
) -> tuple[Floats, Floats]:
    """The mass of these rows that scores less than each cut, and the rest."""
    order = np.argsort(scores[rows])
    running = np.r_[0, np.cumsum(outcome.mass[rows][order])]
    below = running[np.searchsorted(scores[rows][order], cuts * (1 - TIE))]
    return below, running[-1] - below


def _bin_means(outcome: ClassificationOutcome, label: int, ends: Floats) -> Floats:
    """The mean posterior, and the share of the class, in bins that end after so many rows.

    Rows with equal posteriors are shared evenly between the bins that they span. Cutting among
    them would make the result depend on the order of the file.
    """
    posteriors = outcome.posteriors[:, label]
    distinct, tie = np.unique(posteriors, return_inverse=True)
    tie = np.cumsum(np.r_[False, distinct[1:] * (1 - TIE) > distinct[:-1]])[tie]
    rows = np.r_[0, np.cumsum(np.bincount(tie, outcome.weights.observations))]
    mass = outcome.mass
    totals = []
    for amounts in (mass, mass * posteriors, mass * (outcome.actual == label)):
        running = np.r_[0, np.cumsum(sums_by(tie, amounts))]
        totals.append(np.diff(np.interp(np.r_[0, ends], rows, running)))
    return np.asarray(np.array(totals[1:]) / totals[0])


def coefficients(model: ClassifierModel, sample: Sample) -> Results:
    """One row per class and term, for a model and the sample that it was fitted to."""
    found = _found(model, sample)
    estimates, errors = found.estimates.ravel(), found.errors.ravel()
    lows, highs = estimates - NORMAL_975 * errors, estimates + NORMAL_975 * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        z: Floats = estimates / errors
    names = np.array([term.name for term in found.terms], object)
    references = np.array([term.reference for term in found.terms], object)
    return Results.of(
        {
            "class": np.array(found.classes, object).repeat(len(names)),
            "term": np.tile(names, len(found.classes)),
            "estimate": estimates,
            "se": errors,
            "z": z,
            "p_value": [math.erfc(abs(value) / math.sqrt(2)) for value in z],
            "ci_low": lows,
            "ci_high": highs,
            "odds_ratio": _odds(found.log_odds.ravel()),
            "odds_low": _odds(lows),
            "odds_high": _odds(highs),
            "reference": np.tile(references, len(found.classes)),
        }
    )


def _found(model: ClassifierModel, sample: Sample) -> Coefficients:
    classifier, decision = model.fit.classifier, model.decision
    if not isinstance(classifier, LinearClassifier):
        raise DensifyError(
            f"coefficients need {setting('model', 'logistic')} or {setting('model', 'lda')}; "
            "there are none for other models, or if no feature varies"
        )
    if not decision.priors.all():
        raise OptionError(
            f"a class with a prior of 0 has no coefficients; raise it in {setting('priors')}"
        )
    reference = 1 - decision.positive if len(model.classes) == 2 else 0
    return classifier.coefficients(sample, decision.priors, reference)


def _odds(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log_odds)


def _summary(model: ClassifierModel) -> Results:
    decision = model.decision
    rows = {
        "priors": _by_class(model.classes, decision.priors),
        "costs": _by_class(model.classes, decision.costs),
    }
    if len(model.classes) == 2:
        rows["positive"] = model.classes[decision.positive]
    if decision.threshold is not None:
        rows["threshold"] = shown(decision.threshold)
    return fitted.summary(model, rows)


def _by_class(names: Sequence[str], amounts: Floats) -> str:
    pairs = zip(names, amounts.tolist(), strict=True)
    return ",".join(f"{name}={shown(amount)}" for name, amount in pairs)
