"""Puts a chart's title, drawing, legend and notes together as text."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from densify._display.charts import shapes
from densify._display.charts.shapes import as_panels
from densify._display.charts.terminal import plots
from densify._display.charts.terminal.canvas import Drawing, tick_labels
from densify._display.text import BOLD, FAINT, abbreviated, painted, printable, shortened, width_of

CURVE_LINES, MAP_LINES, PANEL_LINES = 14, 20, 9
LEAST_PANEL_WIDTH, NARROW_PANEL_WIDTH = 34, 23
MOST_WIDE_PANELS = 8  # More are drawn narrow.
INDENT, GAP = "  ", "   "


def plot(charts: Sequence[shapes.Chart], width: int, title: str | None = None) -> str:
    """The charts one below another, in at most `width` columns, under any `title` given."""
    lines = ["", *_wrapped(title, width, BOLD)] if title else []
    for chart in charts:
        lines += _lines(chart, width, CURVE_LINES)
    return "\n".join(lines) + "\n"


def _lines(chart: shapes.Chart, width: int, curve_lines: int) -> list[str]:
    drawing = _drawing(chart, width, curve_lines)
    return [
        "",
        *_wrapped(chart.title, width, BOLD),
        *_vertical_label(chart, width),
        *drawing.lines,
        *_flowed(drawing.legend, width),
        *_wrapped(" ".join(chart.notes), width, FAINT),
    ]


def _drawing(chart: shapes.Chart, width: int, curve_lines: int) -> Drawing:
    match chart:
        case shapes.Curves() if sum(1 for own in chart.series if own.band) > 1:
            return _panels(as_panels(chart), width)  # Dotted bands that cross cannot be followed.
        case shapes.Curves():
            return plots.curves(chart, width, curve_lines)
        case shapes.Ridges():
            return plots.ridges(chart, width)
        case shapes.DensityMap():
            return plots.density_map(chart, width, MAP_LINES, alone=True)
        case shapes.Overlay():
            return plots.overlay(chart, width, MAP_LINES)
        case shapes.Regions():
            return plots.regions(chart, width, MAP_LINES)
        case shapes.Scores():
            return plots.scores(chart, width)
        case shapes.Confusion():
            return plots.confusion(chart, width)
        case shapes.Panels(shared_axes=True):
            return _panels(chart, width)
        case shapes.Panels():
            return Drawing(
                [line for own in chart.charts for line in _lines(own, width, PANEL_LINES)]
            )


def _panels(chart: shapes.Panels, width: int) -> Drawing:
    """Only the first panel of each row has labels on its vertical axis."""
    least = LEAST_PANEL_WIDTH if len(chart.charts) <= MOST_WIDE_PANELS else NARROW_PANEL_WIDTH
    charts = [own for own in chart.charts if not isinstance(own, shapes.Scores)]
    margin = max(map(len, tick_labels(charts[0].y, PANEL_LINES)))
    across = max(min((width - margin) // least, len(chart.charts)), 1)
    each = (width - margin) // across
    lines: list[str] = []
    for first in range(0, len(chart.charts), across):
        drawings = [_panel(panel, margin, each) for panel in charts[first : first + across]]
        for parts in zip_longest(*(drawing.lines for drawing in drawings), fillvalue=""):
            padded = [part + " " * (margin + each - width_of(part)) for part in parts]
            lines.append((padded[0] + "".join(part[margin:] for part in padded[1:])).rstrip())
    lines.append(shortened(printable(chart.charts[0].x.label), width).center(width).rstrip())
    return Drawing(lines, drawings[0].legend)


def _panel(chart: shapes.Curves | shapes.DensityMap, margin: int, width: int) -> Drawing:
    chart = replace(chart, x=replace(chart.x, label=""))
    if isinstance(chart, shapes.Curves):
        drawing = plots.curves(chart, margin + width, PANEL_LINES)
    else:
        drawing = plots.density_map(chart, margin + width, PANEL_LINES, alone=False)
    heading = " " * (margin + 1) + painted(abbreviated(printable(chart.title), width - 2), BOLD)
    return Drawing([heading, *drawing.lines], drawing.legend)


def _vertical_label(chart: shapes.Chart, width: int) -> list[str]:
    if isinstance(chart, shapes.Panels):
        return _vertical_label(chart.charts[0], width) if chart.shared_axes else []
    if isinstance(chart, shapes.Overlay):
        return _vertical_label(chart.charts[0], width)
    if isinstance(chart, shapes.Confusion):
        return [shortened(printable(f"{chart.y_label} ↓ {chart.x_label} →"), width)]
    label = chart.y_label if isinstance(chart, shapes.Ridges | shapes.Scores) else chart.y.label
    return [shortened(f"↑ {printable(label)}", width)] if label else []


def _wrapped(text: str, width: int, style: str) -> list[str]:
    lines = textwrap.wrap(printable(text), width, break_on_hyphens=False)
    return [painted(line, style) for line in lines]


def _flowed(entries: Sequence[str], width: int) -> list[str]:
    """As many entries on each line as fit."""
    lines: list[str] = []
    for entry in entries:
        if lines and width_of(lines[-1] + GAP + entry) <= width:
            lines[-1] += GAP + entry
        else:
            lines.append(INDENT + entry)
    return lines
