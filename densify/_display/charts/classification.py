"""Charts of a classifier: its decisions over one or two columns, and the chart for each report."""

from collections.abc import Callable, Sequence

import numpy as np

from densify._core.arrays import Bools, Floats, Ints
from densify._core.classifiers.decision import Decision
from densify._data.results import Results
from densify._display.charts import framing, scores, shapes
from densify._display.charts.axis import Axis, nodes
from densify._display.charts.scores import model_text
from densify._display.charts.shapes import Chart, Curves, Mark, Regions, Series
from densify._errors import OptionError
from densify._feedback import collected_warnings
from densify._models.classifiers import ClassifierModel
from densify._models.registry import CLASSIFIERS
from densify._reports.classifiers import ClassifierStudy, decision_of

_OF_TABLE: dict[str, Callable[[Results], list[Chart]]] = {
    "confusion": scores.confusion_charts,
    "classes": scores.class_charts,
    "calibration": scores.calibration_charts,
    "coefficients": scores.coefficient_charts,
    "importance": scores.importance_charts,
    "tuning": scores.tuning_charts,
}

CURVE_POINTS, MAP_POINTS = 1000, 200
MOST_VALUES_IN_A_TITLE = 4
LEAST_GAIN = 1e-300  # so that its logarithm is finite


def classifier_charts(study: ClassifierStudy, report: str, table: Results | None) -> list[Chart]:
    """`table` is that of the report, unless the report is the rows."""
    if table is None or report == "summary":
        rows = study.rows_to_draw()
        return decision_charts(study.model, rows.x, rows.targets.values)
    if report in _OF_TABLE:
        charts = _OF_TABLE[report](table)
    else:
        positive = decision_of(study).positive
        charts = scores.roc_charts(study.test.ranking_outcome, study.classes, positive)
    spec = study.spec
    return scores.titled_for(charts, scores.model_text(CLASSIFIERS, spec.name, spec.settings))


def decision_charts(model: ClassifierModel, x: Floats, labels: Ints) -> list[Chart]:
    """The model's decisions around these rows, which are drawn too."""
    complete = ~np.isnan(x).any(axis=1)
    if not complete.any():
        raise OptionError("there are no complete rows to draw")
    x, labels = x[complete], labels[complete]
    labels = np.where(labels < len(model.classes), labels, -1)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    axes = []
    for name, values in zip(model.schema.names, x.T, strict=True):
        by_class = [(values[rows], np.ones(len(rows))) for rows in members]
        bulk = framing.framed(Axis(name).spanning(values), by_class)
        axes.append(bulk.spanning(values[bulk.holds(values)], framing.MARGIN))
    if len(axes) == 1:
        return [_posteriors(model, axes[0], x, labels)]
    return [_regions(model, axes, x, labels)]


def _described(model: ClassifierModel) -> str:
    """Its name, and whatever settings move its decisions from those of the defaults."""
    decision = model.decision
    settings: dict[str, object] = {**model.settings, "threshold": decision.threshold}
    if not np.allclose(decision.priors, decision.shares):
        settings["priors"] = _few_values(decision.priors)
    if np.ptp(decision.costs) > 0:
        settings["costs"] = _few_values(decision.costs)
    return model_text(CLASSIFIERS, model.name, settings)


def _few_values(values: Floats) -> list[float | str]:
    more = ["…"] if len(values) > MOST_VALUES_IN_A_TITLE else []
    return [*values[:MOST_VALUES_IN_A_TITLE], *more]


def _posteriors(model: ClassifierModel, axis: Axis, x: Floats, labels: Ints) -> Chart:
    places = axis.spaced(CURVE_POINTS)
    with collected_warnings():
        posteriors = model.predict(places[:, None]).posteriors
    series = [
        Series(name, places, posteriors[:, label], rug=framing.rug(axis, x[labels == label, 0]))
        for label, name in enumerate(model.classes)
    ]
    chart = Curves(
        f"Probability of each {model.target} under {_described(model)}",
        axis,
        Axis("posterior probability", 0, 1.02),
        series,
        notes=framing.outside_note([axis], x, np.ones(len(x)), len(x)),
    )
    return shapes.spread_out(chart, list(model.decision.shares), "classes")


def _regions(model: ClassifierModel, axes: Sequence[Axis], x: Floats, labels: Ints) -> Regions:
    with collected_warnings():
        found = model.predict(nodes(axes, MAP_POINTS))
    gains = np.log(np.maximum(found.posteriors * _stakes(model.decision), LEAST_GAIN))
    second, first = np.sort(gains, axis=1)[:, -2:].T
    in_view = np.flatnonzero(framing.in_view(axes, x))
    shown = _fair_to_rare_classes(in_view, labels[in_view])
    notes = framing.outside_note(axes, x, np.ones(len(x)), len(x))
    if len(shown) < len(in_view):
        notes.append(f"The points are a sample of {len(shown):,} rows.")
    winners = found.predicted.reshape(MAP_POINTS, MAP_POINTS)
    named: list[int] = (
        np.unique(winners).tolist() if len(model.classes) > shapes.MOST_OVERLAID else []
    )
    return Regions(
        f"Where {_described(model)} predicts each {model.target}",
        axes[0],
        axes[1],
        model.classes,
        winners,
        (first - second).reshape(MAP_POINTS, MAP_POINTS),
        x[shown],
        labels[shown],
        [_heart_of(winners == label, axes, model.classes[label]) for label in named],
        notes=notes,
    )


def _heart_of(region: Bools, axes: Sequence[Axis], name: str) -> Mark:
    """The point of the region that is farthest from any other, and from the frame."""
    from scipy.ndimage import distance_transform_edt

    depths = np.asarray(distance_transform_edt(np.pad(region, 1)))[1:-1, 1:-1]
    across, up = np.unravel_index(depths.argmax(), depths.shape)
    return Mark(axes[0].spaced(MAP_POINTS)[across], axes[1].spaced(MAP_POINTS)[up], name)


def _stakes(decision: Decision) -> Floats:
    """The class with the highest posterior times this is the one predicted."""
    if decision.threshold is None:
        return decision.costs
    # p ≥ t just where p (1 − t) ≥ (1 − p) t.
    stakes = np.full(2, decision.threshold)
    stakes[decision.positive] = 1 - decision.threshold
    return stakes


def _fair_to_rare_classes(rows: Ints, labels: Ints) -> Ints:
    """A sample of the rows, plus one of each class that it would have missed."""
    _, first = np.unique(labels, return_index=True)
    sample = framing.some_of(np.arange(len(rows)))
    return rows[np.union1d(sample, first[~np.isin(labels[first], labels[sample])])]
