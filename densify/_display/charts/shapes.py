"""The kinds of chart, as plain data that either the terminal or matplotlib can draw.

The functions at the end rearrange a chart: under other axis labels, or as small multiples when it
has too many groups or classes to read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from densify._core.arrays import Floats, Ints
from densify._display.charts.axis import Axis, number_text

MOST_OVERLAID = 6  # More curves than this, on one pair of axes, cannot be told apart.
MOST_PANELS, MOST_ROWS = 30, 60


class Mark(NamedTuple):
    """A labelled point. The detail is added where there is room."""

    x: float
    y: float
    text: str = ""
    detail: str = ""


class Span(NamedTuple):
    """An interval of the region that holds this share of a density's mass."""

    low: float
    high: float
    share: float


class Contour(NamedTuple):
    """Where a density is at least `height`, it holds this share of its mass."""

    share: float
    height: float
    outlined: bool


@dataclass(frozen=True)
class Series:
    """A "marked" line has few points, each of them measured. A "guide" is there to compare with.

    A "rough" line is drawn thin and behind the others, which it would hide.
    """

    name: str
    x: Floats
    y: Floats
    style: Literal["line", "marked", "rough", "guide", "dots", "alarms"] = "line"
    band: tuple[Floats, Floats] | None = None  # below and above y
    rug: Floats = field(default_factory=lambda: np.empty(0))  # where the rows lie
    points: Sequence[Mark] = ()
    cuts: Sequence[Mark] = ()  # each with a line down to the axis
    spans: Sequence[Span] = ()
    spike: Mark | None = None  # a point mass; its y is the share of the rows
    aside: str = ""  # a few words beside the name

    @property
    def is_keyed(self) -> bool:
        """Whether it gets a colour of its own. Guides, dots and alarms always look the same."""
        return self.style in ("line", "marked", "rough")


@dataclass(frozen=True)
class Measure:
    """A value for each row of a chart, or NaN, perhaps with an interval around it."""

    name: str
    values: Floats
    interval: tuple[Floats, Floats] | None = None
    faint: bool = False


@dataclass(frozen=True)
class _Titled:
    title: str
    notes: Sequence[str] = field(default=(), kw_only=True)  # sentences below the chart


@dataclass(frozen=True)
class Curves(_Titled):
    x: Axis
    y: Axis
    series: Sequence[Series]
    filled: bool = False  # whether the area under a curve has a meaning
    square: bool = False  # whether both axes have the same units


@dataclass(frozen=True)
class Ridges(_Titled):
    """One curve below another, each with heights from 0 to 1."""

    x: Axis
    series: Sequence[Series]
    y_label: str = ""


@dataclass(frozen=True)
class DensityMap(_Titled):
    """heights[i, j] belongs to the i-th of evenly spaced values along x, and the j-th along y."""

    x: Axis
    y: Axis
    heights: Floats
    contours: Sequence[Contour]  # from the outside in
    rows: Floats
    points: Sequence[Mark] = ()
    row_numbers: Ints | None = None  # which of the fitted rows are drawn
    clusters: Ints | None = None  # of each row, from 1; the rows are then coloured, not the regions
    aspect: float | None = None  # the height of the plot over its width, if that is fixed
    graticule: Sequence[Series] = ()  # meridians and parallels, with their labels as points

    @property
    def outlines(self) -> list[Contour]:
        """The contours that have a line, from the outside in."""
        return [contour for contour in self.contours if contour.outlined]


@dataclass(frozen=True)
class Overlay(_Titled):
    """The outlined regions of several maps that have the same axes, drawn over one another."""

    charts: Sequence[DensityMap]


@dataclass(frozen=True)
class Regions(_Titled):
    """The predicted class over a grid, indexed as in a `DensityMap`."""

    x: Axis
    y: Axis
    classes: Sequence[str]
    winners: Ints
    leads: Floats  # of the winner over the next class, in log odds; it places the boundaries
    rows: Floats
    labels: Ints  # negative for a row of no known class
    names: Sequence[Mark] = ()  # written in the regions, if colours alone would not tell them apart


@dataclass(frozen=True)
class Scores(_Titled):
    """Named rows, each with dots or a bar along one axis."""

    x: Axis
    names: Sequence[str]
    measures: Sequence[Measure]
    bars: bool = False
    guide: float | None = None  # a vertical line
    y_label: str = ""


@dataclass(frozen=True)
class Confusion(_Titled):
    """counts[i, j] rows of class i were predicted as class j."""

    classes: Sequence[str]
    counts: Floats
    x_label: str = "predicted"
    y_label: str = "actual"

    @property
    def shares(self) -> Floats:
        """Of each actual class."""
        totals = self.counts.sum(axis=1, keepdims=True)
        return np.asarray(self.counts / np.where(totals > 0, totals, 1))


@dataclass(frozen=True)
class Panels(_Titled):
    """Small multiples. With `shared_axes` they are of one kind, and have the same axes."""

    charts: Sequence[Curves | DensityMap | Scores]
    shared_axes: bool = True


Chart = Curves | Ridges | DensityMap | Overlay | Regions | Scores | Confusion | Panels
AnyChart = TypeVar("AnyChart", bound=Chart)


def relabelled(chart: AnyChart, x_label: str | None, y_label: str | None) -> AnyChart:
    """With these labels on its axes. None keeps a label as it is."""

    def labelled(axis: Axis, label: str | None) -> Axis:
        return axis if label is None else replace(axis, label=label)

    changes: dict[str, Any]
    match chart:
        case Panels() | Overlay():
            changes = {"charts": [relabelled(own, x_label, y_label) for own in chart.charts]}
        case Confusion():
            changes = {"x_label": x_label, "y_label": y_label}
        case Ridges() | Scores():
            changes = {"x": labelled(chart.x, x_label), "y_label": y_label}
        case Curves() | DensityMap() | Regions():
            changes = {"x": labelled(chart.x, x_label), "y": labelled(chart.y, y_label)}
    return replace(chart, **{name: new for name, new in changes.items() if new is not None})


def settings_text(settings: Mapping[str, object]) -> str:
    """Such as ` (k = 15; vote = distance)`, to follow a name. Empty if there are none."""

    def text(value: object) -> str:
        if isinstance(value, np.ndarray | list | tuple):
            return ", ".join(map(text, value))
        return number_text(value) if isinstance(value, float) else str(value)

    parts = [
        name if value is True else f"{name} = {text(value)}" for name, value in settings.items()
    ]
    return f" ({'; '.join(parts)})" if parts else ""


def largest(sizes: Sequence[float], most: int, things: str) -> tuple[list[int], list[str]]:
    """The numbers of at most that many things, in their order, and a note if some are left out."""
    chosen = sorted(np.argsort(np.negative(sizes), kind="stable")[:most].tolist())
    if len(sizes) <= most:
        return chosen, []
    return chosen, [f"Only the {most} largest of the {len(sizes):,} {things} are drawn."]


def spread_out(chart: Curves, sizes: Sequence[float], things: str) -> Curves | Panels:
    """The chart as it is, or else a panel for each of its largest curves, if there are many."""
    guides, curves = _guides_and_curves(chart)
    if len(curves) <= MOST_OVERLAID:
        return chart
    chosen, notes = largest(sizes, MOST_PANELS, things)
    series = [*guides, *(curves[number] for number in chosen)]
    return as_panels(replace(chart, series=series, notes=[*chart.notes, *notes]))


def as_panels(chart: Curves) -> Panels:
    """A panel for each curve, with any guides in all of them."""
    guides, curves = _guides_and_curves(chart)
    panels = []
    for series in curves:
        title = f"{series.name} ({series.aside})" if series.aside else series.name
        unnamed = [replace(own, name="") for own in (*guides, series)]
        panels.append(replace(chart, title=title, series=unnamed, square=False, notes=()))
    return Panels(chart.title, panels, notes=chart.notes)


def _guides_and_curves(chart: Curves) -> tuple[list[Series], list[Series]]:
    guides = [series for series in chart.series if series.style == "guide"]
    return guides, [series for series in chart.series if series.style != "guide"]
