"""The reports that score predictions against labels."""

import math
from collections.abc import Sequence

import numpy as np

from densify._core.arrays import TIE, Bools, Floats, sums_by
from densify._core.features.terms import Coefficients
from densify._core.sample import Sample
from densify._data.results import Results
from densify._errors import DensifyError, OptionError
from densify._evaluation.metrics import Outcome, class_totals
from densify._models.classifiers import ClassifierModel
from densify._options.catalogue.evaluation import METRIC_NAMES
from densify._setting_names import setting

CALIBRATION_BINS = 10

NORMAL_975 = 1.959963984540054  # the 97.5% point of the normal distribution


def metrics(outcome: Outcome, ranking_outcome: Outcome) -> Results:
    """One row. The AUC is that of `ranking_outcome`."""
    scores = {}
    for name in ("n", "errors", *METRIC_NAMES):
        scores[name] = [(ranking_outcome if name == "auc" else outcome).metric(name)]
    return Results.of(scores)


def confusion(outcome: Outcome, labels: Sequence[str]) -> Results:
    """How many rows have each pair of an actual and a predicted class."""
    names, size = np.array(labels, object), len(labels)
    counts = sums_by(outcome.actual * size + outcome.predicted, outcome.mass, size**2)
    return Results.of(
        {
            "actual": names.repeat(size),
            "predicted": np.tile(names, size),
            "count": outcome.counting.as_counts(counts),
        }
    )


def classes(outcome: Outcome, labels: Sequence[str]) -> Results:
    """Each class's precision, recall and F1, which are NaN where they would be 0/0."""
    actual, predicted, hits = class_totals(outcome, len(labels))
    rows = np.bincount(outcome.actual, outcome.counting.copies, len(labels))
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


def thresholds(outcome: Outcome, label: int, costs: Floats) -> Results:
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
                **{name: outcome.counting.as_counts(own) for name, own in counts.items()},
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "specificity": tn / (tn + fp),
                "cost": fn * costs[0] + fp * costs[1],
            }
        )


def calibration(outcome: Outcome, labels: Sequence[str], positive: int) -> Results:
    """The mean posterior beside the share observed, in bins. Of two classes, the positive only."""
    known = outcome.posteriors.shape[1]
    shown = [positive] if known == 2 else list(range(known))
    size = outcome.counting.size
    bins = min(CALIBRATION_BINS, size)
    sizes = np.full(bins, size // bins)
    sizes[: size % bins] += 1
    means = np.hstack([_bin_means(outcome, label, np.cumsum(sizes)) for label in shown])
    return Results.of(
        {
            "class": np.array(labels, object)[shown].repeat(bins),
            "n": np.tile(sizes, len(shown)),
            "probability": means[0],
            "observed": means[1],
        }
    )


def importance(names: Sequence[str], rises: Floats, errors: Floats) -> Results:
    """One row per column, largest first."""
    order = np.argsort(-rises, kind="stable")
    return Results.of(
        {"column": np.array(names, object)[order], "importance": rises[order], "se": errors[order]}
    )


def _below_and_above(
    outcome: Outcome, scores: Floats, rows: Bools, cuts: Floats
) -> tuple[Floats, Floats]:
    """The mass of these rows that scores less than each cut, and the rest."""
    order = np.argsort(scores[rows])
    running = np.r_[0, np.cumsum(outcome.mass[rows][order])]
    below = running[np.searchsorted(scores[rows][order], cuts * (1 - TIE))]
    return below, running[-1] - below


def _bin_means(outcome: Outcome, label: int, ends: Floats) -> Floats:
    """The mean posterior, and the share of the class, in bins that end after so many rows.

    Rows with equal posteriors are shared evenly between the bins that they span. Cutting among
    them would make the result depend on the order of the file.
    """
    posteriors = outcome.posteriors[:, label]
    distinct, tie = np.unique(posteriors, return_inverse=True)
    tie = np.cumsum(np.r_[False, distinct[1:] * (1 - TIE) > distinct[:-1]])[tie]
    rows = np.r_[0, np.cumsum(np.bincount(tie, outcome.counting.copies))]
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
    if not hasattr(classifier, "coefficients"):
        raise DensifyError("no feature varies, so there are no coefficients")
    if not decision.priors.all():
        raise OptionError(
            f"a class with a prior of 0 has no coefficients; raise it in {setting('priors')}"
        )
    reference = 1 - decision.positive if len(model.classes) == 2 else 0
    found: Coefficients = classifier.coefficients(sample, decision.priors, reference)
    return found


def _odds(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(log_odds)
