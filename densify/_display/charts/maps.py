"""Densities of two columns: a map for each group, shaded by the share of the mass within."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densify._core.arrays import TIE
from densify._display.charts import framing, shapes
from densify._display.charts.axis import Axis, nodes
from densify._display.charts.estimates import Answers, Group, method_note, outside_note
from densify._display.charts.shapes import Chart, Contour, DensityMap, Mark, Panels
from densify._display.text import rough_percent
from densify._models.densities.model import DensityModel

MAP_POINTS, PANEL_POINTS = 200, 120  # along each axis
SHADED_SHARES, OUTLINED_SHARES = (0.95, 0.75, 0.5, 0.25), (0.95, 0.5)
DRAWS = 10_000  # The share that a contour holds then has a standard error of at most 0.005.
ROWS_IN_A_PANEL = 500
ROWS_IN_BRACKETS = "The number of rows is in brackets."


def maps_chart(
    model: DensityModel, groups: Sequence[Group], axes: Sequence[Axis], answers: Answers
) -> Chart:
    """One map, or a panel for each group."""
    by = "" if model.by is None else f" by {model.by}"
    title = f"Density of {axes[0].label} and {axes[1].label}{by}{answers.title_ending}"
    notes = [method_note(model), *outside_note(axes, groups)]
    notes += ["Each shade is the smallest region that holds its share.", *answers.notes]
    if model.by is None:
        alone = density_map(groups[0], axes, alone=True)
        if len(alone.rows) == framing.MOST_ROWS_SHOWN < len(groups[0].rows):
            notes.append(f"The points are a sample of {len(alone.rows):,} rows.")
        return replace(_answered(alone, groups[0], answers), title=title, notes=notes)
    sizes = [own.size for own in groups]
    chosen, left_out = shapes.largest(sizes, shapes.MOST_PANELS, "groups")
    maps = [
        _answered(density_map(own, axes, alone=False), own, answers)
        for own in (groups[number] for number in chosen)
    ]
    return Panels(title, maps, notes=[*notes, ROWS_IN_BRACKETS, *left_out])


def density_map(group: Group, axes: Sequence[Axis], alone: bool) -> DensityMap:
    """A map that is not `alone` is a panel, and needs less detail."""
    points = MAP_POINTS if alone else PANEL_POINTS
    heights = group.heights(nodes(axes, points))
    contours = _contours(group)
    # Nearest neighbours give an infinite height on a heap of rows, and contours need finite ones.
    top = 2 * (heights.max(initial=0, where=np.isfinite(heights)) or 1)
    in_view = np.flatnonzero(framing.in_view(axes, group.rows))
    shown = framing.some_of(in_view, framing.MOST_ROWS_SHOWN if alone else ROWS_IN_A_PANEL)
    return DensityMap(
        f"{group.name} ({group.size:,})",
        axes[0],
        axes[1],
        np.minimum(heights, top).reshape(points, points),
        [contour._replace(height=min(contour.height, 0.75 * top)) for contour in contours],
        group.rows[shown],
    )


def _contours(group: Group) -> list[Contour]:
    """The region where p ≥ h holds the share s if that share of draws from p have p ≥ h.

    This is Hyndman's density quantile. It counts the mass outside the frame too.
    """
    heights = group.heights(group.draws(DRAWS))
    edges = np.quantile(heights, np.subtract(1, SHADED_SHARES), method="lower")
    return [
        Contour(share, _just_below(edge), share in OUTLINED_SHARES)
        for share, edge in zip(SHADED_SHARES, edges, strict=True)
    ]


def _answered(chart: DensityMap, group: Group, answers: Answers) -> DensityMap:
    """With the regions or the modes of the run's report."""
    if edges := answers.edges(group.name):
        widest_first = sorted(edges.items(), reverse=True)
        contours = [Contour(share, _just_below(edge), True) for share, edge in widest_first]
        return replace(chart, contours=contours)
    modes = answers.modes(group.name)
    return replace(chart, points=[Mark(x, y, rough_percent(share)) for (x, y), share in modes])


def _just_below(height: float) -> float:
    """Box windows make plateaus, and a region must hold the whole of the one at its edge."""
    return float(height * (1 - TIE))
