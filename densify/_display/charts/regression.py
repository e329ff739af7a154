"""Pictures of a regressor: its curve and band, predicted against observed, or a few densities."""

from dataclasses import replace

import numpy as np

from densify._core.arrays import Floats
from densify._data.results import Results
from densify._display.charts import framing, scores
from densify._display.charts.axis import Axis
from densify._display.charts.shapes import Chart, Curves, Mark, Series
from densify._evaluation.queries import QueryRows
from densify._evaluation.regression import RegressionOutcome
from densify._feedback import collected_warnings
from densify._models.registry import REGRESSORS
from densify._models.regressors import RegressorModel
from densify._reports.regressors import RegressorStudy

CURVE_POINTS = 400
MOST_DENSITIES = 6  # With more query rows, their curves would hide one another.
DENSITY_LEVELS = np.array([0.005, 0.995])  # between which a predictive density is drawn
HEADROOM = 1.15
_UNIT = np.array([0.0, 1.0])


def regressor_charts(study: RegressorStudy, report: str, table: Results | None) -> list[Chart]:
    """`table` is that of the report. For the rows, it holds those that folds predicted, if any."""
    with collected_warnings():  # The run has given those that are about the user's own rows.
        charts = _charts(study, report, table)
    spec = study.spec
    return scores.titled_for(charts, scores.model_text(REGRESSORS, spec.name, spec.settings))


def _charts(study: RegressorStudy, report: str, table: Results | None) -> list[Chart]:
    if report in ("rows", "summary") or table is None:
        return [_of_rows(study, table if report == "rows" else None)]
    if report == "importance":
        return scores.importance_charts(table, "mean squared error")
    if report == "tuning":
        return scores.tuning_charts(table, "squared error, over the variance")
    if report == "coefficients":
        return scores.coefficient_charts(table)
    if report == "calibration":
        return [_calibration(table)]
    return [_of_outcome(study.target, study.test.outcome)]


def _of_rows(study: RegressorStudy, out_of_fold: Results | None) -> Chart:
    query = None
    if study.query is not None:
        query = study.first_query_rows()
        query = query.take(study.schema.usable(query.x))
    if query is not None and 0 < len(query.x) <= MOST_DENSITIES:
        return _densities(study.model, query)
    features = study.schema.features
    if len(features) == 1 and features[0].levels is None:
        return _curve(study.model, study.rows_to_draw())
    if query is not None:
        return _of_query(study.model, query)
    if out_of_fold is None or study.training is None:
        return _of_outcome(study.target, study.test.outcome)
    intervals = out_of_fold["predicted"], out_of_fold["low"], out_of_fold["high"]
    return _against_observed(study.target, study.training.data.targets.values, *intervals)


def _curve(model: RegressorModel, rows: QueryRows) -> Chart:
    """The rows along the one feature, with the conditional mean and the prediction interval."""
    (name,) = model.schema.names
    x, y = rows.x[:, 0], rows.targets.given
    axis = Axis(name)
    if style := model.schema.dates.get(name):
        axis = replace(axis, scale=framing.SCALES[style.unit])
    places = np.linspace(model.extents[0, 0], model.extents[-1, 0], CURVE_POINTS)
    predictive = model.predictive(places[:, None])
    low, high = predictive.quantiles(model.interval_levels).T
    shown = framing.some_of(np.flatnonzero(~np.isnan(x + y)))
    return Curves(
        f"{model.target} by {name}",
        axis.spanning(np.r_[x[shown], places], framing.MARGIN),
        Axis(model.target).spanning(np.r_[y[shown], low, high], framing.MARGIN),
        [
            Series("rows", x[shown], y[shown], "dots"),
            Series("predicted", places, predictive.mean, band=(low, high)),
        ],
        notes=[_band_note(model)],
    )


def _of_query(model: RegressorModel, query: QueryRows) -> Chart:
    query = query.take(framing.some_of(np.arange(len(query.x))))
    predictive = model.predictive(query.x)
    low, high = predictive.quantiles(model.interval_levels).T
    if query.targets.present.any():
        return _against_observed(model.target, query.targets.values, predictive.mean, low, high)
    order = np.argsort(predictive.mean)
    ranks = np.arange(1.0, len(order) + 1)
    return Curves(
        f"Predicted {model.target}",
        Axis("rows, in order of prediction", scale="count").spanning(ranks, framing.MARGIN),
        Axis(model.target).spanning(np.r_[low, high], framing.MARGIN),
        [Series("predicted", ranks, predictive.mean[order], band=(low[order], high[order]))],
        notes=[_band_note(model)],
    )


def _of_outcome(target: str, outcome: RegressionOutcome) -> Chart:
    return _against_observed(target, outcome.actual, outcome.predicted, outcome.low, outcome.high)


def _against_observed(
    target: str, y: Floats, predicted: Floats, low: Floats, high: Floats
) -> Chart:
    scored = np.flatnonzero(~np.isnan(y - predicted))
    shown = framing.some_of(scored)
    outside = (y < low) | (y > high)
    inside_rows, outside_rows = shown[~outside[shown]], shown[outside[shown]]
    span = Axis("").spanning(np.r_[y[shown], predicted[shown]], framing.MARGIN)
    ends = np.array([span.low, span.high])
    return Curves(
        f"Predicted and observed {target}",
        replace(span, label=f"predicted {target}"),
        replace(span, label=f"observed {target}"),
        [
            Series("within the interval", predicted[inside_rows], y[inside_rows], "dots"),
            Series("outside it", predicted[outside_rows], y[outside_rows], "alarms"),
            Series("perfect", ends, ends, "guide"),
        ],
        square=True,
        notes=[
            f"{1 - outside[scored].mean():.1%} of {len(scored):,} rows lie within their intervals."
        ],
    )


def _densities(model: RegressorModel, query: QueryRows) -> Chart:
    """Each row's predictive density, cut at its mean."""
    predictive = model.predictive(query.x)
    axis = Axis(model.target).spanning(predictive.quantiles(DENSITY_LEVELS).ravel(), framing.MARGIN)
    places = axis.spaced(CURVE_POINTS)
    heights = predictive.density(places)
    series = []
    for row, (own, mean) in enumerate(zip(heights, predictive.mean, strict=True), start=1):
        cut = Mark(mean, float(np.interp(mean, places, own)), axis.text(mean))
        series.append(Series(f"row {row}", places, own, cuts=[cut]))
    return Curves(
        f"Predictive density of {model.target}",
        axis,
        Axis("density", 0, HEADROOM * heights.max() or 1),
        series,
        filled=True,
        notes=["Each vertical line is that row's predicted mean."],
    )


def _calibration(report: Results) -> Chart:
    return Curves(
        "Calibration of the quantiles",
        Axis("level of the quantile", *scores.SHARE_RANGE),
        Axis("share of the targets at or below it", *scores.SHARE_RANGE),
        [
            Series("observed", report["level"], report["observed"], "marked"),
            Series("perfect", _UNIT, _UNIT, "guide"),
        ],
        square=True,
    )


def _band_note(model: RegressorModel) -> str:
    return f"The band is the {100 * model.interval:g}% prediction interval."
