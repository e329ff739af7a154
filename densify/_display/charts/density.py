"""Charts of a density model and its reports: curves or ridgelines on one column, maps on two."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densify._core.arrays import Floats
from densify._data.results import Results
from densify._data.spelling import NUMBER
from densify._display.charts import framing, shapes
from densify._display.charts.axis import Axis
from densify._display.charts.estimates import (
    MOST_MODES,
    Answers,
    Group,
    axes_of,
    groups_of,
    height_label,
    method_note,
    outside_note,
    title_of,
)
from densify._display.charts.maps import maps_chart
from densify._display.charts.projections import Frame
from densify._display.charts.shapes import Chart, Curves, Mark, Ridges, Series
from densify._display.text import percent, rough_percent
from densify._models.densities.grids import GridAxis
from densify._models.densities.model import DensityModel

CURVE_POINTS = 800
# Some rows are points of the curve too, so that a peak narrower than their spacing is not missed.
ROWS_AMONG_POINTS = 400
HEADROOM, HEADROOM_FOR_LABELS = 1.05, 1.25
MOST_DENSITIES_OVERLAID = 4  # Densities cross one another more than other curves do.
MOST_PEAK_RATIO = 12  # If one group's peak is this many times another's, the lower one looks flat.
MOST_BAND_HEIGHT = 2  # as a multiple of the peak
ROOM_FOR_A_SPIKE = 0.06  # as a share of the axis


def density_charts(
    model: DensityModel,
    grid: Sequence[GridAxis] | None = None,
    cdf: bool = False,
    band: float | None = None,
    report: str | None = None,
    table: Results | None = None,
) -> list[Chart]:
    """Curves on one column, and maps on two. `table` is that of the `report`."""
    answers = Answers(model, report, table)
    groups = groups_of(model, answers.per_unit)
    if len(model.schema.names) == 1:
        return [curves_chart(model, groups, axes_of(model, groups, grid)[0], answers, cdf, band)]
    return [maps_chart(model, groups, grid, answers)]


def curves_chart(
    model: DensityModel,
    groups: Sequence[Group],
    axis: Axis,
    answers: Answers,
    cdf: bool,
    band: float | None,
) -> Chart:
    """The density of each group, or its cumulative distribution."""
    axis = _holding_quantiles(axis, groups, answers)
    notes = [method_note(model), *outside_note(Frame([axis]), groups)]
    as_panels = cdf or band is not None  # if there are too many to overlay
    most = shapes.MOST_PANELS if as_panels else shapes.MOST_ROWS
    chosen, left_out = shapes.largest([group.size for group in groups], most, "groups")
    groups = [groups[number] for number in chosen]
    notes += left_out
    wide = _with_room_for_spikes(axis, groups)

    if cdf:
        series = [_cumulative(group, axis, answers, band, len(groups) == 1) for group in groups]
        notes += _reading_notes(series, band)
        y = Axis("share at or below", 0, 1.02)
        chart = Curves(title_of(model, "Cumulative distribution"), wide, y, series, notes=notes)
        return shapes.spread_out(chart, [group.size for group in groups], "groups")

    title = title_of(model, "Density", answers.title_ending)
    series = [_curve(group, axis, wide, answers, band) for group in groups]
    notes += _reading_notes(series, band) + answers.notes(groups)
    peaks = [peak_of(own) for own in series]
    if not as_panels and _wants_ridges(series, peaks):
        ridges = [_ridge(*parts) for parts in zip(series, groups, peaks, strict=True)]
        notes.append("Each curve is scaled to its own peak.")
        return Ridges(title, wide, _in_reading_order(ridges, groups), notes=notes)
    if answers.report == "clusters" and len(series) == 1:
        series = _by_cluster(series[0], groups[0], axis)
    elif len(series) > 1:
        series = [_among_others(own) for own in series]
    labelled = any(own.points or own.cuts or own.spike for own in series)
    top = max(peaks) * (HEADROOM_FOR_LABELS if labelled else HEADROOM)
    y = Axis(height_label(model, answers.per_unit), 0, top)
    chart = Curves(title, wide, y, [capped(own, top) for own in series], filled=True, notes=notes)
    return shapes.as_panels(chart) if len(groups) > MOST_DENSITIES_OVERLAID else chart


def places_for(axis: Axis, group: Group) -> Floats:
    """Where to compute a curve along the axis."""
    rows = group.rows[framing.some_of(np.arange(len(group.rows)), ROWS_AMONG_POINTS), 0]
    return np.union1d(axis.spaced(CURVE_POINTS), rows[axis.holds(rows)])


def peak_of(series: Series) -> float:
    """The greatest finite height of a curve, or 1 if none is above 0, with room for its band."""
    peak = float(series.y.max(initial=0, where=np.isfinite(series.y))) or 1.0
    if series.band is None:
        return peak
    return float(np.clip(series.band[1].max(), peak, MOST_BAND_HEIGHT * peak))


def capped(series: Series, top: float) -> Series:
    """An infinite height, which nearest neighbours give on tied rows, runs off the top."""
    return replace(series, y=np.minimum(series.y, top))


def _curve(group: Group, axis: Axis, wide: Axis, answers: Answers, band: float | None) -> Series:
    x = places_for(axis, group)
    heights = group.heights(x[:, None])
    modes = [
        Mark(place[0], group.heights(place[None])[0], axis.text(place[0]), rough_percent(share))
        for place, share, _ in answers.modes(group)
        if not group.estimate.on_point_mass(place[None])[0]
    ]
    # The lines rise above the whole curve, so that their labels are clear of it.
    cuts = [
        Mark(value, HEADROOM * heights.max(), percent(level), axis.text(value))
        for level, value in answers.quantiles(group)
        if not group.estimate.on_point_mass(np.array([[value]]))[0]
    ]
    return Series(
        group.name,
        x,
        heights,
        band=None if band is None else group.band(x[:, None], band),
        rug=framing.rug(axis, group.rows[:, 0]),
        points=modes,
        cuts=cuts,
        spans=answers.spans(group),
        spike=_spike(group, wide),
    )


def _cumulative(
    group: Group, axis: Axis, answers: Answers, band: float | None, alone: bool
) -> Series:
    x = places_for(axis, group)
    if group.point_mass and axis.holds(value := group.point_mass.value):
        x = np.union1d(x, [np.nextafter(value, -np.inf), value])  # so that the jump is upright
    cuts = [
        Mark(value, level, percent(level), axis.text(value)) if alone else Mark(value, level)
        for level, value in answers.quantiles(group)
    ]
    rug = framing.rug(axis, group.rows[:, 0])
    ends = None if band is None else group.estimate.cdf_band(x[:, None], band)
    return Series(group.name, x, group.estimate.cdf(x[:, None]), band=ends, rug=rug, cuts=cuts)


def _by_cluster(curve: Series, group: Group, axis: Axis) -> list[Series]:
    """The curve, cut at its valleys into a series for each cluster."""
    modes = group.estimate.modes
    along = modes.clusters_at(group.estimate.transform.forward(curve.x[:, None]))
    parts = []
    for cluster in np.unique(along):
        marks = [m for m in curve.points if along[np.abs(curve.x - m.x).argmin()] == cluster]
        marks = [m._replace(text=f"{cluster}: {m.detail}", detail=m.text) for m in marks]
        inside = along == cluster
        inside[1:] |= inside[:-1].copy()  # so that neighbours meet
        rug = framing.rug(axis, group.rows[modes.row_clusters == cluster, 0])
        heights = np.where(inside, curve.y, np.nan)
        name = f"cluster {cluster}" if cluster <= MOST_MODES else ""
        parts.append(Series(name, curve.x, heights, rug=rug if name else rug[:0], points=marks))
    return [replace(parts[0], spike=curve.spike), *parts[1:]]


def _spike(group: Group, axis: Axis) -> Mark | None:
    if group.point_mass is None:
        return None
    value, share = group.point_mass.value, group.point_mass.share
    # A value that is out of view, as 0 is on any log axis, stands in the room made at that end.
    ends = axis.at([ROOM_FOR_A_SPIKE / 3, 1 - ROOM_FOR_A_SPIKE / 3])
    place = value if axis.holds(value) else float(np.clip(value, *ends))
    return Mark(place, share, f"{rough_percent(share)} at {axis.text(value)}")


def _with_room_for_spikes(axis: Axis, groups: Sequence[Group]) -> Axis:
    values = [own.point_mass.value for own in groups if own.point_mass]
    if not values:
        return axis
    low, high = axis.at([-ROOM_FOR_A_SPIKE, 1 + ROOM_FOR_A_SPIKE])
    inner_low, inner_high = axis.at([ROOM_FOR_A_SPIKE / 3, 1 - ROOM_FOR_A_SPIKE / 3])
    return replace(
        axis,
        low=float(low) if min(values) < inner_low else axis.low,
        high=float(high) if max(values) > inner_high else axis.high,
        # A spike that stands in for a value out of view must not seem to be at a tick.
        ticked=None if axis.holds(values).all() else (axis.low, axis.high),
    )


def _holding_quantiles(axis: Axis, groups: Sequence[Group], answers: Answers) -> Axis:
    """Quantiles that were asked for are worth a wider frame, for one group."""
    values = [value for _, value in answers.quantiles(groups[0])]
    if len(groups) > 1 or axis.period is not None or axis.holds(values).all():
        return axis
    around = axis.spanning(values, framing.MARGIN)
    return replace(axis, low=min(axis.low, around.low), high=max(axis.high, around.high))


def _reading_notes(series: Sequence[Series], band: float | None) -> list[str]:
    notes = []
    if band is not None:
        notes.append(
            f"The band is a pointwise {percent(band)} interval. It ignores smoothing bias."
        )
    if any(np.isinf(own.y).any() for own in series):
        notes.append("Where k or more rows are equal, the estimate is infinite.")
    return notes


def _wants_ridges(series: Sequence[Series], peaks: Sequence[float]) -> bool:
    if len(series) == 1:
        return False
    marked = any(own.cuts or own.spans for own in series)
    uneven = max(peaks) > MOST_PEAK_RATIO * min(peaks)
    return len(series) > MOST_DENSITIES_OVERLAID or marked or uneven


def _among_others(series: Series) -> Series:
    """The spikes of several groups stand in one place, so their shares move to the legend."""
    if series.spike is None:
        return series
    return replace(series, aside=series.spike.text, spike=series.spike._replace(text=""))


def _ridge(series: Series, group: Group, peak: float) -> Series:
    aside = f"n = {group.size:,}"
    return replace(
        series,
        y=np.minimum(series.y / peak, 1),
        points=[mark._replace(y=mark.y / peak) for mark in series.points],
        cuts=[mark._replace(y=mark.y / peak) for mark in series.cuts],
        aside=aside if series.spike is None else f"{series.spike.text}, {aside}",
    )


def _in_reading_order(ridges: Sequence[Series], groups: Sequence[Group]) -> list[Series]:
    """Groups that are numbers or dates keep their order. Names are put in that of their medians."""
    if all(ridge.name[:1].isdigit() or NUMBER.fullmatch(ridge.name) for ridge in ridges):
        return list(ridges)
    medians = [np.median(own.rows[:, 0]) for own in groups]
    return [ridges[number] for number in np.argsort(medians, kind="stable")]
