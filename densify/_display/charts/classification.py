"""Chooses the picture for each report on a classifier."""

from collections.abc import Callable

from densify._data.results import Results
from densify._display.charts import scores
from densify._display.charts.decisions import decision_charts
from densify._display.charts.shapes import Chart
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
