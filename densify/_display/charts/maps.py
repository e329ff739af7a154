"""Charts of densities on two columns: maps, shaded by their highest density regions.

A few groups share one map, on which their regions can be compared. More get a panel each.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from densify._core.arrays import TIE, Floats
from densify._core.densities.sphere import KM_IN_A_DEGREE, SphericalDensity
from densify._display.charts import framing, shapes
from densify._display.charts.axis import nodes
from densify._display.charts.estimates import (
    Answers,
    Group,
    axes_of,
    method_note,
    outside_note,
    title_of,
)
from densify._display.charts.projections import Equirectangular, Frame, frame_on_globe
from densify._display.charts.shapes import Chart, Contour, DensityMap, Mark, Overlay, Panels
from densify._display.text import rough_percent
from densify._models.densities.grids import GridAxis, check_grid
from densify._models.densities.model import DensityModel

MAP_POINTS, PANEL_POINTS = 200, 120  # along each axis
MOST_REFINEMENT = 3  # of those, so that a map of the globe has a node to every bandwidth
SHADED_SHARES, OUTLINED_SHARES = (0.95, 0.75, 0.5, 0.25), (0.95, 0.5)
DRAWS = 10_000  # The share that a contour holds then has a standard error of at most 0.005.
ROWS_IN_A_PANEL = 500
LEAST_SHARE_OF_MAP = 1 / 12  # of its width; groups that are smaller get maps of their own
ROWS_IN_BRACKETS = "The number of rows is in brackets."


def maps_chart(
    model: DensityModel, groups: Sequence[Group], grid: Sequence[GridAxis] | None, answers: Answers
) -> Chart:
    """One map, or a panel for each group."""
    frame = frame_of(model, groups, grid)
    title = title_of(model, "Density", answers.title_ending)
    notes = [method_note(model), *frame.notes, *outside_note(frame, groups)]
    reading = ["Each shade is the smallest region that holds its share.", *answers.notes(groups)]
    if answers.report == "clusters":
        reading[0] = "The lines enclose the smallest regions that hold 50% and 95%."
    if model.by is None:
        alone = density_map(groups[0], frame, alone=True)
        if len(alone.rows) == framing.MOST_ROWS_SHOWN < len(groups[0].rows):
            reading.append(f"The points are a sample of {len(alone.rows):,} rows.")
        alone = _answered(alone, groups[0], frame, answers)
        return replace(alone, title=title, notes=notes + reading)

    chosen, left_out = shapes.largest([own.size for own in groups], shapes.MOST_PANELS, "groups")
    groups, reading = [groups[number] for number in chosen], [*reading, ROWS_IN_BRACKETS, *left_out]
    frames = [frame] * len(groups)
    are_apart = model.transform.geo and grid is None and _are_specks(groups, frame)
    if are_apart:
        frames = [frame_of(model, [own]) for own in groups]
        notes = [method_note(model), "The groups lie far apart, so each has a map of its own."]
    overlaid = (
        not are_apart
        and len(groups) <= shapes.MOST_OVERLAID
        and answers.report != "clusters"
        and (model.transform.geo or answers.report == "regions")
    )
    maps = [
        _answered(density_map(group, own, alone=False, detailed=overlaid), group, own, answers)
        for group, own in zip(groups, frames, strict=True)
    ]
    if overlaid:
        return Overlay(title, maps, notes=notes + reading)
    return Panels(title, maps, shared_axes=not are_apart, notes=notes + reading)


def frame_of(
    model: DensityModel, groups: Sequence[Group], grid: Sequence[GridAxis] | None = None
) -> Frame:
    """What a map of these groups shows: the box that the grid names, or else their bulk."""
    names = model.schema.names
    if not model.transform.geo:
        return Frame(axes_of(model, groups, grid))
    if grid is not None:
        low, high, _ = np.array(check_grid(grid, names, model.transform), float).T
        if np.all(low < high):  # An end that is not named is NaN.
            return Equirectangular.between(names, low, high)
    return frame_on_globe(names, [(own.rows, own.masses, _radii(own)) for own in groups])


def density_map(group: Group, frame: Frame, alone: bool, detailed: bool = False) -> DensityMap:
    """A map that is not `alone` shows fewer rows, and has a coarser grid unless `detailed`."""
    points = MAP_POINTS if alone or detailed else PANEL_POINTS
    if isinstance(density := group.estimate.density, SphericalDensity):
        needed = math.ceil(2 * _longest_side(frame) / density.bandwidth)
        points = min(max(points, needed), MOST_REFINEMENT * points)
    heights = group.heights(frame.inverse(nodes(frame.axes, points)))
    # Nearest neighbours give an infinite height on tied rows, and contours need finite ones.
    top = 2 * (heights.max(initial=0, where=np.isfinite(heights)) or 1)
    places = frame.forward(group.rows)
    in_view = np.flatnonzero(framing.in_view(frame.axes, places))
    shown = framing.some_of(in_view, framing.MOST_ROWS_SHOWN if alone else ROWS_IN_A_PANEL)
    return DensityMap(
        f"{group.name} ({group.size:,})",
        frame.axes[0],
        frame.axes[1],
        np.minimum(heights, top).reshape(points, points),
        [contour._replace(height=min(contour.height, 0.75 * top)) for contour in _contours(group)],
        places[shown],
        row_numbers=shown,
        aspect=frame.aspect,
        graticule=frame.graticule(),
    )


def _radii(group: Group) -> Floats:
    density = group.estimate.density
    assert isinstance(density, SphericalDensity)
    return density.radii


def _longest_side(frame: Frame) -> float:
    """Of a map of the globe, in km."""
    assert frame.aspect is not None
    up = frame.axes[1]
    height = up.length * KM_IN_A_DEGREE if up.scale == "latitude" else up.length
    return max(height, height / frame.aspect)


def _are_specks(groups: Sequence[Group], frame: Frame) -> bool:
    """Whether most groups would be too small to see on a map of them all."""
    lengths = [axis.length for axis in frame.axes]
    shares = [
        np.max(np.ptp(frame.forward(own.rows), axis=0) / lengths)
        + 2 * np.median(_radii(own)) / _longest_side(frame)
        for own in groups
    ]
    return bool(np.median(shares) < LEAST_SHARE_OF_MAP)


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


def _answered(chart: DensityMap, group: Group, frame: Frame, answers: Answers) -> DensityMap:
    """With the regions, the modes or the clusters of the run's report."""
    if edges := answers.edges(group):
        widest_first = sorted(edges.items(), reverse=True)
        contours = [Contour(share, _just_below(edge), True) for share, edge in widest_first]
        return replace(chart, contours=contours)
    marks = []
    for place, share, cluster in answers.modes(group):
        x, y = frame.forward(place[None])[0]
        number = f"{cluster}: " if answers.report == "clusters" else ""
        marks.append(Mark(x, y, number + rough_percent(share)))
    if answers.report == "clusters":
        chart = replace(chart, clusters=group.estimate.modes.row_clusters[chart.row_numbers])
    return replace(chart, points=marks)


def _just_below(height: float) -> float:
    """Flat kernels make plateaus, and a region must hold the whole of the one at its edge."""
    return float(height * (1 - TIE))
