"""Charts of a model's reports: ROC, calibration, confusion, importance, coefficients, tuning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from densify._core.arrays import Array, Floats, sums_by
from densify._data.results import Results
from densify._display import layouts
from densify._display.charts import shapes
from densify._display.charts.axis import Axis
from densify._display.charts.framing import MARGIN
from densify._display.charts.shapes import Chart, Confusion, Curves, Mark, Measure, Scores, Series
from densify._evaluation.classification import ClassificationOutcome, has_both_sides, log_odds
from densify._options.settings import Catalogue, make_spec

MOST_BARS = 20
SHARE_RANGE = (-0.02, 1.02)  # so that a curve along 0 or 1 is not hidden by the frame
NEARLY_PERFECT = 0.9  # An axis of scores reaches down at least to this.
_UNIT = np.array([0.0, 1.0])


def model_text(catalogue: Catalogue, name: str, settings: Mapping[str, object]) -> str:
    """Such as `knn (k = 15)`: the model, with each setting that is not at its default."""
    defaults = make_spec(catalogue, name).settings
    chosen = {
        key: value for key, value in settings.items() if value not in (None, defaults.get(key))
    }
    return name + shapes.settings_text(chosen)


def titled_for(charts: Sequence[Chart], model: str) -> list[Chart]:
    """With the model named in the first title."""
    return [replace(charts[0], title=f"{charts[0].title}, for {model}"), *charts[1:]]


def roc_charts(
    outcome: ClassificationOutcome, classes: Sequence[str], positive: int
) -> list[Chart]:
    """The ROC curve of the positive class, or of each of several classes against the rest.

    Scores from different fits do not compare, so each fold has a curve of its own, and their mean
    is drawn (Fawcett's vertical averaging). Its area is the mean of theirs, as in the metrics.
    """
    folds = outcome.by_fold()
    series, sizes = [], []
    for label in [positive] if len(classes) == 2 else range(len(classes)):
        mixed = [fold for fold in folds if has_both_sides(fold, label)]
        if mixed:
            curve = _mean_curve([_roc_curve(fold, label) for fold in mixed])
            series.append(Series(classes[label], *curve))
            sizes.append(float(np.count_nonzero(outcome.actual == label)))
    areas = [np.trapezoid(own.y, own.x) for own in series]
    notes = [f"The mean of the curves of {len(folds):,} folds."] if len(folds) > 1 else []
    if len(classes) > 2:
        notes.append("Each class against the rest. The AUC is their mean.")
    chart = Curves(
        f"ROC curve: AUC {np.mean(areas):.3f}" if areas else "No ROC curve: only one class occurs",
        Axis("false positive rate", *SHARE_RANGE),
        Axis("true positive rate", *SHARE_RANGE),
        [*series, Series("chance", _UNIT, _UNIT, "guide")],
        square=True,
        notes=notes,
    )
    return [shapes.spread_out(chart, sizes, "classes")]


def _roc_curve(outcome: ClassificationOutcome, label: int) -> tuple[Floats, Floats]:
    """The false and the true positive rate, as the threshold falls."""
    rank = np.unique(-log_odds(outcome, label), return_inverse=True)[1]
    member = outcome.actual == label
    false = np.r_[0, np.cumsum(sums_by(rank, np.where(member, 0, outcome.mass)))]
    true = np.r_[0, np.cumsum(sums_by(rank, np.where(member, outcome.mass, 0)))]
    return false / false[-1], true / true[-1]


def _mean_curve(curves: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The mean height of rising curves from (0, 0) to (1, 1), with their vertical steps kept."""
    if len(curves) == 1:
        return curves[0]
    places = np.unique(np.concatenate([x for x, _ in curves]))
    totals = np.zeros((len(places), 2))  # on arriving at each place, and on leaving it
    for x, y in curves:
        first, last = np.searchsorted(x, places), np.searchsorted(x, places, side="right") - 1
        between = np.interp(places, x, y)
        totals += np.where((first <= last)[:, None], y[np.c_[first, last]], between[:, None])
    return places.repeat(2), totals.ravel() / len(curves)


def calibration_charts(report: Results) -> list[Chart]:
    """The observed share against the predicted probability, for each class."""
    classes = _parts(report, report["class"])
    series = [
        Series(name, own["probability"], own["observed"], "marked") for name, own in classes.items()
    ]
    # The probabilities of a rare class are all small, and would crowd into one corner.
    top = min(1.1 * np.nanmax([report["probability"], report["observed"]]), 1) or 1
    ends = np.multiply(SHARE_RANGE, top)
    chart = Curves(
        "Calibration",
        Axis("predicted probability", *ends),
        Axis("observed share", *ends),
        [*series, Series("perfect", top * _UNIT, top * _UNIT, "guide")],
        square=True,
        notes=["Each point is a bin of rows. Below the diagonal, the probability is too high."],
    )
    sizes = [float(np.nansum(own["n"] * own["observed"])) for own in classes.values()]
    return [shapes.spread_out(chart, sizes, "classes")]


def confusion_charts(report: Results) -> list[Chart]:
    """The confusion matrix, shaded."""
    classes = list(dict.fromkeys(report["predicted"]))
    counts = report["count"].reshape(len(classes), len(classes)).astype(float)
    chosen, notes = shapes.largest(list(counts.sum(axis=1)), shapes.MOST_ROWS, "classes")
    return [
        Confusion(
            f"Confusion matrix: accuracy {np.trace(counts) / counts.sum():.3f}",
            [classes[number] for number in chosen],
            counts[np.ix_(chosen, chosen)],
            notes=["The shade is the share of the actual class.", *notes],
        )
    ]


def class_charts(report: Results) -> list[Chart]:
    """Precision, recall and F1 for each class."""
    chosen, notes = shapes.largest(list(report["n"]), shapes.MOST_ROWS, "classes")
    report = report.take(np.array(chosen))
    names = [f"{name} ({n:,.0f})" for name, n in zip(report["class"], report["n"], strict=True)]
    measures = [Measure(name, report[name]) for name in ("precision", "recall", "f1")]
    notes = ["Each class's number of rows is in brackets.", *notes]
    axis = Axis("score").spanning(
        np.r_[1, NEARLY_PERFECT, *(own.values for own in measures)], MARGIN
    )
    return [Scores("Scores by class", axis, names, measures, notes=notes)]


def importance_charts(report: Results, loss: str = "Brier score") -> list[Chart]:
    """Permutation importance: a bar for each of the columns that raise the `loss` most."""
    chosen, notes = shapes.largest(list(report["importance"]), MOST_BARS, "importances")
    report = report.take(np.array(chosen))
    values, errors = report["importance"], report["se"]
    label = f"rise in the {loss} when the column is shuffled"
    return [
        Scores(
            "Permutation importance of each column",
            Axis(label).spanning(np.r_[0, values, values - errors, values + errors], MARGIN / 2),
            list(report["column"]),
            [Measure("", values, (values - errors, values + errors))],
            bars=True,
            guide=0,
            notes=["Lines span ± one standard error.", *notes],
        )
    ]


def coefficient_charts(report: Results) -> list[Chart]:
    """Each coefficient but the intercepts, with its 95% interval."""
    classes = layouts.classes_of(report)
    terms_each = len(report) // max(len(classes), 1)
    report = report.take(np.arange(len(report)) % terms_each > 0)  # The intercept comes first.
    statistic = "z" if classes else "t"
    evidence = np.where(np.isnan(report[statistic]), 0, np.abs(report[statistic]))
    chosen, _ = shapes.largest(list(evidence), shapes.MOST_ROWS // 2, "terms")
    notes = ["Each is per unit of its own column, so sizes compare only where the units do."]
    if len(chosen) < len(report):
        drawn = f"{len(chosen)} of the {len(report):,} terms"
        notes.append(f"Only {drawn} are drawn, by largest |{statistic}|.")
    report = report.take(np.array(chosen, int))
    names = layouts.term_names(report)
    if len(classes) > 1:
        names = [f"{own}: {term}" for own, term in zip(report["class"], names, strict=True)]
    estimates, interval = report["estimate"], (report["ci_low"], report["ci_high"])
    measured = np.isfinite(interval[0])
    # A term that separates the classes has a huge estimate and no interval. It sets no scale.
    ends = np.r_[0, *interval] if measured.any() else np.r_[0, estimates]
    label = f"change in the log odds of {classes[0]}" if len(classes) == 1 else "estimate"
    axis = Axis(label).spanning(ends, MARGIN)
    title = "Coefficients, with 95% intervals" if measured.any() else "Coefficients"
    return [Scores(title, axis, names, [Measure("", estimates, interval)], guide=0, notes=notes)]


def tuning_charts(report: Results, loss: str = "Brier score") -> list[Chart]:
    """The score of each candidate, along the setting that was tuned last."""
    *others, tuned, _, _ = report.names
    values, scores = report[tuned], report["score"]
    label, best = f"held-out {loss}", report["chosen"] == "yes"
    if values.dtype == object:  # The candidates have names, and no order.
        measures = [
            Measure("chosen", np.where(best, scores, np.nan)),
            Measure("", np.where(best, np.nan, scores), faint=True),
        ]
        names = _joined(report, [*others, tuned])
        return [Scores("Tuning", Axis(label).spanning(scores, MARGIN), list(names), measures)]
    series = []
    for name, own in _parts(report, _joined(report, others)).items():
        own = own.take(np.argsort(own[tuned]))
        x, y = own[tuned].astype(float), own["score"]
        marks = [Mark(x[row], y[row], "chosen") for row in np.flatnonzero(own["chosen"] == "yes")]
        series.append(Series(name, x, y, "marked", points=marks))
    x_axis = Axis(tuned, scale="log" if values.min() > 0 else "linear").spanning(values, MARGIN)
    y_axis = Axis(label).spanning(scores, 2 * MARGIN)
    chart = Curves(f"Tuning {tuned}", x_axis, y_axis, series, notes=["Lower is better."])
    return [shapes.spread_out(chart, [-own.y.min() for own in series], "candidates")]


def _parts(report: Results, keys: Array) -> dict[str, Results]:
    return {key: report.take(keys == key) for key in dict.fromkeys(keys)}


def _joined(report: Results, names: Sequence[str]) -> Array:
    """For each row, its values in those columns as one text."""
    rows = range(len(report))
    return np.array([", ".join(str(report[name][row]) for name in names) for row in rows], object)
