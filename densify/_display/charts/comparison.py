"""Charts that compare models: their scores, their density estimates, and the curse of dimension."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from densify._core.arrays import Bools, Floats
from densify._core.densities.knn import KnnDensity
from densify._data.results import Results
from densify._display.charts import framing, shapes
from densify._display.charts.axis import Axis
from densify._display.charts.density import HEADROOM, capped, peak_of, places_for
from densify._display.charts.estimates import Group, groups_of, height_label, outside_note
from densify._display.charts.framing import MARGIN
from densify._display.charts.maps import density_map, frame_of
from densify._display.charts.shapes import Chart, Curves, Measure, Panels, Scores, Series
from densify._evaluation.comparison import Comparison
from densify._feedback import collected_warnings
from densify._models.densities.model import DensityModel
from densify._options.settings import Spec

MOST_DEFAULT_CURVES = 4
# The spikes of one rough estimate may rise this far above the typical peak before they are cut.
MOST_PEAK_RATIO = 2

_NAMES = {"learned": "knn, learned metric", "bayes": "bayes: the best possible"}


def comparison_charts(comparison: Comparison) -> list[Chart]:
    """Each model's score with its standard error, the best first."""
    table, metric = comparison.ranking, comparison.metric
    scores, shown = table[metric], np.isfinite(table[metric])
    notes = []
    if not shown.all():
        notes.append(f"No score to draw: {', '.join(table['model'][~shown])}.")
    if metric == "log_likelihood" and (unranked := _neighbour_rows(comparison) & shown).any():
        notes.append("knn-density is left out: its mass is not 1, so its likelihood is unfair.")
        shown &= ~unranked
    if table["model"][-1] == "baseline" and shown[-1] and _lies_far(scores[shown]):
        notes.append(f"The baseline scores {scores[-1]:.3g}.")
        shown[-1] = False
    errors = table["se"] if metric == comparison.measured else np.full(len(table), np.nan)
    if np.isfinite(errors[shown]).any():
        notes.insert(0, "Lines span ± one standard error.")
    close = np.arange(len(table)) == 0 if comparison.close is None else comparison.close
    scores, errors, close = scores[shown], errors[shown], close[shown]
    names = ("best", "others") if comparison.close is None else ("as good as the best", "worse")
    measures = []
    for name, rows in zip(names, (close, ~close), strict=True):
        own = np.where(rows, scores, np.nan)
        measures.append(Measure(name, own, (own - errors, own + errors), faint=name != names[0]))
    ends = np.r_[scores, scores - errors, scores + errors]
    axis = Axis(f"held-out {metric}").spanning(ends, framing.MARGIN)
    title = f"Models ranked by {metric}"
    return [Scores(title, axis, list(table["model"][shown]), measures, notes=notes)]


def density_comparison_charts(
    comparison: Comparison, refit: Callable[[Spec], DensityModel], specs: Mapping[str, Spec]
) -> list[Chart]:
    """The estimates, refitted on all rows, and then their scores. For one or two columns."""
    table = comparison.ranking
    ranked = [name for name in table["model"][~np.isnan(table["n"])] if name in specs]
    if not ranked:
        return comparison_charts(comparison)
    with collected_warnings():
        models = {name: refit(specs[name]) for name in _worth_drawing(ranked, specs)}
    estimates = [replace(groups_of(model)[0], name=name) for name, model in models.items()]
    best = models[ranked[0]]
    frame = frame_of(best, estimates[:1])
    axes = frame.axes
    title = f"Estimates of the density of {' and '.join(best.schema.names)}"
    notes = frame.notes + outside_note(frame, estimates[:1])
    if len(estimates) < len(ranked):
        notes.append(f"{len(estimates)} of the {len(ranked)} estimates are drawn.")
    if len(axes) == 1:
        overlay = _overlay(axes[0], height_label(best), estimates, _true_curve(comparison, axes[0]))
        overlay = replace(overlay, title=title, notes=[*notes, *overlay.notes])
        return [overlay, *comparison_charts(comparison)]
    maps = [replace(density_map(own, frame, alone=False), title=own.name) for own in estimates]
    return [Panels(title, maps, notes=notes), *comparison_charts(comparison)]


def _neighbour_rows(comparison: Comparison) -> Bools:
    specs = map(comparison.specs.get, comparison.ranking["model"])
    return np.array([spec is not None and spec.name == KnnDensity.name for spec in specs])


def _lies_far(scores: Floats) -> bool:
    """Whether the last score would squeeze all the others into less than half of the axis."""
    return len(scores) > 2 and bool(np.ptp(scores[:-1]) < np.ptp(scores) / 2)


def _worth_drawing(ranked: Sequence[str], specs: Mapping[str, Spec]) -> list[str]:
    """All of a few. Of many, the best of each kind and the worst of the winner's, then the next."""
    if len(ranked) <= shapes.MOST_OVERLAID:
        return list(ranked)
    kinds = {name: specs[name].name for name in ranked}
    best = {kinds[name]: name for name in reversed(ranked)}
    worst = {kinds[name]: name for name in ranked}[kinds[ranked[0]]]
    chosen = list(dict.fromkeys([*best.values(), worst, *ranked]))[:MOST_DEFAULT_CURVES]
    return [name for name in ranked if name in chosen]


def _true_curve(comparison: Comparison, axis: Axis) -> list[Series]:
    """The true density at the rows where it is known, if it is."""
    if comparison.truth is None:
        return []
    rows, truth = comparison.truth
    x = rows[:, 0]
    shown = np.flatnonzero(axis.holds(x))
    shown = shown[np.argsort(x[shown])]
    heights = truth * x if axis.scale == "log" else truth
    return [Series("truth", x[shown], heights[shown], "guide")]


def _overlay(axis: Axis, label: str, estimates: Sequence[Group], guides: list[Series]) -> Curves:
    x = places_for(axis, estimates[0])
    series = []
    for own in estimates:
        rough = isinstance(own.estimate.density, KnnDensity)
        series.append(Series(own.name, x, own.heights(x[:, None]), "rough" if rough else "line"))
    series[0] = replace(series[0], rug=framing.rug(axis, estimates[0].rows[:, 0]))
    peaks = sorted(map(peak_of, series))
    typical = max(peaks[(len(peaks) - 1) // 2], peak_of(series[0]))
    top = HEADROOM * max([min(peaks[-1], MOST_PEAK_RATIO * typical), *map(peak_of, guides)])
    notes = ["The tallest spikes are cut off."] if any(own.y.max() > top for own in series) else []
    curves = [capped(own, top) for own in series]
    return Curves("", axis, Axis(label, 0, top), curves + guides, notes=notes)


def curse_charts(report: Results) -> list[Chart]:
    """A curve against the dimension for every column NAME_error."""
    report = report.take(np.argsort(report["dim"]))
    dims = report["dim"].astype(float)
    models = [name.removesuffix("_error") for name in report.names if name.endswith("_error")]
    series = [
        Series(_NAMES.get(name, name), dims, report[f"{name}_error"], "marked")
        for name in models
        if name != "bayes"
    ]
    series.append(Series(_NAMES["bayes"], dims, report["bayes_error"], "guide"))
    highest = max(own.y.max() for own in series)
    return [
        Curves(
            "The curse of dimensionality",
            Axis("dimension", scale="log").spanning(dims, MARGIN),
            Axis("test error", 0, highest * (1 + 2 * MARGIN)),
            series,
            notes=["Only the first column tells the classes apart. The others are noise."],
        )
    ]
